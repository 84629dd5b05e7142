"""What a user has said about the meaning of an import, by options or by answering questions."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from triage.errors import TriageError
from triage.model import Metric, Stored
from triage.text import plain_name

# An option of `triage import` and its value, as in ("--direction", "lower").
Option = tuple[str, str]
KINDS = ("field", "metric", "measure", "ignore")  # what --map can call any number of columns
_REFERENCE_FLAGS = {"update": "--update", "keep": "--keep-references"}


class Answers(Stored, frozen=True):
    """All but `mapping` and `references` are about the import's main score."""

    mapping: dict[str, str] = field(default_factory=dict)  # --map: from a role to its columns, between commas
    direction: Literal["", "higher", "lower"] = ""
    range: tuple[float, float] | None = None
    passing: tuple[str, ...] = ()  # --pass: the categories that pass, or the one number that is the pass mark
    unscored: tuple[float, ...] = ()  # numbers that stand for no score, such as -1
    scale: dict[str, float] = field(default_factory=dict)  # for a run on another scale, the factor for its scores
    scorer: str = ""  # for outputs without scores; the import records it, so it is never remembered with the rest
    rank_by: str = ""  # a statistic for the default lens; the lens records it, so it is not remembered either
    references: Literal["", "update", "keep"] = ""  # where the files change one; never remembered

    @property
    def pass_mark(self) -> float | None:
        with suppress(TriageError):
            return parse_number(",".join(self.passing), "")
        return None

    @property
    def are_about_score(self) -> bool:
        return bool(self.direction or self.range or self.passing or self.unscored or self.scale)

    @property
    def options(self) -> list[Option]:
        """These answers as they would be typed."""
        return [
            *(("--map", f"{role}={columns}") for role, columns in self.mapping.items()),
            *([("--direction", self.direction)] if self.direction else []),
            *([("--range", "..".join(map(as_typed, self.range)))] if self.range else []),
            *([("--pass", ",".join(self.passing))] if self.passing else []),
            *(("--unscored", as_typed(number)) for number in self.unscored),
            *(("--scale", f"{run}={as_typed(factor)}") for run, factor in self.scale.items()),
            *([("--scorer", self.scorer)] if self.scorer else []),
            *([("--rank-by", self.rank_by)] if self.rank_by else []),
            *([(_REFERENCE_FLAGS[self.references], "")] if self.references else []),
        ]

    def applied_to(self, metric: Metric) -> Metric:
        """A metric with the direction, range and pass mark that were given."""
        if self.direction:
            is_lower = self.direction == "lower"
            pass_mark = metric.pass_mark if is_lower == metric.lower_is_better else None
            metric = replace(metric, lower_is_better=is_lower, direction_unknown=False, pass_mark=pass_mark)
        if self.range:
            metric = replace(metric, low=self.range[0], high=self.range[1])
        return metric if self.pass_mark is None else replace(metric, pass_mark=self.pass_mark)

    def over(self, earlier: "Answers") -> "Answers":
        """These answers, with the earlier ones that they leave standing."""
        named = {name for columns in self.mapping.values() for name in _names(columns)}
        mapping = dict(self.mapping)
        for role, columns in earlier.mapping.items():
            kept = [name for name in _names(columns) if name not in named]
            if kept and role in KINDS:
                mapping[role] = ",".join([*kept, *filter(None, [mapping.get(role)])])
            elif kept == _names(columns):
                mapping.setdefault(role, columns)
        was_score = _names(earlier.mapping.get("score", ""))
        if was_score and was_score != _names(mapping.get("score", "")):
            return replace(self, mapping=mapping)
        return Answers(
            mapping,
            self.direction or earlier.direction,
            self.range or earlier.range,
            self.passing or earlier.passing,
            self.unscored or (() if self.range and _inside(earlier.unscored, self.range) else earlier.unscored),
            earlier.scale | self.scale,
            self.scorer or earlier.scorer,
            self.rank_by or earlier.rank_by,
            self.references or earlier.references,
        )

    def checked(self) -> "Answers":
        """The same answers as the command line would give them, so that bad ones are refused."""
        return Answers().with_options(self.options)

    def with_options(self, options: Iterable[Option]) -> "Answers":
        """These answers, overruled by options as they are typed."""
        answers = self
        for option, value in options:
            answers = _with_option(answers, option, value)
        return answers


class FileReading(Stored, frozen=True):
    """How the files of one shape were read. Later files of that shape get the same answers."""

    shape: str  # a digest of the columns' names
    columns: dict[str, str]  # what each was taken to be, by its header
    answers: Answers = Answers()


class KnownColumns(Struct, frozen=True):
    """By name, what earlier imports took columns to be, where one file's values alone could mislead."""

    ids: frozenset[str] = frozenset()
    texts: frozenset[str] = frozenset()  # fields and details that never were numbers
    readings: tuple[FileReading, ...] = ()  # the latest last


def as_typed(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _names(columns: str) -> list[str]:
    return [plain_name(column) for column in columns.split(",") if column.strip()]


def _inside(numbers: Iterable[float], ends: tuple[float, float]) -> bool:
    return any(ends[0] <= number <= ends[1] for number in numbers)


def parse_range(text: str) -> tuple[float, float]:
    """The two ends of `LOW..HIGH`."""
    low, _, high = text.partition("..")
    usage = f"--range {text} must read LOW..HIGH, the lower number first, as in --range 1..5."
    ends = parse_number(low, usage), parse_number(high, usage)
    if ends[0] >= ends[1]:
        raise TriageError(usage)
    return ends


def range_or_none(text: str) -> tuple[float, float] | Literal["none"]:
    return "none" if plain_name(text) == "none" else parse_range(text)


def pass_mark_or_none(text: str) -> float | Literal["none"]:
    return "none" if plain_name(text) == "none" else parse_number(text, "A pass mark is a number such as 0.8, or none.")


def _with_option(answers: Answers, option: str, value: str) -> Answers:
    match option:
        case "--map":
            role, equals, columns = value.partition("=")
            if not equals:
                raise TriageError(f"--map {value} must read ROLE=COLUMN, as in --map score=accuracy.")
            if earlier := answers.mapping.get(role):
                columns = f"{earlier},{columns}"
            return replace(answers, mapping=answers.mapping | {role: columns})
        case "--direction" if value in ("higher", "lower"):
            return replace(answers, direction=value)
        case "--scorer" if value:
            return replace(answers, scorer=value)
        case "--rank-by":
            return replace(answers, rank_by=value.strip())
        case "--update" if not value:
            return replace(answers, references="update")
        case "--keep-references" if not value:
            return replace(answers, references="keep")
        case "--range":
            return replace(answers, range=parse_range(value))
        case "--pass":
            return replace(answers, passing=(*answers.passing, *map(str.strip, value.split(","))))
        case "--unscored":
            number = parse_number(value, f"--unscored {value} must be a number, as in --unscored -1.")
            return replace(answers, unscored=(*answers.unscored, number))
        case "--scale":
            run, _, factor = value.rpartition("=")
            usage = f"--scale {value} must read RUN=FACTOR, as in --scale atlas=0.01."
            if not run or parse_number(factor, usage) <= 0:
                raise TriageError(usage)
            return replace(answers, scale=answers.scale | {run: float(factor)})
    raise TriageError(f"{option} does not take {value!r}.")


def parse_number(text: str, usage: str) -> float:
    try:
        number = float(text)
    except ValueError:
        raise TriageError(usage) from None
    if not math.isfinite(number):
        raise TriageError(usage)
    return number
