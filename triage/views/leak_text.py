"""What each kind of leak is, and why a candidate for the holdout is turned away."""

from triage.text import listed

# Why a candidate is turned away. `{}` takes the id of a case.
ID_TAKEN = "its id is taken by {}"
SAME_INPUT = "the same input as {}"
LINKED = "linked by group or parents to {}"
LIKE_CANDIDATE = "nearly the same as the candidate {}"
NO_INPUT = "{} has no input to check"


def like_known(similarity: float) -> str:
    return f"nearly the same as {{}} ({similarity:.0%} alike)"


def crossing(roles: list[str]) -> str:
    return f"one group is in {listed(roles)}"


def duplicate(conflicting: bool) -> str:
    return "the same input, with different references" if conflicting else "the same input"


def near(similarity: float) -> str:
    return f"{similarity:.0%} alike, in different groups"


def like_training(similarity: float, file: str, unit: str, line: int | None) -> str:
    return f"{similarity:.0%} like {_place(file, unit, line)}"


def inside_training(file: str, unit: str, line: int | None) -> str:
    return f"word for word in {_place(file, unit, line)}"


def _place(file: str, unit: str, line: int | None) -> str:
    """`line` is None for a first line that was read as a header."""
    return f"{file}, {'its first line' if line is None else f'{unit} {line}'}"
