"""The recommended model after the comparison: refitted, saved, loaded and asked about new rows."""
