"""Models as files: our own versioned format, and exports to others."""
