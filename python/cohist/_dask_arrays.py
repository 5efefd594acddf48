"""A call's arrays as Dask arrays that are cut alike, with their missing elements masked."""

import math
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import delayed

from cohist._arguments import in_memory, is_lazy
from cohist._datasets import BLOCK_BYTES, Dataset, block_shape, is_dataset
from cohist._input import Arguments
from cohist._records import Form, split_dimensions
from cohist._tuning import WHOLE_ROW_BYTES
from cohist._views import type_of


class Chunks(NamedTuple):
    arrays: list[Any]  # as for `gather`
    counted: tuple[int, ...]
    kept: tuple[int, ...]

    @staticmethod
    def of(arguments: Arguments) -> "Chunks":
        columns = arguments.columns
        if arguments.are_points:
            columns = list(da.moveaxis(columns[0], -1, 0))
        arrays = [*columns, *arguments.sets, arguments.weights, arguments.mask]
        first = arrays[0]
        for array in arrays[1:]:
            if array is None:
                continue
            is_cut_alike = array.numblocks == first.numblocks and math.isnan(
                array.size
            ) == math.isnan(first.size)
            if math.isnan(array.size + first.size) and not is_cut_alike:
                raise ValueError(
                    "arrays of unknown sizes must be cut alike; call compute_chunk_sizes(), or"
                    " to_dask_array(lengths=True) on a Series"
                )
            if not np.array_equal(array.shape, first.shape, equal_nan=True):
                raise ValueError(f"the arrays differ in shape: {first.shape} and {array.shape}")
        kept, counted = split_dimensions(arguments.axis, first.ndim)
        chunks = Chunks(arrays, counted, kept)
        return chunks if math.isnan(first.size) else chunks.cut((*arguments.sets, first)[0].chunks)

    def cut(self, sizes: Any) -> "Chunks":
        return self._replace(
            arrays=[None if array is None else array.rechunk(sizes) for array in self.arrays]
        )

    def in_whole_rows(self) -> "Chunks":
        """If rows are short, since each is then selected from in one go."""
        first = self.arrays[0]
        if self.cuts_rows and math.isnan(math.prod(self.form[2])):
            raise ValueError(
                "the number of rows in each chunk is unknown; call compute_chunk_sizes()"
            )
        if not self.cuts_rows or not self.row_bytes <= WHOLE_ROW_BYTES:
            return self
        whole_rows = {at: -1 if at in self.counted else "auto" for at in range(first.ndim)}
        return self.cut(self.arrays[-3].rechunk(whole_rows).chunks)

    def unbatched(self) -> "Chunks":
        return Chunks(self.arrays, tuple(range(self.arrays[0].ndim)), ())

    @property
    def row_bytes(self) -> float:
        record_bytes = sum(one.itemsize for one in self.arrays[:-1] if one is not None)
        return float(math.prod(self.arrays[0].shape[at] for at in self.counted) * record_bytes)

    @property
    def cuts_rows(self) -> bool:
        return any(self.arrays[0].numblocks[at] > 1 for at in self.counted)

    @property
    def form(self) -> Form:
        *columns, weights, _ = self.arrays
        batch = tuple(columns[0].shape[at] for at in self.kept)
        types = [type_of(column.dtype) for column in columns]
        return types, None if weights is None else type_of(weights.dtype), batch, None


def lazy_array(values: Any) -> da.Array:
    """Reads nothing of a dataset or a Dask collection."""
    if isinstance(values, da.Array):
        return values
    if is_lazy(values) and hasattr(values, "npartitions"):
        return _of_partitions(values)
    if is_lazy(values):
        array: da.Array = da.asanyarray(getattr(values, "data", values))
    elif is_dataset(values):
        # Each of Dask's threads holds one, so they are smaller than the blocks of a single reader.
        dataset = Dataset(values)
        elements = BLOCK_BYTES // 2 // dataset.dtype.itemsize
        chunks = block_shape(dataset.shape, dataset.chunk, elements)
        meta = np.empty((0,) * dataset.ndim, dataset.dtype)
        array = da.from_array(dataset, chunks, asarray=False, fancy=False, meta=meta)
    else:
        array = da.asanyarray(in_memory(values))
    return array


def by_columns(sample: Any) -> Any:
    """A data frame as a list of its columns, which then keep their types."""
    if hasattr(sample, "iloc") and sample.ndim == 2:
        return [sample.iloc[:, index] for index in range(len(sample.columns))]
    return sample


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
