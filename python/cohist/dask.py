"""Histograms and quantiles of Dask arrays. They are lazy: each chunk is counted where it lies, by
the one thread that Dask gives the task, and the counts are added in a tree."""

import functools
import math
import operator
import warnings
from dataclasses import replace
from typing import Any, NamedTuple, cast

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from cohist._arguments import is_lazy
from cohist._binning import Request, bins_2d, grant, request_1d, requests_dd
from cohist._counting import density_1d, density_dd
from cohist._dask_arrays import Chunks, by_columns, lazy_array
from cohist._dask_labels import label_statistics
from cohist._dask_queries import Tasks, answer_of_all, answered, most_passes
from cohist._histogram import Histogram
from cohist._input import Arguments, enter, enter_sample
from cohist._queries import Counts, Extent, Range
from cohist._records import AxisLike, Form
from cohist._saved import Saved
from cohist._selection import Nans, Quantiles, Rule, check_method, check_not_empty
from cohist._sums import SLOTS_BESIDE_BINS, Sums, Weights, check_size, weights_of
from cohist._units import Unit
from cohist._views import VALUE_TYPES

__all__ = [
    "fill",
    "histogram",
    "histogram2d",
    "histogramdd",
    "label_statistics",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
]


def histogram(
    array: Any,
    bins: Any = 10,
    range: Any = None,
    *,
    density: bool | None = None,
    weights: Any = None,
    mask: Any = None,
    axis: AxisLike = None,
) -> tuple[da.Array, Any]:
    """As `cohist.histogram`, without the estimators.

    The counts are a Dask array. So are the edges if the range is automatic, which takes a pass of
    its own; otherwise they are a NumPy array.
    """
    given = enter([array], weights, mask, axis, open_one=lazy_array)
    if isinstance(bins, str):
        raise ValueError("an estimator would need the whole array; give a number of bins")
    counts, edges = _count(given, bins, range, is_joint=False)
    counts = density_1d(counts, edges[0]) if density else counts
    counts, edges = _with_units(given, counts, edges, density)
    return counts, edges[0]


def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    *,
    density: bool | None = None,
    weights: Any = None,
    mask: Any = None,
    axis: AxisLike = None,
) -> tuple[da.Array, Any, Any]:
    """As `cohist.histogram2d`, and lazy like `histogram`."""
    counts, edges = histogramdd(
        [x, y], bins_2d(bins), range, density=density, weights=weights, mask=mask, axis=axis
    )
    return counts, edges[0], edges[1]


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    *,
    density: bool | None = None,
    weights: Any = None,
    mask: Any = None,
    axis: AxisLike = None,
) -> tuple[da.Array, list[Any]]:
    """As `cohist.histogramdd`, and lazy like `histogram`."""
    given = enter_sample(by_columns(sample), weights, mask, axis, open_one=lazy_array)
    counts, edges = _count(given, bins, range, is_joint=True)
    counts, edges = _with_units(
        given, density_dd(counts, edges) if density else counts, edges, density
    )
    return counts, edges


def fill(
    histogram: Histogram,
    *columns: Any,
    weights: Any = None,
    mask: Any = None,
    axis: AxisLike = None,
) -> Delayed:
    """A delayed copy of `histogram` with the samples added, tallies and variances included."""
    given = histogram._enter(columns, weights, mask, axis, open_one=lazy_array)
    chunks = Chunks.of(given)
    saved, form = histogram._saved, chunks.form
    kind = weights_of(form[1])
    tasks = Tasks(Counts(saved.axes, keeps_squares=True), form, chunks.counted)
    like = (kind.planes,), (math.prod(saved.sums.bins) + SLOTS_BESIDE_BINS,), kind.dtype
    slots = answered(tasks, chunks, operator.attrgetter("slots"), like)
    are_integers = VALUE_TYPES[form[0][0]].kind != "f"
    empty = histogram._described(given, are_integers)._replace(
        sums=Sums(np.empty(0), kind, saved.sums.bins)
    )
    result: Delayed = delayed(operator.call, pure=True)(
        _Finisher(Histogram._of(saved), empty), slots
    )
    return result


def quantile(
    a: Any,
    q: Any,
    axis: AxisLike = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    weights: Any = None,
    mask: Any = None,
) -> da.Array:
    """As `cohist.quantile`: exact, and lazy. Each chunk is made once for each of a few passes."""
    check_method(method, weights)
    return _quantiles(a, weights, mask, axis, keepdims, Rule.of, q, 1, method, Nans.SPREAD)


def percentile(
    a: Any,
    q: Any,
    axis: AxisLike = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    weights: Any = None,
    mask: Any = None,
) -> da.Array:
    """As `quantile`, with `q` from 0 to 100."""
    check_method(method, weights)
    return _quantiles(a, weights, mask, axis, keepdims, Rule.of, q, 100, method, Nans.SPREAD)


def median(
    a: Any,
    axis: AxisLike = None,
    *,
    keepdims: bool = False,
    mask: Any = None,
) -> da.Array:
    """As `cohist.median`, and lazy like `quantile`."""
    return _quantiles(a, None, mask, axis, keepdims, Rule.median, Nans.SPREAD)


def nanquantile(
    a: Any,
    q: Any,
    axis: AxisLike = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    weights: Any = None,
    mask: Any = None,
) -> da.Array:
    """As `quantile`, without the NaNs."""
    check_method(method, weights)
    return _quantiles(a, weights, mask, axis, keepdims, Rule.of, q, 1, method, Nans.SKIPPED)


def nanpercentile(
    a: Any,
    q: Any,
    axis: AxisLike = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    weights: Any = None,
    mask: Any = None,
) -> da.Array:
    """As `percentile`, without the NaNs."""
    check_method(method, weights)
    return _quantiles(a, weights, mask, axis, keepdims, Rule.of, q, 100, method, Nans.SKIPPED)


def nanmedian(
    a: Any,
    axis: AxisLike = None,
    *,
    keepdims: bool = False,
    mask: Any = None,
) -> da.Array:
    """As `median`, without the NaNs."""
    return _quantiles(a, None, mask, axis, keepdims, Rule.median, Nans.SKIPPED)


def _quantiles(
    a: Any, weights: Any, mask: Any, axis: AxisLike, keepdims: bool, make_rule: Any, *arguments: Any
) -> da.Array:
    given = enter([a], weights, mask, axis, weighs_axis=True, open_one=lazy_array)
    chunks = Chunks.of(given).in_whole_rows()
    counted, form = chunks.counted, chunks.form
    rule: Rule = make_rule(form[0][0], *arguments)
    query = Quantiles(rule, has_bounded_passes=True)
    convert = functools.partial(_checked_quantiles, rule)
    like = rule.shape, (), rule.dtype
    results = answered(
        Tasks(query, form, counted), chunks, convert, like, most_passes(query, chunks)
    )
    if keepdims:
        each = (None if at in counted else slice(None) for at in range(len(given.shape)))
        results = results[(..., *each)]
    return cast(da.Array, _in_unit(given.unit(0), results))


def _checked_quantiles(rule: Rule, found: tuple[NDArray[Any], int]) -> NDArray[Any]:
    if note := check_not_empty(found[1], rule):
        warnings.warn(note, RuntimeWarning, stacklevel=1)
    return found[0]


class _Requests(NamedTuple):
    """Makes the axes, from `bins` and `range` once those have been computed."""

    form: Form
    counted: tuple[int, ...]
    units: tuple[Any, ...]
    is_joint: bool

    def of(self, bins: Any, limits: Any) -> list[Request]:
        if self.is_joint:
            return requests_dd(bins, limits, self.form[0], self.units)
        return [request_1d(bins, limits, self.form[0][0], self.units[0])]

    def tasks(self, bins: Any, limits: Any, extents: list[Extent]) -> Tasks:
        axes = [one.axis for one in grant(self.of(bins, limits), lambda: extents)]
        return Tasks(Counts(axes), self.form, self.counted)


def _stand_in(given: Any, least_rank: int) -> Any:
    """`bins` or `range` with zeros of the same shape and type in place of what is lazy, which shows
    the shapes and types of the results. It is `given` itself if nothing is lazy."""
    if isinstance(given, list | tuple):
        parts = [_stand_in(part, least_rank) for part in given]
        if all(map(operator.is_, parts, given)):
            return given
        # An end that is given must not make the range look reversed.
        return [part * 0 for part in parts] if all(map(np.isscalar, parts)) else parts
    if not is_lazy(given):
        return given
    if isinstance(given, Delayed):
        return 0.0
    shape = getattr(given, "shape", ())
    if len(shape) < least_rank:  # a number of bins, which sets the shape of the results
        return given
    if math.isnan(math.prod(shape)):
        raise ValueError("lazy edges must have a known length")
    return np.zeros(shape, given.dtype)[()]


def _edges_of(tasks: Any, index: int) -> Any:
    return tasks.query.axes[index].edges


def _count(given: Arguments, bins: Any, limits: Any, *, is_joint: bool) -> tuple[Any, list[Any]]:
    chunks = Chunks.of(given)
    form = chunks.form
    units = tuple(given.unit(index).of_edges for index in range(len(form[0])))
    maker = _Requests(form, chunks.counted, units, is_joint)
    known = _stand_in(bins, least_rank=1), _stand_in(limits, least_rank=0)
    requests = maker.of(*known)
    is_known = known[0] is bins and known[1] is limits
    needs_extents = any(request.binning is None for request in requests)
    tasks: Any
    if is_known and not needs_extents:
        tasks = maker.tasks(bins, limits, [])
    else:
        tasks = delayed(maker.tasks, pure=True)(
            bins, limits, answer_of_all(Range(len(form[0])), chunks) if needs_extents else []
        )
    edges = []
    for index, request in enumerate(requests):
        usual = replace(request, bins=1).granted((0, 1)).edges
        if not is_known or request.binning is None:
            own = delayed(_edges_of, pure=True)(tasks, index)
            usual = da.from_delayed(own, (request.bins + 1,), usual.dtype)
        edges.append(usual)
    shape = tuple(request.bins for request in requests)
    check_size(form[2], shape)
    weights = weights_of(form[1])
    dtype = np.dtype(np.float64 if is_joint else np.intp)
    dtype = dtype if weights is Weights.NONE else weights.dtype
    return answered(tasks, chunks, functools.partial(_inside, dtype), ((), shape, dtype)), edges


def _inside(dtype: np.dtype[Any], sums: Sums) -> NDArray[Any]:
    return sums.inside().astype(dtype)


class _Finisher:
    """Dask would look inside the arguments of a plain function."""

    def __init__(self, start: Histogram, added: Saved) -> None:
        self._start, self._added = start, added

    def __call__(self, slots: NDArray[Any]) -> Histogram:
        sums = self._added.sums._replace(slots=slots)
        return self._start + Histogram._of(self._added._replace(sums=sums))


def _in_unit(unit: Unit, values: Any) -> Any:
    """Dask's arrays have their unit in each chunk, unless the unit's library wraps the array."""
    if isinstance(values, da.Array) and unit.kind is not None and issubclass(unit.kind, np.ndarray):
        return values.map_blocks(unit.attach, meta=unit.attach(values._meta))
    return unit.attach(values)


def _with_units(given: Arguments, counts: Any, edges: list[Any], density: bool | None) -> Any:
    units = [*map(given.unit, range(len(edges)))]
    counts = _in_unit(given.unit("weights"), counts)
    for unit in units if density else ():
        if unit.kind is not None:
            counts = _in_unit(unit._replace(name=unit.name**-1), counts)
    return counts, [*map(_in_unit, units, edges)]
