"""A call's input, from the caller's own objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cohist._arguments import is_array, is_arrow, is_in_memory, opened
from cohist._arrow import Stream
from cohist._blocks import Blocks
from cohist._datasets import Dataset
from cohist._records import Dimensions, Records, gather
from cohist._views import view_of

Input = Records | Blocks


def input_of(
    arrays: Sequence[Any], weights: Any, mask: Any, axis: Dimensions, are_points: bool = False
) -> Input:
    """For `are_points`, see `gather`."""
    if is_in_memory.issuperset(map(type, (*arrays, weights, mask))):
        return gather(arrays, weights, mask, axis, are_points)
    # A stream that is given twice must be opened once, or each would get half of the batches.
    distinct = {id(one): one for one in (*arrays, weights, mask)}
    distinct = {key: opened(one) for key, one in distinct.items()}
    arguments = [distinct[id(one)] for one in (*arrays, weights, mask)]
    if any(type(one) in (Stream, Dataset) for one in arguments):
        return Blocks(arguments, axis, are_points)
    return gather(arguments[:-2], arguments[-2], arguments[-1], axis, are_points)


def coordinates_of(sample: Any, allows_batch: bool) -> tuple[list[Any], bool]:
    """The arrays of `numpy.histogramdd`'s sample, and whether there is one array of points."""
    is_list = not hasattr(sample, "shape") and not is_arrow(sample)
    if is_list and is_array(sample) and len(sample) > 0 and is_array(sample[0]):
        return list(sample), False
    points = opened(np.atleast_1d(sample) if is_list else sample)
    shape = points.shape if hasattr(points, "shape") else view_of(points).shape
    if len(shape) > 2 and not allows_batch:
        raise ValueError(f"the sample must have the shape (N, D), not {tuple(shape)}")
    return [points], len(shape) > 1
