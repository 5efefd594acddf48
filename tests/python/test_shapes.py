"""Quantiles in each shape that has a way of its own, in host and in device memory."""

import warnings

import numpy as np
import pandas as pd
import pytest

import cohist

METHODS = "linear", "lower", "hazen", "averaged_inverted_cdf"


@pytest.fixture(autouse=True)
def rows_may_be_empty():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def drawn(dice, shape, dtype):
    values = dice.normal(0, 30, shape)
    values = [values, values.round(-1), np.exp(values / 30), np.sort(values)][dice.integers(4)]
    return (values if np.dtype(dtype).kind != "u" else abs(values)).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4", "i8", "f8"])
@pytest.mark.parametrize(
    "length", [1, 2, 7, 16, 17, 33, 100, 300, 1025, 3000, 9000, 20_001, 70_000, 300_000]
)
def test_rows_of_any_length_and_layout(place, dtype, length):
    dice = np.random.default_rng(length)
    rows = int(np.clip(100_000 // length, 2, 90))
    for shape, axis in ((length, 3 * rows), 0), ((3 * rows, length), 1), ((3, length, rows), 1):
        array = drawn(dice, shape, dtype)
        there = place(array)
        np.testing.assert_array_equal(cohist.median(there, axis, threads=2), np.median(array, axis))
        q, method = dice.random(dice.choice([1, 3, 20])), dice.choice(METHODS)
        np.testing.assert_array_equal(
            cohist.quantile(there, q, axis, method=method),
            np.quantile(array, q, axis, method=method),
            strict=True,
        )
        mask = dice.random(shape) < dice.choice([0.5, 0.99])
        gaps = np.where(mask, array, np.nan).astype(float)
        wanted = np.nanquantile(gaps, q[:2], axis, method="lower")
        if array.dtype.kind == "f":
            found = cohist.nanquantile(place(gaps.astype(dtype)), q[:2], axis, method="lower")
            np.testing.assert_array_equal(found, wanted)
            found = cohist.median(place(gaps.astype(dtype)), axis)
            np.testing.assert_array_equal(np.isnan(found), ~mask.all(axis))
        found = cohist.quantile(there, q[:2], axis, mask=place(mask))
        np.testing.assert_allclose(found, np.nanquantile(gaps, q[:2], axis), 1e-3, 1e-2)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_the_channels_of_a_large_image(place, dtype):
    image = drawn(np.random.default_rng(7), (1100, 1000, 3), dtype) // np.array([1, 2, 5], dtype)
    for mask in None, place(np.ones(image.shape[1:], bool)):
        found = cohist.percentile(place(image), [0.1, 50, 99.9], (0, 1), mask=mask)
        np.testing.assert_array_equal(found, np.percentile(image, [0.1, 50, 99.9], (0, 1)))


def test_rows_of_several_dimensions(place):
    array = drawn(np.random.default_rng(1), (9, 40, 50, 7), "f4")
    for region in np.s_[...], np.s_[:, ::-1, 3:44, :5]:
        for axis in (0, 2), (0, 3), (1, 2), (0, 1, 3):
            found = cohist.median(place(array)[region], axis, threads=2)
            np.testing.assert_array_equal(found, np.median(array[region], axis))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("count", [1, 3, 7, 99, 999])
def test_many_quantiles_of_one_array(place, dtype, count):
    dice = np.random.default_rng(count)
    for _ in range(3):
        array, q = drawn(dice, 1_500_000, dtype), dice.random(count)
        wanted = np.quantile(np.sort(array), q)
        np.testing.assert_array_equal(cohist.quantile(place(array), q), wanted)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(("length", "count"), [(17_000, 17), (17_000, 900), (150_000, 100)])
def test_many_quantiles_of_many_long_rows(place, axis, length, count):
    dice = np.random.default_rng(count)
    rows = 6_000_000 // length
    values = dice.standard_normal((rows, length) if axis else (length, rows), "f4")
    q = dice.random(count)
    wanted = np.quantile(np.sort(values, axis), q, axis, method="lower")
    np.testing.assert_array_equal(cohist.quantile(place(values), q, axis, method="lower"), wanted)


@pytest.mark.parametrize("size", [120_000, 300_000])
def test_many_quantiles_in_few_buckets_are_not_selected_one_by_one(place, size):
    array = np.random.default_rng(8).integers(0, 3, size) * 50_000
    q = np.linspace(0, 1, 5000)
    np.testing.assert_array_equal(cohist.quantile(place(array), q), np.quantile(array, q))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8"])
@pytest.mark.parametrize("method", ["linear", "weibull", "averaged_inverted_cdf"])
def test_integer_q_may_give_another_integer_type(place, dtype, method):
    array = (np.arange(5) - 2 * (dtype[0] == "i")).astype(dtype)
    wanted = np.quantile(array, [0, 1], method=method)
    np.testing.assert_array_equal(
        cohist.quantile(place(array), [0, 1], method=method), wanted, strict=True
    )


def test_out_may_be_part_of_the_data():
    array = drawn(np.random.default_rng(9), (5, 3000), "f8")
    wanted = np.quantile(array, [0.2, 0.9], 0)
    np.testing.assert_array_equal(cohist.quantile(array, [0.2, 0.9], 0, array[1:3]), wanted)


def test_a_sample_that_misleads_costs_only_time(place):
    size = 1 << 21
    array = np.random.default_rng(2).random(size, "f4")
    for step in range(151, 200, 2):  # one of them is the sample's
        crowded = np.full(size, 0.5, "f4") + array / 1000
        for rest in array + 5, crowded:
            own = rest.copy()
            own[step // 2 :: step] = array[step // 2 :: step]
            assert cohist.median(place(own)) == np.median(own)


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
@pytest.mark.parametrize("length", [3, 500, 200_000])
def test_medians_of_labels_of_any_size(place, dtype, length):
    dice = np.random.default_rng(length)
    labels = dice.integers(0, length, 900_000)
    labels[:300_000], labels[300_000:320_000] = 0, 2
    values = drawn(dice, len(labels), dtype)
    wanted = pd.Series(values, dtype=float).groupby(labels).median()
    found = cohist.label_statistics(place(labels), place(values), median=True).median
    np.testing.assert_allclose(found, wanted.reindex(range(len(found))), 1e-6)


def test_more_values_in_bins_than_are_gathered_at_once(place):
    values = np.random.default_rng(3).normal(size=(3000, 4000))
    labels = np.broadcast_to(np.arange(4000, dtype="i2"), values.shape).copy()
    found = cohist.label_statistics(place(labels), place(values), median=True).median
    np.testing.assert_array_equal(found, np.median(values, 0))


@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_statistic_alone_has_the_bits_that_it_has_among_all(place, statistic):
    dice = np.random.default_rng(4)
    labels, values = dice.integers(0, 50_000, 100_000), dice.normal(size=100_000)
    values[:6], labels[:7] = [np.inf, np.nan, 1.7e308, 1.7e308, 1, -1], [0, 1, 2, 2, 3, 3, 49_999]
    alone = cohist.binned_statistic(place(labels), place(values), statistic, 50_000, (0, 50_000))
    wanted = getattr(cohist.label_statistics(labels, values), statistic)
    np.testing.assert_array_equal(alone.statistic, wanted)


@pytest.mark.parametrize("length", [5, 5000, 1_000_000])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_out_gets_the_quantiles(place, dtype, length):
    array = drawn(np.random.default_rng(5), (2, length), "f4")
    out = place(np.zeros((3, 2, 1), dtype))
    assert cohist.quantile(place(array), [0.1, 0.5, 1], 1, out, keepdims=True) is out
    wanted = np.quantile(array, [0.1, 0.5, 1], 1, keepdims=True).astype(dtype)
    assert out.tolist() == wanted.tolist()
    with pytest.raises(ValueError, match="out has the shape"):
        cohist.median(place(array), 1, out)


def test_out_on_the_device_is_checked(gpu):
    cupy = pytest.importorskip("cupy")
    array = cupy.ones((4, 6), "f4")
    for out, message in (array[0], "overlap"), (cupy.ones(12, "f4")[::2], "contiguous"):
        with pytest.raises(ValueError, match=message):
            cohist.median(array, 0, out)
    with pytest.raises(TypeError, match="out must hold"):
        cohist.median(array, 0, cupy.ones(6, "i4"))
    with pytest.raises(ValueError, match="on the GPU that has the data"):
        cohist.median(array.get(), 0, cupy.ones(6, "f4"))


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8"])
@pytest.mark.parametrize("special", [0.0, np.inf, -np.inf, np.nan, -np.nan])
def test_blocks_of_floats_are_first_counted_by_their_leading_bits(dtype, special):
    array = pytest.importorskip("dask.array")
    lazy = pytest.importorskip("cohist.dask")
    values = drawn(np.random.default_rng(6), 300_000, dtype)
    values[:5000] = special
    q = [0, 0.01, 0.5, 0.99, 1]
    found = lazy.quantile(array.from_array(values, 100_000), q, method="lower").compute()
    np.testing.assert_array_equal(found, np.quantile(values, q, method="lower"))
