"""Estimators that fit one other, of either task, and change what goes in or comes out."""
