"""Tables and fixtures, written out."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from triage.errors import TriageError
from triage.store.engine import Connection, ident, literal

TABLE_FORMATS = {"csv": "csv, HEADER", "tsv": "csv, HEADER, DELIMITER '\t'", "jsonl": "json", "parquet": "parquet"}
_FORMULA = r"\s*[-=+@]|[\t\r]"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def write_table(connection: Connection, query: str, path: Path, kind: str) -> None:
    """In CSV a list is JSON, and text that a spreadsheet would run gets an apostrophe. Other formats stay exact."""
    if kind in ("csv", "tsv"):
        columns = [(name, type_) for name, type_, *_ in connection.execute(f"DESCRIBE {query}").fetchall()]
        cells = (f"{_cell(ident(name), type_)} AS {ident(_header(name))}" for name, type_ in columns)
        query = f"SELECT {', '.join(cells)} FROM ({query})"
    connection.execute(
        f"COPY ({query}) TO {literal(str(path))} (FORMAT {TABLE_FORMATS[kind]}, COMPRESSION {'zstd' if kind == 'parquet' else 'none'})"
    )


def _cell(column: str, type_: str) -> str:
    if type_ != "VARCHAR":
        return f"to_json({column})" if type_.endswith("[]") else column
    runs = f"regexp_matches({column}, '^({_FORMULA})') AND NOT regexp_full_match({column}, '{_NUMBER}')"
    return f"CASE WHEN {runs} THEN '''' || {column} ELSE {column} END"


def _header(name: str) -> str:
    return f"'{name}" if re.match(_FORMULA, name) else name


def fixture_paths(target: Path) -> tuple[Path, Path]:
    """The data file and the pytest module for a target that names either, or their folder."""
    if target.suffix == ".py":
        return target.with_name(f"{target.stem.removeprefix('test_')}.jsonl"), target
    data = target if target.suffix == ".jsonl" else target / "fixtures.jsonl"
    return data, data.with_name("test_" + re.sub(r"\W", "_", data.stem) + ".py")


def fixture_module(data: Path, function: str) -> str:
    if function and not re.fullmatch(r"[\w.]+:[\w.]+", function):
        raise TriageError("Name the function as module:function.")
    template = (files(__package__) / "templates" / "fixture_tests.txt").read_text(encoding="utf-8")
    return Template(template).substitute(function=repr(function), data=repr(data.name))
