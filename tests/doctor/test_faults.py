"""Doctor tells each fault in faults.txt from its correct look-alike."""

import re
import sys
from pathlib import Path

import pytest

from hookwatch_doctor.checks.configuration import check_configuration
from hookwatch_doctor.settings.discovery import discover
from tests.doctor.project import SCRIPTS, hooks, write, write_script, write_settings
from tests.support.mock_api import bash
from tests.support.real_client import RealClient

STARTS = {
    "bash": "#!/usr/bin/env bash\n",
    "sh": "#!/bin/sh\n",
    "py": "#!/usr/bin/env python3\nimport json, os, re, subprocess, sys\n",
    "js": "#!/usr/bin/env node\n",
}
PAIRS = re.split(r"(?m)^## ", Path(__file__).with_name("faults.txt").read_text("utf-8"))[1:]
APPLIES_HERE = {
    "bash-only-syntax": Path("/bin/sh").resolve().name == "dash",
    "stream-opened-by-path": sys.platform == "linux",
}


def findings(sandbox, event, matcher, language, text):
    command = text.strip()
    if language != "cmd":
        own_command, script = re.fullmatch(r"(?s)(?:\$ ([^\n]*)\n)?(.*)", text).groups()
        name = f"h.{language.replace('bash', 'sh')}"
        path = write_script(sandbox, name, STARTS[language] + script.replace("<CR>", "\r"))
        command = own_command.replace("@D", SCRIPTS) if own_command else path
    write_settings(sandbox, hooks(event, None if matcher == "-" else matcher, command))
    return list(check_configuration(discover(sandbox.project)))


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.partition("\n")[0])
def test_a_fault_is_found_and_its_look_alike_is_not(sandbox, pair):
    heading, _, text = pair.partition("\n")
    rule, *hook = heading.split()
    if not APPLIES_HERE.get(rule, True):
        pytest.skip("it is no fault on this machine")
    faulty, correct = (re.sub(r"(?s)«(.*?)¦(.*?)»", side, text) for side in (r"\1", r"\2"))
    assert rule == "ok" or rule in [f.rule for f in findings(sandbox, *hook, faulty)]
    remaining = findings(sandbox, *hook, correct)
    assert [f for f in remaining if f.severity != "note" or f.rule == rule] == []


@pytest.mark.real_client
@pytest.mark.skipif(sys.platform != "linux", reason="the rule is for Linux")
def test_a_hook_cannot_open_its_streams_by_path(sandbox):
    log = sandbox.root / "opened"
    script = f"""
        cat /dev/stdin >/dev/null && echo cat >>{log}
        text=$(</dev/stdin) && echo bash >>{log}
        echo text >/dev/stderr && echo stderr >>{log}
        echo ended >>{log}
    """
    with RealClient(sandbox, bash("true")) as claude:
        claude.add_hook("PreToolUse", f"bash {write(sandbox.root / 'open.sh', script)}")
        claude.run("Go", "--allowedTools", "Bash(true)")
    assert log.read_text() == "ended\n"
