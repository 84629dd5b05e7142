"""Freezing the draft, with a manifest that says what it is and what changed."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from triage.errors import DamagedError
from triage.features.audit.uses import audits_to_keep
from triage.features.receipts import need_reason, record_with_receipt
from triage.features.releases.datasheet import datasheet, section_key
from triage.features.releases.manifest import CONTRACT, contract, manifest_hash, write_records, write_scores
from triage.files import replacing
from triage.log import events
from triage.log.entries import FORMAT, Entry
from triage.records.decisions import Receipt
from triage.records.releases import Released
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.views import receipt_text
from triage.views.datasheet import SECTIONS, release_facts


def create_release(repo: Repository, reason: str) -> Released:
    """Store the draft's records and scores, write the manifest and datasheet, then record the release."""
    need_reason(reason, "A release")
    with repo.transaction() as state, repo.folder.scratch() as scratch:
        snapshot = repo.snapshot(archived=True)
        records = repo.folder.keep(write_records(snapshot, scratch / "records.parquet"))
        scores = repo.folder.keep(write_scores(snapshot, scratch / "scores.parquet"))
        manifest = {"format": FORMAT} | contract(snapshot, repo.folder.checked(records))
        last = read_manifest(repo, state.releases[-1][1]) if state.releases else {}
        alias = f"r{1 + max((int(release.alias[1:]) for _, release in state.releases), default=0)}"
        manifest |= {
            "name": repo.name,
            "release": alias,
            "follows": last.get("hash"),
            "changed": [part for part in CONTRACT if not last or manifest[part] != last.get(part, manifest[part])],
            "heads": list(repo.version()),
            "date": datetime.now(UTC).isoformat(timespec="seconds"),
            "author": repo.author,
        }
        audits = audits_to_keep(repo.snapshot()) if state.audits else ()
        event = events.ReleaseFrozen(manifest_hash(manifest), alias, scores, records, state.sections, audits)
        _write_release(repo, event, manifest, reason, Snapshot(alias, state, state, repo.corpora, archived=False))
        return _release_record(repo, repo.record(event, reason), event)


def list_releases(repo: Repository) -> list[Released]:
    return [_release_record(repo, entry, release) for entry, release in repo.state().releases]


def _release_record(repo: Repository, entry: Entry, release: events.ReleaseFrozen) -> Released:
    manifest = read_manifest(repo, release)
    return Released(release.alias, release.hash, entry.time, entry.author, entry.why, manifest["changed"], manifest)


def read_manifest(repo: Repository, release: events.ReleaseFrozen) -> dict[str, Any]:
    """A release's manifest, checked against the hash in the log."""
    path = repo.folder.releases / release.hash / "manifest.json"
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    except (FileNotFoundError, msgspec.DecodeError, RecursionError):
        manifest = {}
    if manifest_hash(manifest) != release.hash:
        raise DamagedError(f"{path} is missing or was changed. Restore it from git or a backup.")
    return manifest


def _write_release(
    repo: Repository, release: events.ReleaseFrozen, manifest: dict[str, Any], reason: str, snapshot: Snapshot
) -> None:
    facts = release_facts(release.hash, manifest, reason)
    card = datasheet(manifest.get("name", repo.name), snapshot, release.sections, facts).encode()
    unhashed = {"hash": release.hash, "reason": reason, "datasheet": hashlib.sha256(card).hexdigest()}
    # These go first, where each line ends in a comma, so that a union of two redacted versions is still JSON.
    manifest = unhashed | {key: value for key, value in manifest.items() if key not in unhashed}
    folder = repo.folder.releases / release.hash
    folder.mkdir(parents=True, exist_ok=True)
    files = {"DATASHEET.md": card, "manifest.json": f"{json.dumps(manifest, indent=2)}\n".encode()}
    for name, content in files.items():
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            with replacing(folder / name, repo.folder.cache) as draft:
                draft.write_bytes(content)


def rewrite_releases(repo: Repository) -> None:
    """Rewrite each release's manifest and datasheet after a redaction."""
    releases = {release.hash: (entry, release) for entry, release in repo.state().releases}
    if releases and not (attributes := repo.folder.releases / ".gitattributes").exists():
        with replacing(attributes, repo.folder.cache) as draft:
            draft.write_bytes(b"*.md merge=union\n*.json merge=union\n")  # the next command writes both anew
    for entry, release in releases.values():
        state = repo.state_at(entry)
        snapshot = Snapshot(release.alias, state, state, repo.corpora, archived=False)
        _write_release(repo, release, read_manifest(repo, release), entry.why, snapshot)
    for folder in repo.folder.releases.glob("*"):
        if folder.is_dir() and folder.name not in releases:
            shutil.rmtree(folder)


def read_datasheet(repo: Repository, revision: str = "draft") -> str:
    """A release's datasheet as it was written, or a fresh one for the draft or the original."""
    if revision in ("draft", "original"):
        return datasheet(repo.name, repo.snapshot(revision), repo.state().sections, {})
    return (repo.folder.releases / repo.release_named(revision)[1].hash / "DATASHEET.md").read_text(encoding="utf-8")


def datasheet_sections(repo: Repository) -> dict[str, str]:
    return {key: str(repo.state().sections.get(key) or "") for key in SECTIONS}


def edit_datasheet(repo: Repository, sections: Mapping[str, str]) -> Receipt:
    """Record the sections whose text has changed."""
    with repo.transaction():
        old, new = datasheet_sections(repo), {section_key(name): text.strip() for name, text in sections.items()}
        if not (edits := {key: events.RedactableText.of(text) for key, text in new.items() if text != old[key]}):
            return Receipt("", receipt_text.NOTHING_CHANGED)
        return record_with_receipt(repo, events.DatasheetEdited(edits))
