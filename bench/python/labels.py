"""Times quantiles by weight and by label. All results are checked, and end up on the host.

python bench/python/labels.py [SUITE...]

COHIST_BENCH_IMAGE may name a .npy image of cells, which is otherwise made up.
"""

# ruff: noqa: B023 (each closure is called within its own turn of the loop)

import functools
import os
from typing import Any

import numpy as np
from peers import cupy, optional
from scipy import ndimage
from shapes import GENERATOR, QUARTILES, beside, close, normal
from suites import run_suites

import cohist

RECORDS = 1 << 25
LABELS = 4096, 10**6
OPTIONS: list[Any] = [{}, {"percentiles": QUARTILES}]


def weighted() -> None:
    for count, q in (1 << 23, 50), (1 << 28, QUARTILES):
        values, weights = normal(max(count, 1 << 26))[:count], GENERATOR.random(count, np.float32)
        options: Any = {"weights": weights, "method": "inverted_cdf"}
        own = functools.partial(cohist.percentile, values, q, **options)

        def peer() -> None:
            close(own_result, np.percentile(values, q, **options))

        own_result = own()
        beside(f"weighted percentiles {q} of {count}, beside NumPy", own, peer)
    stack, options["weights"] = values[: 1 << 23].reshape(64, -1), weights[:64]
    own = functools.partial(cohist.percentile, stack, 50, 0, **options)
    peer = functools.partial(np.percentile, stack, 50, 0, **options)
    close(own(), peer())
    beside("a weighted median down 64 frames, beside NumPy", own, peer)


def by_label() -> None:
    duckdb, pyarrow = optional("duckdb"), optional("pyarrow")
    values = normal()[:RECORDS]
    for count in LABELS if duckdb and pyarrow else ():
        labels = GENERATOR.integers(0, count, RECORDS, np.int32)
        database = duckdb.connect()
        database.from_arrow(pyarrow.table({"label": labels, "x": values})).to_table("samples")

        def peer() -> Any:
            query = (
                "SELECT label, quantile_cont(x, [0.25, 0.5, 0.75]) q FROM samples GROUP BY label"
            )
            return pyarrow.table(database.sql(query))

        own = functools.partial(cohist.label_statistics, labels, values, percentiles=QUARTILES)
        quartiles = peer().sort_by("label")["q"].combine_chunks().flatten()
        close(np.ravel(np.asarray(own().percentiles), "F"), quartiles)
        beside(f"quartiles for {count} labels, beside DuckDB", own, peer)


def device() -> None:
    for count in LABELS if cupy else ():
        values = cupy.asarray(normal()[:RECORDS])
        labels = cupy.asarray(GENERATOR.integers(0, count, RECORDS, np.int32))

        def lexsort() -> Any:
            return values[cupy.lexsort(cupy.stack([values, labels.astype(np.float32)]))]

        def packed_sort() -> Any:
            """Label and value in one integer, for a radix sort."""
            bits = values.view(np.int32)
            keys = (labels.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
            bits = cupy.sort(keys).astype(np.int32)
            return (bits ^ (bits >> 31 & 0x7FFFFFFF)).view(np.float32)

        def peer(sort: Any) -> Any:
            in_order = sort()
            sizes = cupy.bincount(labels)
            ranks = (sizes - 1) * cupy.array(QUARTILES)[:, None] / 100
            starts = sizes.cumsum() - sizes
            low, high = (
                in_order[starts + one(ranks).astype(int)] for one in (cupy.floor, cupy.ceil)
            )
            return (low + (high - low) * (ranks % 1)).get()

        own = functools.partial(cohist.label_statistics, labels, values, percentiles=QUARTILES)
        for sort in lexsort, packed_sort:
            close(own().percentiles, peer(sort))
            title = f"quartiles for {count} labels on the device, beside a {sort.__name__}"
            beside(title, own, functools.partial(peer, sort))


def masked() -> None:
    path = os.environ.get("COHIST_BENCH_IMAGE")
    tile = (
        np.load(path) if path else ndimage.gaussian_filter(normal()[: 1 << 20].reshape(1024, -1), 6)
    )
    tile = tile if path else ((tile + 1) * 2000).astype(np.uint16)
    for repeats in 1, 4:
        image = np.tile(tile, (repeats, repeats))
        labels = ndimage.label(ndimage.gaussian_filter(image, 2) > np.percentile(tile, 85))[0]
        for options in OPTIONS:

            def own() -> Any:
                return cohist.label_statistics(labels, image, mask=labels > 0, **options)

            def peer() -> Any:
                inside = labels > 0
                return cohist.label_statistics(labels[inside], image[inside], **options)

            np.testing.assert_equal(own().to_dict(), peer().to_dict())
            title = f"{labels.max()} objects{' with quartiles' * len(options)}"
            beside(f"{title}, beside indexing by the mask", own, peer, runs=11)


def sparse() -> None:
    for place in [np.asarray, cupy.asarray] if cupy else [np.asarray]:
        values = place(normal()[:RECORDS])
        for count in LABELS:
            dense = GENERATOR.integers(0, count, RECORDS)
            labels = place(np.sort(GENERATOR.integers(0, 2**62, count))[dense])
            dense = place(dense)
            for options in OPTIONS:
                statistics = functools.partial(cohist.label_statistics, **options)
                own = functools.partial(statistics, labels, values, index="present")
                peer = functools.partial(statistics, dense, values)
                np.testing.assert_array_equal(own().std, peer().std)
                title = f"{count} sparse labels{' with quartiles' * len(options)}"
                beside(f"{title} in {type(values).__module__}, beside dense ones", own, peer)


SUITES = {suite.__name__: suite for suite in (weighted, by_label, device, masked, sparse)}

if __name__ == "__main__":
    run_suites("Time quantiles by weight and by label.", SUITES)
