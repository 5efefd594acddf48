"""Matches arrays that name their dimensions or label their elements."""

import sys
from typing import Any

from cohist._arguments import in_memory
from cohist._datasets import dimension_names
from cohist._masked import broadcast
from cohist._units import is_xarray

Sizes = dict[Any, int]

_ITEM = "item of "  # begins the name of a list's own dimension


def names_of(values: Any) -> tuple[Any, ...]:
    return values.dims if is_xarray(values) else dimension_names(values)


def _sizes_of(values: Any) -> Sizes:
    names = names_of(values)
    return dict(zip(names, values.shape, strict=True)) if names else {}


def matched(
    columns: list[Any], others: list[Any], are_points: bool, keeps_leading: bool = False
) -> tuple[list[Any], tuple[Any, ...]]:
    """All arrays with the dimensions of the columns and the values in one order, and the names of
    those. The last of `others` is the values, and a list of them keeps its dimension first. With
    `keeps_leading`, so are all that the columns lack."""
    _check_indexes(columns, others, are_points)
    columns, others = ([_stacked(one) for one in own] for own in (columns, others))
    *beside, values = others
    each = [*map(_sizes_of, columns)]
    if not any(each):
        return columns + others, ()
    _check_labels(columns + others)
    coordinate = dict([each[0].popitem()]) if are_points else {}
    own = {name: size for name, size in _sizes_of(values).items() if _ITEM not in str(name)}
    if own and all(own.keys().isdisjoint(one) for one in each):
        raise ValueError(f"the sample has none of the dimensions of the values, {tuple(own)}")
    sizes: Sizes = {}
    for one in sorted([*each, own], key=len, reverse=True):
        sizes |= one
    shared = {name: sizes[name] for name in sizes if any(name in one for one in each)}
    if keeps_leading:
        sizes = {name: sizes[name] for name in sizes if name not in shared} | shared
    for one in beside:
        if foreign := [name for name in names_of(one) if name not in sizes]:
            raise ValueError(
                f"the weights or the mask have the dimension {foreign[0]!r}, but the data has only"
                f" {tuple(sizes)}"
            )
    arrays = [_laid_along(one, shared if keeps_leading else sizes | coordinate) for one in columns]
    return arrays + [_laid_along(one, sizes) for one in others], tuple(sizes)


def numbered(axis: Any, names: tuple[Any, ...]) -> Any:
    """`axis=` with numbers in place of any names."""
    if isinstance(axis, list | tuple):
        return tuple(numbered(one, names) for one in axis)
    if not isinstance(axis, str):
        return axis
    if axis not in names:
        raise ValueError(f"the data has no dimension {axis!r}; its named ones are {names}")
    return names.index(axis)


def _stacked(values: Any) -> Any:
    """A list of such arrays is one with a further dimension."""
    if not isinstance(values, list | tuple) or not values or not is_xarray(values[0]):
        return values
    if not all(map(is_xarray, values)):
        return values
    parts = matched(list(values), [None], are_points=False)[0][:-1]
    variables = [getattr(one, "variable", one) for one in parts]
    stack = type(variables[0]).concat(variables, f"{_ITEM}{len(parts)} in {variables[0].ndim}")
    whole: Any = next((one for one in values if one.dims == variables[0].dims), None)
    return type(whole)(stack, whole.coords) if hasattr(whole, "coords") else stack


def _laid_along(values: Any, sizes: Sizes) -> Any:
    own = _sizes_of(values)
    wanted = {name: size for name, size in own.items() if name not in sizes} | sizes
    if not own or list(own) == list(wanted):
        return values
    if is_xarray(values):
        return getattr(values, "variable", values).set_dims(wanted)
    turned = in_memory(values).transpose([list(own).index(name) for name in wanted if name in own])
    return broadcast(turned.reshape([own.get(name, 1) for name in wanted]), (*wanted.values(),))


def _check_labels(arrays: list[Any]) -> None:
    """Elements are matched by position, which is wrong if the coordinates differ."""
    sizes: Sizes = {}
    labels: dict[Any, Any] = {}
    for array in arrays:
        indexes = getattr(array, "indexes", {}) if is_xarray(array) else {}
        for name, size in _sizes_of(array).items():
            is_alike = sizes.setdefault(name, size) == size and (
                name not in indexes or labels.setdefault(name, indexes[name]).equals(indexes[name])
            )
            if not is_alike:
                raise ValueError(
                    f"the arrays differ in the coordinates of the dimension {name!r}; align them"
                    " first, as xarray.align does"
                )


def _check_indexes(columns: list[Any], others: list[Any], are_points: bool) -> None:
    """The same for pandas, whose axes meet from the last on, as in broadcasting."""
    if (pandas := sys.modules.get("pandas")) is None:
        return
    values = others[-1]
    are_sets = isinstance(values, list | tuple) and values and hasattr(values[0], "axes")
    labels: dict[tuple[int, int], Any] = {}
    for at, array in enumerate([*columns, *others, *(values if are_sets else ())]):
        if not isinstance(array, (pandas.Series, pandas.DataFrame)):
            continue
        axes = array.axes[:1] if are_points and at == 0 else array.axes
        for place, index in enumerate(reversed(axes)):
            if not labels.setdefault((place, len(index)), index).equals(index):
                raise ValueError(
                    "the arrays differ in their pandas index; align them first, or match them by"
                    " position with .to_numpy()"
                )
