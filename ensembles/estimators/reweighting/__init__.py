"""AdaBoost and its relatives, which fit each member to reweighted rows."""
