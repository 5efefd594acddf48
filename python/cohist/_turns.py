"""Lets any number of calling threads share the compiled engines."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from cohist import _core
from cohist._locks import Lock
from cohist._options import USUAL_OPTIONS, Options, compiled
from cohist._records import Records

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
