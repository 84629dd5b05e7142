"""Every action, declared once. Keys, the footer, the palette, help and docs/keys.md all come from here.

An action is an async function of the page on show. To add one, write it and give it a row in its page's scope.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from triage.tui.keymap import EVERYWHERE, KeyAction
from triage.tui.screens import (
    audit,
    common_actions,
    confusion,
    history,
    holdout,
    importing,
    irreversible_actions,
    issues,
    lens_editor,
    likeness,
    metric_actions,
    notes,
    output_actions,
    patterns,
    queue_actions,
    ranking_actions,
    reading_actions,
    since,
    slices,
    tables,
    topics,
    trade_off,
    transcript_actions,
    verdicts,
)
from triage.tui.screens.lens_editor import LensEditor
from triage.tui.screens.rankings import RankingsPage


def _action(id: str, run: Callable[[Any], Awaitable[None]], keys: str, help: str, hint: str = "") -> KeyAction:
    return KeyAction(id, run, tuple(keys.split()), help, hint)


SCOPES: dict[str, list[KeyAction]] = {
    EVERYWHERE: [
        _action("down", partial(common_actions.move, rows=1), "j down", "Next"),
        _action("up", partial(common_actions.move, rows=-1), "k up", "Previous"),
        _action("page_down", partial(common_actions.turn_page, direction=1), "pagedown", "A page on"),
        _action("page_up", partial(common_actions.turn_page, direction=-1), "pageup", "A page back"),
        _action("first", partial(common_actions.move, rows=-common_actions.FAR), "g home", "First"),
        _action("last", partial(common_actions.move, rows=common_actions.FAR), "G end", "Last"),
        _action("open", common_actions.open_item, "enter", "Open what is under the cursor"),
        _action("back", common_actions.go_back, "escape", "Back, or cancel"),
        _action("undo", common_actions.undo, "u", "Undo your latest decision"),
        _action("redo", common_actions.redo, "U ctrl+r", "Redo"),
        _action("rankings", partial(common_actions.go_to_tab, tab="rankings"), "1", "Go to Rankings"),
        _action("review", partial(common_actions.go_to_tab, tab="review"), "2", "Go to Review"),
        _action("issues", partial(common_actions.go_to_tab, tab="issues"), "3", "Go to Issues"),
        _action("holdout", partial(common_actions.go_to_tab, tab="holdout"), "4", "Go to Holdout"),
        _action("history", partial(common_actions.go_to_tab, tab="history"), "5", "Go to History"),
        _action("queue", queue_actions.choose_queue, "o", "Open a queue or saved view"),
        _action("tags", common_actions.tags, "T", "Each run's failures by tag"),
        _action("notes", notes.open_notes, "N", "Read the notes together, and turn them into tags"),
        _action("import_new", importing.import_new, "ctrl+n", "Import the new logs in the folder that was opened"),
        _action("import_notes", importing.read_notes, "!", "Read the notes on the latest import"),
        _action(
            "write_back", queue_actions.write_back, "W", "Write back: export the corrected cases in your own columns"
        ),
        _action("theme", common_actions.switch_theme, "ctrl+t", "Switch between light and dark"),
        _action("palette", common_actions.palette, ": ctrl+p", "Find a command"),
        _action("help", common_actions.show_help, "?", "The keys that apply here"),
        _action("quit", common_actions.quit_app, "q ctrl+c ctrl+q", "Quit"),
    ],
    "Rankings": [
        _action(
            "switch", RankingsPage.switch_list, "tab shift+tab", "Move between the runs and the list below", "runs"
        ),
        _action("lens", ranking_actions.choose_lens, "l", "See through another lens", "lens"),
        _action("trade_off", ranking_actions.trade_off, "t", "Trade misses against false alarms", "thresholds"),
        _action("prefer", ranking_actions.prefer, "p", "Say which run people prefer", "prefer"),
        _action("compare", ranking_actions.compare, "c", "Compare two runs", "compare"),
        _action("patterns", ranking_actions.patterns, "f", "How a run fails: its patterns", "how it fails"),
        _action("audit", ranking_actions.audit, "A", "Audit the judge against your own grades"),
        _action("since", ranking_actions.since, "S", "What has changed since the last run"),
        _action("narrow", ranking_actions.narrow, "/", "Rank on the cases that match a filter", "filter"),
        _action("new_lens", ranking_actions.new_lens, "n", "Make a lens", "new lens"),
        _action("beside", ranking_actions.choose_beside, "b", "Choose what stands beside the ranking", "beside"),
        _action("edit_lens", ranking_actions.edit_lens, "e", "Edit this lens"),
        _action("default_lens", ranking_actions.default_lens, "D", "Make this lens the default"),
        _action("remove_lens", ranking_actions.remove_lens, "X", "Remove this lens"),
        _action("metric", ranking_actions.choose_metric, "m", "Rank by another metric", "metric"),
        _action("define_metric", metric_actions.define_metric, "", "Set a metric's direction, range or pass mark"),
        _action("revision", ranking_actions.choose_revision, "r", "See another revision", "revision"),
        _action("slices", ranking_actions.slices, "s", "A run's worst slices, and the grid of all runs"),
        _action("confusion", ranking_actions.confusion, "C", "A run's classes and confusion matrix"),
        _action("preferences", ranking_actions.preferences, "P", "Preferences, and lenses that would agree"),
        _action("topic_field", topics.make_field, "F", "Make the topic a field", "make a field"),
        _action("embed", topics.embed, "", "Find topics and similar cases with a sentence model"),
        _action("copy_conflict", ranking_actions.copy_conflict, "y", "Copy the conflict's sentence"),
        _action("runs", ranking_actions.manage_runs, "R", "Rename, archive or remove runs"),
        _action("import", importing.import_file, "I", "Import a file"),
    ],
    "Review": [
        _action("confirm", verdicts.confirm, "m", "The model is wrong and the label is right", "model wrong"),
        _action("correct", verdicts.correct, "c", "Correct the label", "correct"),
        _action("quarantine", verdicts.quarantine, "x", "Quarantine", "quarantine"),
        _action("issue", verdicts.file_issue, "i", "File an issue", "issue"),
        _action("note", output_actions.write_note, "n", "Write a note", "note"),
        _action("defer", verdicts.defer, "d", "Defer", "defer"),
        _action("tag", output_actions.toggle_tag, "t", "Add or remove a tag", "tag"),
        _action("accept_likely", verdicts.accept_likely, "a", "Correct the label to the likely answer", "take likely"),
        _action("reveal", irreversible_actions.reveal, "v", "Reveal a sealed case and its group", "reveal"),
        _action("promote", irreversible_actions.promote, "p", "Promote the group to fixtures", "promote"),
        _action("passes", partial(output_actions.grade, value="pass"), "+ =", "Pass this answer, and move on", "pass"),
        _action("fails", partial(output_actions.grade, value="fail"), "-", "Fail this answer, and move on", "fail"),
        _action("grade", output_actions.grade_with_number, "0", "Grade this answer with a number"),
        _action("link", verdicts.link, "L", "Link this case and its twin into a group", "link"),
        _action("restore", verdicts.restore, "R", "Bring a quarantined case back", "restore"),
        _action("add_answer", verdicts.add_answer, "A", "Accept another answer as well"),
        _action("set_field", verdicts.set_field, "f", "Set a field"),
        _action("repeat", verdicts.repeat, ".", "Repeat the last decision"),
        _action("mark", verdicts.mark, "space", "Mark, to decide on several at once"),
        _action("mark_all", verdicts.mark_all, "* ctrl+a", "Mark everything in this queue or filter"),
        _action("mark_group", verdicts.mark_group, "M", "Mark the whole group"),
        _action("proposing", verdicts.toggle_proposing, "P", "Propose decisions instead of making them"),
        _action("redact", irreversible_actions.redact, "X", "Erase the case's text for good"),
        _action("filter", queue_actions.filter_queue, "/", "Filter the queue", "filter"),
        _action("more_like", queue_actions.more_like, "~", "More like this: fill in a tag or a field", "more like"),
        _action("search", queue_actions.search, "F ctrl+f", "Search the text"),
        _action("sort", queue_actions.sort_queue, "s", "Sort by a field or metric"),
        _action("jump", queue_actions.jump, "#", "Jump to an id"),
        _action("show_reviewed", queue_actions.toggle_reviewed, "H", "Show or hide cases that have a verdict"),
        _action("save_view", queue_actions.save_view, "S", "Save this view"),
        _action("export_queue", queue_actions.export_queue, "E", "Export this queue"),
        _action("next_answer", partial(reading_actions.move_focus, steps=1), "l right", "Next answer"),
        _action("previous_answer", partial(reading_actions.move_focus, steps=-1), "h left", "Previous answer"),
        _action("scroll_down", partial(reading_actions.scroll_case, direction=1), "J ctrl+d", "Scroll the case down"),
        _action("scroll_up", partial(reading_actions.scroll_case, direction=-1), "K ctrl+u", "Scroll the case up"),
        _action("zoom", reading_actions.toggle_zoom, "z", "Zoom: the whole text, with nothing folded", "zoom"),
        _action("differences", reading_actions.toggle_differences, "w", "Mark the words in which two outputs differ"),
        _action("raw", reading_actions.toggle_raw, "r", "The raw record"),
        _action("blind", reading_actions.toggle_blind, "b", "Blind mode: hide and shuffle the runs"),
        _action("copy", reading_actions.copy_case, "y", "Copy the case"),
        _action("editor", reading_actions.read_in_editor, "e", "Read the case in $EDITOR"),
        _action("image_files", reading_actions.show_image_files, "I", "Show image files from the project's folder"),
    ],
    "Transcript": [
        _action("side_by_side", transcript_actions.toggle_side_by_side, "c", "Compare with another repeat or run"),
        _action("next_difference", transcript_actions.next_difference, "d", "Next tool call that differs"),
        _action("next_tool_error", transcript_actions.next_tool_error, "e", "Next tool error"),
        _action(
            "next_attempt", partial(transcript_actions.switch_attempt, direction=1), "l right", "Next repeat or run"
        ),
        _action(
            "previous_attempt",
            partial(transcript_actions.switch_attempt, direction=-1),
            "h left",
            "Previous repeat or run",
        ),
        _action("find", transcript_actions.find, "/ F ctrl+f", "Find in this transcript"),
        _action("find_next", transcript_actions.find_next, ".", "Find the next"),
        _action("pass_transcript", partial(transcript_actions.grade, value="pass"), "+ =", "Pass it, and move on"),
        _action("fail_transcript", partial(transcript_actions.grade, value="fail"), "-", "Fail it, and move on"),
        _action("note_step", transcript_actions.write_note, "n", "Write a note on this step"),
        _action("tag_step", transcript_actions.toggle_tag, "t", "Add or remove a tag on this step"),
    ],
    "Issues": [
        _action("accept", issues.accept, "a", "Accept", "accept"),
        _action("reject", issues.reject, "r", "Reject", "reject"),
        _action("restore_issue", issues.restore_issue, "R", "Bring quarantined cases back", "restore"),
        _action("closed", issues.toggle_closed, "H", "Show or hide those that are decided", "decided"),
        _action("apply", issues.apply_table, "A", "Apply a table of decisions", "apply"),
        _action("policy", issues.change_policy, "P", "Change the policy", "policy"),
    ],
    "Holdout": [
        _action("replenish", holdout.replenish, "r", "Replenish from a file of new cases", "replenish"),
        _action("split", holdout.split, "s", "Hold out a share of the groups", "split"),
        _action("leaks", holdout.leaks, "l", "Review leaks", "leaks"),
        _action("export_holdout", holdout.export_holdout, "e", "Export the holdout, to run models on", "export"),
        _action(
            "export_fixtures", holdout.export_fixtures, "f", "Export the fixtures with a pytest module", "fixtures"
        ),
    ],
    "History": [
        _action("undo_entry", history.undo_entry, "z", "Undo this entry", "undo this"),
        _action("release", history.release, "r", "Freeze the draft as a release", "release"),
        _action("diff", history.diff, "d", "Compare two revisions", "diff"),
        _action("report", history.write_report, "e", "Write a report", "report"),
        _action("report_without_text", history.write_report_without_text, "E", "Write a report with no case text"),
        _action("verify", history.verify, "v", "Verify the log and the data", "verify"),
        _action("datasheet", history.edit_datasheet, "D", "Edit the datasheet in $EDITOR", "datasheet"),
        _action("scorer", history.change_scorer, "S", "Change the scorer", "scorer"),
        _action("gate", history.gate, "c", "Check a candidate against a baseline"),
    ],
    "Lens editor": [
        _action("save_lens", partial(LensEditor.save, default=False), "s", "Save the lens", "save"),
        _action(
            "save_default",
            partial(LensEditor.save, default=True),
            "D",
            "Save it, and make it the default",
            "save as default",
        ),
        _action("fill_in", lens_editor.fill_in, "f", "Fill in a field that some cases lack", "fill in"),
        _action(
            "preview_down", partial(lens_editor.scroll_preview, direction=1), "J ctrl+d", "Scroll the preview down"
        ),
        _action("preview_up", partial(lens_editor.scroll_preview, direction=-1), "K ctrl+u", "Scroll the preview up"),
    ],
    "More like this": [
        _action("tick", likeness.tick, "space", "Tick or untick the case", "tick"),
        _action("tick_all", likeness.tick_all, "* ctrl+a", "Tick none, or all", "none or all"),
        _action("like_outputs", likeness.switch_texts, "tab", "Compare inputs, or the run's outputs", "by output"),
    ],
    "Patterns": [
        _action("tag_pattern", patterns.tag_all, "t", "Tag all of the pattern, or keep it as a rule", "tag all"),
        _action("pattern_field", topics.make_field, "F", "Make the topic a field", "make a field"),
        _action("worse_since", patterns.choose_earlier, "b", "Only what got worse since another run", "what got worse"),
    ],
    "Slices": [
        _action("grid", slices.switch_table, "tab", "One run's worst slices, or the grid of all runs", "all runs"),
        _action("next_run", partial(slices.move_across, columns=1), "l right", "Next run of the grid", "next run"),
        _action("previous_run", partial(slices.move_across, columns=-1), "h left", "Previous run of the grid"),
        _action("slice_field", topics.make_field, "F", "Make the topic a field", "make a field"),
    ],
    "Since": [
        _action("since_field", topics.make_field, "F", "Make the topic a field"),
        _action("tag_since", patterns.tag_all, "t", "Tag all of the pattern, or keep it as a rule", "tag all"),
        _action("earlier_run", partial(since.step, runs=-1), "h left", "The run before", "earlier"),
        _action("later_run", partial(since.step, runs=1), "l right", "The run after", "later"),
        _action("since_run", since.choose_run, "r", "Choose the run", "run"),
        _action("since_baseline", since.choose_baseline, "b", "Choose the baseline, for now", "baseline"),
        _action("pin_baseline", since.pin_baseline, "p", "Pin a baseline for every run, or none", "pin"),
    ],
    "Audit": [
        _action("disagreements", audit.disagreements, "d", "Read where you and the judge differ", "disagreements"),
        _action("next_verdict", partial(audit.move_across, column=1), "l right", "Next cell", "next cell"),
        _action("previous_verdict", partial(audit.move_across, column=0), "h left", "Previous cell"),
        _action(
            "adopt_metric", audit.adopt_metric, "m", "Make the best metric, or this one, the main one", "make main"
        ),
        _action("audit_runs", audit.change_runs, "r", "Choose the runs to audit", "runs"),
        _action("export_grades", audit.export_grades, "E", "Export the graded outputs, to test a judge on", "export"),
    ],
    "Runs": [
        _action("rename_run", tables.rename_run, "r", "Rename", "rename"),
        _action("archive_run", partial(tables.change_run, action="archive"), "a", "Archive", "archive"),
        _action("remove_run", partial(tables.change_run, action="remove"), "x", "Remove", "remove"),
        _action("restore_run", partial(tables.change_run, action="restore"), "R", "Restore", "restore"),
    ],
    "Notes": [
        _action("mark_note", notes.mark, "space", "Mark", "mark"),
        _action("mark_notes", notes.mark_all, "* ctrl+a", "Mark every note on show", "all"),
        _action("tag_notes", notes.tag, "t", "Tag what the marked notes are about", "tag"),
        _action("search_notes", notes.search, "F ctrl+f", "Search the notes", "search"),
        _action("filter_notes", notes.filter_cases, "/", "Only notes on the cases that match a filter", "filter"),
        _action("tagged_notes", notes.toggle_tagged, "H", "Show or hide those that have a tag", "hide tagged"),
        _action("notes_run", notes.choose_run, "r", "Only notes on one run's outputs", "run"),
    ],
    "Tags": [
        _action("tags_run", tables.choose_run, "b", "Choose whose failures the rows open", "run"),
        _action("rename_tag", tables.rename_tag, "r", "Rename the tag, or merge it into another", "rename or merge"),
    ],
    "Trade-off": [
        _action("trade_right", partial(trade_off.move_threshold, steps=1), "right l", "Raise the threshold", "raise"),
        _action("trade_left", partial(trade_off.move_threshold, steps=-1), "left h", "Lower the threshold", "lower"),
        _action("trade_far_right", partial(trade_off.move_threshold, steps=10), "L", "Raise it ten steps"),
        _action("trade_far_left", partial(trade_off.move_threshold, steps=-10), "H", "Lower it ten steps"),
        _action("trade_best", trade_off.go_to_best, "b", "Go to the threshold that is best for this run", "best"),
        _action("trade_figure", trade_off.switch_figure, "m", "Switch between F1 and the cost of mistakes", "by cost"),
        _action("trade_class", trade_off.choose_class, "c", "Choose the class to flag", "class"),
    ],
    "Confusion matrix": [
        _action("next_table", confusion.next_table, "tab", "Next table", "next table"),
        _action("next_cell", partial(confusion.move_across, columns=1), "l right", "Next cell", "next cell"),
        _action("previous_cell", partial(confusion.move_across, columns=-1), "h left", "Previous cell"),
    ],
}
# These only move the view, so they act without waiting to see whether their key is the start of a paste.
MOVEMENTS = frozenset(
    {"down", "up", "first", "last", "scroll_down", "scroll_up", "next_answer", "previous_answer", "switch"}
    | {"rankings", "review", "issues", "holdout", "history", "trade_left", "trade_right"}
)
