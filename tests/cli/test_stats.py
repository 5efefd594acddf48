"""cohist stats."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

GENERATOR = np.random.default_rng(5)
PERCENTS = [0, 0.1, 50, 99.9]
ASKED = "--percentiles", "0,0.1,50,99.9"


def stats(cohist, *arguments):
    return json.loads(cohist.ok("stats", *arguments, "--format", "json"))


def assert_describes(found, values):
    numbers = values[~np.isnan(values)].astype(float)
    assert (found["samples"], found["nan"]) == (values.size, values.size - numbers.size)
    assert (found["min"], found["max"]) == (numbers.min(), numbers.max())
    assert (found["mean"], found["std"]) == pytest.approx((numbers.mean(), numbers.std()), 1e-10)
    wanted = np.nanpercentile(values, PERCENTS)
    assert found["percentiles"] == dict(zip(map(str, PERCENTS), wanted, strict=True))


def test_three_numbers(cohist):
    cohist.needs("text")
    Path("a.txt").write_text("1\n7\n2\n")
    assert stats(cohist, "a.txt", "--percentiles", "0.1,50,99.9") == {
        "samples": 3,
        "nan": 0,
        "ignored": 0,
        "min": 1,
        "max": 7,
        "mean": 10 / 3,
        "std": pytest.approx(np.std([1, 2, 7]), 1e-15),
        "percentiles": {"0.1": 1.002, "50": 2, "99.9": np.percentile([1, 2, 7], 99.9)},
    }
    assert cohist.ok("stats", "a.txt", "--percentiles", 50).splitlines() == [
        "samples  nan  min  max      mean       std  50%",
        "      3    0    1    7  3.333333  2.624669    2",
    ]


@pytest.mark.parametrize("dtype", ["u1", ">i2", "i4", "f4", "f8"])
def test_several_files_together_and_each_by_itself(cohist, dtype):
    parts = GENERATOR.normal(1e9 if dtype == "f8" else 100, 9, (2, 150_000)).astype(dtype)
    if parts.dtype.kind == "f":
        parts[0, ::7] = np.nan
    for name, part in zip("ab", parts, strict=True):
        np.save(f"{name}.npy", part)
    found = stats(cohist, "a.npy", "b.npy", "--each-file", *ASKED)
    assert_describes(found, parts)
    assert [one["file"] for one in found["files"]] == ["a.npy", "b.npy"]
    for one, part in zip(found["files"], parts, strict=True):
        assert_describes(one, part)


def test_channels_ignored_values_and_csv(cohist):
    pixels = GENERATOR.integers(0, 256, (30, 20, 3), "u1")
    Path("=a,b.ppm").write_bytes(b"P6 20 30 255 " + pixels.tobytes())
    found = stats(cohist, "=a,b.ppm", "--ignore", 0, *ASKED)
    assert_describes(found, pixels[pixels > 0])
    assert found["ignored"] == (pixels == 0).sum()
    for one, channel in zip(found["channels"], pixels.T, strict=True):
        assert_describes(one, channel[channel > 0])
    text = cohist.ok("stats", "=a,b.ppm", "--each-file", "--format", "csv")
    rows = list(csv.DictReader(text.splitlines()))
    assert [(row["file"], row["channel"], float(row["50%"])) for row in rows] == [
        ("'=a,b.ppm", name, np.median(channel))
        for name, channel in zip(["red", "green", "blue"], pixels.T, strict=True)
    ]


def test_a_column_with_gaps_and_one_with_nothing(cohist):
    cohist.needs("text")
    Path("a.csv").write_text(f"a,b\n{2**60},\n,nan\n{2**60 + 3},\n")
    found = stats(cohist, "a.csv", "--column", "a")
    assert (found["samples"], found["nan"], found["max"]) == (3, 1, 2**60 + 3)
    found = stats(cohist, "a.csv", "--column", "b", "--percentiles", 50)
    assert (found["mean"], found["percentiles"]) == (None, {"50": None})
    cohist.refuses(2, "from 0 to 100", "stats", "a.csv", "--percentiles", "5,101")


@pytest.mark.parametrize(("dtype", "copies"), [("f4", 3), ("f4", 70), ("u2", 140)])
def test_a_pipe_of_any_length_is_exact(cohist, dtype, copies):
    tile = GENERATOR.lognormal(5, 1, 1 << 20).astype(dtype)
    command = cohist.command("stats", "-", "--dtype", dtype[0] + str(8 * tile.itemsize))
    result = subprocess.run(
        [*command, "--percentiles", "0,30", "--format", "json"],
        input=tile.tobytes() * copies,
        capture_output=True,
        check=True,
    )
    found = json.loads(result.stdout)
    assert (found["samples"], found["percentiles"]["0"]) == (copies << 20, tile.min())
    wanted = np.sort(tile)[int(0.3 * ((copies << 20) - 1)) // copies]
    assert (found["percentiles"]["30"], result.stderr) == (pytest.approx(wanted, 1e-6), b"")


@pytest.mark.parametrize("alpha", [0, 0.5, "dynamic"])
def test_the_gpu_takes_its_share(cohist, gpu, alpha):
    values = GENERATOR.normal(size=3_000_000)
    np.save("a.npy", values)
    assert_describes(stats(cohist, "a.npy", "--alpha", alpha, *ASKED), values)
