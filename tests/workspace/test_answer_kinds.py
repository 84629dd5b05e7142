"""Numbers, sets, objects, transcripts and ranked lists: recognised with no option, and scored as the libraries do."""

import json
import random

import duckdb
import jiwer
import numpy as np
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from tests.workspace.lifecycle import jsonl, outcome
from triage.errors import TriageError
from triage.store.scorers import scorer_named

LABELS = ["sport", "art", "tax law", "science", "travel"]
WORDS = ["turn", "the", "lights", "off", "on", "in", "Kitchen", "café", "please,", "now", "two", "minutes"]


@pytest.fixture
def saved(ws, table):
    """Import references and outputs as a CSV file has them."""

    def save(references, outputs, header="y_true,y_pred"):
        return ws.import_(table("oak.csv", "," + header, zip(range(10**6), references, outputs, strict=False)))

    return save


def figure(ws, metric=""):
    return pytest.approx(ws.rank(metric=metric).runs[0].score)


def main_metric(ws):
    return ws.rank().metric


def shown(cli, case):
    return " ".join(cli("show", case).stdout.split())


@pytest.mark.parametrize("rounded", ["neither", "references", "both"])
def test_predicted_numbers(ws, saved, rounded):
    rng = np.random.default_rng(0)
    truth = rng.normal(150, 70, 200)
    predicted = truth + rng.normal(0, 30, 200)
    truth, predicted = truth.round(9 * (rounded == "neither")), predicted.round(9 * (rounded != "both"))
    saved(truth, predicted)
    assert (main_metric(ws), ws.rank().lower_is_better) == ("mae", True)
    assert figure(ws) == metrics.mean_absolute_error(truth, predicted)
    assert figure(ws, "mse") == metrics.mean_squared_error(truth, predicted)
    assert figure(ws, "mape") == metrics.mean_absolute_percentage_error(truth, predicted)
    (run,) = ws.rank(metric="r2").runs
    draws = [metrics.r2_score(truth[rows], predicted[rows]) for rows in rng.integers(200, size=(300, 200))]
    assert run.score == pytest.approx(metrics.r2_score(truth, predicted))
    assert run.high - run.low == pytest.approx(3.92 * np.std(draws), rel=0.15)


def test_a_number_is_shown_with_its_error_and_rescored(ws, saved, cli):
    saved([10.0, 20.0, 30.0, 40.0], [10.5, 19.2, 31.1, 38.7])
    assert figure(ws) == 0.925
    assert [case["case_id"] for case in cli.json("cases", "--queue", "failures")["cases"]] == ["3", "2", "1", "0"]
    assert "19.2 off by -0.8" in shown(cli, "1")
    ws.correct("1", "19", "checked")
    assert (figure(ws), figure(ws, "mse")) == (0.775, (0.25 + 0.04 + 1.21 + 1.69) / 4)


@pytest.mark.parametrize(
    ("references", "outputs", "error"),
    [
        (["10,5", "20", "30,5"], ["11,25", "19,125", "30,5"], 1.625 / 3),
        (["$1,200.50", "$900.00"], ["$1,100.25", "$950.75"], 75.5),
        (["10", "20", "30", "40"], ["10.5", "NaN", "inf", "38.5"], 1),
    ],
)
def test_numbers_as_spreadsheets_write_them(ws, saved, references, outputs, error):
    saved(references, outputs)
    assert (main_metric(ws), figure(ws)) == ("mae", error)


def test_a_column_of_predictions_for_each_model(ws, table):
    ws.import_(table("all.csv", "y_true,ridge,forest", [[10, 10.5, 9], [20, 19.5, 22.5], [30, 30.5, 30.5]]))
    assert [(run.run, run.score) for run in ws.rank().runs] == [("ridge", 0.5), ("forest", pytest.approx(4 / 3))]


def test_several_targets_are_averaged(ws, saved):
    truth, predicted = np.random.default_rng(0).normal(size=(2, 30, 3))
    saved(truth.tolist(), predicted.tolist())
    assert figure(ws) == metrics.mean_absolute_error(truth, predicted)


@pytest.mark.parametrize(
    ("references", "outputs"),
    [
        (np.arange(300) % 77, np.random.default_rng(0).integers(77, size=300)),
        ([0.0, 1.0, 2.0] * 9, [0.0, 1.0, 1.0] * 9),
        ([0.5, 1.5, 2.5] * 9, [0.5, 1.5, 1.5] * 9),
        (["card is lost", "card is late", "top up by card"] * 9, ["card is late"] * 27),
        (["Arts, crafts", "Toys, games", "Books"] * 9, ["Toys, games", "Books", "Books"] * 9),
        (["1,200", "3,200", "1,450"], ["1200", "3,200", "1"]),
        (['["Rome", "Roma"]', '["Oslo"]'], ["Roma", "Bergen"]),
    ],
    ids=range(7),
)
def test_classes_and_alternatives_are_none_of_these(ws, saved, references, outputs):
    saved(references, outputs)
    assert main_metric(ws) == "accuracy"


def test_a_metric_that_no_import_has_is_worked_out_when_asked(ws, saved, cli):
    saved([1, 2, 3, 5], [1, 2, 4, 2])
    assert (main_metric(ws), figure(ws, "mae")) == ("accuracy", 1)
    ws.release("first")
    with pytest.raises(TriageError, match="r1"):
        ws.rank(metric="mae", revision="r1")
    cli("lens", "add", "near", "--metric", "mae", "-r", "ratings")
    ws.release("second")
    ws.correct("3", "2", "checked")
    assert (figure(ws, "mae"), ws.rank(lens="near", revision="r2").runs[0].score) == (0.25, 1)
    with pytest.raises(TriageError, match="--metric mae"):
        ws.set_scorer("mae", "errors are not accuracy")


def test_a_wrong_kind_is_mended_in_the_same_workspace(ws, saved):
    saved([10.0, 20.0, 30.0, 40.0], [10.5, 19.2, 31.1, 38.7])
    ws.correct("3", "39", "checked")
    ws.import_("oak.csv", scorer="number:1", replace=True)
    assert (main_metric(ws), figure(ws)) == ("accuracy", 0.75)


def label_sets(seed, least=0):
    rng = random.Random(seed)
    return [rng.sample(LABELS, rng.randint(least, 3)) for _ in range(150)]


SPELLINGS = {
    "json": json.dumps,
    "python": repr,
    "tuple": lambda labels: repr(tuple(labels)),
    "set": lambda labels: repr(set(labels)),
    "numpy": lambda labels: str(np.array(labels)),
    "numbers": lambda labels: json.dumps([LABELS.index(label) + 2 for label in labels]),
    "flags": lambda labels: str(np.array([int(label in labels) for label in LABELS])),
    "bars": "|".join,
    "commas": ", ".join,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_sets_of_labels(ws, saved, spelling):
    truth, predicted = label_sets(0, least=int(spelling in ("bars", "commas"))), label_sets(1)
    predicted[::3] = [labels[::-1] for labels in truth[::3]]
    saved(map(SPELLINGS[spelling], truth), map(SPELLINGS[spelling], predicted))
    flags = [MultiLabelBinarizer(classes=LABELS).fit_transform(side) for side in (truth, predicted)]
    assert (main_metric(ws), figure(ws)) == ("exact_match", metrics.accuracy_score(*flags))
    assert figure(ws, "set_f1") == metrics.f1_score(*flags, average="samples", zero_division=1)


def test_a_set_is_shown_with_what_it_lacks_and_rescored(ws, cli):
    sets = [["a", "b"], ["c"], ["a", "c"], []]
    ws.import_(jsonl({"id": f"q{nth}", "run": "oak", "y_true": one, "y_pred": one} for nth, one in enumerate(sets)))
    assert figure(ws) == 1
    assert "Reference a, b" in shown(cli, "q0")
    ws.correct("q0", '["b", "c"]', "checked")
    assert (figure(ws), figure(ws, "set_f1")) == (0.75, 0.875)
    assert "missing c extra a" in shown(cli, "q0")


@pytest.mark.parametrize("references", [["A, C", "B", "B,D"], ['["A", "C"]', '["B"]', '["B", "D"]'], ["AC", "B", "BD"]])
def test_several_right_choices(ws, table, cli, references):
    outputs = ["Answer: C and A", "B, D", "green, grey"]
    rows = [
        [nth, '["red", "green", "blue", "grey"]', *pair]
        for nth, pair in enumerate(zip(references, outputs, strict=True))
    ]
    ws.import_(table("oak.csv", "id,choices,reference,output", rows))
    assert (figure(ws), figure(ws, "set_f1")) == (2 / 3, 8 / 9)
    assert "extra D" in shown(cli, "1")


def test_order_counts_in_a_sequence(ws, saved):
    saved(['["O", "PER", "O"]', '["O", "O"]'], ['["PER", "O", "O"]', "['O', 'O']"])
    assert figure(ws) == 0.5


def test_objects(ws, saved, cli):
    wanted = '{"name": "Ada", "born": {"year": 1815, "city": "London"}}'
    outputs = [
        'Here:\n```json\n{"born": {"city": "London", "year": 1815.0}, "name": "Ada"}\n```',
        "{'name': 'Ada', 'born': {'year': 1816, 'city': 'London'}}",
        '{"name": "Ada"',
    ]
    saved([wanted] * 3, outputs)
    assert (figure(ws), figure(ws, "set_f1")) == (1 / 3, 5 / 9)
    assert "missing born.year: 1815 extra born.year: 1816" in shown(cli, "1")
    ws.correct("1", wanted.replace("1815", "1816"), "checked")
    assert figure(ws) == 2 / 3


def transcripts():
    rng = random.Random(0)
    truth = [rng.choices(WORDS, k=rng.randint(2, 14)) for _ in range(100)]
    heard = [[rng.choice([word] * 9 + ["", "um " + word, "a"]) for word in words] for words in truth]
    return [" ".join(words) for words in truth], [" ".join(filter(None, words)) for words in heard]


@pytest.mark.parametrize("header", ["reference,hypothesis", "reference,prediction"])
def test_transcripts(ws, saved, header):
    truth, heard = transcripts()
    saved(truth, heard, header)
    assert (main_metric(ws), figure(ws)) == ("wer", np.mean(list(map(jiwer.wer, truth, heard))))
    assert "mean over cases" in ws.rank().caption
    assert figure(ws, "cer") == np.mean(list(map(jiwer.cer, truth, heard)))


def test_the_sentence_beside_a_recording_is_the_reference(ws, table):
    rows = [["a.wav", "turn the lights off", "turn the light off"], ["b.wav", "open the door", "open the door"]]
    ws.import_(table("oak.csv", "path,sentence,prediction", rows))
    assert (main_metric(ws), figure(ws)) == ("wer", 0.125)


def test_a_script_without_spaces_is_ranked_by_characters(ws, saved):
    saved(["今天天气很好啊", "我们去公园玩吧"], ["今天天汽很好啊", "我们去公园玩吧"])
    assert (main_metric(ws), figure(ws)) == ("cer", 1 / 14)


def test_an_imported_error_rate_is_aligned_and_rescored(ws, table, cli):
    rows = [[0, "turn the lights off", "turn the light off", 0.25], [1, "turn it on", "turn it on", 0]]
    ws.import_(table("oak.csv", "id,reference,hypothesis,wer", rows))
    assert "turn the [-lights-] {+light+} off" in shown(cli, "0")
    ws.correct("0", "turn the light off", "listened again")
    assert outcome(ws, "0", "oak") == 0


@pytest.mark.parametrize("graded", [False, True])
def test_ranked_lists(ws, saved, graded):
    rng, documents = random.Random(0), [f"d{number}" for number in range(20)]
    relevant = [
        {one: rng.randint(1, 3) if graded else 1 for one in rng.sample(documents, rng.randint(1, 7))} for _ in range(80)
    ]
    ranked = [rng.sample(documents, 20) for _ in relevant]
    saved(
        (json.dumps(one if graded else list(one)) for one in relevant),
        (json.dumps(one[:5]) for one in ranked),
        "qrels,retrieved" if graded else "relevant,retrieved",
    )
    gains = [[wanted.get(one, 0) for one in order] for wanted, order in zip(relevant, ranked, strict=True)]
    assert (main_metric(ws), figure(ws)) == ("ndcg", metrics.ndcg_score(gains, [range(20, 0, -1)] * 80, k=5))
    firsts = [next((1 / place for place, gain in enumerate(some[:5], 1) if gain), 0) for some in gains]
    assert figure(ws, "mrr") == np.mean(firsts)
    found = [np.count_nonzero(some[:3]) / np.count_nonzero(some) for some in gains]
    assert figure(ws, "recall@3") == np.mean(found)
    with pytest.raises(TriageError, match="one class a case"):
        ws.rank(metric="macro_f1")


@pytest.mark.parametrize("scorer", ["set_f1", "ndcg", "ndcg:2", "mrr"])
def test_plain_lists_score_as_the_same_with_spaces_to_clean(tmp_path, scorer):
    rng, items = random.Random(0), ["a", "A", "tax law", "b-1", "true", "0", "1", 0, 1, 12]
    cells = [rng.choice([json.dumps, str])(rng.choices(items, k=rng.randrange(4))) for _ in range(600)]
    results = [
        (output, [wanted] if nth % 2 else ["a", "12"][: nth % 3] or None)
        for nth, (output, wanted) in enumerate(zip(cells[:300], cells[300:], strict=True))
    ]
    with duckdb.connect() as db:
        db.execute("CREATE TABLE results (output VARCHAR, reference VARCHAR[], choices VARCHAR[])")
        db.executemany("INSERT INTO results VALUES (?, ?, NULL)", results)
        query = f"SELECT {scorer_named(scorer, tmp_path).sql} FROM results"
        plain = db.execute(query).fetchall()
        db.execute("UPDATE results SET output = replace(output, ']', ' ]')")
        assert plain == db.execute(query).fetchall()


def test_the_top_few_classes_are_a_ranking_with_hits_marked(ws, saved, cli):
    saved(["cat", "dog", "fox"], ['["dog", "cat", "cat"]', '["dog", "fox", "cat"]', '["dog", "cat", "owl"]'])
    assert figure(ws, "mrr") == 0.5
    assert "dog ✓2:cat" in shown(cli, "0")
    assert "missing fox" in shown(cli, "2")
    ws.correct("2", "owl", "checked")
    assert figure(ws, "mrr") == (1 / 2 + 1 + 1 / 3) / 3


def test_the_interval_of_r2_stays_below_one(ws, table):
    ws.import_(table("fit.csv", "id,y_true,y_pred", [[1, 1.5, 1.7], [2, 2.5, 2.1], [3, 4.0, 4.4]]))
    (run,) = ws.rank(metric="r2").runs
    assert run.low < run.score < run.high < 1
