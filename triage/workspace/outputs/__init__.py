"""Getting data out."""
