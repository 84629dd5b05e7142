from collections import Counter


def rank_ranges(means, decided):
    """Each run's score, and its best and worst place given the pairs that differ significantly."""
    wins = Counter(max(pair, key=means.get) for pair in decided)
    losses = Counter(min(pair, key=means.get) for pair in decided)
    return {run: {"score": mean, "rank": [1 + losses[run], len(means) - wins[run]]} for run, mean in means.items()}
