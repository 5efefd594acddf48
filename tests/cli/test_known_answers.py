"""Inputs that histogram libraries are known to get wrong."""

from math import inf, nan

import numpy as np
import pytest

BIG = 2**53

# dtype, values, repeats, flags, {bin: count}, other fields
CASES = {
    "on a rounded edge": ("<f8", [1.0, 1.1], 1, "-b 10 --range 0.9 1.1", {5: 1, 9: 1}, {}),
    "uneven division": ("<i4", [2, 3, 6, 11], 1, "-b 7 --range 0 12", {1: 2, 3: 1, 6: 1}, {}),
    "float32 on the lower edge": (
        "<f4", [0.7], 1, "-b 3 --range 0.7 1.0", {0: 1},
        {"edges": [0.699999988079071, 0.800000011920929, 0.8999999761581421, 1.0]},
    ),
    "past 2^24 in a bin": ("<f4", [0.5], 2**24 + 3, "-b 2 --range 0 2", {0: 2**24 + 3}, {}),
    "negative int8": (
        "<i1", [-128, -1, 0, 127], 1, "-b 4 --range -128 128", {0: 1, 1: 1, 2: 1, 3: 1}, {},
    ),
    "NaN and infinities": (
        "<f4", [nan, 0.25, 0.75, inf, -inf], 1, "-b 2 --range 0 1", {0: 1, 1: 1},
        {"underflow": 1, "overflow": 1, "nan": 1},
    ),
    "automatic range skips them": (
        "<f8", [nan, 1, 3, inf], 1, "-b 2", {0: 1, 1: 1},
        {"edges": [1, 2, 3], "overflow": 1, "nan": 1},
    ),
    "span overflows float32": ("<f4", [-3e38, 1e38, 3e38], 1, "-b 4", {0: 1, 2: 1, 3: 1}, {}),
    "constant": (
        "<i4", [7], 3, "-b 3", {1: 3}, {"edges": [6.5, 6.833333333333333, 7.166666666666667, 7.5]},
    ),
    "empty": ("<f4", [], 1, "-b 3", {}, {"edges": [0, 0.3333333432674408, 0.6666666865348816, 1]}),
    "big-endian": (">u2", [1, 1, 256], 1, "-b 2 --range 0 512", {0: 2, 1: 1}, {}),
    "unaligned and odd": (
        "<u4", [1, 2, 3], 33335, "-b 4 --range 0 4 --offset 1", {1: 33335, 2: 33335, 3: 33335}, {},
    ),
    "above 2^53": (
        "<i8", [BIG + 1, BIG + 2, BIG + 3], 1, "-b 2", {0: 1, 1: 2},
        {"edges": [BIG + 1, BIG + 2, BIG + 3]},
    ),
    "all 64 bits": (
        "<u8", [2**63 - 1, 2**63, 2**64 - 1], 1, "-b 2 --bits 64", {0: 1, 1: 2},
        {"edges": [0, 2**63, 2**64]},
    ),
    "given edges": (
        "<f8", [0.5, 1, 10, 100, 101], 1, "--edges 1,10,100", {0: 1, 1: 2},
        {"underflow": 1, "overflow": 1},
    ),
    "endless edges": (
        "<f2", [-inf, -0.0, inf], 1, "--edges -inf,0,inf", {0: 1, 1: 2}, {"edges": [-inf, 0, inf]},
    ),
    "Chai's rule, clamped": (
        ">u2", [1023, 1024, 4095, 5000], 1, "--bits 12 -b 364 --clamp", {90: 1, 91: 1, 363: 2},
        {"overflow": 0},
    ),
    "a bin for each byte": ("<i1", [-3, 5], 1, "", {125: 1, 133: 1}, {}),
    "a bin for each of 8 values": ("<u2", [0, 7, 8], 1, "--bits 3", {0: 1, 7: 1}, {"overflow": 1}),
}  # fmt: skip

SPLITS = ["-a 0", "-a 0.3", "-a dynamic", "-a dynamic --worklist host"]


def check(cohist, case, more_flags=""):
    code, values, repeats, flags, counts, fields = case
    samples = np.tile(np.array(values, code), repeats).astype(code)
    (cohist.folder / "in").write_bytes(b"\x7f" * ("--offset" in flags) + samples.tobytes())
    dtype = f"{code[1]}{8 * int(code[2])}{'be' if code[0] == '>' else ''}"
    got = cohist.count("in", "--dtype", dtype, "--verify", *f"{flags} {more_flags}".split())
    assert {i: n for i, n in enumerate(got["counts"]) if n} == counts
    assert got["samples"] == samples.size == sum(w["samples"] for w in got["run"]["workers"])
    assert {key: got[key] for key in fields} == fields


@pytest.mark.parametrize("name", CASES)
def test_known_answer(cohist, name):
    check(cohist, CASES[name])


def test_ten_million_bins(cohist):
    values = [0, 5_000_000, 9_999_999]
    check(cohist, ("<i4", values, 1000, "-b 1e7 --range 0 1e7", dict.fromkeys(values, 1000), {}))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("name", ["unaligned and odd", "empty", "past 2^24 in a bin"])
def test_known_answer_with_the_gpu(cohist, gpu, name, split):
    check(cohist, CASES[name], split)
