import os
import signal
import time

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from strategies import assert_identical

import cohist
import cohist.dask

GENERATOR = np.random.default_rng(1)
X, Y = GENERATOR.normal(size=(2, 12, 40, 30)).astype("f4")
X[3, 3, 3] = np.nan
WEIGHTS = GENERATOR.integers(-9, 99, X.shape)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as connected:
        yield connected


def cut(array, chunks=(5, 16, 30)):
    return da.from_array(array, chunks)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 7, "range": (-1, 1), "density": True},
        {"bins": [-1, 0, 0, 2], "weights": WEIGHTS},
        {"weights": WEIGHTS / 4, "mask": Y[0] > 0},
        {"axis": (1, 2), "density": True},
        {"axis": 0, "weights": WEIGHTS, "bins": 3},
    ],
)
def test_the_answer_is_that_of_the_whole_array(client, options):
    lazy = {name: cut(value, 9) if name == "weights" else value for name, value in options.items()}
    got = cohist.dask.histogram(cut(X), **lazy)
    assert_identical(dask.compute(*got), cohist.histogram(X, **options))
    automatic = {"range": None}
    got = cohist.dask.histogram2d(cut(X), cut(Y, 7), **lazy | automatic)
    assert_identical(dask.compute(*got), cohist.histogram2d(X, Y, **options | automatic))


def test_points_masked_arrays_and_chunks_of_unknown_size(client):
    points = Y.reshape(-1, 3)
    assert_identical(
        dask.compute(*cohist.dask.histogramdd(cut(points, 999), 4)), np.histogramdd(points, 4)
    )
    for positive in da.ma.masked_less_equal(cut(Y), 0), cut(Y)[cut(Y) > 0]:
        assert_identical(dask.compute(*cohist.dask.histogram(positive)), np.histogram(Y[Y > 0]))


def test_a_histogram_is_filled_with_tallies_and_variances(client):
    start = cohist.Histogram(5, (-1, 1), batch=12).fill(Y)
    lazy = cohist.dask.fill(start, cut(X), weights=cut(WEIGHTS / 4))
    assert lazy.compute() == start.fill(X, weights=WEIGHTS / 4)


def test_nothing_is_read_until_it_is_computed(client):
    def refuse(block):
        raise RuntimeError("it was read")

    counts, edges = cohist.dask.histogram(cut(X).map_blocks(refuse, meta=X[:0]), 5)
    assert (counts.shape, counts.dtype, edges.shape, edges.dtype) == ((5,), np.intp, (6,), X.dtype)
    with pytest.raises(RuntimeError, match="it was read"):
        counts.compute()


def test_mismatches_and_overflow_are_errors(client):
    with pytest.raises(ValueError, match="cannot be broadcast"):
        cohist.dask.histogram(cut(X), weights=WEIGHTS[1:])
    with pytest.raises(ValueError, match=r"2\^27"):
        cohist.dask.histogram(cut(X), 2**24, axis=(1, 2))
    counts, _ = cohist.dask.histogram(da.zeros(2, chunks=1), weights=da.full(2, 2**62, chunks=1))
    with pytest.raises(OverflowError):
        counts.compute()


def test_a_task_starts_no_thread_of_its_own(run_python):
    program = """
        import os, dask.array as da, cohist
        threads = len(os.listdir("/proc/self/task"))
        cohist.dask.histogram(da.arange(1 << 23, chunks=1 << 22))[0].compute(scheduler="sync")
        print(len(os.listdir("/proc/self/task")) - threads)
    """
    assert run_python(program) == "0"


def test_counts_stay_exact_when_a_worker_is_killed_in_mid_run(client, tmp_path):
    def read_slowly(block, block_id=None):
        if block_id == (30,) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)
        return block

    values = Y.ravel()
    array = cut(values, 240).map_blocks(read_slowly, meta=values[:0])
    assert_identical(
        dask.compute(*cohist.dask.histogram(array, 9, (-2, 2))), np.histogram(values, 9, (-2, 2))
    )
    assert (tmp_path / "killed").exists()


def test_a_lazy_range_and_lazy_edges_stay_lazy():
    reads = []
    lazy = cut(Y).map_blocks(lambda block: reads.append(1) or block, meta=Y[:0])
    edges = np.array([-1, 0, 2], "f4")
    calls = [
        (cohist.dask.histogram(lazy, 5, (lazy.min(), lazy.max())), np.histogram(Y, 5)),
        (
            cohist.dask.histogram(lazy, 5, (1, lazy.max())),
            cohist.histogram(Y, 5, (1, Y.max())),
        ),
        (cohist.dask.histogram(lazy, 5, cut(edges[:2], 1)), cohist.histogram(Y, 5, edges[:2])),
        (cohist.dask.histogram(lazy, cut(edges, 2)), np.histogram(Y, edges)),
        (
            cohist.dask.histogram2d(lazy, lazy, 3, [(lazy.min(), 1), None]),
            cohist.histogram2d(Y, Y, 3, [(Y.min(), 1), None]),
        ),
    ]
    assert not reads
    for got, wanted in calls:
        assert [one.dtype for one in got] == [one.dtype for one in wanted]
        assert_identical(dask.compute(*got, scheduler="sync"), wanted)


def test_equal_calls_get_equal_keys_and_others_do_not():
    calls = [
        lambda: cohist.dask.histogram(cut(Y), 5, (0, 1))[0].name,
        lambda: cohist.dask.histogram(cut(Y), 5, (0, 2))[0].name,
        lambda: cohist.dask.histogram(cut(Y), 5, (0, cut(Y).max()))[0].name,
        lambda: cohist.dask.histogram(cut(Y), 5)[0].name,
        lambda: cohist.dask.histogram(cut(Y), 5)[1].name,
        lambda: cohist.dask.histogram(cut(X), 5)[1].name,
        lambda: cohist.dask.fill(cohist.Histogram(5, (0, 1)), cut(Y)).key,
        lambda: cohist.dask.fill(cohist.Histogram(5, (0, 1)).fill([0]), cut(Y)).key,
    ]
    keys = [call() for call in calls]
    assert keys == [call() for call in calls]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("whole_row_bytes", [0, 1 << 20])
def test_quantiles_are_exact(client, monkeypatch, dtype, whole_row_bytes):
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", whole_row_bytes)
    values = (100 + 20 * Y.astype(float)).astype(dtype)
    for axis in None, (1, 2):
        got = cohist.dask.percentile(cut(values, (7, 21, 30)), [1, 50], axis, keepdims=True)
        wanted = np.percentile(values, [1, 50], axis, keepdims=True)
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        assert_identical(got.compute(), wanted)
    assert cohist.dask.median(cut(values).persist()[1:]).compute() == np.median(values[1:])
    assert cohist.dask.median(cut(values).persist()).compute() == np.median(values)
    positive = cut(values)[cut(Y) > 0]
    assert cohist.dask.median(positive).compute() == np.median(values[Y > 0])
    assert cohist.dask.median(cut(values), mask=Y > 0).compute() == np.median(values[Y > 0])


def test_weighted_labels_survive_a_killed_worker(client, tmp_path, monkeypatch):
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)

    def read(block, block_id=None):
        if block_id == (1, 1, 0):
            with open(tmp_path / "reads", "a") as reads:
                reads.write("x")
            if (tmp_path / "reads").read_text() == "xx":
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    labels = WEIGHTS % 7 << 40
    options = {"weights": abs(Y), "percentiles": [25, 75], "index": "present", "nan_policy": "omit"}
    values = cut(X, (6, 20, 30)).map_blocks(read, meta=X[:0])
    lazy = cohist.dask.label_statistics(cut(labels), values, **options)
    assert not (tmp_path / "reads").exists()
    wanted = cohist.label_statistics(labels, X, **options).to_dict()
    np.testing.assert_equal(lazy.compute().to_dict(), wanted)
    assert len((tmp_path / "reads").read_text()) >= 3


def test_a_quantile_is_lazy_holds_no_chunks_and_survives_a_killed_worker(
    client, tmp_path, monkeypatch
):
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)

    def read(block, block_id=None):
        if block_id == (3,):
            with open(tmp_path / "reads", "a") as reads:
                reads.write("x")
            if (tmp_path / "reads").read_text() == "xx":
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    values = Y.ravel()
    array = cut(values, 1440).map_blocks(read, meta=values[:0])
    lazy = cohist.dask.quantile(array, 0.3)
    assert lazy.name == cohist.dask.quantile(array, 0.3).name
    assert not (tmp_path / "reads").exists()
    assert lazy.compute() == np.quantile(values, 0.3)
    assert len((tmp_path / "reads").read_text()) >= 3


def test_chunks_are_made_only_for_the_passes_that_are_needed(monkeypatch):
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)
    values, made = np.random.default_rng(1).normal(size=40_001), []
    array = cut(values, 10_001).map_blocks(lambda block: made.append(1) or block, meta=values[:0])
    assert cohist.dask.median(array + 1).compute(scheduler="sync") == np.median(values + 1)
    assert len(made) == 2 * array.npartitions


def test_the_graph_grows_with_the_work_when_medians_are_nested(monkeypatch):
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)
    values = np.arange(1000.0) ** 2
    array, sizes = cut(values, 200), []
    for _ in range(6):
        array = da.where(abs(array - cohist.dask.median(array)) < 2e5, array, 1e5)
        values = np.where(abs(values - np.median(values)) < 2e5, values, 1e5)
        sizes.append(len(array.dask))
    assert sizes[5] < 4 * sizes[2]
    assert_identical(array.compute(scheduler="sync"), values)


@pytest.mark.parametrize("kind", ["histogram", "median"])
def test_persisted_chunks_serve_every_pass(client, kind, monkeypatch):
    monkeypatch.setattr("cohist._dask_arrays.WHOLE_ROW_BYTES", 0)
    array = client.persist(cut(Y.ravel(), 1440))
    for lazy, values in (array, Y.ravel()), (array * 2, Y.ravel() * 2):
        found = dask.compute(getattr(cohist.dask, kind)(lazy))[0]
        assert_identical(found, getattr(np, kind)(values))


@pytest.mark.parametrize("declared", [(3, 50), (3, 2_000_000_000)])
@pytest.mark.parametrize(
    ("actual", "error"),
    [(np.ones((4000, 50)), ValueError), (np.ones((3, 50), "f4"), TypeError)],
    ids=["shape", "type"],
)
def test_a_chunk_that_is_not_what_was_declared_is_refused(declared, actual, error):
    lying = da.from_delayed(dask.delayed(actual), declared, "f8")
    with pytest.raises(error):
        cohist.dask.quantile(lying, 0.5, axis=1).compute(scheduler="sync")


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_nan_forms_leave_out_gaps(axis):
    values = np.random.default_rng(11).normal(size=(300, 40))
    values[values > 1] = np.nan
    lazy = da.from_array(values, (70, 15))
    for name, q in ("nanmedian", ()), ("nanquantile", ([0.1, 1],)), ("nanpercentile", (30,)):
        found = getattr(cohist.dask, name)(lazy, *q, axis).compute()
        np.testing.assert_array_equal(found, getattr(np, name)(values, *q, axis))
