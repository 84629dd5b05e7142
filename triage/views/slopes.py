"""Lines that lead from each run's row on one board to its row on another."""

from collections.abc import Sequence

from rich.text import Text

from triage.views.layout import ACCENT, BAD, GOOD, QUIET, Lines

LANES = (2, 3, 1, 4)  # the columns in which a line may run up or down, best first
WIDTH = 7  # with the mark that says which way a run moved
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_ACROSS, _ALONG = _LEFT | _RIGHT, _UP | _DOWN
_STROKES = " ╵╷│╴╯╮┤╶╰╭├─┴┬┼"
Path = dict[tuple[int, int], int]  # strokes by row and column


def _path(start: int, end: int, lane: int) -> Path:
    onward, back = (_DOWN, _UP) if end > start else (_UP, _DOWN)
    path = {(row, lane): _ALONG for row in range(min(start, end), max(start, end))}
    path |= {(start, column): _ACROSS for column in range(lane)}
    path |= {(end, column): _ACROSS for column in range(lane + 1, WIDTH - 1)}
    return path | {(start, lane): _LEFT | onward, (end, lane): back | _RIGHT if start != end else _ACROSS}


def slope_lines(left: Sequence[str], right: Sequence[str], followed: Sequence[str]) -> Lines:
    """Lines may cross, and never merge. The followed runs get one first, then those that moved furthest."""
    starts, ends = ({run: row for row, run in enumerate(side)} for side in (left, right))
    drawn: Path = {}
    lit: set[tuple[int, int]] = set()
    movers = [run for run in left if run in ends and (starts[run] != ends[run] or run in followed)]
    for run in sorted(movers, key=lambda run: (run not in followed, -abs(starts[run] - ends[run])))[: 3 * len(LANES)]:
        for path in (_path(starts[run], ends[run], lane) for lane in LANES):
            if all(place not in drawn or {drawn[place], stroke} == {_ACROSS, _ALONG} for place, stroke in path.items()):
                drawn |= {place: drawn.get(place, 0) | stroke for place, stroke in path.items()}
                lit.update(path if run in followed[:1] else ())
                break

    def line(row: int) -> Text:
        strokes = [
            (_STROKES[drawn.get((row, column), 0)], ACCENT if (row, column) in lit else QUIET)
            for column in range(WIDTH - 1)
        ]
        rise = starts.get(right[row], row) - row if row < len(right) else 0
        return Text.assemble(*strokes, ("▲", GOOD) if rise > 0 else ("▼", BAD) if rise else " ")

    return [line(row) for row in range(len(left))]
