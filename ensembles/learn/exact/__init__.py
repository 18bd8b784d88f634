"""One thread grows one deep tree. Start at `workspace`, then `depth_first`."""
