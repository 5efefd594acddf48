"""Arrays that carry a unit, such as those of astropy, Pint and unyt."""

import functools
from typing import Any, NamedTuple

import numpy as np

_DIMENSIONLESS = ""
_BARE_TYPES = {np.ndarray, type(None), int, float}


class Unit(NamedTuple):
    """That of an argument, which its edges and results take too."""

    name: Any = None  # the library's own object, or None for bare numbers
    kind: Any = None  # the type of a result, if NumPy's functions keep the unit for such arrays

    @property
    def of_edges(self) -> Any:
        return _DIMENSIONLESS if self.name is None else self.name

    @property
    def of_differences(self) -> "Unit":
        """That of a deviation, which for Pint's degC is delta_degC."""
        if self.kind is None:
            return self
        return self._replace(name=unit_of(self.attach(1.0) - self.attach(1.0)))

    def times(self, other: "Unit") -> "Unit":
        return self._replace(name=self.name * other.name)

    def attach(self, values: Any) -> Any:
        if self.kind is None:
            return values
        if issubclass(self.kind, np.ndarray):
            return values * self.name
        return self.kind(values, self.name)


NO_UNIT = Unit()


def is_xarray(values: Any) -> bool:
    return isinstance(getattr(values, "dims", None), tuple) and hasattr(values, "transpose")


def _corner(values: Any) -> Any:
    """An empty piece of what xarray wraps, since `.data` would read a whole file."""
    return getattr(values, "variable", values)[(slice(0),) * values.ndim].data


def unit_of(values: Any) -> Any:
    """Or None. A list has that of its first or last element."""
    if type(values) in _BARE_TYPES:
        return None
    if isinstance(values, list | tuple):
        unit = unit_of(values[0]) if values else None
        return unit_of(values[-1]) if unit is None and values else unit
    if is_xarray(values):
        return unit_of(_corner(values))
    if not hasattr(type(values), "to"):
        return None
    return values.unit if hasattr(values, "unit") else getattr(values, "units", None)


def magnitude(quantity: Any) -> Any:
    """The bare numbers. A subclass of NumPy's array is read as it is."""
    return getattr(quantity, "magnitude", quantity)


def expressed_in(unit: Any, values: Any) -> Any:
    """Edges or a range as bare numbers in that unit. Bare numbers are taken to be in it already."""
    if unit_of(values) is None:
        return values
    if isinstance(values, list | tuple):
        return [expressed_in(unit, value) for value in values]
    return np.asarray(magnitude((values.data if is_xarray(values) else values).to(unit)))[()]


def as_parts_of(whole: int, q: Any) -> Any:
    """A quantile, or for a `whole` of 100 a percentile, as bare numbers."""
    return expressed_in("percent" if whole == 100 else _DIMENSIONLESS, q)


def without_unit(values: Any, wanted: Any = None) -> tuple[Any, Unit]:
    """An argument's bare numbers, in the `wanted` unit or else in its own."""
    if isinstance(values, list | tuple):
        return _list_without_unit(values, wanted)
    if is_xarray(values):
        if without_unit(_corner(values))[1].name is None:
            return values, NO_UNIT
        data, unit = without_unit(values.data, wanted)
        return values.copy(deep=False, data=_plain(data)), unit
    is_dasks = hasattr(type(values), "map_blocks")  # Pint's instances lend that of their array
    like = getattr(values, "_meta", values) if is_dasks else values
    if (own := unit_of(like)) is None:
        return values, NO_UNIT
    if like is not values:
        bare = functools.partial(_bare, wanted)
        return values.map_blocks(bare, meta=bare(like)), without_unit(like, wanted)[1]
    keeps = getattr(type(like), "__array_function__", None) is not np.ndarray.__array_function__
    unit = Unit(own if wanted is None else wanted, type(like) if keeps else None)
    return magnitude(values if unit.name == own else values.to(wanted)), unit


def _bare(wanted: Any, values: Any) -> Any:
    return _plain(without_unit(values, wanted)[0])


def _plain(bare: Any) -> Any:
    """Without the subclass that still names the unit."""
    return np.asarray(bare) if isinstance(bare, np.ndarray) and not hasattr(bare, "mask") else bare


def _list_without_unit(values: Any, wanted: Any) -> tuple[Any, Unit]:
    """All take the unit of the first."""
    is_of_numbers = len(values) == 0 or type(values[0]) in (int, float, bool)
    if is_of_numbers or isinstance(values[0], np.generic):
        return values, NO_UNIT
    first = without_unit(values[0], wanted)[1]
    parts = [without_unit(one, first.name) for one in values]
    if any((unit.name is None) != (first.name is None) for _, unit in parts):
        raise TypeError("some arrays of a list have a unit, and others have none")
    return values if first.name is None else [_plain(bare) for bare, _ in parts], first
