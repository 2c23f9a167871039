"""What a version of Claude Code emits that hookwatch has no rule for, and no recording of."""

import re

from hookwatch.claude.events import EVENTS
from tests.support.real_client import RealClient
from tests.support.recordings import RECORDINGS, timeline
from tests.support.sandbox import Sandbox


def unknown_events():
    """Asked for an event that doesn't exist, Claude Code logs all that do. None if it doesn't."""
    with Sandbox() as sandbox, RealClient(sandbox) as claude:
        log = sandbox.root / "debug.log"
        claude.add_hook("NoSuchEvent", "true", file=sandbox.claude / "settings.json")
        claude.run("Go", "--debug-file", log, check=False)
        listed = re.search(r"Valid events: ([\w, ]+)", log.read_text() if log.exists() else "")
    return listed and sorted(set(listed[1].split(", ")) - set(EVENTS))


def unknown_formats(steps):
    recorded = {name for recording in RECORDINGS for name in _names(timeline(recording))}
    return sorted(set(_names(steps)) - recorded)


def _names(steps):
    for step in steps:
        if step["kind"] == "hook":
            event = step["payload"]["hook_event_name"]
            yield from (f"field {key} of the event {event}" for key in step["payload"])
        elif step["kind"] == "status":
            yield from (f"field {key} of the status file" for key in step["content"] or ())
        elif step["kind"] == "transcript":
            line = step["line"]
            subtype = line.get("subtype") or line.get("attachment", {}).get("type")
            yield f"line type {line['type']}" + (f"/{subtype}" if subtype else "")
            yield from (f"field {key} of {line['type']} lines" for key in line)
            usage = line["message"].get("usage", ()) if line["type"] == "assistant" else ()
            yield from (f"field {key} of a response's usage" for key in usage)
