"""The keys that act on a session, on whichever screen it is selected."""

from __future__ import annotations

from datetime import datetime

from textual.binding import Binding

from hookwatch.labels import is_unseen
from hookwatch.resume import resume_argv, resume_command
from hookwatch.rows import Session
from hookwatch_tui.messages import OpenEvents
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.jobs import run_job

# One key, labelled by what it will do with the selected session.
JUMP_KEYS = [
    Binding("t", "jump('tmux')", "tmux", tooltip="jump to the session's tmux pane"),
    Binding("t", "jump('resume')", "resume", tooltip="resume an ended session in a new window"),
    Binding("t", "jump('attach')", "attach", tooltip="attach a background one in a new window"),
]
REPLY = Binding("p", "reply", "reply", tooltip="send the session its next prompt")
CHANGES = Binding("v", "changes", "changes", tooltip="view the changed files and their diff")
GIT_DIFF = Binding("D", "git_diff", "git diff", tooltip="run git diff in the session's folder")
EVENTS = Binding("e", "session_events", "events", tooltip="show the session's events")
RESUME = Binding("c", "copy_resume", "copy resume", tooltip="copy the command that resumes it")


class SessionKeysScreen(BaseScreen[None]):
    def selected_session(self) -> Session | None:
        return None

    def selected_moment(self) -> datetime | None:
        """The time of the selected step, on a screen that shows single turns."""
        return None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action not in ("jump", "reply", "changes", "git_diff", "session_events", "copy_resume"):
            return True
        if (session := self.selected_session()) is None:
            return False
        if action == "copy_resume":
            return bool(resume_argv(session))
        if action == "jump":
            live = "attach" if session.background else "tmux"
            return parameters == ("resume" if session.state == "ended" else live,)
        # A draft stays within reach even if its session has ended.
        return (
            action != "reply" or session.state != "ended" or session.session_id in self.state.drafts
        )

    def mark_seen(self, *sessions: Session) -> None:
        async def run() -> None:
            for session in filter(is_unseen, sessions):
                await in_thread(self.client.mark_seen, session.session_id)

        run_job(self.app, run)

    def action_jump(self, _label: str) -> None:
        from hookwatch.tmux.jump import jump_to
        from hookwatch.tmux.server import in_popup

        async def run(session: Session) -> None:
            jump = await in_thread(jump_to, session, local=self.state.machine is not None)
            if is_unseen(session):
                await in_thread(self.client.mark_seen, session.session_id)
            if jump.arrived and in_popup():
                # The popup would cover the pane that the user asked for.
                self.app.exit()
            self.flash(jump.message)

        if (session := self.selected_session()) and self.key_is_not_typing():
            run_job(self.app, lambda: run(session))

    def action_reply(self) -> None:
        from hookwatch_tui.dialogs.reply import ReplyDialog

        if (session := self.selected_session()) and self.key_is_not_typing():
            self.app.push_screen(ReplyDialog(self.state, session))

    def action_changes(self) -> None:
        from hookwatch_tui.dialogs.changes import ChangesDialog

        if session := self.selected_session():
            dialog = ChangesDialog(self.state, session, self.selected_moment())
            self.app.push_screen(dialog, lambda wanted: self._git_diff(session) if wanted else None)

    def action_git_diff(self) -> None:
        if session := self.selected_session():
            self._git_diff(session)

    def _git_diff(self, session: Session) -> None:
        from hookwatch_tui.actions.git_diff import show_git_diff

        async def run() -> None:
            show_git_diff(self.app, session, local=self.state.machine is not None)

        run_job(self.app, run)

    def action_session_events(self) -> None:
        if session := self.selected_session():
            self.app.post_message(OpenEvents(session.session_id))

    def action_copy_resume(self) -> None:
        if session := self.selected_session():
            self.copy(resume_command(session))
