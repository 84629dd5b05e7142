"""Where one lens orders two runs one way, and a slice, lens, revision or preference the other."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
from msgspec import Struct
from msgspec.structs import replace as changed

from triage.analysis.attribution import break_even_weight
from triage.analysis.comparison import compare_pair
from triage.analysis.findings import Finding, Reversal, slice_rows
from triage.analysis.reversals import search_reversals
from triage.analysis.sample import ALPHA, Sample, known
from triage.errors import TriageError, UnknownNameError
from triage.model import View
from triage.text import count, listed
from triage.workspace.aim import Aim, Scope, lenses_of, view_of
from triage.workspace.basis import Basis, chance, fields_of
from triage.workspace.causes import NEXT_STEPS, Cause, Reason, deciding_rows, hidden_causes, lens_causes
from triage.workspace.comparing import Comparing, Contribution, agrees, heaviest, swing
from triage.workspace.facets import facets_of, filter_for
from triage.workspace.filters import both
from triage.workspace.rules import parse_limit

Kind = Literal["slice", "lens", "metric", "revision", "limit", "preference"]
EXPLAINED = 40  # conflicts of one kind that get evidence worked out case by case
CONTRIBUTIONS = 20
LATEST_RELEASES = 3


class Conflict(Struct, frozen=True, kw_only=True):
    runs: tuple[str, str]  # ahead on the first lens, then ahead here
    lens: str  # the lens, slice, metric or revision under which they change places
    kind: Kind
    supported: bool
    cause: Cause
    causes: list[Cause]
    sentence: str
    evidence: str
    next_step: str
    base_gap: float | None
    gap: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    adjusted_p: float | None = None
    cases: int = 0
    deciding: int = 0
    contributions: list[Contribution] = []  # of the heaviest deciding cases; `view` has them all
    exact: bool = True
    reversals: list[tuple[str, str]] = []  # every pair in this finding
    view: View


class Conflicts(Basis, frozen=True, kw_only=True):
    conflicts: list[Conflict]
    comparisons: int
    noise: int  # reversals that chance could explain
    within_noise: list[Conflict]  # the strongest of them
    complete: bool  # false where the search was cut short to bound the work


class Conflicting(Comparing):
    def conflicts(self, **scope: Unpack[Scope]) -> Conflicts:
        """Supported conflicts, strongest first, then those that the user's own lenses and decisions make."""
        aim, state = self._aim(**scope), self._state()
        if aim.lens.holdout:
            raise TriageError("Holdout cases take no part in the search for conflicts. Use `triage compare` on it.")
        found = aim.snapshot.memory.get(
            (aim.lens, aim.where, len(state.releases)), lambda: _Search(aim, list(self._alternatives(aim))).report()
        )
        wishes = [(wish.winner, wish.loser) for wish in state.preferences.values()]
        return changed(
            found, conflicts=sorted([*found.conflicts, *_violations(aim, wishes)], key=lambda one: not one.supported)
        )

    def _alternatives(self, aim: Aim) -> Iterator[tuple[Kind, Aim]]:
        snapshot, state = aim.snapshot, self._state()
        decided = state.quarantined or state.corrections or state.overrides or state.scorers or state.fields
        revisions = [*(["original"] if decided else []), *self.revisions()[1:-1][-LATEST_RELEASES:], "draft"]
        scores = [metric.name for metric in snapshot.corpus.metrics.values() if metric.kind == "score"]
        scopes: list[tuple[Kind, Scope]] = [
            *(
                ("lens", Scope(lens=lens))
                for lens in lenses_of(snapshot).values()
                if lens != aim.lens and not lens.holdout
            ),
            *(("metric", Scope(metric=name)) for name in scores if name != aim.metric.name),
            *(("revision", Scope(revision=name)) for name in revisions if name != snapshot.revision),
        ]
        for kind, scope in scopes:
            # A lens can name a metric or field that another revision never had.
            with suppress(UnknownNameError):
                yield kind, self._aim(**(Scope(lens=aim.lens, revision=snapshot.revision, where=aim.where) | scope))


class _Search:
    def __init__(self, aim: Aim, others: list[tuple[Kind, Aim]]) -> None:
        self.aim, self.others, self.names = aim, others, aim.snapshot.names
        self.facets = facets_of(aim.snapshot) if aim.ranked.sum() > 1 else []

    def report(self) -> Conflicts:
        aim = self.aim
        found = search_reversals(
            aim.sample, self.facets, [self._aligned(other) for _, other in self.others], aim.ranked
        )
        conflicts: list[Conflict] = []
        folded, seen = [], set()
        for reversal in found.others:
            kind, _ = self.others[int(reversal.where)]  # type: ignore[arg-type]
            same_story = (kind, reversal.leader, reversal.challenger, reversal.gap, reversal.cases)
            if kind == "metric" and not reversal.supported:
                folded.append(self._elsewhere(reversal, explain=False))
            elif kind != "revision" or same_story not in seen:
                seen.add(same_story)
                conflicts.append(self._elsewhere(reversal, explain=len(conflicts) < EXPLAINED))
        conflicts += self._disqualifications()
        conflicts += [self._finding(finding, place < EXPLAINED) for place, finding in enumerate(found.findings)]
        noise = [self._finding(Finding(one.leader, True, one.where, (one,)), False) for one in found.strongest_noise]  # type: ignore[arg-type]
        return Conflicts(
            **fields_of(aim.basis),
            conflicts=conflicts,
            comparisons=found.comparisons,
            noise=found.noise + len(folded),
            within_noise=[*folded, *noise],
            complete=found.complete and not found.untested,
        )

    def _aligned(self, other: Aim) -> Sample:
        """Another aim's sample with the runs of this one. A run that is partial there is not compared."""
        lines = np.array([other.snapshot.lines.get(run.key, -1) for run in self.aim.snapshot.runs], int)
        usable = np.append(~other.partial, False)[lines]
        if usable.all() and other.snapshot.runs == self.aim.snapshot.runs:
            return other.sample
        if not usable.any():
            return Sample(np.full((len(lines), 1), np.nan), np.ones(1))
        sample = other.sample.take(runs=lines)
        return replace(sample, scores=np.where(usable[:, None], sample.scores, np.nan))

    def _view(self, reversal: Reversal, **changes: object) -> View:
        aim, runs = self.aim, (self.names[reversal.leader], self.names[reversal.challenger])
        return changed(view_of(aim, "deciding", runs), **changes)

    def _finding(self, finding: Finding, explain: bool) -> Conflict:
        aim, first, basis = self.aim, finding.reversals[0], self.aim.basis
        where = " ".join(filter_for(self.facets[facet], code) for facet, code in finding.where)
        leader, challenger = self.names[first.leader], self.names[first.challenger]
        lead, gap = basis.signed(first.base_gap), basis.signed(first.gap)
        sentence = f"{leader} leads {challenger} {_on(basis.title)} ({lead}) and trails on {where} ({gap})"
        if more := len(finding.reversals) - 1:
            sentence += (
                f", behind {count(more, 'more run')} too"
                if finding.sinks
                else f", as {'does' if more == 1 else 'do'} {count(more, 'more run')}"
            )
        view = self._view(first, where=both(aim.where, where))
        reasons = [Reason("data", f"The slice has {count(first.cases, 'case')}")]
        if not explain:
            return self._conflict("slice", where, sentence, finding.reversals, reasons, view)
        inside = np.zeros(aim.snapshot.size, bool)
        inside[slice_rows(aim.sample, self.facets, finding.where)] = True
        if factor := break_even_weight(aim.sample, first.leader, first.challenger, inside):
            reasons = [Reason("data", f"The order turns when these {count(first.cases, 'case')} weigh {factor:.3g}")]
        return self._explained(
            "slice", where, sentence, finding.reversals, reasons, view, aim, aim.sample.within(inside)
        )

    def _elsewhere(self, reversal: Reversal, explain: bool) -> Conflict:
        aim, (kind, other) = self.aim, self.others[int(reversal.where)]  # type: ignore[arg-type]
        name = {"lens": other.lens.name, "metric": other.metric.name}.get(kind, other.snapshot.revision)
        leader, challenger = self.names[reversal.leader], self.names[reversal.challenger]
        here = f"in {aim.snapshot.revision}" if kind == "revision" else _on(aim.basis.title)
        there = f"in {name}" if kind == "revision" else _on(name)
        sentence = (
            f"{leader} leads {challenger} {here} ({aim.basis.signed(reversal.base_gap)}) "
            f"and trails {there} ({other.basis.signed(reversal.gap)})"
        )
        if kind == "revision":
            view = self._view(reversal, queue="swing", against=name, reviewed=True)
            same_cases = np.count_nonzero(aim.snapshot.diagnostic) == np.count_nonzero(other.snapshot.diagnostic)
            reasons = [
                Reason("labels", "Corrections and quarantines differ")
                if same_cases
                else Reason("data", "The cases differ")
            ]
            conflict = self._conflict(kind, name, sentence, [reversal], reasons, view)
            if not explain:
                return conflict
            parts, _ = swing(aim, other, (leader, challenger))
            return changed(conflict, contributions=heaviest(aim, parts, CONTRIBUTIONS), exact=aim.sample.exact)
        view = view_of(other, "deciding", (leader, challenger))
        reasons = lens_causes(aim, other, reversal.leader, reversal.challenger)
        if not explain:
            return self._conflict(kind, name, sentence, [reversal], reasons, view)
        return self._explained(kind, name, sentence, [reversal], reasons, view, other, other.sample)

    def _explained(
        self,
        kind: Kind,
        name: str,
        sentence: str,
        reversals: Sequence[Reversal],
        reasons: list[Reason],
        view: View,
        aim: Aim,
        sample: Sample,
    ) -> Conflict:
        first = reversals[0]
        rows, parts = deciding_rows(aim, sample, first.leader, first.challenger)
        hidden, stands = hidden_causes(aim, sample, first.leader, first.challenger, parts)
        # A lens's own definition is a cause whatever else is; a slice is one only if the reversal outlasts the others.
        reasons = [*hidden, *reasons * stands] if kind == "slice" else [*reasons, *hidden]
        reasons[0] = Reason(
            reasons[0].cause,
            f"{reasons[0].evidence}. {count(len(rows), 'case')} {'decides' if len(rows) == 1 else 'decide'} it",
        )
        shown = rows[:CONTRIBUTIONS]
        listing = [
            Contribution(*pair) for pair in zip(aim.snapshot.cases.ids_of(shown), parts[shown].tolist(), strict=True)
        ]
        conflict = self._conflict(kind, name, sentence, reversals, reasons, view)
        return changed(conflict, deciding=len(rows), contributions=listing, exact=sample.exact)

    def _conflict(
        self, kind: Kind, name: str, sentence: str, reversals: Sequence[Reversal], reasons: list[Reason], view: View
    ) -> Conflict:
        first, pairs = reversals[0], [(self.names[one.leader], self.names[one.challenger]) for one in reversals]
        if not first.supported:
            searched = " before correcting for the search" * bool(first.p is not None and first.p <= ALPHA)
            reasons = [
                Reason("noise", f"Chance could explain it ({chance(first.p)}{searched})"),
                *reasons * (kind != "slice"),
            ]
        figures = {
            name: getattr(first, name) for name in ("base_gap", "gap", "low", "high", "p", "adjusted_p", "cases")
        }
        return Conflict(
            runs=pairs[0],
            lens=name,
            kind=kind,
            supported=first.supported,
            sentence=sentence + ".",
            reversals=pairs,
            view=view,
            **figures,
            **_told(reasons),
        )

    def _disqualifications(self) -> Iterator[Conflict]:
        aim = self.aim
        for _, other in (pair for pair in self.others if pair[0] == "lens" and pair[1].lens.limits):
            for place, line in enumerate(aim.order):
                below = next((lower for lower in aim.order[place + 1 :] if other.ranked[lower]), None)
                if aim.ranked[line] and other.broken[line] and below is not None:
                    runs, limit = (self.names[line], self.names[below]), parse_limit(other.lens.limits[0])
                    yield Conflict(
                        runs=runs,
                        lens=other.lens.name,
                        kind="limit",
                        supported=True,
                        sentence=f"{runs[0]} leads {runs[1]} {_on(aim.basis.title)} and is disqualified on {other.lens.name}.",
                        base_gap=known(aim.standings.gaps.gap[line, below]),
                        view=view_of(
                            other,
                            "failures",
                            runs[:1],
                            limit.where,
                            "" if limit.subject == "failures" else limit.subject,
                        ),
                        **_told([Reason("metric", f"It breaks {listed(other.broken[line])}")]),
                    )


def _violations(aim: Aim, wishes: list[tuple[str, str]]) -> Iterator[Conflict]:
    lines, names = aim.snapshot.lines, aim.snapshot.names
    for winner, loser in wishes:
        if winner in lines and loser in lines and not agrees(aim, lines[winner], lines[loser]):
            runs, gap = (
                (names[lines[loser]], names[lines[winner]]),
                compare_pair(aim.sample, lines[loser], lines[winner]),
            )
            real = gap.p is not None and gap.p <= ALPHA
            reason = (
                Reason("metric", "The lens misses what people value")
                if real
                else Reason("noise", "The lens cannot tell the two apart")
            )
            told = _told([Reason(reason.cause, f"{reason.evidence} ({chance(gap.p)})")])
            told["next_step"] = "Look for a lens that agrees: `triage prefer` proposes some."
            yield Conflict(
                runs=runs,
                lens="preference",
                kind="preference",
                supported=real,
                sentence=f"{runs[1]} is preferred to {runs[0]}, yet does not lead it {_on(aim.basis.title)} ({aim.basis.signed(gap.gap and -gap.gap)}).",
                base_gap=gap.gap,
                cases=gap.shared,
                view=view_of(aim, "deciding", runs),
                **told,
            )


def _told(reasons: list[Reason]) -> dict[str, Any]:
    causes = list(dict.fromkeys(reason.cause for reason in reasons)) or ["metric"]
    evidence = " ".join(f"{reason.evidence}." for reason in reasons)
    return {"cause": causes[0], "causes": causes, "evidence": evidence, "next_step": NEXT_STEPS[causes[0]]}


def _on(title: str) -> str:
    return title if title.partition(" ")[0] == "overall" else f"on {title}"
