"""See where model rankings conflict, review the cases behind them, and keep a trail of every correction."""
