"""The counts or sums of a histogram, laid out as in the C++ library."""

import enum
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist._views import TYPE_NAMES

MAX_BINS = 2**27
MAX_AXES = 16

# A row is underflow, the bins, overflow, NaN, and a slot that stays empty.
SLOTS_BESIDE_BINS = 4
TALLY_SLOTS = {"underflow": 0, "overflow": -3, "nan": -2}


class Weights(enum.IntEnum):
    NONE = 0
    SIGNED = 1
    UNSIGNED = 2
    REAL = 3

    @property
    def dtype(self) -> np.dtype[Any]:
        return _SLOT_TYPES[self]

    @property
    def planes(self) -> int:
        """Real weights have a second, for their squares."""
        return _PLANES[self]


_PLANES = (1, 1, 1, 2)
_SLOT_TYPES = tuple(map(np.dtype, ("u8", "i8", "u8", "f8")))


_WEIGHTS_OF_TYPES: dict[int | None, Weights] = {None: Weights.NONE} | {
    code: Weights.REAL if name[0] in "fb" else Weights.UNSIGNED if name == "u8" else Weights.SIGNED
    for code, name in enumerate(TYPE_NAMES)
}

# What weights of a SampleType are summed as.
weights_of = _WEIGHTS_OF_TYPES.__getitem__


def check_size(batch: tuple[int, ...], bins: tuple[int, ...]) -> None:
    if not 1 <= len(bins) <= MAX_AXES:
        raise ValueError(f"a histogram has 1 to {MAX_AXES} axes, not {len(bins)}")
    if math.prod(filter(None, batch + bins)) > MAX_BINS:
        product = " x ".join(map(str, batch + bins))
        raise ValueError(f"{product} bins are too many: the limit is {MAX_BINS} (2^27) in all")


def add_exactly(one: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        total: NDArray[Any] = one + other
    if total.dtype.kind != "f" and np.any((total < one) != (other < 0)):
        raise OverflowError(f"a sum does not fit {total.dtype}; use floating-point weights")
    return total


class Sums(NamedTuple):
    """`slots` has the shape (planes, *batch, slots of a row)."""

    slots: NDArray[Any]
    weights: Weights
    bins: tuple[int, ...]

    @staticmethod
    def of_words(
        words: Any,
        weights: Weights,
        batch: tuple[int, ...],
        bins: tuple[int, ...],
        has_squares: bool = True,
    ) -> "Sums":
        shape = (
            _PLANES[weights] if has_squares else 1,
            *batch,
            math.prod(bins) + SLOTS_BESIDE_BINS,
        )
        return tuple.__new__(Sums, (np.ndarray(shape, _SLOT_TYPES[weights], words), weights, bins))

    @property
    def batch(self) -> tuple[int, ...]:
        return self.slots.shape[1:-1]

    def with_flow(self, plane: int = 0) -> NDArray[Any]:
        """A view of each row's underflow, bins and overflow."""
        return self.slots[plane, ..., :-2]

    def inside(self, plane: int = 0) -> NDArray[Any]:
        """A view with the shape (*batch, *bins)."""
        bins = self.slots[plane, ..., 1:-3]
        return bins if len(self.bins) == 1 else bins.reshape(self.batch + self.bins)

    def tally(self, name: str, plane: int = 0) -> NDArray[Any]:
        return self.slots[plane, ..., TALLY_SLOTS[name]]

    def plus(self, other: "Sums") -> "Sums":
        """Counts are taken as weights of 1."""
        kinds = {self.weights, other.weights}
        weights = Weights.SIGNED if Weights.SIGNED in kinds else max(kinds)
        if Weights.REAL in kinds:
            weights = Weights.REAL
        return Sums(add_exactly(self._as(weights), other._as(weights)), weights, self.bins)

    def _as(self, weights: Weights) -> NDArray[Any]:
        if weights.dtype == self.slots.dtype:
            return self.slots
        if weights is Weights.REAL and self.weights is not Weights.NONE:
            raise TypeError(
                "integer weights keep no squares, so they cannot be added to floating-point ones; "
                "give floats throughout"
            )
        if weights is Weights.SIGNED and np.any(self.slots >> 63):
            raise OverflowError("a sum does not fit int64; use floating-point weights")
        return np.repeat(self.slots, weights.planes, axis=0).astype(weights.dtype)
