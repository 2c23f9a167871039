"""What a response costs: at the config's price for its model, or else at the list price."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, datetime
from functools import lru_cache
from math import prod
from typing import NamedTuple, TypeVar

from hookwatch.home.config import Price
from hookwatch_daemon.model import list_prices
from hookwatch_daemon.model.list_prices import Tier, plain_name
from hookwatch_daemon.model.signals import Tokens
from hookwatch_daemon.model.timeline import Spend

T = TypeVar("T")

UNPRICED = Spend(unpriced=1)
# Anthropic and OpenAI both charge $10 for 1,000 web searches, on every model.
_WEB_SEARCH_MICRODOLLARS = 10_000


class _Rate(NamedTuple):
    tiers: list[Tier]
    # What the response's modifiers multiply the price by: 2.2 for fast mode in the US only.
    factor: float


def configured_price(configured: Mapping[str, T], model: str) -> T | None:
    """The config's entry for a model: `house-4.1` finds `[prices."house-4-1"]`."""
    by_name = {name.lower(): price for name, price in configured.items()}
    return by_name.get(model.lower()) or by_name.get(plain_name(model))


class PriceList:
    def __init__(self, configured: Mapping[str, Price]) -> None:
        self.configure(configured)

    def configure(self, configured: Mapping[str, Price]) -> None:
        self._configured = configured
        self._rate = lru_cache(maxsize=256)(self._look_up)

    def spend(
        self,
        model: str | None,
        ts: datetime,
        tokens: Tokens,
        modifiers: tuple[str, ...] = (),
        *,
        one_request: bool = True,
    ) -> Spend:
        """Unpriced if the model or one of the modifiers, such as `fast`, has no known price.

        Long-context prices depend on the size of one request, so a sum of several gets none.
        """
        rate = self._rate(model, ts.date(), modifiers) if model else None
        if rate is None or (tokens.input is None and tokens.output is None):
            return UNPRICED
        uncached, output = tokens.input or 0, tokens.output or 0
        read, written = tokens.cache_read or 0, tokens.cache_write or 0
        written_1h = min(tokens.cache_write_1h or 0, written)
        size = uncached + read + written if one_request else 0
        price = next(tier.price for tier in rate.tiers if size > tier.above_tokens)
        microdollars = rate.factor * (
            uncached * price.input
            + output * price.output
            + read * price.cache_read
            + (written - written_1h) * price.cache_write_5m
            + written_1h * price.cache_write_1h
        )
        microdollars += (tokens.web_searches or 0) * _WEB_SEARCH_MICRODOLLARS
        return Spend(round(min(microdollars, 1e30) * 1e6), priced=1)

    def _look_up(self, model: str, day: date, modifiers: tuple[str, ...]) -> _Rate | None:
        configured = configured_price(self._configured, model)
        tiers = [Tier(-1, configured)] if configured else list_prices.tiers(model, day)
        factors = [list_prices.factor(model, day, modifier) for modifier in modifiers]
        if not tiers or None in factors:
            return None
        return _Rate(tiers, prod(filter(None, factors)))
