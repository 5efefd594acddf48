"""Times quantiles, statistics and sums in the shapes that people use most. All results are checked,
and end up on the host.

python bench/python/shapes.py [SUITE...]
"""

# ruff: noqa: B023 (each closure is called within its own turn of the loop)

import functools
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers import cupy, optional, torch
from suites import run_suites
from timing import Call, medians

import cohist

VALUES = 1 << 26  # 256 MiB of float32
QUARTILES = [25, 50, 75]
GENERATOR = np.random.default_rng(2)


@functools.cache
def normal(count: int = VALUES) -> NDArray[np.float32]:
    if count > VALUES:
        return np.concatenate([normal() + np.float32(part / 64) for part in range(count // VALUES)])
    return GENERATOR.standard_normal(count, np.float32)


def labels_of(count: int) -> NDArray[np.int32]:
    return GENERATOR.integers(0, count, VALUES, np.int32)


def close(got: Any, wanted: Any) -> None:
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)


def beside(title: str, own: Call, *peers: Call, runs: int = 5) -> None:
    """Of a slow peer, one run is enough."""
    mine = medians([own], runs, warm_ups=3)[0]
    best = min(medians(peers, 1))
    if best < 0.2:
        mine, *others = medians([own, *peers], runs, warm_ups=1)
        best = min(others)
    print(f"{title:64} {mine * 1e3:9.3f} ms, {best / mine:6.2f} times the peer's speed", flush=True)


def device() -> None:
    if not torch or not cupy or not torch.cuda.is_available():
        return
    tensor = torch.from_numpy(normal()).cuda()
    for frames in 8, 64, 1024:
        stack = tensor.view(frames, -1)
        own = functools.partial(cohist.median, stack, axis=0)
        close(own()[-999:], np.median(stack[:, -999:].cpu().numpy(), 0))
        beside(f"median down {frames} frames", own, lambda: stack.median(0).values.cpu())
    for length in 128, 4096, 262_144:
        rows, rank = tensor.view(-1, length), int(0.999 * (length - 1))
        own = functools.partial(cohist.percentile, rows, 99.9, axis=1)
        close(own()[-9:], np.percentile(rows[-9:].cpu().numpy(), 99.9, 1))
        beside(
            f"99.9th percentile of rows of {length}",
            own,
            lambda: rows.kthvalue(rank + 1, 1).values.cpu(),
            lambda: rows.topk(length - rank, 1).values[:, -1].cpu(),
        )
    array = cupy.asarray(tensor)
    for count in 99, 999:
        q = np.arange(1, count + 1) / (count + 1)
        own = functools.partial(cohist.quantile, tensor, q)
        close(own(), cupy.quantile(array, q).get())
        beside(f"{count} quantiles", own, lambda: cupy.quantile(array, q).get())
    for count in 10**3, 10**4, 10**5, 10**6:
        part = tensor[:count]
        own = functools.partial(cohist.quantile, part, 0.9)
        close(own(), np.quantile(normal()[:count], 0.9))
        beside(f"a quantile of {count}", own, lambda: part.sort().values[-9].item(), runs=41)
    large = torch.from_numpy(normal(4 * VALUES)).cuda()
    for fraction in 0.5, 0.999:
        own = functools.partial(cohist.quantile, large, fraction, method="lower")
        close((large <= float(own())).sum().item() / len(large), fraction)
        beside(f"quantile {fraction} of 1 GiB, beside a sum", own, lambda: large.sum().item())
    for count in 50_000, 10**6:
        labels = torch.from_numpy(labels_of(count)).cuda()
        own = functools.partial(cohist.label_statistics, labels, tensor)

        def mean(labels: Any = labels) -> Any:
            return (torch.bincount(labels, tensor) / torch.bincount(labels)).cpu()

        np.testing.assert_allclose(own().mean, mean(), atol=1e-4)
        beside(f"label_statistics of {count} labels, beside a mean", own, mean)
    close(cohist.bincount(labels), torch.bincount(labels).cpu())
    beside("bincount of 10^6", lambda: cohist.bincount(labels), lambda: labels.bincount().cpu())
    x, y = array.reshape(2, -1)
    grid = 2048, [(-4, 4)] * 2
    close(cohist.histogram2d(x, y, *grid)[0].sum(), cupy.histogram2d(x, y, *grid)[0].sum().get())
    beside(
        "histogram2d of 2048 x 2048",
        lambda: cohist.histogram2d(x, y, *grid),
        lambda: cupy.histogram2d(x, y, *grid)[0].get(),
    )
    for dtype in "f4", "f8":
        x, weights = cupy.random.random((2, 2 * VALUES), dtype)
        own = functools.partial(cohist.histogram, x, 1024, (0, 1), weights=weights)
        peer = functools.partial(cupy.histogram, x, 1024, (0, 1), weights=weights)
        np.testing.assert_allclose(own()[0], peer()[0].get(), rtol=1e-3)
        beside(f"1,024 bins with {dtype} weights", own, lambda: peer()[0].get())


def host() -> None:
    values = normal()
    for frames in 8, 64, 1024:
        stack = values.reshape(frames, -1)
        own = functools.partial(cohist.median, stack, axis=0)
        close(own()[-999:], np.median(stack[:, -999:], 0))
        median = torch.from_numpy(stack).median if torch else functools.partial(np.median, stack)
        beside(f"median down {frames} frames", own, functools.partial(median, 0))
    rows = values.reshape(256, -1)
    own = functools.partial(cohist.quantile, rows, np.divide(QUARTILES, 100), axis=1)
    close(own()[:, :3], np.percentile(rows[:3], QUARTILES, 1))
    quantile = numbagg.nanquantile if (numbagg := optional("numbagg")) else np.quantile
    quantile(rows[:, :9], own.args[1], axis=1)
    beside("quartiles of 256 rows", own, lambda: quantile(rows, np.divide(QUARTILES, 100), axis=1))

    large = normal(4 * VALUES)
    own = functools.partial(cohist.percentile, large, QUARTILES)
    close(
        [np.count_nonzero(large <= np.float32(one)) / len(large) * 100 for one in own()], QUARTILES
    )
    count = functools.partial(cohist.histogram, large, 1024, (-5, 5))
    beside("quartiles of 1 GiB, beside our histogram", own, count)
    if dask_array := optional("dask.array"):
        lazy = optional("cohist.dask").percentile(
            dask_array.from_array(large, name=False), QUARTILES
        )
        close(lazy.compute(), own())
        beside("the same through Dask", lazy.compute, count)

    labels = labels_of(10**6)
    own = functools.partial(cohist.label_statistics, labels, values)
    mean = functools.partial(lambda *both: np.bincount(*both) / np.bincount(labels), labels, values)
    if groupies := optional("numpy_groupies"):
        mean = functools.partial(groupies.aggregate, labels, values, "mean")
    np.testing.assert_allclose(own().mean, mean(), atol=1e-4)
    beside("label_statistics of 10^6 labels, beside a mean", own, mean)

    x, y, z = large[: 3 * VALUES].reshape(3, -1)[::-1]
    y, grid = y[::-1].copy(), (1024, [(-4, 4)] * 2)

    def two_histograms() -> Any:
        with np.errstate(invalid="ignore"):
            return (
                cohist.histogram2d(x, y, *grid, weights=z)[0] / cohist.histogram2d(x, y, *grid)[0]
            )

    own = functools.partial(cohist.binned_statistic_2d, x, y, z, "mean", *grid)
    close(own().statistic, two_histograms())
    beside("a mean in 1024 x 1024 bins, beside two histograms", own, two_histograms)


def command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "values.npy"
        np.save(path, normal(8 * VALUES))
        arguments = [os.environ.get("COHIST", "cohist"), "stats", str(path)]
        beside(
            "cohist stats of 2 GiB, beside our percentile of its map",
            lambda: subprocess.run(arguments, check=True, capture_output=True),
            lambda: cohist.percentile(np.load(path, "r"), [1, 5, 25, 50, 75, 95, 99]),
        )


SUITES = {suite.__name__: suite for suite in (device, host, command)}

if __name__ == "__main__":
    run_suites("Time quantiles and statistics in many shapes.", SUITES)
