"""Where one import's files overrule another's. Each answer is the rows that both give, and whether they differ."""

from collections.abc import Sequence

from msgspec import Struct

from triage.store.cases import CaseFile, CaseTable, given
from triage.store.database import Array
from triage.store.engine import ident, literal, parquet

_PLACE = {"row", "run"}  # the columns that say where a value is


class ImportFiles(Struct, frozen=True):
    cases: CaseFile
    results: str | None
    runs: tuple[str, ...]  # keys
    is_listed: bool  # it had a table of cases, which brings back any that were removed
    spared: str | None  # a file of the ids that it lacks and does not remove

    @property
    def is_whole(self) -> bool:
        """Whether it removes the cases that it lacks."""
        return self.is_listed and self.cases.update


def results_overruled(
    table: CaseTable, ours: ImportFiles, theirs: ImportFiles, since: Sequence[ImportFiles], runs: Sequence[str]
) -> tuple[Array, Array]:
    """Compare some runs' results in every column of `ours`, but for those that imports `since` have given again."""
    folder = table.folder

    def results(files: ImportFiles, columns: Sequence[str] = ()) -> str:
        has = folder.columns(files.results or "", table.database.columns)
        cells = "".join(f", own.{ident(name)}" if name in has else ", NULL" for name in columns)
        keys = ", ".join(map(literal, files.runs))
        return f"""SELECT [{keys}][run + 1] AS key, case_id, sum(hash(0{cells})) AS digest
                   FROM {parquet(folder.checked(files.results or ""))} own JOIN {table.file_sql(files.cases.name)}
                   USING (row) WHERE key IN ({", ".join(map(literal, runs))}) GROUP BY ALL"""

    compared = [name for name in folder.columns(ours.results or "", table.database.columns) if name not in _PLACE]
    left = "".join(f" ANTI JOIN ({results(files)}) USING (key, case_id)" for files in since)
    query = f"""SELECT case_id, ours.digest <> theirs.digest AS differs FROM ({results(ours, compared)}) ours
                JOIN ({results(theirs, compared)}) theirs USING (key, case_id){left}"""
    return _by_row(table, query)


def cases_overruled(
    table: CaseTable,
    ours: ImportFiles,
    theirs: ImportFiles,
    since: Sequence[ImportFiles],
    seen: Sequence[ImportFiles],
    is_later: bool,
) -> tuple[Array, Array]:
    """Compare the cases that `ours` gave or removed, but for those that updates `since` have given again.

    An import that is no update gives only the cases that are in none of the imports `seen`. `is_later` says that
    `theirs` comes after `ours`, and so has the last word on which cases there are.
    """

    def cases(files: ImportFiles) -> str:
        return f"(FROM {table.file_sql(files.cases.name)} WHERE row < {files.cases.cases})"

    def lacks(files: ImportFiles) -> str:
        kept = [cases(files), *([parquet(table.folder.checked(files.spared))] if files.spared else [])]
        tests = (f"case_id NOT IN (SELECT case_id FROM {ids})" for ids in kept)
        return f"({' AND '.join(tests)})" if files.is_whole else "false"

    names = list(dict.fromkeys(files.cases.name for files in seen))
    is_known = f"case_id IN (SELECT case_id FROM {table.files_sql(names)})" if names else "false"
    both = set(table.file_columns(ours.cases.name)).intersection(table.file_columns(theirs.cases.name)) - _PLACE
    columns = sorted(both - {"case_id"})
    cells = "".join(f", {given(name)} AS {ident(name)}" for name in columns)
    differs = " OR ".join(["false", *(f"ours.{ident(name)} <> theirs.{ident(name)}" for name in columns)])
    stated = f"(SELECT case_id{cells} FROM {cases(ours)} WHERE {ours.cases.update} OR NOT {is_known})"
    # Of two values for a case, the later update's counts, or else the earlier import's.
    overrides = (is_later or not ours.cases.update) if theirs.cases.update else not (is_later or ours.cases.update)
    parts = [
        f"""SELECT case_id, coalesce({differs}, false) AS differs FROM {stated} ours
            JOIN (SELECT case_id{cells} FROM {cases(theirs)}) theirs USING (case_id) WHERE {overrides}"""
    ]
    if is_later and theirs.is_listed:
        parts.append(f"SELECT case_id, true FROM {stated} WHERE {lacks(theirs)}")
        parts.append(f"SELECT case_id, true FROM {cases(theirs)} WHERE {is_known} AND {lacks(ours)}")
    left = "".join(
        f" AND case_id NOT IN (SELECT case_id FROM {cases(files)}) AND NOT {lacks(files)}" for files in since
    )
    return _by_row(table, f"FROM ({' UNION ALL '.join(parts)}) WHERE true{left}")


def _by_row(table: CaseTable, differences: str) -> tuple[Array, Array]:
    query = f"SELECT row, bool_or(differs) FROM ({differences}) JOIN {table.sql} USING (case_id) GROUP BY row"
    rows, differs = table.folder.cached_arrays("overruled", query, lambda: table.database.arrays(query))
    return rows, differs
