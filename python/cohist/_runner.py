"""Runs jobs on compiled engines, for any number of calling threads."""

import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from cohist import _core
from cohist._axis import Axis
from cohist._locks import Lock
from cohist._options import USUAL_OPTIONS, Options, compiled
from cohist._records import Records
from cohist._sums import Sums, Weights

Result = TypeVar("Result")
Method = Callable[..., Result]

# One thread counts this many in about the time that it takes to hand an engine over.
_FEW_SAMPLES = 1 << 18


class Engines:
    """Large jobs take turns on one engine, which has all the cores. Jobs that need only their own
    thread do not wait for it."""

    def __init__(self) -> None:
        self._main = _core.Engine()
        self._turn = Lock()
        self._holder: object = None
        self._spares: list[_core.Engine] = []
        self.latest = threading.local()

    def run(
        self, method: Method[Result], arguments: tuple[Any, ...], records: Records, options: Options
    ) -> Result:
        """Calls a compiled engine's method, with the options after its own arguments."""
        is_main_thread = threading.get_ident() == threading.main_thread().ident
        turn = self._turn.inner
        if self._holder is not None:
            is_few = records.size <= _FEW_SAMPLES and options == USUAL_OPTIONS
            if options.threads == 1 or (is_few and not records.columns[0].on_device):
                return self._run_aside(
                    method, arguments, options._replace(threads=1), is_main_thread
                )
        with turn:
            if self._holder is turn:  # a signal handler has called, in the middle of a job
                return self._run_aside(method, arguments, options, is_main_thread)
            try:
                self._holder = turn
                return method(self._main, *arguments, compiled(options), is_main_thread)
            finally:
                self._holder = None

    def _run_aside(
        self,
        method: Method[Result],
        arguments: tuple[Any, ...],
        options: Options,
        is_main_thread: bool,
    ) -> Result:
        try:
            spare = self._spares.pop()
        except IndexError:
            spare = _core.Engine()
        try:
            return method(spare, *arguments, compiled(options), is_main_thread)
        finally:
            self._spares.append(spare)


def _warn_caller(note: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == "cohist":
        level, frame = level + 1, frame.f_back
    warnings.warn(note, RuntimeWarning, stacklevel=level)


class Runner(NamedTuple):
    engines: Engines
    options: Options

    def fill(self, histogram: _core.Histogram, records: Records) -> None:
        report = self.engines.run(_core.Engine.fill, (histogram, records), records, self.options)
        self.engines.latest.report = report
        if report.note:
            _warn_caller(report.note)

    def fill_new(self, axes: Sequence[Axis], records: Records) -> Sums:
        weights = records.weights_kind
        edges = [axis._compiled for axis in axes]
        histogram = _core.Histogram(edges, weights, records.batch)
        self.fill(histogram, records)
        bins = tuple([one.bins for one in edges])
        return Sums.of_words(histogram.words(), weights, records.batch, bins)

    def count_by_value(self, records: Records) -> _core.Histogram | None:
        """How often each value occurs, if that is quicker than a pass for the range."""
        column = records.columns[0]
        if column.itemsize > 2 or column.on_device or records.weights or records.batch:
            return None
        axis = _core.axis_by_value(column.type, records.size, compiled(self.options))
        if axis is None:
            return None
        histogram = _core.Histogram([axis], Weights.NONE, ())
        self.fill(histogram, records)
        return histogram

    def extents(self, records: Records) -> list[tuple[float, float]]:
        """For each column. With no finite sample, the first exceeds the second."""
        return self.engines.run(_core.Engine.extents, (records,), records, self.options)
