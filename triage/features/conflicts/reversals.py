"""The reversals that the statistics find, as conflicts with a sentence and a cause."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from msgspec.structs import replace as changed

from triage.analysis.findings import Finding, Reversal, Slice
from triage.analysis.reversals import search_reversals
from triage.analysis.sample import ALPHA, Sample
from triage.analysis.slices import Facet
from triage.features.compare import heaviest_cases, swing
from triage.features.conflicts.causes import deciding_rows, lens_causes, revision_causes, slice_causes
from triage.features.gaps import doubt_about, verdict_on
from triage.model import View
from triage.records.compare import Contribution
from triage.records.conflicts import Conflict, Conflicts, Kind
from triage.records.scores import Doubt, fields_of
from triage.revisions.facets import filter_for
from triage.scoring.evaluation import Evaluation, view_of
from triage.store.database import Array
from triage.views import cause_text, conflict_text
from triage.views.cause_text import Reason, cause_fields

EXPLAINED = 40  # conflicts on slices, and as many elsewhere, whose deciding cases are listed
CONTRIBUTIONS = 20


@dataclass(frozen=True)
class Alternative:
    """A slice, or another lens, metric or revision, under which runs might change places."""

    kind: Kind
    name: str
    evaluation: Evaluation


class Reversals:
    """One search for pairs of runs that change places, on the slices of `facets` or under `others`."""

    def __init__(self, evaluation: Evaluation, others: list[Alternative], facets: list[Facet]) -> None:
        self.evaluation, self.others, self.names = evaluation, others, evaluation.snapshot.names
        self.facets = facets
        self._base_doubt = cache(partial(doubt_about, evaluation))

    def report(self) -> Conflicts:
        evaluation, samples = self.evaluation, [self._aligned(other.evaluation) for other in self.others]
        found = search_reversals(evaluation.sample, self.facets, samples, evaluation.ranked)
        listing: list[Conflict] = []
        folded, seen = [], set()
        for reversal in found.others:
            assert isinstance(reversal.where, int)
            other = self.others[reversal.where]
            if other.kind == "lens" and _stays_behind(other.evaluation, reversal):
                continue
            story = (other.kind, reversal.leader, reversal.challenger, reversal.gap, reversal.cases)
            if other.kind == "metric" and not reversal.supported:
                folded.append(self._elsewhere(other, reversal, explain=False))
            elif other.kind != "revision" or story not in seen:  # several revisions are often alike
                listing.append(self._elsewhere(other, reversal, explain=len(listing) < EXPLAINED))
            seen.add(story)
        listing += [self._finding(finding, place < EXPLAINED) for place, finding in enumerate(found.findings)]
        return Conflicts(
            **fields_of(evaluation.context),
            conflicts=listing,
            comparisons=found.comparisons,
            noise=found.noise + len(folded),
            within_noise=[*folded, *map(self._noise, found.strongest_noise)],
            complete=found.complete and not found.untested,
        )

    def _aligned(self, other: Evaluation) -> Sample:
        """Another evaluation's sample with the runs of this one. A run that is partial there is not compared."""
        runs = self.evaluation.snapshot.runs
        run_indexes = np.array([other.snapshot.run_indexes.get(run.key, -1) for run in runs], int)
        usable = np.append(~other.partial, False)[run_indexes]
        if usable.all() and other.snapshot.runs == runs:
            return other.sample
        if not usable.any():
            return Sample(np.full((len(run_indexes), 1), np.nan), np.ones(1))
        sample = other.sample.take(runs=run_indexes)
        return replace(sample, scores=np.where(usable[:, None], sample.scores, np.nan))

    def _pair(self, reversal: Reversal) -> tuple[str, str]:
        return self.names[reversal.leader], self.names[reversal.challenger]

    def _on_slice(self, where: Slice, reversal: Reversal, reasons: list[Reason], rows: Array | None) -> Conflict:
        name = " ".join(filter_for(self.facets[facet], code) for facet, code in where)
        view = view_of(self.evaluation, "deciding", self._pair(reversal), name)
        places = self.evaluation.context.phrase, f"on {name}"
        return self._conflict(Alternative("slice", name, self.evaluation), reversal, rows, places, reasons, view)

    def _noise(self, reversal: Reversal) -> Conflict:
        assert not isinstance(reversal.where, int)
        return self._on_slice(reversal.where, reversal, [], None)

    def _finding(self, finding: Finding, explain: bool) -> Conflict:
        evaluation, rows, first = self.evaluation, finding.rows, finding.reversals[0]
        reasons = slice_causes(evaluation, rows, first.leader, first.challenger)
        conflict = self._on_slice(finding.where, first, reasons, rows)
        pairs = list(map(self._pair, finding.reversals))
        brief = conflict_text.counting_pairs(conflict.sentence, pairs) if len(pairs) > 1 else ""
        sentence = conflict_text.naming_further_pairs(conflict.sentence, pairs, finding.sinks)
        conflict = changed(conflict, reversals=pairs, sentence=sentence, brief=brief)
        return _with_deciding_cases(conflict, evaluation, rows, first) if explain else conflict

    def _elsewhere(self, other: Alternative, reversal: Reversal, explain: bool) -> Conflict:
        evaluation, there, pair = self.evaluation, other.evaluation, self._pair(reversal)
        if other.kind == "revision":
            return self._in_revision(other, reversal, explain)
        places = evaluation.context.phrase, f"on {other.name}" if other.kind == "metric" else there.context.phrase
        if other.kind == "lens" and places[0] == places[1]:  # one lens, seen through two metrics
            places = f"on {evaluation.context.metric}", f"on {there.context.metric}"
        reasons, rows = lens_causes(evaluation, there, reversal.leader, reversal.challenger), there.case_weights.rows
        conflict = self._conflict(other, reversal, rows, places, reasons, view_of(there, "deciding", pair))
        return _with_deciding_cases(conflict, there, rows, reversal) if explain else conflict

    def _in_revision(self, other: Alternative, reversal: Reversal, explain: bool) -> Conflict:
        evaluation, there, pair = self.evaluation, other.evaluation, self._pair(reversal)
        places = f"{evaluation.context.phrase} in {evaluation.snapshot.revision}", f"in {other.name}"
        parts, beyond = swing(evaluation, there, pair)
        reasons = revision_causes(evaluation, there, pair, parts, beyond)
        view = changed(view_of(evaluation, "swing", pair), against=other.name, reviewed=True)
        conflict = self._conflict(other, reversal, there.case_weights.rows, places, reasons, view)
        return changed(conflict, contributions=heaviest_cases(evaluation, parts, CONTRIBUTIONS) if explain else [])

    def _conflict(
        self,
        other: Alternative,
        reversal: Reversal,
        rows: Array | None,
        places: tuple[str, str],
        reasons: list[Reason],
        view: View,
    ) -> Conflict:
        """`rows` are the cases on which the order turns, and `places` the words for where each order holds."""
        pair, doubt = self._pair(reversal), doubt_of_turn(reversal)
        if doubt:
            reasons = [cause_text.chance(reversal.p, only_uncorrected=doubt == "search"), *reasons]
        elif rows is not None and (doubt := _doubt_on(other.evaluation, pair, rows)):
            reasons = [cause_text.no_sure_lead(pair[1], doubt), *reasons]
        if doubt and reversal.low is not None and reversal.high is not None:
            # The interval must not claim more than the verdict does.
            reversal = changed(reversal, low=min(reversal.low, 0.0), high=max(reversal.high, 0.0))
        doubts = self._base_doubt(reversal.leader, reversal.challenger), doubt
        contexts, gaps = (self.evaluation.context, other.evaluation.context), (reversal.base_gap, reversal.gap)
        figures = ("base_gap", "gap", "low", "high", "p", "adjusted_p", "cases")
        return Conflict(
            runs=pair,
            reversals=[pair],
            lens=other.name,
            kind=other.kind,
            supported=not doubt,
            sentence=conflict_text.reversal_sentence(pair, contexts, gaps, doubts, places),
            base_in_noise=doubts[0] == "noise",
            doubts=doubts,
            view=view,
            exact=self.evaluation.sample.exact,
            **{figure: getattr(reversal, figure) for figure in figures},
            **cause_fields(reasons),
        )


def doubt_of_turn(reversal: Reversal) -> Doubt:
    """Why the second gap of a reversal may be chance: by its own test, or only for being one among many."""
    if reversal.supported:
        return ""
    return "search" if reversal.p is not None and reversal.p <= ALPHA else "noise"


def _doubt_on(evaluation: Evaluation, runs: tuple[str, str], rows: Array) -> Doubt:
    """Whether the second run's lead on some cases rests on unknown results or on one-sided grades."""
    behind, ahead = map(evaluation.snapshot.run_index, runs)
    if not (evaluation.unknowns.lacking[ahead] or evaluation.one_sided_grades.have_moved(behind, ahead)):
        return ""
    inside = np.zeros(evaluation.snapshot.size, bool)
    inside[rows] = True
    doubt = verdict_on(evaluation, ahead, behind, inside).doubt
    return "" if doubt == "noise" else doubt  # the search has made its own test of that


def _stays_behind(there: Evaluation, reversal: Reversal) -> bool:
    """A better score does not put a disqualified run ahead."""
    return bool(there.broken[reversal.challenger] and not there.broken[reversal.leader])


def _with_deciding_cases(conflict: Conflict, evaluation: Evaluation, among: Array, reversal: Reversal) -> Conflict:
    rows, parts = deciding_rows(evaluation, among, reversal.leader, reversal.challenger)
    # To name a case here is to say that it is in the slice.
    shown = np.flatnonzero(evaluation.snapshot.content.shows(rows))[:CONTRIBUTIONS]
    listing = list(map(Contribution, evaluation.snapshot.cases.ids_of(rows[shown]), parts[shown].tolist()))
    exact = evaluation.sample.exact  # where a metric is no mean, the number would be a rough guess
    evidence = conflict_text.counting_deciding_cases(conflict.evidence, len(rows)) if exact else conflict.evidence
    return changed(conflict, evidence=evidence, deciding=len(rows), contributions=listing, exact=exact)
