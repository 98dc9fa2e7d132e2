"""A model's tokenizer, read without torch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import tokenizers
from jinja2 import TemplateError

from evaluator.models import ModelFolder
from schemes.arrays import Ints
from schemes.errors import BadInput
from schemes.vocabulary import read_tokenizer

History = tuple[tuple[str, str], ...]  # Earlier turns, each a role and its message.
_PLACEHOLDER = "AUTOMARKMESSAGE"


class Tokenizer:
    """Turns texts and chat messages into one model's token ids, and back."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._backend = read_tokenizer(str(folder.path))
        self._frames: dict[History, tuple[list[int], list[int]]] = {}
        self.size: int = self._backend.get_vocab_size()

    @cached_property
    def end_tokens(self) -> Ints:
        listed = (self._folder.settings(name).get("eos_token_id") for name in ("config", "generation_config"))
        return np.unique([token for entry in listed if entry is not None for token in np.ravel(entry)]).astype(np.int64)

    @cached_property
    def start_token(self) -> int:
        """What a text with no prompt is taken to follow."""
        separator = self._backend.token_to_id("<|endoftext|>")
        known = [*self._backend.encode("").ids, separator, self._folder.settings("config").get("bos_token_id")]
        return int(next(token for token in [*known, *self.end_tokens, 0] if token is not None))

    def encode(self, texts: Sequence[str], framed: bool = False) -> list[Ints]:
        """`framed` adds what the model expects around its input, such as a start token."""
        encodings = self._backend.encode_batch_fast(list(texts), add_special_tokens=framed)
        return [np.array(encoding.ids, dtype=np.int64) for encoding in encodings]

    def decode(self, texts: Sequence[Ints]) -> list[str]:
        return self._backend.decode_batch([tokens.tolist() for tokens in texts], skip_special_tokens=True)

    def spell(self, tokens: Ints) -> list[str]:
        """What each token adds to the text. A character of several tokens goes to the last."""
        stream = tokenizers.decoders.DecodeStream(skip_special_tokens=True)
        return [stream.step(self._backend, token) or "" for token in tokens.tolist()]

    def encode_chat(self, messages: Sequence[str], history: History = ()) -> list[Ints]:
        """Each message as the user's next turn, in the model's chat template."""
        if history not in self._frames:
            self._frames[history] = self._frame(history)
        head, tail = self._frames[history]
        return [np.array([*head, *tokens, *tail], dtype=np.int64) for tokens in self.encode(messages)]

    def _frame(self, history: History) -> tuple[list[int], list[int]]:
        """The tokens before and after a message."""
        from transformers import PreTrainedTokenizerFast

        turns = [{"role": role, "content": content} for role, content in [*history, ("user", _PLACEHOLDER)]]
        template: Any = PreTrainedTokenizerFast.from_pretrained(self._folder.path)
        try:
            # A model that reasons first would spend the whole reply on that.
            options = {"add_generation_prompt": True, "tokenize": False, "enable_thinking": False}
            rendered = template.apply_chat_template(turns, **options)
        except TemplateError as error:
            raise BadInput(f"The chat template in {self._folder.path} refuses the conversation: {error}") from None
        if (ending := rendered.rpartition(_PLACEHOLDER)[2]).count("<think>") > ending.count("</think>"):
            raise BadInput(
                f"The model in {self._folder.path} always reasons before it answers, so that would be measured "
                "and not its replies. Choose another model, or set `chat_template: false`."
            )
        head, tail = (template.encode(part, add_special_tokens=False) for part in rendered.split(_PLACEHOLDER))
        return head, tail

    def require_chat_template(self) -> None:
        file = self._folder.path / "chat_template.jinja"
        if not (file.is_file() or self._folder.settings("tokenizer_config").get("chat_template")):
            raise BadInput(f"The model in {self._folder.path} has no chat template. Choose an instruction-tuned model.")
