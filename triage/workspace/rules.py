"""The small syntaxes in which a lens is written."""

import re
from math import isfinite
from typing import cast, get_args

from msgspec import Struct

from triage.analysis.sample import ClassKind
from triage.errors import TriageError
from triage.text import plain_name
from triage.workspace.content import as_number

CLASS_METRICS: tuple[str, ...] = get_args(ClassKind)
_QUANTILES = {"median": 0.5, "max": 1.0, "min": 0.0}
_LIMIT = re.compile(
    r"\s*(?P<subject>[^\s<>=]+)\s*(?P<operator><=|>=|<|>|==?)\s*(?P<bound>\S+)\s*(?:on\s+)?(?P<where>.*)", re.S
)


class Target(Struct, frozen=True):
    """`latency`, `p95:latency`, `macro_f1` or `recall:fraud`."""

    metric: str = ""
    quantile: float | None = None
    kind: ClassKind | None = None
    positive: str = ""


def parse_target(text: str, metrics: set[str]) -> Target:
    head, _, rest = text.strip().partition(":")
    head = plain_name(head)
    if plain_name(text) in metrics:
        return Target(plain_name(text))
    if head in (*CLASS_METRICS, "f1"):
        return Target(kind=cast(ClassKind, "macro_f1" if head == "f1" else head), positive=rest)
    if rest and head in _QUANTILES:
        return Target(rest, _QUANTILES[head])
    if rest and re.fullmatch(r"p\d\d?(\.\d+)?", head):
        return Target(rest, float(head[1:]) / 100)
    return Target(rest if head == "mean" else text.strip())


def parse_amount(rule: str, example: str) -> tuple[str, float]:
    """The two sides of `risk=high:10` or `source=mobile:70%`."""
    subject, _, text = rule.rpartition(":")
    amount = as_number(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    if not subject.strip() or not isfinite(amount) or not 0 <= amount <= 1e12:
        raise TriageError(f"{rule!r} must end in a colon and a number of 0 or more, as in {example}.")
    return subject.strip(), amount


def parse_cost(rule: str) -> tuple[str, str, float]:
    example = "fraud->ok:20 (reference, output, cost; * is any)"
    mistake, cost = parse_amount(rule, example)
    reference, arrow, output = mistake.partition("->")
    if not (arrow and reference.strip() and output.strip()):
        raise TriageError(f"{rule!r} is not a cost. Write it like {example}.")
    return reference.strip(), output.strip(), cost


class Limit(Struct, frozen=True):
    subject: str  # a target, or `failures`
    operator: str
    bound: float
    where: str

    def allows(self, value: float) -> bool:
        slack = 1e-12 * abs(self.bound)
        if abs(value - self.bound) <= slack:
            return "=" in self.operator
        return ("<" if value < self.bound else ">") in self.operator


def parse_limit(rule: str) -> Limit:
    match = _LIMIT.fullmatch(rule)
    if not match or not isfinite(bound := as_number(match["bound"])):
        raise TriageError(f"{rule!r} is not a limit. Write it like p95:latency<=800 or failures<=0 risk=critical.")
    return Limit(match["subject"], match["operator"], bound, match["where"])
