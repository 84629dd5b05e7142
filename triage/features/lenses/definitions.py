"""Making and changing lenses, each change with the ranking before and after."""

from msgspec.structs import replace as changed

from triage.analysis.population import effective_size
from triage.errors import TriageError, UnknownNameError
from triage.features.lenses.checks import check_lens, check_name
from triage.features.lenses.mixes import sampled_mix
from triage.features.rankings import ranking_of
from triage.features.receipts import need_reason, record_with_receipt
from triage.log.events import LensChanged, RunScore
from triage.model import OVERALL, Lens, ReadOptions, TableSource, lens_name
from triage.records.decisions import Receipt
from triage.records.lenses import LensReport, Stratum
from triage.repository import Repository
from triage.scoring.evaluation import Evaluation, evaluate, if_usable, lens_named, lenses_in
from triage.scoring.lens_rules import parse_share
from triage.views import hints, receipt_text

_NO_DEFAULT = (
    "The holdout cannot be the default lens: ranking every experiment by it would tune models to it. "
    "Choose another default."
)


def list_lenses(repo: Repository) -> list[Lens]:
    return list(lenses_in(repo.snapshot()).values())


def get_lens(repo: Repository, name: str | Lens = "") -> Lens:
    """A lens's definition, without evaluating it: one that can no longer score must stay open to editing."""
    return lens_named(repo.snapshot(), lens_name(name))


def preview_lens(repo: Repository, lens: Lens | str) -> LensReport:
    """Rank by a lens, checking it first if it is new or changed."""
    evaluation = evaluate(repo, lens=lens)
    if evaluation.lens != lenses_in(evaluation.snapshot).get(evaluation.lens.name):
        check_lens(evaluation)
    default = evaluation.lens.name == evaluation.snapshot.state.default_lens
    ranking = ranking_of(evaluation, audit=False)
    return LensReport(evaluation.lens, default, ranking, effective_size(evaluation.weights), _strata(evaluation))


def save_lens(repo: Repository, lens: Lens, reason: str, *, replace: bool = False, default: bool = False) -> LensReport:
    """Check a lens, and record it with the ranking before and after."""
    check_name(lens.name)
    with repo.transaction() as state:
        old = state.lenses.get(lens.name)
        if old and not replace:
            raise TriageError(f"There is already a lens {lens.name}. {hints.EDIT_LENS}")
        if lens.holdout and (default or lens.name == state.default_lens):
            raise TriageError(_NO_DEFAULT)
        report, receipts = preview_lens(repo, lens), [Receipt("", "")]
        need_reason(reason, "Changing a lens")
        if default and not old:
            before = get_lens(repo)
            receipts.append(_record_lens_change(repo, before, lens, (before, lens), reason, default=True, adds=True))
        elif old != lens:
            receipts.append(_record_lens_change(repo, old, lens, (old or get_lens(repo), lens), reason))
        if default and old and not report.default:
            receipts.append(use_lens(repo, lens.name, reason))
    is_default = repo.state().default_lens == lens.name
    return changed(report, default=is_default, id=receipts[-1].id, proposed=receipts[-1].proposed)


def remove_lens(repo: Repository, name: str | Lens, reason: str) -> Receipt:
    """Record the removal of one of the team's lenses, with the ranking before and after."""
    name = lens_name(name)
    with repo.transaction() as state:
        if name not in state.lenses or name == OVERALL.name:
            raise UnknownNameError("lens of your own called", name, set(state.lenses) - {OVERALL.name})
        old, after = state.lenses[name], OVERALL if name == state.default_lens else get_lens(repo)
        return _record_lens_change(repo, old, None, (old, after), need_reason(reason, "Removing a lens"))


def use_lens(repo: Repository, name: str | Lens, reason: str) -> Receipt:
    """Record a new default lens, saving it first if it is a new definition."""
    if isinstance(name, Lens) and name not in list_lenses(repo):
        saved = save_lens(repo, name, reason, default=True)
        return Receipt(saved.id, receipt_text.made_default(name.name, saved.proposed), saved.proposed)
    with repo.transaction():
        old, new = get_lens(repo), evaluate(repo, lens=name).lens
        if new.holdout:
            raise TriageError(_NO_DEFAULT)
        if new == old:
            return Receipt("", receipt_text.default_already(new.name))
        return _record_lens_change(
            repo, old, new, (old, new), need_reason(reason, "Changing the default lens"), default=True
        )


def _record_lens_change(
    repo: Repository,
    old: Lens | None,
    new: Lens | None,
    ranked_by: tuple[Lens, Lens],
    reason: str,
    default: bool = False,
    adds: bool = False,
) -> Receipt:
    def ranking(lens: Lens) -> tuple[RunScore, ...]:
        evaluation = if_usable(lambda: evaluate(repo, lens=lens))
        if not evaluation:
            return ()
        names, scores = evaluation.snapshot.names, evaluation.scores
        return tuple(RunScore(names[run_index], scores[run_index]) for run_index in evaluation.order)

    before, after = map(ranking, ranked_by)
    return record_with_receipt(repo, LensChanged(old, new, before, after, default, adds), reason)


def mix_of(
    repo: Repository, sample: TableSource | str, fields: tuple[str, ...] = (), options: ReadOptions | None = None
) -> tuple[str, ...]:
    """Read a sample of production rows, and give its `sampled_mix`."""
    from triage.formats.tables import as_source, read_table

    snapshot, source = repo.snapshot(), as_source(sample)
    with repo.folder.scratch() as scratch, repo.database.apart(scratch) as cursor:
        return sampled_mix(snapshot, cursor, read_table(cursor, source, options or ReadOptions(), scratch), fields)


def _strata(evaluation: Evaluation) -> list[Stratum]:
    if not (mix := evaluation.case_weights.mix):
        return []
    names = [*(where for where, _ in map(parse_share, evaluation.lens.mix)), "(the rest)"]
    shares = zip(names, mix.case_shares.tolist(), mix.target_shares.tolist(), strict=True)
    return [Stratum(name, has, wants, lacking=not has) for name, has, wants in shares if has or wants]
