import os
import signal
import subprocess
import time

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--range 5 1", "reversed"),
        ("--range 0 inf", "not finite"),
        ("--range 0 x", "--range"),
        ("--range 0", "--range"),
        ("--bins 4000000000", "--bins"),
        ("--bins 0", "--bins"),
        ("--bins -1", "--bins"),
        ("--bins 2.5", "--bins"),
        ("--alpha half", "--alpha"),
        ("--alpha nan", "--alpha"),
        ("--edges 1,1", "increasing"),
        ("--edges 1,,2", "--edges"),
        ("--edges 1,2 --bins 3", "excludes"),
        ("--bits 8 --range 0 1", "excludes"),
        ("--bits 65", "--bits"),
        ("--dtype u12", "--dtype"),
        ("--offset 4", "--dtype"),
        ("--chunk 3", "whole 2-byte samples"),
        ("--alpha 0.5 --threads 0", "threads is 0"),
        ("--alpha 0.5 --device none", "switched off"),
        ("--device first", "--device"),
        ("--worklist both", "--worklist"),
        ("--format xml", "--format"),
        ("-o out.txt", ".csv, .npy, .svg or .json"),
        ("-o out.csv --range 2 1", "reversed"),
        ("--log --range 0 1", "positive"),
        ("--log --bits 8", "excludes"),
        ("--ignore 0.5", "not a value that u16"),
        ("--ignore 65536", "not a value that u16"),
        ("--colour", "--colour"),
    ],
)
def test_wrong_usage(cohist, image, flags, cause):
    cohist.refuses(2, cause, "count", image, *flags.split())


def test_no_command_or_file(cohist):
    cohist.refuses(2, "give a command")
    cohist.refuses(2, "cuont", "cuont")
    cohist.refuses(2, "FILE", "count")


def test_unreadable_files(cohist, image):
    (cohist.folder / "odd").write_bytes(b"\1\2\3\4\5")
    np.save("complex.npy", np.zeros(2, complex))
    np.save("records.npy", np.zeros(2, "i4,f4"))
    np.save("floats.npy", np.zeros(2))
    cohist.refuses(1, "gone.npy: No such file", "count", "gone.npy")
    cohist.refuses(1, "Is a directory", "count", ".")
    cohist.refuses(1, "--dtype", "count", "odd")
    cohist.refuses(1, "5 bytes", "count", "odd", "--dtype", "u16")
    cohist.refuses(1, "past the end", "count", "odd", "--dtype", "u8", "--offset", 6)
    cohist.refuses(1, "<c16", "count", "complex.npy")
    cohist.refuses(1, "records", "count", "records.npy")
    cohist.refuses(1, "header says u16", "count", image, "--dtype", "f32")
    cohist.refuses(1, "holds f64", "count", image, "floats.npy")
    cohist.refuses(1, "nowhere/out.csv", "count", image, "-o", "nowhere/out.csv")


@pytest.mark.parametrize("size", [6, 9, 50, 128, 1001])
def test_truncated_npy(cohist, image, size):
    (cohist.folder / "cut.npy").write_bytes(image.read_bytes()[:size])
    cohist.refuses(1, "truncated", "count", "cut.npy")


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<u1'}",
        "{'descr': '<u1', 'shape': (-1,)}",
        "{'descr': '<u1', 'shape': (4294967296, 4294967296)}",
        "{'descr': '<u1', 'shape': (1,",
        "{'descr",
        "",
    ],
)
def test_damaged_npy(cohist, header):
    start = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little")
    (cohist.folder / "bad.npy").write_bytes(start + header.encode())
    cohist.refuses(1, "damaged", "count", "bad.npy")


def test_without_a_gpu(cohist, image, no_gpu):
    cohist.refuses(1, "need a GPU", "count", image, "--alpha", 0.5)
    assert cohist.run("count", image).stderr == ""
    for dynamic in ["dynamic", "-1", "2"]:
        result = cohist.run("count", image, "--alpha", dynamic)
        assert result.returncode == 0
        assert "no usable GPU" in result.stderr


def test_a_full_disk_is_an_error(cohist, image):
    with open("/dev/full", "w") as full:
        result = cohist.run("count", image, stdout=full)
    assert result.returncode == 1
    assert "No space left" in result.stderr


def interrupt(cohist, *flags, after):
    with open("huge", "wb") as sparse:
        sparse.truncate(2**40 if not flags else 2**31)
    (cohist.folder / "out.csv").write_text("old")
    command = cohist.command("count", "huge", "--dtype", "u8", "-o", "out.csv", *flags)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while len(os.listdir()) < 3:  # until the draft of out.csv is there
            assert process.poll() is None
            time.sleep(0.005)
        time.sleep(after)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == 130
        assert process.stdout.read() == b""
    assert sorted(os.listdir()) == ["huge", "out.csv"]
    assert (cohist.folder / "out.csv").read_text() == "old"


def test_ctrl_c_leaves_the_old_output(cohist):
    interrupt(cohist, after=0.02)


def test_ctrl_c_stops_the_gpu(cohist, gpu):
    interrupt(cohist, "-a", "dynamic", "-t", 0, "-g", 1, "-i", 1, after=3)
