"""Show what "allow always" would save, before it is saved."""

from __future__ import annotations

import json

from hookwatch.live import Prompt
from hookwatch.output.suggestions import describe
from hookwatch_tui.dialogs.choice import ChoiceDialog
from hookwatch_tui.draw.lines import BLANK, prose
from hookwatch_tui.draw.prompts import request
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.theme import BOLD, MUTED


def choose_rule(state: AppState, heading: str, prompt: Prompt) -> ChoiceDialog:
    choices = [
        [*prose(describe(rule), BOLD), *prose(json.dumps(rule, ensure_ascii=False), MUTED)]
        for rule in prompt.suggestions
    ]
    about = [
        *prose(request(prompt.permission)),
        BLANK,
        *prose("Allow this call, and have Claude Code save its own suggestion:", MUTED),
    ]
    return ChoiceDialog(state, f"Always allow {heading}", about, choices)
