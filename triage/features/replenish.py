"""Replacing exposed holdout groups with independent new ones."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from triage.analysis.components import merged
from triage.analysis.near import near_duplicates
from triage.arrays import unique
from triage.errors import TriageError
from triage.features.holdout.splits import groups_owed, replenished
from triage.features.imports.intake import ImportRequest
from triage.features.imports.pipeline import import_staged
from triage.log.events import FilesImported
from triage.model import ReadOptions, TableSource
from triage.records.holdout import Replenished, TurnedAway
from triage.repository import Repository
from triage.revisions.content import Content
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.store.engine import parquet, write_parquet
from triage.views import hints, leak_text

if TYPE_CHECKING:
    from triage.formats.staged import Staged


MOST_VALUES = 200  # of a field whose mix is matched
Refusal = tuple[int, str, int]  # a candidate's row, why, and the row of the case that the reason names


def replenish(
    repo: Repository,
    candidates: TableSource | str,
    reason: str = "",
    *,
    groups: int | None = None,
    options: ReadOptions | None = None,
    dry_run: bool = False,
) -> Replenished:
    """Turn away candidates that are tied to known cases, and import the best of the rest into the holdout."""
    with repo.transaction(dry_run), repo.folder.scratch() as scratch, ExitStack() as lent:
        before = repo.snapshot(archived=True)
        owed = groups_owed(before)
        if (wanted := owed if groups is None else groups) <= 0:
            raise TriageError(f"No exposed holdout group is waiting to be replaced. {hints.SAY_HOW_MANY_GROUPS}")
        staged = _staged_candidates(repo, candidates, options or ReadOptions(), scratch)
        joined, offered = _with_candidates(repo, staged, lent)
        members: dict[int, list[str]] = defaultdict(list)
        for family, case_id in zip(joined.families[offered].tolist(), joined.cases.ids_of(offered), strict=True):
            members[family].append(case_id)
        refusals = _refusals(joined, before, offered)
        suitable = [family for family in members if family not in refusals]
        chosen = _best_mix(joined, offered, suitable, wanted)
        taken = np.flatnonzero(np.isin(joined.families[offered], chosen))
        return Replenished(
            id=_import_held(repo, staged, taken, scratch, reason) if chosen and not dry_run else "",
            groups=len(chosen),
            cases=[case_id for family in chosen for case_id in members[family]],
            turned_away=[TurnedAway(ids, refusals[family]) for family, ids in members.items() if family in refusals],
            spare=len(suitable) - len(chosen),
            owed=max(0, owed - len(chosen)),
        )


def _staged_candidates(
    repo: Repository, candidates: TableSource | str, options: ReadOptions, scratch: Path
) -> "Staged":
    from triage.formats.stage import stage
    from triage.formats.tables import as_source

    with repo.database.apart(scratch) as cursor:
        staged = stage(cursor, [], as_source(candidates), scratch, options=options)
    if "input" not in repo.database.columns(staged.cases):
        raise TriageError(
            "The candidates have no input, so they cannot be checked against what was seen. Add that column."
        )
    return staged


def _with_candidates(repo: Repository, staged: "Staged", lent: ExitStack) -> tuple[Snapshot, Array]:
    """The draft as it would be with every candidate in it, and their rows there."""
    name = lent.enter_context(repo.folder.lend(staged.cases))
    joined = repo.preview(FilesImported(name, staged.case_count, (), "", listed=True), archived=True)
    return joined, joined.cases.rows_of_file(name)


def _import_held(repo: Repository, staged: "Staged", taken: Array, scratch: Path, reason: str) -> str:
    path = scratch / "chosen.parquet"
    query = f"""SELECT * REPLACE ((row_number() OVER (ORDER BY row) - 1)::INTEGER AS row)
                FROM {parquet(staged.cases)} WHERE row IN (FROM picked) ORDER BY row"""
    with repo.database.cursor({"picked": {"row": taken}}) as cursor:
        write_parquet(cursor, query, path)
    subset, request = replace(staged, cases=path, case_count=len(taken)), ImportRequest(listed=True, replenish=True)
    return import_staged(repo, subset, request, scratch, reason, dry_run=False, confirm=None).id


def _refusals(joined: Snapshot, before: Snapshot, offered: Array) -> dict[int, str]:
    """Why a candidate's group is not independent, by family."""
    families, known = joined.families, np.zeros(joined.size, bool)
    known[joined.rows_from(before)] = True
    new = unique(offered[~known[offered]])
    texts = joined.content.unsealed_texts(new)
    found: dict[int, tuple[str, int]] = {}
    for row, why, other in chain(_tied(joined, known, offered), _like_known(joined, known, new, texts)):
        found.setdefault(int(families[row]), (why, other))
    fit = ~np.isin(families[new], list(found))
    for row, other in _like_earlier(families, new[fit], list(compress(texts, fit))):
        found[int(families[row])] = leak_text.LIKE_CANDIDATE, other
    ids = joined.cases.ids_of(np.array([row for _, row in found.values()], np.int32))
    return {family: why.format(case_id) for (family, (why, _)), case_id in zip(found.items(), ids, strict=True)}


def _tied(joined: Snapshot, known: Array, offered: Array) -> Iterator[Refusal]:
    families, twins = joined.families, joined.cases.twins
    yield from ((row, leak_text.ID_TAKEN, row) for row in offered[known[offered]])
    yield from ((row, leak_text.SAME_INPUT, twins[row]) for row in offered[known[twins[offered]]])
    relative = np.full(joined.size, -1)
    relative[families[known]] = np.flatnonzero(known)
    linked = offered[relative[families[offered]] >= 0]
    yield from ((row, leak_text.LINKED, relative[families[row]]) for row in linked)


def _like_known(joined: Snapshot, known: Array, new: Array, texts: list[str]) -> Iterator[Refusal]:
    old = np.flatnonzero(known)
    pairs = near_duplicates(texts, joined.content.unsealed_texts(old))
    for row, other, similarity in zip(new[pairs.first], old[pairs.second], pairs.similarity, strict=True):
        yield row, leak_text.like_known(similarity), other
    yield from ((row, leak_text.NO_INPUT, row) for row, text in zip(new, texts, strict=True) if not text.strip())


def _like_earlier(families: Array, rows: Array, texts: list[str]) -> Iterator[tuple[int, int]]:
    """Of candidate groups that are alike, even through others, only the first stays. Each other row, with its row."""
    pairs = near_duplicates(texts)
    crowds = merged(families, rows[pairs.first], rows[pairs.second])
    first: dict[int, int] = {}
    for row in rows.tolist():
        if families[kept := first.setdefault(crowds[row], row)] != families[row]:
            yield row, kept


def _best_mix(joined: Snapshot, offered: Array, suitable: list[int], wanted: int) -> list[int]:
    """Greedily, the groups whose fields are most like what was lost and has not been replaced."""
    if len(suitable) <= wanted:
        return suitable
    from scipy.sparse import csr_array, hstack

    content, families = Content.unsealed(joined.corpus, joined.state), joined.families
    share = 1 / np.bincount(families)[families]  # so that each group counts once
    missing = _missing(joined, offered, share, wanted)
    places = np.full(joined.size, -1)
    places[suitable] = np.arange(len(suitable))
    rows = np.flatnonzero(places[families] >= 0)
    needs, offers = [np.zeros(1)], [csr_array((len(suitable), 1))]
    for name in (*content.fields, "reference"):
        if content.shape_of(name)[0] <= MOST_VALUES:
            codes, values = content.column(name).codes + 1, len(content.column(name).labels) + 1
            needs.append(np.bincount(codes, missing, values).astype(float))
            offers.append(csr_array((share[rows], (places[families[rows]], codes[rows])), (len(suitable), values)))
    need, offer, chosen = np.concatenate(needs), hstack(offers, format="csr"), list[int]()
    sizes = offer.power(2).sum(axis=1)
    for _ in range(wanted):
        best = int((2 * (offer @ need) - sizes).argmax())  # what most shortens the distance to the need
        chosen.append(suitable[best])
        need, sizes[best] = need - offer[[best]].toarray()[0], np.inf
    return chosen


def _missing(joined: Snapshot, offered: Array, share: Array, wanted: int) -> Array:
    """How much of each case the new groups should stand in for. It sums to `wanted`."""
    boundary, added = joined.boundary, replenished(joined)
    missing = share * (boundary.held & boundary.exposed) - share * added
    if (owed := missing.sum()) >= wanted:
        scaled: Array = missing * wanted / owed
        return scaled
    # Groups beyond the debt follow the mix of the whole holdout, or else of the dataset.
    usual = share * (boundary.held & ~added if (boundary.held & ~added).any() else joined.present)
    usual[offered] = 0
    topped_up: Array = missing + usual * (wanted - owed) / (usual.sum() or 1)
    return topped_up
