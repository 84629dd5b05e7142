"""Freezing the draft, with a manifest that says what it is and what changed."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from triage.errors import DamagedError
from triage.files import replacing
from triage.log import events
from triage.store.database import texts
from triage.store.engine import ident, parquet, write_parquet
from triage.store.schema import FIELD
from triage.workspace.aim import aim_at
from triage.workspace.basis import Receipt
from triage.workspace.boundary import DIAGNOSTIC, ROLES
from triage.workspace.content import Content
from triage.workspace.core import need_reason
from triage.workspace.datasheet import SECTIONS, datasheet, section_key
from triage.workspace.fixtures import Fixtures
from triage.workspace.snapshot import Snapshot

CONTRACT = ("records", "sources", "inclusion", "groups", "label_policy", "split", "scorers", "lenses")
# Redaction may rewrite these, so the release's hash leaves them out.
UNHASHED = ("hash", "reason", "datasheet")


class Released(Struct, frozen=True):
    release: str
    hash: str
    time: str
    author: str
    reason: str
    changed: list[str]
    manifest: dict[str, Any]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def manifest_hash(manifest: Mapping[str, Any]) -> str:
    return digest({name: value for name, value in manifest.items() if name not in UNHASHED})[:32]


class Releasing(Fixtures):
    def release(self, reason: str) -> Released:
        """Freeze the draft. Its numbers stay the same whatever is imported or undone later."""
        need_reason(reason, "A release")
        with self._writing() as state, self._folder.scratch() as scratch:
            snapshot = self._snapshot(archived=True)
            records = self._folder.keep(_write_records(snapshot, scratch / "records.parquet"))
            scores = self._folder.keep(_write_scores(snapshot, scratch / "scores.parquet"))
            manifest = self._contract(snapshot, records)
            last = self._manifest(state.releases[-1][1]) if state.releases else {}
            alias = f"r{1 + max((int(release.alias[1:]) for _, release in state.releases), default=0)}"
            manifest |= {
                "release": alias,
                "follows": last.get("hash"),
                "changed": [part for part in CONTRACT if manifest[part] != last.get(part)],
                "heads": list(self.version()),
                "date": datetime.now(UTC).isoformat(timespec="seconds"),
                "author": self.author,
            }
            event = events.Release(manifest_hash(manifest), alias, scores, records, state.sections)
            self._write_release(event, manifest, reason, Snapshot(alias, state, state, self._corpora, archived=False))
            self._record(event, reason)
        return self.releases()[-1]

    def releases(self) -> list[Released]:
        return [
            Released(release.alias, release.hash, entry.time, entry.author, entry.why, manifest["changed"], manifest)
            for entry, release in self._state().releases
            for manifest in [self._manifest(release)]
        ]

    def _contract(self, snapshot: Snapshot, records: str) -> dict[str, Any]:
        history, state = self._read()
        splits = (move.entry.event for move in state.moves if move.how == "hold")
        rows = np.flatnonzero(snapshot.present)
        ((grouping,),) = snapshot.cases.database.rows(
            f"""SELECT sha256(string_agg(members, '' ORDER BY members)) FROM (
                    SELECT to_json(list(case_id ORDER BY case_id))::VARCHAR AS members
                    FROM {snapshot.cases.sql} JOIN codes USING (row) GROUP BY code)""",
            tables={"codes": {"row": rows, "code": snapshot.groups[rows]}},
        )
        scorers = {
            metric.name: {
                run.name: named or "as imported"
                for run, named in zip(snapshot.runs, snapshot.named_scorers(metric.name), strict=True)
                if named
            }
            or "as imported"
            for metric in snapshot.corpus.metrics.values()
            if metric.kind == "score"
        }
        lenses = {name: msgspec.json.decode(msgspec.json.encode(lens)) for name, lens in state.lenses.items()}
        return {
            "format": history.entries[-1].format,
            "records": self._records_summary(records),
            "sources": [msgspec.to_builtins(source) for item in state.imports for source in item.event.sources],
            "runs": snapshot.names,
            "inclusion": {
                "filter": state.policy.inclusion,
                "quarantined_left_out": int((snapshot.quarantined & snapshot.present).sum()),
            },
            "groups": {"count": len(np.unique(snapshot.groups[rows])), "sha256": grouping},
            "label_policy": state.policy.label_policy,
            "split": [
                {"procedure": "sha256(salt:group) mod d < n", "fraction": split.fraction, "salt": split.salt}
                if isinstance(split, events.Split)
                else {"procedure": "roles given at import"}
                for split in splits
            ],
            "scorers": scorers,
            "lenses": {"default": state.default_lens}
            | {"definitions": {name: lens | {"version": digest(lens)[:12]} for name, lens in lenses.items()}},
        }

    def _records_summary(self, records: str) -> dict[str, object]:
        query = f"SELECT count(*), sha256(coalesce(string_agg(digest, '' ORDER BY case_id), '')) FROM {parquet(self._folder.checked(records))}"
        return dict(zip(("count", "sha256"), self._corpora.database.rows(query)[0], strict=True))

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
        card = datasheet(self.name, snapshot, release.sections, facts).encode()
        manifest = manifest | {"hash": release.hash, "reason": reason, "datasheet": hashlib.sha256(card).hexdigest()}
        folder = self._folder.releases / release.hash
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in {
            "DATASHEET.md": card,
            "manifest.json": f"{json.dumps(manifest, indent=2)}\n".encode(),
        }.items():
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
            if folder.name not in releases:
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


def _write_records(snapshot: Snapshot, path: Path) -> Path:
    """A digest of each evaluated case, which does not depend on the order or format that it came in."""
    role = snapshot.boundary.role
    rows = np.flatnonzero(aim_at(snapshot, "overall").population | (snapshot.present & (role != DIAGNOSTIC)))
    content = Content(snapshot.corpus, snapshot.state, np.zeros(snapshot.size, bool), ())
    query, fields = content.cases(rows), sorted(content.fields)
    pairs = ", ".join(f"[${place}::VARCHAR, {ident(FIELD + name)}]" for place, name in enumerate(fields, 1))
    record = f"""json_array(case_id, input, choices, list_sort(list_distinct(reference)), "group", list_sort(parents),
                    {list(ROLES)}[role + 1], list_filter([{pairs}]::VARCHAR[][], lambda pair: pair[2] IS NOT NULL))"""
    with snapshot.cases.database.cursor(query.tables | {"roles": {"row": rows, "role": role[rows]}}) as cursor:
        cursor.execute(
            f"CREATE TEMP TABLE records AS SELECT case_id, sha256({record}::VARCHAR) AS digest FROM ({query.sql}) JOIN roles USING (row)",
            fields,
        )
        write_parquet(cursor, "FROM records ORDER BY case_id", path)
    return path


def _write_scores(snapshot: Snapshot, path: Path) -> Path:
    """The scores that differ from the imported ones, so that no later scorer or redaction can change them."""
    labels, cells, scores, kinds = [("", "")], [np.empty(0, np.int64)], [np.empty(0)], [np.empty(0, np.int64)]
    for metric in snapshot.corpus.metrics:
        for layer, changes in zip(("upstream", "local"), snapshot.adjustments(metric), strict=True):
            # Where a cell comes twice, the last counts.
            latest = len(changes.cells) - 1 - np.unique(changes.cells[::-1], return_index=True)[1]
            cells.append(changes.cells[latest])
            scores.append(changes.scores[latest])
            kinds.append(np.full(len(latest), len(labels)))
            labels.append((metric, layer))
    lines, rows = np.divmod(np.concatenate(cells), snapshot.size)
    metrics, layers = zip(*labels, strict=True)
    tables = {
        "changes": {"row": rows, "line": lines, "kind": np.concatenate(kinds), "score": np.concatenate(scores)},
        "kinds": {"kind": np.arange(len(labels)), "metric": texts(metrics), "layer": texts(layers)},
        "runs": {"line": np.arange(len(snapshot.runs)), "run": texts(list(snapshot.lines))},
    }
    query = f"""SELECT case_id, run::VARCHAR AS run, metric::VARCHAR AS metric, layer::VARCHAR AS layer, nullif(score, 'NaN'::DOUBLE) AS score
                FROM changes JOIN {snapshot.cases.sql} USING (row) JOIN kinds USING (kind) JOIN runs USING (line) ORDER BY ALL"""
    with snapshot.cases.database.cursor(tables) as cursor:
        write_parquet(cursor, query, path)
    return path
