"""The topics of the inputs, as facets and as a filter. They are a guess, so nothing stored rests on them."""

import numpy as np

from triage.analysis.slices import Facet
from triage.errors import TriageError, UnknownNameError
from triage.filter_syntax import TOPIC, Term
from triage.revisions.case_texts import texts_key, texts_of
from triage.revisions.facets import intact_facets
from triage.revisions.output_traits import text_columns
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array

MOST_CASES = 100_000  # beyond this, reading every input would slow the search for conflicts and slices
ALIKE = 0.6  # the F1 with a field's value at which a topic only repeats it
INSIDE, LARGE_PART = 0.8, 0.25  # or where this much of the topic is this much of the value


def is_topic_free(snapshot: Snapshot) -> bool:
    """Whether the data leaves the name for topics unused."""
    return TOPIC not in (*snapshot.content.fields, *snapshot.corpus.metrics, *text_columns(snapshot.corpus))


def has_topics(snapshot: Snapshot) -> bool:
    return "input" in snapshot.cases.columns and not snapshot.is_release and is_topic_free(snapshot)


def topic_names(snapshot: Snapshot) -> list[str]:
    return texts_of(snapshot).topic_names if has_topics(snapshot) else []


def in_topics(snapshot: Snapshot, term: Term) -> Array:
    """The cases in any topic that a term names, or with `~` in any whose name has a text."""
    names = topic_names(snapshot)
    if term.operator.endswith("~"):
        wanted = [code for code, name in enumerate(names) if any(text.lower() in name for text in term.values)]
    elif term.operator not in ("=", "!="):
        raise TriageError(f"{TOPIC} takes =, !=, ~ and !~. Write {TOPIC}~WORD.")
    elif unknown := set(term.values).difference(names):
        raise UnknownNameError("topic", min(unknown), names)
    else:
        wanted = list(map(names.index, term.values))
    if not wanted:
        return np.zeros(snapshot.size, bool)
    return np.asarray(np.isin(texts_of(snapshot).topic_codes, wanted).any(axis=0))


def topic_facets(snapshot: Snapshot, most_cases: int = MOST_CASES) -> list[Facet]:
    """One for each size of topic, without the topics that a field already stands for."""

    def make() -> list[Facet]:
        names, texts = topic_names(snapshot), texts_of(snapshot)
        fields = [facet for facet in intact_facets(snapshot) if facet.edges is None] if names else []
        sizes = [np.where(snapshot.diagnostic, codes, -1).astype(np.int32) for codes in texts.topic_codes]
        for codes in sizes:
            codes[np.isin(codes, [code for field in fields for code in _repeated(codes, field.codes)])] = -1
        return [Facet(TOPIC, codes, names, is_topic=True) for codes in sizes if codes.max(initial=-1) >= 0]

    is_searched = has_topics(snapshot) and snapshot.size <= most_cases
    return snapshot.facets.get((TOPIC, texts_key(snapshot)), make) if is_searched else []


def _repeated(topics: Array, values: Array) -> Array:
    """The topics that are much the same cases as one value of a field."""
    both, width = (topics >= 0) & (values >= 0), int(values.max()) + 1
    cells, shared = np.unique(topics[both].astype(np.int64) * width + values[both], return_counts=True)
    topic, value = np.divmod(cells, width)
    topic_sizes, value_sizes = np.bincount(topics + 1)[topic + 1], np.bincount(values + 1)[value + 1]
    is_part = (shared >= INSIDE * topic_sizes) & (shared >= LARGE_PART * value_sizes)
    return np.asarray(topic[is_part | (2 * shared >= ALIKE * (topic_sizes + value_sizes))])
