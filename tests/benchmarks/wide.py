"""Every command, screen and API call on awkward shapes of input, at full size and at a tenth."""

from statistics import median

from tests.benchmarks import commands
from tests.benchmarks.bench import module
from tests.benchmarks.measure import FailedError, Measure, print_heading, print_row, self_timed, shown

MOST_GROWTH = 12
INSTANT = 0.1  # seconds, below which growth is not judged
# Each shape's cases at full size.
SHAPES = {
    "long-transcripts": (3_000, "3 runs with transcripts of 30 to 50 tool calls and 65 kB, and one of 1,000 calls"),
    "class-probabilities": (200_000, "5 runs with the probabilities of four classes"),
    "some-errors": (200_000, "10 runs in which 1% of the results are errors"),
    "many-runs": (10_000, "200 runs"),
    "uneven": (1_000_000, "ten files of one run each, covering 28% to 100%"),
    "long-outputs": (10_000, "3 runs with outputs of 20 kB"),
    "many-values": (200_000, "5 runs, and a field with a value for every four cases"),
    "huge-group": (200_000, "5 runs, and half the cases in one group"),
    "long-log": (200_000, "5 runs, and a log entry for each of half the cases"),
    "many-conflicts": (200_000, "10 runs, each better on some topics and languages"),
    "many-imports": (10_000, "100 runs, each imported on its own with its cases"),
}


def by_command(bench, source, limit):
    yield "import", bench.import_(source, bench.empty("new") / ".triage", limit=limit)
    yield from commands.run_each(bench, source, limit)


def in_one_process(bench, source, limit, command):
    """Each step's time, with the peak memory of them all."""
    workspace = bench.workspace(source)
    whole = self_timed(*command(workspace), **bench.isolated | {"cwd": workspace.parent, "limit": 10 * limit})
    return [(step, Measure({"": seconds}, whole.megabytes)) for step, seconds in whole.seconds.items()]


def by_screen(bench, source, limit):
    return in_one_process(
        bench, source, limit, lambda workspace: module("screens", "tour", workspace, commands.shape_of(source))
    )


def by_call(bench, source, limit):
    return in_one_process(bench, source, limit, lambda workspace: module("calls", workspace, source))


FRONT_ENDS = {"commands": by_command, "screens": by_screen, "api": by_call}


def chosen(known, names):
    return [name for name in known if name in names] or list(known)


def sizes(bench, cases):
    full = bench.size(cases)
    return full // 10, full


def inputs(bench, names):
    return [bench.input(shape, size) for shape in chosen(SHAPES, names) for size in sizes(bench, SHAPES[shape][0])]


def report(bench, names, limit):
    """Whether every step ended well and in time."""
    sound, summaries = True, []
    for shape in chosen(SHAPES, names):
        for front_end in chosen(FRONT_ENDS, names):
            print(f"\n### {shape} ({SHAPES[shape][1]}): {front_end}", flush=True)
            try:
                small, large = (dict(FRONT_ENDS[front_end](bench, one, limit)) for one in inputs(bench, [shape]))
            except FailedError as error:
                print(f"\n**Failed**: {error}")
                sound = False
            else:
                summaries.append((shape, front_end, *report_steps(small, large, sizes(bench, SHAPES[shape][0]))))
    print_heading("Shape", "Through", "Steps", "Median", "Slowest", "Peak", "Time grows most", "Memory grows most")
    for summary in summaries:
        print_row(*summary)
    return sound


def report_steps(small, large, cases):
    """Print a row for each step, and return the cells that sum them up."""
    large = {step: measure for step, measure in large.items() if step in small}
    seconds = {step: measure.seconds[""] for step, measure in large.items()}
    time = {step: seconds[step] / small[step].seconds[""] for step in large}
    memory = {step: large[step].megabytes / small[step].megabytes for step in large}
    print_heading(
        "Step", *(f"{size:,} cases" for size in cases), "Time grows", "Memory grows", f"Within {MOST_GROWTH}x"
    )
    for step in large:
        met = memory[step] <= MOST_GROWTH and (time[step] <= MOST_GROWTH or seconds[step] < INSTANT)
        growth = f"{time[step]:.1f}x", f"{memory[step]:.1f}x"
        print_row(step, shown(small[step]), shown(large[step]), *growth, "yes" if met else "**no**")
    slowest = max(seconds, key=seconds.get)
    steepest = max(time, key=lambda step: (seconds[step] >= INSTANT, time[step]))
    return (
        str(len(large)),
        f"{median(seconds.values()):.2f} s",
        f"{seconds[slowest]:.1f} s ({slowest})",
        f"{max(measure.megabytes for measure in large.values()):,.0f} MB",
        f"{time[steepest]:.1f}x ({steepest})",
        f"{max(memory.values()):.1f}x",
    )
