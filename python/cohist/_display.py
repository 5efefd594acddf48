"""A histogram for a person: a line of text, and a small picture for notebooks."""

import html
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist._axis import Axis
from cohist._saved import Saved
from cohist._sums import TALLY_SLOTS, Weights

_WIDTH, _HEIGHT = 320, 96
_MOST_BARS = 160
_MOST_PATCHES = 32  # along each side of a heat map


def describe(saved: Saved) -> str:
    sums = saved.sums
    batch = f" in a batch of {sums.batch}" if sums.batch else ""
    axes = ", ".join(map(_range_of, saved.axes))
    total = "counts" if sums.weights is Weights.NONE else "weight"
    tallies = ", ".join(f"{name} {_total(sums.tally(name, 0))}" for name in TALLY_SLOTS)
    return (
        f"<Histogram of {' x '.join(map(str, sums.bins))} bins{batch} over {axes}:"
        f" {total} {_total(sums.inside())}, {tallies}>"
    )


def draw(saved: Saved) -> str:
    """HTML. All bins are drawn equally wide. A batch, and any axes after two, are summed."""
    values, rank = saved.sums.inside(), len(saved.sums.batch)
    others = (*range(rank), *range(rank + 2, values.ndim))
    with np.errstate(all="ignore"):
        values = values.sum(others, dtype=float) if others else values
        shapes = _bars(values) if values.ndim == 1 else _patches(values)
    return (
        f'<div><svg width="{_WIDTH}" height="{_HEIGHT}" fill="#0072b2" shape-rendering="crispEdges"'
        f' style="border-bottom:1px solid #888">{shapes}</svg>'
        f"<br><code>{html.escape(describe(saved))}</code></div>"
    )


def _range_of(axis: Axis) -> str:
    label = f"{axis.label!r} " if axis.label else ""
    lo, hi = (str(edge).removesuffix(".0") for edge in (axis[0][0], axis[-1][1]))
    return f"{label}[{lo}, {hi}{']' if axis.includes_upper_edge else ')'}"


def _total(values: NDArray[Any]) -> str:
    if values.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return f"{values.sum():g}"
    # In halves, since a sum of 64-bit words may wrap.
    return str((int((values >> 32).sum()) << 32) + int((values & 0xFFFFFFFF).sum()))


def _heights(values: NDArray[Any], most: int) -> NDArray[np.float64]:
    """From 0 to 1, with neighbours averaged until no side has more than `most`."""
    for dimension, size in enumerate(values.shape):
        starts = np.arange(0, size, -(-size // most))
        sums = np.add.reduceat(values, starts, dimension, dtype=float).swapaxes(dimension, -1)
        values = (sums / np.diff(starts, append=size)).swapaxes(dimension, -1)
    heights = np.nan_to_num(values, posinf=0).clip(0)
    return np.asarray(heights / (heights.max() or 1), float)


def _rectangle(x: float, y: float, width: float, height: float, opacity: float = 1) -> str:
    return (
        f'<rect x="{x * _WIDTH:.1f}" y="{(1 - y - height) * _HEIGHT:.1f}"'
        f' width="{width * _WIDTH:.1f}" height="{height * _HEIGHT:.1f}" opacity="{opacity:.2f}"/>'
    )


def _bars(values: NDArray[Any]) -> str:
    heights = _heights(values, _MOST_BARS)
    width = 1 / len(heights)
    return "".join(
        _rectangle(bar * width, 0, width, max(heights[bar], 1 / _HEIGHT))
        for bar in np.flatnonzero(heights).tolist()
    )


def _patches(values: NDArray[Any]) -> str:
    shades = _heights(values, _MOST_PATCHES)
    width, height = 1 / shades.shape[0], 1 / shades.shape[1]
    return "".join(
        _rectangle(x * width, y * height, width, height, 0.05 + 0.95 * shades[x, y])
        for x, y in np.argwhere(shades).tolist()
    )
