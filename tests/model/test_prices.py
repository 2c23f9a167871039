"""Prices by name, date and modifier. tests/real_client/test_costs.py compares with Claude Code."""

import pytest

from hookwatch.home.config import Price
from tests.model.steps import line
from tests.support.recordings import DATA, Tables, file_signals

DAY = 86400


def response(model, tokens, second=0, **usage):
    usage = {"input_tokens": tokens, "output_tokens": 0, **usage}
    return line(second, "assistant", message={"id": f"m{second}", "model": model, "usage": usage})


def cost_of(*batches):
    tables = Tables(*batches, prices={"local/llama": Price(2, 0, 0, 0, 0)})
    (cost,) = {row.cost_usd for row in tables.usage + tables.turns + tables.sessions}
    return cost


@pytest.mark.parametrize(
    ("model", "tokens", "cost"),
    [
        ("claude-sonnet-4-6[1m]", 250_000, 0.75),
        ("claude-haiku-5-5", 100_000, 0.01),
        ("claude-haiku-5-5", 200_000, 0.1),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", 1000, 0.001),
        ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", 1000, 0.0011),
        ("us.anthropic.claude-opus-4-6-v1", 1000, 0.0055),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", 1000, 0.003),
        ("claude-opus-4-1@20250805", 1000, 0.015),
        ("claude-opus-4-6@default", 1000, 0.005),
        ("claude-opus-4-20250514", 1000, 0.015),
        ("claude-mythos-5-1", 1000, 0.01),
        ("vertex_ai/claude-opus-4-6", 1000, 0.005),
        ("publishers/anthropic/models/claude-opus-4-6", 1000, 0.005),
        ("claude-opus-4-6[1m]@default", 1000, 0.005),
        ("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", 1000, None),
        ("gpt-5.5", 1000, 0.005),
        ("gpt-5-codex", 1000, 0.00125),
        ("claude-sonnet-4-6-turbo", 1000, None),
        ("claude-opus-4-19", 1000, None),
        ("gpt-5.5-homemade", 1000, None),
        ("Local/Llama", 1000, 0.002),
    ],
)
def test_a_model_is_priced_by_its_exact_name(model, tokens, cost):
    assert cost_of(response(model, tokens)) == cost


@pytest.mark.parametrize(
    ("second", "tokens", "cost"),
    [(-200 * DAY, 200_000, 0.6), (-200 * DAY, 250_000, 1.5), (0, 250_000, 0.75)],
)
def test_sonnet_4_5_has_a_long_context_premium_only_while_that_was_billed(second, tokens, cost):
    assert cost_of(response("claude-sonnet-4-5-20250929", tokens, second)) == cost


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("claude-opus-5-6", {"service_tier": "batch"}, 0.002),
        ("claude-opus-5-6", {"service_tier": "priority"}, None),
        ("claude-opus-5-6", {"inference_geo": "not_available", "speed": None}, 0.004),
        ("claude-opus-5-6", {"inference_geo": {"odd": 1}}, None),
        ("claude-opus-5-6", {"server_tool_use": {"web_fetch_requests": 2, "new": 0}}, 0.004),
        ("claude-opus-5-6", {"server_tool_use": {"code_execution_requests": 2}}, None),
        ("claude-opus-5-6", {"cache_creation": {"ephemeral_24h_input_tokens": 900}}, None),
        ("local/llama", {"inference_geo": "us"}, 0.0022),
        ("local/llama", {"speed": "fast"}, None),
    ],
)
def test_a_modifier_is_priced_or_makes_the_cost_unknown(model, usage, cost):
    assert cost_of(response(model, 1000, **usage)) == cost


def test_fast_mode_on_older_opus_costs_six_times_as_much():
    (file,) = (DATA / "cases/price-fast-older-opus").rglob("*.jsonl")
    assert [row.cost_usd for row in Tables(*file_signals(file)).usage] == [0.045, 0.045]


def test_unlisted_usage_has_its_searches_and_the_sessions_region():
    totals = {
        "claude-opus-4-8": {"inputTokens": 1000},
        "claude-haiku-4-5": {"inputTokens": 2000, "webSearchRequests": 3},
    }
    tables = Tables(
        response("claude-opus-4-8", 1000, speed="fast", inference_geo="us"),
        line(1, "cost-state", modelUsage=totals),
    )
    found = [(row.source, row.web_searches, row.cost_usd) for row in tables.usage]
    assert found == [("response", None, 0.011), ("unlisted", 3, 0.0322)]
