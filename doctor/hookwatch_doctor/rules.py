"""Every rule of `hookwatch doctor`. `scripts/generate_docs.py` lists them in the manual."""

from __future__ import annotations

from collections.abc import Mapping

# Each kind of fault, with the id of each of its rules and what that rule finds.
RULES_BY_KIND: Mapping[str, Mapping[str, str]] = {
    "Never loaded": {
        "file-voided": "A file that Claude Code ignores whole, and what is lost with it: bad JSON, "
        "a broken PreToolUse or PermissionRequest entry, a common setting of the wrong type, "
        "`hooks` outside the front matter, a bad plugin manifest",
        "entry-ignored": "An invalid entry that Claude Code drops",
        "file-never-read": "Hooks in `.claude/hooks.json`, `~/.claude.json` or another wrong place",
        "hooks-disabled": "`disableAllHooks`",
        "managed-only": "A policy that allows only managed or plugin hooks",
        "plugin-agent-hooks": "Hooks in the front matter of a plugin's agent",
        "hook-replaced": "A plugin's hook that its marketplace entry replaces",
        "plugin-not-installed": "Enabled plugins that aren't on this machine, so weren't checked",
        "plugin-list-unreadable": "Claude Code's list of plugins or marketplaces is damaged",
        "silence-invalid": "A mistake in `.claude/hookwatch.toml`",
        "subfolder": "A session started in this folder would not read the project's settings",
    },
    "Never fires": {
        "unknown-event": "A misspelt or made-up event, or one that this Claude Code lacks",
        "matcher-case": "`bash` for `Bash`",
        "matcher-is-rule": "A permission rule as the matcher, such as `Bash(git *)`",
        "matcher-invalid": "A matcher that is not a valid regular expression, such as `*.py`",
        "matcher-not-a-tool": "A pattern for a file or a command, where only a tool's name is seen",
        "matcher-mcp-prefix": "`mcp__server` for `mcp__server__.*`",
        "matcher-unknown-tool": "A tool that doesn't exist",
        "matcher-unknown-value": "A value that the event never has, such as `start` for `startup`",
        "matcher-matches-all": "An empty alternative, as in `Edit || Write`, which matches all",
        "matcher-ignored": "A matcher on an event that has none",
        "watch-not-literal": "A pattern where FileChanged takes file names",
        "if-misused": "`if` on an event with no tool, with several rules, written as a regular "
        "expression, or for a tool that the matcher excludes",
        "type-unsupported": "A type of handler that the event doesn't run",
        "mcp-not-connected": "An `mcp_tool` hook that fires before MCP servers have connected",
        "url-not-allowed": "A URL that `allowedHttpHookUrls` refuses",
    },
    "Can't start": {
        "command-empty": "An empty command",
        "script-missing": "A script that doesn't exist. Only a note if the command tests for it, "
        "builds it or has a fallback",
        "script-not-executable": "A script that needs `chmod +x`, or a folder",
        "bad-interpreter": "A missing or wrong `#!` line, or Windows line ends",
        "program-not-found": "A program that is not on this machine's PATH, once for all hooks",
        "script-not-read": "A script that doctor couldn't analyse, and why",
        "path-unquoted": "A path that breaks at a space",
        "path-relative": "A path that breaks once Claude has changed folder",
        "shell-syntax": "A command that `/bin/sh` can't parse. It exits 2, which blocks",
        "bash-only-syntax": "`[[`, `&>`, `==` and other bash syntax, where `/bin/sh` is dash",
        "exec-form": "Arguments inside `command`, in a handler with `args`",
        "plugin-root-outside-plugin": "`${CLAUDE_PLUGIN_ROOT}` in a hook that is not a plugin's",
        "user-config-in-shell": "`${user_config.…}` in a command that a shell runs",
    },
    "Reads nothing": {
        "variable-never-set": "`$CLAUDE_FILE_PATH`, `$1`, `{{file_path}}` and the like",
        "header-variable": "A variable in an HTTP header that `allowedEnvVars` doesn't list",
        "wrong-json-path": "A field that the event or the tool doesn't send, such as `.file_path` "
        "for `.tool_input.file_path`",
        "wrong-tool-name": "A script that looks for `Task` or `bash`, where the payload says "
        "`Agent` or `Bash`",
    },
    "Never reaches Claude": {
        "text-dropped": "An instruction or a warning as plain text, on an event that drops it",
        "reason-lost": "Exit 2 with the reason on stdout, or with stderr redirected",
        "exit-1-as-feedback": "Lint or test results after a tool call, with exit 1 instead of 2",
    },
    "Decides nothing": {
        "exit-1-as-block": "A refusal with exit 1, which doesn't block",
        "exit-2-ignored": "Exit 2 on an event that it can't block",
        "exit-code-lost": "A check whose failure is hidden by a pipe, `|| true` or `; exit 0`",
        "ends-in-test": "A last command such as `[ -f x ] && …`, which exits 1 when it is false",
        "output-rejected": "JSON that fails validation, or a Python or JavaScript object instead",
        "output-ignored": "JSON keys that the event ignores, or made-up ones such as `feedback`",
        "text-beside-json": "Other text on stdout, so that the JSON is never parsed",
        "json-on-stderr": "JSON on the wrong stream",
        "continue-overrides-block": "`continue: false` together with a block on Stop",
        "decision-deprecated": "The old top-level `decision` on PreToolUse",
        "verdict-ignored": "A prompt or agent hook on an event that ignores its answer",
        "async-gate": "A guard that Claude Code doesn't wait for",
        "async-on-stop": "An async Stop hook, which can't block and is killed at exit",
        "timeout-in-milliseconds": "A `timeout` such as 5000, where the unit is seconds",
        "timeout-capped": "A `timeout` over the 60 s that SessionEnd allows",
        "once-ignored": "`once` outside a skill",
        "key-ignored": "A key that this type of handler ignores",
    },
    "Recorded runs": {
        "hook-fails": "Failed runs, with the last error",
        "hook-times-out": "Runs that reached their timeout",
        "hook-output-rejected": "Runs whose JSON Claude Code rejected",
        "hook-slow": "A median run of 2 s or more. From 1 s it is a note",
        "hook-loops": "Stop loops that were stuck, were broken or reached the cap",
        "matcher-never-matched": "A matcher that no recorded event fits",
    },
    "hookwatch itself": {
        "not-installed": "No hook records this project",
        "not-loaded": "hookwatch's hooks are in a file that Claude Code ignores",
        "other-home": "Hooks that record into another hookwatch home",
        "events-missing": "Events that are not recorded",
        "version-unknown": "Claude Code's version is unknown, so newer events may be missing",
        "harmful-event": "hookwatch listens to an event where any hook does harm",
        "shim-missing": "The shim is gone or not executable",
        "shim-stale": "The shim is from another version",
        "shim-fallback": "The slower Python shim is in use",
        "launch-stale": "The shim can't start the daemon",
        "config": "`config.toml` is not valid",
        "daemon": "The daemon doesn't answer",
        "daemon-stopped": "The daemon had been stopped",
        "spool-unwritable": "Events can't be spooled",
        "spool-backlog": "1,000 or more events wait in the spool",
        "refused": "The daemon refused input that was over a limit",
        "probe-passed": "A test event, which is not stored, reached the daemon through the hook",
        "probe-failed": "That test event did not arrive",
        "files-skipped": "With `--socket`, settings and scripts are not checked",
        "history-skipped": "A query on the recorded runs failed",
    },
}
RULES = {rule: finds for rules in RULES_BY_KIND.values() for rule, finds in rules.items()}
