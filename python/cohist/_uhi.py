"""Takes UHI documents to and from the compiled module, which knows what their fields mean."""

import json
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cohist import _core
from cohist._axis import Axis, AxisNotes
from cohist._saved import Saved
from cohist._sums import Sums, Weights


def load(path: str | os.PathLike[str]) -> Saved:
    return _parse(Path(path).read_bytes(), os.fspath(path))


def of_other_library(histogram: Any) -> Saved:
    """By way of JSON, so that it is read exactly as its file would be."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else None

    document = histogram._to_uhi_()
    storage = document["storage"]
    is_negative = storage["type"] == "int" and np.any(np.less(storage["values"], 0))
    if is_negative or (hasattr(histogram, "variances") and histogram.variances() is None):
        marked = (document.get("metadata") or {}) | {"_variance_known": False}  # they are no counts
        document = document | {"metadata": marked}
    return _parse(json.dumps(document, default=plain), "the histogram")


def _parse(content: bytes | str, source: str) -> Saved:
    try:
        compiled, edges, kind, batch, notes = _core.read_uhi(json.loads(content))
    except (RecursionError, json.JSONDecodeError) as error:
        raise ValueError(f"{source}: it is damaged, or is no UHI histogram ({error})") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{source}: {error}") from None
    axis_notes, names, ignored, are_integers, label, name, unit, keys = notes
    axes = tuple(
        Axis._of_saved(own, AxisNotes(*noted)) for own, noted in zip(edges, axis_notes, strict=True)
    )
    sums = Sums.of_words(compiled.words(), Weights(kind), tuple(batch), tuple(map(len, axes)))
    tallies = np.array(ignored, np.uint64).reshape(batch) if ignored else None
    return Saved(axes, sums, tuple(names), tallies, are_integers, label, name, unit, tuple(keys))


def _write(saved: Saved, write: Callable[[str], object], has_values: bool) -> None:
    ignored = [] if saved.ignored is None else saved.ignored.ravel().tolist()
    axes = [axis._notes for axis in saved.axes]
    others = saved.are_integers, saved.label, saved.name, saved.unit, saved.key_columns
    notes = axes, saved.names, ignored, *others
    _core.write_uhi(saved.compiled(), notes, write, json.dumps, has_values)


def save(saved: Saved, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in ("", ".json"):
        raise ValueError(f"{os.fspath(path)}: save writes JSON, so the name must end in .json")
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".cohist-{uuid.uuid4().hex}")
    try:
        with partial.open("x", encoding="utf-8") as file:
            if target.exists():
                shutil.copymode(target, partial)
            _write(saved, file.write, has_values=True)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def in_memory(saved: Saved) -> dict[str, Any]:
    """The same document, with arrays of the types that other libraries keep."""
    parts: list[str] = []
    _write(saved, parts.append, has_values=False)
    document: dict[str, Any] = json.loads("".join(parts))
    storage, sums = document["storage"], saved.sums
    for plane, key in enumerate(["values", "variances"][: 1 + (storage["type"] == "weighted")]):
        values = sums.with_flow(plane) if len(saved.axes) == 1 else sums.inside(plane)
        if values.dtype == np.uint64 and np.any(values >> 63):
            raise OverflowError("a count of 2**63 or more does not fit UHI's integers")
        storage[key] = values.astype(np.int64 if storage["type"] == "int" else float)
    return document
