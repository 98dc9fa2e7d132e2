"""What the stealing attack found, beyond its metrics. It holds no key and no text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from evaluator.results import Estimate


@dataclass(frozen=True)
class Point:
    """Forgery with so many stolen replies, in percent."""

    replies: int
    forgery: Estimate
    strict_forgery: Estimate
    variant: str  # The strongest against the first test, in words.


@dataclass(frozen=True)
class Removal:
    """The percent of replies that is detected after a paraphrase: plain, and guided by stolen scores."""

    plain: Estimate
    guided: Estimate
    gap: Estimate  # The second less the first, paired by reply.
    words_kept: tuple[float, float]  # In percent, by each.


@dataclass(frozen=True)
class Stealing:
    curve: list[Point]  # By rising number of replies. The last gives the metrics.
    fluent: float  # The percent of its forgeries.
    wrong_keys: float  # The percent that other keys flag.
    removal: Removal | None  # Only a local paraphraser with the model's vocabulary can be guided.

    def sentences(self) -> Iterator[str]:
        last = self.curve[-1]
        rates = ", ".join(f"{point.forgery.value:.0f}% with {point.replies:,}" for point in self.curve)
        yield f"Forged from stolen replies: {rates}. The strongest variant used {last.variant}."
        yield f"Of its texts, {self.fluent:.0f}% were fluent, and a wrong key flagged {self.wrong_keys:.1f}%."
        if removal := self.removal:
            yield (
                f"After a paraphrase, {removal.plain.value:.0f}% of replies were detected, and "
                f"{removal.guided.value:.0f}% when stolen scores guided it "
                f"({removal.gap.value:+.0f} ± {removal.gap.high - removal.gap.value:.0f} points). "
                "The two kept {:.0f}% and {:.0f}% of the words.".format(*removal.words_kept)
            )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Read back what `asdict` gave."""
        curve = [Point(**_with_estimates(point)) for point in data["curve"]]
        removal = Removal(**_with_estimates(data["removal"])) if data["removal"] else None
        return cls(curve, data["fluent"], data["wrong_keys"], removal)


def _with_estimates(data: dict[str, Any]) -> dict[str, Any]:
    kinds = {name: kind for record in (Point, Removal) for name, kind in record.__annotations__.items()}
    return {
        name: Estimate(*own) if kinds[name] is Estimate else tuple(own) if isinstance(own, list) else own
        for name, own in data.items()
    }
