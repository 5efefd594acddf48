"""Columns, weights and masks in memory, ordered for `axis=`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from cohist._masked import Frame, is_masked
from cohist._views import View, view_of

AxisLike = int | str | Sequence[int | str] | None

# Within the package a slice may name the dimensions too.
Dimensions = AxisLike | slice

# What all blocks of an input have in common: the types of the columns, that of any weights, and the
# shape of the batch. The last is the number of records in several blocks, if it is known.
Form = tuple[list[int], int | None, tuple[int, ...], int | None]


class Records(NamedTuple):
    """The compiled module reads these fields. The batch's dimensions come first."""

    columns: list[View]
    weights: View | None
    keep: list[View]
    skip: list[View]
    batch: tuple[int, ...]
    first_columns_masks: int = 0  # among `skip`

    @property
    def shape(self) -> tuple[int, ...]:
        return self.columns[0].shape

    @property
    def size(self) -> int:
        return math.prod(self.columns[0].shape)

    @property
    def views(self) -> list[View]:
        return [*self.columns, *self.keep, *self.skip, *([self.weights] if self.weights else [])]

    def unbatched(self) -> "Records":
        return self._replace(batch=())

    @property
    def form(self) -> Form:
        columns, weights = self.columns, self.weights
        types = [columns[0].type] if len(columns) == 1 else [column.type for column in columns]
        return types, weights and weights.type, self.batch, None


def gather(arrays: Sequence[Any], axis: Dimensions, are_points: bool = False) -> Records:
    """`arrays` are the columns, the weights or None, and the mask or None, all in memory. With
    `are_points`, the first has a further dimension, which tells its columns apart."""
    weights, mask = arrays[-2:]
    skip: list[View] = []
    columns = _coordinates(arrays[0], skip) if are_points else []
    for one in arrays[are_points:-2]:
        columns.append(_view(one, skip))
    weighing = None if weights is None else _view(weights, skip)
    own_masks = int(bool(skip) and is_masked(arrays[0]) and arrays[0].mask is not np.ma.nomask)
    keep = []
    if mask is not None:
        view = _view(mask, skip)
        keep = [view if view.itemsize == 1 else view_of(view.source != 0)]
    if axis is None:
        return tuple.__new__(Records, (columns, weighing, keep, skip, (), own_masks))

    shape = columns[0].shape
    kept, counted = split_dimensions(axis, len(shape))
    order, batch = kept + counted, tuple([shape[index] for index in kept])
    if not kept or not counted or kept[-1] < counted[0]:
        return Records(columns, weighing, keep, skip, batch, own_masks)
    return Records(
        [column.transposed(order) for column in columns],
        weighing and weighing.transposed(order),
        [view.transposed(order) for view in keep],
        [view.transposed(order) for view in skip],
        batch,
        own_masks,
    )


def split_dimensions(axis: Dimensions, rank: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those that make the batch, and those that are counted over."""
    if type(axis) is int and -rank <= axis < rank:
        return (*range(axis % rank), *range(axis % rank + 1, rank)), (axis % rank,)
    if axis is None or isinstance(axis, slice):
        axis = range(rank)[axis or slice(None)]
    counted = normalize_axis_tuple(cast(Any, axis), rank)
    return tuple(index for index in range(rank) if index not in counted), tuple(sorted(counted))


def _view(values: Any, skip: list[View]) -> View:
    """Adds the array's own mask to `skip`."""
    if type(values) is not np.ndarray:
        values = values.stacked() if isinstance(values, Frame) else values
        if is_masked(values) and values.mask is not np.ma.nomask:
            skip.append(view_of(values.mask))
    return view_of(values)


def _coordinates(points: Any, skip: list[View]) -> list[View]:
    if isinstance(points, Frame):
        return [_view(column, skip) for column in points]
    masks: list[View] = []
    view = _view(points, masks)
    indices = range(view.shape[-1])
    skip += [mask.along_last(index) for mask in masks for index in indices]
    return [view.along_last(index) for index in indices]
