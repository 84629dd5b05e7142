"""Telling from a sample of results what kind of answer they hold, and so which scorer fits them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median

import numpy as np
from msgspec import Struct

from triage.arrays import unique
from triage.metric_names import name_words
from triage.store.database import Array, Database, texts
from triage.store.scorers import lists
from triage.store.scorers.comparison import sides_of
from triage.store.scorers.final_answer import unwrapped
from triage.store.scorers.objects import fields

SAMPLED_CASES = 1_000
SAMPLED_RESULTS = 3_000
_LONGEST = 20_000  # bytes of a sampled output

_RANKING_WORDS = {"retrieved", "ranked", "ranking", "rankings", "recommended", "recommendations", "top", "relevant"}
_TRANSCRIPT_WORDS = {"hypothesis", "hyp", "transcript", "transcription", "asr", "ocr", "audio"}
_MEDIA = re.compile(r"\.(wav|mp3|flac|ogg|m4a|opus|png|jpe?g|tiff?)\)?$", re.I)
_LIST = re.compile(lists.BRACKETED)
_SEVERAL_LETTERS = r"\b[A-J]\b\W+(?:and\W+)?[A-J]\b"
_NO_NUMBER = {"nan", "na", "n/a", "none", "null", "inf", "-inf"}
_DECIMAL_COMMA = re.compile(r"-?(?:\d+,(?:\d\d?|\d{4,})|0,\d+)")
_SEPARATOR = re.compile(r"\s*[,;|]\s*")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]")  # scripts that put no space between words


class Pair(Struct, frozen=True):
    output: str
    reference: list[str]
    has_choices: bool
    input: str

    @property
    def is_asked(self) -> bool:
        """Whether the case is a question in words, and not a row of features or a recording."""
        is_the_reference = self.reference[0].startswith(self.input)
        return " " in self.input.strip() and not (_MEDIA.search(self.input) or is_the_reference)


class AnswerSample(Struct, frozen=True):
    pairs: list[Pair]
    words: set[str]  # in the names of the columns
    database: Database


class AnswerKind(Struct, frozen=True):
    """The scorer for a kind of answer, or "" where each output is one answer, right or wrong."""

    scorer: str = ""
    rival: str = ""  # where the kind is only a guess, the scorer for the other that it could be


def kind_of_answer(database: Database, results: str, cases: str, case_count: int, headers: Iterable[str]) -> AnswerKind:
    """Whether the outputs are numbers, lists, objects or transcripts."""
    rows = database.rows(
        f"""SELECT output, reference, choices IS NOT NULL, left(coalesce(input, ''), 300)
            FROM {results} JOIN {cases} USING (row)
            WHERE hash(row) % {max(case_count // SAMPLED_CASES, 1)} = 0
                AND error IS NULL AND reference IS NOT NULL AND strlen(output) BETWEEN 1 AND {_LONGEST}
            ORDER BY hash(row, run), output LIMIT {SAMPLED_RESULTS}"""
    )
    if not rows:
        return AnswerKind()
    outputs = [row[0] for row in rows]
    if any(re.search(r"[<\\]|answer", output, re.I) for output in outputs):
        query = f"SELECT {unwrapped('output::VARCHAR')} FROM outputs"
        outputs = [answer for (answer,) in database.rows(query, tables={"outputs": {"output": texts(outputs)}})]
    pairs = [Pair(re.sub(r"```\w*", "", output).strip(), *row[1:]) for output, row in zip(outputs, rows, strict=True)]
    sample = AnswerSample(pairs, {word for header in headers for word in name_words(header)}, database)
    scorer = next(filter(None, (recognise(sample) for recognise in _KINDS)), "")
    return AnswerKind(scorer, _rival(sample, scorer))


def are_multi_label(database: Database, results: str, cases: str) -> bool:
    """Whether the first outputs hold several labels each. It needs no join, so it is quick at any size."""
    found = database.rows(f"SELECT left(output, 1000) FROM {results} WHERE output <> '' LIMIT {SAMPLED_CASES}")
    outputs = [output for (output,) in found]
    if not any(map(_SEPARATOR.search, outputs)):
        return False
    wanted = database.rows(f"SELECT reference FROM {cases} WHERE len(reference) > 0 LIMIT {SAMPLED_CASES}")
    pairs = [Pair(output, [", ".join(labels)], False, "") for output, (labels,) in zip(outputs, wanted, strict=False)]
    return _share(map(_LIST.fullmatch, outputs)) >= 0.6 or bool(_separated_labels(AnswerSample(pairs, set(), database)))


def _rival(sample: AnswerSample, scorer: str) -> str:
    """The scorer for another kind that fits the sample too, where neither names nor values rule it out."""
    if scorer.startswith("ndcg"):
        is_graded = any(pair.reference[0].startswith("{") for pair in sample.pairs)
        are_top_k = len({pair.output.count(",") for pair in sample.pairs}) == 1
        return "" if sample.words & _RANKING_WORDS or is_graded or are_top_k else "set"
    if scorer in ("wer", "cer"):
        return "" if _names_speech(sample) else "auto"
    numbers = np.array([(_number(pair.output), _number(pair.reference[0])) for pair in sample.pairs])
    if scorer not in ("", "mae") or not (np.isfinite(numbers) & (numbers == numbers.round())).all():
        return ""
    if scorer:
        return "number" if np.mean(numbers[:, 0] == numbers[:, 1]) >= 0.1 else ""
    return (
        "mae" if _are_steps(numbers) and not any(pair.is_asked and "?" in pair.input for pair in sample.pairs) else ""
    )


def _are_steps(numbers: Array) -> bool:
    """Whether outputs and references are the steps of a scale, such as stars: a miss is then mostly a near one."""
    given, wanted = numbers.T
    misses, values = np.abs(given - wanted)[given != wanted], unique(wanted)
    if not 4 <= len(values) <= 20 or len(misses) < 20:
        return False
    by_chance = np.abs(wanted[:, None] - given[:200])
    return bool(by_chance.any() and misses.mean() - 1 < (by_chance[by_chance > 0].mean() - 1) * 0.6)


def _names_speech(sample: AnswerSample) -> bool:
    return bool(sample.words & _TRANSCRIPT_WORDS) or any(_MEDIA.search(pair.input) for pair in sample.pairs)


def _share(tests: Iterable[object]) -> float:
    outcomes = [bool(test) for test in tests]
    return sum(outcomes) / max(len(outcomes), 1)


def _selection(sample: AnswerSample) -> str:
    """Several choices are right, and must all be named. Where outputs name one, several are alternatives."""

    def names_several(text: str, pair: Pair) -> bool:
        return bool(re.search(_SEVERAL_LETTERS, text) or (pair.has_choices and re.fullmatch("[A-J]{2,}", text)))

    letters_only = re.compile(r"\W*[A-J](?:\W*(?:and\W+)?[A-J])*\W*")
    if _share(all(map(letters_only.fullmatch, pair.reference)) for pair in sample.pairs) < 0.9:
        return ""
    several = [pair for pair in sample.pairs if len(pair.reference) > 1]
    is_one_text = _share(names_several(pair.reference[0], pair) for pair in sample.pairs) >= 0.05
    is_a_list = _share(names_several(pair.output, pair) for pair in several) >= 0.3
    are_lists = _share(_LIST.fullmatch(pair.output) for pair in sample.pairs) >= 0.6
    has_choices = any(pair.has_choices for pair in sample.pairs)
    return "selection" if (is_one_text or is_a_list or are_lists) and (has_choices or not are_lists) else ""


def _lists(sample: AnswerSample) -> str:
    listed = [pair for pair in sample.pairs if _LIST.fullmatch(pair.output)]
    if len(listed) < 0.6 * len(sample.pairs):
        return ""
    results = [(pair.output, pair.reference, None) for pair in listed]
    given, wanted = zip(*sides_of(sample.database, lists.IN_ORDER, results), strict=True)
    alike_in_length = _share(len(one) == len(other) for one, other in zip(given, wanted, strict=True)) >= 0.9
    items = {item.lower() for side in (*given, *wanted) for item in side}
    if alike_in_length and items <= {"0", "1", "0.0", "1.0", "0.", "1.", "true", "false"}:
        return "set"
    if alike_in_length and _share(re.fullmatch(r"-?\d*\.\d+(e-?\d+)?", item) for item in items) > 0.5:
        return "mae"
    lengths, wanted_length = [len(one) for one in given], fmean(map(len, wanted))
    is_one_length = len(lengths) > 2 and len(set(lengths)) <= 2 and min(lengths) > (1 if wanted_length == 1 else 2)
    is_top_k = is_one_length and fmean(lengths) > 1.4 * wanted_length
    is_graded = _share(fields(pair.reference[0]) for pair in listed if pair.reference[0].startswith("{")) > 0.5
    if sample.words & _RANKING_WORDS or is_graded or is_top_k or fmean(lengths) >= max(4, 2.5 * wanted_length):
        return f"ndcg:{max(*lengths, 1)}"
    has_repeats = _share(len(set(one)) < len(one) for one in wanted) > 0.1
    # Where the task is to put items in order, every output has the right ones.
    has_the_items = _share(sorted(one) == sorted(other) for one, other in zip(given, wanted, strict=True))
    is_ordering = len(listed) >= 20 and wanted_length >= 3 and has_the_items >= 0.9
    return "list" if has_repeats or (is_ordering and any(pair.is_asked for pair in listed)) else "set"


def _objects(sample: AnswerSample) -> str:
    are_objects = _share(pair.reference[0].startswith("{") and fields(pair.reference[0]) for pair in sample.pairs)
    return "json" if are_objects >= 0.8 else ""


def _numbers(sample: AnswerSample) -> str:
    """A prediction is near its reference. An answer to a sum, or a class, is equal to it or else unrelated."""
    pairs = [(pair.output, pair.reference[0]) for pair in sample.pairs if pair.output.lower() not in _NO_NUMBER]
    cells = [cell for pair in pairs for cell in pair]
    has_commas = any(map(_DECIMAL_COMMA.fullmatch, cells)) and not any(re.search(r"\.|,.*,", cell) for cell in cells)
    are_short = all(re.fullmatch(r"\d(,\d)?", cell) for cell in cells)
    if has_commas and are_short and _share("," in output for output, _ in pairs) < 0.75:  # labels, such as `1,4`
        return ""
    name, comma = ("mae:comma", ".") if has_commas else ("mae", "")
    numbers = np.array([_number(cell.replace(",", comma)) for cell in cells]).reshape(-1, 2)
    numbers = numbers[np.isfinite(numbers).all(axis=1)]
    if len(numbers) < max(0.8 * len(pairs), 1) or any(pair.has_choices for pair in sample.pairs):
        return ""
    given, wanted = numbers.T
    fractional, equal = np.mean(given != given.round()), np.mean(given == wanted)
    if _share(pair.is_asked for pair in sample.pairs) > 0.5:
        return name if fractional >= 0.5 and equal < 0.25 else ""
    values = unique(wanted)
    if fractional >= 0.3:
        are_classes = len(values) <= min(20, len(wanted) / 2) and np.isin(given, values).all()
        return "" if are_classes else name
    misses = numbers[given != wanted]
    if equal >= 0.3 or len(values) <= min(20, len(wanted) / 2) or len(misses) < 4 or not misses.std(axis=0).all():
        return ""
    return name if np.corrcoef(misses.T)[0, 1] > (0.3 if len(misses) >= 100 else 0.9) else ""


def _number(text: str) -> float:
    try:
        return float(text.strip("$€£¥% "))
    except ValueError:
        return np.nan


def _separated_labels(sample: AnswerSample) -> str:
    """`sport, politics` is two labels where they also come alone or with others."""
    several = [pair for pair in sample.pairs if len(pair.reference) > 1]
    if _share(len(set(_SEPARATOR.split(pair.output)) & set(pair.reference)) > 1 for pair in several) >= 0.3:
        return "set"
    wanted = [
        _SEPARATOR.split(pair.reference[0])
        for pair in sample.pairs
        if np.isnan(_number(pair.reference[0].replace(",", "")))
    ]
    combinations = {frozenset(labels) for labels in wanted if len(labels) > 1}
    if sum(len(labels) > 1 for labels in wanted) < 0.1 * len(sample.pairs):
        return ""
    if not any(_SEPARATOR.search(pair.output) for pair in sample.pairs):  # `Rome|Roma` may be alternatives
        return ""
    alone = {labels[0] for labels in wanted if len(labels) == 1} | {pair.output for pair in sample.pairs}
    uses = Counter(label for labels in combinations for label in labels)
    return "set" if _share(label in alone or count > 1 for label, count in uses.items()) > 0.6 else ""


def _transcripts(sample: AnswerSample) -> str:
    """A wrong transcript is close to its reference, and is not the reference of another case, as a class would be."""
    from rapidfuzz.distance import Levenshtein

    references = [pair.reference[0] for pair in sample.pairs]
    is_unspaced = _share(" " not in text and _UNSPACED.search(text) for text in references) > 0.5
    name = "cer" if is_unspaced else "wer"
    length = median(len(text) / 2 if is_unspaced else len(text.split()) for text in references)
    is_named = _names_speech(sample)
    wrong = [pair for pair in sample.pairs if pair.output not in pair.reference]
    known = set(references)
    if length < (2 if is_named else 3) or _share(pair.output in known for pair in wrong) > 0.5:
        return ""
    if sample.words & _TRANSCRIPT_WORDS:
        return name
    if not wrong or _share(pair.is_asked for pair in sample.pairs) > 0.5:
        return ""
    likeness = [Levenshtein.normalized_similarity(pair.output.lower(), pair.reference[0].lower()) for pair in wrong]
    return name if median(likeness) >= 0.6 else ""


# The first that recognises a sample names its scorer.
_KINDS: Sequence[Callable[[AnswerSample], str]] = (
    _selection,
    _lists,
    _objects,
    _numbers,
    _separated_labels,
    _transcripts,
)
