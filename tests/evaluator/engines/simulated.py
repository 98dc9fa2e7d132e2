"""A GPU that is simulated on the processor. It computes real values, and refuses what CUDA would for their place.

Fake and meta tensors hold no values, so nothing that samples a token could run on them.
"""

from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CARD, HOST = torch.device("cuda", 0), torch.device("cpu")
_INDEXING = ("__getitem__", "__setitem__")
_ACROSS_DEVICES = ("copy_", "__set__", "_has_compatible_shallow_copy_type")


def on_card(tensor):
    return getattr(tensor.untyped_storage(), "on_card", False)


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor) and not leaf.is_meta]


def _is_card(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class SimulatedGpu(TorchFunctionMode):
    """A tensor is on the card if its storage is marked, so that its views are too."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.operations = 0  # On the card.
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda gpu: SimpleNamespace(total_memory=24 << 30))

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        inputs = _tensors((args, kwargs))
        there = any(map(on_card, inputs))
        if name == "__get__" and there and (field := function.__self__.__name__) in ("device", "is_cuda", "is_cpu"):
            return {"device": CARD, "is_cuda": True, "is_cpu": False}[field]
        if name in ("device", "_parse_to", *_ACROSS_DEVICES):
            return function(*args, **kwargs)
        if name in ("numpy", "__array__") and there:
            raise TypeError("A tensor on the card was read without `.cpu()`.")

        if moving := name in ("to", "cpu") or kwargs.get("device") is not None:
            places = [own for own in tree_leaves((args[1:], kwargs)) if isinstance(own, str | torch.device)]
            there = name != "cpu" and (any(map(_is_card, places)) if places else on_card(inputs[-1]))
            args, kwargs = tree_map(lambda own: HOST if _is_card(own) else own, (args, kwargs))
        elif there:
            _require_one_place(name, inputs)
        self.operations += there
        result = function(*args, **kwargs)
        if moving and isinstance(result, torch.Tensor) and on_card(result) != there:
            result = result.clone()
        for tensor in _tensors(result) if there else ():
            tensor.untyped_storage().on_card = True
        return result


def _require_one_place(name, inputs):
    """CUDA takes a scalar from the host anywhere, and also indices into a tensor on the card."""
    indexing = name in _INDEXING and on_card(inputs[0])
    if not indexing and not all(on_card(tensor) or not tensor.dim() for tensor in inputs):
        raise RuntimeError(f"{name} was given tensors on two devices.")
