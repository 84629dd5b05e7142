"""The audit of a judge: the scores that the grades imply, and where the judge errs. Rows open their outputs."""

from functools import partial

from rich.text import Text

from triage.errors import CancelledError, DamagedError, OutlivedError, TriageError
from triage.model import View, lens_name
from triage.records.audit import Audit, Bias
from triage.records.rankings import Ranking
from triage.records.scores import Scope
from triage.tui.screens.page import Page
from triage.tui.widgets.bars import split_line
from triage.tui.widgets.lines import ListItem, plain
from triage.views import audit_text
from triage.views.audit import MOST_BIASES, VERDICTS, gap_table, metric_table, run_table, telling_gaps, verdict_table
from triage.views.layout import QUIET, WARN, Lines, cell, fitted, paragraph

EVERY_RUN, ONE_GAP = "every run", "the gap of two runs…"
WIDEST = 110


class AuditPage(Page):
    SCOPE = "Audit"

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self.scope, self.column = scope, 0  # of the table of passes and fails
        self.found: Audit | None = None  # until it is estimated, and if it cannot be
        self._problem = ""
        self._version: tuple[str, ...] | None = None  # of the log, that the estimate is for

    async def load(self) -> None:
        version = await self.read(self.ws.version)
        self.context = await self.read(self.ws.audit_context, **self.scope)
        if version != self._version:
            self._version, self.found, self._problem = version, None, ""
            self.ui.jobs.later((self, "estimate"), self._estimate)

    async def _estimate(self) -> None:
        """In the background, so that no key waits."""
        version = self._version
        await self.ui.drawn()
        try:
            found, problem = await self.read(self.ws.audit, **self.scope), ""
        except (CancelledError, DamagedError, OutlivedError):
            raise
        except TriageError as error:
            found, problem = None, str(error)
        if version == self._version and self.is_attached:
            self.found, self._problem = found, problem
            self.redraw()

    def moved(self) -> None:
        self.redraw()

    def heading(self, width: int) -> Lines:
        title = Text.assemble(("Audit › ", QUIET), cell(f"{self.context.metric} against the grades", "bold"))
        progress = audit_text.progress(self.found) if self.found else ""
        caption = f"{self.found.caption} · seed {self.found.seed}" if self.found else self.context.caption
        return [split_line(title, Text(progress), width), fitted(cell(caption, QUIET), width)]

    def graded(self, *runs: str, where: str = "", cell: tuple[str, ...] = audit_text.DISAGREEMENTS) -> View:
        where = " ".join(filter(None, [self.context.where, where]))
        return View("audited", runs, self.context.lens, where=where, metric=self.context.metric, cell=cell)

    def items(self, width: int) -> list[ListItem]:
        found, width = self.found, min(width, WIDEST)
        grading = self.opener(View("audit", metric=self.context.metric))
        if self._problem:
            return plain(paragraph(self._problem, width, WARN))
        if not found:
            return [ListItem([Text("Grade", "bold"), Text("Working out the estimates…", QUIET)], grading)]
        state = paragraph(audit_text.state_of_order(found), width) if audit_text.state_of_order(found) else []
        if not (found.complete or found.frozen):
            words = "Grade more" if found.grades else "Start grading"
            grade = [ListItem([Text(words, "bold"), *state], grading)]
        else:
            grade = plain(state)
        runs = self._table(run_table(found, width), [self.graded(run.run) for run in found.runs])
        notes = plain([line for text in audit_text.caveats(found) for line in paragraph(text, width, QUIET)])
        parts = [
            grade,
            runs,
            self._findings(found, width),
            self._verdicts(found, width),
            self._gaps(found, width),
            self._metrics(found, width),
            notes,
        ]
        return [item for part in parts if part for item in (*plain([Text()]), *part)][1:]

    def _table(self, lines: Lines, views: list[View]) -> list[ListItem]:
        rows = [ListItem([line], self.opener(view)) for line, view in zip(lines[1:], views, strict=True)]
        return [*plain(lines[:1]), *rows]

    def _gaps(self, found: Audit, width: int) -> list[ListItem]:
        return self._table(gap_table(found, width), [self.graded(*gap.runs) for gap in telling_gaps(found)])

    def _findings(self, found: Audit, width: int) -> list[ListItem]:
        items = [
            ListItem(paragraph(audit_text.bias(found, one), width, WARN), self.opener(self._behind(one)))
            for one in found.biases[:MOST_BIASES]
        ]
        if found.proposed:
            words = f"{audit_text.proposal(found)} {self.ui.keys.key('adopt_metric')} makes it the main metric."
            items.append(ListItem(paragraph(words, width, WARN), partial(adopt_metric, self), found.proposed))
        return items

    def _behind(self, bias: Bias) -> View:
        if bias.kind == "run":
            return self.graded(bias.name)
        return self.graded(where=bias.name if bias.kind == "slice" else "")

    def _verdicts(self, found: Audit, width: int) -> list[ListItem]:
        if not (table := found.verdicts):
            return []

        def row(place: int) -> ListItem:
            lines = [verdict_table(table, width, selected)[place + 1] for selected in (None, (place, self.column))]
            view = self.graded(cell=(VERDICTS[place], VERDICTS[self.column]))
            return ListItem(lines[:1], self.opener(view), table, lambda: lines[1:])

        return [*plain(verdict_table(table, width)[:1]), row(0), row(1)]

    def _metrics(self, found: Audit, width: int) -> list[ListItem]:
        lines = metric_table(found, width)
        rows = zip(lines[1:], found.metrics, strict=False)
        return [*plain(lines[:1]), *(ListItem([line], partial(adopt_metric, self), one.metric) for line, one in rows)]

    def hints(self) -> list[tuple[str, str]]:
        item, found = self.rows.current, self.found
        applies = {
            "next_verdict": item and found and item.value is found.verdicts is not None,
            "adopt_metric": found and len(found.metrics) > 1,
        }
        return [hint for hint in super().hints() if applies.get(hint[0], True)]


async def open_audit(page: Page, scope: Scope, ranking: Ranking) -> None:
    """Show the audit of a ranking's metric. If it has none, start one."""
    metric, runs = ranking.metric, [run.run for run in ranking.runs]
    is_draft = scope.get("revision", "draft") in ("", "draft")
    if is_draft and metric not in (await page.read(page.ws.overview)).audits:
        await _start(page, metric, runs, scope)
    await page.push(AuditPage(scope | Scope(metric=metric)))


async def _start(page: Page, metric: str, runs: list[str], scope: Scope) -> None:
    chosen: tuple[str, ...] = ()
    if await page.choose(f"Audit {metric} on", [EVERY_RUN, ONE_GAP][: len(runs)]) == ONE_GAP:
        first = runs[0] if len(runs) == 2 else await page.choose("First run", runs)
        others = [run for run in runs if run != first]
        chosen = first, others[0] if len(others) == 1 else await page.choose("The other run", others)
    await page.record(partial(page.ws.start_audit, chosen, metric, lens=lens_name(scope.get("lens", ""))))


async def change_runs(page: AuditPage) -> None:
    overview = await page.read(page.ws.overview)
    await _start(page, page.context.metric, overview.runs, Scope(lens=page.context.lens))


async def disagreements(page: AuditPage) -> None:
    await page.review(page.graded())


async def move_across(page: AuditPage, column: int) -> None:
    page.column = column
    page.redraw()


async def adopt_metric(page: AuditPage) -> None:
    """Make a metric the main one: that under the cursor, or else the one that orders the runs most as graded."""
    if not page.found:
        raise page.refusal("The audit has no estimates yet.")
    item, metrics = page.rows.current, page.found.metrics
    if len(metrics) < 2:
        raise page.refusal("No other metric has been compared with the grades.")
    metric = item.value if item and isinstance(item.value, str) else metrics[0].metric
    await page.record(partial(page.ws.set_metric, metric, f"by the audit of {page.context.metric}", main=True))


async def export_grades(page: AuditPage) -> None:
    path = await page.ask_path("Write the graded outputs to", "judge-tests.jsonl")
    done = await page.write(page.ws.export_grades, path, metric=page.context.metric)
    page.ui.say(" ".join([f"Wrote {done.files[0]}.", *done.notes]))
