"""The Python API, which is also the only door for the commands and the screens.

Features that few methods need are imported in those methods, so that no command waits for them all to load.
"""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

from triage.analysis.near import DEFAULT_THRESHOLD
from triage.answers import Answers
from triage.arguments import Limit, checking_arguments
from triage.features.audit.results import audit_context, read_audit
from triage.features.compare import compare
from triage.features.confusion import confusion_matrix
from triage.features.decisions.cases import apply_table, correct, decide, file_issue, grade, quarantine, restore
from triage.features.decisions.history import cases_of, log_length, read_log, redo, undo
from triage.features.holdout.fixtures import list_fixtures, update_fixtures
from triage.features.holdout.splits import holdout_status, preview_promotion, promote, reveal, split_holdout
from triage.features.issues import accept, list_issues, reject
from triage.features.lenses.definitions import (
    get_lens,
    list_lenses,
    mix_of,
    preview_lens,
    remove_lens,
    save_lens,
    use_lens,
)
from triage.features.lenses.preferences import adopt_proposal, list_preferences, prefer
from triage.features.metrics import list_metrics, set_metric
from triage.features.overview import build_overview, count_cases, list_labels, metric_names, on_holdout
from triage.features.policy import get_policy, set_policy
from triage.features.rankings import rank, worst_slices
from triage.features.redaction.redact import finish_redactions, list_mentions, redact
from triage.features.releases.freeze import (
    create_release,
    datasheet_sections,
    edit_datasheet,
    list_releases,
    read_datasheet,
)
from triage.features.review.cases import group_of, show_case
from triage.features.review.grades import grading_summary
from triage.features.review.output_reviews import list_notes
from triage.features.review.queues import (
    Queue,
    completions,
    fault_rate,
    first_cases,
    list_queue,
    open_queue,
    view_context,
    view_gap,
    view_named,
)
from triage.features.review.selection import select, selected_ids, versions_in
from triage.features.review.tags import rename_tag, tag_names, tag_table
from triage.features.runs import change_runs, list_runs, pin_baseline, rename_run
from triage.features.scorers import list_scorers, scorer_names, set_scorer
from triage.features.second_author import needs_second_author
from triage.model import Cases, Decision, IssueKind, Lens, Policy, Progress, ReadOptions, TableSource, View, no_progress
from triage.records.audit import Audit
from triage.records.cases import Case
from triage.records.compare import Comparison
from triage.records.conflicts import Conflicts
from triage.records.confusion import Confusion
from triage.records.decisions import Issue, LogLine, Mention, Receipt
from triage.records.diff import Diff
from triage.records.export import Exported, SqlAnswer
from triage.records.gate import Check
from triage.records.grades import Grading, Note
from triage.records.holdout import HoldoutStatus, Leaks, PromotionPreview, Replenished
from triage.records.imports import Confirm, ImportReport
from triage.records.lenses import LensReport, Preferences, Proposal
from triage.records.likeness import Alike, Embedded
from triage.records.metrics import MetricDefinition
from triage.records.overview import Overview
from triage.records.patterns import Pattern, Patterns
from triage.records.rankings import Ranking, RunSlices, SliceGrid
from triage.records.record import Records
from triage.records.releases import Released, Verification
from triage.records.report import Report
from triage.records.review import FaultRate, Listing, ReviewPlace, Selection, Tags
from triage.records.runs import RunInfo, RunScorer
from triage.records.scores import ScoreContext
from triage.records.since import Since
from triage.records.trade_offs import TradeOff
from triage.repository import Repository

__all__ = ["Queue", "Workspace"]


@checking_arguments
class Workspace:
    """One dataset's runs and decisions: at `path`, in TRIAGE_WORKSPACE, or in the nearest `.triage` folder.

    Each call sees whatever other processes have added, and threads may share one object. Calls that score take:

    - `lens`: a name or a `Lens`; by default the workspace's default lens
    - `revision`: draft, original or a release
    - `where`: a filter on the cases
    - `metric`: in place of the lens's own
    """

    def __init__(
        self, path: str | Path | None = None, *, author: str | None = None, warn: Callable[[str], None] = warnings.warn
    ) -> None:
        self.warn = warn
        self._repo = Repository(
            path, author, lambda message: self.warn(message), finish_redactions, needs_second_author, update_fixtures
        )

    @property
    def path(self) -> Path:
        """The workspace's folder."""
        return self._repo.path

    @property
    def name(self) -> str:
        """The name of the project's folder."""
        return self._repo.name

    @property
    def author(self) -> str:
        """Who new entries are recorded as."""
        return self._repo.author

    # Data

    def import_(
        self,
        *results: TableSource | str,
        cases: TableSource | str | None = None,
        run: str | None = None,
        mapping: Mapping[str, str] | None = None,
        direction: Literal["", "higher", "lower"] = "",
        range: tuple[float, float] | None = None,
        answers: Answers | None = None,
        options: ReadOptions | None = None,
        by_content: bool = False,
        scorer: str = "",
        replace: bool = False,
        update: bool = False,
        leave_out: Collection[Path] = (),
        reason: str = "",
        yes: bool = False,
        dry_run: bool = False,
        confirm: Confirm | None = None,
        progress: Progress = no_progress,
    ) -> ImportReport:
        """Import files, folders of harness logs or DataFrames, as one entry. A refusal changes nothing.

        Unless `yes` is given, `confirm` is asked about an update, and where only positions tie results to cases.
        `leave_out` holds files of the folders, as `new_files` gives them, that are not to be read.
        """
        from triage.features.imports.pipeline import import_files

        return import_files(
            self._repo,
            *results,
            cases=cases,
            run=run,
            mapping=mapping,
            direction=direction,
            range=range,
            answers=answers,
            options=options,
            by_content=by_content,
            scorer=scorer,
            replace=replace,
            update=update,
            leave_out=leave_out,
            reason=reason,
            yes=yes,
            dry_run=dry_run,
            confirm=confirm,
            progress=progress,
        )

    def runs(self) -> Records[RunInfo]:
        """Every run with its status and sources, earliest first; archived and removed ones too."""
        return Records(list_runs(self._repo))

    def rename_run(self, run: str, to: str, reason: str = "") -> Receipt:
        """Give a run another name. Its decisions and releases follow it."""
        return rename_run(self._repo, run, to, reason)

    def change_runs(
        self, action: Literal["archive", "remove", "restore"], runs: Sequence[str], reason: str = ""
    ) -> Receipt:
        """Archive, remove or restore runs.

        An archived run leaves the rankings and can still be compared by name. A removed one also frees its name.
        """
        return change_runs(self._repo, action, runs, reason)

    def pin_baseline(self, run: str, reason: str = "") -> Receipt:
        """Have `since` measure every run against this one. An empty name goes back to each run's predecessor."""
        return pin_baseline(self._repo, run, reason)

    def export(
        self,
        to: str | Path,
        format: str = "",
        *,
        queue: str | View = "",
        runs: tuple[str, ...] = (),
        results: bool = False,
        own_columns: bool = False,
        force: bool = False,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Exported:
        """The corrected cases, or with `results` the results of `runs` (by default all). Sealed cases are left out.

        So are quarantined ones, unless the queue or filter asks for them. A lens adds its weights as a column.
        `own_columns` writes the cases under the headers of the table that they came from.
        """
        from triage.features.export.files import export

        return export(
            self._repo,
            to,
            format,
            queue=queue,
            runs=runs,
            results=results,
            own_columns=own_columns,
            force=force,
            lens=lens,
            revision=revision,
            where=where,
            metric=metric,
        )

    def export_holdout(self, to: str | Path, reason: str, format: str = "", *, force: bool = False) -> Exported:
        """Write the sealed cases to a file, to run models on. It is logged, and exposes none of them."""
        from triage.features.export.files import export_holdout

        return export_holdout(self._repo, to, reason, format, force=force)

    def export_fixtures(self, to: str | Path, function: str = "", *, force: bool = False) -> Exported:
        """Write the promoted cases as JSONL, with a pytest module that runs them against `module:function`.

        The module is yours to edit, so a later export that names no function renews only the data.
        """
        from triage.features.export.files import export_fixtures

        return export_fixtures(self._repo, to, function, force=force)

    def sql(self, query: str, revision: str = "draft", limit: Limit | None = None) -> SqlAnswer:
        """Run one SELECT over the views cases, results, repeats and decisions."""
        from triage.features.sql import run_sql

        return run_sql(self._repo, query, revision, limit)

    # Scores

    def overview(self) -> Overview:
        """The workspace's counts, runs, lenses, metrics, fields and revisions."""
        return build_overview(self._repo)

    def rank(
        self, *, audit: bool = True, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = ""
    ) -> Ranking:
        """The leaderboard: every run, best first, with intervals and rank ranges.

        `audit` adds the scores that an audit estimates, which takes longer after each decision.
        """
        return rank(self._repo, audit, lens=lens, revision=revision, where=where, metric=metric)

    def slices(
        self,
        run: str = "",
        limit: Limit = 50,
        *,
        topics: bool = True,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> RunSlices:
        """The slices on which one run does worst: by default the newest of a series, or else the best.

        `topics` adds those of the inputs.
        """
        return worst_slices(self._repo, run, limit, topics, lens=lens, revision=revision, where=where, metric=metric)

    def slice_grid(
        self, limit: Limit = 50, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = ""
    ) -> SliceGrid:
        """Every run on every slice, with how far it stands from its usual lead over the others."""
        from triage.features.slice_grid import slice_grid

        return slice_grid(self._repo, limit, lens=lens, revision=revision, where=where, metric=metric)

    def confusion(
        self, run: str = "", *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = ""
    ) -> Confusion:
        """One run's scores by class, most confused pairs and confusion matrix. Sealed cases are not counted."""
        return confusion_matrix(self._repo, run, lens=lens, revision=revision, where=where, metric=metric)

    def patterns(
        self,
        run: str = "",
        against: str = "",
        *,
        only_worse: bool = True,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Patterns:
        """The few patterns that account for most failures of one run, chosen as for `slices`.

        With `against`, for the failures on cases which that run passes; without `only_worse` it is just counted beside.
        """
        from triage.features.patterns.search import find_patterns

        return find_patterns(
            self._repo, run, against, only_worse, lens=lens, revision=revision, where=where, metric=metric
        )

    def trade_off(
        self, positive: str = "", *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = ""
    ) -> TradeOff:
        """Each run's precision, recall, F1 and cost for one class at every threshold, and where each run leads."""
        from triage.features.trade_offs import trade_off

        return trade_off(self._repo, positive, lens=lens, revision=revision, where=where, metric=metric)

    def compare(
        self,
        a: str,
        b: str,
        against: str | Lens = "",
        limit: Limit | None = None,
        *,
        audit: bool = True,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Comparison:
        """The paired gap between two runs, `a` less `b`.

        `against` is a second lens or a revision to set beside it. `limit` bounds the lists of contributions.
        `audit` adds a sentence on the gap that an audit estimates.
        """
        return compare(
            self._repo, a, b, against, limit, audit, lens=lens, revision=revision, where=where, metric=metric
        )

    def since(
        self,
        run: str = "",
        baseline: str = "",
        *,
        slices: bool = True,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Since:
        """What is newly failing, fixed and still failing in a run, by default the newest.

        The baseline is by default the pinned run, or else the run before. `slices` looks for one that has got worse,
        and for an earlier drop that has not been made up.
        """
        from triage.features.since import since

        return since(self._repo, run, baseline, slices, lens=lens, revision=revision, where=where, metric=metric)

    def conflicts(
        self,
        *,
        topics: bool = True,
        audit: bool = True,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Conflicts:
        """Where runs change places, and why: supported conflicts first, the strongest at the top.

        `topics` searches the topics of the inputs too, which takes longer the first time. `audit` adds the gaps that
        an audit overturns.
        """
        from triage.features.conflicts.search import find_conflicts

        return find_conflicts(self._repo, topics, audit, lens=lens, revision=revision, where=where, metric=metric)

    # Lenses

    def lenses(self) -> Records[Lens]:
        """Every lens, the built-in ones too."""
        return Records(list_lenses(self._repo))

    def lens(self, name: str | Lens = "") -> Lens:
        """A lens's definition, by default the default lens's, even if it can no longer score."""
        return get_lens(self._repo, name)

    def preview_lens(self, lens: Lens | str) -> LensReport:
        """The ranking that a lens gives, without an audit's scores. A new lens is checked, and nothing is recorded."""
        return preview_lens(self._repo, lens)

    def save_lens(self, lens: Lens, reason: str, *, replace: bool = False, default: bool = False) -> LensReport:
        """Add a lens, or with `replace` change the one of that name."""
        return save_lens(self._repo, lens, reason, replace=replace, default=default)

    def use_lens(self, name: str | Lens, reason: str) -> Receipt:
        """Make a lens the default."""
        return use_lens(self._repo, name, reason)

    def remove_lens(self, name: str | Lens, reason: str) -> Receipt:
        """Remove a lens. Releases keep their own copy of it."""
        return remove_lens(self._repo, name, reason)

    def mix_of(
        self, sample: TableSource | str, fields: tuple[str, ...] = (), options: ReadOptions | None = None
    ) -> tuple[str, ...]:
        """The `mix` rules of a sample of production rows, over `fields` or each shared field with few values."""
        return mix_of(self._repo, sample, fields, options)

    def prefer(self, winner: str, over: str, reason: str) -> Receipt:
        """Record that people would rather have `winner`. It replaces an earlier preference about the same two."""
        return prefer(self._repo, winner, over, reason)

    def preferences(self) -> Preferences:
        """Every preference, and proposals for the latest one that the default lens violates."""
        return list_preferences(self._repo)

    def adopt(self, proposal: Proposal, reason: str = "") -> LensReport:
        """Make one of the proposals from `preferences` the default lens."""
        return adopt_proposal(self._repo, proposal, reason)

    # Cases

    def show(
        self, case_id: str, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = ""
    ) -> Case:
        """One case, with every run's result and the decisions about it."""
        return show_case(self._repo, case_id, lens=lens, revision=revision, where=where, metric=metric)

    def cases(
        self,
        queue: str = "all",
        runs: tuple[str, ...] = (),
        limit: Limit | None = None,
        *,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Records[Case]:
        """The first cases of a queue or a saved view."""
        return Records(
            first_cases(self._repo, queue, runs, limit, lens=lens, revision=revision, where=where, metric=metric)
        )

    def queue(self, view: View) -> Queue:
        """Open a queue. It holds no text, so any size opens at once; read it with `Queue.page`."""
        return open_queue(self._repo, view)

    def page(self, queue: Queue, start: int = 0, stop: int | None = None) -> Records[Case]:
        """Some of a queue's cases, as they are now. The same as `queue.page`."""
        return Records(queue.page(start, stop))

    def listing(self, view: View, limit: Limit | None = None) -> Listing:
        """A queue's ids with the reason for each, without reading the results."""
        return list_queue(self._repo, view, limit)

    def select(self, view: View, action: str = "") -> Selection:
        """The ids that a queue or filter picks out for `action`. Calls that take `cases` take such a view too.

        Sealed cases are left out, unless the view is the holdout queue, or its filter has `role=holdout` or `id=`.
        """
        return select(self._repo, view, action)

    def fault_rate(self, view: View | None = None) -> FaultRate:
        """The share of labels that are wrong, from the verdicts on the start of the random queue."""
        return fault_rate(self._repo, view)

    def tags(self, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = "") -> Tags:
        """Each run's failures by tag."""
        return tag_table(self._repo, lens=lens, revision=revision, where=where, metric=metric)

    def rename_tag(self, old: str, new: str) -> Receipt:
        """Rename a tag. Renaming to a tag that exists merges the two."""
        return rename_tag(self._repo, old, new)

    def more_like(self, view: View, label: str = "", limit: Limit = 20, first: Sequence[str] = ()) -> Alike:
        """The cases most like `view.like` and those that have a label, unlike `view.unlike`, and about how many remain.

        While any of the ids in `first` has no answer, those are given instead.
        """
        from triage.features.likeness import more_like

        return more_like(self._repo, view, label, limit, first)

    def label(self, cases: Sequence[str], label: str, run: str = "") -> Receipt:
        """Give cases a field's value, written `risk=high`, or else a tag. With `run`, a tag is on its outputs."""
        from triage.features.likeness import label_cases

        return label_cases(self._repo, cases, label, run)

    def embed(self, model: str = "", progress: Progress = no_progress) -> Embedded:
        """Run a sentence model over the inputs, for topics and likeness. It needs the `embeddings` extra.

        `model` is a folder or a name on Hugging Face, which is then downloaded; `words` goes back to no model.
        """
        from triage.features.embedding import embed

        return embed(self._repo, model, progress)

    def tag_pattern(self, pattern: Pattern, tag: str) -> Receipt:
        """Tag each failing output of a pattern."""
        from triage.features.patterns.tagging import tag_pattern

        return tag_pattern(self._repo, pattern, tag)

    def add_tag_rule(self, tag: str, where: str) -> Receipt:
        """Count the failures that match a filter under a tag, in every run, apart from those that people tagged."""
        from triage.features.patterns.tagging import add_tag_rule

        return add_tag_rule(self._repo, tag, where)

    def remove_tag_rules(self, tag: str) -> Receipt:
        """Remove a tag's rules."""
        from triage.features.patterns.tagging import remove_tag_rules

        return remove_tag_rules(self._repo, tag)

    def views(self) -> dict[str, View]:
        """The saved views, by name."""
        from triage.features.review.saved_views import list_views

        return list_views(self._repo)

    def save_view(self, name: str, view: View) -> Receipt:
        """Save a queue with its runs, filter and order under a name."""
        from triage.features.review.saved_views import save_view

        return save_view(self._repo, name, view)

    def remove_view(self, name: str) -> Receipt:
        """Remove a saved view."""
        from triage.features.review.saved_views import remove_view

        return remove_view(self._repo, name)

    # Decisions

    def decide(
        self,
        decisions: Sequence[Decision],
        reason: str = "",
        *,
        propose: bool = False,
        seen: Mapping[str, str] | None = None,
        with_effect: bool | None = None,
        yes: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Record decisions as one entry, all or none.

        `seen` gives the `version` of each case as it was read, and refuses if someone else has decided on it since.
        A correction to a class that does not exist raises `NeedsConfirmationError`, unless `yes` is set.
        """
        return decide(
            self._repo, decisions, reason, propose=propose, seen=seen, with_effect=with_effect, yes=yes, dry_run=dry_run
        )

    def issue(self, cases: Cases | View, reason: str, kind: IssueKind | None = None) -> Receipt:
        """File a doubt about cases. It changes no score."""
        return file_issue(self._repo, selected_ids(self._repo, cases, "issue"), reason, kind)

    def quarantine(
        self, cases: Cases | View, reason: str, kind: IssueKind | None = None, propose: bool = False
    ) -> Receipt:
        """Hold cases out of the scores while they are looked into."""
        return quarantine(self._repo, selected_ids(self._repo, cases, "quarantine"), reason, kind, propose)

    def restore(self, cases: Cases | View, reason: str, propose: bool = False) -> Receipt:
        """Put quarantined cases back into the scores."""
        return restore(self._repo, selected_ids(self._repo, cases, "restore"), reason, propose)

    def correct(
        self, cases: Cases | View, to: str, reason: str, propose: bool = False, *, yes: bool = False
    ) -> Receipt:
        """Replace the reference of cases, and rescore every run. `decide` makes the other kinds of correction."""
        return correct(self._repo, selected_ids(self._repo, cases, "correct"), to, reason, propose, yes)

    def grade(
        self,
        cases: Cases | View,
        value: str | float | bool,
        *,
        run: str = "",
        repeat: str = "",
        metric: str = "",
        reason: str = "",
        propose: bool = False,
    ) -> Receipt:
        """Grade a run's outputs on cases as `pass`, `fail` or a number. It holds for every equal output."""
        return grade(self._repo, selected_ids(self._repo, cases, "grade"), value, run, repeat, metric, reason, propose)

    def grading(self, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = "") -> Grading:
        """How many of each run's results are graded, and how well the reviewers agree."""
        return grading_summary(self._repo, lens=lens, revision=revision, where=where, metric=metric)

    def start_audit(
        self,
        runs: tuple[str, ...] = (),
        metric: str = "",
        seed: int | None = None,
        *,
        lens: str = "",
        own_grades: bool | None = None,
        reason: str = "",
    ) -> Receipt:
        """Draw a random sample of outputs to test a score on. The queue `audit` holds them.

        Grades on another score count too if both names ask the same question. With `own_grades` True they never do,
        and with False the main score's do.
        """
        from triage.features.audit.start import start_audit

        return start_audit(self._repo, runs, metric, seed, lens, own_grades, reason)

    def audit(self, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = "") -> Audit:
        """The scores and gaps that reviewers would give, beside the judge's. By default, of the latest audit."""
        return read_audit(self._repo, lens=lens, revision=revision, where=where, metric=metric)

    def import_grades(
        self,
        column: str,
        table: TableSource | str | None = None,
        *,
        metric: str = "",
        random: bool = False,
        reason: str = "",
        options: ReadOptions | None = None,
    ) -> Receipt:
        """Record a column of a table, or of the imported results, as grades. `random` makes them an audit's sample."""
        from triage.features.decisions.grade_columns import import_grades

        return import_grades(self._repo, column, table, metric, random, reason, options)

    def export_grades(self, to: str | Path, format: str = "", *, metric: str = "", force: bool = False) -> Exported:
        """Write each distinct graded output with its case and grade, as a test set for a judge."""
        from triage.features.export.graded import export_grades

        return export_grades(self._repo, to, format, metric, force)

    def notes(self, text: str = "", run: str = "", *, lens: str | Lens = "", where: str = "") -> Records[Note]:
        """The notes that hold a text, oldest first; with `run`, only those on its outputs."""
        return Records(list_notes(self._repo, text, run, lens=lens, where=where))

    def apply(
        self,
        table: TableSource | str,
        reason: str = "",
        *,
        options: ReadOptions | None = None,
        propose: bool = False,
        yes: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Take the decisions in a table with the columns case_id, action, value and reason, as one entry."""
        return apply_table(self._repo, table, reason, options=options, propose=propose, yes=yes, dry_run=dry_run)

    def issues(self, closed: bool = False) -> Records[Issue]:
        """Issues that wait for a decision, then quarantines, then with `closed` the rest; newest first within each."""
        return Records(list_issues(self._repo, closed))

    def accept(self, issue_id: str, reason: str = "", *, dry_run: bool = False) -> Receipt:
        """Apply a proposal, agree with an issue, or take the newer side of a dispute."""
        return accept(self._repo, issue_id, reason, dry_run=dry_run)

    def reject(self, issue_id: str, reason: str = "") -> Receipt:
        """Turn down a proposal or an issue, or keep the older side of a dispute."""
        return reject(self._repo, issue_id, reason)

    def undo(self, entry_id: str = "") -> Receipt:
        """Take back one entry; by default your own latest decision, but never an import or a split."""
        return undo(self._repo, entry_id)

    def redo(self) -> Receipt:
        """Take back your latest undo, unless you have decided something since."""
        return redo(self._repo)

    def log(self, case: str = "", start: int = 0, stop: int | None = None) -> Records[LogLine]:
        """The log's entries, oldest first: all, or those about one case. `start` and `stop` slice them."""
        return Records(read_log(self._repo, case, start, stop))

    def mentions(self, cases: Cases | View) -> Records[Mention]:
        """The other typed text that `redact` would blank. Nothing is listed for sealed cases."""
        return Records(list_mentions(self._repo, selected_ids(self._repo, cases, "redact")))

    def redact(self, cases: Cases | View, reason: str, *, yes: bool = False, keep: Sequence[str] = ()) -> Receipt:
        """Erase the text of cases for good, keeping their ids and scores. It cannot be undone, so it needs `yes`.

        It blanks the `mentions` too, except those in the entries `keep` that only share a name or number.
        """
        return redact(self._repo, selected_ids(self._repo, cases, "redact"), reason, yes=yes, keep=keep)

    # Rules

    def policy(self) -> Policy:
        """The team's rules: second author, inclusion filter, reveal budget and visible fields."""
        return get_policy(self._repo)

    def set_policy(self, settings: Mapping[str, object], reason: str = "") -> Receipt:
        """Change some of the policy's settings. Values may be text, as typed on a command line."""
        return set_policy(self._repo, settings, reason)

    def metrics(self, revision: str = "draft") -> Records[MetricDefinition]:
        """Each metric's direction, range and pass mark. The main metric comes first."""
        return Records(list_metrics(self._repo, revision))

    def set_metric(
        self,
        name: str,
        reason: str = "",
        *,
        direction: Literal["", "higher", "lower"] = "",
        range: tuple[float, float] | Literal["none"] | None = None,
        pass_mark: float | Literal["none"] | None = None,
        main: bool = False,
    ) -> Receipt:
        """Change the parts of a metric's definition that are given; "none" clears one. Releases keep theirs."""
        return set_metric(self._repo, name, direction, range, pass_mark, main, reason)

    def scorers(self) -> Records[RunScorer]:
        """How each run's results would be rescored after a correction."""
        return Records(list_scorers(self._repo))

    def set_scorer(
        self, scorer: str, reason: str, runs: Sequence[str] = (), metric: str = "", *, dry_run: bool = False
    ) -> Receipt:
        """Score runs (by default all) with a named scorer. An empty name goes back to the imported scores."""
        return set_scorer(self._repo, scorer, reason, runs, metric, dry_run=dry_run)

    # Releases

    def release(self, reason: str) -> Released:
        """Freeze the draft. Its numbers stay the same whatever is imported or undone later."""
        return create_release(self._repo, reason)

    def releases(self) -> Records[Released]:
        """Every release with its manifest, oldest first."""
        return Records(list_releases(self._repo))

    def revisions(self) -> list[str]:
        """The names that `revision` takes: original, each release, and draft."""
        return self._repo.revisions()

    def datasheet(self, revision: str = "draft") -> str:
        """A revision's datasheet, as Markdown."""
        return read_datasheet(self._repo, revision)

    def describe(self, sections: Mapping[str, str]) -> Receipt:
        """Set the text of datasheet sections: motivation, collection, uses or limits."""
        return edit_datasheet(self._repo, sections)

    def diff(self, before: str, after: str = "draft", lens: str | Lens = "", where: str = "", metric: str = "") -> Diff:
        """Every run on two revisions, with each change split by its source.

        A run that one revision lacks is scored on that revision's cases and labels all the same.
        """
        from triage.features.diff.steps import diff_revisions

        return diff_revisions(self._repo, before, after, lens, where, metric)

    def report(
        self,
        since: str = "",
        *,
        case_text: bool = True,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Report:
        """All that a report says. `since` is the revision to compare with, by default the one before.

        Without `case_text` it has no inputs, outputs or references, nor anything that may quote them.
        """
        from triage.features.report.gather import build_report

        return build_report(self._repo, since, case_text, lens=lens, revision=revision, where=where, metric=metric)

    def check(
        self,
        baseline: str,
        candidate: str,
        max_drop: float | None = None,
        allow_partial: bool = False,
        *,
        audited: bool = False,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> Check:
        """Whether a candidate run passes the gate against a baseline.

        `max_drop` is in the metric's own units: 0.02 is two points of a pass rate. `audited` takes the audit's gap.
        """
        from triage.features.gate import run_gate

        return run_gate(
            self._repo,
            baseline,
            candidate,
            max_drop,
            allow_partial,
            audited,
            lens=lens,
            revision=revision,
            where=where,
            metric=metric,
        )

    def verify(self) -> Verification:
        """Check every entry, data file and release, trusting no cache."""
        from triage.features.verify import verify

        return verify(self._repo)

    # Holdout

    def holdout(self) -> HoldoutStatus:
        """The holdout's size, exposures and reveal budget."""
        return holdout_status(self._repo)

    def split(self, holdout: float | str, reason: str, salt: str = "split-v1") -> Receipt:
        """Hold out whole groups, chosen by a hash of their names. Nothing that is held out is ever released."""
        return split_holdout(self._repo, holdout, reason, salt)

    def reveal(self, cases: Cases | View, reason: str) -> Receipt:
        """Unseal cases and the rest of their groups, for good."""
        return reveal(self._repo, selected_ids(self._repo, cases, "reveal"), reason)

    def preview_promotion(self, cases: Cases | View) -> PromotionPreview:
        """What revealing or promoting cases would take with it. Nothing is recorded."""
        return preview_promotion(self._repo, selected_ids(self._repo, cases, "promote"))

    def promote(self, cases: Cases | View, reason: str) -> Receipt:
        """Make cases and the rest of their groups diagnostic, and write them as fixtures."""
        return promote(self._repo, selected_ids(self._repo, cases, "promote"), reason)

    def fixtures(self) -> list[dict[str, object]]:
        """The promoted cases as they are now, without those that are quarantined or redacted."""
        return list_fixtures(self._repo)

    def replenish(
        self,
        candidates: TableSource | str,
        reason: str = "",
        *,
        groups: int | None = None,
        options: ReadOptions | None = None,
        dry_run: bool = False,
    ) -> Replenished:
        """Add as many groups as are owed, or `groups`, choosing those that best restore the mix that was lost."""
        from triage.features.replenish import replenish

        return replenish(self._repo, candidates, reason, groups=groups, options=options, dry_run=dry_run)

    def leaks(
        self,
        training: TableSource | str | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        options: ReadOptions | None = None,
        column: str = "",
    ) -> Leaks:
        """Groups that cross roles, and cases that repeat each other or the `training` table. It gives ids only."""
        from triage.features.holdout.leaks import list_leaks

        return list_leaks(self._repo, training, threshold, options, column)

    # For the commands and screens; these may change

    def is_empty(self) -> bool:
        """Whether there are neither runs nor a table of cases."""
        return self._repo.is_empty()

    def version(self) -> tuple[str, ...]:
        """A value that changes whenever anyone adds to the log."""
        return self._repo.version()

    def scorer_names(self) -> dict[str, str]:
        """The built-in scorers, each with what it scores."""
        return scorer_names()

    def count(self, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = "") -> int:
        """How many cases a lens and filter leave."""
        return count_cases(self._repo, lens=lens, revision=revision, where=where, metric=metric)

    def on_holdout(self, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = "") -> bool:
        """Whether a lens scores the holdout."""
        return on_holdout(self._repo, lens=lens, revision=revision, where=where, metric=metric)

    def metric_names(self) -> list[str]:
        """The metrics that runs can be ranked by."""
        return metric_names(self._repo)

    def labels(self, field: str = "reference") -> list[str]:
        """The values of a field or of the reference, where they are few enough to choose from."""
        return list_labels(self._repo, field)

    def view(
        self,
        name: str,
        runs: tuple[str, ...] = (),
        *,
        lens: str | Lens = "",
        revision: str = "draft",
        where: str = "",
        metric: str = "",
    ) -> View:
        """A queue or saved view by name, narrowed by `scope`."""
        return view_named(self._repo, name, runs, lens=lens, revision=revision, where=where, metric=metric)

    def queues(self) -> dict[str, str]:
        """The built-in queues and the saved views, each with what it holds."""
        from triage.features.review.saved_views import list_queues

        return list_queues(self._repo)

    def score_context(self, view: View) -> ScoreContext:
        """What a view's scores are measured on."""
        return view_context(self._repo, view)

    def gap(self, view: View) -> float | None:
        """The gap between a view's two runs, as it stands."""
        return view_gap(self._repo, view)

    def group_of(self, case_id: str) -> dict[str, str]:
        """The cases in a case's group, each with its `version`."""
        return group_of(self._repo, case_id)

    def versions_in(self, queue: Queue) -> dict[str, str]:
        """The cases of a queue that one decision can cover, each with its `version`."""
        return versions_in(self._repo, queue)

    def completions(self, text: str, limit: Limit = 8) -> list[str]:
        """Ways to finish the last word of a filter, each as the whole filter."""
        return completions(self._repo, text, limit)

    def tag_names(self) -> list[str]:
        """Every tag in use."""
        return tag_names(self._repo)

    def remember_place(self, place: ReviewPlace) -> None:
        """Note where a review stopped. It is kept in the cache, since losing it loses no decision."""
        from triage.features.review.saved_views import remember_place

        remember_place(self._repo, place)

    def resume(self) -> ReviewPlace:
        """Where the last review stopped; or, if that leads nowhere now, the queue to start with."""
        from triage.features.review.saved_views import resume

        return resume(self._repo)

    def cases_of(self, entry_id: str) -> list[str]:
        """The cases that an entry is about, or the one that it undoes."""
        return cases_of(self._repo, entry_id)

    def new_files(self, folders: Sequence[Path]) -> list[Path]:
        """The files that importing some folders would read now."""
        from triage.features.imports.folders import new_files

        return new_files(self._repo.state(), folders)

    def has_grades(self) -> bool:
        """Whether any output has been graded."""
        return bool(self._repo.state().grades)

    def has_audits(self) -> bool:
        """Whether any metric has an audit."""
        return bool(self._repo.state().audits)

    def audit_context(
        self, *, lens: str | Lens = "", revision: str = "draft", where: str = "", metric: str = ""
    ) -> ScoreContext:
        """What `audit` would be about, without the wait for its estimates."""
        return audit_context(self._repo, lens=lens, revision=revision, where=where, metric=metric)

    def prepare_release(self) -> None:
        """Work out the audits' estimates that a release would keep."""
        from triage.features.audit.uses import audits_to_keep

        audits_to_keep(self._repo.snapshot())

    def log_length(self) -> int:
        """How many entries the log has."""
        return log_length(self._repo)

    def datasheet_sections(self) -> dict[str, str]:
        """The team's own text in the datasheet, by section."""
        return datasheet_sections(self._repo)

    def write_text(self, to: str | Path, text: str, *, force: bool = False) -> None:
        """Write a report, with the same care for existing files as an export."""
        from triage.features.export.safe_write import write_text

        write_text(self._repo, to, text, force=force)

    def cancel(self, thread: int | None = None) -> None:
        """Stop the queries that one thread is running, or all."""
        self._repo.database.interrupt(thread)
