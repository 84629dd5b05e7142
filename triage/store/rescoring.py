"""Scoring results again when their reference has changed, and only where that is no guess."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from triage.memo import remembered
from triage.store.binding import Binding
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.references import CORRECTED, References, fixes, same_reference, to_score_by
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
        self._binding = Binding(results)
        self._latest: dict[tuple[str, Named], tuple[References, Cells]] = {}

    @remembered(64)
    def candidates(self, metric: str) -> list[tuple[str, ...]]:
        """For each run, the scorers that give every one of its imported scores."""
        results, having = self.results, set(self.results.having(METRIC + metric))
        reproducing = self._reproducing(metric) if any(not results.files[part].scorer for part in having) else {}
        found: list[list[list[str]]] = [[] for _ in range(results.shape[0])]
        for slot, (part, line) in enumerate(zip(results.slot_parts.tolist(), results.slot_lines.tolist(), strict=True)):
            scorer = results.files[part].scorer
            names = [scorer] if scorer else reproducing.get(str(slot))
            if part in having and line >= 0 and names is not None and results.supplies(part, line):
                found[line].append(names)
        return [
            tuple(name for name in lists[0] if all(name in other for other in lists)) if lists else ()
            for lists in found
        ]

    def _reproducing(self, metric: str) -> dict[str, list[str]]:
        """By slot."""

        def write(path: Path) -> None:
            link = self.results.link(np.ones(self.cases.size, bool))
            first = {name: column[link["own"] < FIRST_LOOK] for name, column in link.items()}
            found = self._trial(metric, list(BUILT_IN), first)
            all_met = len(found) == np.isin(self.results.slot_parts, self.results.having(METRIC + metric)).sum()
            names = [name for name in BUILT_IN if not all_met or any(name in passed for passed in found.values())]
            if names and len(first["own"]) < len(link["own"]):
                found = self._trial(metric, names, link)
            path.write_text(json.dumps(found), encoding="utf-8")

        key = [(file.name, file.origin) for file in self.results.files], self.cases.files, metric
        return dict(json.loads(self.results.folder.cached("scorers", key, write).read_text(encoding="utf-8")))

    def _trial(self, metric: str, names: list[str], link: dict[str, Array]) -> dict[str, list[str]]:
        score = ident(METRIC + metric)
        checks = ", ".join(f"bool_and(coalesce(abs({BUILT_IN[name].sql} - score) < 1e-9, false))" for name in names)
        judged = f"""SELECT slot, output, reference, score, CASE WHEN NOT {BARE_LETTERS} THEN choices END AS choices
            FROM (SELECT slot, output, reference_then AS reference, choices_then AS choices, {score} AS score
                  FROM {self.results.sql} JOIN {self._binding.sql} USING (origin, own) WHERE error IS NULL)
            WHERE score IS NOT NULL AND reference IS NOT NULL"""
        # Short outputs repeat, so each is tried once. Long ones stream past, and are never all in memory.
        rows = self.database.rows(
            f"""SELECT slot, {checks} FROM (
                    SELECT DISTINCT * FROM ({judged} AND strlen(output) <= {SHORT_OUTPUT})
                    UNION ALL {judged} AND strlen(output) > {SHORT_OUTPUT}
                ) GROUP BY slot""",
            tables={"link": link},
        )
        return {str(slot): [name for name, ok in zip(names, passed, strict=True) if ok] for slot, *passed in rows}

    @remembered(16)
    def upstream(self, metric: str, named: Named) -> Cells:
        """What changes with no local correction: results bound to an older version, and runs with a named scorer."""
        drifted = self._binding.drifted
        if not any(named) and not len(drifted):
            return Cells.join([])

        def rescore() -> list[Array]:
            parts = [self._rescore(metric, named, drifted, {})] if len(drifted) and not all(named) else []
            if any(named):
                whole = self._rescore(metric, named, np.arange(self.cases.size, dtype=np.int32), {})
                parts.append(whole.only(np.array([bool(name) for name in named])[whole.cells // self.cases.size]))
            found = Cells.join(parts)
            found = found.only(found.scores != self.results.scores(metric).reshape(-1)[found.cells])
            return [found.cells, found.scores]

        # An installed scorer can change without notice.
        if any(scorer_named(name).function for name in {*named, *(file.scorer for file in self.results.files)} - {""}):
            return Cells(*rescore())
        key = self.results.files, self.cases.files, metric, named, metric in self._label_free
        return Cells(*self.results.folder.cached_arrays("rescored", key, rescore))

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
        results, having = self.results, set(self.results.having(METRIC + metric))
        # A file that was scored here goes on with the same scorer, whatever else would give the same scores.
        own_scorers = [file.scorer if part in having else "" for part, file in enumerate(results.files)]
        by_slot = [
            () if line < 0 else (named[line] or own_scorers[part],) if own_scorers[part] else usable[line]
            for part, line in zip(results.slot_parts.tolist(), results.slot_lines.tolist(), strict=True)
        ]
        if not results.files or not (having or any(named)):
            return Cells.join([])
        scorers = [scorer_named(name) for name in sorted({name for names in by_slot for name in names})]
        slots, rows, imported, same, reworded, errored, silent, *answers = self._read(metric, scorers, rows, references)

        low, high = np.full(len(slots), np.nan), np.full(len(slots), np.nan)
        for scorer, answer in zip(scorers, answers, strict=True):
            answer = np.where(np.array([scorer.name in names for names in by_slot])[slots], answer, np.nan)
            low, high = np.fmin(low, answer), np.fmax(high, answer)
        forced = np.array([bool(name) for name in named])[results.slot_lines][slots]
        same = same | (~forced & (metric in self._label_free))
        # No scorer reads the output of a failed call. Where there is none, no reference changes its score either.
        stands = np.where(errored, same | silent, same & ~forced)
        scores = np.where(stands, imported, np.where((low == high) & ~errored, low, np.nan))
        scores[reworded] = np.nan

        scored_here = np.array([bool(name) for name in own_scorers])[results.slot_parts][slots]
        cells, kept = results.standing(slots, rows)
        counted = (~np.isnan(imported) | ((forced | scored_here) & ~np.isnan(scores)))[kept]
        found = Cells(cells[kept], scores[kept]).only(counted)
        if not results.having("repeat"):
            return found
        cells, repeats = np.unique(found.cells, return_inverse=True)
        return Cells(cells, np.bincount(repeats, found.scores) / np.bincount(repeats))

    def _read(self, metric: str, scorers: list[Scorer], rows: Array, references: References) -> list[Array]:
        column = METRIC + metric
        imported = ident(column) if self.results.having(column) else "NULL::DOUBLE"
        answers = "".join(
            f", coalesce(CASE WHEN output IS NOT NULL THEN {scorer.sql} END, 'NaN') AS answer_{place}"
            for place, scorer in enumerate(scorers)
        )
        unchanged = same_reference("reference_then", "choices_then", "wanted", "choices_now")
        query = f"""
            WITH target AS (
                SELECT origin, own, cases.row, reworded, reference_then, choices_then, cases.choices AS choices_now,
                    {CORRECTED} AS wanted
                FROM {self._binding.sql} cases LEFT JOIN fix USING (row)
            ), compared AS (
                SELECT *, coalesce({unchanged}, wanted IS NULL) AS same FROM target
            ), judged AS (
                SELECT origin, own, row, reworded, same, choices_then AS choices,
                    CASE WHEN same AND choices_then IS DISTINCT FROM choices_now THEN reference_then
                    ELSE {to_score_by("wanted", "choices_now", "choices_then")} END AS reference
                FROM compared
            )
            SELECT slot, row, coalesce({imported}, 'NaN') AS imported, same, reworded, error IS NOT NULL AS errored,
                CASE WHEN errored THEN coalesce(trim(output), '') = '' ELSE false END AS silent{answers}
            FROM {self.results.sql} JOIN judged USING (origin, own)"""
        wanted = np.zeros(self.cases.size, bool)
        wanted[rows] = True
        tables = {"link": self.results.link(wanted), "fix": fixes(references)}
        with self.database.cursor(tables) as cursor, running(cursor, scorers):
            found = cursor.execute(query).fetchnumpy()
        return [np.asarray(values) for values in found.values()]
