"""The list under the rankings: conflicts or a lone run's worst slices, then what else wants doing."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text

from triage.records.conflicts import Conflict, Conflicts
from triage.records.grades import Grading
from triage.records.rankings import Ranking, RunSlices
from triage.records.scores import Scope
from triage.text import count, one_line
from triage.tui.relevance import applies
from triage.tui.screens.audit import open_audit
from triage.tui.screens.case_views import view_in, view_of_lacking
from triage.tui.screens.metric_actions import ask_direction
from triage.tui.screens.page import Page
from triage.tui.screens.patterns import PatternsPage
from triage.tui.screens.queue_actions import write_back
from triage.tui.screens.slices import SlicesPage
from triage.tui.screens.text_page import ListPage
from triage.tui.widgets.lines import ListItem
from triage.views.analyses import cause_label, noise_sentence, with_details
from triage.views.boards import harness_sentences, slice_rows
from triage.views.layout import QUIET, WARN, Lines, cell, fitted, heading, paragraph
from triage.views.names import in_sentence

LINES_EACH = 4  # with this much room for each conflict, all show their evidence
_IN_BRIEF = ("slice", "lens", "metric", "revision")


def _conflict_item(
    page: Page, ranking: Ranking, conflict: Conflict, width: int, height: int, detail: str | None = None
) -> ListItem:
    """A conflict's row, which opens out under the cursor. `detail` is shown even while the cursor is elsewhere."""
    label = cause_label(conflict)
    names = [run.run for run in ranking.runs]
    style = "" if conflict.supported else QUIET
    room = width - label.cell_len - 2
    sentence = (detail is None and conflict.brief) or conflict.sentence

    def said(words: str) -> str:
        return one_line(in_sentence(words, names, width // 4), 2_000)

    def whole(evidence: str) -> Lines:
        first = paragraph(Text(said(sentence), style), room)[0]  # only this line leaves room for the label
        others = said(sentence)[len(first.plain.rstrip()) :].lstrip()
        rest = paragraph(Text(others, style), width) if others else []
        explained = paragraph(said(evidence), width, QUIET, "  ") if evidence else []
        return [Text.assemble(fitted(first, room), "  ", label), *rest, *explained]

    def opened() -> Lines:
        lines = whole(f"{conflict.evidence} {conflict.next_step}")
        if len(lines) > height > 0:
            lines[height - 1 :] = [fitted(lines[height - 1] + Text(" …", QUIET), width)]
        return lines

    line = Text(said(sentence), style)
    if line.cell_len > room and conflict.kind in _IN_BRIEF:
        line = Text(said(f"{conflict.runs[0]} and {conflict.runs[1]} change places on {conflict.lens}"), style)
    lines = [Text.assemble(fitted(line, room), "  ", label)] if detail is None else whole(detail)
    return ListItem(lines, page.opener(conflict.view), conflict, opened)


def conflict_items(
    page: Page, ranking: Ranking, scope: Scope, found: Conflicts, width: int, height: int
) -> list[ListItem]:
    async def open_noise() -> None:
        title = heading(noise_sentence(found), f"the strongest {len(found.within_noise):,}")
        await page.push(
            ListPage(
                [title], lambda width: [_conflict_item(page, ranking, one, width, 0) for one in found.within_noise]
            )
        )

    roomy = len(found.conflicts) * LINES_EACH < height
    items = [
        _conflict_item(page, ranking, conflict, width, height, detail if roomy else None)
        for conflict, detail in with_details(found.conflicts)
    ]
    if not found.conflicts and not ranking.direction_unknown:
        items += page.advice(
            "No slice, metric or lens reverses this order beyond noise. {open} on a run opens its failures.", width
        )
    if found.noise:
        items.append(ListItem([Text(noise_sentence(found), QUIET)], open_noise))
    if not found.complete:
        items += page.advice("There were too many slices to search them all. {narrow} narrows the search.", width)
    items += _chores(page, ranking, scope, width)
    items += _audit_items(page, ranking, scope)
    if len(ranking.runs) > 1:
        items += [*_grid_items(page, scope), *_suspects_items(page, scope)]
    return items


def grading_items(page: Page, scope: Scope, grading: Grading, unscored: Sequence[str]) -> list[ListItem]:
    """What is left to grade of the runs that no judge has scored, and the failures among the grades."""
    runs = [run for run in grading.runs if run.run in unscored]
    left, failed = sum(run.results - run.graded for run in runs), sum(run.failed for run in grading.runs)
    named = unscored if len(unscored) < len(grading.runs) else ()
    items = []
    if left:
        words = f"Grade {count(left, 'unscored output')}"
        items.append(ListItem([Text(words, "bold")], page.opener(view_in(scope, "ungraded", *named))))
    if failed and (len(grading.runs) > 1 or not unscored):  # else they are the failures that are listed anyway
        view = view_in(scope, "graded", where="grade=fail")
        items.append(ListItem([Text(count(failed, "graded failure"))], page.opener(view)))
    return items


def _audit_items(page: Page, ranking: Ranking, scope: Scope) -> list[ListItem]:
    """The way to the audit, where there is one or a judge gave the scores."""
    overview = page.ui.overview
    if not overview or not (
        ranking.metric in overview.audits or (overview.is_judged and ranking.metric in overview.scores)
    ):
        return []
    words = (
        "Open the audit of the judge"
        if ranking.metric in overview.audits
        else "Audit the judge: grade a few outputs blind"
    )
    return [ListItem([Text(words)], partial(open_audit, page, scope, ranking))]


def _grid_items(page: Page, scope: Scope) -> list[ListItem]:
    if page.ui.overview and not page.ui.overview.fields:
        return []
    view = view_in(scope, "failures")
    return [ListItem([Text("See every run on every slice", QUIET)], lambda: page.push(SlicesPage(view)))]


def _suspects_items(page: Page, scope: Scope) -> list[ListItem]:
    if page.ui.overview and not page.ui.overview.has_references:
        return []
    items = [ListItem([Text("Look for wrong labels", QUIET)], page.opener(view_in(scope, "suspects")))]
    if applies("write_back", page.ui.overview):
        items.append(
            ListItem([Text("Write the corrected cases in your own columns", QUIET)], partial(write_back, page))
        )
    return items


def slice_items(page: Page, ranking: Ranking, scope: Scope, found: RunSlices, width: int) -> list[ListItem]:
    has_pass_mark = found.pass_mark is not None
    if found.direction_unknown or (has_pass_mark and not found.failures):
        words = "Read every case" if found.direction_unknown else "No failures. Read every case"
        return [
            ListItem([Text(words, "bold")], page.opener(view_in(scope, "all"))),
            *_chores(page, ranking, scope, width),
        ]
    words = count(found.failures, "failure") if has_pass_mark else "No pass mark. Read the worst cases first"
    failures = ListItem([Text(words, "bold")], page.opener(view_in(scope, "failures", found.run)))
    pairs = zip(slice_rows(found, min(width, 110)), found.slices, strict=True)
    slices = [
        ListItem([line], page.opener(view_in(scope, "failures", found.run, where=one.where)), one)
        for line, one in pairs
    ]
    patterns = ListItem(
        [Text("Find patterns in the failures", QUIET)], lambda: page.push(PatternsPage(found.run, scope))
    )
    offers = [*_suspects_items(page, scope), patterns, *_audit_items(page, ranking, scope)]
    return [failures, *offers, *slices, *_chores(page, ranking, scope, width)]


def _chores(page: Page, ranking: Ranking, scope: Scope, width: int) -> list[ListItem]:
    """The rows for what keeps results out of the ranking, and for where a harness reported something else."""
    chores = []
    if stale := sum(run.stale for run in ranking.runs):
        chores.append(
            (f"{count(stale, 'stale result')} left out, as the cases have changed: grade them", view_in(scope, "stale"))
        )
    for field, number in ranking.lacking.items():
        words = f"{count(number, 'case')} without {field}, which this lens reads: fill it in"
        chores.append((words, view_of_lacking(field)))
    every_case = page.opener(view_in(scope, "all"))
    differences = [ListItem(paragraph(text, width, WARN), every_case) for text in harness_sentences(ranking)]
    if ranking.direction_unknown:
        question = f"Nothing says whether a higher or a lower {ranking.metric} is better: say which"
        differences.insert(0, ListItem(paragraph(question, width, WARN), partial(ask_direction, page, ranking.metric)))
    return [*(ListItem([cell(words, WARN)], page.opener(view)) for words, view in chores), *differences]
