"""Columns, weights and masks, checked against each other and ordered for `axis=`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from cohist._sums import Weights, weights_for
from cohist._views import View, view_of

AxisLike = int | Sequence[int] | None


class Records(NamedTuple):
    """The first four fields are read by the compiled module. The batch's dimensions come first."""

    columns: list[View]
    weights: View | None
    keep: list[View]
    skip: list[View]
    batch: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.columns[0].shape)

    @property
    def weights_kind(self) -> Weights:
        return Weights.NONE if self.weights is None else weights_for(self.weights.dtype)


def mask_of(values: Any) -> list[View]:
    """That of a NumPy masked array, or none."""
    # Naming numpy.ma would import it.
    if type(values) is np.ndarray or not hasattr(values, "_mask"):
        return []
    if not isinstance(values, np.ma.MaskedArray) or values.mask is np.ma.nomask:
        return []
    return [view_of(values.mask)]


def columns_of(sample: Any, allows_batch: bool) -> tuple[list[View], list[View]]:
    """The columns of `numpy.histogramdd`'s sample, and their masks."""
    if not hasattr(sample, "shape"):
        if hasattr(sample, "__len__") and len(sample) > 0 and np.ndim(sample[0]) > 0:
            return [view_of(one) for one in sample], [m for one in sample for m in mask_of(one)]
        sample = np.atleast_1d(sample)
    points, masks = view_of(sample), mask_of(sample)
    if len(points.shape) < 2:
        return [points], masks
    if len(points.shape) > 2 and not allows_batch:
        raise ValueError(f"the sample must have the shape (N, D), not {points.shape}")
    indices = range(points.shape[-1])
    return (
        [points.along_last(index) for index in indices],
        [mask.along_last(index) for mask in masks for index in indices],
    )


def gather(
    columns: list[View], skip: list[View], weights: Any, mask: Any, axis: AxisLike
) -> Records:
    if not columns:
        raise ValueError("the sample has no coordinates")
    shape = columns[0].shape
    for column in columns[1:]:
        if column.shape != shape:
            raise ValueError(f"the coordinates differ in shape: {shape} and {column.shape}")
    weighing = None
    if weights is not None:
        weighing = view_of(weights)
        if weighing.shape != shape:
            raise ValueError(f"the weights have the shape {weighing.shape}, but the data {shape}")
        skip = skip + mask_of(weights)
    keep = []
    if mask is not None:
        keep = [_byte_mask(mask).broadcast_to(shape)]
        skip = skip + [own.broadcast_to(shape) for own in mask_of(mask)]
    if axis is None:
        return Records(columns, weighing, keep, skip, ())

    kept, counted = split_dimensions(axis, len(shape))
    order = kept + counted
    return Records(
        [column.transposed(order) for column in columns],
        weighing and weighing.transposed(order),
        [view.transposed(order) for view in keep],
        [view.transposed(order) for view in skip],
        tuple(shape[index] for index in kept),
    )


def split_dimensions(axis: AxisLike, rank: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those that make the batch, and those that are counted over."""
    counted = range(rank) if axis is None else normalize_axis_tuple(axis, rank)
    return tuple(index for index in range(rank) if index not in counted), tuple(sorted(counted))


def _byte_mask(mask: Any) -> View:
    view = view_of(mask)
    return view if view.itemsize == 1 else view_of(view.source != 0)
