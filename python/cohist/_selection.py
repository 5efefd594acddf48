"""Exact quantiles of any input."""

import enum
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import F64, Axis
from cohist._input import Input
from cohist._queries import Bins
from cohist._records import Form, Records
from cohist._runner import Runner
from cohist._units import as_parts_of
from cohist._views import VALUE_TYPES, View, for_numpy, to_numpy, type_of

# In the order of QuantileMethod.
METHODS = (
    "linear",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
)
_MEDIAN = -1


class Nans(enum.IntEnum):
    SPREAD = 0
    SKIPPED = 1
    SORTED_LAST = 2


class Rule(NamedTuple):
    """Which quantiles, and in which types. All but the last are the compiled rule's arguments."""

    sample_type: int
    q: tuple[float, ...]
    method: int
    nans: int
    position_type: int
    result_type: int
    interpolates: bool
    shape: tuple[int, ...]

    @staticmethod
    def of(sample_type: int, q: Any, whole: int, method: str, nans: Nans) -> "Rule":
        """As NumPy reads its arguments. `q` is in parts of `whole`, which is 1 or 100."""
        if method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        kind: Any
        q = as_parts_of(whole, q)
        if type(q) in (int, float):  # which have no say in the type of the result
            q = q if whole == 1 else q / whole
            kind, fractions, shape = type(q), (float(q),), ()
        else:
            q = to_numpy(q) if whole == 1 else np.true_divide(to_numpy(q), whole)
            type_of(q.dtype)
            kind, fractions, shape = q.dtype, tuple(q.astype(float).ravel().tolist()), q.shape
        if not all(0 <= fraction <= 1 for fraction in fractions):
            name = "Quantiles" if whole == 1 else "Percentiles"
            raise ValueError(f"{name} must be in the range [0, {whole}]")
        types = _types(sample_type, kind, isinstance(kind, type), method)
        return Rule(sample_type, fractions, METHODS.index(method), int(nans), *types, shape)

    @staticmethod
    def median(sample_type: int, nans: Nans) -> "Rule":
        dtype = VALUE_TYPES[sample_type]
        result_type = type_of(dtype) if dtype.kind == "f" else F64
        return Rule(sample_type, (0.5,), _MEDIAN, int(nans), F64, result_type, True, ())

    @property
    def dtype(self) -> np.dtype[Any]:
        return VALUE_TYPES[self.result_type]

    def compiled(self) -> _core.QuantileRule:
        return _core.QuantileRule(*self[:-1])


@functools.cache
def _types(sample_type: int, kind: Any, is_weak: bool, method: Any) -> tuple[int, int, bool]:
    """The last three of the compiled rule's arguments. NumPy itself shows the result's type."""
    if np.dtype(kind).kind == "b":
        raise for_numpy("q must be a number")
    q = kind(0) if is_weak else np.zeros(1, kind)
    result = np.quantile(np.zeros(2, VALUE_TYPES[sample_type]), q, method=method).dtype
    is_whole = np.dtype(kind).kind != "f"
    interpolates = result.kind == "f" and not (is_whole and method == "linear")
    return F64 if is_whole else type_of(np.dtype(kind)), type_of(result), interpolates


class Quantiles(NamedTuple):
    """Its result has the shape (*q, *batch, *bins), beside the number of groups with no value."""

    rule: Rule
    axes: Sequence[Bins] = ()
    has_bounded_passes: bool = False
    out: View | None = None  # it gets the quantiles, and the result is then empty

    def start(self, form: Form) -> _core.Query:
        edges = [axis._compiled for axis in self.axes]
        out = self.out and (self.out.address, self.out.type)
        return _core.Query.quantiles(
            form, edges, self.rule.compiled(), self.has_bounded_passes, out
        )

    def finish(self, compiled: _core.Query, form: Form) -> tuple[NDArray[Any], int]:
        memory, empty_groups = compiled.finish()
        shape = (*self.rule.shape, *form[2], *map(len, self.axes))
        return np.ndarray(0 if self.out else shape, self.rule.dtype, memory), empty_groups


def select(
    runner: Runner, records: Input, rule: Rule, axes: Sequence[Axis] = ()
) -> tuple[NDArray[Any], int]:
    """Rows take memory while they are open, so those of blocks are answered a few at a time."""
    query = Quantiles(rule, axes)
    if isinstance(records, Records):
        return runner.answer(query, records)
    results = np.empty((*rule.shape, *records.batch, *map(len, axes)), rule.dtype)
    empty_groups = 0
    for rows, part in records.by_rows():
        place: Any = *[slice(None)] * len(rule.shape), *rows, ...
        results[place], empty = runner.answer(query, part)
        empty_groups += empty
    return results, empty_groups


def check_method(method: str | None, weights: Any) -> None:
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f'only method="inverted_cdf" supports weights, not {method!r}')


def check_not_empty(empty_groups: int, rule: Rule) -> str | None:
    """The warning for groups with no value, whose quantiles are NaN."""
    if empty_groups and rule.dtype.kind != "f":
        raise ValueError("a slice has no values, and its integer quantile cannot be NaN")
    if not empty_groups:
        return None
    return "All-NaN slice encountered" if rule.nans == Nans.SKIPPED else "a slice has no values"
