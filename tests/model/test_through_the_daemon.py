"""Recordings and cases through the real shim, files and daemon."""

import json
import os
import shutil
import subprocess
import time
from bisect import bisect_right

import pytest

from tests.support.mock_api import bash, call
from tests.support.real_client import CLAUDE, CLIENT_VERSION, RealClient
from tests.support.recordings import DATA, case_timeline, expected, from_ms, timeline, unix_ms
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

CASES = DATA / "cases"
TOKENS = (
    "select count(*), sum(input_tokens), sum(output_tokens), round(sum(cost_usd), 8) from usage"
)


@pytest.fixture
def client(sandbox):
    sandbox.run("install", "--client-version", CLIENT_VERSION)
    return sandbox.start_daemon()


def rows(client, query):
    return [tuple(row) for row in client.sql(query)]


class Player:
    """Acts a timeline out as fast as it can, and moves the times in its files to match."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._recorded, self._played = [], []
        self._environments = {}
        self.processes = {}

    def play(self, steps):
        for step in steps:
            time.sleep(0.003)
            self._recorded.append(step["t_ms"])
            self._played.append(time.time() * 1000)
            getattr(self, f"_{step['kind']}")(step)

    def _now_for(self, t_ms):
        index = bisect_right(self._recorded, t_ms)
        if index in (0, len(self._recorded)):
            near = min(index, len(self._recorded) - 1)
            return self._played[near] + t_ms - self._recorded[near]
        (a, b), (x, y) = self._recorded[index - 1 : index + 1], self._played[index - 1 : index + 1]
        return x + (y - x) * (t_ms - a) / (b - a)

    def _pid(self, step):
        if step["pid"] not in self.processes:
            self.processes[step["pid"]] = self._sandbox.fake_client()
        return self.processes[step["pid"]].pid

    def _path(self, name):
        path = self._sandbox.claude / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _launch(self, step):
        self._environments[step["pid"]] = step["env"]

    def _exit(self, step):
        self.processes[step["pid"]].kill()
        self.processes[step["pid"]].wait()

    def _hook(self, step):
        payload = json.dumps(step["payload"]).replace(
            "/home/dev/.claude", str(self._sandbox.claude)
        )
        env = self._environments.get(step["pid"], {}) | {"CLAUDE_PID": str(self._pid(step))}
        shim = self._sandbox.home.root / "bin" / "hookwatch-shim"
        subprocess.run([shim], input=payload.encode(), env=self._sandbox.env | env, check=True)

    def _transcript(self, step):
        line = step["line"]
        for holder, key in ((line, "timestamp"), (line.get("call", {}), "at")):
            if key in holder:
                holder[key] = from_ms(self._now_for(unix_ms(holder[key]))).isoformat()
        if "startTime" in line:
            line["startTime"] = self._now_for(line["startTime"])
        with self._path(step["file"]).open("a") as file:
            file.write(json.dumps(line) + "\n")

    def _file(self, step):
        self._path(step["file"]).write_text(json.dumps(step["content"]))

    def _move(self, step):
        os.rename(self._path(step["file"]), self._path(step["to"]))

    def _status(self, step):
        path, content = self._path(f"sessions/{self._pid(step)}.json"), step["content"]
        if content and "statusUpdatedAt" in content:
            moved = {
                "pid": self._pid(step),
                "statusUpdatedAt": self._now_for(content["statusUpdatedAt"]),
            }
            path.write_text(json.dumps(content | moved))

    def _user(self, step):
        pass


@pytest.mark.parametrize(
    "name",
    [
        "headless-resume-continue-fork",
        "headless-stop-cap-json",
        "headless-signal-sigkill",
        "headless-worktree-tool-default",
        "interactive-parallel-bash",
        "interactive-two-bg-subagents",
    ],
)
def test_recording(sandbox, client, name):
    Player(sandbox).play(timeline(name))
    expect = expected(name)
    states = "select distinct state from sessions"
    wait_for(lambda: rows(client, states) == [(expect["final_state"],)], "the final state")
    outcomes = dict(rows(client, "select tool_use_id, outcome from tool_calls"))
    assert expect.get("tool_calls", {}).items() <= outcomes.items()
    assert dict(rows(client, "select tool_use_id, outcome from permissions")) == {
        prompt["tool_use_id"]: prompt["outcome"] for prompt in expect.get("prompts", [])
    }
    capped = [(expect["stop_blocks"], "capped")] if expect.get("cap_hit") else []
    assert rows(client, "select blocks, outcome from stop_loops") == capped
    if "tokens" in expect:
        totals = (
            "sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens)"
        )
        assert rows(client, f"select {totals} from usage") == [tuple(expect["tokens"].values())]


def test_state_clear_and_kill(sandbox, client):
    player = Player(sandbox)
    player.play(case_timeline("state-clear-and-kill"))
    assert [row.session_id[0] for row in client.status().sessions] == ["c", "b"]
    player.processes[4202].kill()
    wait_for(lambda: [row.session_id[0] for row in client.status().sessions] == ["b"], "the end")
    assert client.status().pending == []


def test_state_permission_refused(sandbox, client):
    player, steps = Player(sandbox), case_timeline("state-permission-refused")
    player.play(steps[:-2])
    assert [row.summary for row in client.status().pending] == ["Bash: make seed"]
    player.play(steps[-2:])
    assert rows(client, "select state, outcome from sessions, permissions") == [("idle", "denied")]


def test_state_permission_out_of_order(sandbox, client):
    player, seen = Player(sandbox), []
    for step in case_timeline("state-permission-out-of-order"):
        player.play([step])
        status = client.status()
        seen.append((status.sessions[0].state, [row.summary for row in status.pending]))
    waiting = ("waiting", ["Bash: make seed"])
    assert seen[2:] == [waiting, waiting, waiting, ("working", []), ("idle", []), ("idle", [])]


@pytest.mark.parametrize("files", ["played", "copied with their old times"])
def test_stop_loops(sandbox, client, files):
    steps = case_timeline("stop-loops")
    if files != "played":
        shutil.copytree(CASES / "stop-loops" / "projects", sandbox.claude / "projects")
        steps = [step for step in steps if step["kind"] == "hook"]
    Player(sandbox).play(steps)
    query = "select session_id[1], blocks, stuck, outcome from stop_loops order by started_at"
    assert rows(client, query) == [
        ("a", 5, True, "passed"),
        ("b", 5, False, "passed"),
        *[("c", 1, False, "passed")] * 3,
    ]
    assert rows(client, "select outcome from turns") == [("completed",)] * 5


@pytest.mark.parametrize("restart", [False, True])
def test_transcript_partial_tail(sandbox, client, restart):
    case, session = CASES / "transcript-partial-tail", "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa"
    path = sandbox.claude / "projects" / "-home-dev-shop" / f"{session}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes((case / "first.part").read_bytes())
    start = {"session_id": session, "hook_event_name": "SessionStart", "transcript_path": str(path)}
    sandbox.spool(start, pid=sandbox.fake_client().pid)
    query = "select count(*), sum(output_tokens), (select count(*) from damaged_lines) from usage"
    assert rows(client, query) == [(1, 10, 0)]
    if restart:
        sandbox.run("daemon", "stop")
        client = sandbox.start_daemon()
    with path.open("ab") as file:
        file.write((case / "second.part").read_bytes())
    assert rows(client, query) == [(2, 30, 0)]


@pytest.mark.parametrize(
    ("case", "totals"),
    [
        ("usage-cache-and-advisor", (4, 58000, 5000, 1.299)),
        ("usage-copied-history", (3, 700, 70, 0.00315)),
        ("usage-streamed-lines", (2, 30, 450, 0.00714)),
        ("usage-subagent-files", (4, 1500, 150, 0.00675)),
    ],
)
def test_usage_outlives_its_transcripts(sandbox, case, totals):
    projects = shutil.copytree(CASES / case / "projects", sandbox.claude / "projects")
    client = sandbox.start_daemon()
    for _ in range(2):
        list(client.import_history([projects]))
        assert rows(client, TOKENS) == [totals]
        assert client.status().sessions == []
        shutil.rmtree(projects)
        projects.mkdir()


@pytest.mark.real_client
def test_approving_in_the_terminal_clears_the_prompt_while_the_tool_runs(sandbox, client):
    with RealClient(sandbox, bash("sleep 5 && touch x")) as claude:
        terminal = claude.open()
        terminal.submit("Go")
        (prompt,) = wait_for(lambda: client.status().pending, "the prompt")
        assert prompt.summary == "Bash: sleep 5 && touch x"
        terminal.answer("enter")

        wait_for(lambda: not client.status().pending, "the prompt to clear")
        assert not (sandbox.project / "x").exists()
        query = "select state, tool_calls.outcome from sessions, tool_calls"
        assert rows(client, query) == [("working", "running")]

        wait_for(lambda: rows(client, query) == [("idle", "ok")], "the turn to end")
        assert (sandbox.project / "x").exists()
        assert rows(client, "select outcome, decided_by from permissions") == [("allowed", "user")]


@pytest.mark.real_client
def test_hooks_that_exit_2_are_named_with_the_real_client(sandbox, client):
    gate = "echo No touching >&2; exit 2"
    nag = "grep -q 'stop_hook_active\":true' || { echo Again >&2; exit 2; }"
    helper = call("Agent", description="Look", prompt="SUBTASK", run_in_background=False)
    with RealClient(sandbox, bash("touch x"), helper) as claude:
        claude.add_hook("PreToolUse", gate, matcher="Bash")
        claude.add_hook("Stop", nag)
        claude.add_hook("SubagentStop", nag)
        claude.run("Go")
    assert rows(client, "select event, command, outcome, output from hook_runs order by ts") == [
        ("PreToolUse", gate, "blocked", "No touching"),
        ("SubagentStop", nag, "blocked", "Again"),
        ("Stop", nag, "blocked", "Again"),
        ("Stop", nag, "success", None),
    ]
    loops = rows(client, "select blocks, hooks, last_reason, outcome from stop_loops")
    assert loops == [(1, [nag], "Again", "passed")] * 2
    assert rows(client, "select client_version, headless from sessions") == [(CLIENT_VERSION, True)]


@pytest.mark.real_client
def test_a_deferred_calls_resume_command_runs_it(sandbox, client):
    answer = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "defer"}}
    with RealClient(sandbox, bash("ls")) as claude:
        claude.add_hook("PreToolUse", f"test -e go || echo '{json.dumps(answer)}'")
        claude.run("Go")
        (deferred,) = client.status().pending
        (sandbox.project / "go").touch()
        (sandbox.bin / "claude").symlink_to(CLAUDE)
        resume = ["sh", "-c", deferred.resume_command]
        child = sandbox.spawn(resume, env=claude.env, cwd=sandbox.root, stdin=subprocess.DEVNULL)
        assert child.wait(timeout=120) == 0
    query = "select kind, permissions.outcome, tool_calls.outcome from permissions, tool_calls"
    assert rows(client, query) == [("deferred", "allowed", "ok")]
