"""Telling several samples of a case from a row that came twice, where no column is named as the repeat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage.errors import Choice, ReadingInDoubtError
from triage.formats import names
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.sql import beside, first_row
from triage.metric_names import convention, name_words

_MOST_TRIED = 50  # columns


def order_within(keys: NDArray[Any]) -> NDArray[np.int32]:
    """For each key, how many times it has come so far, from 1."""
    order = np.argsort(keys, kind="stable")
    ordered, numbers = keys[order], np.empty(len(keys), np.int32)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered) + 1
    return numbers


def names_samples(column: SourceColumn) -> bool:
    return any(names.is_word("sample", word) for word in name_words(column.header))


def are_samples(layout: Layout, differing: list[SourceColumn], keys: NDArray[Any]) -> bool:
    """Whether the rows that share a run and case are samples. `keys` numbers each row's run and case.

    `differing` are the columns that vary within a case. One that parts the rows may name a run or a task, so it asks.
    """
    _, copies = np.unique(keys, return_counts=True)
    if len(copies) < 2 or 2 * (copies > 1).sum() <= len(copies):
        return False
    table = layout.table
    rows = beside(table.connection, {"result_key": keys}, table.stored)
    numbering = [column for column in differing if names_samples(column)]
    unknown = [column for column in differing if column not in numbering and not convention(column.header)]
    for column in unknown[:_MOST_TRIED]:
        query = f"SELECT count(DISTINCT (result_key, {column.sql})), count(DISTINCT {column.sql}) FROM {rows}"
        parted, values = first_row(table.connection, query)
        if parted == values * len(copies) or (parted == len(keys) and 2 * values <= parted):
            raise _what_parts(layout, column)
    are_adjacent = np.count_nonzero(np.diff(keys)) + 1 == len(copies)
    if are_adjacent or numbering:
        return True
    # A file that was pasted below itself has one output for each case.
    output = layout.roles.get("output")
    query = f"SELECT 1 FROM {rows} GROUP BY result_key HAVING min({output.sql}) <> max({output.sql})" if output else ""
    return bool(query and first_row(table.connection, f"{query} LIMIT 1"))


def _what_parts(layout: Layout, column: SourceColumn) -> ReadingInDoubtError:
    name, own_id = column.name, layout.roles["case_id"]
    choices = [] if "run" in layout.roles else [Choice("it names the run", ("--map", f"run={name}"))]
    choices.append(Choice("the rows are samples of one case", ("--map", "repeat=order")))
    if own_id.header:
        choices.append(Choice(f"ids restart for each {name}", ("--map", f"case_id={name},{own_id.name}")))
    question = f"A run has the same case several times, and {name} tells those rows apart."
    return ReadingInDoubtError(layout.table.name, question, choices)
