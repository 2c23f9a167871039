import os
import signal
from dataclasses import replace

import pytest

import hookwatch
from hookwatch.home.launch import daemon_pid
from hookwatch_tui.draw.lines import plain
from hookwatch_tui.screens.overview_list import OverviewList
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.state.filtering import Filter
from hookwatch_tui.state.live_state import LiveState
from tests.support.scripted import ScriptedSession, install
from tests.tui.driver import dashboard

pytestmark = pytest.mark.slow

HOSTILE = "[/x][bold]hi \x1b]0;owned\x07\x1b[31m\x9b\u202e[@click=app.quit]"


def working(sandbox, prompt, command="pytest"):
    session = ScriptedSession(sandbox)
    session.hook("UserPromptSubmit", prompt=prompt)
    session.hook(
        "PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=prompt
    )
    return session


async def test_empty_screens_say_what_to_do(sandbox, client):
    async with dashboard(sandbox) as user:
        await user.sees("No live sessions.", "Start claude", "daemon ok", "control on", "$0.00")
        for key, advice in (
            ("2", "Press enter on one"),
            ("3", "No events yet."),
            ("4", "No runs were recorded."),
            ("5", "I imports"),
            ("6", "^r runs the query."),
        ):
            await user.press(key)
            await user.sees(advice)


async def test_rows_are_ordered_by_need_until_marked_seen(sandbox, client):
    working(sandbox, "Busy")
    finished = ScriptedSession(sandbox)
    finished.hook("UserPromptSubmit", prompt="Finished")
    finished.stop(False)
    ScriptedSession(sandbox).loop(3)
    working(sandbox, "First").held(tool_input={"command": "older request"})
    working(sandbox, "Second").held(tool_input={"command": "newer request"})
    async with dashboard(sandbox, (160, 48)) as user:
        order = ["older request", "newer request", "Stop loops", "✓ done", "Busy"]
        await user.sees(*order, "3/8 ━", "3 blocks", "stuck", "2 waiting", "5 sessions")
        assert sorted(order, key=user.text.index) == order
        assert "◆ waiting" not in user.text
        await user.click_on("✓ done")
        await user.press("m")
        await user.sees("▌○ idle")
        assert user.text.index("Busy") < user.text.index("○ idle")
        assert not any(row.unseen for row in client.status().sessions if row.title == "Finished")


async def test_the_selection_stays_on_its_session_when_rows_move(sandbox, client):
    working(sandbox, "One", "first job")
    other = working(sandbox, "Two", "second job")
    async with dashboard(sandbox) as user:
        await user.sees("first job", "second job")
        assert "first job" in user.selected
        other.held(tool_input={"command": "rm -r build"})
        await user.sees("Waiting for you", "rm -r build")
        # The list grows a frame after its rows have changed.
        assert "first job" in await user.until(lambda: user.selected, "the selected row")


async def test_the_selection_passes_to_a_neighbour_when_its_session_ends(sandbox, client):
    sessions = [working(sandbox, name, f"job {name}") for name in "ABC"]
    async with dashboard(sandbox) as user:
        await user.sees("3 working")
        await user.press("j")
        sessions[1].hook("SessionEnd", reason="other")
        await user.sees("2 working")
        assert "job C" in user.selected


async def test_filter_mouse_help_and_palette(sandbox, client):
    working(sandbox, "Alpha", "make alpha")
    working(sandbox, "Beta", "make beta")
    async with dashboard(sandbox) as user:
        await user.sees("make alpha", "make beta")
        await user.type("/make !alpha")
        await user.stops_seeing("make alpha")
        await user.press("enter", "escape")
        await user.sees("make alpha", "make beta")

        await user.click_on("make beta", times=2)
        await user.sees("❯ 1 Beta")
        await user.click_on("Events")
        await user.sees("following")
        await user.press("escape")
        await user.sees("❯ 1 Beta")
        await user.press("escape")
        await user.click_on("help")
        await user.sees("allow once", "Prompts come first")
        await user.press("escape", ":")
        await user.sees("Go to Events")
        await user.type("alpha")
        await user.sees("Session: shop · Alpha")
        await user.stops_seeing("Go to Events")
        await user.press("enter")
        await user.sees("❯ 1 Alpha")


async def test_recorded_text_is_never_markup_or_an_escape(sandbox, client):
    session = working(sandbox, HOSTILE, HOSTILE)
    session.held(HOSTILE, {"command": HOSTILE, HOSTILE: HOSTILE}, [{"type": HOSTILE}])
    async with dashboard(sandbox, (160, 48)) as user:
        user.app.state.preferences.add_query("select prompt from turns")
        await user.sees("answer here")
        for keys in (
            (),
            ("enter",),
            ("d",),
            ("escape", "escape", ":", *"session:"),
            ("escape", "s"),
            ("G", "enter"),
            ("v",),
            ("escape", "3"),
            ("enter",),
            ("escape", "5"),
            ("6", "ctrl+p", "ctrl+r"),
        ):
            await user.press(*keys)
            await user.sees("[/x][bold]hi")
            assert not set(user.text) & set("\x1b\x07\x9b\u202e"), keys


async def test_a_dead_daemon_is_restarted_but_a_stopped_one_is_not(sandbox, session):
    async with dashboard(sandbox, client=hookwatch.connect(home=sandbox.home.root)) as user:
        await user.sees("● working")
        first = daemon_pid(sandbox.home)
        os.kill(first, signal.SIGKILL)
        await user.until(lambda: user.app.state.live.status.daemon.pid != first, "a new daemon")
        await user.sees("daemon ok", "● working")

        sandbox.run("daemon", "stop")
        await user.sees("Disconnected: the daemon was stopped", "✗ disconnected", "● working")
        await user.press("5", "1")
        assert daemon_pid(sandbox.home) is None

        session.stop(False)
        await user.press("r")
        await user.sees("daemon ok", "✓ done")
        assert "Disconnected" not in user.text


async def test_without_control_it_says_how_to_turn_it_on(sandbox):
    install(sandbox)
    ScriptedSession(sandbox).ask()
    async with dashboard(sandbox) as user:
        await user.sees("in terminal", "hookwatch install --control", "control off")
        assert "a allow" not in user.text


async def test_the_theme_is_remembered(sandbox, client):
    async with dashboard(sandbox) as user:
        assert user.app.current_theme.dark
        await user.press("T")
        await user.until(lambda: user.app.state.preferences.theme)
    async with dashboard(sandbox) as user:
        assert not user.app.current_theme.dark


async def test_no_color_leaves_the_selection_visible(sandbox, session, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with dashboard(sandbox) as user:
        await user.sees("● working")
        styles = [segment.style for strip in user.strips for segment in strip if segment.style]
        colours = {colour for style in styles for colour in (style.color, style.bgcolor) if colour}
        assert all(colour.is_default for colour in colours)
        (row,) = (strip for strip in user.strips if "▌● working" in strip.text)
        assert all(segment.style.reverse for segment in row if segment.text.strip())
        await user.press(":")
        await user.sees("Send the session")
        assert "theme" not in user.text
        await user.until(lambda: "Send the session" in user.underlined, "the first command")


async def test_without_a_daemon_a_prompt_stays_readable_and_no_screen_claims_to_load(
    sandbox, session
):
    session.held(tool_input={"command": "make release"})
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        sandbox.run("daemon", "stop")
        await user.sees("Disconnected", "│ ✗ ", "$ make release")
        for key in "2345":
            await user.press(key)
            await user.sees("The daemon can't be reached.")
            assert "following" not in user.text


async def test_at_every_size_prompts_leave_room_for_a_session_and_name_their_branch(
    sandbox, client
):
    for _ in range(2):
        ScriptedSession(sandbox).loop(2)
    for number in range(6):
        session = ScriptedSession(sandbox)
        branch = f"feature/SHOP-123{number}-a-long-name-for-a-part"
        session.write(type="user", gitBranch=branch, message={"content": "Go"})
        session.held(tool_input={"command": "git commit"})
    for size in ((40, 40), (80, 24), (160, 15)):
        async with dashboard(sandbox, size) as user:
            await user.sees("✓ done", "$ git commit", *(f"123{n}-a-long" for n in range(6)))
            assert "◆ waiting" not in user.text
            assert "shop@feature/SHOP-1230-a-long-name" in user.text


async def test_a_waiting_session_can_be_read_with_its_prompt_as_markdown(sandbox, client):
    session = ScriptedSession(sandbox)
    session.hook("UserPromptSubmit", prompt="Fix these:\n- the **cart**\n- the tax")
    session.held("ExitPlanMode", {"plan": "# Round each line\n\nThen **sum** them."})
    async with dashboard(sandbox) as user:
        await user.sees("Then sum them.")
        assert user.selected.rstrip().endswith("Plan Round each line")
        await user.press("o")
        await user.sees("❯ Fix these:", "  • the cart")


async def test_counts_never_cut_the_tabs(sandbox, client, monkeypatch):
    counts = dict.fromkeys(("waiting", "deferred", "looping", "failed", "done"), 1)
    monkeypatch.setattr("hookwatch_tui.widgets.tab_bar.count_labels", lambda _: counts)
    for width in (40, 80):
        async with dashboard(sandbox, (width, 24)) as user:
            await user.press("5")
            await user.sees("5 History", "✓")
            assert "…" not in user.text.splitlines()[0]


async def test_advice_wraps_in_a_side_pane(sandbox):
    install(sandbox)
    ScriptedSession(sandbox).ask()
    async with dashboard(sandbox, (40, 40)) as user:
        await user.sees("Control is off", "--control", "break from")
        assert "…" not in user.text.partition("╭")[0]
        await user.press("4")
        await user.sees("No runs were recorded.", "further back.", "probe-passed", "mod  esc back")
        assert "…" not in user.text.partition("Doctor")[0]


def test_rows_show_teams_background_work_flagged_loops_and_clients(sandbox, client):
    ScriptedSession(sandbox).loop(2)
    status = client.status()
    (base,), (loop,) = status.sessions, status.loops

    def session(name, **fields):
        return replace(
            base,
            **{"session_id": name, "branch": name, "state": "working", "unseen": False, **fields},
        )

    status.sessions = [
        session("lead", team="t", state="idle", unseen=False),
        session("other", background=True, client="codex"),
        session("shells", state="idle", unseen=False, background_shells=2, last_reply="**Up**"),
        session("mate", team="t", teammate="tester", state="idle", unseen=True),
        session("gated", state="idle", flagged_loop="capped", unseen=True),
    ]
    status.loops = [replace(loop, session_id="other", escapes_cap=True, blocks_toward_cap=0)]
    status.flagged_loops = [
        replace(loop, session_id="gated", outcome="capped", last_reason="Red", cost_usd=1.5)
    ]
    live = LiveState()
    live.apply(LiveUpdate(status))
    entries = OverviewList(live, status, Filter(), width=110, tall=False).entries()
    rows = [" ".join(plain(entry.draw(108)).split()) for entry in entries]
    expected = [
        "Stop loops 2",
        "shop@other Codex · 2 blocks escapes the cap",
        "a Stop hook",
        "✗ capped shop@gated Claude · 2 blocks · its hook never passed $1.50",
        "Red",
        "Sessions 1 capped · 1 working · 1 done · 2 idle",
        "shop@gated",
        "shop@lead",
        "shop@mate Claude · ↳ tester",
        "shop@other Codex · background",
        "shop@shells Claude · 2 shells running · Up",
    ]
    assert [
        part if part in row else row for part, row in zip(expected, rows, strict=True)
    ] == expected
