"""Times cohist on compressed HDF5, Zarr and Parquet, beside NumPy and beside only reading them.

python bench/python/datasets.py [SUITE...] [--mebibytes N]
"""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from suites import run_suites
from timing import Call, medians

import cohist

IMAGE = Path(__file__).resolve().parents[2] / "input" / "image.npy"
RUNS = 3

# How to open the data for cohist, and how to read all of it.
Stored = tuple[Call, Call]


def stored_forms(array: NDArray[Any], folder: Path) -> Iterator[tuple[str, Stored]]:
    import h5py
    import pyarrow.dataset
    import pyarrow.parquet
    import zarr

    chunks = (4, 256, 256)
    with h5py.File(folder / "a.h5", "w") as file:
        dataset = file.create_dataset("a", data=array, chunks=chunks, compression=1)
        file.flush()
        yield "HDF5, gzip", (lambda: dataset, lambda: dataset[:])
    store = zarr.create_array(folder / "a.zarr", data=array, chunks=chunks, overwrite=True)
    yield "Zarr, zstd", (lambda: store, lambda: store[:])
    pyarrow.parquet.write_table(pyarrow.table({"x": array.ravel()}), folder / "a.parquet")
    table = pyarrow.dataset.dataset(folder / "a.parquet")
    yield "Parquet, snappy", (lambda: table.scanner().to_reader(), lambda: table.to_table()["x"])


def race(title: str, stored: Stored, limits: Any) -> None:
    opened, read = stored
    methods: list[Call] = [
        lambda: cohist.histogram(opened(), 256, limits),
        lambda: np.histogram(read(), 256, limits),
        lambda: len(read()),
    ]
    answers: list[list[Any]] = [[] for _ in methods]
    own, numpy, reading = medians(methods, RUNS, lambda index, got: answers[index].append(got))
    np.testing.assert_equal(answers[0], answers[1])
    print(f"{title:40} {own:6.2f} s | {numpy / own:4.1f}x NumPy | {own / reading:.2f} of reading")


def of_type(dtype: str, size: int) -> None:
    image = np.load(IMAGE)
    frames = size // image.size // np.dtype(dtype).itemsize
    noise = np.random.default_rng(1).integers(0, 16, (frames, *image.shape), "u1")
    with tempfile.TemporaryDirectory() as folder:
        for name, stored in stored_forms((image + noise).astype(dtype), Path(folder)):
            race(f"{name}, {dtype}, with a range", stored, (0, 4096))
            race(f"{name}, {dtype}, without", stored, None)


SUITES = {dtype: functools.partial(of_type, dtype) for dtype in ("uint16", "float32")}


if __name__ == "__main__":
    run_suites("Time cohist on compressed datasets.", SUITES, mebibytes=512)
