"""`uninstall --purge` leaves nothing of hookwatch's, and takes nothing else."""

import shutil

import pytest

from hookwatch.home.launch import daemon_command
from hookwatch.home.paths import Home
from tests.support.shims import payload

pytestmark = pytest.mark.slow


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("own_folder", [False, True])
def test_nothing_is_left_after_real_use(sandbox, user, own_folder):
    if own_folder:
        sandbox.home = Home(sandbox.user_home / "elsewhere")
        sandbox.env["HOOKWATCH_HOME"] = str(sandbox.home.root)
    other_project = sandbox.user_home / "blog"
    other_project.mkdir()
    user.write(b'{"model": "sonnet"}')
    before = files_under(sandbox.user_home)

    sandbox.run("install", "--control")
    sandbox.run("install", "--scope", "local", "--http", cwd=other_project)
    sandbox.write_config("")
    sandbox.spool(payload())
    sandbox.run("export", "--format", "parquet", sandbox.root / "out")
    sandbox.run("forget", "s1", "--yes")
    assert sandbox.daemons()

    assert "Would stop the daemon" in sandbox.run("uninstall", "--purge", "--dry-run").stderr
    assert sandbox.home.database.exists()
    sandbox.run("uninstall", "--purge")
    assert files_under(sandbox.user_home) == before
    assert not sandbox.home.root.exists()
    assert not (other_project / ".claude").exists()
    assert not sandbox.daemons()


def test_what_faults_and_kills_leave_goes_too(sandbox):
    sandbox.run("install")
    for name in (
        *("damaged-20260101-120000-hookwatch.duckdb", "hookwatch.duckdb.tmp/block", "daemon.log.1"),
        *("spool.refused", ".daemon.launch.x1.draft", "bin/.hookwatch-shim.x1.draft"),
    ):
        (sandbox.home.root / name).parent.mkdir(exist_ok=True)
        (sandbox.home.root / name).touch()
    sandbox.run("uninstall", "--purge")
    assert not sandbox.home.root.exists()


def test_a_daemon_that_a_shim_has_just_started_brings_nothing_back(sandbox):
    sandbox.run("install")
    sandbox.run("uninstall", "--purge")
    assert sandbox.spawn(daemon_command(sandbox.home)).wait(60) == 0
    assert not sandbox.home.root.exists()


@pytest.mark.parametrize("way", ["variable", "link"])
def test_a_home_that_holds_other_things_keeps_them(sandbox, way):
    shared = sandbox.root / "shared"
    for name in ("bin/tool", "backups/photos", "notes.txt", "daemon.py", "spool.c"):
        (shared / name).parent.mkdir(parents=True, exist_ok=True)
        (shared / name).write_text("mine")
    if way == "variable":
        sandbox.env["HOOKWATCH_HOME"] = str(shared)
    else:
        sandbox.home.root.parent.mkdir(parents=True)
        sandbox.home.root.symlink_to(shared)
    before = files_under(shared)
    sandbox.run("install")
    assert "notes.txt" in sandbox.run("uninstall", "--purge").stderr
    assert files_under(shared) == before


def test_a_broken_file_with_our_entries_stops_it_before_any_change(sandbox, user, local):
    user.install()
    local.install()
    local.write(local.bytes() + b"// note")
    before = files_under(sandbox.user_home)
    done = sandbox.run("uninstall", "--purge", check=False)
    assert done.returncode == 1
    assert str(local.path) in done.stderr
    assert files_under(sandbox.user_home) == before


def test_a_deleted_project_or_home_is_no_error(sandbox, local):
    local.install()
    shutil.rmtree(local.path.parent)
    assert "Deleted" in sandbox.run("uninstall", "--purge").stdout
    assert "Nothing to delete" in sandbox.run("uninstall", "--purge").stdout
    assert "Not installed" in sandbox.run("uninstall").stdout
    assert not files_under(sandbox.user_home)
