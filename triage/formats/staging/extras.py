"""Whether each column without a role is a field of the case, a metric, or a detail of the result."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from triage.formats import names
from triage.formats.staging.agreement import agreement
from triage.formats.staging.categories import read_categories
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.numbers import WORDS, Numbers, looks_numeric, plain_numbers, read_numbers
from triage.formats.staging.probability_columns import names_probability
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row
from triage.formats.staging.verdicts import is_verdict, says_pass_or_fail
from triage.metric_names import convention, conventional_metric, name_words
from triage.model import Metric
from triage.store.schema import DETAIL, FIELD, METRIC, PROBABILITY

_CORRECTED_SHARE = 0.05
_NO_QUANTITY = re.compile(r"0\d+|\d{2,}e\d+|\de\d{3,}")  # no program writes a number so
_CLEARLY_PER_RESULT = 0.5  # the share of sampled cases on which runs differ; below it the full check decides


@dataclass
class Extra:
    """The columns of one name, across the tables of results."""

    name: str
    columns: list[tuple[Layout, SourceColumn]] = field(default_factory=list)
    kind: str = ""  # FIELD, METRIC or DETAIL, once known
    fixed: bool = False  # the user asked for a field
    metric: Metric | None = None  # what it is as a metric, if it holds numbers
    numbers: dict[tuple[str, str], Numbers] = field(default_factory=dict)  # by stored table and column
    differs: bool = False  # between the results of one case
    has_categories: bool = False  # its numbers say which of them pass

    @property
    def header(self) -> str:
        """Its name as typed, whose capitals may part its words."""
        return next((column.header for _, column in self.columns if column.name == self.name), self.name)

    def span(self) -> tuple[float, float]:
        """Its lowest and highest number, or NaN."""
        columns = [numbers.values for numbers in self.numbers.values()]
        ends = (end.reduce([end.reduce(values) for values in columns], initial=np.nan) for end in (np.fmin, np.fmax))
        low, high = map(float, ends)
        return low, high

    @property
    def sample(self) -> set[str]:
        return {value.lower() for _, column in self.columns for value in column.sample}

    @property
    def may_describe_case(self) -> bool:
        """Whether a few cells on which runs disagree could be slips. Similar runs differ little on an outcome too."""
        like_score = self.metric and (
            self.metric.kind == "score" or all(numbers.in_unit_range for numbers in self.numbers.values())
        )
        return not (like_score or names.has("outcome", self.name) or names.is_measure(self.header))

    def keep_with_results(self) -> None:
        self.kind = METRIC if self.metric else DETAIL


@dataclass
class Extras:
    by_name: dict[str, Extra]
    main: str | None  # the column taken for the score

    def metrics(self) -> list[Metric]:
        found = [
            extra.metric for extra in self.by_name.values() if extra.metric and extra.kind == METRIC and extra.columns
        ]
        return sorted(found, key=self._precedence)

    def _precedence(self, metric: Metric) -> tuple[bool, ...]:
        is_score = metric.kind == "score"
        is_of_class = metric.name.startswith(PROBABILITY)
        return (
            metric.name != self.main,
            not is_score,
            is_of_class,
            is_score and metric.direction_unknown,
            metric.lower_is_better,
        )

    def field_cells(self, layout: Layout, columns: dict[str, SourceColumn]) -> dict[str, str]:
        """A blank is '', and NULL is left for tables without the column: only a blank can disagree."""
        return {
            FIELD + name: column.sql if layout.is_cases or layout.is_log else f"coalesce({column.sql}, '')"
            for name, column in columns.items()
            if layout.is_cases or self.by_name[name].kind == FIELD
        }

    def detail_cells(self, columns: dict[str, SourceColumn]) -> dict[str, str]:
        details = (name for name in columns if self.by_name[name].kind == DETAIL)
        return {DETAIL + name: f"nullif({columns[name].sql}, '')" for name in details}

    def metric_values(self, layout: Layout, columns: dict[str, SourceColumn]) -> dict[str, NDArray[np.float64]]:
        return {
            METRIC + name: self.by_name[name].numbers[layout.table.stored, column.sql].values
            for name, column in columns.items()
            if self.by_name[name].kind == METRIC
        }


def set_scores_aside(rows: Rows, mapping: ColumnMapping) -> None:
    """Keep the tables' own scores as measures, for a scorer to take their place."""
    for layout in (layout for layout in rows.of_results if not layout.is_log):
        holders = [(own.roles, own.extras, own.score_name) for own in layout.runs.values()]
        for roles, extras, own_name in [(layout.roles, layout.extras, ""), *holders]:
            scores = {name: extras.pop(name) for name in list(extras) if _is_numeric_score(name, extras[name])}
            if score := roles.pop("score", None):
                scores[own_name or score.name] = score
            extras |= {f"imported_{name}": column for name, column in scores.items()}
    named = {name for layout in rows.of_results for _, _, columns in layout.parts() for name in columns}
    mapping.setdefault("measure", []).extend(name for name in named if name.startswith("imported_"))


def _is_numeric_score(name: str, column: SourceColumn) -> bool:
    return looks_numeric(column) and (names.is_score(name) or is_verdict(name, column))


def sort_extras(
    rows: Rows,
    mapping: ColumnMapping,
    declared: list[Metric],
    passing: Sequence[str],
    decimal: str | None,
    known_texts: Collection[str],
    notes: list[str],
) -> Extras:
    """A field here is a guess from a sample, which the table of cases checks in full.

    `known_texts` names the columns that earlier imports kept as text.
    """
    main = _name_scores(rows.of_results, notes)
    by_name = _from_logs(rows.of_results, declared)
    for layout in rows.of_results:
        for _, _, columns in layout.parts():
            for name, column in columns.items():
                extra = by_name.setdefault(name, Extra(name))
                if not extra.columns or extra.columns[-1][0] is not layout or extra.columns[-1][1] is not column:
                    extra.columns.append((layout, column))
    for layout in rows.of_results:
        _read_probabilities(layout, by_name, decimal)
    for extra in by_name.values():
        mapped_as = next((kind for kind in ("field", "metric", "measure") if extra.name in mapping.get(kind, ())), None)
        mapped_as = "metric" if extra.name == main else "field" if extra.name == "suite" else mapped_as
        if extra.name.startswith(PROBABILITY) or (extra.name == "confidence" and not extra.columns[0][1].header):
            mapped_as = "measure"
        if extra.name == main:
            _read_as_categories(extra, passing)
        if mapped_as == "field":
            extra.kind, extra.fixed = FIELD, True
        elif not extra.has_categories and (mapped_as or extra.kind == METRIC or _may_be_quantity(extra, known_texts)):
            _read_as_numbers(extra, mapped_as, decimal, notes)
    given = {name for layout in rows.layouts if layout.is_cases for name in layout.extras}
    per_run = {name for layout in rows.layouts for own in layout.runs.values() for name in own.extras}
    undecided = [extra for extra in by_name.values() if not extra.kind]
    agreements = agreement(rows, [extra.name for extra in undecided])
    for extra, (shared, differing) in zip(undecided, agreements, strict=True):
        extra.differs = differs = differing > (_CLEARLY_PER_RESULT if extra.may_describe_case else 0)
        is_share = extra.metric and all(numbers.in_unit_range for numbers in extra.numbers.values())
        if differs and is_share and not convention(extra.header):
            extra.metric = conventional_metric(extra.name, kind="score")
        of_case = extra.name in given or _describes_case(extra, shared)
        if of_case and not differs and extra.name not in per_run:
            extra.kind = FIELD
        else:
            extra.keep_with_results()
    return Extras(by_name, declared[0].name if declared else main)


def free_numbered_text(rows: Rows, extras: Extras) -> None:
    """Runs and metrics are arrays by now, and their text would only add to the peak of memory."""
    for layout in rows.of_results:
        # A column with an unknown name may yet tell the samples of a case apart.
        known = {
            name: column for name, column in layout.extras.items() if name == extras.main or convention(column.header)
        }
        metrics = [column for name, column in known.items() if extras.by_name[name].kind == METRIC]
        done = [column.sql for column in (layout.roles.get("run"), *metrics) if column]
        used = (column.sql for _, *own in layout.parts() for columns in own for column in columns.values())
        uses = Counter(cell for sql in used for cell in set(re.findall(r"\w+", sql)))
        layout.table.drop_cells(cell for cell in done if cell.isidentifier() and uses[cell] == 1)


def settle_answers(rows: Rows, mapping: ColumnMapping) -> None:
    """An `answer` that often differs for one case is the output. A reference differs only where it was corrected."""
    if any(layout.has_bare_answer(mapping) for layout in rows.layouts):
        (share,) = first_row(
            rows.connection,
            f"""SELECT avg(differs::INTEGER) FROM (
                SELECT min(reference) <> max(reference) AS differs FROM {rows.cases()}
                GROUP BY case_id HAVING count(reference) > 1)""",
        )
        for layout in rows.layouts if (share or 0) > _CORRECTED_SHARE else ():
            layout.take_answer_as_output(mapping)


def _name_scores(layouts: list[Layout], notes: list[str]) -> str | None:
    """Move each score among the extras, all under the first one's name."""
    main = None
    for layout in layouts:
        holders = [(own.roles, own.extras, own.score_name) for own in layout.runs.values()]
        for roles, extras, name in [(layout.roles, layout.extras, ""), *holders]:
            if score := roles.pop("score", None):
                name = name or score.name
                main = main or name
                is_alike = conventional_metric(name).lower_is_better == conventional_metric(main).lower_is_better
                extras[main if is_alike and main not in extras else name] = score
                if name not in extras:
                    notes.append(f"{layout.table.name}: took {score.name} to be the same score as {main}.")
    return main


def _from_logs(layouts: list[Layout], declared: list[Metric]) -> dict[str, Extra]:
    """The extras of harness logs, which lose the prefixes that say what they are."""
    found = {metric.name: Extra(metric.name, kind=METRIC, metric=metric) for metric in declared}
    for layout in (layout for layout in layouts if layout.is_log):
        prefixed, layout.extras = layout.extras, {}
        for key, column in sorted(prefixed.items(), key=lambda item: not item[0].startswith(METRIC)):
            kind, _, name = key.partition(":")
            if f"{kind}:" != METRIC and name in found:
                name = f"{name}_{kind}"
            layout.extras[name] = column
            found.setdefault(name, Extra(name, kind=f"{kind}:"))
    return found


def _defined(extra: Extra, mapped_as: str | None) -> Metric:
    """What a column of numbers is, by the user's word, its values and the table of conventional names."""
    columns = [column for _, column in extra.columns]
    if extra.name.startswith(PROBABILITY):
        return Metric(extra.name, "measure", direction_unknown=True, low=0.0, high=1.0)
    are_verdicts = mapped_as != "measure" and all(is_verdict(extra.name, column) for column in columns)
    if are_verdicts and (all(map(says_pass_or_fail, columns)) or not convention(extra.header)):
        return Metric(extra.name)  # a pass is good, even for `toxicity` or `length_check`
    if mapped_as:
        return conventional_metric(extra.name, extra.header, "score" if mapped_as == "metric" else "measure")
    is_known = convention(extra.header) and not all(map(names_probability, columns))
    return conventional_metric(extra.name, extra.header, None if is_known else "measure")


def _within_range(metric: Metric, low: float, high: float) -> Metric:
    """A name's usual range does not hold for values outside it, such as an accuracy in percent."""
    is_outside = (metric.low is not None and low < metric.low) or (metric.high is not None and high > metric.high)
    return replace(metric, low=None, high=None) if is_outside else metric


def _read_probabilities(layout: Layout, by_name: dict[str, Extra], decimal: str | None) -> None:
    """All classes in one query, since planning one for each takes seconds at a thousand."""
    own = [pair for _, _, columns in layout.parts() for pair in columns.items() if pair[0].startswith(PROBABILITY)]
    found = plain_numbers(layout.table, [column for _, column in own], decimal)
    for name, column in own:
        if column.sql in found:
            by_name[name].numbers[layout.table.stored, column.sql] = found[column.sql]


def _read_as_categories(extra: Extra, passing: Sequence[str]) -> None:
    found = [(layout.table, column, read_categories(layout.table, column, passing)) for layout, column in extra.columns]
    if any(numbers for _, _, numbers in found):
        for table, column, numbers in found:
            numbers = numbers or read_numbers(table, column, None)
            if numbers.problem:
                raise table.fault(
                    numbers.problem[0], f"The value of {column.name} {numbers.problem[1]}.", numbers.problem[2]
                )
            extra.numbers[table.stored, column.sql] = numbers
        extra.kind, extra.metric, extra.has_categories = METRIC, Metric(extra.name, low=0.0, high=1.0), True


def _may_be_quantity(extra: Extra, known_texts: Collection[str]) -> bool:
    """False for a column that names things, as a commit does, even if it happens to hold only digits here."""
    if extra.kind or convention(extra.header):
        return not extra.kind
    if any(names.is_word("identifier", word) for word in name_words(extra.header)[-1:]):
        return False
    if any(map(_NO_QUANTITY.fullmatch, extra.sample)):
        return False
    return extra.name not in known_texts or any(len(set(column.sample)) > 1 for _, column in extra.columns)


def _read_as_numbers(extra: Extra, mapped_as: str | None, decimal: str | None, notes: list[str]) -> None:
    """Fill in `numbers` and `metric` if every value is a number. A score with a value that is none is refused."""
    required = bool(mapped_as or extra.kind)
    if not required and not all(looks_numeric(column) for _, column in extra.columns):
        if names.is_measure(extra.header) and all(value[0].isdigit() for value in extra.sample):
            notes.append(f"Kept {extra.name} as text, since its values are not bare numbers.")
        return
    guess = _defined(extra, mapped_as)
    for layout, column in extra.columns:
        table = layout.table
        numbers = extra.numbers.get((table.stored, column.sql)) or read_numbers(table, column, decimal)
        if numbers.problem:
            position, problem, remedy = numbers.problem
            named = guess.kind == "score" or names.is_measure(extra.header)
            if required or (named and column.sample and numbers.filled):
                raise table.fault(position, f"The value of {column.name} {problem}.", remedy)
            if column.sample and numbers.filled:
                notes.append(
                    f"{table.name}: kept {column.name} as text, since {table.unit} {table.line(position)} {problem}."
                )
            return
        extra.numbers[table.stored, column.sql] = numbers
    if required or any(numbers.filled for numbers in extra.numbers.values()):
        low, high = extra.span()
        if low < 0 and not required and "error" in extra.name.split("_"):  # a residual, which is best at 0
            guess = Metric(extra.name, "measure", direction_unknown=True)
        extra.metric = extra.metric or _within_range(guess, low, high)
    if required:
        extra.kind = METRIC


def _describes_case(extra: Extra, shared: bool) -> bool:
    """For a column that no two results were seen to disagree on. `shared` says that two runs were compared."""
    values = extra.sample
    if extra.metric and extra.metric.kind == "score":
        return False
    if shared:
        return bool(values) or not names.has("outcome", extra.name)
    is_text = not extra.metric or values <= set(WORDS)
    return is_text and not names.has("outcome", extra.name) and not names.is_measure(extra.header)
