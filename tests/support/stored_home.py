"""The homes in `data/stored`, each written by a release with `scripts/make_stored_home.py`."""

import gzip
import json
from pathlib import Path

STORED = Path(__file__).parents[1] / "data" / "stored"
RELEASES = sorted(path.parent.name for path in STORED.glob("*/expected.json"))
# Stands for the user's home folder in the saved text files.
USER_HOME = b"@USER_HOME@"
# The columns that no upgrade may change, unless it corrects a wrong value.
TABLES = {
    "events": "id, ts, session_id, event, tool_use_id, payload",
    "sessions": "session_id, title",
    "turns": "id, session_id, prompt",
    "tool_calls": "tool_use_id, session_id, tool_name, outcome",
    "permissions": "id, session_id, outcome",
    "stop_loops": "id, session_id, blocks",
    "agents": "agent_id, session_id",
    "usage": "session_id, message_id, model, input_tokens, output_tokens, round(cost_usd, 8)",
}


def table_rows(client, table):
    rows = client.sql(f"select {TABLES[table]} from {table} order by all")
    return [json.dumps(list(row), default=str) for row in rows]


def restore_home(sandbox, release):
    """Make the release's home the sandbox user's. Returns what the release saw in it."""
    source = STORED / release / "home"
    for path in source.rglob("*"):
        if path.is_file():
            content = path.read_bytes()
            target = sandbox.user_home / str(path.relative_to(source)).removesuffix(".gz")
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".gz":
                target.write_bytes(gzip.decompress(content))
            else:
                target.write_bytes(content.replace(USER_HOME, bytes(sandbox.user_home)))
    return json.loads((STORED / release / "expected.json").read_bytes())
