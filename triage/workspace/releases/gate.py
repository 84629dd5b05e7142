"""The check that a candidate must pass against a baseline."""

from typing import Literal, Unpack

import numpy as np

from triage.analysis.comparison import compare_pair
from triage.analysis.ranking import FULL_COVERAGE
from triage.errors import TriageError
from triage.text import count, listed
from triage.workspace.aiming.aim import Aiming, Scope, aim_at
from triage.workspace.aiming.comparing import two_lines, verdict, winner_of
from triage.workspace.basis import Basis, fields_of
from triage.workspace.revisions.snapshot import Snapshot


class Check(Basis, frozen=True, kw_only=True):
    """The gap is the candidate's score less the baseline's."""

    baseline: str
    candidate: str
    passed: bool
    status: Literal["pass", "undecided", "fail"]  # an undecided drop passes
    failures: list[str]
    sentence: str
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    detectable: float | None
    shared: int
    fixtures: list[str]  # that the baseline passed and the candidate does not


class Gate(Aiming):
    def check(
        self,
        baseline: str,
        candidate: str,
        max_drop: float | None = None,
        allow_partial: bool = False,
        **scope: Unpack[Scope],
    ) -> Check:
        """`max_drop` is in the metric's own units: 0.02 is two points of a pass rate."""
        aim = self._aim(baseline, candidate, **scope)
        new, old = two_lines(aim, candidate, baseline)
        snapshot, basis = aim.snapshot, aim.basis
        if max_drop is not None and (not max_drop >= 0 or (basis.rate and max_drop > 1)):
            raise TriageError(
                "Give --max-drop in the metric's own units, and not below 0: two points of a rate are 0.02."
            )
        names, gap = (snapshot.names[new], snapshot.names[old]), compare_pair(aim.sample, new, old)
        drop = -(gap.gap or 0) * aim.sample.direction
        failures = [f"It breaks the limit {limit}." for limit in aim.broken[new]]
        if winner_of(aim, names, gap) == names[1]:
            failures.append(f"It is worse than the baseline by {basis.figure(drop)}, beyond noise.")
        if max_drop is not None and drop > max_drop + 1e-12:
            failures.append(f"It drops {basis.figure(drop, 2)}, and at most {basis.figure(max_drop, 2)} is allowed.")
        expected = int(np.count_nonzero(aim.sample.scored[old] & np.broadcast_to(aim.eligible, aim.raw.shape)[new]))
        if not gap.shared or (not allow_partial and (aim.partial[new] or gap.shared < FULL_COVERAGE * expected)):
            failures.append(
                f"It is partial, with {count(int(aim.covered[new]), 'scored case')} and {gap.shared:,} of the "
                f"baseline's {expected:,}. --allow-partial accepts that."
            )
        if fixtures := _lost_fixtures(snapshot, old, new, allow_partial):
            failures.append(
                f"It does not pass {count(len(fixtures), 'fixture')} that the baseline passed: {listed(fixtures)}."
            )
        sentence = verdict(aim, names, gap)
        if aim.partial[old]:
            sentence += f" The baseline is partial, so this rests on {count(gap.shared, 'case')}."
        return Check(
            **fields_of(basis),
            **{name: getattr(gap, name) for name in ("gap", "low", "high", "p", "detectable", "shared")},
            baseline=names[1],
            candidate=names[0],
            passed=not failures,
            status="fail" if failures else "undecided" if drop > 1e-12 else "pass",
            failures=failures,
            sentence=sentence,
            fixtures=fixtures,
        )


def _lost_fixtures(snapshot: Snapshot, baseline: int, candidate: int, allow_partial: bool) -> list[str]:
    """Whatever the lens or filter: a fixture is a promise about one case."""
    plain = aim_at(snapshot, "overall")
    passed = snapshot.marked(snapshot.state.fixtures) & plain.sample.scored[baseline] & ~plain.failed[baseline]
    missing = np.isnan(plain.raw[candidate]) & (not allow_partial)
    return snapshot.cases.ids_of(np.flatnonzero(passed & plain.population & (plain.failed[candidate] | missing)))
