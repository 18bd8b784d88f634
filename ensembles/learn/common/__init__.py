"""What both engines need: limits, ranks, sorting, pruning, draws and inner splits."""
