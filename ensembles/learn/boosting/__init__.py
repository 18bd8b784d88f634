"""Rounds of boosting, and when they stop."""
