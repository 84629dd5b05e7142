"""An audit's sample on one revision: its cases in their order, their outputs, and the grades on those."""

import numpy as np

from triage.analysis.audit.pool import counted_grades, draw_times
from triage.arrays import difference
from triage.errors import TriageError
from triage.log.events import AuditStarted
from triage.memo import lazy
from triage.model import OVERALL
from triage.revisions.adjustments import rescored
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import evaluate_snapshot
from triage.store.database import Array
from triage.store.rescoring import Cells
from triage.views import audit_text

POOL_RESULTS, FEWEST_POOLED = 20_000, 512  # that the pool starts with, in results and in cases
AHEAD = 4  # times as many cases as are graded: the pool stays that large
FEWEST_OFFERED = 100  # cases
_MIX = np.uint64(0x9E3779B97F4A7C15)


def audit_named(snapshot: Snapshot, metric: str = "") -> AuditStarted:
    """A metric's audit, or the one that was started last."""
    audits = snapshot.state.audits
    name = snapshot.corpus.metric(metric).name if metric else next(reversed(audits), "")
    if name not in audits:
        raise TriageError(audit_text.no_audit(name, snapshot.revision))
    return audits[name]


def draw_of(snapshot: Snapshot, audit: AuditStarted) -> "Draw":
    return snapshot.memory.get(("draw", audit), lambda: _large_enough(Population(snapshot, audit)))


def _large_enough(population: "Population") -> "Draw":
    size = max(FEWEST_POOLED, POOL_RESULTS // max(len(population.run_indexes), 1))
    while not (draw := Draw(population, size)).is_whole and draw.is_running_out:
        size *= AHEAD
    return draw


class Population:
    """The runs and cases that an audit draws from, and when each case is drawn."""

    def __init__(self, snapshot: Snapshot, audit: AuditStarted) -> None:
        self.snapshot, self.audit = snapshot, audit
        keys = [run.key for run in snapshot.runs if not audit.runs or run.key in audit.runs]
        self.run_indexes = np.array([snapshot.run_indexes[key] for key in keys], int)
        lens = audit.lens if audit.lens in snapshot.state.lenses else OVERALL.name
        self.evaluation = evaluate_snapshot(snapshot, lens, metric=audit.metric)
        self.readable = snapshot.content.readable(~snapshot.marked(snapshot.state.redacted))
        weights = self.evaluation.weights * self.readable
        self.rates = (weights > 0).astype(float) if audit.given else weights
        # By a hash of the id, so that every clone draws the same, and new cases leave the others in their order.
        hashes = snapshot.cases.numbers(f"md5_number_lower('audit {int(audit.seed)}:' || case_id) >> 12")
        self.rows = np.flatnonzero(self.rates > 0)
        self.times = draw_times((hashes[self.rows] + 0.5) / 2**52, self.rates[self.rows])

    @lazy
    def given(self) -> Array:
        """The cells of a sample that was drawn elsewhere."""
        snapshot, cells = self.snapshot, [np.empty(0, np.int64)]
        for key, cases in self.audit.given:
            if key in snapshot.run_indexes:
                rows = snapshot.cases.rows_of(cases).astype(np.int64)
                cells.append(snapshot.run_indexes[key] * snapshot.size + rows[rows >= 0])
        return np.concatenate(cells)

    def first(self, size: int) -> tuple[Array, Array]:
        """The rows of the first cases and of any that were given. Then their times, and that of the next case."""
        places = np.argpartition(self.times, size)[: size + 1] if size < len(self.rows) else np.arange(len(self.rows))
        places = places[np.argsort(self.times[places])]
        end = self.times[places[size]] if size < len(self.rows) else np.inf
        given = np.flatnonzero(np.isin(self.rows, self.given % self.snapshot.size)) if len(self.given) else places[:0]
        places = np.append(places[:size], difference(given, places[:size]))
        return self.rows[places], np.append(np.minimum(self.times[places], end), end)

    def judged(self, metric: str) -> tuple[Array, Cells]:
        """A metric's scores with no grade in them: the imported matrix, and what rescoring has changed in it."""
        return self.snapshot.corpus.results.scores(metric), Cells.join(list(rescored(self.snapshot, metric)))


class Draw:
    """The first cases of an audit: all, or many more than are graded.

    Matrices are the audit's runs by those cases. An *attempt* is one repeat of a result that there is to grade, and
    `places` has each one's position in the flattened matrices.
    """

    def __init__(self, population: Population, size: int) -> None:
        self.population, self.audit, self.snapshot = population, population.audit, population.snapshot
        self.run_indexes = population.run_indexes
        self.rows, self.times = population.first(size)
        self.is_whole = len(self.rows) == len(population.rows)
        self.shape = len(self.run_indexes), len(self.rows)
        positions, cells = self.snapshot.outputs.on(self.rows)
        audited = np.isin(cells // self.snapshot.size, self.run_indexes)
        self._take(positions[audited], cells[audited])
        to_grade = self._is_to_grade()
        self._take(self.positions[to_grade], self.cells[to_grade])

    def _take(self, positions: Array, cells: Array) -> None:
        self.positions, self.cells, known = positions, cells, self.snapshot.outputs.index.outputs
        self.ids, self.repeats = known.ids[positions], known.repeats[positions]
        run_indexes, rows = np.divmod(cells, self.snapshot.size)
        order = np.argsort(self.rows)
        self.runs = np.searchsorted(self.run_indexes, run_indexes)
        self.columns = order[np.searchsorted(self.rows[order], rows)]
        self.places = self.runs * len(self.rows) + self.columns

    def _is_to_grade(self) -> Array:
        """What the judge scored, and what it could have: no crash, nor a case that its metric is not for."""
        corpus, is_scored = self.snapshot.corpus, ~np.isnan(self.scores_of(self.audit.metric))
        applies = np.bincount(self.columns, is_scored, len(self.rows)) > 0
        applies |= self.audit.metric == corpus.main_metric.name
        to_grade: Array = is_scored | (applies[self.columns] & ~corpus.results.errored.reshape(-1)[self.cells])
        return to_grade

    def scores_of(self, metric: str) -> Array:
        """A metric's own score of each attempt."""
        index, (imported, changes) = self.snapshot.outputs.index, self.population.judged(metric)
        if metric in index.metrics:
            scores: Array = index.outputs.scores[index.metrics.index(metric), self.positions]
        else:
            scores = imported.reshape(-1)[self.cells]
        return _overlaid(scores, self.cells, changes.cells, changes.scores)

    def matrix(self, values: Array) -> Array:
        """For each result, the mean of its attempts' values. NaN if any of them is, or it has none."""
        size = self.shape[0] * self.shape[1]
        counts = np.bincount(self.places, minlength=size)
        return (np.bincount(self.places, values, size) / np.where(counts, counts, np.nan)).reshape(self.shape)

    @lazy
    def _grades_and_sources(self) -> tuple[Array, Array]:
        grades, is_borrowed = np.full(len(self.positions), np.nan), np.zeros(len(self.positions), bool)
        for metric in (self.audit.metric, *comparable(self.snapshot, self.audit.metric, self.audit.also)):
            given = self.snapshot.grades(metric)
            found = _overlaid(np.full(len(grades), np.nan), self.positions, given.positions, given.scores)
            is_new = np.isnan(grades) & ~np.isnan(found)
            grades[is_new], is_borrowed[is_new] = found[is_new], metric != self.audit.metric
        return grades, is_borrowed

    @property
    def grades(self) -> Array:
        """Each attempt's grade; NaN where it has none."""
        return self._grades_and_sources[0]

    @property
    def is_borrowed(self) -> Array:
        """Marks the attempts whose grade was given on another metric."""
        return self._grades_and_sources[1]

    @lazy
    def outputs(self) -> Array:
        """For each result, a number that is the same where the outputs are, and -1 where there is none."""
        hashes = (self.ids.astype(np.uint64) + np.uint64(1)) * _MIX
        sums = np.full(self.shape[0] * self.shape[1], -1, np.int64)
        np.add.at(sums, self.places, (np.square(hashes ^ hashes >> np.uint64(31)) >> np.uint64(16)).astype(int) + 1)
        return sums.reshape(self.shape)

    @lazy
    def late(self) -> Array:
        """In an audit of two named runs, the cases that say nothing about their gap."""
        if len(self.audit.runs) != 2 or len(self.run_indexes) != 2 or self.audit.given:
            return np.zeros(len(self.rows), bool)
        late: Array = (self.outputs[0] == self.outputs[1]) | (self.outputs < 0).any(axis=0)
        return late

    @lazy
    def given(self) -> Array | None:
        cells = self.run_indexes[:, None] * self.snapshot.size + self.rows
        return np.isin(cells, self.population.given) if self.audit.given else None

    @lazy
    def waiting(self) -> Array:
        """Marks the results with an attempt that has no grade."""
        waiting: Array = (self.outputs >= 0) & np.isnan(self.matrix(self.grades))
        return waiting

    @lazy
    def counted(self) -> Array:
        """Marks the results whose grades enter the estimate."""
        return counted_grades(self.outputs >= 0, self.waiting, self.late, self.given)

    @lazy
    def is_counted(self) -> Array:
        """Marks the attempts that count as graded in the audit, those of a result that is half graded among them."""
        is_next = self.waiting & (np.cumsum(self.waiting & ~self.late, axis=1) == 1) & ~self.late
        is_counted: Array = (self.counted | is_next).reshape(-1)[self.places] & ~np.isnan(self.grades)
        return is_counted

    @property
    def is_running_out(self) -> bool:
        early = ~self.late
        done, left = (np.count_nonzero(marks.any(axis=0) & early) for marks in (self.counted, self.waiting))
        return bool(np.count_nonzero(early) < AHEAD * done or left < FEWEST_OFFERED)

    def distinct(self, marked: Array) -> Array:
        """One attempt for each output among the marked ones."""
        attempts = np.flatnonzero(marked)
        firsts: Array = attempts[np.unique(self.ids[attempts], return_index=True)[1]]
        return firsts


def comparable(snapshot: Snapshot, metric: str, others: tuple[str, ...]) -> list[str]:
    """Those of some other scores that have a metric's range and direction, so that a grade means the same on them."""

    def scale(name: str) -> tuple[object, ...]:
        found = snapshot.definition(name)
        return found.kind, found.low, found.high, found.lower_is_better

    known = (name for name in dict.fromkeys(others) if name != metric and name in snapshot.corpus.metrics)
    return [name for name in known if scale(name) == scale(metric)]


def _overlaid(values: Array, keys: Array, changed: Array, new: Array) -> Array:
    """Values, with the last new one for each key that is among the changed."""
    if not len(changed):
        return values
    order = np.argsort(changed, kind="stable")
    places = order[np.searchsorted(changed[order], keys, side="right") - 1]
    return np.where(changed[places] == keys, new[places], values)
