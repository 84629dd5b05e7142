"""A column of conversations: each is a result's transcript, and its last reply is the output."""

import json
import re
from collections.abc import Iterator
from uuid import uuid4

import numpy as np

from triage.errors import InputError
from triage.formats import names
from triage.formats.ids import HALF_PAIR
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.mapping import ColumnMapping
from triage.transcript import COLUMN_NAMES, Step, ends_of, last_reply, messages_in, read_steps

TRANSCRIPT = "transcript"  # the role
_SAMPLED = 40  # conversations
_BATCH = 2048


def take_conversation(
    table: Table, roles: dict[str, SourceColumn], free: dict[str, SourceColumn], mapping: ColumnMapping
) -> None:
    """Give a table's conversations the role of transcript. They stand in for an output or input that it lacks."""
    if not (first := take_transcript(table, roles, free, mapping)):
        return
    if "input" not in roles and _always_filled(table, first):
        roles["input"] = _take_copy(table, free, "request", first)
    # Anthropic's API has the system prompt beside the messages, under a name that otherwise means the run.
    run = roles.get("run")
    if run and run.name == "system" and "run" not in mapping and any(text.count(" ") > 2 for text in run.sample):
        free["system"] = roles.pop("run")


def take_transcript(
    table: Table, roles: dict[str, SourceColumn], free: dict[str, SourceColumn], mapping: ColumnMapping
) -> str:
    """Take the transcript among a table's columns, or one run's. Returns the SQL of its opening, if there is one."""
    if not (column := _find(table, roles, free, mapping)):
        return ""
    for holder in (roles, free):
        for name in [name for name in holder if holder[name] == column]:
            del holder[name]
    if other := free.pop(TRANSCRIPT, None):
        free[f"{TRANSCRIPT}_text"] = other
    mended, reply, first = _add_columns(table, column)
    roles[TRANSCRIPT] = SourceColumn(column.header, f"coalesce({mended}, nullif({column.sql}, ''))")
    if "output" not in roles and not any(map(names.may_be_output, free)):
        roles["output"] = _take_copy(table, free, "reply", reply)
    return first


def drop_opening(roles: dict[str, SourceColumn]) -> None:
    """An opening is the input only where it has to name the case. Beside ids, it may differ from run to run."""
    if TRANSCRIPT in roles and "input" in roles and not roles["input"].header and roles["case_id"].header:
        del roles["input"]


def _find(
    table: Table, roles: dict[str, SourceColumn], free: dict[str, SourceColumn], mapping: ColumnMapping
) -> SourceColumn | None:
    given, output = roles.get("input"), roles.get("output")
    by_name = free | {column.name: column for column in (given, output) if column}
    if named := next((by_name[name] for name in mapping.get(TRANSCRIPT, ()) if name in by_name), None):
        if not _sample(table, named, None):
            problem = f"{named.header} holds no conversations."
            raise InputError(table.name, problem, 'Write each as a list of {"role": ..., "content": ...}.')
        return named
    mapped = {name for role, wanted in mapping.items() if role != "output" for name in wanted}
    found = [
        column
        for name, column in by_name.items()
        if name not in mapped and names.side(name) != "reference" and name not in names.ROLES["reference"]
        if (sample := _sample(table, column, None if column == output else output))
        if _is_transcript(name, sample, is_input=column == given)
    ]
    usual = [column for column in found if column == output or column.name in COLUMN_NAMES]
    # Several with other names may be those of several runs.
    return min(usual, key=lambda column: column.name != TRANSCRIPT, default=found[0] if len(found) == 1 else None)


def _sample(table: Table, column: SourceColumn, output: SourceColumn | None) -> list[tuple[list[Step], str | None]]:
    """A column's first conversations, each with the output beside it. Empty unless most of its cells are ones."""
    if 2 * sum(value.startswith("[") for value in column.sample) <= len(column.sample):
        return []
    beside = f"coalesce({output.sql}, '')" if output else "NULL"
    rows = table.connection.execute(
        f"SELECT {column.sql}, {beside} FROM {table.stored} WHERE {column.sql} NOT IN ('', '[]') LIMIT {_SAMPLED}"
    ).fetchall()
    sample = [(steps, said) for text, said in rows if (steps := read_steps(text))]
    return sample if 2 * len(sample) > len(rows) else []


def _is_transcript(name: str, sample: list[tuple[list[Step], str | None]], *, is_input: bool) -> bool:
    """Whether conversations hold what the run did. A prompt has replies too, as examples or as the right answer."""
    if not any(step.role in ("assistant", "tool") for steps, _ in sample for step in steps):
        return False
    if name == TRANSCRIPT:
        return True
    ends_in_reply = 2 * sum(steps[-1].role != "user" for steps, _ in sample) > len(sample)
    if sample[0][1] is not None:
        matches = sum(bool(said) and str(said).strip() in last_reply(steps) for steps, said in sample)
        ends_in_output = ends_in_reply and 2 * matches > len(sample)
        is_prompt = is_input or name == "messages" or names.has("prompt", name)
        return ends_in_output or (not is_prompt and (ends_in_reply or name in COLUMN_NAMES))
    if is_input or names.has("prompt", name):
        calls_tools = any(step.tool for steps, _ in sample for step in steps)
        # A simulated user has the last word. Examples in a prompt are the same from row to row.
        varies = len({last_reply(steps) for steps, _ in sample}) >= min(2, len(sample))
        return ends_in_reply or (name == "messages" and (calls_tools or varies))
    return True


def _add_columns(table: Table, column: SourceColumn) -> list[str]:
    """Store what `_derived` gives for each row, and return the names of those columns."""
    connection, added = table.connection, [f"derived_{uuid4().hex}" for _ in range(3)]
    held = f"table_{uuid4().hex}"
    connection.execute(f"CREATE TEMP TABLE {held} ({', '.join(f'{name} VARCHAR' for name in added)})")
    for batch in _batches(table, column):
        cells = np.array([_derived(text) for text in batch], object)
        connection.register("derived_batch", {name: cells[:, place].copy() for place, name in enumerate(added)})
        connection.execute(f"INSERT INTO {held} FROM derived_batch")
        connection.unregister("derived_batch")
    table.replace_rows(f"FROM {table.stored} POSITIONAL JOIN {held}")
    connection.execute(f"DROP TABLE {held}")
    return added


def _batches(table: Table, column: SourceColumn) -> Iterator[list[str | None]]:
    for start in range(0, len(table), _BATCH):
        query = f"SELECT {column.sql} FROM {table.stored} WHERE rowid >= ? AND rowid < ? ORDER BY rowid"
        yield [text for (text,) in table.connection.execute(query, [start, start + _BATCH]).fetchall()]


def _derived(text: str | None) -> list[str | None]:
    """A conversation as plain JSON if it is not that already, its last reply, and its opening.

    Python's quotes would stop SQL from reading it, and escaped letters would hide it from a search.
    """
    if not text or not (messages := messages_in(text)):
        return [None, None if text in (None, "", "[]") else text, None]
    first, reply = ends_of(messages)
    is_plain = "\\u" not in text and re.match(r'\s*\[\s*\{\s*"', text)
    mended = None if is_plain else json.dumps(messages, ensure_ascii=False, default=str, skipkeys=True)
    return [cell and HALF_PAIR.sub("\ufffd", cell) for cell in (mended, reply, first or None)]


def _take_copy(table: Table, free: dict[str, SourceColumn], kind: str, cell: str) -> SourceColumn:
    """A part of the conversation, or the column that repeats it in every row, such as `task` or `final_answer`."""
    for name, column in free.items():
        same = f"nullif(trim(coalesce({column.sql}, '')) = trim(coalesce({cell}, '')), false)"
        if names.has(kind, name) and _always_filled(table, same):
            return SourceColumn(free.pop(name).header, cell)
    return SourceColumn("", cell)


def _always_filled(table: Table, cell: str) -> bool:
    return not table.connection.execute(f"SELECT 1 FROM {table.stored} WHERE {cell} IS NULL LIMIT 1").fetchall()
