import threading

import duckdb
import pytest

from tests.support.exporting import at

pytestmark = pytest.mark.slow


def query(file, text):
    with duckdb.connect(file, read_only=True) as copy:
        return copy.execute(text).fetchall()


def test_the_copy_opens_alone_and_is_replaced_by_the_next(machine, out):
    file = out / "copy.duckdb"
    for count in (1, 2):
        machine.add_session(str(count))
        machine.export(file)
        assert query(file, "SELECT count(*) FROM sessions") == [(count,)]
    assert query(file, "SELECT comment FROM duckdb_tables() WHERE table_name = 'turns'")[0][0]
    assert list(out.iterdir()) == [file]
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_folder_gets_a_file_with_the_chosen_tables(machine, out):
    machine.export("-f", "duckdb", "-t", "usage", f"{out}/")
    assert query(out / "hookwatch.duckdb", "SHOW TABLES") == [("usage",)]


def test_the_copy_is_one_moment_of_a_busy_database(machine, out):
    done = threading.Event()

    def write():
        while not done.wait(0.002):
            machine.execute(
                "BEGIN; INSERT INTO events (ts) VALUES (now());"
                " INSERT INTO usage (ts) VALUES (now()); COMMIT"
            )

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(3):
            machine.export("-f", "duckdb", out)
            counts = "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM usage)"
            [(events, usage)] = query(out, counts)
            assert events == usage
    finally:
        done.set()
        writer.join()
    assert events > 0


@pytest.mark.parametrize("content", ["text", "database"])
def test_a_file_of_the_users_is_not_replaced(machine, sandbox, content):
    file = sandbox.project / "mine.duckdb"
    if content == "text":
        file.write_text("notes")
    else:
        with duckdb.connect(file) as own:
            own.execute("CREATE TABLE events AS SELECT ? AS ts", [at()])
    before = file.read_bytes()
    assert "not a copy that hookwatch made" in machine.export(file, code=1).stderr
    assert file.read_bytes() == before
    assert list(sandbox.project.iterdir()) == [file]
