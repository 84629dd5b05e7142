"""Why two runs change places: the metric, the data, the labels, coverage, or noise."""

from typing import Literal

import numpy as np
from msgspec import Struct

from triage.analysis.attribution import break_even_weight, contributions, deciding_cases
from triage.analysis.comparison import compare_pair
from triage.analysis.sample import ALPHA, Sample
from triage.model import Lens
from triage.store.database import Array
from triage.text import count, listed
from triage.workspace.aim import Aim
from triage.workspace.rules import parse_amount
from triage.workspace.selection import Selector
from triage.workspace.suspicion import first_suspects

Cause = Literal["metric", "data", "labels", "coverage", "noise"]
MOST = 0.5  # the share of a gap that some cases must carry to be called its cause
NEXT_STEPS: dict[Cause, str] = {
    "metric": "Decide which lens matches what users want, and make it the default.",
    "data": "If production looks like this slice, give a lens its mix, or add cases like these.",
    "labels": "Read these cases and settle their references.",
    "coverage": "Find out why the results are missing or blank, and run those cases again.",
    "noise": "Do not act on this order alone; more cases would settle it.",
}


class Reason(Struct, frozen=True):
    cause: Cause
    evidence: str


def gaps_in_coverage(aim: Aim, line: int) -> dict[str, Array]:
    """The cases on which a run gave no real answer."""
    results = aim.snapshot.corpus.results
    errored, absent = results.errored[line], np.isnan(aim.raw[line])
    blank = results.blank[line] & ~errored & ~aim.snapshot.content.sealed
    return {"blank": blank, "errors": errored, "missing": absent & ~errored & ~blank}


def deciding_rows(aim: Aim, sample: Sample, a: int, b: int) -> tuple[Array, Array]:
    """The deciding cases and every case's contribution. Among equals, those that a run left blank come first."""
    parts = contributions(sample, a, b)
    size, sign = len(deciding_cases(parts)), np.sign(parts.sum())
    rows = np.flatnonzero(parts * sign > 0)
    trailing = b if sign * sample.direction > 0 else a
    unanswered = np.logical_or.reduce(list(gaps_in_coverage(aim, trailing).values()))
    return rows[np.lexsort((~unanswered[rows], -np.abs(parts[rows])))][:size], parts


def hidden_causes(aim: Aim, sample: Sample, leader: int, challenger: int, parts: Array) -> tuple[list[Reason], bool]:
    """Coverage and labels, where they carry most of a reversal; and whether it stands without those cases."""
    name, inside = aim.snapshot.names[leader], sample.weights > 0
    reasons, explained = [], np.zeros(len(parts), bool)

    def carries(cases: Array) -> bool:
        return bool(parts.sum() and parts[cases].sum() / parts.sum() >= MOST)

    gaps = {kind: cases & inside for kind, cases in gaps_in_coverage(aim, leader).items()}
    if carries(unanswered := np.logical_or.reduce(list(gaps.values()))):
        found = [
            f"{np.count_nonzero(cases):,} {'outputs are ' * (kind == 'blank')}{'are ' * (kind != 'blank')}{kind}"
            for kind, cases in gaps.items()
            if cases.any()
        ]
        reasons.append(Reason("coverage", f"Of {name}'s {count(int(inside.sum()), 'result')} there, {listed(found)}"))
        explained |= unanswered
    elif sample.runs > 2 and aim.metric == aim.snapshot.corpus.main_metric:
        suspects = first_suspects(aim.snapshot)
        if carries(doubted := (suspects.chance > MOST) & (suspects.backer >= 0) & (parts != 0)):
            reasons.append(
                Reason(
                    "labels",
                    f"Most runs agree on another answer for {np.count_nonzero(doubted):,} of the cases behind it",
                )
            )
            explained |= doubted
    if not reasons:
        return [], True
    rest = compare_pair(sample.within(~explained), leader, challenger)
    return reasons, bool(rest.gap and rest.gap * sample.direction < 0 and rest.p is not None and rest.p <= ALPHA)


def lens_causes(base: Aim, other: Aim, leader: int, challenger: int) -> list[Reason]:
    """What the two lenses define differently."""
    reasons, new, old = [], other.lens, base.lens

    def differs(*names: str) -> bool:
        return any(getattr(new, name) != getattr(old, name) for name in names)

    if differs("metric", "direction", "costs"):
        reasons.append(Reason("metric", f"It measures {other.basis.metric} instead of {base.basis.metric}"))
    elif differs("weights", "weight_field", "per_group"):
        reasons.append(
            Reason("metric", _turning_point(base, other, leader, challenger) or "It weighs the cases differently")
        )
    if differs("where", "mix"):
        reasons.append(
            Reason("data", f"It stands for another population ({_population(new)} against {_population(old)})")
        )
    if differs("missing_fails"):
        reasons.append(Reason("coverage", "Only one of the two counts missing results as failures"))
    return reasons


def _population(lens: Lens) -> str:
    return ", ".join(filter(None, [lens.where, *lens.mix[:3], "…" * (len(lens.mix) > 3)])) or "every case"


def _turning_point(base: Aim, other: Aim, leader: int, challenger: int) -> str:
    changed = set(other.lens.weights) ^ set(base.lens.weights)
    if len(changed) != 1:
        return ""
    (rule,) = changed
    where, _ = parse_amount(rule, "")
    plain = base if rule in other.lens.weights else other
    factor = break_even_weight(plain.sample, leader, challenger, Selector(base.snapshot, strict=False).matches(where))
    return f"The order turns when {where} weighs {factor:.3g}" if factor else ""
