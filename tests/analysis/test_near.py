import csv
import os
import random
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from triage.analysis.near import PARTNERS, near_duplicates
from triage.errors import TriageError


def found(pairs):
    return dict(zip(zip(pairs.first.tolist(), pairs.second.tolist(), strict=True), pairs.similarity, strict=True))


def windows(text):
    letters = text.replace(" ", "")
    return {letters[i : i + 5] for i in range(len(letters) - 4)}


def edited_pairs(count, words, seed=0):
    """Texts of made-up words, each followed by a copy with some words replaced."""
    rng = random.Random(seed)
    vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 8))) for _ in range(2000)]
    texts = []
    for _ in range(count):
        original = rng.choices(vocabulary, k=words)
        rate = rng.uniform(0, 0.3)
        texts += [" ".join(original), " ".join(rng.choice(vocabulary) if rng.random() < rate else w for w in original)]
    return texts


@pytest.mark.parametrize(("count", "words"), [(150, 5), (120, 40), (12, 3000)])
@pytest.mark.parametrize("threshold", [0.5, 0.8, 1.0])
def test_agrees_with_comparing_every_pair(count, words, threshold):
    texts = edited_pairs(count, words)
    sets = [windows(text) for text in texts]
    exact = {(i, j): len(a & b) / len(a | b) for (i, a), (j, b) in combinations(enumerate(sets), 2)}
    near = {pair for pair, similarity in exact.items() if similarity >= threshold}

    result = near_duplicates(texts, threshold=threshold)

    pairs = found(result)
    assert len(pairs) == len(result.first)
    assert set(pairs) <= near
    assert len(pairs) >= 0.97 * len(near)
    assert pairs == pytest.approx({pair: exact[pair] for pair in pairs}, abs=1e-3)
    assert (np.diff(result.similarity) <= 0).all()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Where is my card?", "  where IS my\ncard "),
        ("can't log-in!!!", "Cant login"),
        ("Straße", "STRASSE"),
        ("caf\u00e9 ouvert", "cafe\u0301\u200b ouvert"),
        ("ＡＢＣ１２３", "abc123"),
        ("ok", "OK."),
        ("我的卡，被扣了两次。", "我的卡被扣了两次"),
        ("a\ud800b\0c", "A\ud800BC"),
    ],
)
def test_case_spacing_and_punctuation_do_not_count(one, other):
    assert found(near_duplicates([one, "something else entirely", other])) == {(0, 2): 1.0}


def test_short_and_blank_texts_are_not_confused():
    assert not found(near_duplicates(["", "", " ", "?!", "...", "a", "b", "ab", "ba", "2+3", "23", "👍", "👎"]))


def test_text_without_spaces():
    texts = [
        "我的信用卡昨天被重复扣款了两次而且现在还有一个来自其他国家的陌生登录记录请尽快处理",
        "请问如何修改账户绑定的手机号码以及收货地址我在设置页面里面一直没有找到相关入口",
        "我的信用卡今天被重复扣款了两次而且现在还有一个来自其他国家的陌生登录记录请尽快处理",
    ]
    assert list(found(near_duplicates(texts))) == [(0, 2)]


def test_two_lists_give_only_pairs_across_them():
    texts = ["reset my password", "Reset my password", "close my account", ""]
    others = ["", "track my parcel", "track my parcel", "reset my password!"]
    assert found(near_duplicates(texts, others)) == {(0, 3): 1.0, (1, 3): 1.0}


def test_every_member_of_a_crowd_is_matched_across_lists():
    pairs = near_duplicates(["the same text"] * 300, ["The same text."] * 200)
    assert set(pairs.first) == set(range(300))
    assert set(pairs.second) == set(range(200))
    assert len(pairs.first) <= PARTNERS * 500


@pytest.mark.parametrize("template", ["hello there", "Please tell me, in one short polite sentence, about order {}"])
def test_a_crowd_is_connected_by_a_linear_number_of_pairs(template):
    count = 5000
    pairs = near_duplicates([template.format(number) for number in range(count)])
    assert len(pairs.first) <= PARTNERS * count
    graph = coo_array((pairs.similarity, (pairs.first, pairs.second)), shape=(count, count))
    assert connected_components(graph, directed=False)[0] == 1


def test_a_copy_is_found_inside_a_crowd():
    preamble = edited_pairs(1, 80, seed=1)[0]
    texts = [f"{preamble} {question}" for question in edited_pairs(500, 8)[::2]]
    assert found(near_duplicates([*texts, texts[400]]))[400, 500] == 1


@pytest.mark.parametrize(("texts", "others"), [([], None), (["one"], None), ([], ["one"]), (["one", "one"], [])])
def test_nothing_to_pair(texts, others):
    assert not found(near_duplicates(texts, others))


@pytest.mark.parametrize("threshold", [0, 80, float("nan")])
def test_threshold_out_of_range(threshold):
    with pytest.raises(TriageError, match="above 0 and at most 1"):
        near_duplicates(["a"], threshold=threshold)


@pytest.mark.skipif("TRIAGE_REAL_DATA" not in os.environ, reason="needs TRIAGE_REAL_DATA")
def test_finds_the_repeated_mmlu_questions():
    with (Path(os.environ["TRIAGE_REAL_DATA"]) / "mmlu_redux/cases.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["input"] + row["choices"] for row in csv.DictReader(file)]
    repeated = {(texts.index(text), i) for i, text in enumerate(texts) if texts.index(text) < i}
    pairs = found(near_duplicates(texts))
    assert len(repeated) == 31
    assert repeated <= set(pairs)
    assert len(pairs) < 100
