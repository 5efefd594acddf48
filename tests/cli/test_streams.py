"""Pipes, large files, and what is left out or spaced out."""

import json
import lzma
import os
import pty
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


def sparse(size):
    with open("big", "wb") as file:
        file.truncate(size)
    return "big"


def test_a_pipe_is_counted_with_files(cohist, image):
    array = np.load(image)
    np.save("high.npy", array + 5000)
    counts, edges = np.histogram([array, array + 5000], 256)
    result = json.loads(cohist.piped(image.read_bytes(), "high.npy").stdout)
    assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
    raw = cohist.piped(b"abc" + array.astype(">u2").tobytes(), "--dtype", "u16be", "--offset", 3)
    assert json.loads(raw.stdout)["counts"] == np.histogram(array, 256)[0].tolist()
    with open(image) as file:
        assert "samples" in cohist.run("count", "-", stdin=file).stdout
    assert b"standard input: the file is truncated" in cohist.piped(image.read_bytes()[:-1]).stderr
    assert b"inside a sample" in cohist.piped(b"abc", "--dtype", "u16").stderr


def test_a_long_pipe_is_spooled_while_its_range_is_found(cohist, monkeypatch):
    zeros = bytes(260 << 20)
    found = json.loads(cohist.piped(zeros + b"\7" + bytes(7), "--dtype", "u64", "--bins", 7).stdout)
    assert found["counts"] == [len(zeros) // 8, 0, 0, 0, 0, 0, 1]
    monkeypatch.setenv("TMPDIR", "no such folder")
    assert b"set TMPDIR" in cohist.piped(zeros, "--dtype", "u64").stderr
    result = json.loads(cohist.piped(zeros, "--dtype", "u64", "--range", 0, 1).stdout)
    assert result["counts"][0] == len(zeros) // 8


def test_what_does_not_fit_the_buffer_is_read_twice(cohist):
    with open(sparse(260 << 20), "r+b") as file:
        file.seek(-16, os.SEEK_END)
        file.write(np.array([7, 9], "<u8").tobytes())
    result = cohist.count("big", "--dtype", "u64", "--ignore", 9, "--bins", 2)
    assert (result["counts"], result["edges"]) == ([(260 << 17) - 2, 1], [0, 3.5, 7])


def test_memory_does_not_grow_with_the_file(cohist, no_gpu):
    command = cohist.command("count", sparse((1 << 30) + 8), "--dtype", "u64", "--format", "json")
    peak = 0
    with subprocess.Popen([*command, "--bits", "1"], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
            time.sleep(0.005)
        assert json.load(process.stdout)["counts"] == [(1 << 27) + 1, 0]
    assert 0 < peak < 512 << 10


def test_a_file_that_shrinks_is_an_error(cohist):
    command = cohist.command("count", sparse(1 << 38), "--dtype", "u8")
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stderr=terminal, env=environment) as process:
        shown = os.read(screen, 4096)
        os.truncate("big", 1000)
        assert process.wait(timeout=60) == 1
    assert b"] counting, " in shown
    assert b"big: it shrank" in shown + os.read(screen, 4096)


def test_compressed_and_unknown_files(cohist):
    Path("a.xz").write_bytes(lzma.compress(b"1\n2\n"))
    np.savez("a.npz", [1])
    cohist.refuses(1, "xz -dc", "count", "a.xz")
    cohist.refuses(1, "--offset 0", "count", "a.xz", "--dtype", "u8")
    cohist.refuses(1, "a.npz: it is a compressed zip", "count", "a.npz")
    assert cohist.count("a.xz", "--dtype", "u8", "--offset", 0)["counts"][0xFD] >= 1


@pytest.mark.parametrize(
    ("dtype", "ignored"),
    [("u1", 0), (">i2", -9999), ("<f4", -9999.9), (">f8", 0), ("<f2", 3), ("<u8", 2**64 - 1)],
)
def test_an_ignored_value_is_in_neither_the_counts_nor_the_range(cohist, dtype, ignored):
    kept = np.array([5, 6, 6, 90], dtype)
    signed_zero = [-0.0] if ignored == 0 else [ignored]
    np.save(
        "a.npy",
        np.concatenate([np.array([ignored], dtype), kept, np.array(signed_zero, dtype)]).astype(
            dtype
        ),
    )
    result = cohist.count("a.npy", f"--ignore={ignored}", "--bins", 5, "--verify")
    counts, edges = np.histogram(kept, 5)
    assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
    assert (result["samples"], result["ignored"]) == (4, 2)


@pytest.mark.parametrize("dtype", ["i2", ">f4", "f8"])
def test_logarithmic_edges_span_the_positive_samples(cohist, dtype):
    np.save("a.npy", np.array([-5, 0, 1, 9, 10, 100, 999, 1000], dtype))
    result = cohist.count("a.npy", "--log", "--bins", 3)
    assert (result["edges"], result["counts"], result["underflow"]) == (
        [1, 10, 100, 1000],
        [2, 1, 3],
        2,
    )
    edges = cohist.count("a.npy", "--log", "--range", 0.3, 77)["edges"]
    assert edges == pytest.approx(np.geomspace(0.3, 77, 257), rel=1e-14)
    np.save("a.npy", np.array([-5, 0], dtype))
    cohist.refuses(1, "positive samples", "count", "a.npy", "--log")
