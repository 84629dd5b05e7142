"""A table with one row for each message, gathered into one row for each conversation."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from triage.formats import names
from triage.formats.readers.table import Table, load_records
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.sql import first_row
from triage.formats.staging.totals import leave_out_bare_totals
from triage.text import count, listed
from triage.transcript import is_conversation, literal_in

_PARTS = {
    "role": ("role", "speaker", "sender", "from"),
    "content": ("content", "text", "message", "value", "utterance"),
    "tool_calls": ("tool_calls", "function_call"),
    "tool_call_id": ("tool_call_id", "call_id", "tool_use_id"),
    "name": ("tool_name", "tool", "function_name", "name"),
    "arguments": ("arguments", "tool_args", "tool_arguments", "tool_input", "args"),
    "is_error": ("is_error",),
}
_CONVERSATION = re.compile(r"(conv(ersation)?|session|thread|chat|dialog(ue)?|trace|trajectory|episode)(_?id)?")
_ORDER = re.compile(r"(turn|step|message|msg)(_(index|idx|number|num|no|id))?|position|seq(uence)?|order")
_TIMES = ("timestamp", "created_at", "time")
_KEY_ROLES = ("case_id", "run", "repeat")
_BATCH = 2048


def as_conversations(table: Table, mapping: ColumnMapping, scratch: Path) -> Table:
    """The table with a row for each conversation, if its rows are messages; else the table itself.

    Messages that each have an answer or a score of their own are cases, and stay rows.
    """
    cells = {name: f"nullif(c{index}, '')" for index, name in enumerate(table.columns)}
    mapped = {name for wanted in mapping.values() for name in wanted}
    found = {part: next((one for one in usual if one in cells), "") for part, usual in _PARTS.items()}
    parts = {part: name for part, name in found.items() if name and name not in mapped}
    if not {"role", "content"} <= parts.keys() or not _has_speakers(table, cells[parts["role"]]):
        return table
    leave_out_bare_totals(table, cells[parts["role"]])
    if not (keys := _keys(table, cells, mapping)):
        return table
    key, others = ", ".join(cells[name] for name in keys), [name for name in cells if name not in parts.values()]
    spreads = ", ".join(f"count(DISTINCT {cells[name]}) > 1" for name in others)
    varies = first_row(
        table.connection, f"SELECT bool_or(COLUMNS(*)) FROM (SELECT {spreads} FROM {table.stored} GROUP BY {key})"
    )
    varying = [name for name, differs in zip(others, varies, strict=True) if differs]
    answers = mapped.union(*(names.ROLES[role] for role in ("output", "reference", "repeat")))
    answers.difference_update(mapping.get("ignore", ()))
    if any(name in answers or names.is_score(name) or names.is_prediction(name) for name in varying):
        return table

    order = next((name for name in varying if _ORDER.fullmatch(name) and _is_whole(table, cells[name], "BIGINT")), "")
    if order:
        _refuse_merged(table, key, cells[order], cells[parts["role"]], order)
    time = next((name for name in varying if name in _TIMES and _is_whole(table, cells[name], "TIMESTAMPTZ")), "")
    place = f"{cells[order]}::DOUBLE, " if order else f"{cells[time]}::TIMESTAMPTZ, " if time else ""
    kept = {name: header for name, header in zip(cells, table.headers, strict=True) if name in others}
    kept = {name: header for name, header in kept.items() if name not in varying or name in mapped}
    if "case_id" not in mapping and set(keys).isdisjoint(names.ROLES["case_id"]):
        kept |= {name: "case_id" for name in keys[:1] if name not in mapped}
    query = f"""SELECT min(rowid) OVER (PARTITION BY {key}) AS first, {", ".join(cells.values())}
                FROM {table.stored} ORDER BY first, {place}rowid"""
    gathered = load_records(table.connection, table.name, _records(table, query, parts, kept), scratch, table.unit)
    gathered.decimal, gathered.has_nulls = table.decimal, table.has_nulls
    gathered.notes = [
        *table.notes,
        f"Gathered the messages of {table.name} into {count(len(gathered), 'conversation')}.",
    ]
    if left_out := [name for name in varying if name not in (order or time, *kept)]:
        gathered.notes.append(f"Left out what differs from message to message: {listed(left_out)}.")
    table.drop()
    return gathered


def _refuse_merged(table: Table, key: str, place: str, role: str, order: str) -> None:
    """A user who speaks twice at one place shows that the rows are of two conversations."""
    query = f"""SELECT max(rowid) FROM {table.stored} WHERE lower({role}) IN ('user', 'human', 'customer')
                GROUP BY {key}, {place} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"""
    if twice := table.connection.execute(query).fetchall():
        raise table.fault(
            twice[0][0],
            f"Two of the user's messages have the same {order} in one conversation.",
            "Name the column that tells conversations apart with --map run=COLUMN or --map repeat=COLUMN.",
        )


def _has_speakers(table: Table, role: str) -> bool:
    roles = table.connection.execute(f"SELECT DISTINCT {role} FROM {table.stored} LIMIT 50").fetchall()
    return sum(is_conversation([{"role": name, "content": ""}]) for (name,) in roles) > 1


def _keys(table: Table, cells: Mapping[str, str], mapping: ColumnMapping) -> list[str]:
    """The columns that tell conversations apart, with the one that names them first. None, if there is no such one."""
    usual = {role: [name for name in mapping.get(role) or names.ROLES[role] if name in cells] for role in _KEY_ROLES}
    ids = [*filter(_CONVERSATION.fullmatch, cells), *usual["case_id"]]
    if "case_id" not in mapping:  # these may number the messages
        ids = [name for name in ids if name not in ("idx", "index", "row_id")]
    speaker = next(cells[name] for name in _PARTS["role"] if name in cells)
    ids = [name for name in dict.fromkeys(ids) if _spans_speakers(table, cells[name], speaker)]
    # A model is named on its own messages only, in some logs.
    return ids and [*ids, *(name for name in usual["run"] + usual["repeat"] if _is_whole(table, cells[name]))]


def _spans_speakers(table: Table, cell: str, speaker: str) -> bool:
    query = f"SELECT avg((count(DISTINCT {speaker}) > 1)::INTEGER) OVER () FROM {table.stored} GROUP BY {cell} LIMIT 1"
    return bool(first_row(table.connection, query)[0] >= 0.5) and _is_whole(table, cell)


def _is_whole(table: Table, cell: str, kind: str = "VARCHAR") -> bool:
    """Whether every row has a value of an SQL type."""
    return bool(
        first_row(table.connection, f"SELECT bool_and(try_cast({cell} AS {kind}) NOTNULL) FROM {table.stored}")[0]
    )


def _records(
    table: Table, query: str, parts: Mapping[str, str], kept: Mapping[str, str]
) -> Iterator[tuple[int, dict[str, object]]]:
    """Each conversation, after the line of its first message. `kept` gives the header for each of its own columns."""
    result, columns = table.connection.execute(query), table.columns
    every_row = (row for batch in iter(lambda: result.fetchmany(_BATCH), []) for row in batch)
    for first, group in groupby(every_row, lambda row: row[0]):
        rows = [dict(zip(columns, row[1:], strict=True)) for row in group]
        record: dict[str, object] = {header: _given(rows, name) for name, header in kept.items()}
        said = ({part: row[name] for part, name in parts.items() if row[name] is not None} for row in rows)
        messages = [message for one in said for message in _messages(one)]
        yield table.line(first), record | {"transcript": json.dumps(messages, ensure_ascii=False, default=str)}


def _given(rows: Sequence[Mapping[str, str | None]], name: str) -> str | None:
    return next((row[name] for row in rows if row[name] is not None), None)


def _messages(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row as the API would have it. One that holds a tool's call and its result is two messages."""
    row = {"content": ""} | row
    if "is_error" in row:
        row["is_error"] = row["is_error"].lower() in ("true", "1", "1.0", "yes")
    if "tool_calls" in row:
        row["tool_calls"] = literal_in(row["tool_calls"]) or row["tool_calls"]
    blocks = literal_in(row["content"]) if row["content"].startswith("[{") else None
    if isinstance(blocks, list) and all(isinstance(block, dict) and "type" in block for block in blocks):
        is_calls = all("function" in block for block in blocks)
        row |= {"content": "", "tool_calls": blocks} if is_calls else {"content": blocks}
    role = row.get("role", "").lower()
    if role in ("tool_call", "tool_use", "function_call"):
        row |= {"role": "assistant", "arguments": row.get("arguments", row["content"]), "content": ""}
    elif role in ("tool_result", "tool_response", "tool_output"):
        row["role"] = role = "tool"
    if "arguments" in row:
        call = {"id": row.get("tool_call_id"), "name": row.get("name"), "arguments": row.pop("arguments")}
        if role in ("tool", "function"):
            yield {"role": "assistant", "content": "", "tool_calls": [call]}
        else:
            row["tool_calls"] = [call]
    yield row
