"""hookwatch installed twice, so that Claude Code runs two shims for each event."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from hookwatch_doctor.checks.installation import own_finding
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.settings.setup import Hook, Setup


def check_double_install(setup: Setup) -> Iterator[Finding]:
    # Claude Code runs a command once if several settings files have it, but a plugin's besides.
    by_event = defaultdict[str, dict[tuple[str, object], Hook]](dict)
    for hook in setup.hooks:
        if (hook.is_hookwatch or "hookwatch-shim" in hook.text) and not hook.source.not_loaded:
            plugin = hook.source.path if hook.source.kind == "plugin" else None
            by_event[hook.event].setdefault((hook.text, plugin), hook)
    if doubled := next((list(hooks.values()) for hooks in by_event.values() if len(hooks) > 1), []):
        places = " and in ".join(dict.fromkeys(str(hook.source.path) for hook in doubled))
        message = f"hookwatch is installed twice, in {places}, so events are recorded twice."
        fix = "Keep one: disable the plugin or delete the copy, or run `hookwatch uninstall`."
        yield own_finding("warning", "double-install", message, fix, doubled[-1].source.path)
