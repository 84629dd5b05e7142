"""Every documented call of the API, one after another on one `Workspace`. Prints the time of each."""

import json
import sys
from collections import Counter
from pathlib import Path

from tests.benchmarks.commands import (
    LAST_RUN,
    QUEUES,
    QUEUES_OF_CHANGES,
    QUEUES_OF_GRADES,
    QUEUES_OF_ONE_RUN,
    QUEUES_OF_TWO_RUNS,
    SEALED_CASE,
)
from tests.benchmarks.peers.clock import now
from triage import Decision, Lens, View, Workspace

CASE, WHY = "c0000002", "why"


class Timed:
    def __init__(self, path):
        self._workspace, self._calls, self.seconds = Workspace(path), Counter(), {}

    def __getattr__(self, name):
        def call(*arguments, **named):
            start = now()
            answer = getattr(self._workspace, name)(*arguments, **named)
            self._calls[name] += 1
            queue = "".join(f" of {one.queue}" for one in arguments if isinstance(one, View))
            self.seconds[f"{name} #{self._calls[name]}".removesuffix(" #1") + queue] = now() - start
            return answer

        return call


def look(ws):
    ws.overview()
    ws.rank()
    ws.rank(where="topic=t1")
    ws.rank(metric="macro_f1")
    ws.conflicts()
    ws.compare("run1", "run2", limit=100)
    ws.pin_baseline("run1")
    ws.since()
    for queue in QUEUES_OF_CHANGES:
        ws.select(View(queue))
    ws.slices("run2")
    ws.slice_grid()
    ws.confusion("run2")
    ws.add_tag_rule("says-a", "output=A topic=t1")
    for pattern in ws.patterns("run2").patterns[:1]:  # a small input may show none
        ws.tag_pattern(pattern, "says-a")
    ws.patterns("run2", "run1")
    ws.remove_tag_rules("says-a")
    if ws.overview().has_probabilities:
        ws.trade_off("A")
        ws.rank(metric="roc_auc")
        ws.rank(lens=Lens("wary", threshold="A:0.15"))
    ws.show(CASE)
    ws.embed("words")
    ws.label([case.case_id for case in ws.more_like(View(like=(CASE,))).cases], "alike")
    ws.more_like(View(runs=("run1",), like=(CASE,), like_outputs=True))
    ws.cases(where="abc", limit=50)
    ws.cases("failures", limit=50)
    for queue in QUEUES:
        ws.page(ws.queue(View(queue)), 0, 50)
    for runs, queues in ((("run1",), QUEUES_OF_ONE_RUN), (("run1", "run2"), QUEUES_OF_TWO_RUNS)):
        for queue in queues:
            ws.page(ws.queue(View(queue, runs)), 0, 50)
    ws.listing(View("failures"), 50)
    ws.fault_rate()
    ws.save_view("mine", View("all", sort="customer"))
    ws.views()
    ws.remove_view("mine")
    ws.sql("select run, avg(score) from results group by run")
    ws.export("cases.parquet")


def decide(ws, source):
    ws.issue(CASE, WHY)
    ws.quarantine(CASE, WHY)
    ws.restore(CASE, WHY)
    ws.correct(CASE, "A", WHY)
    ws.export("corrected.csv", own_columns=True)
    ws.grade(CASE, "fail", run="run1")
    ws.grading()
    ws.start_audit(("run1", "run2"))
    ws.import_grades("grade", source / "grades.csv", random=True)
    ws.audit()
    for queue in QUEUES_OF_GRADES:
        ws.page(ws.queue(View(queue)), 0, 50)
    ws.check("run1", "run2", allow_partial=True, audited=True)
    ws.export_grades("graded.csv")
    ws.notes()
    ws.rank()
    ws.undo()
    ws.redo()
    ws.decide([Decision("tag", CASE, "odd")])
    ws.tags()
    ws.rename_tag("odd", "strange")
    ws.apply(source / "decisions.csv", WHY)
    proposals = [ws.quarantine(case, WHY, propose=True).id for case in ("c0000003", "c0000004")]
    ws.issues()
    ws.accept(proposals[0])
    ws.reject(proposals[1])
    ws.log(start=-50)


def aim(ws, source):
    careful = Lens("careful", weights=("topic=t0:500",))
    ws.preview_lens(careful)
    ws.save_lens(careful, WHY)
    ws.lenses()
    ws.lens("careful")
    ws.use_lens("careful", WHY)
    ws.mix_of(source / "new_cases.csv", ("topic",))
    ws.prefer(ws.sql(LAST_RUN).rows[0][0], "run0", WHY)
    for proposal in ws.preferences().proposals[:1]:
        ws.adopt(proposal)
    ws.remove_lens("careful", WHY)


def release(ws):
    ws.diff("original")
    ws.report()
    ws.check("run1", "run2", allow_partial=True)
    ws.describe({"motivation": WHY})
    ws.datasheet()
    ws.release(WHY)
    ws.releases()
    ws.revisions()


def hold_out(ws, source):
    ws.split(0.2, WHY, "fixed")
    ws.holdout()
    ws.page(ws.queue(View("holdout")), 0, 50)
    ((sealed,),) = ws.sql(SEALED_CASE).rows
    ws.preview_promotion(sealed)
    ws.reveal(sealed, WHY)
    ws.promote(sealed, WHY)
    ws.fixtures()
    ws.export_fixtures("fixtures")
    ws.export_holdout("sealed.jsonl", WHY)
    ws.leaks()
    ws.leaks(source / "new_cases.csv")
    ws.replenish(source / "new_cases.csv", WHY, groups=10)


def maintain(ws, source):
    ws.import_(source / "rerun.csv", yes=True)
    ws.runs()
    ws.rename_run("rerun", "second")
    ws.change_runs("remove", ["second"])
    ws.metrics()
    ws.set_metric("score", pass_mark=0.6)
    ws.policy()
    ws.set_policy({"inclusion": "risk=low"})
    ws.scorers()
    ws.set_scorer("exact", WHY)
    ws.mentions("c0000005")
    ws.redact("c0000005", WHY, yes=True)
    ws.verify()


def call_each(path, source):
    ws = Timed(path)
    look(ws)
    decide(ws, source)
    aim(ws, source)
    release(ws)
    hold_out(ws, source)
    maintain(ws, source)
    return ws.seconds


if __name__ == "__main__":
    print(json.dumps({"seconds": call_each(*map(Path, sys.argv[1:])), "answer": None}))
