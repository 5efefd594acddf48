"""Choices, reports, threads, signals and fork."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from strategies import assert_identical

import cohist

BYTES = np.random.default_rng(1).integers(0, 256, 3_000_000, "u1")
ENDLESS = "np.broadcast_to(np.arange(1000, dtype='f4'), (10**12, 1000))"


def test_the_report_accounts_for_every_sample():
    engine = cohist.Engine(alpha=1, threads=3, chunk_bytes=1000, policy="fixed", trace=True)
    assert engine.report is None
    assert_identical(engine.bincount(BYTES), np.bincount(BYTES))
    report = engine.report
    assert (report.samples("cpu"), report.samples("gpu")) == (BYTES.size, 0)
    assert (report.worklist, report.memory, len(report.workers)) == ("host", "pageable", 3)
    assert sum(worker.claims for worker in report.workers) == 3000
    assert sum(span.samples for spans in report.trace.values() for span in spans) == BYTES.size


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alpha": "fast"}, "alpha"),
        ({"alpha": float("nan")}, "alpha"),
        ({"threads": -1}, "threads"),
        ({"threads": 5000}, "threads"),
        ({"kernel": "best"}, "tuned, global"),
        ({"policy": "best"}, "adaptive"),
        ({"alpha": 0.5, "devices": []}, "switched off"),
    ],
)
def test_wrong_choices_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        cohist.Engine(**options).histogram([1, 2])


def test_without_a_gpu_a_share_for_it_is_refused_and_dynamic_warns(run_python):
    program = """
        import numpy as np, pytest, cohist
        with pytest.raises(cohist.DeviceError, match="need a GPU"):
            cohist.histogram([1, 2], alpha=0.5)
        with pytest.warns(RuntimeWarning, match="no usable GPU") as caught:
            print(cohist.histogram([1, 2], 2, alpha="dynamic")[0], caught[0].filename)

        class OnGpu:
            def __dlpack_device__(self):
                return 2, 0

        with pytest.raises(cohist.DeviceError, match="on a GPU, but"):
            cohist.histogram(OnGpu())
    """
    assert run_python(program, CUDA_VISIBLE_DEVICES="") == "[1 1] <string>"


def test_functions_and_engines_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(cohist.histogram)) == cohist.histogram
    engine = pickle.loads(pickle.dumps(cohist.Engine(alpha=1, threads=5)))
    engine.histogram(BYTES)
    assert len(engine.report.workers) == 5


def test_pinned_empty_is_an_array_like_any_other():
    array = cohist.pinned_empty((30, 2), "uint16")
    array[...] = np.arange(2)
    column = array[:, 1]
    del array
    assert cohist.bincount(column).tolist() == [0, 30]
    assert cohist.pinned_empty(0).shape == (0,)
    with pytest.raises(TypeError, match="objects"):
        cohist.pinned_empty(3, object)
    with pytest.raises(ValueError, match="shape"):
        cohist.pinned_empty(-1)


def test_many_threads_get_their_own_answers_and_share_a_histogram():
    shared = cohist.Histogram(256, (0, 256))

    def count(turn):
        part = BYTES[: [100, 50_000, None][turn % 3]]
        assert_identical(cohist.bincount(part, minlength=300 + turn)[:256], wanted[turn % 3])
        shared.fill(part)

    wanted = [np.bincount(BYTES[:size], minlength=256) for size in (100, 50_000, None)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(90)))
    assert_identical(shared.values(), 30 * sum(wanted))


def test_each_thread_has_its_own_report():
    engine = cohist.Engine(alpha=1)
    engine.histogram([1, 2, 3])
    other = threading.Thread(target=engine.histogram, args=[BYTES])
    other.start()
    other.join()
    assert engine.report.samples("cpu") == 3


def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(run_python):
    program = f"""
        import os, signal, threading, numpy as np, pytest, cohist
        def meanwhile():
            print(cohist.bincount([1]))
            os.kill(os.getpid(), signal.SIGINT)
        def handle(*_):
            print(cohist.bincount(np.ones(1 << 20, "u4")))
            raise KeyboardInterrupt
        signal.signal(signal.SIGINT, handle)
        kept = cohist.Histogram(2, (0, 1000)).fill([1])
        for call in (cohist.histogram, kept.fill):
            threading.Timer(0.2, meanwhile).start()
            with pytest.raises(KeyboardInterrupt):
                call({ENDLESS})
        print(kept.fill([999]).values())
    """
    assert run_python(program).split("\n") == ["[0 1]", "[      0 1048576]"] * 2 + ["[1 1]"]


def test_a_child_counts_though_the_parent_was_in_mid_call(run_python):
    program = f"""
        import os, sys, threading, time, numpy as np, cohist
        def forever():
            while True:
                cohist.histogram([1, 2])
        threading.Thread(target=cohist.histogram, args=[{ENDLESS}, 2, (0, 1)], daemon=True).start()
        threading.Thread(target=forever, daemon=True).start()
        idle = cohist.Engine(threads=3)
        idle.bincount(np.ones(1 << 20, "u4"))
        for turn in range(10):
            if os.fork() == 0:
                counts = cohist.bincount(np.ones(1 << 20, "u4"), threads=2)
                del idle
                os._exit(int(counts[1] >> 18))
            print(os.waitstatus_to_exitcode(os.wait()[1]), end="", flush=True)
    """
    assert run_python(program) == "4" * 10


def test_importing_and_small_counts_start_neither_cuda_nor_threads(run_python):
    program = """
        import os, numpy as np
        threads = len(os.listdir("/proc/self/task"))
        import cohist
        cohist.histogram(np.arange(1000))
        print("libcuda" in open("/proc/self/maps").read(), end=" ")
        print(len(os.listdir("/proc/self/task")) - threads)
    """
    assert run_python(program) == "False 0"


def test_short_of_address_space_a_call_counts_or_raises_memory_error(run_python):
    program = """
        import os, resource, numpy as np, cohist
        values = np.arange(1 << 20, dtype="u4")
        stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
        def outcome(room, threads):
            if os.fork() == 0:
                size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (size + room, -1))
                try:
                    counts = cohist.histogram(values, 1000, (0, 1 << 20), threads=threads)[0]
                    os._exit(0 if counts.sum() == values.size else 1)
                except MemoryError:
                    os._exit(2)
                except RuntimeError as error:
                    os._exit(3 if "of 40 threads could be started" in str(error) else 4)
            return os.waitstatus_to_exitcode(os.wait()[1])
        # Around the room at which the first thread just fits.
        print({outcome(max(stack, 2 << 20) + 4096 * pages, None) for pages in range(-9, 130)} - {2})
        print(outcome(1 << 20, None), outcome(1 << 20, 40))
    """
    assert run_python(program, OPENBLAS_NUM_THREADS="1") == "{0}\n0 3"


def test_a_signal_handler_sees_a_histogram_as_it_was_before_the_fill(run_python):
    program = f"""
        import signal, numpy as np, pytest, cohist
        def handle(*_):
            print(kept.values())
            with pytest.raises(RuntimeError, match="another fill"):
                kept.fill([1])
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, handle)
        kept = cohist.Histogram(2, (0, 1000))
        for turn in range(2):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            with pytest.raises(KeyboardInterrupt):
                kept.fill({ENDLESS})
            kept.fill([999])
    """
    assert run_python(program) == "[0 0]\n[0 1]"
