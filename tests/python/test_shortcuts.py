"""The quick ways for small and awkward calls give what the usual way does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import INTEGERS, arrays, assert_identical

import cohist

GENERATOR = np.random.default_rng(6)
ENGINE = cohist.Engine(chunk_bytes=4096)  # a named chunk rules out every shortcut


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (ValueError, OverflowError) as error:
        return np.array(str(error))


@pytest.mark.parametrize("axis", [None, -1, 0, 1])
@pytest.mark.parametrize("longest", [(1100,), (4, 30)])
@given(st.data(), st.integers(0, 200))
def test_a_small_bincount_is_the_engines(longest, axis, data, minlength):
    def labels(dtype):
        return (
            st.integers(0, 120)
            | st.just(np.iinfo(dtype).min)
            | st.just(np.iinfo(dtype).max >> 7 | 1)
        )

    def amounts(dtype):
        if dtype.kind == "f":
            return st.integers(-99, 99).map(lambda quarters: quarters / 4)
        return st.integers(np.iinfo(dtype).min, np.iinfo(dtype).max)

    shape = tuple(data.draw(st.integers(0, most)) for most in longest)
    x = data.draw(arrays(shape, INTEGERS[:4] + ["i8"], labels))
    weights = data.draw(st.none() | arrays(shape, values=amounts))
    wanted = outcome(ENGINE.bincount, x, weights, minlength, axis=axis)
    for count in cohist.bincount, cohist.Engine().bincount:
        assert_identical(outcome(count, x, weights, minlength, axis=axis), wanted)


def test_a_long_bincount_with_a_bin_for_each_value():
    x = GENERATOR.permutation(200_000)
    assert_identical(cohist.bincount(x, x / 4), np.bincount(x, x / 4))
    x[12_345] = -1
    with pytest.raises(ValueError, match="negative"):
        cohist.bincount(x)


@pytest.mark.parametrize("dtype", ["i2", "i8", "u8", "f2", ">f4", "f8"])
def test_few_samples_in_many_bins_on_and_beside_the_edges(dtype):
    lo = 2**60 if dtype[1] == "8" and dtype[0] != "f" else -30
    for bins in (
        9001,
        np.sort(lo + GENERATOR.integers(0, 999, 9001)),
        cohist.Axis.integer(9001, lo, lo + 777),
    ):
        edges = ENGINE.histogram(np.zeros(0, dtype), bins, (lo, lo + 777))[1]
        chosen = np.r_[edges[0], edges[-1], GENERATOR.choice(edges, 99)].astype(dtype)
        if chosen.dtype.kind == "f":
            x = np.concatenate(
                [chosen, np.nextafter(chosen, np.inf), np.nextafter(chosen, -np.inf), [np.nan]],
                dtype=dtype,
            )
        else:
            x = np.concatenate([chosen, chosen + 1, chosen - 1])
        for options in {}, {"weights": np.arange(x.size), "mask": np.arange(x.size) % 3}:
            assert_identical(
                cohist.Engine().histogram(x, bins, (lo, lo + 777), **options),
                ENGINE.histogram(x, bins, (lo, lo + 777), **options),
            )


@pytest.mark.parametrize(
    ("lo", "hi"), [(2**60, 2**60 + 10**12), (-(2**63), 2**63 - 1), (5, 2**64 - 1)]
)
def test_large_integer_edges(lo, hi):
    edges = cohist.histogram(np.array([lo, hi], "i8" if hi < 2**63 else "u8"), 997)[1]
    assert edges.tolist() == [lo - (lo - hi) * index // 997 for index in range(998)]


@pytest.mark.parametrize("dtype", ["u2", "i2", "u4"])
def test_narrow_counters_wrap_into_wide_ones(dtype):
    x = np.r_[GENERATOR.integers(0, 9, 90_000), GENERATOR.integers(0, 30_000, 300_000), [7] * 9000]
    x = GENERATOR.permuted(np.r_[x, [5] * 100_000]) if dtype == "u4" else x
    for limits in (0, 30_000), (3, 20_003), (0, 4000):
        bins = limits[1] - limits[0]
        got = cohist.histogram(x.astype(dtype), bins, limits, threads=1)
        assert_identical(got, np.histogram(x.astype(dtype), bins, limits))


def test_out_on_the_host():
    rows = GENERATOR.random((5, 40))
    out = np.full((8, 5), 9).T
    counts, edges = cohist.histogram(rows, 8, axis=1, out=out)
    assert counts is out
    assert_identical((out, edges), cohist.histogram(rows, 8, axis=1))
    for wrong, error in (
        ({"out": out[1:]}, ValueError),
        ({"out": out.astype("i4")}, TypeError),
        ({"out": out.tolist()}, TypeError),
        ({"out": out, "density": True}, ValueError),
    ):
        with pytest.raises(error, match="out"):
            cohist.histogram(rows, 8, axis=1, **wrong)


@given(st.data(), st.integers(0, 300), st.integers(0, 70), st.integers(-9, 9), st.floats(-9, 300))
def test_the_plain_call_is_the_general_one(data, size, bins, lo, hi):
    values = data.draw(arrays(size))
    plain, general = (
        outcome(cohist.histogram, values, bins, ends) for ends in ((lo, hi), [lo, hi])
    )
    assert_identical(plain, general)
