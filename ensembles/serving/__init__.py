"""A saved model at work: raw rows in, by the readings of training, and named answers out."""
