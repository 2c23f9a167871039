"""The key that saves an event as a case for `hookwatch test`."""

import pytest

from hookwatch_doctor.testing.cases import read_cases
from tests.doctor.project import hooks, write_settings
from tests.tui.driver import dashboard

pytestmark = pytest.mark.slow


async def test_w_saves_the_selected_event_and_warns_of_masking(sandbox, session):
    write_settings(sandbox, hooks())
    call = {"tool_name": "Bash", "tool_input": {"command": "API_TOKEN=a8Xk29fjQ0zLm31P deploy"}}
    session.hook("PreToolUse", tool_use_id="toolu_1", **call)
    async with dashboard(sandbox) as user:
        await user.press("3")
        await user.sees("PreToolUse")
        await user.press("k")
        await user.press("w")
        await user.sees("Masking changed the input")
    [file] = sandbox.root.rglob(".claude/hook-tests/*.yaml")
    [case] = read_cases(file)
    assert case.payload["tool_input"]["command"] == "API_TOKEN=[redacted:secret] deploy"
