"""How one run does on each class, and which classes it confuses."""

from triage.records.record import Record
from triage.records.scores import Chosen, ScoreContext

OTHER = "(other)"  # stands for every output that is no class


class ClassScore(Record, frozen=True):
    name: str
    precision: float  # 0 for a class that the run never gives
    recall: float
    f1: float
    cases: int  # that have it as their reference
    given: int  # how often the run gives it


class ConfusedPair(Record, frozen=True):
    reference: str
    output: str
    cases: int
    share: float  # of the cases with that reference


class Confusion(ScoreContext, frozen=True, kw_only=True):
    """Precision, recall and F1 follow the lens's weights. Counts are of cases."""

    run: str
    references: list[str]  # empty where a case has several labels, as are the rest of the matrix and `pairs`
    outputs: list[str]
    counts: list[list[int]]  # by reference, then output
    classes: list[ClassScore]  # lowest F1 first
    pairs: list[ConfusedPair]  # commonest first
    weighted: bool  # whether the lens weighs the cases unevenly
    # Plain means over `classes`; None if there are none.
    macro_precision: float | None
    macro_recall: float | None
    macro_f1: float | None
    chosen: Chosen = ""
