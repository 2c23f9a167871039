"""A pending prompt in full. It alone knows whether the person has had it all in view."""

from __future__ import annotations

from hookwatch.errors import HookwatchError
from hookwatch.live import Prompt
from hookwatch.rows import Permission
from hookwatch_tui.draw.hints import LOADING
from hookwatch_tui.draw.lines import BLANK, Page, prose
from hookwatch_tui.draw.prompts import input_page, prompt_page, tool_label, what
from hookwatch_tui.draw.sessions import project_name
from hookwatch_tui.keyboard import KeyGuard
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import BAD
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.reader import Reader


class PromptPane(Reader):
    def __init__(self, surface: BaseScreen[None], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._surface = surface
        self._fetched_for: object = None
        self.permission: Permission | None = None
        # As the daemon gave it, unmasked, and as it is now on the screen.
        self.prompt: Prompt | None = None
        self.hesitation = KeyGuard()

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
        present = self._surface.present
        control = present.status is not None and present.status.daemon.control
        wanted = (permission, present.answerable(permission), control, present.connected)
        if wanted == self._fetched_for:
            return
        if self.permission is None or self.permission.id != permission.id:
            self.show(LOADING, title=self._title(permission), subject=permission.id)
        self._fetched_for, self.permission, self.prompt = wanted, permission, None
        self.add_class("-prompt")
        self._surface.attempt(lambda: self._fetch(permission, wanted), replaces="prompt")

    async def _fetch(self, permission: Permission, wanted: object) -> None:
        try:
            prompt = await in_thread(self._surface.client.prompt, permission.id)
            page = await in_thread(prompt_page, prompt)
        except HookwatchError as error:
            prompt = None
            recorded = await in_thread(input_page, permission, permission.input)
            page = [*prose(str(error), BAD, ("✗ ", BAD)), BLANK, *recorded]
        if wanted == self._fetched_for:
            self.show(page, title=self._title(permission), subject=permission.id)
            self.prompt = prompt
            self.hesitation.restart()
            self.call_after_refresh(self.hesitation.restart)

    def _title(self, permission: Permission) -> str:
        session = self._surface.present.session(permission.session_id)
        name = tool_label(permission.tool_name) if permission.kind == "permission" else ""
        parts = [name or what(permission), "subagent" if permission.agent_id else None]
        if session:
            parts += [project_name(session), session.title]
        return " · ".join(filter(None, parts))
