"""One run of a hook, with its input and output. It leads to the session, explain and replay."""

from __future__ import annotations

from typing import ClassVar

from textual.binding import Binding, BindingType

from hookwatch.events import Event
from hookwatch.rows import HookRun, HookWait
from hookwatch_tui.dialogs.choice import ChoiceDialog
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.draw.code import json_page
from hookwatch_tui.draw.events import explanation_page, subheading
from hookwatch_tui.draw.hints import LOADING
from hookwatch_tui.draw.hook_runs import run_page
from hookwatch_tui.draw.lines import Page, prose
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.hook_profile import fetch_event_id
from hookwatch_tui.state.local_machine import PlannedReplay
from hookwatch_tui.theme import BOLD, MUTED, WARN


class HookRunDialog(DetailDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "session", "session", tooltip="show the run in its session's timeline"),
        Binding("x", "explain", "explain", tooltip="all hooks on this event, and what Claude saw"),
        Binding("R", "replay", "replay", tooltip="run the hook again on this input"),
        Binding("v", "toggle_raw", "raw JSON", show=False),
        Binding("v", "toggle_formatted", "formatted", show=False),
        Binding("c", "copy", "copy the input", show=False),
    ]

    def __init__(self, state: AppState, run: HookRun | HookWait, command: str | None) -> None:
        self._run = run
        self._command = command
        self._event: Event | None = None
        title = f"{run.event or 'A'} hook"
        super().__init__(state, title, run_page(run, command), run, self._add_input)

    async def _add_input(self, _: DetailDialog) -> None:
        shown: Page = prose("Its event was not recorded.", MUTED)
        if event_id := await fetch_event_id(self.client, self._run):
            self._event = await in_thread(self.client.event, event_id)
            shown = await in_thread(json_page, self._event.payload)
        page = [*run_page(self._run, self._command), *subheading("Input"), *shown]
        self.update(page, self._event.payload if self._event else self._run)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("explain", "replay"):
            return self._event is not None and self.state.machine is not None
        if action == "session":
            return self.app.current_mode != "session"
        return super().check_action(action, parameters)

    def action_session(self) -> None:
        self.open_session(self._run.session_id, self._run.ts)

    def action_explain(self) -> None:
        event, machine = self._event, self.state.machine
        if event is None or machine is None:
            return

        async def explain(dialog: DetailDialog) -> None:
            explanation = await in_thread(machine.explain, self.client, event)
            dialog.update(explanation_page(explanation), explanation)

        self.app.push_screen(DetailDialog(self.state, "Explain", LOADING, None, explain))

    def action_replay(self) -> None:
        event, machine = self._event, self.state.machine
        if event is None or machine is None:
            return

        async def plan() -> None:
            self._confirm(await in_thread(machine.plan_replay, self.client, event, self._command))

        self.run_job(plan, replaces="replay")

    def _confirm(self, replay: PlannedReplay) -> None:
        async def run(dialog: DetailDialog) -> None:
            lines = await in_thread(replay.run)
            dialog.update(prose("\n".join(lines)), lines)

        def chosen(index: int | None) -> None:
            if index == 1:
                running = prose("Running…", MUTED)
                self.app.push_screen(DetailDialog(self.state, "Replay", running, None, run))

        about = prose("This really runs, side effects included:")
        about += [
            line for command in replay.commands for line in prose(command, BOLD, ("$ ", MUTED))
        ]
        about += [line for note in replay.notes for line in prose(note, WARN)]
        choices = [prose("Cancel", BOLD), prose("Run", BOLD)]
        self.app.push_screen(ChoiceDialog(self.state, "Replay?", about, choices), chosen)
