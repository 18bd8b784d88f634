"""What boosting minimises. Start at `loss`. A new one also needs its name in `names`."""
