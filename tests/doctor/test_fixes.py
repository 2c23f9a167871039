"""Doing what a finding says removes it and adds no other."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hookwatch_doctor.checks.advice import how_to_block, how_to_tell_claude
from hookwatch_doctor.checks.configuration import check_configuration
from hookwatch_doctor.rules import RULES_BY_KIND
from hookwatch_doctor.settings import discovery
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.silencing import without_silenced
from tests.doctor.project import DENY, SCRIPTS, doctor, hooks, write, write_script, write_settings
from tests.hook_tests.support import results, write_cases
from tests.support.mock_api import Lane, bash, call, say
from tests.support.real_client import RealClient

URL = "http://127.0.0.1:1/"
CODE, PRINT = r"`(.+?)`", r"Print (\{.*\})\."
ASYNC = {"async": True}


def echo(output):
    return f"echo {shlex.quote(output if isinstance(output, str) else json.dumps(output))}"


def with_command(command, event="PreToolUse", matcher=None):
    return lambda part: hooks(event, matcher, command.replace("@", part))


def with_matcher(event="PreToolUse"):
    return lambda matcher: hooks(event, matcher)


def printing(event):
    return lambda output: hooks(event, command=echo(output))


# A rule, settings as a function of one part, the faulty part, and where the fix gives a new one.
QUOTED_FIXES = [
    ("unknown-event", hooks, "pretooluse", r"to (\w+)"),
    ("unknown-event", hooks, "AfterEdit", r"such as (\w+)"),
    ("file-voided", with_matcher(), ["Edit"], r'"(.+)"'),
    ("matcher-case", with_matcher(), "bash", CODE),
    ("matcher-mcp-prefix", with_matcher(), "mcp__db", CODE),
    ("matcher-unknown-tool", with_matcher(), "Edit Write", r": `(.+)`"),
    ("matcher-not-a-tool", with_matcher(), r"\.py$", r'"(.+?)"'),
    ("matcher-invalid", with_matcher(), "*.py", r'"(.+?)"'),
    ("matcher-matches-all", with_matcher(), 'a == "Edit" || a == "Write"', CODE),
    ("matcher-unknown-value", with_matcher("SessionStart"), "start", CODE),
    ("watch-not-literal", with_matcher("FileChanged"), r"^\.env", CODE),
    ("if-misused", lambda rule: hooks(**{"if": rule}), "git push *", r'"(.+?)"'),
    ("path-unquoted", with_command("@/.claude/hooks/ok.sh"), "$CLAUDE_PROJECT_DIR", r'(".+")'),
    ("path-relative", with_command("@"), ".claude/hooks/ok.sh", r"Write (.+)\."),
    ("path-relative", with_command("cd @ && sh ok.sh"), ".claude/hooks", r"Write (.+)\."),
    ("plugin-root-outside-plugin", with_command("ls @"), "${CLAUDE_PLUGIN_ROOT}", r'(".+")'),
    ("variable-never-set", with_command("@", matcher="Edit"), "cat $CLAUDE_FILE", r"in: (.+)"),
    ("wrong-json-path", with_command("jq @", "PostToolUse", "Bash"), ".tool_output.output", CODE),
    ("wrong-json-path", with_command("jq @", "PostToolUse", "Edit"), ".result.file_path", CODE),
    ("wrong-json-path", with_command("jq @", "PostToolUseFailure"), ".tool_response.error", CODE),
    ("wrong-json-path", with_command("jq @", matcher="Edit"), ".params.path", CODE),
    ("wrong-json-path", with_command("jq @"), ".tool.name", CODE),
    ("wrong-json-path", with_command("jq '@'", matcher="Edit|Write"), ".tool_input.content", CODE),
    ("script-missing", with_command("@"), "/Users/dev/shop/.claude/hooks/ok.sh", r"write (.+)\."),
    ("ends-in-test", with_command("ls | grep -q x && echo No >&2 && exit 2 @"), "", CODE),
    ("wrong-tool-name", with_command("case $(jq .tool_name) in @) ls;; esac"), "Task", CODE),
    ("exit-code-lost", with_command("@", "Stop"), "pytest 2>&1 | tail", CODE),
    ("exit-1-as-block", with_command("@", "Stop"), "pytest", CODE),
    ("exit-1-as-feedback", with_command("@", "PostToolUse"), "mypy .", CODE),
    ("ends-in-test", with_command("[ -f x ] && ls @"), "", CODE),
    ("reason-lost", with_command("echo No @; exit 2"), "", CODE),
    ("output-rejected", printing("PreToolUse"), {"decision": "deny"}, PRINT),
    ("output-rejected", printing("PermissionRequest"), DENY, PRINT),
    ("output-ignored", printing("PreToolUse"), {"additionalContext": "x"}, PRINT),
    ("output-ignored", printing("Stop"), {"feedback": "x"}, PRINT),
    ("decision-deprecated", printing("PreToolUse"), {"decision": "block"}, PRINT),
    ("text-dropped", printing("PostToolUse"), "Please run the tests", PRINT),
    ("timeout-in-milliseconds", lambda t: hooks(timeout=int(t)), 5000, r": (\d+)"),
    ("timeout-capped", lambda t: hooks("SessionEnd", timeout=int(t)), 5000, r": (\d+)"),
]
BLOCK = {"decision": "block", "reason": "x"}
# A rule, faulty settings, words of the fix, and the settings after following it.
DESCRIBED_FIXES = [
    ("entry-ignored", hooks("Stop", type="http"), "Add `url`", hooks("Stop", type="http", url=URL)),
    ("hooks-disabled", hooks() | {"disableAllHooks": True}, "Remove `disableAllHooks`", hooks()),
    (
        "matcher-is-rule",
        hooks(matcher="Bash(git push.*)"),
        '"matcher": "Bash", and move the rule to the handler: "if": "Bash(git push*)"',
        hooks(matcher="Bash", **{"if": "Bash(git push*)"}),
    ),
    ("matcher-ignored", hooks("Stop", "Bash"), "Remove the matcher", hooks("Stop")),
    ("type-unsupported", hooks("Setup", type="http", url=URL), "command", hooks("Setup")),
    (
        "mcp-not-connected",
        hooks("Setup", type="mcp_tool", server="s", tool="t"),
        "a command hook",
        hooks("Setup"),
    ),
    (
        "url-not-allowed",
        hooks(type="http", url=URL) | {"allowedHttpHookUrls": []},
        "Add the URL",
        hooks(type="http", url=URL) | {"allowedHttpHookUrls": [URL]},
    ),
    ("command-empty", hooks(command=""), "Remove the hook", {}),
    (
        "script-missing",
        hooks(command=f"{SCRIPTS}/ko.sh"),
        "Correct the path",
        hooks(command=f"{SCRIPTS}/ok.sh"),
    ),
    ("program-not-found", hooks(command="id"), "full path", hooks(command="/usr/bin/id")),
    ("shell-syntax", hooks(command="echo it's"), "quotes", hooks(command='echo "it\'s"')),
    ("exec-form", hooks(command="ls x", args=[]), "into `args`", hooks(command="ls", args=["x"])),
    (
        "user-config-in-shell",
        hooks(command="ls ${user_config.x}"),
        "add `args`",
        hooks(command="ls", args=["${user_config.x}"]),
    ),
    (
        "header-variable",
        hooks(type="http", url=URL, headers={"A": "$T"}),
        '"allowedEnvVars": ["T"]',
        hooks(type="http", url=URL, headers={"A": "$T"}, allowedEnvVars=["T"]),
    ),
    (
        "exit-2-ignored",
        hooks("SessionStart", command="echo Blocked >&2; exit 2"),
        "Use PreToolUse",
        hooks(command="echo Blocked >&2; exit 2"),
    ),
    (
        "output-rejected",
        hooks(command=echo({"decision": "allow"})),
        "Print nothing if you don't object",
        hooks(),
    ),
    (
        "output-rejected",
        hooks("PreCompact", command=echo({"hookSpecificOutput": {"hookEventName": "PreCompact"}})),
        "Print plain text",
        hooks("PreCompact", command="echo Always keep the plan"),
    ),
    (
        "text-beside-json",
        hooks(command=f"echo hi; {echo(DENY)}"),
        "to stderr",
        hooks(command=f"echo hi >&2; {echo(DENY)}"),
    ),
    ("json-on-stderr", hooks(command=f"{echo(DENY)} >&2"), "stdout", hooks(command=echo(DENY))),
    (
        "continue-overrides-block",
        hooks("Stop", command=echo(BLOCK | {"continue": False})),
        "Leave `continue` out",
        hooks("Stop", command=echo(BLOCK)),
    ),
    (
        "verdict-ignored",
        hooks("PermissionRequest", type="prompt", prompt="?"),
        "to PreToolUse",
        hooks(type="prompt", prompt="?"),
    ),
    ("async-gate", hooks(command="exit 2", **ASYNC), "Remove `async`", hooks(command="exit 2")),
    (
        "async-on-stop",
        hooks("Stop", command="exit 2", **ASYNC),
        "`asyncRewake`",
        hooks("Stop", command="exit 2", asyncRewake=True),
    ),
    (
        "stdin-read-twice",
        hooks(command="a=$(jq .cwd); b=$(jq .model)"),
        'printf %s "$input" | jq',
        hooks(command='input=$(cat); printf %s "$input" | jq .cwd; printf %s "$input" | jq .model'),
    ),
    pytest.param(
        "stream-opened-by-path",
        hooks(command="input=$(cat /dev/stdin)"),
        "`$(cat)`",
        hooks(command="input=$(cat)"),
        marks=pytest.mark.skipif(sys.platform != "linux", reason="the rule is for Linux"),
    ),
    ("once-ignored", hooks(once=True), "Remove it", hooks()),
    ("key-ignored", hooks(type="http", url=URL, **ASYNC), "Remove", hooks(type="http", url=URL)),
]
SETTINGS, GATE, PLUGIN = ".claude/settings.json", ".claude/hooks/gate.sh", ".claude/skills/p"
MANAGED = "managed/managed-settings.json"
RUNS_GATE = {SETTINGS: hooks(command=f"sh {SCRIPTS}/gate.sh")}
FRONT_MATTER = f"---\nname: a\nhooks: {json.dumps(hooks()['hooks'])}\n---\n"
# A rule, the project's files, words of the fix, and the changed files. None deletes one.
FILE_FIXES = [
    (
        "file-never-read",
        {".claude/hooks.json": hooks()},
        SETTINGS,
        {".claude/hooks.json": None, SETTINGS: hooks()},
    ),
    (
        "managed-only",
        {MANAGED: {"allowManagedHooksOnly": True}, SETTINGS: hooks()},
        "change the policy",
        {MANAGED: {}},
    ),
    (
        "plugin-agent-hooks",
        {
            f"{PLUGIN}/.claude-plugin/plugin.json": {"name": "p"},
            f"{PLUGIN}/agents/a.md": FRONT_MATTER,
        },
        "hooks/hooks.json",
        {f"{PLUGIN}/agents/a.md": None, f"{PLUGIN}/hooks/hooks.json": hooks()},
    ),
    (
        "silence-invalid",
        {".claude/hookwatch.toml": "silence = 1"},
        '[[silence]], then lines such as rule = "path-relative" and hook = "format.sh"',
        {".claude/hookwatch.toml": '[[silence]]\nrule = "path-relative"\nhook = "format.sh"'},
    ),
    ("bad-interpreter", RUNS_GATE | {GATE: "ls\r\n"}, "Unix line ends", {GATE: "ls\n"}),
    pytest.param(
        "bash-only-syntax",
        RUNS_GATE | {GATE: "ls &>log\n"},
        "#!/bin/bash",
        {GATE: "#!/bin/bash\nls &>log\n", SETTINGS: hooks(command=f"{SCRIPTS}/gate.sh")},
        marks=pytest.mark.skipif(Path("/bin/sh").resolve().name != "dash", reason="needs dash"),
    ),
]


@pytest.fixture(autouse=True)
def project(sandbox, monkeypatch):
    monkeypatch.setattr(discovery, "MANAGED_FOLDER", sandbox.project / "managed")
    write_script(sandbox, "ok.sh", "#!/bin/sh\n")
    for name in ("jq", "pytest", "mypy"):
        write(sandbox.bin / name, "#!/bin/sh\n", 0o755)


def findings(sandbox, settings=None):
    if settings is not None:
        write_settings(sandbox, settings)
    return without_silenced(list(check_configuration(discover(sandbox.project))), sandbox.project)


def fix_of(sandbox, rule, settings=None):
    (finding,) = findings(sandbox, settings)
    assert finding.rule == rule
    return finding.fix


@pytest.mark.parametrize(("rule", "settings", "faulty", "pattern"), QUOTED_FIXES)
def test_the_text_that_a_fix_gives_is_right(sandbox, rule, settings, faulty, pattern):
    fix = fix_of(sandbox, rule, settings(faulty))
    assert findings(sandbox, settings(re.search(pattern, fix)[1])) == []


@pytest.mark.parametrize(("rule", "faulty", "words", "fixed"), DESCRIBED_FIXES)
def test_the_change_that_a_fix_describes_is_enough(sandbox, rule, faulty, words, fixed):
    assert words in fix_of(sandbox, rule, faulty)
    assert findings(sandbox, fixed) == []


@pytest.mark.parametrize(("rule", "files", "words", "changes"), FILE_FIXES)
def test_the_change_of_files_that_a_fix_describes_is_enough(sandbox, rule, files, words, changes):
    for name, content in files.items():
        write(sandbox.project / name, content, 0o755)
    assert words in fix_of(sandbox, rule)
    for name, content in changes.items():
        path = sandbox.project / name
        path.unlink() if content is None else write(path, content, 0o755)
    assert findings(sandbox) == []


def test_the_command_that_a_fix_gives_works(sandbox):
    write(sandbox.project / ".claude/hooks/my gate.sh", "#!/bin/sh\n")
    fix = fix_of(sandbox, "script-not-executable", hooks(command=f'{SCRIPTS}/"my gate.sh"'))
    subprocess.run(fix, shell=True, env={"PATH": "/usr/bin:/bin"}, check=True)
    assert findings(sandbox) == []


@pytest.mark.parametrize(
    ("event", "faulty"),
    [
        ("Stop", "pytest 2>&1 | tail"),
        ("Stop", "pytest"),
        ("PostToolUse", "mypy . || true"),
        ("PostToolUse", "tsc --noEmit"),
    ],
)
def test_a_checker_that_is_run_as_advised_tells_claude_what_it_found(sandbox, event, faulty):
    def told(command):
        write_settings(sandbox, hooks(event, command=command))
        return results(sandbox.project)[0]["claude_sees"]

    name = faulty.split()[0]
    write(
        sandbox.bin / name, f"#!/bin/sh\necho 3 errors\nexit {2 if name == 'tsc' else 1}\n", 0o755
    )
    write_cases(sandbox.project, [{"name": "a", "event": event, "expect": {}}])
    assert told(faulty) == []
    (finding,) = findings(sandbox)
    assert told(re.search(CODE, finding.fix)[1]) == ["3 errors"]


def test_starting_in_the_advised_folder_is_enough(sandbox):
    write_settings(sandbox, hooks())
    (sandbox.project / "src").mkdir()
    _, found = doctor(sandbox, "--project", sandbox.project / "src")
    (fix,) = (finding["fix"] for finding in found if finding["rule"] == "subfolder")
    _, found = doctor(sandbox, "--project", re.search(r" in (.+)\.", fix)[1])
    assert "subfolder" not in [finding["rule"] for finding in found]


def write_marketplace(sandbox, entry):
    """A marketplace with the enabled plugin `p`, which has a Stop hook."""
    folder = sandbox.root / "market"
    write(folder / "p/.claude-plugin/plugin.json", {"name": "p"})
    write(folder / "p/hooks/hooks.json", hooks("Stop"))
    plugins = [{"name": "p", "source": "./p"} | entry]
    catalogue = {"name": "market", "owner": {"name": "dev"}, "plugins": plugins}
    write(folder / ".claude-plugin/marketplace.json", catalogue)
    write_settings(sandbox, {"enabledPlugins": {"p@market": True}})
    source = {"source": "directory", "path": str(folder)}
    return {"market": {"source": source, "installLocation": str(folder)}}


def test_the_fixes_for_a_plugin_that_is_not_loaded_are_enough(sandbox):
    known = sandbox.claude / "plugins/known_marketplaces.json"
    markets = write_marketplace(sandbox, hooks("Stop", command="ls"))
    write(known, json.dumps(markets) + ",")
    fixes = {finding.rule: finding.fix for finding in findings(sandbox)}
    assert "strict JSON" in fixes["plugin-list-unreadable"]
    write(known, markets)
    assert "move it there" in fix_of(sandbox, "hook-replaced")
    write_marketplace(sandbox, hooks("Stop"))
    (sandbox.root / "market/p/hooks/hooks.json").unlink()
    assert findings(sandbox) == []


def test_every_rule_on_a_projects_files_has_its_fix_applied():
    cases = [*QUOTED_FIXES, *DESCRIBED_FIXES, *FILE_FIXES]
    applied = {getattr(case, "values", case)[0] for case in cases}
    applied |= {"script-not-executable", "subfolder", "plugin-list-unreadable", "hook-replaced"}
    kinds = RULES_BY_KIND.keys() - {"Recorded runs", "hookwatch itself"}
    rules = {rule for kind in kinds for rule in RULES_BY_KIND[kind]}
    # The first has no fix, and the second's needs the network.
    assert rules - applied == {"script-not-read", "plugin-not-installed"}


@pytest.mark.real_client
def test_advised_output_reaches_the_model_and_what_doctor_calls_dropped_does_not(sandbox):
    """Each hook prints a file, since Claude Code may show the model a hook's command."""

    def add(event, text, ending="", **handler):
        files.append(write(sandbox.root / f"output{len(files)}", text))
        claude.add_hook(event, f"cat {files[-1]}{ending}", **handler)

    def advised(fix, text):
        return re.search(PRINT, fix)[1].replace("…", text)

    files = []
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch")
    events += ("PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop")
    agent = call("Agent", description="d", prompt="zebra", run_in_background=False)
    script = (bash("true"), bash("false"), bash("rm x"), bash("mkdir y"), bash("touch z"), agent)
    with RealClient(sandbox, *script, agent=Lane([say("Seen.")], first="zebra")) as claude:
        for event in events:
            add(event, advised(how_to_tell_claude(event), f"told-{event}."))
            add(event, "lost-stderr", " >&2")
            add(event, "lost-exit-1", " >&2; exit 1")
            add(event, json.dumps({"feedback": "lost-key"}))
            if event not in ("SessionStart", "UserPromptSubmit"):
                add(event, "lost-stdout")
        add("PreToolUse", "lost-reason", "; exit 2", **{"if": "Bash(rm *)"})
        add(
            "PreToolUse", advised(how_to_block("PreToolUse"), "told-no."), **{"if": "Bash(mkdir *)"}
        )
        add("PermissionRequest", advised(how_to_block("PermissionRequest"), "told-denied."))
        add("PreCompact", "told-PreCompact.")
        allowed = ("--allowedTools", "Bash(true),Bash(false)")
        result = claude.run("Go", *allowed, env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "1"})
        claude.run("/compact", "--resume", result["session_id"])
        sent = json.dumps([request.body for request in claude.api.requests])
    assert set(re.findall(r"told-(\w+)\.", sent)) == {*events, "PreCompact", "no", "denied"}
    assert re.findall(r"lost-[\w-]+", sent) == []
    assert "No stderr output" in sent
