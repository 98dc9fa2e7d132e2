"""A table that fits any terminal by leaving out its last columns. It never cuts a number, or breaks a word."""

from copy import copy

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import measure_renderables
from rich.table import Column, Table
from rich.text import Text

_LONGEST_WORD = 24  # A longer one ends in an ellipsis, if room is short.


class FittingTable(Table):
    """Give it the columns by falling importance. Those of figures must have `no_wrap`."""

    def __init__(self) -> None:
        super().__init__(
            box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False, padding=(0, 1, 0, 0)
        )

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        sizes = [_sizes(column, console, options.update_width(1_000)) for column in self.columns]
        least, most = [own for own, _ in sizes], [own for _, own in sizes]
        count = len(sizes)
        while count > 1 and sum(least[:count]) + 2 * (count - 1) > options.max_width:
            count -= 1
        room, shown = options.max_width - sum(least[:count]) - 2 * (count - 1), copy(self)
        shown.columns = list(map(copy, self.columns[:count]))
        for column, low, high in zip(shown.columns, least, most, strict=False):
            column.width = low + (more := max(min(high - low, room), 0))
            room -= more
        yield from Table.__rich_console__(shown, console, options)
        if left_out := [" ".join(str(column.header).split()) for column in self.columns[count:]]:
            yield Text(f"A wider terminal would also show: {', '.join(filter(None, left_out))}.", "dim")


def _sizes(column: Column, console: Console, options: ConsoleOptions) -> tuple[int, int]:
    """The least width that a column needs, and the most that it can use."""
    word, line = measure_renderables(console, options, [column.header, *column.cells])
    return line if column.no_wrap else min(word, _LONGEST_WORD), line
