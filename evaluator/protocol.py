"""Everything that fixes what an evaluation measures. Results compare only under the same protocol."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from schemes.documents import Settings
from schemes.errors import BadInput, unknown
from schemes.sampling import Sampling

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLEAN = "clean"
ATTACKS = ("deletion", "substitution", "back_translation", "paraphrase")

Precision = Literal["auto", "float32", "bfloat16"]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Several = Annotated[int, Field(ge=2, le=1_000_000)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Protocol(Settings):
    """The defaults are the paper's sizes on the small model. A model is a name on the hub, or a folder."""

    model: str = SMALL_MODEL
    engine: Literal["transformers", "vllm"] = "transformers"  # Attackers that are other models run on transformers.
    precision: Precision = "auto"  # bfloat16 on a GPU, or on a processor with instructions for it.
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
    alpha: Share = 0.01  # A text is flagged when its p-value is below this.

    attacks: tuple[str, ...] = ATTACKS
    edited_share: Share = 0.5  # Of the words, for deletion and substitution.
    translator: str = "google/flan-t5-base"
    paraphraser: str = SMALL_MODEL
    attacker: str | None = None  # Names the model behind an evaluator's `rewrite`, which replaces those two.

    @field_validator("attacks")
    @classmethod
    def _known_attacks(cls, attacks: tuple[str, ...]) -> tuple[str, ...]:
        for attack in attacks:
            if attack not in ATTACKS:
                raise unknown("attack", attack, ATTACKS)
        return tuple(dict.fromkeys(attacks))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_tokens > self.max_tokens:
            raise BadInput(f"min_tokens ({self.min_tokens}) must not be above max_tokens ({self.max_tokens}).")
        _ = self.sampling  # Checks its own ranges.
        return self

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_k, self.top_p)

    @property
    def conditions(self) -> tuple[str, ...]:
        return (CLEAN, *self.attacks)

    @property
    def prompts_needed(self) -> int:
        """How many distinct prompts an evaluator must be given."""
        return max(self.prompts + self.diversity_prompts, self.null_replies)
