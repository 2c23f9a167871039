"""The permission modes that a session can continue in once its plan is approved.

Claude Code's dialog offers manual mode and one of the others, depending on the model and on how
it was started. Hooks aren't told which. Asked for a mode that it lacks, it uses manual mode.
"""

from __future__ import annotations

from typing import NamedTuple


class PlanMode(NamedTuple):
    # As `claude --permission-mode` spells it.
    name: str
    label: str
    note: str


# From the one that asks most to the one that asks least.
PLAN_MODES = (
    PlanMode("default", "manually approve edits", "Claude Code asks before each edit."),
    PlanMode("acceptEdits", "auto-accept edits", "It still asks before other commands."),
    PlanMode("auto", "use auto mode", "If the session has no auto mode, it stays manual."),
    PlanMode(
        "bypassPermissions",
        "bypass permissions",
        "No further prompts. If the session wasn't started to allow this, it stays manual.",
    ),
)
