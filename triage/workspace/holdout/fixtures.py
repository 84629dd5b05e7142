"""Promoted cases as a file of fixtures, kept up with the log."""

from contextlib import suppress

import msgspec

from triage.files import replacing
from triage.log import events
from triage.log.entries import Entry
from triage.store.schema import FIELD
from triage.workspace.core import Core

_LEAVE_FIXTURES = frozenset({"issue", "confirm", "defer", "note", "tag", "untag", "override"})


class Fixtures(Core):
    def fixtures(self) -> list[dict[str, object]]:
        """The promoted cases as they are now, without those that are quarantined or redacted."""
        state = self._state()
        if not state.fixtures or self.is_empty():
            return []
        snapshot = self._snapshot()
        usable = (
            snapshot.marked(state.fixtures)
            & snapshot.diagnostic
            & ~snapshot.quarantined
            & ~snapshot.marked(state.redacted)
        )
        return [
            {
                "case_id": case["case_id"],
                "input": case["input"],
                "choices": case["choices"],
                "reference": case["reference"] or [],
                "fields": {
                    name: case[FIELD + name] for name in snapshot.content.fields if case[FIELD + name] is not None
                },
                "reason": entry.why,
                "lineage": {
                    "group": case["group"],
                    "parents": case["parents"] or [],
                    "was": "holdout" if snapshot.boundary.held[case["row"]] else "diagnostic",
                    "entry": entry.id,
                    "author": entry.author,
                    "time": entry.time,
                },
            }
            for case in snapshot.content.read(snapshot.content.cases(usable.nonzero()[0]), "place")
            for entry in [state.fixtures[case["case_id"]]]
        ]

    def _fixture_lines(self) -> bytes:
        return msgspec.json.Encoder().encode_lines(self.fixtures())

    def _sync_fixtures(self) -> None:
        if self._state().fixtures or self._folder.fixtures.exists():
            with replacing(self._folder.fixtures, self._folder.cache) as draft:
                draft.write_bytes(self._fixture_lines())

    def _record(self, event: events.Event, reason: str = "") -> Entry:
        with self._writing() as state:
            entry = super()._record(event, reason)
            changes = event.changes if isinstance(event, events.Decide) else None
            if changes is None or any(
                change.case in state.fixtures and change.action not in _LEAVE_FIXTURES for change in changes
            ):
                # The entry is safe, and the file is written again from the log next time.
                with suppress(OSError):
                    self._sync_fixtures()
        return entry
