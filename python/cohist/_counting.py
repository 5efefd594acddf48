"""What NumPy's four functions do, with the engine doing the counting."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis, checked_bins
from cohist._binning import grant, request_1d, requests_dd
from cohist._estimators import estimate_bins
from cohist._input import Input
from cohist._records import Records
from cohist._runner import Runner
from cohist._sums import SLOTS_BESIDE_BINS, Sums, Weights, check_size
from cohist._units import expressed_in, unit_of, unit_or_dimensionless, with_unit_of
from cohist._views import VALUE_TYPES, View, for_numpy, view_of


def histogram(
    runner: Runner,
    records: Input,
    bins: Any,
    limits: Any,
    density: bool | None,
    given: tuple[Any, Any],
    out: Any,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """`given` are the caller's own array and weights, for their units."""
    unit = unit_or_dimensionless(given[0])
    if isinstance(bins, str):
        bins = estimate_bins(runner, records, bins, expressed_in(unit, limits))
    request = request_1d(bins, limits, records.columns[0].type, unit)
    check_size(records.batch, (request.bins,))
    target = None if out is None else _checked_out(out, records, request.bins, density)
    if target is not None and target.on_device and isinstance(records, Records):
        [binning] = grant([request], lambda: runner.extents(records))
        if records.size > 0:
            runner.fill_on_device(target, [binning.axis], records)
        else:
            out[...] = 0
        return out, binning.edges
    by_value = runner.count_by_value(records) if request.binning is None else None
    if by_value is None:
        [binning] = grant([request], lambda: runner.extents(records))
        sums = runner.fill_new([binning.axis], records)
    else:
        binning = request.granted(by_value.extent_of_values(records.columns[0].type))
        sums = _regroup(by_value, records, binning.axis)
    counts, edges = counts_of(sums), binning.edges
    if target is not None:
        np.asarray(out)[...], counts = counts, out
    counts = density_1d(counts, edges) if density else counts
    return _with_units(counts, given, density), with_unit_of(given[0], edges)


def plain_histogram(
    runner: Runner, array: Any, bins: int, lo: float, hi: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The call that programs make in loops. The general way would take longer to look at its
    arguments than a GPU takes to count a million values."""
    view = view_of(array)
    records, code = Records([view], None, [], [], ()), view.type
    axis = _core.Axis.regular(checked_bins(bins), lo, hi, code)
    slots = np.zeros(bins + SLOTS_BESIDE_BINS, np.intp)
    arguments = _core.address_of(slots), False, [axis], 0, records
    runner.announce(runner.engines.run(_core.Engine.fill_at, arguments, records, runner.options))
    return slots[1:-3], Axis._of(axis, VALUE_TYPES[code]).edges


def histogramdd(
    runner: Runner,
    records: Input,
    bins: Any,
    limits: Any,
    density: bool | None,
    given: tuple[Any, ...],
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """`given` are the caller's own columns and weights, for their units."""
    units = [unit_or_dimensionless(column) for column in given[:-1]]
    requests = requests_dd(bins, limits, [column.type for column in records.columns], units)
    check_size(records.batch, tuple(request.bins for request in requests))
    binnings = grant(requests, lambda: runner.extents(records))
    sums = runner.fill_new([binning.axis for binning in binnings], records)
    counts = sums.inside().astype(float) if sums.weights is Weights.NONE else sums.inside()
    edges = [binning.edges for binning in binnings]
    counts = density_dd(counts, edges) if density else counts
    return _with_units(counts, given, density), list(map(with_unit_of, given, edges))


def _checked_out(out: Any, records: Input, bins: int, density: bool | None) -> View:
    if density or records.weights is not None:
        raise ValueError("out takes plain counts, so it cannot go with weights or density")
    view, shape = view_of(out), (*records.batch, bins)
    is_array = isinstance(out, np.ndarray) or hasattr(out, "__dlpack__")
    if (
        not is_array
        or not hasattr(out, "__setitem__")
        or hasattr(out, "at")
        or view.dtype != np.int64
    ):
        raise TypeError("out must be an int64 array that can be written to")
    if view.shape != shape:
        raise ValueError(f"out has the shape {view.shape}, but the counts {shape}")
    if view.on_device and not (records.columns[0].on_device and view.is_contiguous):
        raise ValueError(
            "out in device memory must be contiguous, and on the GPU that has the data"
        )
    return view


def _with_units(counts: Any, given: tuple[Any, ...], density: bool | None) -> Any:
    counts = with_unit_of(given[-1], counts)
    for column in given[:-1] if density else ():
        if unit_of(column) is not None:
            counts = counts / with_unit_of(column, 1.0)
    return counts


def bincount(runner: Runner, records: Input, minlength: int) -> NDArray[Any]:
    if records.columns[0].dtype.kind == "f":
        raise for_numpy("bincount takes integers")
    if operator.index(minlength) < 0:
        raise ValueError("minlength must not be negative")
    by_value = runner.count_by_value(records)
    if by_value is None:
        [(least, greatest)] = runner.extents(records)
    else:
        least, greatest = by_value.extent_of_values(records.columns[0].type)
    if least < 0:
        raise ValueError(f"bincount takes no negative values, and there is {int(least)}")
    length = max(int(greatest) + 1 if least <= greatest else 0, operator.index(minlength))
    check_size(records.batch, (length,))
    axis = Axis.integer(max(length, 1), 0, max(length, 1))
    sums = (
        runner.fill_new([axis], records) if by_value is None else _regroup(by_value, records, axis)
    )
    return counts_of(sums)[..., :length]


def counts_of(sums: Sums) -> NDArray[Any]:
    return sums.inside().view(np.intp) if sums.weights is Weights.NONE else sums.inside()


# These two round as NumPy's do, and take Dask's arrays too.


def density_1d(counts: Any, edges: Any) -> Any:
    widths = (edges[1:] - edges[:-1]).astype(float)
    return counts / widths / counts.sum(axis=-1, keepdims=True, dtype=float)


def density_dd(counts: Any, edges: list[Any]) -> Any:
    rank = len(edges)
    total = counts.sum(
        axis=tuple(range(counts.ndim - rank, counts.ndim)), keepdims=True, dtype=float
    )
    for index, own in enumerate(edges):
        counts = counts / (own[1:] - own[:-1]).reshape((-1,) + (1,) * (rank - 1 - index))
    return counts / total


def _regroup(by_value: _core.Histogram, records: Input, axis: Axis) -> Sums:
    words = by_value.regroup(records.columns[0].type, axis._compiled).words()
    return Sums.of_words(words, Weights.NONE, (), (len(axis),))
