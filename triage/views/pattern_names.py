"""The names of patterns, and other sentences about them."""

from triage.records.patterns import Patterns
from triage.records.scores import ScoreContext
from triage.text import count

NOT_ON_HOLDOUT = "Holdout cases are sealed, so they take no part in patterns. Use another lens."
NAME_A_RUN = "Patterns are about one run, or about what got worse from one to another. Name one run, or two."
RULE_NEEDS = "A rule needs a tag and a filter, such as output_is=blank."


def failures_and_errors(found: Patterns) -> str:
    """Errors with no score are named apart, because the queue of failures and the slices leave them out."""
    failures = count(found.failures - found.errors, "failure")
    return f"{failures} and {count(found.errors, 'error')}" if found.errors else failures


def tag(name: str) -> str:
    return f'your tag "{name}"'


def rule(name: str) -> str:
    return f'your rule "{name}"'


def note(text: str) -> str:
    return f'your notes say "{text}"'


def length(sign: str, edge: int) -> str:
    return f"output is under {edge:,} characters" if sign == "<" else f"output has {edge:,} characters or more"


def message(source: str, text: str) -> str:
    return f'{source} "{text}"'


def tool(name: str, is_called: bool) -> str:
    return f"calls {name}" if is_called else f"never calls {name}"


def loop(is_all: bool) -> str:
    """`is_all` is false if some of the pattern's outputs repeat only their text."""
    return "repeats the same tool call" if is_all else "repeats a tool call or its own text"


def phrase(source: str, text: str) -> str:
    return f'{source} says "{text}"'


def same_output(text: str) -> str:
    one_line = " ".join(text.split())
    return f'output is "{one_line}"'


def topic(name: str) -> str:
    return f"inputs about {name.replace('+', ', ')}"


def confusion(reference: str, output: str) -> str:
    return f"says {output} for {reference}"


def no_pass_mark(context: ScoreContext, cut: float) -> str:
    return f"no pass mark, so {cut:g} or {'more' if context.lower_is_better else 'less'} fails (its worst quarter)"
