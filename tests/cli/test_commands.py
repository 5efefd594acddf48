import json
import os
import re
import shlex

import numpy as np
import pytest


@pytest.mark.parametrize("command", ["", "count", "hsti", "generate", "bench"])
def test_help_has_examples(cohist, command):
    assert f"Examples:\n  cohist {command}" in cohist.ok(*command.split(), "--help")


def test_version_and_info(cohist):
    assert re.fullmatch(r"cohist \d+\.\d+\.\d+\n", cohist.ok("--version"))
    assert re.search(r"instruction sets: portable.*shared worklist: ", cohist.ok("info"), re.S)


@pytest.mark.parametrize("bins", [1, 7, 256, 100_000])
def test_the_chart_fits(cohist, image, bins):
    chart = cohist.ok("count", image, "-b", bins)
    assert "█" in chart
    assert "98,304 samples" in chart
    assert max(map(len, chart.splitlines())) <= 80


def test_a_small_file_does_not_load_the_cuda_driver(cohist, image):
    result = cohist.run("count", image, env={**os.environ, "LD_DEBUG": "files"})
    assert "libc.so" in result.stderr
    assert "calling init" in result.stderr
    assert not re.search("calling init.*libcuda", result.stderr)


def test_a_file_is_counted_through_the_shared_worklist(cohist, gpu):
    cohist.ok("generate", "-n", "512M", "-o", "in.npy")
    run = cohist.count("in.npy", "-a", "dynamic", "-t", 4, "--verify")["run"]
    assert run["worklist"] == "shared"
    assert {worker["kind"] for worker in run["workers"] if worker["samples"]} == {"cpu", "gpu"}


def test_the_time_to_start_the_gpu_is_shown_apart(cohist, gpu, image):
    run = cohist.count(image, "-a", 0)["run"]
    assert run["gpu_start_seconds"] > 0
    assert re.search(r"GPU\s+took\s.*\sto\sstart", cohist.ok("count", image, "-a", 0), re.S)


def test_no_time_goes_on_a_gpu_that_is_not_used(cohist, image):
    assert cohist.count(image)["run"]["gpu_start_seconds"] == 0
    assert "start" not in cohist.ok("count", image)


def test_the_sample_image_is_what_its_command_makes(cohist, image):
    command = re.search(r"cohist (generate .*)", (image.parent / "README.md").read_text())[1]
    os.mkdir("input")
    cohist.ok(*shlex.split(command))
    assert (cohist.folder / "input" / image.name).read_bytes() == image.read_bytes()
    pixels = np.load(image).astype(float)
    assert pixels.max() < 4096
    assert np.median(pixels) < pixels.mean()
    assert np.corrcoef(pixels[:, 1:].ravel(), pixels[:, :-1].ravel())[0, 1] > 0.9


def generated(cohist, *flags):
    cohist.ok("generate", *flags, "-n", "1e5", "-o", "out.npy")
    return np.load("out.npy")


def test_distributions(cohist):
    assert set(generated(cohist, "uniform", "--dtype", "i8")) == set(range(-128, 128))
    assert len(set(generated(cohist, "constant"))) == 1
    normal = generated(cohist, "normal", "--dtype", "f32be", "--range", -4, 4)
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.02)
    assert np.bincount(generated(cohist, "spike")).max() == pytest.approx(90_000, rel=0.01)
    zipf = np.bincount(generated(cohist, "zipf", "--dtype", "u16", "--bits", 10))
    assert zipf[0] / zipf[9] == pytest.approx(np.log(2) / np.log(1.1), rel=0.1)
    assert generated(cohist, "--dtype", "u64").max() > 2**63.9


def test_only_the_seed_changes_the_samples(cohist, monkeypatch):
    first = generated(cohist, "--seed", 5)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (generated(cohist, "--seed", 5) == first).all()
    assert (generated(cohist, "--seed", 6) != first).any()


def test_generate_refuses(cohist):
    cohist.refuses(2, "not a range of u8", "generate", "--bits", 9, "-o", "out")
    cohist.refuses(2, "not one of", "generate", "cauchy", "-o", "out")
    cohist.refuses(2, "bf16", "generate", "--dtype", "bf16", "-o", "out.npy")


HSTI_OUTPUT = (
    "".join(
        rf"{phase} Time \(ms\): \d+\.\d{{6}}\n"
        for phase in ["Allocation", "Initialization", "Kernel", "Deallocation"]
    )
    + "Test Passed\n"
)


@pytest.mark.parametrize("flags", ["", "-g 0", "-a -1 -b 364", "-a 1 -t 3"])
def test_hsti(cohist, flags):
    result = cohist.run("hsti", "-n", 100_003, "-r", 3, *flags.split())
    assert re.fullmatch(HSTI_OUTPUT, result.stdout)
    assert "generated image" in result.stderr


@pytest.mark.parametrize("flags", ["", "-t 0", "-a 2 -t 0", "-a 2 -n 1000003 -i 100 -g 3"])
def test_hsti_with_the_gpu(cohist, gpu, flags):
    assert re.fullmatch(HSTI_OUTPUT, cohist.ok("hsti", *flags.split()))


@pytest.mark.parametrize("flags", ["-a 1 -i 0", "-a -1 -i 0", "-a 0 -t 0 -r 9 -a 1 -t 2"])
def test_hsti_takes_what_chai_takes(cohist, flags):
    assert re.fullmatch(HSTI_OUTPUT, cohist.ok("hsti", "-n", 1000, "-r", 1, *flags.split()))


def test_hsti_keeps_to_a_given_alpha(cohist, no_gpu):
    cohist.refuses(1, "need a GPU", "hsti", "-a", 0.2)


def test_hsti_reads_chais_image_and_no_further(cohist):
    os.mkdir("input")
    np.arange(6000).astype(">u2").tofile("input/image_VanHateren.iml")
    result = cohist.run("hsti", "-n", 6000, "-g", 0)
    assert re.fullmatch(HSTI_OUTPUT, result.stdout)
    assert result.stderr == ""
    cohist.refuses(1, "holds only 6000", "hsti", "-n", 6001, "-g", 0)
    cohist.refuses(1, "No such file", "hsti", "-f", "gone", "-g", 0)
    cohist.refuses(2, "nobody", "hsti", "-g", 0, "-t", 0)


def test_bench_checks_and_reports(cohist):
    flags = ["--case", "u32/256,f32/1024", "--data", "uniform", "--size", "1M", "--reps", 1]
    table = cohist.ok("bench", "--suite", "cpu,core,latency", *flags, "-o", "out.json")
    results = json.loads((cohist.folder / "out.json").read_text())
    assert {"host read", "OpenMP", "CPU only", "auto"} <= {row["method"] for row in results["rows"]}
    assert all(row["wrong_bins"] == 0 and row["seconds"] > 0 for row in results["rows"])
    assert all(target["name"] in table for target in results["targets"])
    assert "not one of" in cohist.run("bench", "--case", "u9").stderr
