"""What one model's held-out predictions say about using it: decisions, errors and explanations."""
