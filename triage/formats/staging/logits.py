"""Finding a classifier's logits by their values, and making probabilities of them."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from triage import limits
from triage.formats import names
from triage.formats.staging.columns import SAMPLE_ROWS, SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.probabilities import AGREEMENT, as_number, distinct_labels, in_class_order, list_items
from triage.formats.staging.probability_columns import POSITIVE, has_margins, label_key
from triage.formats.staging.sql import first_row
from triage.text import listed

_FRACTIONS = re.compile(r"(?:tensor\(|array\()?\[+\s*(?:np\.\w+\()?-?\d+\.")
_TELLING = 3  # standard deviations by which the largest number must name the reference more often than chance


def take_logits(layout: Layout, mapping: ColumnMapping) -> None:
    """Take numbers of either sign, one for each class, whose largest names the output or else tends to be right."""
    roles, table = layout.roles, layout.table
    likely = (column for name, column in layout.extras.items() if names.is_reference_beside(name, ""))
    reference = roles.get("reference") or next(likely, None)
    if layout.probabilities or layout.runs or layout.is_cases or not reference:
        return
    for columns, numbers in _candidates(layout, {name for wanted in mapping.values() for name in wanted}):
        if not (size := _classes_in(layout, reference, columns, numbers)):
            continue
        if roles.get("output") in columns:
            del roles["output"]
        layout.extras = {name: column for name, column in layout.extras.items() if column not in columns}
        layout.sources["probability"] = columns
        table.replace_rows(
            f"""SELECT * EXCLUDE (logits, top, odds, total),
                {", ".join(f"(odds[{place + 1}] / total)::VARCHAR AS softmax_{place}" for place in range(size))}
            FROM (SELECT *, list_sum(odds) AS total FROM (
                SELECT *, list_transform(logits, lambda logit: exp(logit - top)) AS odds FROM (
                    SELECT *, list_max(logits) AS top FROM (SELECT *, {numbers} AS logits FROM {table.stored}))))"""
        )
        layout.probabilities = {
            str(place): SourceColumn(f"softmax_{place}", f"softmax_{place}") for place in range(size)
        }
        taken = listed([column.name for column in columns], 3)
        table.notes.append(f"{table.name}: took {taken} for logits, and made probabilities of them.")
        return


def _candidates(layout: Layout, spoken_for: set[str]) -> Iterator[tuple[list[SourceColumn], str]]:
    """Lists of fractions, numbered columns of them, and lone ones; each with the SQL for a list of its numbers."""
    output = layout.roles.get("output")
    free = [column for name, column in layout.extras.items() if column.sample and name not in spoken_for]
    is_open = output and output.sample and output.name not in spoken_for and "score" not in layout.roles
    for column in [output, *free] if output and is_open else free:
        if all(map(_FRACTIONS.match, column.sample)):
            yield [column], f"try_cast({list_items(column)} AS DOUBLE[])"
    families: dict[str, list[SourceColumn]] = defaultdict(list)
    for column in free:
        families[column.name.rstrip("0123456789")].append(column)
    for stem, columns in families.items():
        are_numbered = [column.name for column in columns] == [f"{stem}{place}" for place in range(len(columns))]
        numbers = ", ".join(map(as_number, columns))
        if len(columns) > 1 and are_numbered:
            yield columns, f"[{numbers}]"
        elif len(columns) == 1 and (output or not layout.has_results) and has_margins(columns[0]):
            yield columns, f"[0, {numbers}]"


def _classes_in(layout: Layout, reference: SourceColumn, columns: list[SourceColumn], numbers: str) -> int:
    """How many classes the numbers are the logits of, or 0."""
    table, output = layout.table, layout.roles.get("output")
    output = None if output in columns else output
    head = f"(SELECT {numbers} AS logits, {(output or reference).sql} AS label FROM {table.stored} LIMIT {SAMPLE_ROWS})"
    size, longest, lowest, places, labels = first_row(
        table.connection,
        f"""SELECT min(len(logits)), max(len(logits)), min(list_min(logits)),
            list(list_position(logits, list_max(logits))), list(label)
        FROM {head} WHERE label <> '' AND list_count(logits) = len(logits)""",
    )
    if not places or size != longest or not 1 < size <= limits.COLUMNS or lowest >= 0:
        return 0
    classes = in_class_order(distinct_labels(table, reference))
    keys = list(map(str, range(size))) if classes.keys() <= set(map(str, range(size))) else list(classes)
    if len(keys) != size:
        return 0
    named, wanted = np.array(keys)[np.array(places) - 1], np.array([label_key(label) for label in labels])
    hits = np.mean(named == wanted)
    if output:
        return len(keys) if hits >= AGREEMENT and len(set(named)) > 1 else 0
    is_list = "[" in columns[0].sample[0]
    if is_list and len(classes) == size and "score" not in layout.roles:
        return len(keys)
    if len(columns) == 1 and not is_list and keys[1] not in POSITIVE:
        return 0
    chance = np.mean(named[:, None] == wanted)
    return len(keys) if hits > chance + _TELLING * np.sqrt(chance * (1 - chance) / len(named)) else 0
