"""Finding the workspace's own cases in an import that has no ids, or has been through a CSV export or a spreadsheet."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from triage.arrays import difference
from triage.features.imports.case_updates import Overlap, staged_sql
from triage.features.imports.rewriting import rewritten
from triage.features.imports.twins import match_twins
from triage.formats.ids import WHOLE_NUMBER, bare_input_sql, content_id_sql, respelled_ids_sql, respelled_note
from triage.formats.staged import Staged
from triage.revisions.content import Content
from triage.revisions.snapshot import Snapshot
from triage.store.engine import ident, parquet
from triage.store.schema import FIELD
from triage.views import import_text

_GUARDED = r"'^''(\s*[-=+@]|[\t\r])'"  # the apostrophe that an export puts before what a spreadsheet would run
_NEVER_GUARDED = re.compile(r"\.(jsonl?|ndjson|parquet|eval)\b", re.IGNORECASE)


def match_known_cases(snapshot: Snapshot, staged: Staged, scratch: Path, notes: list[str]) -> Staged:
    """The import with its cases matched to the workspace's: by content without ids, and after a CSV export."""
    guarded = not all(_NEVER_GUARDED.search(source.name) for source in staged.sources)
    cases = staged.cases
    if guarded:
        cases = _ids_unguarded(snapshot, cases, scratch / "ids.parquet")
    was_guarded = cases != staged.cases
    if staged.ids != "content":
        cases = _ids_respelled(snapshot, cases, scratch / "respelled.parquet", notes)
    cases = match_twins(snapshot, replace(staged, cases=cases), scratch)
    if staged.ids == "content":
        cases = _without_shifted_index(snapshot, cases, scratch / "unindexed.parquet")
        cases = _joined_by_content(snapshot, cases, scratch / "joined.parquet", notes)
    plain = _text_unguarded(snapshot, cases, scratch / "plain.parquet") if guarded else cases
    if was_guarded or plain != cases:
        notes.append(import_text.APOSTROPHES_REMOVED)
    return replace(staged, cases=plain)


def as_spelled_before(snapshot: Snapshot, staged: Staged, shared: Overlap, is_edit: bool, scratch: Path) -> Staged:
    """The import with the workspace's spelling of values that a spreadsheet or pandas only wrote in another way.

    `is_edit` says that its cases were changed on purpose, so that only line endings are put back.
    """

    def value(cell: str) -> str:
        is_flag = f"lower({cell}) IN ('true', 'false')"
        return f"if({is_flag}, lower({cell}), regexp_replace({cell}, '^{WHOLE_NUMBER}$', '\\1'))"

    readers: dict[str, Callable[[str], str]] = {}
    if shared.reworded.any():
        readers["input"] = (lambda cell: f"replace({cell}, chr(13), '')") if is_edit else bare_input_sql
    if not is_edit:
        readers |= {name: value for name, differs in shared.differing.items() if name != "parents" and differs.any()}
        # Outputs that are yet to be scored are spelled like their own file's references.
        if shared.relabelled.any() and any(metric.kind == "score" for metric in staged.metrics):
            readers["reference"] = lambda cell: f"list_transform({cell}, lambda answer: {value('answer')})"
    cases, values = snapshot.cases, {}
    for name in filter(readers.__contains__, cases.database.columns(staged.cases)):
        own, ours = f"own.{ident(name)}", f"ours.{ident(name)}"
        values[name] = f"if({readers[name](own)} = {readers[name](ours)}, {ours}, {own})"
    if not values:
        return staged
    join = f"{cases.sql} ours ON ours.case_id = own.case_id"
    return replace(staged, cases=rewritten(snapshot, staged.cases, scratch / "spelled.parquet", values, join, {}))


def under_other_ids(snapshot: Snapshot, staged: Staged, shared: Overlap) -> list[tuple[str, str]]:
    """Each new id with the known one that it seems to stand for, if most new cases repeat ones that the file lacks."""
    cases, absent = snapshot.cases, snapshot.present & ~snapshot.boundary.sealed
    absent[shared.rows] = False
    new = difference(np.arange(staged.case_count), shared.source_rows)
    if not (len(new) and absent.any() and "input" in cases.columns):
        return []
    query = f"""SELECT own.case_id, min(ours.case_id)
                FROM (FROM {staged_sql(cases.database, staged.cases)} SEMI JOIN fresh USING (row)) own
                JOIN (FROM {cases.sql} SEMI JOIN absent USING (row)) ours
                    ON {bare_input_sql("own.input")} = {bare_input_sql("ours.input")}
                WHERE coalesce(own.reference = ours.reference, true) AND coalesce(own.choices = ours.choices, true)
                GROUP BY ALL ORDER BY min(own.row)"""
    pairs = cases.database.rows(query, tables={"fresh": {"row": new}, "absent": {"row": np.flatnonzero(absent)}})
    return pairs if 2 * len(pairs) > len(new) else []


def _ids_respelled(snapshot: Snapshot, path: Path, target: Path, notes: list[str]) -> Path:
    """The workspace's spelling for ids that have lost or gained leading zeros or `.0`."""
    cases, own = snapshot.cases, staged_sql(snapshot.cases.database, path)
    unknown = f"FROM {own} ANTI JOIN {cases.sql} USING (case_id) WHERE regexp_full_match(case_id, '{WHOLE_NUMBER}')"
    if not cases.database.rows(f"SELECT 1 {unknown} LIMIT 1"):
        return path
    # Sealed text has no say, or a match would confirm a guess at it.
    rows = np.flatnonzero(snapshot.corpus.mentioned)
    tables = {"in_use": {"row": rows, "is_open": ~snapshot.boundary.sealed[rows]}}
    known = f"""(SELECT case_id, if(is_open, input, NULL) AS input, if(is_open, reference, NULL) AS reference
                 FROM {cases.sql} JOIN in_use USING (row))"""
    pairs = respelled_ids_sql(own, known)
    if not (found := cases.database.rows(f"SELECT count(*) OVER (), * FROM {pairs} ORDER BY 2 LIMIT 1", tables=tables)):
        return path
    notes.append(respelled_note(*found[0]))
    values = {"case_id": "coalesce(known, own.case_id)"}
    return rewritten(snapshot, path, target, values, f"{pairs} ON given = own.case_id", tables)


def _ids_unguarded(snapshot: Snapshot, path: Path, target: Path) -> Path:
    if not _guarded_ids(snapshot, path, ["case_id"]):
        return path
    known = f"SELECT case_id FROM {snapshot.cases.sql}"
    join = f"""(SELECT case_id AS plain, '''' || case_id AS guarded FROM ({known})
                WHERE regexp_matches(guarded, {_GUARDED}) AND guarded NOT IN ({known})
                    AND plain NOT IN (SELECT case_id FROM {parquet(path)})) ON guarded = own.case_id"""
    return rewritten(snapshot, path, target, {"case_id": "coalesce(plain, own.case_id)"}, join, {})


def _guarded_ids(snapshot: Snapshot, path: Path, cells: list[str]) -> list[str]:
    test = " OR ".join(f"regexp_matches({cell}, {_GUARDED})" for cell in cells)
    return list(snapshot.cases.database.arrays(f"SELECT DISTINCT case_id FROM {parquet(path)} WHERE {test}")[0])


def _text_unguarded(snapshot: Snapshot, path: Path, target: Path) -> Path:
    """Only where the same case has exactly the text without it, so that other people's apostrophes stay."""
    content = Content.unsealed(snapshot.corpus, snapshot.state)
    known = {"input", "reference", "group", *(FIELD + name for name in content.fields)}
    names = [name for name in snapshot.cases.database.columns(path) if name in known]
    cells = {name: "reference[1]" if name == "reference" else ident(name) for name in names}
    if not cells or not (ids := _guarded_ids(snapshot, path, list(cells.values()))):
        return path
    rows = snapshot.cases.rows_of(ids)
    held, values = content.cases(rows[rows >= 0]), {}
    for name, cell in cells.items():
        own, plain = f"own.{cell}", f"own.{cell}[2:]"
        is_ours = f"{plain} = held.{cell}"
        if name == "reference":
            is_ours, plain = f"[{plain}] IN (held.reference, held.imported_reference)", f"[{plain}]"
            is_ours += " AND own.reference IS DISTINCT FROM held.reference AND len(own.reference) = 1"
        elif name == "group":  # an export names linked cases after any one's group or id
            every = f'SELECT unnest([case_id, "group"]) FROM {snapshot.cases.sql}'
            is_ours = f"{plain} IN ({every}) AND {own} IS DISTINCT FROM held.{cell}"
        values[name] = (
            f"CASE WHEN regexp_matches({own}, {_GUARDED}) AND {is_ours} THEN {plain} ELSE own.{ident(name)} END"
        )
    return rewritten(snapshot, path, target, values, f"({held.sql}) held ON held.case_id = own.case_id", held.tables)


def _without_shifted_index(snapshot: Snapshot, path: Path, target: Path) -> Path:
    """Ids made from content, in place of an index that counts the rows in another order than the workspace has."""
    cases, own = snapshot.cases, parquet(path)
    columns = cases.database.columns(path)
    if "input" not in columns or "input" not in cases.columns:
        return path
    if cases.database.rows(f"SELECT 1 FROM {own} WHERE case_id <> row::VARCHAR LIMIT 1"):
        return path
    clash = f"SELECT 1 FROM {own} own JOIN {cases.sql} ours USING (case_id) WHERE own.input <> ours.input LIMIT 1"
    if not cases.database.rows(clash):
        return path
    made = content_id_sql("input", "choices") if "choices" in columns else content_id_sql("input")
    join = f"(SELECT case_id AS given, {made} AS made FROM {own}) ON given = own.case_id"
    return rewritten(snapshot, path, target, {"case_id": "made"}, join, {})


def _joined_by_content(snapshot: Snapshot, path: Path, target: Path, notes: list[str]) -> Path:
    cases = snapshot.cases
    both = set(cases.database.columns(path)).intersection(cases.columns)
    if "input" not in both:
        return path
    choices = " || to_json(coalesce(list_sort(choices), []))" if "choices" in both else ""
    key = f"md5_number(replace(input, chr(13), ''){choices})"
    keyed = f"SELECT {key} AS key, min(case_id) AS id, count(DISTINCT case_id) AS alike"
    own, known = parquet(path), f"(SELECT case_id FROM {cases.sql})"
    is_new = f"case_id NOT IN {known} AND split_part(case_id, '#', 1) NOT IN {known}"  # nor a known case's twin
    pairs = f"""SELECT theirs.id AS given, ours.id AS known, theirs.alike AS incoming,
                    theirs.alike = 1 AND ours.alike = 1 AS certain
                FROM ({keyed} FROM {own} WHERE {is_new} GROUP BY key) theirs
                JOIN ({keyed} FROM {cases.sql} WHERE row IN (FROM in_use) AND case_id NOT IN (SELECT case_id FROM {own})
                      GROUP BY key) ours USING (key)"""
    tables = {"in_use": {"row": np.flatnonzero(snapshot.corpus.mentioned)}}
    counts = dict(cases.database.rows(f"SELECT certain, sum(incoming) FROM ({pairs}) GROUP BY ALL", tables=tables))
    if unsure := counts.get(False):
        notes.append(import_text.ambiguous_inputs(unsure))
    if not (joined := counts.get(True)):
        return path
    notes.append(import_text.paired_by_content(joined))
    join = f"(FROM ({pairs}) WHERE certain) ON given = own.case_id"
    return rewritten(snapshot, path, target, {"case_id": "coalesce(known, own.case_id)"}, join, tables)
