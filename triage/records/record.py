"""What every result can do: show itself as a table in a notebook, and become a data frame."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib import import_module
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import Struct

from triage.errors import UnknownNameError
from triage.model import View
from triage.text import count, one_line

ROWS_SHOWN, CHARACTERS_SHOWN = 30, 200
Columns = dict[str, list[Any]]
Row = TypeVar("Row")


class Record(Struct, frozen=True):
    """A result of the API. Its tables are its lists of records, and `part` names one.

    The default is `runs`, or else the first. A record that has none is one row.
    """

    def to_pandas(self, part: str = "") -> Any:
        """One of its tables as a pandas DataFrame."""
        return _pandas(self.table(part))

    def to_polars(self, part: str = "") -> Any:
        """One of its tables as a Polars DataFrame."""
        return _polars(self.table(part))

    def table(self, part: str = "") -> Columns:
        """One of its tables as a list of values for each column."""
        parts = self._parts()
        if part and part not in parts:
            raise UnknownNameError("table", part, parts)
        part = part or ("runs" if "runs" in parts else next(iter(parts), ""))
        return _columns(getattr(self, part), parts[part]) if part else _columns([self])

    def _parts(self) -> dict[str, type[Struct]]:
        items = ((field.name, get_args(field.type)) for field in msgspec.structs.fields(self))
        return {
            name: kinds[0]
            for name, kinds in items
            if len(kinds) == 1 and isinstance(kinds[0], type) and issubclass(kinds[0], Struct)
        }

    def _repr_html_(self) -> str:
        parts = self._parts()
        if not parts:
            return html_table(self.table())
        told = [getattr(self, name, "") for name in ("caption", "sentence", "input")]
        lines = "".join(f"<p>{_text(text, 1_000)}</p>" for text in told if text)
        tables = (html_table(self.table(part), part) for part in parts if getattr(self, part))
        own = {name: values for name, values in _columns([self]).items() if name not in parts}
        figures = html_table({"field": list(own), "value": [value for (value,) in own.values()]}, most=len(own))
        return _plain(f"{lines}{''.join(tables)}<details><summary>Other fields</summary>{figures}</details>")


class Records(list[Row]):
    """A list of records, which is a table as one record's list is."""

    def to_pandas(self) -> Any:
        """A pandas DataFrame with a row for each record."""
        return _pandas(_columns(self))

    def to_polars(self) -> Any:
        """A Polars DataFrame with a row for each record."""
        return _polars(_columns(self))

    def _repr_html_(self) -> str:
        return html_table(_columns(self))


def _pandas(columns: Columns) -> Any:
    return import_module("pandas").DataFrame(columns)


def _polars(columns: Columns) -> Any:
    return import_module("polars").DataFrame(columns, strict=False)


def _columns(records: Sequence[Any], kind: type[Struct] | None = None) -> Columns:
    rows = [dict(_cells(record)) for record in records]
    names = dict.fromkeys(name for row in rows for name in row) or (kind.__struct_fields__ if kind else ())
    return {name: [row.get(name) for row in rows] for name in names}


def _cells(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Records and mappings inside a record become columns such as `scores.atlas`. A recipe for a queue is no data."""
    for name, value in (record if isinstance(record, dict) else msgspec.structs.asdict(record)).items():
        if isinstance(value, View):
            continue
        if isinstance(value, Struct | dict) and not prefix:
            yield from _cells(value, f"{name}.")
        else:
            is_plain = not isinstance(value, Struct | dict | list | tuple)
            yield prefix + name, value if is_plain else msgspec.json.decode(msgspec.json.encode(value, enc_hook=float))


def html_table(columns: Columns, title: str = "", most: int = ROWS_SHOWN) -> str:
    """The first rows, without the columns that have nothing in them."""
    size = max(map(len, columns.values()), default=0)
    shown = {name: [_text(value) for value in values[:most]] for name, values in columns.items()}
    shown = {name: cells for name, cells in shown.items() if any(cells) or not size}
    header = "".join(f"<th>{_text(name)}</th>" for name in shown)
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in zip(*shown.values(), strict=True))
    caption = " · ".join(filter(None, [title, count(size, "row"), f"first {most}" if size > most else ""]))
    return _plain(f"<table><caption>{caption}</caption><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>")


def _cell(text: str) -> str:
    """In a table of many columns, a sentence would otherwise get a line for each word."""
    return f'<td style="min-width: 24em; text-align: left">{text}</td>' if len(text) > 40 else f"<td>{text}</td>"


def _plain(html: str) -> str:
    """Without these classes a notebook would typeset whatever stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _text(value: Any, limit: int = CHARACTERS_SHOWN) -> str:
    if isinstance(value, list):
        value = (
            count(len(value), "row")
            if value and isinstance(value[0], dict)
            else ", ".join(filter(None, map(str, value)))
        )
    elif isinstance(value, float):
        value = f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return escape(one_line("" if value is None else str(value), limit))
