"""The dashboard's colours. Colour is never the only cue: a glyph or a word says the same."""

from __future__ import annotations

import os

from textual.theme import Theme

PLAIN = ""
BOLD = "bold"
MUTED = "dim"
FAINT = "dim $foreground 45%"
KEY = "bold $text-primary"
INFO = "$text-primary"
ACCENT = "$text-accent"
GOOD = "$text-success"
WARN = "$text-warning"
BAD = "$text-error"
ADDED = "$text-success on $success 12%"
REMOVED = "$text-error on $error 12%"


def _theme(name: str, *, dark: bool, accents: dict[str, str], **base: str) -> Theme:
    # Textual would wash the text colours out; these are chosen to be legible as they are.
    variables = {f"text-{role}": colour for role, colour in accents.items()}
    variables |= {
        "border": accents["primary"],
        "scrollbar": base["foreground"] + "40",
        "scrollbar-background": base["background"],
    }
    return Theme(name, dark=dark, variables=variables, **accents, **base)  # type: ignore[arg-type]


DARK = _theme(
    "hookwatch-dark",
    dark=True,
    accents={
        "primary": "#7aa7ff",
        "secondary": "#6fd3e0",
        "accent": "#c29bff",
        "success": "#7fd48b",
        "warning": "#f5bd5c",
        "error": "#ff7b84",
    },
    foreground="#dde2ee",
    background="#13161f",
    surface="#1a1e2a",
    panel="#232838",
)
LIGHT = _theme(
    "hookwatch-light",
    dark=False,
    accents={
        "primary": "#1f5bd0",
        "secondary": "#0a6f80",
        "accent": "#7b3fd0",
        "success": "#17753a",
        "warning": "#9c5a00",
        "error": "#c52438",
    },
    foreground="#171b26",
    background="#fbfbf9",
    surface="#f2f2ef",
    panel="#e6e7e6",
)


def default_theme() -> str:
    """Some terminals say `foreground;background` in COLORFGBG, where 7 and 15 are white."""
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    return LIGHT.name if background in ("7", "15") else DARK.name
