"""Errors that name the cause and the next step."""

from collections.abc import Iterable

from triage.text import suggestion


class TriageError(Exception):
    """Bad input or a refusal. The message is for the user, and never quotes a case's content."""


class InputError(TriageError):
    """A fault in a file that the user gave."""

    def __init__(self, source: str, problem: str, remedy: str, line: int | None = None, unit: str = "line") -> None:
        place = source if line is None else f"{source}, {unit} {line}"
        super().__init__(f"{place}: {problem} {remedy}")


class UnknownNameError(TriageError):
    def __init__(self, what: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f"There is no {what} {name!r}. {suggestion(name, known)}")


class NeedsConfirmationError(TriageError):
    """A step that goes ahead only once the user has said yes."""


class DamagedError(TriageError):
    """The log or a data file is not what was written."""
