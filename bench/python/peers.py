"""Each library's quickest way to a histogram. One that is missing or cannot do it is left out."""

import contextlib
import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Method = Callable[..., Any]
THREADS = len(os.sched_getaffinity(0))


def optional(name: str) -> Any:
    with contextlib.suppress(ImportError):
        return importlib.import_module(name)
    return None


boost, cupy, cv2, fast, ihist, torch = map(
    optional, ["boost_histogram", "cupy", "cv2", "fast_histogram", "ihist", "torch"]
)


@dataclass(frozen=True)
class Case:
    """Integers lie in [0, bins) and floats in [0, 1)."""

    dtype: str
    bins: int

    @property
    def is_integer(self) -> bool:
        return np.dtype(self.dtype).kind == "u"

    @property
    def range(self) -> tuple[int, int]:
        return 0, self.bins if self.is_integer else 1

    def __str__(self) -> str:
        dtype = np.dtype(self.dtype)
        return f"{dtype.kind}{8 * dtype.itemsize}/{self.bins}"


def available(*entries: tuple[str, Any, Method]) -> dict[str, Method]:
    return {name: method for name, condition, method in entries if condition}


def by_boost(case: Case, *columns: Any, weights: Any = None) -> Any:
    kind = (
        boost.axis.Integer
        if case.is_integer
        else lambda *ends: boost.axis.Regular(case.bins, *ends)
    )
    histogram = boost.Histogram(*(kind(*case.range) for _ in columns))
    return histogram.fill(*columns, weight=weights, threads=THREADS).values()


def by_opencv(case: Case, image: Any) -> Any:
    return cv2.calcHist([image], [0], None, [case.bins], case.range).ravel()


def by_opencv_in_slabs(case: Case, array: Any) -> Any:
    """On a whole gibibyte OpenCV leaves its threaded path, and is ten times slower."""
    rows = array.reshape(-1, 4096)
    slabs = np.array_split(rows, max(rows.nbytes >> 27, 1))
    return sum(by_opencv(case, slab).astype(int) for slab in slabs)


def by_ihist(case: Case, image: Any) -> Any:
    return ihist.histogram(image, bits=case.bins.bit_length() - 1)


def by_histc(case: Case, tensor: Any) -> Any:
    """PyTorch has no histogram of uint16, so it gets the same bits as int16."""
    lo = -32768 if case.bins == 65536 else 0
    counts = torch.histc(tensor, case.bins, lo, lo + case.range[1])
    return np.roll(counts.cpu().numpy(), lo)


def signed(array: Any) -> Any:
    return array.view("i2") if array.dtype == "u2" else array


def on_host(case: Case) -> dict[str, Method]:
    bins, limits = case.bins, case.range
    return available(
        ("numpy.histogram", True, lambda a: np.histogram(a, bins, limits)[0]),
        ("numpy.bincount", case.is_integer, lambda a: np.bincount(a, minlength=bins)),
        ("fast-histogram", fast, lambda a: fast.histogram1d(a, bins, limits)),
        ("boost-histogram", boost, lambda a: by_boost(case, a)),
        ("ihist", case.is_integer and ihist, lambda a: by_ihist(case, a.reshape(-1, 4096))),
        ("OpenCV", case.dtype != "f8" and cv2, lambda a: by_opencv_in_slabs(case, a)),
        (
            "torch.histc",
            not case.is_integer and torch,
            lambda a: by_histc(case, torch.from_numpy(a)),
        ),
        (
            "torch.bincount",
            case.is_integer and bins < 65536 and torch,
            lambda a: torch.bincount(torch.from_numpy(signed(a)), minlength=bins).numpy(),
        ),
        ("CuPy with its copy", cupy, lambda a: on_device(case)["cupy.histogram"](cupy.asarray(a))),
    )


def on_device(case: Case) -> dict[str, Method]:
    return available(
        ("cupy.histogram", True, lambda a: cupy.histogram(a, case.bins, case.range)[0].get()),
        ("torch.histc", torch, lambda a: by_histc(case, torch.from_dlpack(signed(a)))),
    )


def joint_on_host(case: Case) -> dict[str, Method]:
    bins, limits = case.bins, case.range

    def by_torch(points: Any) -> Any:
        return torch.histogramdd(torch.from_numpy(points), bins=[bins] * 2, range=limits * 2)[
            0
        ].numpy()

    # Each gets the layout that it wants: two columns, or their (N, 2) stack.
    return available(
        ("fast-histogram", fast, lambda x, y, _: fast.histogram2d(x, y, bins, [limits] * 2)),
        ("boost-histogram", boost, lambda x, y, _: by_boost(case, x, y)),
        ("torch.histogramdd", torch, lambda x, y, points: by_torch(points)),
    )


def joint_on_device(case: Case) -> dict[str, Method]:
    limits = [case.range] * 2
    return {"cupy.histogram2d": lambda x, y: cupy.histogram2d(x, y, case.bins, limits)[0].get()}


def weighted_on_host(case: Case) -> dict[str, Method]:
    bins, limits = case.bins, case.range

    def by_torch(x: Any, weights: Any) -> Any:
        points, weights = torch.from_numpy(x)[:, None], torch.from_numpy(weights)
        return torch.histogramdd(points, bins=[bins], range=limits, weight=weights)[0].numpy()

    return available(
        ("fast-histogram", fast, lambda x, weights: fast.histogram1d(x, bins, limits, weights)),
        ("boost-histogram", boost, lambda x, weights: by_boost(case, x, weights=weights)),
        ("torch.histogramdd", torch, by_torch),
    )


def weighted_on_device(case: Case) -> dict[str, Method]:
    return {
        "cupy.histogram": lambda x, w: cupy.histogram(x, case.bins, case.range, weights=w)[0].get()
    }


def frame_by_frame(case: Case) -> dict[str, Method]:
    return available(
        ("OpenCV", cv2, lambda frames: [by_opencv(case, frame) for frame in frames]),
        ("ihist", ihist, lambda frames: [by_ihist(case, frame) for frame in frames]),
    )
