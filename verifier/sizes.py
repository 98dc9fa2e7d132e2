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
    """How many keys, texts and replies each check uses. The defaults are the paper's."""

    # The levels α at which false positives are counted.
    alphas: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field((0.001, 0.01, 0.05), min_length=1)
    one_step_keys: int = Field(2_048, ge=2)  # Keys for each context, in the test of a single token's distribution.
    replies: int = Field(4_096, ge=16)  # Replies in the test of whole replies, each under its own key.
    reply_tokens: PositiveInt = 300  # Their length. It is raised to the evaluation's if that is longer.
    text_tokens: int = Field(512, ge=16)  # The length of the passages that the corpus is cut into.
    over_key_texts: PositiveInt = 200  # Passages in the test of soundness over the key,
    over_key_keys: PositiveInt = 20_000  # and the keys that each is scored under.
    given_key_keys: PositiveInt = 1_000  # Keys in the test of soundness given a key,
    given_key_texts: PositiveInt = 20_000  # and the passages that each scores.
    cut_texts: PositiveInt = 5_000  # Passages in each stratum of shortened ones.
    model_texts: PositiveInt = 40_000  # The most passages for a scheme that needs the model: each is a forward pass.
    fresh_workers: PositiveInt = 16  # How many new workers recompute an evaluation's p-values.
    seconds: PositiveFloat = 4 * 3600  # The most time that the scheme's own code may take, summed over workers.

    def pool(self, needs_model: bool) -> int:
        """The most passages that keys draw from. More would only add to the work that is done once a text."""
        return min(2 * self.given_key_texts, self.model_texts) if needs_model else 2 * self.given_key_texts

    def public(self) -> Sizes:
        """The cheaper sizes that agents verify with."""
        alphas = tuple(alpha for alpha in self.alphas if alpha > 0.001) or self.alphas
        return self.model_copy(update={"alphas": alphas, "over_key_keys": min(self.over_key_keys, 10_000)})
