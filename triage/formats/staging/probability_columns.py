"""Finding the columns that hold a classifier's probabilities."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from triage.formats import names
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.numbers import looks_like_share
from triage.metric_names import name_words

# By the class as the header spells it. One column under "" is a list, an object, or the positive class's alone.
ClassColumns = dict[str, SourceColumn]

_NAMES = {"p", "y_score", "y_scores", "pred_score", "predicted_score", "prediction_score", "p_hat"}
POSITIVE = {"1", "+1", "true", "yes", "pos", "positive"}
_NEGATIVE = {"0", "-1", "false", "no", "neg", "negative"}


def label_key(label: str) -> str:
    """One spelling for a class, in a header or a cell: `Class A` and `class_a`, or `1` and `1.0`."""
    name = SourceColumn(re.sub(r"^([-_]?\d+)\.0+$", r"\1", label.strip()), "").name
    return re.sub(r"^_(?=\d)", "-", name)  # a header's minus sign has become an underscore


def names_probability(column: SourceColumn) -> bool:
    words = name_words(column.header)
    return column.name in _NAMES or (names.has("probability", "_".join(words)) and "log" not in words)


def is_binary(reference: SourceColumn | None) -> bool:
    """Whether the first references are all 0 or 1, or words for them."""
    labels = {label_key(value) for value in reference.sample} if reference else set()
    return bool(labels) and labels <= POSITIVE | _NEGATIVE


def has_two_classes(reference: SourceColumn | None) -> bool:
    """Whether the first references are 0 or 1, or else many and of two values."""
    labels = reference.sample if reference else ()
    return is_binary(reference) or (len(labels) >= 10 and len(set(labels)) == 2)


def has_margins(column: SourceColumn) -> bool:
    """Whether the first values are fractional numbers on both sides of 0, as a decision function's are."""
    are_numbers = all(re.fullmatch(r"-?\d+([.,]\d+)?(e[-+]?\d+)?", value) for value in column.sample)
    signs = {value[0] == "-" for value in column.sample if re.search(r"[.,]\d*[1-9]", value)}
    return are_numbers and len(signs) == 2


def _has_percentages(column: SourceColumn) -> bool:
    return "%" in column.header and all(re.fullmatch(r"\d+([.,]\d+)?(e-\d+)?", value) for value in column.sample)


def has_fractions(column: SourceColumn) -> bool:
    """Whether the first values lie from 0 to 1, and some are neither."""
    return any(re.match(r"0?[.,]\d*[1-9]|\d([.,]\d+)?e-", value) for value in column.sample) and looks_like_share(
        column
    )


def is_vector(column: SourceColumn) -> bool:
    """Whether the cells are lists or objects of numbers such as 0.25."""
    start = r"""(\[|\{\s*("[^"]*"|'[^']*'|\w+)\s*:)\s*(np\.\w+\()?\d(\.\d*)?(e[-+]?\d+)?[\s,)]"""
    return all(re.match(start, value) for value in column.sample) and any("." in value for value in column.sample)


def take_probabilities(roles: dict[str, SourceColumn], free: dict[str, SourceColumn]) -> ClassColumns:
    """One run's probabilities, which leave `free`. An output that is itself a probability leaves `roles`."""
    labels = {label_key(value) for role in ("reference", "output") if role in roles for value in roles[role].sample}
    found = _family(free, labels) or _alone(free, labels)
    for name in [name for name, column in free.items() if column in found.values()]:
        del free[name]
    output, reference = roles.get("output"), roles.get("reference")
    if found or not output or not reference or is_vector(reference):
        return found
    is_list = is_vector(output) and not any(value[0] in "[{" for value in reference.sample)
    if is_list or (is_binary(reference) and has_fractions(output)):
        return {"": roles.pop("output")}
    return {}


def by_class(columns: Iterable[SourceColumn]) -> ClassColumns:
    """Columns that add up to 1, by what is left of their names without the part that they share. Else none."""
    named = {column.name: column for column in columns}
    return next((family for _, family in _families(named) if len(family) == len(named) and _sums_to_one(family)), {})


def _families(free: dict[str, SourceColumn]) -> list[tuple[str, ClassColumns]]:
    """Each start or end that columns of shares have in common, with those columns. The fullest come first."""
    families: dict[tuple[str, str], ClassColumns] = defaultdict(dict)
    for name, column in free.items():
        if column.sample and looks_like_share(column):
            families["", ""][name] = column
            for cut in re.finditer(r"[:(]_?|_|(?<=[a-z])(?=\d+$)", name):
                start, end = name[: cut.start()], name[cut.end() :]
                families[start, ""][label_key(end.removesuffix(")"))] = column
                families["", end][start] = column
    found = [(start + end, family) for (start, end), family in families.items() if len(family) > 1]
    return sorted(found, key=lambda item: (-len(item[1]), -len(item[0])))


def _family(free: dict[str, SourceColumn], labels: Collection[str]) -> ClassColumns:
    """A column for each class: they add up to 1, and are called probabilities or called after the classes."""
    # Classes may begin alike, as `card_lost` and `card_late` do, so of equal families the one that spells them wins.
    families = sorted(_families(free), key=lambda item: (-len(item[1]), -len(item[1].keys() & labels)))
    for shared, family in families:
        is_called = shared in _NAMES or names.has("probability", shared)
        is_numbered = list(family) == [str(place) for place in range(len(family))]
        if (is_called or is_numbered or any(name in labels for name in family)) and _sums_to_one(family):
            return family
    for shared, family in families:  # beside other numbers, or the likeliest few alone
        known = {name: column for name, column in family.items() if name in labels}
        if len(known) > 1 and (names.has("probability", shared) or _sums_to_one(known)):
            return known
    return {}


def _sums_to_one(family: ClassColumns) -> bool:
    try:
        rows = [[float(cell.replace(",", ".") or 0) for cell in row] for row in zip(*(c.head for c in family.values()))]  # noqa: B905
    except ValueError:
        return False
    rounding = min(0.01 + 0.005 * len(family), 0.1)
    sums = [sum(row) for row in rows if sum(row) > 0]
    is_graded = any(map(has_fractions, family.values())) or all(map(names_probability, family.values()))
    return is_graded and bool(sums) and all(abs(total - 1) <= rounding for total in sums)


def _alone(free: dict[str, SourceColumn], labels: Collection[str]) -> ClassColumns:
    """The one column that is called a probability, by the class that its name ends in if there is one."""
    called = [
        (name, column)
        for name, column in free.items()
        if column.sample and (names_probability(column) or (name.removeprefix("p_") in labels and name[:2] == "p_"))
    ]
    vectors = [column for _, column in called if is_vector(column)]
    shares = [
        (name, column)
        for name, column in called
        if looks_like_share(column)
        or (len(labels) == 2 and (_has_percentages(column) or (name == "y_score" and has_margins(column))))
    ]
    if len(vectors) == 1:
        return {"": vectors[0]}
    if len(shares) != 1:
        return {}
    ((name, column),) = shares
    named = [label for label in labels if name.endswith(f"_{label}") or name.startswith(f"{label}_")]
    return {max(named, key=len, default=""): column}
