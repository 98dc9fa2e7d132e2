"""What a call cost, and the most that it can cost."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from harness.budget import Cost
from harness.config.models import ModelSettings, Price
from harness.llm.formats import Usage
from schemes.errors import BadInput

WRITE_SURCHARGE = Decimal("1.25")
HOUR_WRITE_SURCHARGE = Decimal(2)
_TWELVE_HOURS = 5  # Such a write costs 2.5 times the input price, so five more of the usual surcharge of a quarter.


class Tariff:
    """The file's price, else the list price in genai-prices. That table is bundled: nothing is fetched."""

    def __init__(self, settings: ModelSettings, keeps_for_an_hour: bool) -> None:
        self._listed = _listing(settings)
        self._given = _as_model_price(settings.price) if settings.price else None
        self._keeps_for_an_hour = keeps_for_an_hour
        self._longest_call = timedelta(seconds=settings.call_seconds)
        self.context_window = self._listed.context_window if self._listed else None
        if not settings.price and not self.cost(Usage(1, 1)).usd:
            raise BadInput(
                f"No price is known for the model {settings.model!r}, so no cap could hold. Check the name, "
                "or add `price: {input: 5, output: 25}` in dollars a million tokens (0 and 0 for a server of your own)."
            )

    def cost(self, usage: Usage, when: datetime | None = None) -> Cost:
        price = self._price(when)
        if usage.hour_cache_write and not price.cache_write_1h_mtok:  # OpenAI's 12 hours, which the list lacks.
            short = self.cost(replace(usage, hour_cache_write=0), when)
            extra = short.usd - self.cost(replace(usage, cache_write=0, hour_cache_write=0), when).usd
            return Cost(short.usd + _TWELVE_HOURS * extra, usage.total)
        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.hour_cache_write,
        )
        return Cost(float(price.calc_price(counts)["total_price"]), usage.total)

    @property
    def cheap_tokens(self) -> int | None:
        """The size of prompt above which every token costs more, if there is one."""
        price = self._price().input_mtok
        return price.tiers[0].start if isinstance(price, TieredPrices) and price.tiers else None

    def _price(self, when: datetime | None = None) -> ModelPrice:
        return self._given or (self._listed.get_prices(when or datetime.now(UTC)) if self._listed else ModelPrice())

    def worst(self, input_tokens: int, output_tokens: int) -> Cost:
        """The dearest way to bill these tokens. Some prices change with the hour."""
        hour = input_tokens if self._keeps_for_an_hour else 0
        ways = ((0, 0, 0), (input_tokens, 0, 0), (0, input_tokens, 0), (0, input_tokens, hour))
        now = datetime.now(UTC)
        costs = (
            self.cost(Usage(input_tokens, output_tokens, *cached), when)
            for cached in ways
            for when in (now, now + self._longest_call)
        )
        return max(costs, key=lambda cost: cost.usd)


def has_long_cache(settings: ModelSettings) -> bool:
    """OpenAI's models have had one since they began to charge for writing to it. A `price` would not cover it."""
    listed = _listing(settings) if maker(settings.model) == "openai" and not settings.price else None
    return bool(listed and listed.get_prices(datetime.now(UTC)).cache_write_mtok)


def maker(model: str) -> str | None:
    """Whose model this is, by its name."""
    try:
        return get_snapshot().find_provider(model.lower(), None, None).id
    except LookupError:
        return None


def _listing(settings: ModelSettings) -> ModelInfo | None:
    """A known reseller's entry comes before the maker's."""
    for url in (settings.base_url, None):
        try:
            return get_snapshot().find_provider_model(settings.model, None, None, url)[1]
        except LookupError:
            continue
    return None


def _as_model_price(price: Price) -> ModelPrice:
    given = {name: Decimal(str(dollars)) for name, dollars in price.model_dump(exclude_none=True).items()}
    return ModelPrice(
        input_mtok=given["input"],
        output_mtok=given["output"],
        cache_read_mtok=given.get("cached_input", given["input"]),
        cache_write_mtok=given.get("cache_write", given["input"] * WRITE_SURCHARGE),
        cache_write_1h_mtok=given.get("cache_write", given["input"] * HOUR_WRITE_SURCHARGE),
    )
