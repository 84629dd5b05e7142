"""Scoring results again when their reference has changed, and only where that is no guess."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from triage.memo import lazy, remembered
from triage.store.cases import BOUND, FIRST
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.references import CORRECTED, References, fixes, relettered, same_reference, to_score_by
from triage.store.results import SHORT_OUTPUT, ResultTable
from triage.store.schema import METRIC
from triage.store.scorers import BARE_LETTERS, BUILT_IN, Scorer, running, scorer_named

Named = tuple[str, ...]  # for each run, the scorer that the user named, or ""
FIRST_LOOK = 300  # cases that rule most scorers out before the rest are read


class Cells(Struct, frozen=True, eq=False):
    """New scores at positions in a flattened matrix. NaN marks a stale result."""

    cells: Array
    scores: Array

    @staticmethod
    def join(parts: Sequence["Cells"]) -> "Cells":
        return Cells(
            np.concatenate([np.empty(0, np.int32), *(part.cells for part in parts)]),
            np.concatenate([np.empty(0), *(part.scores for part in parts)]),
        )

    def only(self, kept: Array) -> "Cells":
        return Cells(self.cells[kept], self.scores[kept])


class Rescorer:
    """`label_free` names the metrics that judge an output without its reference."""

    def __init__(self, results: ResultTable, label_free: frozenset[str]) -> None:
        self._label_free = label_free
        self.results, self.cases, self.database = results, results.cases, results.database
        self._latest: dict[tuple[str, Named], tuple[References, Cells]] = {}

    def _bound(self, part: int) -> str:
        """For each row of an import's cases file: what its results were scored against, and the case as it is now."""
        first = {name: f"coalesce(cases.{ident(FIRST + name)}, cases.{name})" for name in BOUND}
        assumed = relettered(first["reference"], first["choices"], "own.choices")
        if self.results.files[part].scorer:  # its file has every reference that the scorer saw
            assumed = "NULL"
        link = "own.row = cases.row" if self.cases.single else "own.case_id = cases.case_id"
        return f"""(
            SELECT own.row AS own, cases.row, cases.reference, cases.choices,
                nullif(coalesce(own.reference, {assumed}), []) AS reference_then,
                coalesce(own.choices, {first["choices"]}) AS choices_then,
                coalesce(coalesce(own.input, {first["input"]}) <> cases.input, false)
                    OR coalesce(list_sort(choices_then) <> list_sort(cases.choices), false) AS reworded
            FROM {self.cases.file_sql(self.results.files[part].cases)} own JOIN {self.cases.sql} cases ON {link})"""

    @lazy
    def drifted(self) -> Array:
        """The rows for which some import saw another input, choices or reference than the present ones."""
        rows = [np.empty(0, np.int32)]
        parts = {(file.cases, file.scorer): part for part, file in enumerate(self.results.files)}
        updated = any(file.update for file in self.cases.files)
        for (name, _), part in parts.items():
            if not self.cases.single and (updated or not set(BOUND).isdisjoint(self.cases.file_columns(name))):
                query = f"""SELECT row FROM {self._bound(part)}
                            WHERE reworded OR reference_then IS DISTINCT FROM reference OR choices_then <> choices"""
                rows.append(self.database.arrays(query)[0])
        return np.unique(np.concatenate(rows))

    @remembered(64)
    def candidates(self, metric: str) -> list[tuple[str, ...]]:
        """For each run, the scorers that give every one of its imported scores."""
        found: list[list[list[str]]] = [[] for _ in range(self.results.shape[0])]
        for part in self.results.having(METRIC + metric):
            file = self.results.files[part]
            by_scorer = {str(own): [file.scorer] for own in range(len(file.runs))}
            for own, names in (by_scorer if file.scorer else self._reproducing(part, metric)).items():
                run = file.runs[int(own)]
                if run >= 0 and (len(self.results.files) == 1 or (self.results.source[run] == part).any()):
                    found[run].append(names)
        return [
            tuple(name for name in lists[0] if all(name in other for other in lists)) if lists else ()
            for lists in found
        ]

    def _reproducing(self, part: int, metric: str) -> dict[str, list[str]]:
        def write(path: Path) -> None:
            found = self._trial(part, metric, list(BUILT_IN), FIRST_LOOK)
            all_met = len(found) == len(self.results.files[part].runs)
            if names := [name for name in BUILT_IN if not all_met or any(name in passed for passed in found.values())]:
                found = self._trial(part, metric, names, 2**31)
            path.write_text(json.dumps(found), encoding="utf-8")

        key = repr(
            (self.results.files[part].name, self.cases.files, metric, [scorer.sql for scorer in BUILT_IN.values()])
        )
        path = self.results.folder.cached(f"scorers-{hashlib.sha256(key.encode()).hexdigest()[:32]}.json", write)
        return dict(json.loads(path.read_text(encoding="utf-8")))

    def _trial(self, part: int, metric: str, names: list[str], cases: int) -> dict[str, list[str]]:
        score = ident(METRIC + metric)
        checks = ", ".join(f"bool_and(coalesce(abs({BUILT_IN[name].sql} - score) < 1e-9, false))" for name in names)
        judged = f"""SELECT run, output, reference, score, CASE WHEN NOT {BARE_LETTERS} THEN choices END AS choices
            FROM (SELECT run, output, reference_then AS reference, choices_then AS choices, {score} AS score
                  FROM {self.results.sql(part)} results JOIN {self._bound(part)} ON own = results.row
                  WHERE error IS NULL AND results.row < {cases})
            WHERE score IS NOT NULL AND reference IS NOT NULL"""
        # Short outputs repeat, so each is tried once. Long ones stream past, and are never all in memory.
        rows = self.database.rows(
            f"""SELECT run, {checks} FROM (
                    SELECT DISTINCT * FROM ({judged} AND strlen(output) <= {SHORT_OUTPUT})
                    UNION ALL {judged} AND strlen(output) > {SHORT_OUTPUT}
                ) GROUP BY run"""
        )
        return {str(run): [name for name, ok in zip(names, passed, strict=True) if ok] for run, *passed in rows}

    @remembered(16)
    def upstream(self, metric: str, named: Named) -> Cells:
        """What changes with no local correction: results bound to an older version, and runs with a named scorer."""
        parts = [self._rescore(metric, named, self.drifted, {})] if len(self.drifted) else []
        if any(named):
            whole = self._rescore(metric, named, np.arange(self.cases.size, dtype=np.int32), {})
            parts.append(whole.only(np.array([bool(name) for name in named])[whole.cells // self.cases.size]))
        return Cells.join(parts)

    def corrected(self, metric: str, named: Named, references: References) -> Cells:
        """Every result on the corrected cases. Only corrections that are new since the last call are read."""
        known, cells = self._latest.get((metric, named), ({}, Cells.join([])))
        if known is references:
            return cells
        fresh = {row: fix for row, fix in references.items() if known.get(row) != fix}
        outdated = [row for row in known if row in fresh or row not in references]
        parts = [cells.only(~np.isin(cells.cells % self.cases.size, outdated))]
        if fresh:
            parts.append(self._rescore(metric, named, np.fromiter(fresh, np.int32), fresh))
        cells = Cells.join(parts)
        self._latest[metric, named] = (references, cells)
        return cells

    def _rescore(self, metric: str, named: Named, rows: Array, references: References) -> Cells:
        usable: list[tuple[str, ...]] = [(name,) if name else () for name in named]
        if not all(named):
            usable = [mine or found for mine, found in zip(usable, self.candidates(metric), strict=True)]
        parts = range(len(self.results.files)) if any(named) else self.results.having(METRIC + metric)
        return Cells.join([self._rescore_file(part, metric, named, usable, rows, references) for part in parts])

    def _rescore_file(
        self, part: int, metric: str, named: Named, usable: list[tuple[str, ...]], rows: Array, references: References
    ) -> Cells:
        file = self.results.files[part]
        scored_here = bool(file.scorer) and METRIC + metric in self.results.columns[part]
        if scored_here:
            usable = [(name or file.scorer,) for name in named]
        wanted = {name for run in file.runs if run >= 0 for name in usable[run]}
        scorers = [scorer_named(name) for name in sorted(wanted)]
        found = self._read(part, metric, scorers, rows, references)
        runs, own, imported, same, reworded, errored, silent, *answers = found
        lines = np.array(file.runs)[runs]

        low, high = np.full(len(runs), np.nan), np.full(len(runs), np.nan)
        for scorer, answer in zip(scorers, answers, strict=True):
            answer = np.where(np.array([scorer.name in names for names in usable])[lines], answer, np.nan)
            low, high = np.fmin(low, answer), np.fmax(high, answer)
        forced = np.array([bool(name) for name in named])[lines]
        same = same | (~forced & (metric in self._label_free))
        # No scorer reads the output of a failed call. Where there is none, no reference changes its score either.
        stands = np.where(errored, same | silent, same & ~forced)
        scores = np.where(stands, imported, np.where((low == high) & ~errored, low, np.nan))
        scores[reworded] = np.nan

        cells = self.results.cells(part, runs, own)
        counted = self.results.supplies(part, cells) & (
            ~np.isnan(imported) | ((forced | scored_here) & ~np.isnan(scores))
        )
        cells, repeats = np.unique(cells[counted], return_inverse=True)
        return Cells(cells, np.bincount(repeats, scores[counted]) / np.bincount(repeats))

    def _read(self, part: int, metric: str, scorers: list[Scorer], rows: Array, references: References) -> list[Array]:
        column = METRIC + metric
        imported = ident(column) if column in self.results.columns[part] else "NULL::DOUBLE"
        answers = "".join(
            f", coalesce(CASE WHEN output IS NOT NULL THEN {scorer.sql} END, 'NaN') AS answer_{place}"
            for place, scorer in enumerate(scorers)
        )
        unchanged = same_reference("reference_then", "choices_then", "wanted", "choices_now")
        query = f"""
            WITH target AS (
                SELECT own, reworded, reference_then, choices_then, cases.choices AS choices_now, {CORRECTED} AS wanted
                FROM {self._bound(part)} cases LEFT JOIN fix USING (row) WHERE cases.row IN (SELECT row FROM picked)
            ), compared AS (
                SELECT *, coalesce({unchanged}, wanted IS NULL) AS same FROM target
            ), judged AS (
                SELECT own, reworded, same, choices_then AS choices,
                    CASE WHEN same AND choices_then IS DISTINCT FROM choices_now THEN reference_then
                    ELSE {to_score_by("wanted", "choices_now", "choices_then")} END AS reference
                FROM compared
            )
            SELECT run, own, coalesce({imported}, 'NaN') AS imported, same, reworded, error IS NOT NULL AS errored,
                coalesce(trim(output), '') = '' AS silent{answers}
            FROM {self.results.sql(part)} results JOIN judged ON own = results.row"""
        tables = {"picked": {"row": rows}, "fix": fixes(references)}
        with self.database.cursor(tables) as cursor, running(cursor, scorers):
            found = cursor.execute(query).fetchnumpy()
        return [np.asarray(values) for values in found.values()]
