"""The question, or the refusal, for a table in which no name says what the runs gave."""

import re

from triage.errors import Choice, InputError, ReadingInDoubtError
from triage.formats import names
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.nested_verdicts import nested_results
from triage.formats.staging.numbers import is_number
from triage.formats.staging.probability_columns import has_two_classes, names_probability
from triage.formats.staging.truth import mapped
from triage.text import listed

_MOST_COLUMNS = 50  # each is compared with every other
_PROSE = 60  # characters, at which a reply may hold its answer further on than the sample goes


def no_results(layout: Layout) -> InputError:
    """A question where the values suggest a reading, and else an error that says how to name the columns."""
    table = layout.table
    problem = f"None of {listed(table.columns, 12)} is a score or an output"
    if choices := _readings(layout):
        return ReadingInDoubtError(table.name, f"{problem} by its name. A table of cases goes after --cases.", choices)
    if refusal := nested_results(table, layout.extras.values()):
        return refusal
    remedy = (
        "Name one with --map score=COLUMN or --map output=COLUMN, or a column for each run as in --map output=A,B. "
        "A table of cases goes after --cases."
    )
    if names.KNOWN & set(table.columns):
        return InputError(table.name, f"{problem}.", remedy)
    # The first row may be data, so it is not quoted.
    problem = "No column has a usual name, such as case_id, model or score."
    return InputError(
        table.name, problem, "Check the header row and --separator, or name columns with --map ROLE=COLUMN."
    )


def _readings(layout: Layout) -> list[Choice]:
    free = [column for column in layout.extras.values() if column.sample]
    if len(free) > _MOST_COLUMNS or not all(map(_has_header, free)):
        return []
    if reference := layout.roles.get("reference"):
        outputs = [one for one in free if _echoes(one, reference) or min(map(len, one.sample)) > _PROSE]
        return [Choice(_as_outputs(outputs), mapped("output", outputs))] if outputs else []
    if any(map(names_probability, free)):
        return [
            Choice(f"{one.name} is the true class", mapped("reference", [one])) for one in free if has_two_classes(one)
        ]
    columns = [one for one in layout.columns if one in free or one is layout.roles.get("input")]
    alike = [one for one in columns if any(_echoes(other, one) for other in free if other is not one)]
    choices = []
    for truth in dict.fromkeys(alike[:1] + alike[-1:]):
        outputs = [one for one in free if one is not truth and _echoes(one, truth)]
        meaning = f"{truth.name} is the reference, and {_as_outputs(outputs)}"
        choices.append(Choice(meaning, mapped("reference", [truth]), mapped("output", outputs)))
    return choices


def _as_outputs(columns: list[SourceColumn]) -> str:
    return f"{listed([one.name for one in columns])} {'is the output' if len(columns) == 1 else 'are runs'}"


def _has_header(column: SourceColumn) -> bool:
    """False where the first row looks like data."""
    return not (column.header in column.sample or is_number(column.header) or len(column.header.split()) > 3)


def _echoes(column: SourceColumn, reference: SourceColumn) -> bool:
    """Whether a column often has a word of the same row's reference."""
    rows = [
        [set(re.findall(r"\w+", cell.lower())) for cell in row] for row in zip(column.head, reference.head, strict=True)
    ]
    return 4 * sum(bool(given & wanted) for given, wanted in rows) > len(rows)
