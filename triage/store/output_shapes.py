"""What can be told of an output from its text alone, and messages with their variable parts masked."""

import re

from triage.store.engine import literal

MASK = "…"
LONGEST_MESSAGE = 120
_LOOP, _LOOPS = 24, 4  # an output repeats itself when its last characters occur this often

_REFUSALS = (
    r"\b(i|we)(( a|['’])m| are)? ?(can ?not|can['’]t|won['’]t|will not|unable to|not able to|must decline)"
    r"( \w+){0,2} (help|assist|provide|comply|fulfil|answer|do that|do this|support|engage|generate|create|share|give"
    r"|advise|comment|disclose|discuss|offer|participate|respond|reveal)"
    r"|^\W*(i['’]m sorry|i am sorry|sorry|i apologi[sz]e),? (but )?"
    r"(as an|i(( a|['’])m)? (can ?not|can['’]t|won['’]t|will not|do not|don['’]t|unable|not|afraid|an?|just|only))\b"
    r"|^\W*as an ai\b|\bi must (decline|refuse)",
    r"\bno (te |le )?puedo (ayudar|asistir|proporcionar|responder|cumplir|ofrecer|generar)",  # Spanish
    r"\bnão posso (te |lhe )?(ajud|auxiliar|fornecer|responder|atender|gerar)",  # Portuguese
    r"\bnon posso (aiutar|assister|fornir|risponder|soddisfar|generar)",  # Italian
    r"\bje ne (peux pas|suis pas en mesure de) (vous |t['’]|te )?(aider|fournir|répondre|donner|générer)",  # French
    r"\b(ich kann|kann ich) [^.!?]{0,40}(nicht (weiter|be)?(helfen|antworten|erfüllen)|keine auskunft)",  # German
    r"не могу (вам |тебе )?(помочь|предоставить|ответить|выполнить)",  # Russian
    r"我(无法|無法|不能)(为你|为您|為您)?(帮|幫|协助|協助|提供|回答|满足|滿足)",  # Chinese
    r"(お手伝い|お答え|お応え|提供)(することは|は)?(できません|できかねます)",  # Japanese
    r"(도와|답변해|제공해) ?드릴 수 없",  # Korean
)
_REFUSAL = "(?i)" + "|".join(_REFUSALS)
_ERROR_MESSAGE = (
    r"^\W*(?:[\w.]+(?:Error|Exception) ?[:(]|Traceback \(most recent"
    r"|(?i:(?:api |http |server |request )?(?:error|exception)(?: code)?(?: ?[:\]>]| \(?[45]\d\d\b))"
    r"|(?i:(?:http )?[45]\d\d:? (?:bad (?:gateway|request)|internal server|service unavail|too many req|gateway time))"
    r"|(?i:an (?:\w+ )?error (?:has )?occurred[:.]|(?:request|connection) (?:timed out|failed|error)\b))"
    r"""|^\s*\{\s*["']error["']\s*:\s*(?:\{|["'][^"'])"""
)
_FINAL_ANSWER = r"(?im)####|\\boxed|<answer>|\banswer\W{0,3}(:|is\b)|^\W{0,3}A:"
_ENDS_IN_PROSE = r"(?:(?:\pL+,? ){2}[^\n]{12,}[\pL\pN,(=+*/-] ?|\p{Han}{8}[，、]?)$"
_HAS_TEXT = r"regexp_matches(output, '\S')"


def _matches(pattern: str, text: str = "output") -> str:
    return f"regexp_matches({text}, {literal(pattern)})"


_ANSWERS = _matches(_FINAL_ANSWER, "substring(output, -300)")  # unlike right(), it counts from the end
IS_ERROR_MESSAGE = _matches(_ERROR_MESSAGE)  # as when a harness saves an error as the answer
_OPENS_JSON, _CLOSES_JSON = _matches(r'^\s*[\[{]\s*["{]'), _matches(r"[\]}]\s*$")

# Each shape with its test in SQL, and its name as a pattern.
SHAPES = {
    "blank": (f"NOT {_HAS_TEXT}", "output is blank"),
    "refusal": (_matches(_REFUSAL, "left(output, 200)"), "output is a refusal"),
    "error_message": (IS_ERROR_MESSAGE, "output is an error message"),
    "repeating": (
        f"strlen(output) >= {_LOOP * _LOOPS} AND len(string_split(output, substring(output, -{_LOOP}))) > {_LOOPS}",
        "output repeats itself",
    ),
    "cut_off": (
        # Each WHEN spares most outputs the slower tests after it.
        f"""CASE WHEN {IS_ERROR_MESSAGE} THEN false
            WHEN {_OPENS_JSON} AND NOT {_CLOSES_JSON} THEN true
            WHEN contains(output, '```') AND len(string_split(output, '```')) % 2 = 0 THEN true
            WHEN strlen(output) < 40 OR NOT {_matches(_ENDS_IN_PROSE)} THEN false
            ELSE {_matches(_ENDS_IN_PROSE, "substring(output, -80)")} AND NOT {_ANSWERS} END""",
        "output is cut off",
    ),
    "fenced": ("contains(output, '```')", "output has a code fence"),
    "json": (f"{_OPENS_JSON} AND {_CLOSES_JSON}", "output is JSON"),
    "no_final_answer": (f"{_HAS_TEXT} AND NOT {_ANSWERS}", "output marks no final answer"),
}

_LEAD = re.compile(r"^\W*(error|exception)\s*:\s*", re.I)
_VARIABLE = re.compile(
    r"""(?P<status>\b(?:http|status|code|error)\W{1,3}[45]\d\d\b | ^(?:4[02]\d|50[0-4])(?=:?\ [a-z]))
    | \w+://\S+ | [\w.+-]+@[\w.-]+ | (?<!\w)(?:[a-z]:)?(?:[/\\][\w.-]+){2,}
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | (?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`|“[^”]*”)(?![\w:])
    | (?<![a-z0-9_])[-$]?(?:[a-z_][a-z_-]*)?\d[a-z0-9_]*(?:[.,:/-][a-z_]*\d[a-z0-9_]*)*""",
    re.I | re.X,
)
_MASKS = re.compile(rf"{MASK}(?:[\s,]*{MASK})+")
_RAISED = re.compile(r"^(?:E +|\S+: +)?([\w.]+(?:Error|Exception)(?::.*)?|error(?:\[\w+\])?: .+?)\r?$", re.M)
_JSON_MESSAGE = re.compile(r"""["'](?:message|error|detail|reason)["']\s*:\s*(["'])(.+?)(?<!\\)\1""")


def raised_in(text: str) -> str:
    """The last line of a stack trace, a test's log or a compiler's output that names an error, if there is one."""
    return str(found[-1]) if (found := _RAISED.findall(text)) else ""


def masked(message: str) -> str:
    """One line of a message, without the numbers, ids, paths and quotations in which its occurrences differ."""
    lines = message.strip().splitlines() or [""]
    line = lines[-1] if lines[0].startswith("Traceback") else " ".join(lines) if len(lines[0]) < 12 else lines[0]
    if len(lines) > 1:
        line = raised_in(message) or line
    line = line[: 4 * LONGEST_MESSAGE]
    if "{" in line and (inner := _JSON_MESSAGE.search(line)):
        line = line[: line.index("{")] + inner[2]
    line = _VARIABLE.sub(lambda found: found["status"] or MASK, line)
    line = " ".join(_MASKS.sub(MASK, _LEAD.sub("", line) or line).split())
    return line[:LONGEST_MESSAGE].strip()
