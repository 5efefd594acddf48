"""Times a seeded draw of calls to every function, each in turn with the quickest library that does
the same work. All results are checked, and end up on the host.

python bench/python/drawn.py [--device] [--seed N] [--calls N] [--most VALUES]

The bound on a call is 1.5 times the peer's time, plus 20 microseconds.
"""

import argparse
import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from calls import in_turn
from numpy.typing import NDArray
from peers import cupy, optional, torch
from timing import Call

import cohist

numbagg, stats = map(optional, ["numbagg", "scipy.stats"])
LAYOUTS = "plain", "plain", "plain", "strided", "reversed", "swapped", "Fortran"

# The longest loop over rows that a peer without `axis=` is given.
MOST_LOOPED_ROWS = 10_000


@functools.cache
def fractions() -> NDArray[np.float32]:
    return np.random.default_rng(0).beta(2, 3, (1 << 23) + 9).astype(np.float32)


@dataclass
class Draw:
    """cohist's result is checked against the first peer's, or else against `wanted`."""

    seed: int
    most: float
    on_device: bool
    words: list[str] = field(default_factory=list)
    wanted: Any = None

    def __post_init__(self) -> None:
        self.dice = np.random.default_rng(self.seed)
        self.size = self.spread(10, self.most)
        self.xp: Any = cupy if self.on_device else np

    def pick(self, *choices: Any) -> Any:
        return choices[self.dice.integers(len(choices))]

    def spread(self, least: float, most: float) -> int:
        return int(least * (max(most, least) / least) ** self.dice.random())

    def array(self, shape: tuple[int, ...], dtype: str, top: float, nans: bool = False) -> Any:
        start = int(self.dice.integers(1 << 22))
        tile = fractions()[start : start + int(np.prod(shape))] * np.float64(top)
        tile[: len(tile) if nans else 0 : 17] = np.nan
        array = self.xp.resize(self.xp.asarray(tile.astype(dtype)), shape)
        layout = self.pick(*(LAYOUTS[:4] if self.on_device else LAYOUTS))
        self.words.append(f"{layout} {dtype} {shape}")
        if layout == "strided":
            return self.xp.repeat(array, 2, -1)[..., ::2]
        if layout == "swapped":
            return array.astype(array.dtype.newbyteorder())
        return {"reversed": array[..., ::-1], "Fortran": array.T.copy().T}.get(layout, array)

    def fetched(self, result: Any) -> Any:
        return result.get() if self.on_device else result

    def tensor(self, array: Any) -> Any:
        """None if PyTorch cannot take it."""
        is_plain = array.dtype.isnative and min(array.strides) > 0 and array.dtype != "u2"
        return torch.from_dlpack(array) if torch and is_plain else None

    def histogram(self) -> tuple[Call, list[Call]]:
        name = self.pick("histogram", "histogram", "bincount", "histogram2d", "histogramdd")
        columns = {"histogram2d": 2, "histogramdd": 3}.get(name, 1)
        dtype = self.pick("u1", "i2", "u2", "i4", "i8", *("f4", "f8") * 2 * (name != "bincount"))
        bins = max(int(self.spread(10, 1e6) ** (1 / columns)), 2)
        rows = min(self.spread(2, MOST_LOOPED_ROWS / 10), self.size // 3, (1 << 23) // bins)
        has_axis = columns == 1 and rows > 1 and self.pick(True, False, False)
        shape = (rows, self.size // rows) if has_axis else (self.size // columns,)
        top = {"u1": 250, "i2": 30_000, "u2": 30_000}.get(dtype, 10**6)
        top = min(top, bins if name == "bincount" else 30_000)
        self.words += [name, f"{bins} bins", "axis=1" * has_axis]
        arrays = [self.array(shape, dtype, top) for _ in range(columns)]
        weights = self.array(shape, "f8", 2) if self.pick(True, False, False) else None
        options: dict[str, Any] = {"minlength": top}
        if name != "bincount":
            self.words.append(ranging := self.pick("no range", "a range", "edges"))
            limits = (0, top) if ranging == "a range" or has_axis else None
            edges = self.xp.linspace(0, 1, bins + 1) ** 2 * top if ranging == "edges" else bins
            options = {"bins": edges, "range": limits}
            if columns > 1:
                options = {"bins": [edges] * columns, "range": limits and [limits] * columns}

        def counts(library: Any, arrays: Any, weights: Any, **more: Any) -> Any:
            arguments = [arrays] if name == "histogramdd" else arrays
            found = getattr(library, name)(*arguments, weights=weights, **options, **more)
            return found if name == "bincount" else found[0]

        def row_by_row() -> Any:
            each = zip(arrays[0], [None] * rows if weights is None else weights, strict=True)
            return self.fetched(self.xp.stack([counts(self.xp, [row], own) for row, own in each]))

        if self.on_device:
            # CuPy has edges of its own, and loses samples of 16 bits in very many bins.
            here = [array.get() for array in arrays]
            more = {"axis": 1} if has_axis else {}
            self.wanted = counts(cohist, here, None if weights is None else weights.get(), **more)
        if has_axis:
            return lambda: counts(cohist, arrays, weights, axis=1), [row_by_row]
        peers: list[Call] = [lambda: self.fetched(counts(self.xp, arrays, weights))]
        if (
            name == "bincount"
            and weights is None
            and (tensor := self.tensor(arrays[0])) is not None
        ):
            peers.append(lambda: torch.bincount(tensor, minlength=top).cpu())
        return lambda: counts(cohist, arrays, weights), peers

    def quantile(self) -> tuple[Call, list[Call]]:
        name = self.pick("median", "quantile", "percentile", "nanmedian", "nanquantile")
        if self.on_device and name == "nanquantile":  # which CuPy lacks
            name = "quantile"
        skips = name.startswith("nan")
        dtype = self.pick("f4", "f4", "f8", *("u1", "u2", "i4", "i8") * (not skips))
        length = self.spread(2, self.size)
        rows = self.size // length
        rows = min(rows, 10 * MOST_LOOPED_ROWS) if name == "nanquantile" else rows
        before = self.spread(1, rows)
        layouts = ((length, rows), 0), ((rows, length), 1), ((before, length, rows // before), 1)
        shape, axis = self.pick(((self.size,), None), *layouts)
        if self.on_device and 1 in shape:  # with which CuPy's quantile reads out of bounds
            shape, axis = (self.size,), None
        count = min(self.pick(1, 1, 3, self.spread(1, 1000)), max(10**7 // rows, 1))
        q = self.dice.random(count)
        arguments = [] if "median" in name else [q * (100 if name == "percentile" else 1)]
        self.words += [name, f"axis={axis}", f"{count} q" * len(arguments)]
        array = self.array(shape, dtype, 250 if dtype == "u1" else 30_000, skips)
        peers: list[Call] = [lambda: self.fetched(getattr(self.xp, name)(array, *arguments, axis))]
        q = np.array([0.5]) if "median" in name else q
        if (tensor := self.tensor(array)) is not None and "f" in dtype and array.size < 1 << 24:
            by_torch = tensor.nanquantile if skips else tensor.quantile
            peers.append(lambda: by_torch(torch.from_numpy(q).to(tensor), axis).cpu())
        if numbagg and not self.on_device and array.dtype in ("f4", "f8"):
            peers.append(lambda: numbagg.nanquantile(array, q, axis))
        return lambda: getattr(cohist, name)(array, *arguments, axis), peers

    def labels(self) -> tuple[Call, list[Call]]:
        length, median = self.spread(2, min(self.size, 10**6)), self.pick(True, False, False)
        self.words += ["label_statistics", f"{length} labels", "median" * median]
        labels = self.array((self.size // 2,), self.pick("i4", "i8"), length)
        values = self.array(labels.shape, self.pick("u2", "f4", "f8"), 30_000)
        xp = self.xp

        def peer() -> Any:
            """SciPy's and CuPy's own functions take many times as long as these."""
            reals = values.astype(float)
            counts, sums = xp.bincount(labels), xp.bincount(labels, reals)
            means = sums / counts
            spreads = xp.bincount(labels, (reals - means[labels]) ** 2)
            least, greatest = xp.full(len(counts), np.inf), xp.full(len(counts), -np.inf)
            xp.minimum.at(least, labels, reals)
            xp.maximum.at(greatest, labels, reals)
            found = [counts, sums, xp.sqrt(spreads / counts), least, greatest, means]
            if median:
                ordered = reals[xp.lexsort(xp.stack([reals, labels]))]
                first = xp.minimum(counts.cumsum() - counts, len(reals) - 1)
                middles = ordered[first + (counts - 1) // 2] + ordered[first + counts // 2]
                found.append(xp.where(counts > 0, middles / 2, np.nan))
            return [self.fetched(one) for one in found][-1]

        def own() -> Any:
            found = cohist.label_statistics(labels, values, median=median)
            return found.median if median else found.mean

        return own, [peer]

    def binned(self) -> tuple[Call, list[Call]]:
        statistic = self.pick("count", "sum", "mean", "std", "min", "max", "median")
        columns = self.pick(1, 1, 2, 3)
        bins = max(int(self.spread(2, 1e6) ** (1 / columns)), 2)
        self.words += [f"binned_statistic_dd {statistic}", f"{bins} bins"]
        arrays = [self.array((max(self.size // 10, 3),), "f8", 1) for _ in range(columns + 1)]
        own, scipys = (
            functools.partial(of.binned_statistic_dd, arrays[1:], arrays[0], statistic, bins)
            for of in (cohist, stats)
        )
        return lambda: own().statistic, [lambda: scipys().statistic]

    def judged(self) -> tuple[float, str]:
        """How much of the bound the call takes, and a line about it."""
        kinds: list[Callable[[], Any]] = [self.histogram, self.quantile] * 2 + [self.labels]
        own, peers = self.pick(*kinds, *[self.binned] * (not self.on_device))()
        title = f"{self.seed}: {', '.join(filter(None, self.words))}"
        if self.wanted is not None:
            np.testing.assert_array_equal(own(), self.wanted, err_msg=title)
        else:
            slack = 1e-3 if self.on_device else 1e-6 if "label" in title else 1e-9
            np.testing.assert_allclose(own(), peers[0](), slack, 1e-6, err_msg=title)
        mine, *others = in_turn(own, *peers)
        return mine / (
            1.5 * min(others) + 20
        ), f"{title}: {mine:.0f} us, the peer {min(others):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a draw of calls beside the best peer.")
    parser.add_argument("--device", action="store_true", help="with arrays in device memory")
    parser.add_argument("--seed", type=int, default=0, help="that of the first call")
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--most", type=float, default=1e8, help="values in a call")
    asked = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    results = []
    try:
        for seed in range(asked.seed, asked.seed + asked.calls):
            results.append(Draw(seed, asked.most, asked.device).judged())
    finally:
        beyond = sum(part > 1 for part, _ in results)
        print(f"{beyond} of {len(results)} are beyond the bound. The worst:")
        for part, line in sorted(results, reverse=True)[: max(beyond, 8)]:
            print(f"{part:5.2f}  {line}")


if __name__ == "__main__":
    main()
