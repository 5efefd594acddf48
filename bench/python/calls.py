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
from peers import torch
from race import IMAGE
from suites import run_suites
from timing import Call, time_in_turn

import cohist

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


SUITES = {suite.__name__: suite for suite in (known, tensors, on_device)}


if __name__ == "__main__":
    run_suites("Time small and awkward calls beside NumPy.", SUITES)
