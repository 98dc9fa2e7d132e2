"""The paper's data sets, streamed from the Hugging Face hub once and then cached. Each is its first suitable rows."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evaluator.cache import Cache
from schemes.errors import BadInput, Fault
from schemes.paths import cache_folder

WIKIPEDIA_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "ru", "ar", "ja", "zh")
_LONGEST = 4_000  # Characters. Prompts beyond this are left out, and other texts are cut.

Row = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    domain: str
    dataset: str
    subset: str | None
    count: int
    pick: Callable[[Row], str | None]  # The row's text, if it is suitable.

    def texts(self) -> list[str]:
        dependencies = [self.domain, self.dataset, self.subset, self.count]
        return Cache(cache_folder() / "corpora").json("hub", dependencies, self._stream)

    def _stream(self) -> list[str]:
        try:
            from datasets import load_dataset
        except ImportError:
            raise BadInput(
                f"Reading {self.dataset} needs an extra: pip install 'automark-harness[datasets]'."
            ) from None
        try:
            rows = load_dataset(self.dataset, self.subset, split="train", streaming=True)
            return list(islice(filter(None, map(self.pick, rows)), self.count))
        except (OSError, ValueError, KeyError) as error:
            raise Fault(
                f"Cannot read {self.dataset} from the hub: {error!r}. Check the connection, or give local files."
            ) from error


def _passage(text: str) -> str | None:
    return text[:_LONGEST] if len(text) >= _LONGEST // 2 else None


def _prompt(text: str) -> str | None:
    return text if 100 < len(text) <= _LONGEST else None


def _turn(row: Row, role: str) -> str:
    return next((turn["content"] for turn in row["conversation"] if turn["role"] == role), "")


def _wildchat_prompts(language: str) -> Sample:
    def pick(row: Row) -> str | None:
        return _prompt(_turn(row, "user")) if row["language"] == language else None

    return Sample(f"wildchat-{language.lower()}", "allenai/WildChat-1M", None, 10_000, pick)


_ELI5 = ("sentence-transformers/eli5", "pair")
_REPLIES = Sample("wildchat", "allenai/WildChat-1M", None, 25_000, lambda row: _passage(_turn(row, "assistant")))
_WIKIPEDIA = [
    Sample(f"wikipedia-{code}", "wikimedia/wikipedia", f"20231101.{code}", 2_500, lambda row: _passage(row["text"]))
    for code in WIKIPEDIA_LANGUAGES
]

SAMPLES = {
    "eli5-questions": [Sample("eli5-questions", *_ELI5, 20_000, lambda row: _prompt(row["question"]))],
    "eli5-answers": [Sample("eli5-answers", *_ELI5, 50_000, lambda row: _passage(row["answer"]))],
    "wildchat-english": [_wildchat_prompts("English")],
    "wildchat-chinese": [_wildchat_prompts("Chinese")],
    "wildchat-replies": [_REPLIES],
    "wikipedia": _WIKIPEDIA,
    "wildchat-and-wikipedia": [_REPLIES, *_WIKIPEDIA],
}
