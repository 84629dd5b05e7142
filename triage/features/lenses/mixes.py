"""The mix of a sample of production rows."""

from collections import Counter
from typing import TYPE_CHECKING
from unicodedata import normalize

from triage.errors import InputError, UnknownNameError
from triage.filter_syntax import equality
from triage.revisions.content import as_number
from triage.revisions.facets import is_categorical
from triage.revisions.filters import Selector
from triage.revisions.snapshot import Snapshot
from triage.store.engine import Connection, ident
from triage.text import listed, plain_name
from triage.views import hints

if TYPE_CHECKING:
    from triage.formats.readers.table import Table


MOST_STRATA = 500


def sampled_mix(snapshot: Snapshot, cursor: Connection, table: "Table", fields: tuple[str, ...]) -> tuple[str, ...]:
    """One rule for each kind of row, the commonest first, with its share as a count: `source=mobile:140/200`."""
    names, selector = _fields_to_match(snapshot, table, fields), Selector(snapshot)
    values = ", ".join(f"coalesce(trim({ident(name)}::VARCHAR), '')" for name in names)
    query = f"SELECT count(*), {values} FROM {table.sql} GROUP BY ALL ORDER BY ALL DESC LIMIT {MOST_STRATA + 1}"
    kinds = cursor.execute(query).fetchall()
    if not kinds:
        raise InputError(table.name, "It has no rows.", "Give a sample of production rows under a header.")
    if len(kinds) > MOST_STRATA:
        raise InputError(table.name, f"It has over {MOST_STRATA} kinds of row.", hints.FEWER_FIELDS)
    spellings = [_Spellings(selector.values(name)) for name in names]
    strata: Counter[str] = Counter()
    for rows, *kind in kinds:
        strata[" ".join(map(equality, names, map(_Spellings.of, spellings, kind)))] += rows
    return tuple(f"{where}:{rows}/{strata.total()}" for where, rows in strata.most_common())


def _fields_to_match(snapshot: Snapshot, table: "Table", asked: tuple[str, ...]) -> list[str]:
    shared = [name for name in table.columns if Selector(snapshot).case_column(name)]
    for name in asked:
        if plain_name(name) not in shared:
            raise UnknownNameError("shared field", name, shared)
    usable = [name for name in snapshot.content.fields if is_categorical(snapshot, name)]
    if names := list(dict.fromkeys(map(plain_name, asked))) or [name for name in usable if name in shared]:
        return names
    remedy = (
        f"Give it a column for one of: {listed(usable)}."
        if usable
        else "Give the sample and the cases a column in common, such as source or language."
    )
    raise InputError(table.name, "It shares no field with the cases.", remedy)


class _Spellings:
    """Another program's `Mobile` or `2.0` is the cases' `mobile` or `2`."""

    def __init__(self, values: list[str]) -> None:
        self._exact, self._loose = set(values), {self._key(value): value for value in values}

    @staticmethod
    def _key(value: str) -> str | float:
        number = as_number(value)
        return number if abs(number) < 2**53 else normalize("NFKC", value).casefold()

    def of(self, value: str) -> str:
        return value if value in self._exact else self._loose.setdefault(self._key(value), value)
