from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from hookwatch.labels import PlaceNames
from hookwatch.live import Health, LimitUse, Spender, Status
from hookwatch_cli.shared.status_tables import short_ids, status_tables
from tests.model.steps import at, call, hook, line
from tests.support.recordings import Tables

BRANCHES = {f"0199aaaa-{n}": f"feature/SHOP-10{n}-gift-messages-and-wrapping" for n in (1, 2)}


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
        first, second = sorted((row for row in table if "shop@" in row), key=lambda r: "102" in r)
        assert "101-gift" in first and "102-gift" in second
        assert max(map(len, table)) <= (width or 300)
    assert "git commit -m 'Add the" in "".join(tables[0][3:5])


@pytest.mark.parametrize("width", [40, 80])
def test_a_finished_session_shows_its_reply_and_the_limits_fit(status, width):
    done = replace(status.sessions[0], state="idle", activity=None, last_reply="It rounds now.")
    spenders = [Spender(done.session_id, "A long title " * 9, None, 1.0)]
    now = datetime.now(UTC)
    limit = LimitUse("five_hour", 82, now + timedelta(hours=2), now, now, spenders)
    shown = Status([done], [], [], status.daemon, limits=[limit])
    text = "".join(status_tables(shown, {done.session_id: done}, width))
    assert "It rounds now." in text and "82%" in text
    assert max(map(len, text.splitlines())) <= width


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        (["shop@fix/cart-rounding", "shop@main"], ["shop@fix/…rounding", "shop@main"]),
        (
            ["shop@fix/bug-17-in-the-cart", "shop@fix/bug-18-in-the-cart"],
            ["shop@…17-in-the-c…", "shop@…18-in-the-c…"],
        ),
        (
            ["shop-api@upgrade-react", "shop-web@upgrade-react"],
            ["…api@upgrade-react", "…web@upgrade-react"],
        ),
        (["注文管理システム@gift-cards"], ["注文管…@gift-cards"]),
    ],
)
def test_shortened_places_keep_what_tells_them_apart(status, places, expected):
    sessions = [
        replace(status.sessions[0], project=f"/src/{project}", branch=branch)
        for project, branch in (place.split("@") for place in places)
    ]
    assert [PlaceNames(sessions).fit(session, 18) for session in sessions] == expected


def test_short_ids_are_unique():
    ids = ["0199aaaa-1-x", "0199AAAA-2-x", "77777777-x", "s1", "s1-long"]
    assert list(short_ids(ids, 8).values()) == [
        *("0199aaaa-1", "0199AAAA-2", "77777777", "s1", "s1-long")
    ]
