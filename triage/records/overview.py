"""The workspace at a glance."""

from triage.records.record import Record


class Overview(Record, frozen=True):
    name: str
    draft: str  # `draft (r1 + 3 decisions)`
    new_decisions: int  # since the latest release
    runs: list[str]
    cases: int  # diagnostic, and not quarantined
    sealed: int
    quarantined: int
    stale: int
    open_issues: int
    lenses: list[str]
    default_lens: str
    scores: list[str]  # the main one first
    measures: list[str]
    fields: list[str]
    revisions: list[str]
    audits: list[str] = []  # the metrics that have one
    is_judged: bool = False  # its scores come with explanations
    has_references: bool = False
    has_classes: bool = False  # its references are a few labels that recur
    has_corrections: bool = False  # to references or fields, or quarantines
    has_holdout: bool = False  # now, or until its cases were promoted

    @property
    def needs_grades(self) -> bool:
        """Whether only a person can tell if an output is right."""
        return self.is_judged or not self.has_references

    @property
    def has_probabilities(self) -> bool:
        return any(name.startswith("probability:") for name in self.measures)
