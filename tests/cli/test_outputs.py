"""Nothing that a command writes costs the user a file, or reaches the wrong place."""

import functools
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.fixture
def data(cohist):
    np.save("a.npy", np.arange(999) % 7)
    return Path("a.npy")


@pytest.mark.parametrize("flag", ["-o", "--trace"])
@pytest.mark.parametrize("name", ["a.npy", "./a.npy", "hard.npy", "soft.npy", "here/a.npy"])
def test_an_output_never_replaces_an_input(cohist, data, flag, name):
    os.link(data, "hard.npy")
    os.symlink(data, "soft.npy")
    os.symlink(".", "here")
    before = data.read_bytes()
    cohist.refuses(2, "would replace the input", "count", data, flag, name)
    with data.open() as file:
        assert cohist.run("count", "-", flag, name, stdin=file).returncode == 2
    assert data.read_bytes() == before


def test_an_output_never_replaces_another(cohist, data):
    os.symlink(".", "here")
    cohist.refuses(2, "same file", "count", data, "-o", "h.json", "--trace", "here/h.json")
    cohist.refuses(2, "same file", "sweep", data, "-o", "s", "--trace", "s/runs.csv")
    cohist.refuses(2, "would replace the input", "sweep", data, "-o", "s", "--trace", data)
    with open("h.json", "w") as file:
        assert cohist.run("count", data, "-o", "h.json", stdout=file).returncode == 2


def test_only_merge_may_write_over_its_input(cohist, data):
    cohist.ok("count", data, "-o", "h.json", "--trace", "/dev/null")
    cohist.refuses(2, "would replace the input", "show", "h.json", "-o", "h.json")
    cohist.ok("merge", "h.json", "h.json", "-o", "h.json")
    assert json.loads(cohist.ok("show", "h.json", "--format", "json"))["samples"] == 2 * 999


@pytest.mark.parametrize("closed", ["2>&-", "2>&- <&-"])
def test_a_closed_standard_error_stays_out_of_the_output(cohist, data, closed):
    script = f'"$0" count a.npy --verify -o h.json {closed}'
    subprocess.run(["sh", "-c", script, cohist.program], stdout=subprocess.DEVNULL, check=True)
    assert json.loads(Path("h.json").read_text())["uhi_schema"] == 1


def test_a_closed_standard_output_is_still_an_error(cohist, data):
    assert subprocess.run(["sh", "-c", '"$0" count a.npy >&-', cohist.program]).returncode == 1


def test_a_limit_on_file_size_is_an_error_and_leaves_no_draft(cohist):
    script = 'ulimit -f 8; "$0" generate uniform -n 1M -o a.npy'
    result = subprocess.run(["sh", "-c", script, cohist.program], capture_output=True, text=True)
    assert (result.returncode, os.listdir()) == (1, [])
    assert "too large" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGPIPE, signal.SIGALRM, signal.SIGUSR1])
def test_a_signal_leaves_no_draft(cohist, number):
    command = cohist.command("count", "-", "-o", "h.json")
    unignore = functools.partial(signal.signal, number, signal.SIG_DFL)  # nohup ignores SIGHUP
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=unignore) as process:
        while not os.listdir():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(number)
        assert process.wait(timeout=20) == -number
    assert os.listdir() == []


@pytest.mark.parametrize("code", ["\x1b", "\x07", "\x7f", "\x9b", "\uffff"])
def test_control_codes_in_names_reach_neither_the_terminal_nor_the_svg(cohist, code):
    cohist.needs("text")
    name = f"a{code}[2J.csv"
    Path(name).write_text(f"x{code}[2Jy,z\n1,2\n3,4\n", encoding="utf-8")
    for flags in [], ["--column", 1, "-o", "h.svg"], ["--column", f"no{code}"], [f"--{code}"]:
        result = cohist.run("count", name, *flags)
        assert code not in result.stdout + result.stderr
    assert code not in "".join(ElementTree.parse("h.svg").getroot().itertext())


def test_resume_refuses_other_data_of_the_same_length(cohist, data):
    cohist.ok("sweep", data, "--reps", 1, "-o", "s")
    cohist.ok("sweep", data, "--reps", 2, "--resume", "-o", "s")
    np.save(data, np.load(data)[::-1])
    cohist.refuses(1, "file_checksum", "sweep", data, "--reps", 3, "--resume", "-o", "s")


def test_resume_finds_a_file_whose_name_is_not_utf8(cohist, data):
    name = os.fsdecode(b"h\xf6he.npy")
    data.rename(name)
    cohist.ok("sweep", name, "--reps", 1, "-o", "s")
    cohist.ok("sweep", "--resume", "-o", "s")
    assert "h\ufffdhe.npy" in json.loads(Path("s/machine.json").read_text())["arguments"]


@pytest.mark.parametrize("threads", [1, 3])
def test_integer_weights_overflow_only_if_the_final_sum_does(cohist, threads):
    cohist.needs("text")
    big = 2**62 + 12345
    up, down = f"0,{big}\n" * 400_000, f"0,{-big}\n" * 400_000
    flags = "t.csv", "--column", "x", "--weights", "w", "--edges", "0,1,2", "-t", threads
    Path("t.csv").write_text(f"x,w\n1,-3\n{up}{down}0,7\n")
    assert cohist.count(*flags, "--verify")["counts"] == [7, -3]
    Path("t.csv").write_text(f"x,w\n{up}{down}0,{big}\n0,{big}\n")
    cohist.refuses(1, "does not fit 64 bits", "count", *flags)


def test_merged_integer_sums_overflow_only_if_the_final_sum_does(cohist):
    cohist.needs("text")
    for name, weight in ("up", 2**63 - 1), ("down", 5 - 2**63):
        Path("t.csv").write_text(f"x,w\n0,{weight}\n")
        flags = "--column", "x", "--weights", "w", "--edges", "0,1"
        cohist.ok("count", "t.csv", *flags, "-o", f"{name}.json")
    merged = cohist.ok("merge", "up.json", "up.json", "down.json", "down.json", "--format", "json")
    assert json.loads(merged)["counts"] == [8]
    cohist.refuses(1, "does not fit", "merge", "up.json", "up.json", "up.json", "down.json")


def test_rows_without_a_weight_are_no_match_for_an_ignored_value(cohist):
    cohist.needs("text")
    Path("t.csv").write_text("x,w\n1,2\n3,\n4,1\n")
    result = cohist.run("count", "t.csv", "--column", "x", "--weights", "w", "--ignore", 9)
    assert "--ignore 9 matched no sample" in result.stderr


@pytest.mark.parametrize(
    ("head", "reader"),
    [(b"\x89HDF\r\n", "h5py.File"), (b"PAR1\x15\x04", "pyarrow"), (b"CDF\x01", "netCDF4")],
)
def test_a_format_that_only_python_reads_points_there(cohist, head, reader):
    Path("a").write_bytes(head + bytes(99))
    cohist.refuses(1, f"cohist.histogram({reader}", "count", "a")


def test_a_zarr_store_points_to_python(cohist):
    Path("a.zarr").mkdir()
    cohist.refuses(1, "cohist.histogram(zarr.open", "count", "a.zarr")
