"""What stakeholders judge, which lenses agree with them, and small changes that would."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from triage.log.events import Prefer
from triage.workspace.aiming.aim import aim_at, if_usable, lenses_of
from triage.workspace.aiming.comparing import agrees, two_lines
from triage.workspace.aiming.lenses import Lenses, LensReport
from triage.workspace.aiming.proposals import Proposal, proposals_for
from triage.workspace.basis import Receipt
from triage.workspace.core import need_reason

__all__ = ["Preference", "Preferences", "Preferring", "Proposal"]


class Preference(Struct, frozen=True):
    id: str
    winner: str
    loser: str
    author: str
    reason: str
    agreeing: list[str]  # lenses
    violated: bool  # by the default lens


class Preferences(Struct, frozen=True):
    preferences: list[Preference]
    lenses: dict[str, int]  # how many preferences each agrees with
    proposals: list[Proposal]


class Preferring(Lenses):
    def prefer(self, winner: str, over: str, reason: str) -> Receipt:
        """Record that people would rather have `winner`. It replaces an earlier preference about the same two."""
        with self._writing():
            aim = self._aim(winner, over)
            first, second = (aim.snapshot.runs[line].key for line in two_lines(aim, winner, over))
            return self._receipt(Prefer(first, second), need_reason(reason, "A preference"))

    def adopt(self, proposal: Proposal, reason: str = "") -> LensReport:
        """Make a proposal the default lens."""
        reason = reason or f"{proposal.change}, to agree with stated preferences"
        if not proposal.exists:
            return self.save_lens(proposal.lens, reason, default=True)
        entry_id = self.use_lens(proposal.lens.name, reason).id
        return replace(self.preview_lens(proposal.lens.name), id=entry_id)

    def preferences(self) -> Preferences:
        """Every preference, and proposals for the latest one that the default lens violates."""
        base, state = self._aim(), self._state()
        lines, names = base.snapshot.lines, base.snapshot.names
        wishes = [wish for wish in state.preferences.values() if wish.winner in lines and wish.loser in lines]
        wishes.sort(key=lambda wish: self._read()[0].position[wish.entry.id])
        pairs = [(lines[wish.winner], lines[wish.loser]) for wish in wishes]
        lenses = [lens for lens in lenses_of(base.snapshot).values() if not lens.holdout]
        aims = list(filter(None, (if_usable(partial(aim_at, base.snapshot, lens)) for lens in lenses)))
        listing = [
            Preference(
                id=wish.entry.id,
                winner=names[winner],
                loser=names[loser],
                author=wish.entry.author,
                reason=wish.entry.why,
                agreeing=[aim.lens.name for aim in aims if agrees(aim, winner, loser)],
                violated=not agrees(base, winner, loser),
            )
            for wish, (winner, loser) in zip(wishes, pairs, strict=True)
        ]
        agreed = {aim.lens.name: sum(aim.lens.name in wish.agreeing for wish in listing) for aim in aims}
        violated = [pair for pair, wish in zip(pairs, listing, strict=True) if wish.violated]
        return Preferences(listing, agreed, proposals_for(base, violated[-1], pairs) if violated else [])
