"""The check that a candidate must pass against a baseline."""

from typing import Unpack

import numpy as np

from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.quantiles import Quantile
from triage.analysis.ranking import FULL_COVERAGE
from triage.analysis.sample import ROUNDING
from triage.errors import TriageError, UnknownNameError
from triage.features.audit.uses import audited_gap, shifted
from triage.features.compare import run_pair
from triage.features.gaps import Verdict, caveat_sentences, gap_sentences, leader_of, picked_out, verdict_on
from triage.features.import_disputes import disputed_imports
from triage.log.setting_kinds import settings_of_metric
from triage.log.settings import disputed_settings
from triage.log.state import MAIN_METRIC, Setting, State
from triage.records.gate import Check
from triage.records.scores import Doubt, Scope, fields_of
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot
from triage.scoring.lens_limits import breaches, quantile_is_unknown
from triage.scoring.unknowns import joined
from triage.store.database import Array
from triage.views import audit_text, gate_text

MOST_ERRORS = 0.2  # the share that --allow-partial excuses, however many the baseline has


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
    names, verdict = (snapshot.names[new], snapshot.names[old]), verdict_on(evaluation, new, old)
    shared, measurement, audit = verdict.shared, evaluation.measurement, None
    # Cases that came after the baseline have nothing to drop from.
    tried = _tried(evaluation, new, old) & ~measurement.added_after(old)
    unsure = bool(evaluation.unknowns.lacking[new]) or _lacks_its_own(evaluation, old)
    worst = verdict.gap
    if unsure and shared.shared:
        sides = [measurement.at_worst(new), measurement.at_best(old)]
        worst = compare_pair(joined(sides, evaluation.sample).within(tried), 0, 1)
    if audited:
        audit, gap = audited_gap(evaluation, names, shared)
        worst = shifted(gap, (worst.gap or 0) - (shared.gap or 0))
        verdict = Verdict(run_indexes, gap, gap, "noise" if leader_of(evaluation, run_indexes, gap) is None else "")
    gap = verdict.gap

    # A drop that is in doubt fails too: the gate passes only what would pass either way.
    regressions = _regressions(evaluation, run_indexes, verdict.shared, max_drop, verdict.doubt)
    if unsure and not (regressions or allow_partial):
        regressions = _possible_regressions(evaluation, run_indexes, worst, max_drop, tried)
    limits = [
        breaches(evaluation.measurement, rule, allow_unknown=allow_partial)[new] for rule in evaluation.lens.limits
    ]
    failures = [*(gate_text.breaks_limit(limit) for limit in limits if limit), *regressions]
    if not gap.shared:
        failures.append(gate_text.NO_SHARED_CASE)
    elif not allow_partial and _is_partial(evaluation, new, old):
        failures.append(gate_text.partial_candidate(evaluation.coverage[new], evaluation.coverage[old]))
    elif allow_partial and (errors := _too_many_errors(evaluation, new, old)):
        failures.append(errors)
    if fixtures := _lost_fixtures(snapshot, old, new, allow_partial):
        failures.append(gate_text.lost_fixtures(fixtures))
    sentences = gap_sentences(evaluation, verdict)
    sentences += [audit_text.gated_on(audit)] if audit else []
    sentences += caveat_sentences(evaluation, run_indexes)
    if _lacks_many(evaluation, old):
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
        doubt=verdict.doubt,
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
    most = (1 - FULL_COVERAGE + ROUNDING) * (evaluation.weights @ baseline_cases)
    return bool(lacking > most) or _lacks_many(evaluation, new)


def _lacks_its_own(evaluation: Evaluation, run_index: int) -> bool:
    """Whether a run has errors or unknown results, other than on cases that came later."""
    return bool(evaluation.errors[run_index] or _own_unknowns(evaluation, run_index).any())


def _lacks_many(evaluation: Evaluation, run_index: int) -> bool:
    """Whether a run is partial, and not just for the cases that came later."""
    if not evaluation.partial[run_index]:
        return False
    unknowns, added = evaluation.unknowns, evaluation.measurement.added_after(run_index)
    own = unknowns.share_of_weight(run_index, _own_unknowns(evaluation, run_index))
    return own >= (1 - FULL_COVERAGE) * (1 - unknowns.share_of_weight(run_index, added))


def _own_unknowns(evaluation: Evaluation, run_index: int) -> Array:
    return np.asarray(evaluation.unknowns.shares(run_index) * ~evaluation.measurement.added_after(run_index))


def _too_many_errors(evaluation: Evaluation, new: int, old: int) -> str:
    """A run that was cut short is partial. One that crashes on what it tries is broken."""
    if evaluation.lens.missing_fails:  # then they are in the gap
        return ""

    def share(run_index: int) -> float:
        unscored = evaluation.unknowns.shares(run_index) * (evaluation.unknowns.errors(run_index) > 0)
        return float(evaluation.weights @ unscored / (evaluation.weights @ _tried(evaluation, run_index) or 1))

    allowed = min(share(old) + 1 - FULL_COVERAGE, MOST_ERRORS)
    return gate_text.too_many_errors(share(new), share(old), allowed) if share(new) > allowed + ROUNDING else ""


def _regressions(
    evaluation: Evaluation,
    pair: tuple[int, int],
    gap: PairGap,
    max_drop: float | None,
    doubt: Doubt = "",
    at_worst: bool = False,
) -> list[str]:
    context, drop, found = evaluation.context, _drop(evaluation, gap), []
    if leader_of(evaluation, pair, gap) == pair[1]:
        found.append(gate_text.worse_beyond_noise(context, drop, doubt, at_worst))
    if max_drop is not None and drop > max_drop + ROUNDING:
        found.append(gate_text.drops_too_far(context, drop, max_drop, at_worst))
    return found


def _possible_regressions(
    evaluation: Evaluation,
    pair: tuple[int, int],
    worst: PairGap,
    max_drop: float | None,
    tried: Array,
) -> list[str]:
    """Why the unknown results could make the candidate fail."""
    if found := _regressions(evaluation, pair, worst, max_drop, at_worst=True):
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
    untried = int(np.count_nonzero(evaluation.unknowns.due[new] & ~tried & ~_tried(evaluation, new)))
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
