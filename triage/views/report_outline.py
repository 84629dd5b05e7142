"""What a report says, and in what order. Suites come before totals, and a caption before any score."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from triage.records.diff import Diff
from triage.records.holdout import HoldoutStatus
from triage.records.rankings import Ranking
from triage.records.report import MOST_LISTED, Report
from triage.records.scores import ScoreContext
from triage.text import count, listed, one_line
from triage.views.analyses import diff_parts, diff_table, noise_words, parts_note, population_sentence, with_details
from triage.views.boards import harness_sentences, span_of
from triage.views.cause_text import causes_in_words
from triage.views.glossary import terms_in
from triage.views.metrics import describe_metric
from triage.views.report_blocks import Block, Caption, Fold, Heading, Item, Items, Moves, Split, TableBlock, Whisker
from triage.views.report_findings import audit_section, failure_section, fold, notes_section, rest, since_section
from triage.views.report_text import answer

Scores = dict[str, float | None]
_DECIDED = {
    "correct": "references corrected",
    "add": "answers added",
    "grade": "outputs graded",
    "override": "scores overridden",
    "quarantine": "cases quarantined",
    "restore": "cases restored",
    "field": "fields set",
    "retarget": "lenses changed",
    "govern": "policy changed",
    "metric": "metrics defined",
    "rescore": "scorers changed",
    "settle": "issues settled",
    "split": "holdout drawn",
    "audit": "audits started",
    "import": "data updated",
}


def outline(report: Report) -> Iterator[Block]:
    """The report's sections, then its terms for a reader who has never used triage."""
    blocks = list(_sections(report))
    yield from blocks
    terms = sorted(terms_in(" ".join(chain.from_iterable(map(_words_of, blocks)))), key=lambda term: term.word.lower())
    yield Heading("Words in this report")
    yield Fold(
        "What each means", [TableBlock(["word", "meaning"], "<<", [[term.word, term.meaning] for term in terms])]
    )


def _words_of(block: Block) -> list[str]:
    match block:
        case Heading() | Caption():
            return [block.text]
        case Items():
            return [text for item in block.items for text in (item.label, item.text, item.detail)]
        case TableBlock():
            return [*block.header, *(row[0] for row in block.rows[:1])]
    return []


def _sections(report: Report) -> Iterator[Block]:
    main = report.ranking
    yield Heading(f"{report.name}: {main.revision}", 1)
    if findings := [Item(label, text) for label, text in answer(report)]:
        yield Items(findings)
    if not report.case_text:
        yield Caption("The text of cases is left out of this report.")
    ranking = [*_ranking(main, "Ranking", report), Caption(f"{report.metric.name}: {describe_metric(report.metric)}")]
    since = since_section(report.since, report) if report.since else ()
    yield from chain(since, ranking) if report.trend else chain(ranking, since)
    for found in report.failures:
        yield from failure_section(found, report)
    yield from _conflicts(report)
    for other in report.other_lenses:
        yield from _ranking(other, f"Lens {other.lens}", report)
        if report.lists_all_runs:
            yield from _moves((main.title, other.title), _written(main), _written(other))
    if report.audit:
        yield from audit_section(report.audit, report)
    if report.notes:
        yield from notes_section(report.notes, report.case_text)
    if report.diff:
        yield from _diff(report.diff, report)
    yield from _decisions(report)
    if issues := [[one.status, one.kind, one.resolution, one.evidence] for one in report.open_issues]:
        yield Heading("Open issues")
        yield from _listing(["status", "kind", "resolution", "evidence"], issues, "triage issues")
    if report.holdout:
        yield from _holdout(report.holdout, main.revision)


def _decisions(report: Report) -> Iterator[Block]:
    rows = [
        [
            _DECIDED.get(one.kind, one.kind),
            f"{one.entries:,}",
            f"{one.cases:,}" if one.cases else "",
            listed(one.authors, 4),
            "; ".join(one_line(reason) for reason in one.reasons),
        ]
        for one in report.decided
    ]
    if rows:
        yield Heading("Decisions")
        yield Caption("Only those that can move a score. The log also has confirmations, notes and other tags.")
        yield TableBlock(["decision", "times", "cases", "by", "main reasons"], "<>><<", rows).without_empty_columns()
    if each := [[line.time[:10], line.author, line.summary, line.reason] for line in reversed(report.decisions)]:
        yield Fold(
            "Each decision, newest first", list(_listing(["date", "by", "decision", "reason"], each, "triage log"))
        )


def _ranking(ranking: Ranking, title: str, report: Report) -> Iterator[Block]:
    yield Heading(title)
    yield Caption(ranking.caption)
    if definition := report.definitions.get(ranking.lens):
        yield Caption(f"Definition: {definition}")
    runs = ranking.runs
    if not runs:
        yield Caption("There are no runs yet.")
        return
    if report.trend:
        by_name = {run.run: run for run in runs}
        runs = [by_name[name] for name in report.trend.recent if name in by_name]
        some = f"{len(runs)} of {len(by_name):,} runs; triage rank lists them all" if len(runs) < len(by_name) else ""
        yield Caption(f"Newest first ({some})." if some else "Newest first.")
    if len(suites := ranking.suites) > 1:
        yield Heading("By suite", 3)
        header = ["run", *(f"{suite.suite} ({count(suite.cases, 'case')})" for suite in suites)]
        scores = [[run.run, *(ranking.in_suite(suite, run.run) for suite in suites)] for run in runs]
        yield TableBlock(header, "<" + ">" * len(suites), scores)
        yield Heading("All suites", 3)
    full = [run for run in runs if not run.partial] or runs
    span = span_of(*(value for run in full for value in (run.low, run.score, run.high)))
    rows = [
        [
            run.place,
            run.run,
            ranking.figure(run.score),
            ranking.interval(run.low, run.high),
            f"{run.cases:,}",
            ", ".join(run.remarks),
        ]
        for run in runs
    ]
    whiskers = [Whisker(run.low, run.score, run.high, span, bool(run.rank)) for run in runs]
    yield TableBlock(
        ["rank", "run", "score", "95% interval", "cases", ""], "<<>>><", rows, whiskers
    ).without_empty_columns()
    for field, cases in ranking.lacking.items():
        yield Caption(f"This lens uses {field}, which is not set on {count(cases, 'case')}.")
    yield from map(Caption, harness_sentences(ranking))


def _written(ranking: Ranking) -> dict[str, str]:
    return {run.run: ranking.figure(run.score) for run in ranking.runs if not run.partial}


def _moves(titles: tuple[str, str], left: dict[str, str], right: dict[str, str]) -> Iterator[Block]:
    left, right = {run: left[run] for run in left if run in right}, {run: right[run] for run in right if run in left}
    if list(left) != list(right):
        yield Moves(titles, left, right)


def _conflicts(report: Report) -> Iterator[Block]:
    if report.refusal:
        yield from (Heading("Conflicts"), Caption(report.refusal))
    if len(report.ranking.runs) < 2 or not report.searched:
        return
    yield Heading("Conflicts")
    yield Caption(report.ranking.caption)
    shown = report.listed_conflicts
    for place, (one, detail) in zip(shown, with_details(list(shown.values())), strict=True):
        yield Items([Item(causes_in_words(one), one.sentence, detail.replace("`", "").strip(), one.supported)])
        yield from fold("The cases behind it", report.examples.get(f"conflict {place}"))
    if not report.conflicts:
        yield Caption("No two runs change places beyond noise on any slice, metric or lens.")
    if not report.trend:
        yield from rest(len(report.conflicts), "triage conflicts")
    elif left := len(report.conflicts) - len(shown):
        none = "" if shown else f"{report.trend.run} changes places with no run beyond noise. "
        yield Caption(f"{none}Left out: {count(left, 'conflict')}, which triage conflicts lists.")
    if report.noise:
        yield Caption(f"{noise_words(report.noise, bool(report.conflicts))}.")
    if not report.complete:
        yield Caption("There were too many slices to search them all.")


def _diff(diff: Diff, report: Report) -> Iterator[Block]:
    has_reversals = bool(diff.reversals)
    if (trend := report.trend) and not report.lists_all_runs:
        own = [turn for turn in diff.reversals if turn.supported and trend.run in turn.runs]
        diff = replace(diff, runs=[run for run in diff.runs if run.run in trend.recent], reversals=own)
    before, after = diff.before, diff.after
    yield Heading(f"Changes since {before.revision}")
    yield Caption(f"From {before.caption}")
    yield Caption(f"To {after.caption}")
    for suite in diff.suites if len(diff.suites) > 1 else ():
        size = population_sentence(suite.cases_before, suite.cases_after, suite.population_changed)
        yield Heading(f"Suite {suite.suite} ({size})", 3)
        rows = [
            [run.run, before.figure(suite.before.get(run.run), 2), after.figure(suite.after.get(run.run), 2)]
            for run in diff.runs
        ]
        yield TableBlock(["run", before.revision, after.revision], "<>>", rows)
    yield Heading(f"All cases ({population_sentence(diff.cases_before, diff.cases_after, diff.population_changed)})", 3)
    header, rows = diff_table(diff)
    yield TableBlock(header, "<" + ">" * (len(header) - 2) + "<", rows, _splits(diff)).without_empty_columns()
    yield Caption(parts_note(diff))
    was, now = {run.run: run.before for run in diff.runs}, {run.run: run.after for run in diff.runs}
    titles = (before.revision, after.revision)
    if report.lists_all_runs:
        yield from _moves(titles, _best_first(before, was, now), _best_first(after, now, was))
    turns = [Item(turn.cause, turn.sentence, strong=turn.supported) for turn in diff.reversals[:MOST_LISTED]]
    if items := [*turns, *(Item("check", note) for note in diff.notes)]:
        yield Items(items)
    yield from rest(len(diff.reversals), "triage diff")
    if not has_reversals:
        yield Caption("No two runs change places.")


def _splits(diff: Diff) -> list[Split] | None:
    changes = [{part: getattr(run, part) for part in diff_parts(diff) if getattr(run, part)} for run in diff.runs]
    ends = [sum(side(value, 0) for value in parts.values()) for parts in changes for side in (min, max)]
    return [Split(parts, span_of(0, *ends)) for parts in changes] if any(changes) else None


def _best_first(context: ScoreContext, scores: Scores, others: Scores) -> dict[str, str]:
    """Tied runs keep their order on the other side, so that a tie is not drawn as a move."""
    sign = 1 if context.lower_is_better else -1
    runs = [run for run, score in scores.items() if score is not None]
    runs.sort(key=lambda run: [round(sign * (side[run] or 0), 12) for side in (scores, others)])
    return {run: context.figure(scores[run], 2) for run in runs}


def _listing(header: list[str], rows: list[list[str]], command: str) -> Iterator[Block]:
    yield TableBlock(header, "<" * len(header), rows[:MOST_LISTED]).without_empty_columns()
    yield from rest(len(rows), command)


def _holdout(status: HoldoutStatus, revision: str) -> Iterator[Block]:
    context = ScoreContext(revision=revision, lens="holdout", metric="score", rate=status.rate)
    figures = {
        "sealed groups": f"{status.groups:,}",
        "sealed cases": f"{status.cases:,}",
        "exposed groups": f"{status.exposed_groups:,}",
        "not yet replaced": f"{status.owed:,}",
        "reveal budget spent": "" if status.budget is None else f"{status.spent:,} of {status.budget:,}",
        "runs scored on it": f"{status.runs:,}",
        "detectable gap": context.figure(status.detectable),
    }
    yield Heading("Holdout")
    yield TableBlock(list(figures), ">" * len(figures), [list(figures.values())]).without_empty_columns()
