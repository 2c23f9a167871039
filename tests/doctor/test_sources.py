"""Every place where hooks live, and files that can't be read."""

import json
import os

import pytest

from hookwatch_doctor.settings import discovery
from tests.doctor.project import doctor, hooks, problems, rules, write, write_settings

MISCASED = hooks(matcher="bash")


def front_matter(settings):
    # The colon in the description is not YAML, and the client forgives it.
    return (
        f"---\nname: x\ndescription: Use when: asked\nhooks: {json.dumps(settings['hooks'])}\n---\n"
    )


@pytest.fixture
def managed(sandbox, monkeypatch):
    monkeypatch.setattr(discovery, "MANAGED_FOLDER", sandbox.root / "managed")
    return sandbox.root / "managed"


def install_plugin(sandbox, name, *, enabled=True):
    root = sandbox.claude / "plugins/cache/market" / name / "1.0.0"
    root.mkdir(parents=True)
    installed = {f"{name}@market": [{"scope": "user", "installPath": str(root)}]}
    write(sandbox.claude / "plugins/installed_plugins.json", {"version": 2, "plugins": installed})
    write(
        sandbox.project / ".claude/settings.local.json",
        {"enabledPlugins": {f"{name}@market": enabled}},
    )
    return root


def test_every_place_is_read(sandbox, managed):
    plugin, project = install_plugin(sandbox, "lint"), sandbox.project / ".claude"
    write(project / "skills/own/.claude-plugin/plugin.json", {"name": "own", "hooks": "./h.json"})
    files = [
        *(managed / "managed-settings.json", managed / "managed-settings.d/10-team.json"),
        *(sandbox.claude / "settings.json", project / "settings.json"),
        *(plugin / "hooks/hooks.json", plugin / ".claude-plugin/plugin.json"),
        *(plugin / "skills/a/SKILL.md", project / "skills/own/h.json"),
        *(sandbox.claude / "skills/b/SKILL.md", project / "commands/git/c.md"),
        *(sandbox.claude / "agents/d.md", project / "agents/team/e.md"),
    ]
    for file in files:
        content = MISCASED | {"name": "lint"} if file.name == "plugin.json" else MISCASED
        write(file, front_matter(content) if file.suffix == ".md" else content)
    found = problems(sandbox.project)
    assert sorted((f.file, f.rule) for f in found) == sorted(
        (str(f), "matcher-case") for f in files
    )


def test_a_disabled_plugin_is_not_read(sandbox):
    write(install_plugin(sandbox, "lint", enabled=False) / "hooks/hooks.json", MISCASED)
    assert problems(sandbox.project) == []


def test_a_plugins_scripts_are_found_from_its_root(sandbox):
    root = install_plugin(sandbox, "lint")
    write(root / "hooks/hooks.json", hooks(command="${CLAUDE_PLUGIN_ROOT}/run.sh"))
    assert [finding.rule for finding in problems(sandbox.project)] == ["script-missing"]
    write(root / "run.sh", "#!/bin/sh\n", 0o755)
    assert problems(sandbox.project) == []


@pytest.mark.slow
def test_a_plugin_in_the_making_is_checked_with_its_own_folders(sandbox):
    root = sandbox.user_home / "lint"
    write(root / ".claude-plugin/plugin.json", {"name": "lint", "skills": "./extra"})
    skill = write(root / "extra/a/SKILL.md", front_matter(MISCASED))
    code, findings = doctor(sandbox, "--plugin-dir", root)
    assert (code, findings[0]["rule"], findings[0]["file"]) == (1, "matcher-case", str(skill))


def test_a_broken_list_of_plugins_is_named(sandbox):
    install_plugin(sandbox, "lint")
    file = write(sandbox.claude / "plugins/installed_plugins.json", "{")
    found = problems(sandbox.project)
    assert [(f.rule, f.file) for f in found] == [("plugin-list-unreadable", str(file))]


def test_once_works_in_a_skill_and_not_in_an_agent(sandbox):
    write(sandbox.claude / "skills/a/SKILL.md", front_matter(hooks(once=True)))
    agent = write(sandbox.claude / "agents/b.md", front_matter(hooks(once=True)))
    assert [(f.rule, f.file) for f in problems(sandbox.project)] == [("once-ignored", str(agent))]


@pytest.mark.parametrize(
    ("policy", "rule", "lost"),
    [
        ({"allowManagedHooksOnly": True}, "managed-only", "2 hooks"),
        (
            {"allowManagedHooksOnly": True, "enabledPlugins": {"lint@market": True}},
            "managed-only",
            "1 hook",
        ),
        ({"strictPluginOnlyCustomization": ["hooks"]}, "managed-only", "1 hook"),
        ({"disableAllHooks": True}, "hooks-disabled", "3 hooks"),
    ],
)
def test_policy_turns_hooks_off(sandbox, managed, policy, rule, lost):
    write(managed / "managed-settings.json", hooks() | policy)
    write(install_plugin(sandbox, "lint") / "hooks/hooks.json", hooks())
    write_settings(sandbox, hooks())
    (finding,) = problems(sandbox.project)
    assert finding.rule == rule
    assert finding.message.endswith(f"turns off {lost}.")


@pytest.mark.parametrize(
    "name", ["shop/.claude/hooks.json", ".claude/settings.local.json", ".claude.json"]
)
def test_hooks_in_a_file_that_the_client_never_reads(sandbox, name):
    file = write(sandbox.user_home / name, hooks())
    assert [(f.rule, f.file) for f in problems(sandbox.project)] == [("file-never-read", str(file))]
    write_settings(sandbox, hooks())
    assert problems(sandbox.project) == []


def test_a_voided_file_names_its_line_and_what_is_lost(sandbox):
    text = json.dumps({"permissions": {"deny": ["Read(.env)"]}} | hooks(), indent=1)
    write_settings(sandbox, text.replace('(.env)"', '(.env)",'))
    (finding,) = problems(sandbox.project)
    assert "line 4: a trailing comma" in finding.message
    assert "1 hook, 1 permissions.deny rule" in finding.message


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_bytes(b"\xff\xfe\x00{\x80"),
        lambda path: path.write_text("[1]"),
        lambda path: path.write_text("[" * 100_000),
        lambda path: path.write_text('{"hooks": {"\\ud800\\u001b[2J": [1]}}'),
        lambda path: path.symlink_to("gone.json"),
        lambda path: path.mkdir(),
        os.mkfifo,
    ],
)
def test_a_file_that_cannot_be_used_is_a_finding(sandbox, make):
    sandbox.claude.mkdir()
    make(sandbox.claude / "settings.json")
    done = sandbox.run("doctor", check=False)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith(f"{sandbox.claude}/settings.json\nerror ")
    assert "\x1b" not in done.stdout


@pytest.mark.slow
def test_in_ci_doctor_passes_and_leaves_nothing_behind(sandbox):
    content = hooks(command="touch ran")
    theirs = "'/home/dev/.local/share/hookwatch/bin/hookwatch-shim' \"$PPID\" 2>/dev/null || true"
    content["hooks"] |= hooks("Stop", command=theirs)["hooks"]
    write_settings(sandbox, content)
    code, findings = doctor(sandbox, "--strict")
    assert (code, rules(findings)) == (0, [])
    assert rules(findings, ["note"]) == ["not-installed", "other-home"]
    assert not sandbox.home.root.exists()
    assert not (sandbox.project / "ran").exists()


@pytest.mark.slow
def test_strict_fails_on_a_warning(sandbox):
    write_settings(sandbox, hooks(once=True))
    assert [doctor(sandbox)[0], doctor(sandbox, "--strict")[0]] == [0, 1]


@pytest.mark.slow
def test_entries_with_the_same_finding_share_its_text(sandbox):
    write_settings(
        sandbox, {"hooks": hooks(once=True)["hooks"] | hooks("Stop", once=True)["hooks"]}
    )
    text = sandbox.run("doctor").stdout
    assert (text.count("[once-ignored]"), text.count("`once` works only")) == (2, 1)


@pytest.mark.slow
def test_a_subfolder_is_checked_as_its_project(sandbox):
    write_settings(sandbox, MISCASED)
    (sandbox.project / "src").mkdir()
    _, findings = doctor(sandbox, cwd=sandbox.project / "src")
    assert rules(findings) == ["matcher-case"]
    assert "subfolder" in rules(findings, ["note"])
