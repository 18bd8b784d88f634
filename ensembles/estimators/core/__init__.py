"""What every estimator shares: parameters, a guarded fit, and calls to members."""
