import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from hookwatch.home.config import Privacy
from hookwatch_daemon.adapters.claude.transcript_gate import TranscriptGate
from hookwatch_daemon.privacy import Forgotten, Policy
from hookwatch_daemon.privacy.forgotten import digest

NOW = datetime(2026, 5, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


def is_excluded(entry, folder):
    return Policy(Privacy(exclude=(str(entry),))).scrub_for("s", NOW, str(folder)) is None


@pytest.mark.parametrize(
    ("entry", "folder", "expected"),
    [
        ("/w/acme", "/w/acme", True),
        ("/w/acme/", "/w/acme/src/deep", True),
        ("/w//acme/.", "/w/other/../acme/", True),
        ("/w/acme", "/w/acme/.claude/worktrees/fix", True),
        ("/w/acme", "/w/acme-public", False),
        ("/w/acme", "/w", False),
        ("/w/acme/**", "/w/acme", True),
        ("/w/*-secret", "/w/a-secret/src", True),
        ("/w/*-secret", "/w/a/b-secret", False),
        ("/w/**/vault", "/w/a/b/vault/x", True),
        ("**/vault", "/vault", True),
        ("*vault*", "/w/my-vault-2/src", True),
        ("**/vault", "/w/vaults", False),
        ("/w/[old] acme", "/w/[old] acme/src", True),
        ("/w/caf\u00e9", "/w/cafe\u0301", True),
        ("/", "/w", True),
        ("/w/acme", "/w/acme/\0", True),
        ("/w/acme", "/w/acme" + "/a" * 100_000, True),
        ("/w/**/a/**/a/**/a/**/b", "/w" + "/a" * 1000, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_folder_belongs_to_an_excluded_project(entry, folder, expected):
    assert is_excluded(entry, folder) is expected


def test_the_home_and_links_are_followed_both_ways(sandbox):
    link = sandbox.user_home / "links" / "store"
    link.parent.mkdir()
    link.symlink_to(sandbox.project)
    assert is_excluded("~/shop", sandbox.project / "src")
    assert is_excluded("~/shop", link / "src")
    assert is_excluded("~/links/store", sandbox.project)
    assert is_excluded("~/links/*", sandbox.project)
    assert not is_excluded("~/links/store", sandbox.user_home)


def test_a_worktree_elsewhere_belongs_to_its_repository(sandbox):
    tree = sandbox.root / "elsewhere"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for step in (["init"], ["commit", "--allow-empty", "-m", "."], ["worktree", "add", tree]):
        subprocess.run([*git, *step], cwd=sandbox.project, check=True, capture_output=True)
    assert is_excluded("~/shop", tree / "src")
    assert is_excluded("~/shop/vault", tree / "vault")
    assert not is_excluded("~/shop/vault", tree / "src")


def test_a_session_takes_its_projects_exclusion_wherever_it_goes():
    policy = Policy(Privacy(exclude=("/acme",)))
    recorded = [bool(policy.scrub_for("s", NOW, cwd)) for cwd in ("/acme", "/tmp", None)]
    assert recorded == [False, False, False]


def test_a_visitor_is_not_recorded_while_it_is_there():
    policy = Policy(Privacy(exclude=("/acme",)))
    path = ("/shop", "/acme", None, "/shop", None)
    assert [bool(policy.scrub_for("s", NOW, cwd)) for cwd in path] == [1, 0, 0, 1, 1]


def test_metadata_only_keeps_ids_codes_and_numbers():
    policy = Policy(Privacy(metadata_only=("/acme",)))
    assert policy.scrub_for("a", NOW, "/shop").text("words") == "words"
    scrub = policy.scrub_for("b", NOW, "/acme")
    kept = {"hook_event_name": "StopFailure", "error": "rate_limit", "duration_ms": 3}
    payload = kept | {"prompt": "x", "new_field": "x", "reason": "x", "tool_input": {"model": "x"}}
    value, text = scrub.payload(payload, json.dumps(payload).encode())
    assert value == json.loads(text) == kept
    spawned = {"tool_name": "Agent", "tool_response": {"agentId": "a1", "prompt": "x"}}
    assert scrub.payload(spawned, b"")[0]["tool_response"] == {"agentId": "a1"}
    assert scrub.payload(spawned | {"tool_name": "Bash"}, b"")[0] == {"tool_name": "Bash"}
    assert scrub.payload("not JSON", b'"not JSON"') == (None, b"null")
    assert (scrub.text("x"), scrub.data({"a": "x"})) == (None, None)


def test_what_is_forgotten_stays_out_up_to_its_time():
    sessions = {digest("gone"): float("inf"), digest("pruned"): NOW.timestamp()}
    policy = Policy(Privacy(), Forgotten(sessions, {digest("/acme"): NOW.timestamp()}))
    assert not policy.scrub_for("gone", NOW + HOUR, "/shop")
    assert not policy.scrub_for("pruned", NOW - HOUR, "/shop")
    assert policy.scrub_for("pruned", NOW + HOUR, "/shop")
    assert not policy.scrub_for("never imported", NOW - HOUR, "/acme/src")
    assert policy.scrub_for("new", NOW + HOUR, "/acme")


@pytest.mark.parametrize(("cwd", "expected"), [("/w/acme", False), ("/w/acme-public", True)])
def test_lines_with_no_folder_follow_their_transcripts_project(tmp_path, cwd, expected):
    first = {"type": "queue-operation", "sessionId": "s", "content": "the prompt"}
    folder = tmp_path / cwd.replace("/", "-")
    folder.mkdir()
    (folder / "s.jsonl").write_text(f"{json.dumps(first)}\nbroken\n{json.dumps({'cwd': cwd})}\n")
    (folder / "titles.jsonl").write_text("{}\n")
    for name in ("s.jsonl", "s/subagents/agent-1.meta.json", "titles.jsonl"):
        gate = TranscriptGate(Policy(Privacy(exclude=("/w/acme",))), str(folder / name))
        assert bool(gate.scrub_for({})) is bool(gate.scrub_for(first)) is expected


def test_the_folders_name_is_the_last_resort(tmp_path):
    policy = Policy(Privacy(exclude=("/w/acme",)))
    assert not TranscriptGate(policy, f"{tmp_path}/-w-acme-src/a.jsonl").scrub_for({})
    assert TranscriptGate(policy, f"{tmp_path}/-w-shop/b.jsonl").scrub_for({})
