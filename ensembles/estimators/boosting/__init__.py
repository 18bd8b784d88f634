"""Gradient boosting and AutoBoost."""
