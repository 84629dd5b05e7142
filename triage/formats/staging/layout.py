"""What each column of a table is."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from triage.answers import KINDS
from triage.errors import Choice, InputError, ReadingInDoubtError
from triage.formats import names
from triage.formats.readers.json_shapes import INNER, OUTER
from triage.formats.readers.table import Table
from triage.formats.readers.typed import PANDAS_INDEX
from triage.formats.staging.answer_objects import answer_objects
from triage.formats.staging.columns import SourceColumn, table_columns
from triage.formats.staging.conversations import take_conversation, take_transcript
from triage.formats.staging.joined import choice_columns, joined
from triage.formats.staging.label_columns import as_list, label_columns
from triage.formats.staging.mapping import JOINED, ColumnMapping
from triage.formats.staging.nested_verdicts import ask_about_unit
from triage.formats.staging.numbers import looks_numeric
from triage.formats.staging.probability_columns import ClassColumns, by_class, take_probabilities
from triage.formats.staging.verdicts import settle_score
from triage.formats.staging.wide import RunColumns, ask_if_truth_is_unnamed, note_bare_runs, wide_runs
from triage.store.schema import PROBABILITY
from triage.text import listed

# A data frame's index as it is saved, or read and saved again.
_INDEXES = (PANDAS_INDEX, "unnamed:_0", "unnamed_1")


@dataclass
class Layout:
    table: Table
    roles: dict[str, SourceColumn]
    extras: dict[str, SourceColumn]  # by name, the columns without a role
    run: str = ""  # the run's name, where no column gives one
    runs: dict[str, RunColumns] = field(default_factory=dict)  # in a wide table, each run's own columns
    ignored: list[SourceColumn] = field(default_factory=list)
    sources: dict[str, list[SourceColumn]] = field(default_factory=dict)  # for each role that joins several columns
    probabilities: ClassColumns = field(default_factory=dict)
    index: SourceColumn | None = None  # a data frame's, which is ignored unless it becomes the id
    columns: list[SourceColumn] = field(default_factory=list)  # all of them, in the table's order
    is_cases: bool = False
    is_log: bool = False  # rows of harness logs, which arrive with their columns settled

    def parts(self) -> list[tuple[str, dict[str, SourceColumn], dict[str, SourceColumn]]]:
        """The run's name, the roles and the extras of each long table that this one holds."""
        wide = [(run, self.roles | own.roles, self.extras | own.extras) for run, own in self.runs.items()]
        return wide or [(self.run, self.roles, self.extras)]

    @property
    def column_names(self) -> set[str]:
        """What --map may call its columns."""
        per_run = (name for own in self.runs.values() for name in own.extras)
        return {*per_run, *self.extras, *(column.name for column in (*self.columns, *self.roles.values()))}

    def join(self, role: str, columns: list[SourceColumn]) -> None:
        self.roles[role], self.sources[role] = joined(role, columns), columns

    @property
    def subset(self) -> str | None:
        """The name of the export of some cases that this table was made from, if it says so."""
        return next((next(iter(column.sample), "") for column in self.ignored if column.name == names.SUBSET), None)

    def has_bare_answer(self, mapping: ColumnMapping) -> bool:
        """Whether an `answer` was taken for the reference, though it may be what the run gave."""
        is_answer = "reference" in self.roles and self.roles["reference"].name in ("answer", "answers")
        return is_answer and not (self.is_cases or self.runs or "output" in self.roles or "reference" in mapping)

    def take_answer_as_output(self, mapping: ColumnMapping) -> None:
        if self.has_bare_answer(mapping):
            self.roles["output"] = self.roles.pop("reference")

    @property
    def has_results(self) -> bool:
        scores = any(names.is_score(column.header) and looks_numeric(column) for column in self.extras.values())
        return bool(self.runs or self.probabilities) or scores or "score" in self.roles or "output" in self.roles


def lay_out(layout: Layout, mapping: ColumnMapping) -> None:
    """Give the columns of a new layout their roles."""
    table, is_cases = layout.table, layout.is_cases
    roles_here = [role for role in names.ROLES if not (is_cases and role in names.RESULT_ROLES)]
    whole = {name for role in ("case_id", *names.CASE_ROLES, "error") for name in names.ROLES[role]}
    whole |= {name for wanted in mapping.values() for name in wanted}
    # Objects in `atlas_output` and `birch_output` are each one answer.
    outputs = {name for header in table.headers if names.may_be_output(name := SourceColumn(header, "").name)}
    whole |= outputs if len(outputs) > 1 and whole.isdisjoint(outputs) else set()
    expected, *given = answer_objects(table) or [""]
    whole |= {expected, *given}
    layout.columns = table_columns(table, lambda name: name in whole or names.is_prediction(name))
    free = {column.name: column for column in layout.columns}
    layout.ignored = [free.pop(name) for name in (*mapping.get("ignore", ()), names.SUBSET) if name in free]
    if is_cases:
        _ignore_queue_results(layout, free)
    mapped = {role: [free[name] for name in wanted if name in free] for role, wanted in mapping.items()}
    for role, columns in mapped.items():
        if role in JOINED and len(mapping[role]) > 1 and columns:
            if lacking := [name for name in mapping[role] if name not in {column.name for column in columns}]:
                raise InputError(table.name, f"It has no column {listed(lacking)}.", f"Check --map {role}.")
            layout.join(role, columns)
        elif role in roles_here and len(columns) == 1:
            layout.roles[role] = columns[0]
        # A column such as `subject` can group the cases and still be a field.
        is_taken = role in (*roles_here, *KINDS) or (role.startswith("probability") and not is_cases)
        if is_taken and (role != "group" or set(mapping[role]) <= names.KNOWN):
            for column in columns:
                free.pop(column.name, None)
    _ask_about_keys(table, free)
    _take_usual(layout.roles, free, roles_here)
    if expected in free and "reference" not in layout.roles:
        layout.roles["reference"] = free.pop(expected)
        if len(given) == 1 and given[0] in free and not is_cases and "output" not in layout.roles:
            layout.roles["output"] = free.pop(given[0])
    _take_index(layout, free)
    if "choices" not in layout.roles and (choices := choice_columns(layout.roles, free, is_cases=is_cases)):
        layout.join("choices", [free.pop(column.name) for column in choices])
    if not is_cases:
        take_conversation(table, layout.roles, free, mapping)
        _take_results(layout, free, mapped)
    layout.extras = free | {column.name: column for kind in KINDS for column in mapped.get(kind, ())}
    if suite := layout.roles.pop("suite", None):
        layout.extras["suite"] = suite


def _ignore_queue_results(layout: Layout, free: dict[str, SourceColumn]) -> None:
    order = [column.name for column in layout.columns]
    if names.QUEUE in order:
        results = takewhile(lambda name: name != names.SUBSET, order[order.index(names.QUEUE) :])
        layout.ignored += [free.pop(name) for name in results if name in free]


def _ask_about_keys(table: Table, free: dict[str, SourceColumn]) -> None:
    if OUTER in free and INNER in free:
        choices = [
            Choice(f"the {level} keys name the runs", ("--map", f"run={run}"), ("--map", f"case_id={case}"))
            for level, run, case in (("outer", OUTER, INNER), ("inner", INNER, OUTER))
        ]
        raise ReadingInDoubtError(
            table.name,
            "It is nested two levels deep, and either the outer or the inner keys could name the runs.",
            choices,
        )


def _take_index(layout: Layout, free: dict[str, SourceColumn]) -> None:
    indexes = [free.pop(name) for name in _INDEXES if name in free]
    layout.ignored += indexes
    layout.index = indexes[0] if indexes else free.get(SourceColumn(layout.table.index, "").name)
    unnamed = [name for name in free if re.fullmatch(r"unnamed[_:]+\d+", name)]
    layout.ignored += [free.pop(name) for name in unnamed if not free[name].sample]  # a trailing separator


def _take_results(layout: Layout, free: dict[str, SourceColumn], mapped: dict[str, list[SourceColumn]]) -> None:
    """Find the score, output and probabilities of the table's rows, or those of each run that has its own columns."""
    table, roles = layout.table, layout.roles
    if not any(mapped.values()):
        _refuse_votes(table, free)
    if not any(mapped.get(role) for role in ("score", "metric", "output")):
        ask_about_unit(table, roles, free)
    listed_runs = {role: found for role in ("score", "output") if len(found := mapped.get(role, [])) > 1}
    if not (listed_runs or roles.keys() & {"reference", "output"}):
        for role, columns in label_columns(free).items():
            roles[role], layout.sources[role] = as_list(columns), [free.pop(one.name) for one in columns.values()]
    if not (roles.keys() & {"reference", "output"} or mapped.keys() & {"score", "metric", "probability"}):
        ask_if_truth_is_unnamed(table, roles, free)
    listed_runs |= {role: found for role, found in mapped.items() if role.startswith(PROBABILITY) and len(found) > 1}
    layout.probabilities = _mapped_probabilities(mapped)
    if not layout.probabilities and mapped.get("probability"):
        listed_runs["probability"] = mapped["probability"]
    if "run" in roles and listed_runs:
        problem = "It has a run column, so score and output each take one column."
        raise InputError(table.name, problem, "Name further scores with --map metric=A,B.")
    if "run" not in roles and not layout.probabilities:
        layout.runs = wide_runs(table, roles, free, listed_runs)
    for own in layout.runs.values():
        take_transcript(table, own.roles, own.extras, {})
    if layout.runs:
        layout.ignored += [free.pop(name) for name in list(free) if names.has("summary", name)]
        if "reference" not in roles and not listed_runs:
            note_bare_runs(table, layout.runs)
        return
    _take_lone_output(roles, free)
    if not layout.probabilities:
        open_roles = {role: column for role, column in roles.items() if role != "output" or not mapped.get(role)}
        layout.probabilities = take_probabilities(open_roles, free)
        if roles.get("output") in layout.probabilities.values():
            del roles["output"]
    if not mapped.get("score") and not mapped.get("metric"):
        has_answers = "output" in roles or bool(layout.probabilities)
        settle_score(table, roles, free, has_answers=has_answers, keeps_reference=bool(mapped.get("reference")))


def _mapped_probabilities(mapped: dict[str, list[SourceColumn]]) -> ClassColumns:
    """Those that --map names. Several columns that do not add up to 1 are runs instead."""
    named = {role: columns[0] for role, columns in mapped.items() if role.startswith(PROBABILITY) and len(columns) == 1}
    columns = mapped.get("probability", [])
    unnamed = {"": columns[0]} if len(columns) == 1 else by_class(columns)
    return {role.removeprefix(PROBABILITY): column for role, column in named.items()} or unnamed


def _refuse_votes(table: Table, free: dict[str, SourceColumn]) -> None:
    pairs = (("model_a", "model_b"), ("model_1", "model_2"), ("model1", "model2"), ("system_a", "system_b"))
    has_pair = any(set(pair) <= free.keys() and not looks_numeric(free[pair[0]]) for pair in pairs)
    has_vote = any(name.startswith(("winner", "prefer", "vote")) for name in free)
    if has_pair and has_vote:
        problem = "It holds pairwise votes, and triage ranks runs by a score for each run and case."
        raise InputError(
            table.name, problem, "Score each answer on its own, or fit the votes with a Bradley-Terry tool."
        )


def _take_usual(roles: dict[str, SourceColumn], free: dict[str, SourceColumn], wanted: list[str]) -> None:
    # `predicted_grade` beside `grade`, though a grade may be a score.
    twins = [name for name in free if names.is_twin(rest := name.partition("_")[2], name) and rest in free]
    is_open = "output" in wanted and not (roles.keys() & {"output", "reference", "score"})
    if is_open and len(twins) == 1 and not any(map(names.may_be_output, free)):
        roles["output"], roles["reference"] = free.pop(twins[0]), free.pop(twins[0].partition("_")[2])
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
    elif "reference" in roles and (given := list(filter(names.is_output_beside_reference, free))):
        roles["output"] = free.pop(given[0])


def _fits(role: str, column: SourceColumn) -> bool:
    """An `error` of 0.37 is a distance from the truth, and no failure."""
    return role != "error" or not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in column.sample)


def _take_lone_output(roles: dict[str, SourceColumn], free: dict[str, SourceColumn]) -> None:
    outputs = [name for name in free if names.may_be_output(name)]
    outputs = [name for name in outputs if names.side(name)] or outputs
    if "output" not in roles and len(outputs) == 1:
        roles["output"] = free.pop(outputs[0])
