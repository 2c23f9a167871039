"""The user's own hooks, ranked by the time that they cost, and the doctor's findings."""

from __future__ import annotations

from functools import partial
from typing import ClassVar, TypeAlias

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, one_line
from hookwatch.reports.hooks import NO_TRACE, HookQueries, HookShare
from hookwatch_doctor.findings import Finding
from hookwatch_tui.dialogs.choice import ChoiceDialog
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.dialogs.hook_runs import HookRunsDialog
from hookwatch_tui.draw.hints import hint
from hookwatch_tui.draw.hooks import HOOKS, finding_page, finding_row, hook_page, hook_row
from hookwatch_tui.draw.lines import Line, Page, Paragraph, prose, wrap
from hookwatch_tui.screens.tab_screen import PERIOD_KEYS, TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.hook_profile import RankedHook
from hookwatch_tui.state.local_machine import ConfiguredHook
from hookwatch_tui.state.periods import Period
from hookwatch_tui.state.queries import fetch_sql
from hookwatch_tui.theme import BAD, BOLD, GOOD, WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.reader import Reader
from hookwatch_tui.widgets.row_list import ListEntry, RowList, note, section, spacer

Item: TypeAlias = RankedHook | Finding


def _described(item: Item) -> tuple[str, Page]:
    if isinstance(item, Finding):
        return f"{item.severity.title()} · {item.rule}", finding_page(item)
    return f"{item.event or 'A'} hook", hook_page(item)


class HooksScreen(TabScreen):
    TAB = "hooks"
    ABOUT = (
        "Your own hooks, by how long each kept the agent waiting. `~` marks an estimate. "
        "Below is what `hookwatch doctor` finds in this folder; `r` asks again."
    )
    RELOAD_S = 5.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "offer_mod", "install mod", tooltip="time every run of a hook"),
        Binding("p", "by_project", "by project", tooltip="a row for each project, or for all"),
        *PERIOD_KEYS,
        Binding("c", "copy", "copy", tooltip="copy the hook's command, or the finding's fix"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._period = Period()
        self._hooks: list[RankedHook] = []
        self._queries = HookQueries()
        self._share: HookShare | None = None
        self._by_project = False
        # None until it has been checked, and for a daemon on another machine.
        self._has_mod: bool | None = None
        self._configured: list[ConfiguredHook] = []
        self._findings: list[Finding] | None = None
        self._doctor_error: str | None = None
        self._doctor_called = False
        self.rows = RowList[Item]()
        self.details = Reader(id="hook")

    def compose_body(self) -> ComposeResult:
        yield Canvas(self._draw_summary, id="summary")
        yield self.rows
        yield self.details

    async def load(self) -> None:
        queries = HookQueries(self._period.start)
        if machine := self.state.machine:
            queries = await in_thread(machine.name_hooks, self.client, queries)
        ranking = queries.ranking(by_project=self._by_project)
        self._hooks = await fetch_sql(self.client, RankedHook, ranking, {})
        (self._share,) = await fetch_sql(self.client, HookShare, queries.share(), {})
        self._queries = queries
        if not self._doctor_called:
            self._doctor_called = True
            self.run_job(self._call_doctor, replaces="doctor")

    async def _call_doctor(self) -> None:
        if (machine := self.state.machine) is not None:
            try:
                self._configured = await in_thread(machine.hooks)
                self._has_mod = await in_thread(machine.has_mod)
                self.populate()
                self.redraw()
                self._findings = await in_thread(machine.diagnose, self.client)
                self._doctor_error = None
            except HookwatchError as error:
                self._doctor_error = str(error)
            self.populate()

    def populate(self) -> None:
        findings = "" if self._findings is None else count(len(self._findings), "finding")
        self.rows.show(
            [
                section("Your hooks", f"{self._period}{', by project' * self._by_project}"),
                *self._hook_entries(),
                spacer(),
                section("Doctor", findings),
                *self._finding_entries(),
            ]
        )
        self._show_details()

    def _draw_summary(self, width: int) -> list[Line]:
        page = prose(str(self._share), BOLD) if self._share and self._share.hook_ms else []
        if self._has_mod is False:
            page.append(Paragraph(hint("`m` installs the mod, which times every run of a hook.")))
        return wrap(page, width)

    def _hook_entries(self) -> list[ListEntry[Item]]:
        never_seen = dict.fromkeys(
            (hook.event, hook.command)
            for hook in self._configured
            if not any(
                hook.event == ranked.event and hook.is_recorded_as(ranked.command)
                for ranked in self._hooks
            )
        )
        hooks = [*self._hooks, *(RankedHook(event, command) for event, command in never_seen)]
        entries: list[ListEntry[Item]] = [
            ListEntry(
                partial(hook_row, hook, by_project=self._by_project),
                f"hook {hook.event} {hook.command or hook.candidates} {hook.project}",
                hook,
            )
            for hook in hooks
            if self.filter.matches(hook.event, hook.command, hook.project, hook.last_failure)
        ]
        if entries:
            return [ListEntry(HOOKS.header), *entries]
        if hooks:
            return self._note(hint("No hook matches the filter."))
        if not self.loaded:
            return self._note(self.until_loaded[0].body)
        return self._note(hint("No runs were recorded. `+` looks further back."))

    def _finding_entries(self) -> list[ListEntry[Item]]:
        if self.state.machine is None:
            advice = "The settings are on the daemon's machine: run `hookwatch doctor` there."
            return self._note(hint(advice))
        if self._doctor_error:
            return self._note([(one_line(self._doctor_error), BAD)])
        if self._findings is None:
            return self._note(hint("Checking…"))
        if not self._findings:
            return self._note([("✓ Nothing is wrong with your hooks or with hookwatch.", GOOD)])
        return [
            ListEntry(partial(finding_row, finding), f"finding {finding}", finding)
            for finding in self._findings
            if self.filter.matches(
                finding.severity, finding.event, finding.hook, finding.file, finding.message
            )
        ] or self._note(hint("No finding matches the filter."))

    def _note(self, text: Line) -> list[ListEntry[Item]]:
        return note(text, self.app.size.width)

    @on(RowList.Selected)
    def _show_details(self) -> None:
        if item := self.rows.item:
            title, page = _described(item)
            self.details.show(page, title=title, subject=self.rows.key or "")
        self.set_class(item is None, "-empty")
        self.update_keys(item is None, self._has_mod)

    @on(RowList.Opened)
    def _open(self) -> None:
        if isinstance(item := self.rows.item, RankedHook):
            self.app.push_screen(HookRunsDialog(self.state, self._queries, item))
        elif item:
            self.app.push_screen(DetailDialog(self.state, *_described(item), item))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "copy":
                return self.rows.item is not None
            case "offer_mod":
                return self._has_mod is False
        return super().check_action(action, parameters)

    def action_by_project(self) -> None:
        self._by_project = not self._by_project
        self.reload()

    def action_offer_mod(self) -> None:
        if (machine := self.state.machine) is None:
            return

        async def install() -> None:
            warnings = await in_thread(machine.install, mod=True)
            self.state.installed = True
            done = "The mod is installed. It traces the sessions that you start from now on."
            self.flash(" ".join(warnings) or done, WARN if warnings else GOOD)
            self.action_refresh()

        def chosen(index: int | None) -> None:
            if index == 0:
                self.run_job(install)

        about = prose(
            f"{NO_TRACE} The mod is a small Claude Code plugin that records each run's time, exit "
            "code and output. Your hooks get the same input and work as before."
        )
        undo = Paragraph(hint("`hookwatch install --no-mod` removes it."))
        choices = [[*prose("Install", BOLD), undo], prose("Not now", BOLD)]
        self.app.push_screen(ChoiceDialog(self.state, "Install the mod?", about, choices), chosen)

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
