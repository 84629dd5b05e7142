"""A short list of patterns that accounts for a run's failures, or for what got worse between two runs."""

from typing import Unpack

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.patterns import Chosen, choose_patterns
from triage.errors import TriageError
from triage.features.compare import run_pair
from triage.features.patterns.candidates import SOURCES, FailureQuestion, Lead, tagged_outputs
from triage.features.patterns.failures import RunFailures
from triage.features.patterns.typical import more_alike, typical_first
from triage.features.rankings import run_or_default
from triage.features.run_order import baseline_in_series
from triage.filter_syntax import parse
from triage.log.state import State
from triage.model import View
from triage.records.patterns import Pattern, Patterns
from triage.records.scores import Scope, fields_of
from triage.repository import Repository
from triage.revisions.case_texts import texts_key
from triage.scoring.evaluation import Evaluation, evaluate, view_of
from triage.store.database import Array
from triage.views import pattern_names

TYPICAL = 3  # cases named in each pattern


class Found(Struct, frozen=True):
    question: FailureQuestion
    leads: list[Lead]
    chosen: list[Chosen]

    @property
    def unexplained(self) -> Array:
        members = (self.leads[one.candidate].candidate.members for one in self.chosen)
        return np.asarray(self.question.failed & ~self.question.run.traits.marking(members))


def question_of(evaluation: Evaluation, state: State, runs: tuple[str, ...]) -> FailureQuestion:
    """Whose failures to explain: the last named run's, or the default's. With two, only where the first passes."""
    if evaluation.lens.holdout:
        raise TriageError(pattern_names.NOT_ON_HOLDOUT)
    if len(runs) > 2:
        raise TriageError(pattern_names.NAME_A_RUN)
    if len(runs) < 2:
        run = RunFailures(evaluation, run_or_default(evaluation, "".join(runs))[0])
        return FailureQuestion(run, run.counted, state)
    earlier, later = run_pair(evaluation, *runs)
    run = RunFailures(evaluation, later)
    before = RunFailures(evaluation, earlier, run.cut)
    return FailureQuestion(run, run.counted & before.passed_cases[run.rows], state, before)


def search(evaluation: Evaluation, state: State, runs: tuple[str, ...]) -> Found:
    def make() -> Found:
        question = question_of(evaluation, state, runs)
        if not question.failed.any():
            return Found(question, [], [])
        leads = [lead for source in SOURCES for lead in source(question)]
        groups = evaluation.snapshot.groups[question.run.rows]
        are_related = np.bincount(groups).max() > 1
        candidates = [lead.candidate for lead in leads]
        chosen = choose_patterns(candidates, question.failed, question.among, groups if are_related else None)
        return Found(question, leads, chosen)

    key = "patterns", evaluation.lens, evaluation.where, runs, state.length, texts_key(evaluation.snapshot)
    return evaluation.snapshot.memory.get(key, make)


def find_patterns(
    repo: Repository, run: str = "", against: str = "", only_worse: bool = True, **scope: Unpack[Scope]
) -> Patterns:
    evaluation, state = evaluate(repo, run, against, **scope), repo.state()
    names, (run_index, chosen) = evaluation.snapshot.names, run_or_default(evaluation, run)
    baseline = baseline_in_series(repo, evaluation.snapshot, run_index)
    others = (one for one in sorted(evaluation.order, key=lambda one: names[one] != baseline) if one != run_index)
    other_index = run_pair(evaluation, names[run_index], against)[1] if against else next(others, None)
    other_name = "" if other_index is None else names[other_index]
    runs = (other_name, names[run_index]) if against and only_worse else (names[run_index],)
    found = search(evaluation, state, runs)
    question = found.question
    other = None if other_index is None else RunFailures(evaluation, other_index, question.run.cut)
    context = evaluation.context
    if question.run.cut is not None:
        context = replace(context, note=pattern_names.no_pass_mark(context, question.run.cut))
    return Patterns(
        **fields_of(context),
        run=names[run_index],
        chosen=chosen,
        other=other_name,
        only_worse=len(runs) == 2,
        outputs=int(np.count_nonzero(question.among)),
        failures=int(np.count_nonzero(question.failed)),
        errors=int(np.count_nonzero(question.failed & np.isnan(question.run.scores))),
        patterns=[_described(found, one, other, runs) for one in found.chosen],
        unexplained=int(np.count_nonzero(found.unexplained)),
        unexplained_view=_view(evaluation, "unexplained", runs),
    )


def _view(evaluation: Evaluation, queue: str, runs: tuple[str, ...], where: str = "") -> View:
    return replace(view_of(evaluation, queue, runs, where), reviewed=True)


def members_of(run: RunFailures, state: State, rule: str) -> Array:
    """The outputs that a pattern's rule matches. A tag is told by the repeat that it was put on."""
    terms = parse(rule)
    if len(terms) == 1 and (terms[0].name, terms[0].operator) == ("tag", "="):
        tagged = tagged_outputs(run, state)
        return run.traits.marking(tagged[tag] for tag in terms[0].values if tag in tagged)
    return run.matching(rule)


def _more_like_tag(found: Found, read: Array) -> int | None:
    """Passes, and failures that were given another tag, show how often an output only seems alike."""
    question = found.question
    tagged = question.run.traits.marking(lead.candidate.members for lead in found.leads if lead.kind == "tag")
    unread = question.failed & ~tagged
    return more_alike(question.run, read, unread, question.among & ~unread & ~read)


def _failures_in(other: RunFailures, found: Found, chosen: Chosen) -> int | None:
    """A pattern's count in another run. A tag or note that it lacks has none, since that run may just be unread."""
    state, failed, lead = found.question.state, found.question.failed, found.leads[chosen.candidate]
    members = members_of(other, state, lead.rule)
    if lead.kind in ("tag", "note"):
        merged = (found.leads[place] for place in chosen.merged)
        same = next(
            (one for one in merged if not (failed & (one.candidate.members ^ lead.candidate.members)).any()), None
        )
        if same:  # a whole pattern was tagged
            members = members | other.matching(same.rule)
        elif not members.any():
            return None
    return int(np.count_nonzero(members & other.failed))


def _described(found: Found, chosen: Chosen, other: RunFailures | None, runs: tuple[str, ...]) -> Pattern:
    question, lead = found.question, found.leads[chosen.candidate]
    run, members = question.run, lead.candidate.members
    failed, rest = members & question.failed, question.among & ~members
    failures, outputs = int(np.count_nonzero(failed)), int(np.count_nonzero(members & question.among))
    return Pattern(
        name=lead.name,
        kind=lead.kind,
        where=run.where(lead.rule),
        rule=lead.rule,
        cases=len(run.cases_among(members & run.in_scope)),
        outputs=outputs,
        failures=failures,
        share=failures / int(np.count_nonzero(question.failed)),
        failure_rate=failures / outputs,
        rest_rate=float(question.failed[rest].mean()) if rest.any() else None,
        other_failures=None if other is None else _failures_in(other, found, chosen),
        searched=chosen.p is not None,
        adjusted_p=chosen.p,
        merged=[found.leads[place].name for place in chosen.merged if not found.leads[place].candidate.is_vague],
        more=_more_like_tag(found, failed) if lead.kind == "tag" else None,
        typical=run.snapshot.cases.ids_of(typical_first(run, failed)[:TYPICAL]),
        view=_view(run.evaluation, "typical", runs, run.where(lead.rule)),
    )
