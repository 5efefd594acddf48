"""Runs jobs on compiled engines, for any number of calling threads."""

import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from cohist import _core
from cohist._axis import Axis
from cohist._locks import Lock
from cohist._options import USUAL_OPTIONS, Options, compiled
from cohist._records import Records
from cohist._sums import Sums, Weights, weights_for

Result = TypeVar("Result")
Job = Callable[[_core.Engine, _core.Options, bool], Result]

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

    def run(self, job: Job[Result], records: Records, options: Options) -> Result:
        is_main_thread = threading.get_ident() == threading.main_thread().ident
        turn = self._turn.inner
        if self._holder is not None:
            is_few = records.size <= _FEW_SAMPLES and options == USUAL_OPTIONS
            if options.threads == 1 or (is_few and not records.columns[0].on_device):
                return self._run_aside(job, options._replace(threads=1), is_main_thread)
        with turn:
            if self._holder is turn:  # a signal handler has called, in the middle of a job
                return self._run_aside(job, options, is_main_thread)
            try:
                self._holder = turn
                return job(self._main, compiled(options), is_main_thread)
            finally:
                self._holder = None

    def _run_aside(self, job: Job[Result], options: Options, is_main_thread: bool) -> Result:
        try:
            spare = self._spares.pop()
        except IndexError:
            spare = _core.Engine()
        try:
            return job(spare, compiled(options), is_main_thread)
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

    def fill(self, axes: Sequence[Axis], records: Records, *, is_reported: bool = True) -> Sums:
        weights = Weights.NONE if records.weights is None else weights_for(records.weights.dtype)
        edges = [axis._compiled for axis in axes]
        words, report = self.engines.run(
            lambda engine, options, is_main_thread: engine.fill(
                edges, weights, records.batch, records, options, is_main_thread
            ),
            records,
            self.options,
        )
        if is_reported:
            self.engines.latest.report = report
        if report.note:
            _warn_caller(report.note)
        return Sums.of_words(words, weights, records.batch, tuple([one.bins for one in edges]))

    def extents(self, records: Records) -> list[tuple[float, float]]:
        """For each column. With no finite sample, the first exceeds the second."""
        return self.engines.run(
            lambda engine, options, is_main_thread: engine.extents(
                records, options, is_main_thread
            ),
            records,
            self.options,
        )
