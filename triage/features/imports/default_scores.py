"""The scores that an import lacks: made from its outputs, or taken from a metric of another name."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.errors import TriageError
from triage.metric_names import means_right_answer
from triage.model import Metric
from triage.revisions.corpus import judges_conduct
from triage.revisions.snapshot import Snapshot
from triage.store.cases import padded
from triage.store.database import Database
from triage.store.engine import ident, parquet, write_parquet
from triage.store.references import as_index, is_letter
from triage.store.schema import CASE_COLUMNS, METRIC, PROBABILITY, RESULT_COLUMNS
from triage.store.scorers import ACCURACY, INDEX_BASES, Scorer, algebra, running, scorer_named, sql_for, with_companions
from triage.store.scorers.answer_kinds import AnswerKind, kind_of_answer
from triage.store.scorers.letters import names_a_letter
from triage.store.scorers.user_code import is_logged_file
from triage.views import hints, import_text

if TYPE_CHECKING:
    from triage.formats.staged import Staged


_TELLING = ("input", "output", "reference")  # the roles whose columns' names may show the kind of answer
_SCORABLE = "output IS NOT NULL AND error IS NULL"


class _Kinds(Struct, frozen=True):
    """What every reference of a dataset could be."""

    letters: bool
    numbers: bool
    bits: bool  # 0 or 1, which outputs may call false and true
    texts: bool  # of a choice
    bases: list[int]  # from which they could be indexes
    in_place: bool  # as texts and as indexes they name the same choices


def index_bases(snapshot: Snapshot) -> list[int]:
    """Where the references may start counting the choices. Empty if they are no indexes."""
    corpus = snapshot.corpus
    kinds = corpus.memory.get("kinds", lambda: _kinds(corpus.cases.database, corpus.cases.sql))
    if not kinds or not kinds.bases:
        return []
    told = {*snapshot.state.scorers.values(), *(file.scorer for file in corpus.results.files)}
    if not (kinds.texts or told & INDEX_BASES.keys()):
        told = {name for names in corpus.rescorer.candidates(corpus.main_metric.name) for name in names}
    return [base for base in kinds.bases if f"choice:{base}" in told] or ([] if kinds.texts else kinds.bases)


def _kinds(database: Database, cases: str) -> _Kinds | None:
    """None where there is no reference."""
    tests = [
        is_letter("answer"),
        "TRY_CAST(replace(answer, ',', '') AS DOUBLE) IS NOT NULL",
        "answer IN ('0', '1', '0.0', '1.0')",
        "list_contains(choices, answer)",
        "place < len(choices)",
        "place BETWEEN 1 AND len(choices)",
        "choices[place + 1] = answer",
        "choices[place] = answer",
    ]
    ((letters, numbers, bits, texts, from_0, from_1, *in_place),) = database.rows(
        f"""SELECT {", ".join(f"bool_and(coalesce({test}, false))" for test in tests)}
            FROM (SELECT choices, reference[1] AS answer, {as_index("answer")} AS place FROM {cases})
            WHERE answer IS NOT NULL"""
    )
    if letters is None:
        return None
    bases = [base for base, fits in enumerate((from_0, from_1)) if fits]
    return _Kinds(letters, numbers, bits, texts, bases, any(in_place))


class Scored(Struct, frozen=True):
    """An import's results with the scores that a scorer gave them."""

    results: Path
    metrics: tuple[Metric, ...]  # the new ones, the main one first
    scorer: Scorer


def has_references(database: Database, cases: Path) -> bool:
    """Whether any case in a staged file has a reference."""
    return _kinds(database, _relation(database, cases, CASE_COLUMNS)) is not None


def _relation(database: Database, path: Path | None, columns: dict[str, str]) -> str:
    assert path
    return padded(path, database.columns(path), columns)


def score_outputs(
    database: Database,
    staged: "Staged",
    cases: Path,
    kind: AnswerKind,
    named: str,
    in_use: str,
    main: str,
    workspace: Path,
    target: Path,
) -> Scored:
    """Score with the scorer that was named, or else the one in use, or else the one for the `kind` of answer.

    `main` is the workspace's main metric, if it has one.
    """
    own = _relation(database, cases, CASE_COLUMNS)
    scorer = scorer_named(kind.scorer or _scorer_for(database, staged, own, named, in_use), workspace)
    if scorer.is_users and not scorer.function:
        raise TriageError(
            f"Earlier outputs on these cases were scored with {scorer.name}, which runs only where you have named it. "
            f"{hints.NAME_SCORER_FILE}"
        )
    scored = _add_scores(database, staged, own, scorer, main, target)
    if scorer.is_users:
        return _with_direction_if_known(database, scored)
    may_need_algebra = scorer.name in ("auto", "number") and not named and algebra.is_installed()
    if may_need_algebra and _unjudged(database, scored, cases):
        return _add_scores(database, staged, own, scorer_named("math", workspace), main, target)
    return scored


def _with_direction_if_known(database: Database, scored: Scored) -> Scored:
    """Where a function's name says nothing, 1 and 0 are right and wrong. Other numbers may measure an error."""
    metric, *others = scored.metrics
    query = f"SELECT 1 FROM {parquet(scored.results)} WHERE {ident(METRIC + metric.name)} NOT IN (0, 1) LIMIT 1"
    if metric.direction_unknown and not database.rows(query):
        return replace(scored, metrics=(replace(metric, direction_unknown=False), *others))
    return scored


def guessed_kind(database: Database, staged: "Staged", cases: Path) -> AnswerKind:
    headers = [header for roles in staged.columns.values() for header, role in roles.items() if role in _TELLING]
    results = _relation(database, staged.results, RESULT_COLUMNS)
    kind = kind_of_answer(database, results, _relation(database, cases, CASE_COLUMNS), staged.case_count, headers)
    # What gives a probability to each value is a classifier.
    return AnswerKind(kind.scorer) if any(metric.name.startswith(PROBABILITY) for metric in staged.metrics) else kind


def _scorer_for(database: Database, staged: "Staged", cases: str, named: str, in_use: str) -> str:
    if not (kinds := _kinds(database, cases)):
        if is_logged_file(named or in_use):
            return named or in_use
        raise TriageError(
            "The results have no score, and their cases no reference to score the outputs against. "
            f"{hints.MAP_SCORE_OR_REFERENCE}"
        )
    results = _relation(database, staged.results, RESULT_COLUMNS)
    usual = "choice" if kinds.letters else "number" if kinds.numbers and not kinds.bits else "auto"
    # `auto` does as `choice` and `number` do, and also fits the references that they do not.
    name = named or (usual if in_use in ("", "choice", "number") else in_use)
    if named not in ("", "choice") or kinds.letters or not (kinds.texts or kinds.bases):
        return name
    return _among_choices(database, results, cases, kinds, name, bool(named), in_use)


def _among_choices(
    database: Database, results: str, cases: str, kinds: _Kinds, name: str, is_named: bool, in_use: str
) -> str:
    """The scorer for references that are the texts or the indexes of choices. `name` is the one it would else be."""
    place = as_index("output")
    ((lettered, indexed),) = database.rows(
        f"""SELECT bool_or({names_a_letter("output")}),
                count({place}) > 0 AND bool_and(coalesce({place} <= len(choices), output NOT IN choices))
            FROM (SELECT DISTINCT row, output FROM {results} WHERE {_SCORABLE}) JOIN {cases} USING (row)"""
    )
    if kinds.texts and in_use not in INDEX_BASES:
        if is_named or not lettered or name not in ("number", "normalised", "auto"):
            return name
        if kinds.bases and not kinds.in_place and in_use != "choice":
            raise TriageError(f"Each reference could be the text of a choice or its index. {hints.SAY_TEXT_OR_INDEX}")
        return "choice"
    if not is_named and name not in ("number", "auto", *INDEX_BASES):
        return name
    if not is_named and indexed and not lettered:  # two indexes compare the same wherever they start
        return "number"
    if in_use not in INDEX_BASES and len(kinds.bases) > 1:
        raise TriageError(
            "The references look like indexes of the choices, and nothing shows where they start. "
            f"{hints.SAY_FIRST_INDEX}"
        )
    return in_use if in_use in INDEX_BASES else f"choice:{kinds.bases[0]}"


def _add_scores(database: Database, staged: "Staged", cases: str, scorer: Scorer, main: str, target: Path) -> Scored:
    assert staged.results
    columns = database.columns(staged.results)
    scorers = [one for one in with_companions(scorer) if one is scorer or METRIC + one.metric.name not in columns]
    metrics = [one.metric for one in scorers]
    # Runs that are to be ranked together need one name for their score.
    is_lower = staged.answers.applied_to(scorer.metric).lower_is_better
    is_alike = (scorer.metric == ACCURACY or scorer.is_users) and not is_lower
    if (main == "score" and is_alike) or METRIC + scorer.metric.name in columns:
        metrics[0] = replace(scorer.metric, name="score")
    scorable = _SCORABLE if "error" in columns else "output IS NOT NULL"
    joined = f"{parquet(staged.results)} results JOIN {cases} USING (row)"
    names = [ident(METRIC + metric.name) for metric in metrics]
    sqls, kept = sql_for(database, scorers, joined), "results.*"
    if scorer.parsed:
        given, wanted = scorer.parsed
        sqls = [sql.replace(given, "parsed_output").replace(wanted, "parsed_reference") for sql in sqls]
        kept = "results.* EXCLUDE (parsed_output)"
        joined = f"""(SELECT *, {given} AS parsed_output FROM {parquet(staged.results)}) results
            JOIN (SELECT *, {wanted} AS parsed_reference FROM {cases}) USING (row)"""
    scores = {
        name: f"CASE WHEN {scorable} THEN {sql} END::DOUBLE AS {name}" for name, sql in zip(names, sqls, strict=True)
    }
    derived = ""
    if scorer.is_full_marks and len(scorers) > 1:
        del scores[names[0]]
        derived = f", floor({names[1]}) AS {names[0]}"
    query = f"""SELECT *{derived} FROM (SELECT {kept}, {", ".join(scores.values())} FROM {joined})
                ORDER BY row, run{", repeat" if "repeat" in columns else ""}"""
    with database.cursor() as cursor, running(cursor, scorers):
        write_parquet(cursor, query, target)
    return Scored(target, tuple(metrics), scorer)


def _unjudged(database: Database, scored: Scored, cases: Path) -> int:
    """How many outputs have a reference and still no score."""
    ((number,),) = database.rows(
        f"""SELECT count(*) FROM {_relation(database, scored.results, RESULT_COLUMNS)}
            JOIN {_relation(database, cases, CASE_COLUMNS)} USING (row)
            WHERE {_SCORABLE} AND {ident(METRIC + scored.metrics[0].name)} IS NULL AND reference IS NOT NULL"""
    )
    return int(number)


def doubts(database: Database, scored: Scored, cases: Path, runs: list[str]) -> list[str]:
    """Notes on what the scorer could not judge, or seems not to fit. One that can judge no output at all is refused."""
    scorer, notes = scored.scorer, []
    found = database.rows(
        f"""SELECT run, max({ident(METRIC + scored.metrics[0].name)})
            FROM {_relation(database, scored.results, RESULT_COLUMNS)} WHERE {_SCORABLE} GROUP BY run ORDER BY run"""
    )
    algebra_helps = scorer.name in ("auto", "number") and not algebra.is_installed()
    install = algebra.HOW_TO_INSTALL if algebra_helps else ""
    if found and all(best is None for _, best in found):
        raise TriageError(import_text.judges_nothing(scorer.name, install))
    if unjudged := _unjudged(database, scored, cases):
        notes.append(import_text.left_unscored(scorer.name, unjudged, install))
    hopeless = [runs[run] for run, best in found if best is None or (best == 0 and not scorer.metric.lower_is_better)]
    if hopeless:
        notes.append(import_text.nothing_passes(scorer.name, hopeless))
    return notes


def stands_for_main(snapshot: Snapshot, results: Path, metrics: Sequence[Metric]) -> bool:
    """Whether an import's first metric is the workspace's main one under another name."""
    corpus, main = snapshot.corpus, snapshot.corpus.main_metric
    if not metrics or main.name not in corpus.metrics or any(metric.name == main.name for metric in metrics):
        return False
    own = metrics[0]
    if {own.kind, main.kind} != {"score"} or own.lower_is_better != main.lower_is_better:
        return False
    if any(judges_conduct(name) or not means_right_answer(name) for name in (own.name, main.name)):
        return False
    scores = corpus.results.scores
    if own.name in corpus.metrics and (np.abs(scores(own.name) - scores(main.name)) > 0).any():
        return False  # runs that have both show that they are two things
    sides = [(parquet(results), own)]
    sides += [(corpus.results.file_sql(part), main) for part in corpus.results.having(METRIC + main.name)]
    return not any(
        corpus.cases.database.rows(f"SELECT 1 FROM {source} WHERE {ident(METRIC + metric.name)} NOT IN (0, 1) LIMIT 1")
        for source, metric in sides
    )


def with_copy(database: Database, results: Path, metric: Metric, copy: Metric, target: Path) -> Path:
    """Write the results again with one metric also under the name of another."""
    query = f"SELECT *, {ident(METRIC + metric.name)} AS {ident(METRIC + copy.name)} FROM {parquet(results)}"
    with database.cursor() as cursor:
        write_parquet(cursor, query, target)
    return target
