"""What a score was measured on, and how a decision moves it."""

from math import floor, log10
from typing import Any, Literal, TypedDict

from msgspec.structs import asdict

from triage.model import Lens, View
from triage.records.record import Record
from triage.text import count


class Scope(TypedDict, total=False):
    """What every call that scores takes. Each defaults to the workspace's own: the default lens, on the draft."""

    lens: str | Lens
    revision: str
    where: str
    metric: str


def scope_of(view: View) -> Scope:
    return Scope(lens=view.lens, revision=view.revision, where=view.where, metric=view.metric)


MINUS = "−"
# Why a gap is no sure lead: chance, the number of comparisons searched, unknown results, an audit that is open, or
# grades that only one of the runs has.
Doubt = Literal["", "noise", "search", "unknowns", "grades", "one-sided"]
Chosen = Literal["", "newest", "best"]  # why a run is the one shown, where several could be and none was named


class ScoreContext(Record, frozen=True, kw_only=True):
    """Every report of scores starts with these."""

    revision: str
    lens: str
    metric: str
    where: str = ""
    quarantined: int = 0  # cases left out
    rate: bool = True  # written in points of a hundred
    lower_is_better: bool = False
    note: str = ""  # what the metric's name leaves open: `macro average`, `over words`
    direction_unknown: bool = False  # so no run leads
    pass_mark: float | None = None  # a result passes at this value or better

    @property
    def title(self) -> str:
        return f"{self.lens} where {self.where}" if self.where else self.lens

    @property
    def caption(self) -> str:
        left_out = f"{count(self.quarantined, 'quarantined case')} left out" if self.quarantined else ""
        better = "direction unknown" if self.direction_unknown else "lower is better" if self.lower_is_better else ""
        metric = ", ".join(filter(None, [self.metric, self.note, better]))
        return " · ".join(filter(None, [self.revision, self.title, metric, left_out]))

    @property
    def phrase(self) -> str:
        """The lens as part of a sentence: `overall`, or `on careful`."""
        return self.title if self.lens == "overall" else f"on {self.title}"

    def figure(self, value: float | None, digits: int = 1) -> str:
        if value is None:
            return "–"
        if self.rate:
            return f"{value * 100:.{digits}f}".replace("-", MINUS)
        places = min(12, max(0, 1 + digits - floor(log10(abs(value))))) if value else 0
        return f"{value:,.{places}f}".replace("-", MINUS)

    def size(self, gap: float) -> str:
        """A gap without its sign. A small one keeps a digit, so that it never reads as a tie."""
        points = float(f"{abs(gap) * 100:.1g}")
        digits = min(6, max(1, -floor(log10(points)))) if points and self.rate else 1
        return self.figure(abs(gap), digits)

    def signed(self, gap: float | None) -> str:
        return ("+" if gap > 0 else MINUS) + self.size(gap) if gap else self.figure(gap)

    def step(self, change: float) -> str:
        """A change between two scores that are written to two decimals, so that the figures add up."""
        size = self.figure(abs(change), 2)
        return "~0" if not size.strip("0.") else ("+" if change > 0 else MINUS) + size

    def amount(self, gap: float) -> str:
        """A gap's size with its unit, for a sentence."""
        return f"{self.size(gap)} points" if self.rate else f"{self.size(gap)} ({self.metric})"

    def caveat(self, errors: int, score: float | None, worst: float | None) -> str:
        """What goes beside a score that rests on incomplete results: `406 errors, 59.4 at worst`."""
        parts = [count(errors, "error")] if errors else []
        if worst is not None and self.figure(worst) != self.figure(score):
            parts.append(f"{self.figure(worst)} at worst")
        return ", ".join(parts)

    def interval(self, low: float | None, high: float | None, signed: bool = False) -> str:
        write = self.signed if signed else self.figure
        return "cannot estimate" if low is None or high is None else f"{write(low)} to {write(high)}"


class RunShift(Record, frozen=True):
    run: str
    before: float | None
    after: float | None
    place_before: int | None
    place_after: int | None
    stale: int  # afterwards

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before


class Effect(ScoreContext, frozen=True, kw_only=True):
    runs: list[RunShift]  # in the new order


def fields_of(context: ScoreContext) -> dict[str, Any]:
    return asdict(context)
