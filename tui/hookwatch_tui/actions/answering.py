"""The keys that answer a prompt. Each acts on the prompt that was in view when it was pressed."""

from __future__ import annotations

from collections.abc import Callable

from textual.binding import Binding

from hookwatch.live import Decision, Prompt
from hookwatch.rows import Permission
from hookwatch_tui.draw.hints import CONTROL_IS_OFF
from hookwatch_tui.draw.prompts import questions_in, request, what
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import GOOD, WARN
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.prompt_pane import PromptPane

ANSWER_KEYS = [
    Binding("a", "allow", "allow", tooltip="allow once, or approve a plan"),
    Binding("a", "answer", "answer", tooltip="answer a question"),
    Binding("A", "always", "always", tooltip="allow always: shows the client's rule first"),
    Binding("d", "deny", "deny", tooltip="deny, with a message for Claude"),
    Binding("x", "dismiss_call", "dismiss", tooltip="take a deferred call off the list"),
]


class Answering(BaseScreen[None]):
    """For a screen with a `pane`."""

    pane: PromptPane

    def whole_input_in_view(self) -> bool:
        """If not, say or do what gets the user there."""
        raise NotImplementedError

    def answered(self) -> None:
        """The daemon took the user's word."""

    def offers(self, action: str) -> bool | None:
        """Whether one of `ANSWER_KEYS` applies now; None for any other action."""
        permission = self.pane.permission
        kind = permission.kind if permission else None
        open_here = permission is not None and self.present.answerable(permission)
        suggested = permission is not None and bool(
            self.pane.prompt.suggestions if self.pane.prompt else permission.suggestions
        )
        return {
            "allow": open_here and kind != "question",
            "answer": open_here and kind == "question",
            "always": open_here and kind != "question" and suggested,
            "deny": open_here,
            "dismiss_call": kind == "deferred",
        }.get(action)

    def action_allow(self) -> None:
        if prompt := self._approvable():
            self._decide(prompt.permission, Decision("allow"), "Allowed")

    def action_always(self) -> None:
        from hookwatch_tui.dialogs.always import choose_rule

        if not (prompt := self._approvable()):
            return

        def save(index: int | None) -> None:
            if index is not None:
                self._decide(
                    prompt.permission, Decision("allow", suggestion=index), "Always allowed"
                )

        dialog = choose_rule(self.pane.heading, prompt)
        self.app.push_screen(dialog.deciding(prompt.permission), save)

    def action_answer(self) -> None:
        from hookwatch_tui.dialogs.question import QuestionDialog

        if not (prompt := self.pane.prompt):
            return

        def send(answers: dict[str, str] | None) -> None:
            if answers is not None:
                self._decide(prompt.permission, Decision("allow", answers=answers), "Answered")

        if questions := questions_in(prompt.input):
            dialog = QuestionDialog(self.pane.heading, questions)
            self.app.push_screen(dialog.deciding(prompt.permission), send)
        else:
            self.dashboard.flash(
                "This question has an unknown form; answer it in its terminal.", WARN
            )

    def action_deny(self) -> None:
        from hookwatch_tui.dialogs.text import TextDialog

        if not (permission := self.pane.permission) or not self.key_stands_alone():
            return

        def send(message: str | None) -> None:
            if message is not None:
                self._decide(
                    permission, Decision("deny", message=message.strip() or None), "Denied"
                )

        about = request(permission)
        placeholder = "Tell Claude why, or what to do instead (optional)"
        title = f"Deny {self.pane.heading}"
        dialog = TextDialog(title, about, placeholder=placeholder, verb="deny")
        self.app.push_screen(dialog.deciding(permission), send)

    def action_dismiss_call(self) -> None:
        if (permission := self.pane.permission) and self.key_is_meant(self.pane.hesitation):
            self._send(lambda: self.client.dismiss(permission.id), permission, "Dismissed")

    def say_why_not(self) -> None:
        prompt, status = self.pane.prompt, self.present.status
        if not self.present.connected:
            self.dashboard.flash("Nothing can be answered while the daemon is away.", WARN)
        elif prompt and prompt.why_not:
            self.dashboard.flash(prompt.why_not, WARN)
        elif status and not status.daemon.control:
            self.dashboard.flash(CONTROL_IS_OFF.replace("`", ""), WARN)

    def _approvable(self) -> Prompt | None:
        prompt = self.pane.prompt
        if prompt is None or not prompt.answerable:
            self.dashboard.flash("The prompt is still loading.", WARN)
            return None
        ready = self.whole_input_in_view() and self.key_is_meant(self.pane.hesitation)
        return prompt if ready else None

    def _decide(self, permission: Permission, decision: Decision, done: str) -> None:
        self._send(lambda: self.client.decide(permission.id, decision), permission, done)

    def _send(self, call: Callable[[], None], permission: Permission, done: str) -> None:
        async def send() -> None:
            await in_thread(call)
            self.dashboard.flash(f"{done} {what(permission)}: {request(permission)}", GOOD)
            self.answered()

        # The dashboard owns the job, so that closing a dialog can't hide a failure.
        self.dashboard.attempt(send)
