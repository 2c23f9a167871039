"""hookwatch's costs against Claude Code's own `total_cost_usd`, for each model and modifier."""

import json
import subprocess

import pytest

from tests.support.mock_api import Reply, say
from tests.support.real_client import CLAUDE, RealClient
from tests.support.recordings import Tables, file_signals

pytestmark = pytest.mark.real_client

USAGE = {
    "input_tokens": 1000,
    "output_tokens": 100,
    "cache_read_input_tokens": 10000,
    "cache_creation_input_tokens": 2000,
}
SEARCHES = {"server_tool_use": {"web_search_requests": 2}}
MODIFIERS = {
    "standard": {"speed": "standard", "service_tier": "standard", "inference_geo": "global"},
    "hour's cache": {"cache_creation": {"ephemeral_1h_input_tokens": 1500}},
    "US only": {"inference_geo": "us"},
    "searches": SEARCHES,
    "searches, US only": SEARCHES | {"inference_geo": "us"},
    "long context": {"input_tokens": 150_000},
}
FAST = {"fast": {"speed": "fast"}, "fast, US only": {"speed": "fast", "inference_geo": "us"}}
VERY_LONG = {"very long context": {"input_tokens": 250_000}}
MODELS = {
    "claude-haiku-4-5": {},
    "claude-haiku-5-5": {},
    "claude-sonnet-4-5[1m]": VERY_LONG,
    "claude-sonnet-4-6[1m]": VERY_LONG,
    "claude-sonnet-5-6": VERY_LONG,
    "claude-opus-4-5": {},
    "claude-opus-4-6[1m]": FAST | VERY_LONG,
    "claude-opus-4-6@default": {},
    "claude-opus-4-7": FAST,
    "claude-opus-4-8": FAST,
    "claude-opus-5-6": FAST | VERY_LONG,
    "claude-fable-5-1": {},
    "claude-mythos-5": {},
    "claude-mythos-5-1": {},
    "global.anthropic.claude-sonnet-4-5-20250929-v1:0": {},
}


def costs(sandbox, model, modifiers):
    """What Claude Code and hookwatch say that each response cost, by the modifier's name."""
    replies = [Reply(say("Ok.").blocks, usage=USAGE | usage) for usage in modifiers.values()]
    prompt = json.dumps({"type": "user", "message": {"role": "user", "content": "Go"}})
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    with RealClient(sandbox, *replies) as claude:
        child = sandbox.spawn(
            [CLAUDE, "--model", model, "-p", *streams],
            env=claude.env | {"DISABLE_COMPACT": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        totals = [0]
        for _ in replies:
            print(prompt, file=child.stdin, flush=True)
            result = next(m for m in map(json.loads, child.stdout) if m["type"] == "result")
            totals.append(result["total_cost_usd"])
        child.communicate(timeout=60)
    (transcript,) = sandbox.claude.glob("projects/*/*.jsonl")
    rows = Tables(*file_signals(transcript)).usage
    theirs = {name: totals[n + 1] - totals[n] for n, name in enumerate(modifiers)}
    assert all(theirs.values())
    return theirs, dict(zip(modifiers, (row.cost_usd for row in rows), strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_each_response_costs_what_claude_code_says(sandbox, model):
    theirs, ours = costs(sandbox, model, MODIFIERS | MODELS[model])
    assert ours == pytest.approx(theirs)


def test_regional_bedrock_has_its_published_premium_which_claude_code_leaves_out(sandbox):
    theirs, ours = costs(sandbox, "us.anthropic.claude-sonnet-4-5-20250929-v1:0", {"plain": {}})
    assert ours["plain"] == pytest.approx(theirs["plain"] * 1.1)


def test_a_modifier_without_a_published_price_leaves_the_cost_unknown(sandbox):
    modifiers = {
        "no fast mode on Sonnet": {"speed": "fast"},
        "new speed": {"speed": "turbo"},
        "new region": {"inference_geo": "moon"},
        "priority tier": {"service_tier": "priority"},
    }
    _, ours = costs(sandbox, "claude-sonnet-4-6", modifiers)
    assert ours == dict.fromkeys(modifiers)
