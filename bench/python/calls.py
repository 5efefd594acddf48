"""Times the calls that people make in loops, beside NumPy and PyTorch. All results are checked.

python bench/python/calls.py [SUITE...]

The bound on a call is 1.5 times the sum of NumPy's time and 3 microseconds.
"""

import functools
import itertools
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers import torch
from race import IMAGE
from suites import run_suites
from timing import Call, time_in_turn

import cohist

DRAWN_CALLS = 300
SLOW_SECONDS = 0.3
GENERATOR = np.random.default_rng(1)


def in_turn(*calls: Call) -> list[float]:
    """The median microseconds of each, over about 30 ms, after it has run for a while."""
    times = time_in_turn(calls, 3, turn_seconds=0.01, slow=SLOW_SECONDS)
    if times[-1][-1] > SLOW_SECONDS:
        return [1e6 * min(own) for own in times]
    return [1e6 * statistics.median(own[len(own) // 3 :]) for own in times]


def check(got: Any, wanted: Any) -> None:
    if isinstance(wanted, tuple | list):
        for one, other in zip(got, wanted, strict=True):
            check(one, other)
    else:  # NumPy sums weights in their own type, and in an order of its own
        np.testing.assert_allclose(got, wanted, rtol=1e-12, atol=0)


def beside_numpy(title: str, own: Call, numpys: Call) -> tuple[float, str]:
    """How much of the bound the call takes, and a line about it."""
    check(own(), numpys())
    mine, theirs = in_turn(own, numpys)
    part = mine / (1.5 * (theirs + 3))
    return part, f"{title:84} {mine:9.1f} us, NumPy {theirs:9.1f}: {part:.2f} of the bound"


def taking_turns(function: Any, arguments: Sequence[tuple[Any, ...]]) -> Call:
    turns = itertools.cycle(arguments)
    return lambda: function(*next(turns))


def known_calls() -> Iterator[tuple[str, str, list[tuple[Any, ...]]]]:
    """A title, a function's name, and arguments that take turns so that nothing is cached."""
    for size in 10, 100, 1000, 10_000:
        yield f"{size} values", "bincount", [(GENERATOR.integers(0, 100, size),)]
    for top in 10**4, 10**5, 10**6, 10**7:
        values = [GENERATOR.integers(0, top, 1000) for _ in range(2)]
        yield f"1,000 values below {top}", "bincount", [(one,) for one in values]
        yield "the same, weighted", "bincount", [(one, one / 8) for one in values]
    yield "arange(10**7)", "bincount", [(np.arange(10**7),)]
    yield "the same, weighted", "bincount", [(np.arange(10**7), np.ones(10**7))]
    # Steps of 2^20 ns keep the edges where NumPy's doubles have them too.
    for bins in 10**4, 10**5, 10**6:
        stamps = [(GENERATOR.integers(0, bins, 1000) + 2**40 + turn) << 20 for turn in range(2)]
        for one in stamps:
            one[one.argmax()] = one.min() + (bins << 20)
        yield f"1,000 timestamps, {bins} bins", "histogram", [(one, bins) for one in stamps]
    floats = GENERATOR.random(1000, np.float32)
    yield "1,000 f32, 10^6 bins", "histogram", [(floats, 10**6, (0, top)) for top in (1, 1.5)]


def known() -> None:
    for title, name, arguments in known_calls():
        calls = (taking_turns(getattr(of, name), arguments) for of in (cohist, np))
        print(beside_numpy(f"{name} of {title}", *calls)[1], flush=True)
    values = GENERATOR.random(1000)
    for weights in None, values:
        few, many = (cohist.Histogram(bins, (0, 1)) for bins in (100, 1 << 22))
        small, large = in_turn(
            *(functools.partial(h.fill, values, weights=weights) for h in (few, many))
        )
        title = f"fill of 1,000 values{'' if weights is None else ', weighted,'} into 2^22 bins"
        print(f"{title:84} {large:9.1f} us: {large / small:.2f} of that into 100 bins", flush=True)


def laid_out(array: NDArray[Any], layout: str) -> NDArray[Any]:
    if layout == "strided":
        return np.repeat(array, 2, -1)[..., ::2]
    if layout == "reversed":
        return array[..., ::-1]
    if layout == "swapped":
        return array.astype(array.dtype.newbyteorder())
    return np.asfortranarray(array) if layout == "Fortran" else array


def row_by_row(name: str, rows: NDArray[Any], weights: Any, **options: Any) -> Any:
    each = zip(rows, [None] * len(rows) if weights is None else weights, strict=True)
    if name == "bincount":
        length = int(rows.max()) + 1
        return np.stack([np.bincount(row, own, length) for row, own in each])
    if options["range"] is None and np.ndim(options["bins"]) == 0:
        options["range"] = rows.min(), rows.max()
    counts, edges = zip(
        *(np.histogram(row, weights=own, **options) for row, own in each), strict=True
    )
    return np.stack(counts), edges[0]


def drawn_call(seed: int) -> tuple[str, Call, Call]:
    dice = np.random.default_rng(seed)

    def pick(*choices: Any) -> Any:
        return choices[dice.integers(len(choices))]

    name = pick("histogram", "histogram", "bincount", "histogram2d", "histogramdd")
    columns = {"histogram2d": 2, "histogramdd": 3}.get(name, 1)
    dtype = pick(
        "u1", "i2", "u2", "i4", "i8", *(() if name == "bincount" else ("f4", "f4", "f8", "f8"))
    )
    size, bins = int(10 ** dice.uniform(1, 7)), int(10 ** dice.uniform(1, 6))
    bins = max(int(bins ** (1 / columns)), 2)
    rows = min(int(10 ** dice.uniform(0.3, 4)), size // 3, (1 << 23) // bins)
    has_axis = columns == 1 and rows > 1 and pick(True, False, False)
    is_flat = not has_axis and (name != "histogram" or rows < 2 or pick(True, False))
    shape = (size,) if is_flat else (rows, size // rows)
    top = min(
        bins if name == "bincount" else 30_000,
        250 if dtype == "u1" else 30_000 if "2" in dtype else 10**6,
    )
    layout, weights_layout = (
        pick("plain", "plain", "strided", "reversed", "swapped", "Fortran") for _ in "ab"
    )
    arrays = [
        laid_out((dice.beta(2, 3, shape) * top).astype(dtype), layout) for _ in range(columns)
    ]
    weights = pick(None, None, laid_out(dice.integers(0, 9, shape) / 4, weights_layout))

    options: dict[str, Any] = {"weights": weights}
    ranging = "" if name == "bincount" else pick("no range", "a range", "edges")
    if ranging:
        limits = (0, top) if ranging == "a range" else None
        edges: Any = np.linspace(0, 1, bins + 1) ** 2 * top if ranging == "edges" else bins
        several = {"bins": [edges] * columns, "range": limits and [limits] * columns}
        options |= several if columns > 1 else {"bins": edges, "range": limits}
    arguments = [arrays] if name == "histogramdd" else arrays
    own, numpys = (
        functools.partial(getattr(of, name), *arguments, **options) for of in (cohist, np)
    )
    if has_axis:
        own = functools.partial(own, axis=1)
        numpys = functools.partial(row_by_row, name, arrays[0], **options)
    parts = [f"{seed}: {name} of {layout} {dtype} {shape}", f"{bins} bins", ranging]
    parts += ["" if weights is None else f"{weights_layout} weights", "axis" * has_axis]
    return ", ".join(filter(None, parts)), own, numpys


def drawn() -> None:
    results = sorted((beside_numpy(*drawn_call(seed)) for seed in range(DRAWN_CALLS)), reverse=True)
    print(
        f"{sum(part > 1 for part, _ in results)} of {DRAWN_CALLS} are beyond the bound. The worst:"
    )
    print(*(line for _, line in results[:10]), sep="\n")


def tensors() -> None:
    def by_torch(tensor: Any, top: float) -> Any:
        return torch.histc(tensor.float(), 2048, -top, top).cpu()

    def by_cohist(tensor: Any, top: float) -> Any:
        return cohist.histogram(tensor, 2048, (-top, top))[0]

    if not torch or not torch.cuda.is_available():
        return
    for dtype, power in itertools.product((torch.float32, torch.bfloat16), (3, 5, 6, 7, 8)):
        tensor = torch.randn(10**power, device="cuda").to(dtype)
        turns = [(tensor, 4 + turn / 7) for turn in range(5)]
        wanted = cohist.histogram(tensor.float().cpu().numpy(), 2048, (-4.0, 4.0), alpha=1)[0]
        np.testing.assert_array_equal(by_cohist(*turns[0]), wanted)
        own, other = in_turn(taking_turns(by_cohist, turns), taking_turns(by_torch, turns))
        print(f"10^{power} of {dtype}, a new range: {own:7.1f} us, {other / own:.2f}x torch.histc")


def on_device() -> None:
    """Beside the time that PyTorch takes to read the same bytes, for their greatest."""

    def report(title: str, tensor: Any, call: Call) -> None:
        own, reading = in_turn(call, lambda: tensor.view(torch.int32).max().item())
        rates = (tensor.nbytes / 1e3 / taken for taken in (own, reading))
        print("{:48} {:6.0f} GB/s, reading {:.0f}".format(title, *rates), flush=True)

    if not torch or not torch.cuda.is_available():
        return
    rows = torch.rand(100_000, 1000, device="cuda")
    counts = torch.empty(100_000, 64, dtype=torch.int64, device="cuda")
    call = functools.partial(cohist.histogram, rows, 64, (0, 1), axis=1, out=counts)
    call()
    wanted = cohist.histogram(rows.cpu(), 64, (0, 1), axis=1, alpha=1)[0]
    np.testing.assert_array_equal(counts.cpu(), wanted)
    report("100,000 rows of 1,000 f32, 64 bins, with out=", rows, call)
    image = np.load(IMAGE).ravel()
    for title, tile, bins, top in (
        ("f32 of a 12-bit image, on the edges", (image / 4096).astype("f4"), 4096, 1),
        (
            "uniform f32 on the edges",
            (np.arange(4096) / 4096)[GENERATOR.integers(0, 4096, 1 << 20)].astype("f4"),
            4096,
            1,
        ),
        ("u16/65536, uniform", GENERATOR.integers(0, 65536, 1 << 22, "u2"), 65536, 65536),
        ("u16/65536, an image", image, 65536, 65536),
    ):
        copies = (2 << 30) // tile.nbytes
        tensor = torch.from_numpy(tile).cuda().repeat(copies)
        call = functools.partial(cohist.histogram, tensor, bins, (0, top))
        np.testing.assert_array_equal(call()[0], copies * np.histogram(tile, bins, (0, top))[0])
        report(title, tensor, call)


SUITES = {suite.__name__: suite for suite in (known, drawn, tensors, on_device)}


if __name__ == "__main__":
    run_suites("Time small and awkward calls beside NumPy.", SUITES)
