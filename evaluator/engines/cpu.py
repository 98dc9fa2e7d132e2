"""Changes that make a model faster on a CPU and leave its results the same, up to rounding."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from evaluator.engines.threads import share_cores

_ATTENTION = "sdpa_grouped"
_USUAL_ROWS = 64


def tune_for_cpu(model: Any) -> None:
    share_cores(model)
    if model.config._attn_implementation == "sdpa" and not model.config.is_encoder_decoder:
        AttentionInterface.register(_ATTENTION, _grouped_attention)
        AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
        model.set_attn_implementation(_ATTENTION)
    mkldnn = torch.ops.mkldnn
    if torch.backends.mkldnn.is_available() and (model.dtype == torch.float32 or mkldnn._is_mkldnn_bf16_supported()):
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                _pack(module)


def _pack(linear: torch.nn.Linear) -> None:
    """Lay the weights out for oneDNN once, where a plain layer does it at every call."""
    mkldnn = torch.ops.mkldnn
    weight, bias = mkldnn._reorder_linear_weight(linear.weight, _USUAL_ROWS), linear.bias
    linear.forward = lambda input: mkldnn._linear_pointwise(input, weight, bias, "none", [], "")  # type: ignore[method-assign]


def _grouped_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor | None, **options: Any
) -> tuple[torch.Tensor, None]:
    """In a step of one token, heads that share their keys become rows of one query, so the cache is not copied."""
    rows, heads, length, size = query.shape
    if length > 1 or options.get("position_bias") is not None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    grouped = query.reshape(rows, key.shape[1], -1, size)
    output = torch.nn.functional.scaled_dot_product_attention(grouped, key, value, mask, scale=options.get("scaling"))
    return output.reshape(rows, 1, heads, -1), None
