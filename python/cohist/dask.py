"""Histograms and quantiles of Dask arrays. They are lazy: each chunk is counted where it lies, by
the one thread that Dask gives the task, and the counts are added in a tree."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from cohist._arguments import is_lazy
from cohist._binning import Extent, Request, bins_2d, grant, request_1d, requests_dd
from cohist._counting import density_1d, density_dd
from cohist._dask_arrays import lazy_coordinates
from cohist._dask_chunks import Axes, Chunks
from cohist._dask_quantiles import lazy_quantiles
from cohist._histogram import Histogram
from cohist._records import AxisLike
from cohist._saved import Saved
from cohist._selection import Nans, Rule
from cohist._sums import (
    Sums,
    Weights,
)
from cohist._units import unit_or_dimensionless
from cohist._views import VALUE_TYPES

__all__ = ["fill", "histogram", "histogram2d", "histogramdd", "median", "percentile", "quantile"]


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
    chunks = Chunks.of([array], weights, mask, axis)
    if isinstance(bins, str):
        raise ValueError("an estimator would need the whole array; give a number of bins")
    requests = _Requests(tuple(chunks.sample_types), _units_of([array]), is_joint=False)
    counts, [edges] = _count(chunks, requests, bins, range)
    return (density_1d(counts, edges) if density else counts), edges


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
    columns = lazy_coordinates(sample)
    chunks = Chunks.of(columns, weights, mask, axis)
    requests = _Requests(tuple(chunks.sample_types), _units_of(columns), is_joint=True)
    counts, edges = _count(chunks, requests, bins, range)
    return (density_dd(counts, edges) if density else counts), edges


def fill(
    histogram: Histogram,
    *columns: Any,
    weights: Any = None,
    mask: Any = None,
    axis: AxisLike = None,
) -> Delayed:
    """A delayed copy of `histogram` with the samples added, tallies and variances included."""
    saved = histogram._saved
    if len(columns) != len(saved.axes):
        raise ValueError(f"there are {len(saved.axes)} axes, but {len(columns)} arrays")
    counted = slice(len(histogram.batch), None) if axis is None else axis
    chunks = Chunks.of(histogram._in_own_units(columns), weights, mask, counted)
    if chunks.batch != histogram.batch:
        raise ValueError(f"the samples make a batch of {chunks.batch}, not {histogram.batch}")
    slots = chunks.slots(Axes(saved.axes), saved.sums.bins)
    are_integers = VALUE_TYPES[chunks.sample_types[0]].kind != "f"
    start = Histogram._of(saved)
    result: Delayed = delayed(_with_slots, pure=True)(
        start, slots, chunks.form.weights, are_integers
    )
    return result


def quantile(
    a: Any,
    q: Any,
    axis: AxisLike = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    mask: Any = None,
) -> da.Array:
    """As `cohist.quantile`: exact, and lazy. Each chunk is made once for each of a few passes."""
    chunks = Chunks.of([a], None, mask, axis)
    return lazy_quantiles(
        chunks, Rule.of(chunks.sample_types[0], q, 1, method, Nans.SPREAD), keepdims
    )


def percentile(
    a: Any,
    q: Any,
    axis: AxisLike = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    mask: Any = None,
) -> da.Array:
    """As `quantile`, with `q` from 0 to 100."""
    chunks = Chunks.of([a], None, mask, axis)
    return lazy_quantiles(
        chunks, Rule.of(chunks.sample_types[0], q, 100, method, Nans.SPREAD), keepdims
    )


def median(
    a: Any,
    axis: AxisLike = None,
    *,
    keepdims: bool = False,
    mask: Any = None,
) -> da.Array:
    """As `cohist.median`, and lazy like `quantile`."""
    chunks = Chunks.of([a], None, mask, axis)
    return lazy_quantiles(chunks, Rule.median(chunks.sample_types[0], Nans.SPREAD), keepdims)


class _Requests(NamedTuple):
    """Makes the axes, from `bins` and `range` once those have been computed."""

    sample_types: tuple[int, ...]
    units: tuple[Any, ...]
    is_joint: bool

    def of(self, bins: Any, limits: Any) -> list[Request]:
        if self.is_joint:
            return requests_dd(bins, limits, self.sample_types, self.units)
        return [request_1d(bins, limits, self.sample_types[0], self.units[0])]

    def axes(self, bins: Any, limits: Any, extents: list[Extent]) -> Axes:
        return Axes([one.axis for one in grant(self.of(bins, limits), lambda: extents)])


def _units_of(columns: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(unit_or_dimensionless(getattr(column, "_meta", column)) for column in columns)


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


def _edges_of(granted: Axes, index: int) -> NDArray[Any]:
    return granted.axes[index].edges


def _count(chunks: Chunks, maker: _Requests, bins: Any, limits: Any) -> tuple[da.Array, list[Any]]:
    known = _stand_in(bins, least_rank=1), _stand_in(limits, least_rank=0)
    requests = maker.of(*known)
    is_known = known[0] is bins and known[1] is limits
    needs_extents = any(request.binning is None for request in requests)
    axes: Any
    if is_known and not needs_extents:
        axes = Axes([binning.axis for binning in grant(requests, list)])
    else:
        axes = delayed(maker.axes, pure=True)(bins, limits, needs_extents and chunks.extents())
    edges = []
    for index, request in enumerate(requests):
        usual = request._replace(bins=1).granted((0, 1)).edges
        if not is_known or request.binning is None:
            own = delayed(_edges_of, pure=True)(axes, index)
            usual = da.from_delayed(own, (request.bins + 1,), usual.dtype)
        edges.append(usual)
    shape = tuple(request.bins for request in requests)
    weights = chunks.form.weights
    dtype = np.dtype(np.float64 if maker.is_joint else np.intp)
    dtype = dtype if weights is Weights.NONE else weights.dtype
    slots = chunks.slots(axes, shape)
    counts = slots.map_blocks(
        _inside,
        weights,
        shape,
        dtype,
        drop_axis=(slots.ndim - 2, slots.ndim - 1),
        new_axis=tuple(range(slots.ndim - 2, slots.ndim - 2 + len(shape))),
        chunks=(*slots.chunks[:-2], *((size,) for size in shape)),
        meta=np.empty((0,) * (slots.ndim - 2 + len(shape)), dtype),
    )
    return counts, edges


def _sums_of(slots: NDArray[Any], weights: Weights, bins: tuple[int, ...]) -> Sums:
    return Sums.of_partial(np.moveaxis(slots, -2, 0), weights, bins)


def _inside(
    slots: NDArray[Any], weights: Weights, bins: tuple[int, ...], result: np.dtype[Any]
) -> NDArray[Any]:
    return _sums_of(slots, weights, bins).inside().astype(result)


def _with_slots(
    start: Histogram, slots: NDArray[Any], weights: Weights, are_integers: bool
) -> Histogram:
    saved = start._saved
    sums = _sums_of(slots, weights, saved.sums.bins)
    return start + Histogram._of(Saved(saved.axes, sums, saved.names, None, are_integers))
