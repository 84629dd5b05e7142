"""Which built-in scorers give a run's imported scores, and whether that could be chance."""

from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from triage.store.cases import CaseTable
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.provenance import Provenance
from triage.store.results import SHORT_OUTPUT, ResultTable
from triage.store.schema import METRIC
from triage.store.scorers import ACCURACY, BUILT_IN, Scorer, running, sql_for
from triage.store.scorers.letters import BARE_LETTERS
from triage.store.scorers.single_answers import IS_BARE

FIRST_LOOK = 300  # cases that rule most scorers out before the rest are read
# Different results that a scorer must reproduce, in all and on either side, before it is taken to have made the scores.
ENOUGH = 30
ENOUGH_EACH_WAY = 5
_TRIED_FIRST = {"normalised", "choice", "number"}  # `auto` is made of these, and adds nothing where one fits


class Fit(Struct, frozen=True):
    """The scorers that reproduce some results, and how many different ones had no score at all, or some."""

    scorers: tuple[str, ...]
    zeros: int = 0
    others: int = 0
    is_known: bool = False  # the scorer was named, or made the scores

    @property
    def is_proven(self) -> bool:
        enough = self.zeros + self.others >= ENOUGH and min(self.zeros, self.others) >= ENOUGH_EACH_WAY
        return self.is_known or enough

    @staticmethod
    def join(parts: Sequence["Fit"]) -> "Fit":
        """The fit of a run whose results are in several files."""
        if not parts:
            return Fit(())
        return Fit(
            tuple(name for name in parts[0].scorers if all(name in part.scorers for part in parts)),
            sum(part.zeros for part in parts),
            sum(part.others for part in parts),
            all(part.is_known for part in parts),
        )


def is_obvious(cases: CaseTable) -> str:
    """SQL for whether any way of judging would give a result the same verdict as a scorer that is not proven.

    That holds where the output is a reference (old, new or of another case), or holds just one number or letter where
    the reference is one, or where both are single words.
    """
    references = "list_transform(list_concat(reference, reference_then), lambda accepted: lower(accepted))"
    offered = r"regexp_extract_all(output, '\d[\d,.]*|\b[A-Z]\b')"
    is_closed = rf"regexp_full_match(reference[1], '[A-Z]|-?[\d,]*\.?\d+') AND len({offered}) = 1"
    return rf"""(trim(output) = '' OR list_contains({references}, lower(trim(output, ' .')))
        OR regexp_full_match(trim(output) || ' ' || reference[1], '\S+ \S+')
        OR ({is_closed}) OR output IN (FROM {cases.answers_sql}))"""


def fits(results: ResultTable, provenance: Provenance, metric: str) -> dict[int, Fit]:
    """The scorers that reproduce each `file_run`. One with no scored output is left out.

    While the table of cases stays the same, only the files that came since the last time are read.
    """
    folder, files = results.folder, results.files

    def key(count: int) -> object:
        return [(file.name, file.origin) for file in files[:count]], results.cases.needed, metric

    def read(path: Path) -> dict[int, Fit]:
        return msgspec.json.decode(path.read_bytes(), type=dict[int, Fit])

    def find() -> dict[int, Fit]:
        for count in reversed(range(1, len(files))):
            if earlier := folder.if_cached("scorers", key(count)):
                rest = ResultTable(folder, results.cases, files[count:], results.shape[0])
                start = sum(len(file.runs) for file in files[:count])
                later = _fits_of(rest, Provenance(rest), metric) if rest.having(METRIC + metric) else {}
                return read(earlier) | {start + file_run: fit for file_run, fit in later.items()}
        return _fits_of(results, provenance, metric)

    return read(folder.cached("scorers", key(len(files)), lambda path: path.write_bytes(msgspec.json.encode(find()))))


def _fits_of(results: ResultTable, provenance: Provenance, metric: str) -> dict[int, Fit]:
    scorers = [scorer for scorer in BUILT_IN.values() if _could_make(scorer, metric)]
    found = _reproducing(results, provenance, metric, scorers)
    if any(_TRIED_FIRST.isdisjoint(fit.scorers) for fit in found.values()):
        for file_run, fit in _reproducing(results, provenance, metric, [BUILT_IN["auto"]]).items():
            if _TRIED_FIRST.isdisjoint(found[file_run].scorers):
                found[file_run] = msgspec.structs.replace(
                    found[file_run], scorers=fit.scorers + found[file_run].scorers
                )
    return found


def _could_make(scorer: Scorer, metric: str) -> bool:
    """A scorer for one kind of answer is tried only on a metric of its own name."""
    if scorer.metric == ACCURACY:
        return scorer.name not in ("auto", "math")
    return scorer.metric.name == metric


def _reproducing(results: ResultTable, provenance: Provenance, metric: str, scorers: list[Scorer]) -> dict[int, Fit]:
    """Most scorers are slow to plan and to run, so each step leaves fewer of them to a dearer one."""
    link = results.link(np.ones(results.cases.size, bool))
    first = {name: column[link["source_row"] < FIRST_LOOK] for name, column in link.items()}
    is_whole = len(first["source_row"]) == len(link["source_row"])
    file_runs = np.isin(results.part_of, results.having(METRIC + metric)).sum()
    judged = _judged(results, provenance, metric)

    def trial(rows: dict[str, Array], tests: Iterable[str]) -> dict[int, Fit]:
        return _trial(results, judged, rows, scorers, tests)

    def left(found: dict[int, Fit]) -> list[Scorer]:
        if not is_whole and len(found) < file_runs:
            return scorers
        return [scorer for scorer in scorers if any(scorer.name in fit.scorers for fit in found.values())]

    probe = f"SELECT bool_and(coalesce({IS_BARE}, false)) FROM ({judged} AND output IS NOT NULL)"
    starts_bare = results.database.rows(probe, tables={"link": first})[0][0]
    if starts_bare and all(scorer.on_bare for scorer in scorers):
        found = trial(first, (_gives_the_score(scorer.on_bare) for scorer in scorers))
    else:
        if any(scorer.needs for scorer in scorers):
            scorers = left(trial(first, (f"is_bare OR {scorer.needs or 'true'}" for scorer in scorers)))
        found = trial(first, (_gives_the_score(scorer.sql) for scorer in scorers)) if scorers else {}
    if (scorers := left(found)) and not is_whole:
        sqls = [scorer.sql for scorer in scorers]
        if starts_bare:  # otherwise long outputs would be read only to learn that they are not
            sqls = sql_for(results.database, scorers, f"({judged} AND output IS NOT NULL)", {"link": link})
        found = trial(link, map(_gives_the_score, sqls))
    return found


def _gives_the_score(sql: str) -> str:
    return f"abs({sql} - score) < 1e-9"


def _judged(results: ResultTable, provenance: Provenance, metric: str) -> str:
    """A query for the results that have a score and a reference. It ends in a WHERE."""
    score = ident(METRIC + metric)
    return f"""SELECT file_run, output, reference, score, CASE WHEN NOT {BARE_LETTERS} THEN choices END AS choices
        FROM (SELECT file_run, output, reference_then AS reference, choices_then AS choices, {score} AS score
              FROM {results.sql} JOIN {provenance.sql} USING (origin, source_row) WHERE error IS NULL)
        WHERE score IS NOT NULL AND reference IS NOT NULL"""


def _trial(
    results: ResultTable, judged: str, link: dict[str, Array], scorers: list[Scorer], tests: Iterable[str]
) -> dict[int, Fit]:
    """For each `file_run`, the scorers whose test holds for all its results."""
    checks = ", ".join(f"bool_and(coalesce({test}, false))" for test in tests)
    # Short outputs repeat, so each is tried once. Long ones stream past, and are never all in memory.
    query = f"""SELECT file_run, count_if(score = 0), count_if(score <> 0), {checks} FROM (
            SELECT *, {IS_BARE} AS is_bare FROM (
                SELECT DISTINCT * FROM ({judged} AND strlen(output) <= {SHORT_OUTPUT})
                UNION ALL {judged} AND strlen(output) > {SHORT_OUTPUT}
            )
        ) GROUP BY file_run"""
    with results.database.cursor({"link": link}) as cursor, running(cursor, scorers):
        rows = cursor.execute(query).fetchall()
    return {
        file_run: Fit(tuple(scorer.name for scorer in compress(scorers, passed)), zeros, others)
        for file_run, zeros, others, *passed in rows
    }
