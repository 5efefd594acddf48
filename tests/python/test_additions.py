"""Weights, masks and axis=."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import arrays, assert_identical

import cohist

EDGES = [-5, 0, 1, 4, 9]


@given(st.data())
def test_weights_masks_and_axis_together(data):
    array = data.draw(arrays())
    weights = data.draw(st.none() | arrays(array.shape, values=lambda _: st.integers(0, 99)))
    mask = data.draw(st.none() | arrays(array.shape[1:], ["u1", "i4"], lambda _: st.integers(0, 2)))
    axis = tuple(index for index in range(array.ndim) if data.draw(st.booleans()))
    got, _ = cohist.histogram(array, EDGES, weights=weights, mask=mask, axis=axis)

    plain = np.ones(array.shape, int) if weights is None else weights
    wide = {"f": "f8", "u": "u8" if plain.itemsize == 8 else "i8", "i": "i8"}[plain.dtype.kind]
    plain = plain.astype(wide) * (True if mask is None else mask != 0)
    last = tuple(range(-len(axis), 0))
    rows, plain = np.moveaxis(array, axis, last), np.moveaxis(plain, axis, last)
    wanted = np.zeros((*rows.shape[: rows.ndim - len(axis)], 4), wide)
    for row in np.ndindex(wanted.shape[:-1]):
        wanted[row] = np.histogram(rows[row], EDGES, weights=plain[row])[0]
    assert_identical(got, wanted)


def test_integer_weights_are_exact():
    ones = np.ones(300, "u1")
    assert_identical(cohist.histogram(ones, 1, weights=ones)[0], np.array([300]))
    large = [2**62, 1, 2**62, -(2**62)]
    assert cohist.bincount([0] * 4, large).tolist() == [2**62 + 1]
    assert cohist.histogram2d([0] * 4, [0] * 4, 1, weights=large)[0].tolist() == [[2**62 + 1]]
    assert cohist.bincount([0, 0], np.array([2**63, 5], "u8")).tolist() == [2**63 + 5]
    with pytest.raises(OverflowError, match="64-bit"):
        cohist.bincount([0] * 3, large[:3])


@pytest.mark.parametrize("first", [1e20, np.nan, np.inf])
def test_one_huge_or_nan_weight_touches_only_its_own_bin(first):
    for bins in 3, [0, 1, 2, 3]:
        got, _ = cohist.histogram([0, 1, 2], bins, weights=[first, 1, 1])
        assert_identical(got, np.array([first, 1, 1]))


def test_float_sums_keep_to_the_documented_bound():
    weights = np.random.default_rng(1).normal(size=1 << 20).astype("f4")
    [got] = cohist.bincount(np.zeros(weights.size, "u1"), weights, threads=3)
    exact = math.fsum(weights.tolist())
    assert abs(got - exact) <= weights.size * 2.0**-53 * np.abs(weights).sum(dtype=float)


def test_masked_arrays_leave_their_masked_elements_out_of_the_range_too():
    x = np.ma.array([1.0, 2, 1e9, 4, 5], mask=[0, 0, 1, 0, 0])
    weights = np.ma.array([1.0, 2, 3, 4, np.nan], mask=[0, 0, 0, 0, 1])
    assert_identical(cohist.histogram(x, "sqrt"), np.histogram(x.compressed(), "sqrt"))
    left = [1.0, 2, 4]
    assert_identical(cohist.histogram(x, weights=weights), np.histogram(left, weights=left))
    assert_identical(cohist.histogram2d(x, weights), np.histogram2d(left, left))
    assert_identical(cohist.histogramdd(np.ma.stack([x, weights], 1)), np.histogramdd([left] * 2))
    wide = x.astype(np.longdouble)
    assert_identical(cohist.histogram(wide, mask=x.data < 5), np.histogram(wide.data[[0, 1, 3]]))


def test_an_unaligned_region_of_an_image():
    region = np.arange(256, dtype="u1").reshape(16, 16)[1:4, 5:8]
    assert_identical(cohist.histogram(region, 256, (0, 256)), np.histogram(region, 256, (0, 256)))


@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 400_000), 1), ((100_000, 7), -1), ((4, 300, 200, 3), (1, 2))]
)
def test_few_huge_rows_and_many_short_ones(shape, axis):
    array = np.random.default_rng(2).integers(0, 12, shape, "u2")
    wanted = np.stack([(array == value).sum(axis) for value in range(12)], -1)
    assert_identical(cohist.bincount(array, axis=axis, threads=3), wanted)
    assert_identical(cohist.histogram(array, 12, axis=axis)[0], wanted)


def test_each_row_of_a_joint_batch_has_its_own_density():
    points = np.random.default_rng(3).random((3, 50, 2))
    got, edges = cohist.histogramdd(points, (2, 3), density=True, axis=1)
    for row in range(3):
        assert_identical(got[row], np.histogramdd(points[row], edges, density=True)[0])


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"weights": np.ones(6)}, ValueError, r"weights of the shape \(6,\) cannot be broad"),
        ({"mask": np.ones(2, bool)}, ValueError, r"\(2,\) cannot be broadcast to the data's"),
        ({"axis": 2}, np.exceptions.AxisError, "out of bounds"),
        ({"axis": (0, 0)}, ValueError, "repeated"),
        ({"axis": 0, "weights": np.ones((2, 3), complex)}, TypeError, "complex128"),
    ],
)
def test_what_does_not_fit_is_refused(options, kind, cause):
    with pytest.raises(kind, match=cause):
        cohist.histogram(np.ones((2, 3)), **options)
