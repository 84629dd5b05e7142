"""Statistics of one stored score or measure: its mean, quantiles, root mean, R² and mean over words."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace

from triage.analysis.explained_variance import ExplainedVariance
from triage.analysis.quantiles import Quantile
from triage.analysis.root_mean import RootMean
from triage.revisions.snapshot import Snapshot
from triage.scoring.lens_rules import UnusableLensError
from triage.scoring.metrics import CaseScores
from triage.scoring.statistics.statistic import Measured, Statistic, Target
from triage.scoring.weights import content_for
from triage.store.database import Array
from triage.store.schema import PROBABILITY


def _mean(results: CaseScores, target: Target) -> Measured:
    below, above = results.is_open
    return Measured(
        results.raw, results.ends, results.is_share, open_ended=above, open_below=below, scale=results.scale
    )


def _plain_mean(results: CaseScores, target: Target) -> Measured:
    # Error rates are more often quoted over all words, which is another number.
    name = results.metric.name
    note = "mean over cases" if name in ("wer", "cer") else ""
    if note and "reference" in results.snapshot.cases.columns:
        note += f" (jiwer's is corpus_{name})"
    return replace(_mean(results, target), note=note)


def _quantile(level: float | None, results: CaseScores, target: Target) -> Measured:
    return replace(_mean(results, target), formula=Quantile(target.number / 100 if level is None else level))


def _root_mean(results: CaseScores, target: Target) -> Measured:
    return Measured(results.raw, results.ends, rate=False, formula=RootMean(), open_ended=True)


def _references(results: CaseScores) -> tuple[Array, Array, Array]:
    """The distinct references, each case's place among them or -1, and the cases that the lens may read."""
    snapshot, holdout, name = results.snapshot, results.lens.holdout, results.lens.metric
    content = content_for(snapshot, results.lens)
    among = snapshot.boundary.held if holdout else snapshot.diagnostic
    content.erasures.refuse(content.lost("reference") & among, "reference", snapshot.revision)
    if holdout and (among & snapshot.marked(snapshot.state.redacted)).any():
        raise UnusableLensError(f"A redaction erased a holdout reference, which {name} needs.")
    references = content.unsealed_classes()
    if not len(references.labels):
        raise UnusableLensError(f"{name} needs each case's reference. Import them too.")
    return references.labels, references.codes, among


def _over_units(unit: str, length: Callable[[str], int], results: CaseScores, target: Target) -> Measured:
    """An error rate weighted by its reference's length, which makes it all the edits over all the units."""
    labels, codes, _ = _references(results)
    sizes = np.array([*map(length, labels), 1]).clip(1)[codes]
    return replace(_mean(results, target), sizes=sizes, note=f"over {unit}")


def _explained_variance(results: CaseScores, target: Target) -> Measured:
    labels, codes, among = _references(results)
    query = "SELECT coalesce(TRY_CAST(label::VARCHAR AS DOUBLE), 'nan') FROM labels"
    truth = np.append(results.snapshot.cases.database.arrays(query, tables={"labels": {"label": labels}})[0], np.nan)
    truth = truth[codes]
    scored = truth[among & ~np.isnan(results.raw).all(axis=0)]
    if not len(scored) or not np.isfinite(scored).all() or not scored.var():
        raise UnusableLensError("r2 needs references that are each one plain number, and that differ.")
    formula = ExplainedVariance((truth - scored.mean()) / scored.std())
    ends = 1 - results.ends[1] / scored.var(), 1.0
    return Measured(1 - results.raw / scored.var(), ends, rate=False, formula=formula, open_below=True)


def _stored(snapshot: Snapshot, kind: str) -> list[str]:
    metrics = [snapshot.corpus.main_metric, *snapshot.corpus.metrics.values()]
    return [one.name for one in metrics if one.kind == kind and not one.name.startswith(PROBABILITY)]


def _reading(
    name: str, metric: str, measure: Callable[[CaseScores, Target], Measured], reads_references: bool = False
) -> Statistic:
    """A statistic of one particular metric, offered where that is stored."""

    def offers(snapshot: Snapshot) -> list[str]:
        usable = "reference" in snapshot.cases.columns or not reads_references
        return [name] if usable and metric in snapshot.corpus.metrics else []

    return Statistic(name, name, measure, offers, metric=metric, reads_references=reads_references, proposed=True)


MEAN = Statistic(
    "mean:METRIC",
    "mean",
    _plain_mean,
    lambda snapshot: [*_stored(snapshot, "score"), *_stored(snapshot, "measure")],
    of="metric",
)
STATISTICS = (
    MEAN,
    Statistic(
        "p95:METRIC",
        r"p(\d\d?(?:\.\d+)?)",
        partial(_quantile, None),
        lambda snapshot: [f"p95:{name}" for name in _stored(snapshot, "measure")],
        of="metric",
    ),
    *(
        Statistic(f"{name}:METRIC", name, partial(_quantile, level), lambda snapshot: [], of="metric")
        for name, level in (("median", 0.5), ("max", 1.0), ("min", 0.0))
    ),
    _reading("rmse", "mse", _root_mean),
    replace(_reading("r2", "mse", _explained_variance, True), better="higher", proposed=False),
    _reading("corpus_wer", "wer", partial(_over_units, "words", lambda text: len(text.split())), True),
    _reading("corpus_cer", "cer", partial(_over_units, "characters", lambda text: len(text.strip())), True),
)
