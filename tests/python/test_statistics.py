"""Statistics for each bin and each label, beside SciPy's."""

import numpy as np
import pyarrow as pa
import pytest
import scipy.ndimage
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from strategies import arrays

import cohist

GENERATOR = np.random.default_rng(4)
STATISTICS = "count", "sum", "mean", "std", "min", "max", "median"


def assert_like_scipy(got, wanted):
    assert got._fields == wanted._fields
    assert (got.statistic.dtype, got.statistic.shape) == (wanted[0].dtype, wanted[0].shape)
    np.testing.assert_allclose(got.statistic, wanted.statistic, rtol=1e-9, atol=1e-9)
    np.testing.assert_equal(got[1:], tuple(wanted[1:]))


def quarters(dtype):
    """Far enough from the last edge for SciPy's rounding, and small enough for its medians."""
    whole = st.integers(0 if dtype.kind == "u" else -60, 60)
    return whole.map(lambda value: value / 4) if dtype.kind == "f" else whole


@given(st.data(), st.integers(1, 60), st.sampled_from(STATISTICS))
def test_binned_statistics_are_scipys(data, size, statistic):
    x, y = (data.draw(arrays(size, ["i2", "u8", "f4", "f8"], quarters)) for _ in "xy")
    values = data.draw(arrays(st.sampled_from([(size,), (2, size)]), values=quarters))
    bins = data.draw(st.sampled_from([1, 4, 7, [-3, 0.1, 2, 20]]))
    limits = data.draw(st.sampled_from([None, (-2.2, 9)]))
    plain = values.astype(values.dtype.newbyteorder("="))
    x1, y1 = (column.astype(column.dtype.newbyteorder("=")) for column in (x, y))
    assert_like_scipy(
        cohist.binned_statistic(x, values, statistic, bins, limits),
        scipy.stats.binned_statistic(x1, plain, statistic, bins, limits),
    )
    both = limits and [limits] * 2
    assert_like_scipy(
        cohist.binned_statistic_2d(x, y, values, statistic, bins, both, True),
        scipy.stats.binned_statistic_2d(x1, y1, plain, statistic, bins, both, True),
    )
    points = np.stack([x1, y1, x1], 1)
    assert_like_scipy(
        cohist.binned_statistic_dd(points, values, statistic, [2, 3, 2]),
        scipy.stats.binned_statistic_dd(points, plain, statistic, [2, 3, 2]),
    )


@pytest.mark.parametrize("statistic", [*STATISTICS, np.ptp])
def test_many_values_with_nans_masks_and_streams(statistic):
    x, values = GENERATOR.normal(size=(2, 50_000))
    values[:2] = np.nan
    wanted = scipy.stats.binned_statistic(x, values, statistic, 30)
    assert_like_scipy(cohist.binned_statistic(x, values, statistic, 30), wanted)
    batches = pa.chunked_array(values.reshape(5, -1))
    assert_like_scipy(cohist.binned_statistic(x, batches, statistic, 30), wanted)
    found, edges, _ = cohist.binned_statistic(x, values, statistic, 30, mask=x > 0)
    wanted = scipy.stats.binned_statistic(x[x > 0], values[x > 0], statistic, 30)
    np.testing.assert_allclose(found, wanted.statistic, rtol=1e-9)
    np.testing.assert_array_equal(edges, wanted.bin_edges)


def test_bin_numbers_wait_until_they_are_read_and_an_earlier_result_gives_the_edges():
    x = np.array([0.0, 1, 2, np.nan])
    result = cohist.binned_statistic_dd([x], None, "count", 2)
    assert "binnumber" not in vars(result)
    assert result.binnumber.tolist() == [1, 2, 2, 3]
    again = cohist.binned_statistic_dd([x], x * 2, "max", binned_statistic_result=result)
    assert again.statistic.tolist() == [0, 4]
    with pytest.raises(ValueError, match="invalid statistic"):
        cohist.binned_statistic(x, x, "mode")
    with pytest.raises(ValueError, match="shape"):
        cohist.binned_statistic(x, x[1:])


def test_the_labels_of_a_16_bit_image():
    labels = np.kron(GENERATOR.permutation(3000).reshape(60, 50), np.ones((9, 9), "i4"))
    image = GENERATOR.normal(10 * labels + 999, 200).astype("u2")
    found = cohist.label_statistics(labels, image, median=True)
    for name, peer in {
        "sum": scipy.ndimage.sum_labels,
        "mean": scipy.ndimage.mean,
        "std": scipy.ndimage.standard_deviation,
        "min": scipy.ndimage.minimum,
        "max": scipy.ndimage.maximum,
        "median": scipy.ndimage.median,
    }.items():
        np.testing.assert_allclose(getattr(found, name), peer(image, labels, range(3000)), 1e-12)
    assert (found.count.tolist(), found.sum.dtype) == ([81] * 3000, np.int64)


@pytest.mark.parametrize("length", [3, 60_000, 900_000])
@pytest.mark.parametrize("threads", [1, 3])
def test_labels_in_runs_and_scattered_add_up_in_tables_of_any_size(length, threads):
    labels = GENERATOR.integers(0, length, 300_000)
    labels[100_000:200_000].sort()
    labels[250_001:] = length - 1
    values = GENERATOR.integers(-1000, 1000, labels.size)
    greatest = np.full(length, np.nan)
    np.fmax.at(greatest, labels, values)
    found = cohist.label_statistics(labels, values, threads=threads)
    np.testing.assert_array_equal(found.count, np.bincount(labels))
    np.testing.assert_array_equal(found.sum, np.bincount(labels, values))
    np.testing.assert_array_equal(found.max, greatest)


def test_the_deviation_of_large_values_with_unit_noise():
    labels = GENERATOR.integers(0, 5, 200_000)
    values = 1e9 * (1 + labels) + GENERATOR.normal(size=labels.size)
    wanted = [np.std(values[labels == label] - 1e9 * (1 + label)) for label in range(5)]
    np.testing.assert_allclose(cohist.label_statistics(labels, values).std, wanted, rtol=1e-10)
    batches = pa.chunked_array(values.reshape(8, -1))
    np.testing.assert_allclose(cohist.label_statistics(labels, batches).std, wanted, rtol=1e-9)


def test_absent_labels_nans_and_large_integers():
    found = cohist.label_statistics([0, 0, 2, 2], [1, 3, 5, np.nan], median=True)
    np.testing.assert_equal(
        [found.count, found.sum, found.mean, found.std, found.min, found.max, found.median],
        [[2, 0, 2], [4, 0, np.nan], *([one, np.nan, np.nan] for one in (2, 1, 1, 3, 2))],
    )
    assert cohist.label_statistics([0, 0, 0], [2**62, 1, -2]).sum.tolist() == [2**62 - 1]
    assert cohist.label_statistics([0] * 4, [2**62] * 4).mean.tolist() == [2.0**62]
    assert cohist.label_statistics(np.zeros(0, int), []).count.shape == (0,)
    with pytest.raises(ValueError, match="negative"):
        cohist.label_statistics([-1], [1])
    with pytest.raises(TypeError, match="integers"):
        cohist.label_statistics([0.5], [1])


@pytest.mark.parametrize("rare", [3, 9, 5000, -1])
def test_a_rare_label_among_many_is_not_missed(rare):
    labels = np.tile(np.arange(8, dtype="i2"), (1024, 512))
    labels[777, 777] = rare
    if rare < 0:
        with pytest.raises(ValueError, match="negative"):
            cohist.label_statistics(labels, labels)
    else:
        found = cohist.label_statistics(labels, labels)
        np.testing.assert_array_equal(found.count, np.bincount(labels.ravel()))
