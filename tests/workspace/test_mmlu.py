"""The published figures of MMLU-Redux."""

import csv

import pytest

from tests.workspace.lifecycle import board

OPUS, LLAMA = "anthropic_claude-3-opus-20240229", "meta_llama-3.1-405b-instruct-turbo"
KNOWN = {
    "anthropic_claude-3-5-sonnet-20240620": (2754, 2668),
    "openai_gpt-4o-2024-05-13": (2718, 2636),
    OPUS: (2698, 2617),
    LLAMA: (2694, 2620),
    "google_gemini-1.5-pro-001": (2650, 2584),
    "mistralai_mistral-large-2407": (2609, 2530),
}
BEFORE = {run: (before, 3200) for run, (before, _) in KNOWN.items()}
AFTER = {run: (after, 3030) for run, (_, after) in KNOWN.items()}


def test_the_decisions_of_mmlu_redux(mmlu, real_data, cli):
    def known(revision):
        return {run: found for run, found in board(mmlu, revision=revision).items() if run in KNOWN}

    def read(name):
        with (real_data / "mmlu_redux" / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    mmlu.release("as published")
    cli("apply", real_data / "mmlu_redux/decisions.csv")
    assert (known("draft"), known("r1"), known("original")) == (AFTER, BEFORE, BEFORE)

    decisions = {row["case_id"]: row for row in read("decisions.csv")}
    points = dict.fromkeys(board(mmlu), 0)
    for row in read("results.csv"):
        decision = decisions.get(row["case_id"])
        points[row["model"]] += row["prediction"] == decision["value"] != "" if decision else int(row["score"])
    assert board(mmlu) == {run: (total, 3030) for run, total in points.items()}

    diff = mmlu.diff("r1")
    assert [(turn.runs, turn.supported, turn.cause) for turn in diff.reversals] == [((OPUS, LLAMA), False, "noise")]
    assert [one.labels + one.quarantined for one in diff.runs] == pytest.approx([r.after - r.before for r in diff.runs])
    assert diff.notes == []

    mmlu.release("after the audit")
    cli("undo")
    assert (known("draft"), known("r2")) == (BEFORE, AFTER)
