"""UHI's JSON format, with the fields that docs/saving.md describes."""

import json
import math
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis
from cohist._saved import Saved
from cohist._sums import TALLY_SLOTS, Sums, Weights

FORMAT = 1
_WEIGHT_NAMES = ("none", "i64", "u64", "f64")
_PLANE_KEYS = ("values", "variances")
_PLANE_SUFFIXES = ("", "_squares")
_LARGEST = float(np.finfo(float).max)
_DEFAULT_LABEL = "value"

Json = dict[str, Any]


def save(saved: Saved, path: str | os.PathLike[str]) -> None:
    text = json.dumps(_document(saved), allow_nan=False) + "\n"
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".cohist-{uuid.uuid4().hex}")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Saved:
    content = Path(path).read_bytes()
    try:
        return _saved_in(json.loads(content))
    except (LookupError, TypeError, AttributeError, RecursionError, json.JSONDecodeError) as error:
        raise ValueError(f"{path}: it is damaged, or is no UHI histogram ({error!r})") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None


def _suffix(axis: int) -> str:
    return f"_{axis + 1}" if axis else ""


def _words(numbers: Any) -> str:
    return " ".join(map(repr, numbers))


def _document(saved: Saved) -> Json:
    sums, batch = saved.sums, saved.sums.batch
    has_flow = len(saved.axes) == 1
    rows: list[Json] = [
        {"type": "category_int", "categories": list(range(size)), "flow": False} for size in batch
    ]
    if batch and saved.names:
        rows[0] |= {"type": "category_str", "categories": list(saved.names)}
        rows[0]["metadata"] = {"name": "channel"}
    storage: Json = {"type": "weighted" if sums.weights is Weights.REAL else "int"}
    for plane in range(sums.weights.planes):
        values = sums.slots[plane, ..., :-2] if has_flow else sums.inside(plane)
        storage[_PLANE_KEYS[plane]] = _nested(values)
    return {
        "uhi_schema": 1,
        "writer_info": {"cohist": _own_fields(saved)},
        "axes": rows + [_common_axis(axis, has_flow) for axis in saved.axes],
        "storage": storage,
    }


def _nested(values: NDArray[Any]) -> Any:
    """JSON has no number for NaN or infinity."""
    odd = ~np.isfinite(values)
    if not odd.any():
        return values.tolist()
    mixed = values.astype(object)
    mixed[odd] = [repr(value) for value in values[odd].tolist()]
    return mixed.tolist()


def _own_fields(saved: Saved) -> Json:
    sums = saved.sums
    own: Json = {
        "version": _core.version,
        "format": FORMAT,
        "integers": saved.are_integers,
        "channel": saved.names[0] if saved.names and not sums.batch else "",
        "weights": _WEIGHT_NAMES[sums.weights],
    }
    for index, axis in enumerate(saved.axes):
        rule, edges = axis._rule()
        fields = {
            "includes_upper_edge": axis.includes_upper_edge,
            "bins": len(axis),
            "rule": rule,
            "edges": _words(edges),
        }
        own |= {name + _suffix(index): value for name, value in fields.items()}
    for plane in range(sums.weights.planes):
        for name in ["nan"] if len(saved.axes) == 1 else TALLY_SLOTS:
            own[name + _PLANE_SUFFIXES[plane]] = _words(sums.tally(name, plane).ravel().tolist())
    if saved.ignored is not None:
        own["ignored"] = _words(saved.ignored.ravel().tolist())
    return own


def _common_axis(axis: Axis, has_flow: bool) -> Json:
    """The nearest that other programs can hold."""
    edges = np.clip(axis.edges.astype(float), -_LARGEST, _LARGEST)
    lo, hi = float(edges[0]), float(edges[-1])
    is_even = math.isfinite(hi - lo) and np.allclose(
        edges, np.linspace(lo, hi, len(edges)), rtol=0, atol=(hi - lo) / len(axis) / 100
    )
    common: Json = {"type": "variable", "edges": edges.tolist()}
    if is_even or np.any(edges[1:] <= edges[:-1]):
        upper = min(max(hi, math.nextafter(lo, math.inf)), _LARGEST)
        common = {"type": "regular", "lower": lo, "upper": upper, "bins": len(axis)}
    metadata = {"label": axis.label or _DEFAULT_LABEL}
    return common | {
        "underflow": has_flow,
        "overflow": has_flow,
        "circular": False,
        "metadata": metadata,
    }


def _saved_in(document: Json) -> Saved:
    if len(document) == 1 and "uhi_schema" not in document:  # UHI also allows histograms by name
        [document] = document.values()
    own = document.get("writer_info", {}).get("cohist", {})
    if document["uhi_schema"] != 1 or own.get("format", FORMAT) > FORMAT:
        raise ValueError("its format is later than this cohist knows; use a later one")
    described = document["axes"]
    rows = [axis for axis in described if axis["type"].startswith("category")]
    axes = tuple(
        _axis_in(axis, own, _suffix(index)) for index, axis in enumerate(described[len(rows) :])
    )
    batch = tuple(len(axis["categories"]) for axis in rows)
    sums = Sums.zeros(_weights_in(document["storage"], own), batch, tuple(map(len, axes)))
    for plane in range(sums.weights.planes):
        _read_plane(document, plane, sums)
        for name in TALLY_SLOTS:
            if (key := name + _PLANE_SUFFIXES[plane]) in own:
                sums.tally(name, plane)[...] = _array_of(
                    own[key].split(), sums.slots.dtype
                ).reshape(batch)
    ignored = (
        _array_of(own["ignored"].split(), np.dtype("u8")).reshape(batch)
        if "ignored" in own
        else None
    )
    return Saved(axes, sums, _names_in(rows, own), ignored, own.get("integers", False))


def _names_in(rows: list[Json], own: Json) -> tuple[str, ...]:
    if not rows:
        return (own["channel"],) if own.get("channel") else ()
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
    return Weights(_WEIGHT_NAMES.index(own.get("weights", "none")))


def _number(word: str) -> float:
    return int(word) if word.lstrip("-").isdigit() else float(word)


def _axis_in(common: Json, own: Json, suffix: str) -> Axis:
    label = str(common.get("metadata", {}).get("label", ""))
    if "rule" + suffix in own:
        edges = [_number(word) for word in own["edges" + suffix].split()]
        return Axis._of_rule(own["rule" + suffix], own["bins" + suffix], edges, label)
    if common["type"] == "regular":
        return Axis.regular(common["bins"], common["lower"], common["upper"], label=label)
    if common["type"] == "variable":
        return Axis.variable(common["edges"], label=label)
    raise ValueError("after any categories, its axes must be regular or variable")


def _array_of(nested: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """By way of Python's numbers, so that none is rounded."""
    given = np.array(nested, object)
    if dtype.kind != "f" and any(type(value) is float and value % 1 for value in given.flat):
        raise ValueError("it has counts that are not whole, and no variances to go with weights")
    return given.astype(dtype)


def _read_plane(document: Json, plane: int, sums: Sums) -> None:
    """From dense, sparse or empty storage, with any flow bins."""
    storage, key, rank = document["storage"], _PLANE_KEYS[plane], len(sums.batch)
    if key not in storage or 0 in sums.batch:
        return
    flows = [
        (int(axis.get("underflow", False)), int(axis.get("overflow", axis.get("flow"))))
        for axis in document["axes"]
    ]
    sizes = sums.batch + sums.bins
    shape = tuple(size + sum(flow) for size, flow in zip(sizes, flows, strict=True))
    values = _array_of(storage[key], sums.slots.dtype)
    if "index" in storage:
        entries, values = values, np.zeros(shape, values.dtype)
        values[tuple(np.array(storage["index"], np.uint32))] = entries
    if values.shape != shape:
        raise ValueError("it is damaged: its counts do not match its bins")
    rows = values[tuple(map(slice, sums.batch))]
    if np.count_nonzero(rows) != np.count_nonzero(values):
        raise ValueError("it has counts outside its categories")
    for name, side in ("underflow", 0), ("overflow", 1):
        for dimension in range(rank, len(shape)):
            if not flows[dimension][side]:
                continue
            flow, rest = (-1, slice(-1)) if side else (0, slice(1, None))
            before: tuple[Any, ...] = (slice(None),) * dimension
            outside = rows[(*before, flow, ...)]
            sums.tally(name, plane)[...] += outside.reshape((*sums.batch, -1)).sum(axis=-1)
            rows = rows[(*before, rest)]
    sums.inside(plane)[...] = rows
