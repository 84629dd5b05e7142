"""One line of the benchmark's table, and the checks that both of its sides did the same work."""

from dataclasses import dataclass
from math import isclose

from tests.benchmarks.bench import TRIAGE
from tests.benchmarks.measure import FailedError, Measure, answering, shown


@dataclass(frozen=True)
class Line:
    work: str
    beside: str
    ours: Measure
    theirs: Measure
    checked: str
    faster: float = 0  # the targets
    within: float = 0
    memory: float = 0
    lag: float = 0
    step: str = ""

    def cells(self):
        ours, theirs = self.ours.seconds[self.step], self.theirs.seconds[self.step]
        memory, time = self.ours.megabytes / self.theirs.megabytes, f"{ours / theirs:.2f}x the time"
        aims = [
            (self.faster, f"{theirs / ours:.1f}x", f"{self.faster:g}x", theirs >= self.faster * ours),
            (self.within, time, f"within {self.within:g}x", ours <= self.within * theirs),
            (self.memory, f"{memory:.2f} of the memory", f"{self.memory:g} of the memory", memory <= self.memory),
            (self.lag, time, f"under {self.lag * 1000:.0f} ms", ours <= self.lag),
        ]
        aims = [aim for aim in aims if aim[0]] or [(0, time, "none", True)]
        _, ratios, targets, met = zip(*aims, strict=True)
        figures = shown(self.ours, self.step), shown(self.theirs, self.step), ", ".join(ratios), ", ".join(targets)
        return self.work, self.beside, *figures, "yes" if all(met) else "**no**", self.checked


def same(what, agree):
    if not agree:
        raise FailedError(f"the two sides differ in their {what}")
    return f"same {what}"


def same_board(ours, theirs, intervals=True):
    """Intervals may differ by a twentieth of their width, since the small-sample corrections are not the same."""

    def agree(run, other):
        slack = (run["high"] - run["low"]) / 20
        ends = not intervals or all(isclose(run[end], other[end], abs_tol=slack) for end in ("low", "high"))
        return ends and isclose(run["score"], other["score"], abs_tol=1e-9) and run["rank"] == other["rank"]

    runs = {run["run"]: run for run in ours["runs"]}
    agreed = runs.keys() == theirs.keys() and all(agree(run, theirs[name]) for name, run in runs.items())
    return same("scores, intervals and ranks" if intervals else "scores and ranks", agreed)


def rank(bench, workspace):
    return answering(TRIAGE, "rank", "--json", "-w", workspace, **bench.isolated)
