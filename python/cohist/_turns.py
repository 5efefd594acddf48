"""Lets any number of calling threads share the compiled engines."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from cohist import _core
from cohist._input import Input
from cohist._locks import Lock
from cohist._options import USUAL_OPTIONS, Options, compiled
from cohist._records import Records
from cohist._tuning import FEW_SAMPLES

Method = Callable[..., _core.Report]

_NO_TURN = contextlib.nullcontext()


class Engines:
    """Large jobs take turns on one engine, which has all the cores. Jobs that need only their own
    thread do not wait for it."""

    def __init__(self) -> None:
        self._main = _core.Engine()
        self._turn = Lock()
        self._callers: set[int] = set()  # the threads that are in a call of the main engine
        self._spares: list[_core.Engine] = []
        self.latest = threading.local()

    def run(
        self, method: Method, arguments: tuple[Any, ...], records: Input, options: Options
    ) -> _core.Report:
        """Calls a compiled engine's method, with the options after its own arguments."""
        caller = threading.get_ident()
        if self._callers:
            is_few = records.size <= FEW_SAMPLES and options == USUAL_OPTIONS
            if options.threads == 1 or (is_few and not records.columns[0].on_device):
                return self._run_aside(method, arguments, options._replace(threads=1))
            if caller in self._callers:  # a signal handler or a stream has called, within a job
                return self._run_aside(method, arguments, options)
        # A read may wait for any other thread, so blocks take turns one by one, within the engine.
        with self._turn.inner if type(records) is Records else _NO_TURN:
            try:
                self._callers.add(caller)
                return method(self._main, *arguments, compiled(options))
            finally:
                self._callers.discard(caller)

    def _run_aside(
        self, method: Method, arguments: tuple[Any, ...], options: Options
    ) -> _core.Report:
        try:
            spare = self._spares.pop()
        except IndexError:
            spare = _core.Engine()
        try:
            return method(spare, *arguments, compiled(options))
        finally:
            self._spares.append(spare)
