"""Functions of lanes that processors lack. The C library's versions take one number at a time."""

import math

import numpy as np

from ensembles.machine.compiling import inlined
from ensembles.machine.lanes import Lanes, bits_of, from_bits, maximum, minimum, multiply_add

# In this number plus a smaller one, the last bit is worth 1. So an addition rounds to an integer,
# which can be read from the low bits, and back. x86 has no such instruction before AVX-512.
_BIAS = 1.5 * 2.0**52
_BIAS_BITS = int(np.float64(_BIAS).view(np.int64))
EXACT_BITS = 51

_MANTISSA_BITS = 52
_EXPONENT_OF_ONE = 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LARGEST_POWER = 700.0
_LN2 = math.log(2)
# Both series are cut where the next term is below 1e-13 of the sum.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(15, 0, -2))


@inlined
def to_integer(values: Lanes) -> Lanes:
    """Round numbers of magnitude below 2**EXACT_BITS."""
    return bits_of(values + _BIAS) - _BIAS_BITS


@inlined
def to_float(integers: Lanes, addend: Lanes) -> Lanes:
    """Convert integers of magnitude below 2**EXACT_BITS. Adding a whole number costs nothing."""
    return from_bits(integers + _BIAS_BITS) - (_BIAS - addend)


@inlined
def exp(powers: Lanes) -> Lanes:
    """Write e**x as 2**k * e**r for a small r. The result is never zero or infinite."""
    powers = minimum(maximum(powers, -_LARGEST_POWER), _LARGEST_POWER)
    doublings = to_integer(powers * (1 / _LN2))
    rest = powers - to_float(doublings, 0.0) * _LN2
    return _polynomial(_EXP_SERIES, rest) * from_bits(
        (doublings + _EXPONENT_OF_ONE) << _MANTISSA_BITS
    )


@inlined
def log(values: Lanes) -> Lanes:
    """Write x as 2**k * m for m near 1, whose logarithm is 2 atanh((m - 1) / (m + 1))."""
    bits = bits_of(values)
    biased = (bits + ((_EXPONENT_OF_ONE << _MANTISSA_BITS) - _ROOT_HALF_BITS)) >> _MANTISSA_BITS
    doublings = biased - _EXPONENT_OF_ONE
    mantissa = from_bits(bits - (doublings << _MANTISSA_BITS))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return to_float(doublings, 0.0) * _LN2 + ratio * _polynomial(_LOG_SERIES, ratio * ratio)


@inlined
def _polynomial(coefficients: tuple[float, ...], values: Lanes) -> Lanes:
    """Take two terms a step, which halves the chain of operations that wait on each other."""
    squares = values * values
    total = multiply_add(values, coefficients[0], coefficients[1])
    for term in range(2, len(coefficients), 2):
        pair = multiply_add(values, coefficients[term], coefficients[term + 1])
        total = multiply_add(total, squares, pair)
    return total
