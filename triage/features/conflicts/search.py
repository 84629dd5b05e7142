"""Where one lens orders two runs one way, and a slice, lens, revision or preference the other."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Unpack

from msgspec.structs import replace

from triage.analysis.slices import Facet
from triage.errors import TriageError
from triage.features.audit.uses import audit_conflicts
from triage.features.conflicts.marks import with_settled_marked, with_twins_marked
from triage.features.conflicts.reversals import Alternative, Reversals
from triage.features.conflicts.rule_conflicts import disqualifications, uneven_coverage, violations
from triage.records.conflicts import Conflict, Conflicts
from triage.records.scores import Scope
from triage.repository import Repository
from triage.revisions.case_texts import texts_key
from triage.revisions.erasures import ErasedError
from triage.revisions.facets import facets_of
from triage.revisions.filters import UnknownValueError
from triage.revisions.snapshot import Snapshot
from triage.revisions.topics import topic_facets
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.concealment import SingledOutError
from triage.scoring.evaluation import Evaluation, distinct_scores, evaluate, evaluate_snapshot, if_usable
from triage.scoring.statistics import offered
from triage.views import hints

LATEST_RELEASES = 3


def find_conflicts(repo: Repository, topics: bool = True, audit: bool = True, **scope: Unpack[Scope]) -> Conflicts:
    """Supported conflicts, strongest first, then those that the user's own lenses and decisions make."""
    evaluation, state = evaluate(repo, **scope), repo.state()
    if evaluation.lens.holdout:
        raise TriageError(f"Holdout cases take no part in the search for conflicts. {hints.COMPARE_ON_HOLDOUT}")
    refuse_lapsed_rules(evaluation.snapshot, evaluation.lens)
    guessed = topic_facets(evaluation.snapshot) if topics and evaluation.ranked.sum() > 1 else []
    key = evaluation.lens, evaluation.where, len(state.releases), texts_key(evaluation.snapshot) if guessed else ()
    found = evaluation.snapshot.memory.get(key, lambda: _search_conflicts(repo, evaluation, guessed))
    preferred = [(stated.winner, stated.loser) for stated in state.preferences.values()]
    overturned = audit_conflicts(evaluation) if audit else ()
    conflicts = [*overturned, *found.conflicts, *violations(evaluation, preferred, found.conflicts)]
    conflicts = with_twins_marked(with_settled_marked(conflicts, evaluation.lens, state), evaluation.lens, state)
    conflicts.sort(key=lambda one: (not one.supported, one.settled))
    return replace(found, conflicts=_with_repeats_marked(conflicts))


def _search_conflicts(repo: Repository, evaluation: Evaluation, topics: list[Facet]) -> Conflicts:
    snapshot, revisions = evaluation.snapshot, _other_revisions(repo, evaluation)
    lenses = {
        name: if_usable(partial(evaluate_snapshot, snapshot, lens, evaluation.where))
        for name, lens in snapshot.state.lenses.items()
        if lens != evaluation.lens and not lens.holdout
    }
    usable = list(filter(None, lenses.values()))
    others = [Alternative("lens", other.lens.name, other) for other in usable]
    # A p-value is corrected for all that one search compares, so what came after a release is searched apart.
    known = [name for name in revisions if not snapshot.is_release or _precedes(repo, name, snapshot)]
    others += [*_other_metrics(evaluation, usable), *_in_revisions(repo, evaluation, known, snapshot.is_release)]
    facets = [*facets_of(snapshot), *topics] if evaluation.ranked.sum() > 1 else []
    found = Reversals(evaluation, others, facets).report()
    later = [
        *_later_lenses(evaluation),
        *_in_revisions(repo, evaluation, [name for name in revisions if name not in known]),
    ]
    since = Reversals(evaluation, later, []).report().conflicts if later else []
    usable += [other.evaluation for other in later if other.kind == "lens"]
    return replace(
        found,
        conflicts=[*disqualifications(evaluation, usable), *uneven_coverage(evaluation), *found.conflicts, *since],
        unusable=tuple(name for name, other in lenses.items() if not other),
    )


def _precedes(repo: Repository, name: str, release: Snapshot) -> bool:
    return name not in ("original", "draft") and repo.release_named(name) in release.state.releases[:-1]


def _other_revisions(repo: Repository, evaluation: Evaluation) -> list[str]:
    """The original if it differs, the latest releases, those just before the evaluation's own, and the draft."""
    state, releases = repo.state(), repo.revisions()[1:-1]
    snapshot = evaluation.snapshot
    before = [name for name in releases if snapshot.is_release and _precedes(repo, name, snapshot)]
    original = [] if state.as_imported().scores_like(state) else ["original"]
    latest = [name for name in releases[-LATEST_RELEASES:] if name not in before]
    names = [*original, *before[-LATEST_RELEASES:], *latest, "draft"]
    return [name for name in names if name != snapshot.revision]


def _in_revisions(
    repo: Repository, evaluation: Evaluation, names: list[str], needed: bool = False
) -> Iterator[Alternative]:
    """The same lens on other revisions. Those that can no longer answer are passed over, unless `needed`."""
    for name in names:
        with suppress(UnknownValueError, *(() if needed else (ErasedError, SingledOutError))):
            if other := if_usable(partial(evaluate, repo, lens=evaluation.lens, revision=name, where=evaluation.where)):
                yield Alternative("revision", name, other)


def _later_lenses(evaluation: Evaluation) -> Iterator[Alternative]:
    """The lenses that were added after a release."""
    snapshot = evaluation.snapshot
    for name, lens in snapshot.now.lenses.items():
        if name not in snapshot.state.lenses and lens != evaluation.lens and not lens.holdout:
            with suppress(ErasedError, SingledOutError):
                if other := if_usable(partial(evaluate_snapshot, snapshot, lens, evaluation.where)):
                    yield Alternative("lens", name, other)


def _other_metrics(evaluation: Evaluation, lenses: list[Evaluation]) -> Iterator[Alternative]:
    """The scores that no lens ranks by yet. Not measures: a cheaper, weaker run is no surprise."""

    def meaning(one: Evaluation) -> tuple[object, ...]:
        rules = replace(one.lens, name="", metric="", direction="")
        return rules, one.metric, replace(one.measurement.target, metric=""), one.lower_is_better

    searched = {meaning(one) for one in lenses}
    statistics = offered(evaluation.snapshot, lambda statistic: statistic.searched)
    for name in (*distinct_scores(evaluation.snapshot, evaluation.metric.name), *statistics):
        other = if_usable(partial(evaluate_snapshot, evaluation.snapshot, evaluation.lens, evaluation.where, name))
        if other and other is not evaluation and meaning(other) not in searched:
            yield Alternative("metric", name, other)


def _with_repeats_marked(conflicts: list[Conflict]) -> list[Conflict]:
    marked = []
    told: set[object] = set()
    for conflict in conflicts:
        causes = frozenset(conflict.causes) - {"noise"}
        stories = {(conflict.kind, conflict.lens, causes, side) for side in enumerate(conflict.runs)}
        repeats = conflict.kind in ("lens", "metric", "revision") and not stories.isdisjoint(told)
        marked.append(replace(conflict, repeats=repeats))
        told |= set() if conflict.same_as else stories
    return marked
