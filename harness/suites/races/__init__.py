"""The speed suite: our estimators against other libraries, doing the same work."""
