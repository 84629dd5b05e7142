"""The topics on which a run does worse than chance explains."""

import numpy as np

from triage.analysis.patterns import Candidate, choose_patterns
from triage.analysis.slices import Facet
from triage.arrays import unique
from triage.filter_syntax import TOPIC
from triage.revisions.topics import topic_facets
from triage.scoring.evaluation import Evaluation


def weak_topics(evaluation: Evaluation, run_index: int) -> list[Facet]:
    """A facet for each. With no pass mark, a score worse than the run's median counts as a failure."""
    scores, high_fails = evaluation.raw[run_index], evaluation.case_scores.high_fails
    among = (evaluation.weights > 0) & ~np.isnan(scores)
    if high_fails is None or evaluation.lens.holdout or not among.any():
        return []
    failed = evaluation.failed[run_index]
    if evaluation.case_scores.pass_mark is None:
        failed = scores > np.median(scores[among]) if high_fails else scores < np.median(scores[among])
    facets = topic_facets(evaluation.snapshot)
    topics = [(facet, code) for facet in facets for code in unique(facet.codes[facet.codes >= 0]).tolist()]
    candidates = [Candidate(facet.codes == code, "search", TOPIC) for facet, code in topics]
    chosen = (topics[one.candidate] for one in choose_patterns(candidates, failed, among, evaluation.snapshot.groups))
    return [Facet(TOPIC, (facet.codes == code) - 1, [facet.labels[code]], is_topic=True) for facet, code in chosen]
