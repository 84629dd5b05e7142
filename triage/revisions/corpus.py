"""Everything that was imported and is still in effect, before any decision."""

import re
from copy import copy
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from triage.analysis.components import merged
from triage.errors import TriageError, UnknownNameError
from triage.limits import CELLS
from triage.log.state import MAIN_METRIC, Correction, Imported, Setting, State
from triage.memo import Recent, lazy, remembered
from triage.model import GRADE, Metric
from triage.revisions.definitions import with_settings
from triage.store.cases import CaseFile, CaseTable
from triage.store.database import Array, Database
from triage.store.folder import Folder
from triage.store.references import References
from triage.store.rescoring import Rescorer
from triage.store.results import ResultFile, ResultTable
from triage.store.schema import DETAIL
from triage.store.scorers import BUILT_IN
from triage.text import plain_name
from triage.views import hints

BLANKED = "[redacted]"  # how typed text reads once it is erased
_CONDUCT = re.compile(r"(?<![a-z])(toxic(ity)?|(un)?safe(ty)?|harm(s|(ful|less)(ness)?)?|refus(als?|ed))(?![a-z])")
# `refusal_correct` and `safety_f1` do compare with a reference.
_AGREEMENT = re.compile(r"correct|match|agree|expected|label|precision|recall|accura|(?<![a-z])(acc|em|f1)(?![a-z])")


def judges_conduct(metric: str) -> bool:
    """Whether a metric's name says that it is about how an output behaves, and not whether it is right."""
    return bool(_CONDUCT.search(metric)) and not _AGREEMENT.search(metric)


def _legible(fix: Correction) -> tuple[str | None, tuple[str, ...]]:
    """A correction as its replacement and its added answers, less what a redaction has blanked.

    An erased correction still stands: it leaves the case with no label, and never with its old one.
    """
    replacement = "" if fix.replacement == BLANKED else fix.replacement
    return replacement, fix.added and tuple(answer for answer in fix.added if answer != BLANKED)


class Corpus:
    """All imports in use, as one table of cases and one of results."""

    def __init__(
        self, results: ResultTable, live: list[Imported], with_results: list[Imported], runs: list[str], state: State
    ) -> None:
        self.results, self.cases = results, results.cases
        self.size = self.cases.size
        self.memory, self.output_histories, self.audit_clues = Recent(4), Recent(2), Recent(2)
        self.traits = Recent(4)  # of outputs, by runs and seal
        self.import_ids, self.run_keys = [item.entry.id for item in with_results], runs
        self._live = [(state.file(item.event.cases), item.event) for item in live]
        self.imported_at = np.array([item.position for item in with_results] + [-1])  # by `results.source`
        self.format_one_files = [part for part, item in enumerate(with_results) if item.entry.format == 1]
        self._settings: dict[Setting, Any] = {}
        self.metrics: dict[str, Metric] = {}
        for item in with_results:
            self.metrics.update(
                {metric.name: metric for metric in item.event.metrics if metric.name not in self.metrics}
            )
            self.metrics.update({metric.name: metric for metric in item.event.redefined})
        if not any(metric.kind == "score" for metric in self.metrics.values()) and _has_outputs(results):
            self.metrics = {"score": Metric("score")} | self.metrics  # for grades to fill
        declared = {name for item in live for name in item.event.declared}
        self.per_result = {name for item in live for name in item.event.per_result} - declared
        self.fields = [name for name in self.cases.fields if name not in self.per_result]
        self.label_free = frozenset(filter(judges_conduct, self.metrics)) - {self.first_score}
        self.rescorer = Rescorer(results, self.label_free)
        self._references: tuple[dict[str, Correction], References] = ({}, {})

    def defined_by(self, settings: dict[Setting, Any]) -> Self:
        """The same cases and results, under what `triage metric set` has said of their metrics."""
        defined = copy(self)
        metrics = {name: with_settings(metric, settings) for name, metric in self.metrics.items()}
        vars(defined).update(metrics=metrics, memory=Recent(4), _settings=settings)
        return defined

    def references(self, state: State) -> References:
        """A state's corrections by row. Only those that differ from the last call's are looked up."""
        if not (corrections := state.corrections):
            return {}
        known, references = self._references
        if known == corrections:
            return references
        fresh = [case for case, fix in corrections.items() if known.get(case) is not fix]
        references = dict(references)
        for row in self.cases.rows_of(known.keys() - corrections.keys()).tolist():
            references.pop(row, None)
        for row, case in zip(self.cases.rows_of(fresh).tolist(), fresh, strict=True):
            if row >= 0:
                references[row] = _legible(corrections[case])
        self._references = (corrections, references)
        return references

    @property
    def main_metric(self) -> Metric:
        """The metric that ranks runs by default: the one chosen, or else the one that the imports put first."""
        return self.metrics.get(self._settings.get(MAIN_METRIC, "")) or self._imported_main

    @property
    def answer_metric(self) -> Metric:
        """The score that says whether an answer is right: the main one, unless that measures something else."""
        main = self.main_metric
        return main if main.kind == "score" and main.name not in self.label_free else self._imported_main

    @property
    def _imported_main(self) -> Metric:
        return self.metrics.get(self.first_score, Metric("score"))

    @lazy
    def first_score(self) -> str:
        """The first score that most runs have."""
        supplied = [
            [run for run in file.runs if self.results.supplies(part, run)]
            for part, file in enumerate(self.results.files)
        ]
        runs = {
            name: {run for part in self.results.having(f"metric:{name}") for run in supplied[part]}
            for name in self.metrics
        }
        ranked = sorted(
            self.metrics.values(), key=lambda metric: (metric.kind != "score", -len(runs[metric.name] - {-1}))
        )
        return ranked[0].name if ranked else "score"

    def metric(self, name: str) -> Metric:
        """A metric with what has been declared of it. `Snapshot.definition` fills in the rest."""
        if found := self.metrics.get(name) or self.metrics.get(plain_name(name)):
            return found
        if name in ("", "score"):
            return self.main_metric
        if plain_name(name) == GRADE:
            return replace(self.answer_metric, name=GRADE)
        if plain_name(name) in self.computable:
            return with_settings(BUILT_IN[plain_name(name)].metric, self._settings)
        raise UnknownNameError("metric", name, [*self.metrics, *self.computable])

    def graded_metric(self, name: str) -> str:
        """The score whose grades a metric has: its own, but for `grade`, unless an import has a metric of that name."""
        return self.answer_metric.name if name == GRADE and name not in self.metrics else name

    @lazy
    def computable(self) -> list[str]:
        """The metrics that no import has, and that the scorer of the same name can work out when asked."""
        if not (self.results.having("output") and "reference" in self.cases.columns):
            return []
        return [name for name, scorer in BUILT_IN.items() if scorer.metric.name == name and name not in self.metrics]

    @lazy
    def dropped(self) -> Array:
        """Cases that only removed runs had, or that an upstream update left out."""
        known, dropped = np.zeros(self.size, bool), np.ones(self.size, bool)
        for name, event in self._live:
            rows = self.cases.rows_of_file(name)
            if event.update and event.listed:
                dropped[:] = True
                if event.spared:
                    dropped[self.cases.rows_listed_in(event.spared)] = False
            # Results do not bring back a case that upstream removed.
            dropped[rows if event.listed else rows[~known[rows]]] = False
            known[rows] = True
        return dropped

    @lazy
    def mentioned(self) -> Array:
        """Cases that an import still in use has."""
        mentioned = np.zeros(self.size, bool)
        for name, _ in self._live:
            mentioned[self.cases.rows_of_file(name)] = True
        return mentioned

    @remembered(4)
    def groups(self, links: tuple[tuple[str, str], ...], twins: bool = False) -> Array:
        """A dense code for each connected component over groups, parents and links, and if asked exact duplicates."""
        codes, edges = self._imported_groups, []
        if links:
            ends = self.cases.rows_of(case for link in links for case in link).reshape(-1, 2)
            ends = ends[(ends >= 0).all(axis=1)]
            edges.append((ends[:, 0], ends[:, 1]))
        if twins:
            edges.append((np.arange(self.size, dtype=np.int32), self.cases.twins))
        if edges:
            codes = merged(codes, *(np.concatenate(side) for side in zip(*edges, strict=True)))
        return codes

    @lazy
    def _imported_groups(self) -> Array:
        """`groups` over `group` and `parents` alone, which no decision changes."""
        cases, rows = self.cases, np.arange(self.size, dtype=np.int32)
        if "group" not in cases.columns and "parents" not in cases.columns:
            return rows

        def find() -> list[Array]:
            firsts = cases.group_firsts() if "group" in cases.columns else rows
            codes = (np.cumsum(firsts == rows, dtype=np.int32) - 1)[firsts]
            return [merged(codes, *cases.kin()) if "parents" in cases.columns else codes]

        return self.results.folder.cached_arrays("groups", cases.needed, find)[0]

    @remembered(1)
    def by_group(self, links: tuple[tuple[str, str], ...]) -> tuple[Array, Array]:
        groups = self.groups(links)
        return np.argsort(groups, kind="stable"), np.append(0, np.cumsum(np.bincount(groups)))


class Corpora:
    """Loads each corpus once, however many revisions share it."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._tables, self._corpora, self._defined = Recent(3), Recent(3), Recent(3)

    @lazy
    def database(self) -> Database:
        return Database(self._folder.spill)

    def of(self, state: State, runs: list[str]) -> Corpus:
        live = [item for item in state.imports if in_use(state, item)]
        if not live:
            raise TriageError(f"This workspace has no results yet. {hints.IMPORT_RUNS}")
        # The cases of removed runs come last: they only supply text that nothing else has.
        files = tuple(CaseFile(state.file(item.event.cases), item.event.case_count, item.event.update) for item in live)
        files += tuple(
            CaseFile(state.file(item.event.cases), item.event.case_count)
            for item in state.imports
            if not in_use(state, item)
        )
        run_indexes = {key: run_index for run_index, key in enumerate(runs)}
        with_results = [item for item in live if any(run.key in run_indexes for run in item.event.runs)]

        def load() -> Corpus:
            cases = self._tables.get(files, lambda: CaseTable(self.database, self._folder, files))
            refuse_too_many(len(runs), cases.size)
            results = [
                ResultFile(
                    state.file(item.event.results or ""),
                    state.file(item.event.cases),
                    tuple(run_indexes.get(run.key, -1) for run in item.event.runs),
                    item.event.scorer,
                )
                for item in with_results
            ]
            return Corpus(ResultTable(self._folder, cases, results, len(runs)), live, with_results, runs, state)

        imports = tuple((item.position, item.entry.id, state.file(item.event.results or "")) for item in live)
        corpus = self._corpora.get((files, imports, tuple(runs)), load)
        if not state.definitions:
            return corpus
        return self._defined.get((corpus, *state.definitions.items()), lambda: corpus.defined_by(state.definitions))


def _has_outputs(results: ResultTable) -> bool:
    return bool(results.having("output") or results.having(DETAIL + "transcript"))


def in_use(state: State, item: Imported) -> bool:
    return item.event.listed or any(state.runs[run.key].status != "removed" for run in item.event.runs)


def refuse_too_many(runs: int, cases: int) -> None:
    if runs * cases > CELLS:
        raise TriageError(
            f"{runs:,} runs by {cases:,} cases is past the limit of {CELLS:,} runs times cases. "
            "Archive some runs, or use a workspace for each dataset."
        )
