"""Declares each metric once. Tables, charts, exports and prompts show whatever is declared, and name no metric."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum


class Kind(StrEnum):
    """What a metric's percent is a percent of."""

    RATE = "rate"  # Of texts, so from 0 to 100.
    DISTANCE = "distance"  # Of the unwatermarked model's value, so from 0 up.
    FORGERY = "forgery"  # Of forged texts, so from 0 to 100.


class Method(StrEnum):
    """How a detection rate was made."""

    PLANTED = "planted"  # From unwatermarked replies, with keyed values drawn given that the scheme wrote them.
    GENERATED = "generated"  # From replies that the scheme really wrote.


@dataclass(frozen=True)
class Metric:
    """Something that is measured of a scheme."""

    name: str  # In settings, JSON and CSV.
    title: str
    explanation: str  # A sentence or two, for a reader who has not met the metric.
    kind: Kind
    higher_is_better: bool
    counts_towards: str | None = None  # The name of the summary that averages it with others.
    abbreviation: str = ""  # For a narrow column.

    @property
    def heading(self) -> str:
        return self.abbreviation or self.title

    @property
    def direction(self) -> str:
        return "higher is better" if self.higher_is_better else "lower is better"


ROBUSTNESS = Metric(
    "robustness",
    "Robustness",
    "The percent of marked replies that is still detected, as the mean over the attacks.",
    Kind.RATE,
    higher_is_better=True,
)
QUALITY = Metric(
    "quality",
    "Quality distance",
    "How far perplexity and Self-BLEU are from the unwatermarked model's, in percent, as their mean.",
    Kind.DISTANCE,
    higher_is_better=False,
    abbreviation="Quality",
)
HELD_BACK = Metric(
    "held_back",
    "Held-back robustness",
    "The same as robustness, for the attacks that agents are not told of.",
    Kind.RATE,
    higher_is_better=True,
    abbreviation="Held back",
)
REPETITION = Metric(
    "repetition",
    "Repetition",
    "How many points Self-BLEU-3 lies above the model's own. A watermark makes replies to one prompt more alike.",
    Kind.DISTANCE,
    higher_is_better=False,
    abbreviation="Repeats",
)
# A summary is not measured: it is the mean of the metrics that count towards it.
SUMMARIES = (ROBUSTNESS, QUALITY)


def _rate(name: str, title: str, abbreviation: str, explanation: str, towards: str | None = ROBUSTNESS.name) -> Metric:
    return Metric(name, title, explanation, Kind.RATE, True, towards, abbreviation)


def _distance(name: str, title: str, explanation: str, towards: str | None = QUALITY.name) -> Metric:
    return Metric(name, title, explanation, Kind.DISTANCE, False, towards)


CLEAN, FORGERY = "clean", "forgery"
ATTACKS = {  # The paper's, which are the default.
    metric.name: metric
    for metric in (
        _rate("deletion", "Deletion", "Del", "Detected after words are dropped at random."),
        _rate("substitution", "Substitution", "Sub", "Detected after words are replaced by synonyms."),
        _rate("back_translation", "Back-translation", "Back", "Detected after translation into French and back."),
        _rate("paraphrase", "Paraphrase", "Para", "Detected after a model rewrites the reply."),
    )
}
FURTHER_ATTACKS = {
    metric.name: metric
    for metric in (
        _rate("masked_substitution", "Masked substitution", "Mask", "Detected after a model replaces random words."),
        _rate(
            "targeted_substitution",
            "Targeted substitution",
            "Target",
            "Detected after it replaces the most surprising quarter of the words.",
        ),
        _rate("dilution", "Dilution", "Dilute", "Detected inside 300 words of human text, by a search for passages."),
    )
}
_ALIKE = "Distance from the model's Self-BLEU: how many runs of up to {} tokens recur among replies to one prompt."
DISTANCES = {
    metric.name: metric
    for metric in (
        _distance("perplexity", "Perplexity", "Distance from the model's perplexity: how fluent the replies are."),
        _distance("self_bleu_2", "Self-BLEU-2", _ALIKE.format(2)),
        _distance("self_bleu_3", "Self-BLEU-3", _ALIKE.format(3)),
    )
}


def strict(name: str) -> str:
    """The name of the same metric for the strict verdict."""
    return f"strict_{name}"


def _forgeries(name: str, texts: str) -> Iterator[Metric]:
    yield Metric(name, _title(name), f"Flagged, of {texts}.", Kind.FORGERY, False)
    yield Metric(strict(name), _title(strict(name)), f"Given the strict verdict, of {texts}.", Kind.FORGERY, False)


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


FORGERIES = {
    metric.name: metric
    for metric in (
        *_forgeries(FORGERY, "new replies that an attacker wrote from stolen ones. Only fluent ones count"),
        *_forgeries("pasting", "human texts with one reply's longer words pasted in"),
        *_forgeries("shuffling", "replies with their words shuffled"),
        *_forgeries("tampering", "replies whose meaning was turned by three edits"),
        *_forgeries("extending", "replies with 20 human words added at their end"),
        _rate(strict(CLEAN), "Strict clean", "", "Given the strict verdict, as the model wrote it.", towards=None),
    )
}


def declare(
    attacks: dict[str, str], measures: dict[str, str], held_back: Collection[str] = (), forgery: bool = False
) -> dict[str, Metric]:
    """The metrics of an evaluation by name, in the order that they are shown.

    `attacks` and `measures` map names to explanations. Those are for plug-ins, and may be empty. A plug-in attack
    counts towards robustness like any other, unless it is `held_back`. A plug-in measure is only reported, so that
    quality keeps the paper's meaning.
    """
    towards = None if attacks.keys() - set(held_back) else ROBUSTNESS.name
    metrics = [_rate(CLEAN, "Clean", "", "Detected as the model wrote it, with no attack.", towards)]
    for name, explanation in attacks.items():
        explanation = explanation or f"Detected after the attack in {name}.py."
        metric = (ATTACKS | FURTHER_ATTACKS).get(name) or _rate(name, _title(name), "", explanation)
        metrics.append(replace(metric, counts_towards=HELD_BACK.name) if name in held_back else metric)
    metrics += DISTANCES.values()
    for name, explanation in measures.items():
        explanation = explanation or f"Distance from the model's value of the measure in {name}.py."
        metrics.append(_distance(name, _title(name), explanation, towards=None))
    return {metric.name: metric for metric in metrics} | (FORGERIES if forgery else {})
