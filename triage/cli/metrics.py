"""Commands that show and change what metrics mean."""

from typing import Annotated, Literal

from typer import Argument, Option

from triage.cli.base import Call, Reason, command, group


@group("Aim", "metric", example="metric set rating --range 1..10 --pass 7")
def metric(
    call: Call, revision: Annotated[str, Option(help="draft, original, or a release such as r1.")] = "draft"
) -> None:
    """Each metric's direction, range and pass mark, and which is the main one."""
    from triage.views.layout import grid
    from triage.views.metrics import COLUMNS, metric_row

    metrics = call.ws.metrics(revision)
    call.show(metrics, lambda _, width: grid([metric_row(one) for one in metrics], "<<<<<", width, COLUMNS), "metrics")


@command(metric, "set", example="metric set drift --direction lower --main")
def set_metric(
    call: Call,
    name: Annotated[str, Argument(help="The metric; `triage metric` lists them.")],
    direction: Annotated[Literal["higher", "lower"] | None, Option(help="Which way is better.")] = None,
    ends: Annotated[str, Option("--range", metavar="LOW..HIGH", help="The values that it can take, or none.")] = "",
    passing: Annotated[
        str, Option("--pass", metavar="N", help="A result passes at this value or better; or none.")
    ] = "",
    main: Annotated[bool, Option("--main", help="Rank by it where no other metric is named.")] = False,
    reason: Reason = "",
) -> None:
    """Change the parts of a metric's definition that are given."""
    from triage.answers import pass_mark_or_none, range_or_none

    limits, pass_mark = range_or_none(ends) if ends else None, pass_mark_or_none(passing) if passing else None
    call.done(call.ws.set_metric(name, reason, direction=direction or "", range=limits, pass_mark=pass_mark, main=main))
