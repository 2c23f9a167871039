"""Copy text with the system's own clipboard program, which can report whether it worked."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from hookwatch_tui.messages import Flash
from hookwatch_tui.theme import WARN

TIMEOUT_S = 5


class ClipboardProgram(NamedTuple):
    argv: list[str]
    # Where the text ends up, if that isn't the clipboard.
    destination: str = ""


def copy_text(text: str, label: str) -> Flash:
    """Returns the notice to show. The app has also sent OSC 52, which terminals don't answer."""
    for program in _programs():
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                program.argv,
                input=text.encode(),
                # xclip and wl-copy leave a process behind, which would keep a pipe open.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # pbcopy takes its input's encoding from the locale.
                env=os.environ | {"LC_ALL": "en_US.UTF-8"} if sys.platform == "darwin" else None,
                timeout=TIMEOUT_S,
                check=True,
            )
            return Flash(f"Copied{program.destination}: {label}")
    return Flash(f"Asked the terminal to copy this, which not all can: {label}", WARN)


def _programs() -> Iterator[ClipboardProgram]:
    # Over ssh, pbcopy would fill the clipboard of a Mac that the user isn't at.
    if sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ:
        yield ClipboardProgram(["pbcopy"])
    if os.environ.get("WAYLAND_DISPLAY"):
        yield ClipboardProgram(["wl-copy"])
    if os.environ.get("DISPLAY"):
        yield ClipboardProgram(["xclip", "-selection", "clipboard"])
        yield ClipboardProgram(["xsel", "--clipboard", "--input"])
    if os.environ.get("TMUX"):
        # With -w, tmux also asks the outer terminal to copy it.
        yield ClipboardProgram(["tmux", "load-buffer", "-w", "-"], " to tmux's paste buffer")
