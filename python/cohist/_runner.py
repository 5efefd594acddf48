"""Answers queries with one set of options."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cohist import _core
from cohist._axis import Axis
from cohist._input import Input
from cohist._options import Alpha, Options, compiled
from cohist._queries import Counts, Extent, Query, Result
from cohist._records import Records
from cohist._sums import Sums
from cohist._turns import Engines, Method


def warn_caller(note: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == "cohist":
        level, frame = level + 1, frame.f_back
    warnings.warn(note, RuntimeWarning, stacklevel=level)


class Runner(NamedTuple):
    engines: Engines
    options: Options

    def answer(self, query: Query[Result], records: Input, is_followed: bool = False) -> Result:
        """`is_followed` says that a further query will read the same input."""
        form = records.form
        started = query.start(form)
        self.run(started, records, is_followed)
        return query.finish(started, form)

    def count_in_range(
        self,
        axes_for: Callable[[list[Extent]], Sequence[Axis]],
        records: Input,
        gives_reals: bool = False,
    ) -> Sums:
        """A histogram whose axes follow from the extents of the columns."""
        form = records.form
        ranging = _core.Query.range((*form[:3], records.size), len(form[0]), compiled(self.options))
        self.run(ranging, records)
        counts = Counts(axes_for(ranging.finish()), False, gives_reals)
        started = counts.start(form, ranging)
        if not started.is_done:
            self.run(started, records)
        return counts.finish(started, form)

    def run(self, started: _core.Query, records: Input, is_followed: bool = False) -> None:
        if isinstance(records, Records):
            self.call(_core.run_on_records, records, started, records)
        else:
            self.call(_core.run_on_blocks, records, started, records.compiled, is_followed)

    def call(self, method: Method, records: Input, *arguments: object) -> None:
        """Calls method(engine, *arguments, options), and passes its report on."""
        engines, options = self
        report = engines.latest.report = engines.run(method, arguments, records, options)
        if report.note:
            warn_caller(report.note)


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
