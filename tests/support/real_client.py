"""Claude Code itself, from the `claude-agent-sdk` wheel, in a sandbox against a scripted API.

    with RealClient(sandbox, bash("touch x")) as claude:       # arguments as for MockApi
        claude.add_hook("Stop", "exit 0")
        witness = claude.add_witness(["PreToolUse", "Stop"])   # an independent recorder

        result = claude.run("Go", "--allowedTools", "Bash")    # headless; the parsed result
        assert result["session_id"] == witness.payloads()[0]["session_id"]

        claude.api.script(bash("touch y"))
        terminal = claude.open()                               # interactive, ready for a prompt
        terminal.submit("Again")
        terminal.answer("enter")                               # Yes; "escape" is No
        terminal.quit()

`claude.start(...)` is `run` without waiting; `claude.finish(child)` then gives the result.
"""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tests.support.mock_api import MockApi
from tests.support.sandbox import wait_for
from tests.support.terminal import Terminal, kill_tree

_BUNDLED = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
# scripts/check_claude_version.py sets these to test another version.
CLAUDE = Path(os.environ.get("HOOKWATCH_TEST_CLAUDE", _BUNDLED))
CLIENT_VERSION = os.environ.get("HOOKWATCH_TEST_CLAUDE_VERSION", "2.1.358")
MODEL = "claude-sonnet-4-6"
PERMISSION_DIALOG = "Do you want to"


class RealClient:
    def __init__(self, sandbox, *replies, **lanes):
        self.sandbox = sandbox
        self.api = MockApi(*replies, **lanes)
        self.env = {
            "CLAUDE_CODE_TMPDIR": sandbox.env["TMPDIR"],
            "ANTHROPIC_BASE_URL": self.api.url,
            "ANTHROPIC_AUTH_TOKEN": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        self._children = []
        self._terminals = []

    def add_hook(self, event, command, *, matcher=None, file=None, **handler):
        """Append a command hook to a settings file, by default the project's."""
        file = file or self.sandbox.project / ".claude" / "settings.json"
        settings = json.loads(file.read_bytes()) if file.exists() else {}
        group = {"hooks": [{"type": "command", "command": command, **handler}]}
        if matcher is not None:
            group["matcher"] = matcher
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings, indent=2))

    def add_witness(self, events, file=None):
        witness = Witness(Path(tempfile.mkdtemp(dir=self.sandbox.root, prefix="witness")))
        for event in events:
            self.add_hook(event, witness.command, file=file)
        return witness

    def run(self, prompt, *args, check=True, **options):
        return self.finish(self.start(prompt, *args, **options), check=check)

    def start(self, prompt, *args, env=None, **options):
        child = self.sandbox.spawn(
            client_argv("-p", prompt, "--output-format", "json", *args),
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self._children.append(child)
        return child

    def finish(self, child, *, check=True):
        """The client's result object, plus its `exit_code` and `stderr`."""
        stdout, stderr = child.communicate(timeout=180)
        assert not check or child.returncode == 0, stdout + stderr
        return json.loads(stdout or "{}") | {"exit_code": child.returncode, "stderr": stderr}

    def open(self, *args, env=None, cwd=None, **size):
        cwd = cwd or self.sandbox.project
        self.skip_first_run_dialogs(cwd)
        terminal = ClientTerminal(
            self.sandbox, client_argv(*args), env=self.env | (env or {}), cwd=cwd, **size
        )
        self._terminals.append(terminal)
        terminal.wait_for("for shortcuts")
        return terminal

    def transcript(self, session_id):
        """The lines of a session's main transcript."""
        (file,) = self.sandbox.claude.glob(f"projects/*/{session_id}.jsonl")
        return [json.loads(line) for line in file.read_bytes().splitlines()]

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        for child in self._children:
            kill_tree(child)
        self.api.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def skip_first_run_dialogs(self, cwd):
        file = self.sandbox.user_home / ".claude.json"
        state = json.loads(file.read_bytes()) if file.exists() else {}
        state.update(hasCompletedOnboarding=True, theme="dark")
        # The client asks about the enclosing repository too, and a stray `/tmp/.git` makes one.
        for folder in (cwd, self.sandbox.root.parent):
            project = state.setdefault("projects", {}).setdefault(str(folder), {})
            project["hasTrustDialogAccepted"] = True
        file.write_text(json.dumps(state))


class ClientTerminal(Terminal):
    def submit(self, prompt):
        self.type(prompt)
        # Enter in the same read as the text would count as part of a paste.
        self.wait_until(lambda: prompt[:40] in self._sections()[-2], "the prompt's echo")
        self.press("enter")

    def answer(self, key, dialog=PERMISSION_DIALOG):
        """Wait for a dialog and close it with a key."""
        self.wait_for(dialog)
        shown = self._sections()[-1]
        # A dialog ignores keys for its first moments, and nothing on the screen says how long.
        for patience in (1, 3, 10, 30):
            time.sleep(0.5)
            self.press(key)
            with suppress(AssertionError):
                return wait_for(lambda: self._dialog_left(dialog, shown), timeout=patience)
        return self.wait_gone(dialog, timeout=1)

    def quit(self):
        self.submit("/exit")
        return self.wait_exit()

    def _dialog_left(self, dialog, shown):
        now = self._sections()[-1]
        return dialog not in now or not now.startswith(shown.partition(dialog)[0])

    def _sections(self):
        """The screen cut at its rules: a dialog is the last part, the input box the one before."""
        return ["", *re.split(r"(?m)^─{10}.*$", self.text)]


class Witness:
    """A hook that shares nothing with hookwatch and saves each payload to a file."""

    def __init__(self, folder):
        self._folder = folder
        self.command = f"cd {shlex.quote(str(folder))} && cat >$$ && echo $$ >>order"

    def raw(self):
        """Each call's stdin, in the order in which the calls ended."""
        order = self._folder / "order"
        names = order.read_text().split() if order.exists() else []
        return [(self._folder / name).read_bytes() for name in names]

    def payloads(self, event=None):
        payloads = map(json.loads, self.raw())
        return [p for p in payloads if event in (None, p["hook_event_name"])]


def client_argv(*args):
    mode = () if "--permission-mode" in args else ("--permission-mode", "default")
    return [str(CLAUDE), "--model", MODEL, *mode, *map(str, args)]
