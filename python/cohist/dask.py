"""Histograms of Dask arrays. They are lazy: each chunk is counted where it lies, by the one thread
that Dask gives the task, and the counts are added in a tree."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from cohist._axis import Axis
from cohist._binning import Binning, Extent, Request, bins_2d, request_1d, requests_dd
from cohist._counting import density_1d, density_dd
from cohist._engine import default_engine
from cohist._histogram import Histogram
from cohist._options import Options
from cohist._records import AxisLike, Records, gather, mask_of, split_dimensions
from cohist._runner import Runner
from cohist._saved import Saved
from cohist._sums import SLOTS_BESIDE_BINS, Sums, Weights, add_exactly, check_size, weights_for
from cohist._views import VALUE_TYPES, type_of, view_of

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
    counts, [edges] = _count(chunks, [request_1d(bins, range, chunks.sample_types[0])], np.intp)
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
    if hasattr(sample, "shape"):
        points = da.asanyarray(sample)
        sample = [points] if points.ndim < 2 else list(da.moveaxis(points, -1, 0))
    chunks = _Chunks.of(sample, weights, mask, axis)
    counts, edges = _count(chunks, requests_dd(bins, range, chunks.sample_types), np.float64)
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
    if axis is None:
        axis = tuple(range(len(histogram.batch), np.ndim(columns[0])))
    chunks = _Chunks.of(columns, weights, mask, axis)
    if chunks.batch != histogram.batch:
        raise ValueError(f"the samples make a batch of {chunks.batch}, not {histogram.batch}")
    slots = chunks.slots(_Axes(saved.axes), saved.sums.bins)
    are_integers = VALUE_TYPES[chunks.sample_types[0]].kind != "f"
    start = Histogram._of(saved)
    result: Delayed = delayed(_with_slots)(start, slots, chunks.form.weights, are_integers)
    return result


class _Axes:
    """Dask looks inside tuples and lists, but leaves this whole."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes


class _Form(NamedTuple):
    """What a task's arrays are."""

    columns: int
    weights: Weights
    has_mask: bool
    counted: tuple[int, ...]

    def records(self, arrays: Sequence[Any]) -> tuple[Runner, Records]:
        columns = arrays[: self.columns]
        records = gather(
            [view_of(column) for column in columns],
            [own for column in columns for own in mask_of(column)],
            None if self.weights is Weights.NONE else arrays[self.columns],
            arrays[-1] if self.has_mask else None,
            self.counted,
        )
        # Dask has a thread for each core already, and a context for each worker would crowd a GPU.
        options = Options() if records.columns[0].on_device else Options(threads=1, devices=())
        return default_engine._runner()._replace(options=options), records

    def fill(self, axes: _Axes, *arrays: Any) -> NDArray[Any]:
        runner, records = self.records(arrays)
        slots = np.moveaxis(runner.fill_new(axes.axes, records).slots, 0, -2)
        return np.expand_dims(slots, self.counted)

    def extents(self, *arrays: Any) -> list[Extent]:
        runner, records = self.records(arrays)
        return runner.extents(records)


class _Chunks(NamedTuple):
    """The columns, any weights and any mask, all cut alike."""

    arrays: list[da.Array]
    form: _Form

    @staticmethod
    def of(columns: Sequence[Any], weights: Any, mask: Any, axis: AxisLike) -> "_Chunks":
        arrays = [da.asanyarray(array) for array in [*columns, weights] if array is not None]
        shape = arrays[0].shape
        for array in arrays[1:]:
            if not np.array_equal(array.shape, shape, equal_nan=True):
                raise ValueError(f"the arrays differ in shape: {shape} and {array.shape}")
        kind = (
            Weights.NONE if weights is None else weights_for(VALUE_TYPES[type_of(arrays[-1].dtype)])
        )
        if mask is not None:
            mask = da.asanyarray(mask)
            is_alike = np.array_equal(mask.shape, shape, equal_nan=True)
            arrays.append(mask if is_alike else da.broadcast_to(mask, shape))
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
        found: Delayed = delayed(_widest)([delayed(self.form.extents)(*own) for own in blocks])
        return found

    def slots(self, axes: _Axes | Delayed, bins: tuple[int, ...]) -> da.Array:
        """With the shape (*batch, planes, slots of a row)."""
        check_size(self.batch, bins)
        form, rank = self.form, self.arrays[0].ndim
        indices = tuple(range(rank))
        dtype = form.weights.dtype
        each: da.Array = da.blockwise(
            form.fill,
            (*indices, rank, rank + 1),
            axes,
            None,
            *(item for array in self.arrays for item in (array, indices)),
            new_axes={rank: form.weights.planes, rank + 1: math.prod(bins) + SLOTS_BESIDE_BINS},
            adjust_chunks=dict.fromkeys(form.counted, 1),
            align_arrays=False,
            meta=np.empty((0,) * (rank + 2), dtype),
            token="cohist",
        )
        if form.counted:
            each = da.reduction(each, _add_up, _add_up, form.counted, dtype=dtype, meta=each._meta)
        return each


def _add_up(slots: NDArray[Any], axis: tuple[int, ...], keepdims: bool) -> NDArray[Any]:
    for dimension in axis:
        if slots.shape[dimension] > 1:
            slots = functools.reduce(
                add_exactly, np.split(slots, slots.shape[dimension], dimension)
            )
    return slots if keepdims else np.squeeze(slots, axis)


def _widest(found: list[list[Extent]]) -> list[Extent]:
    return [
        (min(lo for lo, _ in column), max(hi for _, hi in column))
        for column in zip(*found, strict=True)
    ]


def _grant(requests: Sequence[Request], extents: list[Extent]) -> _Axes:
    return _Axes([one.granted(extent).axis for one, extent in zip(requests, extents, strict=True)])


def _edges_of(granted: _Axes, index: int) -> NDArray[Any]:
    return granted.axes[index].edges


def _count(chunks: _Chunks, requests: list[Request], count_type: Any) -> tuple[da.Array, list[Any]]:
    known: list[Binning] = [one.binning for one in requests if one.binning is not None]
    axes: Any = _Axes([binning.axis for binning in known])
    if len(known) < len(requests):
        axes = delayed(functools.partial(_grant, requests))(chunks.extents())
    edges = []
    for index, request in enumerate(requests):
        if request.binning is not None:
            edges.append(request.binning.edges)
        else:
            usual = request._replace(bins=1).granted((0, 1)).edges.dtype
            edges.append(
                da.from_delayed(delayed(_edges_of)(axes, index), (request.bins + 1,), usual)
            )
    bins = tuple(request.bins for request in requests)
    counts = chunks.slots(axes, bins)[..., 0, 1:-3].reshape(chunks.batch + bins)
    return (counts.astype(count_type) if chunks.form.weights is Weights.NONE else counts), edges


def _with_slots(
    start: Histogram, slots: NDArray[Any], weights: Weights, are_integers: bool
) -> Histogram:
    saved = start._saved
    sums = Sums(np.moveaxis(slots, -2, 0), weights, saved.sums.bins)
    return start + Histogram._of(Saved(saved.axes, sums, saved.names, None, are_integers))
