"""An audit's queues: the outputs still to grade, shown blind, and the graded ones beside the judge's scores."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from triage.arrays import unique
from triage.errors import TriageError
from triage.features.audit.draw import Draw, audit_named, draw_of
from triage.features.audit.judges import graded_outputs
from triage.features.review.queue_contents import QueueContents, QueueRequest
from triage.formats.names import has
from triage.records.cases import Case, Result
from triage.records.grades import Review
from triage.records.review import ListedCase
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.store.outputs import repeat_code
from triage.views import audit_text

AUDIT_QUEUES = ("audit", "audited")
Drawn = list[tuple[str, int]]  # for each distinct output on a case, a run's key and the code of a repeat


def _draw(request: QueueRequest) -> Draw:
    snapshot = request.evaluation.snapshot
    if snapshot.is_release:
        raise TriageError(audit_text.NO_QUEUE_IN_RELEASE)
    return draw_of(snapshot, audit_named(snapshot, request.evaluation.metric.name))


def _asked_for(request: QueueRequest, draw: Draw) -> Array:
    """Marks the attempts of the runs and cases that the view names."""
    return np.asarray(
        np.isin(draw.run_indexes, request.run_indexes)[draw.runs] & request.matching[draw.rows][draw.columns]
    )


def _by_row(draw: Draw, attempts: Array) -> dict[int, Drawn]:
    """Each case's outputs are in the order of a hash of their text, which tells nothing of the runs."""
    drawn: dict[int, Drawn] = defaultdict(list)
    attempts = attempts[np.argsort(draw.ids[attempts])]
    run_indexes, rows = np.divmod(draw.cells[attempts], draw.snapshot.size)
    for row, run_index, repeat in zip(
        rows.tolist(), run_indexes.tolist(), draw.repeats[attempts].tolist(), strict=True
    ):
        drawn[row].append((draw.snapshot.runs[run_index].key, repeat))
    return drawn


def to_grade(request: QueueRequest) -> QueueContents:
    """The cases in the order that they were drawn. Each is done once its outputs have grades."""
    draw = _draw(request)
    asked, is_open = _asked_for(request, draw), np.isnan(draw.grades)
    drawn = _by_row(draw, draw.distinct(asked & (is_open | request.view.reviewed)))
    turn = np.asarray(draw.late if draw.given is None else ~draw.given.any(axis=0))
    columns = unique(draw.columns[asked & (draw.is_whole | ~draw.late[draw.columns])])
    done = np.ones(draw.snapshot.size, bool)
    done[draw.rows[draw.columns[asked & is_open]]] = False
    rows = draw.rows[columns[np.argsort(turn[columns], kind="stable")]]
    return QueueContents(rows, lambda row: audit_text.to_grade(len(drawn[row])), done=done, drawn=drawn, blind=True)


def audited(request: QueueRequest) -> QueueContents:
    """The graded outputs, the judge's worst first. A cell is the grade's verdict, then the judge's."""
    draw, evaluation, cell = _draw(request), request.evaluation, request.view.cell
    judged, grades = draw.scores_of(draw.audit.metric), draw.grades
    outputs = graded_outputs(draw, evaluation)
    outputs = outputs[np.isin(draw.ids[outputs], draw.ids[_asked_for(request, draw)]) & ~np.isnan(judged[outputs])]
    if cell == audit_text.DISAGREEMENTS:
        outputs = outputs[judged[outputs] != grades[outputs]]
    else:
        for verdict, values in zip(cell, (grades, judged), strict=False):
            outputs = outputs[evaluation.fails(values[outputs]) == (verdict == "fail")]
    outputs = outputs[np.argsort(-np.abs(judged[outputs] - grades[outputs]), kind="stable")]
    by_row: dict[int, list[int]] = defaultdict(list)
    for row, attempt in zip(draw.rows[draw.columns[outputs]].tolist(), outputs.tolist(), strict=True):
        by_row[row].append(attempt)

    def words(attempt: int) -> str:
        run = draw.snapshot.names[draw.run_indexes[draw.runs[attempt]]]
        return audit_text.judged_and_graded(run, evaluation.context, judged[attempt], grades[attempt])

    return QueueContents(
        np.fromiter(by_row, np.int64),
        lambda row: "; ".join(map(words, by_row[row])),
        keeps_reviewed=True,
        drawn=_by_row(draw, outputs),
    )


def with_runs(cases: list[ListedCase], snapshot: Snapshot, rows: Array, drawn: Mapping[int, Drawn]) -> list[ListedCase]:
    """Listed cases, each with the run and repeat by which to name its outputs."""
    repeats: dict[int, str] = defaultdict(str)
    if snapshot.corpus.results.having("repeat") and len(rows):
        found = snapshot.content.read(snapshot.content.results(rows), "1", "DISTINCT coalesce(repeat, '') AS name")
        repeats.update({repeat_code(one["name"]): one["name"] for one in found})
    names = {run.key: run.name for run in snapshot.runs}
    return [
        replace(case, runs=[names[key] for key, _ in drawn[row]], repeats=[repeats[code] for _, code in drawn[row]])
        for case, row in zip(cases, rows.tolist(), strict=True)
    ]


def with_only(case: Case, snapshot: Snapshot, drawn: Drawn, blind: bool) -> Case:
    """A case with one result for each of some outputs. `blind` takes out the judge's word and hints of a run."""
    by_key = {snapshot.runs[snapshot.run_index(result.run)].key: result for result in case.results}
    results = [_one_repeat(by_key[key], repeat) for key, repeat in drawn if key in by_key]
    if not blind:
        return replace(case, results=results)
    # What the judge said of every run alike was taken for a field of the case.
    fields = {name: value for name, value in case.fields.items() if not has("outcome", name)}
    case = replace(case, fields=fields, decisions=[], history=[], flaky=False, tags=[])
    return replace(case, results=list(map(_blinded, results)))


def _one_repeat(result: Result, code: int) -> Result:
    repeat = next((one for one in result.repeats if repeat_code(one.name) == code), None)
    return result.only(repeat) if repeat else result


def _blinded(result: Result) -> Result:
    review = Review(result.review.grade, result.review.passed)
    details = {name: value for name, value in result.details.items() if name == "transcript"}
    shown: dict[str, Any] = {"score": review.grade, "passed": review.passed, "details": details, "review": review}
    repeats = [replace(repeat, **shown) for repeat in result.repeats]
    state = "unscored" if review.grade is None else "scored"
    return replace(result, state=state, metrics={}, comparison=[], repeats=repeats, **shown)
