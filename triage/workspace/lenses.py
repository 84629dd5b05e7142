"""Making and changing lenses, each change with the ranking before and after."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from triage.analysis.population import effective_size
from triage.errors import InputError, TriageError, UnknownNameError
from triage.log.events import Place, Retarget
from triage.model import HOLDOUT, OVERALL, Lens, ReadOptions
from triage.store.engine import ident
from triage.text import listed, plain_name
from triage.workspace.aim import Aim, Aiming, lenses_of
from triage.workspace.basis import Receipt
from triage.workspace.core import need_reason
from triage.workspace.facets import facets_of
from triage.workspace.filters import equality, parse
from triage.workspace.rankings import Ranking, filters_in, ranking_of
from triage.workspace.rules import parse_amount, parse_cost
from triage.workspace.selection import Selector

if TYPE_CHECKING:
    from triage.formats.tables import TableSource

MOST_STRATA = 500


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
        return self._aim(lens=name).lens

    def preview_lens(self, lens: Lens | str) -> LensReport:
        """What a lens gives. A new definition is checked, and nothing is recorded."""
        aim = self._aim(lens=lens)
        if aim.lens != lenses_of(aim.snapshot).get(aim.lens.name):
            _check(aim)
        strata = []
        if mix := aim.mix:
            names = [*(parse_amount(rule, "")[0] for rule in aim.lens.mix), "(the rest)"]
            shares = zip(names, mix.case_shares.tolist(), mix.target_shares.tolist(), strict=True)
            strata = [Stratum(name, has, wants, wants > 0 == has) for name, has, wants in shares if has or wants]
        default = aim.lens.name == aim.snapshot.state.default_lens
        return LensReport(aim.lens, default, ranking_of(aim), effective_size(aim.weights), strata)

    def save_lens(self, lens: Lens, reason: str, *, replace: bool = False, default: bool = False) -> LensReport:
        """Add a lens, or with `replace` change the one of that name."""
        if not re.fullmatch(r"\S(.{0,58}\S)?", lens.name):
            raise TriageError("A lens needs a name of 1 to 60 characters, on one line.")
        if lens.name in (OVERALL.name, HOLDOUT.name):
            raise TriageError(f"{lens.name} is built in. Give the lens another name, and make that the default.")
        with self._writing() as state:
            old = state.lenses.get(lens.name)
            if old and not replace:
                raise TriageError(f"There is already a lens {lens.name}. Change it with `triage lens edit`.")
            report = self.preview_lens(lens)
            need_reason(reason, "Changing a lens")
            entry_id = (
                "" if old == lens else self._retarget(old, lens, old or state.lenses[state.default_lens], reason).id
            )
            if default and not report.default:
                entry_id = self.use_lens(lens.name, reason).id
        return LensReport(
            lens, default or report.default, report.ranking, report.effective_size, report.strata, entry_id
        )

    def remove_lens(self, name: str, reason: str) -> Receipt:
        with self._writing() as state:
            if name not in state.lenses or name == OVERALL.name:
                raise UnknownNameError("lens of your own called", name, set(state.lenses) - {OVERALL.name})
            return self._retarget(state.lenses[name], None, state.lenses[name], need_reason(reason, "Removing a lens"))

    def use_lens(self, name: str, reason: str) -> Receipt:
        """Make a lens the default."""
        with self._writing() as state:
            old, new = state.lenses[state.default_lens], self.lens(name)
            if new.holdout:
                raise TriageError("A holdout that ranks every experiment soon stops being one. Choose another default.")
            return self._retarget(old, new, old, need_reason(reason, "Changing the default lens"), default=True)

    def _retarget(
        self, old: Lens | None, new: Lens | None, before: Lens, reason: str, default: bool = False
    ) -> Receipt:
        def places(lens: Lens | None) -> tuple[Place, ...]:
            with suppress(UnknownNameError):  # its metric may have gone with a removed run
                aim = self._aim(lens=lens or OVERALL)
                return tuple(Place(aim.snapshot.names[line], aim.scores[line]) for line in aim.order)
            return ()

        return self._receipt(Retarget(old, new, places(before), places(new), default), reason)

    def mix_of(
        self, sample: "TableSource | str", fields: tuple[str, ...] = (), options: ReadOptions | None = None
    ) -> tuple[str, ...]:
        """The mix of a sample of production rows, over `fields` or every field with few values that both have."""
        from triage.formats.tables import read_table

        snapshot, source = self._snapshot(), Path(sample).expanduser() if isinstance(sample, str) else sample
        usable = [
            facet.name for facet in facets_of(snapshot) if facet.edges is None and len(facet.labels) <= MOST_STRATA
        ]
        with self._folder.scratch() as scratch, self._corpora.database.cursor() as cursor:
            table = read_table(cursor, source, options or ReadOptions(), scratch)
            names = [plain_name(name) for name in fields] or [name for name in usable if name in table.columns]
            for name in names:
                if name not in table.columns or name not in snapshot.content.fields:
                    raise UnknownNameError("shared field", name, set(table.columns) & set(snapshot.content.fields))
            if not names:
                raise InputError(table.name, "It shares no field with the cases.", f"Give it one of: {listed(usable)}.")
            values = ", ".join(f"min(coalesce(trim({ident(name)}), ''))" for name in names)
            keys = ", ".join(f"lower(coalesce(trim({ident(name)}), ''))" for name in names)
            query = f"SELECT count(*) AS n, {values} FROM {table.sql} GROUP BY {keys} ORDER BY ALL DESC LIMIT {MOST_STRATA + 1}"
            strata = cursor.execute(query).fetchall()
        if not 0 < len(strata) <= MOST_STRATA:
            raise InputError(table.name, f"It must have 1 to {MOST_STRATA} kinds of row.", "Choose fields with --by.")
        total = sum(rows for rows, *_ in strata)
        return tuple(f"{' '.join(map(equality, names, values))}:{rows / total:.12g}" for rows, *values in strata)


def _check(aim: Aim) -> None:
    """Refuse names and values that nothing has. A mix may name values that the cases lack: that is worth seeing."""
    lens, selector, content = aim.lens, Selector(aim.snapshot), aim.snapshot.content
    mixed = {parse_amount(rule, "source=mobile:70%")[0] for rule in lens.mix}
    for where in filters_in(aim):
        if where not in mixed:
            selector.matches(where)
        for term in parse(where):
            if where in mixed and not selector.case_column(term.name):
                raise UnknownNameError("field", term.name, content.fields)
    if lens.mix and not (aim.weights > 0).any():
        selector.matches(min(mixed))
    if len(lens.mix) > MOST_STRATA:
        raise TriageError(f"A mix may have {MOST_STRATA} parts at most.")
    if lens.weight_field:
        if lens.weight_field not in content.fields:
            raise UnknownNameError("field", lens.weight_field, content.fields)
        if (np.isnan(content.numbers(lens.weight_field)) & (content.column(lens.weight_field).codes >= 0)).any():
            raise TriageError(f"The field {lens.weight_field} is not all numbers. Weigh by filter, as in risk=high:10.")
    if lens.costs and lens.metric not in ("", aim.snapshot.corpus.main_metric.name):
        raise TriageError("Costs are a metric of their own. Leave the metric empty, or drop the costs.")
    named = [(aim.target.positive, False)]
    for reference, output, _ in map(parse_cost, lens.costs):
        named += [(reference, False), (output, True)]
    for label, outputs_too in named:
        if label not in ("", "*"):
            aim.classes.checked(label, outputs_too)
    if not (aim.weights > 0).any():
        raise TriageError("This lens leaves no case with any weight. Widen its filter or raise its weights.")
