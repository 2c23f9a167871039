"""The real client with hookwatch installed, and ways to wait for what the client does."""

import json
import shlex
import subprocess
from contextlib import suppress

import psutil

from tests.support.mock_api import Lane, bash
from tests.support.programs import require
from tests.support.real_client import ClientTerminal, RealClient, client_argv
from tests.support.recorder import Recorder
from tests.support.sandbox import wait_for
from tests.support.scripted import install

WITNESSED = (
    *("SessionStart", "UserPromptSubmit", "PermissionRequest", "Notification", "Stop"),
    *("SubagentStop", "TeammateIdle", "TaskCompleted", "PostCompact", "StopFailure"),
)


class AgentLane(Lane):
    """A subagent's conversation, without the client's own requests about it, such as its title."""

    def claims(self, body):
        return bool(body.get("tools")) and super().claims(body)


class ClientRun:
    def __init__(self, sandbox, *install_options, witnessed=WITNESSED):
        self.sandbox = sandbox
        self.hookwatch = install(sandbox, *install_options)
        self.claude = RealClient(sandbox)
        self.api = self.claude.api
        self.recorder = Recorder(sandbox)
        self.note = self.recorder.note
        self._settings = sandbox.project / ".claude/settings.json"
        self.events = self.claude.add_witness(witnessed).payloads
        self._edit_settings(lambda settings: settings.update(permissions={"allow": ["Bash(sh *)"]}))
        (sandbox.project / "slow.sh").write_text(
            'touch "$1.started"; until [ -e "$1.end" ]; do sleep 0.2; done'
        )

    def open(self, *args, **options):
        return self.claude.open(*args, **options)

    def open_in_tmux(self, *args, env):
        (self.sandbox.bin / "tmux").symlink_to(require("tmux"))
        self.claude.skip_first_run_dialogs(self.sandbox.project)
        tmux = ["tmux", "-S", self.sandbox.root / "tmux", "-f", "/dev/null", "new-session"]
        env = self.claude.env | env | {"SHELL": "/bin/sh"}
        terminal = ClientTerminal(self.sandbox, [*tmux, *client_argv(*args)], env=env, columns=240)
        terminal.wait_for("for shortcuts")
        return terminal

    def start_in_background(self, prompt):
        self.claude.skip_first_run_dialogs(self.sandbox.project)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        launcher = self.sandbox.spawn(client_argv("--bg", prompt), env=self.claude.env, **quiet)
        assert launcher.wait(120) == 0

    def add_handler(self, event, **handler):
        self._edit_settings(lambda found: found["hooks"][event].append({"hooks": [handler]}))

    def slow_command(self, name):
        """A command that needs no permission, and runs until `end_call`."""
        return shlex.join(["sh", "slow.sh", name])

    def slow_call(self, name):
        return bash(self.slow_command(name))

    def wait_call(self, name):
        wait_for((self.sandbox.project / f"{name}.started").exists, f"{name} to start", 60)

    def end_call(self, name):
        (self.sandbox.project / f"{name}.end").touch()

    def wait_event(self, event, count=1):
        wait_for(lambda: len(self.events(event)) >= count, f"{event} number {count}", 60)

    def wait_status(self, status, pid="*"):
        wait_for(lambda: status in self._statuses(pid), f"the status {status}", 60)

    def end_processes(self):
        """End what runs in the sandbox. tmux and `claude --bg` detach from their parents."""
        daemons = self.sandbox.daemons()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd().startswith(f"{self.sandbox.root}/") and process not in daemons:
                    process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.recorder.__exit__()
        self.claude.close()
        self.end_processes()

    def _statuses(self, pid):
        for path in self.sandbox.claude.glob(f"sessions/{pid}.json"):
            with suppress(OSError, ValueError):
                yield json.loads(path.read_bytes()).get("status")

    def _edit_settings(self, change):
        settings = json.loads(self._settings.read_bytes())
        change(settings)
        self._settings.write_text(json.dumps(settings))
