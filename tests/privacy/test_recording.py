"""What reaches the home, through a real daemon."""

import json
import os
import stat

import pytest

from tests.privacy.fakes import TOKENS, pem
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow


def test_no_secret_reaches_the_home(sandbox, history):
    sandbox.write_config("[privacy]\npatterns = ['ACME-[0-9]+']")
    sandbox.start_daemon()
    others = ["DB_PASSWORD=hunter2hunter2", "https://me:swordfish9@db/", "ACME-31337"]
    text = "\n".join(["ordinaryword", *(token for _, token in TOKENS), *pem(), *others])
    history.session("live", "/w/shop", text)
    history.transcript("imported", "/w/shop", text)
    sandbox.spool(b"not JSON: " + text.encode())
    sandbox.spool(json.dumps({"session_id": "cut", "prompt": text}).encode()[:-1])
    sandbox.run("import")
    assert history.sessions() == ["imported", "live"]
    assert history.rows("SELECT count(*) FROM events WHERE payload LIKE '%[redacted:jwt]%'") == [
        (7,)
    ]
    secrets = [token[-16:] for _, token in TOKENS] + pem()[1:-1]
    words = ["ordinaryword", "hunter2", "swordfish", "31337", *secrets]
    assert history.traces(*words) == ["ordinaryword"]


def test_an_excluded_project_leaves_nothing(sandbox, history):
    acme = sandbox.user_home / "acmecorp"
    sandbox.write_config('[privacy]\nexclude = ["~/acmecorp/"]')
    sandbox.start_daemon()
    history.session("hidden-live", acme / "src", "hiddenword")
    history.hook("hidden-live", "/tmp", "UserPromptSubmit", prompt="hiddenword")
    env = {"CLAUDE_PROJECT_DIR": str(acme)}
    history.hook("hidden-away", "/tmp", "UserPromptSubmit", prompt="hiddenword", env=env)
    path = history.transcript("hidden-old", acme, "hiddenword")
    with path.open("a") as file:
        file.write("a damaged line\n")
    agents = path.with_suffix("") / "subagents"
    agents.mkdir(parents=True)
    (agents / "agent-1.meta.json").write_text('{"agentType": "x", "description": "hiddenword"}')
    line = {"type": "user", "sessionId": "hidden-old", "cwd": "/tmp", "agentId": "1", "uuid": "u"}
    line |= {"timestamp": "2026-01-01T00:00:00Z", "message": {"content": "hiddenword"}}
    (agents / "agent-1.jsonl").write_text(json.dumps(line) + "\n")
    title = {"type": "custom-title", "sessionId": "hidden-title", "customTitle": "hiddenword"}
    path.with_name("hidden-title.jsonl").write_text(json.dumps(title) + "\n")
    history.session("shown", "/w/shop", "shownword")
    sandbox.run("import", agents, check=False)
    sandbox.run("import", check=False)
    assert history.sessions() == ["shown"]
    assert history.traces("hidden", "acmecorp", "shownword") == ["shownword"]


def test_metadata_only_keeps_states_counts_and_costs(sandbox, history):
    sandbox.write_config('[privacy]\nmetadata_only = ["/w/acme"]')
    sandbox.start_daemon()
    history.session("bare", "/w/acme", "hiddenword")
    history.session("full", "/w/shop", "shownword")
    history.transcript("imported", "/w/acme", "hiddenword")
    sandbox.run("import")
    for facts in (
        "state, end_reason, model, cost_usd FROM sessions",
        "event, tool_name FROM events",
        "outcome, cost_usd FROM turns",
        "tool_name, outcome, duration_ms FROM tool_calls",
        "kind, tool_name, outcome FROM permissions",
        "input_tokens, output_tokens, cost_usd FROM usage",
    ):
        bare, full = (
            history.rows(f"SELECT {facts} WHERE session_id = '{session}' ORDER BY ALL")
            for session in ("bare", "full")
        )
        assert bare == full != []
    assert history.traces("hiddenword", "shownword") == ["shownword"]


def test_a_mistake_in_the_config_records_nothing_until_it_is_mended(sandbox, history):
    client = sandbox.start_daemon()
    sandbox.write_config('[privacy]\nexclued = ["/w/acme"]')
    history.hooks("hidden", "/w/acme", "hiddenword")
    history.hooks("shown", "/w/shop", "shownword")
    (problem,) = wait_for(lambda: client.health().problems, "the mistake to be noticed")
    assert "privacy.exclued" in problem.message
    sandbox.write_config('[privacy]\nexclude = ["/w/acme"]')
    wait_for(lambda: not client.health().problems, "the mended config to be read")
    assert history.traces("hiddenword", "shownword") == ["shownword"]


def test_every_file_is_private_whatever_the_umask(sandbox, history):
    umask = os.umask(0)
    try:
        sandbox.run("install", "--control", "--client-version", "2.1.358")
        sandbox.start_daemon()
        sandbox.run("import", history.transcript("old", "/w/shop", "word").parent)
        sandbox.run("forget", "old", "--yes")
    finally:
        os.umask(umask)
    paths = [sandbox.home.root, *sandbox.home.root.rglob("*")]
    assert sandbox.home.database in paths
    assert [path for path in paths if stat.S_IMODE(path.lstat().st_mode) & 0o077] == []
