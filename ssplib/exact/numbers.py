"""Users' numbers as exact fractions, and back."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from ..errors import InputError

# Past the range of floats, and 1e999999999 as a fraction would fill the memory.
LARGEST_EXPONENT = 400
LONGEST_NUMBER = 1000


def exact(value: Any, what: str) -> Fraction:
    """A number, or text such as "1/3", as a fraction. A float means the decimal that it prints as."""
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, np.bool_):
        return Fraction(int(value))
    try:
        if (
            isinstance(value, float | np.floating | Decimal | str)
            and len(text := str(value)) <= LONGEST_NUMBER
        ):
            if "/" in text:
                return Fraction(text)
            if abs((decimal := Decimal(text)).adjusted()) <= LARGEST_EXPONENT:
                return Fraction(decimal)
    except (ValueError, ArithmeticError):
        pass
    raise InputError(f"{what} must be a finite number; got {reprlib.repr(value)}")


def rounded(value: Fraction) -> float:
    """The nearest float, which is infinite past the range of floats."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def as_list(items: Any, what: str) -> list[Any]:
    """Any ordered collection as a list."""
    unordered_or_text = isinstance(items, str | bytes | Mapping | Set)
    if unordered_or_text or not isinstance(items, Iterable) or getattr(items, "ndim", 1) == 0:
        raise InputError(f"{what} must be a list; got {reprlib.repr(items)}")
    return list(items)


def solver_scale(values: list[Fraction]) -> tuple[Fraction, list[float]]:
    """A power of ten, and the values in that unit, as floats that a solver can tell apart.

    The smallest value sets the unit, because solvers take what is below their tolerance for zero. They
    also refuse huge values, so those are clipped: the exact check catches any harm that this does.
    """
    floats = np.clip([rounded(value) for value in values], -1e300, 1e300)
    sizes = np.abs(floats[floats != 0])
    exponent = max(-300, math.floor(math.log10(sizes.min()))) if len(sizes) else 0
    largest = 10.0 ** min(exponent + 12, 300)
    return Fraction(10) ** exponent, (floats.clip(-largest, largest) / 10.0**exponent).tolist()


def json_number(value: Fraction) -> int | float | str:
    """A JSON number where that reads back exactly, and otherwise text such as "1/3"."""
    if value.denominator == 1:
        return value.numerator
    return rounded(value) if abs(value) < 2**53 and exact(rounded(value), "a number") == value else str(value)
