"""Storing class probabilities as the measures `probability:CLASS`, with the output and confidence that follow."""

from dataclasses import dataclass

from msgspec.structs import replace

from triage import limits
from triage.errors import Choice, InputError, ReadingInDoubtError
from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.numbers import looks_like_share
from triage.formats.staging.probability_columns import POSITIVE, ClassColumns, is_vector, label_key
from triage.formats.staging.sql import first_row
from triage.formats.staging.unnamed_results import no_results
from triage.formats.staging.wide import RunColumns
from triage.store.engine import literal, stripped
from triage.store.schema import PROBABILITY
from triage.store.scorers.sql import let
from triage.text import one_line

AGREEMENT = 0.9  # of outputs with the likeliest class; a tuned threshold or an SVM's calibration keeps it below 1
_OPPOSITES = {"0": "1", "false": "true", "False": "True", "FALSE": "TRUE", "no": "yes"}


@dataclass
class _Classifier:
    """The columns of a long table, or of one run in a wide one."""

    table: Table
    roles: dict[str, SourceColumn]
    extras: dict[str, SourceColumn]
    columns: ClassColumns
    references: list[str]  # the import's distinct ones
    peers: list[SourceColumn]  # in a wide table, every run's columns of probabilities

    def __post_init__(self) -> None:
        self.outputs = distinct_labels(self.table, self.roles["output"]) if "output" in self.roles else []


def read_probabilities(layouts: list[Layout], notes: list[str]) -> None:
    """Turn the probabilities that were found into measures. Those that fit no classes keep their own names."""
    holders: list[tuple[Layout, Layout | RunColumns]] = [(one, one) for one in layouts if one.probabilities]
    holders += [(one, own) for one in layouts for own in one.runs.values() if own.probabilities]
    if not holders:
        return
    references = _references(layouts)
    for layout, own in holders:
        peers = [column for run in layout.runs.values() for column in run.probabilities.values()]
        classifier = _Classifier(layout.table, own.roles, own.extras, own.probabilities, references, peers)
        if by_label := _by_label(classifier, notes):
            _store(classifier, by_label)
        else:
            own.extras |= {column.name: column for column in own.probabilities.values()}
            own.probabilities = {}
            if not layout.has_results:
                raise no_results(layout)


def _references(layouts: list[Layout]) -> list[str]:
    if not any("reference" in layout.roles for layout in layouts):
        for layout in layouts:
            if name := next((name for name in layout.extras if names.is_reference_beside(name, "")), None):
                layout.roles["reference"] = layout.extras.pop(name)
    holders = (layout for layout in layouts if "reference" in layout.roles and not layout.is_log)
    return sorted({label for layout in holders for label in distinct_labels(layout.table, layout.roles["reference"])})


def distinct_labels(table: Table, column: SourceColumn) -> list[str]:
    query = f"SELECT DISTINCT {stripped(column.sql)} AS label FROM {table.stored} WHERE label IS NOT NULL"
    return sorted(label for (label,) in table.connection.execute(f"{query} LIMIT {limits.COLUMNS + 1}").fetchall())


def _classes(classifier: _Classifier) -> dict[str, str]:
    labels = [*classifier.outputs, *classifier.references]
    if set(map(label_key, labels)) == {"0", "1", "false", "true"}:  # one side is booleans, and the other numbers
        labels = classifier.outputs
    for pair in _OPPOSITES.items():
        labels += pair if set(labels) < set(pair) and labels else ()
    return in_class_order(labels)


def in_class_order(labels: list[str]) -> dict[str, str]:
    """Each class's spelling by its key, in the order that scikit-learn gives them."""
    spellings = {label_key(label): label for label in labels}
    are_numbers = all(key.removeprefix("-").isdecimal() for key in spellings)
    return dict(sorted(spellings.items(), key=lambda item: int(item[0]) if are_numbers else item[1]))


def _by_label(classifier: _Classifier, notes: list[str]) -> ClassColumns:
    """Each class's column, by its spelling among the references. Empty if the columns fit no classes."""
    columns, classes = classifier.columns, _classes(classifier)
    if "" in columns and is_vector(columns[""]):
        columns = _opened(classifier.table, columns[""])
    if len(columns) == 1:
        ((name, column),) = columns.items()
        column = _as_probability(classifier.table, column, notes)
        positive = classes.get(label_key(name), name) if name else _positive_class(classifier, column, classes)
        return {positive: column} if positive and len(classes) == 2 else {}
    keys = [label_key(name) for name in columns]
    if len(set(keys)) < len(keys):  # the store tells no names apart by their letter case
        return {}
    is_numbered = keys == [str(place) for place in range(len(keys))]
    if not is_numbered or classes.keys() <= set(keys):
        found = {classes.get(key, name): columns[name] for key, name in zip(keys, columns, strict=True)}
        return found if classes.keys() & keys else {}
    return _in_sorted_order(classifier, list(columns.values()), list(classes.values()), notes)


def _as_probability(table: Table, column: SourceColumn, notes: list[str]) -> SourceColumn:
    """A column of logits or percentages, put on the scale from 0 to 1. Their order stays."""
    if looks_like_share(column):
        return column
    number = as_number(column)
    low, high = first_row(table.connection, f"SELECT min({number}), max({number}) FROM {table.stored}")
    if low is None or (low >= 0 and high <= 1):
        return column
    if low < 0 < high:
        meaning, sql = "logits", f"1 / (1 + exp(least(-{number}, 700)))"
    elif low >= 0 and high <= 100:
        meaning, sql = "percentages", f"{number} / 100"
    else:
        problem = f"{column.name} runs from {low:g} to {high:g}, so it cannot be a probability."
        raise InputError(table.name, problem, "Give probabilities, percentages or logits.")
    notes.append(f"{table.name}: took {column.name} for {meaning}, and made probabilities of them.")
    return replace(column, sql=f"(CASE WHEN {number} IS NOT NULL THEN {sql} END)::VARCHAR")


def _in_sorted_order(
    classifier: _Classifier, columns: list[SourceColumn], labels: list[str], notes: list[str]
) -> ClassColumns:
    """Probabilities that are only numbered follow the sorted classes, if any outputs bear that out."""
    table, output = classifier.table, classifier.roles.get("output")
    found = dict(zip(labels, columns, strict=True)) if len(labels) == len(columns) else {}
    if found and output:
        query = f"SELECT avg(({_likeliest(found)} = trim({output.sql}))::INTEGER) FROM {table.stored}"
        if len(found) == 2:  # whatever the threshold, the second class goes with the higher probabilities
            found = found if _class_of_higher(classifier, columns[1]) in (labels[1], "") else {}
        elif (first_row(table.connection, query)[0] or 0) < AGREEMENT:
            found = {}
    problem = f"Nothing shows which class each of the {len(columns)} probabilities is for."
    remedy = "Give each class a column, named as in proba_CLASS."
    if not found and not output and "score" not in classifier.roles:
        raise InputError(table.name, problem, remedy)
    if not found:
        notes.append(f"{table.name}: {problem} {remedy}")
    elif not output:
        notes.append(f"{table.name}: took the probabilities to follow the classes in sorted order. If not: {remedy}")
    return found


def _positive_class(classifier: _Classifier, column: SourceColumn, classes: dict[str, str]) -> str | None:
    """The class that a lone column is the probability of. None if it is the confidence in the output."""
    if len(classes) != 2:
        return None
    usual = next((label for key, label in classes.items() if key in POSITIVE), None)
    if not classifier.outputs:
        if usual or "score" in classifier.roles:
            return usual
        headers = ",".join(one.name for one in classifier.peers or [column])
        choices = [
            Choice(f"it is that of {one_line(label, 40)}", ("--map", f"{PROBABILITY}{label}={headers}"))
            for label in classes.values()
        ]
        raise ReadingInDoubtError(classifier.table.name, f"Which class is {column.name} the probability of?", choices)
    table = classifier.table
    (lowest,) = first_row(table.connection, f"SELECT min({as_number(column)}) FROM {table.stored}")
    never_low = (lowest or 0) >= 0.5
    if len(classifier.outputs) > 1:
        higher = None if never_low else _class_of_higher(classifier, column)
        return classes[label_key(higher)] if higher else None
    given = label_key(classifier.outputs[0])
    if never_low:
        return usual if usual == classes[given] else None
    return next(label for key, label in classes.items() if key != given)


def _class_of_higher(classifier: _Classifier, column: SourceColumn) -> str | None:
    """Of two outputs, the one that goes with the higher values; "" if there is one output, and None if neither does."""
    table, output = classifier.table, stripped(classifier.roles["output"].sql)
    found = table.connection.execute(
        f"""SELECT {output} AS label, quantile_disc({as_number(column)}, [{1 - AGREEMENT}, 0.5, {AGREEMENT}]) AS span
        FROM {table.stored} WHERE label IS NOT NULL GROUP BY label HAVING span IS NOT NULL ORDER BY span[2]"""
    ).fetchall()
    if len(found) != 2:
        return ""
    (_, lower), (label, higher) = found
    return str(label) if lower[2] <= higher[1] and lower[1] <= higher[0] else None


def list_items(column: SourceColumn) -> str:
    """SQL for the items in a list of numbers, as JSON, Python, NumPy or PyTorch prints it."""
    return rf"regexp_extract_all(regexp_extract({_bare(column)}, '(?s)\[.*\]'), '[^\s,\[\]]+')"


def _bare(column: SourceColumn) -> str:
    return rf"regexp_replace({column.sql}, 'np\.\w+\(([^()]*)\)', '\1', 'g')"


def _opened(table: Table, column: SourceColumn) -> ClassColumns:
    """A column for each item of a list or object, as JSON, Python or NumPy prints it."""
    text = _bare(column)
    if column.sample[0].startswith("["):
        items = list_items(column)
        sizes = first_row(table.connection, f"SELECT min(len({items})), max(len({items})) FROM {table.stored}")
        if sizes[0] != sizes[1] or any("..." in value for value in column.sample):
            return {}
        cells = {str(place): f"items[{place + 1}]" for place in range(sizes[0])}
    else:
        items = rf"""try(regexp_replace(replace({text}, '''', '"'), '([{{,]\s*)(\w+):', '\1"\2":', 'g')::JSON)"""
        items = f"try({items}::MAP(VARCHAR, DOUBLE))"
        query = f"SELECT DISTINCT unnest(map_keys({items})) FROM {table.stored} ORDER BY 1 LIMIT {limits.COLUMNS + 1}"
        cells = {key: f"items[{literal(key)}]::VARCHAR" for (key,) in table.connection.execute(query).fetchall()}
    if not 0 < len(cells) <= limits.COLUMNS:
        return {}
    added = {f"{'p' + table.stored[-8:]}_{place}": sql for place, sql in enumerate(cells.values())}
    selected = ", ".join(f"{sql} AS {name}" for name, sql in added.items())
    table.replace_rows(f"SELECT * EXCLUDE (items), {selected} FROM (SELECT *, {items} AS items FROM {table.stored})")
    return {key: SourceColumn("", name) for key, name in zip(cells, added, strict=True)}


def as_number(column: SourceColumn) -> str:
    return f"try_cast(replace({column.sql}, ',', '.') AS DOUBLE)"


def _texts(labels: list[str]) -> str:
    return f"[{', '.join(map(literal, labels))}]"


def _of_highest(by_label: ClassColumns, use: str) -> str:
    """`use`, given `numbers` and their `{highest}`, which is NULL if a blank cell may hide a higher.

    Each column is named once, as planning takes seconds at a thousand classes.
    """
    highest = "list_max(numbers)"
    if all(column.header and not column.within for column in by_label.values()):  # an object may list the top few
        is_whole = f"list_count(numbers) = {len(by_label)}"
        highest = f"CASE WHEN {is_whole} OR {highest} > 1 - list_sum(numbers) THEN {highest} END"
    return let(use.replace("{highest}", highest), numbers=f"[{', '.join(map(as_number, by_label.values()))}]")


def _likeliest(by_label: ClassColumns) -> str:
    """The first class with the highest probability, as `argmax` picks it."""
    return f"{_texts(list(by_label))}[{_of_highest(by_label, 'list_position(numbers, coalesce({highest}, -1))')}]"


def _store(classifier: _Classifier, by_label: ClassColumns) -> None:
    classifier.extras |= {PROBABILITY + label: column for label, column in by_label.items()}
    every = by_label
    if len(by_label) == 1:
        (column,) = by_label.values()
        rest = SourceColumn("", f"round(1 - {as_number(column)}, 15)::VARCHAR")
        every = {label: rest for label in _classes(classifier).values() if label not in by_label} | by_label
    if "output" not in classifier.roles:
        if "score" in classifier.roles:
            return
        classifier.roles["output"] = SourceColumn("", _likeliest(every))
        classifier.extras.setdefault("confidence", SourceColumn("", f"({_of_highest(every, '{highest}')}::VARCHAR)"))
    places = {label_key(label): place for place, label in enumerate(every, 1)}
    outputs = [label for label in classifier.outputs if label_key(label) in places]
    if outputs and "confidence" not in classifier.extras:
        place = f"list_position({_texts(outputs)}, trim({classifier.roles['output'].sql}))"
        place = f"{[places[label_key(label)] for label in outputs]}[{place}]"
        confidence = f"[{', '.join(map(as_number, every.values()))}][{place}]::VARCHAR"
        classifier.extras["confidence"] = SourceColumn("", f"({confidence})")
