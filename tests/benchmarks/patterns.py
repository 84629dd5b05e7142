"""Patterns, topics and likeness. Prints the figures of docs/patterns.md.

TRIAGE_REAL_DATA=FOLDER python tests/benchmarks/patterns.py speed|shuffled|topics|like [--size N] [--model NAME]
"""

import argparse
import csv
import json
import os
import random
import time
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from triage import View, Workspace
from triage.store.sentence_model import SentenceModel


def real(name):
    with (Path(os.environ["TRIAGE_REAL_DATA"]) / name).open(encoding="utf-8", newline="") as file:
        return [json.loads(line) for line in file] if name.endswith(".jsonl") else list(csv.DictReader(file))


def imported(folder, rows):
    folder.mkdir()
    (folder / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    Workspace(folder / ".triage", author="bench").import_(folder / "results.jsonl", yes=True)
    return Workspace(folder / ".triage", author="bench")


def cpu(work):
    start = time.process_time()
    return work(), time.process_time() - start


def speed(folder, given):
    """Solutions spliced from real ones, a twentieth of them with a planted phrase. Inputs are spliced questions."""
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    problems, rng = real("gsm8k_solutions/example_model_solutions.jsonl"), random.Random(0)
    lines = [line for one in problems for line in one["175b_finetuning"]["solution"].splitlines()[:-1]]
    sentences = [sentence for one in problems for sentence in one["question"].split(". ")]
    size = given.size or 100_000
    import scipy.sparse.csgraph  # noqa: F401  (neither side is timed importing)

    for count in (size // 4, size, size * 2):
        rows = [{"case_id": n, "output": "\n".join([*rng.choices(lines, k=4), "A: 1"])} for n in range(count)]
        for n, row in enumerate(rows):
            row["score"] = int(n % 20 > 0 and rng.random() > 0.2)
            row["output"] = "Let me guess instead. " * (n % 20 == 0) + row["output"]
        texts = [row["output"] for row in rows]
        peer = cpu(lambda: MiniBatchKMeans(20, random_state=0).fit(TfidfVectorizer().fit_transform(texts)))[1]  # noqa: B023
        rows = [row | {"input": ". ".join(rng.choices(sentences, k=3))} for row in rows]
        found, own = cpu(imported(folder / f"{count}", rows).patterns)
        rows = [row | {"score": 0} if "apples" in row["input"] else row for row in rows]
        with_topic, more = cpu(imported(folder / f"{count}-topic", rows).patterns)
        print(f"{count:,}: scikit-learn {peer:.2f} s; patterns {own:.2f} s; where a topic fails {more:.2f} s", end="; ")
        print(found.patterns[0].name, [one.name for one in with_topic.patterns], flush=True)


def mmlu_rows():
    cases = {case["case_id"]: case for case in real("mmlu_redux/cases.csv")}
    kept = {name: {key: case[key] for key in ("input", "label", "choices")} for name, case in cases.items()}
    return [row | kept[row["case_id"]] for row in real("mmlu_redux/results.csv")], cases


def shuffled(folder, given):
    """Each case takes the scores of another, in all its runs and repeats."""
    sets = {
        "mmlu": [row for row in mmlu_rows()[0] if "gemini" in row["model"] or "mistral" in row["model"]],
        "trivia": real("trivia_qa/results.csv"),
        "conala": [row | {"score": int(float(row["score"]) >= 2)} for row in real("conala/results.csv")],
        "tau": real("tau_airline/results.jsonl"),
    }
    for name, rows in sets.items():
        score = "score" if "score" in rows[0] else "reward"
        by_case = {}
        for row in rows:
            by_case.setdefault(row["case_id"], []).append(row)
        shown = []
        for seed in range(draws := given.size or 25):
            others = random.Random(seed).sample(list(by_case.values()), len(by_case))
            pairs = (pair for both in zip(by_case.values(), others, strict=True) for pair in zip(*both, strict=True))
            ws = imported(folder / f"{name}{seed}", [row | {score: other[score]} for row, other in pairs])
            found = ws.patterns().patterns
            has_pattern = any(one.searched for one in found)
            has_topic = any("input_topic" in one.lens for one in ws.conflicts().conflicts)
            shown.append([has_pattern, has_topic, has_pattern or has_topic, any(not one.searched for one in found)])
        print(
            f"{name}: of {draws}, with a searched pattern, a topic conflict, either, a plain fault:", *np.sum(shown, 0)
        )


def mmlu_subjects(cases):
    subjects = {}
    for name, case in cases.items():
        subjects.setdefault(case["subject"], []).append(name)
    return subjects


def topics(folder, given):
    """The order of the cases is the only chance in a topic, so each draw renames and shuffles them."""
    rows, cases = mmlu_rows()
    known, vector = {}, SentenceModel.vector
    SentenceModel.vector = lambda self, text: (
        known[text] if text in known else known.setdefault(text, vector(self, text))
    )
    for seed in range(given.size or 6):
        order = random.Random(seed).sample(list(cases), len(cases)) if seed else list(cases)
        names = {name: f"{place:04}" if seed else name for place, name in enumerate(order)}
        renamed = [row | {"case_id": names[row["case_id"]]} for row in rows]
        ws = imported(folder / f"{seed}", sorted(renamed, key=lambda row: row["case_id"]) if seed else rows)
        if given.model:
            print(f"Vectors: {cpu(partial(ws.embed, given.model))[1]:.0f} s", end="; ")
        print("first pattern:", ws.patterns("gemini-1.5-pro-001").patterns[0].name)
        wanted = {names[name] for name in mmlu_subjects(cases)["human_sexuality"]}
        for where in dict.fromkeys(conflict.lens for conflict in ws.conflicts().conflicts):
            inside = set(ws.queue(View(where=where)).ids())
            print(f"  {where}: F1 {2 * len(inside & wanted) / (len(inside) + len(wanted)):.3f}", flush=True)


def like(folder, given):
    """Of 50 suggestions from three examples, how many have their subject."""
    rows, cases = mmlu_rows()
    ws = imported(folder / "mmlu", rows)
    if given.model:
        ws.embed(given.model)
    for step in (50, 10, 1):
        hits = []
        for seed, members in product(range(draws := given.size or 3), mmlu_subjects(cases).values()):
            yes, no = random.Random(seed).sample(members, 3), []
            while len(yes) + len(no) < 53:
                for case in ws.queue(View(like=tuple(yes), unlike=tuple(no))).ids(0, step):
                    (yes if case in members else no).append(case)
            hits.append(len(yes) - 3)
        print(f"Answering {step} at a time: {np.mean(hits):.1f}", np.reshape(hits, (draws, -1)).mean(1), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=(parts := {part.__name__: part for part in (speed, shuffled, topics, like)}))
    parser.add_argument("--size", type=int, help="outputs, or draws")
    parser.add_argument("--model", help="a sentence model, for topics and like")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        parts[given.part](Path(scratch), given)
