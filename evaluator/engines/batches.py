"""The state of a batch of replies inside a model: a cache that never reallocates, and the next token's logits."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, EncoderDecoderCache

from evaluator.engines.attention import ATTENTION, Opening
from evaluator.engines.base import batches_by_length
from evaluator.engines.gpus import within_memory
from schemes.arrays import Ints

_ROUND_ROWS = 16


class CausalBatch:
    """Prompts are read once however often they repeat, and so is the opening that they all share."""

    logits: torch.Tensor

    @torch.inference_mode()
    def __init__(self, model: Any, prompts: Sequence[Ints], steps: int) -> None:
        self._model = model
        numbers: dict[tuple[int, ...], int] = {}
        rows = [numbers.setdefault(tuple(prompt.tolist()), len(numbers)) for prompt in prompts]
        self._cache = DynamicCache(config=model.config)
        # Padding ends up after the shared opening, where a sliding window or a recurrent layer would count it.
        plain = all(type(layer) is DynamicLayer for layer in self._cache.layers)
        columns = zip(*(prompt[:-1] for prompt in numbers), strict=False)
        opening = [column[0] for column in takewhile(lambda column: plain and len(set(column)) == 1, columns)]
        self._mask = torch.ones((1, 0), dtype=torch.bool, device=model.device)
        self._opening: dict[str, Opening] = {}
        self._first_position = 0
        if opening:
            self._read_opening(opening)
        rests = [np.array(prompt[len(opening) :]) for prompt in numbers]
        groups = batches_by_length(rests) if plain else [list(range(len(rests)))]
        self._read_groups([[rests[number] for number in group] for group in groups])
        rows = np.argsort(np.concatenate(groups))[rows].tolist()
        self._select(rows)
        self.logits = self.logits[rows]
        _reserve(self._cache, steps)

    @within_memory()
    @torch.inference_mode()
    def advance(self, places: Ints, tokens: Ints) -> None:
        """Keep only the rows at these places, in this order, and add a token to each."""
        rows, ids = _rounded_up(places, tokens, self._mask)
        self._select(rows.tolist())
        self._feed(ids, torch.ones_like(ids, dtype=torch.bool))
        self.logits = self.logits[: len(places)]

    def _read_opening(self, tokens: list[int]) -> None:
        """If every layer's attention can keep the opening apart, the rows' caches start after it."""
        apart = Opening()
        self._opening = {"opening": apart} if self._model.config._attn_implementation == ATTENTION else {}
        self._feed(*padded([tokens], self._model.device, "left"))
        if len(apart.layers) == len(self._cache.layers):
            self._cache = DynamicCache(config=self._model.config)
            self._mask, self._first_position = self._mask[:, :0], len(tokens)
        else:
            self._opening = {}

    def _read_groups(self, groups: list[list[Ints]]) -> None:
        """Read prompts of like length together, the longest first, and pad only what that leaves in the cache."""
        start, parts = (self._cache, self._mask), []
        for group in groups:
            self._cache, self._mask = deepcopy(start)
            self._select([0] * len(group))
            self._feed(*padded(group, self._model.device, "left"))
            parts.append((self._cache.layers, self._mask, self.logits))
        if len(parts) > 1:
            layers, masks, logits = zip(*parts, strict=True)
            self._mask, self.logits = _stacked(masks, 1), torch.cat(logits)
            for own in zip(*layers, strict=True):
                own[-1].keys = _stacked([layer.keys for layer in own], 2)
                own[-1].values = _stacked([layer.values for layer in own], 2)

    def _select(self, rows: list[int]) -> None:
        if self._mask.shape[1] and rows != list(range(len(self._mask))):
            self._cache.reorder_cache(torch.tensor(rows))  # type: ignore[arg-type]
        self._mask = self._mask[rows]

    def _feed(self, ids: torch.Tensor, real: torch.Tensor) -> None:
        self._mask = torch.cat([self._mask, real], dim=1)
        positions = (self._mask.cumsum(1)[:, -ids.shape[1] :] - 1).clamp(min=0)
        self.logits = self._model(
            input_ids=ids,
            attention_mask=self._mask,
            position_ids=self._first_position + positions,
            **{_cache_argument(self._model.__class__): self._cache},
            use_cache=True,
            logits_to_keep=1,
            **self._opening,
        ).logits[:, -1]


class Seq2SeqBatch:
    @torch.inference_mode()
    def __init__(self, model: Any, prompts: Sequence[Ints], steps: int) -> None:
        self._model = model
        ids, self._mask = padded(prompts, model.device, "right")
        encoded: dict[int, torch.Tensor] = {}
        for group in batches_by_length(prompts):
            part = np.s_[group, : len(prompts[group[0]])]
            states = model.get_encoder()(input_ids=ids[part], attention_mask=self._mask[part]).last_hidden_state
            encoded.update(zip(group, states, strict=True))
        self._encoded = pad_sequence([encoded[row] for row in range(len(prompts))], batch_first=True)
        self._cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        self.advance(np.arange(len(prompts)), np.full(len(prompts), model.config.decoder_start_token_id))
        _reserve(self._cache.self_attention_cache, steps)
        _reserve(self._cache.cross_attention_cache, 0)

    @torch.inference_mode()
    def advance(self, places: Ints, tokens: Ints) -> None:
        rows, ids = _rounded_up(places, tokens, self._mask)
        if rows.tolist() != list(range(len(self._mask))):
            self._cache.reorder_cache(rows)  # type: ignore[arg-type]
            self._mask, self._encoded = self._mask[rows], _keep_rows(self._encoded, rows)
        self.logits: torch.Tensor = self._model(
            encoder_outputs=(self._encoded,),
            attention_mask=self._mask,
            decoder_input_ids=ids,
            **{_cache_argument(self._model.__class__): self._cache},
            use_cache=True,
        ).logits[: len(places), -1]


@cache
def _cache_argument(model: Any) -> str:
    """transformers has renamed it, but some releases of vLLM need a transformers from before that."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def _rounded_up(places: Ints, tokens: Ints, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows to keep and a column of their tokens, with idle rows at the end that make a round number.

    oneDNN compiles its matrix products anew for each number of rows, which costs more than a few idle rows do.
    """
    unit = min(_ROUND_ROWS, 1 << (len(places) - 1).bit_length())
    idle = np.arange(len(places), min(len(mask), len(places) + -len(places) % unit))
    ids = torch.from_numpy(np.pad(tokens, (0, len(idle))))
    return torch.from_numpy(np.append(places, idle)), ids.to(mask.device)[:, None]


def padded(texts: Sequence[Any], device: torch.device, side: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The texts as the rows of a matrix, and which of its entries are real."""
    ids = pad_sequence([torch.tensor(text) for text in texts], batch_first=True, padding_value=-1, padding_side=side)
    return ids.clamp(min=0).to(device), (ids >= 0).to(device)


def _stacked(parts: Sequence[torch.Tensor], axis: int) -> torch.Tensor:
    """The rows of all the parts, with zeros in front along `axis` to make each as long as the first."""
    later, length = (0, 0) * (parts[0].ndim - 1 - axis), parts[0].shape[axis]
    return torch.cat([torch.nn.functional.pad(part, (*later, length - part.shape[axis], 0)) for part in parts])


class _ReservedLayer(DynamicLayer):
    """Writes in place, like a static cache, but shows attention only the part that is filled."""

    def __init__(self, layer: Any, room: int) -> None:
        super().__init__()
        self.dtype, self.device, self.is_initialized = layer.keys.dtype, layer.keys.device, True
        self._buffers = [
            states.new_empty((*states.shape[:2], states.shape[2] + room, states.shape[3]))
            for states in (layer.keys, layer.values)
        ]
        self._length = 0
        self.update(layer.keys, layer.values)

    def update(self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any) -> Any:
        start, self._length = self._length, self._length + key_states.shape[2]
        for buffer, states in zip(self._buffers, (key_states, value_states), strict=True):
            buffer[:, :, start : self._length] = states
        return self._show_filled()

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        self._buffers = [buffer[: len(_keep_rows(buffer[:, :, : self._length], beam_idx))] for buffer in self._buffers]
        self._show_filled()

    def _show_filled(self) -> tuple[torch.Tensor, torch.Tensor]:
        self.keys, self.values = (buffer[:, :, : self._length] for buffer in self._buffers)
        return self.keys, self.values


def _reserve(cache: Cache, room: int) -> None:
    for number, layer in enumerate(cache.layers):
        if type(layer) is DynamicLayer:
            cache.layers[number] = _ReservedLayer(layer, room)


def _keep_rows(tensor: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`tensor[rows]` in place. A row either stays where it is or comes from a later place that is left alone."""
    for place, row in enumerate(rows.tolist()):
        if place != row:
            tensor[place] = tensor[row]
    return tensor[: len(rows)]
