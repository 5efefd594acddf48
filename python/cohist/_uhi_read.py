"""Reads UHI's JSON format. The command has a reader of its own, and
tests/python/test_uhi_readers.py holds the two to the same answers."""

import json
import os
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cohist._axis import Axis
from cohist._saved import Saved
from cohist._sums import TALLY_SLOTS, Sums, Weights, add_exactly
from cohist._uhi_write import FORMAT, PLANE_KEYS, PLANE_SUFFIXES, WEIGHT_NAMES, Json, axis_suffix

Kind = TypeVar("Kind")
Flows = list[tuple[int, int]]  # for each dimension, its bins below and above the axis: 0 or 1

_COUNT = np.dtype("u8")
_MISMATCH = "it is damaged: its counts do not match its bins"


def load(path: str | os.PathLike[str]) -> Saved:
    return _parse(Path(path).read_bytes(), os.fspath(path))


def of_other_library(histogram: Any) -> Saved:
    """By way of JSON, so that it is read exactly as its file would be."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else None

    document = histogram._to_uhi_()
    if document["storage"]["type"] == "int" and np.any(np.less(document["storage"]["values"], 0)):
        document = document | {"writer_info": {"cohist": {"weights": "i64"}}}  # they are no counts
    return _parse(json.dumps(document, default=plain), "the histogram")


def _parse(content: bytes | str, name: str) -> Saved:
    try:
        return _saved_in(json.loads(content))
    except (LookupError, TypeError, AttributeError, RecursionError, json.JSONDecodeError) as error:
        raise ValueError(f"{name}: it is damaged, or is no UHI histogram ({error!r})") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None


def _field(parent: Any, key: str, kind: type[Kind], default: Kind | None = None) -> Kind:
    """Of exactly that JSON type, so that `true` is no number. With no default it must be there."""
    if type(parent) is not dict:
        raise TypeError(f"what should hold {key} is no object")
    value = parent[key] if default is None else parent.get(key, default)
    if type(value) is not kind:
        raise TypeError(f"{key} is no {kind.__name__}")
    return value


def _number(value: Any) -> float:
    """JSON has no number for NaN or infinity, so any number may be given as text."""
    if type(value) is str:
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if type(value) not in (int, float):
        raise TypeError(f"{value!r} is no number")
    return cast(float, value)


def _array_of(nested: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """By way of Python's numbers, so that none is rounded."""
    given = np.array(nested, object)
    if not set(map(type, given.flat)) <= ({int, float} if dtype.kind == "f" else {int}):
        numbers = [_number(value) for value in given.flat]
        if dtype.kind != "f" and any(number % 1 for number in numbers):
            raise ValueError("it has counts that are not whole")
        given = np.array(numbers, object).reshape(given.shape)
    return given.astype(dtype)


def _count(value: Any) -> int:
    return int(_array_of([_number(value)], _COUNT)[0])


def _saved_in(document: Json) -> Saved:
    if len(document) == 1 and "uhi_schema" not in document:  # UHI also allows histograms by name
        [document] = document.values()
    own = _field(_field(document, "writer_info", dict, {}), "cohist", dict, {})
    if _number(document["uhi_schema"]) != 1 or not _number(own.get("format", FORMAT)) <= FORMAT:
        raise ValueError("its format is later than this cohist knows; use a later one")
    described = _field(document, "axes", list)
    rows = list(takewhile(lambda axis: _field(axis, "type", str).startswith("category"), described))
    axes = tuple(
        _axis_in(axis, own, axis_suffix(index)) for index, axis in enumerate(described[len(rows) :])
    )
    batch = tuple(len(_field(axis, "categories", list)) for axis in rows)
    flows = [(0, int(_field(axis, "flow", bool))) for axis in rows] + [
        (int(_field(axis, "underflow", bool)), int(_field(axis, "overflow", bool)))
        for axis in described[len(rows) :]
    ]
    storage = _field(document, "storage", dict)
    sums = Sums.zeros(_weights_in(storage, own), batch, tuple(map(len, axes)))
    for plane in range(sums.weights.planes):
        if 0 not in batch and storage.keys() & {"index", *PLANE_KEYS}:
            _read_plane(_values_in(storage, plane, sums, flows), plane, sums, flows)
        for name in TALLY_SLOTS:
            tallies = _tallies_in(own, name + PLANE_SUFFIXES[plane], batch, sums.slots.dtype)
            if tallies is not None:
                _add(sums.tally(name, plane), tallies)
    if sums.weights is Weights.NONE:
        _row_totals(sums.slots[0], len(batch))  # each row's samples must fit 64 bits
    ignored = _tallies_in(own, "ignored", batch, _COUNT)
    return Saved(axes, sums, _names_in(rows, own), ignored, _field(own, "integers", bool, False))


def _tallies_in(
    own: Json, key: str, batch: tuple[int, ...], dtype: np.dtype[Any]
) -> NDArray[Any] | None:
    return _array_of(_field(own, key, str).split(), dtype).reshape(batch) if key in own else None


def _names_in(rows: list[Json], own: Json) -> tuple[str, ...]:
    if not rows:
        return (name,) if (name := _field(own, "channel", str, "")) else ()
    if all(axis["categories"] == list(range(len(axis["categories"]))) for axis in rows):
        return ()
    if len(rows) > 1:
        raise ValueError("it has several axes of categories, and those must count from 0")
    return tuple(map(str, rows[0]["categories"]))


def _weights_in(storage: Json, own: Json) -> Weights:
    if storage["type"] == "weighted":
        return Weights.REAL
    if storage["type"] not in ("int", "double"):
        raise ValueError("it holds means; only counts and weights can be read")
    if storage["type"] == "double":
        values = _array_of(storage.get("values", []), np.dtype(float))
        if not np.all((values >= 0) & (values < 2.0**64) & (values == np.floor(values))):
            return Weights.REAL
    return Weights(WEIGHT_NAMES[:-1].index(own.get("weights", "none")))


def _axis_in(common: Json, own: Json, suffix: str) -> Axis:
    label = _field(_field(common, "metadata", dict, {}), "label", str, "")
    if common["type"] not in ("regular", "variable"):
        raise ValueError("after any categories, its axes must be regular or variable")
    if "rule" + suffix in own:
        edges = [_number(word) for word in _field(own, "edges" + suffix, str).split()]
        return Axis._of_rule(own["rule" + suffix], _count(own["bins" + suffix]), edges, label)
    if common["type"] == "regular":
        ends = _number(common["lower"]), _number(common["upper"])
        return Axis.regular(_count(common["bins"]), *ends, label=label)
    return Axis.variable([_number(edge) for edge in _field(common, "edges", list)], label=label)


def _values_in(storage: Json, plane: int, sums: Sums, flows: Flows) -> NDArray[Any]:
    """From dense or sparse storage, with any flow bins. Sparse entries for one bin add up."""
    sizes = sums.batch + sums.bins
    shape = tuple(size + sum(flow) for size, flow in zip(sizes, flows, strict=True))
    # Plain doubles keep no squares, which are therefore NaN wherever there is a sum.
    is_unknown = plane > 0 and storage["type"] == "double"
    values = _array_of(
        _field(storage, PLANE_KEYS[0 if is_unknown else plane], list), sums.slots.dtype
    )
    if is_unknown:
        values = np.where(values == 0, 0.0, np.nan)
    if "index" not in storage:
        if values.shape != shape:
            raise ValueError(_MISMATCH)
        return values
    index = _array_of(storage["index"], _COUNT)
    if index.shape != (len(shape), *values.shape) or values.ndim != 1:
        raise ValueError(_MISMATCH)
    bins, places = np.unique(
        np.ravel_multi_index(index.astype(np.intp), shape), return_inverse=True
    )
    exact: NDArray[Any] = np.zeros(len(bins), _exact_type(values))
    np.add.at(exact, places, values.astype(exact.dtype))
    dense = np.zeros(shape, values.dtype)
    dense.flat[bins] = exact.astype(values.dtype)
    return dense


def _read_plane(values: NDArray[Any], plane: int, sums: Sums, flows: Flows) -> None:
    rank = len(sums.batch)
    rows = values[tuple(map(slice, sums.batch))]
    if np.count_nonzero(rows) != np.count_nonzero(values):
        raise ValueError("it has counts outside its categories")
    for name, side in ("underflow", 0), ("overflow", 1):
        for dimension in range(rank, len(flows)):
            if not flows[dimension][side]:
                continue
            flow, rest = (-1, slice(-1)) if side else (0, slice(1, None))
            before: tuple[Any, ...] = (slice(None),) * dimension
            _add(sums.tally(name, plane), _row_totals(rows[(*before, flow, ...)], rank))
            rows = rows[(*before, rest)]
    sums.inside(plane)[...] = rows


def _exact_type(values: NDArray[Any]) -> type:
    """Python's integers do not wrap, and raise OverflowError if they do not fit back."""
    return float if values.dtype.kind == "f" else object


def _row_totals(values: NDArray[Any], rank: int) -> NDArray[Any]:
    may_wrap = np.abs(values, dtype=float).sum() >= 2.0**62
    exact = values.astype(_exact_type(values)) if may_wrap else values
    totals = exact.sum(axis=tuple(range(rank, values.ndim)))
    return np.array(totals, object).astype(values.dtype)


def _add(tallies: NDArray[Any], more: NDArray[Any]) -> None:
    tallies[...] = add_exactly(tallies, more)
