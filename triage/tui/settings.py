"""The user's own keys and theme, and the two themes."""

import os
import tomllib
from pathlib import Path
from typing import Any

from platformdirs import user_config_path
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

from triage.errors import TriageError

DARK = Theme("dark", primary="#6cb6ff", foreground="#d5dbe3", background="#14181e", surface="#1c222b", panel="#28313e")
LIGHT = Theme(
    "light",
    primary="#0b62c4",
    foreground="#1f2630",
    background="#fcfcfa",
    surface="#eff1f3",
    panel="#dde6f2",
    dark=False,
)


def _palette(theme: Theme, colours: str) -> TerminalTheme:
    """What the views' terminal colours look like in a theme: black, red, green, yellow, blue, magenta, cyan, white."""

    def rgb(colour: str | None) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(str(colour).removeprefix("#"))
        return red, green, blue

    return TerminalTheme(rgb(theme.background), rgb(theme.foreground), [rgb(colour) for colour in colours.split()])


DARK_PALETTE = _palette(DARK, "7d8794 f47c7c 6fce8a e3b959 8fb4ff cfa0f0 6cb6ff d5dbe3")
LIGHT_PALETTE = _palette(LIGHT, "1f2630 c22b36 16773a 8a5d00 2a4fc7 8040bf 0b62c4 5d6875")


def read_settings() -> dict[str, Any]:
    path = Path(os.environ.get("TRIAGE_CONFIG") or user_config_path("triage") / "config.toml")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise TriageError(f"{path} is not valid TOML: {error}.") from None
    if (
        set(settings) - {"theme", "keys"}
        or settings.get("theme", "dark") not in ("dark", "light")
        or not isinstance(settings.get("keys", {}), dict)
    ):
        raise TriageError(f'{path} may hold theme = "dark" or "light", and a table [keys].')
    return settings
