from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from cohist import _counting, _fallback
from cohist._binning import bins_2d
from cohist._options import Alpha, Kernel, Options, Partition, compiled
from cohist._records import AxisLike, columns_of, gather, mask_of
from cohist._report import Report, Worklist, report_of
from cohist._runner import Engines, Runner
from cohist._views import view_of


class Engine:
    """Counts with one set of choices, and keeps its threads and GPU buffers from call to call.

    `cohist.histogram` and its kin are the methods of a default engine. What is left as None is
    chosen by the engine; the rest is honoured or refused. Any thread may call.

    Args:
        alpha: the CPU's share, from 0 to 1; "dynamic" for the shared worklist; or "auto".
        threads: CPU workers, 0 for none.
        devices: CUDA ordinals, empty for no GPU.
        worklist: who claims the GPU's chunks: its blocks ("shared") or a "host" thread.
        blocks, block_threads: the launch shape.
        chunk_bytes: the unit of a claim.
        policy: the rule for the size of a claim: "adaptive", "fixed", "guided" or "static".
        kernel: how GPU blocks count.
        partition: whether a static alpha divides the samples or the bins.
        trace: whether `report` has a timeline.
    """

    __module__ = "cohist"

    def __init__(
        self,
        *,
        alpha: Alpha = "auto",
        threads: int | None = None,
        devices: Sequence[int] | None = None,
        worklist: Worklist | None = None,
        blocks: int | None = None,
        block_threads: int | None = None,
        chunk_bytes: int | None = None,
        policy: str | None = None,
        kernel: Kernel | None = None,
        partition: Partition = "input",
        trace: bool = False,
    ) -> None:
        options = Options(
            alpha,
            threads,
            None if devices is None else tuple(devices),
            worklist,
            blocks,
            block_threads,
            chunk_bytes,
            policy,
            kernel,
            partition,
            bool(trace),
        )
        compiled(options)
        self._usual = Runner(Engines(), options)

    @property
    def report(self) -> Report | None:
        """How this thread's last count on this engine went."""
        latest = getattr(self._usual.engines.latest, "report", None)
        return None if latest is None else report_of(latest)

    def histogram(
        self,
        a: Any,
        bins: Any = 10,
        range: Any = None,
        density: bool | None = None,
        weights: Any = None,
        *,
        mask: Any = None,
        axis: AxisLike = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The counts and edges of `numpy.histogram`, for NumPy, CuPy, PyTorch and JAX arrays.

        An automatic range skips NaN and infinities, and a masked array's masked elements are left
        out. Integer weights are summed exactly in 64 bits, and floats as doubles.

        Args:
            mask: counts only the elements where it is true. It is broadcast to `a`.
            axis: the dimensions to count over. The result has a histogram for each index of the
                others, all with the same edges.
            alpha, threads: as for `Engine`.
        """
        runner = self._runner(alpha, threads)
        try:
            records = gather([view_of(a)], mask_of(a), weights, mask, axis)
            return _counting.histogram(runner, records, bins, range, density)
        except TypeError as cause:
            a, weights = _fallback.unmasked(cause, [a, weights], mask, axis)
        counts, edges = np.histogram(a, bins, range, cast(Any, density), weights)
        return counts, edges

    def histogram2d(
        self,
        x: Any,
        y: Any,
        bins: Any = 10,
        range: Any = None,
        density: bool | None = None,
        weights: Any = None,
        *,
        mask: Any = None,
        axis: AxisLike = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """As `numpy.histogram2d`, with the additions of `histogram`.

        `x` and `y` may have any one shape, such as two channels of an image.
        """
        runner = self._runner(alpha, threads)
        try:
            records = gather([view_of(x), view_of(y)], mask_of(x) + mask_of(y), weights, mask, axis)
            counts, edges = _counting.histogramdd(runner, records, bins_2d(bins), range, density)
            return counts, edges[0], edges[1]
        except TypeError as cause:
            x, y, weights = _fallback.unmasked(cause, [x, y, weights], mask, axis)
        return np.histogram2d(x, y, bins, range, density, weights)

    def histogramdd(
        self,
        sample: Any,
        bins: Any = 10,
        range: Any = None,
        density: bool | None = None,
        weights: Any = None,
        *,
        mask: Any = None,
        axis: AxisLike = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> tuple[NDArray[Any], list[NDArray[Any]]]:
        """As `numpy.histogramdd`, with the additions of `histogram`.

        `sample` is an array of the shape (N, D), or a list of D arrays of any one shape. With
        `axis`, an array may have more dimensions before D.
        """
        runner = self._runner(alpha, threads)
        try:
            records = gather(*columns_of(sample, axis is not None), weights, mask, axis)
            return _counting.histogramdd(runner, records, bins, range, density)
        except TypeError as cause:
            arrays = [*_fallback.coordinates(sample), weights]
            *columns, weights = _fallback.unmasked(cause, arrays, mask, axis)
        counts, edges = np.histogramdd(columns, bins, range, density, weights)
        return counts, list(edges)

    def bincount(
        self,
        x: Any,
        /,
        weights: Any = None,
        minlength: int = 0,
        *,
        mask: Any = None,
        axis: AxisLike = None,
        alpha: Alpha | None = None,
        threads: int | None = None,
    ) -> NDArray[Any]:
        """As `numpy.bincount`, with the additions of `histogram`.

        `x` has one dimension unless `axis` is given.
        """
        runner = self._runner(alpha, threads)
        try:
            view = view_of(x)
            if axis is None and len(view.shape) != 1:
                raise ValueError(f"x must have one dimension, not the shape {view.shape}")
            if view.shape and not view.shape[-1] and not hasattr(x, "dtype"):
                view = view_of(np.asarray(x, np.intp))
            records = gather([view], mask_of(x), weights, mask, axis)
            return _counting.bincount(runner, records, minlength)
        except TypeError as cause:
            x, weights = _fallback.unmasked(cause, [x, weights], mask, axis)
        return np.bincount(x, weights, minlength)

    def _runner(self, alpha: Alpha | None = None, threads: int | None = None) -> Runner:
        if alpha is None and threads is None:
            return self._usual
        usual = self._usual.options
        options = usual._replace(
            alpha=usual.alpha if alpha is None else alpha,
            threads=usual.threads if threads is None else threads,
        )
        return self._usual._replace(options=options)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the choices travel."""
        if self is default_engine:
            return _the_default, ()
        return Engine, (), self._usual.options._asdict()

    def __setstate__(self, options: dict[str, Any]) -> None:
        self._usual = self._usual._replace(options=Options(**options))


def _the_default() -> Engine:
    return default_engine


default_engine = Engine()
