"""Times the Python package beside its peers. Every answer of cohist's is checked against NumPy's.

python bench/python/race.py [SUITE...]
"""

import functools
import itertools
import os
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peers
from numpy.typing import NDArray
from peers import Case, Method, cupy
from suites import run_suites
from timing import medians, time_in_turn

import cohist

CASES = [Case("u1", 256), Case("u2", 4096), Case("u2", 65536), Case("f4", 1024), Case("f8", 1024)]
DISTRIBUTIONS = ["uniform", "image"]

# COHIST_BENCH_IMAGE may name another .npy file of 12-bit pixels, such as a real photograph.
IMAGE = os.environ.get("COHIST_BENCH_IMAGE", Path(__file__).parents[2] / "input" / "image.npy")

# An input is this many copies of one tile, so that NumPy need count only the tile.
COPIES = 32
WARM_UPS = 16
RUNS = 7

# A peer that is this much slower than the best on one tile does not get the whole input.
HOPELESS = 5


def tile(case: Case, distribution: str, size: int, seed: int = 1) -> NDArray[Any]:
    """An "image" is stretched over the case's range, and a "stored image" keeps its 12 bits."""
    if distribution == "stored image":
        return np.resize(np.load(IMAGE), size).astype(case.dtype)
    fractions = np.random.default_rng(seed).random(size)
    if distribution == "image":
        fractions = (np.roll(np.resize(np.load(IMAGE), size), 384 * seed) + fractions) / 4096
    return np.asarray(fractions.clip(0, 1 - 2**-24) * case.range[1], case.dtype)


def repeated(array: NDArray[Any], copies: int = COPIES) -> NDArray[Any]:
    return np.concatenate([array] * copies)


def race(
    title: str, own: Method, others: dict[str, Method], arrays: Sequence[Any], wanted: Any
) -> None:
    def agrees(answer: Any) -> bool:
        # NumPy rounds a sum of fractions at each step, but whole counts may not differ.
        return np.array_equal(answer, wanted) or np.allclose(answer, wanted, rtol=1e-11, atol=0)

    def check(_: int, answer: Any) -> None:
        if not agrees(answer):
            raise SystemExit(f"{title}: cohist's answer is not NumPy's")

    parts = [array[: len(array) // COPIES] for array in arrays]
    heats = {
        name: min(*time_in_turn([functools.partial(one, *parts)], 2))
        for name, one in others.items()
    }
    results = {}
    for name in (name for name in others if heats[name] < HOPELESS * min(heats.values())):
        call = functools.partial(others[name], *arrays)
        first: dict[int, Any] = {}
        [times] = time_in_turn([call], 1, first.setdefault)
        again = RUNS if times[0] < 0.1 else int(times[0] < 1)
        times += time_in_turn([call], again, first.setdefault)[0]
        results[name + ("" if agrees(first[0]) else " (inexact)")] = statistics.median_low(times)
    [times] = time_in_turn([functools.partial(own, *arrays)], WARM_UPS + RUNS, check)
    median = statistics.median(times[WARM_UPS:])
    gigabytes = sum(array.nbytes for array in arrays[:2]) / 1e9
    line = f"{title:40} {gigabytes / median:7.1f} GB/s, first call {gigabytes / times[0]:6.1f}"
    for name in sorted(results, key=results.__getitem__):
        line += f" | {results[name] / median:.1f}x {name} {gigabytes / results[name]:.1f}"
    print(line, flush=True)


def plain_inputs(size: int) -> Iterator[tuple[str, Case, NDArray[Any], NDArray[Any]]]:
    inputs = [*itertools.product(CASES, DISTRIBUTIONS), (Case("u2", 65536), "stored image")]
    for case, distribution in inputs:
        part = tile(case, distribution, size // COPIES // np.dtype(case.dtype).itemsize)
        wanted = COPIES * np.histogram(part, case.bins, case.range)[0]
        yield f"{case} {distribution}", case, repeated(part), wanted


def by_cohist(case: Case, array: Any, weights: Any = None, **options: Any) -> Any:
    return cohist.histogram(array, case.bins, case.range, weights=weights, **options)[0]


def plain(size: int) -> None:
    for title, case, array, wanted in plain_inputs(size):
        own = functools.partial(by_cohist, case)
        race(f"NumPy {title}", own, peers.on_host(case), [array], wanted)
        if cupy:
            pinned = cohist.pinned_empty(array.shape, array.dtype)
            pinned[...] = array
            race(f"pinned_empty {title}", own, {}, [pinned], wanted)
            race(f"CuPy {title}", own, peers.on_device(case), [cupy.asarray(array)], wanted)


def cores(size: int) -> None:
    """The CPU alone on 16-bit data, where the best peers come closest."""
    for title, case, array, wanted in plain_inputs(size):
        if case.dtype == "u2":
            own = functools.partial(by_cohist, case, alpha=1)
            others = peers.on_host(case)
            best = {name: one for name, one in others.items() if name in ("ihist", "OpenCV")}
            race(f"CPU only {title}", own, best, [array], wanted)


def one_core(size: int) -> None:
    """One thread beside OpenCV's one. COHIST_INSTRUCTION_SET=avx2 rules out AVX-512."""
    if not peers.cv2:
        return
    peers.cv2.setNumThreads(1)
    for title, case, array, wanted in plain_inputs(size // 16):
        if case.dtype == "u2":
            own = functools.partial(by_cohist, case, alpha=1, threads=1)
            race(
                f"One core {title}", own, {"OpenCV": peers.on_host(case)["OpenCV"]}, [array], wanted
            )
    peers.cv2.setNumThreads(peers.THREADS)


def whole_floats(size: int) -> None:
    """Whole numbers that are stored as floats, of which every one lies on an edge."""
    for case in Case("f4", 4096), Case("f8", 4096):
        part = tile(case, "image", size // COPIES // np.dtype(case.dtype).itemsize)
        part = np.floor(part * case.bins) / case.bins
        wanted = COPIES * np.histogram(part, case.bins, case.range)[0]
        own = functools.partial(by_cohist, case)
        race(f"NumPy {case} on edges", own, peers.on_host(case), [repeated(part)], wanted)


def joint(size: int) -> None:
    case = Case("f4", 256)

    def own(x: Any, y: Any, *_: Any) -> Any:
        return cohist.histogram2d(x, y, case.bins, [case.range] * 2)[0]

    for distribution in DISTRIBUTIONS:
        x, y = (tile(case, distribution, size // COPIES // 8, seed) for seed in (1, 2))
        wanted = COPIES * np.histogram2d(x, y, case.bins, [case.range] * 2)[0]
        arrays = [repeated(part) for part in (x, y, np.stack([x, y], 1))]
        title = f"pairs {case} {distribution}"
        race(f"NumPy {title}", own, peers.joint_on_host(case), arrays, wanted)
        if cupy:
            there = [cupy.asarray(array) for array in arrays[:2]]
            race(f"CuPy {title}", own, peers.joint_on_device(case), there, wanted)


def weighted(size: int) -> None:
    case = Case("f4", 1024)
    own = functools.partial(by_cohist, case)
    for distribution in DISTRIBUTIONS:
        x = tile(case, distribution, size // COPIES // 8)
        weights = tile(case, "uniform", x.size, 2)
        wanted = COPIES * np.histogram(x, case.bins, case.range, weights=weights.astype(float))[0]
        arrays = [repeated(x), repeated(weights)]
        title = f"weighted {case} {distribution}"
        race(f"NumPy {title}", own, peers.weighted_on_host(case), arrays, wanted)
        if cupy:
            there = [cupy.asarray(array) for array in arrays]
            race(f"CuPy {title}", own, peers.weighted_on_device(case), there, wanted)


def frames(_: int) -> None:
    for case, distribution in itertools.product(CASES[1:3], DISTRIBUTIONS):
        some = tile(case, distribution, 20 * 512 * 512).reshape(20, 512, 512)
        wanted = np.stack([np.bincount(frame.ravel(), minlength=case.bins) for frame in some])
        own = functools.partial(by_cohist, case, axis=(1, 2))
        title = f"1,000 frames {case} {distribution}"
        race(title, own, peers.frame_by_frame(case), [repeated(some, 50)], repeated(wanted, 50))


def cluster(size: int) -> None:
    import dask.array as da
    from distributed import Client, wait

    import cohist.dask

    workers = max(peers.THREADS // 4, 1)
    options = {"n_workers": workers, "threads_per_worker": peers.THREADS // workers}
    with Client(host="127.0.0.1", dashboard_address=None, **options) as client:
        for case, distribution in itertools.product(CASES, DISTRIBUTIONS):
            length = size // COPIES // np.dtype(case.dtype).itemsize
            wanted = (
                COPIES * np.histogram(tile(case, distribution, length), case.bins, case.range)[0]
            )
            make = functools.partial(chunk, case, distribution, length)
            array = client.persist(
                da.map_blocks(
                    make,
                    chunks=((2 * length,) * (COPIES // 2),),
                    dtype=case.dtype,
                    meta=np.empty(0, case.dtype),
                )
            )
            wait(array)
            seconds = []
            for histogram, runs in (cohist.dask.histogram, RUNS), (da.histogram, 1):
                count = functools.partial(checked, histogram, array, case, wanted)
                seconds += medians([count], runs)
            own, other = (size / 1e9 / taken for taken in seconds)
            line = f"{f'Dask {case} {distribution}':36} {own:7.1f} GB/s"
            print(f"{line} | {own / other:.1f}x dask.array.histogram {other:.1f}", flush=True)


def chunk(case: Case, distribution: str, length: int) -> NDArray[Any]:
    return repeated(tile(case, distribution, length), 2)


def checked(histogram: Method, array: Any, case: Case, wanted: Any) -> None:
    np.testing.assert_array_equal(histogram(array, case.bins, case.range)[0].compute(), wanted)


SUITES = {
    suite.__name__: suite
    for suite in (plain, cores, one_core, whole_floats, joint, weighted, frames, cluster)
}


if __name__ == "__main__":
    run_suites("Time the Python package beside its peers.", SUITES, mebibytes=1024)
