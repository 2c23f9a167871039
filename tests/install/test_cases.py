"""The install and shim cases of tests/data/cases, each as its expect.md says."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from hookwatch.claude.version import parse_version
from hookwatch.home.paths import Home
from hookwatch_shims import installer
from hookwatch_shims.installer.program import python_shim
from tests.support.shims import CASES

BAD_JSON = CASES / "install-bad-json"
CLIENTS = json.loads((CASES / "install-event-set/clients.json").read_bytes())


def run_hook(sandbox, command, stdin, env=None):
    done = subprocess.run(
        ["sh", "-c", command], input=stdin, env=env or sandbox.env, cwd="/", capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_user_hooks_are_kept(user):
    original = (CASES / "install-keeps-user-hooks/settings.json").read_bytes()
    user.write(original)
    before, their_handlers = user.json(), user.handlers(ours=False)
    user.install()

    assert user.handlers(ours=False) == their_handlers
    assert len(their_handlers) == 4
    assert [*{**user.json(), "hooks": 0}.items()] == [*{**before, "hooks": 0}.items()]
    assert "Prüfung ✓".encode() in user.bytes()
    assert len(user.events()) == len(set(user.events())) == 32
    assert user.json()["hooks"]["WorktreeCreate"] == before["hooks"]["WorktreeCreate"]

    installed, inode = user.bytes(), user.path.stat().st_ino
    assert user.install().lines[0].startswith("Already installed")
    assert (user.bytes(), user.path.stat().st_ino) == (installed, inode)
    user.uninstall()
    assert user.bytes() == original


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("trailing-comma", "line 7: invalid JSON: a trailing comma"),
        ("comment", "line 2: invalid JSON: a comment"),
        ("cut-short", "line 5: invalid JSON: the file is cut short"),
        ("list-root", "line 1: settings must be a JSON object, but this is a list"),
    ],
)
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_bad_json_is_named_and_left_alone(sandbox, user, command, name, fault):
    user.write(original := (BAD_JSON / f"{name}.json").read_bytes())
    done = sandbox.run(command, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{user.path}, {fault}" in done.stderr
    assert user.bytes() == original
    assert not sandbox.home.root.exists()


@pytest.mark.parametrize("name", ["bom-crlf", "slashes-in-string"])
def test_valid_json_that_looks_odd_is_kept(user, name):
    user.write(original := (BAD_JSON / f"{name}.json").read_bytes())
    user.install()
    assert user.json() == {**json.loads(original), "hooks": user.json()["hooks"]}
    assert user.bytes().startswith(original.rstrip()[:-1].rstrip())
    assert user.bytes().count(b"\r\n") == (name == "bom-crlf") * user.bytes().count(b"\n")
    user.uninstall()
    assert user.bytes() == original


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: str(client["version"]))
def test_events_follow_the_client_version(user, client):
    user.write(b"{}")
    report = user.install(client_version=parse_version(client["version"] or ""))
    assert set(client["must"]) <= set(user.events())
    assert not set(client["never"]) & set(user.events())
    assert all(name in "".join(report.lines) for name in client["never"])
    assert all(
        [*group] == ["hooks"] for groups in user.json()["hooks"].values() for group in groups
    )
    assert all(handler["timeout"] <= 10 for _, handler in user.handlers(ours=True))


@pytest.mark.parametrize("install_first", [True, False])
def test_stale_duplicates_are_replaced_or_removed(sandbox, user, install_first):
    text = (CASES / "install-stale-duplicates/settings.json").read_text()
    for mark, gone in (("@@OLD1@@", "old"), ("@@OLD2@@", "Pat's old")):
        command = installer.hook_command(Home(sandbox.root / gone))
        run_hook(sandbox, command, b"")
        text = text.replace(mark, json.dumps(command)[1:-1])
    user.write(text.encode())
    (found,) = installer.installations(sandbox.home, sandbox.project)
    assert (len(found.current), len(found.foreign)) == (0, 3)
    chime = {"hooks": [{"type": "command", "command": "/home/dev/bin/chime.sh"}]}

    if install_first:
        user.install()
        commands = [handler["command"] for _, handler in user.handlers(ours=True)]
        assert commands == [installer.hook_command(sandbox.home)] * len(set(user.events()))
        assert user.json()["hooks"]["Stop"][0] == chime
    user.uninstall()
    assert user.json() == {"hooks": {"Stop": [chime]}}


@pytest.mark.slow
@pytest.mark.parametrize("fallback", [False, True])
def test_awkward_paths(sandbox, fallback):
    def rooted(name):
        text = (CASES / "install-awkward-paths" / name).read_text()
        return text.replace("/home/dev/", f"{sandbox.root}/")

    sandbox.env |= {name: value for name, value in json.loads(rooted("env.json")).items() if value}
    user_home, claude = Path(sandbox.env["HOME"]), Path(sandbox.env["CLAUDE_CONFIG_DIR"])
    earlier = claude / "projects/-home-dev-shop/bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb.jsonl"
    earlier.parent.mkdir(parents=True)
    line = {"type": "user", "uuid": "u1", "sessionId": earlier.stem, "cwd": "/home/dev/shop"}
    line |= {"timestamp": "2026-08-01T10:00:00Z", "message": {"role": "user", "content": "Hello"}}
    earlier.write_text(json.dumps(line) + "\n")

    assert "hookwatch import" in sandbox.run("install").stderr
    assert not (user_home / ".claude").exists()
    if fallback:
        Home(user_home / ".local/share/hookwatch").shim.write_bytes(python_shim())
    (group,) = json.loads((claude / "settings.json").read_bytes())["hooks"]["SessionStart"]
    run_hook(
        sandbox, group["hooks"][0]["command"], rooted("payload.json").encode(), {"PATH": "/bin"}
    )

    assert sandbox.sql("select event from events") == [{"event": "SessionStart"}]
    status = json.loads(sandbox.run("daemon", "status", "--json").stdout)
    assert len(os.fsencode(status["socket"])) <= 103
    sandbox.run("import")
    assert sandbox.sql("select text from messages") == [{"text": "Hello"}]
    sandbox.run("uninstall", "--purge")
    assert not Path(status["socket"]).exists()


@pytest.mark.slow
@pytest.mark.parametrize("fallback", [False, True])
def test_a_running_daemon_stores_the_shim_cases(sandbox, user, fallback):
    """tests/shim has the rest of these cases: stdin left open or in pieces, and no daemon."""
    user.install()
    if fallback:
        sandbox.home.shim.write_bytes(python_shim())
    sandbox.start_daemon()
    sent = (CASES / "shim-silent/payloads.jsonl").read_bytes().splitlines()
    sent.append((CASES / "shim-stdin/small.json").read_bytes())
    sent.append(
        (CASES / "shim-stdin/large.json").read_bytes().replace(b"@@PAD@@", b"A" * 3_000_000)
    )
    for stdin in (b"", *sent):
        run_hook(sandbox, installer.hook_command(sandbox.home), stdin)

    rows = sandbox.sql("select payload::varchar as payload from events order by id")
    assert [json.loads(row["payload"]) for row in rows] == [json.loads(stdin) for stdin in sent]
    sessions = sandbox.sql("select session_id from sessions")
    assert sessions == [{"session_id": json.loads(sent[0])["session_id"]}]
