"""The results of an import, one row for each run, case and repeat."""

from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from triage import limits
from triage.arrays import unique
from triage.errors import InputError, TriageError
from triage.formats.staging.cases import Cases
from triage.formats.staging.checks import JOIN_IDS
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.extras import Extras
from triage.formats.staging.groups import grouped, numbered
from triage.formats.staging.layout import Layout
from triage.formats.staging.repeats import are_samples, order_within
from triage.formats.staging.rows import Rows, repeat_cell, result_cells, where_present
from triage.formats.staging.runs import RunNumbers
from triage.formats.staging.sql import arrays, beside, first_row, row_bytes, union
from triage.store.engine import ident, select, streamed, write_parquet
from triage.store.schema import DETAIL, METRIC
from triage.text import one_line


class _Part(Struct, frozen=True):
    """A long table, or one run's columns of a wide one."""

    layout: Layout
    run: str
    roles: dict[str, SourceColumn]
    extras: dict[str, SourceColumn]
    span: slice  # its rows' positions in the import
    runs: NDArray[np.int16]  # for each row
    present: slice | NDArray[np.int64]  # the rows that hold a result
    samples: NDArray[np.int32] | None = None  # each row's repeat, where only their order tells them apart


def write_results(
    rows: Rows,
    extras: Extras,
    cases: Cases,
    runs: RunNumbers,
    path: Path,
    by_order: bool,
    notes: list[str],
    writing_cases: Future[None],
) -> int:
    """Write the file, and count its rows. `by_order` says that a case's rows are its repeats."""
    if len(runs.names) * cases.count > limits.CELLS:
        raise TriageError(
            f"{len(runs.names):,} runs by {cases.count:,} cases is over the limit of {limits.CELLS:,}. "
            "Check that runs share their case ids, or use a workspace for each suite."
        )
    parts = _parts(rows, runs)
    total, has_twice = _count(_keys(rows, parts, cases))
    joins = has_twice and _are_outputs_and_scores(rows, parts, extras, cases)
    if joins:
        total, has_twice = len(unique(_keys(rows, parts, cases))), False
        notes.append("Joined the scores to their outputs.")
    if has_twice:
        parts = [_with_samples(part, extras, cases, by_order) for part in parts]
        if _count(_keys(rows, parts, cases))[1]:
            raise _duplicate(rows, parts, _keys(rows, parts, cases), cases.count, runs)
        notes.append("Took the rows that share a run and a case for repeats of it.")
    names = ["row", "run", *(["repeat"] if has_twice else rows.roles(["repeat"])), *rows.roles(("output", "error"))]
    names += [METRIC + metric.name for metric in extras.metrics()]
    details = [name for name, extra in extras.by_name.items() if extra.kind == DETAIL]
    names += [DETAIL + name for name in dict.fromkeys([*rows.roles(["transcript"]), *details])]
    selects = [_written(part, extras, cases) for part in parts]
    query = select({name: ident(name) for name in names}, union(selects))
    if joins:
        query = _joined(names, parts, selects)
    size = row_bytes(rows.connection, union(selects[:1]))
    streamed(rows.connection, partial(write_parquet, rows.connection, query, path), total, size, [writing_cases])
    return total


def _parts(rows: Rows, runs: RunNumbers) -> list[_Part]:
    parts = []
    for layout, start in zip(rows.layouts, rows.starts, strict=False):
        span = slice(start, start + len(layout.table))
        for run, roles, extras in [] if layout.is_cases else layout.parts():
            present: slice | NDArray[np.int64] = slice(None)
            if where := where_present(layout, run):
                (present,) = arrays(rows.connection, f"SELECT rowid FROM {layout.table.stored}{where}")
            parts.append(_Part(layout, run, roles, extras, span, runs.of_rows(layout, run), present))
    return parts


def _written(part: _Part, extras: Extras, cases: Cases) -> tuple[dict[str, str], str]:
    """A part's cells and their source. Numbers come from arrays, and text straight from the table."""
    layout = part.layout
    numbers: dict[str, NDArray[Any]] = {"row": cases.versions[part.span], "run": part.runs}
    numbers |= extras.metric_values(layout, part.extras)
    cells = {name: ident(name) for name in numbers} | {"run": "run::INTEGER"}
    if part.samples is not None:
        numbers["sample_number"], cells["repeat"] = part.samples, "sample_number::VARCHAR"
    cells |= result_cells(layout, part.roles) | extras.detail_cells(part.extras)
    return cells, beside(layout.table.connection, numbers, layout.table.stored) + where_present(layout, part.run)


def _has_text(part: _Part) -> bool:
    return "output" in part.roles or "transcript" in part.roles


def _are_outputs_and_scores(rows: Rows, parts: list[_Part], extras: Extras, cases: Cases) -> bool:
    """Whether results come twice only as an output without a score in one table, and its score in another."""
    outputs, scores = ([part for part in parts if _has_text(part) == has_text] for has_text in (True, False))
    if not outputs or not scores or any((cases.versions[one.span] != cases.firsts[one.span]).any() for one in parts):
        return False
    kinds = {metric.name for metric in extras.metrics() if metric.kind == "score"}

    def is_scored(part: _Part) -> bool:
        values = extras.metric_values(part.layout, part.extras)
        return any(METRIC + name in values and not np.isnan(values[METRIC + name]).all() for name in kinds)

    firsts = [part for part in outputs if not is_scored(part)]
    if not firsts or not all(map(is_scored, scores)):
        return False
    seconds = [*scores, *filter(is_scored, outputs)]
    return not any(_count(_keys(rows, some, cases))[1] for some in (outputs, seconds))


def _joined(names: list[str], parts: list[_Part], selects: list[tuple[dict[str, str], str]]) -> str:
    """One row for each result. Where an output and its score both have a column, the output's counts."""
    sides = [
        (cells | {"side": str(int(not _has_text(part)))}, source)
        for part, (cells, source) in zip(parts, selects, strict=True)
    ]
    keys = [name for name in names if name in ("row", "run", "repeat")]
    cells = {name: ident(name) if name in keys else f"arg_min({ident(name)}, side)" for name in names}
    if "error" in cells:  # a judge's error is not the run's
        cells["error"] = "arg_min_null(error, side)"
    return f"{select(cells, union(sides))} GROUP BY {', '.join(keys)} ORDER BY {', '.join(keys)}"


def _count(keys: NDArray[Any]) -> tuple[int, bool]:
    """How many results there are, and whether two are for one run, case and repeat. It sorts `keys`."""
    if (keys[1:] > keys[:-1]).all():
        return len(keys), False
    keys.sort()
    return len(keys), bool((keys[1:] == keys[:-1]).any())


def _with_samples(part: _Part, extras: Extras, cases: Cases, by_order: bool) -> _Part:
    """Number the rows of each run and case, if they are samples."""
    firsts = cases.firsts[part.span]
    keys = part.runs * np.int32(cases.count) + firsts
    if "repeat" in part.roles:
        return part
    differing = [column for name, column in part.extras.items() if extras.by_name[name].differs and name != extras.main]
    is_one_version = (cases.versions[part.span] == firsts).all()
    if by_order or (is_one_version and are_samples(part.layout, differing, keys)):
        return replace(part, samples=order_within(keys))
    return part


def _keys(rows: Rows, parts: list[_Part], cases: Cases) -> NDArray[Any]:
    """Each result's cell in the grid of runs by cases, plus `limits.CELLS` times the number of its repeat."""
    keys = [part.runs * np.int32(cases.count) + cases.firsts[part.span] for part in parts]
    keys = [
        key if part.samples is None else key + (part.samples - 1) * np.int64(limits.CELLS)
        for key, part in zip(keys, parts, strict=True)
    ]
    if rows.roles(["repeat"]):
        cells = rows.cases(lambda layout, _: {"repeat": repeat_cell(layout.roles)})
        repeats = numbered(rows.connection, grouped(rows.connection, ["repeat"], cells), rows.starts[-1])
        keys = [key + repeats[part.span] * np.int64(limits.CELLS) for key, part in zip(keys, parts, strict=True)]
    return np.concatenate([key[part.present] for key, part in zip(keys, parts, strict=True)])


def _duplicate(rows: Rows, parts: list[_Part], keys: NDArray[Any], case_count: int, runs: RunNumbers) -> InputError:
    positions = np.concatenate([np.arange(part.span.start, part.span.stop)[part.present] for part in parts])
    _, firsts, uses = np.unique(keys, return_index=True, return_counts=True)
    key = keys[firsts[uses > 1].min()]
    first, second = positions[keys == key][:2].tolist()
    run = runs.names[key % limits.CELLS // case_count]
    (case,) = first_row(rows.connection, f"SELECT case_id FROM {rows.cases()} WHERE position = {first}")
    problem = f"Run {one_line(run, 80)} has case {one_line(case, 80)} twice: also at {rows.place(first, second)}."
    remedy = "Remove one, or give each its own repeat."
    if not rows.roles(["repeat"]):
        remedy = "Remove one, or name the column that tells them apart with --map repeat=COLUMN or --map run=COLUMN."
        remedy += " If they are samples of one case, use --map repeat=order."
    return rows.fault(second, problem, f"{remedy} {JOIN_IDS}")
