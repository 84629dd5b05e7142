"""A conversation as numbered steps, whichever API or tool wrote its messages."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

# What a column of conversations is usually called.
COLUMN_NAMES = (
    "transcript",
    "messages",
    "conversation",
    "conversations",
    "trajectory",
    "traj",
    "trace",
    "turns",
    "chat",
)
_ROLES = {"human": "user", "customer": "user", "developer": "system", "function": "tool", "observation": "tool"}
_ROLES |= dict.fromkeys(("ai", "gpt", "model", "bot", "agent"), "assistant")
_SPEAKERS = {*_ROLES, *_ROLES.values()}
_CONTENT_KEYS = ("content", "parts", "value", "text", "message")
_CALL = re.compile(r"(\w+_)?(tool_use|call)|tool-call")
_RESULT = re.compile(r"(\w+_)?(tool_result|call_output)|tool-result")
# Most formats have no flag for a tool that failed, so its result has to say so at the start.
_SAYS_ERROR = re.compile(
    r"""\s*( (tool\ )?(error|exception|fatal)(\s*[:!\[(-]|\s*$|\ (in|while|during|executing|calling|code)\b)
    | \w+(error|exception): | traceback\ \( | <tool_use_error> | failed\ to\b | an\ error\ occurred
    | \{\s*["']errors?["']\s*:\s*(?!\s|null|none|false|0\b|""|''|\[\]|\{\})
    | \{\s*["'](status["']\s*:\s*["'](error|failed)|success["']\s*:\s*false) )""",
    re.I | re.X,
)


class Step(Struct, frozen=True):
    """One message, or one tool call together with its result."""

    number: int  # from 1
    role: str  # system, user, assistant, thinking or tool; any other speaker as the source names it
    text: str = ""  # what was said, or what the tool returned
    tool: str = ""
    arguments: str = ""  # compact JSON, or as written where they are no JSON
    is_error: bool = False  # the tool failed


def messages_in(text: str | None) -> list[dict[str, Any]]:
    """The messages in a list that JSON or Python wrote. Empty if the text is no conversation."""
    if not text or not _is_list_of_objects(text):
        return []
    value = literal_in(text)
    return value if is_conversation(value) else []


def literal_in(text: str) -> Any:
    """The value that JSON or Python wrote as a text, or None."""
    if (value := _parsed(text)) is not None:
        return value
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _is_list_of_objects(text: str) -> bool:
    """A quick look at a text's start, which every conversation passes."""
    return bool(re.match(r"\s*\[\s*\{", text))


def is_conversation(value: object) -> bool:
    """Whether a value is a list of messages. People and their job `role`s are not."""
    if not isinstance(value, list) or not all(isinstance(one, dict) for one in value):
        return False
    return any(_role(one) in _SPEAKERS and not one.keys().isdisjoint((*_CONTENT_KEYS, "tool_calls")) for one in value)


def read_steps(text: str | None) -> list[Step]:
    """The steps of a transcript. Empty if the text is no conversation."""
    return steps_of(messages_in(text))


steps_in = lru_cache(256)(read_steps)  # for the texts that are on show


def transcript_in(output: str | None, details: Mapping[str, str | None]) -> str:
    """A result's transcript, if any. Older imports left it in the output, or in a detail under its column's name."""
    texts = (details.get("transcript"), output, *details.values())
    return next((text for text in texts if text and _is_list_of_objects(text) and steps_in(text)), "")


def steps_of(messages: list[dict[str, Any]]) -> list[Step]:
    """Ids, signatures, log-probabilities and the bytes of images are left out."""
    steps: list[Step] = []
    waiting: list[tuple[str, int]] = []  # the id and position of each call that has no result yet
    for piece in (piece for message in messages for piece in _pieces(message)):
        if piece.kind == "call":
            waiting.append((piece.id, len(steps)))
            steps.append(Step(len(steps) + 1, "tool", "", piece.tool, piece.text))
        elif piece.kind == "result":
            is_error = piece.is_error or bool(_SAYS_ERROR.match(piece.text))
            answered = [call for call in waiting if call[0] == piece.id or not (call[0] and piece.id)]
            if answered:
                waiting.remove(answered[0])
                position = answered[0][1]
                steps[position] = msgspec.structs.replace(steps[position], text=piece.text, is_error=is_error)
            else:
                steps.append(Step(len(steps) + 1, "tool", piece.text, piece.tool, is_error=is_error))
        elif piece.text.strip():
            if piece.kind == "assistant":  # a later result without an id is not for a call from before this turn
                waiting = [call for call in waiting if call[0]]
            steps.append(Step(len(steps) + 1, piece.kind, piece.text))
    return steps


def last_reply(steps: list[Step]) -> str:
    return next((step.text for step in reversed(steps) if step.role == "assistant"), "")


def opening(steps: list[Step]) -> str:
    """What the user said first."""
    return next((step.text for step in steps if step.role == "user"), "")


def ends_of(messages: list[dict[str, Any]]) -> tuple[str, str]:
    """A conversation's `opening` and `last_reply`, without the work of reading the messages between them."""

    def first_with(role: str, in_turn: Iterable[dict[str, Any]]) -> list[Step]:
        each = (steps_of([message]) for message in in_turn)
        return next((steps for steps in each if any(step.role == role for step in steps)), [])

    return opening(first_with("user", messages)), last_reply(first_with("assistant", reversed(messages)))


class _Piece(Struct, frozen=True):
    kind: str  # call, result, or the role of a step
    text: str
    id: str = ""
    tool: str = ""
    is_error: bool = False


def _role(message: Mapping[str, Any]) -> str:
    role = str(_first(message, "role", "from", "speaker", "sender", "source", "type") or "message").lower()
    return _ROLES.get(role, role)


def _pieces(message: Mapping[str, Any]) -> Iterator[_Piece]:
    role, content = _role(message), _first(message, *_CONTENT_KEYS)
    if piece := _special(message):
        yield piece
        return
    blocks = [(block, _special(block)) for block in (content if isinstance(content, list) else [content])]
    if role == "tool" and not any(piece for _, piece in blocks):
        yield _result(message, content)
        return
    if thought := _first(message, "reasoning_content", "reasoning", "thinking"):
        yield _Piece("thinking", _text(thought))
    said = [_text(message.get("refusal"))]
    for block, piece in blocks:
        if piece:
            yield from (_Piece(role, "\n".join(filter(None, said))), piece)
        said = [] if piece else [*said, _text(block)]
    yield _Piece(role, "\n".join(filter(None, said)))
    calls = _first(message, "tool_calls", "function_call")
    yield from (_call(call) for call in (calls if isinstance(calls, list) else [calls]) if isinstance(call, dict))


def _special(block: object) -> _Piece | None:
    """A call, a result or a thought that stands as a block of a message, or as an item between messages."""
    if not isinstance(block, dict):
        return None
    kind = str(block.get("type"))
    if _CALL.fullmatch(kind):
        return _call(block)
    if _RESULT.fullmatch(kind):
        return _result(block, _first(block, "content", "output", "result"))
    if kind in ("thinking", "reasoning", "redacted_thinking"):
        return _Piece("thinking", _text(_first(block, "thinking", "reasoning", "text", "summary", "content")))
    if isinstance(call := _first(block, "functionCall", "toolUse"), dict):
        return _call(call)
    if isinstance(result := _first(block, "functionResponse", "toolResult"), dict):
        return _result(result, _first(result, "response", "content"))
    return None


def _call(call: Mapping[str, Any]) -> _Piece:
    named = call["function"] if isinstance(call.get("function"), dict) else call
    name = _first(named, "name", "function", "function_name", "tool_name", "toolName", "type")
    arguments = _first(named, "arguments", "input", "args", "kwargs", "action")
    if isinstance(arguments, str) and isinstance(parsed := _parsed(arguments), dict):
        arguments = parsed
    text = arguments if isinstance(arguments, str) else _json(arguments) if arguments else ""
    return _Piece("call", text, _call_id(call) or str(call.get("id") or ""), str(name or ""))


def _result(result: Mapping[str, Any], content: object) -> _Piece:
    error = result.get("error")
    failed = bool(error or _first(result, "is_error", "isError")) or result.get("status") == "error"
    why = error.get("message", error) if isinstance(error, dict) else error if isinstance(error, str) else None
    text = "\n".join(filter(None, [_text(why), _text(content)]))
    return _Piece("result", text, _call_id(result), str(result.get("name") or ""), failed)


def _call_id(holder: Mapping[str, Any]) -> str:
    return str(_first(holder, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId") or "")


def _text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, dict):
        if isinstance(text := content.get("text"), str) and ("type" in content or len(content) == 1):
            return text
        if medium := re.fullmatch(r"(?:input_)?(image|audio|video|document|file)(_url)?", str(content.get("type"))):
            return f"[{medium[1]}]"
    if isinstance(content, list) and all(isinstance(one, dict) and one.keys() & {"type", "text"} for one in content):
        return "\n".join(map(_text, content))
    return _json(content)


def _first(holder: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None


def _parsed(text: str) -> Any:
    """msgspec is quicker, and `json` also takes NaN, half a surrogate pair and a raw line break in a string."""
    for decode in (msgspec.json.decode, _lenient_decode):
        try:
            return decode(text)
        except (ValueError, RecursionError):
            continue
    return None


_lenient_decode = json.JSONDecoder(strict=False).decode
_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str, skipkeys=True).encode
