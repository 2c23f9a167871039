"""Which hooks of plugins and skills are loaded: the prediction against Claude Code itself."""

import json
import os

import pytest

from hookwatch_doctor.checks.configuration import check_configuration
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.settings.selection import choose_hooks
from tests.doctor.project import hooks, write
from tests.doctor.test_differential import shared_client
from tests.support.mock_api import call

MANIFEST, USUAL = ".claude-plugin/plugin.json", "hooks/hooks.json"
START, STOP = "SessionStart", "Stop"


def marks(label, events=(START, STOP)):
    """Hooks that leave a file each. NAME becomes the name of their case."""
    tables = (hooks(event, command=f"touch NAME.{label}.{event}")["hooks"] for event in events)
    return {"hooks": {event: groups for table in tables for event, groups in table.items()}}


def manifest(**keys):
    return {MANIFEST: {"name": "NAME"} | keys}


def encoded(content, encoding):
    return json.dumps(content), encoding


# Each case: doctor's one error, if any, and the files that differ from a plain plugin's.
PLUGINS = {
    "plain": (None, {}),
    "no-manifest": (None, {MANIFEST: None}),
    "no-name": ("file-voided", {MANIFEST: {"version": "1.0.0"}}),
    "spaced-name": ("file-voided", manifest(name="NAME x")),
    "marked-manifest": (None, {MANIFEST: encoded({"name": "NAME"}, "utf-8-sig")}),
    "wide-manifest": ("file-voided", {MANIFEST: encoded({"name": "NAME"}, "utf-16")}),
    "marked-hooks": ("file-voided", {USUAL: encoded(marks("usual"), "utf-8-sig")}),
    "path": (None, manifest(hooks="./more.json")),
    "usual-path": (None, manifest(hooks=f"./{USUAL}")),
    "bare-path": ("file-voided", manifest(hooks="more.json")),
    "folder-path": ("file-voided", manifest(hooks="./hooks/")),
    "dead-path": ("entry-ignored", manifest(hooks="./gone.json")),
    "list": (None, manifest(hooks=["./more.json", marks("inline")["hooks"]])),
    "wrapped": ("entry-ignored", manifest(hooks=marks("inline"))),
    "one-bad-file": ("file-voided", manifest(hooks="./more.json") | {USUAL: ("{", "utf-8")}),
    "misplaced": ("file-never-read", {USUAL: None, "hooks.json": marks("top")}),
    "second-editor": (None, {"hooks.json": marks("top")}),
}
ENTRY = marks("entry", [START])
# The same, and then the plugin's entry in its marketplace.
LISTED = {
    "listed": (None, {}, {"strict": False}),
    "entry": (None, manifest(**marks("inline")), ENTRY),
    "entry-alone": (None, {MANIFEST: None}, ENTRY | {"strict": False}),
    "entry-not-strict": ("file-voided", {}, ENTRY | {"strict": False}),
    "entry-wrapped": ("file-voided", {}, {"hooks": ENTRY}),
}
BLOCK = "hooks:\n  Stop:\n    - hooks:\n      - type: command\n        command: touch NAME.a.Stop\n"
SKILLS = {
    "skill": (None, f"---\n{BLOCK}---\n"),
    "windows": (None, f"\ufeff---\n{BLOCK}---\n".replace("\n", "\r\n")),
    "tabs": (None, f"---\n{BLOCK}---\n".replace("  ", "\t")),
    "yes": (None, f"---\n{BLOCK}        statusMessage: yes\n---\n"),
    "date": (None, f"---\n{BLOCK}        statusMessage: 2026-01-01\n---\n"),
    "anchor": (None, f"---\ndescription: &d x\n{BLOCK}        statusMessage: *d\n---\n"),
    "dashes-after": (None, f"---\n{BLOCK}description: a --- b\n---\n"),
    "dashes-before": ("file-voided", f"---\ndescription: a --- b\n{BLOCK}---\n"),
    "blank-line": ("file-voided", f"\n---\n{BLOCK}---\n"),
    "unclosed": ("file-voided", f"---\n{BLOCK}"),
}
CASES = PLUGINS | LISTED | SKILLS


def write_plugin(root, files):
    plain = manifest() | {USUAL: marks("usual"), "more.json": marks("more")}
    for name, content in (plain | files).items():
        if content is not None:
            text, encoding = content if isinstance(content, tuple) else encoded(content, "utf-8")
            write(root / name, "").write_text(text.replace("NAME", root.name), encoding)
    return root


def write_marketplace(sandbox):
    folder, entries = sandbox.root / "market", []
    for name, (_, files, entry) in LISTED.items():
        write_plugin(folder / name, files)
        entries.append(json.loads(json.dumps(entry).replace("NAME", name)))
        entries[-1] |= {"name": name, "source": f"./{name}"}
    catalogue = {"name": "market", "owner": {"name": "dev"}, "plugins": entries}
    write(folder / ".claude-plugin/marketplace.json", catalogue)
    market = {"source": {"source": "directory", "path": str(folder)}}
    known = market | {"installLocation": str(folder), "lastUpdated": "2026-01-01T00:00:00Z"}
    write(sandbox.user_home / "moved/known_marketplaces.json", {"market": known})
    enabled = {f"{name}@market": True for name in LISTED}
    settings = {"extraKnownMarketplaces": {"market": market}, "enabledPlugins": enabled}
    write(sandbox.claude / "settings.json", settings)


@pytest.fixture(scope="module")
def session():
    """The marks that were left, those that were predicted, and each case's errors and warnings."""
    with shared_client() as claude:
        sandbox = claude.sandbox
        folders = [write_plugin(sandbox.root / name, files) for name, (_, files) in PLUGINS.items()]
        write_marketplace(sandbox)
        for environment in (os.environ, claude.env):
            environment["CLAUDE_CODE_PLUGIN_CACHE_DIR"] = "~/moved"
        for name, (_, text) in SKILLS.items():
            write(sandbox.project / f".claude/skills/{name}/SKILL.md", text.replace("NAME", name))
            claude.api.script(call("Skill", skill=name))
        setup = discover(sandbox.project, plugin_folders=folders)
        choices = [c for e in (START, STOP) for c in choose_hooks(setup, e, {"source": "startup"})]
        predicted = {c.hook.text.removeprefix("touch ") for c in choices if c.runs is not False}
        problems = [f for f in check_configuration(setup) if f.severity != "note"]
        claude.run("Go", "--allowedTools", "Skill", *(f"--plugin-dir={f}" for f in folders))
        return {mark.name for mark in sandbox.project.iterdir()}, predicted, problems


@pytest.mark.real_client
@pytest.mark.parametrize("name", CASES)
def test_the_predicted_hooks_are_loaded(session, name):
    real, predicted = ({m for m in found if m.startswith(f"{name}.")} for found in session[:2])
    assert predicted == real
    rule = CASES[name][0]
    assert rule or real
    own = [f for f in session[2] if f"/{name}/" in f.file or f" {name}@market" in f.message]
    assert [finding.rule for finding in own] == ([rule] if rule else [])
