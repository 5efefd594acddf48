"""NumPy's `bins` and `range`, as axes."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._arguments import in_memory
from cohist._axis import F64, Axis, checked_bins, exact_numbers
from cohist._queries import Extent
from cohist._units import expressed_in, unit_of
from cohist._views import TYPE_NAMES, VALUE_TYPES, for_numpy, to_numpy, type_of

_BARE = {int, float}
_NUMBERS = {int, np.ndarray}


@dataclass(slots=True)
class Binning:
    axis: Axis
    given_edges: NDArray[Any] | None = None
    unit: Any = None

    @property
    def edges(self) -> NDArray[Any]:
        return self.axis.edges if self.given_edges is None else self.given_edges


@dataclass(slots=True)
class Request:
    """One axis, which may have to wait for the range of its column."""

    bins: int
    binning: Binning | None
    extent_type: int = F64
    empty_type: int = F64
    works_in_doubles: bool = False

    def granted(self, extent: Extent) -> Binning:
        if self.binning is not None:
            return self.binning
        if extent[0] > extent[1]:
            compiled = _core.Axis.regular(self.bins, 0, 1, self.empty_type)
            return Binning(Axis._of(compiled, VALUE_TYPES[self.empty_type]))
        make = _core.Axis.regular if self.works_in_doubles else _core.Axis.of_extent
        compiled = make(self.bins, *extent, self.extent_type)
        return Binning(Axis._of(compiled, VALUE_TYPES[self.extent_type]))


def grant(requests: Sequence[Request], find_extents: Callable[[], list[Extent]]) -> list[Binning]:
    known = [request.binning for request in requests if request.binning is not None]
    if len(known) == len(requests):
        return known
    return [one.granted(extent) for one, extent in zip(requests, find_extents(), strict=True)]


def request_1d(bins: Any, limits: Any, sample_type: int, unit: Any) -> Request:
    """As `numpy.histogram`, whose edges take the type of the samples. They are converted to the
    samples' unit, or keep their own if that is None."""
    return _request(bins, limits, sample_type, unit, False)


def requests_dd(
    bins: Any, limits: Any, sample_types: Sequence[int], units: Sequence[Any]
) -> list[Request]:
    """As `numpy.histogramdd`, whose edges take the type of the range."""
    each = _each_axis(bins, limits, len(sample_types))
    types = _joint_types(*sample_types)
    return [_request(*each[at], types[at], units[at], True) for at in range(len(types))]


@functools.lru_cache
def _joint_types(*codes: int) -> list[int]:
    common = type_of(functools.reduce(np.promote_types, (VALUE_TYPES[code] for code in codes)))
    return [code if _is_long_integer(code) else common for code in codes]


def requests_as_scipy(
    bins: Any, limits: Any, sample_types: Sequence[int], units: Sequence[Any]
) -> list[Request]:
    """As `scipy.stats.binned_statistic_dd`, whose edges are worked out in doubles and then take the
    type of the samples, if that is a floating one."""
    common = np.result_type(*(VALUE_TYPES[code] for code in sample_types))
    edge_dtype = common if common.kind == "f" else VALUE_TYPES[F64]
    requests = []
    each = _each_axis(bins, limits, len(sample_types))
    for code, own, unit in zip(sample_types, each, units, strict=True):
        own_bins, ends = (expressed_in(unit, one) for one in own)
        edge_type = code if _is_long_integer(code) else type_of(edge_dtype)
        if not isinstance(own_bins, Axis) and np.ndim(own_bins) > 0 and not _is_long_integer(code):
            own_bins = to_numpy(own_bins).astype(edge_dtype)
        ends = ends if ends is None else [to_numpy(end).item() for end in ends]
        request = request_1d(own_bins, ends, edge_type, unit)
        requests.append(replace(request, works_in_doubles=True))
    return requests


def _each_axis(bins: Any, limits: Any, rank: int) -> list[tuple[Any, Any]]:
    each = bins if _length(bins) is not None else [bins] * rank
    if len(each) != rank:
        raise ValueError(f"there are {len(each)} entries in bins, but {rank} coordinates")
    if limits is not None and len(limits) != rank:
        raise ValueError(f"there are {len(limits)} entries in range, but {rank} coordinates")
    return list(zip(each, [None] * rank if limits is None else limits, strict=True))


def bins_2d(bins: Any) -> Any:
    """`numpy.histogram2d` takes one list of edges for both axes."""
    return bins if _length(bins) in (None, 1, 2) else [bins, bins]


def _length(bins: Any) -> int | None:
    try:
        return None if type(bins) in (int, Axis) else len(bins)
    except TypeError:
        return None


_is_long_integer = {TYPE_NAMES.index("u8"), TYPE_NAMES.index("i8")}.__contains__


def _request(bins: Any, limits: Any, sample_type: int, unit: Any, is_joint: bool) -> Request:
    is_bare = type(bins) in _NUMBERS and (
        limits is None or (type(limits) is tuple and _BARE.issuperset(map(type, limits)))
    )
    if not is_bare and (own_unit := unit_of([bins, limits])) is not None:
        unit = own_unit if unit is None else unit
        bare = expressed_in(unit, [bins, limits])
        request = _request(bare[0], bare[1], sample_type, None, is_joint=is_joint)
        return replace(request, binning=request.binning and replace(request.binning, unit=unit))
    if type(bins) is not int:
        if isinstance(bins, Axis):
            if (own := bins._notes.unit) and str(unit or "") not in ("", own):  # a Histogram's
                raise ValueError(f"the axis is in {own}, but the data in {unit}; convert the data")
            return Request(len(bins), Binning(bins))
        edges = to_numpy(bins if is_bare else in_memory(bins))
        if edges.ndim > 0:
            return Request(edges.size - 1, _listed(edges))
    count = checked_bins(bins)
    edge_type = F64 if is_joint and not _is_long_integer(sample_type) else sample_type
    if limits is None:
        return Request(count, None, sample_type, edge_type)
    return Request(count, Binning(_regular(count, limits, edge_type, is_joint)))


def _listed(edges: NDArray[Any]) -> Binning:
    if edges.ndim == 1 and (edges.size < 2 or edges.dtype.kind == "O"):
        raise for_numpy("cohist needs at least two edges, and numbers of 64 bits or fewer")
    return Binning(Axis._of(_core.Axis.sorted(exact_numbers(edges)), edges.dtype), edges)


def _regular(bins: int, limits: Any, edge_type: int, is_joint: bool) -> Axis:
    lo, hi = limits
    if type(lo) in (int, float) and type(hi) in (int, float):
        return Axis._of(_core.Axis.regular(bins, lo, hi, edge_type), VALUE_TYPES[edge_type])

    # NumPy's scalars, unlike Python's, have a say in the type of the arithmetic and of the edges.
    ends = [end if type(end) in (int, float) else to_numpy(end).reshape(())[()] for end in (lo, hi)]
    if not all(isinstance(end, int | float | np.integer | np.floating | np.bool) for end in ends):
        raise for_numpy(f"cohist needs a range of two numbers, not {limits!r}")
    exact: list[Any] = [end.item() if isinstance(end, np.generic) else end for end in ends]
    if exact[0] == exact[1] and math.isfinite(exact[0]):
        ends = [end + 0.0 for end in ends]
    arithmetic = type_of(np.result_type(*ends, 1.0))
    dtype = VALUE_TYPES[edge_type]
    if arithmetic != F64 or not _is_long_integer(edge_type):
        dtype = np.result_type(*ends, 1.0 if is_joint else dtype)
        dtype = dtype if dtype.kind == "f" else VALUE_TYPES[F64]
    if arithmetic == F64:
        return Axis._of(_core.Axis.regular(bins, exact[0], exact[1], type_of(dtype)), dtype)
    return Axis._of(_core.Axis.of_extent(bins, exact[0], exact[1], arithmetic), dtype)
