"""What might explain a run's failures. Each source of candidates is one function in `SOURCES`."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import scipy
from msgspec import Struct

from triage.analysis.patterns import FEWEST_FAILURES, Candidate, Source
from triage.analysis.phrases import sample_of, telling_phrases
from triage.analysis.sample import ALPHA
from triage.analysis.slices import binned
from triage.analysis.words import FILLERS
from triage.arrays import unique
from triage.features.patterns.failures import RunFailures
from triage.features.patterns.topics import failing_topics
from triage.filter_syntax import TOPIC, equality, quoted
from triage.log.state import Act, State
from triage.records.patterns import PatternKind
from triage.revisions.corpus import BLANKED
from triage.revisions.facets import is_categorical
from triage.revisions.list_answers import are_label_sets
from triage.revisions.output_traits import KIND, text_columns, trait_columns
from triage.store.database import Array
from triage.store.output_shapes import LONGEST_MESSAGE, MASK, SHAPES, raised_in
from triage.views import pattern_names

FAULTS = ("blank", "refusal", "repeating")
USUAL = 0.8  # a shape that this share of the outputs has is the run's normal one
CHANGED = 4  # times as common as in the other run
FEWEST_CHANGED = 10
LENGTH_BINS = 10
MOST_VALUES = 40  # of one trait, that are tried one by one
SAMPLE_CHARACTERS = 6_000_000  # that phrases are proposed from
FEWEST_SAMPLED, MOST_SAMPLED = 300, 1_500  # failures, and as many others: fewer long texts, so that they are read whole
LABEL_LENGTH = 60  # characters, up to which an output may be a class
SENTENCE_LENGTH = 200  # characters, up to which a reason is compared whole
CONFUSED = 1.5  # times as often as if mistakes were spread evenly
VERDICT = 0.9  # a judge's phrase that agrees this well with the score only repeats it
_VERDICT_WORDS = FILLERS.union(
    """answer answers response output submission model correct correctly incorrect incorrectly wrong right pass passes
    passed fail fails failed true false yes score grade rating verdict therefore however good bad poor""".split()  # noqa: SIM905
)


class Lead(Struct, frozen=True):
    """A candidate with its words. `rule` is a filter for it that names no run."""

    name: str
    kind: PatternKind
    rule: str
    candidate: Candidate


class FailureQuestion(Struct, frozen=True):
    """Why do some of the outputs `among` fail?"""

    run: RunFailures
    among: Array
    state: State
    before: RunFailures | None = None  # the run that it got worse from

    @property
    def failed(self) -> Array:
        return np.asarray(self.run.failed & self.among)


def tagged_outputs(run: RunFailures, state: State) -> dict[str, Array]:
    """For each tag, the outputs that someone gave it to."""
    acts: list[tuple[str, Act]] = [(tag, act) for (tag, _, _), some in state.tags.items() for act in some]
    places: dict[str, list[int]] = defaultdict(list)
    for owner, place in zip(*run.reached_by([act for _, act in acts]), strict=True):
        places[acts[owner][0]].append(place)
    return {tag: run.traits.marking([np.array(some)]) for tag, some in places.items()}


def _tags(question: FailureQuestion) -> Iterator[Lead]:
    for tag, given in tagged_outputs(question.run, question.state).items():
        yield Lead(pattern_names.tag(tag), "tag", equality("tag", tag), Candidate(given, "given"))
    for tag, rule in question.state.tag_rules:
        yield Lead(pattern_names.rule(tag), "rule", rule, Candidate(question.run.matching(rule), "given"))


def _notes(question: FailureQuestion) -> Iterator[Lead]:
    """What the notes on several failures have in common."""
    run, notes = question.run, question.state.notes
    if (
        not notes
        or run.snapshot.is_release
        or "note" in (*run.snapshot.content.fields, *text_columns(run.snapshot.corpus))
    ):
        return
    said: dict[int, str] = defaultdict(str)
    for owner, place in zip(*run.reached_by(notes), strict=True):
        if question.failed[place] and notes[owner].why != BLANKED:
            said[run.rows[place]] += notes[owner].why + "\n"
    # Empty texts stand for the outputs without a note.
    texts, failed = [*said.values(), *[""] * 100], np.arange(len(said) + 100) < len(said)
    for phrase in telling_phrases(texts, failed, np.ones(len(texts)), _VERDICT_WORDS)[0]:
        rule = f"note~{quoted(phrase)}"
        yield Lead(pattern_names.note(phrase), "note", rule, Candidate(run.matching(rule), "given"))


def _shapes(question: FailureQuestion) -> Iterator[Lead]:
    run, before = question.run, question.before
    if "output_is" not in trait_columns(run.snapshot.corpus):
        return
    for shape, members in run.traits.shapes().items():
        size, total = np.count_nonzero(members & question.among), np.count_nonzero(question.among)
        # A new format may break every output, and leave none that passes to set beside it.
        has_changed = before and size >= max(FEWEST_CHANGED, CHANGED * total * before.traits.shapes()[shape].mean())
        # Error messages have a row each, from `_errors`. Their shape only gathers those that are left.
        source: Source = "fault" if shape in FAULTS or (has_changed and shape != "error_message") else "search"
        if size and (source == "fault" or size < USUAL * total):
            name = SHAPES[shape][1]
            if shape == "repeating" and run.traits.loops.any():
                name = pattern_names.loop(is_all=np.array_equal(members, run.traits.loops))
            yield Lead(name, "shape", equality("output_is", shape), Candidate(members, source, "shape"))


def _lengths(question: FailureQuestion) -> Iterator[Lead]:
    lengths = np.where(question.run.traits.errored, np.nan, question.run.traits.lengths)
    known = lengths[question.among & ~np.isnan(lengths)]
    if "output_length" not in trait_columns(question.run.snapshot.corpus) or _are_classes(question) or not len(known):
        return
    ends = np.quantile(known, [0.02, 0.98], method="lower").tolist()
    for edge in sorted({round(edge) for edge in (*(binned("", known, LENGTH_BINS).edges or ()), *ends)}):
        for sign, members in (("<", question.run.traits.lengths < edge), (">=", question.run.traits.lengths >= edge)):
            if np.count_nonzero(members & question.among) <= len(known) / 2:
                candidate = Candidate(members, "search", "length", is_vague=True)
                yield Lead(pattern_names.length(sign, edge), "length", f"output_length{sign}{edge}", candidate)


def _errors(question: FailureQuestion) -> Iterator[Lead]:
    traits = trait_columns(question.run.snapshot.corpus)
    kinds: dict[str, PatternKind] = {"error" + KIND: "error", "output_error": "error", "tool_error": "tool error"}
    for trait, kind in kinds.items():
        if trait in traits and _may_have(question.run, trait):
            for message, members in _commonest(question, trait):
                name = pattern_names.message(kind, message)
                candidate = Candidate(members, "fault", is_fatal=kind != "tool error")  # agents recover from those
                yield Lead(name, kind, equality(trait, message), candidate)


def _may_have(run: RunFailures, trait: str) -> bool:
    """Whether it is worth reading the texts again for some kind of error."""
    if trait == "output_error" and "output_is" in trait_columns(run.snapshot.corpus):
        return bool(run.traits.shapes()["error_message"].any())
    return trait != "error" + KIND or bool(run.traits.errored.any())


def _commonest(question: FailureQuestion, trait: str) -> list[tuple[str, Array]]:
    """The values of a trait that most outputs have, each with those outputs."""
    values = {value: places for value, places in question.run.traits.values(trait).items() if len(places) > 1}
    kept = sorted(values, key=lambda value: -len(values[value]))[:MOST_VALUES]
    return [(value, question.run.traits.marking([values[value]])) for value in kept]


def _tools(question: FailureQuestion) -> Iterator[Lead]:
    for tool, members in _commonest(question, "tool") if "tool" in trait_columns(question.run.snapshot.corpus) else ():
        for sign, marked in (("=", members), ("!=", ~members)):
            name = pattern_names.tool(tool, is_called=sign == "=")
            yield Lead(name, "tool", f"tool{sign}{quoted(tool)}", Candidate(marked, "search", "tool"))


def _same_outputs(question: FailureQuestion) -> Iterator[Lead]:
    """Short outputs that recur word for word. They are far fewer than phrases, so fewer failures can show one."""
    traits = question.run.traits
    places = np.flatnonzero(question.among & (traits.lengths > 0) & (traits.lengths <= LONGEST_MESSAGE))
    if not len(places) or _are_classes(question):
        return
    _, firsts, kinds = np.unique(traits.hashes[places], return_index=True, return_inverse=True)
    tried = np.count_nonzero(np.bincount(kinds) >= FEWEST_FAILURES)
    failures = np.bincount(kinds, question.failed[places])
    worst = np.argsort(-failures, kind="stable")[:MOST_VALUES]
    examples = np.sort(places[firsts[worst[failures[worst] >= FEWEST_FAILURES]]])
    for place, output in zip(examples, traits.texts("output", examples), strict=True):
        members = traits.hashes == traits.hashes[place]
        candidate = Candidate(members, "search", "same output", tried / len(examples), is_vague=True)
        yield Lead(pattern_names.same_output(output), "phrase", equality("output", output), candidate)


def _phrases(question: FailureQuestion) -> Iterator[Lead]:
    if not _are_classes(question):
        yield from _phrases_in(question, "output")


def _phrases_in(question: FailureQuestion, name: str) -> Iterator[Lead]:
    """Phrases are proposed from a sample, and then counted and tested on all the outputs."""
    traits, failed = question.run.traits, question.failed
    length = np.nan_to_num(traits.lengths).mean() if name == "output" else 0
    size = int(np.clip(SAMPLE_CHARACTERS / 2 / (2 * length + 1), FEWEST_SAMPLED, MOST_SAMPLED))
    places, weights = sample_of(failed, question.among, size)
    texts = traits.texts(name, places, SAMPLE_CHARACTERS // max(len(places), 1))
    empty_words, most_share = (FILLERS, np.inf) if name == "output" else (_VERDICT_WORDS, VERDICT)
    phrases, tried = telling_phrases(texts, failed[places], weights, empty_words, most_share)
    for phrase, members in zip(phrases, traits.containing(name, phrases), strict=True):
        candidate = Candidate(members, "search", name, tried * weights.mean() / len(phrases), is_vague=True)
        yield Lead(pattern_names.phrase(name, phrase), "phrase", f"{quoted(name)}~{quoted(phrase)}", candidate)


def _reasons(question: FailureQuestion) -> Iterator[Lead]:
    """What else results carry as text: a judge's reasons, why the model stopped, what its code raised."""
    run, failed = question.run, question.failed
    for name in text_columns(run.snapshot.corpus):
        if name in ("output", "error", "transcript") or name + KIND not in trait_columns(run.snapshot.corpus):
            continue
        examples = [text for text in run.traits.texts(name, np.flatnonzero(failed)[:100], 4_000) if text]
        are_errors = sum(bool(raised_in(text)) for text in examples) > len(examples) / 2
        leads = [] if are_errors else list(_phrases_in(question, name))
        is_read_whole = are_errors or np.median([len(text) for text in examples] or [0]) <= SENTENCE_LENGTH
        for message, members in _commonest(question, name + KIND) if is_read_whole else ():
            if not _VERDICT_WORDS.issuperset(message.lower().replace(MASK, " ").replace(":", " ").strip(".!").split()):
                candidate = Candidate(members, "fault" if are_errors else "search", name + KIND)
                rule = equality(name + KIND, message)
                leads.append(Lead(pattern_names.message(name, message), "reason", rule, candidate))
        for lead in leads:
            members = lead.candidate.members & question.among
            if are_errors or np.count_nonzero(members & failed) < VERDICT * np.count_nonzero(members | failed):
                yield lead


def _are_classes(question: FailureQuestion) -> bool:
    snapshot, lengths = question.run.snapshot, question.run.traits.lengths
    if "reference" not in snapshot.cases.columns or "reference" in snapshot.content.fields:
        return False
    is_short = np.count_nonzero(lengths <= LABEL_LENGTH) >= USUAL * len(lengths)
    return bool(is_short and is_categorical(snapshot, "reference") and not are_label_sets(snapshot))


def _confusions(question: FailureQuestion) -> Iterator[Lead]:
    """Every wrong class fails, so a pair must also be commoner than an even spread of mistakes would make it."""
    if not _are_classes(question):
        return
    run, failed = question.run, question.failed
    references = run.snapshot.content.column("reference")
    truth = references.codes[run.rows]
    places = np.flatnonzero(failed & (truth >= 0) & (run.traits.lengths <= LABEL_LENGTH))
    pairs: dict[tuple[int, str], list[int]] = defaultdict(list)
    for place, output in zip(places.tolist(), run.traits.texts("output", places), strict=True):
        pairs[truth[place], output].append(place)
    sizes = np.bincount(truth[question.among & (truth >= 0)])
    classes = int(np.count_nonzero(sizes))
    tried = max(classes * (classes - 1), len(pairs))
    even = np.count_nonzero(failed) / np.count_nonzero(question.among) / max(classes - 1, 1)
    for code, output in sorted(pairs, key=lambda pair: -len(pairs[pair]))[:MOST_VALUES]:
        found, label = pairs[code, output], references.labels[code]
        groups = len(unique(run.snapshot.groups[run.rows[found]]))
        p = scipy.special.bdtrc(groups - 1, round(sizes[code] * groups / len(found)), even)
        is_common = len(found) >= max(FEWEST_FAILURES, CONFUSED * even * sizes[code])
        if is_common and p * tried <= ALPHA and output.strip() and output != label:
            rule = f"{equality('reference', label)} {equality('output', output)}"
            expected = even * sizes[code] / len(found)
            candidate = Candidate(run.matching(rule), "search", "classes", expected=expected, least_p=p * tried)
            yield Lead(pattern_names.confusion(label, output), "classes", rule, candidate)


def _topics(question: FailureQuestion) -> Iterator[Lead]:
    for name, candidate in failing_topics(question.run, question.among):
        yield Lead(pattern_names.topic(name), "topic", equality(TOPIC, name), candidate)


SOURCES: tuple[Callable[[FailureQuestion], Iterator[Lead]], ...] = (
    _tags,
    _notes,
    _errors,  # of two that do as well the earlier gets the row, and an error is more often the cause
    _shapes,
    _tools,
    _reasons,
    _confusions,
    _same_outputs,
    _phrases,
    _lengths,
    _topics,
)
