"""Writing cases, results, the holdout and fixtures to files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from triage.errors import TriageError
from triage.features.export.flat import flat_results, with_results
from triage.features.export.own_columns import in_own_columns
from triage.features.export.safe_write import write_files, writing_safely
from triage.features.export.tables import ExportedTable, dataset_of, with_label_lists
from triage.features.holdout.fixtures import fixture_lines
from triage.features.imports.omissions import is_subset, remember_export
from triage.features.receipts import need_reason
from triage.features.review.queues import open_queue, view_named
from triage.files import replacing
from triage.filter_syntax import both, parse
from triage.formats import writers
from triage.log import events
from triage.model import Lens, View
from triage.records.export import Exported
from triage.records.scores import Scope
from triage.repository import Repository
from triage.revisions.content import Content
from triage.revisions.filters import Selector
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array
from triage.text import count
from triage.views import hints


def export(
    repo: Repository,
    to: str | Path,
    format: str = "",
    *,
    queue: str | View = "",
    runs: tuple[str, ...] = (),
    results: bool = False,
    own_columns: bool = False,
    force: bool = False,
    **scope: Unpack[Scope],
) -> Exported:
    """Choose the cases of a queue or a lens, leave out the sealed and redacted ones, and write the rest."""
    target = Path(to).expanduser()
    kind = writers.format_of(format, target, tables_only=results)
    if runs and not (queue or results):
        raise TriageError(f"A table of cases has no runs to choose from. {hints.ADD_QUEUE_OR_RESULTS}")
    if own_columns and (results or writers.is_harness(kind)):
        raise TriageError(
            "Your own columns can be kept only in a table of cases, not in results or a harness's format."
        )
    is_whole = own_columns and not (queue or scope.get("where") or scope.get("lens"))  # it replaces the user's file
    notes = []
    if queue:
        found = open_queue(repo, queue if isinstance(queue, View) else view_named(repo, queue, runs, **scope))
        evaluation, rows = found.evaluation, found.rows
        if "quarantined" not in (found.view.queue, *_asked_for(evaluation)):
            rows = rows[~evaluation.snapshot.quarantined[rows]]
    else:
        evaluation = _widened(evaluate(repo, *runs, **scope))
        rows = np.flatnonzero(evaluation.population)
        if is_whole:
            present, quarantined = evaluation.snapshot.present, evaluation.snapshot.quarantined
            rows = np.flatnonzero(present & ~quarantined)
            if number := np.count_nonzero(present & quarantined):
                notes.append(f"Left out {count(int(number), 'quarantined case')}.")
    snapshot = evaluation.snapshot
    sealed, redacted = ~snapshot.content.shows(rows), snapshot.marked(snapshot.state.redacted)[rows]
    left_out = {"sealed": int(sealed.sum()), "redacted": int((redacted & ~sealed).sum())}
    notes += [f"Left out {count(number, f'{why} case')}." for why, number in left_out.items() if number]
    if not len(rows := rows[~sealed & ~redacted]):
        remedy = hints.EXPORT_HOLDOUT if sealed.any() else "Widen the filter or the queue."
        raise TriageError(" ".join(["No case is left to export.", *notes, remedy]))
    if results:
        dataset = flat_results(snapshot, rows, [snapshot.run_index(run) for run in runs])
    else:
        weights = evaluation.weights[rows] if _weighs(evaluation.lens) and not is_whole else None
        dataset = dataset_of(snapshot, snapshot.content, rows, weights)
        if own_columns:
            dataset, lacking = in_own_columns(dataset, snapshot)
            notes += lacking
        elif queue and snapshot.runs and not writers.is_harness(kind) and found.view.queue != "audit":  # it is blind
            run_indexes = [snapshot.run_index(run) for run in found.view.runs] or list(range(len(snapshot.runs)))
            dataset = with_results(dataset, snapshot, rows, run_indexes, found.view.queue)
    paths = writers.paths_of(kind, target)
    with writing_safely(repo, paths, force):
        if not results:
            name = remember_export(repo.folder, snapshot, rows)
            dataset = replace(dataset, subset=name if dataset.beside or is_subset(snapshot, rows) else "")
        notes += write_table(repo, with_label_lists(dataset, snapshot), kind, target)
    return Exported([str(path) for path in paths], len(rows), snapshot.revision, notes)


def export_holdout(repo: Repository, to: str | Path, reason: str, format: str = "", *, force: bool = False) -> Exported:
    """Record that the holdout was exported, then write it. That is no exposure as long as nobody reads the file."""
    need_reason(reason, "Exporting the holdout")
    target = Path(to).expanduser()
    kind = writers.format_of(format, target)
    paths = writers.paths_of(kind, target)
    with repo.transaction():
        snapshot = repo.snapshot()
        rows = _sealed_rows(snapshot)
        dataset = dataset_of(snapshot, Content.unsealed(snapshot.corpus, snapshot.state), rows)
        with writing_safely(repo, paths, force):
            # First, so that no crash can leave a copy that the log does not know of.
            repo.record(events.HoldoutExported(len(rows)), reason)
            notes = write_table(repo, with_label_lists(dataset, snapshot), kind, target)
        remember_export(repo.folder, snapshot, rows)
    return Exported([str(path) for path in paths], len(rows), snapshot.revision, notes)


def export_fixtures(repo: Repository, to: str | Path, function: str = "", *, force: bool = False) -> Exported:
    """Write the fixtures' data, and their pytest module if there is none or a `function` is named.

    The module is the user's to edit, so a later export that names no function renews only the data.
    """
    data, module = writers.fixture_paths(Path(to).expanduser())
    lines = fixture_lines(repo)
    if not lines and not data.exists():
        raise TriageError(f"There are no fixtures yet. {hints.MAKE_FIXTURES}")
    contents = {data: lines}
    if function or not writers.runs_fixtures(module, data):
        contents[module] = writers.fixture_module(data, function).encode()
    write_files(repo, contents, force)
    return Exported([str(path) for path in contents], lines.count(b"\n"), "draft")


def write_table(repo: Repository, dataset: ExportedTable, kind: writers.Format, target: Path) -> list[str]:
    """Write the file or files, and return a note on anything that the format could not keep as it was."""
    with repo.database.cursor(dataset.query.tables) as cursor:
        if writers.is_harness(kind):
            writers.write_for_harness(cursor, dataset.for_harness(), dataset.fields, target, kind)
            return []
        with replacing(target) as draft:
            altered = writers.write_table(cursor, dataset.for_table(kind), draft, kind)
    note = (
        f"Put an apostrophe before {count(altered, 'value')} that a spreadsheet would run as a formula. "
        f"For exact values, export JSONL."
    )
    return [note] if altered else []


def _sealed_rows(snapshot: Snapshot) -> Array:
    rows = np.flatnonzero(snapshot.boundary.sealed & snapshot.present & ~snapshot.marked(snapshot.state.redacted))
    if not len(rows):
        raise TriageError(f"No case is sealed. {hints.SEAL_CASES}")
    return rows


def _weighs(lens: Lens) -> bool:
    return bool(lens.weights or lens.weight_field or lens.per_group or lens.mix)


def _asked_for(evaluation: Evaluation) -> Iterator[str]:
    selector = Selector(evaluation.snapshot)
    for term in parse(evaluation.where):
        if selector.mark(term) == "role":
            yield "roles"
        elif selector.mark(term) == "status" and term.operator == "=":
            yield from (value.lower() for value in term.values)


def _widened(evaluation: Evaluation) -> Evaluation:
    """The lens over the cases to export, which take in other roles and quarantined cases if the filter names them."""
    snapshot, asked = evaluation.snapshot, set(_asked_for(evaluation))
    chosen = evaluation.population & ~snapshot.quarantined
    if asked & {"roles", "exposed", "quarantined"}:
        rules = Selector(snapshot, strict=False).matches(both(snapshot.state.policy.inclusion, evaluation.lens.where))
        chosen = snapshot.present & rules & Selector(snapshot).matches(evaluation.where)
        if evaluation.lens.holdout:
            chosen &= snapshot.boundary.held
        if "quarantined" not in asked:
            chosen &= ~snapshot.quarantined
    return Evaluation(snapshot, evaluation.lens, evaluation.where, chosen)
