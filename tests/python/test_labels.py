"""The options of label_statistics, against pandas, SciPy and NumPy."""

import dataclasses
import math

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import ndimage
from strategies import INTEGERS, arrays

import cohist

SMALL = st.integers(0, 99)


def any_labels(dtype):
    limits = np.iinfo(dtype)
    return st.sampled_from([limits.min, limits.max, 0, 1, 2, 7]) | npst.from_dtype(dtype)


def assert_same(got, wanted):
    for name, column in dataclasses.asdict(wanted).items():
        np.testing.assert_array_equal(getattr(got, name), column, name, strict=True)


def drawn(shape, labels, seed=0):
    dice = np.random.default_rng(seed)
    values = dice.normal(50, 9, shape).astype("f4")
    values[dice.random(shape) < 0.05] = np.nan
    return dice.integers(0, labels, shape[-2:]), values, dice.random(shape[-2:])


@given(st.data())
def test_the_labels_that_are_present_give_pandas_table(data):
    shape = st.just(data.draw(npst.array_shapes(max_dims=2, min_side=0, max_side=8)))
    labels = data.draw(arrays(shape, INTEGERS, any_labels))
    values = data.draw(arrays(shape, ["f4", "f8"], lambda _: SMALL | st.just(np.nan)))
    keep = data.draw(npst.arrays(bool, shape))
    found = cohist.label_statistics(
        labels, values, percentiles=[25, 99.5], nan_policy="omit", index="present", mask=keep
    )
    groups = pd.Series(values[keep].astype(float)).groupby(labels[keep].astype(labels.dtype.name))
    wanted = groups.agg(["count", "sum", "mean"]).assign(
        std=groups.std(ddof=0), min=groups.min(), max=groups.max(), p25=groups.quantile(0.25)
    )
    wanted["p99.5"] = groups.quantile(0.995)
    pd.testing.assert_frame_equal(pd.DataFrame(found.to_dict()), wanted.reset_index(names="label"))


@given(
    npst.arrays("i2", 20, elements=st.integers(-3, 40)),
    st.lists(st.integers(-5, 45) | st.just(2**40)),
)
def test_listed_labels_are_as_in_scipy(labels, index):
    values = np.arange(20.0) ** 2
    found = cohist.label_statistics(labels, values, index=index, median=True)
    assert found.label.tolist() == index
    assert found.count.tolist() == [np.count_nonzero(labels == np.int64(one)) for one in index]
    for at, label in enumerate(index):
        functions = {"mean": ndimage.mean, "median": ndimage.median, "max": ndimage.maximum}
        for name, function in functions.items():
            wanted = function(values, labels, label) if found.count[at] else np.nan
            np.testing.assert_allclose(getattr(found, name)[at], wanted, 1e-15)


def test_an_index_may_be_one_label_or_span_both_signs():
    labels = np.array([2**64 - 1, 5, 5], "u8")
    assert cohist.label_statistics(labels, [1, 2, 4], index=5).mean == 3
    found = cohist.label_statistics(labels, [1, 2, 4], index=[-1, 2**64 - 1, 5])
    assert (found.sum.tolist(), found.label.tolist()) == ([0, 1, 6], [-1, 2**64 - 1, 5])


@given(st.data())
def test_weights_give_numpys_averages(data):
    shape = st.just((data.draw(st.integers(1, 30)),))
    labels = data.draw(npst.arrays("u1", shape, elements=st.integers(0, 3)))
    values = data.draw(arrays(shape))
    weights = data.draw(arrays(shape, ["u1", "i8", "f4", "f8"], lambda _: st.integers(0, 9)))
    if not weights.any():
        with pytest.raises(ValueError, match="all zero"):
            cohist.label_statistics(labels, values, weights=weights)
        return
    found = cohist.label_statistics(
        labels, values, weights=weights, percentiles=[10, 50], median=True
    )
    for label in found.label:
        own, share = values[labels == label].astype(float), weights[labels == label].astype(float)
        assert (found.count[label], found.weight[label]) == (len(own), share.sum())
        assert found.sum[label] == math.fsum(own * share)
        if not share.any():
            assert np.isnan([found.mean[label], found.std[label], found.median[label]]).all()
            continue
        scale = abs(own).max() * 1e-14 + 1e-150
        mean = np.average(own, weights=share)
        assert found.mean[label] == pytest.approx(mean, abs=scale)
        assert found.std[label] == pytest.approx(
            np.average((own - mean) ** 2, weights=share) ** 0.5, abs=scale
        )
        wanted = np.percentile(own, [10, 50, 50], weights=share, method="inverted_cdf")
        assert [*found.percentiles[:, label], found.median[label]] == wanted.tolist()


def test_a_weighted_deviation_is_right_for_times_and_for_equal_values(place):
    times = 1_700_000_000_000_000_000 + np.array([0, 1, 5, 0, 0, 0])
    labels, weights = np.array([0, 0, 0, 1, 1, 1]), np.array([0.1, 0.2, 0.7] * 2)
    found = cohist.label_statistics(place(labels), place(times), weights=place(weights))
    np.testing.assert_allclose(
        found.std, [np.cov([0, 1, 5], aweights=weights[:3], ddof=0) ** 0.5, 0], 1e-9
    )
    assert found.mean[1] == float(times[0])


@pytest.mark.parametrize("count", [3, 3000, 100_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_sparse_labels_and_channels_give_what_each_does_alone(place, count, is_weighted):
    labels, values, weights = drawn((2, 500, 600), count)
    names = np.sort(np.random.default_rng(1).integers(-(2**63), 2**63, count))
    options = {"percentiles": [25, 50], "nan_policy": "omit"}
    found = cohist.label_statistics(
        place(names[labels]),
        place(values),
        index="present",
        weights=place(weights) if is_weighted else None,
        **options,
    )
    present = np.unique(labels)
    np.testing.assert_array_equal(found.label, names[present])
    assert found.percentiles.shape == (2, 2, len(present))
    for channel, plane in enumerate(values):
        alone = cohist.label_statistics(
            labels, plane, weights=weights if is_weighted else None, **options
        )
        for name, column in alone.to_dict().items():
            if name != "label":
                np.testing.assert_array_equal(found.to_dict()[f"{name}-{channel}"], column[present])
    own = (labels == present[1]) & ~np.isnan(values[1])
    weighing = {"weights": weights[own], "method": "inverted_cdf"} if is_weighted else {}
    np.testing.assert_array_equal(
        found.percentiles[:, 1, 1], np.percentile(values[1][own], [25, 50], **weighing)
    )


@pytest.mark.parametrize("alpha", [0.0, 0.4, "dynamic"])
def test_every_split_gives_the_same(gpu, alpha):
    labels, values, weights = drawn((2, 500, 600), 40)
    options = {
        "weights": weights**9,
        "percentiles": [5, 50],
        "nan_policy": "omit",
        "index": "present",
    }
    wanted = cohist.label_statistics(labels**9, values, alpha=1.0, **options)
    assert_same(cohist.label_statistics(labels**9, values, alpha=alpha, **options), wanted)


@pytest.mark.parametrize("index", [None, "present", [7, 3, 99]])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_datasets_streams_and_dask_give_the_same_bits(monkeypatch, index, is_weighted):
    zarr = pytest.importorskip("zarr")
    monkeypatch.setattr("cohist._blocks.SMALL_BATCH_BYTES", 0)
    monkeypatch.setattr("cohist._blocks.BLOCK_BYTES", 8192)
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)
    labels, values, weights = drawn((5, 40, 30), 9)
    options = {"percentiles": [25, 75], "median": True, "nan_policy": "omit", "index": index}
    options |= {"weights": weights if is_weighted else None, "mask": labels != 4}
    wanted = cohist.label_statistics(labels, values, **options)
    stored = zarr.array(labels, chunks=(9, 30)), zarr.array(values, chunks=(2, 16, 30))
    assert_same(cohist.label_statistics(*stored, **options), wanted)
    for chunks, open_bytes in ((2, 40, 30), 0), ((3, 25, 18), 0), ((3, 7, 18), 2000):
        monkeypatch.setattr("cohist._dask_labels.BYTES_PER_OPEN_QUANTILE", open_bytes)
        lazy = da.from_array(labels, (13, 11)), da.from_array(values, chunks)
        assert_same(cohist.dask.label_statistics(*lazy, **options).compute(), wanted)

    def stream(array):
        batches = pa.table({"a": array.ravel()}).to_batches(170)
        return pa.RecordBatchReader.from_batches(batches[0].schema, batches)

    options |= {"weights": weights.ravel() if is_weighted else None, "mask": labels.ravel() != 4}
    wanted = cohist.label_statistics(labels.ravel(), values[0].ravel(), **options)
    assert_same(cohist.label_statistics(stream(labels), stream(values[0]), **options), wanted)


@pytest.mark.parametrize("width", [1, 9, 70, 3000])
def test_a_mask_in_patches_is_as_indexing_by_it(width):
    labels, values, weights = drawn((2, 100, 600), 30)
    keep = np.repeat(np.random.default_rng(2).random(60_000) < 0.2, width)[:60_000].reshape(100, -1)
    turned = np.moveaxis(np.moveaxis(values, 0, -1).astype(">f4", order="C"), -1, 0)
    for own in None, weights:
        options = {"percentiles": [25, 50], "nan_policy": "omit"}
        picked = None if own is None else own[keep]
        wanted = cohist.label_statistics(labels[keep], values[:, keep], weights=picked, **options)
        assert_same(
            cohist.label_statistics(labels, turned, weights=own, mask=keep, **options), wanted
        )
    counts = cohist.histogram(turned, 9, (0, 99), axis=(1, 2), mask=keep)[0]
    assert counts.tolist() == [np.histogram(one[keep], 9, (0, 99))[0].tolist() for one in values]


def test_named_dimensions_that_the_labels_lack_lead():
    labels, values, _ = drawn((3, 6, 6), 4)
    field = xarray.DataArray(values, dims=["time", "y", "x"]).transpose("x", "time", "y")
    area = np.arange(1, 7)
    wanted = cohist.label_statistics(labels, values, weights=area[:, None])
    zones, named = xarray.DataArray(labels, dims=["y", "x"]), xarray.DataArray(area, dims="y")
    assert_same(cohist.label_statistics(zones, field, weights=named), wanted)
    assert_same(
        cohist.dask.label_statistics(zones, field.chunk(2), weights=named).compute(), wanted
    )


def test_rows_may_be_absent_or_weigh_nothing():
    values = np.ones((2, 3))
    assert cohist.label_statistics([0, 0, 1], values[:0], weights=values[0]).mean.size == 0
    lazy = da.from_array(values, ((2, 0), (2, 1)))
    found = cohist.dask.label_statistics([0, 0, 1], lazy, weights=[0, 0, 1], index=[0]).compute()
    assert (found.weight.tolist(), np.isnan(found.mean).all()) == ([[0], [0]], True)


def test_the_columns_of_a_frame_are_channels():
    found = cohist.label_statistics([0, 1], pd.DataFrame({"a": [1, 2], "b": [30, 40]}))
    assert found.sum.tolist() == [[1, 2], [30, 40]]


def test_weights_have_a_unit():
    units = pytest.importorskip("astropy.units")
    found = cohist.label_statistics(
        [0, 0], [1, 3] * units.K, weights=[1, 3] * units.m**2, percentiles=50
    )
    assert (found.sum[0], found.weight[0]) == (10 * units.K * units.m**2, 4 * units.m**2)
    assert (found.mean[0], found.percentiles[0]) == (2.5 * units.K, 3 * units.K)


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ([0, 2**40], {}, 'index="present"'),
        ([0, -1], {}, 'index="present"'),
        ([0, 1], {"nan_policy": "raise"}, "NaN"),
        ([0, 1], {"nan_policy": "skip"}, "nan_policy"),
        ([0, 1], {"index": "all"}, "index"),
        ([0, 1], {"index": [0.5]}, "integers"),
        ([0, 1], {"percentiles": [101]}, "range"),
        ([0, 1], {"weights": [-1, 1]}, "non-negative"),
        ([0, 1], {"weights": [1, np.nan]}, "NaN"),
        ([0, 1, 2], {}, "shape"),
    ],
)
def test_bad_input_is_named(labels, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        cohist.label_statistics(labels, [1, np.nan], **options)
    with pytest.raises((ValueError, TypeError), match=words):
        cohist.dask.label_statistics(labels, [1, np.nan], **options).compute()


def test_memory_follows_the_labels_that_occur(run_python):
    program = """
        import resource, cohist
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        before = peak()
        labels = [5_000_000, 0, 2**62]
        found = cohist.label_statistics(labels, [1, 2, 3], index="present", median=True)
        print(found.median, peak() - before < 16)
    """
    assert run_python(program) == "[2. 1. 3.] True"
