"""LLVM instructions for arithmetic on a vector of doubles, with `exp` and `log` by polynomial."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

LANES = 16
VECTOR = ir.VectorType(ir.DoubleType(), LANES)
MASK = ir.VectorType(ir.IntType(1), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)

# Fused multiply-adds and hoisted reciprocals. The other fast-math flags would lose NaN and -inf.
_FLAGS = ("contract", "arcp")
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a double's low bits
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


class Instructions:
    """Emits one operation at a time. An operand is a vector or a Python number."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def add(self, a: Any, b: Any) -> Any:
        return self.builder.fadd(_vector(a), _vector(b), flags=_FLAGS)

    def sub(self, a: Any, b: Any) -> Any:
        return self.builder.fsub(_vector(a), _vector(b), flags=_FLAGS)

    def mul(self, a: Any, b: Any) -> Any:
        return self.builder.fmul(_vector(a), _vector(b), flags=_FLAGS)

    def div(self, a: Any, b: Any) -> Any:
        return self.builder.fdiv(_vector(a), _vector(b), flags=_FLAGS)

    def neg(self, a: Any) -> Any:
        return self.builder.fneg(a)

    def less(self, a: Any, b: Any) -> Any:
        return self.builder.fcmp_ordered("<", _vector(a), _vector(b))

    def greater(self, a: Any, b: Any) -> Any:
        return self.less(b, a)

    def equal(self, a: Any, b: Any) -> Any:
        return self.builder.fcmp_ordered("==", _vector(a), _vector(b))

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        return self.builder.select(mask, _vector(a), _vector(b))

    def max(self, a: Any, b: Any) -> Any:
        return self.where(self.less(b, a), a, b)

    def min(self, a: Any, b: Any) -> Any:
        return self.where(self.less(a, b), a, b)

    def broadcast(self, scalar: Any) -> Any:
        first = self.builder.insert_element(VECTOR(None), scalar, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    def exp(self, x: Any) -> Any:
        """exp(x) = 2^k exp(r), |r| <= log(2) / 2, to 1e-13. The caller keeps |x| under 700."""
        shifted = self.add(self.mul(x, 1 / math.log(2)), _ROUNDER)
        k = self.sub(shifted, _ROUNDER)
        series = self.polynomial(self.sub(x, self.mul(k, math.log(2))), _exp_coefficients())
        exponent = self.builder.shl(self._bits(shifted), _integers(52))
        return self.builder.bitcast(self.builder.add(self._bits(series), exponent), VECTOR)

    def log(self, x: Any) -> Any:
        """log(x) = k log(2) + 2 artanh((m - 1) / (m + 1)), for x = 2^k m with m near 1."""
        build = self.builder
        k_bits = build.ashr(build.sub(self._bits(x), _integers(_SQRT_HALF_BITS)), _integers(52))
        m = build.bitcast(build.sub(self._bits(x), build.shl(k_bits, _integers(52))), VECTOR)
        k = self.sub(build.bitcast(build.add(k_bits, self._bits(_ROUNDER)), VECTOR), _ROUNDER)
        s = self.div(self.sub(m, 1.0), self.add(m, 1.0))
        series = self.polynomial(self.mul(s, s), [2 / (2 * n + 1) for n in range(10)])
        result = self.add(self.mul(s, series), self.mul(k, math.log(2)))
        outside = self.where(self.equal(x, 0.0), -math.inf, math.nan)
        return self.where(self.less(0.0, x), result, outside)

    def logaddexp(self, a: Any, b: Any) -> Any:
        high = self.max(a, b)
        gap = self.max(self.sub(self.min(a, b), high), -700.0)  # also replaces -inf minus -inf
        return self.add(high, self.log(self.add(self.exp(gap), 1.0)))

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        """By Horner's rule. A long one is split in even and odd powers, which run side by side."""
        if len(coefficients) > 10:
            square = self.mul(x, x)
            even, odd = (self.polynomial(square, coefficients[n::2]) for n in (0, 1))
            return self.add(self.mul(odd, x), even)
        total: Any = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            total = self.add(self.mul(total, x), coefficient)
        return total

    def _bits(self, x: Any) -> Any:
        return self.builder.bitcast(_vector(x), _BITS)


def _exp_coefficients() -> list[Any]:
    """Chebyshev's interpolant needs two terms fewer than Taylor's series. exp(0) is exactly 1."""
    reach = math.log(2) / 2
    slope = np.polynomial.Chebyshev.interpolate(_exp_slope, 8, [-reach, reach])
    return [1.0, *slope.convert(kind=np.polynomial.Polynomial).coef.tolist()]


def _exp_slope(r: Any) -> Any:
    return sum(r**n / math.factorial(n + 1) for n in range(16))  # (exp(r) - 1) / r


def _vector(value: Any) -> Any:
    return VECTOR([value] * LANES) if isinstance(value, float) else value


def _integers(value: int) -> Any:
    return _BITS([value] * LANES)
