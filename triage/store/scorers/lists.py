"""Scorers for answers that are lists: sets, whose order does not count, and rankings, whose order does."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from triage.errors import TriageError
from triage.model import Metric
from triage.records.cases import Piece
from triage.store.engine import literal
from triage.store.scorers import letters
from triage.store.scorers.final_answer import final_answer, folded, stated, trimmed, unwrapped
from triage.store.scorers.scorer import Scorer
from triage.store.scorers.sql import let, replaced
from triage.store.scorers.transcripts import alignment

BRACKETED = r"(?s)\s*(?:\[.*\]|\(.*[,'].*\)|\(\)|\{[^:]*\}|set\(\))\s*"
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,\[\](){}'"]+"""
_WORDY_ITEM = r"""[^\s,\[\](){}][^,\[\](){}]*"""
_WRAPPERS = r"\b(?:np\.\w+|array|set|tensor)\("
_FENCE = r"^\s*```\w*\s*|\s*```\s*$"
_SEPARATOR = r"\s*(?:[,;|]|\n\s*(?:[-*•]|\d+[.)])?)\s*"
_BULLET = r"^\s*(?:[-*•]|\d+[.)])\s+"
_PLAIN = r"""(?:"{0}"|'{0}'|0|[1-9]\d{{0,14}})""".format(r"\w(?:[ /:-]?\w)*")
_PLAIN_LIST = literal(rf"\[(?:{_PLAIN}(?:, ?{_PLAIN})*)?\]")
_FLAGS = "['0', '1', 'true', 'false']"


def is_list(text: str) -> str:
    return f"regexp_full_match({text}, {literal(BRACKETED)})"


def _bracketed(text: str) -> str:
    """The items of a list as JSON, Python or NumPy writes it."""
    objects = f"list_transform(json_extract({text}, '$[*]'), lambda item: json_normalize(item)::VARCHAR)"
    is_wordy = f"contains({text}, ',') AND NOT regexp_matches({text}, '[''\"]')"  # [New York, Rome]
    bare = replaced(text, (_WRAPPERS, "("))
    found = f"""CASE WHEN {is_wordy} THEN regexp_extract_all({bare}, {literal(_WORDY_ITEM)})
        ELSE regexp_extract_all({bare}, {literal(_ITEM)}) END"""
    unquoted = """CASE WHEN item[1] IN ('''', '"') THEN item[2:-2] ELSE trim(item) END"""
    return f"""CASE WHEN prefix({text}, '[{{') AND json_valid({text}) THEN {objects}
        WHEN prefix({text}, '[') AND json_valid({text})
            THEN list_transform({text} ->> '$[*]', lambda item: coalesce(item, ''))
        WHEN {is_list(text)} THEN list_transform({found}, lambda item: {unquoted}) END"""


def _separated(text: str) -> str:
    return f"regexp_split_to_array({replaced(text, (_BULLET, ''))}, {literal(_SEPARATOR)})"


def _given() -> str:
    """The items of an output, in its order."""
    answer = replaced(unwrapped("output"), (_FENCE, ""))
    answer = let(f"coalesce({stated('listed')}, listed)", listed=answer)
    items = let(f"coalesce({_bracketed('listed')}, {_separated(folded('listed'))})", listed=answer)
    return f"coalesce({_bracketed('output')}, {items})"


def _wanted(reference: str = "reference", given: str = "items") -> str:
    """The items of all accepted answers together. A lone text is parted at its commas, unless the output has it."""
    is_one_item = f"len({reference}) > 1 OR list_contains({given}, accepted) OR NOT regexp_matches(accepted, '[,;|]')"
    items = (
        f"coalesce({_bracketed('accepted')}, CASE WHEN {is_one_item} THEN [accepted] ELSE {_separated('accepted')} END)"
    )
    return f"flatten(list_transform({reference}, lambda accepted: {items}))"


def _unique(items: str) -> str:
    """Several times as quick as `list_distinct` on short lists."""
    return f"list_filter({items}, lambda item, place: list_position({items}, item) = place)"


def _plain_lists(spelled: str = "{}") -> tuple[str, str]:
    """The items of the output, and the distinct ones of the reference. NULL for a list that is not plain.

    Nearly all lists are of words or whole numbers with nothing to clean, and are read several times as fast.
    """

    def items(text: str) -> str:
        as_json = spelled.format(f"""replace({text}, '''', '"')""")
        return f"CASE WHEN regexp_full_match({text}, {_PLAIN_LIST}) THEN {as_json} ->> '$[*]' END"

    is_one_list = "len(reference) = 1 AND prefix(reference[1], '[')"
    wanted = let(items("listed"), listed=f"if({is_one_list}, reference[1], to_json(reference)::VARCHAR)")
    return items("output"), let(_unique("listed"), listed=wanted)


_PLAIN_IDS, _PLAIN_LABELS = _plain_lists(), _plain_lists("lower({})")


def _on_plain_lists(use: str, lists: tuple[str, str] = _PLAIN_IDS) -> str:
    """`use`, in which `ranked` is the output's items and `relevant` the reference's. NULL unless both are plain."""
    ranked, relevant = lists
    return let(
        f"CASE WHEN ranked IS NOT NULL AND relevant IS NOT NULL THEN {use} END", ranked=ranked, relevant=relevant
    )


def _whole(item: str) -> str:
    """`1` for `1.0`."""
    without_point = rf"regexp_replace({item}, '^(\d+)\.0?$', '\1')"
    return f"CASE WHEN suffix({item}, '.0') OR suffix({item}, '.') THEN {without_point} ELSE {item} END"


def _labels(items: str) -> str:
    is_plain = "regexp_full_match(item, '[a-z0-9_-]*')"
    plain = let(_whole("label"), label=trimmed(folded("item")))
    spelled = f"list_transform({items}, lambda item: CASE WHEN {is_plain} THEN item ELSE {plain} END)"
    return f"list_filter({spelled}, lambda item: item <> '')"


def output_labels() -> str:
    """The labels in `output`, spelled as the set scorer compares them."""
    return _labels(_given())


def reference_labels(reference: str = "reference") -> str:
    """The same for a reference, whether that is a list of labels or one text that lists them."""
    return _labels(_wanted(reference, "[]::VARCHAR[]"))


def written_labels(reference: str, whole: Collection[str]) -> str:
    """A reference's labels as they were spelled. Those in `whole` are one label each, though they have commas."""
    items = _wanted(reference, f"[{', '.join(map(literal, whole))}]::VARCHAR[]")
    return f"list_filter({items}, lambda item: item <> '')"


def are_flags(items: str) -> str:
    """Whether a list may be a 0 or 1 for each label."""
    return f"len({items}) > 1 AND list_has_all({_FLAGS}, {items})"


def raised(flags: str) -> str:
    """The places of the flags that are set, which serve as their labels."""
    return f"list_filter(range(len({flags})), lambda place: {flags}[place + 1] IN ('1', 'true'))::VARCHAR[]"


def _sets() -> str:
    """Two lists without repeats: the output's labels and the reference's."""
    flags = f"len(side) = len(sides[1]) AND {are_flags('side')}"
    both_flags = f"list_bool_and(list_transform(sides, lambda side: {flags}))"
    sides = let(
        f"CASE WHEN {both_flags} THEN list_transform(sides, lambda side: {raised('side')}) ELSE sides END",
        sides=let(f"list_transform([items, {_wanted()}], lambda side: {_labels('side')})", items=_given()),
    )
    return f"CASE WHEN reference IS NOT NULL THEN list_transform({sides}, lambda side: list_distinct(side)) END"


def _selections() -> str:
    """The same for multiple choice: the letters of the choices that each names, by letter or by wording."""

    def named(text: str) -> str:
        whole = let(letters.chosen("said", trimmed("said")), said=final_answer(text))
        each = f"coalesce({letters.chosen('part', trimmed('part'))}, part)"
        parts = f"list_filter(coalesce({_bracketed(text)}, {_separated(text)}), lambda part: part <> '')"
        return f"coalesce(string_split({whole}, ''), list_transform({parts}, lambda part: {each}))"

    sides = (
        f"list_transform([[output], reference], lambda side: flatten(list_transform(side, lambda one: {named('one')})))"
    )
    return f"CASE WHEN reference IS NOT NULL THEN list_transform({sides}, lambda side: list_distinct(side)) END"


def differences(given: Collection[str], wanted: Collection[str]) -> list[Piece]:
    missing, extra = sorted(set(wanted) - set(given)), sorted(set(given) - set(wanted))
    return [*(Piece(item, "missing") for item in missing), *(Piece(item, "extra") for item in extra)]


EXACT_MATCH = Metric("exact_match", low=0.0, high=1.0, pass_mark=0.5)
SET_F1 = Metric("set_f1", low=0.0, high=1.0, pass_mark=1.0)


def _f1(given: str, wanted: str) -> str:
    """Two empty sets agree in full."""
    shared = f"len(list_filter({wanted}, lambda item: list_contains({given}, item)))"
    return f"if(len({given}) + len({wanted}) = 0, 1, 2 * {shared} / (len({given}) + len({wanted})))"


def _plain_f1() -> str:
    may_be_flags = f"len(ranked) > 1 AND list_contains({_FLAGS}, ranked[1]) AND list_contains({_FLAGS}, ranked[2])"
    f1 = let(_f1("given", "relevant"), given=_unique("ranked"))
    return _on_plain_lists(f"CASE WHEN NOT ({may_be_flags}) THEN {f1} END", _PLAIN_LABELS)


def _set_scorers(name: str, summary: str, sides: str, quick: str = "NULL") -> tuple[Scorer, Scorer]:
    """`quick` gives the F1 of the results for which that needs no `sides`."""
    f1 = f"coalesce({quick}, {let(_f1('pair[1]', 'pair[2]'), pair=sides)})"
    f1 = f"CASE WHEN reference = [output] THEN 1 ELSE {f1} END"
    exact = Scorer(
        name,
        1,
        summary,
        f"floor({f1})",
        EXACT_MATCH,
        companions=(f"{name}_f1",),
        is_full_marks=True,
        parsed=None if quick == "NULL" else _PLAIN_LABELS,
        sides=sides,
        pieces=differences,
        joins_references=True,
    )
    credit = "partial credit for a list that has some of the reference's labels"
    return exact, replace(
        exact, name=f"{name}_f1", summary=credit, sql=f1, metric=SET_F1, companions=(name,), is_full_marks=False
    )


_ID = "coalesce(" + ", ".join(f"item ->> '$.{key}'" for key in ("id", "doc_id", "docid")) + ", item)"
_IS_GRADED = "prefix(reference[1], '{\"') AND json_valid(reference[1])"  # {"d1": 3, "d2": 1}
_GRADES = "list_transform(reference[1] ->> '$.*', lambda grade: greatest(TRY_CAST(grade AS DOUBLE), 0))"


def _ranking(use: str) -> str:
    """`use`, in which `ranked` is the output's items, `relevant` the reference's, and `gains` what each is worth."""

    def ids(items: str) -> str:
        of_object = f"CASE WHEN prefix(item, '{{') THEN coalesce(try({_ID}), item) ELSE {_whole('item')} END"
        return f"list_transform({items}, lambda item: {of_object})"

    relevant = f"CASE WHEN {_IS_GRADED} THEN json_keys(reference[1]) ELSE list_distinct({ids(_wanted())}) END"
    gains = f"CASE WHEN {_IS_GRADED} THEN {_GRADES} ELSE list_transform(relevant, lambda item: 1::DOUBLE) END"
    return let(let(let(let(use, gains=gains), relevant=relevant), ranked=ids("items")), items=_given())


def _depth(setting: str) -> int:
    if not setting.isdecimal() or not 0 < int(setting) < 2**31:
        raise TriageError(f"{setting!r} is not a number of places. Write it like ndcg:10.")
    return int(setting)


def _place(depth: int | None) -> str:
    """Where an item stands, or NULL."""
    return (
        f"nullif(least(list_position(ranked, item), {depth + 1}), {depth + 1})"
        if depth
        else "list_position(ranked, item)"
    )


def _places(depth: int | None) -> str:
    return f"list_transform(relevant, lambda item, nth: if(gains[nth] > 0, {_place(depth)}, NULL))"


def _mrr(depth: int | None = None) -> str:
    first = f"list_min(list_transform(relevant, lambda item: {_place(depth)}))"
    plain = _on_plain_lists(f"CASE WHEN len(relevant) > 0 THEN coalesce(1 / {first}, 0) END")
    graded = _ranking(f"CASE WHEN list_max(gains) > 0 THEN coalesce(1 / list_min({_places(depth)}), 0) END")
    return f"coalesce({plain}, {graded})"


def _ndcg(depth: int | None = None) -> str:
    gained = f"list_sum(list_transform({_places(depth)}, lambda place, nth: gains[nth] / log2(place + 1)))"
    best_first = f"list_reverse_sort(gains)[:{depth or ''}]"
    ideal = f"list_sum(list_transform({best_first}, lambda gain, place: gain / log2(place + 1)))"
    ratio = "round(coalesce({}, 0) / nullif({}, 0), 14)"
    plain = ratio.format(
        f"list_sum(list_transform(relevant, lambda item: 1 / log2({_place(depth)} + 1)))",
        f"list_sum(list_transform(range(least(len(relevant), {depth or 'NULL'})), lambda place: 1 / log2(place + 2)))",
    )
    return f"coalesce({_on_plain_lists(plain)}, {_ranking(ratio.format(gained, ideal))})"


def _recall(depth: int) -> Scorer:
    found = f"list_count({_places(depth)}) / nullif(len(list_filter(gains, lambda gain: gain > 0)), 0)"
    summary = f"the share of the relevant items that are among the first {depth}"
    scorer = _ranking_scorer(f"recall@{depth}", summary, lambda _: _ranking(found), "ndcg")
    return replace(scorer, setting="", with_setting=None, companions=(), parsed=None)


def _hits(ranked: list[str], relevant: list[str]) -> list[Piece]:
    found = [Piece(item, "hit" if item in relevant else "miss") for item in ranked if item]
    return found + [Piece(item, "missing") for item in sorted(set(relevant) - set(ranked))]


def _ranking_scorer(name: str, summary: str, sql: Callable[[int | None], str], companion: str) -> Scorer:
    return Scorer(
        name,
        1,
        summary,
        sql(None),
        Metric(name, low=0.0, high=1.0, pass_mark=1.0),
        companions=(companion,),
        parsed=_PLAIN_IDS,
        setting="DEPTH",
        with_setting=lambda setting: sql(_depth(setting)),
        sides=_ranking("[ranked, list_filter(relevant, lambda item, nth: gains[nth] > 0)]"),
        pieces=_hits,
        layout="ranking",
        joins_references=True,
    )


_SEQUENCES = let(f"[items, {_wanted()}]", items=_given())


IN_ORDER = Scorer(
    "list",
    1,
    "a list has the reference's items, in its order",
    let("CASE WHEN reference IS NOT NULL THEN (pair[1] = pair[2])::DOUBLE END", pair=_SEQUENCES),
    EXACT_MATCH,
    sides=_SEQUENCES,
    pieces=lambda given, wanted: alignment(given, wanted, " "),
    layout="words",
    joins_references=True,
)

SCORERS = (
    IN_ORDER,
    *_set_scorers("set", "a list has the reference's labels, in any order", _sets(), _plain_f1()),
    *_set_scorers("selection", "it names all the right choices, and no other", _selections()),
    _ranking_scorer("ndcg", "how near the top of a ranked list the relevant items are", _ndcg, "mrr"),
    _ranking_scorer("mrr", "one over the place of the first relevant item", _mrr, "ndcg"),
    *map(_recall, (1, 3, 5, 10)),
)
