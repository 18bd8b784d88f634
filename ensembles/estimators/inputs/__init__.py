"""A user's `X`, `y` and weights, as arrays that the core can take."""
