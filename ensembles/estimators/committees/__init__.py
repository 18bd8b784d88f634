"""Voting and stacking, which blend unlike members."""
