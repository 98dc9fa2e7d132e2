"""Attention on a CPU, for batches of many short rows. It gives the usual results, up to rounding."""

from dataclasses import dataclass, field
from typing import Any

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from evaluator.engines.kernels import attend_once

ATTENTION = "sdpa_short_rows"  # The name under which transformers knows `attend`.
_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu  # Unlike the public function, it gives log Σ exp.


@dataclass
class Opening:
    """The keys and values of the tokens that all rows begin with, kept once rather than in each row's cache.

    A model hands it on to `attend`, which fills it in the first pass and reads it in later ones.
    """

    layers: dict[torch.nn.Module, tuple[torch.Tensor, torch.Tensor]] = field(default_factory=dict)


def attend(
    module: Any,
    query: torch.Tensor,  # (rows, heads, tokens, size)
    key: torch.Tensor,  # (rows, key heads, tokens so far, size), and `value` likewise
    value: torch.Tensor,
    mask: torch.Tensor | None,
    opening: Opening | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Stands in for transformers' `sdpa`. The result is (rows, tokens, heads, size)."""
    length, size = query.shape[2:]
    if key.shape != value.shape:  # The fused routine cannot take these.
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    shared = opening.layers.get(module) if opening else None
    if opening and not shared:
        opening.layers[module] = key, value
    if length > 1 and not shared:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    scale, bias = options.get("scaling"), _bias(mask, options.get("position_bias"), query.dtype)
    if length == 1:
        output, weight = attend_once(query, key, value, bias, scale or size**-0.5)
    else:
        output, weight = _flash(query, key, value, is_causal=bias is None, attn_mask=bias, scale=scale)
        output, weight = output.transpose(1, 2), weight.transpose(1, 2)
    if shared:
        other, other_weight = _attend_to_opening(query, *shared, scale)
        output = torch.lerp(other, output, (weight - other_weight).sigmoid_().to(output.dtype)[..., None])
    return output.contiguous(), None


def _bias(mask: torch.Tensor | None, bias: torch.Tensor | None, dtype: torch.dtype) -> torch.Tensor | None:
    """What is added to the scores: the model's bias for positions, and a huge penalty where the mask forbids."""
    if mask is None:
        return bias
    allowed = torch.zeros((), dtype=dtype) if bias is None else bias
    return torch.where(mask, allowed, -1e30) if mask.dtype == torch.bool else mask + allowed


def _attend_to_opening(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens of all rows become one long query, which makes this a few large matrix products."""
    rows, heads, length, size = query.shape
    joined = query.transpose(1, 2).reshape(1, rows * length, heads, size).transpose(1, 2)
    output, weight = _flash(joined, key, value, scale=scale)
    shape = rows, length, heads
    return output.transpose(1, 2).reshape(*shape, size), weight.transpose(1, 2).reshape(shape)
