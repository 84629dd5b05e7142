"""How the screens report a bug of ours, without printing any case's text."""

from traceback import format_tb


def crash_report(error: BaseException | None) -> str:
    """Where an error arose. Its message and the local variables are left out, as either may quote sealed text."""
    trace = f"{''.join(format_tb(error.__traceback__))}{type(error).__name__}\n\n" if error else ""
    return f"{trace}This is a fault in triage. Every decision so far is on disk."


def reraise(error: Exception) -> None:
    raise error
