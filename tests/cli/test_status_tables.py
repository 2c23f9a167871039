import pytest

from hookwatch.live import Health, Status
from hookwatch_cli.shared.status_tables import short_ids, status_tables
from tests.model.steps import at, call, hook, line
from tests.support.recordings import Tables

BRANCHES = {"0199aaaa-1": "feature/gift-messages", "0199aaaa-2": "feature/gift-wrapping"}


@pytest.fixture(scope="module")
def status():
    """Two sessions of one project, each with a Stop loop and a prompt."""
    steps = []
    for number, (session, branch) in enumerate(BRANCHES.items()):
        where = {"session": session, "cwd": "/src/shop"}
        steps += [
            line(0, "user", gitBranch=branch, message={"content": "Go " * 30}, **where),
            *(hook(n, "Stop", stop_hook_active=n > 1, **where) for n in (1, 2, 3)),
            call(
                4 + number,
                "PermissionRequest",
                command="git commit -m 'Add the gift options'",
                **where,
            ),
        ]
    live = Tables(*steps).live
    health = Health("0", 1, "here", "/", "/s", at(0), False, 0, {}, [])
    return Status(live.sessions, live.pending, live.loops, health)


@pytest.mark.parametrize("width", [40, 80, 160, None])
def test_every_line_names_the_branch_at_every_width(status, width):
    sessions = {row.session_id: row for row in status.sessions}
    tables = [table.splitlines() for table in status_tables(status, sessions, width)]
    assert [table[0] for table in tables] == ["Waiting for you", "Stop loops", "Sessions"]
    for table in tables:
        first, second = sorted(table[3:], key=lambda row: "pping" in row)
        assert "ssages" in first and "pping" in second
        assert max(map(len, table)) <= (width or 200)
    assert ("git commit -m 'Add the" in tables[0][3]) == (width != 40)


def test_short_ids_are_unique():
    ids = ["0199aaaa-1-x", "0199AAAA-2-x", "77777777-x", "s1", "s1-long"]
    assert list(short_ids(ids, 8).values()) == [
        *("0199aaaa-1", "0199AAAA-2", "77777777", "s1", "s1-long")
    ]
