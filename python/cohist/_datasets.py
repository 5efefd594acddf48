"""Arrays that lie in a file or a store, such as those of h5py, Zarr and netCDF4."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cohist._locks import Lock

Region = tuple[slice, ...]

# Large enough for a library to decompress several chunks at once, and small enough that malloc
# hands the same pages out again.
BLOCK_BYTES = 16 << 20


# These guard themselves. Others, such as netCDF4, may crash if two threads read at once.
_THREAD_SAFE = "h5py", "zarr"
_reading = Lock()


def is_dataset(values: Any) -> bool:
    """Whether it is best read by slicing, or can be read only so."""
    is_chunked = hasattr(values, "chunks") or hasattr(values, "chunking")
    can_be_sliced = hasattr(values, "__getitem__") and bool(getattr(values, "shape", ()))
    return can_be_sliced and (
        is_chunked or (hasattr(values, "dtype") and not _has_own_array(values))
    )


def dimension_names(values: Any) -> tuple[str, ...]:
    """As netCDF4, h5netcdf, Zarr or h5py gives them, if each dimension has its own."""
    library = type(values).__module__.partition(".")[0]
    if library not in (*_THREAD_SAFE, "netCDF4", "h5netcdf") or not is_dataset(values):
        return ()
    if library == "zarr":
        names = getattr(getattr(values, "metadata", None), "dimension_names", None)
        names = names or values.attrs.get("_ARRAY_DIMENSIONS", ())
    elif library == "h5py":
        names = [one.label for one in getattr(values, "dims", ())]
    else:
        with _reading.inner:
            names = values.dimensions
    true = {name for name in names if name and not name.startswith("phony_dim_")}
    return tuple(names) if len(true) == len(values.shape) else ()


def _has_own_array(values: Any) -> bool:
    return any(
        hasattr(type(values), name) for name in ("__array__", "__array_interface__", "__dlpack__")
    )


class Dataset:
    """Reads by slicing. A *chunk* is what the file compresses as one.

    The type and shape are those of what a read gives: netCDF4 scales what it has stored, and an
    array type of HDF5 adds dimensions.
    """

    def __init__(self, values: Any) -> None:
        self._values = values
        self._rank = len(values.shape)
        corner = self._read((slice(0, 1),) * self._rank)
        self.dtype = corner.dtype
        self.shape: tuple[int, ...] = (*values.shape, *corner.shape[self._rank :])
        self.ndim = len(self.shape)
        chunks = self._chunks()
        is_regular = isinstance(chunks, list | tuple) and np.shape(chunks) == (self._rank,)
        self.chunk = (*(chunks if is_regular else [1] * self._rank), *self.shape[self._rank :])

    def _guard(self) -> Any:
        library = type(self._values).__module__.partition(".")[0]
        return contextlib.nullcontext() if library in _THREAD_SAFE else _reading.inner

    def _chunks(self) -> Any:
        with self._guard():
            has_method = hasattr(type(self._values), "chunking")
            return self._values.chunking() if has_method else getattr(self._values, "chunks", None)

    def _read(self, region: Region) -> Any:
        with self._guard():
            return np.asanyarray(self._values[region])

    def __getitem__(self, region: Region) -> Any:
        piece = self._read(region[: self._rank])
        whole = (*region[: self._rank], *[slice(None)] * self.ndim)
        wanted = tuple(
            len(range(size)[part]) for size, part in zip(self.shape, whole, strict=False)
        )
        if piece.shape != wanted:
            raise ValueError(
                f"a dataset gives a piece of the shape {piece.shape}, but declares {wanted}"
            )
        return piece[*[slice(None)] * self._rank, *region[self._rank :]]


def block_shape(
    shape: tuple[int, ...], chunk: tuple[int, ...], elements: int, last: tuple[int, ...] = ()
) -> tuple[int, ...]:
    """As many whole chunks as fit in so many elements, and at least one. The last dimension grows
    first, since files are written in that order. But those in `last` wait for all others."""
    block = [max(min(pair), 1) for pair in zip(shape, chunk, strict=False)]
    for index in sorted(reversed(range(len(block))), key=lambda at: at in last):
        times = max(elements // math.prod(block), 1)
        block[index] = max(min(block[index] * times, shape[index]), 1)
    return tuple(block)


def regions(whole: Region, block: tuple[int, ...]) -> Iterator[Region]:
    return itertools.product(
        *(
            [slice(at, min(at + step, part.stop)) for at in range(part.start, part.stop, step)]
            for part, step in zip(whole, block, strict=True)
        )
    )
