"""Checking the decisions that are about an output: grades and tags."""

import re
from math import inf, isfinite

import numpy as np
from msgspec.structs import replace

from triage.errors import TriageError
from triage.log.events import Change
from triage.log.state import State
from triage.model import Decision, Metric
from triage.revisions.adjustments import label_version
from triage.revisions.content import as_number
from triage.revisions.snapshot import Snapshot
from triage.store.outputs import repeat_code
from triage.store.schema import DETAIL
from triage.transcript import steps_in, transcript_in
from triage.views import hints
from triage.views.metrics import command_to_set, no_direction

_IS_HIGH = {"pass": True, "true": True, "yes": True, "fail": False, "false": False, "no": False}
_VERDICTS = {"pass": True, "fail": False}


def refuse_absent_output(snapshot: Snapshot, change: Change, row: int) -> None:
    """Refuse a decision about a result or a repeat that the run does not have."""
    run_index = snapshot.run_indexes[change.run]
    if snapshot.corpus.results.source[run_index, row] < 0:
        raise TriageError(
            f"{snapshot.names[run_index]} has no result on {change.case}, so there is no output to grade or annotate."
        )
    if change.repeat and not len(_outputs_named(snapshot, change, row)):
        raise TriageError(
            f"{snapshot.names[run_index]} has no repeat {change.repeat!r} on {change.case}. "
            f"{hints.list_repeats(change.case)}"
        )


def _outputs_named(snapshot: Snapshot, change: Change, row: int) -> np.ndarray:
    """The ids of the outputs that a change's run and repeat have now."""
    positions, cells = snapshot.outputs.on(np.array([row]))
    known = snapshot.outputs.index.outputs
    named = cells // snapshot.size == snapshot.run_indexes[change.run]
    if change.repeat:
        named &= known.repeats[positions] == repeat_code(change.repeat)
    ids: np.ndarray = known.ids[positions[named]]
    return ids


def pointed_at_step(snapshot: Snapshot, change: Change, row: int, step: int) -> Change:
    """A note or tag on one step of the one transcript that it names."""
    if change.action not in ("note", "tag", "untag"):
        raise TriageError("Only a note or a tag can point to a step. Leave the step out.")
    if not change.run and len(snapshot.runs) != 1:
        raise TriageError(f"A step belongs to one run's transcript. Name the run for {change.case}.")
    change = replace(change, run=change.run or snapshot.runs[0].key, step=step)
    refuse_absent_output(snapshot, change, row)
    results = snapshot.content.read(snapshot.content.results(np.array([row])), "run")
    of_run = [result for result in results if result["run"] == snapshot.run_indexes[change.run]]
    named = [result for result in of_run if change.repeat in ("", result["repeat"])]
    if len(named) != 1:
        raise TriageError(f"A step belongs to one repeat's transcript. Name the repeat for {change.case}.")
    details = {name.removeprefix(DETAIL): text for name, text in named[0].items() if name.startswith(DETAIL)}
    steps = len(steps_in(transcript_in(named[0]["output"], details)))
    if not 1 <= step <= steps:
        has = f"has the steps 1 to {steps:,}" if steps else "has no transcript"
        raise TriageError(f"That output on {change.case} {has}, so there is no step {step}.")
    return change


def graded(snapshot: Snapshot, state: State, change: Change, decision: Decision) -> Change:
    """A change with the grade that a decision gives."""
    metric, word = snapshot.definition(decision.name), decision.value.strip().lower()
    if re.fullmatch(r"-?(0,\d+|\d+,\d{1,2})", word):  # a comma that cannot be parting thousands
        word = word.replace(",", ".")
    if metric.kind != "score":
        raise TriageError(f"{metric.name} is a measure, like latency or cost. Only scores can be graded or overridden.")
    name = snapshot.corpus.graded_metric(metric.name)
    score = _end_of_range(metric, name, word) if word in _IS_HIGH else as_number(word)
    if not isfinite(score):
        raise TriageError(f"To grade an output on {change.case}, give pass, fail or a number.")
    low, high = -inf if metric.low is None else metric.low, inf if metric.high is None else metric.high
    if not low <= score <= high:
        ends = f"from {low:g} up" if metric.high is None else f"from {low:g} to {high:g}"
        raise TriageError(
            f"{name} runs {ends}. Give a score in that range for {change.case}, "
            f"or another range with {command_to_set(name, hints.RANGE_OPTION)}."
        )
    return replace(change, name=name, score=score, passed=_VERDICTS.get(word), basis=label_version(state, change.case))


def _end_of_range(metric: Metric, name: str, word: str) -> float:
    """The score that a word such as `pass` stands for."""
    is_verdict = word in _VERDICTS
    if is_verdict and metric.direction_unknown:
        raise TriageError(no_direction(name))
    end = metric.high if _IS_HIGH[word] != (metric.lower_is_better and is_verdict) else metric.low
    if end is None:
        remedy = command_to_set(name, hints.RANGE_OPTION)
        raise TriageError(
            f"{name} has no known range, so {word} stands for no number. Give a number, or set the range with {remedy}."
        )
    return end


def is_tagged(snapshot: Snapshot, state: State, change: Change) -> bool:
    """Whether the same tag was put in the same place, with no results imported since."""
    acts = state.tags.get((str(change.value), change.case, change.run), ())
    return any(
        act.change.repeat in ("", change.repeat)
        and change.step in (0, act.change.step)
        and set(act.imports).issuperset(snapshot.corpus.import_ids)
        for act in acts
    )


def removals(snapshot: Snapshot, state: State, change: Change) -> list[Change]:
    """The changes that take a tag off a case, or off an output, whichever run it was put on."""
    tag = str(change.value)
    runs = dict.fromkeys(act.change.run for act in state.acts.get(change.case, ()))
    acts = [act for run in runs for act in state.tags.get((tag, change.case, run), ())]
    acts = [act for act in acts if change.step in (0, act.change.step)]
    if change.run and any((act.change.run, act.change.repeat) != (change.run, change.repeat) for act in acts):
        named = _outputs_named(snapshot, change, int(snapshot.rows([change.case])[0]))
        places, positions = snapshot.outputs.read_by(acts)
        acts = [acts[place] for place in places[np.isin(snapshot.outputs.index.outputs.ids[positions], named)]]
        if acts and not any(act.change.run for act in acts):
            raise TriageError(f"The tag {tag} is on {change.case} as a whole. Leave the run out to take it off.")
        acts = [act for act in acts if act.change.run]
    where = dict.fromkeys((act.change.run, act.change.repeat) for act in acts)
    return [replace(change, run=run, repeat=repeat) for run, repeat in where]
