"""Age a workspace: import an input's later files one by one, then make each row of its history an entry."""

import csv
import sys
from pathlib import Path

from triage import Workspace
from triage.log.entries import Reader, encode, new_entry
from triage.log.events import CasesDecided, Change, redactable


def change_of(row, keys):
    if row["action"] != "grade":
        return Change(row["action"], row["case_id"], redactable(row["value"]))
    passed = row["value"] == "pass"
    return Change("grade", row["case_id"], run=keys[row["run"]], name="score", score=float(passed), passed=passed)


def append(table, workspace):
    """Written here, to do without a sync to disk for each."""
    log = workspace / "decisions.jsonl"
    entry = Reader(set()).checked(log.read_bytes().splitlines()[-1])
    keys = {run.name: run.key for run in entry.event.runs}
    with table.open() as rows, log.open("ab") as file:
        for row in csv.DictReader(rows):
            entry = new_entry(CasesDecided((change_of(row, keys),)), "read in review", entry.author, (entry.id,))
            file.write(encode(entry))


if __name__ == "__main__":
    source, workspace = map(Path, sys.argv[1:])
    opened = Workspace(workspace)
    for later in sorted(source.glob("later*")):
        opened.import_(later, yes=True)
    if (source / "history.csv").exists():
        append(source / "history.csv", workspace)
