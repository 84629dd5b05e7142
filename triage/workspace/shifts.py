"""How scores and ranks move from one state to another."""

from triage.workspace.aim import Aim
from triage.workspace.basis import Effect, Shift, fields_of


def places(aim: Aim) -> dict[str, tuple[float | None, int | None]]:
    """Each run's score and place, by key. Equal scores share a place."""
    found: dict[str, tuple[float | None, int | None]] = {}
    place, last = 0, None
    for number, line in enumerate(aim.order, 1):
        score = aim.scores[line]
        place = place if score is not None and last is not None and abs(score - last) <= 1e-12 * abs(last) else number
        found[aim.snapshot.runs[line].key], last = (score, place if aim.ranked[line] else None), score
    return found


def effect(before: Aim, after: Aim) -> Effect:
    old, new, snapshot = places(before), places(after), after.snapshot
    stale = (after.stale // snapshot.size).tolist()
    runs = [
        Shift(snapshot.names[snapshot.lines[key]], was, score, stood, place, stale.count(snapshot.lines[key]))
        for key, (score, place) in new.items()
        for was, stood in [old.get(key, (None, None))]
    ]
    return Effect(**fields_of(after.basis), runs=runs)
