"""Any library's array, as one of the few kinds that the package reads."""

import sys
from collections.abc import Iterator, MappingView, Set
from typing import Any

import numpy as np

from cohist._arrow import Stream
from cohist._datasets import Dataset, is_dataset
from cohist._masked import Frame, concatenated, is_masked, joined, of_pandas_column, with_missing
from cohist._views import View

# Types that need no opening. Those of tensors join as they are met, which spares the tests.
is_in_memory: set[type] = {np.ndarray, type(None)}


def opened(values: Any) -> Any:
    """A Stream or a Dataset, which are read in blocks; a Frame; or else one array in memory, which
    is NumPy's, masked or not, or speaks DLPack."""
    kind = type(values)
    if kind in is_in_memory or kind in (Frame, Stream, Dataset, View):
        return values
    if isinstance(values, np.ndarray):
        if hasattr(kind, "unmasked"):  # astropy's Masked
            return with_missing(np.asarray(values.unmasked), values.mask)  # type: ignore[attr-defined]
        return values if is_masked(values) else np.asarray(values)
    if isinstance(values, list | tuple):
        if values and not isinstance(values[0], list | tuple) and is_array(values[0]):
            return joined(np.stack, map(in_memory, values))
        return np.asarray(values)
    if is_lazy(values):
        return opened(values.compute())
    if (pandas := sys.modules.get("pandas")) is not None:
        if isinstance(values, pandas.DataFrame):
            return Frame(in_memory(column) for _, column in values.items())
        if isinstance(values, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
            return _opened_pandas_column(values)
    if is_arrow(values):
        return _opened_arrow(values)
    if hasattr(values, "__dlpack_device__") and not hasattr(values, "chunks"):
        if kind.__module__.partition(".")[0] in ("torch", "cupy", "jaxlib"):
            is_in_memory.add(kind)
        return values
    if isinstance(values, Iterator | Set | MappingView):
        raise TypeError(
            f"a {type(values).__name__} is no array; make one with numpy.fromiter, or give its"
            " pieces to Histogram.fill one by one"
        )
    return Dataset(values) if is_dataset(values) else np.asanyarray(values)


def in_memory(values: Any) -> Any:
    """One array, masked or not. This reads all of a stream or a dataset."""
    values = opened(values)
    if isinstance(values, Stream):
        runs = list(map(in_memory, values.runs()))
        return runs[1] if len(runs) == 2 else concatenated(runs)
    if isinstance(values, Dataset):
        return values[(slice(None),) * len(values.shape)]
    return values.stacked() if isinstance(values, Frame) else values


def is_array(values: Any) -> bool:
    """As opposed to a number."""
    if hasattr(values, "shape"):
        return len(values.shape) > 0
    return is_arrow(values) or (hasattr(values, "__len__") and not isinstance(values, str | bytes))


def is_arrow(values: Any) -> bool:
    """An array with a NumPy type is not, although xarray's exports a table of its coordinates."""
    exports = hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")
    return exports and not isinstance(getattr(values, "dtype", None), np.dtype)


def is_lazy(values: Any) -> bool:
    """Whether it is a collection of Dask's."""
    return hasattr(type(values), "__dask_graph__") and values.__dask_graph__() is not None


def _opened_pandas_column(column: Any) -> Any:
    if hasattr(column.dtype, "pyarrow_dtype"):
        return _opened_arrow(getattr(column, "array", column).__arrow_array__())
    return of_pandas_column(column)


def _opened_arrow(values: Any) -> Any:
    stream = Stream(values)
    if stream.is_readable:
        return stream
    if not hasattr(values, "__array__"):
        raise TypeError("every column of an Arrow stream must hold integers, floats or the like")
    return np.asarray(values)
