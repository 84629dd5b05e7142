"""Making a holdout, and crossing its boundary on the record."""

from fractions import Fraction

import numpy as np
from msgspec import Struct

from triage.analysis.comparison import detectable_gap
from triage.analysis.components import group_count, is_held_out, with_their_groups
from triage.errors import TriageError
from triage.log import events
from triage.log.state import State
from triage.model import HOLDOUT as HOLDOUT_LENS
from triage.store.database import Array
from triage.text import count, listed
from triage.workspace.aim import Aiming
from triage.workspace.basis import Receipt
from triage.workspace.boundary import HOLDOUT, TRAIN
from triage.workspace.core import need_reason
from triage.workspace.deciding import Cases, case_ids
from triage.workspace.leaks import crossing_groups
from triage.workspace.snapshot import Snapshot


class Exposure(Struct, frozen=True):
    id: str
    author: str
    time: str
    how: str  # reveal, promote, import or undo
    groups: int
    cases: int
    reason: str


class HoldoutStatus(Struct, frozen=True):
    groups: int  # still sealed
    cases: int
    exposed_groups: int
    owed: int  # exposed and not yet replaced
    budget: int | None
    spent: int
    crossing: int  # groups that also have a case outside
    runs: int  # that have been scored against it, removed ones too
    detectable: float | None
    exposures: list[Exposure]
    rate: bool = True


class Crossing(Struct, frozen=True):
    """What a reveal or promotion takes with it."""

    cases: list[str]
    sealed_groups: int
    budget_left: int | None


def seen_cases(snapshot: Snapshot, state: State) -> Array:
    """Cases that someone has reviewed or exposed. They cannot become unseen."""
    seen: Array = (
        snapshot.marked([*state.ever_read, *state.fixtures]) & ~snapshot.boundary.sealed
    ) | snapshot.boundary.exposed
    return seen


def replenished(snapshot: Snapshot) -> Array:
    added = np.zeros(snapshot.size, bool)
    for item in snapshot.state.imports:
        if item.event.replenish and item.event.held:
            added[snapshot.cases.rows_listed_in(item.event.held)] = True
    return added


def groups_owed(snapshot: Snapshot) -> int:
    lost = snapshot.boundary.held & snapshot.boundary.exposed
    return max(0, group_count(snapshot.families, lost) - group_count(snapshot.families, replenished(snapshot)))


def _spent(state: State) -> int:
    return sum(move.groups for move in state.moves if move.how in ("reveal", "promote"))


class Holding(Aiming):
    def split(self, holdout: float | str, reason: str, salt: str = "split-v1") -> Receipt:
        """Hold out whole groups, chosen by a hash of their names. Nothing that is held out is ever released."""
        try:
            fraction = Fraction(str(holdout).strip().removesuffix("%")) / (
                100 if str(holdout).strip().endswith("%") else 1
            )
        except (ValueError, ZeroDivisionError):
            fraction = Fraction(0)
        if not 0 < fraction < 1:
            raise TriageError("The holdout must be a share above 0 and below 1, such as 0.2 or 1/5.")
        need_reason(reason, "A split")
        with self._writing() as state:
            snapshot = self._snapshot()
            families, role = snapshot.families, snapshot.boundary.role
            drawn = is_held_out(snapshot.names_of(families), salt, fraction)[families]
            drawn &= ~with_their_groups(families, snapshot.present & (role == TRAIN))
            wanted = snapshot.present & (drawn | with_their_groups(families, role == HOLDOUT)) & (role != HOLDOUT)
            seen = wanted & with_their_groups(families, seen_cases(snapshot, state))
            held = wanted & ~seen
            remarks = (
                [f"{count(group_count(families, seen), 'group')} stayed out for having been seen"] if seen.any() else []
            )
            if trained := int(np.count_nonzero(held & (role == TRAIN))):
                remarks.append(f"{count(trained, 'train case')} joined their held-out groups: do not train on them")
            if not held.any():
                return Receipt(
                    "", "; ".join(["Nothing changed: this split holds out no further group", *remarks]) + "."
                )
            with self._folder.scratch() as scratch:
                name = self._folder.keep(snapshot.cases.write_ids(held, scratch / "held.parquet"))
            event = events.Split(name, str(fraction), salt, group_count(families, held), int(held.sum()))
            entry = self._record(event, reason)
        return Receipt(
            entry.id, "; ".join([f"held out {count(event.groups, 'group')} ({count(event.cases, 'case')})", *remarks])
        )

    def preview_promotion(self, cases: Cases) -> Crossing:
        snapshot, state = self._snapshot(), self._state()
        asked = np.zeros(snapshot.size, bool)
        asked[snapshot.rows(case_ids(cases))] = True
        moved = with_their_groups(snapshot.families, asked) & snapshot.present & (snapshot.boundary.role != TRAIN)
        budget = state.policy.reveal_budget
        return Crossing(
            snapshot.cases.ids_of(np.flatnonzero(moved)),
            group_count(snapshot.families, moved & snapshot.boundary.sealed),
            None if budget is None else max(0, budget - _spent(state)),
        )

    def _within_budget(self, cases: Cases) -> Crossing:
        crossing = self.preview_promotion(cases)
        if crossing.budget_left is not None and crossing.sealed_groups > crossing.budget_left:
            raise TriageError(
                f"This would expose {count(crossing.sealed_groups, 'group')}, and the reveal budget has "
                f"{crossing.budget_left} left. `triage policy set reveal-budget N` raises it."
            )
        return crossing

    def reveal(self, cases: Cases, reason: str) -> Receipt:
        """Unseal cases and the rest of their groups, for good."""
        need_reason(reason, "A reveal")
        with self._writing():
            crossing, snapshot = self._within_budget(cases), self._snapshot()
            sealed = snapshot.boundary.sealed[snapshot.rows(crossing.cases)]
            if not sealed.any():
                return Receipt("", "Nothing changed: none of these cases is sealed.")
            ids = tuple(case for case, hidden in zip(crossing.cases, sealed, strict=True) if hidden)
            entry = self._record(events.Reveal(ids, crossing.sealed_groups), reason)
        return Receipt(entry.id, f"revealed {count(len(ids), 'case')} in {count(crossing.sealed_groups, 'group')}")

    def promote(self, cases: Cases, reason: str) -> Receipt:
        """Make cases and the rest of their groups diagnostic, and write them as fixtures."""
        need_reason(reason, "A promotion")
        with self._writing() as state:
            crossing = self._within_budget(cases)
            if not (ids := tuple(case for case in crossing.cases if case not in state.fixtures)):
                return Receipt("", "Nothing changed: these cases are fixtures already, or for training.")
            entry = self._record(events.Promote(ids, crossing.sealed_groups), reason)
        return Receipt(entry.id, f"promoted {listed(ids, 6)} to {self._folder.fixtures}")

    def holdout(self) -> HoldoutStatus:
        snapshot, state = self._snapshot(), self._state()
        boundary, budget = snapshot.boundary, state.policy.reveal_budget
        if not state.moves:
            return HoldoutStatus(0, 0, 0, 0, budget, 0, 0, 0, None, [])
        sealed, families = boundary.sealed & snapshot.present, snapshot.families
        exposures = []
        for move in state.moves:
            rows = boundary.rows(move)
            if move.how != "hold" and len(rows := rows[boundary.exposed_at[rows] == move.position]):
                entry, groups = move.entry, len(np.unique(families[rows]))
                exposures.append(Exposure(entry.id, entry.author, entry.time, move.how, groups, len(rows), entry.why))
        scored = {
            run.key
            for item in state.imports
            if boundary.held[snapshot.cases.rows_of_file(state.file(item.event.cases))].any()
            for run in item.event.runs
        }
        has_runs = sealed.any() and snapshot.runs
        return HoldoutStatus(
            groups=group_count(families, sealed),
            cases=int(sealed.sum()),
            exposed_groups=group_count(families, boundary.exposed),
            owed=groups_owed(snapshot),
            budget=budget,
            spent=_spent(state),
            crossing=sum(bool((boundary.role[leak.rows] == HOLDOUT).any()) for leak in crossing_groups(snapshot)),
            runs=len(scored),
            detectable=detectable_gap(self._aim(lens=HOLDOUT_LENS).sample.within(sealed)) if has_runs else None,
            exposures=exposures,
            rate=self._aim(lens=HOLDOUT_LENS).basis.rate,
        )
