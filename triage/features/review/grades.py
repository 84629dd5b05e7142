"""How far grading has got, and how well reviewers agree."""

from itertools import combinations
from typing import Unpack

import numpy as np
from msgspec import Struct

from triage.analysis.audit.agreement import kappa
from triage.arrays import unique
from triage.records.grades import Agreement, Grading, RunGrades
from triage.records.scores import Scope, fields_of
from triage.repository import Repository
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array


class Opinions(Struct, frozen=True, eq=False):
    """Each reviewer's latest grade of each output that a run has now. Arrays, in order of output."""

    outputs: Array
    rows: Array
    acts: Array  # places in `State.grades`
    authors: Array  # a code for each name
    values: Array

    @property
    def spread(self) -> Array:
        """For each grade, how far apart the grades of its output are."""
        if not len(self.outputs):
            return self.values
        _, starts, counts = np.unique(self.outputs, return_index=True, return_counts=True)
        spread: Array = np.maximum.reduceat(self.values, starts) - np.minimum.reduceat(self.values, starts)
        return spread.repeat(counts)


def opinions_of(evaluation: Evaluation, wanted: Array) -> Opinions:
    """On the cases that `wanted` marks."""
    snapshot = evaluation.snapshot
    grades = snapshot.grades(evaluation.metric.name)
    given, in_use = grades.given, snapshot.outputs.index.outputs.ids[grades.positions]
    places = np.flatnonzero(wanted[given["row"]])
    places = places[np.isin(grades.outputs[places], in_use)]
    places = places[np.lexsort((places, given["author"][places], grades.outputs[places]))]
    outputs, authors = grades.outputs[places], given["author"][places]
    is_last = np.ones(len(places), bool)
    is_last[:-1] = (outputs[1:] != outputs[:-1]) | (authors[1:] != authors[:-1])
    last = given[places[is_last]]
    return Opinions(outputs[is_last], last["row"], last["act"], last["author"], grades.values[places[is_last]])


def grading_summary(repo: Repository, **scope: Unpack[Scope]) -> Grading:
    evaluation = evaluate(repo, **scope)
    snapshot = evaluation.snapshot
    counted = snapshot.content.readable(evaluation.weights > 0)
    grades = snapshot.grades(evaluation.metric.name)
    graded = grades.alone.only(counted[grades.alone.cells % snapshot.size])
    run_indexes, runs = graded.cells // snapshot.size, len(snapshot.runs)
    total = np.bincount(run_indexes, minlength=runs).tolist()
    failed = np.bincount(run_indexes[evaluation.fails(graded.scores)], minlength=runs).tolist()
    shown, fails = counted[grades.cells % snapshot.size], evaluation.fails(grades.scores)
    by_repeat = [np.bincount(grades.cells[shown & some] // snapshot.size, minlength=runs) for some in (~fails, fails)]
    results = [int(np.count_nonzero(counted & (source >= 0))) for source in snapshot.corpus.results.source]
    opinions = opinions_of(evaluation, counted)
    codes, firsts, counts = np.unique(opinions.authors, return_index=True, return_counts=True)
    names = [snapshot.state.grades[act].entry.author for act in opinions.acts[firsts]]
    reviewers = sorted(zip(names, codes.tolist(), counts.tolist(), strict=True))
    pairs = (_agreement(opinions, one[:2], other[:2]) for one, other in combinations(reviewers, 2))
    return Grading(
        **fields_of(evaluation.context),
        runs=[
            RunGrades(
                snapshot.names[run],
                results[run],
                total[run],
                total[run] - failed[run],
                failed[run],
                *(int(counts[run]) for counts in by_repeat),
            )
            for run in evaluation.order
        ],
        reviewers={name: number for name, _, number in reviewers},
        agreements=[pair for pair in pairs if pair],
        disagreements=len(unique(opinions.outputs[opinions.spread > 0])),
    )


def _agreement(opinions: Opinions, one: tuple[str, int], other: tuple[str, int]) -> Agreement | None:
    """Of two reviewers, each a name and its code. None if they have graded no output in common."""
    first, second = (opinions.authors == code for _, code in (one, other))
    _, mine, theirs = np.intersect1d(opinions.outputs[first], opinions.outputs[second], return_indices=True)
    if not len(mine):
        return None
    codes = np.unique([opinions.values[first][mine], opinions.values[second][theirs]], return_inverse=True)[1]
    codes = codes.reshape(2, -1)
    return Agreement((one[0], other[0]), len(mine), float(np.mean(codes[0] == codes[1])), kappa(*codes))
