"""One revision: its runs, the cases that count, and their scores with the decisions applied."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from triage.arrays import unique
from triage.errors import TriageError, UnknownNameError
from triage.log.events import CasesRedacted
from triage.log.state import Run, State
from triage.memo import Recent, lazy, remembered
from triage.model import Metric
from triage.revisions.adjustments import adjusted_scores, released_scores, rescored
from triage.revisions.boundary import DIAGNOSTIC, Boundary
from triage.revisions.content import Content
from triage.revisions.corpus import Corpora
from triage.revisions.definitions import completed
from triage.revisions.grades import Grades
from triage.revisions.holdout_results import Unread, before_exposures, unseen_on_arrival
from triage.revisions.outputs import OutputHistory, outputs_of
from triage.store.attempts import Attempts, flawed_attempts
from triage.store.cases import FIRST
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.rescoring import Cells, Named
from triage.text import listed
from triage.views import hints


class Snapshot:
    """One revision: a corpus with the decisions of a `State` applied.

    Its data never changes, so whatever is worked out from it can be kept, and any thread can use it.
    """

    def __init__(
        self, revision: str, state: State, now: State, corpora: Corpora, archived: bool, frozen: Path | None = None
    ) -> None:
        self.revision, self.state, self.now, self._frozen = revision, state, now, frozen
        shown = ("active", "archived") if archived else ("active",)
        self.runs: list[Run] = [run for run in state.runs.values() if run.status in shown]
        self.names = [run.name for run in self.runs]
        self.run_indexes = {run.key: run_index for run_index, run in enumerate(self.runs)}
        self._corpora, self._archived = corpora, archived
        self.corpus = corpora.of(state, list(self.run_indexes))
        self.cases, self.size = self.corpus.cases, self.corpus.size
        # `original` has no tags for a lens to read. A typed filter can still pick its cases by today's.
        self.typed_tags = now.tags if revision == "original" else state.tags
        # What it remembers points back at it, and would keep its matrices until Python next looks for cycles.
        # So it remembers only while a workspace keeps it.
        self.memory = Recent(0)
        self.facets = Recent(256)

    @lazy
    def boundary(self) -> Boundary:
        return Boundary(self.state, self.corpus)

    @lazy
    def content(self) -> Content:
        """What may be shown: sealed by today's roles, whatever the revision."""
        boundary = self.boundary if self.now.moves == self.state.moves else Boundary(self.now, self.corpus)
        return Content(self.corpus, self.state, boundary.sealed, self.now.policy.visible_fields)

    @lazy
    def content_then(self) -> Content:
        """What numbers are made from: sealed as it was then, so that no later split moves them. Never to be shown."""
        if self._frozen is None:
            return self.content
        visible = self.state.policy.visible_fields
        return Content(self.corpus, self.state, self.boundary.sealed, visible, self._later_redactions)

    @property
    def is_release(self) -> bool:
        return self._frozen is not None

    @property
    def _later_redactions(self) -> list[CasesRedacted]:
        return [event for position, event in self.now.erasures.items() if position not in self.state.erasures]

    @lazy
    def content_unread(self) -> Content:
        """The content for holdout scores: every case ever held out is still sealed, and no decision is applied."""
        state, visible = self.state.as_imported(), self.state.policy.visible_fields
        return Content(self.corpus, state, self.boundary.held, visible, self._later_redactions, self.unread)

    def run_index(self, name: str) -> int:
        """A run's index in the matrices, from its name or a part of it that no other has."""
        if name in self.names:
            return self.names.index(name)
        renamed = [
            self.run_indexes[run.key]
            for run in self.now.runs.values()
            if run.name == name and run.key in self.run_indexes
        ]
        if any(run.name == name for run in self.now.runs.values()) and not renamed:
            raise TriageError(f"The run {name} is not in {self.revision}: it is newer, archived or removed.")
        matches = renamed or [
            run_index for run_index, known in enumerate(self.names) if name and name.lower() in known.lower()
        ]
        if len(matches) > 1:
            raise TriageError(
                f"{name!r} could be {listed([self.names[run_index] for run_index in matches])}. Give more of the name."
            )
        if not matches:
            raise UnknownNameError("run", name, self.names)
        return matches[0]

    def rows(self, ids: Iterable[str]) -> Array:
        ids = list(ids)
        rows = self.cases.rows_of(ids)
        if (unknown := np.flatnonzero((rows < 0) | ~self.corpus.mentioned[rows])).size:
            names = listed([repr(ids[place]) for place in unknown[:50]])
            raise TriageError(f"There is no case {names} in {self.revision}. {hints.LIST_CASES}")
        return rows

    def rows_from(self, other: "Snapshot") -> Array:
        """For each row of another revision, the same case's row here, or -1."""
        rows = np.arange(other.size, dtype=np.int32)
        if other.cases is not self.cases:
            query = f"""SELECT other.row AS theirs, cases.row
                        FROM {other.cases.sql} other JOIN {self.cases.sql} cases USING (case_id)"""
            theirs, ours = self.cases.database.arrays(query)
            rows[:] = -1
            rows[theirs] = ours
        return rows

    def marked(self, ids: Iterable[str]) -> Array:
        """For each row, whether its case has one of the ids. Unknown ids are ignored."""
        marks = np.zeros(self.size + 1, bool)
        marks[self.cases.rows_of(ids)] = True
        return marks[:-1]

    @lazy
    def present(self) -> Array:
        # Exports leave the holdout out, so a dataset that comes back without it does not remove it.
        present: Array = ~self.corpus.dropped | (self.boundary.held & self.corpus.mentioned)
        return present

    @lazy
    def quarantined(self) -> Array:
        """The cases left out of the scores: quarantined ones, and disputed ones with no label in force."""
        disputes = self.state.disputes
        quarantined = self.marked([*self.state.quarantined, *(case for case in disputes if disputes[case].acts)])
        if disputes:
            # Once the choices have changed, a corrected letter may point at another answer.
            quarantined |= self.marked(disputes) & self.cases.matching(f"{ident(FIRST + 'choices')} IS NOT NULL", [])
        return quarantined

    @lazy
    def diagnostic(self) -> Array:
        diagnostic: Array = self.present & (self.boundary.role == DIAGNOSTIC)
        return diagnostic

    @lazy
    def groups(self) -> Array:
        return self.corpus.groups(tuple(self.state.links))

    @property
    def by_group(self) -> tuple[Array, Array]:
        """The rows in order of their group, and where each group starts."""
        return self.corpus.by_group(tuple(self.state.links))

    @lazy
    def families(self) -> Array:
        """Groups joined by exact duplicates: what must stay on one side of the holdout's boundary."""
        return self.corpus.groups(tuple(self.state.links), twins=True)

    def names_of(self, groups: Array) -> Array:
        """For each group, its smallest `group` value, or else its smallest id."""
        query = f"""SELECT coalesce(min("group"), min(case_id)) FROM {self.cases.sql} JOIN codes USING (row)
                    GROUP BY code ORDER BY code"""
        return self.cases.database.arrays(query, tables={"codes": {"row": np.arange(self.size), "code": groups}})[0]

    @remembered(16)
    def named_scorers(self, metric: str) -> Named:
        scorers = self.state.scorers
        usual = scorers.get((metric, "")) or (metric if metric in self.corpus.computable else "")
        return tuple(scorers.get((metric, run.key), usual) for run in self.runs)

    @lazy
    def kept_metrics(self) -> list[str]:
        """The metrics that a release stores: the imported ones, and those that a lens or a setting names."""
        rules = " ".join(text for lens in self.state.lenses.values() for text in (lens.metric, *lens.limits))
        words = set(re.findall(r"[\w@]+", rules.lower())) | {setting.name for setting in self.state.definitions}
        return [*self.corpus.metrics, *(name for name in self.corpus.computable if name in words)]

    @remembered(16)
    def adjustments(self, metric: str) -> tuple[Cells, Cells]:
        """Where scores differ from the imported ones: through upstream changes and scorers, then local decisions."""
        if self.corpus.graded_metric(metric) != metric:
            return Cells.join([]), self.grades(metric).alone
        if self._frozen and metric in self.corpus.computable and metric not in self.kept_metrics:
            raise UnknownNameError(f"metric in {self.revision} called", metric, self.kept_metrics)
        if self._frozen:
            upstream, local = (released_scores(self, self._frozen, metric, layer) for layer in ("upstream", "local"))
            return upstream, local
        if self.corpus.metric(metric).kind != "score":
            return Cells.join([]), Cells.join([])
        upstream, local = rescored(self, metric)
        if self.state.grades:
            local = Cells.join([local, self.grades(metric).in_place_of(self, Cells.join([upstream, local]))])
        return upstream, local

    @lazy
    def outputs(self) -> OutputHistory:
        return outputs_of(self.corpus, self.state, self.now.erasures.values())

    @remembered(16)
    def grades(self, metric: str) -> Grades:
        graded = self.corpus.graded_metric(metric)
        return Grades(self, metric) if graded == metric else self.grades(graded)

    def graded(self, metric: str) -> Array:
        """The cells that have a grade."""
        return self.grades(metric).alone.cells if self.state.grades else np.empty(0, np.int64)

    def attempts(self, metric: str) -> Attempts:
        """The results whose attempts do not all have a clean score or a grade."""
        attempts = flawed_attempts(self.corpus.results, metric)
        if not self.state.grades or not self.corpus.results.having("repeat"):
            return attempts
        return self.grades(metric).counted_in(attempts, alone=self.corpus.graded_metric(metric) != metric)

    def unchanged_since(self, positions: Array, run_indexes: Array, rows: Array) -> Array:
        """Whether results exist, and no import has replaced them or changed their cases after places in the log."""
        source = self.corpus.results.source[run_indexes, rows]
        changed_at = np.maximum(self.corpus.imported_at[source], self.changed_at(rows))
        unchanged: Array = (rows >= 0) & (source >= 0) & (positions > changed_at)
        return unchanged

    def changed_at(self, rows: Array) -> Array:
        """The place in the log of the last update that reworded each case or changed its reference in force, or -1."""
        updated_at: Array = self.updated_at[rows]
        if (updated_at >= 0).any():
            # A new upstream label changes nothing where a local one stands in its place.
            replaced = self.marked(case for case, fix in self.state.corrections.items() if fix.replacement is not None)
            as_worded = " AND ".join(f"{ident(FIRST + name)} IS NULL" for name in ("input", "choices"))
            updated_at = np.where((replaced & self.cases.matching(as_worded, []))[rows], -1, updated_at)
        return updated_at

    @lazy
    def updated_at(self) -> Array:
        """For each case, the place in the log of the last import that changed it, or -1."""
        updated_at = np.full(self.size, -1, np.int32)
        for item in self.state.imports:
            if item.event.changed:
                updated_at[self.cases.rows_listed_in(item.event.changed)] = item.position
        return updated_at

    @remembered(4)
    def scores(self, metric: str) -> Array:
        """Runs by cases; NaN where a result is absent, unscored or stale."""
        return adjusted_scores(self, metric, self.adjustments(metric))

    @remembered(64)
    def definition(self, metric: str) -> Metric:
        """A metric's direction, range and pass mark as they hold in this revision. "" is the main metric."""
        declared = self.corpus.metric(metric)
        if (graded := self.corpus.graded_metric(declared.name)) != declared.name:
            return replace(self.definition(graded), name=declared.name)
        return completed(self, declared)

    @remembered(4)
    def stale(self, metric: str) -> Array:
        """The cells whose score is no longer known."""
        cells = Cells.join(self.adjustments(metric)).cells
        stale: Array = unique(cells[np.isnan(self.scores(metric).reshape(-1)[cells])])
        return stale

    @lazy
    def unread(self) -> list[Unread]:
        runs = list(self.run_indexes)
        return before_exposures(self.state, self.boundary, self.corpus, lambda then: self._corpora.of(then, runs))

    @lazy
    def _unseen_before(self) -> list[Array]:
        exposed_at = self.boundary.exposed_at
        return [
            unseen_on_arrival(then.state, then.corpus, self.run_indexes, exposed_at[then.rows], then.their_rows)
            for then in self.unread
        ]

    def as_unread(self, matrix: Array, earlier: Callable[[Unread], Array]) -> Array:
        """A matrix of runs by cases, with the values that exposed cases had before they were imported again."""
        matrix = matrix.copy() if self.unread else matrix
        for then, unseen in zip(self.unread, self._unseen_before, strict=True):
            matrix[:, then.rows] = np.where(unseen, earlier(then)[:, then.their_rows], matrix[:, then.rows])
        return matrix

    @lazy
    def imported_unseen(self) -> Array:
        """Runs by cases: whether the case was still unexposed when the run's result first came."""
        unseen = unseen_on_arrival(self.state, self.corpus, self.run_indexes, self.boundary.exposed_at, slice(None))
        return self.as_unread(unseen, lambda then: np.ones(then.corpus.results.shape, bool))

    def with_state(self, state: State) -> "Snapshot":
        """A snapshot with this one's name and options, of another state."""
        return Snapshot(self.revision, state, self.now, self._corpora, self._archived)
