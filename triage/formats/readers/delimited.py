"""CSV and its relatives, from a UTF-8 file."""

import csv
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np

from triage import limits
from triage.errors import InputError, TriageError
from triage.formats.readers.grid import HEAD_ROWS, Row, find_header, is_blank, known_names, load_grid, title_notes
from triage.formats.readers.table import Table, load_query, too_long
from triage.formats.readers.text import text_lines
from triage.store.engine import Connection, file_literal, literal, streamed

SEPARATORS = ",;\t|"
_SPELLED = {"\\t": "\t", "tab": "\t"}
_BUFFER_BYTES = 8_000_000  # a quarter of DuckDB's own, and as fast


class _QuoteError(InputError):
    pass


def read_delimited(connection: Connection, name: str, path: Path, separator: str | None, scratch: Path) -> Table:
    separator = _SPELLED.get(separator, separator) if separator else _likeliest_separator(name, path)
    if len(separator) != 1 or separator in '"\r\n\0':
        raise TriageError("--separator takes one character, such as ';', or the word tab.")
    head = _head(name, path, separator)
    if not head:
        raise InputError(name, "There are no rows.", "Give a table with a header and at least one row.")
    header = find_header(head)
    line, headers = head[header]
    padded = len(headers) > 1 and all(cell.startswith(" ") for cell in headers[1:])

    def body(*, strict: bool = True, quoted: bool = True) -> Iterator[Row]:
        return islice(_rows(name, path, separator, padded=padded, strict=strict, quoted=quoted), header + 1, None)

    table = None
    if not padded and not any("\n" in cell or "\r" in cell for _, cells in head[: header + 1] for cell in cells):
        # DuckDB takes regular files only, and its complaints quote the line. The csv module takes the rest (mixed
        # line endings, short rows, huge cells), or says where the fault is.
        with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException, UnicodeDecodeError):
            lines = cache(lambda: array("q", (line for line, _ in body(strict=False))))

            def load() -> Table | None:
                # DuckDB can skip a row that is longer than its buffer, and say nothing.
                with ThreadPoolExecutor(1) as worker:
                    counting = worker.submit(_count_lines, path)
                    loaded = load_query(connection, name, headers, _query(path, separator, len(headers), skip=line))
                if _fills_lines(loaded, counting.result() - line) or len(loaded) == len(lines()):
                    return loaded
                loaded.drop()
                return None

            row_bytes = sum(len(cell) + 1 for _, cells in head for cell in cells) / len(head)
            table = streamed(connection, load, path.stat().st_size / row_bytes, row_bytes)
            if table is not None:
                table.line, table.unit, table.has_nulls = lambda position: lines()[position], "line", False
    if table is None:
        headers = next(islice(_rows(name, path, separator, padded=padded), header, None))[1]
        try:
            table = load_grid(connection, name, headers, _whole(name, body(), headers), scratch, "line")
        except _QuoteError:
            if separator != "\t":
                raise
            # Many tab-separated files have no quoting, so a quote in them is only text.
            table = load_grid(connection, name, headers, _whole(name, body(quoted=False), headers), scratch, "line")
    table.decimal = "," if separator == ";" else "."
    table.notes = title_notes(name, head, header, "line")
    return table


def _query(path: Path, separator: str, width: int, skip: int) -> str:
    """The rows that are not blank. Nearly always, the start of the first cell shows that."""
    cells = [f"c{index}" for index in range(width)]
    types = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
    blank = rf"regexp_full_match(concat({', '.join(cells)}), '[\s\pZ\x0b\x1c-\x1f\x85]*')"
    return f"""
        FROM read_csv({file_literal(path)}, auto_detect = false, header = false, skip = {skip}, columns = {{{types}}},
            delim = {literal(separator)}, quote = '"', escape = '"', comment = '', compression = 'none',
            hive_partitioning = false, buffer_size = {_BUFFER_BYTES})
        WHERE CASE WHEN c0 BETWEEN '!' AND '~' THEN true ELSE NOT {blank} END"""


def _count_lines(path: Path) -> int:
    """The lines of a file without the empty ones at its end, or -1 if carriage returns alone may end some."""
    feeds = returns = 0
    tail = b""
    with path.open("rb") as file:
        while block := file.read(limits.MIB):
            codes = np.frombuffer(block, np.uint8)
            feeds += int(np.count_nonzero(codes == 10))
            returns += int(np.count_nonzero(codes == 13)) if b"\r" in block else 0
            tail = tail[-64:] + block[-64:] if len(block) < 64 else block[-64:]
    if returns > feeds:
        return -1
    return feeds - tail[len(tail.rstrip(b"\r\n")) :].count(b"\n") + 1


def _fills_lines(table: Table, lines: int) -> bool:
    """Whether the rows, with the line breaks inside their cells, account for every line below the header."""
    if len(table) >= lines:
        return len(table) == lines
    text = f"concat({', '.join(f'c{index}' for index in range(len(table.headers)))})"
    query = f"""SELECT sum(strlen(text) - strlen(replace(text, chr(10), '')))
        FROM (SELECT {text} AS text FROM {table.stored})"""
    ((breaks,),) = table.connection.execute(query).fetchall()
    return bool(len(table) + (breaks or 0) == lines)


def _rows(
    name: str, path: Path, separator: str, *, padded: bool = False, strict: bool = True, quoted: bool = True
) -> Iterator[Row]:
    """The rows that are not blank, each after the line where it starts."""
    csv.field_size_limit(limits.RECORD_BYTES)
    reader = csv.reader(
        text_lines(name, path, newline=""),
        delimiter=separator,
        strict=strict,
        skipinitialspace=padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            if not is_blank(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(name, line) from None
        remedy = 'Close it, and write a quote inside a quoted cell twice ("").'
        raise _QuoteError(name, "A quoted cell does not end where it should.", remedy, line) from None


def _head(name: str, path: Path, separator: str) -> list[Row]:
    return list(islice(_rows(name, path, separator, strict=False), HEAD_ROWS))


def _likeliest_separator(name: str, path: Path) -> str:
    start = "".join(islice(filter(str.strip, text_lines(name, path, newline="")), HEAD_ROWS))
    # Those that do not occur all read the file alike, so one of them is enough to try.
    absent = [separator for separator in SEPARATORS if separator not in start]
    return max((s for s in SEPARATORS if s not in absent[1:]), key=partial(_fit, name, path))


def _fit(name: str, path: Path, separator: str) -> tuple[int, bool, float, int]:
    """How well a separator explains the start of a file."""
    head = _head(name, path, separator)
    if not head:
        return 0, False, 0, 0
    rows = [cells for _, cells in head[find_header(head) :]]
    width = len(rows[0])
    return known_names(rows[0]), width > 1, sum(len(cells) == width for cells in rows) / len(head), width


def _whole(name: str, rows: Iterator[Row], headers: list[str]) -> Iterator[Row]:
    """Refuse a short row: which of its cells is missing cannot be known."""
    width = max(index + 1 for index, header in enumerate(headers) if header.strip())
    for line, cells in rows:
        if len(cells) < width:
            problem = f"This row has {len(cells)} of the header's {width} cells."
            raise InputError(name, problem, "Complete or remove it. Is the file cut off?", line)
        yield line, cells
