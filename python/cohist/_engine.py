from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from cohist import _core, _counting
from cohist._arguments import is_in_memory
from cohist._binning import bins_2d
from cohist._input import Arguments, enter, enter_sample
from cohist._label_statistics import LabelMethods
from cohist._options import Alpha, Kernel, Options, Partition, compiled
from cohist._quantiles import QuantileMethods
from cohist._records import AxisLike
from cohist._report import Report, Worklist, report_of
from cohist._runner import Runner
from cohist._statistics import StatisticsMethods
from cohist._turns import Engines
from cohist._views import is_for_numpy, left_to_numpy


class Engine(QuantileMethods, StatisticsMethods, LabelMethods):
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
        policy: the rule for the size of a claim, such as "adaptive", "hguided" or "guided:k=2".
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
        out: Any = None,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The counts and edges of `numpy.histogram`, for NumPy, CuPy, PyTorch and JAX arrays.

        An automatic range skips NaN and infinities, and a masked array's masked elements are left
        out. Integer weights are summed exactly in 64 bits, and floats exactly and rounded once.

        Args:
            mask: counts only the elements where it is true. It is broadcast to `a`.
            axis: the dimensions to count over. The result has a histogram for each index of the
                others, all with the same edges.
            alpha, threads: as for `Engine`.
            out: an int64 array that gets the counts and is returned in their place. On the GPU
                that has `a`, it must be contiguous.
        """
        runner = self._runner(alpha, threads)
        if (
            type(a) in is_in_memory
            and type(bins) is int
            and density is weights is mask is axis is out is None
            and type(range) is tuple
            and len(range) == 2
            and type(range[0]) in (int, float)
            and type(range[1]) in (int, float)
        ):
            try:
                return _counting.plain_histogram(runner, a, bins, *range)
            except TypeError as cause:
                if not is_for_numpy(cause):
                    raise
        given = enter([a], weights, mask, axis)
        try:
            return _counting.histogram(runner, given, bins, range, density, out)
        except TypeError as cause:
            if out is not None:
                raise
            with left_to_numpy(cause, axis):
                a, weights = given.unmasked()
                return np.histogram(a, bins, range, cast(Any, density), weights)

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
        given = enter([x, y], weights, mask, axis)
        counts, edges = _joint(self._runner(alpha, threads), given, bins_2d(bins), range, density)
        return counts, edges[0], edges[1]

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
        given = enter_sample(sample, weights, mask, axis)
        return _joint(self._runner(alpha, threads), given, bins, range, density)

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
        if (
            type(x) is np.ndarray
            and (weights is None or (type(weights) is np.ndarray and weights.ndim == x.ndim))
            and (x.ndim == 1 if axis is None else x.ndim == 2 and axis in (1, -1))
            and mask is alpha is threads is None
            and type(minlength) is int
            and 0 <= minlength < 2**63
            and self._takes_shortcuts
        ):
            if (sums := _core.bincount_of_few(x, weights, minlength, np.zeros)) is not None:
                return sums if axis is None else sums.reshape(len(x), -1)
            if weights is None and _counting.suits_numpy(x, minlength):
                return np.bincount(x, minlength=minlength)
        is_empty_list = isinstance(x, list | tuple | range) and not np.size(x[:1])
        given = enter([np.asarray(x, np.intp) if is_empty_list else x], weights, mask, axis)
        if axis is None and len(given.shape) != 1:
            raise ValueError(f"x must have one dimension, not the shape {given.shape}")
        try:
            counts: NDArray[Any] = _counting.bincount(
                self._runner(alpha, threads), given, minlength
            )
            return counts
        except TypeError as cause:
            with left_to_numpy(cause, axis):
                x, weights = given.unmasked()
                return np.bincount(x, weights, minlength)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the choices travel."""
        if self is default_engine:
            return _the_default, ()
        return Engine, (), self._usual.options._asdict()

    def __setstate__(self, options: dict[str, Any]) -> None:
        self._usual = self._usual._replace(options=Options(**options))


def _joint(
    runner: Runner, given: Arguments, bins: Any, limits: Any, density: bool | None
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    try:
        return _counting.histogramdd(runner, given, bins, limits, density)
    except TypeError as cause:
        with left_to_numpy(cause, given.axis):
            *columns, weights = given.unmasked()
            counts, edges = np.histogramdd(columns, bins, limits, density, weights)
            return counts, list(edges)


def _the_default() -> Engine:
    return default_engine


default_engine = Engine()
default_engine._takes_shortcuts = True
