"""The `sessions` table: a session's details. Its state comes from session_state.py."""

from __future__ import annotations

from datetime import datetime
from operator import attrgetter

from hookwatch.clients import CLAUDE_CODE
from hookwatch.output.text import one_line
from hookwatch.rows import Session
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.latest import LatestValues
from hookwatch_daemon.model.tables.messages import Messages
from hookwatch_daemon.model.tables.session_state import CurrentWork, SessionStates
from hookwatch_daemon.model.tables.worktrees import Worktrees
from hookwatch_daemon.model.threads import Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME

_FROM_HOOKS = (
    *("host", "pid", "cwd", "transcript_path", "permission_mode", "model", "context_window"),
    *("version", "headless", "tmux_pane", "tmux_socket", "client"),
)
_FROM_DETAILS = (
    *("cwd", "branch", "version", "headless", "permission_mode"),
    *("background", "attach_command", "team", "teammate", "client", "context_window"),
)
_TASK_STAGES = {"pending": 0, "in_progress": 1, "completed": 2}
# The row is sent to every dashboard on each change, so it holds only this much of a message.
_MESSAGE_CHARS = 6000


class SessionSummary:
    def __init__(self, session_id: str, threads: Threads, states: SessionStates) -> None:
        self._session_id = session_id
        self._states = states
        self._threads = threads
        self.facts = LatestValues()
        self._folders: dict[str, tuple[datetime, str]] = {}
        # The first prompt by the hook events (True) and by the transcript (False).
        self._first_prompts: dict[bool, s.PromptSubmitted] = {}
        self._tasks: dict[str, tuple[datetime, int, str]] = {}
        # Titles that count only once their message is found in this session.
        self._titles: list[s.TitleSet] = []

    def add_hook(self, hook: s.HookFired) -> None:
        for name in _FROM_HOOKS:
            self.facts.set(name, hook.ts, getattr(hook.context, name))
        self._add_folder("project", hook.ts, hook.context.project)
        self._add_folder("cwd", hook.ts, hook.context.cwd)

    def add_description(self, signal: s.SessionDetails) -> None:
        for name in _FROM_DETAILS:
            self.facts.set(name, signal.ts, getattr(signal, name))
        self.facts.set("file", signal.ts, signal.transcript_path)
        self._add_folder("cwd", signal.ts, signal.cwd)

    def add_title(self, signal: s.TitleSet) -> None:
        if signal.message_id:
            self._titles.append(signal)
        else:
            self.facts.set(f"title {signal.rank}", signal.ts, signal.title)

    def add_prompt(self, prompt: s.PromptSubmitted) -> None:
        if prompt.text and not prompt.automatic and prompt.agent_id is None:
            known = self._first_prompts.get(prompt.from_hook, prompt)
            self._first_prompts[prompt.from_hook] = min(known, prompt, key=_prompt_order)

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

    def add_compaction(self, signal: s.Compacted) -> None:
        if signal.agent_id is None:
            self.facts.set("compacted", signal.ts, signal.tokens)

    def add_todos(self, todos: s.TodosWritten) -> None:
        self.facts.set("todos", todos.ts, (todos.total, todos.done))

    def add_link(self, link: s.AgentLinked) -> None:
        self.facts.set("team", link.ts, link.team)

    def add_repository(self, found: s.RepositoryFound) -> None:
        self.facts.set("repository", found.ts, found.repository)
        self.facts.set("worktree", found.ts, found.worktree)

    def _add_folder(self, kind: str, ts: datetime, folder: str | None) -> None:
        if folder and (ts, folder) < self._folders.get(kind, (MAX_TIME, "")):
            self._folders[kind] = ts, folder

    @property
    def folder(self) -> str | None:
        """The folder where the agent was started."""
        found = self._folders.get("project") or self._folders.get("cwd")
        return found[1] if found else None

    def row(
        self, work: CurrentWork, cost_usd: float | None, worktrees: Worktrees, messages: Messages
    ) -> Session:
        lifecycle, facts, folder = self._threads.lifecycle, self.facts, self.folder
        state, flagged = self._states.state(work), self._states.flagged_loops(work)
        response = self._threads.main.responses.last_before(MAX_TIME)
        model, context = facts.get("model"), facts.get("compacted")
        if response and response.ts > facts.since("model"):
            model = response.model or model
        if response and response.ts > facts.since("compacted"):
            context = response.context_tokens
        replied = facts.since("reply") >= facts.since("prompt")
        attachable = lifecycle.running and facts.get("background")
        created, done = self._task_counts()
        hooks = (process.last for process in lifecycle.processes.values())
        last_hook = (
            lifecycle.running.last
            if lifecycle.running
            else max(hooks, key=attrgetter("ts", "id"), default=None)
        )
        return Session(
            session_id=self._session_id,
            client=facts.get("client") or CLAUDE_CODE,
            host=facts.get("host"),
            machine_id=last_hook.machine_id if last_hook else None,
            pid_namespace=last_hook.pid_namespace if last_hook else None,
            project=facts.get("repository") or worktrees.projects.get(folder or "", folder),
            cwd=facts.get("cwd"),
            branch=facts.get("branch"),
            title=self._title(messages),
            model=model,
            permission_mode=facts.get("permission_mode"),
            client_version=facts.get("version"),
            headless=facts.get("headless"),
            imported=not lifecycle.processes,
            started_at=self._states.first_at,
            last_activity_at=self._states.last_at,
            ended_at=state.since if state.name == "ended" else None,
            end_reason=lifecycle.end.reason if lifecycle.end else None,
            state=state.name,
            state_since=state.since,
            activity=state.activity,
            error=state.error,
            unseen=state.unseen,
            context_tokens=context,
            context_window=facts.get("context_window"),
            tasks_created=created,
            tasks_done=done,
            cost_usd=cost_usd,
            client_pid=lifecycle.running.last.context.pid
            if lifecycle.running
            else facts.get("pid"),
            tmux_pane=facts.get("tmux_pane"),
            tmux_socket=facts.get("tmux_socket"),
            transcript_path=facts.get("transcript_path") or facts.get("file"),
            start_folder=folder,
            worktree=worktrees.current.name if worktrees.current else facts.get("worktree"),
            background=bool(facts.get("background")),
            attach_command=facts.get("attach_command") if attachable else None,
            background_shells=state.shells,
            team=facts.get("team"),
            teammate=facts.get("teammate"),
            flagged_loop=flagged[-1].outcome if flagged else None,
            last_prompt=facts.get("prompt") or None,
            last_reply=(facts.get("reply") or None) if replied else None,
        )

    def _title(self, messages: Messages) -> str | None:
        for title in self._titles:
            if title.message_id in messages.ids:
                self.facts.set(f"title {title.rank}", title.ts, title.title)
        ranks = s.USER_TITLE, s.GENERATED_TITLE, s.SUMMARY_TITLE
        titles = (self.facts.get(f"title {rank}") for rank in ranks)
        return next(filter(None, titles), None) or self._first_prompt()

    def _first_prompt(self) -> str | None:
        """A hook event has the prompt as typed: `/goal green`, where its line has `Goal set`."""
        typed = self._first_prompts.get(True)
        first = min(self._first_prompts.values(), key=_prompt_order, default=None)
        if first and typed and typed.prompt_id and typed.prompt_id == first.prompt_id:
            first = typed
        return one_line(first.text, 80) or None if first else None

    def _task_counts(self) -> tuple[int | None, int | None]:
        if not self._tasks:
            return self.facts.get("todos") or (None, None)
        statuses = [status for _, _, status in self._tasks.values() if status != "deleted"]
        return len(statuses), statuses.count("completed")


def _prompt_order(prompt: s.PromptSubmitted) -> tuple[datetime, str]:
    return prompt.ts, prompt.text or ""


def _shortened(text: str) -> str:
    """Keep the end too, which is where a reply usually asks something."""
    half = _MESSAGE_CHARS // 2
    return text if len(text) <= _MESSAGE_CHARS else f"{text[:half]}\n\n[…]\n\n{text[-half:]}"
