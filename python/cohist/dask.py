"""Histograms of Dask arrays. They are lazy: each chunk is counted where it lies, by the one thread
that Dask gives the task, and the counts are added in a tree."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from cohist._arguments import in_memory, is_lazy
from cohist._axis import Axis
from cohist._binning import Extent, Request, bins_2d, grant, request_1d, requests_dd
from cohist._counting import density_1d, density_dd
from cohist._dask_arrays import lazy_array, lazy_coordinates
from cohist._engine import default_engine
from cohist._histogram import Histogram
from cohist._options import Options
from cohist._records import AxisLike, Dimensions, Records, gather, split_dimensions
from cohist._runner import Runner, widest
from cohist._saved import Saved
from cohist._sums import (
    SLOTS_BESIDE_BINS,
    Sums,
    Weights,
    check_size,
    partial_planes,
    partial_type,
    weights_for,
)
from cohist._units import unit_or_dimensionless
from cohist._views import VALUE_TYPES, type_of

__all__ = ["fill", "histogram", "histogram2d", "histogramdd"]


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
    chunks = _Chunks.of([array], weights, mask, axis)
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
    chunks = _Chunks.of(columns, weights, mask, axis)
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
    chunks = _Chunks.of(histogram._in_own_units(columns), weights, mask, counted)
    if chunks.batch != histogram.batch:
        raise ValueError(f"the samples make a batch of {chunks.batch}, not {histogram.batch}")
    slots = chunks.slots(_Axes(saved.axes), saved.sums.bins)
    are_integers = VALUE_TYPES[chunks.sample_types[0]].kind != "f"
    start = Histogram._of(saved)
    result: Delayed = delayed(_with_slots, pure=True)(
        start, slots, chunks.form.weights, are_integers
    )
    return result


class _Axes:
    """Dask looks inside tuples and lists, but leaves this whole."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes

    def __dask_tokenize__(self) -> object:
        return [axis.__getstate__() for axis in self.axes]


class _Form(NamedTuple):
    """What a task's arrays are."""

    columns: int
    weights: Weights
    has_mask: bool
    counted: tuple[int, ...]

    def records(self, arrays: Sequence[Any]) -> tuple[Runner, Records]:
        arrays = [in_memory(array) for array in arrays]
        records = gather(
            arrays[: self.columns],
            None if self.weights is Weights.NONE else arrays[self.columns],
            arrays[-1] if self.has_mask else None,
            self.counted,
        )
        # Dask has a thread for each core already, and a context for each worker would crowd a GPU.
        options = Options() if records.columns[0].on_device else Options(threads=1, devices=())
        return default_engine._runner()._replace(options=options), records

    def fill(self, axes: _Axes, *arrays: Any) -> NDArray[Any]:
        runner, records = self.records(arrays)
        slots = np.moveaxis(runner.partial_sums(axes.axes, records)[0], 0, -2)
        return np.expand_dims(slots, self.counted)

    def extents(self, *arrays: Any) -> list[Extent]:
        runner, records = self.records(arrays)
        return runner.extents(records)


class _Chunks(NamedTuple):
    """The columns, any weights and any mask, all cut alike."""

    arrays: list[da.Array]
    form: _Form

    @staticmethod
    def of(columns: Sequence[Any], weights: Any, mask: Any, axis: Dimensions) -> "_Chunks":
        arrays = [lazy_array(array) for array in [*columns, weights] if array is not None]
        shape = arrays[0].shape
        for array in arrays[1:]:
            if not np.array_equal(array.shape, shape, equal_nan=True):
                raise ValueError(f"the arrays differ in shape: {shape} and {array.shape}")
        kind = (
            Weights.NONE if weights is None else weights_for(VALUE_TYPES[type_of(arrays[-1].dtype)])
        )
        if mask is not None:
            mask = lazy_array(mask)
            is_alike = np.array_equal(mask.shape, shape, equal_nan=True)
            arrays.append(mask if is_alike else da.broadcast_to(da.ma.filled(mask, 0), shape))
        cuts = arrays[0].chunks
        if not math.isnan(arrays[0].size):
            arrays = [array.rechunk(cuts) for array in arrays]
        counted = split_dimensions(axis, len(shape))[1]
        return _Chunks(arrays, _Form(len(columns), kind, mask is not None, counted))

    @property
    def sample_types(self) -> list[int]:
        return [type_of(array.dtype) for array in self.arrays[: self.form.columns]]

    @property
    def batch(self) -> tuple[int, ...]:
        shape = self.arrays[0].shape
        return tuple(shape[index] for index in split_dimensions(self.form.counted, len(shape))[0])

    def extents(self) -> Delayed:
        blocks = zip(*(array.to_delayed().ravel() for array in self.arrays), strict=True)
        find = delayed(self.form.extents, pure=True)
        found: Delayed = delayed(widest, pure=True)([find(*own) for own in blocks])
        return found

    def slots(self, axes: _Axes | Delayed, bins: tuple[int, ...]) -> da.Array:
        """With the shape (*batch, planes, slots of a row), as Sums.partial has them."""
        check_size(self.batch, bins)
        form, rank = self.form, self.arrays[0].ndim
        indices = tuple(range(rank))
        dtype, planes = partial_type(form.weights), partial_planes(form.weights)
        each: da.Array = da.blockwise(
            form.fill,
            (*indices, rank, rank + 1),
            axes,
            None,
            *(item for array in self.arrays for item in (array, indices)),
            new_axes={rank: planes, rank + 1: math.prod(bins) + SLOTS_BESIDE_BINS},
            adjust_chunks=dict.fromkeys(form.counted, 1),
            align_arrays=False,
            meta=np.empty((0,) * (rank + 2), dtype),
            token="cohist",
        )
        total: da.Array = each.sum(form.counted, dtype) if form.counted else each
        return total


class _Requests(NamedTuple):
    """Makes the axes, from `bins` and `range` once those have been computed."""

    sample_types: tuple[int, ...]
    units: tuple[Any, ...]
    is_joint: bool

    def of(self, bins: Any, limits: Any) -> list[Request]:
        if self.is_joint:
            return requests_dd(bins, limits, self.sample_types, self.units)
        return [request_1d(bins, limits, self.sample_types[0], self.units[0])]

    def axes(self, bins: Any, limits: Any, extents: list[Extent]) -> _Axes:
        return _Axes([one.axis for one in grant(self.of(bins, limits), lambda: extents)])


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


def _edges_of(granted: _Axes, index: int) -> NDArray[Any]:
    return granted.axes[index].edges


def _count(chunks: _Chunks, maker: _Requests, bins: Any, limits: Any) -> tuple[da.Array, list[Any]]:
    known = _stand_in(bins, least_rank=1), _stand_in(limits, least_rank=0)
    requests = maker.of(*known)
    is_known = known[0] is bins and known[1] is limits
    needs_extents = any(request.binning is None for request in requests)
    axes: Any
    if is_known and not needs_extents:
        axes = _Axes([binning.axis for binning in grant(requests, list)])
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
