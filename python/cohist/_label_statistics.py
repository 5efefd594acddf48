"""The statistics of each label."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist._arrow import Stream
from cohist._axis import F64
from cohist._datasets import Region
from cohist._entries import Entries
from cohist._input import Arguments, Input, enter
from cohist._options import Alpha
from cohist._queries import STATISTICS, Extent, Labels, Range, Statistics
from cohist._records import Form, Records
from cohist._runner import HasRunner, Runner
from cohist._selection import Nans, Quantiles, Rule
from cohist._sums import MAX_BINS
from cohist._tuning import GUESSED_LABELS, SAMPLED_LABELS
from cohist._units import NO_UNIT, Unit, as_parts_of
from cohist._views import VALUE_TYPES, to_numpy

Columns = dict[str, NDArray[Any]]
_Percents = NDArray[np.float64]

_SUMS = "count", "sum", "weight"  # which are 0 for a label with no values


@dataclasses.dataclass(frozen=True)
class LabelStatistics:
    """Arrays whose last dimension has an entry for each of `label`. One that has no values has a
    count, a sum and a weight of 0, and NaN for the rest."""

    label: NDArray[Any]
    count: NDArray[np.intp]
    sum: NDArray[Any]
    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    min: NDArray[np.float64]
    max: NDArray[np.float64]
    weight: NDArray[np.float64] | None = None
    median: NDArray[np.float64] | None = None
    percentiles: NDArray[np.float64] | None = None
    _q: NDArray[np.float64] | None = dataclasses.field(default=None, repr=False)

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Flat columns, for a data frame. Percentiles are named as in "p25", and the indices of
        any leading dimensions follow as in "mean-0"."""
        named = {name: getattr(self, name) for name in (*STATISTICS, "weight", "median")}
        if self._q is not None and self.percentiles is not None:
            for place, q in np.ndenumerate(self._q):
                named[f"p{np.format_float_positional(q, trim='-')}"] = self.percentiles[place]
        leading = self.count.shape[: self.count.ndim - self.label.ndim]
        return {"label": self.label.ravel()} | {
            "-".join(map(str, (name, *place))): column[place].reshape(-1)
            for name, column in named.items()
            if column is not None
            for place in np.ndindex(leading)
        }


class Wanted(NamedTuple):
    """A call's options, checked."""

    form: Form
    nan_policy: str
    q: _Percents | None
    rules: dict[str, Rule]
    units: tuple[Unit, Unit]  # of the values and the weights

    @staticmethod
    def of(given: Arguments, form: Form, median: bool, percentiles: Any, policy: str) -> "Wanted":
        if VALUE_TYPES[form[0][0]].kind == "f":
            raise TypeError(
                "labels must be integers; fill any gaps, convert them with .astype(int), and leave"
                " the gaps out with mask="
            )
        if policy not in ("propagate", "omit", "raise"):
            raise ValueError(f'nan_policy must be "propagate", "omit" or "raise", not {policy!r}')
        nans = Nans.SKIPPED if policy == "omit" else Nans.SPREAD
        method = "linear" if form[1] is None else "inverted_cdf"

        def rule_for(q: _Percents) -> Rule:
            return Rule.of(form[0][-1], q, 100, method, nans)._replace(result_type=F64)

        q = None if percentiles is None else to_numpy(as_parts_of(100, percentiles)).astype(float)
        rules = {} if q is None else {"percentiles": rule_for(q)}
        if median:
            is_weighted = form[1] is not None
            rules["median"] = (
                rule_for(np.array(50.0)) if is_weighted else Rule.median(form[0][-1], nans)
            )
        return Wanted(form, policy, q, rules, (given.unit("values"), given.unit("weights")))

    def listed(self, index: Any) -> Entries | None:
        """None if the labels must first be read."""
        if isinstance(index, str) and index != "present":
            raise ValueError(f'index must be None, "present" or integers, not {index!r}')
        if index is None or isinstance(index, str):
            return None
        return Entries.listed(index, VALUE_TYPES[self.form[0][0]])

    def statistics(self, entries: Entries) -> Statistics:
        return Statistics([entries], STATISTICS, self.nan_policy == "omit")

    def result(self, entries: Entries, parts: Sequence[tuple[Region, Columns]]) -> LabelStatistics:
        """Each part has the columns of some rows, by bin."""
        by_bin = parts[0][1] if len(parts) == 1 else _joined(parts, self.form[2])
        columns = entries.pick(by_bin, _SUMS)
        if np.count_nonzero(has_nan := np.logical_and(np.isnan(columns["max"]), columns["count"])):
            if self.nan_policy == "raise":
                raise ValueError('the values have a NaN; nan_policy="omit" leaves those out')
            columns["min"] = np.where(has_nan, np.nan, columns["min"])[()]
        has_all = "weight" in columns and not entries.are_listed
        if has_all and columns["count"].any() and not columns["weight"].any():
            raise ValueError("the weights were all zero")
        if "median" in columns:
            columns["median"] = columns["median"].astype(float, copy=False)
        if self.units != (NO_UNIT, NO_UNIT):
            columns = {name: self._unit_of(name).attach(own) for name, own in columns.items()}
        return LabelStatistics(entries.label, **columns, _q=self.q)

    def _unit_of(self, column: str) -> Unit:
        values, weights = self.units
        if column == "sum" and weights.kind is not None:
            return weights if values.kind is None else values.times(weights)
        special = {"count": NO_UNIT, "weight": weights}
        return values.of_differences if column == "std" else special.get(column, values)


def _joined(parts: Sequence[tuple[Region, Columns]], batch: tuple[int, ...]) -> Columns:
    whole = {}
    for name, first in parts[0][1].items():
        shape = (*first.shape[: first.ndim - len(batch) - 1], *batch, first.shape[-1])
        whole[name] = np.empty(shape, np.result_type(*{own[name].dtype for _, own in parts}))
        for rows, own in parts:
            place: Any = ..., *rows, slice(None)
            whole[name][place] = own[name]
    return whole


def entries_up_to(extent: Extent, find_unmasked: Callable[[], Extent]) -> Entries:
    """Masked labels keep their entries, unless they were masked for being out of range."""
    least, greatest = extent
    if least < 0 or greatest >= MAX_BINS:
        least, counted = find_unmasked()
        least, greatest = min(least, 0), greatest if 0 <= greatest < MAX_BINS else counted
    return Entries.up_to((least, greatest))


class LabelMethods(HasRunner):
    def label_statistics(
        self,
        labels: Any,
        values: Any,
        *,
        median: bool = False,
        percentiles: Any = None,
        weights: Any = None,
        nan_policy: str = "propagate",
        index: Any = None,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> LabelStatistics:
        """The count, sum, mean, std, min and max of the values that have each label.

        `values` have the shape of `labels`, after any leading dimensions, which each result has
        too. Sums of integers are exact integers, unless one does not fit 64 bits.

        Args:
            median, percentiles: whether to find the medians too, and which percentiles.
            weights: the sum, mean and std are then weighted, and percentiles are "inverted_cdf".
            nan_policy: "propagate" lets a NaN make all but its label's count NaN. The others are
                "omit" and "raise".
            index: None gives an entry for each label from 0 up. "present" gives one for each that
                occurs, and takes any integers. A list of labels gives one for each of those.
            mask: takes only the elements where it is true. Like `weights`, it is broadcast.
        """
        runner = self._runner(alpha, threads)
        given = enter([labels], weights, mask, values=values, keeps_leading=True)
        records = given.read(*given.sets)
        wanted = Wanted.of(given, records.form, median, percentiles, nan_policy)
        entries, statistics = wanted.listed(index), None
        if index is None:
            entries, statistics = _on_a_guess(runner, records, wanted)
        if entries is None:
            entries = _find_entries(runner, given, records, is_sparse=index is not None)
        _check_groups(records.batch, len(entries), index is None)
        parts = []
        for rows, part in [((), records)] if isinstance(records, Records) else records.by_rows():
            columns = statistics or runner.answer(
                wanted.statistics(entries), part, bool(wanted.rules)
            )
            for name, rule in wanted.rules.items():
                is_followed = name != [*wanted.rules][-1]
                columns[name] = runner.answer(Quantiles(rule, [entries]), part, is_followed)[0]
            parts.append((rows, columns))
        return wanted.result(entries, parts)


def _check_groups(batch: tuple[int, ...], bins: int, has_all: bool) -> None:
    if (groups := math.prod(batch) * bins) > MAX_BINS:
        remedy = '; index="present" leaves out labels that do not occur' if has_all else ""
        raise ValueError(f"there can be 2^27 entries in all rows together, not {groups}{remedy}")


def _find_entries(runner: Runner, given: Arguments, records: Input, *, is_sparse: bool) -> Entries:
    """Only a stream's values are read with the labels, since they must be kept."""
    labels = whole = records.unbatched() if records.batch else records
    has_stream = False
    if not isinstance(records, Records):
        has_stream = Stream in map(type, [*given.columns, *given.sets, given.weights, given.mask])
        labels = whole if has_stream else given._replace(weights=None, axis=None).read()
    if is_sparse:
        return Entries.present(runner.answer(Labels(), labels, has_stream))
    extent = runner.answer(Range(1, is_of_labels=True), labels)[0]
    return entries_up_to(extent, lambda: runner.answer(Range(1), whole)[0])


def _on_a_guess(
    runner: Runner, records: Input, wanted: Wanted
) -> tuple[Entries, Columns] | tuple[None, None]:
    """Counts up to a little over the greatest of some labels, if that would save much of a pass for
    their extent. The guess fails if a record is in no bin."""
    if not isinstance(records, Records) or records.size < GUESSED_LABELS or records.batch:
        return None, None
    may_drop = records.keep or records.skip or wanted.nan_policy == "omit"
    if may_drop or records.weights or records.columns[0].on_device:
        return None, None
    some = records.columns[0].thinned(records.size // SAMPLED_LABELS)
    [(least, greatest)] = runner.answer(Range(1), Records([some], None, [], [], ()))
    if least < 0 or greatest >= records.size / 256:
        return None, None
    found = runner.answer(wanted.statistics(Entries.below(int(greatest * 1.1) + 16)), records)
    if found["count"].sum() != records.size:
        return None, None
    return Entries.below(int(np.flatnonzero(found["count"])[-1]) + 1), found
