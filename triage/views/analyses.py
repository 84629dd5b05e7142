"""Conflicts, comparisons, lenses, diffs and the gate."""

from collections.abc import Iterator

from rich.text import Text

from triage.records.compare import Comparison, GapElsewhere
from triage.records.conflicts import Conflict, Conflicts
from triage.records.diff import Diff
from triage.records.gate import Check
from triage.records.lenses import LensReport, Preferences, Proposal
from triage.text import count, format_p, listed, one_line
from triage.views import hints
from triage.views.boards import interval_bar, ranking_lines, span_of
from triage.views.cause_text import causes_in_words
from triage.views.layout import ACCENT, BAD, GOOD, QUIET, WARN, Cell, Lines, cell, grid, heading, paragraph, sentence
from triage.views.likeness_text import label_wins
from triage.views.log_text import describe_lens

NOTHING_TO_SEARCH = "A conflict takes two runs with different scores, and a field, metric or lens to compare them on."
PARTS = {
    "labels": "corrections, grades and fields",
    "scorer": "another way of scoring",
    "quarantined": "cases taken out or brought back",
    "added": "new cases",
    "other": "all the rest",
}


def cause_label(conflict: Conflict) -> Text:
    return Text(causes_in_words(conflict), WARN if conflict.supported and not conflict.settled else QUIET)


def noise_words(reversals: int, more: bool) -> str:
    return f"{reversals:,} {'more ' if more else ''}{'reversal is' if reversals == 1 else 'reversals are'} within noise"


def noise_sentence(found: Conflicts) -> str:
    return noise_words(found.noise, bool(found.conflicts))


def with_details(conflicts: list[Conflict]) -> Iterator[tuple[Conflict, str]]:
    """Each conflict with its evidence and next step, as far as an earlier one has not said the same."""
    advised = set()
    for conflict in conflicts:
        if conflict.same_as:
            continue
        if conflict.repeats:
            yield conflict, ""
        else:
            yield conflict, conflict.evidence + ("" if conflict.next_step in advised else f" {conflict.next_step}")
            advised.add(conflict.next_step)


def conflicts_lines(found: Conflicts, width: int, with_noise: bool = False) -> Lines:
    lines = [heading("Conflicts", found.caption)]
    for conflict, detail in with_details([*found.conflicts, *found.within_noise * with_noise]):
        lines += paragraph(Text.assemble(cause_label(conflict), "  ", one_line(conflict.sentence, 2000)), width)
        lines += paragraph(detail, width, QUIET, "  ") if detail else []
    if found.unusable:
        lines += paragraph(
            f"These lenses cannot score this revision, and were left out: {listed(found.unusable)}.", width, WARN
        )
    if not found.conflicts:
        searched = f"No conflict: in {count(found.comparisons, 'comparison')}, no two runs change places beyond noise."
        lines.append(Text(searched if found.comparisons else NOTHING_TO_SEARCH))
    if found.noise and not with_noise:
        lines.append(Text(f"{noise_sentence(found)}; --noise lists the strongest.", QUIET))
    if not found.complete:
        lines.append(Text("There were too many slices to search them all. Narrow the search with --where.", WARN))
    return lines


def outcome_rows(found: Comparison) -> list[tuple[str, int]]:
    first, second = found.runs
    better = "higher" if found.direction_unknown else "better"
    labels = (f"{first} {better}", f"{second} {better}", "tied", "both fail")
    if found.pass_or_fail and not found.direction_unknown:
        labels = (f"only {first}", f"only {second}", "both right", "neither")
    return list(zip(labels, (found.wins, found.losses, found.both, found.neither), strict=True))


def deciding_sentence(found: Comparison) -> str:
    if not found.deciding:
        return "The two are level, so no case decides the order"
    words = f"{count(found.deciding, 'case decides', 'cases decide')} the order"
    return words if found.exact else f"About {words}"


def gap_rows(found: Comparison, width: int) -> Lines:
    span = span_of(0, *(value for one in found.slices for value in (one.low, one.gap, one.high)))
    rows: list[list[Cell]] = []
    for one in found.slices:
        bar = interval_bar(one.low, one.gap, one.high, span, min(31, width // 4))
        zero = interval_bar(None, 0, None, span, len(bar)).plain.index("●")
        bar = (
            bar
            if bar.plain[zero] == "●"
            else Text.assemble(bar[:zero], ("┊" if bar.plain[zero] == " " else "┼", QUIET), bar[zero + 1 :])
        )
        rows.append(
            [
                one.where,
                cell(found.signed(one.gap), "bold"),
                bar,
                cell(format_p(one.p), QUIET),
                cell(count(one.cases, "case"), QUIET),
                cell("errors: {:,} and {:,}".format(*one.errors) if any(one.errors) else "", WARN),
            ]
        )
    return grid(rows, "<>>>><", width)


def _against_lines(other: GapElsewhere, width: int) -> Lines:
    figures = f"{other.signed(other.gap)} ({other.interval(other.low, other.high, signed=True)}, {format_p(other.p)})"
    swing = "" if other.swing is None else f", a swing of {other.signed(other.swing)}"
    cases = [[part.case_id, other.signed(part.contribution)] for part in other.contributions[:10]]
    words = f"The gap is {figures}{swing}.{' These cases count for most:' if cases else ''}"
    return [heading("Against", other.caption), *paragraph(words, width), *grid(cases, "<>", width)]


def worse_slice_lines(found: Comparison, width: int) -> Lines:
    return [line for one in found.worse_slices for line in paragraph(one.sentence, width, WARN)]


def comparison_lines(found: Comparison, width: int) -> Lines:
    lines = [*paragraph(found.caption, width, QUIET), *paragraph(found.sentence, width, "bold")]
    lines += [*worse_slice_lines(found, width), Text()]
    if not found.shared:
        return lines[:-1]
    outcomes = outcome_rows(found) if found.rate or found.neither else outcome_rows(found)[:-1]
    lines += grid([[f"{cases:,}", label] for label, cases in outcomes], "><", width)
    lines += paragraph(f"{deciding_sentence(found)}.", width)
    if found.winner and found.detectable:
        lines += paragraph(f"These cases can detect a gap of {found.size(found.detectable)} or more.", width)
    if found.against:
        lines += [Text(), *_against_lines(found.against, width)]
    if found.slices:
        lines += [
            Text(),
            heading("Gap by slice", "p is not corrected for the number of slices"),
            *gap_rows(found, min(width, 110)),
        ]
    return lines


def mix_lines(report: LensReport, width: int) -> Lines:
    def share(value: float, style: str) -> Text:
        figure = "<1%" if 0 < value < 0.01 else f"{value:.0%}"
        bar = "▆" * round(value * 10) or ("▏" if value > 0 else "")
        return Text.assemble(f"{figure:>4} ", (f"{bar:<10}", style))

    rows: list[list[Cell]] = [
        [one.where, share(one.cases, QUIET), share(one.target, ACCENT), cell("no cases" if one.lacking else "", WARN)]
        for one in report.strata
    ]
    size = Text(f"Effective sample size {report.effective_size:,.0f} of {count(report.ranking.cases, 'case')}", QUIET)
    return [*(grid(rows, "<<<>", width, ["", "cases", "target", ""]) if rows else ()), size]


def lens_lines(report: LensReport, width: int) -> Lines:
    title = heading(report.lens.name + (" (the default)" if report.default else ""), describe_lens(report.lens))
    lines = [*paragraph(title, width), *mix_lines(report, width), Text(), *ranking_lines(report.ranking, width)]
    if report.proposed:
        lines += paragraph(f"This is a proposal. It takes effect with {hints.accept(report.id)}.", width)
    return lines


def agreement(proposal: Proposal, total: int) -> str:
    against = listed([f"{winner} over {loser}" for winner, loser in proposal.breaks])
    return f"agrees with {proposal.agrees} of {count(total, 'preference')}" + (
        f", not with {against}" if against else ""
    )


def wishes_lines(found: Preferences, width: int) -> Lines:
    total = len(found.preferences)
    rows: list[list[Cell]] = [
        [
            cell("✗ disagrees", BAD) if preference.violated else cell("✓ agrees", GOOD),
            f"{preference.winner} over {preference.loser}",
            cell(f"{preference.author}: {preference.reason}", QUIET),
        ]
        for preference in found.preferences
    ]
    lines = [heading("Preferences", "against the default lens"), *grid(rows, "<<<", width), Text()]
    lines += grid([[name, f"agrees with {number} of {total}"] for name, number in found.lenses.items()], "<<", width)
    if any(preference.violated for preference in found.preferences) and not found.proposals:
        advice = "No slice or metric favours the preferred run beyond noise. What people value may not be measured yet."
        lines += [Text(), *paragraph(advice, width, WARN)]
    return lines


def preferences_lines(found: Preferences, width: int) -> Lines:
    if not found.preferences:
        return paragraph(
            "There are no preferences yet. Record one with `triage prefer B --over A --reason TEXT`.", width
        )
    lines, total = wishes_lines(found, width), len(found.preferences)
    if found.proposals:
        lines += [Text(), heading("Proposals") + sentence("  adopt one with `triage lens adopt NUMBER`", QUIET)]
    for number, proposal in enumerate(found.proposals, 1):
        lines += [
            cell(f"{number}  {proposal.change}"),
            *paragraph(f"{proposal.evidence}; {agreement(proposal, total)}", width, QUIET, "   "),
        ]
    for stated in (stated for stated in found.preferences if stated.violated and stated.wins):
        lines += [Text(), *paragraph(f"{label_wins(stated)}:", width)]
        wins = hints.command("cases", "--queue", "regressions", "--run", stated.winner, "--run", stated.loser)
        lines += paragraph(
            f"{wins} lists them, and `triage cases --like CASE` finds more like one.", width, QUIET, "  "
        )
    return lines


def diff_parts(diff: Diff) -> list[str]:
    return [part for part in PARTS if part != "other" or any(run.other for run in diff.runs)]


def parts_note(diff: Diff) -> str:
    """What the columns of a diff that hold something mean."""
    used = [f"{part} ({PARTS[part]})" for part in PARTS if any(getattr(run, part) for run in diff.runs)]
    return f"Each change is split by its source: {listed(used)}." if used else "No score changed."


def diff_table(diff: Diff) -> tuple[list[str], list[list[str]]]:
    context, parts = diff.after, diff_parts(diff)
    all_helped = len(diff.runs) > 1 and all(run.helped for run in diff.runs)
    gains = sorted(diff.runs, key=lambda run: -abs(run.labels + run.quarantined))
    best_two = {context.step(run.labels + run.quarantined) for run in gains[:2]}
    most = gains[0] if all_helped and len(best_two) == 2 else None
    rows = [
        [
            run.run,
            context.figure(run.before, 2),
            context.figure(run.after, 2),
            *(context.step(getattr(run, part)) if getattr(run, part) else "·" for part in parts),
            "helped most" if run is most else ("helped" if run.helped and not most else ""),
        ]
        for run in diff.runs
    ]
    return ["run", diff.before.revision, context.revision, *parts, ""], rows


def population_sentence(before: int, after: int, changed: bool) -> str:
    return (
        f"{before:,} → {count(after, 'case')}: the population changed"
        if changed
        else f"the same {count(after, 'case')}"
    )


def diff_lines(diff: Diff, width: int) -> Lines:
    context = diff.after
    lines = [
        *paragraph(f"From {diff.before.caption}", width, QUIET),
        *paragraph(f"To   {context.caption}", width, QUIET),
    ]
    for suite in diff.suites if len(diff.suites) > 1 else ():
        lines += [
            Text(),
            heading(
                f"Suite {suite.suite}",
                population_sentence(suite.cases_before, suite.cases_after, suite.population_changed),
            ),
        ]
        lines += grid(
            [
                [run.run, *(context.figure(side.get(run.run), 2) for side in (suite.before, suite.after))]
                for run in diff.runs
            ],
            "<>>",
            width,
        )
    header, rows = diff_table(diff)
    lines += [
        Text(),
        heading("All cases", population_sentence(diff.cases_before, diff.cases_after, diff.population_changed)),
    ]
    lines += [
        *grid(rows, "<" + ">" * (len(header) - 1), width, header),
        *paragraph(parts_note(diff), width, QUIET),
        Text(),
    ]
    for text, style in [*((turn.sentence, "") for turn in diff.reversals), *((note, WARN) for note in diff.notes)]:
        lines += paragraph(text, width, style)
    if not diff.reversals:
        lines.append(Text("No two runs change places.", QUIET))
    return lines


def check_lines(check: Check, width: int) -> Lines:
    mark = {"pass": ("✓ pass", GOOD), "undecided": ("? undecided", WARN), "fail": ("✗ fail", BAD)}[check.status]
    lines = [
        Text.assemble(mark, one_line(f"  {check.candidate} against {check.baseline}")),
        *paragraph(check.caption, width, QUIET),
    ]
    lines += [line for text in (check.sentence, *check.failures) for line in paragraph(text, width)]
    return lines + (paragraph(check.assumed, width, QUIET) if check.assumed else [])
