"""A model's weights on their device. Only small arrays leave it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors import SafetensorError

from evaluator.engines.batches import CausalBatch, Seq2SeqBatch, padded
from evaluator.engines.cpu import tune_for_cpu
from evaluator.engines.gpus import within_memory
from evaluator.engines.tokenizer import Tokenizer
from evaluator.models import INTEGERS, ModelFolder, resolve_precision
from schemes.arrays import Flags, Ints
from schemes.contract import TOP_RIVALS, Text
from schemes.errors import BadInput, Fault

_GROUP_SIZE = 32


class Network:
    def __init__(
        self, folder: ModelFolder, tokenizer: Tokenizer, precision: str, gpu: int | None, sharded: bool = False
    ) -> None:
        dtype = getattr(torch, resolve_precision("auto", gpu) if precision in INTEGERS.values() else precision)
        self._model = _load(folder, dtype, "auto" if sharded else None)
        self._start_token = tokenizer.start_token
        # Logits are often padded beyond the tokenizer, and a tokenizer can have tokens that the model lacks.
        self._width = min(tokenizer.size, self._model.get_output_embeddings().out_features)
        self._end_tokens = tokenizer.end_tokens[tokenizer.end_tokens < self._width].tolist()
        if gpu is None:
            tune_for_cpu(self._model, precision)
        elif not sharded:
            with within_memory():
                self._model.to(torch.device("cuda", gpu))

    @within_memory()
    def start(self, prompts: Sequence[Ints], steps: int) -> CausalBatch | Seq2SeqBatch:
        self._require_room(max(map(len, prompts)) + steps)
        kind = Seq2SeqBatch if self._model.config.is_encoder_decoder else CausalBatch
        return kind(
            self._model, [self._known(prompt) if len(prompt) else self._opened(prompt) for prompt in prompts], steps
        )

    @torch.inference_mode()
    def likeliest(self, logits: torch.Tensor, count: int | None, may_end: Flags) -> tuple[NDArray[np.float32], Ints]:
        """The largest logits of each row, and their tokens."""
        logits[:, self._width :] = -torch.inf
        too_short = torch.from_numpy(np.flatnonzero(~may_end)).to(logits.device)
        for token in self._end_tokens:
            logits[too_short, token] = -torch.inf
        values, ids = _largest(logits, min(count or self._width, self._width))
        return _finite(values.float(), values[:, 0]), ids.cpu().numpy()

    @within_memory()
    @torch.inference_mode()
    def read(self, texts: Sequence[Ints]) -> list[Text]:
        self._require_room(max(map(len, texts)) + 1)
        # Padding on the right needs no mask, since no token looks ahead.
        inputs, _ = padded([self._opened(tokens) for tokens in texts], self._model.device, "right")
        logits = self._model(input_ids=inputs, use_cache=False).logits
        read = []
        for row, tokens in enumerate(texts):
            logprobs = logits[row, : len(tokens), : self._width].log_softmax(1, dtype=torch.float32)
            own = logprobs.gather(1, inputs[row, 1 : len(tokens) + 1, None])[:, 0]
            top = logprobs.topk(TOP_RIVALS)
            entropy = -logprobs.exp().mul_(logprobs).nansum(1)
            own_, entropy_, top_ = (_finite(signal.double(), entropy + own) for signal in (own, entropy, top.values))
            read.append(Text(tokens, own_, entropy_, top.indices.cpu().numpy(), top_))
        return read

    def _known(self, tokens: Ints) -> Ints:
        return np.where(tokens < self._width, tokens, self._start_token)

    def _opened(self, tokens: Ints) -> Ints:
        return np.append(self._start_token, self._known(tokens))

    def _require_room(self, length: int) -> None:
        room = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if room and length > room:
            raise BadInput(f"The model takes {room:,} tokens, and was given {length:,}. Use shorter prompts or texts.")


def _load(folder: ModelFolder, dtype: torch.dtype, device_map: str | None) -> Any:
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        config = transformers.AutoConfig.from_pretrained(folder.path, trust_remote_code=False)
        kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        model = kind.from_pretrained(folder.path, dtype=dtype, device_map=device_map, trust_remote_code=False)
        return model.requires_grad_(False)
    except (OSError, ValueError, SafetensorError) as error:
        raise BadInput(f"Cannot load the model in {folder.path}: {error}") from error


def _largest(logits: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`logits.topk(count)`, but faster: the largest entries all lie in the groups that have the largest maxima."""
    rows, width = logits.shape
    size = math.gcd(width, _GROUP_SIZE)
    groups = width // size  # Token t is in group t mod `groups`, so that the maxima are found in vector steps.
    if count >= groups:
        return logits.topk(count)
    best = logits.reshape(rows, size, groups).amax(1).topk(count, sorted=False).indices
    ids = (best[:, None] + torch.arange(0, width, groups, device=logits.device)[:, None]).flatten(1)
    values, places = logits.gather(1, ids).topk(count)
    return values, ids.gather(1, places)


def _finite(values: torch.Tensor, witness: torch.Tensor) -> NDArray[Any]:
    """Otherwise a broken model's NaN would crash the scheme, which would get the blame."""
    if not witness.isfinite().all():
        raise Fault("The model gave logits that are not numbers. Check its weights, or set `precision: float32`.")
    return values.cpu().numpy()
