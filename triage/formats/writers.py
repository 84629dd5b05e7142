"""Tables, datasets for a harness, and fixtures, written out."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Literal, TypeGuard, get_args

from triage.errors import TriageError, UnknownNameError
from triage.store.engine import Connection, columns_of, ident, literal
from triage.text import listed

if TYPE_CHECKING:
    from triage.formats.datasets import Kind

Format = Literal["csv", "tsv", "jsonl", "parquet", "inspect", "lm-eval", "promptfoo"]
TABLE_FORMATS = {
    "csv": "FORMAT csv, HEADER, COMPRESSION none",
    "tsv": "FORMAT csv, HEADER, DELIMITER '\t', COMPRESSION none",
    "jsonl": "FORMAT json, COMPRESSION none",
    "parquet": "FORMAT parquet, COMPRESSION zstd",
}
SPREADSHEETS = ("csv", "tsv")
PLACE = "triage_place"
_SPELLINGS = {"ndjson": "jsonl", "inspect-ai": "inspect", "lmeval": "lm-eval"}
_FORMULA = r"\s*[-=+@]|[\t\r]"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_BATCH = 2_048
BLANK_HEADER = "unnamed_1"  # what a first column without a name is read as, such as a data frame's index


def format_of(named: str, target: Path, tables_only: bool = False) -> Format:
    """The format that was named, or else the one that the file's ending says."""
    known: dict[str, Format] = {kind: kind for kind in get_args(Format)}
    word = (named or target.suffix.lstrip(".")).lower().replace("_", "-")
    kind = known.get(_SPELLINGS.get(word, word))
    if not kind and named:
        raise UnknownNameError("format", named, known)
    if word in ("xlsx", "xls"):
        raise TriageError(f"triage does not write Excel files. Write {target.with_suffix('.csv')}, which Excel opens.")
    if not kind:
        endings = listed([f".{name}" for name in TABLE_FORMATS])
        raise TriageError(
            f"The name {target} does not show which format to write. The known endings are {endings}. "
            f"Use one, or give --format."
        )
    if tables_only and is_harness(kind):
        raise TriageError(f"{kind} loads cases, not results. Choose from {listed(list(TABLE_FORMATS))}.")
    return kind


def is_harness(kind: Format) -> "TypeGuard[Kind]":
    return kind not in TABLE_FORMATS


def paths_of(kind: Format, target: Path) -> list[Path]:
    if not is_harness(kind):
        return [target]
    from triage.formats.datasets import dataset_paths

    return dataset_paths(kind, target)


def write_for_harness(connection: Connection, query: str, fields: Sequence[str], path: Path, kind: "Kind") -> None:
    """`query` gives the id, input, choices, references, group and weight, and then `fields`."""
    from triage.formats.datasets import DatasetCase, write_dataset

    def cases() -> Iterator[DatasetCase]:
        connection.execute(query)
        while batch := connection.fetchmany(_BATCH):
            for case_id, text, choices, references, group, weight, *values in batch:
                yield DatasetCase(case_id, text, choices, references, group, _filled(fields, values), weight)

    write_dataset(kind, cases, path)


def _filled(names: Sequence[str], values: Sequence[str | None]) -> dict[str, str]:
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def write_table(connection: Connection, query: str, path: Path, kind: Format) -> int:
    """Rows go in the order of their column `PLACE`, which is not written.

    In CSV a list is JSON, and text that a spreadsheet would run gets an apostrophe. Returns how often.
    """
    altered, cells = 0, f"* EXCLUDE ({PLACE})"
    options = TABLE_FORMATS[kind]
    if kind in SPREADSHEETS:
        types = dict(columns_of(connection, f"SELECT {cells} FROM ({query})"))
        counts = [f"count_if({_would_run(ident(name))})" for name, type_ in types.items() if type_ == "VARCHAR"]
        altered = sum(filter(None, connection.execute(f"SELECT {', '.join(counts)} FROM ({query})").fetchall()[0]))
        cells = ", ".join(f"{_cell(ident(name), type_)} AS {ident(_header(name))}" for name, type_ in types.items())
        first, *rest = map(_header, types)
        if first == BLANK_HEADER and rest:  # SQL has no blank names, so the header goes in as text
            header = io.StringIO()
            csv.writer(header, delimiter="," if kind == "csv" else "\t", lineterminator="\n").writerow(["", *rest])
            options = options.replace("HEADER", f"HEADER false, PREFIX {literal(header.getvalue())}, SUFFIX '\n'")
    target = literal(str(path.absolute()))
    connection.execute(f"COPY (SELECT {cells} FROM ({query}) ORDER BY {PLACE}) TO {target} ({options})")
    return altered


def _would_run(column: str) -> str:
    """Comparing is much quicker than the patterns, and clears text that starts with a letter or digit."""
    matches = f"regexp_matches({column}, '^({_FORMULA})') AND NOT regexp_full_match({column}, '{_NUMBER}')"
    return f"CASE WHEN {column} >= 'A' OR {column} BETWEEN '0' AND ':' THEN false ELSE {matches} END"


def _cell(column: str, type_: str) -> str:
    if type_ != "VARCHAR":
        return f"to_json({column})" if type_.endswith("[]") else column
    return f"CASE WHEN {_would_run(column)} THEN '''' || {column} ELSE {column} END"


def _header(name: str) -> str:
    return f"'{name}" if re.match(_FORMULA, name) else name


def fixture_paths(target: Path) -> tuple[Path, Path]:
    """The data file and the pytest module for a target that names either, or their folder."""
    if target.suffix == ".py":
        return target.with_name(f"{target.stem.removeprefix('test_')}.jsonl"), target
    if target.suffix != ".jsonl" and not target.is_dir() and (target.suffix or target.exists()):
        raise TriageError(f"Fixtures cannot go to {target}. Name a folder, a .jsonl file or a .py file.")
    data = target if target.suffix == ".jsonl" else target / "fixtures.jsonl"
    return data, data.with_name("test_" + re.sub(r"\W", "_", data.stem) + ".py")


def fixture_module(data: Path, function: str) -> str:
    if function and not re.fullmatch(r"[\w.]+:[\w.]+", function):
        raise TriageError("Name the function as module:function.")
    template = (files(__package__) / "templates" / "fixture_tests.txt").read_text(encoding="utf-8")
    return Template(template).substitute(function=repr(function), data=repr(data.name))


def runs_fixtures(module: Path, data: Path) -> bool:
    """Whether a module is there already that reads the data file, however it has been edited or formatted."""
    return data.is_file() and module.is_file() and data.name.encode() in module.read_bytes()
