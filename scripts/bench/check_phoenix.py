"""Export the demo's history to a real Arize Phoenix on loopback, and read it back.

Phoenix is large, so give it an environment of its own:

    python -m venv /tmp/phoenix && /tmp/phoenix/bin/pip install arize-phoenix
    /tmp/phoenix/bin/pip install 'opentelemetry-sdk<1.45' 'opentelemetry-exporter-otlp<1.45'
    python scripts/bench/check_phoenix.py /tmp/phoenix/bin/python

Phoenix 20.26 can't start with opentelemetry-sdk 1.46, hence the second line.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from pathlib import Path
from urllib.parse import urlencode

sys.path.insert(0, str(Path(__file__).parents[2]))

from hookwatch_cli.demo.history import write_history
from tests.support.sandbox import Sandbox, wait_for

# Phoenix's gRPC port listens on every interface, whatever its host is, so it is left shut.
SERVE = """
import runpy, sys
from phoenix.server.grpc_server import GrpcServer
async def stay_shut(*_): pass
GrpcServer.__aenter__ = GrpcServer.__aexit__ = stay_shut
sys.argv = ["phoenix", "serve"]
runpy.run_module("phoenix.server.main", run_name="__main__")
"""
TABLES = {
    "invoke_agent": "(SELECT id FROM turns UNION ALL SELECT agent_id FROM agents)",
    "execute_tool": "tool_calls",
    "permission_wait": "permissions",
    "stop_loop": "stop_loops",
    "chat": "usage WHERE source <> 'unlisted'",
}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def start_phoenix(user, python):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_WORKING_DIR": str(user.root / "phoenix"),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    }
    log = user.root / "phoenix.log"
    with log.open("wb") as output:
        server = user.spawn(
            [python, "-c", SERVE], settings, stdout=output, stderr=subprocess.STDOUT
        )
    url = f"http://127.0.0.1:{port}"

    def answers():
        if server.poll() is not None:
            sys.exit(f"Phoenix exited:\n{log.read_text()}")
        try:
            return DIRECT.open(f"{url}/healthz", timeout=5).status == 200
        except OSError:
            time.sleep(0.5)
            return False

    wait_for(answers, "Phoenix to start", timeout=600)
    return url


def stored_spans(url):
    spans, page = [], {}
    while True:
        query = urlencode({"limit": 1000, **page})
        with DIRECT.open(f"{url}/v1/projects/default/spans?{query}", timeout=120) as answer:
            found = json.load(answer)
        spans += found["data"]
        if not found["next_cursor"]:
            return spans
        page = {"cursor": found["next_cursor"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="the interpreter that has arize-phoenix")
    python = os.path.abspath(parser.parse_args().python)
    with Sandbox() as user:
        user.home.create()
        write_history(user.claude, user.home.spool, time.time())
        user.run("import")
        url = start_phoenix(user, python)
        print(report := user.run("export", "--format", "otlp", url).stdout, end="")
        sent = int(report.partition("(")[2].split()[0].replace(",", ""))
        # Phoenix stores spans a moment after it takes them.
        wait_for(lambda: time.sleep(2) or len(stored_spans(url)) >= sent, "the spans", timeout=300)
        spans = stored_spans(url)
        again = user.run("export", "--format", "otlp", url).stdout

        def number(query):
            return user.client().sql(query).fetchone()[0]

        operations = Counter(span["name"].split()[0] for span in spans)
        ids = {span["context"]["span_id"] for span in spans}
        checks = {
            "spans": (len(spans), sent),
            "traces": (
                len({span["context"]["trace_id"] for span in spans}),
                number("SELECT count(*) FROM turns"),
            ),
            **{
                name: (operations[name], number(f"SELECT count(*) FROM {rows}"))
                for name, rows in TABLES.items()
            },
            "output tokens": (
                sum(span["attributes"].get("gen_ai.usage.output_tokens", 0) for span in spans),
                number(f"SELECT sum(output_tokens) FROM {TABLES['chat']}"),
            ),
            "orphans": (sum(span["parent_id"] not in {None, *ids} for span in spans), 0),
            "sent again": (int("nothing new" not in again), 0),
        }
    for name, (found, expected) in checks.items():
        print(f"{name:16}{found:>8}  {'ok' if found == expected else f'EXPECTED {expected}'}")
    print("Phoenix's kinds:", dict(Counter(span["span_kind"] for span in spans)))
    return any(found != expected for found, expected in checks.values())


if __name__ == "__main__":
    sys.exit(main())
