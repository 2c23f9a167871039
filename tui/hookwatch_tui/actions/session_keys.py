"""What the keys that act on a session do, on whichever screen it is selected."""

from __future__ import annotations

from hookwatch.rows import Session
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.jobs import run_job


def mark_seen(screen: BaseScreen[None], *sessions: Session) -> None:
    async def run() -> None:
        for session in sessions:
            if session.unseen:
                await in_thread(screen.client.mark_seen, session.session_id)

    run_job(screen.app, run)


def jump(screen: BaseScreen[None], session: Session) -> None:
    from hookwatch_tui.actions import tmux

    async def run() -> None:
        screen.flash(await in_thread(tmux.jump, session, local=screen.state.machine is not None))
        mark_seen(screen, session)

    run_job(screen.app, run)
