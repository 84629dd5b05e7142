"""The next steps that the core's messages suggest. The core spells no command or option itself.

A command stands between backticks, and a word in capitals is for the user to fill in.
"""

import shlex
from itertools import chain

from triage.records.scores import ScoreContext

# Starting
START = "Start one with `triage open FILE`, or try `triage demo`."
IMPORT_RUNS = "Add some with `triage import FILE`."
LIST_CASES = "`triage cases` lists the ids."

# Importing
CONFIRM_IMPORT = "Go on with --yes, or use another workspace."
MAP_ID = "--map case_id=COLUMN names the id."
MATCH_BY_CONTENT = "--by-content matches them by their input."
MATCH_BY_CONTENT_OR_UPDATE = (
    "If the ids are only row numbers, or another task uses the same ones, import every run with --by-content, "
    "which matches cases by their input. If this same dataset has changed, take the new version with --update."
)
UPDATE_OR_KEEP = "Give --update or --keep-references, not both."
UPDATE_FIELDS = "--update takes the new values."
MATCH_BY_CONTENT_OR_OMIT = (
    "If the ids are only row numbers, import with --by-content, which matches cases by their input. "
    "If not, leave those cases out."
)
OMIT_INPUT_COLUMN = "If the ids come from an export of the holdout, import the results without their input column."
RENAME_OR_REPLACE_RUN = "Add these as another run with --run NAME, or overwrite the old ones with --replace."
REPLACE_SCORES = "To put these in their place, import their file with --replace. Outputs and grades stay."
RESCORE_INSTEAD = (
    "--scorer needs a table of outputs, and these are logs or have none. "
    "Import without it, then use `triage scorer set NAME`."
)
UPDATE_EXPOSES = "--update would expose them"
NAME_SCORER_FILE = "Give --scorer FILE.py:FUNCTION, or another scorer."
MAP_SCORE_OR_REFERENCE = "Name the column with --map score=COLUMN or --map reference=COLUMN, or give --cases FILE."
SAY_TEXT_OR_INDEX = (
    "Say which with --scorer choice (text), --scorer choice:0 (0 is the first choice) or --scorer choice:1."
)
SAY_FIRST_INDEX = "Say --scorer choice:0 if 0 is the first choice, or --scorer choice:1 if 1 is."
SCORE_AS_SETS = "To score each label, import them with --scorer set."
OTHER_SCORER = "To score them another way, use --scorer."
CHECK_COLUMNS_OR_SCORER = "Check which columns are the output and the reference, or name another scorer with --scorer."
DIRECTION_SAYS = "Say which with --direction higher or --direction lower."
FIX_RANGE = "Give the right --range, or name a number that stands for no score with --unscored."
GRADE_OR_MAP = (
    "These outputs have no scores and no references, so they wait for your grades, in the queue ungraded "
    "(`triage open`). If a column does hold either, name it with --map score=COLUMN or --map reference=COLUMN."
)

# Lenses, metrics and queues
FEWER_FIELDS = "Choose fewer fields with --by."
EDIT_LENS = "Change it with `triage lens edit NAME`."
NAME_TWO_RUNS = "Name them: --run A --run B."
SAY_WHAT_TO_SET = "Say what to set: --direction, --range, --pass or --main."
PASS_TAKES_NUMBER = "--pass takes a number."
FIT_PASS_AND_RANGE = "Give --pass and --range that fit each other."
INCLUDE_BY_FIELD = "Give one that is, as in `triage policy set inclusion lang=en`."
COMPARE_ON_HOLDOUT = "Compare two runs on it with `triage compare A B --lens holdout`."

# Decisions
GIVE_REASON = "Say why with --reason TEXT."
ISSUES_COMMAND = "triage issues"
REDO = "`triage redo` brings back the latest."
UNDO_UPDATE = "Undo that update (`triage log` has its id), or import the case again with --cases."
CHANGE_POLICY = "Change that with `triage policy set inclusion FILTER`."
RANGE_OPTION = "--range LOW..HIGH"
CONFIRM = "Go on with --yes."

# The holdout
MAKE_HOLDOUT = "Make one with `triage split --holdout 0.2 --reason TEXT`."
SAY_HOW_MANY_GROUPS = "To grow the holdout anyway, say by how many with --groups N."
NAME_TRAINING_FILE = "Name one with --train FILE."
IMPORT_CASES = "Import them with --cases FILE."
NAME_TEXT_COLUMN = "Name the one with the text with --column."
NAME_OTHER_COLUMN = "Name the right column with --column."
RAISE_REVEAL_BUDGET = "`triage policy set reveal-budget N` raises it."

# Exporting
ADD_QUEUE_OR_RESULTS = "Add --queue NAME or --results."
EXPORT_HOLDOUT = "Export the holdout with --holdout."
MAKE_FIXTURES = "Make some with `triage promote CASE --reason TEXT`."
SEAL_CASES = "Make a holdout with `triage split --holdout 0.2 --reason TEXT`."
OVERWRITE = "Choose another name, or overwrite it with --force."

# Options of `triage import` that settle a doubt, for `errors.Choice`
DIRECTION, MAP, RANGE, SCALE, SCORER = "--direction", "--map", "--range", "--scale", "--scorer"
RANK_BY = "--rank-by"
UPDATE = "--update"
KEEP_REFERENCES = "--keep-references"

_USUAL_SCOPE = {("--metric", "score"), ("--revision", "draft")}


def command(*words: str) -> str:
    """A command that can be pasted, whatever the names in it hold."""
    return f"`{shlex.join(['triage', *words])}`"


def list_queue(queue: str, context: ScoreContext, *runs: str) -> str:
    """The command that lists a queue of the same cases and scores as some figures are about."""
    scope = {"--lens": context.lens} if context.lens != "overall" else {"--metric": context.metric}
    scope |= {"--where": context.where, "--revision": context.revision}
    given = [option for option in scope.items() if option[1] and option not in _USUAL_SCOPE]
    return command("cases", "--queue", queue, *chain(*(("--run", run) for run in runs), *given))


def rank_by(metric: str) -> str:
    return command("rank", "--metric", metric)


def choose_run(name: str) -> str:
    return f"Add these results as another run with --run NAME, or to that one with --run {shlex.quote(name)}."


def add_default_lens(metric: str) -> str:
    return f"To rank by it: {command('lens', 'add', 'NAME', '--metric', metric, '--default', '--reason', 'TEXT')}."


def see_or_reimport(metric: str) -> str:
    return f"See it with --metric {shlex.quote(metric)}, or import the outputs again with --replace --scorer."


def repair_lens(lens: str) -> str:
    return (
        "Import what it lacks again with --update, "
        f"change the lens with {command('lens', 'edit', lens)}, or use --lens overall."
    )


def list_repeats(case: str) -> str:
    return f"{command('show', case)} lists them."


def accept(entry_id: str) -> str:
    return f"`triage accept {entry_id[:8]}`"


def show_fields(fields: str) -> str:
    return (
        f"To show it on every sealed case and filter by it, run {command('policy', 'set', 'visible-fields', fields)}."
    )
