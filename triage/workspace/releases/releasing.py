"""Freezing the draft, with a manifest that says what it is and what changed."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from triage.errors import DamagedError
from triage.files import replacing
from triage.log import events
from triage.log.entries import FORMAT, Entry
from triage.workspace.basis import Receipt
from triage.workspace.core import need_reason
from triage.workspace.holdout.fixtures import Fixtures
from triage.workspace.releases.datasheet import SECTIONS, datasheet, section_key
from triage.workspace.releases.manifest import CONTRACT, contract, manifest_hash, write_records, write_scores
from triage.workspace.revisions.snapshot import Snapshot


class Released(Struct, frozen=True):
    release: str
    hash: str
    time: str
    author: str
    reason: str
    changed: list[str]
    manifest: dict[str, Any]


class Releasing(Fixtures):
    def release(self, reason: str) -> Released:
        """Freeze the draft. Its numbers stay the same whatever is imported or undone later."""
        need_reason(reason, "A release")
        with self._writing() as state, self._folder.scratch() as scratch:
            snapshot = self._snapshot(archived=True)
            records = self._folder.keep(write_records(snapshot, scratch / "records.parquet"))
            scores = self._folder.keep(write_scores(snapshot, scratch / "scores.parquet"))
            manifest = {"format": FORMAT} | contract(snapshot, self._folder.checked(records))
            last = self._manifest(state.releases[-1][1]) if state.releases else {}
            alias = f"r{1 + max((int(release.alias[1:]) for _, release in state.releases), default=0)}"
            manifest |= {
                "name": self.name,
                "release": alias,
                "follows": last.get("hash"),
                "changed": [part for part in CONTRACT if manifest[part] != last.get(part)],
                "heads": list(self.version()),
                "date": datetime.now(UTC).isoformat(timespec="seconds"),
                "author": self.author,
            }
            event = events.Release(manifest_hash(manifest), alias, scores, records, state.sections)
            self._write_release(event, manifest, reason, Snapshot(alias, state, state, self._corpora, archived=False))
            return self._released(self._record(event, reason), event)

    def releases(self) -> list[Released]:
        return [self._released(entry, release) for entry, release in self._state().releases]

    def _released(self, entry: Entry, release: events.Release) -> Released:
        manifest = self._manifest(release)
        return Released(release.alias, release.hash, entry.time, entry.author, entry.why, manifest["changed"], manifest)

    def _manifest(self, release: events.Release) -> dict[str, Any]:
        path = self._folder.releases / release.hash / "manifest.json"
        try:
            manifest = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        except (FileNotFoundError, msgspec.DecodeError, RecursionError):
            manifest = {}
        if manifest_hash(manifest) != release.hash:
            raise DamagedError(f"{path} is missing or was changed. Restore it from git or a backup.")
        return manifest

    def _write_release(
        self, release: events.Release, manifest: dict[str, Any], reason: str, snapshot: Snapshot
    ) -> None:
        facts = {
            "Release": release.hash,
            "Date": manifest["date"],
            "Reason": reason,
            "Label policy": manifest["label_policy"],
        }
        facts |= {"Records (SHA-256)": manifest["records"]["sha256"], "Changed": ", ".join(manifest["changed"])}
        card = datasheet(manifest.get("name", self.name), snapshot, release.sections, facts).encode()
        manifest = manifest | {"hash": release.hash, "reason": reason, "datasheet": hashlib.sha256(card).hexdigest()}
        folder = self._folder.releases / release.hash
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in {
            "DATASHEET.md": card,
            "manifest.json": f"{json.dumps(manifest, indent=2)}\n".encode(),
        }.items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != content:
                with replacing(folder / name, self._folder.cache) as draft:
                    draft.write_bytes(content)

    def _write_datasheets(self) -> None:
        """Again, from the log and data as redaction has left them."""
        releases = {release.hash: (entry, release) for entry, release in self._state().releases}
        for entry, release in releases.values():
            state = self._state_at(entry)
            self._write_release(
                release,
                self._manifest(release),
                entry.why,
                Snapshot(release.alias, state, state, self._corpora, archived=False),
            )
        for folder in self._folder.releases.glob("*"):
            if folder.is_dir() and folder.name not in releases:
                shutil.rmtree(folder)

    def datasheet(self, revision: str = "draft") -> str:
        if revision in ("draft", "original"):
            return datasheet(self.name, self._snapshot(revision), self._state().sections, {})
        return (self._folder.releases / self._release(revision)[1].hash / "DATASHEET.md").read_text(encoding="utf-8")

    def datasheet_sections(self) -> dict[str, str]:
        """The team's own text."""
        return {key: str(self._state().sections.get(key) or "") for key in SECTIONS}

    def describe(self, sections: Mapping[str, str]) -> Receipt:
        """Set the text of datasheet sections: motivation, collection, uses or limits."""
        with self._writing():
            old, new = self.datasheet_sections(), {section_key(name): text.strip() for name, text in sections.items()}
            if not (edits := {key: events.Typed.of(text) for key, text in new.items() if text != old[key]}):
                return Receipt("", "Nothing changed.")
            return self._receipt(events.Describe(edits))
