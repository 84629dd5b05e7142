"""The workspace at a glance."""

from typing import Unpack

import numpy as np

from triage.features.issues import waiting_count
from triage.log.cases import is_verdict
from triage.model import GRADE
from triage.records.overview import Overview
from triage.records.scores import Scope
from triage.repository import Repository
from triage.revisions.boundary import HOLDOUT
from triage.scoring.evaluation import evaluate, lenses_in
from triage.scoring.statistics import offered
from triage.store.schema import DETAIL
from triage.text import count

MOST_LABELS = 200


def count_cases(repo: Repository, **scope: Unpack[Scope]) -> int:
    return int(np.count_nonzero(evaluate(repo, **scope).weights))


def on_holdout(repo: Repository, **scope: Unpack[Scope]) -> bool:
    return evaluate(repo, **scope).lens.holdout


def metric_names(repo: Repository) -> list[str]:
    snapshot = repo.snapshot()
    return list(dict.fromkeys([*offered(snapshot), *([GRADE] if snapshot.state.grades else [])]))


def list_labels(repo: Repository, field: str = "reference") -> list[str]:
    content = repo.snapshot().content
    known = field in (*content.fields, "reference") and content.shape_of(field)[0] <= MOST_LABELS
    return list(content.column(field).labels) if known else []


def build_overview(repo: Repository) -> Overview:
    """Count the draft's cases, decisions and issues, and list what it can be ranked and filtered by."""
    snapshot, (history, state) = repo.snapshot(), repo.read()
    corpus, main = snapshot.corpus, snapshot.corpus.main_metric
    since = history.position[state.releases[-1][0].id] if state.releases else 0
    waiting = (entry for entry in state.proposals.values() if history.position[entry.id] > since)
    decisions = state.unreleased - sum(is_verdict(entry.event) for entry in waiting)
    parts = [
        *(release.alias for _, release in state.releases[-1:]),
        *([count(decisions, "decision")] if decisions else []),
    ]
    stale = snapshot.stale(main.name) % snapshot.size
    counted = snapshot.diagnostic & ~snapshot.quarantined
    labels = snapshot.content.shape_of("reference")[0]
    return Overview(
        name=repo.name,
        draft=f"draft ({' + '.join(parts)})" if parts else "draft",
        new_decisions=decisions,
        runs=snapshot.names,
        audits=list(state.audits),
        is_judged=bool(corpus.results.having(DETAIL + "explanation")),
        has_references=labels > 0,
        has_classes=1 < labels <= min(MOST_LABELS, snapshot.size // 2),
        has_corrections=bool(state.corrections or state.fields or state.quarantined),
        has_holdout=bool(state.moves) or bool((snapshot.boundary.role == HOLDOUT).any()),
        cases=int(np.count_nonzero(counted)),
        sealed=int(np.count_nonzero(snapshot.boundary.sealed & snapshot.present)),
        quarantined=int(np.count_nonzero(snapshot.quarantined & snapshot.diagnostic)),
        stale=int(np.count_nonzero(counted[stale])),
        open_issues=waiting_count(repo),
        lenses=list(lenses_in(snapshot)),
        default_lens=state.default_lens,
        scores=list(
            dict.fromkeys([main.name, *(name for name, metric in corpus.metrics.items() if metric.kind == "score")])
        ),
        measures=[name for name, metric in corpus.metrics.items() if metric.kind == "measure"],
        fields=snapshot.content.fields,
        revisions=repo.revisions(),
    )
