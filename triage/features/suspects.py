"""Gathering the evidence that a label is wrong."""

import numpy as np

from triage.analysis.suspects import Evidence, Suspects, learn_from_verdicts, weigh_evidence
from triage.decision_kinds import KINDS
from triage.features.beliefs import beliefs_of
from triage.log.state import State
from triage.memo import Recent
from triage.metric_names import name_words
from triage.revisions.facets import intact_facets
from triage.revisions.snapshot import Snapshot
from triage.scoring.classes import answer_reader, codes_of
from triage.scoring.evaluation import evaluate_snapshot
from triage.store.database import Array
from triage.store.references import gold
from triage.store.results import answer_code
from triage.store.schema import PROBABILITY
from triage.store.scorers import loosely, normalised

LONGEST_ANSWER = 120
# Words that name how sure a run is of its output, the most telling first.
_CONFIDENCE_WORDS = ("confidence", "conf", "probability", "proba", "prob", "logprob")


def clashing_twins(snapshot: Snapshot) -> Array:
    """The cases whose exact duplicates do not all have the same reference. Sealed cases tell nothing."""
    twins = snapshot.cases.twins
    if (twins == np.arange(snapshot.size)).all():
        return np.zeros(snapshot.size, bool)
    spelled = f"CASE WHEN reference IS NOT NULL THEN to_json({gold('reference', 'choices')})::VARCHAR END"
    answers = snapshot.cases.numbers(answer_code(f"({spelled})"))
    answers = np.where(snapshot.content.readable(snapshot.present), answers, np.nan)
    low, high = np.full(snapshot.size, np.nan), np.full(snapshot.size, np.nan)
    np.fmin.at(low, twins, answers)
    np.fmax.at(high, twins, answers)
    clashing: Array = (low < high)[twins] & ~np.isnan(answers)
    return clashing


def failed_as_imported(snapshot: Snapshot) -> Array:
    """Runs by cases: which results failed before any decision."""
    metric = snapshot.corpus.answer_metric.name
    return evaluate_snapshot(snapshot, "overall", metric=metric).fails(snapshot.corpus.results.scores(metric))


def outvoted(snapshot: Snapshot, rows: Array, runs: int) -> Array:
    """For each of `rows`, whether so many runs fail it with one and the same answer."""
    results = snapshot.corpus.results
    if not results.having("output"):
        return np.zeros(len(rows), bool)
    metric = snapshot.corpus.answer_metric.name
    failed = evaluate_snapshot(snapshot, "overall", metric=metric).fails(results.scores(metric)[:, rows])
    voting = failed & ~results.errored[:, rows]
    answers = np.sort(np.where(voting, _answers(snapshot)[:, rows], -1), axis=0)
    agreed: Array = ((answers[runs - 1 :] == answers[: 1 - runs]) & (answers[runs - 1 :] >= 0)).any(axis=0)
    return agreed


def _answers(snapshot: Snapshot) -> Array:
    """Runs by cases: a code that equal answers share, or a negative one for a blank."""
    return snapshot.corpus.results.answers(answer_reader(snapshot)("output"))


def first_suspects(snapshot: Snapshot) -> Suspects:
    """The suspects by the runs' results alone. Decisions do not change them, so they are kept with the imports."""
    memory: Recent = snapshot.corpus.memory
    among = snapshot.content.readable(snapshot.diagnostic)
    return memory.get(("suspects", among.tobytes()), lambda: _weigh(snapshot, among))


def _weigh(snapshot: Snapshot, among: Array) -> Suspects:
    corpus, results = snapshot.corpus, snapshot.corpus.results
    scores = results.scores(corpus.answer_metric.name) * np.where(among, 0, np.nan)
    scores += ~failed_as_imported(snapshot)  # 0 or 1, and NaN stays
    answers, format_only = None, np.zeros(snapshot.size, bool)
    if results.having("output"):
        codes = _answers(snapshot)
        answers = codes.astype(np.int32) & 0x7FFFFFFF
        answers[(codes < 0) | results.errored] = -1
        references = snapshot.content.unsealed_classes(imported=True)
        wanted = np.append(codes_of(snapshot, references.labels, loosely), -2)[references.codes]
        format_only = ((results.answers(loosely("output")) == wanted) & (scores == 0)).any(axis=0)
    sure = _confidence_measure(snapshot)
    evidence = Evidence(
        scores,
        answers,
        results.scores(sure) if sure else None,
        format_only,
        clashing_twins(snapshot),
        _slices(snapshot),
        beliefs_of(snapshot, ~np.isnan(scores) & ~results.errored),
    )
    return weigh_evidence(evidence)


def _confidence_measure(snapshot: Snapshot) -> str | None:
    """The measure of how sure a run is. Several with one word, as `proba_cat` and `proba_dog`, are about classes."""
    names = [name for name in snapshot.corpus.metrics if not name.startswith(PROBABILITY)]
    for word in _CONFIDENCE_WORDS:
        named = [word] if word in names else [name for name in names if word in name_words(name)]
        if len(named) == 1:
            return named[0]
    return None


def _slices(snapshot: Snapshot) -> list[Array]:
    return [facet.codes for facet in intact_facets(snapshot)]


def verdict_signs(snapshot: Snapshot, state: State) -> Array:
    """For each case: 1 where someone found a fault, -1 where they found the label right, else 0."""
    signs = np.zeros(snapshot.size, np.int8)
    sound = (case for case, act in state.verdicts.items() if KINDS[act.change.action].verdict == "sound")
    signs[snapshot.marked(sound)] = -1
    faulty = (case for case, act in state.verdicts.items() if KINDS[act.change.action].verdict == "faulty")
    signs[snapshot.marked([*faulty, *state.corrections])] = 1
    return signs


def suspects_now(snapshot: Snapshot, state: State) -> Suspects:
    """The suspects, with what the verdicts so far have taught."""
    return learn_from_verdicts(first_suspects(snapshot), _slices(snapshot), verdict_signs(snapshot, state))


def likeliest_class(suspects: Suspects, row: int) -> str:
    """The class that the runs' probabilities put above the reference, if there is one."""
    beliefs = suspects.beliefs
    if beliefs and beliefs.rival[row] > beliefs.reference[row]:
        return str(beliefs.classes[beliefs.rival_class[row]])
    return ""


def answers_in(snapshot: Snapshot, outputs: list[str]) -> list[str]:
    """Outputs as they would be written as a reference; empty where one is too long to be an answer."""
    reader = answer_reader(snapshot)
    if reader is not normalised:
        # An output that is nothing but its answer keeps its own spelling.
        is_whole = f"answer = {normalised('output')} OR lower(output) IN ('true', 'false')"
        written = f"CASE WHEN {is_whole} THEN output ELSE coalesce(answer, '') END"
        given = "(SELECT unnest(?::VARCHAR[]) AS output)"
        query = f"SELECT {written} FROM (SELECT output, {reader('output')} AS answer FROM {given})"
        outputs = [answer for (answer,) in snapshot.cases.database.rows(query, [outputs])]
    answers = [output.strip() if len(output) <= LONGEST_ANSWER else "" for output in outputs]
    if letters := {answer for answer in answers if len(answer) == 1}:
        # A scorer reads every letter as a capital, which would be a new class among references such as `a` and `b`.
        known = set(snapshot.content.column("reference").labels)
        small = {letter: letter.lower() for letter in letters if letter not in known and letter.lower() in known}
        answers = [small.get(answer, answer) for answer in answers]
    return answers
