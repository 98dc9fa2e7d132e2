"""Everything that fixes what an evaluation measures. Results compare only under the same protocol."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from evaluator.metrics import (
    ATTACKS,
    CLEAN,
    DISTANCES,
    FORGERIES,
    FURTHER_ATTACKS,
    HELD_BACK,
    SUMMARIES,
    Metric,
    declare,
)
from evaluator.plugins import explanation_of, is_plugin, name_of
from schemes.documents import Settings
from schemes.errors import BadInput, unknown
from schemes.sampling import Sampling

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Precision = Literal["auto", "float32", "bfloat16"]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Several = Annotated[int, Field(ge=2, le=1_000_000)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Protocol(Settings):
    """An evaluation's settings, by default the paper's sizes on the small model. A model is a hub name or a folder."""

    model: str = SMALL_MODEL
    engine: Literal["transformers", "vllm"] = "transformers"  # Attackers that are other models run on transformers.
    precision: Precision = "auto"  # bfloat16, and whole numbers for attackers on a CPU, where those are faster.
    tensor_parallel: Count = 1  # The GPUs that one copy of the model is split over. Needs vLLM.
    batch_size: Count = 128
    chat_template: bool = False

    temperature: float = 1.0
    top_k: int | None = 50
    top_p: float = 1.0
    min_tokens: Several = 200
    max_tokens: Several = 300

    keys: Count = 5
    prompts: Several = 1_000  # Each key answers all of them.
    diversity_prompts: Several = 10  # Further prompts, for Self-BLEU.
    diversity_replies: Several = 100  # To each of those, under each key.
    null_replies: Count = 1_000  # Unwatermarked, one a prompt.
    rewritten_null_replies: Count | None = None  # Only so many of those go through the attacks that need a model.
    control_replies: Count = 256  # Each under a key that is used once.
    decoys: Count = 255  # Fresh keys around the true one, for each text.
    samples: int = Field(0, ge=0, le=100)  # Replies to public prompts, shown with each token's evidence.
    alpha: Share = 0.01  # A text is flagged when its p-value is below this.

    metrics: tuple[str, ...] = ()  # Python files, each a further measure of quality.

    attacks: tuple[str, ...] = tuple(ATTACKS)  # Names, or Python files.
    held_back: tuple[str, ...] = ()  # Further attacks. They count towards no rank, and agents are not told of them.
    language: Literal["English", "Chinese"] = "English"  # Of the replies.
    edited_share: Share = 0.5  # Of the words, for deletion and substitution.
    exact_deletion: bool = False  # Delete exactly that share, rather than each word with that probability.
    translator: str = "google/flan-t5-base"
    paraphraser: str = SMALL_MODEL
    masked_model: str = "distilbert/distilbert-base-uncased"  # For the masked and targeted substitutions.
    attacker: str | None = None  # Names the model behind an evaluator's `rewrite`, which replaces those two.

    forgery: bool = False  # Whether to measure it. A campaign does if its objective names it.
    stolen_replies: Annotated[int, Field(ge=4, le=20_000)] = 2_000  # Under one key, for the attacker to learn from.
    forged_replies: Several = 128  # For each figure. At most a quarter of the prompts are set aside for them.

    @field_validator("attacks", "held_back")
    @classmethod
    def _known_attacks(cls, attacks: tuple[str, ...]) -> tuple[str, ...]:
        for attack in attacks:
            if attack not in (known := ATTACKS | FURTHER_ATTACKS) and not is_plugin(attack):
                raise unknown("attack", attack, known)
        return tuple(dict.fromkeys(attacks))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_tokens > self.max_tokens:
            raise BadInput(f"min_tokens ({self.min_tokens}) must not be above max_tokens ({self.max_tokens}).")
        if self.tensor_parallel > 1 and self.engine != "vllm":
            raise BadInput("`tensor_parallel` needs `engine: vllm`.")
        for metric in self.metrics:
            if not is_plugin(metric):
                raise BadInput(f"`metrics` lists Python files, not {metric!r}. The built-in metrics always run.")
        if both := set(self.attacks) & set(self.held_back):
            raise BadInput(
                f"{min(both)} is in both `attacks` and `held_back`. List under `attacks` what agents may know."
            )
        if self.stolen_replies < 2 * self.forged_replies:
            raise BadInput("`stolen_replies` must be at least twice `forged_replies`.")
        names = [CLEAN, *ATTACKS, *FURTHER_ATTACKS, *DISTANCES, *FORGERIES, *map(name_of, self.plugin_files)]
        names += (summary.name for summary in (*SUMMARIES, HELD_BACK))
        if taken := [file for file in self.plugin_files if names.count(name_of(file)) > 1]:
            raise BadInput(f"Rename {taken[-1]}: another attack or metric has that name.")
        _ = self.sampling  # Checks its own ranges.
        return self

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_k, self.top_p)

    def declarations(self) -> dict[str, Metric]:
        """Every metric that this protocol measures, by name."""
        attacks, measures = (
            {name_of(entry): explanation_of(entry) if is_plugin(entry) else "" for entry in entries}
            for entries in (self.all_attacks, self.metrics)
        )
        return declare(attacks, measures, list(map(name_of, self.held_back)), self.forgery)

    def for_agents(self) -> Self:
        """Without the attacks that are held back."""
        return self.model_copy(update={"held_back": ()})

    @property
    def all_attacks(self) -> tuple[str, ...]:
        return self.attacks + self.held_back

    @property
    def conditions(self) -> tuple[str, ...]:
        """The states in which a reply is scored: clean, and after each attack."""
        return (CLEAN, *map(name_of, self.all_attacks))

    @property
    def plugin_files(self) -> list[str]:
        return [entry for entry in (*self.all_attacks, *self.metrics) if is_plugin(entry)]

    @property
    def prompts_needed(self) -> int:
        """How many distinct prompts an evaluator must be given."""
        return max(self.prompts + self.diversity_prompts, self.null_replies)
