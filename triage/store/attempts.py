"""The results whose attempts did not all give a clean score: errors, unscored repeats and repeats left out."""

import numpy as np
from msgspec import Struct

from triage.memo import remembered
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.results import ResultTable
from triage.store.schema import METRIC


class Attempts(Struct, frozen=True, eq=False):
    """Arrays with one element for each such result, in the order of `cells`."""

    cells: Array  # positions in a flattened matrix of runs by cases
    planned: Array
    scored: Array
    errors: Array
    scored_errors: Array  # attempts that have both an error and a score
    error_total: Array  # the sum of those scores

    def only(self, kept: Array | slice) -> "Attempts":
        return Attempts(*(getattr(self, name)[kept] for name in self.__struct_fields__))


_NONE = Attempts(*np.empty((6, 0), np.int64))


@remembered(8)
def flawed_attempts(results: ResultTable, metric: str) -> Attempts:
    if results.having("repeat"):
        return _NONE if _all_clean(results, metric) else _among_repeats(results, metric)
    if not results.having("error"):
        return _NONE
    cells = np.flatnonzero(results.errored)
    scores, ones = results.scores(metric).reshape(-1)[cells], np.ones(len(cells), int)
    scored = (~np.isnan(scores)).astype(int)
    return Attempts(cells, ones, scored, ones, scored, np.nan_to_num(scores))


@remembered(1)
def most_attempts(results: ResultTable) -> int:
    """The most attempts that any run made at one case."""
    if not results.having("repeat"):
        return min(len(results.files), 1)
    return int(results.tally(True).max(initial=0))


def _score(results: ResultTable, part: int, metric: str) -> str:
    return ident(METRIC + metric) if METRIC + metric in results.columns[part] else "NULL::DOUBLE"


def _all_clean(results: ResultTable, metric: str) -> bool:
    """Whether each run has every one of its repeats scored on each of its cases. It spares grouping by case."""
    scores = results.scores(metric)
    seen: set[int] = set()
    for part, file in enumerate(results.files):
        for run, made, scored, errors, repeats in results.database.rows(
            f"""SELECT run, count(*), count({_score(results, part, metric)}), count(error), count(DISTINCT repeat)
                FROM {results.file_sql(part)} GROUP BY run"""
        ):
            if (run_index := file.runs[run]) >= 0:
                whole = max(repeats, 1) * np.count_nonzero(~np.isnan(scores[run_index]))
                if run_index in seen or errors or not made == scored == whole:
                    return False
                seen.add(run_index)
    return True


def _among_repeats(results: ResultTable, metric: str) -> Attempts:
    """A result should have as many attempts as its run makes, unless no run makes that many on the case."""
    parts, repeats = [], np.zeros(results.shape[0], int)
    for part, file in enumerate(results.files):
        score, source = _score(results, part, metric), results.file_sql(part)
        runs, rows, *counts = results.database.arrays(
            f"""SELECT run, row, count(*)::INTEGER AS made, count({score})::INTEGER AS scored,
                    count(error)::INTEGER AS errors, count(CASE WHEN error IS NOT NULL THEN {score} END)::INTEGER AS k,
                    coalesce(sum(CASE WHEN error IS NOT NULL THEN {score} END), 0) AS total
                FROM {source} GROUP BY run, row"""
        )
        cells = results.cells(part, runs, rows)
        standing = (cells >= 0) & (results.source.reshape(-1)[cells] == part)
        parts.append([column[standing] for column in (cells, *counts)])
        for run, names in results.database.rows(f"SELECT run, count(DISTINCT repeat) FROM {source} GROUP BY run"):
            if (run_index := file.runs[run]) >= 0 and results.supplies(part, run_index):
                repeats[run_index] = max(repeats[run_index], names)
    cells, made, scored, errors, *scored_errors = map(np.concatenate, zip(*parts, strict=True))
    run_indexes, rows = np.divmod(cells, results.shape[1])
    of_run, of_case = (np.zeros(size, made.dtype) for size in results.shape)
    np.maximum.at(of_run, run_indexes, made)
    np.maximum.at(of_case, rows, made)
    # Repeats with more names than any case has attempts are random seeds, which say nothing of how many were planned.
    of_run = np.where(repeats <= made.max(initial=0), np.maximum(repeats, of_run), of_run)
    planned = np.minimum(of_run[run_indexes], of_case[rows])
    flawed = np.flatnonzero((scored < planned) | (errors > 0))
    return Attempts(cells, planned, scored, errors, *scored_errors).only(flawed[np.argsort(cells[flawed])])
