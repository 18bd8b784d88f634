"""Rounds of boosting. Start at `driver`, the one loop, which runs any `grower`."""
