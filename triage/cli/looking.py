"""Commands that report and change nothing."""

from importlib import import_module
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from triage.cli.base import Call, Runs, Scoped, command, group
from triage.errors import TriageError

Run = Annotated[str, Argument(help="A run, or a part of its name; else the newest of a series, or the best.")]


@command("Start", example="rank --lens risk-weighted --revision r1")
def rank(call: Scoped) -> None:
    """The leaderboard, with intervals and rank ranges."""
    from triage.views.boards import ranking_lines

    ws = call.ws
    # The intervals need SciPy, which can load while DuckDB reads the scores.
    Thread(target=import_module, args=["scipy.special"]).start()
    call.show(ws.rank(**call.scope), ranking_lines)


@command("Look", example="conflicts --where source=mobile")
def conflicts(
    call: Scoped,
    noise: Annotated[bool, Option("--noise", help="Also list the strongest reversals within noise.")] = False,
) -> None:
    """Where runs change places, and why."""
    from msgspec.structs import replace

    from triage.views.analyses import conflicts_lines

    found = call.ws.conflicts(**call.scope)
    call.show(
        found if noise else replace(found, within_noise=[]), lambda found, width: conflicts_lines(found, width, noise)
    )


@command("Start", example="compare atlas birch --against risk-weighted   ·   triage compare v4 --since v1")
def compare(
    call: Scoped,
    a: Annotated[str, Argument(help="A run; else the newest.")] = "",
    b: Annotated[str, Argument(help="The other run.")] = "",
    since: Annotated[str, Option(metavar="RUN", help="The baseline; else the pinned run, or the one before A.")] = "",
    against: Annotated[str, Option(help="A second lens or revision, to see the swing between the two.")] = "",
    limit: Annotated[int, Option(min=0, help="The most contributions to list in JSON.")] = 10_000,
) -> None:
    """The paired gap between two runs, A less B. Without B, what is newly failing or fixed since A's baseline."""
    from triage.views.analyses import comparison_lines
    from triage.views.since import since_lines

    if (b and since) or (against and not b):
        raise TriageError(
            "--against needs two runs, as in `triage compare A B --against LENS`, and --since needs one, as in "
            "`triage compare B --since A`."
        )
    if not b:
        call.show(call.ws.since(a, since, **call.scope), since_lines)
    else:
        call.show(call.ws.compare(a, b, against, limit if call.json else 10, **call.scope), comparison_lines)


@command("Look", example="slices atlas   ·   triage slices --grid")
def slices(
    call: Scoped,
    run: Run = "",
    limit: Annotated[int, Option(min=0)] = 20,
    grid: Annotated[bool, Option("--grid", help="Every run on every slice, against its usual standing.")] = False,
) -> None:
    """Where one run does worst."""
    from triage.views.boards import slices_lines
    from triage.views.slice_grid import grid_lines

    if grid and run:
        raise TriageError("The grid shows every run. Leave out the run, or --grid.")
    if grid:
        call.show(call.ws.slice_grid(limit, **call.scope), grid_lines)
    else:
        call.show(call.ws.slices(run, limit, **call.scope), slices_lines)


@command("Look", example="patterns v4 --against v3")
def patterns(
    call: Scoped,
    run: Run = "",
    named: Annotated[str, Option("--run", help="The same as RUN.")] = "",
    against: Annotated[str, Option(help="Explain only the failures on cases that this run passes.")] = "",
) -> None:
    """The few patterns that account for most of a run's failures."""
    from triage.views.patterns import patterns_lines

    if run and named:
        raise TriageError("Name one run. To set it against another, use --against.")
    call.show(call.ws.patterns(run or named, against, **call.scope), patterns_lines)


@command("Look", example="confusion atlas")
def confusion(call: Scoped, run: Run = "") -> None:
    """One run's precision, recall and F1 by class, its most confused pairs, and its confusion matrix."""
    from triage.views.confusion import confusion_lines

    call.show(call.ws.confusion(run, **call.scope), confusion_lines)


@command("Look", example="cases --queue suspects --limit 50   ·   triage cases --queue regressions --run old --run new")
def cases(
    call: Scoped,
    queue: Annotated[str, Option(help="A queue or saved view; `triage views` lists them.")] = "all",
    run: Runs = None,
    limit: Annotated[int | None, Option(min=0, help="How many; by default 50, and all in JSON.")] = None,
    sort: Annotated[str, Option(help="A field or metric; a leading - reverses.")] = "",
    reviewed: Annotated[bool, Option("--reviewed", help="Keep cases that already have a verdict.")] = False,
    seed: Annotated[int, Option(help="For the random queue.")] = 0,
    like: Annotated[list[str] | None, Option(metavar="CASE", help="Most like this case first; repeatable.")] = None,
    unlike: Annotated[list[str] | None, Option(metavar="CASE", help="With --like: not like this one.")] = None,
    outputs: Annotated[bool, Option("--outputs", help="With --like: compare the run's outputs, not inputs.")] = False,
    save: Annotated[str, Option(metavar="NAME", help="Save this as a view.")] = "",
) -> None:
    """The cases in a queue, each with why it is there."""
    from msgspec.structs import replace

    from triage.views.queues import queue_lines

    view = call.ws.view(queue, tuple(run or ()), **call.scope)
    view = replace(view, sort=sort or view.sort, reviewed=reviewed or view.reviewed, seed=seed or view.seed)
    if like or unlike or outputs:
        view = replace(view, like=tuple(like or ()), unlike=tuple(unlike or ()), like_outputs=outputs)
    if save:
        call.ws.save_view(save, view)
    listing = call.ws.listing(view, 50 if limit is None and not call.json else limit)
    call.show(listing, queue_lines)


@command("Look", example="show t-0853-e")
def show(
    call: Scoped, case: str, whole: Annotated[bool, Option("--whole", help="Cut and fold nothing.")] = False
) -> None:
    """One case, with every run's output."""
    from triage.views.answers import Look
    from triage.views.case import case_lines

    call.show(
        call.ws.show(case, **call.scope), lambda found, width: case_lines(found, width, Look(whole=whole, beside=False))
    )


@group("Look", "views")
def views(call: Call) -> None:
    """The queues and saved views."""
    from triage.views.layout import grid

    call.show(call.ws.queues(), lambda found, width: grid(list(found.items()), "<<", width), "views")


@command(views, "remove")
def remove_view(call: Call, name: str) -> None:
    """Remove a saved view."""
    call.done(call.ws.remove_view(name))


@command("Look", example="notes refund --run v2   ·   triage tag refunds --where note~refund")
def notes(
    call: Call,
    text: Annotated[str, Argument(help="Only notes that hold this text.")] = "",
    run: Annotated[str, Option(help="Only notes on this run's outputs.")] = "",
    where: Annotated[str, Option(help="Only notes on the cases that match this filter.")] = "",
) -> None:
    """The notes, oldest first, to read together."""
    from triage.views.notes import notes_lines

    call.show(call.ws.notes(text, run, where=where), notes_lines, "notes")


@group("Look", "tags", example="tags rename too-literal literal")
def tags(call: Scoped) -> None:
    """Each run's failures by tag."""
    from triage.views.layout import QUIET, paragraph
    from triage.views.records import tag_table

    call.show(
        call.ws.tags(**call.scope),
        lambda found, width: [*paragraph(found.caption, width, QUIET), *tag_table(found, width)],
    )


@command(tags, "rule")
def add_tag_rule(call: Call, tag: str, filter: str) -> None:
    """Count the failures that match a filter under a tag, in every run and in later ones."""
    call.done(call.ws.add_tag_rule(tag, filter))


@command(tags, "remove-rule")
def remove_tag_rules(call: Call, tag: str) -> None:
    """Remove a tag's rules."""
    call.done(call.ws.remove_tag_rules(tag))


@command(tags, "rename")
def rename_tag(call: Call, old: str, new: str) -> None:
    """Rename a tag. If the new name exists, the two merge."""
    call.done(call.ws.rename_tag(old, new))
