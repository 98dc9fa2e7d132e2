"""How much work verification does, and how often it may wrongly reject."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from schemes.documents import Settings

# The chance of wrongly rejecting a valid scheme. The one-step test keeps the paper's 0.001. Seven other tests get δ
# each: whole replies, two for each kind of soundness, and the two controls. That is 0.0045 in all.
ONE_STEP_DELTA = 0.001
DELTA = 0.0005
BETA = 0.05  # The share of keys that may have too many false positives.


class Sizes(Settings):
    """The defaults are the paper's."""

    alphas: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field((0.001, 0.01, 0.05), min_length=1)
    one_step_keys: int = Field(2_048, ge=2)
    replies: int = Field(4_096, ge=16)
    reply_tokens: PositiveInt = 300  # Raised to the evaluation's length if that is longer.
    text_tokens: int = Field(512, ge=16)
    over_key_texts: PositiveInt = 200
    over_key_keys: PositiveInt = 20_000
    given_key_keys: PositiveInt = 1_000
    given_key_texts: PositiveInt = 20_000
    cut_texts: PositiveInt = 5_000  # In each stratum of shortened passages.
    model_texts: PositiveInt = 40_000  # Passages for a scheme that needs the model, as each costs a forward pass.
    fresh_workers: PositiveInt = 16  # For recomputing an evaluation's p-values.
    seconds: PositiveFloat = 4 * 3600  # The most time that the scheme's own code may take, summed over workers.

    def pool(self, needs_model: bool) -> int:
        """The most passages that keys draw from. More would only add to the work that is done once a text."""
        return min(2 * self.given_key_texts, self.model_texts) if needs_model else 2 * self.given_key_texts

    def public(self) -> "Sizes":
        """The version that agents run."""
        alphas = tuple(alpha for alpha in self.alphas if alpha > 0.001) or self.alphas
        return self.model_copy(update={"alphas": alphas, "over_key_keys": min(self.over_key_keys, 10_000)})
