"""What a scorer is."""

from collections.abc import Callable

from msgspec import Struct

from triage.model import Metric
from triage.records.cases import Layout, Piece
from triage.store.scorers.final_answer import normalised

ACCURACY = Metric("accuracy", low=0.0, high=1.0, pass_mark=0.5)  # a case passes where half of its repeats do

# Given an output, the accepted answers and the choices. None means that it cannot judge the result.
Function = Callable[[str, list[str], list[str]], float | None]


class Scorer(Struct, frozen=True):
    """One way to score a result. `sql` reads `output`, `reference` (a list) and `choices`; NULL is unscored."""

    name: str
    version: int | str  # raise it with any change in behaviour; other people's code gives its own
    summary: str
    sql: str
    metric: Metric = ACCURACY
    answer: Callable[[str], str] = normalised  # SQL for what it takes the answer in a text to be
    function: Function | None = None  # which `sql` calls as `function_name(name)`
    on_bare: str = ""  # a short `sql` for results that meet `IS_BARE`, where the whole is slow to plan
    needs: str = ""  # short SQL that holds wherever `sql` gives a score to a result that is not bare
    companions: tuple[str, ...] = ()  # scorers whose metrics are stored beside its own
    is_full_marks: bool = False  # it passes where its companion gives 1, so an import works out only that
    # The parts of `sql` that read only the output, and only the reference. An import works out each once.
    parsed: tuple[str, str] | None = None
    setting: str = ""  # what may follow a colon in its name
    with_setting: Callable[[str], str] | None = None  # gives `sql`
    # For the case view: SQL for two lists, the output's and the reference's, and how to lay them side by side.
    sides: str = "[[output], reference]"
    pieces: Callable[[list[str], list[str]], list[Piece]] | None = None
    layout: Layout = "differences"
    joins_references: bool = False  # several references are the items of one answer, and not alternatives

    @property
    def description(self) -> str:
        return f"{self.summary}; also {self.name}:{self.setting}" if self.setting else self.summary

    @property
    def is_users(self) -> bool:
        """Whether it is other people's code, which can change without notice."""
        return isinstance(self.version, str)


def function_name(scorer: str) -> str:
    """What a scorer's Python function is called in SQL."""
    return f"scorer_{scorer.encode().hex()}"


def call(scorer: str, output: str = "output", reference: str = "reference") -> str:
    """SQL that calls a scorer's Python function."""
    return f"nullif({function_name(scorer)}({output}, {reference}, coalesce(choices, [])), 'NaN'::DOUBLE)"
