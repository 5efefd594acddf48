"""Times cohist on compressed HDF5, Zarr and Parquet, beside NumPy and beside only reading them.

python bench/python/datasets.py [--mebibytes N]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cohist

IMAGE = Path(__file__).resolve().parents[2] / "input" / "image.npy"
RUNS = 3

# How to open the data for cohist, and how to read all of it.
Stored = tuple[Callable[[], Any], Callable[[], Any]]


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
    methods: dict[str, Callable[[], Any]] = {
        "cohist": lambda: cohist.histogram(opened(), 256, limits),
        "NumPy": lambda: np.histogram(read(), 256, limits),
        "reading": lambda: len(read()),
    }
    seconds: dict[str, list[float]] = {name: [] for name in methods}
    for _ in range(RUNS):
        answers = {}
        for name, method in methods.items():
            start = time.perf_counter()
            answers[name] = method()
            seconds[name].append(time.perf_counter() - start)
        np.testing.assert_equal(answers["cohist"], answers["NumPy"])
    own, numpy, reading = map(statistics.median, seconds.values())
    print(f"{title:40} {own:6.2f} s | {numpy / own:4.1f}x NumPy | {own / reading:.2f} of reading")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time cohist on compressed datasets.")
    parser.add_argument("--mebibytes", type=int, default=512, help="the size, uncompressed")
    size = parser.parse_args().mebibytes << 20
    image = np.load(IMAGE)
    for dtype in map(np.dtype, ("u2", "f4")):
        frames = size // image.size // dtype.itemsize
        noise = np.random.default_rng(1).integers(0, 16, (frames, *image.shape), "u1")
        with tempfile.TemporaryDirectory() as folder:
            for name, stored in stored_forms((image + noise).astype(dtype), Path(folder)):
                race(f"{name}, {dtype}, with a range", stored, (0, 4096))
                race(f"{name}, {dtype}, without", stored, None)


if __name__ == "__main__":
    main()
