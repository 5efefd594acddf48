"""Weighted quantiles, against NumPy and against exact fractions."""

import itertools
import warnings
from fractions import Fraction

import dask.array as da
import numpy as np
import pyarrow as pa
import pytest
import xarray
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from strategies import INTEGERS, arrays

import cohist

CDF = {"method": "inverted_cdf"}
FRACTIONS = st.floats(0, 1) | st.sampled_from([0, 0.1, 0.25, 0.3, 0.5, 0.7, 1, 1e-300])


def exact(values, weights, q):
    pairs = sorted(zip(values.tolist(), map(Fraction, weights.tolist()), strict=True))
    sums = list(itertools.accumulate(weight for _, weight in pairs))

    def reaches(own, fraction):
        return own == sums[-1] if fraction == 1 else own > 0 and float(own / sums[-1]) >= fraction

    return [
        next(value for (value, _), own in zip(pairs, sums, strict=True) if reaches(own, fraction))
        for fraction in q
    ]


def in_blocks(values, size):
    """A stream, which takes passes however short it is."""
    return pa.chunked_array([values[at : at + size] for at in range(0, len(values), size)])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("cohist._blocks.SMALL_BATCH_BYTES", 0)
    monkeypatch.setattr("cohist._blocks.BLOCK_BYTES", 4096)
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)


@given(st.data())
def test_integer_weights_give_numpys_bit_for_bit(data):
    values = data.draw(arrays(npst.array_shapes(max_dims=3, max_side=7)))
    axis = data.draw(st.none() | st.integers(0, values.ndim - 1))
    shape = values.shape if axis is None or data.draw(st.booleans()) else (values.shape[axis],)
    weights = data.draw(
        arrays(st.just(shape), [*INTEGERS, "f2", "f8"], lambda _: st.integers(0, 9))
    )
    kind = data.draw(st.sampled_from(["f2", "f4", "f8"]))
    q = data.draw(FRACTIONS | st.lists(FRACTIONS, max_size=4).map(lambda q: np.array(q, kind)))
    options = {"weights": weights, "keepdims": data.draw(st.booleans()), **CDF}
    if not np.all(weights.sum(axis if shape == values.shape else None)):
        with pytest.raises(ValueError, match="all zero"):
            cohist.quantile(values, 0.5, axis, **options)
        return
    wanted = np.quantile(values, q, axis, **options)
    wanted = wanted.astype(wanted.dtype.newbyteorder("="))
    np.testing.assert_array_equal(cohist.quantile(values, q, axis, **options), wanted, strict=True)


@given(
    st.lists(st.tuples(st.integers(0, 12), st.floats(0, allow_infinity=False)), min_size=1),
    st.lists(FRACTIONS, min_size=1, max_size=4),
)
def test_any_float_weights_give_the_ranks_of_exact_sums(pairs, q):
    values, weights = map(np.array, zip(*pairs, strict=True))
    assume(weights.any())
    wanted = exact(values, weights, q)
    assert cohist.quantile(values, q, weights=weights, **CDF).tolist() == wanted
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cohist._blocks.SMALL_BATCH_BYTES", 0)
        assert cohist.quantile(in_blocks(values, 2), q, weights=weights, **CDF).tolist() == wanted


def test_equal_weights_of_any_size_are_as_none(place):
    values, q = np.arange(1000.0), np.arange(101) / 100
    wanted = np.quantile(values, q, weights=np.ones(1000), **CDF)
    for weight in 0.1, 1 / 3, 5e-324, 1.7e308:
        found = cohist.quantile(place(values), q, weights=place(np.full(1000, weight)), **CDF)
        np.testing.assert_array_equal(found, wanted)


def test_a_rank_among_tiny_weights_is_found(place):
    values, weights = np.arange(4.0), np.array([1e-300, 1e-200, 1e-100, 1])
    q = [0, 1e-250, 1e-150, 1e-50, 1]
    assert cohist.quantile(place(values), q, weights=place(weights), **CDF).tolist() == [
        0,
        1,
        2,
        3,
        3,
    ]
    labels = place(np.zeros(4, int))
    found = cohist.label_statistics(
        labels, place(values), weights=place(weights), percentiles=1e-148
    )
    assert found.percentiles.tolist() == [2]


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8", "f8"])
@pytest.mark.parametrize("length", [1, 33, 700, 9000, 70_000, 400_000])
def test_rows_of_any_length_and_layout(place, dtype, length):
    dice = np.random.default_rng(length)
    rows = int(np.clip(60_000 // length, 1, 1500))
    for shape, axis in ((length, 2 * rows), 0), ((rows, length), 1), ((2, length, rows), 1):
        values = abs(dice.normal(0, 30, shape)).astype(dtype)
        weights = dice.integers(1, 200, shape).astype(dice.choice(["u1", "f4", "i8"]))
        keep = dice.random(shape) < 0.8
        np.moveaxis(keep, axis, 0)[0] = True
        q = [0, *dice.random(dice.choice([1, 9])), 1]
        found = cohist.quantile(
            place(values), q, axis, weights=place(weights), mask=place(keep), **CDF
        )
        wanted = np.quantile(values, q, axis, weights=weights * keep, **CDF)
        np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("length", [6, 100_000])
def test_nans_and_bad_weights_are_as_in_numpy(place, length):
    values, weights = np.arange(2.0 * length).reshape(2, -1), np.ones((2, length))
    values[0, 1] = np.nan

    def medians(function, at=(0, 0), weight=1):
        own = weights.copy()
        own[at] = weight
        return function(place(values), 0.5, 1, weights=place(own), **CDF)

    np.testing.assert_array_equal(medians(cohist.quantile), [np.nan, 1.5 * length - 1])
    wanted = np.nanquantile(values, 0.5, 1, weights=weights, **CDF)
    np.testing.assert_array_equal(medians(cohist.nanquantile, (0, 1), np.nan), wanted)
    for weight in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="non-negative and finite"):
            medians(cohist.nanquantile, (1, 2), weight)
    with pytest.raises(ValueError, match="non-negative"):
        medians(cohist.nanquantile, (0, 1), -1)
    with pytest.raises(ValueError, match="all zero"):
        medians(cohist.quantile, 0, 0)
    with pytest.raises(ValueError, match="inverted_cdf"):
        cohist.quantile(place(values), 0.5, weights=place(weights))
    values[1] = np.nan
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        np.testing.assert_array_equal(medians(cohist.nanquantile), [wanted[0], np.nan])


@pytest.mark.parametrize("alpha", [0.0, 0.4, "dynamic"])
def test_every_split_gives_the_same(gpu, alpha):
    dice = np.random.default_rng(3)
    values, weights = dice.normal(size=(3, 300_000)), np.exp(dice.normal(0, 40, 300_000))
    options = {"weights": weights, **CDF}
    wanted = cohist.percentile(values, [0, 5, 50, 100], 1, alpha=1.0, **options)
    np.testing.assert_array_equal(
        cohist.percentile(values, [0, 5, 50, 100], 1, alpha=alpha, **options), wanted
    )


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
@pytest.mark.parametrize("axis", [None, 0, (1, 2)])
def test_datasets_and_dask_arrays(small_blocks, dtype, axis):
    zarr = pytest.importorskip("zarr")
    dice = np.random.default_rng(4)
    values = dice.gamma(2, 300, (4, 30, 20)).astype(dtype)
    if dtype != "u2":
        values[1:][dice.random((3, 30, 20)) < 0.1] = np.nan
    area = np.cos(np.linspace(-1.5, 1.5, 30))[:, None]
    options = {"weights": area, **CDF}
    weights = np.where(np.isnan(values), 0, area)
    wanted = np.percentile(np.nan_to_num(values), [3, 51, 97], axis, weights=weights, **CDF)
    stored = zarr.array(values, chunks=(3, 7, 20))
    np.testing.assert_array_equal(
        cohist.nanpercentile(stored, [3, 51, 97], axis, **options), wanted
    )
    options["weights"] = da.from_array(area, 11)
    lazy = cohist.dask.nanpercentile(
        da.from_array(values, (3, 16, 9)), [3, 51, 97], axis, **options
    )
    np.testing.assert_array_equal(lazy.compute(), wanted, strict=True)


def test_lazy_weights_may_have_only_the_axes_and_rows_may_be_in_empty_chunks():
    values, weights = np.arange(12.0).reshape(1, 3, 4), np.arange(12).reshape(4, 3)
    options = {"weights": weights, "keepdims": True, **CDF}
    lazy = cohist.dask.quantile(da.from_array(values, ((0, 1), 3, 4)), 0.5, (2, 1), **options)
    np.testing.assert_array_equal(
        lazy.compute(), np.quantile(values, 0.5, (2, 1), **options), strict=True
    )


def test_weights_that_change_between_passes_are_refused(small_blocks):
    values = da.from_array(np.random.default_rng(1).normal(size=100_000), 25_000)
    dice = itertools.count(1)
    weights = values.map_blocks(lambda block: np.full(len(block), next(dice)), dtype=int)
    with pytest.raises(RuntimeError, match="weights changed"):
        cohist.dask.quantile(values, 0.7, weights=weights, **CDF).compute()
    with pytest.raises(RuntimeError, match="weights changed"):
        cohist.dask.label_statistics(values > 0, values, weights=weights).compute()


def test_weights_are_matched_by_name():
    field = xarray.DataArray(np.arange(16.0).reshape(4, 4), dims=["lat", "lon"])
    area = xarray.DataArray([9, 1, 1, 1], dims="lat")
    with warnings.catch_warnings(action="error"):
        assert cohist.quantile(field, 0.5, weights=area, **CDF) == 2
        assert cohist.quantile(field, 0.5, "lat", weights=area, **CDF).tolist() == [0, 1, 2, 3]
