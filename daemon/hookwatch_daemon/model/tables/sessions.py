"""The `sessions` table: the session's details, and what it is doing now."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from hookwatch.claude.summary import describe_call
from hookwatch.output.text import count, one_line
from hookwatch.rows import Agent, Permission, Session, SessionState, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Call
from hookwatch_daemon.model.latest import LatestValues
from hookwatch_daemon.model.lifecycle import shows_prompt
from hookwatch_daemon.model.tables.turns import Ending, TurnState
from hookwatch_daemon.model.threads import Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK

_FROM_HOOKS = (
    *("host", "pid", "cwd", "transcript_path", "permission_mode", "model", "context_window"),
    *("version", "headless", "tmux_pane", "tmux_socket"),
)
_FROM_LINES = ("cwd", "branch", "version", "headless", "permission_mode")
_TASK_STAGES = {"pending": 0, "in_progress": 1, "completed": 2}
# The row is sent to every dashboard on each change, so it holds only this much of a message.
_MESSAGE_CHARS = 6000


class CurrentWork(NamedTuple):
    """What the session's row needs from the other tables."""

    turn: TurnState | None
    pending: Collection[Permission]
    last_wait_at: datetime
    latest_call: Call | None
    agents: Collection[Agent]
    cost_usd: float | None
    flagged_loops: list[StopLoop]


class State(NamedTuple):
    name: SessionState
    since: datetime
    activity: str | None = None


class SessionSummary:
    def __init__(self, session_id: str, threads: Threads) -> None:
        self._session_id = session_id
        self._threads = threads
        self.facts = LatestValues()
        self._folders: dict[str, tuple[datetime, str]] = {}
        self._first_prompt: tuple[datetime, str] = (MAX_TIME, "")
        self._tasks: dict[str, tuple[datetime, int, str]] = {}
        self.first_at = MAX_TIME
        self.last_at = MIN_TIME
        self.progress_at = MIN_TIME
        self._opened_at = MIN_TIME
        # When the user last looked at the session in hookwatch, opened it or typed a prompt.
        self.seen_at = MIN_TIME

    def add_hook(self, hook: s.HookFired) -> None:
        for name in _FROM_HOOKS:
            self.facts.set(name, hook.ts, getattr(hook.context, name))
        self._add_folder("project", hook.ts, hook.context.project)
        self._add_folder("cwd", hook.ts, hook.context.cwd)

    def add_description(self, signal: s.SessionDetails) -> None:
        for name in _FROM_LINES:
            self.facts.set(name, signal.ts, getattr(signal, name))
        self.facts.set("file", signal.ts, signal.transcript_path)
        self._add_folder("cwd", signal.ts, signal.cwd)

    def add_title(self, signal: s.TitleSet) -> None:
        self.facts.set(f"title {signal.rank}", signal.ts, signal.title)

    def add_prompt(self, prompt: s.PromptSubmitted) -> None:
        if prompt.automatic or prompt.agent_id is not None:
            return
        # A queued prompt's line is written long after it was typed.
        if prompt.from_hook:
            self.seen_at = max(self.seen_at, prompt.ts)
        if prompt.text and prompt.ts <= self._first_prompt[0]:
            self._first_prompt = min(self._first_prompt, (prompt.ts, one_line(prompt.text, 80)))

    def add_message(self, signal: s.PromptSubmitted | s.MessageText | s.StopAttempted) -> None:
        if signal.agent_id is not None:
            return
        # "" stands for a text that wasn't recorded, which must still replace the one before.
        match signal:
            case s.PromptSubmitted(automatic=False) | s.MessageText(role="user"):
                self.facts.set("prompt", signal.ts, _shortened(signal.text or ""))
            case s.MessageText(text=reply) | s.StopAttempted(reply=str(reply)):
                self.facts.set("reply", signal.ts, _shortened(reply or ""))

    def add_task(self, task: s.TaskChanged) -> None:
        # `pending` means created. If that signal is late, it must not undo a later status.
        ts = MIN_TIME if task.status == "pending" else task.ts
        change = ts, _TASK_STAGES.get(task.status, 3), task.status
        self._tasks[task.id] = max(change, self._tasks.get(task.id, change))

    def add_notice(self, notice: s.Notice) -> None:
        self.facts.set("note", notice.ts, notice)

    def add_compaction(self, signal: s.Compacted) -> None:
        if signal.agent_id is None:
            self.facts.set("compacted", signal.ts, signal.tokens)

    def add_todos(self, todos: s.TodosWritten) -> None:
        self.facts.set("todos", todos.ts, (todos.total, todos.done))

    def add_seen(self, seen: s.Seen) -> None:
        self.seen_at = max(self.seen_at, seen.ts)

    def add_start(self, start: s.SessionStarted) -> None:
        self._opened_at = max(self._opened_at, start.ts)
        self.seen_at = max(self.seen_at, start.ts)

    def _add_folder(self, kind: str, ts: datetime, folder: str | None) -> None:
        if folder and (ts, folder) < self._folders.get(kind, (MAX_TIME, "")):
            self._folders[kind] = ts, folder

    @property
    def folder(self) -> str | None:
        """The folder where the agent was started."""
        found = self._folders.get("project") or self._folders.get("cwd")
        return found[1] if found else None

    def row(self, work: CurrentWork, worktree_projects: dict[str, str]) -> Session:
        lifecycle, facts, folder = self._threads.lifecycle, self.facts, self.folder
        state = self._state(work)
        ending = self._current_ending(work)
        finished = ending and ending.outcome in ("completed", "failed")
        response = self._threads.main.responses.last_before(MAX_TIME)
        model, context = facts.get("model"), facts.get("compacted")
        if response and response.ts > facts.since("model"):
            model = response.model or model
        if response and response.ts > facts.since("compacted"):
            context = response.context_tokens
        titles = (
            facts.get(f"title {rank}")
            for rank in (s.USER_TITLE, s.GENERATED_TITLE, s.SUMMARY_TITLE)
        )
        replied = facts.since("reply") >= facts.since("prompt")
        created, done = self._task_counts()
        return Session(
            session_id=self._session_id,
            host=facts.get("host"),
            project=folder
            and worktree_projects.get(folder, folder.split("/.claude/worktrees/")[0]),
            cwd=facts.get("cwd"),
            branch=facts.get("branch"),
            title=next(filter(None, titles), self._first_prompt[1] or None),
            model=model,
            permission_mode=facts.get("permission_mode"),
            client_version=facts.get("version"),
            headless=facts.get("headless"),
            imported=not lifecycle.processes,
            started_at=self.first_at,
            last_activity_at=self.last_at,
            ended_at=state.since if state.name == "ended" else None,
            end_reason=lifecycle.end.reason if lifecycle.end else None,
            state=state.name,
            state_since=state.since,
            activity=state.activity,
            error=ending.error if ending and ending.outcome == "failed" else None,
            unseen=bool(state.name == "idle" and ending and finished and ending.ts > self.seen_at),
            context_tokens=context,
            context_window=facts.get("context_window"),
            tasks_created=created,
            tasks_done=done,
            cost_usd=work.cost_usd,
            client_pid=lifecycle.running.last.context.pid
            if lifecycle.running
            else facts.get("pid"),
            tmux_pane=facts.get("tmux_pane"),
            tmux_socket=facts.get("tmux_socket"),
            transcript_path=facts.get("transcript_path") or facts.get("file"),
            start_folder=folder,
            flagged_loop=work.flagged_loops[-1].outcome
            if work.flagged_loops and lifecycle.running
            else None,
            last_prompt=facts.get("prompt") or None,
            last_reply=(facts.get("reply") or None) if replied else None,
        )

    def _current_ending(self, work: CurrentWork) -> Ending | None:
        """How the last turn ended. A live session that was resumed since then starts clean."""
        ending = work.turn.ending if work.turn else None
        resumed = ending and ending.ts < self._opened_at and self._threads.lifecycle.running
        return None if resumed else ending

    def _task_counts(self) -> tuple[int | None, int | None]:
        if not self._tasks:
            return self.facts.get("todos") or (None, None)
        statuses = [status for _, _, status in self._tasks.values() if status != "deleted"]
        return len(statuses), statuses.count("completed")

    def _current_notice(self, status: s.StatusChanged | None) -> s.Notice | None:
        notice: s.Notice | None = self.facts.get("note")
        if notice is None:
            return None
        # A subagent's work doesn't show that the main thread has finished compacting or retrying.
        on_main = notice.kind in ("compacting", "retrying") and notice.agent_id is None
        moved_on = self._threads.main.last_activity() if on_main else self.progress_at
        if status and status.status != "waiting" and notice.kind != "compacting":
            moved_on = max(moved_on, status.ts)
        return notice if notice.ts >= moved_on else None

    def _state(self, work: CurrentWork) -> State:
        lifecycle = self._threads.lifecycle
        if not lifecycle.running:
            return State("ended", lifecycle.end.ts if lifecycle.end else self.last_at)
        if work.pending:
            oldest = min(work.pending, key=lambda row: (row.asked_at, row.id))
            return State("waiting", oldest.asked_at, oldest.summary)

        status = lifecycle.statuses.last_before(MAX_TIME)
        notice = self._current_notice(status)
        # Some prompts fire no PermissionRequest, and show only as a notification or a status.
        if notice and (
            notice.kind == "needs_input"
            or (notice.kind == "prompt_shown" and notice.ts > work.last_wait_at + 2 * SLACK)
        ):
            return State("waiting", notice.ts, one_line(notice.text) or "Needs input")
        if status and shows_prompt(status) and status.ts > max(self.progress_at, work.last_wait_at):
            return State("waiting", status.ts, one_line(status.waiting_for).capitalize() or None)

        turn = work.turn
        idle_at = status.ts if status and status.status in ("idle", "shell") else MIN_TIME
        compacting = notice and notice.kind == "compacting" and notice.ts > idle_at
        if turn and not turn.ending:
            activity = "Compacting" if compacting else _activity(work, notice)
            return State("working", max(turn.started_at, work.last_wait_at), activity)
        if notice and compacting:
            return State("working", notice.ts, "Compacting")
        agents = [
            one for one in work.agents if self._threads[one.agent_id].last_activity() > idle_at
        ]
        if agents:
            since = max(min(agent.started_at for agent in agents), work.last_wait_at)
            return State("working", since, f"{count(len(agents), 'subagent')} in the background")
        started_at = lifecycle.running.first.ts
        # After `/clear`, only the status file shows that a subagent is still in a long call.
        busy = status and status.status == "busy" and status.ts < started_at
        if busy and turn is None and not self.facts.get("headless"):
            return State("working", started_at, "Busy in the background")
        ending = self._current_ending(work)
        since = max(started_at, self._opened_at, ending.ts if ending else MIN_TIME)
        return State("idle", since, one_line(ending.error) or None if ending else None)


def _shortened(text: str) -> str:
    """Keep the end too, which is where a reply usually asks something."""
    half = _MESSAGE_CHARS // 2
    return text if len(text) <= _MESSAGE_CHARS else f"{text[:half]}\n\n[…]\n\n{text[-half:]}"


def _activity(work: CurrentWork, notice: s.Notice | None) -> str:
    if notice and notice.kind == "retrying":
        return one_line(f"Retrying after {notice.text or 'an API error'}")
    if call := work.latest_call:
        return describe_call(call.name, call.input)
    return "Thinking"
