"""The process that owns the demo's folder. It prints the folder, and plays until stdin closes."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from hookwatch.client import Client, connect
from hookwatch.errors import HookwatchError
from hookwatch.home.launch import start_daemon, stop_daemon
from hookwatch.home.paths import Home, claude_folder, codex_folder
from hookwatch_cli.demo import user_variables
from hookwatch_cli.demo.actor import CLIENT_VERSION, Actor
from hookwatch_cli.demo.codex import write_codex_session
from hookwatch_cli.demo.history import write_history
from hookwatch_cli.demo.inbox import Inbox
from hookwatch_cli.demo.scenes import OPENING_LOOPS, OPENING_PROMPTS, SCENES, Scene
from hookwatch_cli.demo.stage import Closing, Json, Past, RealTime
from hookwatch_cli.demo.user_hooks import USER_HOOKS
from hookwatch_cli.demo.work import do_chore

_SESSION_AGE_S = 600
_LONGEST_CHORE_S = 120
_OPENING_TIMEOUT_S = 30


def main() -> None:
    closing = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: closing.set())
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="hookwatch-demo-"))).resolve()
        os.environ.update(user_variables(folder))
        home = Home.locate()
        _set_up_user(folder, home)
        write_history(claude_folder(), home.spool, time.time())
        write_codex_session(codex_folder(), Past(time.time() - 200, home.spool))
        threads = [_prepare_scene(scene, home, closing) for scene in SCENES]

        cleanup.callback(_close, home, closing, threads)
        start_daemon(home)
        for thread in threads:
            thread.start()
        client = connect(home=home.root, start=False)
        for _ in client.import_history():
            pass
        deadline = time.monotonic() + _OPENING_TIMEOUT_S
        while not _is_ready(client) and time.monotonic() < deadline:
            if _should_stop(closing, 0.05):
                return
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), os.fsencode(folder) + b"\n")
        while not _should_stop(closing, 0.5):
            pass


def _set_up_user(folder: Path, home: Home) -> None:
    """Give the demo's user some hooks of their own, and install hookwatch with the mod."""
    scripts = claude_folder() / "hooks"
    scripts.mkdir(parents=True)
    (folder / "project").mkdir()
    hooks: dict[str, list[Json]] = {}
    for hook in USER_HOOKS:
        (scripts / hook.script).write_text("#!/bin/sh\n# The demo only pretends to run this.\n")
        (scripts / hook.script).chmod(0o700)
        handler = {"type": "command", "command": hook.command, "timeout": hook.timeout_s}
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        hooks.setdefault(hook.event, []).append({**matcher, "hooks": [handler]})
    # A matcher that never fires, for the doctor to find.
    never_run = {"type": "command", "command": USER_HOOKS[0].command}
    hooks["PreToolUse"].append({"matcher": "Bash(npm publish:*)", "hooks": [never_run]})
    settings = orjson.dumps({"hooks": hooks}, option=orjson.OPT_INDENT_2)
    (claude_folder() / "settings.json").write_bytes(settings)

    home.create()
    home.config.write_text("[alerts]\ndesktop = false\n")
    install = ["install", "--control", "--mod", "--client-version", CLIENT_VERSION]
    installed = subprocess.run(
        [sys.executable, "-P", "-m", "hookwatch_cli", *install],
        cwd=folder / "project",
        # With no PATH, install can't find and run a real `claude` to validate the mod.
        env=os.environ | {"PATH": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if installed.returncode:
        raise HookwatchError(installed.stderr.strip())


def _prepare_scene(scene: Scene, home: Home, closing: threading.Event) -> threading.Thread:
    """Play the scene up to its `yield` in simulated time. Return a thread that plays the rest."""
    now = time.time()
    stage = Past(now - _SESSION_AGE_S, home.spool)
    actor = Actor(
        stage,
        claude_folder(),
        scene.project,
        seed=scene.title,
        branch=scene.branch,
        model=scene.model,
        headless=scene.headless,
    )
    actor.start(scene.title)
    # Earlier turns, so that the session has a history.
    while not scene.headless and stage.now() < now - scene.lead_in_s - _LONGEST_CHORE_S:
        do_chore(actor, asking=actor.random.random() < 0.4)
        stage.pause(min(actor.random.uniform(20, 150), now - scene.lead_in_s - stage.now()))
    stage.pause(now - scene.lead_in_s - stage.now())
    turn = scene.script(actor)
    next(turn)
    return threading.Thread(target=_play, args=(scene, actor, turn, home, closing))


def _play(
    scene: Scene, actor: Actor, turn: Iterator[None], home: Home, closing: threading.Event
) -> None:
    actor.stage = RealTime(home, closing)
    inbox = Inbox(connect(home=home.root, start=False), actor.session_id)
    with suppress(Closing):
        while True:
            for _ in turn:
                pass
            if scene.headless:
                break
            _rest(actor, inbox, scene.rest_s)
            turn = scene.script(actor)
    actor.stage.exit()


def _rest(actor: Actor, inbox: Inbox, seconds: float) -> None:
    """Stay idle between two turns, but answer any prompt that the user sends."""
    until = actor.stage.now() + seconds
    while actor.stage.now() < until:
        if text := inbox.take():
            actor.prompt(text)
            actor.finish("Your prompt arrived. This session is scripted, so I can't act on it.")
            until = actor.stage.now() + seconds
        actor.stage.pause(0.2)


def _is_ready(client: Client) -> bool:
    status = client.status()
    return len(status.answerable) >= OPENING_PROMPTS and len(status.loops) >= OPENING_LOOPS


def _should_stop(closing: threading.Event, wait_s: float) -> bool:
    return bool(select.select([sys.stdin], [], [], wait_s)[0]) or closing.is_set()


def _close(home: Home, closing: threading.Event, threads: list[threading.Thread]) -> None:
    closing.set()
    # This also releases the waiting shims, and keeps them from starting another daemon.
    stop_daemon(home)
    for thread in threads:
        if thread.is_alive():
            thread.join()
    if home.socket.parent != home.root:
        home.socket.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        main()
    except (HookwatchError, OSError) as error:
        sys.exit(str(error))
