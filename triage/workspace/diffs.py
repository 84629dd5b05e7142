"""Every run on two revisions, with each change split by its source."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace as changed

from triage.analysis.reversals import search_reversals
from triage.log.state import State
from triage.text import count
from triage.workspace.aim import Aim, Aiming, aim_at
from triage.workspace.basis import Basis, chance
from triage.workspace.rankings import NO_SUITE, Suite, suite_scores
from triage.workspace.shifts import places
from triage.workspace.snapshot import Snapshot

ONE_SIDED = 2  # times the next run's failures
FEWEST_TO_FLAG = 3


class RunDiff(Struct, frozen=True):
    """The parts add up to `after - before`. They are taken in this order, each on top of the last."""

    run: str
    before: float | None
    after: float | None
    labels: float
    scorer: float
    quarantined: float
    added: float  # cases that came, went or changed role
    other: float  # results replaced or extended, or the lens redefined
    helped: bool
    failures_removed: int


class SuiteDiff(Struct, frozen=True):
    suite: str
    cases_before: int
    cases_after: int
    population_changed: bool
    before: dict[str, float | None]
    after: dict[str, float | None]


class Turn(Struct, frozen=True):
    runs: tuple[str, str]  # ahead before, then ahead after
    before: float
    after: float
    p: float | None
    supported: bool
    cause: str
    sentence: str


class Diff(Struct, frozen=True):
    before: Basis
    after: Basis
    suites: list[SuiteDiff]
    runs: list[RunDiff]
    reversals: list[Turn]
    cases_before: int
    cases_after: int
    population_changed: bool
    notes: list[str]


class Diffing(Aiming):
    def diff(self, before: str, after: str = "draft", lens: str = "", where: str = "", metric: str = "") -> Diff:
        """A run that one revision lacks is scored on that revision's cases and labels all the same."""
        last = self._aim(revision=after, lens=lens, where=where, metric=metric)
        first = self._aim(revision=before, lens=last.lens.name, where=where, metric=metric)
        old, new = first.snapshot, last.snapshot

        def step(labels: Snapshot, scorer: Snapshot, quarantine: Snapshot, cases: Snapshot) -> Aim:
            state = _blend(old.state, new.state, labels.state, scorer.state, quarantine.state, cases.state)
            snapshot = Snapshot(before, state, self._state(), self._corpora, archived=False)
            snapshot.take_cases_of(cases)
            return aim_at(snapshot, last.lens, where)

        # One at a time, as each holds a matrix of scores.
        start, end = step(old, old, old, old), step(new, new, new, new)
        middle = [(new, old, old, old), (new, new, old, old), (new, new, new, old)]
        scores = [places(start), *(places(step(*sources)) for sources in middle), places(end)]
        published = [scores[0] | places(first), scores[-1] | places(last)]
        removed = (start.failed & (start.weights > 0) & ~_still_failing(start, step(*middle[-1]))).sum(axis=1)
        runs = []
        for key in scores[-1]:
            was, now = (known[key][0] for known in published)
            path = [known[key][0] for known in scores]
            labels, scorer, quarantined, added = (0.0 if a is None or b is None else b - a for a, b in pairwise(path))
            other = 0.0 if was is None or now is None else round(now - was - labels - scorer - quarantined - added, 14)
            line, helped = end.snapshot.lines[key], (labels + quarantined) * end.sample.direction > 1e-12
            runs.append(
                RunDiff(
                    end.snapshot.names[line],
                    was,
                    now,
                    labels,
                    scorer,
                    quarantined,
                    added,
                    other,
                    helped,
                    int(removed[line]),
                )
            )
        rows = end.snapshot.rows_from(start.snapshot)
        moved = end.weights > 0
        moved[rows[start.weights > 0]] ^= True
        return Diff(
            first.basis,
            last.basis,
            _suites(start, end, moved),
            runs,
            _turns(start, end, last.basis),
            int(np.count_nonzero(start.weights)),
            int(np.count_nonzero(end.weights)),
            bool(moved.any()),
            _one_sided(runs),
        )


def _blend(old: State, new: State, labels: State, scorer: State, quarantine: State, cases: State) -> State:
    """The results of both revisions, under definitions taken from either."""
    imports = sorted(
        {item.entry.id: item for item in (*old.imports, *new.imports)}.values(), key=lambda item: item.position
    )
    updates = {item.entry.id for item in labels.imports}
    return replace(
        labels,
        imports=[
            item if item.entry.id in updates else changed(item, event=changed(item.event, update=False, changed=None))
            for item in imports
        ],
        runs=new.runs
        | {
            key: run
            for key, run in old.runs.items()
            if key not in new.runs or run.status == "active" != new.runs[key].status
        },
        scorers=scorer.scorers,
        quarantined=quarantine.quarantined,
        disputes=quarantine.disputes,
        moves=cases.moves,
        links=cases.links,
        policy=cases.policy,
    )


def _still_failing(start: Aim, decided: Aim) -> np.ndarray:
    return (decided.failed & (decided.weights > 0))[:, decided.snapshot.rows_from(start.snapshot)]


def _suites(start: Aim, end: Aim, moved: np.ndarray) -> list[SuiteDiff]:
    before, after = ({suite.suite: suite for suite in suite_scores(aim)} for aim in (start, end))
    column = end.snapshot.content.column("suite") if after else None
    touched = (
        {column.labels[code] if code >= 0 else NO_SUITE for code in np.unique(column.codes[moved])} if column else set()
    )
    found = []
    for name in {**before, **after}:
        old, new = (side.get(name, Suite(name, 0, {})) for side in (before, after))
        found.append(
            SuiteDiff(name, old.cases, new.cases, name in touched or old.cases != new.cases, old.scores, new.scores)
        )
    return found


def _turns(start: Aim, end: Aim, basis: Basis) -> list[Turn]:
    turns, names = [], end.snapshot.names
    for turn in search_reversals(start.sample, [], [end.sample], start.ranked & end.ranked).others:
        runs, cause = (names[turn.leader], names[turn.challenger]), "labels" if turn.supported else "noise"
        sentence = (
            f"{runs[0]} led {runs[1]} ({basis.signed(turn.base_gap)}) and now trails ({basis.signed(turn.gap)}, {chance(turn.p)}): "
            f"{'a supported reversal' if turn.supported else 'within noise'}."
        )
        turns.append(Turn(runs, turn.base_gap, turn.gap, turn.p, turn.supported, cause, sentence))
    return turns


def _one_sided(runs: list[RunDiff]) -> list[str]:
    if len(runs) < 2:
        return []
    most, *others = sorted(runs, key=lambda run: -run.failures_removed)
    if most.failures_removed < max(FEWEST_TO_FLAG, ONE_SIDED * others[0].failures_removed):
        return []
    return [
        f"The decisions remove mostly {most.run}'s failures: {count(most.failures_removed, 'failure')}, against at most "
        f"{others[0].failures_removed} of any other run. Check that hard but valid cases were kept."
    ]
