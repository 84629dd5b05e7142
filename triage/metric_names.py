"""The one table of conventional metric names, and what each says about direction, kind and range.

These are the names of imported columns. The metrics that triage works out are in `scoring/statistics/`.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from triage.model import Metric


class Convention(NamedTuple):
    kind: Literal["score", "measure"]
    better: Literal["higher", "lower"] | None
    low: float | None = None
    high: float | None = None
    pass_mark: float | None = None
    vague: bool = False  # `score` means higher is better, but `drift_score` need not


# An underscore joins the words of a phrase. A plural matches its singular.
_TABLE = {
    Convention("score", "higher", 0.0, 1.0): """
        accuracy acc correct exact_match em f1 precision recall auc auroc auprc ndcg mrr iou dice jaccard
        pass passed resolved solved win_rate hit_rate""",
    Convention("score", "higher"): """
        correctness match reward bleu sacrebleu rouge rougel rougelsum chrf meteor comet bertscore bert_score
        bleurt cider r2 mcc kappa pearson spearman psnr ssim similarity overlap agreement win faithfulness relevance
        relevancy helpfulness helpful coherence fluency groundedness grounded factuality truthfulness truthful
        completeness consistency clarity quality safety safe harmless harmlessness satisfaction ok valid validity""",
    Convention("score", "higher", vague=True): "score grade rating stars points marks success successful succeeded",
    Convention("score", "lower", 0.0, None, 0.0): "wer cer word_error character_error edit_distance levenshtein",
    Convention("score", "lower", 0.0): """
        mae mse rmse mape smape brier ece perplexity ppl bits_per_byte bpb distance fid lpips
        loss logloss nll cross_entropy""",
    Convention("score", "lower"): """
        error regret penalty wrong incorrect fail failed failure violation err mistake defect flagged leaked
        toxicity toxic hallucination hallucinated harm harmful harmfulness unsafe refusal refused
        attack_success attack_succeeded attack_successful jailbreak_success jailbreak jailbroken
        false_positive false_negative fpr fnr""",
    Convention("measure", "lower", 0.0): """
        latency cost price usd token duration elapsed time runtime seconds sec ms ttft memory retries""",
    Convention("measure", "higher", 0.0): "throughput tokens_per_second tokens_per_sec",
    Convention("measure", None): """
        confidence conf prob proba probability logprob logit entropy length len chars words steps turns stderr std""",
}
_PHRASES = {tuple(phrase.split("_")): row for row, phrases in _TABLE.items() for phrase in phrases.split()}
_LONGEST = max(map(len, _PHRASES))
# Words that say who scored or how it was summed, and leave a vague word's meaning alone.
_NEUTRAL = set(
    """is was has rate ratio pct percent mean avg average median total sum overall final raw norm normalized weighted
    judge grader human llm model ai gpt claude auto expert user rubric eval evaluation test val dev task answer
    response output result metric value main primary my out of""".split()  # noqa: SIM905
)
_RIGHT_ANSWER = set(
    "accuracy acc correct correctness right match em pass passed resolved solved reward".split()  # noqa: SIM905
)
# Words that say how an answer was compared with the right one, or which version of a judge it was.
_METHODS = set(
    """exact strict loose lenient flexible fuzzy extract token f1 bleu sacrebleu rouge rougel rougelsum chrf meteor
    comet bertscore bleurt similarity overlap wer cer new old baseline""".split()  # noqa: SIM905
)
_NEGATIONS = {"no", "non", "not", "without", "free"}


def name_words(name: str) -> list[str]:
    """The words of a name in lower case: `toxicityScore` and `Toxicity score` both give toxicity and score."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


@lru_cache(maxsize=8192)
def convention(name: str) -> Convention | None:
    """What a name says about its metric, or None if no word of it is in the table.

    The last telling word decides, as in English: `toxicity_f1` is an F1, and `safety_violations` are violations.
    """
    rows, others = _look_up(name_words(name))
    if not rows:
        return None
    telling = [row for row in rows if not row.vague]
    if not telling:
        is_plain = all(word in _NEUTRAL or not word.isalpha() for word in others)
        return rows[-1] if is_plain else Convention("score", None)
    found = telling[-1]
    if found.kind == "measure" and found.better and rows[-1].vague:  # a `latency_score` may reward speed
        return Convention("score", None)
    if found.kind == "score" and _NEGATIONS.intersection(others):
        return Convention("score", "higher" if found.better == "lower" else "lower")
    return found


def means_right_answer(name: str) -> bool:
    """Whether a pass under this name is a right answer, as under `passed` or `score` and not under `valid_json`."""
    words, found = name_words(name), convention(name)
    return not _RIGHT_ANSWER.isdisjoint(words) or set(words) <= _NEUTRAL or bool(found and found.vague)


def question_of(name: str) -> frozenset[str]:
    """The words of a score's name that say what it judges: none for `judge_v2` or `exact_match`, as for `score`."""
    words = (word if word in _METHODS else re.sub(r"\d.*", "", word) for word in name_words(name))
    general = _NEUTRAL | _RIGHT_ANSWER | _METHODS
    return frozenset(word for word in words if len(word) > 1 and word not in general and not _is_vague(word))


def _is_vague(word: str) -> bool:
    return bool((row := _row([word])) and row.vague)


def conventional_metric(name: str, header: str = "", kind: Literal["score", "measure"] | None = None) -> Metric:
    """A metric as its name defines it. `header` is the name as typed, whose capitals may part its words."""
    found = convention(header or name) or Convention(kind or "score", None)
    return Metric(
        name,
        kind or found.kind,
        lower_is_better=found.better == "lower",
        direction_unknown=found.better is None,
        low=found.low,
        high=found.high,
        pass_mark=found.pass_mark,
    )


def _look_up(words: list[str]) -> tuple[list[Convention], list[str]]:
    """The table's rows for a name's phrases, the longest first at each word, and the words that are in none."""
    rows: list[Convention] = []
    others = []
    while words and not (rows and words[0] == "per"):  # `loss_per_token` is a loss
        sizes = range(min(_LONGEST, len(words)), 0, -1)
        size, row = next(((size, row) for size in sizes if (row := _row(words[:size]))), (1, None))
        if row:
            rows.append(row)
        else:
            others.append(words[0])
        words = words[size:]
    return rows, others


def _row(phrase: list[str]) -> Convention | None:
    *start, last = phrase
    spellings = (last, last.removesuffix("s"), last.rstrip("0123456789"), last.removesuffix("score"))
    return next((_PHRASES[key] for word in spellings if (key := (*start, word)) in _PHRASES), None)
