"""Any library's array as a Dask array, with its missing elements masked."""

import math
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from cohist._arguments import in_memory, is_lazy
from cohist._datasets import BLOCK_BYTES, Dataset, block_shape, is_dataset


def lazy_array(values: Any) -> da.Array:
    """Reads nothing of a dataset or a Dask collection."""
    if isinstance(values, da.Array):
        return values
    if is_lazy(values) and hasattr(values, "npartitions"):
        return _of_partitions(values)
    if is_lazy(values):
        array: da.Array = da.asanyarray(values)
    elif is_dataset(values):
        # Each of Dask's threads holds one, so they are smaller than the blocks of a single reader.
        elements = BLOCK_BYTES // 2 // values.dtype.itemsize
        chunks = block_shape(tuple(values.shape), Dataset(values).chunk, elements)
        array = da.from_array(values, chunks, asarray=False, fancy=False)
    else:
        array = da.asanyarray(in_memory(values))
    return array


def lazy_coordinates(sample: Any) -> Sequence[Any]:
    """Those of `numpy.histogramdd`'s sample."""
    if hasattr(sample, "iloc") and sample.ndim == 2:  # a frame, whose columns keep their types
        return [sample.iloc[:, index] for index in range(len(sample.columns))]
    if not hasattr(sample, "shape"):
        return list(sample)
    points = lazy_array(sample)
    return [points] if points.ndim < 2 else list(da.moveaxis(points, -1, 0))


def _of_partitions(frame: Any) -> da.Array:
    """A Dask Series or DataFrame, whose own conversion turns nulls into objects."""
    empty = np.asarray(in_memory(frame._meta))
    convert = delayed(in_memory, pure=True)
    array: da.Array = da.concatenate(
        [
            da.from_delayed(convert(part), (math.nan, *empty.shape[1:]), meta=empty)
            for part in frame.to_delayed()
        ]
    )
    return array
