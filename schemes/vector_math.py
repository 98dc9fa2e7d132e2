"""log and exp for the inside of kernels. numba calls the C library's one value at a time; these vectorise."""

import math

import numpy as np

from schemes.jit import inlined

_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest whole number in the low bits.
_ATANH_SERIES = tuple(2 / n for n in range(19, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


@inlined
def split_power_of_two(x: float) -> tuple[float, np.int64]:
    """(m, e) with x = m·2^e and m in [√½, √2), for a positive normal x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    return np.int64(bits - (exponent << 52)).view(np.float64), exponent


@inlined
def log(x: float) -> float:
    """For a positive normal x, to about 1e-15 of the result: log m = 2·atanh((m − 1)/(m + 1))."""
    mantissa, exponent = split_power_of_two(x)
    z = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent) * math.log(2) + z * _polynomial(_ATANH_SERIES, z * z)


@inlined
def exp(x: float) -> float:
    """For x up to 709, to about 1e-15 of the result; 0 under −708."""
    shifted = x * (1 / math.log(2)) + _ROUNDER
    whole = shifted - _ROUNDER
    rest = x - whole * _LOG_2_HIGH - whole * _LOG_2_LOW
    power_of_two = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    result = _polynomial(_EXP_SERIES, rest) * power_of_two
    return result if x > -708 else 0.0


@inlined
def _polynomial(falling_coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for i in range(len(falling_coefficients)):
        total = total * x + falling_coefficients[i]
    return total
