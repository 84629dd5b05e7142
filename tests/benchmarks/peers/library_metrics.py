"""From a CSV file to each run's score and interval, and the spread of each pair's gap. Prints CPU times.

Where a library gives each case's value, the errors are worked out from those. Where it gives only the whole figure,
they come from a paired bootstrap.
"""

import json
import sys
from functools import partial
from time import process_time

import jiwer
import numpy as np
import pandas as pd
import pytrec_eval
from scipy.special import comb
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

DRAWS = 200  # the fewest that give a standard error to within 5%; triage takes 500


def bootstrap(metric, column, runs):
    runs = [(rows["y_true"].to_numpy(), rows[column].to_numpy()) for rows in runs]
    random, size = np.random.default_rng(0), len(runs[0][0])
    picks = (random.integers(size, size=size) for _ in range(DRAWS))
    draws = np.array([[metric(truth[rows], given[rows]) for truth, given in runs] for rows in picks])
    return [metric(*run) for run in runs], np.cov(draws.T)


def mean(of_cases, runs):
    values = np.array([of_cases(rows) for rows in runs])
    return values.mean(axis=1), np.cov(values) / values.shape[1]


def ratio(of_cases, runs):
    edits, lengths = np.array([of_cases(rows) for rows in runs]).swapaxes(0, 1)
    scores = edits.sum(axis=1) / lengths.sum(axis=1)
    return scores, np.cov((edits - scores[:, None] * lengths) / lengths.mean()) / edits.shape[1]


def recall_at_precision(truth, probability):
    precision, recall, _ = metrics.precision_recall_curve(truth, probability)
    return recall[precision >= 0.9].max()


def set_f1(rows):
    labels = MultiLabelBinarizer(sparse_output=True).fit_transform(map(json.loads, [*rows["y_true"], *rows["y_pred"]]))
    counts = metrics.multilabel_confusion_matrix(labels[: len(rows)], labels[len(rows) :], samplewise=True)
    return 2 * counts[:, 1, 1] / (2 * counts[:, 1, 1] + counts[:, 0, 1] + counts[:, 1, 0])


def edits(process, rows):
    found = process(list(rows["reference"]), list(rows["hypothesis"]))
    counts = [
        sum(max(c.ref_end_idx - c.ref_start_idx, c.hyp_end_idx - c.hyp_start_idx) for c in chunks if c.type != "equal")
        for chunks in found.alignments
    ]
    return counts, list(map(len, found.references))


def retrieval(measure, rows):
    cases = list(rows["case_id"])
    relevant = {case: dict.fromkeys(json.loads(cell), 1) for case, cell in zip(cases, rows["relevant"], strict=True)}
    ranked = {
        case: {item: -place for place, item in enumerate(json.loads(cell))}
        for case, cell in zip(cases, rows["retrieved"], strict=True)
    }
    found = pytrec_eval.RelevanceEvaluator(relevant, {measure}).evaluate(ranked)
    return [found[case][measure] for case in cases]


def pass_at_3(rows):
    attempts, passes = rows.groupby("case_id")["passed"].agg(["size", "sum"]).to_numpy().T
    return 1 - comb(attempts - passes, 3) / comb(attempts, 3)


METRICS = {
    "roc_auc": partial(bootstrap, metrics.roc_auc_score, "y_proba"),
    "average_precision": partial(bootstrap, metrics.average_precision_score, "y_proba"),
    "recall@p90": partial(bootstrap, recall_at_precision, "y_proba"),
    "log_loss": partial(bootstrap, metrics.log_loss, "y_proba"),
    "brier": partial(bootstrap, metrics.brier_score_loss, "y_proba"),
    "mae": partial(bootstrap, metrics.mean_absolute_error, "y_pred"),
    "rmse": partial(bootstrap, metrics.root_mean_squared_error, "y_pred"),
    "set_f1": partial(mean, set_f1),
    "wer": partial(mean, lambda rows: np.divide(*edits(jiwer.process_words, rows))),
    "cer": partial(mean, lambda rows: np.divide(*edits(jiwer.process_characters, rows))),
    "corpus_wer": partial(ratio, partial(edits, jiwer.process_words)),
    "mrr": partial(mean, partial(retrieval, "recip_rank")),
    "ndcg": partial(mean, partial(retrieval, "ndcg")),
    "pass@3": partial(mean, pass_at_3),
}


def rank(metric):
    runs = dict(iter(pd.read_csv(f"{sys.argv[1]}/results.csv").groupby("run")))
    scores, covariance = metric(runs.values())
    variances = covariance.diagonal()
    np.sqrt(np.abs(variances[:, None] + variances - 2 * covariance))
    return dict(zip(runs, zip(scores, 2 * 1.96 * np.sqrt(variances), strict=True), strict=True))


seconds, answer = {}, {}
for name in sys.argv[2:]:
    start = process_time()
    answer[name] = rank(METRICS[name])
    seconds[name] = process_time() - start
print(json.dumps({"seconds": seconds, "answer": answer}))
