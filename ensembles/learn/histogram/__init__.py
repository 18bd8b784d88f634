"""A team of threads grows one boosted tree. Start at `state`, then `level_wise`."""
