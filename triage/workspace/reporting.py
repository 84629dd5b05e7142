"""All that a report says, gathered once for any format."""

from typing import Unpack

from msgspec import Struct

from triage.workspace.aim import Scope
from triage.workspace.conflicts import Conflict, Conflicting
from triage.workspace.diffs import Diff, Diffing
from triage.workspace.holdout import Holding, HoldoutStatus
from triage.workspace.issues import Issue, Issues
from triage.workspace.rankings import Ranking, Rankings
from triage.workspace.trail import LogLine

_REPORTED = frozenset(
    {
        "decide",
        "quarantine",
        "restore",
        "correct",
        "add",
        "override",
        "field",
        "settle",
        "rescore",
        "retarget",
        "govern",
    }
)


class Report(Struct, frozen=True):
    name: str
    ranking: Ranking
    other_lenses: list[Ranking]
    conflicts: list[Conflict]
    noise: int
    diff: Diff | None
    decisions: list[LogLine]  # between the two revisions of the diff
    open_issues: list[Issue]  # for the draft only
    holdout: HoldoutStatus | None


class Reporting(Rankings, Conflicting, Diffing, Issues, Holding):
    def report(self, since: str = "", **scope: Unpack[Scope]) -> Report:
        """`since` is the revision to compare with: by default the release before, or else the original."""
        aim, revisions = self._aim(**scope), self.revisions()
        snapshot, draft = aim.snapshot, aim.snapshot.revision == "draft"
        place = revisions.index(snapshot.revision) if snapshot.revision in revisions else 0
        since = since or (revisions[place - 1] if place else "")
        start = self._snapshot(since).state.length if since not in ("", "original") else 0
        lines = self.log(start=start, stop=None if draft else snapshot.state.length) if since else []
        decisions = [
            line
            for line in lines
            if line.kind in _REPORTED and not (line.undone if draft else line.id in snapshot.state.undone)
        ]
        diff = (
            self.diff(since, snapshot.revision, aim.lens.name, aim.where, scope.get("metric", ""))
            if since and snapshot.runs
            else None
        )
        moved = diff and (diff.population_changed or any(run.before != run.after for run in diff.runs))
        others = [*snapshot.state.lenses, *["holdout"] * bool(snapshot.boundary.held.any() and not aim.where)]
        found = None if aim.lens.holdout else self.conflicts(**scope)
        return Report(
            self.name,
            self.rank(**scope),
            [
                self.rank(lens=name, revision=snapshot.revision, where=aim.where)
                for name in others
                if name != aim.lens.name
            ],
            found.conflicts if found else [],
            found.noise if found else 0,
            diff if moved or since != "original" else None,
            decisions,
            self.issues() if draft else [],
            self.holdout() if draft and snapshot.state.moves else None,
        )
