"""SciPy's three functions for a statistic in each bin."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._arguments import is_array
from cohist._arrow import Stream
from cohist._axis import Axis
from cohist._binning import Binning, bins_2d, grant, requests_as_scipy
from cohist._datasets import Dataset
from cohist._input import Arguments, Input, enter, enter_sample
from cohist._masked import Frame, is_masked
from cohist._options import Alpha
from cohist._queries import STATISTICS, Counts, Range, Statistics
from cohist._runner import HasRunner, Runner
from cohist._selection import Nans, Rule, select
from cohist._sums import check_size
from cohist._units import expressed_in, unit_of
from cohist._views import for_numpy, left_to_numpy, to_numpy, view_of


class BinnedStatisticResult(Sequence[Any]):
    """SciPy's named tuple, but for its last field, `binnumber`, which is worked out from the sample
    when it is first read. That raises RuntimeError if the sample has changed meanwhile."""

    def __init__(self, find_binnumber: Callable[[], NDArray[np.intp]], **fields: Any) -> None:
        vars(self).update(fields)
        self._fields, self._find_binnumber = (*fields, "binnumber"), find_binnumber

    @functools.cached_property
    def binnumber(self) -> NDArray[np.intp]:
        return self._find_binnumber()

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: Any) -> Any:
        names = self._fields[index]
        return (
            getattr(self, names)
            if isinstance(names, str)
            else tuple(getattr(self, name) for name in names)
        )

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, name) for name in self._fields)

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self._fields[:-1])
        return f"BinnedStatisticResult({', '.join(fields)}, binnumber=...)"


class StatisticsMethods(HasRunner):
    def binned_statistic(
        self,
        x: Any,
        values: Any,
        statistic: Any = "mean",
        bins: Any = 10,
        range: Any = None,
        *,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `scipy.stats.binned_statistic`, for all that `histogram` takes.

        Bins follow cohist's counting rule. `x` and `values` may have any one shape. A callable
        `statistic` goes to SciPy.
        """
        bins = [bins] if is_array(bins) and not isinstance(bins, Axis) and len(bins) != 1 else bins
        limits = [range] if range is not None and len(range) == 2 else range
        call = _Binned(enter([x], None, mask, values=values), statistic, bins, limits, False)
        found, edges, numbers = call.answer(self._runner(alpha, threads))
        return BinnedStatisticResult(numbers, statistic=found, bin_edges=edges[0])

    def binned_statistic_2d(
        self,
        x: Any,
        y: Any,
        values: Any,
        statistic: Any = "mean",
        bins: Any = 10,
        range: Any = None,
        expand_binnumbers: bool = False,
        *,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `scipy.stats.binned_statistic_2d`, with the additions of `binned_statistic`."""
        given = enter([x, y], None, mask, values=values)
        call = _Binned(given, statistic, bins_2d(bins), range, expand_binnumbers)
        found, edges, numbers = call.answer(self._runner(alpha, threads))
        return BinnedStatisticResult(numbers, statistic=found, x_edge=edges[0], y_edge=edges[1])

    def binned_statistic_dd(
        self,
        sample: Any,
        values: Any,
        statistic: Any = "mean",
        bins: Any = 10,
        range: Any = None,
        expand_binnumbers: bool = False,
        binned_statistic_result: Any = None,
        *,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `scipy.stats.binned_statistic_dd`, with the additions of `binned_statistic`."""
        if binned_statistic_result is not None:
            bins = binned_statistic_result.bin_edges
        given = enter_sample(sample, None, mask, values=values)
        call = _Binned(given, statistic, bins, range, expand_binnumbers)
        found, edges, numbers = call.answer(self._runner(alpha, threads))
        return BinnedStatisticResult(numbers, statistic=found, bin_edges=edges)


def _with_unit(given: Arguments, statistic: str, column: NDArray[Any]) -> Any:
    if statistic == "count":
        return column
    unit = given.unit("values")
    return (unit.of_differences if statistic == "std" else unit).attach(column)


@dataclass
class _Binned:
    given: Arguments
    statistic: Any
    bins: Any
    limits: Any
    expands: bool

    def answer(self, runner: Runner) -> tuple[Any, list[Any], Callable[[], Any]]:
        """The statistic, the edges, and a function that gives the bin numbers."""
        if not callable(self.statistic) and self.statistic not in (*STATISTICS, "median"):
            raise ValueError(f"invalid statistic {self.statistic!r}")
        if not self.given.sets and self.statistic != "count":
            raise ValueError(f"the statistic {self.statistic!r} needs values")
        try:
            if callable(self.statistic):
                raise for_numpy("a callable is for SciPy")
            found, edges, numbers = self._by_engine(runner)
        except TypeError as cause:
            with left_to_numpy(cause):
                found, edges, numbers = self._by_scipy()
        if not callable(self.statistic):
            found = _with_unit(self.given, self.statistic, found)
        return found, [self.given.unit(at).attach(own) for at, own in enumerate(edges)], numbers

    def _by_engine(self, runner: Runner) -> tuple[Any, list[Any], Callable[[], Any]]:
        given = self.given
        needs_values = self.statistic != "count" or any(
            type(one) is not np.ndarray for one in given.sets
        )
        inputs = [given.read(one) for one in given.sets] if needs_values else [given.read()]
        # What one set of values lacks must not narrow the range of the others.
        ranged = inputs[0] if len(inputs) == 1 else given.read()
        rank = len(inputs[0].columns) - needs_values
        types = [column.type for column in ranged.columns[:rank]]
        units = [given.unit(at).of_edges for at in range(rank)]
        requests = requests_as_scipy(self.bins, self.limits, types, units)
        check_size((), tuple(request.bins for request in requests))
        binnings = grant(requests, lambda: runner.answer(Range(rank), ranged))
        found = [self._statistic(runner, one, [own.axis for own in binnings]) for one in inputs]
        numbers = functools.partial(_bin_numbers, _Sample(given), binnings, self.expands)
        edges = [binning.edges for binning in binnings]
        if not given.leading:
            return found[0], edges, numbers
        each = np.stack(found * (len(given.sets) // len(found)))
        return each.reshape(given.leading + each.shape[1:]), edges, numbers

    def _statistic(self, runner: Runner, records: Input, axes: list[Axis]) -> NDArray[np.float64]:
        if self.statistic == "median":
            rule = Rule.median(records.columns[-1].type, Nans.SORTED_LAST)
            return select(runner, records, rule, axes)[0].astype(float, copy=False)
        if len(records.columns) == len(axes):
            return runner.answer(Counts(axes), records).inside().astype(float)
        found = runner.answer(Statistics(axes, [self.statistic]), records)
        return np.asarray(found[self.statistic], float)

    def _by_scipy(self) -> tuple[Any, list[Any], Callable[[], Any]]:
        from scipy.stats import binned_statistic_dd

        given = self.given
        arrays = [np.asarray(one).ravel() for one in given.unmasked(*given.sets)[:-1]]
        rank = len(arrays) - len(given.sets)
        values = arrays[rank:] if given.leading else arrays[-1]
        bins, limits = (
            [expressed_in(given.unit(at).of_edges, own) for at, own in enumerate(one)]
            if unit_of(one) is not None
            else one
            for one in (self.bins, self.limits)
        )
        found, edges, numbers = binned_statistic_dd(
            arrays[:rank], values, self.statistic, bins, limits, self.expands
        )
        return found, edges, functools.partial(np.asarray, numbers)


class _Sample:
    """The coordinates of a call, for as long as nobody has written to them."""

    def __init__(self, given: Arguments) -> None:
        columns = [_clone(one) if _is_on_device(one) else one for one in given.columns]
        self._given = given._replace(columns=columns, weights=None, mask=None, sets=())
        self._fingerprints = self._fingerprints_now()

    def _fingerprints_now(self) -> list[int]:
        parts = [
            part for one in self._given.columns for part in (one if type(one) is Frame else [one])
        ]
        held = [
            one for one in parts if type(one) not in (Stream, Dataset) and not _is_on_device(one)
        ]
        return [_core.fingerprint(view_of(one)) for one in held]

    def columns(self) -> list[Any]:
        if self._fingerprints_now() != self._fingerprints:
            raise RuntimeError("the sample has changed since the call; read binnumber before that")
        if any(type(one) is Stream and not one.can_rewind for one in self._given.columns):
            raise ValueError("a stream cannot be read again for binnumber; take .statistic alone")
        return self._given.whole_columns()


def _is_on_device(values: Any) -> bool:
    return (
        not isinstance(values, np.ndarray | Frame | Stream | Dataset) and view_of(values).on_device
    )


def _clone(tensor: Any) -> Any:
    """On a GPU a copy is quicker than any check."""
    return (
        tensor.detach().clone()
        if hasattr(tensor, "clone") and hasattr(tensor, "detach")
        else copy.copy(tensor)
    )


def _bin_numbers(sample: _Sample, binnings: list[Binning], expands: bool) -> Any:
    """As SciPy's: 0 is below an axis, and one more than its bins is above it, NaN or missing."""
    numbers = []
    for column, binning in zip(sample.columns(), binnings, strict=True):
        samples, edges = to_numpy(column), binning.edges
        own = np.searchsorted(edges, samples, "right")
        own -= (samples == edges[-1]) & binning.axis.includes_upper_edge
        numbers.append(np.where(column.mask, len(edges), own) if is_masked(column) else own)
    if expands and len(numbers) > 1:
        return np.array(numbers)
    return np.ravel_multi_index(numbers, [len(binning.axis) + 2 for binning in binnings])
