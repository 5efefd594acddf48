"""Files that are compressed with gzip or zstd."""

import gzip
import io
import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

PIXELS = np.random.default_rng(1).integers(0, 256, (600, 700), "u1")
TABLE = ("id,v\n" + "".join(f"{row},{v}\n" for row, v in enumerate(PIXELS.flat))).encode()


@pytest.fixture(params=["gzip", "zstd"])
def codec(request, cohist):
    cohist.needs(request.param)
    if request.param == "zstd" and not shutil.which("zstd"):
        pytest.skip("there is no zstd command")
    return request.param


def packed(codec, data):
    if codec == "gzip":
        return gzip.compress(data, 1)
    return subprocess.run(["zstd", "--long=30"], input=data, capture_output=True, check=True).stdout


def saved(kind):
    """The bytes of PIXELS in that format, and the flags that it needs."""
    file = io.BytesIO()
    if kind == "text":
        return TABLE, ["--column", "v"]
    if kind == "headerless":
        return PIXELS.tobytes(), ["--dtype", "u8"]
    if kind == ".npy":
        np.save(file, PIXELS)
    elif kind == "TIFF":
        tifffile.imwrite(file, PIXELS)
    else:
        Image.fromarray(PIXELS).save(file, "PPM" if kind == "PNM" else kind)
    return file.getvalue(), []


KINDS = ["text", "headerless", ".npy", "TIFF", "PNG", "JPEG", "PNM"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_counts_as_if_it_were_not_compressed(cohist, codec, kind):
    cohist.needs(kind)
    data, flags = saved(kind)
    Path("plain").write_bytes(data)
    Path("packed").write_bytes(packed(codec, data))
    wanted = np.array(cohist.count("plain", *flags)["counts"])
    assert wanted.sum() == PIXELS.size
    assert cohist.count("packed", "plain", "packed", *flags)["counts"] == list(3 * wanted)
    assert json.loads(cohist.piped(packed(codec, data), *flags).stdout)["counts"] == list(wanted)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_or_a_wrong_checksum_is_an_error_even_behind_the_last_sample(cohist, codec, kind):
    cohist.needs(kind)
    data, flags = saved(kind)
    whole = packed(codec, data + bytes(300_000 if kind in (".npy", "PNG") else 0))
    for cause, broken in [
        ("truncated", whole[:-1]),
        ("truncated", whole[: len(whole) // 2]),
        ("truncated", whole[:5]),
        ("damaged", whole[:-1] + bytes([whole[-1] ^ 1])),
        ("damaged", whole + b"something else"),
    ]:
        Path("a").write_bytes(broken)
        cohist.refuses(1, f"a: the {codec} file is {cause}", "count", "a", *flags)
        assert cause.encode() in cohist.piped(broken, *flags).stderr


@pytest.mark.parametrize("at", [30, 2_000_000])
def test_damage_is_named_rather_than_the_nonsense_that_it_gives(cohist, at):
    cohist.needs("gzip")
    cohist.needs("text")
    stored = bytearray(gzip.compress(TABLE, 0))
    stored[at : at + 40] = b"x,\0\1\n" * 8
    Path("a").write_bytes(stored)
    cohist.refuses(1, "the gzip file is damaged", "count", "a", "--column", "v")


def test_members_and_frames_are_one_stream(cohist, codec):
    parts = [packed(codec, part) for part in (b"\1\2\3", b"", b"\4", PIXELS.tobytes())]
    skippable = struct.pack("<II", 0x184D2A5E, 3) + b"abc"
    joined = b"".join(parts) + bytes(99) if codec == "gzip" else skippable.join([b"", *parts, b""])
    Path("a").write_bytes(joined)
    wanted = np.bincount([1, 2, 3, 4, *PIXELS.flat])
    assert cohist.count("a", "--dtype", "u8")["counts"] == list(wanted)


def test_a_bgzip_file_needs_its_empty_last_block(cohist):
    def block(data):
        rest = gzip.compress(data)[10:]
        return (
            b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0" + struct.pack("<H", len(rest) + 17) + rest
        )

    cohist.needs("gzip")
    Path("a").write_bytes(block(b"\1\1") + block(b"\1") + block(b"") + gzip.compress(b"\1"))
    assert cohist.count("a", "--dtype", "u8")["counts"][1] == 4
    Path("a").write_bytes(block(b"\1\1") + block(b"\1"))
    cohist.refuses(1, "truncated", "count", "a", "--dtype", "u8")


def test_an_offset_is_into_the_contents_unless_it_is_0(cohist, codec):
    stored = packed(codec, b"head" + bytes([7] * 50))
    Path("a").write_bytes(stored)
    assert cohist.count("a", "--dtype", "u8", "--offset", 4)["counts"][7] == 50
    assert sum(cohist.count("a", "--dtype", "u8", "--offset", 0)["counts"]) == len(stored)
    Path("a").write_bytes(stored[:4] + b"\xff" * 50)
    cohist.refuses(1, "--offset 0", "count", "a", "--dtype", "u8")


def test_a_file_can_be_read_twice(cohist, codec):
    Path("a").write_bytes(packed(codec, saved(".npy")[0]))
    found = json.loads(cohist.ok("stats", "a", "a", "--each-file", "--format", "json"))
    assert found["samples"] == 2 * PIXELS.size
    assert found["mean"] == pytest.approx(PIXELS.mean())


def test_compressed_json_is_refused_by_its_name(cohist, codec):
    Path("a").write_bytes(packed(codec, b'{"ms": 3}\n{"ms": 4}\n'))
    cohist.refuses(1, f"JSON lines, inside {codec}; for lines, in Python", "count", "a")
