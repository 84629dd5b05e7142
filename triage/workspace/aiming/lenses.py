"""Making and changing lenses, each change with the ranking before and after."""

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace as changed

from triage.analysis.population import effective_size
from triage.errors import TriageError, UnknownNameError
from triage.log.events import Place, Retarget
from triage.model import OVERALL, Lens, ReadOptions
from triage.workspace.aiming.aim import Aim, Aiming, if_usable, lens_called, lenses_of
from triage.workspace.aiming.lens_checks import check_lens, check_name
from triage.workspace.aiming.mixes import sampled_mix
from triage.workspace.aiming.rankings import Ranking, ranking_of
from triage.workspace.aiming.rules import parse_share
from triage.workspace.basis import Receipt
from triage.workspace.core import need_reason

if TYPE_CHECKING:
    from triage.formats.tables import TableSource

_NO_DEFAULT = "A holdout that ranks every experiment soon stops being one. Choose another default."


class Stratum(Struct, frozen=True):
    where: str
    cases: float  # its share among the cases
    target: float
    lacking: bool  # the target has it and the cases do not


class LensReport(Struct, frozen=True):
    lens: Lens
    default: bool
    ranking: Ranking
    effective_size: float
    strata: list[Stratum]
    id: str = ""  # of the entry that recorded it


class Lenses(Aiming):
    def lenses(self) -> list[Lens]:
        return list(lenses_of(self._snapshot()).values())

    def lens(self, name: str = "") -> Lens:
        """A definition, even one that can no longer score: it must stay open to editing."""
        return lens_called(self._snapshot(), name)

    def preview_lens(self, lens: Lens | str) -> LensReport:
        """What a lens gives. A new definition is checked, and nothing is recorded."""
        aim = self._aim(lens=lens)
        if aim.lens != lenses_of(aim.snapshot).get(aim.lens.name):
            check_lens(aim)
        default = aim.lens.name == aim.snapshot.state.default_lens
        return LensReport(aim.lens, default, ranking_of(aim), effective_size(aim.weights), _strata(aim))

    def save_lens(self, lens: Lens, reason: str, *, replace: bool = False, default: bool = False) -> LensReport:
        """Add a lens, or with `replace` change the one of that name."""
        check_name(lens.name)
        with self._writing() as state:
            old = state.lenses.get(lens.name)
            if old and not replace:
                raise TriageError(f"There is already a lens {lens.name}. Change it with `triage lens edit`.")
            if lens.holdout and (default or lens.name == state.default_lens):
                raise TriageError(_NO_DEFAULT)
            report, entry_id = self.preview_lens(lens), ""
            need_reason(reason, "Changing a lens")
            if old != lens:
                entry_id = self._retarget(old, lens, (old or self.lens(), lens), reason).id
            if default and not report.default:
                entry_id = self.use_lens(lens.name, reason).id
        return changed(report, default=default or report.default, id=entry_id)

    def remove_lens(self, name: str, reason: str) -> Receipt:
        with self._writing() as state:
            if name not in state.lenses or name == OVERALL.name:
                raise UnknownNameError("lens of your own called", name, set(state.lenses) - {OVERALL.name})
            old, after = state.lenses[name], OVERALL if name == state.default_lens else self.lens()
            return self._retarget(old, None, (old, after), need_reason(reason, "Removing a lens"))

    def use_lens(self, name: str, reason: str) -> Receipt:
        """Make a lens the default."""
        with self._writing():
            old, new = self.lens(), self._aim(lens=name).lens
            if new.holdout:
                raise TriageError(_NO_DEFAULT)
            if new == old:
                return Receipt("", f"{new.name} is the default lens already")
            return self._retarget(old, new, (old, new), need_reason(reason, "Changing the default lens"), default=True)

    def _retarget(
        self, old: Lens | None, new: Lens | None, ranked_by: tuple[Lens, Lens], reason: str, default: bool = False
    ) -> Receipt:
        def places(lens: Lens) -> tuple[Place, ...]:
            aim = if_usable(lambda: self._aim(lens=lens))
            return tuple(Place(aim.snapshot.names[line], aim.scores[line]) for line in aim.order) if aim else ()

        before, after = map(places, ranked_by)
        return self._receipt(Retarget(old, new, before, after, default), reason)

    def mix_of(
        self, sample: "TableSource | str", fields: tuple[str, ...] = (), options: ReadOptions | None = None
    ) -> tuple[str, ...]:
        """The mix of a sample of production rows, over `fields` or every field with few values that both have."""
        from triage.formats.tables import as_source, read_table

        snapshot, source = self._snapshot(), as_source(sample)
        with self._folder.scratch() as scratch, self._corpora.database.cursor() as cursor:
            return sampled_mix(snapshot, cursor, read_table(cursor, source, options or ReadOptions(), scratch), fields)


def _strata(aim: Aim) -> list[Stratum]:
    if not aim.mix:
        return []
    names = [*(where for where, _ in map(parse_share, aim.lens.mix)), "(the rest)"]
    shares = zip(names, aim.mix.case_shares.tolist(), aim.mix.target_shares.tolist(), strict=True)
    return [Stratum(name, has, wants, lacking=not has) for name, has, wants in shares if has or wants]
