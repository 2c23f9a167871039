"""The pane that shows a pending prompt in full, and tracks when it became readable."""

from __future__ import annotations

from hookwatch.errors import HookwatchError
from hookwatch.live import Prompt
from hookwatch.rows import Permission
from hookwatch_tui.draw.hints import LOADING
from hookwatch_tui.draw.lines import BLANK, Page, prose
from hookwatch_tui.draw.prompts import input_page, kind_label, prompt_page, tool_label
from hookwatch_tui.draw.sessions import project_name
from hookwatch_tui.keyboard import KeyGuard
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import BAD
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.reader import Reader


class PromptPane(Reader):
    def __init__(self, screen: BaseScreen[None], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._owner = screen
        self._fetched_for: object = None
        self.permission: Permission | None = None
        # The unmasked prompt that is on the screen. None while it is being fetched.
        self.prompt: Prompt | None = None
        self.guard = KeyGuard()

    @property
    def heading(self) -> str:
        return self._title(self.permission) if self.permission else ""

    @property
    def loading_prompt(self) -> bool:
        return self._page is LOADING or not self.line_count

    def show_other(self, page: Page, title: str, subject: str) -> None:
        self.permission = self.prompt = self._fetched_for = None
        self.remove_class("-prompt")
        self.show(page, title=title, subject=subject)

    def show_prompt(self, permission: Permission) -> None:
        live = self._owner.live
        control = live.status is not None and live.status.daemon.control
        wanted = (permission, live.answerable(permission), control, live.connected)
        if wanted == self._fetched_for:
            return
        if self.permission is None or self.permission.id != permission.id:
            self.show(LOADING, title=self._title(permission), subject=permission.id)
        self._fetched_for, self.permission, self.prompt = wanted, permission, None
        self.add_class("-prompt")
        self._owner.run_job(lambda: self._fetch(permission, wanted), replaces="prompt")

    async def _fetch(self, permission: Permission, wanted: object) -> None:
        try:
            prompt = await in_thread(self._owner.client.prompt, permission.id)
            page = await in_thread(prompt_page, prompt)
        except HookwatchError as error:
            prompt = None
            recorded = await in_thread(input_page, permission, permission.input)
            page = [*prose(str(error), BAD, ("✗ ", BAD)), BLANK, *recorded]
        if wanted == self._fetched_for:
            self.show(page, title=self._title(permission), subject=permission.id)
            self.prompt = prompt
            self.guard.restart()
            self.call_after_refresh(self.guard.restart)

    def _title(self, permission: Permission) -> str:
        session = self._owner.live.session(permission.session_id)
        name = tool_label(permission.tool_name) if permission.kind == "permission" else ""
        parts = [name or kind_label(permission), "subagent" if permission.agent_id else None]
        if session:
            parts += [project_name(session), session.title]
        return " · ".join(filter(None, parts))
