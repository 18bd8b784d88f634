"""AutoBoost: its members, their folds and their weights. Start at `lineup`."""
