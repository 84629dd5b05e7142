"""Errors that name the cause and the next step."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from triage.text import listed, one_line, suggestion


class TriageError(Exception):
    """Bad input or a refusal. The message is for the user, and never quotes a case's content."""


class InputError(TriageError):
    """A fault in a file that the user gave."""

    def __init__(self, source: str, problem: str, remedy: str, line: int | None = None, unit: str = "line") -> None:
        place = source if line is None else f"{source}, {unit} {line}"
        super().__init__(f"{place}: {problem} {remedy}")


class Choice:
    """One way to read a file, and the options of `triage import` that pick it, each as ("--direction", "lower")."""

    def __init__(self, meaning: str, *options: tuple[str, str]) -> None:
        self.meaning, self.options = meaning, options

    @property
    def typed(self) -> str:
        return typed_options(self.options)


def typed_options(options: Iterable[tuple[str, str]]) -> str:
    """Options as a shell takes them. A flag has "" for its value."""
    return " ".join(f"{option} {shlex.quote(value)}" if value else option for option, value in options)


class ReadingInDoubtError(InputError):
    """A file can be read in several ways that would rank runs differently. A terminal asks, and a script stops."""

    def __init__(self, source: str, question: str, choices: Sequence[Choice]) -> None:
        remedy = "; ".join(f"{choice.typed} if {choice.meaning}" for choice in choices)
        super().__init__(source, question, f"Use {remedy}.")
        self.source, self.question, self.choices = source, question, choices
        self.preview: list[list[str]] = []  # for each column: its header, what it was taken to be, its first cells


class ArgumentError(TriageError, TypeError):
    """A call of the Python API with an unknown keyword, or a value of the wrong type."""


class UnknownNameError(TriageError):
    def __init__(self, what: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f"There is no {what} {name!r}. {suggestion(name, known)}")


class NeedsConfirmationError(TriageError):
    """A step that goes ahead only once the user has said yes."""

    def __init__(self, question: str, remedy: str = "") -> None:
        super().__init__(f"{question} {remedy}".rstrip())
        self.question = question


class NewClassError(NeedsConfirmationError):
    """A correction names classes that no case has. `nearest` gives the known class for each, or "" if none is near."""

    def __init__(self, nearest: Mapping[str, str], classes: Sequence[str]) -> None:
        new = listed([repr(one_line(name, 60)) for name in nearest], 4)
        meant = list(dict.fromkeys(filter(None, nearest.values())))
        names = listed([one_line(name, 60) for name in meant or classes], 4 if meant else 8)
        hint = f"Did you mean {names}?" if meant else f"The classes are {names}."
        super().__init__(f"There is no class {new}. {hint}", "To add a new class, use --yes (yes=True in Python).")
        self.nearest = nearest


class NoResultsError(TriageError):
    """None of the files that an import read has a result."""


class ResultsExistError(TriageError):
    """An import has results that some runs already have."""

    def __init__(self, message: str, runs: Iterable[str]) -> None:
        super().__init__(message)
        self.runs = list(runs)


class ScoresExistError(TriageError):
    """An import has another judge's scores for outputs that have some. `clash` says whose."""

    def __init__(self, clash: str, remedy: str) -> None:
        super().__init__(f"{clash} {remedy}")
        self.clash = clash


class DamagedError(TriageError):
    """The log or a data file is not what was written."""


class OutlivedError(TriageError):
    """A queue was made from files that a redaction has since erased."""


class CancelledError(TriageError):
    """The user stopped some long work."""


def is_ctrl_c(error: BaseException | None) -> bool:
    """Libraries wrap it in errors of their own, and DuckDB replaces it with one."""
    while error and not isinstance(error, KeyboardInterrupt):
        if type(error) is RuntimeError and str(error) == "Query interrupted":
            return True
        error = error.__context__
    return error is not None


def explained(error: BaseException) -> str | None:
    """What to tell the user about a failure that is no bug of ours, or None."""
    if isinstance(error, TriageError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Close other programs, or work on fewer runs or cases."
    if isinstance(error, OSError):
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error)
        return f"{cause}. Check free space and permissions, then try again. The workspace is intact."
    return None
