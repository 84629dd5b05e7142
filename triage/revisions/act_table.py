"""Decisions as a NumPy table, so that a long list of them needs no loop, nor its entries read from the log."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from triage.log.packed import PackedList
from triage.log.state import Act
from triage.store.cases import CaseTable
from triage.store.database import Array
from triage.store.outputs import repeat_code

ANY = -1
# `act` is a decision's place in its list, and `position` is left for that of a result that it was made on.
# The columns from `run` to `entry` have the `text_code` of a text.
ACT = np.dtype(
    [(name, np.int32) for name in ("act", "position", "row", "view", "repeat")]
    + [(name, np.int64) for name in ("run", "metric", "author", "basis", "entry")]
    + [("score", float), ("passed", np.int8), ("unread", bool), ("is_format_1", bool)]
)


class ActTable(NamedTuple):
    records: Array  # one `ACT` for each decision
    views: list[tuple[str, ...]]  # the sets of imports that their authors had; `view` is a place here


@lru_cache(1024)
def text_code(text: str) -> int:
    """A number that stands for a text, in every process."""
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


def act_table(cases: CaseTable, acts: Sequence[Act], start: int = 0) -> ActTable:
    """The table of `acts[start:]`. The part for those that came from the cache is kept there too."""
    if not isinstance(acts, PackedList) or start >= acts.stored:
        return _table(cases, acts[start:], start, [])

    def make() -> list[Array]:
        records, views = _table(cases, acts[: acts.stored], 0, [])
        return [records, np.array([" ".join(view) for view in views], bytes)]

    stored, views = cases.folder.cached_arrays("acts", (cases.needed, acts.name), make)
    later = _table(cases, acts[acts.stored :], acts.stored, [tuple(view.decode().split()) for view in views])
    return ActTable(joined(stored[start:], later.records), later.views)


def joined(first: Array, second: Array) -> Array:
    """Two arrays of `ACT` as one. NumPy would copy them a column at a time, which takes ten times as long."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(ACT)


def _table(cases: CaseTable, acts: Sequence[Act], start: int, views: list[tuple[str, ...]]) -> ActTable:
    places = {view: place for place, view in enumerate(views)}
    shared = {id(act.imports): act.imports for act in acts}  # a view can be long, so each is hashed once
    by_identity = {identity: places.setdefault(view, len(places)) for identity, view in shared.items()}
    records = np.array([_record(act, by_identity[id(act.imports)]) for act in acts], ACT)
    records["act"] = np.arange(start, start + len(acts))
    records["row"] = cases.rows_of(act.change.case for act in acts)
    return ActTable(records, list(places))


def _record(act: Act, view: int) -> tuple[object, ...]:
    change, entry = act.change, act.entry
    repeat = repeat_code(change.repeat) if change.repeat else ANY
    texts = map(text_code, (change.run, change.name, entry.author, change.basis, entry.id))
    score = np.nan if change.score is None else change.score
    passed = ANY if change.passed is None else change.passed
    return 0, 0, 0, view, repeat, *texts, score, passed, change.unread, entry.format == 1
