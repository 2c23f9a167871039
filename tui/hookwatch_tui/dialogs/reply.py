"""Write a session's next prompt, and send it."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.labels import place_name
from hookwatch.rows import Session
from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.code import markdown
from hookwatch_tui.draw.hints import hint
from hookwatch_tui.draw.lines import Line, Paragraph, wrap
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import BAD, WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.jobs import run_job

# How long to wait for a busy session to take the prompt, before saying that it is still queued.
WAIT_S = 3600


class ReplyDialog(Dialog[None]):
    """Text that was not delivered stays in `AppState.drafts`, and is back the next time."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send", "send", priority=True),
        Binding("ctrl+j,shift+enter", "new_line", "new line", priority=True),
    ]

    def __init__(self, state: AppState, session: Session) -> None:
        super().__init__(state, "Reply")
        self.session_id = session.session_id
        self._session = session
        self._box = TextArea(
            state.drafts.pop(session.session_id, ""),
            placeholder="The session's next prompt",
            compact=True,
            highlight_cursor_line=False,
        )
        self._box.cursor_blink = False

    def compose_body(self) -> ComposeResult:
        yield Canvas(self._draw_context)
        yield self._box

    def on_mount(self) -> None:
        self._box.move_cursor(self._box.document.end)
        self.set_focus(self._box)

    def _draw_context(self, width: int) -> list[Line]:
        """The end of the reply that the user is answering, and why sending would fail."""
        reply = self._session.last_reply
        lines = wrap(markdown(reply), width)[-(self.app.size.height // 4) :] if reply else []
        if obstacle := self._obstacle():
            lines += wrap([Paragraph(hint(obstacle, WARN), ("! ", WARN))], width)
        return lines

    def _obstacle(self) -> str | None:
        status, session_id = self.live.status, self._session.session_id
        if status is None or not self.live.connected:
            return "The daemon is disconnected."
        if session_id not in self.live.sessions:
            return "This session has ended."
        if not status.daemon.control or session_id not in status.reachable:
            return "Replying needs a session started after `hookwatch install --control --mod`."
        return None

    def action_new_line(self) -> None:
        self._box.insert("\n")

    def action_close(self) -> None:
        self._keep(self._box.text)
        self.finish(None)

    def action_send(self) -> None:
        if (text := self._box.text).strip() and self.is_active:
            self.flash(f"Sending to {place_name(self._session)}…", WARN)
            self.live.sending[self._session.session_id] += 1
            # The app owns the job, because the dialog closes now.
            run_job(self.app, partial(self._send, text))
            self.finish(None)

    async def _send(self, text: str) -> None:
        session_id, place = self._session.session_id, place_name(self._session)
        try:
            delivery = await in_thread(self.client.send, session_id, text, wait=WAIT_S)
        except HookwatchError as error:
            self._keep(text)
            why = f"{place}: {str(error).rstrip('.')}."
            if isinstance(error, DaemonUnavailable):
                why += " Whether the prompt arrived is unknown."
            self.flash(f"{why} Your text is kept: p reopens it.", BAD)
        else:
            if delivery.state == "delivered":
                self.flash(f"Delivered to {place}.")
            else:
                self.flash(f"The prompt for {place} is still queued.", WARN)
        finally:
            self.live.sending[session_id] -= 1

    def _keep(self, text: str) -> None:
        """An earlier send may have failed while this text was being written. Keep both."""
        drafts, key = self.state.drafts, self._session.session_id
        drafts[key] = "\n".join(filter(None, [drafts.get(key), text]))
