"""JSON and JSON Lines, from a UTF-8 file. DuckDB's reader would turn the id 1.10 into 1.1, so Python parses them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from triage import limits
from triage.errors import InputError
from triage.formats.readers.json_shapes import document_rows, keeping_repeats
from triage.formats.readers.table import Table, load_records
from triage.formats.readers.text import text_lines, whole_text
from triage.store.engine import Connection
from triage.transcript import is_conversation

Record = tuple[int, dict[str, object]]
_SPACE = re.compile(r"\s*")


def _as_typed(number: str) -> float | str:
    """A number stays one if it prints as it was typed."""
    value = float(number)
    return value if "e" not in number and repr(value) == number else number


_FAST = msgspec.json.Decoder(float_hook=_as_typed)
# Python writes NaN and halves of surrogate pairs, and only its own parser reads them.
_LENIENT = json.JSONDecoder(
    parse_float=_as_typed, parse_constant=lambda word: None if word == "NaN" else word, strict=False
)
_DOCUMENT = json.JSONDecoder(
    parse_float=_as_typed, parse_constant=_LENIENT.parse_constant, strict=False, object_pairs_hook=keeping_repeats
)


def read_json(connection: Connection, name: str, path: Path, wanted: str | None, scratch: Path) -> Table:
    try:
        if _has_record_per_line(name, path):
            return load_records(connection, name, _lines(name, path), scratch, "line")
        rows = document_rows(name, _documents(name, whole_text(name, path)), wanted)
        records = ((number, _record(name, row, number, "record")) for number, row in enumerate(rows, 1) if row != {})
        return load_records(connection, name, records, scratch, "record")
    except RecursionError:
        raise _too_deep(name) from None


def _has_record_per_line(name: str, path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (line.strip() for line in iter(lambda: file.readline(limits.RECORD_BYTES), "") if line.strip())
        first, second = next(lines, ""), next(lines, "")
    if name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        return first.startswith("{") and first != "{"
    return first.startswith("{") and first.endswith("}") and second.startswith("{")


def _lines(name: str, path: Path) -> Iterator[Record]:
    for number, line in enumerate(text_lines(name, path), 1):
        try:
            value = _FAST.decode(line)
        except msgspec.DecodeError:
            if not line.strip():
                continue
            try:
                value = _LENIENT.decode(line.lstrip("\ufeff"))
            except ValueError:
                raise _invalid(name, number) from None
        if value != {}:
            short = len(line) <= 2 * limits.NESTING
            shallow = type(value) is dict and (short or line.count("{") + line.count("[") <= limits.NESTING)
            yield number, value if shallow else _record(name, value, number, "line")


def _documents(name: str, text: str) -> list[Any]:
    """The values in a text: one, or several in a row as `jq` prints them."""
    documents, end = [], 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, end = _DOCUMENT.raw_decode(text, start)
        except ValueError as error:
            raise _invalid(name, getattr(error, "lineno", None)) from None
        documents.append(document)
    return documents


def _record(name: str, value: object, line: int, unit: str) -> dict[str, object]:
    if is_conversation(value):
        value = {"messages": value}
    if not isinstance(value, dict):
        raise InputError(name, "This is not a JSON object.", 'Write each row as {"case_id": ...}.', line, unit)
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return value
    raise _too_deep(name, line, unit)


def _invalid(name: str, line: int | None) -> InputError:
    return InputError(name, "This is not valid JSON.", "Fix or remove it. Is the file cut off?", line)


def _too_deep(name: str, line: int | None = None, unit: str = "line") -> InputError:
    return InputError(name, f"Values are nested over {limits.NESTING} deep.", "Flatten them.", line, unit)
