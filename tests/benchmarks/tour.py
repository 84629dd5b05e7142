"""Every screen, and the keys that make each work. A step lasts until its last key is dealt with."""

from tests.benchmarks.commands import QUEUES
from tests.benchmarks.peers.clock import now

# Text in quotes is typed.
STEPS = {
    "Rankings: compare two runs": "c enter enter",
    "Rankings: back": "escape",
    "Rankings: slices": "s",
    "Slices: the grid": "tab",
    "Slices: next run": "l",
    "Patterns: open": "escape f",
    "Patterns: since another run": "b enter",
    "Since: open": "escape S",
    "Since: the run before": "h",
    "Rankings: confusion": "escape C",
    "Confusion: next table": "tab",
    "Rankings: runs": "escape R",
    "Rankings: filter": "escape / 'topic=t1' enter",
    "Rankings: another metric": "escape m 'macro_f1' enter",
    "Rankings: set a pass mark": "escape : 'direction' enter enter enter '0.6' enter",
    "Rankings: lens editor": "n 'careful' enter",
    "Rankings: help": "escape ?",
    "Review: open": "escape 2",
    "Review: confirm a suspect": "m",
    **{f"Review: {queue}": f"o '{queue}' enter" + " enter" * (queue == "failures") for queue in reversed(QUEUES)},
    "Review: next": "j",
    "Review: last": "G",
    "Review: first": "g",
    "Review: zoom": "z",
    "Review: differences": "w",
    "Review: raw": "w z r",
    "Review: confirm": "r m",
    "Review: quarantine": "x enter",
    "Review: correct": "c 'A' enter enter",
    "Review: undo": "u",
    "Review: redo": "U",
    "Review: tag": "t 'odd' enter",
    "Review: issue": "i enter",
    "Review: pass an answer": "+",
    "Review: fail an answer": "-",
    "Review: note why": "n 'why' enter",
    "More like this: open": "~",
    "More like this: tag a screenful": "enter 'alike' enter",
    "Review: mark the group": "escape M",
    "Review: jump": "escape # 'c0000050' enter",
    "Review: sort": "s 'customer' enter",
    "Review: search": "F 'abc' enter",
    "Tags": "T",
    "Notes": "escape N",
    "Rankings: after decisions": "escape 1",
    "Write back": "W enter",
    "Audit: start": "A enter",
    "Audit: first output": "enter",
    "Audit: grade": "+",
    "Audit: ten grades in a row": "+ " * 10,
    "Rankings: during an audit": "1 escape",
    "Audit: open": "A",
    "Audit: disagreements": "d",
    "Rankings: prefer": "escape escape p 'run1' enter 'run2' enter 'why' enter",
    "Preferences: open": "1 escape P",
    "Issues: open": "3",
    "Issues: accept": "a enter",
    "Issues: decided": "H",
    "Holdout: split": "4 s enter enter",
    "History: open": "5",
    "History: last": "G",
    "History: diff": "d enter enter",
    "History: release": "escape r 'why' enter",
    "History: report": "e enter",
    "History: verify": "v",
    "History: check": "c enter enter",
    "Holdout: open": "escape 4",
    "Holdout: sealed ids": "enter",
    "Holdout: leaks": "escape l",
    "Review: ten cases while patterns are sought": "escape 1 escape f escape o 'all' enter" + " j" * 10,
}
# These need what only one shape has. They come first there, and end on the rankings.
OWN_STEPS = {
    "long-transcripts": {
        "Review: a long transcript": "o 'all' enter",
        "Transcript: open": "enter",
        "Transcript: next step": "j",
        "Transcript: unfold": "enter",
        "Transcript: last": "G",
        "Transcript: find": "/ 'tool7' enter",
        "Transcript: note a step": "n 'why' enter",
        "Transcript: next run": "l",
        "Transcript: side by side": "c",
        "Transcript: next difference": "d",
        "Transcript: leave": "escape escape 1",
    },
    "class-probabilities": {
        "Trade-off: open": "t",
        "Trade-off: raise the threshold": "l",
        "Trade-off: by cost": "m",
        "Trade-off: another class": "c 'B' enter",
        "Trade-off: leave": "escape",
    },
}
# These show their page at once, and fill it in the background.
FILLED_LATER = ["Rankings: slices", "Patterns: open", "Patterns: since another run", "Since: open", "Audit: open"]


def keys_in(step):
    return [key for word in step.split() for key in (word.strip("'") if word.startswith("'") else [word])]


async def tour(app, shape):
    """Work in the background ends before the next step, and is timed only where a page waits to be filled."""
    seconds = {"Rankings: first screen": await app.first_screen()}
    await app.settled()
    seconds["Rankings: conflicts"] = now() - app.launched
    for name, step in (OWN_STEPS.get(shape, {}) | STEPS).items():
        start = now()
        await app.typed(keys_in(step))
        await app.drawn()
        seconds[name] = now() - start
        await app.settled()
        if name in FILLED_LATER:
            seconds[f"{name}, until filled"] = now() - start
    return seconds, None
