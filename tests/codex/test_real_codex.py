"""The real Codex, with the installed shim and a daemon."""

import pytest

from tests.support.mock_codex_api import patch, say, shell
from tests.support.real_codex import RealCodex
from tests.support.sandbox import wait_for
from tests.support.terminal import kill_tree

pytestmark = pytest.mark.real_client

DIALOG = "Would you like to run"
TOKENS = "select count(*), sum(input_tokens + cache_read_tokens), sum(output_tokens) from usage"


@pytest.fixture
def codex(sandbox):
    with RealCodex(sandbox) as running:
        sandbox.run("install", "--client", "codex", "--control")
        running.trust_hooks()
        yield running


@pytest.fixture
def client(sandbox, codex):
    return sandbox.start_daemon()


def rows(client, query):
    return [tuple(row) for row in client.sql(query)]


def billed(codex):
    usages = codex.api.billed
    totals = (sum(usage[f"{kind}_tokens"] for usage in usages) for kind in ("input", "output"))
    return [(len(usages), *totals)]


def test_runs_are_recorded_and_import_gives_the_same(sandbox, codex, client):
    codex.add_hook("PreToolUse", 'grep -q SECRET && { echo "Not that" >&2; exit 2; }; true')
    codex.trust_hooks()
    codex.api.replies += [shell("ls"), shell("exit 3"), patch("*** Add File: b.txt\n+hi")]
    codex.api.replies += [shell("echo SECRET"), say("Built.")]
    codex.run("Build")
    ((session,),) = rows(client, "select session_id from sessions")
    codex.run("fork", session, "Forked")
    codex.run("-c", "model_auto_compact_token_limit=100", "resume", session, "Compacted")

    def check():
        wait_for(lambda: rows(client, TOKENS) == billed(codex), "every response")
        assert rows(client, "select tool_name, outcome from tool_calls order by started_at") == [
            ("Bash", "ok"),
            ("Bash", "failed"),
            ("apply_patch", "ok"),
            ("Bash", "denied"),
        ]
        assert rows(client, "select prompt, outcome from turns order by started_at") == [
            (prompt, "completed") for prompt in ("Build", "Forked", "Compacted")
        ]
        sessions = "select client, state, cost_usd > 0, project from sessions"
        assert rows(client, sessions) == [("codex", "ended", True, str(sandbox.project))] * 2

    check()
    assert rows(client, "select distinct client from events") == [("codex",)]
    sandbox.run("uninstall", "--purge")
    assert b"hookwatch" not in codex.hooks_file.read_bytes()
    assert "Imported 2 sessions" in sandbox.run("import").stdout
    check()


def test_a_loop_without_a_cap_is_broken_at_the_limit(sandbox, codex, client):
    sandbox.write_config("[loops]\nmax_blocks = 10\n[alerts]\ndesktop = false\n")
    codex.add_hook("Stop", 'echo "Tests fail" >&2; exit 2')
    codex.trust_hooks()
    codex.run("Go")
    loops = "select outcome, cap, last_reason, blocks >= 10, cost_usd > 0 from stop_loops"
    assert rows(client, loops) == [("broken", None, "Tests fail", True, True)]


def test_the_dialog_shows_with_control_on_and_a_killed_codex_ends(sandbox, codex, client):
    codex.api.replies += [shell("touch made", ask=True)]
    inherited = {"CLAUDE_PID": str(sandbox.fake_client().pid), "CLAUDE_CODE_ENTRYPOINT": "cli"}
    terminal = codex.open("Go", env=inherited)
    terminal.wait_for(DIALOG)
    (pending,) = client.status().pending
    assert client.status().answerable == []
    refused = sandbox.run("allow", pending.id, check=False)
    assert "HOOKWATCH_ASK=300 codex --no-daemon" in refused.stderr

    kill_tree(terminal.process)
    wait_for(lambda: not client.status().sessions, "the session's end")
    assert rows(client, "select outcome from permissions") == [("abandoned",)]


def test_prompts_are_answered_from_hookwatch_under_hookwatch_ask(sandbox, codex, client):
    codex.api.replies += [shell("touch yes", ask=True), shell("touch no", ask=True), say("Over.")]
    terminal = codex.open("Go", env={"HOOKWATCH_ASK": "300"})
    (first,) = wait_for(lambda: client.status().answerable, "the first hold", timeout=60)
    sandbox.run("allow", first)
    (second,) = wait_for(lambda: set(client.status().answerable) - {first}, timeout=60)
    sandbox.run("deny", second, "-m", "Not now")
    terminal.wait_for("Over.")

    assert [(sandbox.project / name).exists() for name in ("yes", "no")] == [True, False]
    assert rows(client, "select outcome, decided_by from permissions order by asked_at") == [
        ("allowed", "hookwatch"),
        ("denied", "hookwatch"),
    ]


def test_the_shared_server_lends_no_pane_and_holds_no_prompt(sandbox, codex, client):
    server = codex.start_server({"TMUX_PANE": "%1", "HOOKWATCH_ASK": "300"})
    codex.api.replies += [shell("touch made", ask=True)]
    codex.open("Go", env={"TMUX_PANE": "%2"}, shared=True).wait_for(DIALOG)
    (session,) = client.status().sessions
    assert (session.state, session.tmux_pane, session.client_pid) == ("waiting", None, server.pid)
    assert "HOOKWATCH_ASK is ignored" in sandbox.run("status").stderr

    kill_tree(server)
    wait_for(lambda: not client.status().sessions, "the session's end")
