"""Quantiles, the estimators that use them, and the bounds that a histogram gives."""

import pickle
import warnings

import h5py
import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from strategies import FLOATS, INTEGERS, arrays

import cohist
from cohist._selection import METHODS

GENERATOR = np.random.default_rng(3)
ESTIMATORS = "auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    np.testing.assert_array_equal(got, wanted, strict=True)


def elements(dtype):
    """All but signed integers that are so far apart that NumPy's difference wraps."""
    if dtype.kind == "f":
        return st.floats(width=8 * dtype.itemsize) | st.integers(-9, 9).map(float)
    limits = np.iinfo(dtype)
    reach = 2 if dtype.kind == "i" else 1
    return st.integers(limits.min // reach, limits.max // reach) | st.integers(0, 9)


samples = arrays(npst.array_shapes(min_dims=0, max_dims=3, max_side=9), values=elements)
fractions = st.floats(0, 1) | st.sampled_from([0.25, 0.5, 1 / 3, 0.1, 0.9])
quantiles = st.one_of(
    fractions,
    st.sampled_from([0, 1, [0, 1]]),
    st.lists(fractions, min_size=1, max_size=4),
    st.builds(np.array, st.lists(fractions, min_size=1, max_size=4), st.sampled_from(FLOATS)),
    st.just(np.array([[0.1, 0.2], [0.9, 0.5]])),
)


def assert_numpys_if_finite(got, wanted, array):
    """NumPy makes NaN beside an infinity, and its arithmetic may overflow."""
    is_tame = array.dtype.kind != "f" or not np.any(abs(array) > np.finfo(array.dtype).max / 4)
    assert_same(got, wanted if is_tame else np.where(np.isfinite(wanted), wanted, got)[()])


@st.composite
def reductions(draw):
    array = draw(samples)
    axis = draw(st.none() | npst.valid_tuple_axes(array.ndim, min_size=min(array.ndim, 1)))
    return array, {"axis": axis or None, "keepdims": array.ndim > 0 and draw(st.booleans())}


@given(reductions(), quantiles, st.sampled_from(METHODS), st.booleans())
def test_quantiles_are_numpys_bit_for_bit(reduction, q, method, in_percent):
    array, options = reduction
    name = "percentile" if in_percent else "quantile"
    q = (q * 100 if np.isscalar(q) else np.multiply(q, 100)) if in_percent else q
    native = array.astype(array.dtype.newbyteorder("="))
    before = array.copy()
    got = getattr(cohist, name)(array, q, method=method, **options)
    assert_numpys_if_finite(got, getattr(np, name)(native, q, method=method, **options), native)
    np.testing.assert_array_equal(array, before)
    got = getattr(cohist, "nan" + name)(array, q, method=method, **options)
    assume(not np.isnan(array).all(options["axis"]).any())  # where NumPy's type is the first row's
    # One q at a time, since some NumPy versions misplace the dimensions of a 2-D q with two axes.
    each = [q] if np.ndim(q) < 2 else q
    wanted = [getattr(np, "nan" + name)(native, one, method=method, **options) for one in each]
    assert_numpys_if_finite(got, wanted[0] if np.ndim(q) < 2 else np.stack(wanted), native)


@given(reductions())
def test_medians_are_numpys(reduction):
    array, options = reduction
    native = array.astype(array.dtype.newbyteorder("="))
    assume(array.ndim > 0)
    for threads in None, 1:
        got = cohist.median(array, **options, threads=threads)
        assert_numpys_if_finite(got, np.median(native, **options), native)
    tame = np.clip(native, -1000, 1000).round() if array.dtype.kind == "f" else native
    assert_same(cohist.nanmedian(tame, **options), np.nanmedian(tame, **options))


@pytest.mark.parametrize("dtype", FLOATS)
@given(st.data(), st.sampled_from(METHODS), fractions)
def test_a_quantile_lies_between_its_neighbours_whatever_their_size(dtype, data, method, q):
    most = float(np.finfo(dtype).max)
    ends = st.sampled_from([-np.inf, -most, -most / 2, -1, 0, 1e-7, most / 2, most, np.inf])
    pair = np.array(sorted([data.draw(ends), data.draw(ends)]), dtype)
    assume(np.isfinite(pair).any() or pair[0] == pair[1])
    low, high = map(float, pair)
    assert low <= float(cohist.quantile(pair, q, method=method)) <= high
    middle = low if low == high else low / 2 + high / 2
    for found in cohist.quantile(pair, 0.5), cohist.median(pair), cohist.median([pair], 1)[0]:
        assert float(found) == pytest.approx(middle, rel=2e-3, abs=1e-7)
    assert cohist.label_statistics([0, 0], pair, median=True).median[0] == cohist.median(pair)
    assert cohist.quantile(pair, [0.0, 1.0]).tolist() == [low, high]


@pytest.mark.parametrize("size", [3001, 70_001])
def test_a_narrow_q_does_not_round_the_rank(size):
    assert cohist.quantile(np.arange(size), np.float16(0.75)) == (size - 1) * 0.75


DISTRIBUTIONS = {
    "normal": lambda size: GENERATOR.normal(60, 15, size),
    "constant": lambda size: np.full(size, 7),
    "two values": lambda size: GENERATOR.integers(0, 2, size) * 50,
    "sorted": lambda size: np.linspace(0, 100, size),
    "periodic": lambda size: np.arange(size) % 97,
    "spiked": lambda size: GENERATOR.random(size) * 100 * (GENERATOR.random(size) < 0.05),
    "heavy tails": lambda size: np.minimum(GENERATOR.pareto(0.7, size), 120),
}


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_large_arrays_of_awkward_distributions(dtype):
    for draw in DISTRIBUTIONS.values():
        array = draw(300_000).astype(dtype)
        for q in [0, 0.1, 50, 99.9, 100], np.linspace(0.5, 99.5, 41):
            assert_same(cohist.percentile(array, q), np.percentile(array, q))
        assert_same(cohist.median(array[::-2]), np.median(array[::-2]))
        for shape, axis in ((3, -1), 1), ((-1, 3), 0), ((-1, 30), 1), ((30, -1), 0):
            rows = array.reshape(shape)
            assert_same(cohist.quantile(rows, [0.3], axis), np.quantile(rows, [0.3], axis))


@pytest.mark.parametrize("shape", [(5, 9), (3, 90_000)])
def test_masks_and_nans(shape):
    array = GENERATOR.normal(size=shape)
    mask = GENERATOR.random(shape) < 0.7
    mask[1] = False
    gapped = np.where(mask, array, np.nan)
    for axis in None, 1:
        wanted = np.nanquantile(gapped, [0.2, 0.5], axis)
        assert_same(cohist.quantile(array, [0.2, 0.5], axis, mask=mask), wanted)
        assert_same(cohist.quantile(np.ma.MaskedArray(array, ~mask), [0.2, 0.5], axis), wanted)
        assert_same(cohist.nanquantile(gapped, [0.2, 0.5], axis), wanted)
        assert_same(cohist.median(gapped, axis), np.median(gapped, axis))
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        cohist.nanmedian(gapped, 1)
    with pytest.raises(ValueError, match="no values"):
        cohist.quantile(np.ones(shape, int), 0.5, 1, method="lower", mask=mask)


def test_where_numpy_overflows_the_answer_is_right():
    assert cohist.percentile(np.array([-100, 100], "i1"), [25, 50]).tolist() == [-50, 0]
    assert cohist.percentile(np.arange(70_000, dtype="f4").clip(0, 9).astype("f2"), 100) == 9


def test_other_types_and_what_goes_to_numpy():
    array = GENERATOR.normal(size=(4, 50))
    short = array.astype(ml_dtypes.bfloat16)
    assert_same(cohist.quantile(short, 0.3), np.quantile(short.astype("f4"), 0.3))
    assert cohist.median(array > 0.5) == 0
    options = {"weights": np.arange(50), "method": "inverted_cdf", "axis": 1}
    assert_same(cohist.quantile(array, 0.3, **options), np.quantile(array, 0.3, **options))
    assert_same(
        cohist.median(array.astype("g"), mask=array > 0), np.median(array[array > 0].astype("g"))
    )
    assert_same(cohist.nanmedian([]), np.nanmedian([]))
    out = np.zeros(4, "f4")
    assert cohist.median(array, 1, out) is out
    assert_same(out, np.median(array, 1).astype("f4"))
    for wrong in {"q": 1.5}, {"q": [np.nan]}, {"q": 0.5, "method": "best"}, {"q": 0.5, "axis": 2}:
        with pytest.raises(ValueError):
            cohist.quantile(array, **wrong)


def test_little_memory_is_taken_at_any_size(run_python):
    program = """
        import resource, numpy as np, cohist
        a = np.random.default_rng(1).random(1 << 26, "f4")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        cohist.percentile(a, [1, 50, 99]), cohist.median(a[::2])
        cohist.median(a.reshape(64, -1), 0)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 64 << 10)
    """
    assert run_python(program) == "True"


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_datasets_and_streams(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr("cohist._blocks.BLOCK_BYTES", 1 << 17)
    array = GENERATOR.normal(1e4, 300, (6, 200, 150)).astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, chunks in ("frames", (1, 200, 150)), ("cubes", (3, 32, 32)):
            dataset = file.create_dataset(name, data=array, chunks=chunks, compression=1)
            for axis in None, 0, (1, 2), (0, 1):
                got = cohist.percentile(dataset, [1, 50], axis, keepdims=True)
                assert_same(got, np.percentile(array, [1, 50], axis, keepdims=True))
        np.testing.assert_equal(cohist.histogram(dataset, "auto"), np.histogram(array, "auto"))
    table = pa.table({"x": pa.chunked_array(array.reshape(6, -1))})
    assert_same(cohist.median(table.to_reader()), np.median(array))
    np.testing.assert_equal(cohist.histogram(table.to_reader(), "fd"), np.histogram(array, "fd"))
    for axis in 0, 1:
        assert_same(cohist.median(table, axis), np.median(array.reshape(-1, 1), axis))


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_estimators_give_numpys_bins(name, dtype):
    for draw in DISTRIBUTIONS.values():
        for size in 1, 3, 100, 2000 if name == "stone" else 100_000:
            array = draw(size).astype(dtype)
            for limits in None, (20, 80.5):
                np.testing.assert_equal(
                    cohist.histogram(array, name, limits), np.histogram(array, name, limits)
                )


def test_estimators_on_data_that_numpy_fails_on():
    narrow = (1 + GENERATOR.integers(0, 3, 10_000) * 2.0**-23).astype("f4")
    assert cohist.histogram(narrow, "sqrt")[0].shape == (100,)
    clean = GENERATOR.normal(size=999)
    np.testing.assert_equal(
        cohist.histogram(np.r_[clean, np.nan, np.inf], "auto"), np.histogram(clean, "auto")
    )
    with pytest.raises(ValueError, match=r"2\^27"):
        cohist.histogram(np.r_[clean, 1e9], "fd")


def test_a_floating_axis_bounds_every_quantile_closely(tmp_path):
    values = GENERATOR.choice([-1, 1], 5000) * 10 ** GENERATOR.uniform(-300, 300, 5000)
    values[:2] = np.finfo(float).min, np.finfo(float).max
    parts = [cohist.Histogram(cohist.Axis.floating(bits=3)).fill(v) for v in values.reshape(2, -1)]
    sum(parts).save(tmp_path / "a.json")
    histogram = pickle.loads(pickle.dumps(cohist.Histogram.load(tmp_path / "a.json")))
    assert histogram == parts[0].fill(values[2500:])
    assert histogram.values().sum() == 5000
    q = np.arange(5000)[::125] / 4999
    low, high = histogram.quantile_bounds(q)
    wanted = np.quantile(values, q)
    assert np.all((low <= wanted) & (wanted <= high))
    edges = cohist.Axis.floating().edges
    normal = edges[edges >= np.finfo(float).tiny]
    assert np.max(np.diff(normal) / normal[:-1]) == 2**-7


@pytest.mark.parametrize(("dtype", "bits"), [(ml_dtypes.bfloat16, 7), (np.float16, 10)])
def test_a_floating_axis_has_a_bin_for_each_short_float(dtype, bits):
    values = np.arange(1 << 16, dtype="u2").view(dtype)
    with warnings.catch_warnings(action="ignore"):
        finite = np.unique(values[np.isfinite(values)].astype(float))
    counts, edges = cohist.histogram(values, cohist.Axis.floating(bits, dtype="f4"))
    np.testing.assert_array_equal(edges[:-1][counts > 0], finite)


def test_quantile_bounds_of_any_histogram():
    histogram = cohist.Histogram(4, (0, 4)).fill([-1, 0.5, 0.5, 2.5, 9, np.nan])
    assert histogram.quantile_bounds(0.5) == (0, 1)
    assert histogram.quantile_bounds(0.6) == (0, 3)
    np.testing.assert_equal(histogram.quantile_bounds([0, 1]), ([-np.inf, 4], [0, np.inf]))
    rows = cohist.Histogram(4, (0, 4), batch=2)
    np.testing.assert_equal(rows.quantile_bounds(0.5), ([np.nan] * 2, [np.nan] * 2))
    rows.fill([[0, 3], [0, 3]], weights=[[0.75, 0.25], [0.25, 0.75]])
    np.testing.assert_equal(rows.quantile_bounds(0.5), ([0, 3], [1, 4]))
    for wrong in histogram.fill([1], weights=[-9]), cohist.Histogram([2, 2], [(0, 1)] * 2):
        with pytest.raises(ValueError, match="a quantile needs"):
            wrong.quantile_bounds(0.5)
