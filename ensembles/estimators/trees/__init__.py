"""Single trees, and the ensembles that average: forests and bagging."""
