"""Models that tune themselves on folds: five single ones, and AutoEnsemble, their blend."""
