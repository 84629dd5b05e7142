import os
import random

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward

from tests.workspace.test_likeness import SUBJECTS, subjects  # noqa: F401
from triage import Lens, View
from triage.analysis.ward import ward_groups
from triage.errors import TriageError

TRAVEL = {f"travel-{n}" for n in range(80)}


@pytest.fixture
def found(subjects):  # noqa: F811
    (conflict,) = (one for one in subjects.conflicts().conflicts if "input_topic" in one.lens)
    return subjects, conflict.lens


def test_a_topic_is_a_conflict_a_slice_and_a_pattern(found):
    ws, where = found
    assert set(ws.queue(View(where=where)).ids()) == TRAVEL
    assert set(where.partition("=")[2].split("+")) <= set(SUBJECTS["travel"].split())
    assert where in [one.where for one in ws.slices("a").slices]
    assert [(one.where, one.failures) for one in ws.patterns("a").patterns] == [(where, 50)]
    assert all("input_topic" not in one.lens for one in ws.conflicts(topics=False).conflicts)
    assert ws.count(where="input_topic~" + where.rpartition("+")[2]) >= 80


def test_nothing_stored_rests_on_a_topic_and_a_field_takes_its_place(found, cli):
    ws, where = found
    release = ws.release("first").release
    for refused in (
        lambda: ws.save_lens(Lens("trips", weights=(f"{where}:3",)), "why"),
        lambda: ws.save_lens(Lens("trips", limits=(f"failures<=0 {where}",)), "why"),
        lambda: ws.add_tag_rule("trips", where),
        lambda: ws.rank(revision=release, where=where),
    ):
        with pytest.raises(TriageError, match="topic"):
            refused()
    cli("correct", "--where", where, "--field", "kind=travel", "--reason", "a topic")
    slices = [one.lens for one in ws.conflicts().conflicts if one.kind == "slice"]
    assert "kind=travel" in slices and not any("input_topic" in name for name in slices)


def test_sealed_and_redacted_text_makes_no_topic(ws, table):
    rng, words = random.Random(0), [text.split() for text in SUBJECTS.values()]
    roles = ["diagnostic", "diagnostic", "holdout", "diagnostic"]
    rows = [[n, " ".join(rng.sample(words[n % 4], 4)), roles[n % 4], 1] for n in range(240)]
    ws.import_(table("results.csv", "case_id,input,role,score", rows))

    def named():
        offered = ws.completions("input_topic=", limit=99)
        return {word for name in offered for word in name.partition("=")[2].split("+")}

    assert named() & set(words[0]) and not named() & set(words[2])
    ws.redact([str(n) for n in range(0, 240, 4)], "private", yes=True)
    assert named() and not named() & set(words[0])


@pytest.mark.skipif(not os.environ.get("TRIAGE_TEST_MODEL"), reason="TRIAGE_TEST_MODEL is not set")
def test_a_sentence_model_goes_by_meaning_and_redaction_reaches_its_cache(ws, table, cli):
    texts = ["My puppy is ill", "The dog feels sick", "My invoice is late", "Stocks fell today", "a secret"]
    rows = [[n, text, "holdout" if n == 4 else "diagnostic", 1] for n, text in enumerate(texts)]
    ws.import_(table("results.csv", "case_id,input,role,score", rows))
    model, like = os.environ["TRIAGE_TEST_MODEL"], View(like=("0",))
    assert [cli.json("embed", model)["computed"] for _ in range(2)] == [4, 0]
    assert ws.more_like(View(like=("1",))).cases[0].case_id == "0"
    assert ws.more_like(like).compared_by == model
    ws.redact("3", "private", yes=True)
    assert not list(ws.path.rglob("embeddings*")) and ws.more_like(like).compared_by == "words"
    assert "has no tokenizer.json" in cli("embed", ws.path, code=2).stderr


def test_among_many_cases_topics_are_found_from_a_sample_and_given_to_all(subjects, monkeypatch):  # noqa: F811
    monkeypatch.setattr("triage.revisions.case_texts.FITTED", 150)
    monkeypatch.setattr("triage.revisions.case_texts.FITTED_WHOLE", 150)
    monkeypatch.setattr("triage.features.patterns.topics.MANY_CASES", 100)
    (found,) = subjects.patterns("a").patterns
    assert set(subjects.queue(View(where=found.where)).ids()) == TRAVEL


def test_wards_groups_are_scipys_even_with_many_equal_points():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((60, 8), np.float32)[np.append(np.arange(60), rng.integers(5, size=400))] / 3
    for count, groups in zip((3, 12), ward_groups(points, (3, 12)), strict=True):
        assert (
            len(set(zip(groups, fcluster(ward(points), count, "maxclust"), strict=True))) == count == len(set(groups))
        )
