"""Frozen revisions, and what is said about two of them."""
