"""`hookwatch explain`."""

from __future__ import annotations

import json
from dataclasses import asdict

import click

from hookwatch.output.text import one_line
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import write


@click.command("explain")
@click.argument("event_id")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@socket_option
def command(event_id: str, as_json: bool) -> None:
    """Show which hooks matched an event, and what they did.

    For each configured hook: whether it matched and why not, what it is known to have done, and
    which decision won. Nothing is run. `hookwatch tail` and the `events` table give ids.

    \b
    Examples:
      hookwatch explain 18d46a3c52f1b0c4a91e07d2
      hookwatch sql "select id, summary from events where event = 'PreToolUse' order by ts desc"
    """
    from hookwatch_doctor.explain import explain

    client = open_client()
    event = client.event(event_id.strip())
    explanation = explain(client, event)
    if as_json:
        write([json.dumps(asdict(explanation), indent=2), "\n"])
        return
    title = f"{event.ts.astimezone():%Y-%m-%d %H:%M:%S} {event.event or ''} {event.summary or ''}"
    write(f"{line}\n" for line in (one_line(title), "", *explanation.lines()))
