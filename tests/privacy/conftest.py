import gzip
import json
import time
from datetime import UTC, datetime

import duckdb
import pytest

DAY_NS = 86_400 * 10**9


class History:
    """Leaves sessions as the client would, each with a word that stands in all of its content."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def transcript_path(self, session, cwd):
        return self.sandbox.claude / "projects" / str(cwd).replace("/", "-") / f"{session}.jsonl"

    def hook(self, session, cwd, event, *, days_ago=0, pid=None, env=None, **fields):
        payload = {
            "session_id": session,
            "transcript_path": str(self.transcript_path(session, cwd)),
            "cwd": str(cwd),
            "hook_event_name": event,
            **fields,
        }
        time_ns = time.time_ns() - days_ago * DAY_NS
        return self.sandbox.spool(payload, time_ns=time_ns, pid=pid, env=env)

    def hooks(self, session, cwd, word, *, end=True, **options):
        call = {"tool_name": "Bash", "tool_input": {"command": f"echo {word}"}}
        ids = {"tool_use_id": f"toolu_{session}"}
        for event, fields in [
            ("SessionStart", {"source": "startup"}),
            ("UserPromptSubmit", {"prompt": f"say {word}"}),
            ("PreToolUse", call | ids),
            ("PermissionRequest", call),
            ("PostToolUse", call | ids | {"tool_response": {"stdout": word}, "duration_ms": 5}),
            ("Stop", {"last_assistant_message": f"said {word}", "stop_hook_active": False}),
            *([("SessionEnd", {"reason": "other"})] if end else []),
        ]:
            self.hook(session, cwd, event, **fields, **options)

    def transcript(self, session, cwd, word, *, days_ago=0):
        start = time.time() - days_ago * 86_400 - 1
        use = {"type": "tool_use", "id": f"toolu_{session}", "name": "Bash"}
        reply = {
            "id": f"msg_{session}_{days_ago}",
            "model": "claude-sonnet-4-6",
            "role": "assistant",
            "content": [
                {"type": "text", "text": f"said {word}"},
                use | {"input": {"command": f"echo {word}"}},
            ],
            "usage": {"input_tokens": 1000, "output_tokens": 100},
        }
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": word}
        lines = [
            {"type": "custom-title", "sessionId": session, "customTitle": f"about {word}"},
            *(
                {
                    "type": message["role"],
                    "sessionId": session,
                    "uuid": f"{session}-{days_ago}-{number}",
                    "cwd": str(cwd),
                    "timestamp": datetime.fromtimestamp(start + number / 10, UTC).isoformat(),
                    "message": message,
                }
                for number, message in enumerate(
                    [
                        {"role": "user", "content": f"say {word}"},
                        reply,
                        {"role": "user", "content": [result]},
                    ]
                )
            ),
        ]
        path = self.transcript_path(session, cwd)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        return path

    def session(self, session, cwd, word, *, days_ago=0, **options):
        self.transcript(session, cwd, word, days_ago=days_ago)
        self.hooks(session, cwd, word, days_ago=days_ago, **options)

    def sessions(self):
        return [row[0] for row in self.rows("SELECT session_id FROM sessions ORDER BY 1")]

    def rows(self, query):
        return [tuple(row) for row in self.sandbox.client().sql(query)]

    def traces(self, *words):
        """Those of the words that the home holds. It stops the daemon.

        Compression hides text from a search of the bytes, so every table is read as well.
        """
        self.rows("SELECT 1")
        self.sandbox.run("daemon", "stop")
        home = self.sandbox.home
        files = [path for path in home.root.rglob("*") if path.is_file() and path != home.config]
        contents = [path.read_bytes() for path in files]
        contents += (gzip.decompress(path.read_bytes()) for path in files if path.suffix == ".gz")
        text = b"".join(contents).decode("latin-1")
        with duckdb.connect(home.database, read_only=True) as database:
            tables = "SELECT schema_name || '.' || table_name FROM duckdb_tables()"
            for (table,) in database.execute(tables).fetchall():
                text += repr(
                    database.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {table}").fetchall()
                )
        return [word for word in words if word in text]


@pytest.fixture
def history(sandbox):
    return History(sandbox)
