"""Statistics of the user's own hooks, and the doctor's findings about their settings."""

from __future__ import annotations

from functools import partial
from typing import ClassVar, TypeAlias

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, one_line
from hookwatch_doctor.findings import Finding
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.draw.hints import hint
from hookwatch_tui.draw.hooks import (
    HOOKS,
    NO_TRACE,
    HookRecord,
    finding_page,
    finding_row,
    hook_page,
    hook_row,
)
from hookwatch_tui.draw.lines import Line, Page, fit
from hookwatch_tui.screens.tab_screen import PERIOD_KEYS, TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.local_machine import ConfiguredHook
from hookwatch_tui.state.periods import Period
from hookwatch_tui.state.queries import fetch
from hookwatch_tui.theme import BAD, GOOD
from hookwatch_tui.widgets.reader import Reader
from hookwatch_tui.widgets.row_list import ListEntry, RowList, section, spacer

Item: TypeAlias = HookRecord | Finding


def _text_entry(line: Line) -> ListEntry[Item]:
    return ListEntry(partial(fit, line))


def _described(item: Item) -> tuple[str, Page]:
    if isinstance(item, Finding):
        return f"{item.severity.title()} · {item.rule}", finding_page(item)
    return f"{item.event or 'A'} hook", hook_page(item)


class HooksScreen(TabScreen):
    TAB = "hooks"
    ABOUT = (
        "Your own hooks, as far as transcripts show their runs: a silent success leaves no trace, "
        "except on Stop. Below is what `hookwatch doctor` finds in this folder; `r` asks again."
    )
    RELOAD_S = 5.0
    BINDINGS: ClassVar[list[BindingType]] = [
        *PERIOD_KEYS,
        Binding("c", "copy", "copy", tooltip="copy the hook's command, or the finding's fix"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._period = Period()
        self._hooks: list[HookRecord] = []
        self._configured: list[ConfiguredHook] = []
        self._findings: list[Finding] | None = None
        self._doctor_error: str | None = None
        self._doctor_called = False
        self.rows = RowList[Item]()
        self.details = Reader(id="hook")

    def compose_body(self) -> ComposeResult:
        yield self.rows
        yield self.details

    async def load(self) -> None:
        self._hooks = await fetch(self.client, HookRecord, "hooks", since=self._period.start)
        if not self._doctor_called:
            self._doctor_called = True
            self.run_job(self._call_doctor, replaces="doctor")

    async def _call_doctor(self) -> None:
        if (machine := self.state.machine) is not None:
            try:
                self._configured = await in_thread(machine.hooks)
                self.populate()
                self._findings, self._doctor_error = (
                    await in_thread(machine.diagnose, self.client),
                    None,
                )
            except HookwatchError as error:
                self._doctor_error = str(error)
            self.populate()

    def populate(self) -> None:
        findings = "" if self._findings is None else count(len(self._findings), "finding")
        self.rows.show(
            [
                section("Your hooks", str(self._period)),
                *self._hook_entries(),
                spacer(),
                section("Doctor", findings),
                *self._finding_entries(),
            ]
        )
        self._show_details()

    def _hook_entries(self) -> list[ListEntry[Item]]:
        untraced = dict.fromkeys(
            HookRecord(hook.event, hook.command)
            for hook in self._configured
            if not any(
                hook.event == traced.event and hook.is_recorded_as(traced.command)
                for traced in self._hooks
            )
        )
        hooks = [*self._hooks, *untraced]
        entries: list[ListEntry[Item]] = [
            ListEntry(partial(hook_row, hook), f"hook {hook.event} {hook.command}", hook)
            for hook in hooks
            if self.filter.matches(hook.event, hook.command, hook.last_error)
        ]
        if entries:
            return [ListEntry(HOOKS.header), *entries]
        if hooks:
            return [_text_entry(hint("No hook matches the filter."))]
        if not self.loaded:
            return [_text_entry(line.body) for line in self.until_loaded]
        return [
            _text_entry(hint("No runs were recorded. `+` looks further back.")),
            _text_entry(hint(NO_TRACE)),
        ]

    def _finding_entries(self) -> list[ListEntry[Item]]:
        if self.state.machine is None:
            return [
                _text_entry(
                    hint("The settings are on the daemon's machine: run `hookwatch doctor` there.")
                )
            ]
        if self._doctor_error:
            return [_text_entry([(one_line(self._doctor_error), BAD)])]
        if self._findings is None:
            return [_text_entry(hint("Checking…"))]
        if not self._findings:
            return [_text_entry([("✓ Nothing is wrong with your hooks or with hookwatch.", GOOD)])]
        return [
            ListEntry(partial(finding_row, finding), f"finding {finding}", finding)
            for finding in self._findings
            if self.filter.matches(
                finding.severity, finding.event, finding.hook, finding.file, finding.message
            )
        ] or [_text_entry(hint("No finding matches the filter."))]

    @on(RowList.Selected)
    def _show_details(self) -> None:
        if item := self.rows.item:
            title, page = _described(item)
            self.details.show(page, title=title, subject=self.rows.key or "")
        self.set_class(item is None, "-empty")
        self.update_keys(item is None)

    @on(RowList.Opened)
    def _open(self) -> None:
        if item := self.rows.item:
            self.app.push_screen(DetailDialog(self.state, *_described(item), item))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            self.rows.item is not None
            if action == "copy"
            else super().check_action(action, parameters)
        )

    def action_refresh(self) -> None:
        self._doctor_called = False
        super().action_refresh()

    def action_period(self, step: int) -> None:
        self._period = self._period.stepped(step)
        self.reload()

    def action_copy(self) -> None:
        item = self.rows.item
        if text := item.fix if isinstance(item, Finding) else item and item.command:
            self.copy(text)
