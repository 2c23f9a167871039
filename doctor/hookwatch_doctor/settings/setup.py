"""The hooks that apply in one project, and the files that they come from."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from hookwatch.claude.contracts import CONTRACTS, Contract
from hookwatch.claude.schema import Fault
from hookwatch.claude.version import Version
from hookwatch.home.paths import claude_folder
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.matching.matchers import Matcher
from hookwatch_shims.installer import is_ours

Kind: TypeAlias = Literal["managed", "user", "project", "local", "plugin", "skill", "agent"]
SETTINGS_KINDS = ("managed", "user", "project", "local")
# How much of a command to compare with a recorded one. The daemon stores more than this.
_COMPARED_CHARS = 1000


@dataclass(slots=True, eq=False)
class Source:
    path: Path
    kind: Kind
    # The plugin's id, or the skill's or agent's name.
    name: str | None = None
    plugin: str | None = None
    # The value of CLAUDE_PLUGIN_ROOT, which a skill has too.
    root: Path | None = None
    content: Mapping[str, Any] = field(default_factory=dict)
    # Like `content`, but for a file that doesn't parse, what a lenient parse could recover.
    intended: Mapping[str, Any] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    # Why its hooks don't run even if the file is valid, such as `disableAllHooks`.
    switched_off: str | None = None
    # Events for which another file's hooks replace this one's, with the path of that file.
    replaced: dict[str, Path] = field(default_factory=dict)

    @property
    def void(self) -> bool:
        # Claude Code loads the valid parts of a managed file instead of ignoring all of it.
        return any(fault.voids for fault in self.faults) and not (
            self.kind == "managed" and self.content
        )

    @property
    def not_loaded(self) -> str | None:
        if self.void:
            problem = next(fault.problem for fault in self.faults if fault.voids)
            return f"Claude Code ignores its whole file: {problem}"
        return self.switched_off


@dataclass(frozen=True, slots=True, eq=False)
class Hook:
    source: Source
    event: str
    label: str
    matcher: Matcher
    handler: Mapping[str, Any]

    @property
    def contract(self) -> Contract:
        return CONTRACTS[self.event]

    @property
    def type(self) -> str:
        return str(self.handler["type"])

    @property
    def text(self) -> str:
        if self.type == "command":
            return " ".join([self.handler["command"], *map(shlex.quote, self.args or ())])
        if self.type == "mcp_tool":
            return f"{self.handler['server']}: {self.handler['tool']}"
        return str(self.handler["url" if self.type == "http" else "prompt"])

    @property
    def args(self) -> list[str] | None:
        """The arguments in exec form, which runs without a shell. None in shell form."""
        return self.handler.get("args") if self.type == "command" else None

    @property
    def in_background(self) -> bool:
        return self.type == "command" and bool(
            self.handler.get("async") or self.handler.get("asyncRewake")
        )

    @property
    def fails_closed(self) -> bool:
        return self.handler.get("onFailure") == "block"

    @property
    def timeout_s(self) -> float:
        given = self.handler.get("timeout") or self.contract.default_timeout_s(self.type)
        # A huge JSON integer would overflow a float.
        return float(min(given, 10**12))

    @property
    def is_hookwatch(self) -> bool:
        return is_ours(self.handler)

    @property
    def identity(self) -> str:
        """Claude Code runs matching hooks with the same identity only once."""
        owner = (
            None
            if self.source.kind in SETTINGS_KINDS
            else str(self.source.root or self.source.path)
        )
        keys = ("type", "if", "shell")
        return repr([owner, self.text, *(self.handler.get(key) for key in keys)])

    def is_recorded_as(self, name: str | None) -> bool:
        """Whether a recorded name means this hook.

        The name can be the command or the `statusMessage`, and may be truncated or masked.
        """
        if not name:
            return False
        own = [self.text, self.handler.get("statusMessage", "")]
        if self.args is not None:
            own += [self.handler["command"], " ".join([self.handler["command"], *self.args])]
        pieces = re.split(r"\[redacted:[\w-]+\]", name.strip()[:_COMPARED_CHARS])
        pattern = "*".join(map(glob.escape, pieces)) + "*" * (len(name) > _COMPARED_CHARS)
        return any(fnmatch.fnmatchcase(text.strip(), pattern) for text in own)

    def finding(self, severity: Severity, rule: str, message: str, fix: str) -> Finding:
        return Finding(
            area="hooks",
            severity=severity,
            rule=rule,
            file=str(self.source.path),
            event=self.event,
            entry=self.label,
            hook=self.text,
            message=message,
            fix=fix,
        )


@dataclass(frozen=True, slots=True)
class Switch:
    """A setting that turns off the hooks of some sources."""

    source: Source
    key: str
    reason: str
    affected: list[Source]


@dataclass(slots=True)
class Setup:
    project: Path
    client_folder: Path
    version: Version | None
    # False leaves out all that isn't shared with the project: user, local and managed settings.
    personal: bool = True
    sources: list[Source] = field(default_factory=list)
    hooks: list[Hook] = field(default_factory=list)
    agent_names: set[str] = field(default_factory=set)
    switches: list[Switch] = field(default_factory=list)
    plugin_roots: list[Path] = field(default_factory=list)
    missing_plugins: list[str] = field(default_factory=list)

    @property
    def claude_folders(self) -> list[Path]:
        """The folders that can hold skills, commands and agents."""
        own = self.project / ".claude"
        return list(dict.fromkeys([self.client_folder, own] if self.personal else [own]))

    def settings(self) -> list[Source]:
        """The settings files in force, from the lowest precedence to the highest."""
        found = [s for s in self.sources if s.kind in SETTINGS_KINDS and not s.void]
        return sorted(found, key=lambda source: source.kind == "managed")

    def merged(self, key: str) -> dict[str, Any]:
        tables = (source.content.get(key) for source in self.settings())
        return {k: v for table in tables if isinstance(table, dict) for k, v in table.items()}

    def allows_url(self, hook: Hook) -> bool:
        """Whether `allowedHttpHookUrls` lets this http hook run. Its only wildcard is `*`."""
        lists = [source.content.get("allowedHttpHookUrls") for source in self.settings()]
        lists = [patterns for patterns in lists if isinstance(patterns, list)]
        if not lists or hook.source.kind == "managed":
            return True
        globs = (re.sub(r"[?\[]", r"[\g<0>]", str(p)) for patterns in lists for p in patterns or ())
        return any(fnmatch.fnmatchcase(hook.text, pattern) for pattern in globs)

    def variables(self, source: Source) -> dict[str, str]:
        """The variables that Claude Code sets for this source's hooks."""
        variables = {name: str(value) for name, value in self.merged("env").items()}
        variables["CLAUDE_PROJECT_DIR"] = str(self.project)
        if source.root:
            variables["CLAUDE_PLUGIN_ROOT"] = str(source.root)
        if source.plugin:
            folder = re.sub(r"[^\w-]", "-", source.plugin)
            variables["CLAUDE_PLUGIN_DATA"] = str(plugins_folder() / "data" / folder)
        return variables


def plugins_folder() -> Path:
    """Despite its name, CLAUDE_CODE_PLUGIN_CACHE_DIR moves the whole folder, not only the cache."""
    moved = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR")
    return Path(os.path.expanduser(moved)) if moved else claude_folder() / "plugins"


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """Fill in the placeholders of exec form."""
    placeholder = r"\$\{(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA))\}"
    return re.sub(placeholder, lambda match: variables.get(match[1], match[0]), text)


def repository_root(folder: Path) -> Path | None:
    return next((up for up in (folder, *folder.parents) if os.path.exists(up / ".git")), None)
