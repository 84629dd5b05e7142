"""The actions of the Rankings tab: change what is ranked, and open the pages behind it."""

from functools import partial

from triage.errors import TriageError
from triage.model import HOLDOUT, OVERALL, Lens
from triage.records.conflicts import Conflict
from triage.records.scores import Scope
from triage.tui.screens.audit import open_audit
from triage.tui.screens.case_views import view_in
from triage.tui.screens.compare import ComparePage
from triage.tui.screens.confusion import ConfusionPage
from triage.tui.screens.lens_editor import LensEditor
from triage.tui.screens.patterns import PatternsPage
from triage.tui.screens.preferences import PreferencesPage
from triage.tui.screens.rankings import RankingsPage
from triage.tui.screens.since import SincePage
from triage.tui.screens.slices import SlicesPage
from triage.tui.screens.tables import RunsPage
from triage.tui.screens.trade_off import TradeOffPage
from triage.tui.widgets.prompt import Option
from triage.views.log_text import describe_lens

NEW_LENS, FOLLOW, NOTHING = "a new lens…", "the conflict under the cursor", "nothing"


async def _lens_options(page: RankingsPage) -> list[Option]:
    return [Option(lens.name, describe_lens(lens)) for lens in await page.read(page.ws.lenses)]


async def choose_lens(page: RankingsPage) -> None:
    name = await page.choose("Lens", [*await _lens_options(page), NEW_LENS], page.shown.lens)
    if name == NEW_LENS:
        await new_lens(page)
    else:
        await page.see(Scope(lens=name, metric=""))


async def choose_metric(page: RankingsPage) -> None:
    options = await page.read(page.ws.metric_names)
    metric = await page.ask(
        "Rank by",
        options,
        first=page.shown.metric,
        eager=True,
        check=lambda text: page.ws.rank(audit=False, **page.scope | Scope(metric=text)),
    )
    await page.see(Scope(metric=metric))


async def choose_revision(page: RankingsPage) -> None:
    revisions = await page.read(page.ws.revisions)
    revision = await page.choose("Revision", reversed(revisions), page.shown.revision)
    await page.see(Scope(revision=revision))


async def narrow(page: RankingsPage) -> None:
    where = await page.ask_filter(page.shown.where, lambda text: page.ws.count(**page.scope | Scope(where=text)))
    await page.see(Scope(where=where))


async def choose_beside(page: RankingsPage) -> None:
    overview = await page.read(page.ws.overview)
    choices: dict[str, Scope | None] = {FOLLOW: None}
    choices |= {f"lens {name}": page.scope | Scope(lens=name, metric="") for name in overview.lenses}
    choices |= {f"metric {name}": page.scope | Scope(metric=name) for name in (*overview.scores, *overview.measures)}
    choices |= {f"revision {name}": page.scope | Scope(revision=name) for name in overview.revisions}
    choices[NOTHING] = Scope()
    page.pinned = choices[await page.choose("Beside the ranking", choices)]
    page.user_pinned = page.pinned is not None
    await page.load()


def _show_beside(page: RankingsPage, lens: str) -> None:
    page.scope, page.pinned = Scope(), Scope(lens=lens)


async def _open_editor(page: RankingsPage, lens: Lens, replacing: bool) -> None:
    await page.push(LensEditor(lens, replacing, partial(_show_beside, page)))


async def trade_off(page: RankingsPage) -> None:
    await page.push(TradeOffPage(page.scope, partial(_show_beside, page)))


async def new_lens(page: RankingsPage) -> None:
    name = await page.ask("Name of the new lens")
    lens = Lens(name, metric=page.scope.get("metric", ""), where=page.shown.where)
    await _open_editor(page, lens, replacing=False)


async def _choose_own_lens(page: RankingsPage) -> Lens:
    """Ask for a lens that the user made, starting on the one on show or beside it."""
    own = [lens for lens in await page.read(page.ws.lenses) if lens not in (OVERALL, HOLDOUT)]
    shown = [ranking.lens for ranking in (page.shown, page.other) if ranking]
    if not own:
        raise page.refusal("The built-in lenses stay as they are. {new_lens} makes one of your own.")
    name = await page.choose(
        "Which lens",
        (Option(lens.name, describe_lens(lens)) for lens in own),
        next((lens.name for lens in own if lens.name in shown), ""),
    )
    return next(lens for lens in own if lens.name == name)


async def edit_lens(page: RankingsPage) -> None:
    await _open_editor(page, await _choose_own_lens(page), replacing=True)


async def remove_lens(page: RankingsPage) -> None:
    name = (await _choose_own_lens(page)).name
    reason = await page.reason(f"Why remove {name}?")
    page.pinned = None
    await page.record(lambda: page.ws.remove_lens(name, reason))


async def default_lens(page: RankingsPage) -> None:
    name = await page.choose("The default lens", await _lens_options(page), page.shown.lens)
    reason = await page.reason(f"Why rank by {name} from now on?")
    page.scope = Scope()
    await page.record(lambda: page.ws.use_lens(name, reason))


async def _two_runs(page: RankingsPage, first_title: str, second_title: str, start: tuple[str, str]) -> tuple[str, str]:
    ranking = page.shown
    if len(ranking.runs) < 2:
        raise page.refusal("That takes two runs. {import} imports another.")
    options = [Option(run.run, ranking.figure(run.score)) for run in ranking.runs]
    first = await page.choose(first_title, options, start[0])
    others = [option for option in options if option.value != first]
    return first, await page.choose(
        second_title.replace("{}", first), others, start[1] if first != start[1] else start[0]
    )


async def compare(page: RankingsPage) -> None:
    await page.cursor_placed()
    runs = await _two_runs(page, "Compare", "Compare {} with", page.pair_in_focus)
    await page.push(ComparePage(runs, view_in(page.scope, "")))


async def prefer(page: RankingsPage) -> None:
    await page.cursor_placed()
    order = [run.run for run in page.shown.runs]
    higher, lower = sorted(page.pair_in_focus, key=lambda run: order.index(run) if run in order else len(order))
    winner, loser = await _two_runs(page, "People prefer", "People prefer {} over", (lower, higher))
    reason = await page.reason(f"Why {winner} over {loser}?")
    await page.record(lambda: page.ws.prefer(winner, loser, reason))
    await preferences(page)


async def preferences(page: RankingsPage) -> None:
    def adopted(before: str) -> None:
        page.scope, page.pinned = Scope(), Scope(lens=before)

    await page.push(PreferencesPage(adopted))


async def slices(page: RankingsPage) -> None:
    await page.push(SlicesPage(view_in(page.scope, "failures", page.pair_in_focus[0] or page.shown.runs[0].run)))


async def patterns(page: RankingsPage) -> None:
    await page.push(PatternsPage(page.pair_in_focus[0] or page.shown.runs[0].run, page.scope))


async def confusion(page: RankingsPage) -> None:
    await page.push(ConfusionPage(view_in(page.scope, "confusion", page.pair_in_focus[0] or page.shown.runs[0].run)))


async def audit(page: RankingsPage) -> None:
    await open_audit(page, page.scope, page.shown)


async def manage_runs(page: RankingsPage) -> None:
    await page.push(RunsPage())


async def since(page: RankingsPage) -> None:
    await page.push(SincePage(view_in(page.scope, "")))


async def copy_conflict(page: RankingsPage) -> None:
    item = page.lower.current
    if not item or not isinstance(conflict := item.value, Conflict) or not page.ranking:
        raise TriageError("There is no conflict under the cursor.")
    page.ui.copy_to_clipboard(f"{conflict.sentence} {conflict.evidence} ({page.ranking.caption})")
    page.ui.say("Copied the conflict.")
