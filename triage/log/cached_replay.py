"""Replay that starts from what the cache has, and leaves there what took long."""

from triage.log.file import LogFile
from triage.log.replay import Replayer, caught_up, replay
from triage.log.state import State
from triage.log.state_packing import Unpacker, pack_state


class CachedReplay:
    """The states of the history that a log has just read. A short log leaves nothing in the cache."""

    def __init__(self, log: LogFile) -> None:
        self._log, self.history = log, log.history
        self._unpacker, self._checkpoint = Unpacker(self.history), log.checkpoint
        stored = self._stored()
        base = caught_up(stored, self.history)
        if base.length and base is not stored and log.can_make_checkpoint:
            self._checkpoint = log.make_checkpoint(pack_state(base, self.history))
            base = self._stored()  # so that what this process works out from it serves the next one too
        self.replayer = Replayer(base)

    def _stored(self) -> State:
        return self._unpacker.state(self._checkpoint.state, self._checkpoint.digest) if self._checkpoint else State()

    def seen_by(self, position: int, redactions: int) -> State:
        """The state after an entry and those that its author had, with the text that some redactions have left."""
        history, checkpoint = self.history, self._checkpoint
        if not checkpoint:
            return replay(history, history.ancestors(position))
        key = checkpoint.digest, history.entries[position].id, redactions
        if not (packed := self._log.cached("state", key)):
            packed = pack_state(replay(history, history.ancestors(position)), history)
            self._log.cache("state", key, packed)
        return self._unpacker.state(packed, repr(key))
