"""What each column of a table is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from triage.errors import InputError, TriageError
from triage.formats import names
from triage.formats.reading.table import Table
from triage.formats.staging.columns import Column, share_values, table_columns
from triage.formats.staging.joined import choice_columns, joined
from triage.formats.staging.numbers import looks_numeric
from triage.formats.staging.verdicts import is_verdict
from triage.formats.staging.wide import RunColumns, is_summary, wide_runs
from triage.text import listed, plain_name, suggestion

KINDS = ("field", "metric", "measure", "ignore")
_JOINED = ("case_id", "choices")
# Score and output take a list where a table has a column for each run.
_LISTS = (*KINDS, *_JOINED, "score", "output")

# For each role or kind, the plain names of the columns that the user gave it.
Wishes = dict[str, list[str]]


@dataclass
class Layout:
    table: Table
    roles: dict[str, Column]
    extras: dict[str, Column]  # by name, the columns without a role
    run: str = ""  # the run's name, where no column gives one
    runs: dict[str, RunColumns] = field(default_factory=dict)  # in a wide table, each run's own columns
    ignored: list[Column] = field(default_factory=list)
    sources: dict[str, list[Column]] = field(default_factory=dict)  # for each role that joins several columns
    is_cases: bool = False
    is_log: bool = False  # rows of harness logs, which arrive with their columns settled

    def parts(self) -> list[tuple[str, dict[str, Column], dict[str, Column]]]:
        """The run's name, the roles and the extras of each long table that this one holds."""
        wide = [(run, self.roles | own.roles, self.extras | own.extras) for run, own in self.runs.items()]
        return wide or [(self.run, self.roles, self.extras)]

    def join(self, role: str, columns: list[Column]) -> None:
        self.roles[role], self.sources[role] = joined(role, columns), columns

    def has_bare_answer(self, wishes: Wishes) -> bool:
        """Whether an `answer` was taken for the reference, though it may be what the run gave."""
        is_answer = "reference" in self.roles and self.roles["reference"].name in ("answer", "answers")
        return is_answer and not (self.is_cases or self.runs or "output" in self.roles or "reference" in wishes)

    def take_answer_as_output(self, wishes: Wishes) -> None:
        if self.has_bare_answer(wishes):
            self.roles["output"] = self.roles.pop("reference")

    @property
    def has_results(self) -> bool:
        scores = any(names.SCORE.search(name) and looks_numeric(column) for name, column in self.extras.items())
        return bool(self.runs) or scores or "score" in self.roles or "output" in self.roles


def parse_wishes(mapping: Mapping[str, str]) -> Wishes:
    wishes: Wishes = {}
    for key, value in mapping.items():
        if (role := plain_name(key)) not in (*names.ROLES, *KINDS):
            raise TriageError(f"--map has no role {key!r}. {suggestion(key, [*names.ROLES, *KINDS])}")
        columns = value.split(",") if role in _LISTS else [value]
        wishes[role] = [Column(column, "").name for column in columns if column.strip()]
    if tasks := wishes.get("case_id", [])[:-1]:
        wishes.setdefault("field", []).extend(tasks)
    return wishes


def check_wishes(wishes: Wishes, layouts: list[Layout]) -> None:
    """Refuse a --map that names a column which no table has."""
    known: set[str] = set()
    for layout in layouts:
        known.update(column.name for columns in (layout.ignored, *layout.sources.values()) for column in columns)
        for _, roles, extras in layout.parts():
            known.update(extras, (column.name for column in (*roles.values(), *extras.values())))
    for role, wanted in wishes.items():
        for name in wanted:
            if name not in known:
                raise TriageError(f"--map {role}={name} names no column. {suggestion(name, sorted(known))}")


def lay_out(table: Table, wishes: Wishes, run: str, *, is_cases: bool) -> Layout:
    """Give the columns their roles. `run` names the run of a table that does not."""
    roles_here = [role for role in names.ROLES if not (is_cases and role in names.RESULT_ROLES)]
    whole = {name for role in ("case_id", *names.CASE_ROLES, "error") for name in names.ROLES[role]}
    whole |= {"output", "prediction", "response"} | {name for wanted in wishes.values() for name in wanted}
    free = {column.name: column for column in table_columns(table, whole)}
    layout = Layout(table, {}, {}, run, is_cases=is_cases)
    layout.ignored = [free.pop(name) for name in wishes.get("ignore", ()) if name in free]
    wished = {role: [free[name] for name in wanted if name in free] for role, wanted in wishes.items()}
    for role, columns in wished.items():
        if role in _JOINED and len(wishes[role]) > 1 and columns:
            if lacking := [name for name in wishes[role] if name not in {column.name for column in columns}]:
                raise InputError(table.name, f"It has no column {listed(lacking)}.", f"Check --map {role}.")
            layout.join(role, columns)
        elif role in roles_here and len(columns) == 1:
            layout.roles[role] = columns[0]
        # A column such as `subject` can group the cases and still be a field.
        if role in (*roles_here, *KINDS) and (role != "group" or set(wishes[role]) <= names.KNOWN):
            for column in columns:
                free.pop(column.name, None)
    _take_usual(layout.roles, free, roles_here)
    if "choices" not in layout.roles and (choices := choice_columns(layout.roles, free, is_cases=is_cases)):
        layout.join("choices", [free.pop(column.name) for column in choices])
    if index := free.pop("unnamed_1", None):  # a data frame's index
        if {"case_id", "input", "run"} & set(layout.roles):
            layout.ignored.append(index)
        else:
            layout.roles["case_id"] = index
    for name in [name for name, column in free.items() if re.fullmatch(r"unnamed[_:]+\d+", name)]:
        if not free[name].sample or name == "unnamed:_0":  # a trailing separator, or an index that pandas read back
            layout.ignored.append(free.pop(name))
    if not is_cases:
        listed_runs = {role: columns for role in ("score", "output") if len(columns := wished.get(role, [])) > 1}
        if "run" not in layout.roles:
            layout.runs = wide_runs(table, layout.roles, free, listed_runs)
        elif listed_runs:
            problem = "It has a run column, so score and output each take one column."
            raise InputError(table.name, problem, "Name further scores with --map metric=A,B.")
        if not layout.runs:
            _take_lone_output(layout.roles, free)
            if "score" not in layout.roles and not wished.get("metric"):
                _take_unnamed_score(table, layout.roles, free)
        layout.ignored += [free.pop(name) for name in list(free) if layout.runs and is_summary(free[name])]
    layout.extras = free | {column.name: column for kind in KINDS for column in wished.get(kind, ())}
    if suite := layout.roles.pop("suite", None):
        layout.extras["suite"] = suite
    return layout


def _take_usual(roles: dict[str, Column], free: dict[str, Column], wanted: list[str]) -> None:
    for role in wanted:
        name = next((name for name in names.ROLES[role] if name in free and _fits(role, free[name])), None)
        if role == "reference" and name in (None, "answer", "answers"):
            name = next((name for name in free if names.side(name) == role), name)
        if name and role not in roles:
            roles[role] = free.pop(name)
    if "output" not in wanted or "output" in roles:
        return
    outputs = [name for name in free if names.may_be_output(name)]
    # Not `gpt4_output`, which may be one run of a wide table, unless a column such as `intent` is its reference.
    if len(outputs) == 1 and (names.side(outputs[0]) or any(names.is_twin(name, outputs[0]) for name in free)):
        roles["output"] = free.pop(outputs[0])
    # Beside another reference, an answer is what the run gave.
    elif "reference" in roles and (given := [n for n in free if n == "answer" or names.side(n) == "either"]):
        roles["output"] = free.pop(given[0])


def _fits(role: str, column: Column) -> bool:
    """An `error` of 0.37 is a distance from the truth, and no failure."""
    return role != "error" or not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in column.sample)


def _take_lone_output(roles: dict[str, Column], free: dict[str, Column]) -> None:
    outputs = [name for name in free if names.may_be_output(name)]
    outputs = [name for name in outputs if names.side(name)] or outputs
    if "output" not in roles and len(outputs) == 1:
        roles["output"] = free.pop(outputs[0])


def _take_unnamed_score(table: Table, roles: dict[str, Column], free: dict[str, Column]) -> None:
    """Take a verdict where nothing else is a score, or failing any output, the one column of numbers."""
    numeric = [name for name, column in free.items() if column.sample and looks_numeric(column)]
    verdicts = [name for name in numeric if is_verdict(name, free[name])]
    # Where the outputs are themselves pass or fail, a column like them holds labels.
    like_output = [name for name in verdicts if "output" in roles and share_values(free[name], roles["output"])]
    named = [name for name in verdicts if names.VERDICT.fullmatch(name)]
    found = named or [name for name in verdicts if name not in like_output]
    if any(names.SCORE.search(name) and not names.LOWER.search(name) for name in numeric if name not in verdicts):
        found = []
    if not found and "output" not in roles:
        found = [name for name in numeric if not names.MEASURE.search(name) and not names.TRAIT.search(name)]
        found = found if len(found) == 1 else []
    if not found:
        return
    name, reference = found[0], roles.get("reference")
    if name in verdicts and "output" not in roles and reference and share_values(free[name], reference):
        problem = f"{name} could hold scores or outputs."
        raise InputError(table.name, problem, f"Say which: --map score={name} or --map output={name}")
    roles["score"] = free.pop(name)


def no_results(layout: Layout) -> InputError:
    table = layout.table
    remedy = (
        "Name one with --map score=COLUMN or --map output=COLUMN, or a column for each run as in --map output=A,B. "
        "A table of cases goes after --cases."
    )
    if names.KNOWN & set(table.columns):
        return InputError(table.name, f"None of {listed(table.columns, 12)} is a score or an output.", remedy)
    # The first row may be data, so it is not quoted.
    problem = "No column has a usual name, such as case_id, model or score."
    return InputError(
        table.name, problem, "Check the header row and --separator, or name columns with --map ROLE=COLUMN."
    )
