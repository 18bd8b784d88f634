"""The full suite's experiments, on questions that people often ask about real tables."""
