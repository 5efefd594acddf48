"""What NumPy's four functions do, with the engine doing the counting."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis, checked_bins
from cohist._binning import Binning, Request, grant, request_1d, requests_dd
from cohist._estimators import estimate_bins
from cohist._input import Arguments, Input
from cohist._queries import Counts, Extent, Range
from cohist._records import Records
from cohist._runner import Runner
from cohist._sums import MAX_BINS, Sums, Weights, check_size
from cohist._units import NO_UNIT, Unit, expressed_in
from cohist._views import VALUE_TYPES, View, for_numpy, view_of, view_of_out


def histogram(
    runner: Runner, given: Arguments, bins: Any, limits: Any, density: bool | None, out: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    records, unit = given.read(), given.unit(0)
    if isinstance(bins, str):
        bins = estimate_bins(runner, records, bins, expressed_in(unit.of_edges, limits))
    request = request_1d(bins, limits, records.columns[0].type, unit.of_edges)
    target = None if out is None else _checked_out(out, records, request.bins, density)
    if target is not None and target.on_device and isinstance(records, Records):
        [binning] = grant([request], lambda: runner.answer(Range(1), records))
        if records.size > 0:
            runner.call(
                _core.Engine.fill_on_device, records, target, binning.axis._compiled, records
            )
        else:
            out[...] = 0
        return out, unit.attach(binning.edges)
    sums, [binning] = count(runner, records, [request])
    counts, edges = counts_of(sums), binning.edges
    if target is not None:
        np.asarray(out)[...], counts = counts, out
    counts = density_1d(counts, edges) if density else counts
    if not given.units:
        return counts, edges
    return with_units(counts, given, 1 if density else 0), unit.attach(edges)


def plain_histogram(
    runner: Runner, array: Any, bins: int, lo: float, hi: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The call that programs make in loops. The general way would take longer to look at its
    arguments than a GPU takes to count a million values."""
    view = view_of(array)
    records, code = Records([view], None, [], [], ()), view.type
    axis = _core.Axis.regular(checked_bins(bins), lo, hi, code)
    query = _core.Query.counts(([code], None, (), None), [axis], 0, False, None, False)
    runner.call(_core.run_on_records, records, query, records)
    counts = np.ndarray(bins, np.intp, query.finish(), 8)
    return counts, Axis._of(axis, VALUE_TYPES[code]).edges


def histogramdd(
    runner: Runner, given: Arguments, bins: Any, limits: Any, density: bool | None
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    records = given.read()
    types = records.form[0]
    units = [*map(given.unit, range(len(types)))] if given.units else [NO_UNIT] * len(types)
    requests = requests_dd(bins, limits, types, [unit.of_edges for unit in units])
    sums, binnings = count(runner, records, requests, gives_reals=True)
    counts = sums.inside()
    edges = [binning.edges for binning in binnings]
    counts = density_dd(counts, edges) if density else counts
    if not given.units:
        return counts, edges
    return with_units(counts, given, len(units) if density else 0), [
        *map(Unit.attach, units, edges)
    ]


def count(
    runner: Runner, records: Input, requests: Sequence[Request], gives_reals: bool = False
) -> tuple[Sums, list[Binning]]:
    binnings, axes = [], []
    for request in requests:
        if (binning := request.binning) is not None:
            binnings.append(binning)
            axes.append(binning.axis)
    if len(axes) == len(requests):
        return runner.answer(Counts(axes, False, gives_reals), records), binnings
    check_size(records.batch, tuple([request.bins for request in requests]))  # before any pass

    def axes_for(extents: list[Extent]) -> list[Axis]:
        binnings[:] = map(Request.granted, requests, extents)
        return [binning.axis for binning in binnings]

    return runner.count_in_range(axes_for, records, gives_reals), binnings


def _checked_out(out: Any, records: Input, bins: int, density: bool | None) -> View:
    if density or records.weights is not None:
        raise ValueError("out takes plain counts, so it cannot go with weights or density")
    view = view_of_out(out, (*records.batch, bins), records.columns[0])
    if view.dtype != np.int64:
        raise TypeError("out must be an int64 array that can be written to")
    return view


def with_units(counts: Any, given: Arguments, per_columns: int) -> Any:
    """A density is per unit of so many columns."""
    counts = given.unit("weights").attach(counts)
    for unit in map(given.unit, range(per_columns)):
        counts = counts if unit.name is None else counts / unit.attach(1.0)
    return counts


def bincount(runner: Runner, given: Arguments, minlength: int) -> Any:
    records = given.read()
    if records.columns[0].dtype.kind == "f":
        raise for_numpy("bincount takes integers")
    if operator.index(minlength) < 0:
        raise ValueError("minlength must not be negative")
    length = 0

    def axes_for(extents: list[Extent]) -> list[Axis]:
        nonlocal length
        length = max(labels_below(extents[0], "bincount takes"), operator.index(minlength))
        return [axis_of_labels(length, records.batch)]

    counts = counts_of(runner.count_in_range(axes_for, records))
    return given.unit("weights").attach(counts[..., :length])


def suits_numpy(x: NDArray[Any], minlength: int) -> bool:
    """Whether NumPy's bincount is ours and no slower: one thread is as quick as several if there
    are about as many bins as values."""
    if x.ndim != 1 or x.dtype.char not in "Iilq" or x.size < 64 or minlength > MAX_BINS:
        return False
    return bool(
        x[:: x.size // 64].max() >= x.size // 2
        and x.view(f"{x.dtype.str[0]}u{x.itemsize}").max() < MAX_BINS
    )


def labels_below(extent: Extent, who: str) -> int:
    """One more than the greatest label."""
    least, greatest = extent
    if least < 0:
        raise ValueError(f"{who} no negative values, and there is {int(least)}")
    return int(greatest) + 1 if least <= greatest else 0


def axis_of_labels(length: int, batch: tuple[int, ...] = ()) -> Axis:
    check_size(batch, (length,))
    return Axis.integer(max(length, 1), 0, max(length, 1))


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
