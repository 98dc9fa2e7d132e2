"""Changes that make a model faster on a CPU and leave its results the same, up to rounding."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from evaluator.engines.attention import ATTENTION, attend
from evaluator.engines.kernels import gated, quantised, rescaled, rms_norm
from evaluator.engines.threads import share_cores

_USUAL_ROWS = 64
_TOKENS_IN_CACHE = 512

# Classes are known by name, as their formulas were checked. Any other keeps its own code.
_FAMILIES = ("Llama", "Mistral", "Qwen2", "Qwen3")
_RMS_NORMS = {"T5LayerNorm", *(f"{family}RMSNorm" for family in _FAMILIES)}
_GATED_BLOCKS = {  # The names of the parts of down(activation(gate(x)) · up(x)).
    "T5DenseGatedActDense": ("wo", "act", "wi_0", "wi_1"),
    **{f"{family}MLP": ("down_proj", "act_fn", "gate_proj", "up_proj") for family in _FAMILIES},
}
# The a and b of activations that are x · sigmoid(a·x + b·x³).
_ACTIVATIONS = {"SiLUActivation": (1.0, 0.0), "NewGELUActivation": (1.5957691216, 0.0713548163)}

_onednn = torch.ops.mkldnn
Layer = Callable[[torch.Tensor], torch.Tensor]


def tune_for_cpu(model: Any, precision: str) -> None:
    """In `int8` or `int7`, linear layers work in whole numbers, which is twice as fast and rounds more coarsely."""
    share_cores(model)
    AttentionInterface.register(ATTENTION, attend)
    AttentionMaskInterface.register(ATTENTION, sdpa_mask)
    for module in model.modules():
        if hasattr(module, "set_attn_implementation") and module.config._attn_implementation == "sdpa":
            module.set_attn_implementation(ATTENTION)  # An encoder and a decoder can have settings of their own.
        elif type(module).__name__ in _RMS_NORMS:
            module.forward = partial(rms_norm, weight=module.weight, epsilon=module.variance_epsilon)
    if precision == "int8":
        _replace_layers(model, partial(_integer_layer, 127, _product))
    elif precision == "int7":
        _replace_layers(model, partial(_integer_layer, 63, _product_by_convolution))
    elif torch.backends.mkldnn.is_available() and (model.dtype == torch.float32 or _onednn._is_mkldnn_bf16_supported()):
        _replace_layers(model, _packed_layer)


def _packed_layer(linear: torch.nn.Linear) -> Layer:
    """Lay the weights out for oneDNN once, where a plain layer does it at every call."""
    weight, bias = _onednn._reorder_linear_weight(linear.weight, _USUAL_ROWS), linear.bias
    return lambda states: _onednn._linear_pointwise(states, weight, bias, "none", [], "")


def _integer_layer(
    largest_weight: int, product_with: Callable[[torch.Tensor], Layer], linear: torch.nn.Linear
) -> Layer:
    """Each token is rounded on its own scale, so that no row of a batch affects another."""
    (weight, weight_steps), bias = quantised(linear.weight, largest_weight), linear.bias
    product = product_with(weight)

    def layer(states: torch.Tensor) -> torch.Tensor:
        multiples, steps = quantised(states)
        output = rescaled(product(multiples), steps, weight_steps, states.dtype)
        return (output if bias is None else output.add_(bias)).view(*states.shape[:-1], -1)

    return layer


def _product(weight: torch.Tensor) -> Layer:
    columns = weight.T
    return lambda multiples: torch._int_mm(multiples, columns)


def _product_by_convolution(weight: torch.Tensor) -> Layer:
    """With only AVX2, oneDNN's matrix product lays out the weights anew at every call. Its 1×1 convolution does not."""
    (outputs, inputs), ops = weight.shape, torch.ops.onednn
    scales, zeros, shape = torch.ones(1), torch.zeros(1, dtype=torch.int64), ([1, 1], [0, 0], [1, 1], 1)
    packed = ops.qconv_prepack(weight[:, :, None, None], scales, 1.0, 128, *shape, [1, inputs, _USUAL_ROWS, 1])
    settings: Any = 1.0, 128, packed, scales, zeros, None, *shape, 1.0, 0, torch.float32, "none", [], ""

    def product(multiples: torch.Tensor) -> torch.Tensor:
        # It takes a picture of unsigned bytes, so each token is a pixel, and 128 stands for 0.
        pixels = (multiples.numpy().view("uint8") ^ 128).reshape(1, -1, 1, inputs).transpose(0, 3, 1, 2)
        return ops.qconv_pointwise.default(torch.from_numpy(pixels), *settings).permute(0, 2, 3, 1).view(-1, outputs)

    return product


def _replace_layers(module: Any, faster: Callable[[torch.nn.Linear], Layer]) -> None:
    parts = [getattr(module, name) for name in _GATED_BLOCKS.get(type(module).__name__, ())]
    if parts and (activation := _ACTIVATIONS.get(type(parts[1]).__name__)):
        down, gate, up = (faster(parts[place]) for place in (0, 2, 3))
        module.forward = partial(_in_slices, lambda states: down(gated(gate(states), up(states), *activation)))
    elif type(module) is torch.nn.Linear:
        module.forward = partial(_in_slices, faster(module))  # type: ignore[method-assign]
    else:
        for child in module.children():
            _replace_layers(child, faster)


def _in_slices(layer: Layer, states: torch.Tensor) -> torch.Tensor:
    """Apply a layer to some of the tokens at a time, so that what it works out on the way stays in the cache."""
    if states.numel() <= _TOKENS_IN_CACHE * states.shape[-1]:
        return layer(states)
    return torch.cat([*map(layer, states.flatten(0, -2).split(_TOKENS_IN_CACHE))]).view(*states.shape[:-1], -1)
