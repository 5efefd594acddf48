"""SciPy's three functions for a statistic in each bin, and the statistics of each label."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _fallback
from cohist._arguments import in_memory, is_array, opened
from cohist._axis import Axis
from cohist._binning import Binning, bins_2d, grant, requests_as_scipy
from cohist._input import Input, input_of
from cohist._masked import is_masked
from cohist._options import Alpha
from cohist._runner import HasRunner, Runner
from cohist._selection import Nans, Rule, select
from cohist._summary import BinStatistics, summarise
from cohist._sums import check_size
from cohist._views import for_numpy, to_numpy

_STATISTICS = "count", "sum", "mean", "std", "min", "max", "median"


class BinnedStatisticResult(Sequence[Any]):
    """SciPy's named tuple, but for its last field, `binnumber`, which is worked out from the sample
    when it is first read."""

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


@dataclass(frozen=True)
class LabelStatistics:
    """Arrays that are indexed by label. A label that does not occur has a count and a sum of 0, and
    NaN for the rest."""

    count: NDArray[np.intp]
    sum: NDArray[Any]
    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    min: NDArray[np.float64]
    max: NDArray[np.float64]
    median: NDArray[np.float64] | None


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
        call = _Binned([x], statistic, bins, limits, mask, False)
        found, edges, numbers = call.answer(self._runner(alpha, threads), values)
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
        call = _Binned([x, y], statistic, bins_2d(bins), range, mask, expand_binnumbers)
        found, edges, numbers = call.answer(self._runner(alpha, threads), values)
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
        call = _Binned(
            _fallback.coordinates(sample), statistic, bins, range, mask, expand_binnumbers
        )
        found, edges, numbers = call.answer(self._runner(alpha, threads), values)
        return BinnedStatisticResult(numbers, statistic=found, bin_edges=edges)

    def label_statistics(
        self,
        labels: Any,
        values: Any,
        *,
        median: bool = False,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> LabelStatistics:
        """The count, sum, mean, std, min and max of the values that have each label.

        `labels` are integers from 0 up, with the shape of `values`. A NaN makes all but its label's
        count NaN. Sums of integers are exact integers, unless one does not fit 64 bits.

        Args:
            median: whether to find the medians too, which takes a few more passes.
        """
        runner = self._runner(alpha, threads)
        records = input_of([labels, values], None, mask, None)
        if records.columns[0].dtype.kind == "f":
            raise TypeError("labels must be integers")
        length, found = _summarise_labels(runner, records, is_last_pass=not median)
        axes = _axes_of_labels(length)
        return LabelStatistics(
            found.counts[:length].astype(np.intp),
            (found.sum if found.whole_sum is None else found.whole_sum)[:length],
            found.mean[:length],
            found.std[:length],
            np.where(np.isnan(found.max), np.nan, found.min)[:length],
            found.max[:length],
            _medians(runner, records, axes, Nans.SPREAD)[:length] if median else None,
        )


def _axes_of_labels(length: int) -> list[Axis]:
    check_size((), (length,))
    return [Axis.integer(max(length, 1), 0, max(length, 1))]


def _summarise_labels(
    runner: Runner, records: Input, *, is_last_pass: bool
) -> tuple[int, BinStatistics]:
    """With one more than the greatest label. The summary may go on beyond that."""
    if (likely := runner.likely_length(records)) is not None:
        found = summarise(runner, records, _axes_of_labels(likely), _STATISTICS)
        if found.counts.sum() == records.size:
            return int(np.flatnonzero(found.counts)[-1]) + 1, found
    [(least, greatest)] = runner.extents(records, columns=1)
    if least < 0:
        raise ValueError(f"labels must not be negative, and there is {int(least)}")
    length = int(greatest) + 1 if least <= greatest else 0
    axes = _axes_of_labels(length)
    return length, summarise(runner, records, axes, _STATISTICS, is_last_pass=is_last_pass)


def _medians(runner: Runner, records: Input, axes: list[Axis], nans: Nans) -> NDArray[np.float64]:
    rule = Rule.median(records.columns[-1].type, nans)
    return select(runner, records, rule, axes)[0].astype(float)


@dataclass
class _Binned:
    columns: list[Any]
    statistic: Any
    bins: Any
    limits: Any
    mask: Any
    expands: bool

    def answer(self, runner: Runner, values: Any) -> tuple[Any, list[Any], Callable[[], Any]]:
        """The statistic, the edges, and a function that gives the bin numbers."""
        if not callable(self.statistic) and self.statistic not in _STATISTICS:
            raise ValueError(f"invalid statistic {self.statistic!r}")
        try:
            if callable(self.statistic):
                raise for_numpy("a callable is for SciPy")
            return self._by_engine(runner, values)
        except TypeError as cause:
            _fallback.check(cause, None)
        return self._by_scipy(values)

    def _by_engine(self, runner: Runner, values: Any) -> tuple[Any, list[Any], Callable[[], Any]]:
        columns = [opened(column) for column in self.columns]
        values = opened(values)
        is_several = values is not None and len(values.shape) > len(columns[0].shape)
        sets = list(in_memory(values)) if is_several else [values]
        if self.statistic == "count" and (values is None or type(values) is np.ndarray):
            inputs = [input_of(columns, None, self.mask, None)]
        else:
            inputs = [input_of([*columns, one], None, self.mask, None) for one in sets]
        rank, first = len(columns), inputs[0]
        requests = requests_as_scipy(
            self.bins, self.limits, [one.type for one in first.columns[:rank]]
        )
        check_size((), tuple(request.bins for request in requests))
        binnings = grant(requests, lambda: runner.extents(first, columns=rank))
        found = [self._statistic(runner, one, [own.axis for own in binnings]) for one in inputs]
        numbers = functools.partial(_bin_numbers, columns, binnings, self.expands)
        result = np.stack(found * (len(sets) // len(found))) if is_several else found[0]
        return result, [binning.edges for binning in binnings], numbers

    def _statistic(self, runner: Runner, records: Input, axes: list[Axis]) -> NDArray[np.float64]:
        if self.statistic == "median":
            return _medians(runner, records, axes, Nans.SORTED_LAST)
        if len(records.columns) == len(axes):
            return runner.fill_new(axes, records).inside().astype(float)
        summary = summarise(runner, records, axes, [self.statistic])
        return np.array(getattr(summary, "counts" if self.statistic == "count" else self.statistic))

    def _by_scipy(self, values: Any) -> tuple[Any, list[Any], Callable[[], Any]]:
        from scipy.stats import binned_statistic_dd

        *columns, values = map(to_numpy, _fallback.unmasked([*self.columns, values], self.mask))
        values = values.reshape(*values.shape[: values.ndim - columns[0].ndim], -1)
        sample = [column.ravel() for column in columns]
        found, edges, numbers = binned_statistic_dd(
            sample, values, self.statistic, self.bins, self.limits, self.expands
        )
        return found, edges, functools.partial(np.asarray, numbers)


def _bin_numbers(columns: list[Any], binnings: list[Binning], expands: bool) -> Any:
    """As SciPy's: 0 is below an axis, and one more than its bins is above it, NaN or missing."""
    numbers = []
    for column, binning in zip(map(in_memory, columns), binnings, strict=True):
        samples, edges = to_numpy(column), binning.edges
        own = np.searchsorted(edges, samples, "right")
        own -= (samples == edges[-1]) & binning.axis.includes_upper_edge
        numbers.append(np.where(column.mask, len(edges), own) if is_masked(column) else own)
    if expands and len(numbers) > 1:
        return np.array(numbers)
    return np.ravel_multi_index(numbers, [len(binning.axis) + 2 for binning in binnings])
