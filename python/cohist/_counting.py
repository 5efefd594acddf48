"""What NumPy's four functions do, with the engine doing the counting."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist._axis import Axis
from cohist._binning import Binning, Request, grant, request_1d, requests_dd
from cohist._options import Options
from cohist._records import Records, gather
from cohist._runner import Runner
from cohist._sums import Sums, Weights, check_size
from cohist._views import ForNumPy, to_numpy, view_of

# From here a count of each value, which needs no range, costs less than a pass to find the range.
_LEAST_COUNTED_BY_VALUE = {1: 1 << 20, 2: 1 << 25}


def histogram(
    runner: Runner, records: Records, bins: Any, limits: Any, density: bool | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    if isinstance(bins, str):
        bins = _estimate_bins(records, bins, limits)
    request = request_1d(bins, limits, records.columns[0].type)
    check_size(records.batch, (request.bins,))
    if request.binning is None and _pays_by_value(runner, records):
        binning, sums = _regroup(runner, request, *_count_by_value(runner, records))
    else:
        [binning] = grant([request], lambda: runner.extents(records))
        sums = runner.fill([binning.axis], records)
    counts, edges = counts_of(sums), binning.edges
    return (density_1d(counts, edges) if density else counts), edges


def histogramdd(
    runner: Runner, records: Records, bins: Any, limits: Any, density: bool | None
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    requests = requests_dd(bins, limits, [column.type for column in records.columns])
    check_size(records.batch, tuple(request.bins for request in requests))
    binnings = grant(requests, lambda: runner.extents(records))
    sums = runner.fill([binning.axis for binning in binnings], records)
    counts = sums.inside().astype(float) if sums.weights is Weights.NONE else sums.inside()
    edges = [binning.edges for binning in binnings]
    return (density_dd(counts, edges) if density else counts), edges


def bincount(runner: Runner, records: Records, minlength: int) -> NDArray[Any]:
    if records.columns[0].dtype.kind == "f":
        raise ForNumPy("bincount takes integers")
    if operator.index(minlength) < 0:
        raise ValueError("minlength must not be negative")
    by_value = _count_by_value(runner, records) if _pays_by_value(runner, records) else None
    least, greatest = runner.extents(records)[0] if by_value is None else _extent_of(by_value[0])
    if least < 0:
        raise ValueError(f"bincount takes no negative values, and there is {int(least)}")
    length = max(int(greatest) + 1 if least <= greatest else 0, operator.index(minlength))
    check_size(records.batch, (length,))
    if by_value is None:
        axis = Axis.integer(max(length, 1), 0, max(length, 1))
        return counts_of(runner.fill([axis], records))[..., :length]
    counts = np.zeros(length, np.intp)
    counts[by_value[0]] = by_value[1]
    return counts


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


def _estimate_bins(records: Records, name: str, limits: Any) -> int:
    if records.weights is not None:
        raise TypeError("the number of bins cannot be estimated for weighted data")
    values = to_numpy(records.columns[0].source)
    masks = [to_numpy(view.source) != 0 for view in records.keep]
    masks += [to_numpy(view.source) == 0 for view in records.skip]
    if masks:
        values = values[np.broadcast_to(functools.reduce(operator.and_, masks), values.shape)]
    if limits is None and values.size and not np.isfinite([values.min(), values.max()]).all():
        values = values[np.isfinite(values)]
    return len(np.histogram_bin_edges(values, name, limits)) - 1


def _pays_by_value(runner: Runner, records: Records) -> bool:
    column = records.columns[0]
    return (
        column.dtype.kind != "f"
        and records.size >= _LEAST_COUNTED_BY_VALUE.get(column.itemsize, np.inf)
        and records.weights is None
        and not (records.batch or column.on_device or runner.options.names_method)
    )


def _count_by_value(runner: Runner, records: Records) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values that occur, in order, and how often."""
    limits = np.iinfo(records.columns[0].dtype)
    axis = Axis.integer(2**limits.bits, limits.min, limits.max + 1)
    counts = counts_of(runner.fill([axis], records))
    [found] = np.nonzero(counts)
    return found + limits.min, counts[found]


def _extent_of(values: NDArray[Any]) -> tuple[float, float]:
    return (int(values[0]), int(values[-1])) if values.size else (np.inf, -np.inf)


def _regroup(
    runner: Runner, request: Request, values: NDArray[Any], counts: NDArray[Any]
) -> tuple[Binning, Sums]:
    binning = request.granted(_extent_of(values))
    records = gather([view_of(values)], [], counts, None, None)
    alone = runner._replace(options=Options(threads=1))
    return binning, alone.fill([binning.axis], records, is_reported=False)
