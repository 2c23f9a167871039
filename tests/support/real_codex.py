"""Codex itself, from OpenAI's `openai-codex-cli-bin` wheel, in a sandbox against a scripted API.

with RealCodex(sandbox, shell("ls")) as codex:    # arguments as for MockCodexApi
    codex.trust_hooks()                           # what the user does in `/hooks`
    codex.run("Go")                               # `codex exec`
    terminal = codex.open()                       # interactive, without the shared server
"""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

from tests.support.mock_codex_api import MockCodexApi
from tests.support.sandbox import wait_for
from tests.support.terminal import Terminal, kill_tree

CODEX = Path(find_spec("codex_cli_bin").origin).parent / "bin" / "codex"
MODEL = "gpt-5.5"
_CONFIG = """\
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
notice.model_migrations."{model}" = "gpt-6-sol"
features = {{ plugins = false, apps = false, daemon_updates = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0

[projects."{project}"]
trust_level = "trusted"
"""


class RealCodex:
    def __init__(self, sandbox, *replies):
        self.sandbox = sandbox
        self.api = MockCodexApi(*replies)
        self.env = {"MOCK_KEY": "made-up"}
        self.folder = sandbox.user_home / ".codex"
        self.hooks_file = self.folder / "hooks.json"
        self.config = self.folder / "config.toml"
        updater = self.folder / "app-server-daemon" / "settings.json"
        updater.parent.mkdir(parents=True, exist_ok=True)
        updater.write_text(json.dumps({"updater": {"autoUpdateEnabled": False}}))
        self.config.write_text(
            _CONFIG.format(model=MODEL, url=self.api.url, project=sandbox.project)
        )
        self._children = []
        self._terminals = []

    def add_hook(self, event, command):
        settings = json.loads(self.hooks_file.read_bytes()) if self.hooks_file.exists() else {}
        group = {"hooks": [{"type": "command", "command": command}]}
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
        self.hooks_file.write_text(json.dumps(settings, indent=2))

    def list_hooks(self):
        """Codex's own account of the hooks: `hooks`, with `trustStatus`, and `warnings`."""
        server = self._spawn("app-server", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        calls = {
            "initialize": {"clientInfo": {"name": "test", "version": "1"}},
            "hooks/list": {"cwds": [str(self.sandbox.project)]},
        }
        for method, params in calls.items():
            request = {"id": method, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = next(a for a in map(json.loads, server.stdout) if a.get("id") == method)
        kill_tree(server)
        return answer["result"]["data"][0]

    def trust_hooks(self):
        with self.config.open("a") as file:
            for hook in self.list_hooks()["hooks"]:
                if hook["trustStatus"] == "untrusted":
                    file.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
                    file.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    def start(self, *args, env=None):
        options = ("--skip-git-repo-check", "--sandbox", "danger-full-access")
        return self._spawn("exec", *options, *args, env=env, stdin=subprocess.DEVNULL)

    def finish(self, child):
        output, _ = child.communicate(timeout=180)
        assert child.returncode == 0, output
        return output

    def run(self, *args, env=None):
        return self.finish(self.start(*args, env=env))

    def start_server(self, env):
        """The shared server, without the copy of Codex and the updater that the TUI would add."""
        server = self._spawn("app-server", "--listen", "unix://", env=env, stdin=subprocess.DEVNULL)
        wait_for((self.folder / "app-server-control" / "app-server-control.sock").exists)
        return server

    def open(self, prompt, env=None, *, shared=False):
        argv = [str(CODEX), *(["--remote", "unix://"] if shared else ["--no-daemon"]), prompt]
        self._terminals.append(Terminal(self.sandbox, argv, env=self.env | (env or {})))
        return self._terminals[-1]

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

    def _spawn(self, *args, env=None, stderr=subprocess.STDOUT, **options):
        child = self.sandbox.spawn(
            [CODEX, *args],
            env=self.env | (env or {}),
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            **options,
        )
        self._children.append(child)
        return child
