"""Replacing exposed holdout groups with independent new ones."""

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from msgspec.structs import replace as changed

from triage.analysis.near import near_duplicates
from triage.errors import TriageError
from triage.model import ReadOptions
from triage.store.database import Array
from triage.store.engine import parquet, write_parquet
from triage.workspace.content import Content
from triage.workspace.holdout import groups_owed, replenished
from triage.workspace.importing import Importing, as_source
from triage.workspace.intake import Intake, Request
from triage.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from triage.formats.tables import TableSource

MOST_VALUES = 200  # of a field whose mix is matched


class TurnedAway(Struct, frozen=True):
    cases: list[str]
    why: str


class Replenished(Struct, frozen=True):
    id: str
    groups: int
    cases: list[str]
    turned_away: list[TurnedAway]
    spare: int  # suitable groups that were not needed
    owed: int  # still


class Replenishing(Importing):
    def replenish(
        self,
        candidates: "TableSource | str",
        reason: str = "",
        *,
        groups: int | None = None,
        options: ReadOptions | None = None,
        dry_run: bool = False,
    ) -> Replenished:
        """Add as many groups as are owed, or `groups`, choosing those that best restore the mix that was lost."""
        from triage.formats.stage import stage

        with self._writing() as state, self._folder.scratch() as scratch, ExitStack() as lent:
            before, database = self._snapshot(archived=True), self._corpora.database
            owed = groups_owed(before)
            if (wanted := owed if groups is None else groups) <= 0:
                raise TriageError(
                    "No holdout group is owed. To grow the holdout anyway, say by how many with --groups N."
                )
            with database.cursor() as cursor:
                staged = stage(cursor, [], as_source(candidates), scratch, options=options or ReadOptions())
            if "input" not in database.columns(staged.cases):
                raise TriageError(
                    "The candidates have no input, so they cannot be checked against what was seen. Add that column."
                )
            # As an update, so that a candidate that clashes with a known id is turned away and not an error.
            trial = Intake(
                staged,
                Request(update=True),
                state,
                before,
                self._folder,
                self._corpora,
                scratch,
                lent,
                self._snapshot_after,
            )
            event = trial.event("")
            joined = self._snapshot_after(
                changed(event, update=False, listed=True, held=None, unsealed=()), archived=True
            )
            own = joined.cases.rows_of_file(event.cases)
            refusals = _refusals(joined, before, own)
            suitable = [family for family in dict.fromkeys(joined.families[own].tolist()) if family not in refusals]
            chosen = _best_mix(joined, suitable, wanted)
            taken = np.flatnonzero(np.isin(joined.families[own], chosen))
            entry_id = ""
            if len(taken) and not dry_run:
                path = scratch / "chosen.parquet"
                query = f"""SELECT * REPLACE ((row_number() OVER (ORDER BY row) - 1)::INTEGER AS row) FROM {parquet(staged.cases)}
                            WHERE row IN (FROM picked) ORDER BY row"""
                with database.cursor({"picked": {"row": taken}}) as cursor:
                    write_parquet(cursor, query, path)
                subset, request = (
                    replace(staged, cases=path, case_count=len(taken)),
                    Request(listed=True, replenish=True),
                )
                entry_id = self._take_in(subset, request, scratch, reason, dry_run=False, confirm=None).id
            members: dict[int, list[str]] = {family: [] for family in (*refusals, *chosen)}
            for family, case_id in zip(joined.families[own].tolist(), joined.cases.ids_of(own), strict=True):
                members.get(family, []).append(case_id)
            turned_away = [TurnedAway(members[family], why) for family, why in refusals.items()]
            added = [case_id for family in chosen for case_id in members[family]]
            return Replenished(
                entry_id, len(chosen), added, turned_away, len(suitable) - len(chosen), max(0, owed - len(chosen))
            )


def _refusals(joined: Snapshot, before: Snapshot, own: Array) -> dict[int, str]:
    """Why a candidate's group is not independent, by family."""
    families, known = joined.families, np.zeros(joined.size, bool)
    known[joined.rows_from(before)] = True
    old, new = np.flatnonzero(known), np.sort(own[~known[own]])
    some_known = np.full(joined.size, -1)
    some_known[families[old]] = old
    found: dict[int, tuple[str, int]] = {}
    for row in own[some_known[families[own]] >= 0].tolist():
        twin = int(joined.cases.twins[row])
        why = ("its id is taken by {}", row) if known[row] else ("the same input as {}", twin) if known[twin] else None
        found.setdefault(families[row], why or ("linked by group or parents to {}", some_known[families[row]]))
    texts = joined.content.unsealed_texts(new)
    for others, pairs in (
        (old, near_duplicates(texts, joined.content.unsealed_texts(old))),
        (new, near_duplicates(texts)),
    ):
        for row, other, similarity in zip(
            new[pairs.first].tolist(), others[pairs.second].tolist(), pairs.similarity, strict=True
        ):
            if families[row] != families[other] and (known[other] or families[other] not in found):
                found.setdefault(families[row], (f"nearly the same as {{}} ({similarity:.0%} alike)", other))
    ids = joined.cases.ids_of(np.array([row for _, row in found.values()], np.int32))
    return {int(family): why.format(case_id) for (family, (why, _)), case_id in zip(found.items(), ids, strict=True)}


def _best_mix(joined: Snapshot, suitable: list[int], wanted: int) -> list[int]:
    """Greedily, the groups whose fields are most like what was lost and has not been replaced."""
    if len(suitable) <= wanted:
        return suitable
    content, families = Content(joined.corpus, joined.state, np.zeros(joined.size, bool), ()), joined.families
    share = 1 / np.bincount(families)[families]  # so that each group counts once
    missing = share * ((joined.boundary.held & joined.boundary.exposed) * 1.0 - replenished(joined))
    places = np.full(joined.size, -1)
    places[suitable] = np.arange(len(suitable))
    rows = np.flatnonzero(places[families] >= 0)
    needs: list[Array] = [np.zeros(1)]
    offers: list[Array] = [np.zeros((len(suitable), 1))]
    for name in (*content.fields, "reference"):
        if content.shape_of(name)[0] <= MOST_VALUES:
            codes, values = content.column(name).codes + 1, len(content.column(name).labels) + 1
            needs.append(np.bincount(codes, missing, values))
            cells = places[families[rows]] * values + codes[rows]
            offers.append(np.bincount(cells, share[rows], len(suitable) * values).reshape(-1, values))
    need, offer, chosen = np.concatenate(needs), np.hstack(offers), list[int]()
    sizes = np.square(offer).sum(axis=1)
    for _ in range(wanted):
        fit = 2 * offer @ need - sizes
        fit[chosen] = -np.inf
        chosen.append(int(fit.argmax()))
        need = need - offer[chosen[-1]]
    return [suitable[place] for place in chosen]
