"""Whether a revision's answers are lists, whose first item must not pass for the case's class."""

from triage.memo import remembered
from triage.revisions.corpus import Corpus
from triage.revisions.snapshot import Snapshot
from triage.store.scorers import built_in


def are_lists(snapshot: Snapshot) -> bool:
    """Whether answers are sets or rankings, where each combination would pass for a class."""
    corpus = snapshot.corpus
    if scorers := list(filter(None, map(built_in, corpus.rescorer.made_by(corpus.answer_metric.name)))):
        return any(scorer.joins_references for scorer in scorers)
    if snapshot.is_release and corpus.format_one_files:  # it may have given such a figure, and must again
        return False
    return _look_like_lists(corpus)


@remembered(1)
def _look_like_lists(corpus: Corpus) -> bool:
    from triage.store.scorers.answer_kinds import are_multi_label

    if not corpus.results.having("output"):
        return False
    return are_multi_label(corpus.cases.database, corpus.results.sql, corpus.cases.sql)


def are_label_sets(snapshot: Snapshot) -> bool:
    """Whether answers were scored as sets of labels."""
    corpus = snapshot.corpus
    return any(name in ("set", "set_f1") for name in corpus.rescorer.made_by(corpus.answer_metric.name))
