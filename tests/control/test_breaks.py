import pytest

from hookwatch import HookwatchError
from tests.support.sandbox import wait_for
from tests.support.scripted import ScriptedSession, install

pytestmark = pytest.mark.slow


def stop_until_broken(session, **fields):
    """On a loaded machine the shim can give up on a Stop; the break then waits for the next."""
    answer = wait_for(lambda: session.stop(True, **fields), "the break")
    assert answer["continue"] is False
    assert "hookwatch" in answer["stopReason"]
    return answer["stopReason"]


def outcomes(client):
    return [row[0] for row in client.sql("select outcome from stop_loops order by started_at")]


def test_a_break_ends_that_loop_and_no_other(sandbox, client, session):
    other = ScriptedSession(sandbox)
    session.loop(2)
    other.loop(2)
    sandbox.run("break", session.id[:8])
    status = client.status()
    assert status.breaking == [loop.id for loop in status.loops if loop.session_id == session.id]
    assert other.stop(True) is None
    stop_until_broken(session)
    wait_for(lambda: outcomes(client) == ["broken", "running"])
    assert client.status().breaking == []
    session.loop(3)


def test_a_break_expires_with_its_loop(client, session):
    session.loop(2)
    client.break_loop(session.id)
    session.hook("Interrupt", reason="user")
    assert client.status().breaking == []
    session.loop(3)
    assert outcomes(client) == ["interrupted", "running"]


def test_a_subagents_loop_is_broken_apart_from_its_parents(client, session):
    session.loop(2)
    session.hook("SubagentStart", agent_id="a1")
    session.loop(2, agent_id="a1")
    (loop,) = [loop for loop in client.status().loops if loop.agent_id]
    assert client.break_loop(session.id, loop.id) == [loop.id]
    assert session.stop(True) is None
    stop_until_broken(session, agent_id="a1")


def test_there_must_be_a_loop_to_break(client, session):
    session.hook("UserPromptSubmit", prompt="Go")
    with pytest.raises(HookwatchError, match="not in a Stop loop"):
        client.break_loop(session.id)
    with pytest.raises(HookwatchError, match="No live session"):
        client.break_loop("nobody")
    session.loop(12)


@pytest.mark.parametrize("limit", [1, 4])
def test_max_blocks(sandbox, limit):
    sandbox.write_config(f"[loops]\nmax_blocks = {limit}")
    install(sandbox, "--control")
    session = ScriptedSession(sandbox)
    for _ in range(2):
        session.loop(limit - 1)
        assert f"max_blocks is {limit}" in stop_until_broken(session)


def test_max_cost(sandbox):
    sandbox.write_config("[loops]\nmax_cost_usd = 1")
    client = install(sandbox, "--control")
    session = ScriptedSession(sandbox)

    def spend_60_cents(message_id):
        usage = {"input_tokens": 0, "output_tokens": 40_000}
        message = {"id": message_id, "model": "claude-sonnet-4-6", "usage": usage, "content": []}
        session.write(type="assistant", message=message)
        client.status()

    session.loop(2)
    spend_60_cents("msg_1")
    assert session.stop(True) is None
    spend_60_cents("msg_2")
    assert "$1.20" in stop_until_broken(session)


def test_a_limit_that_cannot_act_with_control_off_says_so(sandbox):
    sandbox.write_config("[loops]\nmax_blocks = 2")
    client = install(sandbox)
    ScriptedSession(sandbox).loop(3)
    status = client.status()
    assert status.breaking == []
    assert ["install --control" in problem.fix for problem in status.daemon.problems] == [True]


def test_a_stop_that_a_frozen_daemon_missed_is_not_recorded_as_broken(sandbox, client, session):
    session.loop(2)
    (loop_id,) = client.break_loop(session.id)
    (daemon,) = sandbox.daemons()
    daemon.suspend()
    assert session.stop(True) is None
    daemon.resume()
    wait_for(lambda: [loop.blocks for loop in client.status().loops] == [3])
    assert (outcomes(client), client.status().breaking) == (["running"], [loop_id])
    stop_until_broken(session)
