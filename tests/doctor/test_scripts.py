"""What doctor reads from the text of shell, Python and JavaScript gates."""

import pytest

from tests.doctor.project import DENY, hooks, problems, write_script, write_settings

PYTHON = "#!/usr/bin/env python3\nimport json, os, sys\ndata = json.load(sys.stdin)\n"
NODE = "#!/usr/bin/env node\nconst data = JSON.parse(require('fs').readFileSync(0));\n"
BASH = "#!/usr/bin/env bash\ninput=$(cat)\n"
SCRIPT_RULES = [
    ("bad-interpreter", "#!/bin/sh\r\nexit 0\r\n"),
    ("bad-interpreter", "#!/no/such/python\n"),
    ("reason-lost", PYTHON + 'if data:\n    print("Not here")\n    sys.exit(2)'),
    ("reason-lost", NODE + "if (data) {\n console.log('Not here');\n process.exit(2);\n}"),
    (None, PYTHON + 'print("Checking")\nfor x in data:\n    print(x, file=sys.stderr)\nexit(2)'),
    (None, BASH + 'echo Failed\necho "$input" | tail >&2\nexit 2'),
    ("exit-code-lost", BASH + "if ! npm test | tail; then echo No >&2; exit 2; fi"),
    (None, BASH + "set -o pipefail\nif ! npm test | tail; then echo No >&2; exit 2; fi"),
    ("wrong-json-path", NODE + "JSON.parse(other);\nlog(data.tool_name, data.tool_output);"),
    ("wrong-json-path", NODE + "main(data);\nfunction main(data) { log(data.tool_output); }"),
    ("exit-1-as-block", BASH + 'if ! out=$(pytest); then echo "$out" >&2; exit 1; fi'),
    ("exit-1-as-block", PYTHON + 'run = subprocess.run(["mypy"])\nif run.returncode:\n    exit(1)'),
    (None, PYTHON + 'run = subprocess.run(["git"])\nif run.returncode:\n    exit(1)'),
    ("reason-lost", BASH + 'if ! out=$(pytest); then echo "$out"; exit 2; fi'),
    (None, BASH + 'out=$(jq -n "$program")\necho "$out"\nexit 2'),
    ("exit-code-lost", BASH + "ls | while read f; do echo No >&2; exit 2; done\nexit 0"),
    (None, BASH + "ls | while read f; do echo No >&2; exit 2; done || exit 2\nexit 0"),
    (None, BASH + "set -e\nmake test\necho Passed"),
    ("text-dropped", BASH + "cat <<E\nCheck that the tests pass.\nE\n"),
    ("output-ignored", PYTHON + 'print(json.dumps({"output": "Run the linter"}))'),
    ("output-ignored", PYTHON + 'print(json.dumps({"continue": True, "modifiedInput": x}))'),
    ("output-ignored", BASH + "echo '" + DENY.replace('"deny"', '"deny", "reason": "No"') + "'"),
    ("wrong-json-path", PYTHON + 'data["tool_name"], data["tool_input"]["filePath"]'),
    (None, PYTHON + 'name = data.get("tool_name") or data.get("which", "")'),
    ("variable-never-set", '#!/bin/sh\ncase "$1" in *.lock) exit 2;; esac'),
    ("variable-never-set", '#!/usr/bin/env python3\nimport os\nos.getenv("CLAUDE_TOOL_NAME", "")'),
    ("variable-never-set", "#!/usr/bin/env node\nconst f = process.env.CLAUDE_FILE_PATH || '';"),
    ("wrong-json-path", BASH + 'c=$(echo "$input" | jq -r .toolInput.command)'),
    ("wrong-json-path", BASH + 'c=$(jq -r .command <<<"$input")'),
    ("wrong-json-path", PYTHON + 'path = data.get("input", {}).get("file_path")'),
    ("wrong-json-path", NODE + "const c = data.params?.command;"),
    ("exit-1-as-block", PYTHON + 'if "rm" in data["tool_input"]["command"]:\n    sys.exit(1)'),
    ("exit-1-as-block", PYTHON + 'if data:\n    sys.exit("Blocked: freeze")'),
    ("exit-1-as-block", NODE + "if (data) {\n console.error('Blocked');\n process.exit(1);\n}"),
    ("output-ignored", PYTHON + 'out = {"permissionDecision": "deny"}\nprint(json.dumps(out))'),
    ("output-rejected", NODE + "console.log(JSON.stringify({decision: 'deny', reason}));"),
    ("output-rejected", BASH + 'cat <<EOF\n{"hookSpecificOutput": {"x": "$input"}}\nEOF\n'),
    ("text-beside-json", PYTHON + f'print("checking")\nif data:\n    print(json.dumps({DENY}))'),
    (None, BASH + 'ti=$(jq .tool_input <<<"$input"); jq -r .command <<<"$ti"'),
    (None, BASH + 'f="${CLAUDE_FILE_PATH:-$(jq -r .tool_input.file_path <<<"$input")}"'),
    (None, BASH + f"exec 3>&1 >>log\necho checking\necho '{DENY}' >&3"),
    (None, BASH + f"name() {{ echo x; }}\nn=$(name)\necho '{DENY}'"),
    (None, BASH + "# echo Blocked; exit 1 and $ARGUMENTS were wrong\nexit 0"),
    (
        None,
        BASH + 'case $(jq -r .hook_event_name <<<"$input") in Stop) echo Blocked; exit 1;; esac',
    ),
    (None, PYTHON + 'try:\n    open("x")\nexcept OSError:\n    print("denied")\n    sys.exit(0)'),
    (None, PYTHON + 'if not data:\n    print("No input", file=sys.stderr)\n    sys.exit(1)'),
    (None, PYTHON + 'given = data.get("tool_input") or {}\npath = given.get("file_path")'),
    (
        None,
        PYTHON + 'out = {"hookSpecificOutput": {}}\n'
        'out["hookSpecificOutput"]["hookEventName"] = "PreToolUse"\nprint(json.dumps(out))',
    ),
    (None, NODE + f"if (!data) console.log('none');\nelse console.log(JSON.stringify({DENY}));"),
    (None, NODE + "console.log(JSON.stringify({hookSpecificOutput: {...base, x: 1}}));"),
]
EXIT_1, PATH = "exit-1-as-block", "wrong-json-path"
COMMAND = 'data["tool_input"]["command"]'
# A rule, the script's start and text with {} for the difference, then the fault and its look-alike.
PAIRS = [
    (EXIT_1, BASH, "if x; then echo '{}' >&2; exit 1; fi", *texts)
    for texts in (
        ("Edits are blocked on main", "blocked.txt is empty"),
        ("Rejected: too large", "The server rejected the log"),
        ("Use rg instead", "Tip: use rg instead"),
        ("You must run the tests", "You must set API_URL"),
        ("That file is forbidden", "The forbidden list does not exist"),
    )
] + [
    (EXIT_1, BASH, "no() { echo $1 >&2; exit 1; }\nx || no '{}'", "Blocked", "No network"),
    (EXIT_1, BASH, "c=$({})\ncase $c in *rm*) exit 1;; esac", 'echo "$input"', "date"),
    (EXIT_1, BASH, 'c=$({} "$input")\nif [ "$c" = x ]; then exit 1; fi', "echo", "curl -d"),
    (EXIT_1, BASH, "trap '{}' EXIT\nif x; then echo Blocked; exit 1; fi", "rm t", "x || exit 2"),
    (
        EXIT_1,
        PYTHON,
        "def main():\n    return 1 if {} else 0\nsys.exit(main())",
        f'"rm" in {COMMAND}',
        "x",
    ),
    (
        EXIT_1,
        PYTHON,
        f"def bad(c):\n    return re.search('rm', {{}})\nif bad({COMMAND}):\n    exit(1)",
        "c",
        "x",
    ),
    (EXIT_1, PYTHON, f"if 'x' in {{}}({COMMAND}):\n    exit(1)", "str", "subprocess.getoutput"),
    (EXIT_1, NODE, "if ({}.includes('x')) {\n process.exitCode = 1;\n}", "command", "reply"),
    (
        EXIT_1,
        NODE,
        "catch (e) { console.error('{}'); process.exit(1); }",
        "Block it",
        "block-rm: x",
    ),
    (
        PATH,
        BASH,
        'get() { jq -r "$1" <<<"$input"; }\nc=$(get {})',
        ".command",
        ".tool_input.command",
    ),
    (PATH, BASH, "get() { jq -r .command; }\n{} | get >>log", 'echo "$input"', "cat rules"),
    (
        PATH,
        BASH,
        """echo "$input" | python3 -c 'import json, sys; json.load(sys.stdin)["{}"]'""",
        "command",
        "cwd",
    ),
    (PATH, PYTHON, "def get(d):\n    return d['command']\nget({})", "data", "data['tool_input']"),
    (PATH, PYTHON, "all(data['command'] for {} in rules)", "rule", "data"),
    (PATH, PYTHON, "with load() as {}:\n    data['command']", "rules", "data"),
    (PATH, PYTHON, "{}.update(extra)\ndata['command']", "rules", "data"),
    (PATH, NODE, "for (const {} of rules) run(data['command']);", "rule", "data"),
    (PATH, NODE, "function f(a, {}) { run(data.command); }", "b", "data"),
    ("variable-never-set", BASH, "{}\necho $TOOL_INPUT >>log", "true", "declare TOOL_INPUT"),
    ("variable-never-set", "#!/bin/sh\n", '{}\ncat "$1"', "true", "set -- a"),
    ("variable-never-set", "#!/usr/bin/env python3\n", "{}os.getenv('CLAUDE_FILE')", "", "# "),
    (
        "output-rejected",
        BASH,
        """say() { echo '{"decision": "'$1'"}'; }\nsay {}""",
        "deny",
        "block",
    ),
    (
        "output-rejected",
        BASH,
        """say() { if [ {} ]; then echo '{"decision": "'$1'"}'; fi; }\nsay no""",
        "-f x",
        "$1 = block",
    ),
    (
        "output-rejected",
        PYTHON,
        "d = 'no'\nif {}:\n    print(json.dumps({'decision': d}))",
        "x",
        "d == 'block'",
    ),
    (
        "output-rejected",
        PYTHON,
        "d = 'no'\ndef f():\n    {}\n    d = x\nf()\nprint(json.dumps({'decision': d}))",
        "pass",
        "global d",
    ),
    ("output-rejected", PYTHON, "print({}(dict(decision='block')))", "", "json.dumps"),
    ("output-rejected", NODE, "console.log({}{decision: 'block'}));", "", "JSON.stringify("),
    (
        "output-rejected",
        NODE,
        "const out = {decision: 'no'};\n{}\nconsole.log(JSON.stringify(out));",
        "",
        "mend(out);",
    ),
    (
        "output-ignored",
        BASH,
        """printf '{}'; printf '{"permissionDecision": "deny"}'""",
        "",
        '{"hookSpecificOutput":',
    ),
    (
        "text-beside-json",
        BASH,
        f"log() {{ echo $*; }} {{}}\nlog checking\necho '{DENY}'",
        "",
        ">&2",
    ),
    (
        "text-beside-json",
        PYTHON,
        f"{{}}\nprint('checking')\njson.dump({DENY}, sys.stdout)",
        "",
        "print = log",
    ),
    (
        "text-beside-json",
        NODE,
        f"console.log('ok');\n{{}} {{ console.log(JSON.stringify({DENY})); }}",
        "if (x)",
        "function deny()",
    ),
]


def rules_for(sandbox, text):
    write_settings(sandbox, hooks(command=write_script(sandbox, "gate", text)))
    found = problems(sandbox.project)
    assert all(f.severity == "warning" for f in found if f.rule != "bad-interpreter")
    return [finding.rule for finding in found]


@pytest.mark.parametrize(("rule", "text"), SCRIPT_RULES)
def test_a_scripts_text_is_read(sandbox, rule, text):
    assert rules_for(sandbox, text) == ([rule] if rule else [])


@pytest.mark.parametrize(("rule", "start", "text", "faulty", "correct"), PAIRS)
def test_a_fault_is_told_from_its_look_alike(sandbox, rule, start, text, faulty, correct):
    assert rules_for(sandbox, start + text.replace("{}", faulty)) == [rule]
    assert rules_for(sandbox, start + text.replace("{}", correct)) == []
