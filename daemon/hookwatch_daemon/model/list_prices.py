"""Published prices: those in the genai-prices library, and the few that it lacks."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from hookwatch.home.config import CACHE_PRICE_FACTORS, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# What clouds, gateways and clients add to a name: `us.anthropic.` or `vertex_ai/` before it;
# `-20250929`, `-v1:0`, `@default` or `[1m]` after it.
_AFFIXES = re.compile(
    r"^(.*[./])?(anthropic|openai)[./](models/)?|^.*/(?=claude-)|\[\w+\]"
    r"|(-latest|[-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v\d+(:\d+)?)?(@\d{8}|@default|@latest)?(\[\w+\])?$"
)
_REGIONAL_BEDROCK = re.compile(r"(^|/)(us|eu|apac|jp|au|ca)\.anthropic\.")
_LIBRARY_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_write_5m": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "cache_read": "cache_read_mtok",
}
# The keys under which the library files a modifier, as in {"speed": "fast"}.
_MODIFIER_KEYS = ("speed", "service_tier", "processing")

# What the library lacks. Each is checked against Claude Code in tests/real_client/test_costs.py.
_SAME_PRICE_AS = {"claude-mythos-5": "claude-fable-5", "claude-mythos-5-1": "claude-fable-5-1"}
_FAST_FACTORS = {"claude-opus-4-6": 6.0, "claude-opus-4-7": 6.0}
_US_ONLY_FACTOR = 1.1
_LONG_CONTEXT_PREMIUM_ENDED = {"claude-sonnet-4-5": date(2026, 4, 30)}


class Tier(NamedTuple):
    """The price of requests with more than `above_tokens` of input."""

    above_tokens: int
    price: Price


@lru_cache(maxsize=1024)
def plain_name(model: str) -> str:
    """`us.anthropic.claude-opus-4-6-v1:0` and `claude-opus-4.6[1m]` are `claude-opus-4-6`."""
    return _AFFIXES.sub("", model[:300].lower()).replace(".", "-").removesuffix("-0")


def tiers(model: str, day: date) -> list[Tier]:
    """The model's prices on that day, largest requests first. Empty if it isn't listed."""
    if not (listed := _listing(model)):
        return []
    prices = listed.get_prices(_noon(day))
    rates = {ours: getattr(prices, theirs, None) for ours, theirs in _LIBRARY_FIELDS.items()}
    if rates["input"] is None or rates["output"] is None:
        return []
    starts = {-1}
    if day < _LONG_CONTEXT_PREMIUM_ENDED.get(plain_name(model), date.max):
        starts |= {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())}
    return [Tier(start, _price_above(start, rates)) for start in sorted(starts, reverse=True)]


def factor(model: str, day: date, modifier: str) -> float | None:
    """What a modifier multiplies the model's prices by, or None if that isn't known."""
    if modifier == "us-only":
        return _US_ONLY_FACTOR
    if modifier == "fast" and plain_name(model) in _FAST_FACTORS:
        return _FAST_FACTORS[plain_name(model)]
    if not (listed := _listing(model)):
        return None
    standard = listed.get_prices(_noon(day))
    modified = listed.get_prices(_noon(day), dict.fromkeys(_MODIFIER_KEYS, modifier))
    before, after = (_rate_above(-1, prices.input_mtok) for prices in (standard, modified))
    # The library answers with the standard price for a modifier that it doesn't know.
    return after / before if after != before else None


def _listing(model: str) -> ModelInfo | None:
    # Not the library's own look-up, which matches by prefix and so prices models it doesn't know.
    name = plain_name(model)
    # GovCloud has prices of its own, which the library lacks.
    if "us-gov." in model:
        return None
    catalog = _regional_bedrock_catalog() if _REGIONAL_BEDROCK.search(model) else _catalog()
    return catalog.get(name) or catalog.get(_SAME_PRICE_AS.get(name, name))


@cache
def _catalog() -> dict[str, ModelInfo]:
    models = [*_models_of("anthropic"), *_models_of("openai")]
    # A listing also names the models that share its price, such as gpt-5-codex under gpt-5.
    aliases = {
        plain_name(clause.equals): model
        for model in models
        for clause in getattr(model.match, "or_", ())
        if hasattr(clause, "equals")
    }
    return aliases | {plain_name(model.id): model for model in models}


@cache
def _regional_bedrock_catalog() -> dict[str, ModelInfo]:
    models = (model for model in _models_of("aws") if model.id.startswith("regional.anthropic."))
    return {plain_name(model.id): model for model in models}


def _models_of(provider: str) -> list[ModelInfo]:
    # Slow to import, and an idle daemon never needs it.
    from genai_prices.data_snapshot import get_snapshot

    return next(found for found in get_snapshot().providers if found.id == provider).models


def _noon(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, 12, tzinfo=UTC)


def _price_above(size: int, rates: dict[str, Any]) -> Price:
    listed = {name: _rate_above(size, rate) for name, rate in rates.items() if rate is not None}
    usual = {name: listed["input"] * factor for name, factor in CACHE_PRICE_FACTORS.items()}
    return Price(**usual | listed)


def _rate_above(size: int, rate: Any) -> float:
    """A rate in the library is one number, or a `base` with `tiers` for larger requests."""
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
