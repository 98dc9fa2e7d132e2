"""What a watermark is: the contract, the loader, and helpers that make a short scheme fast.

Names load on first use, so that reading a spec or a database does not wait for numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from schemes.contract import Explanation, Request, Scheme, Text  # noqa: F401
    from schemes.loading import load  # noqa: F401

_EXPORTS = {
    "contract": ["Explanation", "Request", "Scheme", "Text"],
    "errors": ["BadInput", "SchemeFailure"],
    "loading": ["load"],
    "prf": ["NO_SEED", "addresses", "seed_of", "uniform_table", "uniforms", "window_seeds"],
    "kernels": ["counts_below", "distinct", "excess_sums", "exponential_sums", "first_seen", "race"],
    "sampling": ["draw"],
    "tails": ["best_of", "binomial_tail", "excess_tail", "gamma_tail", "normal_tail", "weighted_gamma_tail"],
    "jit": ["kernel"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'schemes' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"schemes.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
