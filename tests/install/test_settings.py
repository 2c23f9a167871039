"""Settings are never damaged."""

import json
import os
import shutil
import stat
import subprocess

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from hookwatch.claude.version import Version
from hookwatch.errors import HookwatchError
from hookwatch_shims import installer
from hookwatch_shims.installer.document import Document
from hookwatch_shims.installer.handlers import find_entries, set_groups
from hookwatch_shims.installer.settings_file import SettingsFile

THEIRS = {"hooks": [{"type": "command", "command": "lint"}]}
OURS = {"hooks": [{"type": "command", "command": "/h/bin/hookwatch-shim"}]}
STYLES = [
    b"",
    b" \n",
    b"{}",
    b"{\n}\n",
    b'{"a":1.50,"b":1E3,"c":"\\u00e9\\/\\ud83d","d":123456789012345678901234567890}',
    b'{\n\t"a": [1,\n 2],\n\t"hooks": {}\n}',
    b'\n\n{\r\n    "hooks" : { "Stop" : [ ] }\r\n}\r\n\r\n',
    b'{\r  "a": "\xe2\x80\xa8"\r}\r',
    b'{"hooks": {"Stop": [{"hooks": []}]}, "hooks": {"Setup": []}}',
    b'{"hooks": {"Unknown": 7, "Stop": [null, {"matcher": "x"}, {"hooks": [3]}]}}',
]


@pytest.mark.parametrize("original", STYLES)
def test_any_style_is_only_added_to_and_comes_back(user, original):
    user.write(original)
    user.install()
    assert len(find_entries(SettingsFile.read(user.path).document())) == 32
    remaining = iter(user.bytes())
    assert all(byte in remaining for byte in b"".join(original.split()))
    user.install(control=True, watch_files=[".env"])
    user.uninstall()
    assert user.bytes() == original


@pytest.mark.parametrize("indent", [2, 4, "\t", None])
def test_new_entries_follow_the_style_and_leave_without_the_home(user, indent):
    user.write(
        original := json.dumps({"hooks": {"Stop": [THEIRS]}, "z": 1}, indent=indent).encode()
    )
    user.install()
    assert user.bytes().decode() == json.dumps(user.json(), indent=indent)
    shutil.rmtree(user.home.root)
    user.uninstall()
    assert user.bytes() == original


texts = st.text(st.sampled_from('a"\\{}[],: \né'), max_size=4)
values = st.recursive(
    texts | st.none() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.slow
@hypothesis_settings(max_examples=150)
@given(
    others=st.dictionaries(texts, values, max_size=3),
    hooks=st.dictionaries(st.sampled_from(["Stop", "Setup", "X"]), st.lists(values, max_size=2)),
    indent=st.sampled_from([None, 0, 3, "\t"]),
    separators=st.sampled_from([(",", ":"), (" , ", " : ")]),
)
def test_removing_undoes_adding(others, hooks, indent, separators):
    text = json.dumps({"hooks": hooks, **others}, indent=indent, separators=separators)
    document = Document(text)
    set_groups(document, {"Stop": OURS, "Setup": OURS}, Document(text))
    added = {event: [*hooks.get(event, []), OURS] for event in ("Stop", "Setup")}
    assert document.get() == {"hooks": hooks | added, **others}
    set_groups(document, {}, Document(text))
    assert document.text == text


@pytest.mark.parametrize("install_again", [False, True])
def test_edits_made_after_the_install_survive_the_uninstall(user, install_again):
    user.write({"model": "a"})
    user.install()
    edited = user.json() | {"model": "b"}
    edited["hooks"]["Stop"].append(THEIRS)
    edited["hooks"]["Setup"][0]["hooks"] += THEIRS["hooks"]
    user.write(edited)
    if install_again:
        user.install(control=True)
    user.uninstall()
    assert user.json() == {"model": "b", "hooks": {"Setup": [THEIRS], "Stop": [THEIRS]}}


@pytest.mark.slow
def test_a_file_that_install_made_goes_with_its_folder(local):
    local.install()
    local.install(control=True)
    local.uninstall()
    assert list(local.project.iterdir()) == []


def test_symlinks_modes_and_owners_survive(sandbox, user):
    target = sandbox.root / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o640)
    if os.getuid() == 0:
        os.chown(target, 1234, 1234)
    owner = target.stat().st_uid
    user.path.parent.mkdir()
    user.path.symlink_to("../../dotfiles.json")
    for step in (user.install, user.uninstall):
        before = target.read_bytes()
        step()
        assert target.read_bytes() != before
        assert user.path.is_symlink()
        assert (stat.S_IMODE(target.stat().st_mode), target.stat().st_uid) == (0o640, owner)


def test_each_write_is_backed_up_in_private(user):
    user.write(b'{"a": 1}')
    user.install()
    installed = user.bytes()
    user.uninstall()
    backups = sorted(user.home.backups.glob("*/*-settings.json"))
    assert [backup.read_bytes() for backup in backups] == [b'{"a": 1}', installed]
    assert all(not path.stat().st_mode & 0o077 for path in user.home.root.rglob("*"))
    assert list(user.path.parent.iterdir()) == [user.path]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b'{\n"a": "NaN",\n"b": NaN}', "line 3: invalid JSON: NaN"),
        (b'{\n"a": "caf\xe9"}', "line 2: this is not UTF-8"),
        ("{}".encode("utf-16"), "line 1: this is not UTF-8"),
        (b'{"a": 1\n"b": 2}', "line 2: invalid JSON: Expecting ',' delimiter at column 1"),
        (b'{"a": 1,\n"hooks": []}', 'line 2: "hooks" must be an object'),
        (b'{"hooks": {\n\n"Stop": {}}}', 'line 3: "Stop" must be a list'),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * (17 << 20), "larger than 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_line(user, content, fault):
    user.write(content)
    with pytest.raises(HookwatchError, match=fault):
        user.install()
    assert user.bytes() == content


@pytest.mark.parametrize("locked", ["file", "folder"])
def test_read_only_settings_are_left_alone(user, locked):
    user.write(b"{}")
    (user.path if locked == "file" else user.path.parent).chmod(0o555)
    with pytest.raises(HookwatchError, match="read-only"):
        user.install()
    user.path.parent.chmod(0o755)
    assert user.bytes() == b"{}"


@pytest.mark.slow
def test_a_write_that_fails_halfway_changes_nothing(sandbox, user):
    resource = pytest.importorskip("resource")
    user.install(client_version=Version(2, 1, 0))
    before, room = user.bytes(), (len(user.bytes()) + 100,) * 2
    done = sandbox.run(
        *("install", "--client-version", "2.1.358"),
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room),
    )
    assert f"{user.path}: it can't be written (File too large)" in done.stderr
    assert (user.bytes(), list(user.path.parent.iterdir())) == (before, [user.path])


def test_an_edit_by_another_program_is_never_overwritten(user):
    user.write(b"{}")
    file = SettingsFile.read(user.path)
    user.write(b'{"a": 1}')
    with pytest.raises(HookwatchError, match="another program changed it"):
        file.replace(b"{ }")
    assert user.bytes() == b'{"a": 1}'


@pytest.mark.slow
def test_a_dry_run_prints_a_patch_and_changes_nothing(sandbox, user):
    user.write(b'{\n  "a": 1\n}')
    diff = sandbox.run("install", "--dry-run", "--client-version", "2.1.358").stdout
    assert (user.bytes(), sandbox.home.root.exists()) == (b'{\n  "a": 1\n}', False)
    (sandbox.project / "copy").write_bytes(user.bytes())
    patch = diff.replace(str(user.path), "a/copy")
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=sandbox.project, check=True)
    user.install()
    assert (sandbox.project / "copy").read_bytes() == user.bytes()

    assert '-  "hooks": {' in sandbox.run("uninstall", "--dry-run").stdout
    assert len(user.events()) == 32


@pytest.mark.parametrize(
    "command",
    [
        "/home/dev/hookwatch-notes/save.sh",
        "tee log | /h/bin/hookwatch-shim",
        "lint;/h/bin/hookwatch-shim",
        "/h/bin/hookwatch-shim && lint",
        "cp a /h/bin/hookwatch-shim",
        "/h/bin/hookwatch-shim.sh",
        "hookwatch status",
    ],
)
def test_a_command_that_only_mentions_us_is_the_users(command):
    assert not installer.is_ours({"type": "command", "command": command})
