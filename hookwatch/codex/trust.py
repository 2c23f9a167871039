"""Whether the user has trusted a hook. Codex runs no other, and `codex exec` doesn't say so.

Codex keeps a hash of each trusted handler in `config.toml`, under the handler's place in its file.
So a handler that is changed or moved must be trusted again. hookwatch only ever reads this.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Literal, TypeAlias

from hookwatch.codex.hooks_file import MAX_TIMEOUTS_S, Handler
from hookwatch.errors import HookwatchError

Trust: TypeAlias = Literal["trusted", "untrusted", "disabled"]
HOW_TO_TRUST = 'Start `codex` and answer "Hooks need review", or trust them under /hooks.'
_MATCHER_IGNORED = ("UserPromptSubmit", "Stop", "Interrupt")
_ADD_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart")
_DEFAULT_CONTEXT_LIMIT = 2500


class TrustStore:
    def __init__(self, hooks_path: Path) -> None:
        path = hooks_path.with_name("config.toml")
        try:
            config = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise HookwatchError(f"can't read {path} ({error})") from None
        self.hooks_are_off = _table(config, "features").get("hooks") is False
        self._states = _table(_table(config, "hooks"), "state")
        self._names = {str(hooks_path), os.path.realpath(hooks_path.parent) + "/hooks.json"}

    def trust_in(self, handler: Handler) -> Trust:
        """For a command handler."""
        event = re.sub(r"\B([A-Z])", r"_\1", handler.event).lower()
        place = f"{event}:{handler.group_index}:{handler.handler_index}"
        states = [_table(self._states, f"{name}:{place}") for name in self._names]
        if any(state.get("enabled") is False for state in states):
            return "disabled"
        digest = _hash(event, handler)
        return "trusted" if any(s.get("trusted_hash") == digest for s in states) else "untrusted"


def _hash(event: str, handler: Handler) -> str:
    """Of the handler with its defaults filled in, as compact JSON with sorted keys."""
    given, limit = handler.fields, MAX_TIMEOUTS_S.get(handler.event)
    timeout = given.get("timeout")
    timeout = max(1, (1 if limit else 600) if timeout is None else timeout)
    filled = {"type": "command", "command": given["command"], "async": given.get("async", False)}
    filled["timeout"] = min(timeout, limit or timeout)
    if given.get("statusMessage") is not None:
        filled["statusMessage"] = given["statusMessage"]
    context_limit = given.get("additionalContextLimit")
    if context_limit not in (None, _DEFAULT_CONTEXT_LIMIT) and handler.event in _ADD_CONTEXT:
        filled["additionalContextLimit"] = context_limit
    identity: dict[str, Any] = {"event_name": event, "hooks": [filled]}
    if handler.matcher is not None and handler.event not in _MATCHER_IGNORED:
        identity["matcher"] = handler.matcher
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    value = table.get(key)
    return value if isinstance(value, dict) else {}
