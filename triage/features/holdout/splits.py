"""Making a holdout, and crossing its boundary on the record."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from triage.analysis.comparison import detectable_gap
from triage.analysis.components import group_count, is_held_out, with_their_groups
from triage.arrays import unique
from triage.errors import TriageError
from triage.features.holdout.copies import families_with_copies
from triage.features.holdout.leaks import crossing_groups
from triage.features.receipts import need_reason
from triage.log import events
from triage.log.state import State
from triage.model import HOLDOUT as HOLDOUT_LENS
from triage.model import Cases, case_ids
from triage.records.decisions import Receipt
from triage.records.holdout import Exposure, HoldoutStatus, PromotionPreview
from triage.repository import Repository
from triage.revisions.boundary import HOLDOUT, TRAIN
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import evaluate
from triage.store.database import Array
from triage.store.engine import parquet
from triage.text import count
from triage.views import hints, receipt_text


def seen_cases(snapshot: Snapshot, state: State) -> Array:
    """Cases that someone has reviewed or exposed. They cannot become unseen."""
    read = snapshot.marked([*state.ever_read, *state.fixtures]) & ~snapshot.boundary.sealed
    seen: Array = read | snapshot.boundary.exposed
    return seen


def replenished(snapshot: Snapshot) -> Array:
    """The cases that were added to replace exposed ones."""
    added = np.zeros(snapshot.size, bool)
    for item in snapshot.state.imports:
        if item.event.replenish and item.event.held:
            added[snapshot.cases.rows_listed_in(item.event.held)] = True
    return added


def groups_owed(snapshot: Snapshot) -> int:
    """How many exposed holdout groups have not been replaced."""
    lost = snapshot.boundary.held & snapshot.boundary.exposed
    return max(0, group_count(snapshot.families, lost) - group_count(snapshot.families, replenished(snapshot)))


def split_holdout(repo: Repository, holdout: float | str, reason: str, salt: str = "split-v1") -> Receipt:
    """Draw groups for the holdout, and record their ids."""
    fraction = _share(holdout)
    need_reason(reason, "A split")
    with repo.transaction() as state:
        snapshot = repo.snapshot()
        held, remarks = _draw(snapshot, state, salt, fraction)
        entry, summary = None, receipt_text.NONE_HELD_OUT
        if held.any():
            with repo.folder.scratch() as scratch:
                name = repo.folder.keep(snapshot.cases.write_ids(held, scratch / "held.parquet"))
            event = events.HoldoutSplit(
                name, str(fraction), salt, group_count(snapshot.families, held), int(held.sum())
            )
            entry = repo.record(event, reason)
            summary = receipt_text.held_out(event.groups, event.cases, entry.proposed)
        if crossing := len(crossing_groups(repo.snapshot())):
            remarks.append(receipt_text.still_crossing(crossing))
    return Receipt(entry.id if entry else "", "; ".join([summary, *remarks]), bool(entry and entry.proposed))


def _draw(snapshot: Snapshot, state: State, salt: str, fraction: Fraction) -> tuple[Array, list[str]]:
    """The cases that a split adds to the holdout, which completes groups that are partly in it, and its remarks."""
    families, present, role = families_with_copies(snapshot), snapshot.present, snapshot.boundary.role
    drawn = is_held_out(snapshot.names_of(families), salt, fraction)[families]
    begun = with_their_groups(families, present & (role == HOLDOUT))
    wanted = present & (drawn | begun) & (role != HOLDOUT)
    seen = wanted & with_their_groups(families, seen_cases(snapshot, state))
    trained = wanted & ~seen & ~begun & with_their_groups(families, present & (role == TRAIN))
    held = wanted & ~seen & ~trained
    left_out = group_count(families, seen), group_count(families, trained)
    return held, receipt_text.split_remarks(*left_out, int(np.count_nonzero(held & (role == TRAIN))))


def _share(typed: float | str) -> Fraction:
    text = str(typed).strip()
    with suppress(ValueError, ZeroDivisionError):
        # A long exponent would take Fraction hours to expand.
        if not re.search(r"[eE][-+]?[\d_]{3}", text):
            share = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            if 0 < share < 1:
                return share
    raise TriageError("The holdout must be a share above 0 and below 1, such as 0.2, 1/5 or 20%.")


def preview_promotion(repo: Repository, cases: Cases) -> PromotionPreview:
    """The cases that would cross the boundary with `cases`, and what is left of the reveal budget."""
    snapshot, state = repo.snapshot(), repo.state()
    asked = np.zeros(snapshot.size, bool)
    asked[snapshot.rows(case_ids(cases))] = True
    moved = with_their_groups(snapshot.families, asked) & snapshot.present & (snapshot.boundary.role != TRAIN)
    budget = state.policy.reveal_budget
    return PromotionPreview(
        snapshot.cases.ids_of(np.flatnonzero(moved)),
        group_count(snapshot.families, moved & snapshot.boundary.sealed),
        None if budget is None else max(0, budget - _spent(state)),
    )


def _spent(state: State) -> int:
    return sum(move.groups for move in state.moves if move.how in ("reveal", "promote"))


def reveal(repo: Repository, cases: Cases, reason: str) -> Receipt:
    """Record that the sealed cases in the groups of `cases` were read, within the reveal budget."""
    need_reason(reason, "A reveal")
    with repo.transaction():
        crossing, snapshot = _within_budget(repo, cases), repo.snapshot()
        sealed = snapshot.boundary.sealed[snapshot.rows(crossing.cases)]
        if not sealed.any():
            return Receipt("", receipt_text.NONE_SEALED)
        ids = tuple(case for case, hidden in zip(crossing.cases, sealed, strict=True) if hidden)
        entry = repo.record(events.CasesRevealed(ids, crossing.sealed_groups), reason)
    return Receipt(entry.id, receipt_text.revealed(len(ids), crossing.sealed_groups))


def _within_budget(repo: Repository, cases: Cases) -> PromotionPreview:
    crossing = preview_promotion(repo, cases)
    if crossing.budget_left is not None and crossing.sealed_groups > crossing.budget_left:
        raise TriageError(
            f"This would expose {count(crossing.sealed_groups, 'group')}, and the reveal budget has "
            f"{crossing.budget_left} left. {hints.RAISE_REVEAL_BUDGET}"
        )
    return crossing


def promote(repo: Repository, cases: Cases, reason: str) -> Receipt:
    """Record that the groups of `cases` become fixtures, within the reveal budget."""
    need_reason(reason, "A promotion")
    with repo.transaction() as state:
        crossing = _within_budget(repo, cases)
        snapshot = repo.snapshot()
        done = (snapshot.marked(state.fixtures) & snapshot.diagnostic)[snapshot.rows(crossing.cases)]
        if not (ids := tuple(case for case, fixed in zip(crossing.cases, done, strict=True) if not fixed)):
            return Receipt("", receipt_text.NONE_TO_PROMOTE)
        entry = repo.record(events.CasesPromoted(ids, crossing.sealed_groups), reason)
    return Receipt(entry.id, receipt_text.promoted(ids, entry.proposed), entry.proposed)


def holdout_status(repo: Repository) -> HoldoutStatus:
    """Count what is sealed, exposed and owed, and work out the gap that the holdout can detect."""
    snapshot, state = repo.snapshot(), repo.state()
    boundary, budget = snapshot.boundary, state.policy.reveal_budget
    if not state.moves:
        return HoldoutStatus(0, 0, 0, 0, budget, 0, 0, 0, None, [])
    sealed, families = boundary.sealed & snapshot.present, snapshot.families
    evaluation = evaluate(repo, lens=HOLDOUT_LENS)
    return HoldoutStatus(
        groups=group_count(families, sealed),
        cases=int(sealed.sum()),
        exposed_groups=group_count(families, boundary.exposed),
        owed=groups_owed(snapshot),
        budget=budget,
        spent=_spent(state),
        crossing=sum(bool((boundary.role[leak.rows] == HOLDOUT).any()) for leak in crossing_groups(snapshot)),
        runs=len(set(_scored_on_holdout(repo, snapshot))),
        detectable=detectable_gap(evaluation.sample.within(sealed)) if sealed.any() and snapshot.runs else None,
        exposures=list(_exposures(snapshot)),
        rate=evaluation.context.rate,
    )


def _exposures(snapshot: Snapshot) -> Iterator[Exposure]:
    for move, rows in snapshot.boundary.exposures:
        entry, groups = move.entry, len(unique(snapshot.families[rows]))
        yield Exposure(entry.id, entry.author, entry.time, move.how, groups, len(rows), entry.why)


def _scored_on_holdout(repo: Repository, snapshot: Snapshot) -> Iterator[str]:
    """The keys of runs with a result on it. Removing a run does not unask the question."""
    state = snapshot.state
    for event in (item.event for item in state.imports):
        held = np.flatnonzero(snapshot.boundary.held[snapshot.cases.rows_of_file(state.file(event.cases))])
        if event.results and len(held):
            results = parquet(repo.folder.checked(state.file(event.results)))
            query = f"SELECT DISTINCT run FROM {results} WHERE row IN (FROM held)"
            (runs,) = snapshot.cases.database.arrays(query, tables={"held": {"row": held}})
            yield from (event.runs[run].key for run in runs)
