"""The inputs of the cases that are not sealed, or one run's outputs on them, as vectors and topics."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from msgspec.structs import astuple

from triage.analysis.topics import Topics, find_topics
from triage.analysis.vectors import (
    BATCH,
    MODEL_SHARE,
    Vectors,
    latent_axes,
    latent_meanings,
    shared_words,
    tf_idf,
    unit,
    weighed,
    with_forms,
    word_counts,
)
from triage.files import stamp_of
from triage.memo import lazy
from triage.records.likeness import WORDS
from triage.revisions.output_traits import traits_of
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.store.embeddings import embeddings_path, keys_of, read_embeddings
from triage.threads import in_threads
from triage.transcript import read_steps

LONGEST = 1_200  # characters: a longer text gives its start and its end
LONGEST_OUTPUT = 20_000  # where there are few
FEW_CHARACTERS = 8_000_000  # in all the texts, up to which they are read more closely
# Topics cost the square of the texts that they are found from. Of more than that, a sample is used.
FITTED_WHOLE, FITTED = 5_000, 3_000
READ_AT_ONCE = 100_000
_IS_CHAT = "starts_with(input, '[{')"


def texts_key(snapshot: Snapshot) -> tuple[object, ...]:
    """What vectors depend on besides the imports: the seal, and what a sentence model has left in the cache."""
    return snapshot.content.seal_key, stamp_of(embeddings_path(snapshot.corpus.results.folder))


def texts_of(snapshot: Snapshot, run_index: int | None = None) -> "CaseTexts":
    """A snapshot's `CaseTexts`, shared by the revisions that have the same imports and the same seal."""
    key = run_index, *texts_key(snapshot)
    return snapshot.corpus.traits.get(("texts", *key), lambda: CaseTexts(snapshot, run_index, key))


class CaseTexts:
    """Texts of cases, with their vectors and topics. Arrays follow `rows`; a case's first repeat stands for all."""

    def __init__(self, snapshot: Snapshot, run_index: int | None, key: object) -> None:
        self._corpus, self._content, self._key = snapshot.corpus, snapshot.content, key
        self._folder = snapshot.corpus.results.folder
        self._outputs = None if run_index is None else traits_of(self._corpus, self._content, [run_index])
        if self._outputs is None:
            self.rows = np.flatnonzero(self._content.readable(np.ones(snapshot.size, bool)))
        else:
            self.rows, self._firsts = np.unique(self._outputs.rows, return_index=True)

    def read(self, places: Array) -> list[str]:
        """The texts at some places, given in ascending order. Of a chat, the system's instructions are left out."""
        if self._outputs is not None:
            longest = int(np.clip(FEW_CHARACTERS // max(len(self.rows), 1), LONGEST, LONGEST_OUTPUT))
            return self._outputs.texts("output", self._firsts[places], longest)
        query, half = self._content.cases(self.rows[places]), LONGEST // 2
        cut = f"left(input, {half}) || chr(10) || right(input, {half})"
        text = f"CASE WHEN strlen(input) > {LONGEST} AND NOT {_IS_CHAT} THEN {cut} ELSE coalesce(input, '') END"
        choices = f"coalesce(chr(10) || left(array_to_string(choices, chr(10)), {half}), '')"
        sql = f"SELECT {text} AS said, {choices} AS offered FROM ({query.sql}) ORDER BY place"
        inputs, offered = self._corpus.cases.database.arrays(sql, tables=query.tables)
        return [(_spoken(one) if one[:2] == "[{" else one) + more for one, more in zip(inputs, offered, strict=True)]

    def batches(self, places: Array | None = None) -> Iterator[list[str]]:
        places = np.arange(len(self.rows)) if places is None else places
        for start in range(0, len(places), READ_AT_ONCE):
            texts = self.read(places[start : start + READ_AT_ONCE])
            yield from (texts[first : first + BATCH] for first in range(0, len(texts), BATCH))

    @lazy
    def _from_model(self) -> tuple[str, Array] | None:
        """A model's name and vectors, if it has been run on every one of these texts."""
        if self._outputs is not None or not len(self.rows) or not (stored := read_embeddings(self._folder)):
            return None
        keys = np.concatenate([keys_of(texts) for texts in self.batches()])
        has_text = keys != keys_of([""])[0]
        if (found := stored.of(keys[has_text])) is None or not len(found):
            return None
        vectors = np.zeros((len(keys), found.shape[1]), np.float32)
        vectors[has_text] = found - found.mean(axis=0, dtype=np.float32)
        return stored.model, unit(vectors)

    @property
    def source(self) -> str:
        """What the vectors are made by: words, or a model."""
        return self._from_model[0] if self._from_model else WORDS

    @lazy
    def vectors(self) -> Vectors:
        batches = self.batches()
        first = next(batches, [])
        are_few = sum(map(len, first)) * len(self.rows) <= FEW_CHARACTERS * len(first)
        if are_few:
            kept = [first, *batches]
            words = tf_idf(in_threads(partial(word_counts, with_wording=True, with_pieces=True), kept))
            compared = with_forms(words, kept)
        else:
            compared = words = tf_idf(in_threads(partial(word_counts, with_wording=True), chain([first], batches)))
        if self._from_model:
            return Vectors(compared, self._from_model[1], MODEL_SHARE)
        return Vectors(compared, latent_meanings(words))

    @lazy
    def _fitted(self) -> list[Array]:
        """The places of the texts that topics are found from, how words become meanings, and the topics' fields."""

        def make() -> list[Array]:
            size = len(self.rows) if len(self.rows) <= FITTED_WHOLE else FITTED
            places = np.sort(np.random.default_rng(0).permutation(len(self.rows))[:size])
            texts = self.read(places)
            counts = word_counts(texts)
            columns, rarity = shared_words(counts)
            words = weighed(counts, columns, rarity)
            axes = latent_axes(words)
            vectors = Vectors(words, unit(words @ axes))
            if self._from_model:
                vectors = Vectors(words, self._from_model[1][places], MODEL_SHARE)
            return [places, columns, rarity, axes, *astuple(find_topics(vectors, texts))]

        return self._folder.cached_arrays("topics", (self._corpus.cases.files, self._key), make)

    @property
    def topic_names(self) -> list[str]:
        return list(map(str, Topics(*self._fitted[4:]).names))

    def topics_at(self, places: Array) -> Array:
        """For each size of topic, the place in `topic_names` of each of the texts at some rising places, or -1."""
        fitted, columns, rarity, axes, *fields = self._fitted
        topics, is_new = Topics(*fields), ~np.isin(places, fitted)
        codes = np.full((len(topics.codes), len(places)), -1, np.int16)
        codes[:, ~is_new] = topics.codes[:, np.searchsorted(fitted, places[~is_new])]
        if len(topics.names) and is_new.any():
            new = places[is_new]
            by_words = (unit(weighed(word_counts(texts), columns, rarity) @ axes) for texts in self.batches(new))
            meanings = [self._from_model[1][new]] if self._from_model else by_words
            codes[:, is_new] = np.hstack([topics.nearest(some) for some in meanings])
        return codes

    @lazy
    def topic_codes(self) -> Array:
        """The same for every case, sealed or not."""

        def make() -> list[Array]:
            found = self.topics_at(np.arange(len(self.rows)))
            codes = np.full((len(found), self._corpus.size), -1, np.int16)
            codes[:, self.rows] = found
            return [codes]

        return self._folder.cached_arrays("topic_codes", (self._corpus.cases.files, self._key), make)[0]


def _spoken(chat: str) -> str:
    text = "\n".join(step.text for step in read_steps(chat) if step.role != "system") or chat
    return text if len(text) <= LONGEST else f"{text[: LONGEST // 2]}\n{text[-LONGEST // 2 :]}"
