"""Charts as SVG. Positions are percentages, so a chart fits any width with no script, and its text keeps its size."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from harness.viewer.axes import Axis
from harness.viewer.words import safe

STATIC = Path(__file__).parent / "static"
MOST_DOTS = 400  # Beyond this, dots that would cover one another are drawn once.
_CELL = 1.5, 3.5  # About a dot's width and height.
_LINE_OF_TEXT = 5.0  # A label's height.
_LETTER = {"": 2.4, "roomy": 0.85}  # A letter's width on a phone, and on a wide screen.
Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    right: float
    y: float

    def meets(self, other: Box) -> bool:
        return self.left < other.right and other.left < self.right and abs(self.y - other.y) < 0.8 * _LINE_OF_TEXT


class Chart:
    """`style` is always a list of CSS classes. Marks are painted in the order that they are added."""

    def __init__(self, description: str, x: Axis, y: Axis, style: str = "") -> None:
        self._description, self.x, self.y, self._style = description, x, y, style
        self._marks: list[str] = []
        self._references: list[tuple[float, str, str]] = []
        self._taken: dict[str, list[Box]] = {screen: [] for screen in _LETTER}

    def line(self, points: Iterable[Point], style: str, filled: bool = False) -> None:
        corners = [self._place(*point) for point in points]
        if not corners:
            return
        path = " ".join(dict.fromkeys(f"{x:.2f},{y:.2f}" for x, y in corners))
        area = f'<polygon class="area" points="{corners[0][0]:.2f},100 {path} {corners[-1][0]:.2f},100"/>'
        self._marks.append(
            f'<svg class="{style}" viewBox="0 0 100 100" preserveAspectRatio="none">'
            f'{area * filled}<polyline points="{path}"/></svg>'
        )

    def dot(self, x: float, y: float, style: str, tip: str = "", link: str = "") -> None:
        across, down = self._place(x, y)
        self._mark(f'<circle cx="{across:.2f}%" cy="{down:.2f}%" r="4.5"/>', f"dot {style}", tip, link)

    def cross(self, x: float, y: float | None, style: str, tip: str = "", link: str = "") -> None:
        """With no `y`, it lies in a strip above the chart."""
        across, down = self._place(x, y or 0)
        shape = '<circle r="7"/><path d="M-3.5,-3.5l7,7m0,-7l-7,7"/>'
        height = "-14" if y is None else f"{down:.2f}%"
        self._mark(f'<svg x="{across:.2f}%" y="{height}">{shape}</svg>', f"cross {style}", tip, link)

    def reference(self, y: float, label: str, style: str = "", tip: str = "", link: str = "") -> None:
        """A level line, named in the right margin."""
        down = 100 - self.y.place(y)
        self._mark(f'<line x2="100%" y1="{down:.2f}%" y2="{down:.2f}%"/>', f"reference {style}", tip, link)
        self._references.append((down, label, style))

    def label(self, x: float, y: float, text: str) -> None:
        """Beside a dot, on the screens where it meets no earlier label."""
        across, down = self._place(x, y)
        for screen, letter in _LETTER.items():
            width = letter * (len(text) + 2)
            for leftwards, below in product((across > 60, across <= 60), (False, True)):
                left = across - width * leftwards
                box = Box(left, left + width, down + _LINE_OF_TEXT * below)
                if box.left < -3 or box.right > 103 or any(map(box.meets, self._taken[screen])):
                    continue
                for wider in list(_LETTER)[list(_LETTER).index(screen) :]:
                    self._taken[wider].append(box)
                side = 'dx="-8" text-anchor="end"' if leftwards else 'dx="8"'
                place = f'x="{across:.2f}%" y="{down:.2f}%" dy="{14 if below else -7}" {side}'
                self._marks.append(f'<text class="name {screen}" {place}>{safe(text)}</text>')
                return

    def thinned[Item](self, dots: Sequence[tuple[float, float, Item]]) -> Sequence[tuple[float, float, Item]]:
        """Of dots that cover one another, the last stays."""
        if len(dots) <= MOST_DOTS:
            return dots
        across, up = self.x.place([dot[0] for dot in dots]), self.y.place([dot[1] for dot in dots])
        cells = zip((across // _CELL[0]).tolist(), (up // _CELL[1]).tolist(), strict=True)
        return list(dict(zip(cells, dots, strict=True)).values())

    def standalone(self) -> str:
        """A whole SVG file, with the viewer's styles inside."""
        styles = "".join((STATIC / f"{sheet}.css").read_text("utf-8") for sheet in ("base", "charts"))
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" width="860" height="440" viewBox="0 0 860 440" class="chart" '
            f'style="padding: 0; background: var(--card); font: 12.5px var(--sans)"><style><![CDATA[{styles}]]></style>'
            f'<g style="fill: var(--ink)"><text x="12" y="22">{safe(self.y.title)}</text>'
            f'<text x="445" y="428" text-anchor="middle">{safe(self.x.title)}</text>'
            f'<svg x="54" y="44" width="782" height="338">{self._parts()}</svg></g></svg>\n'
        )

    def __html__(self) -> Markup:
        return Markup(
            f'<div class="chart {self._style} {"referenced" * bool(self._references)}">'
            f'<p class="y-title">{safe(self.y.title)}</p>'
            f'<svg role="group" aria-label="{safe(self._description)}">{self._parts()}</svg>'
            f'<p class="x-title">{safe(self.x.title)}</p></div>'
        )

    def _parts(self) -> str:
        return "".join([*self._axes(), *self._marks, *self._reference_labels()])

    def _place(self, x: float, y: float) -> Point:
        return float(self.x.place(x)), 100 - float(self.y.place(y))

    def _mark(self, shape: str, style: str, tip: str, link: str) -> None:
        described = f'class="{style}"' + (f' data-tip="{safe(tip)}"' if tip else "")
        self._marks.append(
            f'<a href="{safe(link)}" tabindex="-1" {described}>{shape}</a>' if link else f"<g {described}>{shape}</g>"
        )

    def _axes(self) -> Iterator[str]:
        for tick in self.y.ticks:
            down = f"{100 - self.y.place(tick):.2f}%"
            yield f'<line class="grid" x2="100%" y1="{down}" y2="{down}"/>'
            yield f'<text class="tick" x="-8" y="{down}" dy="4" text-anchor="end">{safe(self.y.label(tick))}</text>'
        yield '<line class="axis" x2="100%" y1="100%" y2="100%"/>'
        for tick in self.x.ticks:
            across, label = f"{self.x.place(tick):.2f}%", safe(self.x.label(tick))
            yield f'<text class="tick" x="{across}" y="100%" dy="20" text-anchor="middle">{label}</text>'

    def _reference_labels(self) -> Iterator[str]:
        """Pushed apart downwards, then all back up if they ran off the chart."""
        references = sorted(self._references)
        gap = _LINE_OF_TEXT * (1.7 if "small" in self._style else 1)
        places: list[float] = []
        for down, _, _ in references:
            places.append(max(down, places[-1] + gap) if places else down)
        for index, (down, (_, label, style)) in enumerate(zip(places, references, strict=True)):
            down = min(down, 100 - gap * (len(places) - 1 - index))
            yield f'<text class="margin {style}" x="100%" y="{down:.2f}%" dx="8" dy="4">{safe(label)}</text>'


def staircase(points: Sequence[Point], end: float) -> list[Point]:
    """Each value holds until the next, and the last until `end`."""
    stops = [x for x, _ in points[1:]] + [end] * bool(points)
    return [corner for (x, y), stop in zip(points, stops, strict=True) for corner in ((x, y), (stop, y))]
