"""Each fault gives its one finding, and each correct set-up gives none."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.claude.events import EVENTS
from hookwatch.claude.version import Version
from tests.doctor.project import DENY, SCRIPTS, hooks, problems, write, write_script, write_settings

ASYNC = {"async": True}
URL = "http://127.0.0.1:1/"


def only_if(rule, **more):
    return hooks(**{"if": rule}, **more)


def context(event):
    return (
        f"""jq -n '{{hookSpecificOutput: {{hookEventName: "{event}", additionalContext: "x"}}}}'"""
    )


FAULTY = [
    ("matcher-case", hooks(matcher="^bash$")),
    ("matcher-case", hooks(matcher="Edit|write")),
    ("matcher-is-rule", hooks(matcher="Bash(npm:*)")),
    ("matcher-is-rule", hooks(matcher="Write(*.py)")),
    ("matcher-is-rule", hooks(matcher="Edit|Bash(git commit.*)")),
    ("matcher-not-a-tool", hooks(matcher=r"\.py$")),
    ("matcher-not-a-tool", hooks(matcher='tool == "Bash"')),
    ("matcher-invalid", hooks(matcher="(?i)bash")),
    ("matcher-invalid", hooks(matcher="(Edit|Write")),
    ("matcher-mcp-prefix", hooks(matcher="mcp__brave-search__")),
    ("matcher-unknown-tool", hooks(matcher="Edit Write")),
    ("matcher-unknown-tool", hooks(matcher="WriteFile")),
    ("matcher-unknown-value", hooks("PreCompact", "automatic")),
    ("matcher-unknown-value", hooks("Notification", "permission")),
    ("matcher-unknown-value", hooks("SubagentStop", "explore")),
    ("matcher-unknown-value", hooks("StopFailure", "rate_limit, overloaded")),
    ("watch-not-literal", hooks("FileChanged", r"^\.env")),
    ("if-misused", only_if("Bash(git *)", event="Stop")),
    ("if-misused", only_if("Bash(git *)|Bash(npm *)")),
    ("if-misused", only_if("Bash(git *) && Bash(npm *)")),
    ("if-misused", only_if("git push *")),
    ("if-misused", only_if("bash(git *)")),
    ("if-misused", only_if("Edit(*.ts)", matcher="Write")),
    ("if-misused", only_if("Edit(*.{ts,js})")),
    ("type-unsupported", hooks("SessionStart", type="http", url=URL)),
    ("type-unsupported", hooks("SessionEnd", type="prompt", prompt="?")),
    ("type-unsupported", hooks("Notification", type="agent", prompt="?")),
    ("verdict-ignored", hooks("PermissionRequest", type="prompt", prompt="?")),
    ("url-not-allowed", hooks(type="http", url=URL) | {"allowedHttpHookUrls": ["https://*"]}),
    ("header-variable", hooks(type="http", url=URL, headers={"A": "$TOKEN"})),
    ("file-voided", hooks(type="mcp_tool", server="s")),
    ("file-voided", hooks(matcher=["Bash"])),
    ("entry-ignored", hooks("Stop", type="script", command="x")),
    ("entry-ignored", {"hooks": {"Stop": [{"type": "command", "command": "x"}]}}),
    ("entry-ignored", hooks("Stop")["hooks"]),
    ("hooks-disabled", hooks() | {"disableAllHooks": True}),
    ("script-missing", hooks(command=f"uv run --quiet {SCRIPTS}/gone.py")),
    ("script-missing", hooks(command=f"A=1 timeout 5 node {SCRIPTS}/gone.js || exit 2")),
    ("script-missing", hooks(command='cd "$CLAUDE_PROJECT_DIR" && ./gone.sh')),
    ("script-missing", hooks(command="'$CLAUDE_PROJECT_DIR/.claude/hooks/ok.sh'")),
    ("script-missing", hooks(command="$CLAUDE_PROJECT_DIR/.claude/hooks/ok.sh", args=[])),
    ("script-missing", hooks(command='"~/shop/.claude/hooks/ok.sh"')),
    ("path-relative", hooks(command="./.claude/hooks/ok.sh")),
    ("command-empty", hooks(command="")),
    ("exec-form", hooks(command="sh ok.sh", args=[])),
    ("plugin-root-outside-plugin", hooks(command="${CLAUDE_PLUGIN_ROOT}/ok.sh")),
    ("variable-never-set", hooks(command='cat "$CLAUDE_TOOL_INPUT_FILE_PATH"')),
    ("variable-never-set", hooks(command='echo "$TOOL_INPUT" | grep -q rm')),
    ("variable-never-set", hooks(command="echo ${CLAUDE_SESSION_ID}")),
    ("variable-never-set", hooks(command='echo A=1 >>"$CLAUDE_ENV_FILE"')),
    ("variable-never-set", hooks(command="""bash -c 'cat "$CLAUDE_FILE_PATHS"'""")),
    ("wrong-json-path", hooks(command="jq -r .command >>log")),
    ("wrong-json-path", hooks("PostToolUse", command="jq -r .tool_output >>log")),
    ("wrong-json-path", hooks(command="jq -r .tool_response >>log")),
    ("wrong-json-path", hooks("UserPromptSubmit", command="jq -r .user_prompt >>log")),
    ("wrong-json-path", hooks(matcher="Edit|Write", command="jq -r .tool_input.path >>log")),
    (
        "exit-1-as-block",
        hooks(command="if jq -r .tool_input.command | grep -q rm; then exit 1; fi"),
    ),
    ("exit-1-as-block", hooks(command="grep -q rm && echo Blocked >&2 && exit 1")),
    ("exit-2-ignored", hooks("SessionStart", command="echo Blocked >&2; exit 2")),
    ("output-rejected", hooks(command="""echo '{"decision": "deny"}'""")),
    ("output-rejected", hooks("PermissionRequest", command=f"echo '{DENY}'")),
    ("output-rejected", hooks("Stop", command=f"echo '{DENY}'")),
    ("output-ignored", hooks("PermissionRequest", command="""echo '{"decision": "block"}'""")),
    ("output-ignored", hooks("SessionStart", command="""jq -n '{additionalContext: "x"}'""")),
    ("json-on-stderr", hooks(command=f"echo '{DENY}' >&2")),
    ("text-beside-json", hooks(command=f"echo '{DENY}'; echo done")),
    ("async-gate", hooks(command="exit 2", **ASYNC)),
    ("async-gate", hooks(command=f"echo '{DENY}'", **ASYNC)),
    ("async-on-stop", hooks("Stop", command="exit 2", **ASYNC)),
    ("timeout-in-milliseconds", hooks(timeout=5000)),
    ("timeout-in-milliseconds", hooks(type="prompt", prompt="?", timeout=180000)),
    ("timeout-in-milliseconds", hooks(timeout=10**400)),
    ("matcher-unknown-value", hooks("Interrupt", "rewind")),
    ("once-ignored", hooks(once=True)),
    ("matcher-case", hooks(matcher="(edit|write)")),
    ("matcher-not-a-tool", hooks(matcher="Bash.*git")),
    ("matcher-not-a-tool", hooks(matcher="Edit\N{FULLWIDTH VERTICAL LINE}Write")),
    *(("matcher-mcp-prefix", hooks(matcher=m)) for m in ("^mcp__db$", "mcp_db.*", "mcp__*__run")),
    ("if-misused", only_if("Bash(^git push)")),
    ("if-misused", only_if(r"Edit(.*\.ts$)")),
    ("shell-syntax", hooks(command="echo it's done")),
    ("script-missing", hooks(command=f"npx tsx {SCRIPTS}/gone.ts")),
    ("script-missing", hooks(command=f"sh -c '{SCRIPTS}/gone.sh'")),
    ("script-missing", hooks(command=f"{SCRIPTS}/gone.sh && make")),
    ("script-not-executable", hooks(command=f"{SCRIPTS}/plain.sh")),
    ("variable-never-set", hooks(command="prettier {{tool_input.file_path}}")),
    ("variable-never-set", hooks(command="echo '${tool_input.command}' >>log")),
    ("variable-never-set", hooks(command='cd "${workspaceFolder}"')),
    ("variable-never-set", hooks("Stop", command='echo "$CLAUDE_LAST_RESPONSE" >>log')),
    ("wrong-json-path", hooks(matcher="Edit", command="jq -r .path >>log")),
    ("wrong-json-path", hooks(command="""jq -r '"ran \\(.command)"' >>log""")),
    *(
        ("exit-code-lost", hooks(command=f"{SCRIPTS}/exit2.sh {ending}"))
        for ending in ("|| true", "2>/dev/null; exit 0", "| tee -a log")
    ),
    ("output-ignored", hooks(command="""echo '{"block": true}'""")),
    ("output-ignored", hooks(command=f"echo '{DENY.replace('Decision', '_decision')}'")),
    ("output-rejected", hooks(command="""echo "{'decision': 'block'}" """)),
    ("text-beside-json", hooks(command=f"echo checking && echo '{DENY}'")),
    ("text-beside-json", hooks("PostToolUse", command=f"echo hi; {context('PostToolUse')}")),
    ("async-gate", hooks(command=f"{SCRIPTS}/exit1.sh", **ASYNC)),
    ("text-dropped", hooks(command=f"{SCRIPTS}/remind.sh || true")),
    ("output-ignored", hooks(command="""echo '{"proceed": false}'""")),
    ("matcher-matches-all", hooks(matcher="^Edit$|")),
    ("reason-lost", hooks(command=f"{SCRIPTS}/exit2.sh 2>&1")),
    ("reason-lost", hooks(command="""echo '{"decision": "deny"}'; exit 2""")),
    ("reason-lost", hooks("Stop", command="npm test 2>&1 || exit 2")),
    ("text-dropped", hooks("PostToolUse", command="echo 'Warning: this file is long' >&2")),
    ("text-dropped", hooks("SessionStart", command="echo 'Read NOTES.md first' >&2")),
    ("text-dropped", hooks(command="cat docs/style.md")),
    ("output-ignored", hooks(command="""echo '{"decision": "block", "message": "No"}'""")),
    ("output-ignored", hooks("UserPromptSubmit", command="""echo '{"context": "x"}'""")),
    ("exit-1-as-feedback", hooks("PostToolUse", command="x || { echo Lint failed >&2; exit 1; }")),
    ("exit-1-as-feedback", hooks("PostToolUse", command="uv run mypy .")),
    ("exit-1-as-block", hooks("Stop", command="npm test")),
    ("exit-code-lost", hooks("PostToolUse", command="npx tsc --noEmit || true")),
    ("exit-code-lost", hooks("Stop", command="pytest | tail >&2 || exit 2")),
    ("exit-code-lost", hooks("Stop", command="o=$(pytest | tail); [ $? = 0 ] || exit 2")),
    ("wrong-json-path", hooks("PostToolUse", command="jq -r .tool_response.exit_code >>log")),
    ("wrong-json-path", hooks("PostToolUse", "Write", command="jq -r .tool_response.success")),
    ("wrong-json-path", hooks("Stop", command="jq -r '[.session_id, .stop_reason]' >>log")),
    (
        "wrong-json-path",
        hooks(matcher="Edit", command="jq '[.tool_input.file_path, .tool_input.content]' >>log"),
    ),
    ("wrong-tool-name", hooks(command="""case $(jq -r .tool_name) in Task) touch x;; esac""")),
    ("wrong-tool-name", hooks(command="""tool=$(jq -r .tool_name); [ "$tool" = "bash" ] || :""")),
    *(
        ("script-missing", hooks(command=f"{runner} gone.{ending}"))
        for runner, ending in (
            (f"uv --directory={SCRIPTS} run -p 3.12 --with x python", "py"),
            (f"poetry -C {SCRIPTS} run python -u", "py"),
            (f"pnpm --dir {SCRIPTS} exec tsx", "ts"),
            (f"bun run --cwd {SCRIPTS}", "ts"),
            ("npx -y -p typescript tsx", "ts"),
            ("timeout -k 1 5 bash", "sh"),
        )
    ),
]
CORRECT = [
    *(hooks(matcher=text) for text in ("", "*", ".*", "Task", "Edit|MultiEdit|Write", "Bash|bash")),
    *(
        hooks(matcher=text)
        for text in ("Notebook.*", "^(?!Read$)", ".*github.*", "Web(Fetch|Search)")
    ),
    *(hooks(matcher=text) for text in ("mcp__a-b__c", "mcp__orders__*", "^mcp__", "Bash(Output)?")),
    *(hooks(matcher=text) for text in ("Read|Write|apply_patch", "mcp__[^ .]+__x", "write.*")),
    *(
        only_if(rule)
        for rule in ("Bash", "Bash(git *)", "Bash(npm:*)", "Edit(**/*.ts)", "mcp__a__b")
    ),
    only_if("Task", matcher="Agent"),
    only_if("Bash(git *)", matcher="Edit|Bash"),
    hooks("SessionStart", "startup|resume|clear|compact"),
    hooks("SessionStart", command=".claude/hooks/ok.sh"),
    hooks("SessionStart", command='echo A=1 >>"$CLAUDE_ENV_FILE"'),
    hooks("SubagentStop", "reviewer"),
    hooks("FileChanged", ".env|.envrc"),
    hooks("Stop", "*"),
    hooks("Stop", command="exit 2", asyncRewake=True),
    hooks("Stop", command="exit 2", asyncRewake=True, **ASYNC),
    hooks("Stop", type="agent", prompt="Done? $ARGUMENTS", timeout=1800),
    hooks("PermissionRequest", timeout=3600),
    hooks("PermissionRequest", timeout=86400),
    hooks("PostToolUse", command="echo 'Blocked by lint' >&2; exit 2"),
    hooks("PostToolUse", type="mcp_tool", server="s", tool="t", input={"p": "${tool_input.x}"}),
    hooks("WorktreeCreate", command="echo denied >&2; exit 1"),
    hooks(type="http", url=URL, headers={"A": "$TOKEN"}, allowedEnvVars=["TOKEN"]),
    hooks(type="http", url=URL) | {"allowedHttpHookUrls": ["http://127.0.0.1:*"]},
    hooks(command="cat >>log", **ASYNC),
    hooks(command='cd "$CLAUDE_PROJECT_DIR" && .claude/hooks/ok.sh'),
    hooks(command='cd "$SOMEWHERE" && ./run.sh'),
    hooks(command='"${CLAUDE_PROJECT_DIR:-.}/.claude/hooks/ok.sh"'),
    hooks(command="~/shop/.claude/hooks/ok.sh"),
    hooks(command='D=$(find_it); "$D"/run.sh'),
    hooks(command=f"[ -x {SCRIPTS}/mine.sh ] && {SCRIPTS}/mine.sh"),
    hooks(command=f"{SCRIPTS}/mine.sh 2>/dev/null || true"),
    hooks(command='"$CLAUDE_PROJECT_DIR"/node_modules/.bin/gate'),
    hooks(command="npx prettier --write src/a.js"),
    hooks(command="python3 -m tools.gate config/a.py"),
    hooks(command="sh", args=["${CLAUDE_PROJECT_DIR}/.claude/hooks/ok.sh", "$ARGUMENTS"]),
    hooks(command="& $env:CLAUDE_PROJECT_DIR/x.ps1", shell="powershell"),
    hooks(command="echo '$ARGUMENTS' \"$CLAUDE_CODE_SESSION_ID $CLAUDE_LOG_FILE $MY_TOKEN\""),
    hooks(command="echo $CLAUDE_FILE_PATH") | {"env": {"CLAUDE_FILE_PATH": "x"}},
    hooks(command='jq -r .tool_input.file_path | while read -r FILE; do cat "$FILE"; done'),
    hooks(command="jq -r '.tool_input.file_path // .file_path' >>log"),
    hooks(command="jq -r '.tool_input | .file_path' >>log"),
    hooks(command="jq -r .command config.json; curl -s x | jq -r .file_path"),
    hooks(command="echo Blocked >&2; exit 1", onFailure="block"),
    hooks(command="command -v jq >/dev/null || { echo 'jq is missing' >&2; exit 1; }"),
    hooks(command=f"echo Blocked >&2; echo '{DENY}'; exit 1"),
    hooks(command=f"echo checking >&2; echo started >>log; x=$(echo y); echo '{DENY}'"),
    hooks(command=f"if grep -q rm; then echo '{DENY}'; else echo fine; fi"),
    hooks(command="""echo '{"decision": "block", "reason": "No"}'; exit 2"""),
    hooks(command="""echo '{"decision": "deny"}' >>log"""),
    hooks(command=f"{SCRIPTS}/exit1.sh || exit 2"),
    hooks(matcher="^mcp__db__run$"),
    only_if("Bash(grep ^x *)"),
    hooks(command="# it's fine\necho \"it's done\" >>log"),
    hooks(command=f"npx -y @scope/gate {SCRIPTS}/made-by-it.js"),
    hooks(command=f"sh -c '{SCRIPTS}/mine.sh' || true"),
    hooks(command=f"{SCRIPTS}/mine.sh; exit 0"),
    hooks(command=f"{SCRIPTS}/plain.sh || true"),
    hooks(command=f"cp a {SCRIPTS}/made.sh && {SCRIPTS}/made.sh"),
    hooks(command=f"make -s && {SCRIPTS}/made"),
    hooks(command="uname | grep -q Darwin && /only/on/macos"),
    hooks(command="jq -r .tool_input.file_path | xargs -I{{file}} cat {{file}}"),
    hooks(command="node -e 'log(`${tool_input.command}`)'"),
    hooks(matcher="Grep", command="jq -r '.tool_input.path // .path' >>log"),
    hooks("Stop", **ASYNC),
    hooks("SessionEnd", timeout=5000),
    hooks(matcher="Bash|"),
    hooks("Stop", command="npm test >&2 || exit 2"),
    hooks("Stop", command="npm test >>test.log 2>&1; true"),
    hooks("Stop", command="make test"),
    hooks("Stop", command="echo 'Session done'; echo 'Running the tests'"),
    hooks("PostToolUse", command="ruff check --fix . || true; npx prettier --write . | tail"),
    hooks("PostToolUse", command="""echo '{"status": "ok", "message": "Formatted"}'"""),
    hooks("PostToolUse", command="echo 'Warning: ruff is not installed'"),
    hooks("SessionStart", command="echo 'Please read NOTES.md'; npm test | tail"),
    hooks("PreCompact", command="echo 'Always keep the plan'"),
    hooks("UserPromptSubmit", command="jq -r '.prompt // .text // .body' >>log"),
    hooks("PostToolUse", "Bash", command="jq -r .tool_response.stdout >>log"),
    hooks("PostToolUse", "mcp__db__run", command="jq -r .tool_response.exit_code >>log"),
    hooks(matcher="Edit|Write", command="jq -r '.tool_input.content // .tool_input.new_string'"),
    hooks(command="""case $(jq -r .tool_name) in Task|Agent) touch x;; esac"""),
    hooks(command="""bash -c '[[ -f x ]] && ls &>/dev/null; true'"""),
    hooks(command=f"{SCRIPTS}/ok.sh || true"),
    hooks("PostToolUse", command=f"{SCRIPTS}/exit2.sh || true"),
    hooks(command="(grep -q rm && { echo Blocked >&2; exit 1; }; true) || exit 2"),
    hooks(command="""echo '{"ok": true}'"""),
    hooks("SessionStart", command=f"echo hi; {context('SessionStart')}"),
    hooks("SessionStart", command="echo 'Deploys are blocked this week' >&2; exit 2"),
    {"hooks": {"_remark": "why", "Stop": []}, "env": {"PreToolUse": "x"}},
]


@pytest.fixture(autouse=True)
def scripts(sandbox):
    write_script(sandbox, "ok.sh", "#!/bin/sh\ncat >/dev/null\n")
    write_script(sandbox, "remind.sh", "#!/bin/sh\necho '⚠ Die Datei ist zu lang'\n")
    write_script(sandbox, "exit1.sh", "#!/bin/sh\necho Blocked >&2\nexit 1\n")
    write_script(sandbox, "exit2.sh", "#!/bin/sh\necho Blocked >&2\nexit 2\n")
    write(sandbox.project / ".claude/hooks/plain.sh", "#!/bin/sh\n")


@pytest.mark.parametrize(("rule", "content"), FAULTY, ids=str)
def test_a_fault_gives_its_finding(sandbox, rule, content):
    file = write_settings(sandbox, content)
    assert [(f.rule, f.file) for f in problems(sandbox.project)] == [(rule, str(file))]


@pytest.mark.parametrize("content", CORRECT, ids=str)
def test_a_correct_set_up_gives_none(sandbox, content):
    write_settings(sandbox, content)
    assert problems(sandbox.project) == []


def test_a_path_with_a_space_needs_quotes(sandbox):
    script = write(sandbox.user_home / "my hooks/gate.sh", "#!/bin/sh\n", 0o755)
    write_settings(sandbox, hooks(command=f"{script} --fast"))
    assert [finding.rule for finding in problems(sandbox.project)] == ["path-unquoted"]


def test_an_old_client_reads_commas_as_part_of_a_pattern(sandbox):
    write_settings(sandbox, hooks(matcher="Edit, Write"))
    (finding,) = problems(sandbox.project, Version(2, 1, 190))
    assert "`Edit|Write`" in finding.fix
    assert problems(sandbox.project, Version(2, 1, 191)) == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (hooks("AfterFileEdit"), "such as PostToolUse"),
        (hooks("OnUserMessage"), "such as UserPromptSubmit"),
        (hooks(matcher=["Bash"]), '"Edit|Write"'),
        (hooks(type="http"), "Add `url`"),
    ],
)
def test_the_fix_fits_the_fault(sandbox, content, words):
    write_settings(sandbox, content)
    (finding,) = problems(sandbox.project)
    assert words in finding.fix


@pytest.mark.skipif(Path("/bin/sh").resolve().name != "dash", reason="/bin/sh is not dash")
@pytest.mark.parametrize(
    "code",
    ["[[ -f x ]] || :", "ls &>/dev/null", '[ "$A" == b ] || :', "echo ${A//b/c}", "cat <<<x"],
)
def test_bash_syntax_is_found_wherever_sh_runs_it(sandbox, code):
    script = write_script(sandbox, "x.sh", f"#!/bin/bash\n{code}\n")
    plain = write_script(sandbox, "y.sh", f"#!/bin/sh\n{code}\n")
    for command, is_faulty in [(code, 1), (f"sh {script}", 1), (plain, 1), (script, 0)]:
        write_settings(sandbox, hooks(command=command))
        assert [f.rule for f in problems(sandbox.project)] == ["bash-only-syntax"] * is_faulty


def test_a_variables_fix_names_no_field_that_the_event_lacks(sandbox):
    write_settings(sandbox, hooks("Stop", command='cat "$CLAUDE_FILE_PATH"'))
    (finding,) = problems(sandbox.project)
    assert "has no `.tool_input.file_path`" in finding.fix


def test_every_event_has_a_contract():
    assert CONTRACTS.keys() == EVENTS.keys()


FRAGMENTS = st.lists(
    st.sampled_from(
        [
            *("echo ", "jq ", "exit ", "cat ", "cd ", "sh ", "-c ", "python3 ", "printf ", "env "),
            *(
                "Bash",
                "$A",
                "$1",
                "${",
                "$(",
                "<<E\n",
                "\nE\n",
                "<<<",
                " && ",
                " || ",
                "if ",
                "./x",
            ),
            *"(){}[]|&;<>'\"`\\*?.:,=#~ \n\0\ud800é2",
        ]
    ),
    max_size=12,
).map("".join)
KEYS = st.sampled_from([*("hooks", "matcher", "type", "command", "args", "if", "timeout", "Stop")])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just("command") | FRAGMENTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.slow
@settings(max_examples=150)
@given(FRAGMENTS, FRAGMENTS, FRAGMENTS, JUNK, st.dictionaries(KEYS, JUNK, max_size=1))
def test_any_settings_give_findings_and_no_crash(sandbox, command, matcher, rule, junk, extra):
    handler = {"type": "command", "command": command, "if": rule} | extra
    groups = [{"matcher": matcher, "hooks": [handler]}]
    write_settings(sandbox, {"hooks": {"PostToolUse": groups, "SessionEnd": groups, "Stop": junk}})
    assert all(finding.message and finding.fix for finding in problems(sandbox.project))
