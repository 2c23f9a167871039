"""The dialogs that ask what an approval should also do: save a rule, or switch the mode."""

from __future__ import annotations

from hookwatch.claude.plans import PLAN_MODES
from hookwatch.labels import kind_label, request
from hookwatch.live import Prompt
from hookwatch.output.suggestions import describe
from hookwatch.rows import Permission
from hookwatch_tui.dialogs.choice import ChoiceDialog
from hookwatch_tui.draw.lines import prose
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.theme import BOLD, MUTED


def choose_rule(state: AppState, prompt: Prompt) -> ChoiceDialog:
    """Returns an index into the prompt's suggestions."""
    asked = prompt.permission
    about = [*prose(request(asked)), *prose("Allow this call, and from now on:", MUTED)]
    choices = [prose(describe(rule), BOLD) for rule in prompt.suggestions]
    return ChoiceDialog(state, f"Always allow {kind_label(asked)}", about, choices).for_prompt(
        asked
    )


def choose_plan_mode(state: AppState, plan: Permission) -> ChoiceDialog:
    """Returns an index into `PLAN_MODES`."""
    choices = [
        [*prose(f"Yes, and {mode.label}", BOLD), *prose(mode.note, MUTED)] for mode in PLAN_MODES
    ]
    return ChoiceDialog(state, "Approve the plan", [], choices).for_prompt(plan)
