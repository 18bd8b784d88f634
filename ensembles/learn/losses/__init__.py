"""What boosting minimises."""
