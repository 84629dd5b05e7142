"""Tagging all the failures of a pattern, and rules that tag those of every run."""

import numpy as np

from triage.errors import TriageError, UnknownNameError
from triage.features.decisions.cases import decide
from triage.features.patterns.candidates import tagged_outputs
from triage.features.patterns.failures import RunFailures
from triage.features.patterns.search import members_of, question_of
from triage.features.receipts import record_with_receipt
from triage.filter_syntax import parse
from triage.log.events import RedactableText, TagRuleChanged
from triage.log.state import State
from triage.model import Decision
from triage.records.decisions import Receipt
from triage.records.patterns import Pattern
from triage.records.review import TagRule
from triage.records.scores import scope_of
from triage.repository import Repository
from triage.revisions.filters import Selector
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array
from triage.views import pattern_names, receipt_text


def tag_pattern(repo: Repository, pattern: Pattern, tag: str) -> Receipt:
    with repo.transaction() as state:
        view = pattern.view
        question = question_of(evaluate(repo, *view.runs, **scope_of(view)), state, view.runs)
        run = question.run
        places = np.flatnonzero(members_of(run, state, pattern.rule) & question.failed)
        repeats = run.traits.repeats[places] if run.has_repeats else [""] * len(places)
        outputs = zip(run.snapshot.cases.ids_of(run.rows[places]), repeats, strict=True)
        return decide(repo, [Decision("tag", case, tag, run=run.run, repeat=repeat) for case, repeat in outputs])


def add_tag_rule(repo: Repository, tag: str, where: str) -> Receipt:
    tag, where = tag.strip(), where.strip()
    if not tag or not parse(where):
        raise TriageError(pattern_names.RULE_NEEDS)
    with repo.transaction() as state:
        for strict in (True, False):  # as it is typed, and as it is stored
            Selector(repo.snapshot(), strict=strict).matches(where)
        if (tag, where) in state.tag_rules:
            return Receipt("", receipt_text.ALREADY_SO)
        return record_with_receipt(repo, TagRuleChanged(RedactableText.of(tag), RedactableText.of(where)))


def count_rules(evaluation: Evaluation, state: State) -> list[TagRule]:
    rules = [TagRule(tag, where, {}) for tag, where in state.tag_rules]
    for run_index in evaluation.order if rules and not evaluation.measurement.direction_unknown else ():
        run = RunFailures(evaluation, run_index)
        tagged = tagged_outputs(run, state)
        for rule in rules:
            further = run.matching(rule.where) & run.failed & ~tagged.get(rule.tag, np.False_)
            rule.failures[run.run] = len(run.cases_among(further))
    return rules


def covered_by_rules(evaluation: Evaluation, state: State) -> Array:
    """Runs by cases: where a rule takes in a failure."""
    covered = np.zeros(evaluation.failed.shape, bool)
    for run_index in evaluation.order if state.tag_rules and not evaluation.measurement.direction_unknown else ():
        run = RunFailures(evaluation, run_index)
        for _, where in state.tag_rules:
            covered[run_index, run.cases_among(run.matching(where) & run.failed)] = True
    return covered


def remove_tag_rules(repo: Repository, tag: str) -> Receipt:
    with repo.transaction() as state:
        if tag not in (tags := dict(state.tag_rules)):
            raise UnknownNameError("tag with a rule called", tag, tags)
        return record_with_receipt(repo, TagRuleChanged(RedactableText.of(tag)))
