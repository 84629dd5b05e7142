"""Scores that arrive after their outputs, as a judge's do, and are joined to them."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from triage.errors import TriageError
from triage.features.imports.case_updates import Overlap
from triage.formats.staged import Staged
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, Database
from triage.store.engine import Connection, ident, parquet, write_parquet
from triage.store.results import ResultTable
from triage.store.schema import DETAIL, METRIC

_TEXTS = ("output", DETAIL + "transcript")
_SAID_BY_JUDGE = re.compile(r"explanation|judge|critique|[:_]reason$")
_JUDGES_ERROR = DETAIL + "scoring_error"


@dataclasses.dataclass(frozen=True)
class Joined:
    staged: Staged
    runs: list[str]  # those that came without text
    overwrites: bool  # whether any of the outputs had a score


def with_known_outputs(
    before: Snapshot, staged: Staged, shared: Overlap, keys: Sequence[str], target: Path
) -> Joined | None:
    """Results that have scores and no text, each with the output that its run already has on that case.

    Grades belong to outputs, so they stay. None if these are other results, or there are no outputs to keep.
    """
    database, results = before.cases.database, before.corpus.results
    if not staged.results or not any(metric.kind == "score" for metric in staged.metrics):
        return None
    given, incoming = database.columns(staged.results), parquet(staged.results)
    if not any(map(results.having, _TEXTS)) or not (bare := _runs_without_text(database, staged.results, staged.runs)):
        return None
    keys = [key if run in bare else "" for run, key in zip(staged.runs, keys, strict=True)]
    with database.cursor(_tables(before, shared, keys)) as cursor:
        filled = _hold_known(cursor, results, incoming)
        if not any(name in filled for name in _TEXTS):
            return None
        _hold_own(cursor, incoming, "repeat" if "repeat" in given else "NULL::VARCHAR", staged.runs)
        scores = {METRIC + metric.name for metric in before.corpus.metrics.values() if metric.kind == "score"}
        overwrites = not scores.isdisjoint(filled)
        # The earlier judge's scores and reasons go together.
        kept = [name for name in filled if name not in scores and not (overwrites and _SAID_BY_JUDGE.search(name))]
        cells = _cells(given, kept)
        order = "row, run, repeat" if "repeat" in cells else "row, run"
        query = f"""SELECT {", ".join(f"{cell} AS {ident(name)}" for name, cell in cells.items())}
                    FROM own FULL JOIN known USING (run, row, pairing) ORDER BY {order}"""
        write_parquet(cursor, query, target)
    ((total,),) = database.rows(f"SELECT count(*) FROM {parquet(target)}")
    measures = [one for one in before.corpus.metrics.values() if METRIC + one.name in set(kept).difference(given)]
    metrics = [*staged.metrics, *measures]
    return Joined(dataclasses.replace(staged, results=target, metrics=metrics, result_count=total), bare, overwrites)


def _runs_without_text(database: Database, results: Path, runs: Sequence[str]) -> list[str]:
    """The incoming runs that have only scores, though other runs may have come with their outputs."""
    texts = [ident(name) for name in _TEXTS if name in database.columns(results)]
    if not texts:
        return list(runs)
    query = f"SELECT DISTINCT run FROM {parquet(results)} WHERE coalesce({', '.join(texts)}) IS NOT NULL"
    with_text = {run for (run,) in database.rows(query)}
    # If no run has any, the columns are their own, and their outputs were blank.
    return [name for run, name in enumerate(runs) if with_text and run not in with_text]


def _hold_known(cursor: Connection, results: ResultTable, incoming: str) -> list[str]:
    """Make the table `known`, of the results that incoming ones are for. Returns its columns that have values.

    Results pair up by run, row and `pairing`: the repeat, or '' where a case has only one.
    """
    cursor.execute(
        f"""CREATE TEMP TABLE known AS SELECT results.*, wanted.run, shared.own_row AS row,
                CASE WHEN count(*) OVER (PARTITION BY file_run, link.row) > 1 THEN repeat ELSE '' END AS pairing
            FROM {results.sql} results JOIN link USING (origin, source_row) JOIN wanted USING (file_run)
            JOIN shared ON shared.row = link.row
            ANTI JOIN replaced ON replaced.file_run = results.file_run AND replaced.row = link.row
            SEMI JOIN {incoming} own ON own.run = wanted.run AND own.row = shared.own_row"""
    )
    stored = list(dict.fromkeys(name for names in results.columns for name in names if name not in ("row", "run")))
    (counts,) = cursor.execute(f"SELECT {', '.join(f'count({ident(name)})' for name in stored)} FROM known").fetchall()
    return [name for name, number in zip(stored, counts, strict=True) if number]


def _hold_own(cursor: Connection, incoming: str, repeat: str, runs: Sequence[str]) -> None:
    """Make the table `own`, of the incoming results, and refuse those that could be for any of several outputs."""
    cursor.execute(
        f"""CREATE TEMP TABLE own AS SELECT incoming.*, CASE WHEN is_single THEN '' ELSE {repeat} END AS pairing
            FROM {incoming} incoming
            LEFT JOIN (SELECT run, row, count(*) = 1 AS is_single FROM known GROUP BY ALL) USING (run, row)"""
    )
    strays = (
        "SELECT min(run) FROM own SEMI JOIN known USING (run, row) ANTI JOIN known paired USING (run, row, pairing)"
    )
    ((run,),) = cursor.execute(strays).fetchall()
    if run is not None:
        raise TriageError(
            f"{runs[run]} has several outputs for a case, and these scores do not say which they are for. "
            "Give each score the repeat of its output."
        )


def _tables(before: Snapshot, shared: Overlap, keys: Sequence[str]) -> dict[str, dict[str, Array]]:
    """What ties the workspace's results to the incoming runs and cases."""
    results = before.corpus.results
    incoming = {before.run_indexes[key]: run for run, key in enumerate(keys) if key in before.run_indexes}
    runs = np.array([incoming.get(run_index, -1) for run_index in results.run_index_of.tolist()], np.int32)
    marked = np.zeros(before.size, bool)
    marked[shared.rows] = True
    return {
        "link": results.link(marked),
        "replaced": results.replaced(marked),
        "wanted": {"file_run": np.flatnonzero(runs >= 0), "run": runs[runs >= 0]},
        "shared": {"row": shared.rows, "own_row": shared.source_rows.astype(np.int32)},
    }


def _cells(given: Sequence[str], kept: Sequence[str]) -> dict[str, str]:
    """The SQL of each joined column, from the `own` and the `known` result."""
    cells = {name: f"coalesce(own.{name}, known.{name})" for name in ("row", "run")}
    for name in dict.fromkeys([*given, *kept]):
        sides = [f"{side}.{ident(name)}" for side, names in (("own", given), ("known", kept)) if name in names]
        cells.setdefault(name, f"coalesce({', '.join(sides)})")
    if "error" in given:  # an error is part of an output, and the judge's is not the run's
        cells["error"] = "CASE WHEN known.run IS NULL THEN own.error ELSE known.error END"
        cells[_JUDGES_ERROR] = "CASE WHEN known.run IS NOT NULL THEN own.error END"
    return cells
