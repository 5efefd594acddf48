"""The chunks of a call's Dask arrays, and the tasks that count one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from cohist._arguments import in_memory
from cohist._axis import Axis
from cohist._binning import Extent
from cohist._dask_arrays import lazy_array
from cohist._engine import default_engine
from cohist._options import Options
from cohist._records import Dimensions, Records, gather, split_dimensions
from cohist._runner import Runner, widest
from cohist._sums import (
    SLOTS_BESIDE_BINS,
    Weights,
    check_size,
    partial_planes,
    partial_type,
    weights_for,
)
from cohist._views import VALUE_TYPES, type_of


class Axes:
    """Dask looks inside tuples and lists, but leaves this whole."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes

    def __dask_tokenize__(self) -> object:
        return [axis.__getstate__() for axis in self.axes]


class Form(NamedTuple):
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

    def fill(self, axes: Axes, *arrays: Any) -> NDArray[Any]:
        runner, records = self.records(arrays)
        slots = np.moveaxis(runner.partial_sums(axes.axes, records)[0], 0, -2)
        return np.expand_dims(slots, self.counted)

    def extents(self, *arrays: Any) -> list[Extent]:
        runner, records = self.records(arrays)
        return runner.extents(records)


class Chunks(NamedTuple):
    """The columns, any weights and any mask, all cut alike."""

    arrays: list[da.Array]
    form: Form

    @staticmethod
    def of(columns: Sequence[Any], weights: Any, mask: Any, axis: Dimensions) -> "Chunks":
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
        return Chunks(arrays, Form(len(columns), kind, mask is not None, counted))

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

    def slots(self, axes: Axes | Delayed, bins: tuple[int, ...]) -> da.Array:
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
