"""Counts an input, whole or block by block, with one set of options."""

import collections
import contextlib
import math
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis
from cohist._binning import Extent
from cohist._blocks import Blocks
from cohist._datasets import Region
from cohist._input import Input
from cohist._options import Alpha, Options, compiled
from cohist._records import Records
from cohist._sums import SLOTS_BESIDE_BINS, Sums, Weights
from cohist._turns import Engines, Method, Result
from cohist._views import View

_GUESSED_FROM = 1 << 22
_SAMPLED_LABELS = 1 << 12


def warn_caller(note: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == "cohist":
        level, frame = level + 1, frame.f_back
    warnings.warn(note, RuntimeWarning, stacklevel=level)


class Runner(NamedTuple):
    """Counts with one set of options. Blocks are counted as they are read."""

    engines: Engines
    options: Options

    def fill(self, histogram: _core.Histogram, records: Records) -> None:
        self.announce(self._fill(histogram, records))

    def fill_new(self, axes: Sequence[Axis], records: Input, has_squares: bool = False) -> Sums:
        """The number of bins must have been checked."""
        if isinstance(records, Blocks):
            return self._fill_blocks(axes, records)
        sums, report = self._fill_new(axes, records, has_squares)
        self.announce(report)
        return sums

    def partial_sums(
        self, axes: Sequence[Axis], records: Records
    ) -> tuple[NDArray[Any], _core.Report]:
        """Of one block among several: see Sums.partial."""
        try:
            sums, report = self._fill_new(axes, records)
            return sums.partial(), report
        except OverflowError:
            if records.weights is None or records.weights.itemsize < 8:
                raise
        (low, _), (high, report) = (
            self._fill_new(axes, records._replace(weights=half))
            for half in records.weights.halves()
        )
        partial = low.partial()
        partial[1:] += high.slots
        return partial, report

    def count_by_value(self, records: Input) -> _core.Histogram | None:
        """How often each value occurs, if that is quicker than a pass for the range."""
        column = records.columns[0]
        if column.itemsize > 2 or column.on_device or records.weights or records.batch:
            return None
        axis = _core.axis_by_value(column.type, records.size, compiled(self.options))
        if axis is None:
            return None
        histogram = _core.Histogram([axis], Weights.NONE, ())
        self.for_each(records, lambda _, block: self._fill(histogram, block))
        return histogram

    def extents(self, records: Input, columns: int | None = None) -> list[Extent]:
        """For each of so many columns. With no finite sample, the first exceeds the second."""
        if isinstance(records, Records):
            records = records._replace(columns=records.columns[:columns]) if columns else records
            return self.run(_core.Engine.extents, records, records)
        found = [[(math.inf, -math.inf)] * len(records.columns[:columns])]
        records.for_each(
            lambda _, block: found.append(self.extents(block, columns)), is_last_pass=False
        )
        return widest(found)

    def likely_length(self, records: Input) -> int | None:
        """A little over the greatest of some of the first column's labels, if a count on that guess
        would save much of a pass for the extent. It fails if a record is in no bin."""
        if not isinstance(records, Records) or records.size < _GUESSED_FROM:
            return None
        if records.keep or records.skip or records.columns[0].on_device:
            return None
        some = records.columns[0].thinned(records.size // _SAMPLED_LABELS)
        [(least, greatest)] = self.extents(Records([some], None, [], [], ()))
        return int(greatest * 1.1) + 16 if least >= 0 and greatest < records.size / 256 else None

    def _fill(self, histogram: _core.Histogram, records: Records) -> _core.Report:
        return self.run(_core.Engine.fill, records, histogram, records)

    def _fill_new(
        self, axes: Sequence[Axis], records: Records, has_squares: bool = True
    ) -> tuple[Sums, _core.Report]:
        weights = records.weights_kind
        edges = [axis._compiled for axis in axes]
        bins = tuple([one.bins for one in edges])
        if weights is Weights.REAL and has_squares:
            histogram = _core.Histogram(edges, weights, records.batch)
            report = self._fill(histogram, records)
            return Sums.of_words(histogram.words(), weights, records.batch, bins), report
        slots = np.zeros((1, *records.batch, math.prod(bins) + SLOTS_BESIDE_BINS), weights.dtype)
        arguments = _core.address_of(slots), False, edges, weights, records
        report = self.engines.run(_core.Engine.fill_at, arguments, records, self.options)
        return Sums(slots, weights, bins), report

    def fill_on_device(self, out: View, axes: Sequence[Axis], records: Records) -> None:
        edges = [axis._compiled for axis in axes]
        self.announce(self.run(_core.Engine.fill_at, records, out.address, True, edges, 0, records))

    def _fill_blocks(self, axes: Sequence[Axis], blocks: Blocks) -> Sums:
        weights, bins = blocks.weights_kind, tuple(map(len, axes))
        partial = Sums.zeros(weights, blocks.batch, bins).partial()
        # Without a batch, all blocks whose sums fit go into this one.
        common = _core.Histogram([axis._compiled for axis in axes], weights, ())

        def fill(rows: Region, block: Records) -> _core.Report:
            if not rows:
                with contextlib.suppress(OverflowError):
                    return self._fill(common, block)
            own, report = self.partial_sums(axes, block)
            partial[:, *rows] += own
            return report

        self.for_each(blocks, fill)
        if not blocks.batch:
            partial += Sums.of_words(common.words(), weights, (), bins).partial()
        return Sums.of_partial(partial, weights, bins)

    def for_each(
        self,
        records: Input,
        work: Callable[[Region, Records], _core.Report],
        *,
        is_last_pass: bool = True,
    ) -> None:
        """One pass, which calls work(rows of the batch, records) for each block."""
        if isinstance(records, Records):
            return self.announce(work((), records))
        latest: collections.deque[_core.Report] = collections.deque(maxlen=1)
        records.for_each(lambda *block: latest.append(work(*block)), is_last_pass=is_last_pass)
        for report in latest:
            self.announce(report)

    def run(self, method: Method[Result], records: Records, *arguments: Any) -> Result:
        return self.engines.run(method, arguments, records, self.options)

    def announce(self, report: _core.Report) -> None:
        """On the caller's thread, which a block's count need not run on."""
        self.engines.latest.report = report
        if report.note:
            warn_caller(report.note)


def widest(found: Sequence[Sequence[Extent]]) -> list[Extent]:
    """Joins the extents of the same columns in several blocks."""
    return [
        (min(lo for lo, _ in column), max(hi for _, hi in column))
        for column in zip(*found, strict=True)
    ]


class HasRunner:
    """The base of Engine's groups of methods."""

    _usual: Runner

    # Only the default engine may pass a call by, since nobody reads its report.
    _takes_shortcuts = False

    def _runner(self, alpha: Alpha | None = None, threads: int | None = None) -> Runner:
        if alpha is None and threads is None:
            return self._usual
        usual = self._usual.options
        options = usual._replace(
            alpha=usual.alpha if alpha is None else alpha,
            threads=usual.threads if threads is None else threads,
        )
        return self._usual._replace(options=options)
