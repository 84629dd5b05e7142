"""100 million results from partitioned Parquet, and a tenth of that. It needs about 10 GB of memory."""

from tests.benchmarks.bench import TRIAGE
from tests.benchmarks.measure import process
from tests.benchmarks.wide import report_steps, sizes

CASES = 10_000_000
COMMANDS = ["rank", "conflicts", "cases --queue failures", "quarantine c0000002 -r why"]


def inputs(bench, names):
    return [bench.input("partitioned", size) for size in sizes(bench, CASES)]


def report(bench, names):
    def steps(source):
        workspace = bench.empty("new") / ".triage"
        yield "import", bench.import_(source, workspace)
        for command in COMMANDS:
            yield command, process(TRIAGE, *command.split(), "-w", workspace, **bench.isolated)

    report_steps(*(dict(steps(source)) for source in inputs(bench, names)), sizes(bench, CASES))
    return True
