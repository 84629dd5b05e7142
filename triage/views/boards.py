"""Leaderboards, and the lines that show who moved between two of them."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from triage.text import count
from triage.views.layout import ACCENT, QUIET, WARN, Cell, Lines, cell, fitted, grid, heading, paragraph, short_names
from triage.workspace.basis import Effect
from triage.workspace.rankings import Confusion, Ranking, RunSlices, Standing

NARROWEST_BAR, WIDEST_BAR = 7, 28
LANES = 5
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_STROKES = dict(enumerate(" ╵╷│╴╯╮┤╶╰╭├─┴┬┼"))


def interval_bar(
    low: float | None, middle: float | None, high: float | None, span: tuple[float, float], width: int
) -> Text:
    def column(value: float) -> int:
        return min(width - 1, max(0, round((value - span[0]) / ((span[1] - span[0]) or 1) * (width - 1))))

    marks = [" "] * width
    if low is not None and high is not None:
        marks[column(low) : column(high) + 1] = "─" * (column(high) + 1 - column(low))
        marks[column(low)], marks[column(high)] = "├", "┤"
    if middle is not None:
        marks[column(middle)] = "●"
    bar = Text("".join(marks), QUIET)
    bar.highlight_words(["●"], f"not dim {ACCENT}")
    return bar


def span_of(*values: float | None) -> tuple[float, float]:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else (0.0, 1.0)


def board_rows(ranking: Ranking, width: int) -> Lines:
    """One line for each run. Names, remarks and the interval in figures get what room there is, in that order."""
    runs = ranking.runs
    places, scores = [run.place for run in runs], [ranking.figure(run.score) for run in runs]
    remarks = [", ".join(run.remarks) for run in runs]
    figures = [ranking.interval(run.low, run.high) for run in runs]

    def widest(texts: Sequence[str]) -> int:
        return max(map(cell_len, texts), default=0)

    room = width - widest(places) - widest(scores) - NARROWEST_BAR - 6
    flagged = min(widest(remarks) + 2, max(3, room // 2)) if any(remarks) else 0
    name_width = max(8, min(widest([run.run for run in runs]), room - flagged))
    room -= name_width + flagged
    spelled = widest(figures) + 2 if room >= widest(figures) + 8 else 0
    bar = min(WIDEST_BAR, NARROWEST_BAR + max(0, room - spelled))
    names = short_names([run.run for run in runs], name_width)
    counted = [run for run in runs if not run.partial] or runs
    span = span_of(*(value for run in counted for value in (run.low, run.score, run.high)))
    rows: list[list[Cell]] = [
        [
            cell(place, QUIET),
            cell(names[run.run], "" if run.rank else QUIET),
            cell(score, "bold" if run.rank else QUIET),
            cell(figure if spelled else "", QUIET),
            interval_bar(run.low, run.score, run.high, span, bar),
            fitted(cell(remark if flagged > 7 else "!" * bool(remark), WARN), max(0, flagged - 2)),
        ]
        for run, place, score, figure, remark in zip(runs, places, scores, figures, remarks, strict=True)
    ]
    return grid(rows, "<<>>><", 10_000)


def slope_lines(left: Sequence[Standing], right: Sequence[Standing], followed: str = "") -> Lines:
    """For each row, the strokes that lead from a run on the left to the same run on the right.

    The followed run and then those that moved furthest get a line, as long as lanes last.
    """
    arrivals, rows = {run.run: row for row, run in enumerate(right)}, max(len(left), len(right))
    width = LANES + 2
    strokes = [[0] * width for _ in range(rows)]
    lit: set[tuple[int, int]] = set()
    lanes: list[list[range]] = [[] for _ in range(LANES)]
    moves = [(row, arrivals[run.run], run.run == followed) for row, run in enumerate(left) if run.run in arrivals]
    for start, end, follow in sorted(moves, key=lambda move: (not move[2], -abs(move[0] - move[1]))):
        stretch = range(min(start, end), max(start, end) + 1)
        free = (
            lane
            for lane in (2, 3, 1, 4, 0)
            if all(stretch[-1] < used[0] or used[-1] < stretch[0] for used in lanes[lane])
        )
        lane = 0 if start == end else next(free, None)
        if lane is None or (start == end and not follow):
            continue
        lanes[lane] += [stretch] * (start != end)
        turn, (onward, back) = lane + 1, (_DOWN, _UP) if end > start else (_UP, _DOWN) if end < start else (0, 0)
        path = [(start, column, _LEFT | _RIGHT) for column in range(turn)] + [(start, turn, _LEFT | onward)]
        path += [(row, turn, _UP | _DOWN) for row in stretch[1:-1]]
        path += [(end, turn, back | _RIGHT)] + [(end, column, _LEFT | _RIGHT) for column in range(turn + 1, width)]
        # The followed line is drawn first and kept whole, so that it can be traced through the others.
        for row, column, stroke in path:
            strokes[row][column] |= stroke * ((row, column) not in lit)
        lit.update((row, column) for row, column, _ in path if follow)
    return [
        Text.assemble(
            *(
                (_STROKES[stroke], f"bold {ACCENT}" if (row, column) in lit else QUIET)
                for column, stroke in enumerate(line)
            )
        )
        for row, line in enumerate(strokes)
    ]


def suite_lines(ranking: Ranking, width: int) -> Lines:
    if len(ranking.suites) < 2:
        return []
    header = ["", *(f"{suite.suite} ({suite.cases:,})" for suite in ranking.suites)]
    rows = [[run.run, *(ranking.figure(suite.scores[run.run]) for suite in ranking.suites)] for run in ranking.runs]
    return [
        heading("By suite"),
        *grid(rows, "<" + ">" * len(ranking.suites), width, header),
        Text(),
        heading("All suites"),
    ]


def lacking_lines(ranking: Ranking, width: int) -> Lines:
    texts = (
        f"{count(number, 'case')} {'lacks' if number == 1 else 'lack'} {field}, which this lens reads. Fill it in from `triage cases --where {field}=`."
        for field, number in ranking.lacking.items()
    )
    return [line for text in texts for line in paragraph(text, width, WARN)]


def ranking_lines(ranking: Ranking, width: int) -> Lines:
    rows: list[list[Cell]] = [
        [
            cell(run.place, QUIET),
            run.run,
            cell(ranking.figure(run.score), "bold"),
            cell(ranking.interval(run.low, run.high), QUIET),
            f"{run.cases:,}",
            cell(", ".join(run.remarks), WARN),
        ]
        for run in ranking.runs
    ]
    table = grid(rows, "<<>>><", max(width, 120), ["rank", "run", "score", "95% interval", "cases", ""])
    body = table if rows else [Text("There are no runs yet. Add one with `triage import FILE`.")]
    return [
        *paragraph(ranking.caption, width, QUIET),
        *suite_lines(ranking, width),
        *body,
        *lacking_lines(ranking, width),
    ]


def slice_rows(found: RunSlices, width: int) -> Lines:
    span = span_of(*(value for one in found.slices for value in (one.low, one.score, one.high)))
    rows: list[list[Cell]] = [
        [
            one.where,
            cell(found.figure(one.score), "bold"),
            interval_bar(one.low, one.score, one.high, span, min(WIDEST_BAR, width // 4)),
            cell(count(one.cases, "case"), QUIET),
        ]
        for one in found.slices
    ]
    return grid(rows, "<>>>", width)


def slices_lines(found: RunSlices, width: int) -> Lines:
    title = heading(f"Worst slices of {found.run}", count(found.failures, "failure"))
    return [*paragraph(found.caption, width, QUIET), title, *slice_rows(found, width)]


def confusion_lines(found: Confusion, width: int) -> Lines:
    rows: list[list[Cell]] = [
        [
            f"{number} {reference}",
            *(
                cell(f"{cases:,}" if cases else "·", "bold" if output == reference else "" if cases else QUIET)
                for output, cases in zip(found.outputs, counts, strict=True)
            ),
        ]
        for number, (reference, counts) in enumerate(zip(found.references, found.counts, strict=True), 1)
    ]
    header = [
        "reference ↓  output →",
        *(str(number) if output in found.references else output for number, output in enumerate(found.outputs, 1)),
    ]
    return [heading(found.run, found.caption), *grid(rows, "<" + ">" * len(found.outputs), 10_000, header)]


def effect_lines(effect: Effect | None, width: int, most: int | None = None) -> Lines:
    """The runs whose score or place moves, those that change place first when room is short."""
    if effect is None:
        return []
    moved = [run for run in effect.runs if run.before != run.after or run.place_before != run.place_after]
    if not moved:
        return [Text("No score or rank changes.", QUIET)]
    urgent = sorted(moved, key=lambda run: (run.place_before == run.place_after, not run.stale))
    shown = [run for run in moved if run in urgent[: most - 1 if most and len(moved) > most else None]]
    rows: list[list[Cell]] = [
        [
            run.run,
            f"{effect.figure(run.before, 2)} → {effect.figure(run.after, 2)}",
            cell(effect.signed(run.change) if run.change else "", QUIET),
            cell(
                f"rank {run.place_before or '–'} → {run.place_after or '–'}" * (run.place_before != run.place_after),
                "bold",
            ),
            cell(f"{run.stale:,} stale" * bool(run.stale), WARN),
        ]
        for run in shown
    ]
    rest = [Text(f"and {count(len(moved) - len(shown), 'more run')}", QUIET)] * (len(shown) < len(moved))
    return [
        fitted(cell(effect.caption, QUIET), min(width, cell_len(effect.caption))),
        *grid(rows, "<>>>>", width),
        *rest,
    ]
