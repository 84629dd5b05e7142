"""Lenses, and the rankings and comparisons that they give."""
