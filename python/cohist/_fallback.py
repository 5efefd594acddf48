"""Hands to NumPy what the engine cannot hold, such as objects, long doubles and complex weights."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from cohist._records import AxisLike
from cohist._views import is_for_numpy, to_numpy


def unmasked(cause: TypeError, arrays: Sequence[Any], mask: Any, axis: AxisLike) -> list[Any]:
    """NumPy knows no masks, so it gets only what they leave. The last array is the weights."""
    if not is_for_numpy(cause):
        raise cause
    if axis is not None:
        raise TypeError(f"{cause}, and NumPy has no axis=") from None
    masks = [~np.ma.getmaskarray(one) for one in arrays if np.ma.isMaskedArray(one)]
    if mask is not None:
        masks.append(np.ma.filled(mask if np.ma.isMaskedArray(mask) else to_numpy(mask), 0) != 0)
    if not masks:
        return list(arrays)
    counted = np.broadcast_to(functools.reduce(operator.and_, masks), np.shape(arrays[0]))
    return [None if one is None else np.asarray(one)[counted] for one in arrays]


def coordinates(sample: Any) -> list[Any]:
    """Those of `numpy.histogramdd`'s sample."""
    if len(getattr(sample, "shape", ())) == 2:
        return list(np.asanyarray(sample).T)
    return list(sample) if np.ndim(sample) == 2 else [sample]
