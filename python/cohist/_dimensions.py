"""Matches arrays that name their dimensions, as xarray's do."""

from typing import Any


def names_of(values: Any) -> tuple[Any, ...] | None:
    names = getattr(values, "dims", None)
    return names if isinstance(names, tuple) and hasattr(values, "transpose") else None


def matched(
    columns: list[Any], others: list[Any], are_points: bool
) -> tuple[list[Any], tuple[Any, ...]]:
    """All arrays with the dimensions of the columns in one order, and the names of those. The last
    of `others` is the values, whose further dimensions come first."""
    columns, others = ([_stacked(one) for one in own] for own in (columns, others))
    sizes: dict[Any, int] = {}
    for column in sorted(filter(names_of, columns), key=lambda one: -len(one.dims)):
        sizes = sizes | dict(zip(column.dims, column.shape, strict=True))
    if not sizes:
        return columns + others, ()
    _check_labels([one for one in columns + others if names_of(one)])
    if are_points:
        sizes.popitem()
    *beside, values = others
    for one in beside:
        if foreign := [name for name in names_of(one) or () if name not in sizes]:
            raise ValueError(
                f"the weights or the mask have the dimension {foreign[0]!r}, but the data has only"
                f" {tuple(sizes)}"
            )
    arrays = [one if are_points else _laid_along(one, sizes) for one in columns]
    return arrays + [_laid_along(one, sizes) for one in (*beside, values)], tuple(sizes)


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
    if not isinstance(values, list | tuple) or not values or not names_of(values[0]):
        return values
    if not all(map(names_of, values)):
        return values
    parts = matched(list(values), [None], are_points=False)[0][:-1]
    variables = [getattr(one, "variable", one) for one in parts]
    stack = type(variables[0]).concat(variables, f"item of {len(parts)} in {variables[0].ndim}")
    whole: Any = next((one for one in values if one.dims == variables[0].dims), None)
    return type(whole)(stack, whole.coords) if hasattr(whole, "coords") else stack


def _laid_along(values: Any, sizes: dict[Any, int]) -> Any:
    own = names_of(values)
    if own is None or own == tuple(sizes):
        return values
    further = {name: size for name, size in values.sizes.items() if name not in sizes}
    return getattr(values, "variable", values).set_dims(further | sizes)


def _check_labels(arrays: list[Any]) -> None:
    """Elements are matched by position, which is wrong if the coordinates differ."""
    sizes: dict[Any, int] = {}
    labels: dict[Any, Any] = {}
    for array in arrays:
        indexes = getattr(array, "indexes", {})
        for name, size in zip(array.dims, array.shape, strict=True):
            is_alike = sizes.setdefault(name, size) == size and (
                name not in indexes or labels.setdefault(name, indexes[name]).equals(indexes[name])
            )
            if not is_alike:
                raise ValueError(
                    f"the arrays differ in the coordinates of the dimension {name!r}; align them"
                    " first, as xarray.align does"
                )
