"""Arrays with missing elements. Those of every library become NumPy's masked arrays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


class Frame(list[Any]):
    """The columns of a table, each with its own type."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self[0]) if self else 0, len(self)

    def stacked(self) -> Any:
        """A copy with the shape (rows, columns), in NumPy's common type."""
        return joined(np.stack, self).T if self else np.empty((0, 0))


def is_masked(values: Any) -> bool:
    # Naming numpy.ma would import it.
    return hasattr(values, "_mask") and isinstance(values, np.ma.MaskedArray)


def with_missing(values: Any, missing: Any) -> Any:
    """Copies no values. Any mask that they have stays."""
    return values if missing is None else np.ma.MaskedArray(values, missing)


def broadcast(values: Any, shape: tuple[int, ...]) -> Any:
    """Unlike NumPy's, it keeps a mask."""
    missing = np.broadcast_to(values.mask, shape) if is_masked(values) else None
    return with_missing(np.broadcast_to(values, shape), missing)


def joined(join: Any, arrays: Iterable[Any]) -> Any:
    """`join` is numpy.stack or numpy.concatenate."""
    parts = list(arrays)
    values = join([np.asarray(part) for part in parts])
    if not any(map(is_masked, parts)):
        return values
    return with_missing(values, join([np.ma.getmaskarray(part) for part in parts]))


def concatenated(parts: Sequence[Any]) -> Any:
    """Arrays or Frames, or None if they are that."""
    if isinstance(parts[0], Frame):
        return Frame(map(concatenated, zip(*parts, strict=True)))
    return None if parts[0] is None else joined(np.concatenate, parts)


def of_pandas_column(column: Any) -> Any:
    """A Series, an Index or an extension array. NumPy would turn its nulls into NaN, and so its
    integers into doubles."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind not in "mMO":
        return np.asarray(column)
    array = getattr(column, "array", column)
    if getattr(array, "tz", None) is not None:  # UTC, as in Arrow; NumPy would make objects
        array = array.tz_convert(None)
    missing = np.asarray(array.isna())
    if not missing.any():
        return np.asarray(array)
    if missing.all():
        return with_missing(np.zeros(len(array), np.asarray(array[:0]).dtype), missing)
    return with_missing(np.asarray(array.fillna(array[int(missing.argmin())])), missing)
