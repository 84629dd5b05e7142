"""The suspects queue against cleanlab. Prints the tables of docs/suspects.md.

pip install cleanlab==2.9.0
TRIAGE_REAL_DATA=FOLDER python tests/benchmarks/suspects.py [--tuning]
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
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from triage.analysis.suspects import Evidence, learn_from_verdicts, weigh_evidence

SHOWN = 50
DRAWS = 20
SUBJECTS = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "all": slice(None)}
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
    probabilities: np.ndarray | None = None  # cases x classes; only cleanlab sees them

    def evidence(self):
        nothing = np.zeros(len(self.faulty), bool)
        fields = [] if self.field is None else [self.field.astype(np.int32)]
        scores, answers = (self.answers == self.references) * 1.0, self.answers.astype(np.int32)
        return Evidence(scores, answers, self.confidence, nothing, nothing, fields)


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


def mmlu(rng, half, runs=14, subjects=32, field=True):
    whole = whole_mmlu()
    kept = np.isin(whole.field, rng.permutation(np.unique(whole.field)[SUBJECTS[half]])[:subjects])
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


def classifiers(rng, data="digits", noise="uniform", runs=4, knows="confidence"):
    """Classifiers trained on 120 clean rows answer the rest, with 4% planted faults. The field is a k-means cluster."""
    features, truth = getattr(datasets, f"load_{data}")(return_X_y=True)
    features = features / np.maximum(features.max(axis=0), 1e-9)
    train, test = np.split(rng.permutation(len(truth)), [120])
    models = [LogisticRegression(), KNeighborsClassifier(), GaussianNB(), DecisionTreeClassifier(random_state=0)]
    each = np.array([model.fit(features[train], truth[train]).predict_proba(features[test]) for model in models[:runs]])
    cluster = KMeans(12, n_init=1, random_state=0).fit_predict(features[test])
    truth, classes = truth[test], each.shape[2]
    exposed = {
        "uniform": np.ones(len(truth)),
        "by class": np.isin(truth, rng.permutation(classes)[: classes // 2]),
        "clustered": np.isin(cluster, rng.permutation(12)[:3]) + 0.05,
    }[noise]
    faulty = rng.random(len(truth)) < 0.04 * exposed / exposed.mean()
    step = rng.integers(1, classes, classes)[truth] if noise == "by class" else rng.integers(1, classes, len(truth))
    confidence = None if knows == "answers" else each.max(axis=2)
    probabilities = each.mean(axis=0) if knows == "probabilities" else None
    return Draw(each.argmax(axis=2), (truth + step * faulty) % classes, faulty, cluster, confidence, probabilities)


def simulated(rng, runs=3, classes=4, skill=3.0, copies=0, clustered=False, hardness=0.5, sure=False, count=2000):
    """Each run picks the class that appeals most. Part of the appeal is shared, so runs err alike. 5% are faulty."""
    topic, truth = rng.integers(20, size=count), rng.integers(classes, size=count)
    ease = rng.normal(0, 1, count) + rng.normal(0, hardness, 20)[topic]
    own = rng.standard_normal((runs, count, classes), np.float32)
    own[runs - copies :] = own[0] + 0.2 * own[runs - copies :]
    appeal = own + rng.standard_normal((count, classes), np.float32)
    appeal[:, np.arange(count), truth] += rng.normal(skill, 0.6, (runs, 1)) + ease
    faulty = rng.random(count) < (np.where(topic < 3, 0.28, 0.01) if clustered else 0.05)
    references = (truth + faulty * rng.integers(1, classes, count)) % classes
    confidence = softmax(1.5 * appeal, axis=2).max(axis=2).astype(float) if sure else None
    return Draw(appeal.argmax(axis=2), references, faulty, topic, confidence)


def mmlu_designs(half):
    return {
        f"MMLU {half}, 14 runs": partial(mmlu, half=half),
        f"MMLU {half}, 14 runs, no field": partial(mmlu, half=half, field=False),
        **{
            f"MMLU {half}, 8 subjects, {runs} run{'s' * (runs > 1)}": partial(mmlu, half=half, runs=runs, subjects=8)
            for runs in (7, 3, 1)
        },
        f"MMLU {half}, 3 runs": partial(mmlu, half=half, runs=3),
        f"MMLU {half}, 3 runs, no field": partial(mmlu, half=half, runs=3, field=False),
    }


TUNING = {
    **mmlu_designs("even"),
    "GSM8K, random faults": partial(gsm8k, tempting=0),
    "GSM8K, tempting faults": partial(gsm8k, tempting=0.5),
    "Digits, uniform faults": classifiers,
    "Digits, faults by class": partial(classifiers, noise="by class"),
    "Digits, clustered faults": partial(classifiers, noise="clustered"),
    "Digits, no confidences": partial(classifiers, knows="answers"),
    "Digits, 1 run": partial(classifiers, runs=1),
    "Digits, cleanlab sees all probabilities": partial(classifiers, knows="probabilities"),
    "Breast cancer, uniform faults": partial(classifiers, data="breast_cancer"),
    "Breast cancer, faults by class": partial(classifiers, data="breast_cancer", noise="by class"),
    "Simulated, 8 runs": partial(simulated, runs=8),
    "Simulated, 2 classes": partial(simulated, runs=5, classes=2, skill=2),
    "Simulated, 50 classes": partial(simulated, classes=50, skill=4.5),
    "Simulated, clustered faults": partial(simulated, clustered=True),
    "Simulated, hard slices": partial(simulated, runs=5, hardness=1.2),
    "Simulated, 10 runs, 6 near-copies": partial(simulated, runs=10, copies=6),
    "Simulated, confidences": partial(simulated, sure=True),
    "Simulated, 1 run, confidences": partial(simulated, runs=1, sure=True),
    "Simulated, 8 weak runs, 100 classes": partial(simulated, runs=8, classes=100, skill=2.5),
}
HELD_OUT = {
    **mmlu_designs("odd"),
    "MMLU all, 14 runs": partial(mmlu, half="all"),
    "MMLU all, 14 runs, no field": partial(mmlu, half="all", field=False),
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


def found_while_learning(cold, draw, rng):
    evidence, order = draw.evidence(), rng.permutation(len(draw.faulty))
    verdicts = np.zeros(len(draw.faulty), np.int8)
    for _ in range(SHOWN):
        chance = np.where(verdicts == 0, learn_from_verdicts(cold, evidence.slices, verdicts).chance, -1)
        case = order[chance[order].argmax()]
        verdicts[case] = 1 if draw.faulty[case] else -1
    return (verdicts == 1).sum()


def compare(designs, first_seed):
    print("| Data | AP: cleanlab default | best | triage | First 50: cleanlab default | best | cold | learning |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, design in designs.items():
        peer, ours = [], []
        for seed in range(first_seed, first_seed + DRAWS):
            rng = np.random.default_rng(seed)
            draw = design(rng)
            cold = weigh_evidence(draw.evidence())
            peer.append(cleanlab_quality(draw, rng))
            ours.append([*quality(cold.chance, draw.faulty, rng), found_while_learning(cold, draw, rng)])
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
    parser.add_argument("--tuning", action="store_true", help="use the tuning seeds, and leave out the odd subjects")
    if parser.parse_args().tuning:
        compare(TUNING, first_seed=0)
    else:
        compare(HELD_OUT | TUNING, first_seed=1000)
        time_ranking()
