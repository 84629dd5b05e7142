"""References and outputs as classes, for classification metrics and costs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from triage.analysis.classification import CostRule
from triage.errors import UnknownNameError
from triage.memo import lazy
from triage.revisions.content import SEALED
from triage.revisions.corpus import BLANKED
from triage.revisions.snapshot import Snapshot
from triage.scoring.lens_rules import ANY, UnusableLensError, parse_cost, parse_threshold
from triage.scoring.probabilities import Probabilities, probability_metrics
from triage.store.database import Array, texts
from triage.store.results import answer_code
from triage.store.scorers import BUILT_IN, loosely, normalised
from triage.store.scorers.sql import let

MOST_CLASSES = 2_000
_CLASS_NUMBER = re.compile(r"-?[0-9]{1,9}(\.0)?")


def answer_reader(snapshot: Snapshot) -> Callable[[str], str]:
    """How to find the answer in an output: the way of the scorer that explains the most runs."""
    metric = snapshot.corpus.answer_metric.name
    votes = Counter(names[0] for names in snapshot.corpus.rescorer.candidates(metric) if names and names[0] in BUILT_IN)
    return BUILT_IN[votes.most_common(1)[0][0]].answer if votes else normalised


def _class_reader(snapshot: Snapshot, labels: Array) -> Callable[[str], str]:
    """Among numbered classes `1.0` names class 1, as pandas writes it once a run has one missing output."""
    reader = answer_reader(snapshot)
    are_numbers = all(map(_CLASS_NUMBER.fullmatch, labels)) and len(set(map(float, labels))) == len(labels)
    return (lambda text: let(loosely("found"), found=reader(text))) if are_numbers else reader


def codes_of(snapshot: Snapshot, labels: Array, answer: Callable[[str], str]) -> Array:
    """The `answer_code` of each label. A blank one gets a code that nothing else has."""
    query = f"SELECT coalesce({answer_code(answer('label::VARCHAR'))}, -2 - place) FROM labels"
    tables = {"labels": {"label": labels, "place": np.arange(len(labels))}}
    return snapshot.cases.database.arrays(query, tables=tables)[0]


class Classes:
    """Each case's reference and each run's output, as classes.

    `truth` and `predicted` index `labels`; -1 is no reference, or an output that is no class.

    With a `threshold`, the predictions come from the runs' probabilities and not from their outputs.
    """

    def __init__(
        self, snapshot: Snapshot, scores: Array, extra: tuple[str, ...], imported: bool, threshold: str = ""
    ) -> None:
        self._scores, self._imported, self._threshold = scores, imported, threshold
        self._snapshot = snapshot
        content = snapshot.content_unread if imported else snapshot.content_then
        results, references = snapshot.corpus.results, content.unsealed_classes()
        if not len(references.labels) or not (results.having("output") or probability_metrics(snapshot.corpus)):
            raise UnusableLensError("Classes need each case's reference and each run's output. Import them too.")
        if len(references.labels) > MOST_CLASSES:
            raise UnusableLensError(
                f"The cases have over {MOST_CLASSES:,} different references, too many to treat as classes. "
                f"Use another metric."
            )
        self._answer = _class_reader(snapshot, references.labels)
        spellings = np.concatenate([references.labels, texts(extra)])
        self._codes, first, class_of = np.unique(
            codes_of(snapshot, spellings, self._answer), return_index=True, return_inverse=True
        )
        self.labels: list[str] = list(spellings[first])
        self.truth: Array = np.append(class_of[: len(references.labels)], -1).astype(np.int16)[references.codes]
        # A score of 0 or 1 has the last word: it knows about several accepted answers and people's verdicts.
        self._right = 0 if snapshot.corpus.answer_metric.lower_is_better else 1
        self._is_rate = not ((scores < 0) | (scores > 1)).any()
        if content.erasures:
            refuse_erased(snapshot, imported, ~np.isnan(scores) & ((scores != self._right) | (not self._is_rate)))
        self._erased = self._restore_erased() if imported else {}

    @lazy
    def probabilities(self) -> Probabilities:
        return Probabilities(self._snapshot, self.truth, self.code, self._imported)

    @lazy
    def known(self) -> Array:
        """Runs by cases: where there is both a class and something to predict it from."""
        if self._threshold:
            return np.asarray(~np.isnan(self.probabilities.matrix[:, 0]) & (self.truth >= 0))
        results = self._snapshot.corpus.results
        with_outputs = {run for part in results.having("output") for run in results.files[part].runs}
        return np.asarray(np.isin(np.arange(len(self._scores)), list(with_outputs))[:, None] & (self.truth >= 0))

    @lazy
    def predicted(self) -> Array:
        """Runs by cases: the class that each output names."""
        if not self._threshold:
            return self._outputs_as_classes()
        label, threshold = parse_threshold(self._threshold)
        flagged = self.probabilities.thresholded(self.code(label or self.probabilities.positive), threshold)
        return np.where(self.known & ~np.isnan(self._scores), flagged, np.int16(-1))

    def _outputs_as_classes(self) -> Array:
        snapshot, answer, right = self._snapshot, self._answer("output"), self._right
        outputs = snapshot.corpus.results.answers(answer)
        if self._imported:
            outputs = snapshot.as_unread(outputs, lambda then: then.corpus.results.answers(answer))
        classes = np.empty(outputs.shape, np.int16)
        for run_index, (answers, scores) in enumerate(zip(outputs, self._scores, strict=True)):
            predicted = np.where(np.isnan(scores), -1, self._class_of(answers))
            for row, code in self._erased.get(run_index, {}).items():
                if predicted[row] < 0 and not np.isnan(scores[row]):
                    predicted[row] = code
            if self._is_rate:
                predicted[(predicted == self.truth) & (scores == 1 - right)] = -1
                predicted = np.where(scores == right, self.truth, predicted)
            classes[run_index] = predicted
        return classes

    def _restore_erased(self) -> dict[int, dict[int, int]]:
        """Give redacted holdout cases their classes back, and return those of erased outputs by run and row."""
        snapshot = self._snapshot
        # Latest first, since a record may point at a case that a later redaction erased in its turn.
        records = [record for one in reversed(snapshot.state.erasures.values()) for record in one.classes]
        rows = snapshot.cases.rows_of(case for record in records for case in (record.case, record.like))
        outputs: dict[int, dict[int, int]] = defaultdict(dict)
        for record, (row, like) in zip(records, rows.reshape(-1, 2).tolist(), strict=True):
            if min(row, like) < 0:
                continue
            if self.truth[like] < 0:
                self.truth[like] = len(self.labels)
                self.labels.append(BLANKED)
            if record.run in snapshot.run_indexes:
                outputs[snapshot.run_indexes[record.run]][row] = self.truth[like]
            elif not record.run and self.truth[row] < 0:
                self.truth[row] = self.truth[like]
        return outputs

    @lazy
    def shown_labels(self) -> list[str]:
        """The labels, with a stand-in for each that only sealed cases have."""
        readable = set(self.truth[self._snapshot.content.readable(self.truth >= 0)].tolist())
        return [label if code in readable else SEALED for code, label in enumerate(self.labels)]

    def _class_of(self, codes: Array) -> Array:
        places = np.searchsorted(self._codes, codes).clip(max=len(self._codes) - 1)
        return np.where(self._codes[places] == codes, places, -1)

    def code(self, label: str) -> int:
        if label in self.labels:
            return self.labels.index(label)
        return int(self._class_of(codes_of(self._snapshot, texts([label]), self._answer))[0])

    def cost_rules(self, costs: tuple[str, ...]) -> list[CostRule]:
        def code(label: str) -> int | None:
            return None if label == ANY else self.code(label)

        rules = [CostRule(code(truth), code(output), cost) for truth, output, cost in map(parse_cost, costs)]
        return [rule for rule in rules if rule.truth != -1]

    def checked(self, label: str, outputs_too: bool = False) -> int:
        """The class that a user named, which must occur on a case that the revision had not sealed."""
        code = self.code(label)
        occurs = (self.truth == code) | (outputs_too and (self.predicted == code).any(axis=0))
        if code >= 0 and self._snapshot.content_then.readable(occurs).any():
            return code
        raise UnknownNameError("class", label, self._snapshot.content.column("reference").labels)


def refuse_erased(snapshot: Snapshot, holdout: bool, output_read: Array) -> None:
    """Refuse class metrics on a release that has lost a reference, or an output that its score does not settle."""
    content = snapshot.content_then
    erasures, among = content.erasures, snapshot.boundary.held if holdout else snapshot.diagnostic
    references = erasures.of("reference") if holdout else content.lost("reference")
    erasures.refuse(references & among, "reference", snapshot.revision)
    erasures.refuse(erasures.of("output") & output_read.any(axis=0) & among, "output", snapshot.revision)
