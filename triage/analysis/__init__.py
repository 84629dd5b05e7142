"""Arrays in, records out; no I/O."""
