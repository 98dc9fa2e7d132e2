"""How a bank is cut into shards. Budgets are reckoned from this, so it imports nothing."""

_FIRST_SHARD = 32  # Shards then double up to a batch, so that a small bank is quick and a large one efficient.


def shard_ranges(count: int, batch_size: int, size: int | None = None) -> list[range]:
    """The numbers in each shard that the first `count` replies need."""
    ranges, start = [], 0
    while start < count:
        length = min(size - start if size else max(start, _FIRST_SHARD), batch_size)
        ranges.append(range(start, start := start + length))
    return ranges
