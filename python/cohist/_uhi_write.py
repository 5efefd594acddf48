"""Writes UHI's JSON format, with the fields that docs/saving.md describes."""

import json
import math
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis
from cohist._saved import Saved
from cohist._sums import TALLY_SLOTS, Weights

FORMAT = 1
WEIGHT_NAMES = ("none", "i64", "u64", "f64")
PLANE_KEYS = ("values", "variances")
PLANE_SUFFIXES = ("", "_squares")
_LARGEST = float(np.finfo(float).max)
_DEFAULT_LABEL = "value"

Json = dict[str, Any]


def save(saved: Saved, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in ("", ".json"):
        raise ValueError(f"{os.fspath(path)}: save writes JSON, so the name must end in .json")
    text = json.dumps(_document(saved), allow_nan=False, default=_nested) + "\n"
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".cohist-{uuid.uuid4().hex}")
    try:
        with partial.open("x", encoding="utf-8") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(text)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def in_memory(saved: Saved) -> Json:
    """The same document, with arrays of the types that other libraries keep."""
    document = _document(saved)
    storage, weights = document["storage"], saved.sums.weights
    if storage["values"].dtype == np.uint64 and np.any(storage["values"] >> 63):
        raise OverflowError("a count of 2**63 or more does not fit UHI's integers")
    for key in PLANE_KEYS[: weights.planes]:
        storage[key] = storage[key].astype(float if weights is Weights.REAL else np.int64)
    if weights in (Weights.SIGNED, Weights.UNSIGNED):
        document["metadata"] = {"_variance_known": False}  # or hist takes the sums for counts
    return document


def axis_suffix(axis: int) -> str:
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
        values = sums.with_flow(plane) if has_flow else sums.inside(plane)
        storage[PLANE_KEYS[plane]] = values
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
        "weights": WEIGHT_NAMES[sums.weights],
    }
    for index, axis in enumerate(saved.axes):
        rule, edges = axis._rule()
        fields = {
            "includes_upper_edge": axis.includes_upper_edge,
            "bins": len(axis),
            "rule": rule,
            "edges": _words(edges),
        }
        own |= {name + axis_suffix(index): value for name, value in fields.items()}
    for plane in range(sums.weights.planes):
        for name in ["nan"] if len(saved.axes) == 1 else TALLY_SLOTS:
            own[name + PLANE_SUFFIXES[plane]] = _words(sums.tally(name, plane).ravel().tolist())
    if saved.ignored is not None:
        own["ignored"] = _words(saved.ignored.ravel().tolist())
    return own


def _common_axis(axis: Axis, has_flow: bool) -> Json:
    """The nearest that other programs can hold."""
    edges = np.clip(axis.edges.astype(float), -_LARGEST, _LARGEST)
    lo, hi = float(edges[0]), float(edges[-1])
    # A reader works regular edges out from the ends, which may differ only by its rounding.
    rounding = min(max(abs(lo), abs(hi)) * 2.0**-50, (hi - lo) / len(axis) / 100)
    is_even = math.isfinite(hi - lo) and np.allclose(
        edges, np.linspace(lo, hi, len(edges)), rtol=0, atol=rounding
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
