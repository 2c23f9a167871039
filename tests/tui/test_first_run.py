import time

import pytest

from hookwatch_cli.demo.actor import Actor
from hookwatch_cli.demo.stage import Past
from hookwatch_shims.installer import mod_state
from tests.tui.driver import dashboard

pytestmark = pytest.mark.slow


def leave_transcript(sandbox):
    actor = Actor(Past(time.time() - 86400, None), sandbox.claude, "shop", seed="1")
    actor.start("Before hookwatch")
    actor.prompt("Hello")
    actor.finish("Hi")


async def test_it_offers_to_install_and_then_to_import(sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.project)
    leave_transcript(sandbox)
    sandbox.start_daemon()
    async with dashboard(sandbox) as user:
        await user.sees("Install hookwatch?")
        assert not (sandbox.claude / "settings.json").exists()
        await user.choose("j")
        await user.sees("Import past sessions?")
        assert "hookwatch-shim" in (sandbox.claude / "settings.json").read_text()
        assert sandbox.home.control_switch.exists()
        await user.choose()
        await user.sees("Imported 1 session")
        await user.press("5")
        await user.sees("Before hookwatch")


async def test_it_offers_the_mod(sandbox):
    sandbox.start_daemon()
    async with dashboard(sandbox) as user:
        await user.sees("Install with control and the mod")
        await user.choose("j", "j")
        await user.sees("Installed.")
    assert mod_state(sandbox.home).installed


async def test_a_declined_offer_changes_nothing_and_is_not_repeated(sandbox):
    sandbox.start_daemon()
    async with dashboard(sandbox) as user:
        await user.sees("Install hookwatch?")
        await user.press("escape")
    async with dashboard(sandbox) as user:
        await user.sees("not installed", "i installs it")
        assert len(user.app.screen_stack) == 1
    assert not sandbox.claude.exists()


async def test_an_offer_never_covers_live_sessions(sandbox, session):
    leave_transcript(sandbox)
    async with dashboard(sandbox) as user:
        await user.sees("Press I to import", "● working")


async def test_a_failed_install_says_why(sandbox):
    sandbox.claude.mkdir()
    (sandbox.claude / "settings.json").write_text("{,}")
    sandbox.start_daemon()
    async with dashboard(sandbox) as user:
        await user.choose()
        await user.sees("✗", "line 1")
    assert (sandbox.claude / "settings.json").read_text() == "{,}"


async def test_it_offers_codex_where_that_is_installed(sandbox):
    codex = sandbox.user_home / ".codex"
    codex.mkdir()
    sandbox.start_daemon()
    async with dashboard(sandbox) as user:
        await user.choose("G")
        await user.sees("Watch Codex too?")
        await user.choose()
        await user.sees("Installed in Codex.", "trust")
    assert "hookwatch-shim" in (codex / "hooks.json").read_text()
    assert not sandbox.claude.exists()
