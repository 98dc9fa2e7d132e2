"""Local models that rewrite a sentence at a time, and what they are told."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any

from evaluator.attacks.writers import Writer
from evaluator.engines.base import Engine, Job
from evaluator.engines.tokenizer import History
from schemes.arrays import Ints
from schemes.errors import BadInput
from schemes.sampling import Sampling
from schemes.secret import Secret

# Model-written. Without examples, a small chat model carries on the text instead of rewriting it.
_SENTENCES = {
    "English": (
        "The old bridge was closed last winter because the river had damaged it.",
        "She smiled, picked up her bag, and walked quickly toward",
    ),
    "French": (
        "Le vieux pont a été fermé l'hiver dernier parce que la rivière l'avait endommagé.",
        "Elle sourit, prit son sac et marcha rapidement vers",
    ),
    "Chinese": ("那座老桥去年冬天被关闭了，因为河水损坏了它。", "她笑了笑，拿起包，快步走向"),
}
_PARAPHRASES = {
    "English": (
        "Since the river had harmed the aging bridge, they shut it last winter.",
        "With a smile, she grabbed her bag and hurried to",
    ),
    "Chinese": ("由于受到河水的破坏，这座旧桥在去年冬季停止了通行。", "她面带微笑，提上手袋，匆匆赶往"),
}
_PER_ROW = 3  # A sentence needs far less memory than a reply, and each step of a batch has a large fixed cost.
_GREEDY = Sampling(top_k=1)
_CAREFUL = Sampling(temperature=0.7)
_FREE = Sampling(temperature=0.85)


@dataclass(frozen=True)
class LocalWriter(Writer):
    engine: Engine
    task: str
    instruction: str  # The text follows it.
    growth: float  # An answer is cut off at about this many times the tokens of the text.
    first_try: Sampling
    retry: Sampling

    @property
    def identity(self) -> list[Any]:
        return [self.engine.identity, self.longest_piece, *(repr(getattr(self, own.name)) for own in fields(self)[1:])]

    def write(self, texts: list[str], attempt: int, secret: Secret) -> list[str | None]:
        prompts = self.encode([self.instruction + text for text in texts])
        limits = [round(self.growth * len(tokens)) + 8 for tokens in self.engine.encode(texts)]
        seeds = secret.keys(len(texts)).tolist()
        jobs = [
            Job(prompt, 0, seed, limit, 1, _PER_ROW) for prompt, seed, limit in zip(prompts, seeds, limits, strict=True)
        ]
        replies = self.complete(texts, jobs, self.retry if attempt else self.first_try)
        ended = (tokens[-1] in self.engine.end_tokens for tokens in replies)
        return [text if whole else None for text, whole in zip(self.engine.decode(replies), ended, strict=True)]

    def complete(self, texts: list[str], jobs: list[Job], sampling: Sampling) -> list[Ints]:
        """The model's answer to the job for each text."""
        return self.engine.complete(jobs, sampling, self.task)

    @abstractmethod
    def encode(self, messages: list[str]) -> list[Ints]: ...


class T5Writer(LocalWriter):
    longest_piece = 100  # It loses its way in long sentences.

    def encode(self, messages: list[str]) -> list[Ints]:
        return self.engine.tokenizer.encode(messages, framed=True)


@dataclass(frozen=True)
class ChatWriter(LocalWriter):
    role: str
    examples: tuple[tuple[str, str], ...]
    longest_piece = 200

    def __post_init__(self) -> None:
        self.engine.tokenizer.require_chat_template()

    def encode(self, messages: list[str]) -> list[Ints]:
        history: History = (("system", self.role),)
        for text, answer in self.examples:
            history += (("user", self.instruction + text), ("assistant", answer))
        return self.engine.tokenizer.encode_chat(messages, history)


def local_translator(engine: Engine, source: str, target: str) -> LocalWriter:
    task, instruction = f"Translating into {target}", f"translate {source} to {target}: "
    # Tokenizers that were made for English need nearly twice as many tokens for French.
    growth = 1.0 if target == "English" else 2.2
    if not engine.folder.is_encoder_decoder:
        examples = tuple(zip(_SENTENCES[source], _SENTENCES[target], strict=True))
        return ChatWriter(engine, task, instruction, growth, _GREEDY, _CAREFUL, "You are a translator.", examples)
    if "Chinese" in (source, target):
        raise BadInput("T5 models cannot read Chinese. Name a chat model as the translator, or use a paid attacker.")
    return T5Writer(engine, task, instruction, growth, _GREEDY, _CAREFUL)


def local_paraphraser(engine: Engine, language: str) -> LocalWriter:
    examples = tuple(zip(_SENTENCES[language], _PARAPHRASES[language], strict=True))
    role = "You say each sentence in different words."
    return ChatWriter(engine, "Paraphrasing", "Paraphrase: ", 1.3, _FREE, _FREE, role, examples)
