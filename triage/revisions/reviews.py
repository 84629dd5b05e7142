"""Which outputs someone has read, and which carry a tag."""

from collections.abc import Mapping

import numpy as np

from triage.arrays import difference, unique
from triage.log.state import Act, State
from triage.revisions.act_table import ActTable, act_table, text_code
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array


def read_results(snapshot: Snapshot, state: State) -> tuple[Array, Array, Array]:
    """Marks the cases on which every output has been read, and those on which any may have been.

    Then come the cells that have been read on the cases with only the second mark.
    """
    reads, views = act_table(snapshot.cases, state.reads)
    reads = reads.compress(reads["row"] >= 0)
    covers = np.array([set(snapshot.corpus.import_ids).issubset(view) for view in views], bool)
    # Comparing the outputs on a sealed case would confirm a guess at them.
    is_whole = reads["unread"] | (covers[reads["view"]] & (reads["run"] == text_code("")))
    whole, begun = (np.bincount(rows, minlength=snapshot.size) > 0 for rows in (reads["row"][is_whole], reads["row"]))
    others = reads.compress(~whole[reads["row"]])
    if not len(others):
        return whole, begun, np.empty(0, np.int64)
    history = snapshot.outputs
    read = history.read_in(ActTable(others, views))[1]
    known = history.index.outputs
    positions, cells = history.on(unique(known.rows[read]))
    is_read = np.isin(known.ids[positions], known.ids[read])
    return whole, begun, difference(cells[is_read], cells[~is_read])


def tagged_results(
    snapshot: Snapshot, tags: Mapping[tuple[str, str, str], tuple[Act, ...]]
) -> dict[str, tuple[Array, Array]]:
    """For each tag, the cells with an output that it was put on, and whether each was named by its run."""
    names = list(dict.fromkeys(tag for tag, _, _ in tags))
    codes = {name: code for code, name in enumerate(names)}
    acts = [(codes[tag], act) for (tag, _, _), some in tags.items() for act in some]
    if not acts:
        return {}
    places, _, cells = snapshot.outputs.reached_by([act for _, act in acts])
    owners = np.array([code for code, _ in acts])[places]
    is_named = np.array([bool(act.change.run) for _, act in acts])[places]
    order = np.argsort(owners, kind="stable")
    spans = np.split(order, np.searchsorted(owners[order], np.arange(1, len(names))))
    return {name: (cells[span], is_named[span]) for name, span in zip(names, spans, strict=True)}
