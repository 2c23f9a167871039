"""Write docs/schema.md from the descriptions in a new database."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from hookwatch.client import Client  # noqa: E402
from hookwatch.output.formats import render  # noqa: E402
from hookwatch.protocol.columns import Column  # noqa: E402
from hookwatch.reports.schema import tables  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402

PAGE = ROOT / "docs/schema.md"
INTRODUCTION = """\
# Schema

These are the tables that [`hookwatch sql`](sql.md) reads. `--schema` lists them too.

- `events` is the record of hook calls. The other tables come from it and from transcripts.
- Tables join on `session_id`. A tool call is `session_id` and `tool_use_id`.
- What is unknown is NULL, never 0.
- There are no indexes. A condition on a table's time column is what makes a query fast.

`python scripts/schema_reference.py` writes this page from the migrations' `COMMENT ON` statements.
"""


def reference(client: Client) -> str:
    heading = [Column(name, "VARCHAR", "varchar") for name in ("Column", "Type", "Description")]
    page = INTRODUCTION
    for table in tables(client):
        rows = [
            (name, kind.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), description)
            for name, kind, description in table.columns
        ]
        page += f"\n## {table.name}\n\n{table.description}\n\n"
        page += "".join(render("markdown", heading, [rows]))
    return page


if __name__ == "__main__":
    with Sandbox() as user:
        PAGE.write_text(reference(user.start_daemon()), "utf-8")
