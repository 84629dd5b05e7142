"""Statistics of repeated attempts at a case: pass@K, that one of K passes, and pass^K, that all of them do."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from triage.analysis.repeats import all_pass, any_passes
from triage.revisions.corpus import Corpus
from triage.revisions.snapshot import Snapshot
from triage.scoring.lens_rules import UnusableLensError
from triage.scoring.metrics import CaseScores
from triage.scoring.statistics.statistic import Measured, Statistic, Target
from triage.store.attempts import most_attempts
from triage.store.database import Array
from triage.text import count

USUAL = (2, 5, 10, 100)  # the values of K to offer, beside the number of repeats


def _tallies(results: CaseScores, corpus: Corpus) -> Array:
    """Runs by cases, five times: attempts, passes, passes with an error, scores other than 0 or 1, and their mean."""
    table, name = corpus.results, results.metric.name
    scores, errored = table.attempt_scores(name), table.attempt_errors()
    scored = ~np.isnan(scores)
    passed = scored & ~results.fails(scores)
    attempts = table.tally(scored)
    if not attempts.all():  # some may have been scored only after the import
        attempts = np.where(attempts > 0, attempts, table.tally(~errored))
    graded = scored & (scores != 0) & (scores != 1)
    return np.stack([attempts, *map(table.tally, (passed, passed & errored, graded)), table.scores(name)])


def _passes(results: CaseScores) -> tuple[Array, Array, Array]:
    """Runs by cases: the scored attempts, how many pass (NaN if unknown), and how many of those have an error."""
    snapshot, tallies = results.snapshot, _tallies(results, results.snapshot.corpus)
    if results.lens.holdout and snapshot.unread:
        earlier = {then: _tallies(results, then.corpus) for then in snapshot.unread}
        for place, now in enumerate(tallies):
            tallies[place] = snapshot.as_unread(now, {then: old[place] for then, old in earlier.items()}.__getitem__)
    attempts, passes, with_error, graded, imported = tallies
    changed = np.nonzero(results.raw != imported)
    passes[changed] = _passes_behind(results, results.raw[changed], attempts[changed], graded[changed] == 0)
    return attempts, passes, np.fmin(with_error, passes)


def _passes_behind(results: CaseScores, means: Array, attempts: Array, binary: Array) -> Array:
    """The passes that a corrected or overridden score stands for. Only the mean of its attempts is kept."""
    ones = np.rint(means * attempts)
    zero_passes, one_passes = ~results.fails(np.array([0.0, 1.0]))
    countable = binary & (means >= 0) & (means <= 1) & np.isclose(ones, means * attempts)
    counted = np.where(countable, ones * one_passes + (attempts - ones) * zero_passes, np.nan)
    alike = ~np.isnan(means) & ((attempts == 1) | np.isin(means, results.ends))
    return np.where(alike, attempts * ~results.fails(means), counted)


def _measure(chance: Callable[[Array, Array, int], Array], results: CaseScores, target: Target) -> Measured:
    k, (attempts, passes, with_error) = int(target.number), _passes(results)
    if k > attempts.max(initial=0) and k > (most := most_attempts(results.snapshot.corpus.results)):
        raise UnusableLensError(
            f"This metric needs {k} attempts at each case, and the runs have {count(most, 'attempt')} at most."
        )
    results.require_known_pass_mark()

    def refill(run: int, rows: Array, planned: Array, high: bool, errors_too: bool) -> Array:
        made, passed = attempts[run, rows], passes[run, rows] - errors_too * with_error[run, rows]
        planned = np.maximum(planned, made)
        return chance(passed + high * (planned - made), planned, k)

    return Measured(chance(passes, attempts, k), (0.0, 1.0), rate=True, refill=refill)


def _row(name: str, chance: Callable[[Array, Array, int], Array]) -> Statistic:
    def offers(snapshot: Snapshot) -> list[str]:
        most = most_attempts(snapshot.corpus.results)
        return [f"{name}{k}" for k in sorted({*USUAL, most}) if 1 < k <= most]

    pattern = re.escape(name) + r"([1-9]\d{0,5})"
    return Statistic(
        f"{name}K", pattern, partial(_measure, chance), offers, of="metric", better="higher", proposed=True
    )


STATISTICS = (_row("pass@", any_passes), _row("pass^", all_pass))
