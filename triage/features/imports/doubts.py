"""Questions about an import that arise only where there are runs to put in order."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from triage.answers import Answers, as_typed
from triage.errors import Choice, ReadingInDoubtError, TriageError
from triage.features.imports.case_updates import changed_rows, with_several_references
from triage.features.imports.default_scores import Scored, guessed_kind
from triage.features.imports.intake import Intake
from triage.formats.staged import Staged
from triage.log.events import FilesImported, MetricChanged
from triage.log.state import MAIN_METRIC, Setting
from triage.model import OVERALL, Lens, Metric
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import evaluate_snapshot
from triage.store.database import Database
from triage.store.engine import ident, parquet
from triage.store.schema import METRIC
from triage.store.scorers import BUILT_IN
from triage.text import listed
from triage.views import hints, import_text
from triage.views.metrics import range_outgrown

_TOPS = (1, 5, 10, 100)  # of the usual scales


class _ScoreSpan(NamedTuple):
    """One run's scores."""

    run: str
    is_new: bool
    low: float
    high: float
    mean: float
    has_fractions: bool

    @property
    def top(self) -> int:
        return next((top for top in _TOPS if self.high <= top), 0)


def redefined(metrics: Sequence[Metric], given: Answers, before: Snapshot | None) -> Metric | None:
    """The new definition of a metric that the workspace has, where an import gives one to the first of its own."""
    known = before.corpus.metrics.get(metrics[0].name) if before and metrics else None
    if known is None:
        return None
    metric = given.applied_to(metrics[0] if known.direction_unknown else known)
    return metric if metric != known else None


def stated(metrics: Sequence[Metric], given: Answers) -> MetricChanged | None:
    """What the options of an import say about its main score."""
    if not metrics or not (given.direction or given.range or given.pass_mark is not None):
        return None
    return MetricChanged(metrics[0].name, given.direction, given.range, given.pass_mark)


def ask_about_order(
    database: Database, staged: Staged, given: Answers, before: Snapshot | None, notes: list[str]
) -> None:
    """Raise a doubt if another reading of the main score would order the runs differently."""
    if not staged.results or not staged.metrics or staged.metrics[0].kind != "score":
        return
    earlier = before.corpus.metrics if before else {}
    metric = redefined(staged.metrics, given, before) or earlier.get(staged.metrics[0].name, staged.metrics[0])
    if before and metric.name in earlier and not given.range:
        _check_range(database, staged, before, metric.name, notes)
    if not earlier:
        _ask_which_score(database, staged)
    ask_for_direction(staged, metric, before, notes, "output" in database.columns(staged.results))
    is_open_ended = metric.lower_is_better and metric.low == 0 and metric.high is None  # an error can be of any size
    if len({*staged.runs, *(before.names if before else ())}) > 1 and not (
        is_open_ended or staged.answers.range or staged.headlines or (metric.high or 0) > 1
    ):
        _ask_about_scales(database, staged, metric.name, before)


def _check_range(database: Database, staged: Staged, before: Snapshot, name: str, notes: list[str]) -> None:
    """Refuse scores outside a range that was set. One that was only usual gives way."""
    assert staged.results
    metric = before.definition(name)
    query = f"SELECT 1 FROM {parquet(staged.results)} WHERE {ident(METRIC + name)} NOT BETWEEN ? AND ? LIMIT 1"
    if metric.low is None or metric.high is None or not database.rows(query, [metric.low, metric.high]):
        return
    if Setting("range", name) in before.state.definitions:
        raise TriageError(
            f"A value of {name} is outside {metric.low:g}..{metric.high:g}, its range in this workspace. "
            f"{hints.FIX_RANGE}"
        )
    notes.append(range_outgrown(name, metric.low, metric.high))


def ask_for_direction(
    staged: Staged, metric: Metric, before: Snapshot | None, notes: list[str], may_be_measure: bool = False
) -> None:
    """Ask which way a score is better, once there are two runs for it to put in order."""
    earlier = before.corpus.metrics if before else {}
    if not (metric.direction_unknown and earlier.get(metric.name, metric).direction_unknown):
        return
    question = import_text.direction_unknown(metric.name)
    if len({*staged.runs, *(before.names if before else ())}) < 2:
        notes.append(f"{question} {hints.DIRECTION_SAYS}")
    elif not before or not earlier or before.corpus.main_metric.name == metric.name:
        choices = [Choice(import_text.is_better(end), (hints.DIRECTION, end)) for end in ("higher", "lower")]
        if staged.preview and may_be_measure:
            choices.append(Choice(import_text.NO_SCORE, (hints.MAP, f"measure={metric.name}")))
        raise _doubt(staged, question, choices)


def _doubt(staged: Staged, question: str, choices: list[Choice]) -> ReadingInDoubtError:
    doubt = ReadingInDoubtError(listed(list(dict.fromkeys(one.name for one in staged.sources)), 3), question, choices)
    doubt.preview = staged.preview
    return doubt


def ask_about_references(intake: Intake) -> None:
    """Raise a doubt if the files give a case another reference, and no decision in the workspace explains that."""
    staged, request, before = intake.staged, intake.request, intake.before
    if request.update or request.keep_references:
        return

    def doubt(cases: str, is_within_import: bool) -> ReadingInDoubtError:
        question, update, keep = import_text.references_differ(cases, is_within_import)
        return _doubt(staged, question, [Choice(update, (hints.UPDATE, "")), Choice(keep, (hints.KEEP_REFERENCES, ""))])

    if before and intake.overlap:
        shared = intake.overlap.shown(before)
        unexplained = shared.never_seen_label
        if request.listed:  # the table of cases overrules its own results
            unexplained = unexplained & (shared.source_rows < staged.case_count)
        elif (others := shared.relabelled & ~shared.as_corrected).any():
            # Where only results brought the present reference, an earlier one may as well be the dataset going back.
            decided = changed_rows(before, (item for item in intake.state.imports if item.event.listed))
            unexplained = unexplained | (others & ~decided[shared.rows])
        if unexplained.any():
            raise doubt(intake.named(unexplained), is_within_import=False)
    known = intake.overlap.source_rows if intake.overlap else np.empty(0, np.int32)
    if not request.listed and (ids := with_several_references(intake.corpora.database, staged, known)):
        raise doubt(import_text.named_cases(len(ids), ids[:4]), is_within_import=True)


def _ask_which_score(database: Database, staged: Staged) -> None:
    if not staged.rivals or not staged.results:
        return
    means = ", ".join(f"round(avg({ident(METRIC + name)}), 12)" for name in staged.rivals)
    runs = database.rows(f"SELECT {means} FROM {parquet(staged.results)} GROUP BY run")
    first, *others = zip(*runs, strict=True)
    if any(_order_differently(first, other) for other in others):
        choices = [Choice(import_text.should_rank(name), (hints.MAP, f"score={name}")) for name in staged.rivals[:9]]
        raise _doubt(staged, import_text.orders_differ(staged.rivals), choices)


def ask_which_kind(database: Database, staged: Staged, guessed: Scored, rival: Scored, cases: Path) -> None:
    """Raise a doubt if two kinds of answer, which both fit the outputs, would order runs differently on `cases`."""
    means = []
    for scored in (guessed, rival):
        metric = scored.metrics[0]
        mean = f"{'-' if metric.lower_is_better else ''}round(avg({ident(METRIC + metric.name)}), 12)"
        results = f"{parquet(scored.results)} WHERE row IN (SELECT row FROM {parquet(cases)})"
        means.append([one for (one,) in database.rows(f"SELECT {mean} FROM {results} GROUP BY run ORDER BY run")])
    if _order_differently(*means):
        choices = [
            Choice(import_text.kind_of_answer(one.scorer.name), (hints.SCORER, one.scorer.name))
            for one in (guessed, rival)
        ]
        metrics = [one.metrics[0].name for one in (guessed, rival)]
        raise _doubt(staged, import_text.two_kinds_of_answer(metrics), choices)


def ask_which_kind_later(intake: Intake, event: FilesImported, cases: Path) -> None:
    """The same doubt for runs that come one by one. It arises with the first import that makes the orders differ."""
    before, request, state = intake.before, intake.request, intake.state
    is_chosen = (
        request.scorer or request.rank_by or state.default_lens != OVERALL.name or MAIN_METRIC in state.definitions
    )
    if not before or not before.runs or event.scorer not in BUILT_IN or is_chosen:
        return
    rival = guessed_kind(intake.corpora.database, intake.staged, intake.open_cases(cases)).rival
    if rival not in before.corpus.computable:
        return
    metrics = [event.metrics[0].name, rival]

    def differ(snapshot: Snapshot) -> bool:
        found = (evaluate_snapshot(snapshot, Lens(name, metric=name)) for name in metrics)
        merits = ([score and round(score * one.sample.direction, 12) for score in one.scores] for one in found)
        return _order_differently(*merits)

    if metrics[0] == before.corpus.main_metric.name and differ(intake.after(event, True)) and not differ(before):
        choices = [
            Choice(import_text.kind_of_answer(event.scorer), (hints.SCORER, event.scorer)),
            Choice(import_text.kind_of_answer(rival), (hints.RANK_BY, rival)),
        ]
        raise _doubt(intake.staged, import_text.two_kinds_of_answer(metrics), choices)


def _order_differently(first: Sequence[float | None], second: Sequence[float | None]) -> bool:
    """Whether some run is ahead of another by the first figures, and behind it by the second."""
    pairs = sorted(
        (one, other) for one, other in zip(first, second, strict=True) if one is not None and other is not None
    )
    return [other for _, other in pairs] != sorted(other for _, other in pairs)


def _ask_about_scales(database: Database, staged: Staged, name: str, before: Snapshot | None) -> None:
    """Ask where one run looks like shares and another like percentages, or the like."""
    spans = _spans(database, staged, name, before)
    pairs = ((one, other) for one in spans for other in spans if one.is_new or other.is_new)
    found = (
        next((pair for pair in pairs if _is_on_smaller_scale(*pair)), None) if len({s.top for s in spans}) > 1 else None
    )
    if not found:
        return
    small, large = found
    odd, usual = (large, small) if large.is_new else (small, large)
    runs = list(dict.fromkeys(span.run for span in spans if span.is_new and span.top == odd.top))
    factor = as_typed(usual.top / odd.top)
    whole = f"{as_typed(min(0, *(span.low for span in spans)))}..{as_typed(max(large.top, *(s.high for s in spans)))}"
    choices = [
        Choice(
            import_text.scales_differ(odd.run, odd.top, usual.run, usual.top),
            *((hints.SCALE, f"{run}={factor}") for run in runs),
        ),
        Choice(import_text.ONE_SCALE, (hints.RANGE, whole)),
    ]
    question = import_text.scale_in_doubt(name, small.run, small.top, large.run)
    raise _doubt(staged, question, choices)


def _is_on_smaller_scale(small: _ScoreSpan, large: _ScoreSpan) -> bool:
    if min(small.low, large.low) < 0 or not small.high or not 0 < small.top < large.top:
        return False
    if large.top == 100:
        return large.mean > 2 * small.top
    if small.top == 5:  # a weak run may stay low on a scale of ten, so only a change between imports tells
        return small.is_new != large.is_new and small.high == 5 and large.mean > 5
    return small.top == 1 and small.has_fractions and large.mean > 2


def _spans(database: Database, staged: Staged, name: str, before: Snapshot | None) -> list[_ScoreSpan]:
    """Those of the new runs, then of the workspace's other ones. Empty where all scores are 1 or less."""
    assert staged.results
    score, sources = ident(METRIC + name), [(parquet(staged.results), staged.runs, True)]
    if before:
        results = before.corpus.results
        for part in results.having(METRIC + name):
            run_indexes = results.files[part].runs
            names = [
                before.names[run_index] if run_index >= 0 and results.supplies(part, run_index) else ""
                for run_index in run_indexes
            ]
            sources.append((results.file_sql(part), ["" if run in staged.runs else run for run in names], False))
    every = " UNION ALL ".join(
        f"SELECT {place} AS place, run, {score} AS score FROM {source}" for place, (source, _, _) in enumerate(sources)
    )
    if not database.rows(f"SELECT 1 FROM ({every}) WHERE score > 1 LIMIT 1"):
        return []
    found = database.rows(
        f"""SELECT place, run, min(score), max(score), avg(score), bool_or(score <> round(score))
            FROM ({every}) WHERE score IS NOT NULL GROUP BY place, run ORDER BY place, run"""
    )
    spans = (_ScoreSpan(sources[place][1][run], sources[place][2], *figures) for place, run, *figures in found)
    return [span for span in spans if span.run]
