"""Time `hookwatch test` on cases of a trivial hook, against a shell loop that runs the hook."""

import argparse
import json
import subprocess

from measuring import medians, verdict

from tests.doctor.project import hooks, write
from tests.support.sandbox import Sandbox

CASE = """\
- name: lets command {0} through
  event: PreToolUse
  input: {{tool_name: Bash, tool_input: {{command: ls {0}}}}}
  expect: {{decision: none}}
"""
HOOKS = {"reads its input": "cat >/dev/null", "only exits": "exit 0"}


def measure(user, name, cases, rounds):
    script = write(user.project / "hook.sh", f"#!/bin/sh\n{HOOKS[name]}\n", 0o755)
    write(user.project / ".claude/settings.json", hooks(command=str(script)))
    write(user.project / "payload.json", json.dumps({"tool_input": {"command": "ls"}}))
    one = write(user.project / "one.yaml", CASE.format(0))
    # One more than asked for, because the run with one case is subtracted as start-up.
    many = write(user.project / "many.yaml", "".join(map(CASE.format, range(cases + 1))))

    def shell_loop(command):
        loop = f"for i in {' '.join(map(str, range(cases)))}; do {command} <payload.json; done"
        subprocess.run(["sh", "-c", loop], cwd=user.project, env=user.env, check=True)

    through_shell, direct, start_up, total = medians(
        rounds,
        # Claude Code, and so `hookwatch test`, runs a hook's command through `sh -c`.
        lambda: shell_loop(f"/bin/sh -c {script}"),
        lambda: shell_loop(script),
        lambda: user.run("test", one),
        lambda: user.run("test", many),
    )
    took = total - start_up
    print(f"A hook that {name}: {cases} cases take {took * 1000:.0f} ms after start-up")
    for form, loop_s in (("through `sh -c`", through_shell), ("started directly", direct)):
        verdict(f"  against a loop, {form}", f"{loop_s * 1000:.0f} ms", took / loop_s, at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    with Sandbox() as sandbox:
        for hook in HOOKS:
            measure(sandbox, hook, options.cases, options.rounds)
