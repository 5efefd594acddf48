import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cohist import _core


def pinned_empty(
    shape: int | Sequence[int], dtype: DTypeLike = float, *, device: int = 0
) -> NDArray[Any]:
    """Like `numpy.empty`, in memory that a GPU reads in place. Without a GPU it is ordinary memory.

    This makes a CUDA context on `device`. Every GPU can read the array.
    """
    sizes = tuple(map(operator.index, np.atleast_1d(np.asarray(shape, object))))
    dtype = np.dtype(dtype)
    if dtype.hasobject:
        raise TypeError("Python objects cannot be kept in pinned memory")
    size = math.prod(sizes) * dtype.itemsize
    if min(sizes, default=0) < 0 or size >= 2**63:
        raise ValueError(f"no array has the shape {sizes}")
    return np.ndarray(sizes, dtype, _core.pinned_bytes(max(size, 1), device))
