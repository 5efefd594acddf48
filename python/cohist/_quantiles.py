"""NumPy's six functions for quantiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cohist._input import Arguments, Input, enter
from cohist._options import Alpha
from cohist._records import AxisLike, Records, split_dimensions
from cohist._runner import HasRunner, Runner, warn_caller
from cohist._selection import Nans, Quantiles, Rule, check_method, check_not_empty, select
from cohist._units import as_parts_of
from cohist._views import BFLOAT16, View, for_numpy, left_to_numpy, view_of_out


class _Call(NamedTuple):
    twin: Callable[..., Any]
    q: Any
    whole: int
    method: str | None  # none for a median
    nans: Nans
    axis: AxisLike
    out: Any
    keepdims: bool

    def answer(self, runner: Runner, a: Any, weights: Any, mask: Any) -> Any:
        given = enter([a], weights, mask, self.axis, weighs_axis=True)
        check_method(self.method, weights)
        try:
            results = self._select(runner, given)
        except TypeError as cause:
            with left_to_numpy(cause):
                return self._by_numpy(given)
        if self.out is None:
            return given.unit(0).attach(results[()])
        if results is not self.out:
            out = self.out if isinstance(self.out, np.ndarray) else np.asarray(self.out)
            np.copyto(out, results, "same_kind")
        return self.out

    def _select(self, runner: Runner, given: Arguments) -> Any:
        records = given.read()
        if records.size == 0:
            raise for_numpy("there are no values")
        sample_type = records.columns[0].type
        if self.method is None:
            rule = Rule.median(sample_type, self.nans)
        else:
            rule = Rule.of(sample_type, self.q, self.whole, self.method, self.nans)
        shape = (*rule.shape, *records.batch)
        if self.keepdims:
            counted = split_dimensions(given.axis, len(records.shape))[1]
            sizes = (1 if at in counted else size for at, size in enumerate(given.shape))
            shape = (*rule.shape, *sizes)
        target = None if self.out is None else view_of_out(self.out, shape, records.columns[0])
        if target is not None and _is_written_in_place(target, rule, records):
            results, empty_groups = self.out, runner.answer(Quantiles(rule, out=target), records)[1]
        else:
            results, empty_groups = select(runner, records, rule)
            results = results.reshape(shape)
        if note := check_not_empty(empty_groups, rule):
            warn_caller(note)
        return results

    def _by_numpy(self, given: Arguments) -> Any:
        values, weights = given.unmasked()
        axis, keepdims = given.axis, self.keepdims
        if keepdims:  # the masks leave one dimension
            shape = (1,) * (len(given.shape) - values.ndim) + values.shape
            values, weights = (
                one if one is None else one.reshape(shape) for one in (values, weights)
            )
        options = {"axis": axis, "out": self.out, "keepdims": keepdims}
        if self.method is None:
            return self.twin(values, **options)
        weights = None if weights is None else np.asarray(weights)
        return self.twin(
            values, as_parts_of(self.whole, self.q), method=self.method, weights=weights, **options
        )


def _is_written_in_place(out: View, rule: Rule, records: Input) -> bool:
    """On the host, any other gets a copy of the results."""
    fault: Exception | None = None
    if out.type == BFLOAT16 or (out.dtype.kind != "f" and out.dtype != rule.dtype):
        fault = TypeError(f"out must hold float16, float32, float64 or the results' {rule.dtype}")
    elif not isinstance(records, Records) or not out.is_contiguous:
        fault = ValueError("out in device memory must be contiguous, and the data one array")
    elif any(map(out.may_overlap, records.views)):
        fault = ValueError("out in device memory must not overlap the data")
    if out.on_device and fault:
        raise fault
    if out.on_device or fault:
        return not fault
    is_plain = type(out.source) is np.ndarray and out.source.flags.behaved
    return is_plain and not out.swapped and not records.columns[0].on_device


class QuantileMethods(HasRunner):
    def quantile(
        self,
        a: Any,
        q: Any,
        axis: AxisLike = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """The values and types of `numpy.quantile`, for all that `histogram` takes.

        `a` is read in a few passes, and never changed. Missing elements are
        left out.

        Args:
            weights: they need method="inverted_cdf". They are broadcast to `a`, or have only the
                dimensions of `axis`.
            out: may lie on the GPU that has `a`, and then no result crosses to the host.
            mask: takes only the elements where it is true. It is broadcast to `a`.
            alpha, threads: as for `Engine`.
        """
        call = _Call(np.quantile, q, 1, method, Nans.SPREAD, axis, out, keepdims)
        return call.answer(self._runner(alpha, threads), a, weights, mask)

    def percentile(
        self,
        a: Any,
        q: Any,
        axis: AxisLike = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `quantile`, with `q` from 0 to 100."""
        call = _Call(np.percentile, q, 100, method, Nans.SPREAD, axis, out, keepdims)
        return call.answer(self._runner(alpha, threads), a, weights, mask)

    def median(
        self,
        a: Any,
        axis: AxisLike = None,
        out: Any = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
        *,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `numpy.median`, with the additions of `quantile`."""
        call = _Call(np.median, None, 1, None, Nans.SPREAD, axis, out, keepdims)
        return call.answer(self._runner(alpha, threads), a, None, mask)

    def nanquantile(
        self,
        a: Any,
        q: Any,
        axis: AxisLike = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `quantile`, without the NaNs."""
        call = _Call(np.nanquantile, q, 1, method, Nans.SKIPPED, axis, out, keepdims)
        return call.answer(self._runner(alpha, threads), a, weights, mask)

    def nanpercentile(
        self,
        a: Any,
        q: Any,
        axis: AxisLike = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `percentile`, without the NaNs."""
        call = _Call(np.nanpercentile, q, 100, method, Nans.SKIPPED, axis, out, keepdims)
        return call.answer(self._runner(alpha, threads), a, weights, mask)

    def nanmedian(
        self,
        a: Any,
        axis: AxisLike = None,
        out: Any = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
        *,
        mask: Any = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> Any:
        """As `median`, without the NaNs."""
        call = _Call(np.nanmedian, None, 1, None, Nans.SKIPPED, axis, out, keepdims)
        return call.answer(self._runner(alpha, threads), a, None, mask)
