"""The pane that shows a pending prompt in full, and tracks when it became readable."""

from __future__ import annotations

from rich.cells import cell_len
from textual import events

from hookwatch.errors import HookwatchError
from hookwatch.labels import kind_label, place_name
from hookwatch.live import Prompt
from hookwatch.rows import Permission
from hookwatch_tui.draw.hints import LOADING
from hookwatch_tui.draw.lines import BLANK, Page, prose
from hookwatch_tui.draw.prompts import input_page, prompt_page
from hookwatch_tui.keyboard import KeyGuard
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import ACCENT, BAD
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
        self._last_height = 0

    def on_resize(self, event: events.Resize) -> None:
        # If the pane has grown, lines may have appeared just as the user pressed a key.
        if self._last_height < min(self.size.height, self.line_count):
            self.guard.restart()
        self._last_height = self.size.height

    def show_other(self, page: Page, title: str, subject: str) -> None:
        self.permission = self.prompt = self._fetched_for = None
        self.remove_class("-prompt")
        self.show(page, title=title, subject=subject)

    def show_prompt(self, permission: Permission) -> None:
        live = self._owner.live
        control = live.status is not None and live.status.daemon.control
        session = live.session(permission.session_id)
        # The branch comes from the transcript, so it can become known after the prompt.
        asker = (place_name(session), self._asker(permission)) if session else None
        wanted = (permission, live.answerable(permission), control, live.connected, asker)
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
            self.show(
                [*self._asker(permission), *page],
                title=self._title(permission),
                subject=permission.id,
            )
            self.prompt = prompt
            self.guard.restart()
            self.call_after_refresh(self.guard.restart)

    def _title(self, permission: Permission) -> str:
        """The session comes first, because a title that doesn't fit is cut at its end."""
        session = self._owner.live.session(permission.session_id)
        parts = [kind_label(permission), "subagent" if permission.agent_id else None]
        if session:
            client = self._owner.live.client_name(session)
            parts = [place_name(session), client, *parts, session.title]
        return " · ".join(filter(None, parts))

    def _asker(self, permission: Permission) -> Page:
        """The project and branch in full, if the title has no room for them and the tool."""
        session = self._owner.live.session(permission.session_id)
        asker = f"{place_name(session)} · {kind_label(permission)}" if session else ""
        width = self.size.width or self.app.size.width - self.styles.gutter.width
        return prose(asker, ACCENT) if cell_len(asker) + 4 > width else []
