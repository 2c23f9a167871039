"""Write hooks into a sandbox's project, and ask doctor about them."""

import json

from hookwatch_doctor.checks.configuration import check_configuration
from hookwatch_doctor.settings.discovery import discover

SCRIPTS = '"$CLAUDE_PROJECT_DIR"/.claude/hooks'
DENY = json.dumps(
    {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
)


def write(path, content, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    path.chmod(mode)
    return path


def hooks(event="PreToolUse", matcher=None, command="true", **handler):
    """Settings with one handler."""
    handler = handler if "type" in handler else {"type": "command", "command": command, **handler}
    group = {"hooks": [handler]} | ({} if matcher is None else {"matcher": matcher})
    return {"hooks": {event: [group]}}


def write_settings(sandbox, settings):
    return write(sandbox.project / ".claude/settings.json", settings)


def write_script(sandbox, name, text):
    """Returns the command that runs it."""
    write(sandbox.project / ".claude/hooks" / name, text, 0o755)
    return f"{SCRIPTS}/{name}"


def problems(project, version=None):
    """The errors and warnings that the files alone give."""
    findings = check_configuration(discover(project, version))
    return [finding for finding in findings if finding.severity != "note"]


def doctor(sandbox, *args, **options):
    """The exit code and the findings of the command itself."""
    done = sandbox.run("doctor", "--json", *args, check=False, **options)
    assert done.stderr == ""
    return done.returncode, json.loads(done.stdout)["findings"]


def rules(findings, severity=("error", "warning")):
    return sorted(finding["rule"] for finding in findings if finding["severity"] in severity)
