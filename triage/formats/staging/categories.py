"""Scores that are written as categories, such as letter grades."""

from collections.abc import Sequence

from triage.errors import Choice, ReadingInDoubtError
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.numbers import MISSING, WORDS, Numbers, are_marks, is_number
from triage.formats.staging.sql import arrays
from triage.store.engine import literal
from triage.text import listed

# Correct, incorrect, partly correct and no answer, as Inspect writes them.
_LETTERS = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0}
_MOST = 13  # the grades from A+ to F
_LONGEST = 30


def read_categories(table: Table, column: SourceColumn, passing: Sequence[str]) -> Numbers | None:
    """1 where the category passes and 0 elsewhere. None for a column of numbers, plain verdicts or free text."""
    sample = {value.lower() for value in column.sample}.difference(MISSING)
    if not sample or any(map(is_number, sample)) or are_marks(sample) or (sample <= WORDS.keys() and not passing):
        return None
    cell = f"lower(trim({column.sql}))"
    query = f"SELECT {cell}, min(trim({column.sql})) FROM {table.stored} WHERE {cell} <> '' GROUP BY 1 ORDER BY 1"
    spellings = dict(table.connection.execute(f"{query} LIMIT {_MOST + len(MISSING)}").fetchall())
    found = [category for category in spellings if category not in MISSING]
    if len(found) > _MOST or any(len(category) > _LONGEST or is_number(category) for category in found):
        return None
    if passing:
        values = dict.fromkeys(found, 0.0) | dict.fromkeys(map(str.lower, passing), 1.0)
    elif set(found) <= _LETTERS.keys() and found != ["p"]:
        values = _LETTERS
    elif set(found) == {"p", "f"}:
        values = {"p": 1.0, "f": 0.0}
    elif 2 * sum(value.lower() in WORDS for value in column.sample) > len(column.sample):
        return None  # verdicts with a slip, which is refused with its line
    else:
        raise _which_pass(table, column, [spellings[category] for category in found])
    cases = " ".join(f"WHEN {literal(category)} THEN {value}" for category, value in values.items())
    query = f"SELECT coalesce((CASE {cell} {cases} END)::DOUBLE, 'nan') FROM {table.stored}"
    return Numbers(arrays(table.connection, query)[0])


def _which_pass(table: Table, column: SourceColumn, categories: list[str]) -> ReadingInDoubtError:
    if all(len(category.rstrip("+-")) == 1 for category in categories):  # letter grades pass down to some letter
        categories.sort(key=lambda grade: (grade[0].lower(), "+ -".find(grade[1:] or " ")))
        sets = [categories[:end] for end in range(1, max(len(categories), 2))]
    else:
        sets = [[category] for category in categories]
    choices = [Choice(f"only {listed(some, _MOST)} can pass", ("--pass", ",".join(some))) for some in sets]
    choices.append(Choice("it is no score", ("--map", f"ignore={column.name}")))
    question = f"{column.name} holds {listed(categories, _MOST)}, and nothing says which of them pass."
    return ReadingInDoubtError(table.name, question, choices)
