"""The keys that answer a prompt. Each acts on the prompt that was in view when it was pressed."""

from __future__ import annotations

from collections.abc import Callable

from textual.binding import Binding

from hookwatch.claude.plans import PLAN_MODES
from hookwatch.claude.questions import read_questions
from hookwatch.clients import traits_of
from hookwatch.labels import kind_label, request
from hookwatch.live import Decision, Prompt
from hookwatch.rows import Permission
from hookwatch_tui.actions.session_keys import SessionKeysScreen
from hookwatch_tui.draw.hints import CONTROL_IS_OFF
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import GOOD, WARN
from hookwatch_tui.widgets.jobs import run_job
from hookwatch_tui.widgets.prompt_pane import PromptPane

ANSWER_KEYS = [
    Binding("a", "allow", "allow", tooltip="allow once, or approve a plan"),
    Binding("a", "answer", "answer", tooltip="answer a question"),
    Binding("d", "deny", "deny", tooltip="deny, with a message for Claude"),
    Binding("A", "always", "always", tooltip="allow always: shows Claude Code's rule first"),
    Binding("x", "dismiss_call", "dismiss", tooltip="take a deferred call off the list"),
]


class AnsweringScreen(SessionKeysScreen):
    """A screen with a `PromptPane`, whose prompt the answer keys act on."""

    pane: PromptPane

    def whole_input_in_view(self) -> bool:
        """Whether the user has seen all of the input. If not, this leads them to the rest."""
        raise NotImplementedError

    def answered(self) -> None:
        """Called once the daemon has accepted the answer."""

    def answer_key_applies(self, action: str) -> bool | None:
        """Whether one of `ANSWER_KEYS` applies now; None for any other action."""
        permission = self.pane.permission
        kind = permission.kind if permission else None
        answerable = permission is not None and self.live.answerable(permission)
        suggested = permission is not None and bool(
            self.pane.prompt.suggestions if self.pane.prompt else permission.suggestions
        )
        session = self.live.session(permission.session_id) if permission else None
        saves_rules = session is None or traits_of(session.client).takes_edits
        return {
            "allow": answerable and kind != "question",
            "answer": answerable and kind == "question",
            "always": answerable and kind != "question" and suggested and saves_rules,
            "deny": answerable,
            "dismiss_call": kind == "deferred",
        }.get(action)

    def action_allow(self) -> None:
        from hookwatch_tui.dialogs.approvals import choose_plan_mode

        if not (prompt := self._approvable()):
            return

        def approve(index: int | None) -> None:
            if index is not None:
                decision = Decision("allow", mode=PLAN_MODES[index].name)
                self._decide(prompt.permission, decision, "Approved")

        if prompt.permission.kind == "plan":
            self.app.push_screen(choose_plan_mode(self.state, prompt.permission), approve)
        else:
            self._decide(prompt.permission, Decision("allow"), "Allowed")

    def action_always(self) -> None:
        from hookwatch_tui.dialogs.approvals import choose_rule

        if not (prompt := self._approvable()):
            return

        def save(index: int | None) -> None:
            if index is not None:
                self._decide(
                    prompt.permission, Decision("allow", suggestion=index), "Always allowed"
                )

        self.app.push_screen(choose_rule(self.state, prompt), save)

    def action_answer(self) -> None:
        from hookwatch_tui.dialogs.question import QuestionDialog

        if not (prompt := self.pane.prompt):
            return

        def send(answers: dict[str, str] | None) -> None:
            if answers is not None:
                self._decide(prompt.permission, Decision("allow", answers=answers), "Answered")

        if questions := read_questions(prompt.input):
            dialog = QuestionDialog(self.state, questions)
            self.app.push_screen(dialog.for_prompt(prompt.permission), send)
        else:
            self.flash("This question has an unknown form; answer it in its terminal.", WARN)

    def action_deny(self) -> None:
        from hookwatch_tui.dialogs.text import TextDialog

        if not (permission := self.pane.permission) or not self.key_is_not_typing():
            return

        def send(message: str | None) -> None:
            if message is not None:
                self._decide(
                    permission, Decision("deny", message=message.strip() or None), "Denied"
                )

        about = request(permission)
        placeholder = "Tell Claude why, or what to do instead (optional)"
        title = f"Deny {kind_label(permission)}"
        dialog = TextDialog(self.state, title, about, placeholder=placeholder, verb="deny")
        self.app.push_screen(dialog.for_prompt(permission), send)

    def action_dismiss_call(self) -> None:
        if (permission := self.pane.permission) and self.key_is_deliberate(self.pane.guard):
            self._send(lambda: self.client.dismiss(permission.id), permission, "Dismissed")

    def say_why_not(self) -> None:
        prompt, status = self.pane.prompt, self.live.status
        if not self.live.connected:
            self.flash("Nothing can be answered while the daemon is disconnected.", WARN)
        elif prompt and prompt.why_not:
            self.flash(prompt.why_not, WARN)
        elif status and not status.daemon.control:
            self.flash(CONTROL_IS_OFF.replace("`", ""), WARN)

    def _approvable(self) -> Prompt | None:
        prompt = self.pane.prompt
        if prompt is None or not prompt.answerable:
            self.flash("The prompt is still loading.", WARN)
            return None
        ready = self.whole_input_in_view() and self.key_is_deliberate(self.pane.guard)
        return prompt if ready else None

    def _decide(self, permission: Permission, decision: Decision, done: str) -> None:
        self._send(lambda: self.client.decide(permission.id, decision), permission, done)

    def _send(self, call: Callable[[], None], permission: Permission, done: str) -> None:
        async def send() -> None:
            await in_thread(call)
            self.flash(f"{done} {kind_label(permission)}: {request(permission)}", GOOD)
            self.answered()

        # The app owns the job, so that closing this screen can't cancel it or hide its failure.
        run_job(self.app, send)
