"""The append-only log and its replay."""
