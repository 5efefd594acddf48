"""The arrays of other libraries: their nulls, masks, units, streams and datasets."""

import time

import astropy.units as u
import dask
import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
import zarr
from astropy.table import Column, MaskedColumn
from astropy.utils.masked import Masked
from strategies import assert_identical

import cohist
import cohist.dask

GENERATOR = np.random.default_rng(2)
LARGE = 2**60 + GENERATOR.integers(0, 9, 101)
LARGE_EDGES = 2**60 + np.arange(0, 10, 3)
SMALL = GENERATOR.integers(0, 9, 101)
MISSING = GENERATOR.random(101) < 0.3


def arrow(values, missing):
    """With an offset that is no whole byte."""
    return pa.array(np.r_[values[:3], values], mask=np.r_[missing[:3], missing])[3:]


def chunked(values, missing):
    whole = arrow(values, missing)
    return pa.chunked_array([whole[:7], whole[7:7], whole[7:60], whole[60:]])


def nullable(values, missing):
    return pd.Series(values).convert_dtypes().mask(missing)


WITH_NULLS = {
    "pandas": nullable,
    "pandas array": lambda *both: nullable(*both).array,
    "pandas index": lambda *both: pd.Index(nullable(*both)),
    "categorical": lambda values, missing: pd.Series(values, dtype="category").mask(missing),
    "pandas on arrow": lambda *both: pd.Series(pd.arrays.ArrowExtensionArray(chunked(*both))),
    "arrow": arrow,
    "chunked": chunked,
    "dictionary": lambda *both: arrow(*both).dictionary_encode(),
    "null entry": lambda *both: arrow(*both).dictionary_encode(null_encoding="encode"),
    "stream": lambda *both: pa.table({"x": chunked(*both)}).to_reader(),
    "polars": lambda *both: pl.from_arrow(chunked(*both), rechunk=False),
    "astropy": Masked,
    "astropy column": lambda values, missing: MaskedColumn(values, mask=missing),
    "dask": lambda *both: da.from_array(np.ma.MaskedArray(*both), 40),
    "dask series": lambda *both: dd.from_pandas(nullable(*both), npartitions=3),
}


@pytest.fixture(params=WITH_NULLS)
def with_nulls(request):
    return lambda values, missing=MISSING: WITH_NULLS[request.param](values, missing)


def test_nulls_are_left_out_and_integers_stay_exact(with_nulls):
    for bins in LARGE_EDGES, 4:
        assert_identical(
            cohist.histogram(with_nulls(LARGE), bins), cohist.histogram(LARGE[~MISSING], bins)
        )
    assert_identical(cohist.bincount(with_nulls(SMALL)), np.bincount(SMALL[~MISSING]))
    assert_identical(
        dask.compute(*cohist.dask.histogram(with_nulls(LARGE), LARGE_EDGES)),
        np.histogram(LARGE[~MISSING], LARGE_EDGES),
    )
    histogram = cohist.Histogram(3, (0, 9)).fill(with_nulls(SMALL))
    assert (histogram.values().sum(), histogram.nan) == ((~MISSING).sum(), 0)
    assert not cohist.histogram(with_nulls(SMALL, SMALL >= 0))[0].any()


def test_nulls_in_weights_masks_and_a_second_column(with_nulls):
    kept = SMALL[~MISSING]
    assert_identical(cohist.bincount(SMALL, with_nulls(SMALL)), cohist.bincount(kept, kept))
    for mask in SMALL % 2 == 0, 256 * (1 - SMALL % 2):
        wanted = np.bincount(kept[kept % 2 == 0])
        assert_identical(cohist.bincount(SMALL, mask=with_nulls(mask)), wanted)
        rows = np.stack([SMALL, SMALL])
        assert_identical(cohist.bincount(rows, mask=with_nulls(mask), axis=1)[1], wanted)
    both = ~MISSING & (SMALL != 4)
    assert_identical(
        cohist.histogramdd([with_nulls(SMALL), chunked(SMALL / 2, SMALL == 4)], 3),
        np.histogramdd([SMALL[both], SMALL[both] / 2], 3),
    )


def test_numpy_gets_no_nulls_when_it_takes_the_call_over(with_nulls):
    assert_identical(
        cohist.histogram(with_nulls(SMALL), 3, weights=SMALL * 1j),
        np.histogram(SMALL[~MISSING], 3, weights=SMALL[~MISSING] * 1j),
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.to_reader(),
        lambda table: table.combine_chunks().to_batches()[0],
        pl.from_arrow,
        lambda table: table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
    ],
)
def test_the_columns_of_a_frame_keep_their_types(convert):
    table = pa.table({"a": chunked(LARGE, MISSING), "b": SMALL / 2})
    bins = [LARGE_EDGES, 3]
    assert_identical(
        cohist.histogramdd(convert(table), bins),
        cohist.histogramdd([LARGE[~MISSING], SMALL[~MISSING] / 2], bins),
    )
    table = pa.table({"a": chunked(SMALL, MISSING), "b": SMALL / 2})
    both = np.ma.stack([np.ma.MaskedArray(SMALL, MISSING), SMALL / 2], 1)
    for axis in None, 0:
        assert_identical(
            cohist.histogram(convert(table), axis=axis), cohist.histogram(both, axis=axis)
        )
    assert_identical(cohist.histogram(list(both.T)), cohist.histogram(both))


def test_nulls_of_a_struct_and_a_column_of_nothing_but_nulls():
    points = pa.StructArray.from_arrays([SMALL, SMALL], "xy", mask=pa.array(MISSING))[5:]
    kept = SMALL[5:][~MISSING[5:]]
    assert_identical(cohist.histogramdd(points, 3), np.histogramdd([kept, kept], 3))
    assert not cohist.histogram(pa.array([None, None]))[0].any()


def test_an_array_that_also_exports_a_table_is_read_as_an_array():
    class Labelled:
        dtype, __array__ = SMALL.dtype, SMALL.__array__
        __arrow_c_stream__ = pa.table({"label": LARGE, "value": SMALL}).__arrow_c_stream__

    assert_identical(cohist.histogram(Labelled()), np.histogram(SMALL))


def test_a_stream_that_is_wrong_or_fails_adds_nothing():
    def stream(*batches):
        return pa.RecordBatchReader.from_batches(
            pa.schema({"x": pa.int64()}), (pa.record_batch({"x": make()}) for make in batches)
        )

    histogram = cohist.Histogram(3, (0, 9))
    with pytest.raises(OSError, match="division by zero"):
        histogram.fill(stream(lambda: SMALL, lambda: 1 / 0))
    for weights in SMALL[1:], np.r_[SMALL, 1], stream(lambda: SMALL, lambda: SMALL):
        with pytest.raises(ValueError, match=r"shape|length"):
            histogram.fill(stream(lambda: SMALL), weights=weights)
    with pytest.raises(TypeError, match="must hold integers"):
        histogram.fill(pa.table({"x": ["a"]}).to_reader())
    assert not histogram.values().any()
    twice = stream(lambda: SMALL, lambda: SMALL[:5])
    assert cohist.bincount(twice, twice).sum() == SMALL.sum() + SMALL[:5].sum()


def test_a_parquet_file_is_counted_batch_by_batch(tmp_path):
    values = GENERATOR.normal(size=400_000)
    pyarrow.parquet.write_table(pa.table({"x": values}), tmp_path / "a.parquet", 50_000)
    dataset = pyarrow.dataset.dataset(tmp_path / "a.parquet")
    for limits in (-1, 1), None:
        batches = dataset.scanner(columns=["x"]).to_reader()
        assert_identical(cohist.histogram(batches, 9, limits), np.histogram(values, 9, limits))

    held = []

    def produce():
        for _ in range(20):
            held.append(pa.total_allocated_bytes())
            yield pa.record_batch({"x": pa.repeat(0.5, 1 << 17)})

    for limits in (0, 1), None:
        batches = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), produce())
        assert cohist.histogram(batches, 1, limits)[0] == 20 << 17
    assert max(held) - held[0] <= 3 << 20


@pytest.fixture(params=["h5py", "contiguous h5py", "zarr"])
def stored(request, tmp_path, monkeypatch):
    monkeypatch.setattr("cohist._blocks.BLOCK_BYTES", 1 << 19)
    with h5py.File(tmp_path / "a.h5", "w") as file:

        def store(array, chunks=(4, 64, 50)):
            chunks = chunks[-array.ndim :]
            if request.param == "zarr":
                return zarr.create_array({}, data=array, chunks=chunks)
            chunks = tuple(map(min, chunks, array.shape)) if request.param == "h5py" else None
            return file.create_dataset(str(len(file)), data=array, chunks=chunks)

        yield store


@pytest.mark.parametrize("dtype", ["u1", ">f4"])
def test_a_dataset_gives_the_answer_of_its_array(stored, dtype):
    array = GENERATOR.normal(100, 20, (11, 300, 330)).astype(dtype)
    weights = GENERATOR.integers(-9, 99, array.shape, "i2")
    dataset = stored(array)
    for options in (
        {},
        {"axis": (1, 2), "weights": weights},
        {"axis": (0, 1), "mask": array[0] > 100, "density": True},
        {"range": (0, 128), "weights": weights / 4, "mask": array > 90},
    ):
        given = {k: stored(v) if k == "mask" else v for k, v in options.items()}
        wanted = cohist.histogram(array, **options)
        assert_identical(cohist.histogram(dataset, **given), wanted)
    assert_identical(dask.compute(*cohist.dask.histogram(dataset, **given)), wanted)
    points = array.reshape(-1, 3)
    assert_identical(
        cohist.histogramdd(stored(points, (9999, 2)), 4), cohist.histogramdd(points, 4)
    )
    batch = cohist.Histogram(5, (0, 200), batch=11)
    assert (batch + batch).fill(dataset) == batch.fill(array)


def test_blocks_that_are_counted_beside_a_slow_read_add_to_the_others(monkeypatch):
    monkeypatch.setattr(cohist._blocks, "BLOCK_BYTES", 1 << 17)
    array = GENERATOR.integers(0, 4096, (12, 1 << 16), "u2")

    class Uneven:
        shape, chunks = array.shape, (1, 1 << 16)

        def __getitem__(self, region):
            if region[0].start % 3 == 0:
                time.sleep(0.002)
            return array[region]

    assert_identical(cohist.histogram(Uneven(), 64, (0, 4096)), np.histogram(array, 64, (0, 4096)))


def test_a_dataset_is_read_by_the_thread_that_holds_h5pys_lock(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", 36_000_000, "u1", chunks=True, fillvalue=1)
        assert file.visititems(lambda _, dataset: cohist.bincount(dataset)[1]) == 36e6


@pytest.mark.parametrize("call", ["cohist.histogram(a, 4)[0]", "lazy.histogram(a, 4, (2, 4))[0]"])
def test_a_large_dataset_is_never_held_whole(run_python, tmp_path, call):
    program = f"""
        import resource, h5py, numpy as np, cohist, cohist.dask as lazy
        file = h5py.File("{tmp_path}/a.h5", "w")
        a = file.create_dataset("a", (1 << 14, 1 << 14), "f4", chunks=(512, 512), fillvalue=3)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(np.asarray({call})[2], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    count, added_kibibytes = map(int, run_python(program, DASK_NUM_WORKERS="4").split())
    assert (count, added_kibibytes < 128 << 10) == (1 << 28, True)


@pytest.mark.parametrize("dtype", ["i8", ">i8", "u8"])
@pytest.mark.parametrize("cuts", [1, 2, 3])
def test_integer_sums_of_blocks_overflow_only_in_the_end(dtype, cuts):
    top = np.iinfo(dtype).max
    fitting = [top, top, top, -top, -top, -5] if dtype != "u8" else [top - 9, 1, 1, 1, 1, 0]
    zeros = np.zeros(6, "u1")
    batches = pa.chunked_array(np.split(zeros, 6 // cuts))

    def streamed(weights):
        return cohist.bincount(batches, np.array(weights, dtype))

    def lazy(weights):
        chunks = da.from_array(zeros, cuts)
        return cohist.dask.histogram(chunks, 1, weights=np.array(weights, dtype))[0].compute()

    for count in streamed, lazy:
        assert count(fitting).tolist() == [top - 5]
        with pytest.raises(OverflowError):
            count([top, top, 0, 0, 0, 0])


METRES = [100.0, 900, 1500, 2500] * u.m


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": [0, 1, 2, 3] * u.km},
        {"bins": [0, 1, 3] * u.km, "density": True},
        {"bins": 2, "weights": [1, 2, 3, 4] * u.kg},
    ],
)
def test_units_give_numpys_answer(options):
    for got, wanted in zip(
        cohist.histogram(METRES, **options), np.histogram(METRES, **options), strict=True
    ):
        assert getattr(got, "unit", None) == getattr(wanted, "unit", None)
        np.testing.assert_array_equal(np.asarray(got), np.asarray(wanted))


def test_units_in_ranges_joint_histograms_and_fills():
    edges = [0, 1, 2, 3] * u.km
    for metres in METRES, Column(METRES), Masked(METRES):
        assert cohist.histogram(metres, 3, (0 * u.km, 3 * u.km))[0].tolist() == [2, 1, 1]
        assert cohist.Histogram(edges).fill(metres).values().tolist() == [2, 1, 1]
    assert cohist.dask.histogram(METRES, edges)[0].compute().tolist() == [2, 1, 1]
    counts, xedges, _ = cohist.histogram2d(METRES, [1, 2, 3, 4] * u.s, [edges, [0, 1] * u.min])
    assert (counts.tolist(), xedges[1]) == ([[2], [1], [1]], 1000 * u.m)
    twice = cohist.Histogram(3, (0, 3000)).fill(METRES).fill(METRES.to(u.km))
    assert twice.values().tolist() == [4, 2, 2]
    for data in METRES.value, METRES.value * u.s:
        with pytest.raises(u.UnitConversionError):
            cohist.histogram(data, edges)
    with pytest.raises(TypeError, match="keeps no unit"):
        cohist.Axis.variable(edges)


class Producer:
    """Speaks only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_producers_that_are_read_only_old_or_spread_over_devices():
    frozen = SMALL.copy()
    frozen.flags.writeable = False
    old, spread = Producer(SMALL), Producer(SMALL)
    old.__dlpack__ = lambda stream=None: SMALL.__dlpack__()

    def refuse():
        raise BufferError

    spread.__dlpack_device__, spread.__array__ = refuse, SMALL.__array__
    for producer in Producer(frozen), old, spread:
        assert_identical(cohist.bincount(producer), np.bincount(SMALL))


@pytest.mark.parametrize(
    "call",
    [
        lambda: cohist.Histogram(2, (0, 1)).fill(SMALL * 1j),
        lambda: cohist.Histogram(2, ("a", "b")),
        lambda: cohist.Axis.regular(2, 0, 1, dtype=complex),
        lambda: cohist.dask.histogram(SMALL * 1j),
    ],
)
def test_what_cannot_be_counted_is_a_plain_type_error(call):
    with pytest.raises(TypeError) as caught:
        call()
    assert caught.type is TypeError
