"""Tables of several pieces, whose cuts fall inside rows and inside quotes."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

NOTES = ["plain", "a,b", 'a "b"', "one\ntwo", "ends in a line\n", "\n1,2.5,3\n", "x\r\ny", ""]


def write(rows, line_end):
    with open("a.csv", "w", newline="") as file:
        csv.writer(file, lineterminator=line_end).writerows([["id", "note", "x"], *rows])
    return Path("a.csv").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_every_row_is_counted_once_and_a_fault_has_its_line(cohist, seed):
    dice = np.random.default_rng(seed)
    longest = [1, 1, 300, 300, 3000, 40_000][seed]
    count = 6_000_000 // (20 + 4 * longest)
    notes = [
        NOTES[at] * size
        for at, size in dice.integers([0, 1], [len(NOTES), longest + 1], (count, 2))
    ]
    values = dice.integers(0, 256, count)
    rows = [*zip(range(count), notes, values, strict=True)]
    flags = "--column", "x", "--range", 0, 256, "--quote", '"', "-t", 7
    text = write(rows, ["\n", "\r\n"][seed % 2])
    wanted = np.bincount(values, minlength=256).tolist()
    assert cohist.count("a.csv", *flags)["counts"] == wanted
    assert json.loads(cohist.piped(text, *flags).stdout)["counts"] == wanted

    bad = int(dice.integers(count // 2, count - 5))
    rows[bad], rows[-5] = (bad, "", "oops"), (0, "", "later")
    before = write(rows, ["\n", "\r\n"][seed % 2]).split(b"oops")[0]
    cohist.refuses(1, f"line {len(before.splitlines())}: 'oops'", "count", "a.csv", *flags)


@pytest.mark.parametrize("rows", [95_300, 107_500, 131_000, 400_000])
def test_the_footer_is_found_wherever_the_last_cut_is(cohist, rows):
    body = "day,amount\n" + "".join(f"{day:07},{day % 90 + 10}\n" for day in range(rows))
    Path("a.csv").write_text(body + "Total,123456\n")
    for way in "a.csv", "-":
        result = cohist.run(
            "stats", way, "--column", "amount", "--format", "json", input=body + "Total,123456\n"
        )
        assert json.loads(result.stdout)["samples"] == rows
        assert f"line {rows + 2}" in result.stderr
    flags = "--column", "amount", "--skip-footer", 90_001, "-t", 4
    assert cohist.count("a.csv", *flags)["samples"] == rows - 90_000


def test_a_quote_that_is_never_closed_has_its_line(cohist):
    Path("a.csv").write_text("a,x\n" + "plain,1\n" * 400_000 + '"open,2\n' + "plain,1\n" * 400_000)
    cohist.refuses(1, "line 400002 opens a quote", "count", "a.csv", "-t", 4)
