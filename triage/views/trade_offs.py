"""The trade-off between misses and false alarms: two plots, who leads where, and each run at one threshold."""

from string import ascii_uppercase

from rich.text import Text

from triage.records.trade_offs import Figure, Point, RunTradeOff, ThresholdLead, TradeOff
from triage.text import count, listed, one_line
from triage.views.layout import QUIET, Cell, Lines, cell, fitted, grid, heading, paragraph
from triage.views.names import short_names
from triage.views.plots import MARGIN, Line, axis, column_of, plot

COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")
FRAME = 4  # lines round the plots
WIDEST = 90  # columns of one plot


def _badge(number: int) -> tuple[str, str]:
    """The letter and colour of a run."""
    return ascii_uppercase[number] if number < len(ascii_uppercase) else "*", COLOURS[number % len(COLOURS)]


def _setting(found: TradeOff, figure: Figure, place: int) -> str:
    threshold = f"threshold {found.thresholds[place]:g}"
    return threshold if figure == "f1" else f"{threshold}, as a miss costs {found.miss_costs[place]:g} false alarms"


def title_line(found: TradeOff, figure: Figure, place: int, width: int) -> Text:
    title = f"Class {one_line(found.positive, 24)} at {_setting(found, figure, place)}"
    return fitted(heading(title, f"{found.revision} · {found.title}"), width)


def plot_lines(found: TradeOff, figure: Figure, place: int, focus: int, width: int, height: int) -> Lines:
    """Precision against recall, and beside it the figure against the threshold."""
    half, last = min((width - 2) // 2, WIDEST), len(found.thresholds) - 1
    drawn = [*(number for number in reversed(range(len(found.runs))[: len(COLOURS)]) if number != focus), focus]
    curves = [_curve(found.runs[number], number, place) for number in drawn]
    sweeps = [_sweep(found.runs[number], number, figure, place) for number in drawn]
    values = found.thresholds if figure == "f1" else found.miss_costs
    ticks = [(at / last, f"{values[at]:.2g}") for at in map(found.thresholds.index, (0.1, 0.3, 0.5, 0.7, 0.9))]
    left = [
        cell("Precision against recall", QUIET),
        *plot(curves, half, height),
        *axis([(0, "0"), (0.5, "50"), (1, "100")], half),
        Text(),
    ]
    right = [
        cell("F1 against the threshold" if figure == "f1" else "Cost saved against the cost of a miss", QUIET),
        *plot(sweeps, half, height, cursor=place / last),
        *axis(ticks, half),
        _leaders(found, figure, half),
    ]
    return [Text.assemble(fitted(one, half + 2), fitted(other, half)) for one, other in zip(left, right, strict=True)]


def _curve(run: RunTradeOff, number: int, place: int) -> Line:
    point = run.points[place]
    marked = run.curve[-1:] if point.precision is None else [(point.recall, point.precision)]
    return Line(*_badge(number), run.curve, marked)


def _sweep(run: RunTradeOff, number: int, figure: Figure, place: int) -> Line:
    heights = [point.f1 if figure == "f1" else max(point.saved, 0) for point in run.points]
    points = [(at / (len(heights) - 1), height) for at, height in enumerate(heights)]
    return Line(*_badge(number), points, [points[place]])


def _leaders(found: TradeOff, figure: Figure, width: int) -> Text:
    """Under each threshold the letter of the run that leads, or a dot where the lead could be noise."""
    marks, last = [("·", QUIET)] * (width - MARGIN), len(found.thresholds) - 1
    numbers = {run.run: number for number, run in enumerate(found.runs)}
    for lead in (lead for lead in found.leads[figure] if lead.supported):
        start, end = (column_of(found.thresholds.index(at) / last, width) for at in (lead.low, lead.high))
        marks[start : end + 1] = [_badge(numbers[lead.run])] * (end + 1 - start)
    return Text.assemble(("best ", QUIET), *marks) if len(found.runs) > 1 else Text()


def turn_lines(found: TradeOff, figure: Figure, width: int) -> Lines:
    """Where each run leads by more than noise."""
    names = short_names([run.run for run in found.runs], 20)
    spans = [f"{names[lead.run]} {_span(found, figure, lead)}" for lead in found.leads[figure] if lead.supported]
    leaders = {lead.run for lead in found.leads[figure] if lead.supported}
    best = "best F1" if figure == "f1" else "lowest cost"
    if len(leaders) > 1:
        sentence = f"The order turns. The {best}: {'; '.join(spans)}."
    elif leaders:
        sentence = f"The {best}: {'; '.join(spans)}. Elsewhere the best two are within noise."
    else:
        sentence = f"No run has the {best} by more than noise." if len(found.runs) > 1 else ""
    if found.left_out:
        sentence += f" Left out, lacking probabilities: {listed(found.left_out, 3)}."
    if found.unknown:
        sentence += f" Counted as mistakes: {count(found.unknown, 'missing result')}."
    return paragraph(sentence.strip(), width)


def _span(found: TradeOff, figure: Figure, lead: ThresholdLead) -> str:
    ends = [lead.low, lead.high]
    if figure == "cost":
        ends = [found.miss_costs[found.thresholds.index(end)] for end in reversed(ends)]
    span = " to ".join(dict.fromkeys(f"{end:g}" for end in ends))
    return f"at {span}" if figure == "f1" else f"if a miss costs {span}"


def point_rows(found: TradeOff, figure: Figure, place: int, width: int) -> Lines:
    """A header, then each run at one threshold."""
    names = short_names([run.run for run in found.runs], max(12, width - 58))
    merits = [run.points[place].f1 if figure == "f1" else -run.points[place].cost for run in found.runs]

    def row(number: int, run: RunTradeOff) -> list[Cell]:
        letter, colour = _badge(number)
        best = cell("◂" if merits[number] == max(merits) > min(merits) else "", "bold")
        return [cell(letter, f"bold {colour}"), names[run.run], *_figures(run.points[place], figure), best]

    header = ["", "run", "precision", "recall", "misses", "false alarms", "F1" if figure == "f1" else "cost", ""]
    return grid([row(*pair) for pair in enumerate(found.runs)], "<<>>>>><", width, header)


def _figures(point: Point, figure: Figure) -> list[str]:
    precision, recall, f1 = (
        "–" if rate is None else f"{100 * rate:.1f}" for rate in (point.precision, point.recall, point.f1)
    )
    shown = f1 if figure == "f1" else f"{point.cost:#.3g}"
    return [precision, recall, f"{point.misses:,}", f"{point.false_alarms:,}", shown]
