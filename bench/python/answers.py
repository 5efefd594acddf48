"""Times quantiles and statistics beside their peers. Every answer of cohist's is checked.

python bench/python/answers.py [SUITE...]
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from calls import in_turn
from numpy.typing import NDArray
from peers import cupy
from suites import run_suites
from timing import Call, medians

import cohist

PERCENTILES = [1, 50, 99]
LABELS = 4096

# A large input is copies of one tile, so that NumPy need sort only the tile. The size is odd, so
# that the copies are out of phase with everything else.
TILE = (1 << 22) + 1

GENERATOR = np.random.default_rng(1)
DISTRIBUTIONS: dict[str, Callable[[], NDArray[Any]]] = {
    "normal": lambda: GENERATOR.normal(size=TILE),
    "constant": lambda: np.ones(TILE),
    "two-valued": lambda: GENERATOR.integers(0, 2, TILE),
    "sorted": lambda: np.sort(GENERATOR.normal(size=TILE)),
    "periodic": lambda: np.sin(np.arange(TILE) * 2 * np.pi / 1024),
    "spiked": lambda: GENERATOR.normal(size=TILE) * (GENERATOR.random(TILE) < 0.1),
    "heavy-tailed": lambda: GENERATOR.standard_cauchy(TILE),
}


def race(title: str, size: int, own: Call, check: Callable[[Any], None], **peers: Call) -> float:
    check(own())
    [seconds] = medians([own], 5, warm_ups=8)
    line = f"{title:40} {size / 1e9 / seconds:7.1f} GB/s"
    for name, peer in peers.items():
        [other] = medians([peer], 1 if name == "NumPy" else 3, warm_ups=1)
        line += f" | {other / seconds:.1f}x {name} {size / 1e9 / other:.2f}"
    print(line, flush=True)
    return seconds


def large_input(distribution: str, dtype: str, size: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The array, and its percentiles."""
    tile = DISTRIBUTIONS[distribution]()
    tile = ((20_000 + 3000 * tile).clip(0, 65535) if dtype == "u2" else tile).astype(dtype)
    copies = size // tile.nbytes + 1
    array = np.repeat(tile, copies) if distribution == "sorted" else np.tile(tile, copies)
    if dtype == "f8" and distribution == "normal":
        array[tile.size :] *= 1 + GENERATOR.random(array.size - tile.size) * 1e-9  # no two alike
        return array, np.percentile(array, PERCENTILES)
    ranks = (array.size - 1) * np.divide(PERCENTILES, 100)
    low, high = (np.sort(tile)[step(ranks).astype(int) // copies] for step in (np.floor, np.ceil))
    return array, low + (high - low) * (ranks % 1)


def large(size: int) -> None:
    fastpercentile = importlib.import_module("fastpercentile")
    for dtype in "u2", "f4", "f8":
        for distribution in DISTRIBUTIONS:
            array, wanted = large_input(distribution, dtype, size)
            check = functools.partial(np.testing.assert_allclose, desired=wanted, rtol=1e-14)
            places = [("NumPy", array, "fastpercentile", fastpercentile.percentile)]
            if cupy:
                places.append(("CuPy", cupy.asarray(array), "cupy", cupy_percentile))
            for place, values, name, peer in places:
                own = functools.partial(cohist.percentile, values, PERCENTILES)
                peers = {name: functools.partial(peer, values, PERCENTILES)}
                title = f"{place} {dtype} {distribution}"
                race(title, array.nbytes, own, check, **peers if distribution == "normal" else {})


def cupy_percentile(values: Any, q: Any) -> Any:
    return cupy.percentile(values, q).get()


def small(_: int) -> None:
    shapes: list[tuple[int, ...]] = [(10**power,) for power in range(1, 8)]
    shapes += [(30_001,), (600_001,), (5_000_001,), (100_000, 10), (100_000, 101)]
    for shape in shapes:
        line = f"{shape!s:14}"
        for dtype in "u2", "i4", "f4", "f8":
            array = (20_000 + 3000 * GENERATOR.normal(size=shape)).astype(dtype)
            for name, arguments in (
                ("percentile", (array, PERCENTILES, -1)),
                ("median", (array, -1)),
            ):
                own, other = (
                    functools.partial(getattr(of, name), *arguments) for of in (cohist, np)
                )
                np.testing.assert_array_equal(own(), other(), strict=True)
                own_time, other_time = in_turn(own, other)
                line += f" | {dtype} {name[:3]} {own_time / other_time:.2f}"
        print(line, "of NumPy's time", flush=True)


def estimators(_: int) -> None:
    array = GENERATOR.standard_normal(64 << 20, np.float32)
    own, other = (functools.partial(of.histogram, array, "auto") for of in (cohist, np))
    check = functools.partial(np.testing.assert_equal, desired=other())
    race('bins="auto", 256 MiB of f4', array.nbytes, own, check, NumPy=other)


def labels(size: int) -> None:
    aggregate = importlib.import_module("numpy_groupies").aggregate
    for run in 1, 64:
        count = size // 32
        numbers = np.repeat(GENERATOR.integers(0, LABELS, count // run, np.int32), run)
        values = GENERATOR.random(count, np.float32)
        for name, on_device in ("mean", "mean"), ("max", "maximum"):
            on_host = functools.partial(aggregate, numbers, values, name, LABELS)
            wanted = aggregate(numbers, values.astype(float), name, LABELS)
            check = functools.partial(np.testing.assert_allclose, desired=wanted, rtol=1e-12)
            title = f"{name} for labels in runs of {run}"
            own = functools.partial(one_statistic, name, numbers, values)
            race(f"NumPy {title}", 8 * count, own, check, groupies=on_host)
            if cupy:
                there = cupy.asarray(numbers), cupy.asarray(values)
                own = functools.partial(one_statistic, name, *there)
                peer = functools.partial(cupy_statistic, on_device, *there)
                race(f"CuPy {title}", 8 * count, own, check, cupyx=peer)


def one_statistic(name: str, numbers: Any, values: Any) -> Any:
    return getattr(cohist.label_statistics(numbers, values), name)


def cupy_statistic(name: str, numbers: Any, values: Any) -> Any:
    ndimage = importlib.import_module("cupyx.scipy.ndimage")
    return getattr(ndimage, name)(values, numbers, cupy.arange(LABELS)).get()


SUITES = {suite.__name__: suite for suite in (large, small, estimators, labels)}


if __name__ == "__main__":
    run_suites("Time quantiles and statistics beside peers.", SUITES, mebibytes=2048)
