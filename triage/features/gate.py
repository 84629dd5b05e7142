"""The check that a candidate must pass against a baseline."""

from typing import Unpack

import numpy as np

from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.quantiles import Quantile
from triage.analysis.ranking import FULL_COVERAGE
from triage.analysis.sample import ROUNDING
from triage.errors import TriageError, UnknownNameError
from triage.features.audit.uses import audited_gap, shifted
from triage.features.compare import (
    allowing_for_unknowns,
    caveat_sentences,
    gap_sentences,
    picked_out,
    run_pair,
    winner_of,
)
from triage.features.import_disputes import disputed_imports
from triage.log.setting_kinds import settings_of_metric
from triage.log.settings import disputed_settings
from triage.log.state import MAIN_METRIC, Setting, State
from triage.records.gate import Check
from triage.records.scores import Scope, fields_of
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot
from triage.scoring.lens_limits import breaches, quantile_is_unknown
from triage.scoring.unknowns import joined
from triage.store.database import Array
from triage.views import audit_text, gate_text


def run_gate(
    repo: Repository,
    baseline: str,
    candidate: str,
    max_drop: float | None = None,
    allow_partial: bool = False,
    audited: bool = False,
    **scope: Unpack[Scope],
) -> Check:
    """Check a candidate run against a baseline, by rules that nobody disputes."""
    evaluation = evaluate(repo, baseline, candidate, **scope)
    if evaluation.snapshot.revision in ("draft", "original"):
        _refuse_disputed_rules(repo.state(), evaluation, by_default=not scope.get("lens"), audited=audited)
        _refuse_disputed_imports(repo, baseline, candidate)
    return check_candidate(evaluation, baseline, candidate, max_drop, allow_partial, audited)


def check_candidate(
    evaluation: Evaluation,
    baseline: str,
    candidate: str,
    max_drop: float | None,
    allow_partial: bool,
    audited: bool = False,
) -> Check:
    """Pass only a candidate that would pass however the unknown results turned out, unless `allow_partial`."""
    snapshot, context = evaluation.snapshot, evaluation.context
    _refuse_parts_of_names(snapshot, baseline, candidate)
    refuse_lapsed_rules(snapshot, evaluation.lens)
    evaluation.measurement.require_direction()
    new, old = run_indexes = run_pair(evaluation, candidate, baseline)
    if max_drop is not None and (not max_drop >= 0 or (context.rate and max_drop > 1)):
        raise TriageError(gate_text.BAD_MAX_DROP)
    names, shared = (snapshot.names[new], snapshot.names[old]), compare_pair(evaluation.sample, new, old)
    # What the baseline lacks excuses no drop, so only a lead of the candidate's is put in doubt.
    gap = allowing_for_unknowns(evaluation, new, old, shared) if _drop(evaluation, shared) < 0 else shared
    tried, unsure = _tried(evaluation, new, old), bool(evaluation.unknowns.lacking[[new, old]].any())
    worst = gap
    if unsure and gap.shared:
        sides = [evaluation.measurement.at_worst(new), evaluation.measurement.at_best(old)]
        worst = compare_pair(joined(sides, evaluation.sample).within(tried), 0, 1)
    shaky, audit = gap is not shared, None
    if audited:
        audit, gap = audited_gap(evaluation, names, shared)
        worst, shaky = shifted(gap, (worst.gap or 0) - (shared.gap or 0)), False

    regressions = _regressions(evaluation, names, gap, max_drop)
    if unsure and not (regressions or allow_partial):
        regressions = _possible_regressions(evaluation, run_indexes, names, worst, max_drop, tried)
    limits = [
        breaches(evaluation.measurement, rule, allow_unknown=allow_partial)[new] for rule in evaluation.lens.limits
    ]
    failures = [*(gate_text.breaks_limit(limit) for limit in limits if limit), *regressions]
    if not gap.shared:
        failures.append(gate_text.NO_SHARED_CASE)
    elif not allow_partial and _is_partial(evaluation, new, old):
        failures.append(gate_text.partial_candidate(evaluation.coverage[new], evaluation.coverage[old]))
    if fixtures := _lost_fixtures(snapshot, old, new, allow_partial):
        failures.append(gate_text.lost_fixtures(fixtures))
    sentences = gap_sentences(evaluation, names, gap, shaky)
    sentences += [audit_text.gated_on(audit)] if audit else []
    sentences += caveat_sentences(evaluation, run_indexes)
    if evaluation.partial[old]:
        sentences.append(gate_text.partial_baseline(gap.shared))
    drops = max(_drop(evaluation, gap), _drop(evaluation, gap if allow_partial else worst)) > ROUNDING
    assumed = [_assumed(evaluation, new, worst, tried, allow_partial)] if unsure else []
    if snapshot.state.fixtures and (scores := evaluate_snapshot(snapshot, "overall").case_scores).is_pass_mark_assumed:
        assumed.append(gate_text.fixture_mark_assumed(scores.metric.name))
    return Check(
        **fields_of(context),
        **{name: getattr(gap, name) for name in ("gap", "low", "high", "p", "detectable", "shared")},
        baseline=names[1],
        candidate=names[0],
        passed=not failures,
        status="fail" if failures else "undecided" if drops else "pass",
        failures=failures,
        sentence=" ".join(sentences),
        fixtures=fixtures,
        errors={snapshot.names[run_index]: evaluation.errors[run_index] for run_index in run_indexes},
        worst={snapshot.names[run_index]: evaluation.worst[run_index] for run_index in run_indexes},
        worst_gap=worst.gap,
        assumed=" ".join(assumed),
        audited=audited,
        picked_out=picked_out(evaluation, *run_indexes),
    )


def _refuse_disputed_rules(state: State, evaluation: Evaluation, by_default: bool, audited: bool) -> None:
    """Refuse while a setting in use is disputed: one side may hold the limit that the candidate breaks."""
    used = {Setting("lens", evaluation.lens.name), Setting("policy", "inclusion"), MAIN_METRIC}
    for metric in (evaluation.metric, evaluation.snapshot.corpus.main_metric):
        used.update(settings_of_metric(metric.name))
    if audited:
        used.add(Setting("audit", evaluation.metric.name))
    if by_default:
        used.add(Setting("default lens"))
    for dispute in disputed_settings(state):
        # A limit or a filter can read any metric, so every scorer counts.
        if dispute.setting in used or dispute.setting.kind == "scorer":
            raise TriageError(gate_text.disputed_rule(dispute.setting, dispute.id))


def _refuse_disputed_imports(repo: Repository, *names: str) -> None:
    keys = {run.key for run in repo.state().runs.values() if run.name in names}
    for dispute in disputed_imports(repo):
        if dispute.about_cases or dispute.runs & keys:
            raise TriageError(gate_text.disputed_import(dispute.id))


def _refuse_parts_of_names(snapshot: Snapshot, *names: str) -> None:
    """Take whole names only: a script whose import failed must not check `candidate-old` for `candidate`."""
    known = {*snapshot.names, *(run.name for run in snapshot.now.runs.values())}
    for name in names:
        if name not in known:
            raise UnknownNameError("run", name, snapshot.names)


def _drop(evaluation: Evaluation, gap: PairGap) -> float:
    return -(gap.gap or 0) * evaluation.sample.direction


def _tried(evaluation: Evaluation, *run_indexes: int) -> Array:
    """The cases for which either run has a result, even one without a score."""
    return np.asarray((evaluation.snapshot.corpus.results.source[list(run_indexes)] >= 0).any(axis=0))


def _is_partial(evaluation: Evaluation, new: int, old: int) -> bool:
    baseline_cases = evaluation.sample.scored[old] & evaluation.unknowns.due[new]
    lacking = evaluation.weights @ (baseline_cases & ~evaluation.sample.scored[new])
    return bool(
        evaluation.partial[new] or lacking > (1 - FULL_COVERAGE + ROUNDING) * (evaluation.weights @ baseline_cases)
    )


def _regressions(
    evaluation: Evaluation, names: tuple[str, str], gap: PairGap, max_drop: float | None, at_worst: bool = False
) -> list[str]:
    context, drop, found = evaluation.context, _drop(evaluation, gap), []
    if winner_of(evaluation, names, gap) == names[1]:
        found.append(gate_text.worse_beyond_noise(context, drop, at_worst))
    if max_drop is not None and drop > max_drop + ROUNDING:
        found.append(gate_text.drops_too_far(context, drop, max_drop, at_worst))
    return found


def _possible_regressions(
    evaluation: Evaluation,
    pair: tuple[int, int],
    names: tuple[str, str],
    worst: PairGap,
    max_drop: float | None,
    tried: Array,
) -> list[str]:
    """Why the unknown results could make the candidate fail."""
    if found := _regressions(evaluation, names, worst, max_drop, at_worst=True):
        return found[-1:]
    (new, old), metric = pair, evaluation.metric.name
    # A quantile that falls among the unknown results could be anything, so it fails whatever drop is allowed.
    could_fail = max_drop is not None or isinstance(evaluation.sample.statistic, Quantile)
    if could_fail and _is_unbounded(evaluation, new, evaluation.lower_is_better, tried):
        return [gate_text.unbounded_candidate(metric)]
    if max_drop is not None and _is_unbounded(evaluation, old, not evaluation.lower_is_better, tried):
        return [gate_text.unbounded_baseline(metric)]
    return []


def _is_unbounded(evaluation: Evaluation, run_index: int, high: bool, tried: Array) -> bool:
    """Whether a run's unknown results could move its figure any way up, or down."""
    if not evaluation.measurement.open_ended(high):
        return False
    if isinstance(evaluation.sample.statistic, Quantile):
        return high and quantile_is_unknown(evaluation.measurement, run_index, tried)
    return bool((evaluation.measurement.shares_at_end(run_index, high) * tried).any())


def _assumed(evaluation: Evaluation, new: int, worst: PairGap, tried: Array, allow_partial: bool) -> str:
    if allow_partial:
        return gate_text.UNKNOWNS_IGNORED
    untried = int(np.count_nonzero(evaluation.unknowns.due[new] & ~tried))
    return gate_text.worst_case_assumed(evaluation.context, worst.gap, untried)


def _lost_fixtures(snapshot: Snapshot, baseline: int, candidate: int, allow_partial: bool) -> list[str]:
    """The fixtures that the baseline passes and the candidate does not, whatever the lens or filter."""
    if not snapshot.state.fixtures:
        return []
    plain = evaluate_snapshot(snapshot, "overall")
    before, after = plain.raw[baseline], plain.raw[candidate]
    if not allow_partial:
        before, after = plain.measurement.at_best(baseline).scores[0], plain.measurement.at_worst(candidate).scores[0]
        before = np.where(_tried(plain, baseline), before, np.nan)
    passed = snapshot.marked(snapshot.state.fixtures) & plain.population & ~np.isnan(before) & ~plain.fails(before)
    if plain.case_scores.pass_mark is None:  # then the baseline's own score is the mark
        lost = (before - after) * plain.sample.direction > ROUNDING
    else:
        lost = plain.fails(after)
    return snapshot.cases.ids_of(np.flatnonzero(passed & lost))
