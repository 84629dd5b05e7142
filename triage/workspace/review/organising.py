"""Tags, saved views, and the reviewer's place."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Unpack

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.errors import TriageError, UnknownNameError
from triage.files import replacing
from triage.log import events
from triage.model import View
from triage.workspace.aiming.aim import Scope
from triage.workspace.basis import Basis, Receipt, fields_of
from triage.workspace.decisions.trail import cases_in
from triage.workspace.review.picks import QUEUES
from triage.workspace.review.queues import Queues
from triage.workspace.revisions.selection import Selector


class TagRow(Struct, frozen=True):
    tag: str
    cases: int
    failures: dict[str, int]  # by run


class Tags(Basis, frozen=True, kw_only=True):
    runs: list[str]
    tags: list[TagRow]


class Place(Struct, frozen=True):
    view: View
    case_id: str


class Organising(Queues):
    def tags(self, **scope: Unpack[Scope]) -> Tags:
        """Each run's failure modes. A tag counts for the runs that fail its case, or the one run that it names."""
        aim = self._aim(**scope)
        snapshot, tagged = aim.snapshot, list(self._state().tags)
        cells: dict[str, set[tuple[int, int]]] = defaultdict(set)
        cases: dict[str, set[int]] = defaultdict(set)
        for (tag, _, run), row in zip(
            tagged, snapshot.cases.rows_of(case for _, case, _ in tagged).tolist(), strict=True
        ):
            if row >= 0 and aim.weights[row] > 0 and not snapshot.content.sealed[row]:
                lines = [snapshot.lines.get(run, -1)] if run else np.flatnonzero(aim.fails(aim.raw[:, row])).tolist()
                cells[tag].update((line, row) for line in lines)
                cases[tag].add(row)
        rows = [
            TagRow(tag, len(cases[tag]), {snapshot.names[line]: counts[line] for line in aim.order})
            for tag in sorted(cases, key=lambda tag: (-len(cases[tag]), tag))
            for counts in [Counter(line for line, _ in cells[tag])]
        ]
        return Tags(**fields_of(aim.basis), runs=[snapshot.names[line] for line in aim.order], tags=rows)

    def tag_names(self) -> list[str]:
        return Selector(self._snapshot()).values("tag")

    def rename_tag(self, old: str, new: str) -> Receipt:
        """Renaming to a tag that exists merges the two."""
        with self._writing():
            if old not in self.tag_names():
                raise UnknownNameError("tag", old, self.tag_names())
            if not new.strip():
                raise TriageError("Give the tag's new name.")
            return self._receipt(events.Retag(events.Typed.of(old), events.Typed.of(new.strip())))

    def queues(self) -> dict[str, str]:
        """The built-in queues and the saved views, each with what it holds."""
        saved = {
            name: " ".join(filter(None, [view.queue, *view.runs, view.where])) for name, view in self.views().items()
        }
        return {name: holds for name, (_, holds) in QUEUES.items()} | saved

    def views(self) -> dict[str, View]:
        return dict(self._state().views)

    def save_view(self, name: str, view: View) -> Receipt:
        if not name.strip() or name.strip() in QUEUES:
            raise TriageError("A view needs a name that no built-in queue has.")
        self.queue(view)
        return self._receipt(events.Bookmark(name.strip(), replace(view, where=""), events.typed(view.where)))

    def remove_view(self, name: str) -> Receipt:
        if name not in self.views():
            raise UnknownNameError("view", name, self.views())
        return self._receipt(events.Bookmark(name, None))

    def remember_place(self, place: Place) -> None:
        """Kept in the cache: losing it loses no decision."""
        with suppress(OSError), replacing(self._folder.cache / "place.json") as draft:
            draft.write_bytes(msgspec.json.encode(place))

    def resume(self) -> Place:
        """Where the last review stopped; or, if that leads nowhere now, the queue to start with."""
        with suppress(OSError, msgspec.DecodeError, TriageError):
            place = msgspec.json.decode((self._folder.cache / "place.json").read_bytes(), type=Place)
            self.queue(place.view)
            return place
        snapshot = self._snapshot()
        return Place(
            View("suspects" if len(snapshot.runs) > 2 and snapshot.corpus.results.having("output") else "failures"), ""
        )

    def cases_of(self, entry_id: str) -> list[str]:
        """The cases that an entry is about, or the one that it undoes."""
        history = self._read()[0]
        entry = history.find(entry_id)
        while isinstance(entry.event, events.Undo):
            entry = history.find(entry.event.target)
        return cases_in(entry)
