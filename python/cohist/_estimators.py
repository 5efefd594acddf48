"""NumPy's estimators of a number of bins. Each step is in the type that NumPy's is in."""

import math
from typing import Any

import numpy as np

from cohist._axis import Axis
from cohist._binning import grant, request_1d
from cohist._input import Input
from cohist._queries import Counts, Statistics
from cohist._runner import Runner, warn_caller
from cohist._selection import Nans, Rule, select
from cohist._views import to_numpy

_NAMES = "auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"

# The skewness is taken from the moments of this many bins, which leaves out only their own.
_SKEWNESS_BINS = 1 << 14


def estimate_bins(runner: Runner, records: Input, name: str, limits: Any) -> int:
    """From the finite samples of all rows that are in the range."""
    if name not in _NAMES:
        raise ValueError(f"{name!r} is not a valid estimator for `bins`")
    if records.weights is not None:
        raise TypeError("the number of bins cannot be estimated for weighted data")
    samples = _Samples(runner, records, limits, name)
    if samples.count == 0 or samples.spread == 0 or not (width := getattr(samples, name)()):
        return 1
    return int(np.ceil(samples.span / (width if samples.dtype.kind == "f" else max(width, 1))))


class _Samples:
    """The method of each estimator's name gives the width of a bin."""

    def __init__(self, runner: Runner, records: Input, limits: Any, name: str) -> None:
        self._runner, self._type = runner, records.columns[0].type
        self.dtype = records.columns[0].dtype
        largest = np.finfo(float).max
        self._within = (
            self._axis(1, limits) if limits is not None else Axis.variable([-largest, largest])
        )
        wanted = ["count", "mean", "std"] if name in ("scott", "doane") else ["count"]
        self._records = records.unbatched()
        found = runner.answer(Statistics([self._within], [*wanted, "extent"]), self._records, True)
        self._extent = found.pop("extent")
        self._found = {name: column[0] for name, column in found.items()}
        self.count = int(self._found["count"])
        if self.count == 0:
            return
        self._ends = [self.dtype.type(end) for end in self._extent]
        self._limits = self._ends if limits is None else [_scalar(end) for end in limits]
        self.spread, self.span = _difference(*self._ends), _difference(*self._limits)

    def _axis(self, bins: int, limits: Any) -> Axis:
        return grant([request_1d(bins, limits, self._type, None)], list)[0].axis

    def sqrt(self) -> Any:
        return self.spread / np.sqrt(self.count)

    def sturges(self) -> Any:
        return self.spread / (np.log2(self.count) + 1)

    def rice(self) -> Any:
        return self.spread / (2 * self.count ** (1 / 3))

    def scott(self) -> Any:
        deviation = np.result_type(self.dtype, 1.0).type(self._found["std"])
        return (24 * math.sqrt(math.pi) / self.count) ** (1 / 3) * deviation

    def fd(self) -> Any:
        rule = Rule.of(self._type, [0.25, 0.75], 1, "linear", Nans.SKIPPED)
        axes = [] if self.count == self._records.size else [self._within]
        lower, upper = select(self._runner, self._records, rule, axes)[0].ravel()
        return 2 * (upper - lower) * self.count ** (-1 / 3)

    def auto(self) -> Any:
        return min(max(self.fd(), self.sqrt() / 2), self.sturges())

    def doane(self) -> Any:
        count, mean, deviation = self.count, self._found["mean"], self._found["std"]
        if count <= 2 or not deviation > 0:
            return 0
        fine = Axis.regular(
            _SKEWNESS_BINS,
            *self._extent,
            dtype=self.dtype if self.dtype.kind != "f" else float,
        )
        query = Statistics([fine], ["count", "mean", "std"])
        counts, means, deviations = self._runner.answer(query, self._records).values()
        apart, own = (means - mean) / deviation, deviations / deviation
        skewness = np.nansum(counts * apart * (apart**2 + 3 * own**2)) / count
        error = math.sqrt(6 * (count - 2) / ((count + 1) * (count + 3)))
        return self.spread / (1 + np.log2(count) + np.log2(1 + abs(skewness) / error))

    def stone(self) -> Any:
        most = max(100, math.isqrt(self.count))
        best = min(range(1, most + 1), key=self._cross_validation_risk)
        if best == most:
            warn_caller("The number of bins estimated may be suboptimal.")
        return self.spread / best

    def _cross_validation_risk(self, bins: int) -> Any:
        counts = self._runner.answer(
            Counts([self._axis(bins, self._limits)]), self._records
        ).inside()
        parts = counts / self.count
        return (2 - (self.count + 1) * parts.dot(parts)) / (self.spread / bins)


def _scalar(end: Any) -> Any:
    return end if type(end) in (int, float) else to_numpy(end).reshape(())[()]


def _difference(low: Any, high: Any) -> Any:
    """In the type of the two, unless it would overflow there."""
    dtype = np.result_type(low, high)
    if dtype.kind != "f":
        return np.float64(int(high) - int(low))
    with np.errstate(over="ignore"):
        difference = np.subtract(high, low, dtype=dtype)
    return difference if np.isfinite(difference) else np.longdouble(high) - low
