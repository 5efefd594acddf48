"""Hands to NumPy what the engine cannot hold, such as objects, long doubles and complex weights."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from cohist._arguments import in_memory, opened
from cohist._input import coordinates_of
from cohist._masked import Frame, is_masked
from cohist._records import AxisLike
from cohist._units import with_unit_of
from cohist._views import is_for_numpy, to_numpy


def check(cause: TypeError, axis: AxisLike) -> None:
    """Raises unless NumPy can take the call over."""
    if not is_for_numpy(cause):
        raise cause
    if axis is not None:
        raise TypeError(f"{cause}, and NumPy has no axis=") from None


def unmasked(arguments: Sequence[Any], mask: Any) -> list[Any]:
    """NumPy knows no masks, so it gets only what they leave. The last argument is the weights."""
    arrays = [in_memory(one) for one in arguments]
    masks = [~np.ma.getmaskarray(one) for one in arrays if is_masked(one)]
    if mask is not None:
        mask = in_memory(mask)
        masks.append((mask.filled(0) if is_masked(mask) else to_numpy(mask)) != 0)
    if masks:
        counted = np.broadcast_to(functools.reduce(operator.and_, masks), np.shape(arrays[0]))
        arrays = [None if one is None else np.asarray(one)[counted] for one in arrays]
    return [with_unit_of(like, one) for like, one in zip(arguments, arrays, strict=True)]


def coordinates(sample: Any) -> list[Any]:
    """Those of `numpy.histogramdd`'s sample."""
    arrays, are_points = coordinates_of(sample, allows_batch=False)
    if not are_points:
        return arrays
    points = opened(arrays[0])
    columns = points if isinstance(points, Frame) else in_memory(points).T
    return [with_unit_of(sample, column) for column in columns]
