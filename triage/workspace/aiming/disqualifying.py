"""The limits of a lens, held against each run."""

import numpy as np

from triage.analysis.estimates import run_scores
from triage.model import Lens
from triage.text import count
from triage.workspace.aiming.rules import Limit, parse_limit
from triage.workspace.aiming.scoring import Scoring
from triage.workspace.revisions.filters import both


def breaches(scoring: Scoring, rule: str) -> list[str]:
    """For each run, how it breaks a limit, or nothing. A limit that its results cannot show to be kept is broken."""
    limit = parse_limit(rule)
    found = _of_failures(scoring, limit) if limit.counts_failures else _of_figure(scoring, limit)
    return [f"{rule} ({how})" if how else "" for how in found]


def _of_failures(scoring: Scoring, limit: Limit) -> list[str]:
    lens = Lens("", where=both(scoring.lens.where, limit.where), holdout=scoring.lens.holdout)
    probe = Scoring(scoring.snapshot, lens, scoring.where, scoring.content)
    failures, missing = ((cases & probe.eligible).sum(axis=1).tolist() for cases in (probe.failed, np.isnan(probe.raw)))

    def how(failed: int, unknown: int) -> str:
        if not limit.allows(failed):
            return f"has {failed:,}"
        return "" if limit.allows(failed + unknown) else f"{count(unknown, 'result')} missing"

    return list(map(how, failures, missing))


def _of_figure(scoring: Scoring, limit: Limit) -> list[str]:
    """On the lens's population, so with its mix but without its weights."""
    own, snapshot = scoring.lens, scoring.snapshot
    is_score = Scoring(snapshot, Lens("", limit.subject), "").metric.kind == "score"
    lens = Lens(
        "",
        limit.subject,
        where=own.where,
        per_group=own.per_group,
        mix=own.mix,
        missing_fails=own.missing_fails and is_score,
        holdout=own.holdout,
    )
    probe = Scoring(snapshot, lens, scoring.where, scoring.content)
    sample = probe.sample.within(probe.matching(limit.where))
    if not sample.weights.any():  # no case falls under the limit
        return [""] * sample.runs

    def how(value: float | None) -> str:
        return "no results for it" if value is None else "" if limit.allows(value) else f"has {value:,.6g}"

    return list(map(how, run_scores(sample)))
