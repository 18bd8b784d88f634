"""Single models that tune themselves on folds. Start at `study`."""
