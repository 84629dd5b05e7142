"""Leaderboards, and the lines that show who moved between two of them."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from triage.filter_syntax import equality
from triage.records.rankings import Ranking, RunSlices
from triage.records.scores import Effect, RunShift
from triage.text import count, listed
from triage.views import hints, slopes
from triage.views.layout import ACCENT, QUIET, WARN, Cell, Lines, cell, fitted, grid, heading, paragraph
from triage.views.metrics import no_direction
from triage.views.names import LONG_NAME, as_chosen, short_names

NARROWEST_BAR, WIDEST_BAR = 7, 28
WIDEST_BOARD = 84
FIGURES = 20  # columns that a board needs beside its names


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
        marks[column(middle)] = "◂" if middle < span[0] else "▸" if middle > span[1] else "●"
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
        return max((cell(text).cell_len for text in texts), default=0)

    bare = width < min(widest([run.run for run in runs]), LONG_NAME - 8) + FIGURES
    room = width - widest(scores) - 2 - (0 if bare else widest(places) + NARROWEST_BAR + 4)
    spare = max(room // 2, room - widest([run.run for run in runs]))
    flagged = min(widest(remarks) + 2, spare if room > 30 else 3) if any(remarks) else 0
    remarks = [_remarks_within(run.remarks, flagged - 2) for run in runs]
    name_width = max(8, min(widest([run.run for run in runs]), room - flagged))
    room -= name_width + flagged
    spelled = widest(figures) + 2 if room >= widest(figures) + 2 and not bare else 0
    bar = min(WIDEST_BAR, NARROWEST_BAR + max(0, room - spelled))
    names = short_names([run.run for run in runs], name_width)
    counted = [run for run in runs if not run.partial] or runs
    span = span_of(*(value for run in counted for value in (run.low, run.score, run.high)))
    rows: list[list[Cell]] = [
        [
            cell("" if bare else place, QUIET),
            cell(names[run.run], "" if run.rank else QUIET),
            cell(score, "bold" if run.rank else QUIET),
            cell(figure if spelled else "", QUIET),
            "" if bare else interval_bar(run.low, run.score, run.high, span, bar),
            fitted(cell(remark if flagged > 7 else ("!" if remark else ""), WARN), max(0, flagged - 2)),
        ]
        for run, place, score, figure, remark in zip(runs, places, scores, figures, remarks, strict=True)
    ]
    return grid(rows, "<<>>><", 10_000)


def _remarks_within(remarks: Sequence[str], width: int) -> str:
    """As many as fit whole, since a figure that is cut reads as another. A first one may lose its brackets."""
    texts = [", ".join(remarks), *(", ".join(remarks[:kept]) + " …" for kept in range(len(remarks) - 1, 0, -1))]
    texts += [f"{remarks[0].partition(' (')[0]} …"] if remarks else []
    return next((text for text in texts if cell_len(text) <= width), texts[-1])


def _halves(ranking: Ranking, width: int) -> tuple[int, int]:
    """Where long names leave no room for two whole boards, the second has only names and scores."""
    room, longest = width - slopes.WIDTH - 2, max((cell(run.run).cell_len for run in ranking.runs), default=0)
    left = min(room // 2, WIDEST_BOARD) if room // 2 >= min(longest, LONG_NAME) + FIGURES else room * 3 // 5
    return left, min(room - left, WIDEST_BOARD)


def pair_titles(left: Ranking, right: Ranking | None, width: int, updating: bool = False) -> Text:
    """The second title leaves out what it shares with the first."""

    def facts(ranking: Ranking) -> list[str]:
        left_out = (
            [f"{ranking.quarantined:,} left out" if width < 110 else f"{ranking.quarantined:,} quarantined left out"]
            if ranking.quarantined
            else []
        )
        metric = ranking.metric + (", lower is better" if ranking.lower_is_better else "")
        return [ranking.revision, metric, *left_out, *(['ordered "at worst"'] if _is_reordered(ranking) else [])]

    first = heading(left.title, " · ".join(facts(left)))
    if not right:
        return fitted(first, width)
    room = _halves(left, width)[0] + slopes.WIDTH
    name = right.where if right.where and right.lens == left.lens else right.title
    own = [fact for fact in facts(right) if fact not in facts(left)]
    second = Text("updating…", WARN) if updating else heading(name, " · ".join(own))
    return Text.assemble(fitted(first, room), "  ", fitted(second, width - room - 2))


def pair_rows(left: Ranking, right: Ranking | None, width: int, followed: Sequence[str] = ()) -> Lines:
    """One line for each run on the left."""
    if not right:
        return board_rows(left, min(width, WIDEST_BOARD + 30))
    room, rest = _halves(left, width)
    lines, others = board_rows(left, room), board_rows(right, rest) + [Text()] * len(left.runs)
    links = slopes.slope_lines([run.run for run in left.runs], [run.run for run in right.runs], followed)
    rows = zip(lines, links, others, strict=False)
    return [Text.assemble(fitted(line, room), " ", link, " ", other) for line, link, other in rows]


def suite_lines(ranking: Ranking, width: int) -> Lines:
    if len(ranking.suites) < 2:
        return []
    header = ["", *(f"{suite.suite} ({suite.cases:,})" for suite in ranking.suites)]
    rows = [[run.run, *(ranking.in_suite(suite, run.run) for suite in ranking.suites)] for run in ranking.runs]
    return [
        heading("By suite"),
        *grid(rows, "<" + ">" * len(ranking.suites), width, header),
        Text(),
        heading("All suites"),
    ]


def harness_sentences(ranking: Ranking) -> list[str]:
    """Where a harness reported another figure than its results give, or did not finish. One sentence a cause."""
    causes: dict[str, list[str]] = {}
    for run in ranking.runs:
        for one in run.harness:
            place = f"{run.run} on {one.task}" if one.task else run.run
            if one.note:
                figures = f"{place} ({one.theirs:.4g}, where the imported results give {one.ours:.4g})"
                causes.setdefault(one.note, []).append(figures)
            if one.unfinished:
                causes.setdefault("", []).append(f"{place} ({one.unfinished})")
    return [
        f"The harness's figure differs for {listed(places, 3)}. {why}" if why else f"Unfinished: {listed(places, 3)}."
        for why, places in causes.items()
    ]


def lacking_lines(ranking: Ranking, width: int) -> Lines:
    texts = (
        f"{count(number, 'case')} {'lacks' if number == 1 else 'lack'} {field}, which this lens reads. "
        f"{hints.command('cases', '--queue', 'all', '--where', equality(field, ''))} lists them."
        for field, number in ranking.lacking.items()
    )
    return [line for text in texts for line in paragraph(text, width, WARN)]


def _is_reordered(ranking: Ranking) -> bool:
    """Whether a better score stands lower, because of its run's errors and missing results."""
    scores = [round(run.score, 9) for run in ranking.runs if run.rank and run.score is not None]
    return scores != sorted(scores, reverse=not ranking.lower_is_better)


def _order_lines(ranking: Ranking, width: int) -> Lines:
    if not _is_reordered(ranking):
        return []
    return paragraph('Runs are in order of their score "at worst", so that missing results cannot help.', width, QUIET)


def _remark_lines(ranking: Ranking, width: int) -> Lines:
    """What the remarks beside the runs mean, and what to do about them."""
    runs, notes = ranking.runs, []
    if runs and all(run.score is None for run in runs) and ranking.lens != "holdout":
        notes.append(f"Nothing has a score yet. {hints.list_queue('ungraded', ranking)} lists the outputs to grade.")
    elif any(run.partial for run in runs):
        notes.append("A partial run has no score on too many of the cases to be ranked. Run or grade those cases.")
    if any(
        run.caveat and ranking.figure(run.worst) != ranking.figure(run.score) for run in runs if run.worst is not None
    ):
        notes.append('"At worst" is the score if every error and missing result is a failure.')
    if any(run.stale for run in runs):
        notes.append(
            "A stale result is left out because its case has changed since it was scored. "
            f"{hints.list_queue('stale', ranking)} lists those to grade or run again."
        )
    return [line for note in notes for line in paragraph(note, width, QUIET)]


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
    body = table if rows else paragraph(f"There are no runs yet. {hints.IMPORT_RUNS}", width)
    return [
        *paragraph(ranking.caption, width, QUIET),
        *suite_lines(ranking, width),
        *body,
        *_order_lines(ranking, width),
        *_remark_lines(ranking, width),
        *(paragraph(no_direction(ranking.metric), width, WARN) if ranking.direction_unknown else []),
        *lacking_lines(ranking, width),
        *(line for text in harness_sentences(ranking) for line in paragraph(text, width, WARN)),
    ]


def slice_rows(found: RunSlices, width: int) -> Lines:
    span = span_of(*(value for one in found.slices for value in (one.low, one.score, one.high)))
    rows: list[list[Cell]] = [
        [
            one.where,
            cell(found.figure(one.score), "bold"),
            interval_bar(one.low, one.score, one.high, span, min(WIDEST_BAR, width // 4)),
            cell(count(one.cases, "case"), QUIET),
            cell(found.caveat(one.errors, one.score, one.worst), WARN),
        ]
        for one in found.slices
    ]
    return grid(rows, "<>>><", width)


def slices_lines(found: RunSlices, width: int) -> Lines:
    failures = "no pass mark" if found.pass_mark is None else count(found.failures, "failure")
    title = heading(f"Worst slices of {as_chosen(found.run, found.chosen)}", failures)
    return [*paragraph(found.caption, width, QUIET), title, *slice_rows(found, width)]


def _move(run: RunShift) -> str:
    if run.place_before == run.place_after:
        return ""
    if run.place_before and run.place_after:
        return f"#{run.place_before} → {run.place_after}"
    return f"now #{run.place_after}" if run.place_after else "now unranked"


def effect_lines(effect: Effect | None, width: int, most: int | None = None) -> Lines:
    """The runs whose score or place moves, those that change place first when room is short."""
    if effect is None:
        return []
    moved = [run for run in effect.runs if run.before != run.after or run.place_before != run.place_after]
    if not moved:
        return [Text("No score or rank changes.", QUIET)]
    names = short_names([run.run for run in effect.runs], max(12, width - 30))
    urgent = sorted(moved, key=lambda run: (run.place_before == run.place_after, not run.stale))
    shown = [run for run in moved if run in urgent[: most - 1 if most and len(moved) > most else None]]
    rows: list[list[Cell]] = [
        [
            names[run.run],
            " → ".join("no score" if score is None else effect.figure(score, 2) for score in (run.before, run.after)),
            cell(effect.step(run.change) if run.change else "", QUIET),
            cell(_move(run), "bold"),
            cell(f"{run.stale:,} stale" if run.stale else "", WARN),
        ]
        for run in shown
    ]
    rest = [Text(f"and {count(len(moved) - len(shown), 'more run')}", QUIET)] if len(shown) < len(moved) else []
    return [
        fitted(cell(effect.caption, QUIET), min(width, cell_len(effect.caption))),
        *grid(rows, "<>>>>", width),
        *rest,
    ]
