"""The parts of promptfoo's output that triage uses. What is not declared here is skipped unparsed."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from triage.formats.harness import exported
from triage.formats.harness.json_logs import decode

REDACTED = "[REDACTED]"  # promptfoo's stand-in for what looks like a credential, such as any long "Basic ..."
_ERROR = 2  # `failureReason`; `error` is also set when an assertion merely fails
_Count = Annotated[int, Meta(ge=0, le=2**53)]


class _Record(Struct, rename="camel", frozen=True):
    pass


class Assertion(_Record, frozen=True):
    type: str = ""
    value: Any = None
    weight: float | None = None
    threshold: Any = None
    transform: Any = None
    metric: Any = None
    children: list["Assertion"] = field(name="assert", default=[])


class _Test(_Record, frozen=True):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    assertions: list[Assertion] = field(name="assert", default=[])


class _Component(_Record, frozen=True):
    assertion: Assertion | None = None
    named_scores: dict[str, Any] | None = None  # those that an assertion's own code returned
    metadata: dict[str, Any] | None = None


class _Grading(_Record, frozen=True):
    component_results: list[_Component] | None = None
    reason: str | None = None
    named_score_weights: dict[str, float | None] = {}


class _Named(_Record, frozen=True):
    id: str = ""
    label: str | None = None
    raw: str = ""


class _TokenUsage(_Record, frozen=True):
    total: float | None = None


class Response(_Record, frozen=True):
    output: Any = None
    raw: Raw = Raw(b"null")
    prompt: Any = None  # what was sent, from a provider that says
    cached: bool = False
    token_usage: _TokenUsage | None = None


class PromptfooRow(_Record, frozen=True):
    provider: _Named
    prompt: _Named
    success: bool
    id: str = ""
    prompt_idx: int | None = None
    test_idx: int = 0
    test_case: _Test = _Test()
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    repeat_group_id: str | None = None
    response: Response | None = None
    grading_result: _Grading | None = None
    score: float | None = None
    named_scores: dict[str, Any] = {}
    error: str | None = None
    failure_reason: int | None = None
    latency_ms: float | None = None
    cost: float | None = None

    @property
    def variables(self) -> dict[str, Any]:
        return self.test_case.vars or self.vars or {}

    @property
    def test_metadata(self) -> dict[str, Any]:
        """The test's own copy is minified and redacted. The row's is whole, but has the provider's keys too."""
        whole = self.metadata or {}
        return {
            key: whole.get(key, value) if key == exported.KEY or value == REDACTED else value
            for key, value in (self.test_case.metadata or {}).items()
        }

    @property
    def sent(self) -> str:
        """The rendered prompt. `prompt.raw` may be redacted where the provider's own record of it is not."""
        if self.response and isinstance(self.response.prompt, str):
            return self.response.prompt
        if self.response and self.provider.id == "echo" and bytes(self.response.raw).startswith(b'"'):
            return decode(self.response.raw, str)
        return self.prompt.raw

    @property
    def errored(self) -> bool:
        if self.failure_reason is None:
            return bool(self.error) and self.grading_result is None
        return self.failure_reason == _ERROR

    @property
    def unjudged(self) -> bool:
        """With nothing to check, promptfoo passes a test whatever the output."""
        if self.errored:
            return not self.test_case.assertions
        return self.grading_result is not None and self.grading_result.reason == "No assertions"


class Totals(_Record, frozen=True):
    score: float | None = None
    test_pass_count: _Count = 0
    test_fail_count: _Count = 0
    test_error_count: _Count = 0
    named_scores: dict[str, Any] = {}
    named_scores_count: dict[str, Any] = {}
    named_score_weights: dict[str, Any] = {}


class _Column(_Record, frozen=True):
    raw: str = ""
    metrics: Totals | None = None


class _EvalSummary(_Record, frozen=True):
    results: list[Raw]
    timestamp: str = ""
    prompts: list[_Column] = []


class _EvalConfig(_Record, frozen=True):
    providers: Any = None
    base_path: str | None = None


class PromptfooOutput(_Record, frozen=True):
    results: _EvalSummary
    config: _EvalConfig = _EvalConfig()
