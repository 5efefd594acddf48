"""Statistics of the values in each bin. The last column has the values, and the first ones go with
the axes."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis
from cohist._input import Input
from cohist._runner import Runner
from cohist._sums import weights_for
from cohist._views import type_of


class BinStatistics(NamedTuple):
    """Arrays with the shape of the bins. NaN sorts last, so it leaves only `counts` and `min`."""

    counts: NDArray[np.float64]
    sum: NDArray[np.float64]
    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    min: NDArray[np.float64]
    max: NDArray[np.float64]
    whole_sum: NDArray[Any] | None  # of integers, if all fit 64 bits
    first_extent: tuple[float, float]  # the first bin's, exactly


def summarise(
    runner: Runner,
    records: Input,
    axes: Sequence[Axis],
    wanted: Collection[str],
    *,
    is_last_pass: bool = True,
) -> BinStatistics:
    """A sum, mean or std that is not `wanted` may be less precise."""
    summary, edges = _core.RunningStatistics(), [axis._compiled for axis in axes]
    wants = "sum" in wanted or "mean" in wanted, "std" in wanted
    runner.for_each(
        records,
        lambda _, block: runner.run(_core.summarise, block, summary, block, edges, *wants),
        is_last_pass=is_last_pass,
    )
    bins, dtype = tuple(map(len, axes)), records.columns[-1].dtype
    reals = np.full((6, *bins), math.nan)
    reals[:2] = 0
    sums = np.zeros(bins, weights_for(dtype).dtype)
    fits = summary.copy_to(reals, sums.view(np.uint64), type_of(sums.dtype))
    counts, total, mean, std, least, greatest = reals
    extent = summary.extent() if counts.flat[0] else (math.inf, -math.inf)
    whole_sum = sums if fits and dtype.kind != "f" else None
    return BinStatistics(counts, total, mean, std, least, greatest, whole_sum, extent)
