"""On the first run, offer to install hookwatch and to import past transcripts."""

from __future__ import annotations

from typing import Any

from textual.app import App

from hookwatch.live import ImportProgress
from hookwatch.output.text import count
from hookwatch_tui.draw.hints import hint
from hookwatch_tui.draw.lines import Page, Paragraph, prose
from hookwatch_tui.messages import Flash, Reload
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.local_machine import LocalMachine
from hookwatch_tui.state.queries import fetch_sql
from hookwatch_tui.theme import BOLD, GOOD, WARN
from hookwatch_tui.widgets.jobs import run_job

_ANY_IMPORTED = "SELECT session_id FROM sessions WHERE imported LIMIT 1"


def _choice(label: str, detail: str = "") -> Page:
    return [*prose(label, BOLD), *([Paragraph(hint(detail))] if detail else [])]


class FirstRun:
    """Each offer is made once: in a dialog if the screen is empty, or else in the banner."""

    def __init__(self, app: App[Any], state: AppState, *, offers: bool) -> None:
        self._app = app
        self._state = state
        self._checked = not offers

    def check_once(self) -> None:
        if not self._checked:
            self._checked = True
            run_job(self._app, self._check)

    async def _check(self) -> None:
        app, state = self._app, self._state
        if state.machine is None:
            return
        state.installed = await in_thread(state.machine.is_installed)
        if "import" not in state.preferences.offered:
            folders = await in_thread(state.machine.transcript_folders)
            if folders and not await fetch_sql(state.connection.client, dict, _ANY_IMPORTED, {}):
                state.unimported = True
                self._remember("import")
        app.post_message(Reload())
        undisturbed = app.current_mode == "overview" and len(app.screen_stack) == 1
        if not state.installed and "install" not in state.preferences.offered:
            self._remember("install")
            if undisturbed and not state.live.sessions:
                self.offer_install()

    def _remember(self, offer: str) -> None:
        self._state.preferences.offered.append(offer)
        self._state.preferences.save()

    def offer_install(self) -> None:
        from hookwatch_tui.dialogs.choice import ChoiceDialog

        if (machine := self._state.machine) is None:
            return

        async def install(*, control: bool, mod: bool | None) -> None:
            warnings = await in_thread(machine.install, control=control, mod=mod)
            self._state.installed = True
            self._app.post_message(Reload())
            said = " ".join(["Installed. Sessions appear here from their next event.", *warnings])
            self._app.post_message(Flash(said, WARN if warnings else GOOD))
            if machine.has_codex():
                self._offer_codex(machine)
            elif self._state.unimported:
                self.offer_import()

        def chosen(index: int | None) -> None:
            if index in (0, 1, 2):
                run_job(self._app, lambda: install(control=index != 0, mod=index == 2 or None))
            elif index is not None and machine.has_codex():
                self._offer_codex(machine)

        about = prose(
            f"hookwatch sees sessions through a hook in {machine.settings_file()}. The file is "
            "backed up first, and your own hooks stay as they are."
        )
        choices = [
            _choice("Install", "It only watches. `hookwatch uninstall` takes it out again."),
            _choice(
                "Install with control", "You can also answer prompts and break Stop loops here."
            ),
            _choice(
                "Install with control and the mod",
                "A Claude Code mod also times every hook, reads plan limits and sends replies.",
            ),
            _choice("Not now"),
        ]
        self._app.push_screen(
            ChoiceDialog(self._state, "Install hookwatch?", about, choices), chosen
        )

    def _offer_codex(self, machine: LocalMachine) -> None:
        from hookwatch_tui.dialogs.choice import ChoiceDialog

        async def finish(index: int | None) -> None:
            if index == 0:
                steps = await in_thread(machine.install_for_codex)
                self._app.post_message(Flash(" ".join(["Installed in Codex.", *steps]), WARN))
            if self._state.unimported:
                self.offer_import()

        def chosen(index: int | None) -> None:
            run_job(self._app, lambda: finish(index))

        about = prose("Codex is on this machine too. hookwatch can add its hook there as well.")
        choices = [
            _choice("Install in Codex", "Codex runs it once you have trusted it there."),
            _choice("Not now"),
        ]
        dialog = ChoiceDialog(self._state, "Watch Codex too?", about, choices)
        self._app.push_screen(dialog, chosen)

    def offer_import(self) -> None:
        from hookwatch_tui.dialogs.choice import ChoiceDialog

        def chosen(index: int | None) -> None:
            self._state.unimported = False
            if index == 0 and self._state.importing is None:
                run_job(self._app, self._import)

        about = prose(
            "Claude Code keeps transcripts for 30 days. Importing them fills History, search and "
            "the cost chart with the sessions from before hookwatch, and keeps them for good."
        )
        choices = [
            _choice("Import", "It runs in the background, and can be stopped and repeated."),
            _choice("Not now", "`I` or `hookwatch import` does it later."),
        ]
        self._app.push_screen(
            ChoiceDialog(self._state, "Import past sessions?", about, choices), chosen
        )

    async def _import(self) -> None:
        app, machine, last = self._app, self._state.machine, ImportProgress()
        folders = await in_thread(machine.transcript_folders) if machine else []
        if not folders:
            app.post_message(Flash("There are no transcripts to import.", WARN))
            return
        updates = self._state.connection.client.import_history(folders)
        self._state.importing = last
        try:
            while not last.finished:
                self._state.importing = last = await in_thread(updates.__next__)
        finally:
            self._state.importing = None
        skipped = [
            f"Skipped {count(number, what)}."
            for number, what in (
                (last.damaged_lines, "damaged line"),
                (len(last.unreadable), "unreadable file"),
            )
            if number
        ]
        done = f"Imported {count(last.sessions, 'session')}; 5 shows them."
        app.post_message(Flash(" ".join([done, *skipped])))
        self._state.live.revision += 1
        app.post_message(Reload())
