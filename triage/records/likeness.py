"""Cases that are offered as being like some others."""

from triage.records.record import Record

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
WORDS = "words"  # in place of a model's name


class Suggested(Record, frozen=True):
    case_id: str
    text: str  # the start of what was compared: its input, or a run's output
    reference: str
    chance: float | None  # that it would get a yes; None until there are some of both answers


class Alike(Record, frozen=True, kw_only=True):
    cases: list[Suggested]  # most alike first
    yes: int
    no: int
    remaining: int | None  # about how many more would get a yes; None until there are some of both answers
    from_first: bool  # these are cases that were to be offered first, and `remaining` counts those
    compared_by: str  # `words`, or the name of a sentence model


class Embedded(Record, frozen=True):
    model: str
    texts: int  # distinct ones
    computed: int  # the others were in the cache
