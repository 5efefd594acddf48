"""CuPy, PyTorch and JAX, and the GPU's share of NumPy arrays."""

import os

import numpy as np
import pytest
from strategies import assert_identical

import cohist

pytestmark = pytest.mark.usefixtures("gpu")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

GENERATOR = np.random.default_rng(1)
X, Y = GENERATOR.normal(100, 20, (2, 40, 300, 200))
WEIGHTS = GENERATOR.integers(-9, 99, X.shape, "i4")
BUSY_CYCLES = 300_000_000


@pytest.fixture(params=["cupy", "torch", "jax"])
def to_device(request):
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda array: library.from_numpy(array).cuda()
    return library.asarray if request.param == "cupy" else library.numpy.asarray


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "?"])
def test_device_arrays_are_counted_where_they_lie(to_device, dtype):
    array = X.astype(dtype)
    there = to_device(array)
    engine = cohist.Engine()
    for region in np.s_[...], np.s_[1, 1:4, 5:8], np.s_[::3, :, 1:]:
        assert_identical(
            engine.histogram(there[region], 33), cohist.histogram(array[region], 33, alpha=1)
        )
        assert (engine.report.memory, engine.report.samples("cpu")) == ("device", 0)
    assert_identical(engine.histogram(there[0], "sqrt"), cohist.histogram(array[0], "sqrt"))


def test_a_range_and_edges_may_lie_on_the_device(to_device):
    array, edges = X[0].astype("f4"), np.array([0, 90, 200], "f4")
    there = to_device(array)
    assert_identical(cohist.histogram(there, 9, (there.min(), there.max())), np.histogram(array, 9))
    assert_identical(cohist.histogram(there, to_device(edges)), np.histogram(array, edges))


def test_every_addition_works_in_device_memory(to_device):
    host = X.astype("f4"), Y.astype("u1"), WEIGHTS, (WEIGHTS / 4).astype("f4"), Y > 100

    def count(x, y, whole, real, mask):
        return (
            cohist.histogram2d(x, y, (256, 256), mask=mask),
            cohist.histogram(x, 1024, weights=real),
            cohist.histogram2d(x, y, 200, weights=whole),
            cohist.histogram(x, weights=whole, axis=(1, 2), mask=mask[0]),
            cohist.histogram(x, axis=-1),
            cohist.bincount(y, axis=(0, 1)),
            cohist.histogramdd(x.reshape(-1, 3), 100),
        )

    assert_identical(count(*map(to_device, host)), count(*host))
    with pytest.raises(ValueError, match="all on one GPU"):
        cohist.histogram(to_device(host[0]), weights=WEIGHTS)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
def test_quantiles_and_statistics_of_device_arrays(to_device, dtype):
    array, labels = X.astype(dtype), WEIGHTS + 9
    there = to_device(array)
    for axis in None, 0, (1, 2):
        got = cohist.percentile(there, [0, 1, 50, 99.9], axis)
        assert_identical(got, np.percentile(array, [0, 1, 50, 99.9], axis))
    assert cohist.median(there[:, 1:], mask=there[:, 1:] > 90) == np.median(
        array[:, 1:][array[:, 1:] > 90]
    )
    assert_identical(cohist.histogram(there, "auto"), np.histogram(array, "auto"))
    got = cohist.label_statistics(to_device(labels), there, median=True)
    wanted = cohist.label_statistics(labels, array, median=True, alpha=1)
    np.testing.assert_equal(got.to_dict(), wanted.to_dict())


@pytest.mark.parametrize("worklist", ["shared", "host"])
@pytest.mark.parametrize("alpha", [0, 0.3, "dynamic"])
def test_both_sides_share_quantiles_and_statistics(alpha, worklist):
    engine = cohist.Engine(alpha=alpha, worklist=worklist)
    for axis in None, -1:
        assert_identical(engine.quantile(X, [0.01, 0.5], axis), np.quantile(X, [0.01, 0.5], axis))
        assert engine.report.worklist == worklist
        assert alpha == "dynamic" or engine.report.samples("gpu") > 0
    wanted = cohist.binned_statistic(X, Y + 1e9, "std", alpha=1).statistic
    np.testing.assert_allclose(engine.binned_statistic(X, Y + 1e9, "std").statistic, wanted, 1e-10)


@pytest.mark.parametrize("worklist", ["shared", "host"])
@pytest.mark.parametrize("alpha", [0, 0.3, "dynamic"])
def test_both_sides_share_host_arrays(alpha, worklist):
    pinned = cohist.pinned_empty(X.shape)
    pinned[...] = X
    engine = cohist.Engine(alpha=alpha, worklist=worklist)
    for x in X, pinned:
        for options in {}, {"weights": WEIGHTS}, {"weights": WEIGHTS / 4, "axis": (1, 2)}:
            wanted = cohist.histogram2d(x, Y[::-1], alpha=1, **options)
            assert_identical(engine.histogram2d(x, Y[::-1], **options), wanted)
            assert engine.report.worklist == worklist
            if alpha != "dynamic":
                assert engine.report.samples("cpu") == round(alpha * X.size)
    engine.histogram(pinned)
    assert engine.report.memory == "pinned"


def test_pytorch_on_a_stream_of_its_own_and_with_bfloat16_and_gradients():
    torch = pytest.importorskip("torch")
    values = torch.zeros(1 << 20, device="cuda", dtype=torch.bfloat16)
    cohist.histogram(values, 2, (0, 2))
    with torch.cuda.stream(torch.cuda.Stream()):
        for limits in (0, 2), None:
            values.zero_()
            torch.cuda._sleep(BUSY_CYCLES)
            values[1:].fill_(2)
            assert cohist.histogram(values, 2, limits)[0].tolist() == [1, values.numel() - 1]

    for device in "cpu", "cuda":
        learnt = torch.from_numpy(X[0]).to(device, torch.bfloat16).requires_grad_()
        wanted = learnt.detach().float().cpu().numpy()
        assert_identical(cohist.histogram(learnt, "auto"), np.histogram(wanted, "auto"))
        limits = learnt.min(), learnt.max()
        assert_identical(cohist.histogram(learnt, 9, limits), np.histogram(wanted, 9))
    assert_identical(cohist.histogram(torch.from_numpy(X[0]).pin_memory()), np.histogram(X[0]))


def test_cupy_on_a_stream_of_its_own():
    cupy = pytest.importorskip("cupy")
    source = """extern "C" __global__ void late(int* value, long long cycles) {
                  for (long long start = clock64(); clock64() - start < cycles;) {}
                  *value += 1;
                }"""
    late = cupy.RawKernel(source, "late")
    values = cupy.zeros(1000, "i4")
    cohist.bincount(values)
    with cupy.cuda.Stream(non_blocking=True):
        for turn in 1, 2:
            late((1,), (1,), (values, np.int64(BUSY_CYCLES)))
            assert cohist.histogram(values[::-turn], 3, (0, 3))[0][1] == 2 - turn
            assert cohist.histogram(values, 3, (0, 3))[0][turn] == 1


def test_the_current_context_is_left_alone_and_a_child_counts_on_the_cpu(run_python):
    program = """
        import ctypes, os, numpy as np, pytest, cohist
        ones = cohist.pinned_empty(1 << 24, "u1")
        ones[:] = 1
        cohist.bincount(ones, alpha=0.5)
        context = ctypes.c_void_p()
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
        if os.fork() == 0:
            with pytest.raises(cohist.DeviceError, match="forked"):
                cohist.bincount(ones, alpha=0)
            print(cohist.bincount(ones), cohist.pinned_empty(3).shape)
            del ones
        else:
            print(os.wait()[1], context.value, cohist.bincount(ones, alpha=0))
    """
    assert run_python(program) == "[       0 16777216] (3,)\n0 None [       0 16777216]"


def test_the_gpu_sees_what_a_parent_writes_to_pinned_memory_after_a_fork(run_python):
    program = """
        import os, time, numpy as np, cohist
        pinned, ordinary = cohist.pinned_empty(1 << 24, "u1"), np.zeros(1 << 24, "u1")
        for value in 1, 2:
            pinned[:] = ordinary[:] = value
            counts = [cohist.bincount(x, alpha="dynamic", threads=0) for x in (pinned, ordinary)]
            print([int(one[value]) >> 24 for one in counts], flush=True)
            if os.fork() == 0:
                time.sleep(0.5)
                os._exit(0)
    """
    assert run_python(program) == "[1, 1]\n[1, 1]"


@pytest.mark.parametrize("had_used_it", [False, True])
def test_auto_counts_on_the_cpu_after_the_callers_own_cuda_error(run_python, had_used_it):
    pytest.importorskip("torch")
    program = f"""
        import contextlib, os, warnings, numpy as np, pytest, torch, cohist
        ones = np.ones(1 << 28, "u1")
        table = torch.zeros(2, device="cuda")
        if {had_used_it}:
            cohist.bincount(ones, alpha=0.5)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the assertion prints
        with contextlib.suppress(RuntimeError):
            table[torch.tensor([5], device="cuda")].cpu()
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            print({{int(cohist.bincount(ones)[1]) for call in range(20)}}, len(notes))
        with pytest.raises(cohist.DeviceError):
            cohist.bincount(ones, alpha=0)
    """
    assert run_python(program) == "{268435456} 1"


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "f8"])
def test_counts_can_stay_on_the_device(dtype):
    cupy = pytest.importorskip("cupy")
    array = X.astype(dtype)
    there = cupy.asarray(array)
    for bins, options in (33, {"axis": -1}), (2000, {"axis": (1, 2)}), (9, {}), (9, {"axis": 0}):
        wanted = cohist.histogram(array, bins, alpha=1, **options)
        assert_identical(cohist.histogram(there, bins, **options), wanted)
        out = cupy.full(wanted[0].shape, 7)
        counts, edges = cohist.histogram(there, bins, out=out, **options)
        assert counts is out
        assert_identical((out.get(), edges), wanted)
    with pytest.raises(ValueError, match="on the GPU that has the data"):
        cohist.histogram(array, 9, axis=0, out=out)


def test_short_floats_and_images_in_large_tables(to_device):
    patterns = np.arange(1 << 16, dtype="u2").view("f2")
    for limits in (-4.0, 4.0), (0.1, 0.7), (-1e-5, 3e4):
        wanted = cohist.histogram(patterns, 2048, limits, alpha=1)
        assert_identical(cohist.histogram(to_device(patterns), 2048, limits), wanted)
    for centre in 100, 30_000, 65_500:
        image = (X - 100 + centre).clip(0, 65535).astype("i4")
        image[::7, ::9, ::5] = 12_345
        assert_identical(
            cohist.bincount(to_device(image.ravel()), minlength=65536),
            np.bincount(image.ravel(), minlength=65536),
        )


@pytest.mark.parametrize("length", [1024, 100_000])
@pytest.mark.parametrize(("dtype", "decades"), [("f4", 1), ("f4", 60), ("f8", 1), ("f8", 600)])
def test_no_split_changes_a_bit_of_a_sum(dtype, decades, length):
    cupy = pytest.importorskip("cupy")
    weights = (X - 100) * 10.0 ** GENERATOR.uniform(-decades / 2, decades / 2, X.shape)
    weights, labels = weights.astype(dtype).ravel(), GENERATOR.integers(0, length, X.size, "i4")

    def answers(labels, weights, **options):
        statistics = cohist.label_statistics(labels, weights, **options)
        return cohist.bincount(labels, weights, **options), statistics.mean, statistics.std

    wanted = answers(labels, weights, alpha=1)
    assert_identical(answers(cupy.asarray(labels), cupy.asarray(weights)), wanted)
    for alpha in 0, 0.3, "dynamic":
        assert_identical(answers(labels, weights, alpha=alpha), wanted)
