"""cohist sweep, and the comparisons that count shares with it."""

import csv
import fcntl
import json
import os
import pty
import shutil
import signal
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

POLICIES = ["static", "fixed", "guided", "adaptive"]
SMALL = ["sweep", "--size", "256K", "--reps", 3, "-o", "out"]


def rows(name):
    with open(f"out/{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def lanes_of(path):
    events = json.loads(Path(path).read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    return {
        name: [e for e in events if e["ph"] == "X" and e["tid"] == tid]
        for tid, name in names.items()
    }


def test_without_a_gpu_it_sweeps_threads_chunks_and_policies(cohist, no_gpu):
    settings = ["-t", "1:2", "--chunk", "1K:16K:x4", "--policy", ",".join(POLICIES)]
    text = cohist.ok(*SMALL, *settings, "--trace", "trace.json")
    assert text.splitlines()[-1].startswith("Winner: ")

    def key(row):
        return row["threads"], row["chunk"], row["policy"]

    runs = rows("runs")
    wanted = {(t, c, p) for t in "12" for c in ("1024", "4096", "16384") for p in POLICIES}
    assert Counter(map(key, runs)) == dict.fromkeys(wanted, 3)
    assert [key(r) for r in runs[:24]] != [key(r) for r in runs[24:48]]
    for row in rows("summary"):
        seconds = [float(r["seconds"]) for r in runs if key(r) == key(row)]
        assert float(row["median_seconds"]) == pytest.approx(statistics.median(seconds))
        assert float(row["ci_high_seconds"]) == pytest.approx(max(seconds))
        assert row["cpu_share"] == "1"

    page = Path("out/report.html").read_text()
    assert "src=" not in page
    assert "href=" not in page
    for name in ("threads", "chunk", "policy", "timeline"):
        assert ElementTree.parse(f"out/{name}.svg").getroot().tag.endswith("svg")
        assert Path(f"out/{name}.svg").read_text() in page
    assert lanes_of("trace.json")["CPU 0"]
    machine = json.loads(Path("out/machine.json").read_text())
    assert machine["command"].startswith("cohist sweep --size 256K")
    assert (machine["seed"], machine["gpus"]) == (1, [])


def test_impossible_combinations_are_skipped_with_their_reasons(cohist, no_gpu):
    text = cohist.ok(*SMALL, "-a", "0:1:0.1,dynamic", "-t", "0,1", "--place", "pageable,device")
    assert [(r["alpha"], r["threads"]) for r in rows("summary")] == [("1", "1"), ("dynamic", "1")]
    assert len(rows("skipped")) == 46
    assert "0.3" in {r["alpha"] for r in rows("skipped")}
    for reason in ("threads is 0", "need a GPU", "device memory needs a GPU"):
        assert reason in text
    result = cohist.run("sweep", "--size", "1K", "-a", "0.5")
    assert result.returncode == 1
    assert "every combination was skipped" in result.stderr


def test_bins_sizes_distributions_and_load(cohist, no_gpu):
    settings = ["--bins", "10,1000", "--size", "4K,8K", "--distribution", "zipf,constant"]
    text = cohist.ok("sweep", "--dtype", "f32", *settings, "--load", "0,1", "-r", 1, "-o", "out")
    assert len(rows("runs")) == text.count("Winner for ") == 16


def test_every_bar_of_a_crowded_plot_is_named(cohist, no_gpu):
    names = [f"factoring:min={least}" for least in range(10, 30)]
    cohist.ok(*SMALL, "--policy", ",".join(names))
    assert set(names) <= set(ElementTree.parse("out/policy.svg").getroot().itertext())


def test_a_file_name_stays_text(cohist, no_gpu, image):
    name = os.fsdecode(b"<script>&\"'\xff.npy")
    shutil.copy(image, name)
    cohist.ok("sweep", name, "-t", "1,2", "-r", 1, "-o", "out")
    assert "<script>" not in Path("out/report.html").read_text()
    assert "<script>&\"'" in "".join(ElementTree.parse("out/threads.svg").getroot().itertext())
    assert "<script>" in json.loads(Path("out/machine.json").read_text())["arguments"][1]
    assert rows("runs")[0]["size"] == str(np.load(image).nbytes)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_loses_nothing_and_goes_on(cohist, no_gpu, how):
    command = cohist.command("sweep", "--size", "2M", "-t", "1,2", "-r", 100, "-o", "out")
    runs = Path("out/runs.csv")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (runs.exists() and len(rows("runs")) > 2):
            time.sleep(0.001)
        process.send_signal(how)
    before = runs.read_text()
    if how == signal.SIGINT:
        assert process.returncode == 130
        assert sum(int(row["runs"]) for row in rows("summary")) == len(rows("runs"))
    runs.write_text(before + "dynamic,adapt")

    cohist.ok("sweep", "--resume", "-o", "out")
    assert runs.read_text().startswith(before)
    made = sorted((row["threads"], int(row["repetition"])) for row in rows("runs"))
    assert made == [(threads, number) for threads in "12" for number in range(1, 101)]


def test_earlier_runs_are_never_overwritten_or_mixed_with_others(cohist, no_gpu):
    cohist.ok(*SMALL, "-t", "1,2")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    cohist.refuses(1, "add --resume", *SMALL, "-t", "1,2")
    cohist.refuses(1, "had seed 1, not 2", *SMALL, "-t", "1,2", "--resume", "--seed", 2)
    cohist.refuses(1, "had data", *SMALL, "-t", "1,2", "--resume", "--dtype", "u16")
    cohist.refuses(1, "not drop them", *SMALL, "-t", "1", "--resume")
    with open("out/runs.csv") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        cohist.refuses(1, "another sweep", *SMALL, "-t", "1,2", "--resume")
    assert before == {path: path.read_bytes() for path in Path("out").iterdir()}

    cohist.ok(*SMALL, "-t", "1,2,3", "--resume")
    assert len(rows("runs")) == 9


def test_runs_that_a_spreadsheet_saved_go_on_or_say_why_not(cohist, no_gpu):
    cohist.ok(*SMALL)
    runs = Path("out/runs.csv")
    clean = runs.read_bytes()
    runs.write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n"))
    cohist.ok("sweep", "--resume", "-o", "out")
    assert rows("summary")[0]["runs"] == "3"
    runs.write_bytes(clean.replace(b",", b";"))
    cohist.refuses(1, "line 1 is not the header", "sweep", "--resume", "-o", "out")
    runs.write_bytes(clean.replace(b",cpu,", b",cpu,,"))
    cohist.refuses(1, "line 2", "sweep", "--resume", "-o", "out")
    Path("out/machine.json").write_text("{")
    cohist.refuses(1, "machine.json", "sweep", "--resume", "-o", "out")


def test_a_folder_in_format_1_opens(cohist, no_gpu):
    copy_saved(cohist, "sweep-1")
    saved = Path(__file__).parent / "saved" / "sweep-1"
    cohist.ok("sweep", "--resume", "-o", "out")
    assert Path("out/runs.csv").read_text() == (saved / "runs.csv").read_text()
    assert [row["runs"] for row in rows("summary")] == ["2", "2"]


def copy_saved(cohist, name):
    """Into out/, as if this machine had made it."""
    cohist.ok(*SMALL)
    here = json.loads(Path("out/machine.json").read_text())
    shutil.copytree(Path(__file__).parent / "saved" / name, "out", dirs_exist_ok=True)
    record = json.loads(Path("out/machine.json").read_text())
    record.update({key: here[key] for key in ("cpu", "cores", "instruction_set")})
    Path("out/machine.json").write_text(json.dumps(record))
    return record["arguments"]


@pytest.mark.parametrize("name", ["sweep-1", "sweep-2"])
def test_a_saved_folder_keeps_its_runs_when_more_are_added(cohist, no_gpu, name):
    arguments = copy_saved(cohist, name)
    before = rows("runs")
    arguments[arguments.index("-o") + 1] = "out"
    arguments[arguments.index("-r") + 1] = 3
    cohist.ok(*arguments, "--resume")
    blanks = {"imbalance": "", "gpu_joules": "", "cpu_joules": ""}
    for old, new in zip(before, rows("runs"), strict=False):
        assert float(new.pop("gb_per_s")) == pytest.approx(float(old.pop("gb_per_s")), rel=1e-5)
        assert new == blanks | old
    assert len(rows("runs")) == len(before) * 3 // 2
    assert json.loads(Path("out/machine.json").read_text())["format"] == 2


def test_policies_are_swept_with_their_parameters(cohist, no_gpu):
    policies = [
        "guided:k=1",
        "guided:k=4:min=2",
        "hguided",
        "logfit",
        "factoring",
        "awf",
        "profile",
    ]
    cohist.ok(*SMALL, "--chunk", "1K", "--policy", ",".join(policies))
    assert [row["policy"] for row in rows("summary")] == policies
    assert {row["imbalance"] for row in rows("summary")} == {""}


def test_a_parameter_changes_the_claims(cohist, no_gpu):
    np.save("bytes.npy", np.zeros(8 << 10, np.uint8))
    for policy, claims in {"guided": 1, "guided:k=2": 4, "guided:k=8:min=3": 3}.items():
        result = cohist.count("bytes.npy", "-t", 1, "--chunk", "1K", "--policy", policy)
        assert result["run"]["workers"][0]["claims"] == claims


def test_a_load_in_mid_run_is_paused_between_runs_and_ends_with_the_sweep(cohist, no_gpu):
    def state_of(child):
        try:
            return Path(f"/proc/{child}/stat").read_text().split()[2]
        except (FileNotFoundError, ProcessLookupError):
            return "Z"

    command = cohist.command("sweep", "--size", "8M", "--load", "1@.50", "-r", 10000, "-o", "out")
    states = set()
    with subprocess.Popen(command) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while process.poll() is None and not children.read_text():
            time.sleep(0.001)
        child = int(children.read_text())
        while process.poll() is None and not (states >= {"T", "R"} and rows("runs")):
            states = states | {state_of(child)} if "T" in states else {state_of(child)}
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert state_of(child) == "Z"
    assert rows("summary")[0]["load"] == "1@0.5"


def test_energy_that_cannot_be_read_is_left_empty_with_a_note(cohist, no_gpu):
    assert "gpu_joules is empty" in cohist.ok(
        "sweep", "--size", "4K", "-r", 1, "--energy", "-o", "out"
    )
    assert rows("summary")[0]["gpu_joules"] == ""


def test_with_a_gpu_a_run_has_an_imbalance_and_an_energy(cohist, gpu):
    cohist.ok("sweep", "--size", "256M", "-a", "0.99", "-t", 1, "-r", 1, "--energy", "-o", "out")
    both, *alone = rows("summary")
    assert 0.5 < float(both["imbalance"]) < 1
    assert [row["imbalance"] for row in alone] == ["", ""]
    for row in rows("summary"):
        assert 1 < float(row["gpu_joules"]) / float(row["median_seconds"]) < 5000


def test_a_terminal_gets_a_progress_bar(cohist, no_gpu):
    screen, terminal = pty.openpty()
    cohist.run("sweep", "--size", "4K", "--load", "0,1", "-r", 20, stderr=terminal)
    assert b" of 40 runs, 0:0" in os.read(screen, 4096)


@pytest.mark.parametrize(
    ("cause", "arguments"),
    [
        ("must rise", ["--alpha", "1:0:0.1"]),
        ("must rise", ["--chunk", "1K:2K:x1"]),
        ("within 0 to 1", ["--alpha", "0:2:0.5"]),
        ("FROM:TO:STEP", ["--alpha", "0:1"]),
        ("10,000 values", ["--size", "1:1G"]),
        ("combinations at most", ["--size", "1:1000", "--bins", "1:1000"]),
        ("--policy must be one of", ["--policy", "fixed,greedy"]),
        ("k must be a whole number", ["--policy", "guided:k=0"]),
        ("between 0 and 1", ["--load", "2@1"]),
        ("--load", ["--load", "@0.5"]),
        ("--threads", ["--threads", "1,,2"]),
        ("chai, bytes, ints, rodinia", ["--preset", "hsto"]),
        ("whole 4-byte samples", ["--preset", "ints", "--size", "1001"]),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_written(cohist, cause, arguments):
    cohist.refuses(2, cause, "sweep", *arguments)


def test_too_much_data_is_refused(cohist):
    cohist.refuses(1, "three quarters", "sweep", "--size", "500T")


@pytest.mark.parametrize("policy", POLICIES)
def test_count_traces_and_accounts_for_every_policy(cohist, no_gpu, image, policy):
    flags = ["--policy", policy, "-t", 3, "--chunk", "1K", "--trace", "trace.json"]
    result = cohist.count(image, image, *flags)
    pixels = np.load(image)
    assert result["counts"] == (2 * np.histogram(pixels, 256)[0]).tolist()
    workers = result["run"]["workers"]
    assert sum(worker["bytes"] for worker in workers) == 2 * pixels.nbytes
    assert sum(worker["chunks"] for worker in workers) == 2 * -(-pixels.nbytes // 1024)
    lanes = lanes_of("trace.json")
    for worker in workers:
        spans = lanes[f"CPU {worker['index']}"]
        assert sum(span["args"]["samples"] for span in spans) == worker["samples"]
        seconds = worker["busy_seconds"] + worker["waiting_seconds"]
        assert sum(span["dur"] for span in spans) / 1e6 == pytest.approx(seconds, abs=1e-8)
        assert seconds <= worker["finish_seconds"] <= result["run"]["seconds"]


@pytest.mark.parametrize(
    ("preset", "samples", "bins", "top"),
    [
        ("chai", 1536 * 1024, 256, 4096),
        ("bytes", 100 << 20, 256, 256),
        ("ints", 10**6, 256, 256),
        ("rodinia", 1 << 22, 1024, pytest.approx(1, abs=1e-5)),
    ],
)
def test_presets(cohist, preset, samples, bins, top):
    result = cohist.count("--preset", preset)
    assert (sum(result["counts"]), len(result["counts"])) == (samples, bins)
    assert result["edges"][-1] == top


def test_count_refuses_what_cannot_be_honoured(cohist, no_gpu, image):
    cohist.refuses(2, "is not one of adaptive", "count", image, "--policy", "greedy")
    cohist.refuses(2, "--kernel must be one of", "count", image, "--kernel", "fast")
    cohist.refuses(2, "cannot be dynamic", "count", image, "--partition", "output", "-a", "dynamic")
    cohist.refuses(2, "serves one GPU", "count", image, "-d", "0,0", "--worklist", "shared")
    cohist.refuses(1, "needs a GPU", "count", image, "--place", "pinned", "--trace", "t.json")
    assert "no usable GPU" in cohist.run("count", image, "--kernel", "warp").stderr


def test_with_a_gpu_every_method_is_swept_exactly(cohist, gpu):
    methods = ["--policy", ",".join(POLICIES), "--kernel", "global,block,warp,tuned"]
    ways = ["--worklist", "shared,host", "--partition", "input,output", "-a", "0,0.3,dynamic"]
    places = ["--place", "pageable,pinned,device"]
    cohist.ok("sweep", "--preset", "ints", *methods, *ways, *places, "-r", 1, "-w", 0, "-o", "out")
    for row in rows("skipped"):
        assert "cannot be dynamic" in row["reason"] or "cannot read device" in row["reason"]
    shares = [float(row["cpu_share"]) for row in rows("summary") if row["alpha"] == "0.3"]
    assert shares == pytest.approx([0.3] * 128, abs=0.01)
    assert all(row["efficiency"] for row in rows("summary") if row["place"] != "device")


@pytest.mark.parametrize("place", ["pageable", "pinned", "device"])
def test_count_on_a_device_named_twice(cohist, gpu, image, place):
    result = cohist.count(image, "-d", "0,0", "-a", 0, "--place", place, "--trace", "trace.json")
    assert result["counts"] == np.histogram(np.load(image), 256)[0].tolist()
    assert {"GPU 0", "GPU 0 (2)"} <= set(lanes_of("trace.json"))
