"""The tables that a suite reads as `compare` would: from a package, or from a user's folder."""
