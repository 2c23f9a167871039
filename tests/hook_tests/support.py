"""Write a project with hooks and cases, and run `hookwatch test` on it in this process."""

import json
import shlex
import threading
from contextlib import chdir, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from click.testing import CliRunner

from hookwatch_cli.main import hookwatch
from tests.doctor.project import write

EXAMPLES = Path(__file__).parents[2] / "examples"


def specific(event, **fields):
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, **fields}})


def permission(decision, reason=None, **fields):
    fields |= {"permissionDecisionReason": reason} if reason else {}
    return specific("PreToolUse", permissionDecision=decision, **fields)


def prints(stdout="", code=0, stderr=""):
    """A shell command."""
    return f"printf %s {shlex.quote(stdout)}; printf %s {shlex.quote(stderr)} >&2; exit {code}"


def write_cases(project, cases, name="cases.yaml"):
    """`cases` is YAML text, or a list, which is written as JSON."""
    return write(project / ".claude/hook-tests" / name, cases)


def run_tests(folder, *args):
    with chdir(folder):
        return CliRunner().invoke(hookwatch, ["test", *map(str, args)], catch_exceptions=False)


def results(folder, *args):
    done = run_tests(folder, "--json", *args)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["cases"]


@contextmanager
def hook_server(answers):
    """An http hook on loopback. `answers` maps a path to a status and body, or None to hang."""
    requests, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            requests.append((self.headers, json.loads(body)))
            if answers[self.path] is None:
                done.wait()
                return
            status, text = answers[self.path]
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(text.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", requests
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            done.set()
            server.shutdown()
