"""Write the synthetic demo data: python sample_data/generate.py [FOLDER]"""

import argparse
import csv
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from messages import Task, production_rows, read_tasks, thumb_typed
from replies import PROMPTS, graded_rows, prompt_rows, reply_rows

SEED = 1

LENSES = [
    {
        "name": "risk-weighted",
        "weights": [{"where": "risk=high", "factor": 10}],
        "reason": "Misrouting fraud or an account takeover costs about ten times as much as any other mistake.",
    }
]


@dataclass(frozen=True)
class Case:
    case_id: str
    group: str
    role: str
    text: str
    source: str
    plan: str
    note: str
    task: Task

    @property
    def label(self) -> str:
        return self.task.lookalike if self.note == "wrong-label" else self.task.intent

    @property
    def stratum(self) -> tuple[str, bool, str]:
        return self.role, self.task.risk == "high", self.source


@dataclass(frozen=True)
class Run:
    name: str
    # Exact counts for each of STRATA, on top of the misses on wrong labels and ambiguous cases.
    mistakes: tuple[int, ...]
    # Which of the ambiguous cases it reads the other way.
    other_readings: tuple[int, ...]
    latency_ms: int
    stall_rate: float
    cost_usd: float


STRATA = [
    (role, high_risk, source)
    for role in ("diagnostic", "holdout")
    for high_risk in (True, False)
    for source in ("curated", "mobile")
]

RUNS = [
    Run("atlas", (17, 5, 0, 0, 4, 1, 2, 1), (0, 3), 420, 0.01, 0.0021),
    Run("birch", (0, 0, 23, 18, 0, 0, 7, 4), (1, 2, 4), 610, 0.10, 0.0034),
    Run("cedar", (3, 8, 5, 48, 0, 1, 3, 11), (0, 2), 350, 0.01, 0.0016),
    Run("dune", (11, 0, 68, 7, 2, 0, 16, 1), (1, 3, 4), 290, 0.01, 0.0009),
    Run("elm", (14, 5, 92, 38, 3, 1, 19, 8), (0, 1, 2), 120, 0.01, 0.0002),
]


def make_cases(role: str, numbers: list[int], rng: Random) -> list[Case]:
    """The cases of one phrase bank. Each task takes its number off `numbers`."""
    cases = []
    for position, task in enumerate(read_tasks(role)):
        group = f"t-{numbers.pop():04d}"
        plan = rng.choice(["basic", "basic", "plus", "premium"])
        # A task's last two wordings are casual; on average one of them is retyped.
        mobile = rng.sample(task.wordings[-2:], (1, 1, 2, 1, 0)[position % 5])
        for letter, wording in zip(rng.sample("abcde", 5), task.wordings, strict=True):
            text, source = (
                (thumb_typed(wording.text, rng), "mobile") if wording in mobile else (wording.text, "curated")
            )
            cases.append(Case(f"{group}-{letter}", group, role, text, source, plan, wording.note, task))
    return sorted(cases, key=lambda case: case.case_id)


def pick_mistakes(run: Run, cases: list[Case], difficulty: dict[str, float], rng: Random) -> set[str]:
    """Ordinary mistakes gather in hard tasks. High-risk ones are spread out, as a blind spot's would be."""
    weakness = {group: shared + rng.random() for group, shared in difficulty.items()}
    missed: set[str] = set()
    per_group: Counter[str] = Counter()
    for stratum, count in zip(STRATA, run.mistakes, strict=True):
        pool = [case for case in cases if case.stratum == stratum and not case.note]
        odds = {case.case_id: weakness[case.group] + 0.5 * rng.random() for case in pool}
        for _ in range(count):
            case = max(pool, key=lambda c: odds[c.case_id] - (per_group[c.group] if c.task.risk == "high" else 0))
            pool.remove(case)
            missed.add(case.case_id)
            per_group[case.group] += 1
    return missed


def result_rows(cases: list[Case], rng: Random) -> list[dict[str, str]]:
    difficulty = {case.group: 0.6 * rng.random() for case in cases}
    ambiguous = [case.case_id for case in cases if case.note == "ambiguous"]
    rows = []
    for run in RUNS:
        missed = pick_mistakes(run, cases, difficulty, rng) | {ambiguous[index] for index in run.other_readings}
        for case in cases:
            output = case.task.lookalike if case.case_id in missed else case.task.intent
            size = 0.8 + len(case.text) / 250
            stall = rng.uniform(4, 8) if rng.random() < run.stall_rate else 1
            rows.append(
                {
                    "case_id": case.case_id,
                    "run": run.name,
                    "output": output,
                    "score": str(int(output == case.label)),
                    "latency_ms": f"{run.latency_ms * size * stall * rng.uniform(0.75, 1.25):.0f}",
                    "cost_usd": f"{run.cost_usd * size:.5f}",
                }
            )
    return rows


def case_rows(cases: list[Case], known: list[Case]) -> list[dict[str, str]]:
    parents = {case.note.replace("name=", "parent="): case.case_id for case in known if case.note.startswith("name=")}
    return [
        {
            "case_id": case.case_id,
            "input": case.text,
            "label": case.label,
            "group": case.group,
            "parents": parents[case.note] if case.note.startswith("parent=") else "",
            "role": case.role,
            "risk": case.task.risk,
            "source": case.source,
            "plan": case.plan,
        }
        for case in cases
    ]


def write_csv(path: Path, rows: list[dict[str, str]], without: str = "") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        columns = [column for column in rows[0] if column != without]
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def generate(folder: Path) -> None:
    rng = Random(SEED)
    numbers = rng.sample(range(1, 1000), 999)
    cases = make_cases("diagnostic", numbers, rng) + make_cases("holdout", numbers, rng)
    candidates = make_cases("candidates", numbers, rng)
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "cases.csv", case_rows(cases, cases))
    write_csv(folder / "candidates.csv", case_rows(candidates, cases), without="role")
    write_csv(folder / "results.csv", result_rows(cases, rng))
    write_csv(folder / "production.csv", production_rows(rng))
    write_csv(folder / "replies.csv", replies := reply_rows())
    write_csv(folder / "reply-grades.csv", graded_rows(replies))
    for version in PROMPTS:
        write_csv(folder / f"prompt-{version}.csv", prompt_rows(version))
    (folder / "lenses.json").write_text(json.dumps(LENSES, indent=2) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the synthetic demo data.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    generate(parser.parse_args().folder)
