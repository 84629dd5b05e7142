"""An audit's part in the ranking, the conflicts, the gate and a release."""

from collections.abc import Iterator
from functools import partial

import scipy
from msgspec.structs import replace

from triage.analysis.comparison import PairGap
from triage.analysis.sample import ALPHA, ROUNDING
from triage.errors import TriageError
from triage.features.audit.frozen import kept
from triage.features.audit.results import audit_of, require_audit
from triage.log.events import KeptAudit
from triage.records.audit import Audit, AuditedRun
from triage.records.conflicts import Conflict
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import Evaluation, evaluate_snapshot, if_usable, view_of
from triage.views import audit_text
from triage.views.cause_text import Reason, cause_fields


def audited_scores(evaluation: Evaluation) -> dict[str, AuditedRun]:
    """Each run's score as the audit estimates it. There are none if missing results fail, as they have no grade."""
    found = audit_of(evaluation)
    if not found or (evaluation.lens.missing_fails and evaluation.unknowns.lacking.any()):
        return {}
    return {run.run: run for run in found.runs if run.score is not None}


def audit_sentences(evaluation: Evaluation, names: tuple[str, str]) -> Iterator[str]:
    """A sentence on the gap between two runs, if the audit has an estimate of it."""
    if (found := audit_of(evaluation)) and audited_scores(evaluation):
        for gap in found.gaps:
            if set(gap.runs) == set(names) and None not in (gap.gap, gap.low, gap.high):
                yield audit_text.beside_comparison(found, gap)


def audit_conflicts(evaluation: Evaluation) -> Iterator[Conflict]:
    """The settled gaps that the judge has the other way round: one conflict for each run that it overrates."""
    if not (found := audit_of(evaluation)):
        return
    overturned = [gap for gap in found.gaps if gap.settled and gap.is_reversed]
    for run in sorted(found.runs, key=lambda run: -(run.judged or 0) * evaluation.sample.direction):
        if not (gaps := [gap for gap in overturned if gap.runs[1] == run.run]):
            continue
        gap, pairs = gaps[0], [(run.run, one.runs[0]) for one in gaps]
        view = replace(view_of(evaluation, "audited", pairs[0]), cell=audit_text.DISAGREEMENTS, revision="draft")
        # As in other conflicts, the gaps are those of the run that is ahead at first.
        base_gap, size, low, high = (-(figure or 0) for figure in (gap.judged, gap.gap, gap.high, gap.low))
        yield Conflict(
            runs=pairs[0],
            reversals=pairs,
            lens="audit",
            kind="audit",
            supported=True,
            sentence=audit_text.reversal(found, gaps),
            base_gap=base_gap,
            gap=size,
            low=low,
            high=high,
            adjusted_p=gap.p,
            cases=gap.cases,
            view=view,
            **cause_fields([Reason("metric", audit_text.reversal_evidence(found, gap))], audit_text.NEXT_STEP),
        )


def audited_gap(evaluation: Evaluation, names: tuple[str, str], judged: PairGap) -> tuple[Audit, PairGap]:
    """The first run's score less the second's as the audit has it, in place of the judge's."""
    found = require_audit(evaluation)
    gap = next((gap for gap in found.gaps if set(gap.runs) == set(names)), None)
    is_early = found.grades < audit_text.FEWEST_TO_GATE and not found.complete
    if not gap or gap.gap is None or gap.low is None or gap.high is None or is_early:
        raise TriageError(audit_text.cannot_gate(names[1], names[0]))
    size, low, high = (gap.gap, gap.low, gap.high) if gap.runs == names else (-gap.gap, -gap.high, -gap.low)
    return found, shifted(replace(judged, gap=size, low=low, high=high, detectable=None), 0)


def shifted(gap: PairGap, by: float) -> PairGap:
    """A gap and its interval moved along, with the p-value that goes with that interval."""
    size, low, high = ((figure or 0) + by for figure in (gap.gap, gap.low, gap.high))
    margin = max(size - low if size > 0 else high - size, ROUNDING)
    p = float(2 * scipy.special.ndtr(scipy.special.ndtri(ALPHA / 2) * abs(size) / margin))
    return replace(gap, gap=size, low=low, high=high, p=p)


def audits_to_keep(snapshot: Snapshot) -> tuple[KeptAudit, ...]:
    """Each audit under each lens that it can speak for."""
    evaluations = (
        if_usable(partial(evaluate_snapshot, snapshot, lens, metric=metric))
        for metric in snapshot.state.audits
        for lens in snapshot.state.lenses
    )
    return tuple(kept(found, snapshot) for one in evaluations if one and (found := audit_of(one)))
