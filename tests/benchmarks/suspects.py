"""The suspects queue against cleanlab. Prints the figures of docs/suspects.md.

pip install cleanlab==2.9.0
TRIAGE_REAL_DATA=FOLDER python tests/benchmarks/suspects.py [--draws N] [--only TEXT]
"""

import argparse
import csv
import json
import os
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from triage.analysis.suspects import Beliefs, Evidence, learn_from_verdicts, weigh_evidence

SHOWN = 50
SUBJECTS = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "random": slice(0, None, 2), "all": slice(None)}
CLEANLAB_SETTINGS = [  # The first is its default.
    ("self_confidence", False),
    ("self_confidence", True),
    ("normalized_margin", False),
    ("normalized_margin", True),
    ("confidence_weighted_entropy", False),
]


@dataclass
class Draw:
    answers: np.ndarray  # runs x cases, -1 for blank
    references: np.ndarray
    faulty: np.ndarray
    field: np.ndarray | None
    confidence: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # cases x classes, the mean of the runs

    def evidence(self):
        nothing = np.zeros(len(self.faulty), bool)
        fields = [] if self.field is None else [self.field.astype(np.int32)]
        scores, answers = (self.answers == self.references) * 1.0, self.answers.astype(np.int32)
        return Evidence(scores, answers, self.confidence, nothing, nothing, fields, self.beliefs())

    def beliefs(self):
        if self.probabilities is None:
            return None
        is_reference = np.arange(self.probabilities.shape[1]) == self.references[:, None]
        others = np.where(is_reference, -1, self.probabilities)
        classes = list(map(str, range(others.shape[1])))
        reference, rival = self.probabilities[is_reference], others.max(axis=1)
        return Beliefs(reference, rival, self.references, others.argmax(axis=1), classes, self.answers >= 0)


def real_data(name):
    with (Path(os.environ["TRIAGE_REAL_DATA"]) / name).open(encoding="utf-8", newline="") as file:
        return list(file)


@cache
def whole_mmlu():
    cases, results, decisions = (
        list(csv.DictReader(real_data(f"mmlu_redux/{name}.csv"))) for name in ("cases", "results", "decisions")
    )
    letters = {letter: code for code, letter in enumerate("ABCD")}
    given = {(row["model"], row["case_id"]): letters.get(row["prediction"], -1) for row in results}
    return Draw(
        np.array([[given[run, case["case_id"]] for case in cases] for run in sorted({run for run, _ in given})]),
        np.array([letters[case["label"]] for case in cases]),
        np.isin([case["case_id"] for case in cases], [row["case_id"] for row in decisions]),
        np.unique([case["subject"] for case in cases], return_inverse=True)[1],
    )


def mmlu(rng, half, runs=14, field=True):
    whole = whole_mmlu()
    subjects = np.unique(whole.field)
    if half == "random":  # without the subject that has the most faults, which would decide any half that it is in
        subjects = rng.permutation(subjects[subjects != np.bincount(whole.field, whole.faulty).argmax()])
    kept = np.isin(whole.field, subjects[SUBJECTS[half]])
    answers = rng.permutation(whole.answers)[:runs, kept]
    return Draw(answers, whole.references[kept], whole.faulty[kept], whole.field[kept] if field else None)


@cache
def whole_gsm8k():
    """The final answers: first the reference's, then those of four systems."""
    codes, columns = {None: -1}, []
    for row in map(json.loads, real_data("gsm8k_solutions/example_model_solutions.jsonl")):
        texts = [row["ground_truth"], *(value["solution"] for value in row.values() if isinstance(value, dict))]
        finals = [text.rpartition("A: ")[2].strip().replace(",", "") if "A: " in text else None for text in texts]
        columns.append([codes.setdefault(final, len(codes) - 1) for final in finals])
    return np.transpose(columns)


def gsm8k(rng, tempting):
    """8% of references become another problem's, or, for the `tempting` share, one system's answer."""
    truth, answers = whole_gsm8k()[0], whole_gsm8k()[1:]
    count = len(truth)
    slips = answers[rng.integers(len(answers), size=count), np.arange(count)]
    wrong = np.where((rng.random(count) < tempting) & (slips >= 0) & (slips != truth), slips, rng.permutation(truth))
    references = np.where(rng.random(count) < 0.08, wrong, truth)
    return Draw(answers, references, references != truth, rng.integers(10, size=count))


def classifiers(rng, noise="uniform", runs=4, knows="confidence"):
    """Classifiers trained on 120 clean rows answer the rest, with 4% planted faults. The field is a k-means cluster."""
    features, truth = datasets.load_digits(return_X_y=True)
    features = features / np.maximum(features.max(axis=0), 1e-9)
    train, test = np.split(rng.permutation(len(truth)), [120])
    models = [LogisticRegression(), KNeighborsClassifier(), GaussianNB(), DecisionTreeClassifier(random_state=0)]
    each = np.array([model.fit(features[train], truth[train]).predict_proba(features[test]) for model in models[:runs]])
    cluster = KMeans(12, n_init=1, random_state=0).fit_predict(features[test])
    truth, classes = truth[test], each.shape[2]
    exposed = {
        "uniform": np.ones(len(truth)),
        "clustered": np.isin(cluster, rng.permutation(12)[:3]) + 0.05,
    }[noise]
    faulty = rng.random(len(truth)) < 0.04 * exposed / exposed.mean()
    step = rng.integers(1, classes, len(truth))
    confidence = None if knows == "answers" else each.max(axis=2)
    return Draw(each.argmax(axis=2), (truth + step * faulty) % classes, faulty, cluster, confidence)


def out_of_fold(rng, models, noise="by class", data="digits", blur=0.25):
    """3% of labels are changed, then each model predicts each third of the rows from the other two, faults and all.

    Noise on the features makes the models err about as often as the labels do, or more.
    """
    clean, truth = getattr(datasets, f"load_{data}")(return_X_y=True)
    clean = clean / np.maximum(clean.max(axis=0), 1e-9)
    classes = truth.max() + 1
    distances = np.array([((clean - clean[truth == one].mean(axis=0)) ** 2).sum(axis=1) for one in range(classes)]).T
    distances[np.arange(len(truth)), truth] = np.inf
    wrong = {
        "uniform": (truth + rng.integers(1, classes, len(truth))) % classes,
        "by class": (truth + rng.integers(1, classes, classes)[truth]) % classes,
        "lookalike": distances.argmin(axis=1),
    }[noise]
    faulty = rng.random(len(truth)) < 0.03
    references, features = np.where(faulty, wrong, truth), clean + rng.normal(0, blur, clean.shape)
    each = np.array([cross_val_predict(model, features, references, cv=3, method="predict_proba") for model in models])
    return Draw(each.argmax(axis=2), references, faulty, None, each.max(axis=2), each.mean(axis=0))


def simulated(rng, runs=3, classes=4, skill=3.0, copies=0, hardness=0.5, sure=False, count=2000):
    """Each run picks the class that appeals most. Part of the appeal is shared, so runs err alike. 5% are faulty."""
    topic, truth = rng.integers(20, size=count), rng.integers(classes, size=count)
    ease = rng.normal(0, 1, count) + rng.normal(0, hardness, 20)[topic]
    own = rng.standard_normal((runs, count, classes), np.float32)
    own[runs - copies :] = own[0] + 0.2 * own[runs - copies :]
    appeal = own + rng.standard_normal((count, classes), np.float32)
    appeal[:, np.arange(count), truth] += rng.normal(skill, 0.6, (runs, 1)) + ease
    faulty = rng.random(count) < 0.05
    references = (truth + faulty * rng.integers(1, classes, count)) % classes
    confidence = softmax(1.5 * appeal, axis=2).max(axis=2).astype(float) if sure else None
    return Draw(appeal.argmax(axis=2), references, faulty, topic, confidence)


def images(rng, classes, sharpness, count=10_000):
    """One classifier that errs on about a fifth of the cases, beside 1% of faults, which lean to likely classes.

    Its probabilities are calibrated at a sharpness of 1, and are stored in 16 bits.
    """
    truth, skill = rng.integers(classes, size=count), rng.normal(1.7 + np.log10(classes), 0.7, (count, 1))
    seen = rng.standard_normal((count, classes)) + skill * (np.arange(classes) == truth[:, None])
    probabilities = softmax(sharpness * skill * seen, axis=1).astype(np.float16).astype(float)
    lookalike = np.where(np.arange(classes) == truth[:, None], -np.inf, seen + rng.gumbel(size=seen.shape)).argmax(1)
    faulty = rng.random(count) < 0.01
    answers, sure = probabilities.argmax(axis=1)[None], probabilities.max(axis=1)[None]
    return Draw(answers, np.where(faulty, lookalike, truth), faulty, None, sure, probabilities)


LINEAR, FOREST = LogisticRegression(C=3, tol=1e-3), ExtraTreesClassifier(30, random_state=0)
DESIGNS = {
    **{
        f"MMLU-Redux, {half} subjects, {runs} runs": partial(mmlu, half=half, runs=runs)
        for half in SUBJECTS
        for runs in (14, 3)
    },
    "MMLU-Redux, all subjects, 1 run": partial(mmlu, half="all", runs=1),
    "MMLU-Redux, no subject field, 14 runs": partial(mmlu, half="all", field=False),
    "GSM8K, 4 runs": partial(gsm8k, tempting=0.5),
    "Probabilities: digits, linear, uniform faults": partial(out_of_fold, models=[LINEAR], noise="uniform"),
    "Probabilities: digits, linear, faults by class": partial(out_of_fold, models=[LINEAR]),
    "Probabilities: digits, linear, lookalike faults": partial(out_of_fold, models=[LINEAR], noise="lookalike"),
    "Probabilities: digits, forest, faults by class": partial(out_of_fold, models=[FOREST]),
    "Probabilities: digits, 3 runs, faults by class": partial(out_of_fold, models=[LINEAR, FOREST, GaussianNB()]),
    "Probabilities: breast cancer, linear": partial(out_of_fold, models=[LINEAR], data="breast_cancer", blur=0.1),
    **{
        f"Probabilities: simulated, {classes} classes, {name}": partial(images, classes=classes, sharpness=sharpness)
        for classes in (10, 100)
        for name, sharpness in (("calibrated", 1), ("overconfident", 3))
    },
    "Confidence: digits, 1 run": partial(classifiers, runs=1),
    "Confidence: digits, 4 runs, clustered faults": partial(classifiers, noise="clustered"),
    "Answers: digits, 4 runs": partial(classifiers, knows="answers"),
    "Answers: simulated, 10 runs, 6 near-copies": partial(simulated, runs=10, copies=6),
    "Answers: simulated, 5 runs, hard slices": partial(simulated, runs=5, hardness=1.2),
}


def vote_shares(draw):
    """The runs' mean vote. What a confidence leaves over is spread over the other classes."""
    classes = max(draw.answers.max(), draw.references.max()) + 1
    shares = np.full((len(draw.faulty), classes), 1e-6)
    for run, answers in enumerate(draw.answers):
        cases = np.flatnonzero(answers >= 0)
        sure = np.ones(len(cases)) if draw.confidence is None else draw.confidence[run, cases]
        rest = (1 - sure) / (classes - 1)
        shares[cases] += rest[:, None]
        shares[cases, answers[cases]] += sure - rest
    return shares / shares.sum(axis=1, keepdims=True)


def quality(suspicion, faulty, rng):
    """Average precision in percent, and faults among the first shown, over random orders of the ties."""
    figures = []
    for _ in range(5):
        hits = faulty[np.lexsort((rng.random(len(faulty)), -suspicion))]
        figures.append([100 * np.mean(np.arange(1, hits.sum() + 1) / (np.flatnonzero(hits) + 1)), hits[:SHOWN].sum()])
    return np.mean(figures, axis=0)


def cleanlab_quality(draw, rng):
    from cleanlab.rank import get_label_quality_scores

    shares = vote_shares(draw) if draw.probabilities is None else draw.probabilities
    scores = (
        get_label_quality_scores(draw.references, shares, method=method, adjust_pred_probs=adjust)
        for method, adjust in CLEANLAB_SETTINGS
    )
    return [quality(-score.round(12), draw.faulty, rng) for score in scores]


def queued(suspects):
    """The order of the queue. Cases that it leaves out tie for last."""
    return np.where(suspects.signal > 0, suspects.chance, -1)


def found_while_learning(cold, draw, rng):
    evidence, order = draw.evidence(), rng.permutation(len(draw.faulty))
    verdicts = np.zeros(len(draw.faulty), np.int8)
    for _ in range(SHOWN):
        chance = np.where(verdicts == 0, queued(learn_from_verdicts(cold, evidence.slices, verdicts)), -2)
        case = order[chance[order].argmax()]
        verdicts[case] = 1 if draw.faulty[case] else -1
    return (verdicts == 1).sum()


def compare(designs, draws):
    print("| Data | AP: cleanlab default | best | triage | First 50: cleanlab default | best | cold | learning |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, design in designs.items():
        peer, ours = [], []
        for seed in range(1000, 1000 + draws):
            rng = np.random.default_rng(seed)
            draw = design(rng)
            cold = weigh_evidence(draw.evidence())
            peer.append(cleanlab_quality(draw, rng))
            ours.append([*quality(queued(cold), draw.faulty, rng), found_while_learning(cold, draw, rng)])
        peer, ours = np.mean(peer, axis=0), np.mean(ours, axis=0)
        figures = [peer[0, 0], peer[:, 0].max(), ours[0], peer[0, 1], peer[:, 1].max(), *ours[1:]]
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)


def time_ranking():
    for runs, count, sure in [(14, 3200, False), (200, 10_000, False), (10, 10**6, False), (10, 10**6, True)]:
        draw = simulated(np.random.default_rng(0), runs=runs, count=count, sure=sure)
        evidence, start = draw.evidence(), time.process_time()
        cold = weigh_evidence(evidence)
        weighing = time.process_time() - start
        shown = np.argsort(-cold.chance)[:200]
        verdicts = np.zeros(len(draw.faulty), np.int8)
        verdicts[shown] = np.where(draw.faulty[shown], 1, -1)
        start = time.process_time()
        learn_from_verdicts(cold, evidence.slices, verdicts)
        learning = time.process_time() - start
        print(f"{runs} runs x {count:,}{', confidences' * sure}: {weighing:.3f} s, then {learning:.3f} s a verdict")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--only", default="", help="run the designs whose name holds this text")
    given = parser.parse_args()
    compare({name: design for name, design in DESIGNS.items() if given.only in name}, given.draws)
    if not given.only:
        time_ranking()
