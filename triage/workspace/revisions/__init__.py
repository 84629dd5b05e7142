"""One revision's cases and scores, with the holdout sealed."""
