"""Results and queues as one flat table: the case, the outputs and scores, and what reviewers said."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from triage.features.export.tables import ExportedTable, dataset_of, free_names, result_names, results_table
from triage.formats.names import QUEUE, is_reason
from triage.log.state import Act
from triage.revisions.content import Query
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, texts
from triage.store.engine import ident, literal

_JOINTS = {"tags": ", ", "notes": "\n"}
Said = list[tuple[Act, str]]  # tags or notes, each with its text


def flat_results(snapshot: Snapshot, rows: Array, run_indexes: Sequence[int]) -> ExportedTable:
    """A row for each case and run."""
    cases = dataset_of(snapshot, snapshot.content, rows)
    results, own = results_table(snapshot, rows, run_indexes), result_names(snapshot)
    shown = [name for name in ("input", "choices", "reference") if name in cases.columns]
    names = free_names(_JOINTS, own, "review")
    tables, runs = cases.query.tables | results.tables, len(snapshot.runs)
    places = np.full(snapshot.size, -1)
    places[rows] = np.arange(len(rows))
    for kind, said in _said_on(snapshot, rows).items():
        on_outputs = _on_outputs(snapshot, said)
        listed = [(places[row] * runs + run_index, text) for row, run_index, text in on_outputs]
        tables[kind] = _joined(listed, _JOINTS[kind])
    sql = f"""SELECT results.*, {", ".join(["cases.references", *(f"cases.{name}" for name in shown)])},
                  tags.text::VARCHAR AS {ident(names["tags"])}, notes.text::VARCHAR AS {ident(names["notes"])}
              FROM ({results.sql}) results JOIN ({cases.query.sql}) cases ON cases.place = results.place // {runs}
              LEFT JOIN tags ON tags.place = results.place LEFT JOIN notes ON notes.place = results.place"""
    case_id, run, *rest = own
    columns = [case_id, run, *shown, *rest, *names.values()]
    return ExportedTable(Query(sql, tables), columns, as_lists=cases.as_lists)


def with_results(
    cases: ExportedTable, snapshot: Snapshot, rows: Array, run_indexes: Sequence[int], queue: str
) -> ExportedTable:
    """A queue's cases, still a row each, with the runs' results beside them: `output`, or for several `RUN.output`."""
    results, own, runs = results_table(snapshot, rows, run_indexes), result_names(snapshot), len(snapshot.runs)
    is_one = len(run_indexes) == 1
    scores = [name for name in snapshot.corpus.metrics if name in own and name != snapshot.corpus.main_metric.name]
    errors = ["error"] if snapshot.corpus.results.having("error") else []
    parts = dict.fromkeys(["output", *errors, "score", *scores, *filter(is_reason, own), own[-1]])
    cells = {
        part if is_one else f"{snapshot.names[run_index]}.{part}": (
            f"any_value({ident(part)}) FILTER (place % {runs} = {run_index})"
        )
        for run_index in run_indexes
        for part in (["run", *parts] if is_one else parts)
        if part in own
    }
    names = free_names([*cells, *_JOINTS], [*cases.columns, *cases.fields], "result")
    tables, places = cases.query.tables | results.tables, dict(zip(rows.tolist(), range(len(rows)), strict=True))
    for kind, said in _said_on(snapshot, rows).items():
        on_case = [(act, text) for act, text in said if not act.change.run]
        found = snapshot.cases.rows_of(act.change.case for act, _ in on_case).tolist()
        listed = [(places[row], text) for row, (_, text) in zip(found, on_case, strict=True)]
        listed += [
            (places[row], text if is_one else f"{snapshot.names[run_index]}: {text}")
            for row, run_index, text in _on_outputs(snapshot, [one for one in said if one[0].change.run])
            if run_index in run_indexes
        ]
        tables[kind] = _joined(listed, _JOINTS[kind])
    by_run = "".join(f", {value} AS {ident(names[name])}" for name, value in cells.items())
    sql = f"""SELECT cases.*, {literal(queue)} AS {QUEUE}{"".join(f", wide.{ident(names[name])}" for name in cells)},
                  tags.text::VARCHAR AS {ident(names["tags"])}, notes.text::VARCHAR AS {ident(names["notes"])}
              FROM ({cases.query.sql}) cases
              LEFT JOIN (SELECT place // {runs} AS place{by_run} FROM ({results.sql}) GROUP BY 1) wide USING (place)
              LEFT JOIN tags USING (place) LEFT JOIN notes USING (place)"""
    return replace(cases, query=Query(sql, tables), beside=[QUEUE, *names.values()])


def _said_on(snapshot: Snapshot, rows: Array) -> dict[str, Said]:
    state, wanted = snapshot.state, np.zeros(snapshot.size + 1, bool)
    wanted[rows] = True
    every = {
        "tags": [(act, tag) for (tag, _, _), acts in state.tags.items() for act in acts],
        "notes": [(act, act.why) for act in state.notes],
    }
    return {
        kind: [said[at] for at in np.flatnonzero(wanted[snapshot.cases.rows_of(act.change.case for act, _ in said)])]
        for kind, said in every.items()
    }


def _on_outputs(snapshot: Snapshot, said: Said) -> list[tuple[int, int, str]]:
    """The row, run and text of each result that has an output which a tag or note was about."""
    if not said or not snapshot.runs:
        return []
    places, _, cells = snapshot.outputs.reached_by([act for act, _ in said])
    pairs = sorted(zip(places.tolist(), cells.tolist(), strict=True))
    return [(cell % snapshot.size, cell // snapshot.size, said[place][1]) for place, cell in pairs]


def _joined(listed: list[tuple[int, str]], joint: str) -> dict[str, Array]:
    """A table of places, each with its distinct texts in one."""
    found: dict[int, dict[str, None]] = defaultdict(dict)
    for place, text in listed:
        found[place][text] = None
    return {"place": np.fromiter(found, np.int64), "text": texts([joint.join(some) for some in found.values()])}
