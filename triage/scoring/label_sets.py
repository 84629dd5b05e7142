"""References and outputs as sets of labels, for the figures of multi-label results."""

import numpy as np

from triage.analysis.label_sets import NO_LABELS
from triage.revisions.snapshot import Snapshot
from triage.revisions.true_labels import TrueLabels
from triage.scoring.classes import MOST_CLASSES, refuse_erased
from triage.scoring.lens_rules import UnusableLensError
from triage.store.database import Array
from triage.store.results import answer_code
from triage.store.scorers.lists import are_flags, output_labels, raised


class LabelSets:
    """Each case's reference and each run's output, as rows of `members`.

    Its columns are `labels`, and a last one that counts the labels which only outputs have.
    """

    def __init__(self, snapshot: Snapshot, scores: Array) -> None:
        from scipy.sparse import csr_array

        if snapshot.content_then.erasures:
            refuse_erased(snapshot, False, ~np.isnan(scores) & (scores != 1))
        true = TrueLabels(snapshot, snapshot.content_then)
        self._snapshot, self._true = snapshot, true
        if len(true.labels) > MOST_CLASSES:
            raise UnusableLensError(f"The cases have over {MOST_CLASSES:,} labels, too many to score each. Try set_f1.")
        self.labels, self.truth = true.labels, true.truth
        codes, items = self._output_labels(true.are_flags)
        distinct, sets = np.unique(codes, return_inverse=True)
        answers = snapshot.corpus.results.answers("output")
        places = np.searchsorted(distinct, answers)
        has_labels = (np.append(distinct, -2)[places] == answers) & ~np.isnan(scores)
        # A full score has the last word: it knows about people's verdicts.
        predicted = np.where(scores == 1, self.truth, np.where(has_labels, true.count + places, NO_LABELS))
        self.predicted: Array = predicted.astype(np.int32)
        columns = {label: place for place, label in enumerate(self.labels)}
        found = np.concatenate([true.items, items]).tolist()
        cells = np.append(true.sets, true.count + sets), [columns.get(item, len(columns)) for item in found]
        shape = true.count + len(distinct) + 1, len(columns) + 1
        self.members = csr_array((np.ones(len(found)), cells), shape=shape)

    def _output_labels(self, as_flags: bool) -> list[Array]:
        """A row for each label of each distinct output: the output's `answer_code`, and the label."""
        results = self._snapshot.corpus.results
        labels = f"if({are_flags('side')}, {raised('side')}, side)" if as_flags else "side"
        distinct = f"SELECT DISTINCT output FROM {results.sql} WHERE output <> ''"
        parsed = f"SELECT {answer_code('output')} AS code, {output_labels()} AS side FROM ({distinct})"
        return results.database.arrays(f"SELECT code, unnest(list_distinct({labels})) FROM ({parsed})")

    def code(self, label: str) -> int:
        """The column of a label that a user named."""
        return self.labels.index(self._true.spelled(label))

    def having(self, label: str, codes: Array) -> Array:
        """Which of some sets have a label."""
        return np.asarray(self.members[:, [self.code(label)]].toarray()[codes, 0] > 0)

    def text(self, code: int) -> str:
        """A set's labels in words."""
        names = [*self.labels, "(other)"]
        return ", ".join(names[column] for column in sorted(self.members[[code]].indices)) or "no label"
