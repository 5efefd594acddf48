"""Float sums are the exact ones, rounded once, however the work is cut."""

import dataclasses
import json
import math
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from strategies import FLOATS, INTEGERS, arrays

import cohist

LARGEST = float(np.finfo("f8").max)
HARD = [
    [1e300, 1.0, -1e300],
    [1.0, 2**-53],
    [1.0, 2**-53, 5e-324],
    [1 + 2**-52, 2**-53],
    [1 + 2**-52, 2**-53, -5e-324],
    [LARGEST, LARGEST, -LARGEST],
    [LARGEST, 2.0**970],
    [LARGEST, 2.0**970, -5e-324],
    [-LARGEST, -LARGEST, -np.inf],
    [np.inf, -np.inf, 1.0],
    [5e-324] * 3,
    [0.1] * 10,
]


def rounded(fraction):
    try:
        return float(fraction)
    except OverflowError:
        return math.inf if fraction > 0 else -math.inf


def exact_sum(values, power=1):
    values = [float(value) for value in values]
    if specials := [value**power for value in values if not math.isfinite(value)]:
        return sum(specials)
    return rounded(sum(Fraction(value) ** power for value in values))


def any_float(dtype):
    return st.floats(width=8 * dtype.itemsize) | st.sampled_from([1.0, -1.0, 0.5])


def awkward(size, dtype, decades, seed=0):
    generator = np.random.default_rng(seed)
    sizes = 10.0 ** generator.uniform(-decades / 2, decades / 2, size)
    return (generator.normal(size=size) * sizes).astype(dtype)


def sums_by_each_call(labels, weights, length):
    histogram = cohist.Histogram(cohist.Axis.integer(length, 0, length))
    histogram.fill(labels, weights=weights)
    yield histogram.values()
    yield cohist.bincount(labels, weights, length)
    yield cohist.bincount(labels, weights, length, threads=2)
    yield cohist.histogram(labels, length, (0, length), weights=weights)[0]
    yield cohist.binned_statistic(labels, weights, "sum", length, (0, length)).statistic


@given(arrays(st.integers(1, 40), FLOATS, any_float), st.booleans())
def test_sums_are_rounded_once(weights, is_sparse):
    length = 5000 if is_sparse else 3
    labels = np.arange(len(weights)) % 3
    wanted = np.zeros(length)
    wanted[:3] = [exact_sum(weights[labels == label]) for label in range(3)]
    for found in sums_by_each_call(labels, weights, length):
        with np.errstate(over="ignore"):
            np.testing.assert_array_equal(found, wanted.astype(found.dtype))


@pytest.mark.parametrize("zeros", [0, 200_000])
@pytest.mark.parametrize("hard", HARD, ids=str)
def test_ties_cancellation_and_overflow(hard, zeros):
    weights = np.r_[np.zeros(zeros), hard, 7.0]
    labels = (weights == 7).astype("u1")
    for found in sums_by_each_call(labels, weights, 2):
        np.testing.assert_array_equal(found, [exact_sum(hard), 7])


@given(arrays(st.integers(1, 20), FLOATS, any_float))
def test_squares_are_rounded_once(weights):
    histogram = cohist.Histogram(cohist.Axis.integer(1, 0, 1))
    histogram.fill(np.zeros(len(weights), "u1"), weights=weights)
    np.testing.assert_array_equal(histogram.variances(), [exact_sum(weights, 2)])


@given(arrays(st.integers(1, 30), FLOATS + INTEGERS))
@example(np.array([1.7e308, 1.7e308, 1.6e308]))
@example(np.array([3e-320, 1e-320]))
@example(np.array([2**62 + 1, 2**62 + 3, 2**62 + 5]))
def test_means_and_deviations_are_within_a_last_bit(values):
    found = cohist.label_statistics(np.zeros(len(values), "u1"), values)
    exact = [Fraction(value) for value in values.tolist()]
    mean = sum(exact) / len(exact)
    variance = sum((value - mean) ** 2 for value in exact) / len(exact)
    assert abs(Fraction(found.mean[0]) - mean) <= Fraction(math.ulp(found.mean[0])) * 51 / 100
    deviation, step = Fraction(found.std[0]), Fraction(math.ulp(found.std[0]))
    assert max(deviation - step, 0) ** 2 <= variance <= (deviation + step) ** 2


@pytest.mark.parametrize("length", [7, 1024, 400_000])
@pytest.mark.parametrize(("dtype", "decades"), [("f4", 1), ("f4", 60), ("f8", 1), ("f8", 600)])
def test_no_order_or_cut_changes_a_bit(dtype, decades, length):
    weights = awkward(300_000, dtype, decades)
    labels = np.random.default_rng(1).integers(0, length, len(weights))
    first = cohist.bincount(labels, weights, length)
    for label in labels[:5]:
        assert first[label] == math.fsum(weights[labels == label].tolist())
    statistics = dataclasses.astuple(cohist.label_statistics(labels, weights))

    order = np.argsort(weights)
    cuts = [1, 10, 5000, 170_000]
    for own_labels, own, options in [
        (labels, weights, {"threads": 1}),
        (labels, weights, {"threads": 5}),
        (labels[order], weights[order], {"threads": 3}),
        (labels[::-1], weights[::-1], {}),
        (pa.chunked_array(np.split(labels, cuts)), pa.chunked_array(np.split(weights, cuts)), {}),
    ]:
        assert cohist.bincount(own_labels, own, length, **options).tobytes() == first.tobytes()
        again = cohist.label_statistics(own_labels, own, **options)
        np.testing.assert_equal(dataclasses.astuple(again), statistics)


@pytest.mark.parametrize("chunk", [1000, 7777])
def test_dask_rounds_once(chunk):
    array = pytest.importorskip("dask.array")
    import cohist.dask

    weights = awkward(20_000, "f8", 100)
    x = np.random.default_rng(2).random(len(weights))
    lazy = cohist.dask.histogram(
        array.from_array(x, chunk), 9, (0, 1), weights=array.from_array(weights, chunk)
    )
    wanted = cohist.histogram(x, 9, (0, 1), weights=weights)
    np.testing.assert_array_equal(lazy[0].compute(), wanted[0])


def test_fills_add_their_rounded_sums_in_order():
    histogram = cohist.Histogram(cohist.Axis.integer(1, 0, 1))
    for weights in [1e20, 1.0], [-1e20]:
        histogram.fill([0] * len(weights), weights=weights)
    assert histogram.values().tolist() == [0]


def test_the_command_prints_the_same_for_any_threads(command, tmp_path):
    values = awkward(3_000_000, "f8", 30)
    np.save(tmp_path / "values.npy", values)
    printed = {
        command("stats", "values.npy", "--format", "json", "--threads", threads)
        for threads in (1, 2, 7)
    }
    [summary] = map(json.loads, printed)
    assert summary["mean"] == pytest.approx(math.fsum(values) / len(values), 3e-16)
