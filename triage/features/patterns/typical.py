"""A pattern's most typical cases, and how many other failures are like them."""

import numpy as np

from triage.analysis.likeness import FEWEST_YES, share_alike
from triage.analysis.vectors import Vectors, latent_meanings, tf_idf, word_counts
from triage.analysis.words import split_words
from triage.arrays import unique
from triage.features.patterns.failures import RunFailures
from triage.revisions.output_traits import text_columns
from triage.store.database import Array

SAMPLED = 300  # outputs that are put in order; any others follow
LONGEST = 1_000  # characters of each text that are compared


def typical_first(run: RunFailures, marked: Array) -> Array:
    """The rows of the marked outputs' cases. A typical one has the words that the others have, in input or output."""
    places = np.flatnonzero(marked)
    sample = places[:: max(1, -(-len(places) // SAMPLED))]
    words = split_words(_texts(run, sample))
    kinds = np.unique(words.hashes, return_inverse=True)[1]
    kinds, owners = np.divmod(unique(kinds * len(sample) + words.owners), max(len(sample), 1))
    shared = np.bincount(owners, np.log(np.bincount(kinds))[kinds], len(sample))
    merit = shared / np.bincount(owners, minlength=len(sample)).clip(1)
    rows = run.rows[np.concatenate([sample[np.argsort(-merit, kind="stable")], places])]
    return np.asarray(rows[np.sort(np.unique(rows, return_index=True)[1])])


def more_alike(run: RunFailures, read: Array, unread: Array, others: Array) -> int | None:
    """About how many `unread` outputs are like those that were `read`, if their words tell them from the `others`."""
    if np.count_nonzero(read) < FEWEST_YES or not unread.any():
        return None
    rng = np.random.default_rng(0)
    samples = [rng.permutation(np.flatnonzero(marked))[:SAMPLED] for marked in (read, unread, others)]
    places = np.sort(np.concatenate(samples))
    words = tf_idf([word_counts(_texts(run, places), with_wording=True)])
    share = share_alike(Vectors(words, latent_meanings(words)), *(np.searchsorted(places, one) for one in samples))
    return None if share is None else round(share * np.count_nonzero(unread))


def _texts(run: RunFailures, places: Array) -> list[str]:
    """The input and the output, or else the transcript, at some rising places."""
    content = run.snapshot.content
    inputs = content.read(content.cases(run.rows[places]), "place", f"coalesce(left(input, {LONGEST}), '') AS input")
    outputs = run.traits.texts("output", places, LONGEST)
    if not any(outputs) and "transcript" in text_columns(run.snapshot.corpus):
        outputs = run.traits.texts("transcript", places, LONGEST)
    return [f"{case['input']}\n{output}" for case, output in zip(inputs, outputs, strict=True)]
