"""An audit's draw as the arrays that its estimator takes."""

import hashlib

import numpy as np

from triage.analysis.audit.clues import EDGE, clues_of, text_clues
from triage.analysis.audit.pool import Pool
from triage.analysis.ranking import FULL_COVERAGE
from triage.arrays import difference
from triage.features.audit.draw import Draw
from triage.scoring.evaluation import Evaluation
from triage.store.database import Array

FEWEST_COMPARED = 8  # runs: an audit of fewer takes clues from the outputs of others too
MOST_METRICS = 6


def other_judges(draw: Draw) -> dict[str, Array]:
    """The other scores that cover the outputs, each with its score of every attempt.

    One that covers only some may be people's grades of the very sample, and would foretell those alone.
    """
    metrics = draw.snapshot.corpus.metrics.values()
    names = (one.name for one in metrics if one.kind == "score" and one.name != draw.audit.metric)
    found: dict[str, Array] = {}
    seen = [draw.scores_of(draw.audit.metric)]
    for name, scores in ((name, draw.scores_of(name)) for name in names):
        is_copy = any(np.array_equal(scores, other, equal_nan=True) for other in seen)
        if np.count_nonzero(~np.isnan(scores)) >= FULL_COVERAGE * len(scores) > 0 and not is_copy:
            found[name] = scores
            seen.append(scores)
    return found


def pool_of(draw: Draw, evaluation: Evaluation) -> Pool:
    groups, definition = evaluation.case_weights.groups, draw.snapshot.definition(draw.audit.metric)
    return Pool(
        _clues(draw),
        draw.outputs,
        draw.matrix(draw.grades),
        evaluation.weights[draw.rows],
        draw.population.rates[draw.rows],
        draw.times,
        draw.late,
        None if groups is None else np.unique(groups[draw.rows], return_inverse=True)[1],
        definition.low,
        definition.high,
        draw.given,
    )


def lengths_of(draw: Draw) -> Array:
    """The characters of each result's output."""
    return np.asarray(np.expm1(_text_clues(draw)[0][: draw.shape[0], :, -1]).round())


def _compared_runs(draw: Draw) -> Array:
    """The audit's runs, and then the newest of the others."""
    others = difference(np.arange(len(draw.snapshot.runs)), draw.run_indexes)[::-1]
    return np.append(draw.run_indexes, others[: max(FEWEST_COMPARED - len(draw.run_indexes), 0)])


def _clues(draw: Draw) -> Array:
    snapshot, others = draw.snapshot, _compared_runs(draw)[draw.shape[0] :]
    judges = {draw.audit.metric: draw.scores_of(draw.audit.metric)} | other_judges(draw)
    around = np.ix_(others, draw.rows)
    scores = [
        np.concatenate([draw.matrix(values), snapshot.corpus.results.scores(name)[around]])
        for name, values in list(judges.items())[:MOST_METRICS]
    ]
    # Another run's output is never graded here, so it need not be known as equal to any.
    apart = np.where(snapshot.corpus.results.source[around] >= 0, (1 << 60) + others[:, None], -1)
    own, alike = _text_clues(draw)
    return clues_of(np.array(scores), own, alike, np.concatenate([draw.outputs, apart]))[: draw.shape[0]]


def _text_clues(draw: Draw) -> list[Array]:
    """Grades do not change them, so they are read once."""
    snapshot, runs = draw.snapshot, _compared_runs(draw)
    results, labels = snapshot.corpus.results, [fix.entry_id for fix in snapshot.state.corrections.values()]
    wanted = hashlib.sha256(draw.rows.tobytes() + runs.tobytes() + " ".join(labels).encode()).hexdigest()
    key = results.files, snapshot.cases.files, wanted
    return snapshot.corpus.audit_clues.get(
        wanted, lambda: results.folder.cached_arrays("clues", key, lambda: _read_clues(draw, runs))
    )


def _read_clues(draw: Draw, runs: Array) -> list[Array]:
    content = draw.snapshot.content
    columns = {row: column for column, row in enumerate(draw.rows.tolist())}
    lines = {run_index: line for line, run_index in enumerate(runs.tolist())}
    outputs, lengths = [[""] * len(runs) for _ in columns], np.zeros((len(runs), len(columns)))
    said = f"row, run, {_ends('output')} AS output, length(output) AS length"
    # Last to first, so that a result with repeats is left with its first.
    for result in content.read(content.results(draw.rows), "length(repeat) DESC, repeat DESC", said):
        if (line := lines.get(result["run"])) is not None:
            column = columns[result["row"]]
            outputs[column][line], lengths[line, column] = result["output"] or "", result["length"] or 0
    cases = content.read(content.cases(draw.rows), "place", f"{_ends('reference[1]')} AS text")
    overlaps, alike = text_clues(outputs, [case["text"] or "" for case in cases])
    return [np.concatenate([overlaps, np.log1p(lengths)[..., None]], axis=-1), alike]


def _ends(column: str) -> str:
    return f"CASE WHEN length({column}) > {2 * EDGE} THEN {column}[:{EDGE}] || {column}[-{EDGE}:] ELSE {column} END"
