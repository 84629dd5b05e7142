"""SQL that finds the final answer in an output, for every scorer.

Each function takes the SQL of a text and gives SQL. The patterns are in RE2 syntax. A cheap test guards each pattern,
since most outputs have nothing to unwrap.
"""

import unicodedata

from triage.store.engine import literal
from triage.store.scorers.sql import last_match, let, replaced

PROSE = 4_000  # bytes from which a text's spacing is left as it is
END = 600  # characters at each end of a long text in which to look for an answer
CUT = "\n⋯\n"  # stands for the middle of such a text
# A text that does not match is its own `final_answer`.
MAY_BE_WRAPPED = r"[^\w ,.'?!-]|.{100}"

_REASONING = "think|thinking|thought|reasoning|reflection|scratchpad|analysis|seed:think"
_OPENING = rf"(?:<(?:{_REASONING})>|\[THINK\]|<\|begin_of_thought\|>|<\|channel\|>analysis)"
_CLOSING = rf"(?:</(?:{_REASONING})>|\[/THINK\]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>)"
_END_OF_TURN = r"<\|(?:im_end|eot_id|end|return|endoftext)\|>|<end_of_turn>|</s>$"

_ANSWER_TAG = "(?:(?:final[_ -]?)?answer|final)"
_TAGGED = rf"(?is)(?:<{_ANSWER_TAG}>|<\|begin_of_box\|>)(.*?)(?:</{_ANSWER_TAG}>|<\|end_of_box\|>|$)"
_JSON_VALUE = r"""["']\s*:\s*("(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]]*\]|[^\s,{}]+)"""
_ANSWER_KEY = r"""(?i)[{,]\s*["'](?:final[_ ]?)?answer""" + _JSON_VALUE
_OTHER_KEY = r"""(?i)[{,]\s*["'](?:choice|option|label|prediction|result)""" + _JSON_VALUE
_IN_BRACES = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*"
_BOXED = rf"\\(?:boxed|fbox)\s*\{{({_IN_BRACES})\}}"
_AFTER_HASHES = r"(?:^|\s)####[ \t]*([^\n#]+)\s*$"
_TEXT_COMMAND = r"\\(?:text|textbf|textit|textrm|mathrm|mathbf|mbox)\s*\{([^{}]*)\}"

_ANSWER_WORDS = (
    r"\banswers?|\b(?:correct|right|best) (?:option|choice)s?|antwort|antwoord|réponse|respuesta|resposta|risposta"
    "|odpowiedź|cevap|jawaban(?:nya)?|đáp án|ответ|відповідь|απάντηση|答案|答え|正解|回答|解答|故选|정답|उत्तर"
    "|الإجابة|الجواب|คำตอบ"
)
_LINKS = r"(?:is|are|would be|should be|must be|ist|lautet|est|es)\b|é|è|应该是|[是为為选選は은는]|คือ|هي|هو|[:=]"
_LINK = rf"(?:[\s*]*(?:{_LINKS}))"
_ANSWER_WORD = rf"(?:{_ANSWER_WORDS})(?: (?:correct[ae]|correta|corretta|finale?|here|to (?:the|this) question))?"
# What announces an answer: `The answer is`, `Antwort:`, `答案是`.
STATEMENT = rf"(?i:{_ANSWER_WORD}{_LINK}+)[\s*]*"
# A letter may also follow with no link: `Answer B`, `Ответ - B`.
LOOSE_STATEMENT = rf"(?i:{_ANSWER_WORD}{_LINK}*)[\s*-]*"
# A statement that opens a sentence, unlike a guess on the way such as `maybe the answer is`.
_LEAD_IN = "(?i:(?:(?:so|thus|therefore|hence),? )?(?:(?:the|die|de|la|a) )?(?:final |correct )?)"
_ANNOUNCEMENT = rf"[.。\n][\s#*]*{_LEAD_IN}(?:{STATEMENT}|(?i:{_ANSWER_WORD})：)"


def _plain_forms() -> dict[str, str]:
    """Characters that stand for a plain one: other widths, spaces, quotes, dashes and the digits of other scripts."""
    compatible = map(chr, [*range(0xFF01, 0xFFA0), *range(0x24B6, 0x24EA), *range(0x1D400, 0x1D41A)])
    forms = {char: unicodedata.normalize("NFKC", char) for char in compatible}
    zeros = (0x660, 0x6F0, 0x966, 0x9E6, 0xE50)
    forms |= {chr(zero + digit): str(digit) for zero in zeros for digit in range(10)}
    alike = {
        " ": "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000",
        "'": "‘’‚ʼ",
        '"': "“”„«»「」",
        "-": "‐‑‒–—−",
        ".": "。٫",
        ",": "、٬",
        "[": "【",
        "]": "】",
        "/": "⁄",
    }
    return forms | {char: plain for plain, chars in alike.items() for char in chars}


_FORMS = _plain_forms()
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"


def folded(text: str) -> str:
    """With plain characters for those that only look different, as `B` for `Ｂ`."""
    odd = "".join(_FORMS) + _INVISIBLE
    plain = f"translate(wide, {literal(odd)}, {literal(''.join(_FORMS.values()))})"
    has_odd = f"strlen(wide) > length(wide) AND regexp_matches(wide, {literal(f'[{odd}]')})"
    return let(f"CASE WHEN {has_odd} THEN {plain} ELSE wide END", wide=text)


def trimmed(text: str) -> str:
    """Without case, extra space, or the quotes and full stop around it. The text must be `folded` already."""
    spaced = replaced("replace(replace(lower(nfc_normalize(loose)), 'ß', 'ss'), 'ς', 'σ')", (r"\s\s+|[\t\r\n]", " "))
    spaced = let(f"CASE WHEN strlen(loose) <= {PROSE} THEN {spaced} ELSE lower(loose) END", loose=text)
    # DuckDB's rtrim decodes the whole text, while this pattern starts at its end.
    return f"""regexp_replace(ltrim({spaced}, ' "''`*'), '[ "''`*.!]+$', '')"""


def normalised(text: str) -> str:
    """The same for texts that differ only in case, width, spacing, or the quotes and full stop around them."""
    return trimmed(folded(text))


def reply(text: str) -> str:
    """Without the model's reasoning. Reasoning that never ends leaves nothing."""
    without = replaced(
        "whole",
        (f"(?is){_OPENING}.*?{_CLOSING}", ""),
        (f"(?is)^.*{_CLOSING}", ""),  # some chat templates put the opening tag in the prompt
        (f"(?is){_OPENING}.*$", ""),
        (_END_OF_TURN, ""),
        (r"^\s+|\s+$", ""),
    )
    tags = literal(f"(?i){_OPENING}|{_CLOSING}|{_END_OF_TURN}")
    has_tags = f"(contains(whole, '<') OR contains(whole, 'THINK]')) AND regexp_matches(whole, {tags})"
    return let(f"CASE WHEN {has_tags} THEN {without} ELSE whole END", whole=text)


def unwrapped(text: str) -> str:
    r"""The reply, or the part that it marks as the answer: in tags, in JSON, in `\boxed{}` or after `####`."""
    value = f"coalesce({last_match('outer_text', _ANSWER_KEY)}, {last_match('outer_text', _OTHER_KEY)})"
    decoded = let("coalesce(try(json_text ->> '$'), trim(json_text, ''''))", json_text=value)
    outer = f"""coalesce(
        CASE WHEN contains(outer_text, '<') THEN {_stripped(last_match("outer_text", _TAGGED))} END,
        CASE WHEN contains(outer_text, '{{') THEN {decoded} END,
        outer_text)"""
    boxed = replaced(last_match("inner_text", _BOXED), (_TEXT_COMMAND, r"\1"))
    inner = f"""coalesce(
        CASE WHEN contains(inner_text, '\\') THEN {_stripped(boxed)} END,
        CASE WHEN contains(inner_text, '####') THEN {_stripped(last_match("inner_text", _AFTER_HASHES))} END,
        inner_text)"""
    return let(inner, inner_text=let(outer, outer_text=reply(text)))


def _stripped(text: str) -> str:
    return replaced(text, (r"^\s+|\s+$", ""))


def final_answer(text: str) -> str:
    """`unwrapped` and `folded`. Of a long text's middle, only the last answer that it announces is kept."""
    rest = f"regexp_split_to_array(long, {literal(_ANNOUNCEMENT)})[2:][-1]"
    middle = f"""CASE WHEN NOT regexp_matches(right(long, {END}), {literal(STATEMENT)})
        THEN 'Answer: ' || left({rest}, {END}) || {literal(CUT)} END"""
    ends = f"concat(left(long, {END}), {literal(CUT)}, {middle}, right(long, {END}))"
    is_long = f"strlen(long) > {2 * END} AND length(long) > {2 * END}"
    return folded(let(f"CASE WHEN {is_long} THEN {ends} ELSE long END", long=unwrapped(text)))


def without_commands(answer: str) -> str:
    r"""With `B` for `\text{B}`."""
    return replaced(answer, (_TEXT_COMMAND, r"\1"))


def stated(answer: str) -> str:
    """The rest of the line after the last `The answer is`, or NULL."""
    after = f"regexp_split_to_array({answer}, {literal(STATEMENT)})[2:][-1]"
    return f"split_part({after}, chr(10), 1)"
