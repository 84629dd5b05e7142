"""triage's side of the rows whose peer is a library function."""

import json
import sys
from itertools import islice
from pathlib import Path
from time import process_time

import numpy as np

from tests.benchmarks.peers.clock import now


def slices(folder):
    from triage.analysis.reversals import search_reversals
    from triage.analysis.sample import Sample
    from triage.analysis.slices import Facet

    def search(codes, scores):
        facets = [
            Facet(f"field{index}", column, [str(code) for code in range(column.max() + 1)])
            for index, column in enumerate(np.ascontiguousarray(codes.T))
        ]
        return search_reversals(Sample(scores, np.ones(len(codes))), facets)

    codes, scores = np.load(folder / "fields.npz").values()
    search(codes, scores)  # loads SciPy
    start = now()
    found = search(codes, scores)
    return {"seconds": {"": now() - start}, "answer": found.findings and sorted(found.findings[0].where)}


def duplicates(folder):
    from triage.analysis.near import near_duplicates

    pairs = near_duplicates((folder / "texts.txt").read_text().splitlines())
    return np.stack([pairs.first, pairs.second], axis=1).tolist()


def metrics(source, scratch, *names):
    """CPU times of a ranking by a workspace that has read nothing yet: with the import, and as `NAME again`."""
    from triage import Workspace

    with (source / "results.csv").open() as whole:  # a few rows first, to load the libraries
        Path(scratch, "few.csv").write_text("".join(islice(whole, 100)))
    Workspace(f"{scratch}/few").import_(f"{scratch}/few.csv", yes=True)
    Workspace(f"{scratch}/few").rank(metric=names[0])

    start = process_time()
    Workspace(f"{scratch}/all").import_(source / "results.csv", yes=True)
    importing, seconds, answer = process_time() - start, {}, {}
    for name in names:
        start = process_time()
        runs = Workspace(f"{scratch}/all").rank(metric=name).runs
        seconds[f"{name} again"] = process_time() - start
        seconds[name] = importing + seconds[f"{name} again"]
        answer[name] = {run.run: [run.score, run.high - run.low] for run in runs}
    return {"seconds": seconds, "answer": answer}


if __name__ == "__main__":
    task = {"slices": slices, "duplicates": duplicates, "metrics": metrics}[sys.argv[1]]
    print(json.dumps(task(Path(sys.argv[2]), *sys.argv[3:])))
