"""The four functions against NumPy's."""

import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import FLOATS, INTEGERS, arrays, assert_identical

import cohist

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ESTIMATORS = ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
bin_counts = st.integers(1, 40) | st.sampled_from([256, 1000])
ends = st.integers(-100, 100) | st.floats(-100, 100, width=32)
scalar_types = st.sampled_from([None, None, np.float16, np.float32, np.float64, np.int8, np.int64])
edge_lists = st.lists(ends, min_size=2, max_size=9).map(sorted)


@st.composite
def ranges(draw):
    kind = draw(scalar_types) or (lambda end: end)
    return tuple(map(kind, sorted([draw(ends), draw(ends)])))


def by_numpy(function, *arguments, **options):
    """Only where NumPy has an answer."""
    try:
        return function(*arguments, **options)
    except (ValueError, IndexError):
        assume(False)


@given(arrays(), bin_counts, st.none() | ranges(), st.booleans())
def test_a_number_of_bins(array, bins, limits, density):
    edges = by_numpy(np.histogram_bin_edges, array, bins, limits)
    # NumPy's own shortcut for even bins can contradict its edges.
    counts = np.histogram(array.astype(float), edges.astype(float))[0]
    if density:
        counts = counts / np.diff(edges).astype(float) / counts.sum()
    assert_identical(cohist.histogram(array, bins, limits, density), (counts, edges))


@given(arrays(), edge_lists, st.booleans())
def test_edges_that_may_repeat(array, edges, density):
    assert_identical(
        cohist.histogram(array, edges, density=density), np.histogram(array, edges, density=density)
    )


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS + ["?"])
@pytest.mark.parametrize("size", [1000, 1_100_000])
def test_large_arrays_and_their_strided_views(dtype, size):
    array = np.random.default_rng(1).normal(60, 15, size).clip(0, 127).astype(dtype)
    for view in array, array[::-3], array.reshape(-1, 100)[1:, 5:8]:
        assert_identical(cohist.histogram(view, 17), np.histogram(view, 17))


def test_sixteen_bits_find_their_range_in_one_pass():
    array = np.tile(np.arange(-300, 724, dtype=">i2"), 1 << 15)
    counts, edges = np.histogram(array[:1024], 7)
    engine = cohist.Engine()
    assert_identical(engine.histogram(array, 7), (counts << 15, edges))
    assert engine.report.samples("cpu") + engine.report.samples("gpu") == array.size


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("dtype", ["u1", "i8", "f4", "f8"])
def test_estimators(name, dtype):
    array = np.random.default_rng(2).normal(100, 20, (30, 20)).astype(dtype)
    for limits in None, (80, 110.5):
        assert_identical(cohist.histogram(array, name, limits), np.histogram(array, name, limits))
    holed = np.append(array.astype("f8"), [np.nan, np.inf])
    assert_identical(cohist.histogram(holed, name), np.histogram(holed[:-2], name))


@pytest.mark.parametrize("values", [[], [[1, 2], [3, 4.5]], (True, False), 7, range(9)])
def test_what_is_not_yet_an_array(values):
    assert_identical(cohist.histogram(values), np.histogram(values))


@pytest.mark.parametrize(
    "arguments",
    [
        (np.array([1, 2.5, 4], np.longdouble),),
        ([Fraction(1, 3), Fraction(2, 3)], [0, 0.5, 1]),
        ([1, 2, 3], np.array([0, 2, 4], np.longdouble)),
        ([1, 2, 3], 2, np.array([0, 4], np.longdouble)),
        ([1, 2, 3], [2]),
        ([1, 2, 3], 2, None, None, [1j, 2, 3]),
        (np.array(["2026-01-01", "2026-03-01"], "M8[D]"), np.array(["2026", "2027"], "M8[D]")),
    ],
)
def test_what_the_engine_cannot_hold_goes_to_numpy(arguments):
    assert_identical(cohist.histogram(*arguments), np.histogram(*arguments))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("histogram", ([1], 0)),
        ("histogram", ([1], -(2**70))),
        ("histogram", ([1], 2.5)),
        ("histogram", ([1], None)),
        ("histogram", ([1], "best")),
        ("histogram", ([1], [3, 2])),
        ("histogram", ([1], [[1, 2]])),
        ("histogram", ([1], 2, (3, 2))),
        ("histogram", ([1], 2, (0, np.inf))),
        ("histogram", ([1], 2, (np.float32("nan"), 1))),
        ("histogram", ([1], 2, (0, 1, 2))),
        ("histogram", ([1], 2, 5)),
        ("histogram", ([1], 2, ("a", "b"))),
        ("histogram", ([1], 2, None, None, [1, 2])),
        ("histogram", ([1], "auto", None, None, [1])),
        ("histogram", (["a"],)),
        ("bincount", ([-1],)),
        ("bincount", ([[1]],)),
        ("bincount", (3,)),
        ("bincount", (np.array([1.0]),)),
        ("bincount", ([1], [1, 2])),
        ("bincount", ([1], None, -1)),
        ("bincount", ([1], None, 1.5)),
        ("histogram2d", ([1], [1, 2])),
        ("histogram2d", ([1], [1], [2, 0])),
        ("histogramdd", (np.ones((3, 2)), [2, 2, 2])),
        ("histogramdd", (np.ones((3, 2)), 2, [(0, 1)])),
        ("histogramdd", (np.ones((3, 2)), 2.5)),
        ("histogramdd", (np.ones((3, 2, 2)),)),
        ("histogramdd", (np.ones((3, 2)), 2, None, None, [1, 2])),
    ],
)
def test_numpys_exceptions(name, arguments):
    with pytest.raises((TypeError, ValueError)) as wanted:
        getattr(np, name)(*arguments)
    with pytest.raises(TypeError if issubclass(wanted.type, TypeError) else ValueError):
        getattr(cohist, name)(*arguments)


def test_the_deliberate_differences():
    holed = np.array([np.nan, 1, 3, -np.inf], "f4")
    assert_identical(cohist.histogram(holed, 2), np.histogram(holed[1:3], 2))

    counts, edges = cohist.histogram(np.array([1, 1.001], "f2"), 100)
    assert (edges.dtype, counts[0], counts[-1]) == (np.float64, 1, 1)

    for dtype, base in ("i8", -(2**62)), ("u8", 2**64 - 5):
        counts, edges = cohist.histogram(np.array([base, base + 1, base + 3, base + 4], dtype), 2)
        assert_identical(
            (counts, edges), (np.array([2, 2]), np.array([base, base + 2, base + 4], dtype))
        )
    assert cohist.histogram([2**62, 2**62 + 1], [0, 2**62 + 1, 2**63 - 1])[0].tolist() == [1, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: cohist.histogram([1], 2**27 + 1),
        lambda: cohist.histogram([1], 2**80),
        lambda: cohist.bincount([2**40]),
        lambda: cohist.histogram2d([1], [1], 20_000),
        lambda: cohist.histogram(np.broadcast_to(1, (2**20, 2**20)), 256, axis=1),
    ],
)
def test_too_many_bins_are_refused_at_once(call):
    with pytest.raises(ValueError, match=r"2\^27"):
        call()


def test_no_layout_is_copied(tmp_path):
    mapped = np.memmap(tmp_path / "data", ">f4", "w+", shape=(2000, 1000))
    mapped[...] = np.arange(1000)
    masked = np.ma.masked_greater(mapped, 900)
    for view in mapped, mapped.T, mapped[::2, 5:900], masked:
        tracemalloc.start()
        got = cohist.histogram(view, 9)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100_000
        assert_identical(got, np.histogram(np.ma.compressed(view), 9))


class Foreign:
    def __init__(self, array, device=(1, 0)):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: device


def test_any_dlpack_producer_on_the_host():
    array = np.arange(600, dtype="f4").reshape(20, 30)[::2, 3:]
    assert_identical(cohist.histogram(Foreign(array), "auto"), np.histogram(array, "auto"))
    with pytest.raises(TypeError, match="device type 10"):
        cohist.histogram(Foreign(array, (10, 0)))


def test_bfloat16_has_the_edges_of_float32():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    for size in 100, 100_000:
        array = np.random.default_rng(3).normal(size=size).astype(ml_dtypes.bfloat16)
        assert_identical(cohist.histogram(array, 30), np.histogram(array.astype("f4"), 30))


@given(arrays(st.integers(0, 50), INTEGERS, lambda _: st.integers(0, 127)), st.integers(0, 200))
def test_bincount(array, minlength):
    wanted = np.bincount(array.astype("i8"), minlength=minlength)
    assert_identical(cohist.bincount(array, minlength=minlength), wanted)


def test_bincount_of_lists_and_of_many_bytes():
    many = np.random.default_rng(4).integers(0, 200, 1 << 21, "u1")
    for values in [], [True, True], [3, 1, 3], many:
        with warnings.catch_warnings(action="error"):
            assert_identical(cohist.bincount(values), np.bincount(values))
    with pytest.raises(ValueError, match="negative"):
        cohist.bincount(many.view("i1"))


@st.composite
def joint_problems(draw):
    rank, size = draw(st.integers(1, 3)), draw(st.integers(0, 30))
    sample = draw(arrays((size, rank)) | st.lists(arrays(size), min_size=rank, max_size=rank))
    each = st.lists(st.integers(1, 7) | edge_lists, min_size=rank, max_size=rank)
    limits = st.lists(st.none() | ranges(), min_size=rank, max_size=rank)
    return sample, draw(st.integers(1, 7) | each), draw(st.none() | limits), draw(st.booleans())


@given(joint_problems())
def test_histogramdd_and_histogram2d(problem):
    sample, bins, *rest = problem
    wanted = by_numpy(np.histogramdd, *problem)
    for own, edges in zip(bins if isinstance(bins, list) else [bins] * 3, wanted[1], strict=False):
        assume(isinstance(own, list) or np.all(edges[1:] > edges[:-1]))
    assert_identical(cohist.histogramdd(*problem), wanted)
    if isinstance(sample, list) and len(sample) == 2:
        assert_identical(cohist.histogram2d(*sample, bins, *rest), (wanted[0], *wanted[1]))


def test_the_other_forms_of_joint_arguments():
    x, y = [1, 2, 3, 4], [4.0, 1, 1, 2]
    assert_identical(cohist.histogram2d(x, y, [0, 2, 5]), np.histogram2d(x, y, [0, 2, 5]))
    for sample in x, np.array(x), [], [x, np.array(y, np.longdouble)]:
        assert_identical(cohist.histogramdd(sample, 3), np.histogramdd(sample, 3))
