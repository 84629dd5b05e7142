"""The cases of all imports as one table, numbered once."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from triage.memo import lazy, remembered
from triage.store.database import NO_TABLES, Array, Arrays, Database, texts
from triage.store.engine import ident, parquet, parquets, select, stripped, write_parquet
from triage.store.folder import Folder, read_arrays
from triage.store.schema import CASE_COLUMNS, FIELD

# The columns that a result is bound to. `first:` keeps an earlier value beside an updated one.
BOUND = ("input", "choices", "reference")
FIRST = "first:"
_FIRST_COLUMNS = {FIRST + name: CASE_COLUMNS[name] for name in BOUND}
_WIDE = 50  # fields
_BATCH_FIELDS, _BATCH_CELLS = 256, 250_000


class CaseFile(Struct, frozen=True):
    name: str
    cases: int  # its first rows; further versions of the same cases may follow
    update: bool = False


class Column(Struct, frozen=True, eq=False):
    """A text column as a code for each case, with -1 where it has no value."""

    codes: Array
    labels: Array


class _Field(Struct, frozen=True, eq=False):
    column: Column
    numbers: Array
    is_numeric: bool


def _field(values: list[str | None], numbers: list[float | None]) -> _Field:
    labels = sorted({value for value in values if value is not None})
    codes: dict[str | None, int] = {None: -1, **{label: code for code, label in enumerate(labels)}}
    column = Column(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), texts(labels))
    return _Field(column, np.array(numbers, float), values.count(None) == numbers.count(None))


def given(column: str, table: str = "") -> str:
    """A column, with NULL where an import gave no value."""
    cell = f"{table}.{ident(column)}" if table else ident(column)
    return f"nullif({cell}, [])" if column == "reference" else cell


def padded(path: Path, present: Iterable[str], wanted: dict[str, str]) -> str:
    """A file as a relation that has every wanted column."""
    return f"(SELECT *{padding(present, wanted)} FROM {parquet(path)})"


def padding(present: Iterable[str], wanted: dict[str, str]) -> str:
    return "".join(f", NULL::{kind} AS {ident(name)}" for name, kind in wanted.items() if name not in present)


class CaseTable:
    """The cases of all imports. Each cell has the latest update's value, or else the first one given."""

    def __init__(self, database: Database, folder: Folder, files: Sequence[CaseFile]) -> None:
        self.database, self.folder, self.files = database, folder, tuple(files)
        self._columns = {file.name: folder.columns(file.name, database.columns) for file in files}
        self.columns = list(dict.fromkeys(name for columns in self._columns.values() for name in columns))
        self.fields = [name.removeprefix(FIELD) for name in self.columns if name.startswith(FIELD)]
        self._known: dict[str, int] = {}
        one_version_each = self._has_one_version_each(files[0])
        self.single = one_version_each and len(self._columns) == 1
        # The files that the table is made of. Those after them add no case and no value, as when each brings a run.
        self.needed: tuple[CaseFile, ...] = self.files[: 1 if self.single else self._count_needed()]
        self._as_first = one_version_each and len(self.needed) == 1
        self.size = files[0].cases if self._as_first else self._count(self._path)

    def _count_needed(self) -> int:
        last_update = max((place for place, file in enumerate(self.files) if file.update), default=0)
        if last_update == len(self.files) - 1:
            return len(self.files)

        def count() -> list[Array]:
            known = self._needed_among(self.files[:-1])
            earlier = CaseTable(self.database, self.folder, self.files[: known or last_update + 1])
            later = self.files[-1:] if known else self.files[last_update + 1 :]
            unseen = [name for name in dict.fromkeys(file.name for file in later) if not earlier.has_file(name)]
            return [np.array(len(self.files if self._adds_to(earlier, unseen) else earlier.needed))]

        return int(self.folder.cached_arrays("needed", self.files, count)[0])

    def _needed_among(self, files: tuple[CaseFile, ...]) -> int:
        """How many of some earlier files were needed, or 0 if the cache does not say."""
        cached = self.folder.if_cached("needed", files)
        return int(read_arrays(cached)[0]) if cached else 0

    def _adds_to(self, earlier: "CaseTable", files: list[str]) -> bool:
        """Whether some files have a column, a case or a value that a table lacks."""
        if not files or len(self.columns) > len(earlier.columns):
            return bool(files)
        names = {name for file in files for name in self._columns[file]} - {"row"}
        lacks = {name: f"earlier.{ident(name)} IS NULL" for name in names}
        lacks |= {"reference": "coalesce(earlier.reference, []) = []"} if "reference" in names else {}
        adds = " OR ".join(f"({test} AND later.{ident(name)} IS NOT NULL)" for name, test in lacks.items())
        query = f"""SELECT 1 FROM {self.files_sql(files)} later
                    LEFT JOIN {earlier.sql} earlier ON earlier.case_id = later.case_id WHERE {adds} LIMIT 1"""
        return bool(self.database.rows(query))

    def has_file(self, name: str) -> bool:
        return name in self._columns

    def is_file(self, name: str) -> bool:
        """Whether an import's cases file is this very table."""
        return self._as_first and name == self.files[0].name

    def _has_one_version_each(self, file: CaseFile) -> bool:
        return self._count(self.folder.checked(file.name)) == file.cases

    def _count(self, path: Path) -> int:
        return int(self.database.rows(f"SELECT count(*) FROM {parquet(path)}")[0][0])

    @property
    def _path(self) -> Path:
        if self._as_first:
            return self.folder.checked(self.files[0].name)
        return self.folder.cached("cases", self.needed, self._merge)

    @property
    def sql(self) -> str:
        """The table as a relation. It is unsealed: only the workspace's `Content` may hand its text on."""
        present = self.columns if self._as_first else [*self.columns, *_FIRST_COLUMNS]
        return padded(self._path, present, CASE_COLUMNS | _FIRST_COLUMNS)

    @property
    def answers_sql(self) -> str:
        """Each accepted answer of any case once, as a relation. It is unsealed."""

        def write(path: Path) -> None:
            with self.database.cursor() as cursor:
                write_parquet(cursor, f"SELECT DISTINCT unnest(reference) AS answer FROM {self.sql}", path)

        return parquet(self.folder.cached("answers", self.needed, write))

    def file_sql(self, name: str) -> str:
        return padded(self.folder.checked(name), self._columns[name], CASE_COLUMNS)

    def files_sql(self, names: Sequence[str]) -> str:
        """Several imports' cases as they came. `file` is a position among `names`."""
        absent = padding({column for name in names for column in self._columns[name]}, CASE_COLUMNS)
        return f"(SELECT *, file_index::INTEGER AS file{absent} FROM {parquets(map(self.folder.checked, names))})"

    def file_columns(self, name: str) -> list[str]:
        return self._columns[name]

    @property
    def _value_columns(self) -> list[str]:
        return [name for name in self.columns if name not in ("row", "case_id")]

    def _merge(self, target: Path) -> None:
        before, last = self.needed[:-1], self.needed[-1]
        before = before[: self._needed_among(before)] or before
        earlier = self.folder.if_cached("cases", before)
        if len(before) == 1 and self._has_one_version_each(before[0]):
            earlier = self.folder.checked(before[0].name)
        # An update's further versions count for less than the earlier values, and its first ones for more.
        can_extend = not last.update or self._has_one_version_each(last)
        query = self._with_last_file(earlier) if earlier and can_extend else self._all_files_merged()
        with self.database.cursor() as cursor:
            write_parquet(cursor, query, target)

    def _with_last_file(self, earlier: Path) -> str:
        """The table of the earlier files joined to the last one, so that they need not be read again."""
        last, names = self.needed[-1], self._value_columns
        kinds = {name: CASE_COLUMNS.get(name, "VARCHAR") for name in (*names, *BOUND)}
        old = padded(earlier, self.database.columns(earlier), kinds | _FIRST_COLUMNS)
        new = padded(self.folder.checked(last.name), self._columns[last.name], kinds)
        if not self._has_one_version_each(last):
            new = self._one_version_each(f"SELECT *, row AS arrival, row AS priority FROM {new}", {})
        sides = ("new", "old") if last.update else ("old", "new")
        cells = {name: f"coalesce({', '.join(given(name, side) for side in sides)})" for name in names}
        for name in BOUND:
            first = f"old.{ident(FIRST + name)}"
            if last.update and name in names:
                first = f"nullif(coalesce({first}, {given(name, 'old')}), {cells[name]})"
            cells[FIRST + name] = first
        joined = select({"case_id": "case_id", **cells}, f"{old} old FULL JOIN ({new}) new USING (case_id)")
        return f"""SELECT (row_number() OVER () - 1)::INTEGER AS row, *
                   FROM ({joined} ORDER BY old.row NULLS LAST, new.row)"""

    def _all_files_merged(self) -> str:
        # Sort keys: an update counts for more the later it is, any other import the earlier.
        versions = " UNION ALL BY NAME ".join(
            f"SELECT *, ({place}::BIGINT << 32) + row AS arrival, "
            f"CASE WHEN {file.update} AND row < {file.cases} THEN -{place} ELSE {place} END::BIGINT * {1 << 32} + row"
            f" AS priority FROM {self.file_sql(file.name)}"
            for place, file in enumerate(self.needed, 1)
            if file.update or file not in self.files[: place - 1]
        )
        firsts = {name: f"NULL::{CASE_COLUMNS[name]}" for name in BOUND}
        if any(file.update for file in self.files):
            bound = {name: given(name) for name in BOUND if name in self.columns}
            firsts |= {
                name: f"nullif(arg_min({cell}, arrival), arg_min({cell}, priority))" for name, cell in bound.items()
            }
        return self._one_version_each(versions, firsts)

    def _one_version_each(self, versions: str, firsts: dict[str, str]) -> str:
        """Cases in order of `arrival`, with the value in each column that has the lowest `priority`."""
        cells = [f"arg_min({given(name)}, priority) AS {ident(name)}" for name in self._value_columns]
        cells += [f"{first} AS {ident(FIRST + name)}" for name, first in firsts.items()]
        return f"""SELECT (row_number() OVER (ORDER BY min(arrival)) - 1)::INTEGER AS row, case_id, {", ".join(cells)}
                   FROM ({versions}) GROUP BY case_id ORDER BY row"""

    def rows_of_file(self, name: str) -> Array:
        """For each row of an import's cases file, its row here."""
        return self._rows_by_file[name]

    @lazy
    def _rows_by_file(self) -> dict[str, Array]:
        names = list(self._columns)
        if self.single:
            return {names[0]: np.arange(self.size, dtype=np.int32)}

        def match() -> list[Array]:
            # A later file moves no case to another row.
            earlier = self.folder.if_cached("rows", self.files[:-1])
            mapping, starts = read_arrays(earlier) if earlier else (np.empty(0, np.int32), np.zeros(1, int))
            if unmatched := names[len(starts) - 1 :]:
                files, source_rows, rows = self.database.arrays(
                    f"""SELECT file, source.row AS source_row, cases.row
                        FROM {self.files_sql(unmatched)} source JOIN {self.sql} cases USING (case_id)"""
                )
                own_starts = starts[-1] + np.append(0, np.bincount(files, minlength=len(unmatched)).cumsum())
                mapping, starts = np.append(mapping, np.empty(len(rows), np.int32)), np.append(starts[:-1], own_starts)
                mapping[own_starts[files] + source_rows] = rows
            return [mapping, starts]

        mapping, starts = self.folder.cached_arrays("rows", self.files, match)
        return dict(zip(names, np.split(mapping, starts[1:-1]), strict=True))

    @remembered(256)
    def rows_listed_in(self, name: str) -> Array:
        """The rows whose ids are in a data file."""
        listed = parquet(self.folder.checked(name))
        return self.database.arrays(f"SELECT row FROM {self.sql} WHERE case_id IN (SELECT case_id FROM {listed})")[0]

    def write_ids(self, marked: Array, path: Path) -> Path:
        """Write the ids of the marked cases to a file, for `rows_listed_in`."""
        with self.database.cursor({"picked": {"row": np.flatnonzero(marked)}}) as cursor:
            write_parquet(cursor, f"SELECT case_id FROM {self.sql} JOIN picked USING (row) ORDER BY case_id", path)
        return path

    def rows_of(self, ids: Iterable[str]) -> Array:
        """The row of each id, or -1."""
        ids = list(ids)
        if unknown := [case for case in ids if case not in self._known]:
            query = f"SELECT place, row FROM {self.sql} JOIN wanted ON case_id = id::VARCHAR"
            wanted = {"id": texts(unknown), "place": np.arange(len(unknown))}
            places, found = self.database.arrays(query, tables={"wanted": wanted})
            rows = np.full(len(unknown), -1)
            rows[places] = found
            self._known.update(zip(unknown, rows.tolist(), strict=True))
        return np.fromiter(map(self._known.__getitem__, ids), np.int32, len(ids))

    def note(self, rows: Iterable[tuple[str, int]]) -> None:
        """Remember ids that were just read, so that a decision about one needs no search."""
        self._known.update(rows)

    def ids_of(self, rows: Array) -> list[str]:
        query = f"SELECT row, case_id FROM {self.sql} WHERE row IN (SELECT row FROM picked)"
        ids = dict(self.database.rows(query, tables={"picked": {"row": rows}}))
        return [ids[row] for row in rows.tolist()]

    @remembered(64)
    def column(self, expression: str) -> Column:
        if field := self._in_batch(expression):
            return field.column
        with self.database.cursor() as cursor:
            cursor.execute(
                f"""CREATE TEMP TABLE labels AS SELECT label, (row_number() OVER (ORDER BY label) - 1)::INTEGER AS code
                    FROM (SELECT DISTINCT {expression} AS label FROM {self.sql}) WHERE label IS NOT NULL"""
            )
            labels = cursor.execute("SELECT label::VARCHAR AS label FROM labels ORDER BY code").fetchnumpy()["label"]
            found = cursor.execute(f"SELECT row, code FROM {self.sql} JOIN labels ON label = {expression}").fetchnumpy()
        codes = np.full(self.size, -1, np.int32)
        codes[np.asarray(found["row"])] = found["code"]
        return Column(codes, np.asarray(labels))

    @remembered(32)
    def numbers(self, expression: str) -> Array:
        """A number for each case, NaN where there is none."""
        if field := self._in_batch(expression.removeprefix("TRY_CAST(").removesuffix(" AS DOUBLE)")):
            return field.numbers
        return self.database.arrays(f"SELECT coalesce(({expression})::DOUBLE, 'NaN') FROM {self.sql}")[0]

    @remembered(1024)
    def shape_of(self, expression: str) -> tuple[int, bool]:
        if field := self._in_batch(expression):
            return len(field.column.labels), field.is_numeric
        query = f"""SELECT approx_count_distinct(value), count(value) = count(TRY_CAST(value AS DOUBLE))
                    FROM (SELECT {expression} AS value FROM {self.sql})"""
        distinct, numeric = self.database.rows(query)[0]
        return distinct, numeric

    def _in_batch(self, expression: str) -> "_Field | None":
        """A field of a short, wide table. Opening its file costs more than reading it, so many are read at once."""
        size = min(_BATCH_CELLS // max(self.size, 1), _BATCH_FIELDS)
        if len(self.fields) < _WIDE or size < 2 or (place := self._field_places.get(expression)) is None:
            return None
        return self._batch(place - place % size, size)[place % size]

    @lazy
    def _field_places(self) -> dict[str, int]:
        return {ident(FIELD + name): place for place, name in enumerate(self.fields)}

    @remembered(8)
    def _batch(self, start: int, size: int) -> "list[_Field]":
        cells = list(self._field_places)[start : start + size]
        lists = self.database.rows(
            f"""SELECT list(cell ORDER BY row), list(TRY_CAST(cell AS DOUBLE) ORDER BY row) FROM (
                SELECT row, unnest([{", ".join(cells)}]) AS cell, unnest(range({len(cells)})) AS place FROM {self.sql})
            GROUP BY place ORDER BY place"""
        )
        return [_field(values, numbers) for values, numbers in lists]

    def group_firsts(self) -> Array:
        """For each case, the first one with the same `group`."""
        return self._first_alike('"group"', self.sql)

    def _first_alike(self, expression: str, cases: str, tables: Arrays = NO_TABLES) -> Array:
        """For each case, the first row with the same value; its own where it has none."""
        rows, firsts = self.database.arrays(
            f"""WITH keyed AS NOT MATERIALIZED (SELECT row, {expression} AS key FROM {cases})
                SELECT row, first FROM keyed
                JOIN (SELECT key, min(row) AS first FROM keyed GROUP BY key) USING (key)""",
            tables=tables,
        )
        alike = np.arange(self.size, dtype=np.int32)
        alike[rows] = firsts
        return alike

    @lazy
    def twins(self) -> Array:
        """For each case, the first one with the same input and choices."""
        if "input" not in self.columns:
            return np.arange(self.size, dtype=np.int32)
        return self.folder.cached_arrays("twins", self.needed, lambda: [self._find_twins()])[0]

    def _find_twins(self) -> Array:
        """A quick hash rules out most cases, and the slow one that can be trusted reads only the rest."""
        text, choices = f"coalesce({stripped('input')}, '')", "coalesce(list_sort(choices), [])"
        (hashes,) = self.database.arrays(f"SELECT hash({text}, {choices}) FROM {self.sql}")
        ordered = np.sort(hashes)
        rows = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
        key = f"md5_number(nullif({text}, '') || to_json({choices}))"
        return self._first_alike(key, f"{self.sql} SEMI JOIN picked USING (row)", {"picked": {"row": rows}})

    def kin(self) -> tuple[Array, Array]:
        """Pairs of rows joined by `parents`. A parent is a case, a group, or something outside the dataset."""
        children, parents = self.database.arrays(
            f"""WITH links AS (SELECT row, unnest(parents) AS parent FROM {self.sql}),
                     groups AS (SELECT "group" AS parent, min(row) AS row FROM {self.sql} GROUP BY ALL)
                SELECT links.row AS child, coalesce(cases.row, groups.row, min(links.row) OVER (PARTITION BY parent))
                FROM links LEFT JOIN groups USING (parent) LEFT JOIN {self.sql} cases ON case_id = parent"""
        )
        return children, parents

    def matching(self, condition: str, values: Sequence[object]) -> Array:
        matches = np.zeros(self.size, bool)
        matches[self.database.arrays(f"SELECT row FROM {self.sql} WHERE {condition}", values)[0]] = True
        return matches
