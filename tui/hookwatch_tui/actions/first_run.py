"""The offers to install hookwatch and to import the history from before it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from hookwatch.live import ImportProgress
from hookwatch.output.text import count
from hookwatch_tui.draw.figures import gauge
from hookwatch_tui.draw.hints import hint
from hookwatch_tui.draw.lines import Page, Paragraph, prose
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.queries import fetch
from hookwatch_tui.theme import BOLD, GOOD, INFO, MUTED, PLAIN, WARN

if TYPE_CHECKING:
    from hookwatch_tui.app import Dashboard


def _choice(label: str, detail: str = "") -> Page:
    return [*prose(label, BOLD), *([Paragraph(hint(detail))] if detail else [])]


class FirstRun:
    """An offer is a dialog only where it hides nothing; otherwise it is a line in the banner."""

    def __init__(self, dashboard: Dashboard, *, offers: bool) -> None:
        self._app = dashboard
        self._offers = offers
        self._unimported: Path | None = None
        self._progress: ImportProgress | None = None
        # None until it is known, and wherever the daemon is on another machine.
        self.installed: bool | None = None

    def look_around(self) -> None:
        if self._offers:
            self._offers = False
            self._app.attempt(self._look_around)

    def banner(self, tab: str) -> Page:
        if (progress := self._progress) is not None:
            done = progress.done_bytes / progress.total_bytes if progress.total_bytes else 0
            figures = f" {done:.0%} · {count(progress.sessions, 'session')}"
            return [Paragraph([("Importing ", INFO), *gauge(done, 24, INFO), (figures, MUTED)])]
        if tab != "overview":
            return []
        if self.installed is False and self._app.present.sessions:
            return [
                Paragraph(hint("hookwatch is not installed in Claude Code. `i` installs it.", WARN))
            ]
        if self._unimported:
            return [
                Paragraph(
                    hint("`I` imports the sessions from before hookwatch was installed.", PLAIN)
                )
            ]
        return []

    async def _look_around(self) -> None:
        app = self._app
        if app.machine is None:
            return
        self.installed = await in_thread(app.machine.is_installed)
        if "import" not in app.memory.offered:
            folder = await in_thread(app.machine.transcripts_folder)
            if folder and not await fetch(app.link.client, dict, "any_imported"):
                self._unimported = folder
                self._remember("import")
        app.view.fill()
        app.redraw()
        undisturbed = app.current_mode == "overview" and len(app.screen_stack) == 1
        if not self.installed and "install" not in app.memory.offered:
            self._remember("install")
            if undisturbed and not app.present.sessions:
                self.offer_install()

    def _remember(self, offer: str) -> None:
        self._app.memory.offered.append(offer)
        self._app.memory.save()

    def offer_install(self) -> None:
        from hookwatch_tui.dialogs.choice import ChoiceDialog

        if (machine := self._app.machine) is None:
            return

        async def install(control: bool) -> None:
            warnings = await in_thread(machine.install, control=control)
            self.installed = True
            self._app.view.fill()
            said = " ".join(["Installed. Sessions appear here from their next event.", *warnings])
            self._app.flash(said, WARN if warnings else GOOD)
            if self._unimported:
                self.offer_import()

        def chosen(index: int | None) -> None:
            if index in (0, 1):
                self._app.attempt(lambda: install(index == 1))

        about = prose(
            f"hookwatch sees sessions through a hook in {machine.settings_file()}. The file is "
            "backed up first, and your own hooks stay as they are."
        )
        choices = [
            _choice("Install", "It only watches. `hookwatch uninstall` takes it out again."),
            _choice(
                "Install with control", "You can also answer prompts and break Stop loops here."
            ),
            _choice("Not now"),
        ]
        self._app.push_screen(ChoiceDialog("Install hookwatch?", about, choices), chosen)

    def offer_import(self) -> None:
        from hookwatch_tui.dialogs.choice import ChoiceDialog

        def chosen(index: int | None) -> None:
            self._unimported = None
            if index == 0 and self._progress is None:
                self._app.attempt(self._import)
            self._app.redraw()

        about = prose(
            "Claude Code keeps transcripts for 30 days. Importing them fills History, search and "
            "the cost chart with the sessions from before hookwatch, and keeps them for good."
        )
        choices = [
            _choice("Import", "It runs in the background, and can be stopped and repeated."),
            _choice("Not now", "`I` or `hookwatch import` does it later."),
        ]
        self._app.push_screen(ChoiceDialog("Import past sessions?", about, choices), chosen)

    async def _import(self) -> None:
        app, last = self._app, ImportProgress()
        folder = await in_thread(app.machine.transcripts_folder) if app.machine else None
        if folder is None:
            app.flash("Claude Code has no transcripts to import.", WARN)
            return
        updates = app.link.client.import_history([folder])
        self._progress = last
        try:
            while not last.finished:
                self._progress = last = await in_thread(updates.__next__)
                app.redraw(lists=False)
        finally:
            self._progress = None
        faults = [
            f"Skipped {count(number, what)}."
            for number, what in (
                (last.damaged_lines, "damaged line"),
                (len(last.unreadable), "unreadable file"),
            )
            if number
        ]
        app.flash(" ".join([f"Imported {count(last.sessions, 'session')}; 5 shows them.", *faults]))
        app.present.revision += 1
        app.view.reload()
