"""The list of one hook's runs."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from hookwatch.output.text import one_line
from hookwatch.reports.hooks import NO_TRACE, HookQueries, hook_label
from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.dialogs.hook_run import HookRunDialog
from hookwatch_tui.draw.hints import LOADING, empty_state
from hookwatch_tui.draw.hook_runs import RUNS, run_row
from hookwatch_tui.draw.hooks import short_command
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.hook_profile import (
    MAX_RUNS,
    ListedRun,
    RankedHook,
    fetch_runs,
    fetch_stored_run,
)
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.row_list import ListEntry, RowList


class HookRunsDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "sort", "sort", tooltip="slowest first, or newest first"),
        Binding("q", "close", show=False),
    ]

    def __init__(self, state: AppState, queries: HookQueries, hook: RankedHook) -> None:
        super().__init__(state)
        self._queries = queries
        self._hook = hook
        self._slowest_first = False
        self.rows = RowList[ListedRun](RUNS.header)

    def compose_body(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        name = short_command(hook_label(self._hook.command, self._hook.candidates), 40)
        self.rows.border_title = Content(one_line(f"{name} · {self._hook.event}"))
        self.rows.show([], empty=LOADING)
        self.run_job(self._load, replaces="load")

    async def _load(self) -> None:
        slowest = self._slowest_first
        runs = await fetch_runs(self.client, self._queries, self._hook, slowest_first=slowest)
        order = "slowest" if slowest else "newest"
        cut = len(runs) == MAX_RUNS
        self.rows.border_subtitle = f"the {MAX_RUNS} {order}" if cut else f"{order} first"
        self.rows.key = None
        self.rows.show(
            [ListEntry(partial(run_row, run), f"{run.session_id} {run.id}", run) for run in runs],
            empty=empty_state("No run was recorded.", NO_TRACE),
        )
        self.refresh_bindings()

    def action_sort(self) -> None:
        self._slowest_first = not self._slowest_first
        self.run_job(self._load, replaces="load")

    @on(RowList.Opened)
    def _open(self) -> None:
        async def open_run(listed: ListedRun) -> None:
            if run := await fetch_stored_run(self.client, listed):
                dialog = HookRunDialog(self.state, run, self._hook.command)
                self.app.push_screen(dialog)
            else:
                self.flash("That run has changed. The list is loaded again.", WARN)
                await self._load()

        if listed := self.rows.item:
            self.run_job(partial(open_run, listed), replaces="open")
