"""The one way in for a call's arrays. They are taken together, since names, shapes and streams that
are given twice can be matched only so."""

import functools
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cohist._arguments import in_memory, is_array, is_arrow, is_in_memory, is_lazy, opened
from cohist._arrow import Stream
from cohist._blocks import Blocks
from cohist._datasets import Dataset
from cohist._dimensions import matched, numbered
from cohist._masked import Frame, broadcast, is_masked, with_missing
from cohist._records import Dimensions, Records, gather, split_dimensions
from cohist._units import NO_UNIT, Unit, without_unit
from cohist._views import to_numpy, view_of

Input = Records | Blocks
Shape = tuple[int, ...]

_PLAIN_AXES = type(None), int, slice


class Arguments(NamedTuple):
    """Opened arrays of one shape, as bare numbers. What is missing is masked."""

    columns: list[Any]
    weights: Any
    mask: Any
    axis: Dimensions
    shape: Shape  # in which a size that is unknown is -1 or NaN
    are_points: bool = False  # the first array has a further dimension, which tells columns apart
    sets: Sequence[Any] = ()  # of values, one for each index of their leading dimensions
    leading: Shape = ()
    units: Mapping[int | str, Unit] = {}  # by the column's number, or "weights" or "values"

    def unit(self, argument: int | str) -> Unit:
        is_shared = self.are_points and isinstance(argument, int)
        return self.units.get(0 if is_shared else argument, NO_UNIT)

    def read(self, *values: Any) -> Input:
        """For the engine, with any of the `sets` as a last column."""
        arrays = [*self.columns, *values, self.weights, self.mask]
        for one in arrays:
            if type(one) in (Stream, Dataset):
                return Blocks(arrays, self.shape, self.axis, self.are_points)
        return gather(arrays, self.axis, self.are_points)

    def whole_columns(self) -> list[Any]:
        if not self.are_points:
            return [in_memory(one) for one in self.columns]
        points = self.columns[0]
        return list(points if isinstance(points, Frame) else _on_host(in_memory(points)).T)

    def unmasked(self, *values: Any) -> list[Any]:
        """The columns, values and weights with their units, for NumPy or SciPy. Those know no
        masks, so they get only what the masks leave."""
        given = [*self.columns, *values, self.weights, self.mask]
        if Stream in map(type, given):  # one that is given twice is read once
            read = {id(one): in_memory(one) for one in {id(one): one for one in given}.values()}
            columns, *others = (
                [read[id(one)] for one in self.columns],
                read[id(self.weights)],
                read[id(self.mask)],
            )
            whole = self._replace(columns=columns, weights=others[0], mask=others[1])
            return whole.unmasked(*(read[id(one)] for one in values))
        columns = self.whole_columns()
        arrays = [_on_host(one) for one in (*columns, *values, self.weights)]
        masks = [~np.ma.getmaskarray(one) for one in arrays if is_masked(one) and one.mask.any()]
        if self.mask is not None:
            masks.append(np.ma.filled(_on_host(self.mask), 0) != 0)
        if masks and self.axis is not None:
            raise TypeError("NumPy takes this call, so a mask cannot go with axis")
        counted = functools.reduce(operator.and_, masks) if masks else ...
        units = [*map(self.unit, [*range(len(columns)), *["values"] * len(values), "weights"])]
        return [
            None if one is None else unit.attach(np.asarray(one)[counted])
            for one, unit in zip(arrays, units, strict=True)
        ]


def enter(
    columns: Sequence[Any],
    weights: Any = None,
    mask: Any = None,
    axis: Dimensions = None,
    *,
    values: Any = None,
    may_be_points: bool = False,
    units: Mapping[Any, Any] | None = None,
    weighs_axis: bool = False,
    keeps_leading: bool = False,
    open_one: Callable[[Any], Any] = opened,
) -> Arguments:
    """
    Args:
        values: they have the columns' shape, after any leading dimensions.
        may_be_points: there is one array, whose last dimension has the columns if it has several.
        units: those to convert to, by the keys of `Arguments.units`.
        weighs_axis: the weights may have only the dimensions of `axis`, as for `numpy.quantile`.
        keeps_leading: those dimensions of the values are a batch, and there is one set.
    """
    arrays = [*columns, weights, mask, values]
    if (
        open_one is opened
        and not may_be_points
        and type(axis) in _PLAIN_AXES
        and _are_plain(arrays)
    ):
        sets = [] if values is None else [values]
        fields: Any = columns, weights, mask, axis, columns[0].shape, False, sets, (), {}
        return tuple.__new__(Arguments, fields)
    found: dict[int | str, Unit] = {}
    names: tuple[Any, ...] = ()
    if open_one is not opened or not is_in_memory.issuperset(map(type, arrays)):
        for at, key in enumerate([*range(len(columns)), "weights", "mask", "values"]):
            arrays[at], found[key] = without_unit(arrays[at], (units or {}).get(key))
        has_points = may_be_points and len(getattr(columns[0], "shape", ())) > 1
        arrays, names = matched(arrays[:-3], arrays[-3:], has_points, keeps_leading)
        # A stream that is given twice must be opened once, or each would get half of the batches.
        distinct = {id(one): one for one in arrays if one is not None}
        distinct = {key: open_one(one) for key, one in distinct.items()}
        arrays = [distinct.get(id(one)) for one in arrays]
    if any(one is None for one in arrays[: len(columns)]):
        raise TypeError("None is no array")
    if axis is not None and type(axis) is not int:
        axis = numbered(axis, names)
    *columns, weights, mask, values = arrays

    shape = _shape_of(columns[0])
    are_points = may_be_points and len(shape) > 1
    if are_points and len(shape) > 2 and axis is None:
        raise ValueError(f"the sample must have the shape (N, D), not {shape}")
    if are_points and shape[-1] == 0:
        raise ValueError("the sample has no coordinates")
    shape = shape[:-1] if are_points else shape
    lead = values if keeps_leading else columns[0]
    sets = [] if values is None else [values]
    leading: Shape = ()
    if keeps_leading:
        if values is None:
            raise TypeError("None is no array")
        if type(values) is Frame and len(shape) == 1:  # whose columns are the channels
            sets = [values := values.stacked().T]
        columns, axis, shape = _along_leading(columns, values, shape)
    elif values is not None:
        sets, leading = _sets_of(values, len(shape))
    for one in (*columns[1:], *sets[:1]):
        if (known := _common(shape, _shape_of(one))) is None:
            raise ValueError(f"the arrays differ in shape: {shape} and {_shape_of(one)}")
        shape = known
    if weights is not None:
        if weighs_axis and axis is not None:
            weights = _along_axis(weights, axis, shape)
        weights, shape = _spread("weights", weights, shape, lead)
    if mask is not None:
        mask, shape = _spread("mask", mask, shape, lead)
    if len(sets) > 1:  # each takes passes of its own
        columns = [in_memory(one) if type(one) is Stream else one for one in columns]
        weights, mask = (in_memory(one) if type(one) is Stream else one for one in (weights, mask))
    return Arguments(columns, weights, mask, axis, shape, are_points, sets, leading, found)


def enter_sample(sample: Any, *others: Any, **options: Any) -> Arguments:
    """For the sample of `numpy.histogramdd`: a list of columns, or one array."""
    if type(sample) is list and sample and type(sample[0]) is np.ndarray and sample[0].ndim > 0:
        return enter(sample, *others, **options)
    is_list = not hasattr(sample, "shape") and not is_arrow(sample)
    if is_list and is_array(sample) and len(sample) > 0 and is_array(sample[0]):
        return enter(list(sample), *others, **options)
    points = sample if not is_list or is_array(sample) else [sample]
    return enter([points], *others, may_be_points=True, **options)


def _are_plain(arrays: list[Any]) -> bool:
    """Whether they are NumPy's own and of one shape, as in most small calls."""
    if (first := arrays[0]) is None:
        return False
    for one in arrays:  # noqa: SIM110, since all() takes three times as long
        if one is not None and (type(one) is not np.ndarray or one.shape != first.shape):
            return False
    return True


def _on_host(values: Any) -> Any:
    values = in_memory(values)
    values = values if values is None or isinstance(values, np.ndarray) else to_numpy(values)
    is_of_objects = values is not None and values.dtype.kind == "O"
    return with_missing(values, np.equal(values, np.array(None))) if is_of_objects else values


def _shape_of(values: Any) -> Shape:
    return tuple(values.shape if hasattr(values, "shape") else view_of(values).shape)


def _common(one: Shape, other: Shape) -> Shape | None:
    """The shape that both have, with what either knows of it."""
    if one == other:
        return one
    pairs = list(zip(one, other, strict=False))
    if len(one) != len(other) or any(a >= 0 and b >= 0 and a != b for a, b in pairs):
        return None
    return tuple(a if a >= 0 else b for a, b in pairs)


def _sets_of(values: Any, rank: int) -> tuple[list[Any], Shape]:
    shape = _shape_of(values)
    if len(shape) <= rank:
        return [values], ()
    values = values if is_lazy(values) else in_memory(values)
    leading = _shape_of(values)[: len(shape) - rank]
    return [values[index] for index in np.ndindex(leading)], leading


def _along_leading(
    columns: list[Any], values: Any, shape: Shape
) -> tuple[list[Any], Dimensions, Shape]:
    whole = _shape_of(values)
    if (extra := len(whole) - len(shape)) <= 0:
        return columns, None, shape
    if _common(shape, whole[extra:]) is None:
        raise ValueError(
            f"the shape of the values, {whole}, must end with that of the labels, {shape}; move any"
            " channels to the front, as numpy.moveaxis does"
        )
    return [_spread("labels", one, whole, values)[0] for one in columns], slice(extra, None), whole


def _along_axis(weights: Any, axis: Dimensions, shape: Shape) -> Any:
    own = _shape_of(weights)
    counted = split_dimensions(axis, len(shape))[1]
    given = np.atleast_1d(np.asarray(axis)) % len(shape)
    if own == shape or own != tuple(shape[at] for at in given):
        return weights
    weights = weights if is_lazy(weights) else in_memory(weights)
    if len(own) > 1:
        weights = np.transpose(weights, np.argsort(given).tolist())
    return weights.reshape(tuple(size if at in counted else 1 for at, size in enumerate(shape)))


def _spread(name: str, values: Any, shape: Shape, lead: Any) -> tuple[Any, Shape]:
    """Broadcasts without a copy, in the chunks of `lead` if it is lazy. The array may instead show
    the length of a stream."""
    own = _shape_of(values)
    if (known := _common(shape, own)) is not None:
        return values, known
    if type(values) is Stream:
        return _spread(name, in_memory(values), shape, lead)
    sizes = zip(reversed(own), reversed(shape), strict=False)
    if len(own) > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"the {name} of the shape {own} cannot be broadcast to the data's {shape}")
    if is_lazy(values):
        if not all(size >= 0 for size in shape):
            raise ValueError(
                f"broadcasting the {name} needs known sizes; call compute_chunk_sizes()"
            )
        lazy = sys.modules["dask.array"]
        chunks = lead.chunks[len(shape) - len(own) :]
        values = values.rechunk(
            [1 if size == 1 else cut for size, cut in zip(own, chunks, strict=True)]
        )
        parts: Any = lazy.ma.getdata(values), lazy.ma.getmaskarray(values)
        parts = tuple(lazy.broadcast_to(one, shape, lead.chunks) for one in parts)
        return lazy.ma.masked_array(*parts), shape
    values = in_memory(values)
    if name == "mask":
        values = (values.filled(0) if is_masked(values) else values) != 0
    longest = tuple(size if size >= 0 else 2**48 for size in shape)
    if not isinstance(values, np.ndarray):
        return view_of(values).broadcast_to(longest), shape
    return broadcast(values, longest), shape
