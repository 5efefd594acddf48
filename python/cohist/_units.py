"""Arrays that carry a unit, such as those of astropy, Pint and unyt."""

from typing import Any

import numpy as np

DIMENSIONLESS = ""

_BARE_TYPES = {np.ndarray, type(None), int, float}


def unit_of(values: Any) -> Any:
    """Or None. A list has that of its first or last element."""
    if type(values) in _BARE_TYPES:
        return None
    if isinstance(values, list | tuple):
        unit = unit_of(values[0]) if values else None
        return unit_of(values[-1]) if unit is None and values else unit
    if not hasattr(type(values), "to"):
        return None
    return values.unit if hasattr(values, "unit") else getattr(values, "units", None)


def unit_or_dimensionless(values: Any) -> Any:
    unit = unit_of(values)
    return DIMENSIONLESS if unit is None else unit


def magnitude(quantity: Any) -> Any:
    """The bare numbers. A subclass of NumPy's array is read as it is."""
    return getattr(quantity, "magnitude", quantity)


def expressed_in(unit: Any, values: Any) -> Any:
    """Edges or a range as bare numbers in that unit. Bare numbers are taken to be in it already."""
    if unit_of(values) is None:
        return values
    if isinstance(values, list | tuple):
        return [expressed_in(unit, value) for value in values]
    return np.asarray(magnitude(values.to(unit)))[()]


def with_unit_of(like: Any, values: Any) -> Any:
    """Gives a result the unit of an argument, if NumPy's functions do so for its type."""
    unit = unit_of(like)
    if (
        unit is None
        or not hasattr(like, "dtype")
        or type(like).__array_function__ is np.ndarray.__array_function__
    ):
        return values
    return values * unit if isinstance(like, np.ndarray) else type(like)(values, unit)
