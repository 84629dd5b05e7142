"""Sizes past which triage refuses. The manual lists them in docs/workspace.md."""

MIB = 2**20

RECORD_BYTES = 64 * MIB
NESTING = 64
RUNS = 2_000
COLUMNS = 2_000
UNZIPPED_BYTES = 32 * 1024 * MIB
CELLS = 500_000_000  # runs times cases
TYPED_CHARACTERS = 1_000_000
BRANCHES = 1_000  # of the log, side by side: clones that decide between two merges
