"""One line of the log: its record, its id and its JSON."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from triage.errors import TriageError
from triage.log.events import SALT_DIGITS, CasesDecided, Event, RedactableText, redactable, salted_digest
from triage.model import Stored

FORMAT = 2


# The records that a long log has most of are in no cycles. `gc=False` spares the collector from going through them.
class Entry(Stored, frozen=True, kw_only=True, gc=False):
    """One line of the log: an event, with who recorded it, when, why, and after which entries."""

    format: Annotated[int, msgspec.Meta(ge=1)]
    id: str = ""
    parents: tuple[str, ...]
    author: str
    time: Annotated[str, msgspec.Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z\Z")]
    event: Event
    reason: RedactableText | None = None
    proposed: bool = False

    @property
    def is_proposal(self) -> bool:
        """Whether its event takes effect only when it is accepted."""
        return self.proposed or (isinstance(self.event, CasesDecided) and self.event.proposed)

    @property
    def why(self) -> str:
        return str(self.reason or "")


class _Versioned(msgspec.Struct):
    format: int


def _stored(value: RedactableText) -> list[str | None]:
    return [value.digest] if value.text is None else [value.digest, value.salt, value.text]


_for_hash = msgspec.json.Encoder(enc_hook=lambda value: value.digest)
_for_file = msgspec.json.Encoder(enc_hook=_stored)


def _hash(unnamed: Entry) -> str:
    return hashlib.sha256(_for_hash.encode(unnamed)).hexdigest()[:32]


def new_entry(event: Event, reason: str, author: str, parents: tuple[str, ...], proposed: bool = False) -> Entry:
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    entry = Entry(
        format=FORMAT,
        parents=parents,
        author=author,
        time=time,
        event=event,
        proposed=proposed,
        reason=redactable(reason),
    )
    try:
        # Read back before hashing, so that a value of the wrong type is refused now and not at the next opening.
        entry = Reader(set()).entry(encode(entry))
    except ValueError as error:
        raise TriageError(f"This cannot be recorded: {error}.") from None
    return msgspec.structs.replace(entry, id=_hash(entry))


def encode(entry: Entry) -> bytes:
    return _for_file.encode(entry) + b"\n"


class Reader:
    """Decodes lines of the log, and notes which typed texts are legible and which were blanked."""

    def __init__(self, legible: set[str]) -> None:
        self.legible = legible  # takes the digests of the typed texts that it reads
        self.blanks: set[str] = set()  # and of those that it finds blanked
        self.entry = msgspec.json.Decoder(Entry, dec_hook=self._typed).decode

    def _typed(self, _: type, stored: Any) -> RedactableText:
        if type(stored) is list and len(stored) == 3:
            digest, salt, text = stored
            # A salt of any length could take in the start of the text, and give the same digest.
            if type(salt) is type(text) is str and len(salt) == SALT_DIGITS and salted_digest(salt, text) == digest:
                self.legible.add(digest)
                return RedactableText(*stored)
        elif type(stored) is list and len(stored) == 1 and type(stored[0]) is str:
            self.blanks.add(stored[0])
            return RedactableText(*stored)
        raise ValueError("its text was edited")

    def checked(self, line: bytes) -> Entry:
        """Raises ValueError, with the cause, for a line that is not as it was written."""
        try:
            entry: Entry = self.entry(line)
        except msgspec.ValidationError as error:
            with suppress(ValueError, RecursionError):
                _refuse_newer(msgspec.json.decode(line, type=_Versioned).format)
            raise ValueError(str(error)) from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        _refuse_newer(entry.format)
        if _hash(msgspec.structs.replace(entry, id="")) != entry.id:
            raise ValueError(f"entry {entry.id[:8]} no longer matches its id, so it was edited")
        return entry


# It checks no hash, so it is only for the very bytes that have passed `Reader.checked`.
decode_checked_before = msgspec.json.Decoder(Entry, dec_hook=lambda _, stored: RedactableText(*stored)).decode


def is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _refuse_newer(version: int) -> None:
    if version > FORMAT:
        raise TriageError(
            f"This workspace uses format {version}, and this triage reads up to {FORMAT}. Upgrade triage to open it."
        )
