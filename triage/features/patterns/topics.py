"""The topics of the inputs as candidates for patterns."""

import numpy as np

from triage.analysis.patterns import Candidate, fisher_p, is_marked
from triage.analysis.phrases import sample_of
from triage.features.patterns.failures import RunFailures
from triage.filter_syntax import TOPIC
from triage.revisions.case_texts import texts_of
from triage.revisions.topics import has_topics, topic_facets
from triage.store.database import Array

MANY_CASES = 20_000  # beyond this, all the inputs are read only if a topic stands out in a sample
SAMPLED = 3_000  # failures, and as many others
SAMPLE_ODDS, SAMPLE_P = 2.0, 0.0002  # milder than the test that a pattern must pass


def failing_topics(run: RunFailures, among: Array) -> list[tuple[str, Candidate]]:
    """The topics that fail more than the rest, by name. Together they stand for all that were tried."""
    snapshot = run.snapshot
    if not has_topics(snapshot) or (snapshot.size > MANY_CASES and not _any_stands_out(run, among)):
        return []
    found, tried = list[tuple[str, Array]](), 0
    for facet in topic_facets(snapshot, most_cases=snapshot.size):
        codes = facet.codes[run.rows]
        tables = _tables(codes[among], run.failed[among])
        tried += int(np.count_nonzero(tables[0] + tables[1]))
        worse = np.flatnonzero(is_marked(*tables, odds=1)).tolist()
        found += [(facet.labels[code], codes == code) for code in worse]
    return [(name, Candidate(members, "search", TOPIC, tried / len(found), is_vague=True)) for name, members in found]


def _any_stands_out(run: RunFailures, among: Array) -> bool:
    texts, (places, _) = texts_of(run.snapshot), sample_of(run.failed, among, SAMPLED)
    distinct, owners = np.unique(np.searchsorted(texts.rows, run.rows[places]), return_inverse=True)
    tables = (_tables(codes[owners], run.failed[places]) for codes in texts.topics_at(distinct))
    marked = (table for some in tables for table in some.T[is_marked(*some, odds=SAMPLE_ODDS)])
    return any(fisher_p(*table.astype(int).tolist()) <= SAMPLE_P for table in marked)


def _tables(codes: Array, failed: Array) -> Array:
    """A column for each topic: its failures, its passes, and those of the rest."""
    failures, passes = np.bincount(codes + 1, failed), np.bincount(codes + 1, ~failed)
    return np.array([failures, passes, failures.sum() - failures, passes.sum() - passes])[:, 1:]
