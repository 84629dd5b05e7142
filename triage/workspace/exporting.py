"""Writing cases, results, the holdout and fixtures to files."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import numpy as np
from msgspec import Struct

from triage.errors import TriageError, UnknownNameError
from triage.files import replacing, sha256_of
from triage.formats.writing import TABLE_FORMATS, fixture_module, fixture_paths, write_table
from triage.log import events
from triage.model import OVERALL, View
from triage.store.database import Array
from triage.store.engine import ident
from triage.workspace.aim import Aim, Scope
from triage.workspace.content import Content, Query
from triage.workspace.core import need_reason
from triage.workspace.filters import parse
from triage.workspace.fixtures import Fixtures
from triage.workspace.queues import Queues
from triage.workspace.selection import Selector
from triage.workspace.tables import cases_table, field_names, results_table

HARNESSES = ("inspect", "lm-eval", "promptfoo")
BATCH = 10_000


class Exported(Struct, frozen=True):
    files: list[str]
    cases: int
    revision: str


class Exporting(Queues, Fixtures):
    def export(
        self,
        to: str | Path,
        format: str = "",
        *,
        queue: str | View = "",
        runs: tuple[str, ...] = (),
        results: bool = False,
        force: bool = False,
        **scope: Unpack[Scope],
    ) -> Exported:
        """The corrected cases, or with `results` every run's results on them. Sealed cases are left out.

        So are quarantined ones, unless the queue or filter asks for them. A lens adds its weights as a column.
        """
        if queue:
            found = self.queue(queue if isinstance(queue, View) else self.view(queue, runs, **scope))
            aim, rows = found._aim, found._rows
        else:
            aim = self._aim(**scope)
            asks = any(term.name in ("role", "status") for term in parse(aim.where))
            rows = np.flatnonzero(
                aim.snapshot.present & Selector(aim.snapshot).matches(aim.where) if asks else aim.population
            )
        rows = rows[~aim.snapshot.content.sealed[rows] & ~aim.snapshot.marked(aim.snapshot.state.redacted)[rows]]
        return self._export(aim, aim.snapshot.content, rows, Path(to), format, results, force)

    def export_holdout(self, to: str | Path, reason: str, format: str = "", *, force: bool = False) -> Exported:
        """The sealed cases, to run models on. It is logged, and is no exposure as long as nobody reads the file."""
        need_reason(reason, "Exporting the holdout")
        with self._writing():
            aim = self._aim(lens=OVERALL)
            snapshot = aim.snapshot
            rows = np.flatnonzero(
                snapshot.boundary.sealed & snapshot.present & ~snapshot.marked(snapshot.state.redacted)
            )
            unsealed = Content(snapshot.corpus, snapshot.state, np.zeros(snapshot.size, bool), ())
            return self._export(aim, unsealed, rows, Path(to), format, False, force, reason)

    def export_fixtures(self, to: str | Path, function: str = "", *, force: bool = False) -> Exported:
        """A JSONL file of the promoted cases, and a pytest module that runs them against `module:function`."""
        data, module = fixture_paths(Path(to))
        if not (lines := self._fixture_lines()):
            raise TriageError("There are no fixtures yet. Make some with `triage promote CASE`.")
        contents = {data: lines, module: fixture_module(data, function).encode()}
        with self._claiming(list(contents), force):
            for path, content in contents.items():
                with replacing(path) as draft:
                    draft.write_bytes(content)
        return Exported([str(data), str(module)], lines.count(b"\n"), "draft")

    def write_text(self, to: str | Path, text: str, *, force: bool = False) -> None:
        """Write a report, with the same care for existing files as an export."""
        with self._claiming([Path(to)], force), replacing(Path(to)) as draft:
            draft.write_bytes(text.encode())

    def _export(
        self,
        aim: Aim,
        content: Content,
        rows: Array,
        target: Path,
        format: str,
        results: bool,
        force: bool,
        reason: str = "",
    ) -> Exported:
        from triage.formats import datasets

        kind = (format or target.suffix.lstrip(".")).lower().replace("_", "-").replace("ndjson", "jsonl")
        if kind not in (*TABLE_FORMATS, *(() if results else HARNESSES)):
            raise UnknownNameError("format", kind, (*TABLE_FORMATS, *(() if results else HARNESSES)))
        if not len(rows):
            raise TriageError("No case is left to export. Widen the filter, or choose another queue.")
        weights = aim.weights[rows] if (aim.weights[aim.population] != 1).any() and not results else None
        query = results_table(aim.snapshot, rows) if results else _dataset(aim, content, rows, weights)
        paths = datasets.dataset_paths(kind, target) if kind in HARNESSES else [target]  # type: ignore[arg-type]
        with self._claiming(paths, force), self._corpora.database.cursor(query.tables) as cursor:
            if reason:
                self._record(events.Export(len(rows)), reason)
            fields = list(field_names(content, ["weight"] * (weights is not None)).values())
            if kind in HARNESSES:
                cursor.execute(f"FROM ({query.sql}) ORDER BY place")
                names = [column[0] for column in cursor.description]
                records = (
                    dict(zip(names, row, strict=True))
                    for batch in iter(lambda: cursor.fetchmany(BATCH), [])
                    for row in batch
                )
                cases = (
                    datasets.DatasetCase(
                        case_id=case["case_id"],
                        input=case["input"] or "",
                        choices=case["choices"],
                        reference=case["references"] or [],
                        group=case["group"],
                        fields={name: case[name] for name in fields if case[name] is not None},
                        weight=None if weights is None else case["weight"],
                    )
                    for case in records
                )
                datasets.write_dataset(kind, cases, target)  # type: ignore[arg-type]
            else:
                columns = (
                    "* EXCLUDE (place)"
                    if results
                    else _columns(aim, kind, [*fields, *["weight"] * (weights is not None)])
                )
                with replacing(target) as draft:
                    write_table(cursor, f"SELECT {columns} FROM ({query.sql}) ORDER BY place", draft, kind)
        return Exported([str(path) for path in paths], len(rows), aim.snapshot.revision)

    @contextmanager
    def _claiming(self, paths: Sequence[Path], force: bool) -> Iterator[None]:
        """Refuse to overwrite anything but what an earlier export wrote there, unchanged since."""

        def mark(path: Path) -> Path:
            return (
                self._folder.cache
                / f"exported-{hashlib.sha256(f'{path.resolve()!a}{sha256_of(path)}'.encode()).hexdigest()[:32]}"
            )

        for path in paths:
            if path.name == "-" or path.is_symlink() or (path.exists() and not path.is_file()):
                raise TriageError(f"{path} is not a plain file. Give the name of a file to write.")
            if path.resolve().is_relative_to(self.path.resolve()):
                raise TriageError(f"{path} is inside the workspace. Write it somewhere else.")
            if path.exists() and not force and not mark(path).exists():
                raise TriageError(
                    f"{path} exists, and is not as triage wrote it. Choose another name, or overwrite it with --force."
                )
            path.parent.mkdir(parents=True, exist_ok=True)
        yield
        for path in paths:
            mark(path).touch()


def _dataset(aim: Aim, content: Content, rows: Array, weights: Array | None) -> Query:
    if weights is None:
        return cases_table(aim.snapshot, content, rows)
    query = cases_table(aim.snapshot, content, rows, ["weight"])
    tables = query.tables | {"weights": {"place": np.arange(len(rows)), "weight": weights}}
    return Query(f"FROM ({query.sql}) JOIN weights USING (place)", tables)


def _columns(aim: Aim, kind: str, own: list[str]) -> str:
    """The columns that the import had, in a form that imports again."""
    snapshot = aim.snapshot
    several = """CASE WHEN len("references") > 1 THEN to_json("references"){} END AS reference"""
    reference = several.format(" ELSE to_json(reference)" if kind == "jsonl" else "::VARCHAR ELSE reference")
    had = {
        *snapshot.cases.columns,
        *["group"] * (aim.groups is not None),
        *["reference"] * bool(snapshot.state.corrections),
    }
    had |= {"role"} if snapshot.boundary.role.any() else set()
    names = [name for name in ("case_id", "input", "choices", "reference", "group", "parents", "role") if name in had]
    return ", ".join([*(reference if name == "reference" else ident(name) for name in names), *map(ident, own)])
