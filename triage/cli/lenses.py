"""Commands that move the target: lenses, preferences and scorers."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from triage.cli.base import Call, DryRun, Reading, Reason, Runs, command, group
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.model import Lens

Rules = list[str] | None
COUNTING = "What counts"  # a panel of the help, where the long pairs of flags have room


@dataclass
class Definition:
    metric: Annotated[str | None, Option(help="score, p95:latency, macro_f1, recall:CLASS, roc_auc, pass@5...")] = None
    direction: Annotated[Literal["higher", "lower"] | None, Option(help="Which way is better.")] = None
    where: Annotated[str | None, Option(help="Count only the cases that match this filter.")] = None
    weight: Annotated[Rules, Option(metavar="FILTER:N", help="Weigh matching cases N times.")] = None
    weight_field: Annotated[str | None, Option(help="Take each case's weight from this field.")] = None
    per_group: Annotated[
        bool | None,
        Option("--per-group/--per-case", help="Give every group the same weight.", rich_help_panel=COUNTING),
    ] = None
    cost: Annotated[Rules, Option(metavar="REFERENCE->OUTPUT:N", help="The cost of one kind of mistake; * is any.")] = (
        None
    )
    threshold: Annotated[
        str | None, Option(metavar="[CLASS:]P", help="Answer with the class wherever its probability is at least P.")
    ] = None
    mix: Annotated[Rules, Option(metavar="FILTER:SHARE", help="A stratum's share of the target population.")] = None
    like: Annotated[Path | None, Option(metavar="FILE", help="Take the mix from a sample of production rows.")] = None
    by: Annotated[str, Option(metavar="FIELDS", help="The fields to match with --like, between commas.")] = ""
    limit: Annotated[
        Rules,
        Option(metavar="RULE", help="Disqualify runs that break it: p95:latency<=800, 'failures<=0 risk=critical'."),
    ] = None
    missing_fails: Annotated[
        bool | None,
        Option(
            "--missing-fails/--missing-left-out", help="Count missing results as failures.", rich_help_panel=COUNTING
        ),
    ] = None
    holdout: Annotated[
        bool | None, Option("--holdout/--diagnostic", help="Score the holdout.", rich_help_panel=COUNTING)
    ] = None
    default: Annotated[bool, Option("--default", help="Make it the default lens too.")] = False
    reason: Reason = ""
    dry_run: DryRun = False


def _save(call: Call, start: "Lens", given: Definition, reading: Reading, replacing: bool) -> None:
    from msgspec.structs import replace

    from triage.views.analyses import lens_lines

    if given.like and given.mix:
        raise TriageError("Give the mix as shares with --mix, or as a sample with --like, but not both.")
    if given.by and not given.like:
        raise TriageError("--by names the fields of a sample. Give the sample with --like FILE.")
    fields = tuple(filter(str.strip, given.by.split(",")))
    mix = call.ws.mix_of(given.like, fields, reading.options) if given.like else given.mix
    changes: dict[str, Any] = {
        name: getattr(given, name)
        for name in (
            "metric",
            "direction",
            "where",
            "weight_field",
            "per_group",
            "threshold",
            "missing_fails",
            "holdout",
        )
    }
    rules = {"weights": given.weight, "costs": given.cost, "mix": mix, "limits": given.limit}
    changes |= {name: tuple(filter(None, texts)) for name, texts in rules.items() if texts}
    lens = replace(start, **{name: value for name, value in changes.items() if value is not None})
    report = (
        call.ws.preview_lens(lens)
        if given.dry_run
        else call.ws.save_lens(lens, given.reason, replace=replacing, default=given.default)
    )
    call.show(report, lens_lines)


@group("Aim", "lens", example="lens add careful --weight risk=high:10 --reason 'fraud costs more'")
def lens(call: Call) -> None:
    """Definitions of "better": list, add, edit and choose them."""
    from triage.views.layout import grid
    from triage.views.log_text import describe_lens

    lenses, default = call.ws.lenses(), call.ws.lens().name
    rows = [[one.name, "default" if one.name == default else "", describe_lens(one)] for one in lenses]
    call.show({"lenses": lenses, "default": default}, lambda _, width: grid(rows, "<<<", width))


@command(lens, example="lens add production --like production.csv --by source --reason 'what users send'")
def add(call: Call, reading: Reading, given: Definition, name: str) -> None:
    """Add a lens."""
    from triage.model import Lens

    _save(call, Lens(name), given, reading, replacing=False)


@command(lens, example="lens edit careful --weight risk=high:20 --limit '' --reason 'new policy'")
def edit(call: Call, reading: Reading, given: Definition, name: str) -> None:
    """Change the parts of a lens that are given. An empty value clears one."""
    _save(call, call.ws.lens(name), given, reading, replacing=True)


@command(lens, "show")
def show_lens(call: Call, name: Annotated[str, Argument()] = "") -> None:
    """A lens's definition, mix and ranking."""
    from triage.views.analyses import lens_lines

    call.show(call.ws.preview_lens(name), lens_lines)


@command(lens)
def default(call: Call, name: str, reason: Reason = "") -> None:
    """Make a lens the default."""
    call.done(call.ws.use_lens(name, reason))


@command(lens)
def remove(call: Call, name: str, reason: Reason = "") -> None:
    """Remove a lens."""
    call.done(call.ws.remove_lens(name, reason))


@command(lens)
def adopt(call: Call, number: Annotated[int, Argument(min=1)] = 1, reason: Reason = "") -> None:
    """Make one of the proposals from `triage prefer` the default lens."""
    from triage.views.analyses import lens_lines

    proposals = call.ws.preferences().proposals
    if number > len(proposals):
        raise TriageError(f"There is no proposal {number}. `triage prefer` lists them.")
    call.show(call.ws.adopt(proposals[number - 1], reason), lens_lines)


@command("Aim", example="prefer birch --over atlas --reason 'never misses fraud'")
def prefer(
    call: Call,
    run: Annotated[str, Argument(help="The run that people would rather have; leave it out to list preferences.")] = "",
    over: Annotated[str, Option(help="The run that they would rather not.")] = "",
    reason: Reason = "",
) -> None:
    """Record what stakeholders prefer, and see which lenses agree."""
    from triage.views.analyses import preferences_lines

    if bool(run) != bool(over):
        raise TriageError("Name both runs, as in `triage prefer B --over A --reason TEXT`.")
    if run:
        call.ws.prefer(run, over, reason)
    call.show(call.ws.preferences(), preferences_lines)


@group("Aim", "scorer", example="scorer set number:0.01 --reason 'rounding is fine'")
def scorer(call: Call) -> None:
    """How each run is rescored after a correction, and the scorers that there are."""
    from rich.text import Text

    from triage.views.layout import grid

    found, offered = call.ws.scorers(), [list(row) for row in call.ws.scorer_names().items()]
    rows = [
        [
            one.run,
            one.metric,
            one.named,
            ", ".join(one.reproduced_by) or "none, so a correction makes its results stale",
        ]
        for one in found
    ]
    call.show(
        found,
        lambda _, width: [
            *grid(rows, "<<<<", width, ["run", "metric", "named scorer", "scorers that reproduce it"]),
            Text(),
            *grid(offered, "<<", width, ["scorer", "scores"]),
        ],
        "scorers",
    )


@command(scorer, "set")
def set_scorer(
    call: Call,
    name: Annotated[
        str,
        Argument(help="One that `triage scorer` lists, FILE.py:FUNCTION, an installed one, or imported."),
    ],
    run: Runs = None,
    metric: str = "",
    reason: Reason = "",
    dry_run: DryRun = False,
) -> None:
    """Score runs, by default all, with a scorer."""
    call.done(call.ws.set_scorer("" if name == "imported" else name, reason, run or (), metric, dry_run=dry_run))
