"""The grades that stand in one revision, and the scores that they give."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from triage.arrays import difference, unique
from triage.memo import lazy
from triage.revisions.act_table import text_code
from triage.revisions.definitions import with_range
from triage.store.attempts import Attempts
from triage.store.database import Array
from triage.store.outputs import REPEAT_BITS
from triage.store.rescoring import Cells

if TYPE_CHECKING:
    from triage.revisions.snapshot import Snapshot


class Grades:
    """The grades on one score. The latest on an output counts, for every result that has that output.

    `given` has a record for each grade that stands, oldest first, and so have `outputs` and `values`.
    `positions`, `cells` and `scores` have an element for each graded result and repeat.
    """

    def __init__(self, snapshot: "Snapshot", metric: str) -> None:
        self._metric, self._outputs, self._size = metric, snapshot.outputs, snapshot.size
        self.given, self.values = _on_the_range(snapshot, metric, _standing(snapshot, metric))
        self.outputs = self._outputs.index.outputs.ids[self.given["position"]]
        self.positions, self.cells, counting = self._reached()
        self.scores = self.values[counting]

    def _reached(self) -> tuple[Array, Array, Array]:
        """The graded results that are in use: their positions and cells, and the place in `given` of each's grade."""
        given, known = self.given, self._outputs.index.outputs
        is_old, ids = given["is_format_1"], known.ids
        latest = _last_by(self.outputs, len(ids))
        positions = np.flatnonzero((latest >= 0)[ids])
        in_use, cells = self._outputs.in_use(positions)
        positions = positions[in_use]
        counting, own = latest[ids[positions]], _last_by(given["position"], len(ids))[positions]
        if is_old.any():
            # In format 1 an override moved only its own result, and such a workspace keeps its numbers.
            newer = np.append(np.flatnonzero(~is_old), -1)[_last_by(self.outputs[~is_old], len(ids))[ids[positions]]]
            counting = np.where(self._outputs.is_format_1[known.file_runs[positions]], np.maximum(newer, own), counting)
        # Where one table of grades gives two runs' equal outputs different grades, each keeps its own.
        counting = np.where((own >= 0) & (given["entry"][own] == given["entry"][counting]), own, counting)
        return positions[counting >= 0], cells[counting >= 0], counting[counting >= 0]

    @lazy
    def alone(self) -> Cells:
        """Each graded result's grade, as a mean over its graded repeats."""
        return _means(self.cells, self.scores)

    @lazy
    def _ungraded_repeats(self) -> tuple[Array, Array]:
        """The positions and cells of the other repeats of graded results."""
        if not self._outputs.index.results.having("repeat"):
            return self.positions[:0], self.cells[:0]
        positions, cells = self._outputs.on(unique(self.cells % self._size))
        ungraded = np.isin(cells, self.cells) & ~np.isin(positions, self.positions)
        return positions[ungraded], cells[ungraded]

    @property
    def complete(self) -> Array:
        """The cells in which every repeat is graded."""
        return difference(self.alone.cells, self._ungraded_repeats[1])

    def in_place_of(self, snapshot: "Snapshot", rescored: Cells) -> Cells:
        """Each graded result's score, in which the repeats without a grade count as they did."""
        positions, cells = self._ungraded_repeats
        if not len(cells):
            return self.alone
        scores = self._imported(positions)
        counted = ~np.isnan(scores)
        if (changed := np.isin(cells, rescored.cells)).any():
            scores[changed], counted[changed] = self._rescored(snapshot, positions[changed], cells[changed], rescored)
        return _means(np.append(self.cells, cells[counted]), np.append(self.scores, scores[counted]))

    def _imported(self, positions: Array) -> Array:
        index = self._outputs.index
        if self._metric not in index.metrics:
            return np.full(len(positions), np.nan)
        scores: Array = index.outputs.scores[index.metrics.index(self._metric), positions]
        return scores

    def _rescored(self, snapshot: "Snapshot", positions: Array, cells: Array, rescored: Cells) -> tuple[Array, Array]:
        """Some repeats' scores after corrections and scorers, and whether each has or had one."""
        named, references = snapshot.named_scorers(self._metric), snapshot.content.references
        rows = unique(cells % self._size)
        found, repeats = snapshot.corpus.rescorer.by_repeat(self._metric, named, rows, references)
        keys = found.cells.astype(np.int64) << REPEAT_BITS | repeats
        places = _last_place(keys, cells << REPEAT_BITS | self._outputs.index.outputs.repeats[positions])
        scores = np.append(found.scores, np.nan)[places]
        # Redacted results, and those of a scorer that may not run here, are known only as means.
        means = rescored.scores[_last_place(rescored.cells, cells)]
        return np.where(np.isnan(scores), means, scores), places >= 0

    def counted_in(self, attempts: Attempts, alone: bool) -> Attempts:
        """Attempts, with the graded ones among the scored. `alone` is for a metric that only grades give."""
        newly = self.cells if alone else self.cells[np.isnan(self._imported(self.positions))]
        places = _last_place(attempts.cells, newly)
        scored = attempts.scored + np.bincount(places[places >= 0], minlength=len(attempts.cells))
        scored_errors = np.maximum(attempts.scored_errors, attempts.errors - (attempts.planned - scored))
        return replace(attempts, scored=scored, scored_errors=scored_errors)


def _standing(snapshot: "Snapshot", metric: str) -> Array:
    """A grade lapses when its case is reworded, or the reference in force becomes another."""
    corpus, state = snapshot.corpus, snapshot.state
    given = snapshot.outputs.graded_by(state.grades)
    # Outputs that came without a score were graded on `score`, which stands for whatever the main metric is later.
    names = [metric, *(["score"] if corpus.metric("score").name == metric else [])]
    stands = np.isin(given["metric"], [text_code(name) for name in names])
    if metric not in corpus.label_free:
        rows, fixes = snapshot.cases.rows_of(state.corrections), list(state.corrections.values())
        graded = np.flatnonzero(np.isin(rows, given["row"]))
        labels = np.full(snapshot.size, text_code(""))
        labels[rows[graded]] = [text_code(fixes[place].entry_id) for place in graded.tolist()]
        stands &= (labels[given["row"]] == given["basis"]) | (labels[given["row"]] == given["entry"])
    if updates := [item for item in state.imports if item.event.changed]:
        first_unseen = [
            min((item.position for item in updates if item.entry.id not in view), default=np.inf)
            for view in snapshot.outputs.views
        ]
        stands &= snapshot.changed_at(given["row"]) < np.array(first_unseen)[given["view"]]
    standing: Array = given if stands.all() else given[stands]
    return standing


def _on_the_range(snapshot: "Snapshot", name: str, given: Array) -> tuple[Array, Array]:
    """Grades with their values. Pass and fail follow the range when it changes, and a number outside it lapses."""
    if not len(given) or any(snapshot.named_scorers(name)):  # there the range depends on the scores, these included
        return given, given["score"]
    metric = with_range(snapshot, snapshot.corpus.metric(name))
    low, high = metric.low, metric.high
    if low is None or high is None:  # a pass of 1 from before a judge's ratings came would lie below them all
        lowest, highest = snapshot.corpus.results.span(name)
        low, high = np.fmin(0, lowest) if low is None else low, np.fmax(1, highest) if high is None else high
    ends = np.where((given["passed"] == 1) != metric.lower_is_better, high, low)
    values = np.where(given["passed"] >= 0, ends, given["score"])
    if metric.low is None or metric.high is None:
        return given, values
    fits = ((metric.low <= values) & (values <= metric.high)) | given["is_format_1"]
    return (given, values) if fits.all() else (given[fits], values[fits])


def _last_by(codes: Array, size: int) -> Array:
    """For each code below `size`, its last place in `codes`, or -1."""
    last = np.full(size, -1, np.int32)
    np.maximum.at(last, codes, np.arange(len(codes), dtype=np.int32))
    return last


def _last_place(among: Array, wanted: Array) -> Array:
    """For each wanted value, its last place among some, or -1."""
    if not len(among):
        return np.full(len(wanted), -1)
    order = np.argsort(among, kind="stable")
    places = order[np.searchsorted(among[order], wanted, side="right") - 1]
    return np.where(among[places] == wanted, places, -1)


def _means(cells: Array, scores: Array) -> Cells:
    distinct, group = np.unique(cells, return_inverse=True)
    return Cells(distinct, np.bincount(group, scores) / np.bincount(group))
