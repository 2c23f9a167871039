"""List prices: the config's, else those that genai-prices has for exactly that model."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from typing import Any, TypeVar

from hookwatch.home.config import CACHE_PRICE_FACTORS, Price
from hookwatch_daemon.model.signals import Tokens
from hookwatch_daemon.model.timeline import Spend

T = TypeVar("T")

# Prices by the number of input tokens above which they hold, highest first.
Tiers = list[tuple[int, Price]]

_DECORATION = re.compile(
    r"^(.*[./])?anthropic[./]|(-latest|[-@]\d{8})?(-v\d+(:\d+)?(@\d{8})?)?(\[\w+\])?$"
)
_CATALOG_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_write_5m": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "cache_read": "cache_read_mtok",
}


@lru_cache(maxsize=1024)
def plain_name(model: str) -> str:
    """A model's name without a cloud's prefix, a date or a context size."""
    return _DECORATION.sub("", model[:300].lower()).replace(".", "-").removesuffix("-0")


def configured_price(configured: Mapping[str, T], model: str) -> T | None:
    """The config's entry for a model: `house-4.1` finds `[prices."house-4-1"]`."""
    by_name = {name.lower(): price for name, price in configured.items()}
    return by_name.get(model.lower()) or by_name.get(plain_name(model))


class PriceList:
    def __init__(self, configured: Mapping[str, Price]) -> None:
        self.configure(configured)

    def configure(self, configured: Mapping[str, Price]) -> None:
        self._configured = configured
        self._tiers = lru_cache(maxsize=256)(self._look_up)

    def spend(
        self, model: str | None, ts: datetime, tokens: Tokens, fast: bool, one_request: bool = True
    ) -> Spend:
        """Long-context prices go by the size of a request, which a sum of several doesn't show."""
        tiers = self._tiers(model, ts.date(), fast) if model else []
        if not tiers:
            return Spend(0, 0, 1)
        fresh, output = tokens.input or 0, tokens.output or 0
        read, written = tokens.cache_read or 0, tokens.cache_write or 0
        for_an_hour = min(tokens.cache_write_1h or 0, written)
        size = fresh + read + written if one_request else 0
        price = tiers[0][1] if len(tiers) == 1 else next(at for above, at in tiers if size > above)
        microdollars = (
            fresh * price.input
            + output * price.output
            + read * price.cache_read
            + (written - for_an_hour) * price.cache_write_5m
            + for_an_hour * price.cache_write_1h
        )
        return Spend(round(min(microdollars, 1e30) * 1e6), 1, 0)

    def _look_up(self, model: str, day: date, fast: bool) -> Tiers:
        price = configured_price(self._configured, model)
        return [(-1, price)] if price else _listed(plain_name(model), day, fast)


@cache
def _catalog() -> dict[str, Any]:
    # Slow to import, and an idle daemon never needs it.
    from genai_prices.data_snapshot import get_snapshot

    provider = next(found for found in get_snapshot().providers if found.id == "anthropic")
    return {plain_name(model.id): model for model in provider.models}


def _listed(name: str, day: date, fast: bool) -> Tiers:
    # The library's own look-up goes by prefix, and would price a model that it doesn't know.
    if not (model := _catalog().get(name)):
        return []
    noon = datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
    prices = model.get_prices(noon, {"speed": "fast"}) if fast else model.get_prices(noon)
    rates = {ours: getattr(prices, theirs, None) for ours, theirs in _CATALOG_FIELDS.items()}
    starts = {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())}
    return [(above, _price_above(above, rates)) for above in sorted({-1, *starts}, reverse=True)]


def _price_above(size: int, rates: dict[str, Any]) -> Price:
    found = {}
    for name, rate in rates.items():
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
        if rate is not None:
            found[name] = float(reached[-1] if reached else getattr(rate, "base", rate))
    usual = {name: found["input"] * factor for name, factor in CACHE_PRICE_FACTORS.items()}
    return Price(**usual | found)
