"""Tables as people save them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

EDGES = "--edges=-2000,-1,0,1,2,3,4,2000"


@pytest.fixture(autouse=True)
def _needs_tables(cohist):
    cohist.needs("text")


def save(text):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "t.csv"


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("site,depth\nA,1.5\nB,2.5", "DEPTH", [1.5, 2.5]),
        ("site,depth\nA,1.5\nB,2.5\n", None, [1.5, 2.5]),
        ("\ufeffdepth;site\r\n1,5;A\r\n;\r\n\r\n-0,5;B\r\n", "depth", [1.5, -0.5]),
        ("a\tb\r1\t2\r3\t\r", "b", [2, np.nan]),
        ("a|b\n1|2\n3|NA\n", "2", [2, np.nan]),
        (
            'Survey 2026\n\nsite,depth\n"A, ""north""\nend",1.5\nB,\nC,+3e0\n',
            "depth",
            [1.5, np.nan, 3],
        ),
        ("Depth,,\n,,\nYear,2026,\nid,site,depth\n1,A,0.5\n2,B,3\n", "depth", [0.5, 3]),
        ("Survey\ndepth\n1\n2\n3\n", None, [1, 2, 3]),
        ("1,2\n3,0.5\n", "2", [2, 0.5]),
        ("A,NA\nB,1\nC,2\n", None, [np.nan, 1, 2]),
        ("1\n\n2.5\n-inf\nnan\n", None, [1, 2.5, -np.inf, np.nan]),
        ("depth\n1,5\n2,5\n", None, [1.5, 2.5]),
        ("1,5\n3\n2,25\n1\n", None, [1.5, 3, 2.25, 1]),
        ('site,depth\nA,"1,5"\nB,"1.234,5"\n', "depth", [1.5, 1234.5]),
        ('site,depth\nA,"1,234"\nB,0.5\n', "depth", [1234, 0.5]),
        ("a;b\n1.234;1\n0.5;2\n", "a", [1.234, 0.5]),
        ("# x y\n 1.0e+00   2.0e+00\n# pause\n3\t0.5\n", "y", [2, 0.5]),
        ("tags,b\nx;y,1\nu;v,2\n", "b", [1, 2]),
        ('size,b\n5" nail,1\n"#7",2\n', "b", [1, 2]),
        ("site,2020,2021\nA,1,2\nB,3,0\n", "2021", [2, 0]),
        ("HÖHE,b\n1,2\n", "höhe", [1]),
        (b"H\xf6he,b\n1,2\n", "b", [2]),
        ("x,X\n1,2\n", "X", [2]),
        ("a,b,\n1,2,\n3,0,\n", "b", [2, 0]),
        ("a,b\n", "b", []),
        ("a;b\nx;1\u00a0234,5\ny;2\n", "b", [1234.5, 2]),
        ("a,b\n\x1b[1mx\0,1'234.5\ny,2\n", "b", [1234.5, 2]),
        ("a,b\nTotal,1\nx,2\nTotal,3\n", "b", [1, 2, 3]),
        ("Survey, 2026\na,b\n1,2\n3,0\n4,1\n", "2", [2, 0, 1]),
        ("# made, today\na,b\nx,2\ny,0\nz,1\n", None, [2, 0, 1]),
        ("P5\n1\n2\n", None, [1, 2]),
    ],
)
def test_a_table_gives_its_values(cohist, text, column, values):
    np.save("clean.npy", np.array(values, float))
    wanted = cohist.count("clean.npy", EDGES)
    got = cohist.count(save(text), EDGES, *(["--column", column] if column else []))
    assert {**got, "run": 0} == {**wanted, "run": 0}


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("depth\n1\ndeep\n3\n", "--column depth", "line 3: 'deep'"),
        ("depth\ndeep\n1\n3\n", "--column depth", "line 2: 'deep'"),
        ('a,b\n"x\ny",1\nz,one\nw,2\nv,3\n', "--column b", "line 4: 'one'"),
        ("a,b,c\n1,2,x\n", "", "1 'a', 2 'b', 3 'c' (no numbers)"),
        ("a,b\n1,2\n", "--column c", "no column 'c'"),
        ("a,b\n1,2\n", "--column 3", "no column '3'"),
        ("a,a\n1,2\n", "--column a", "several columns are named"),
        ("1,5\n2,5\n", "", "--decimal"),
        ("a\tb\n1,234\t1\n", "--column a", "decimals or thousands"),
        ("a;b\n1.234;1\n", "--column a", "decimals or thousands"),
        ("a;b\n1,5;1\n2.5;1\n", "--column a", "line 3"),
        ("a,b\nx,1\nx,y,2\nx,3\nx,4\n", "--column b", "line 3 has 3 cells"),
        ("a,b\nx,1\nx,2\nx,3\nx", "--column b", "line 5 has 1 cell"),
        ('a,b\n1,x\n2,x\n3,"x\n4,y\n', "--column a", "line 4 opens a quote"),
        ("a\n0.5\n9007199254740993\n", "", "would be rounded"),
        ("a,b\nx,1\ny,2\nTotal:,3\n\n", "", "line 4 is labelled 'Total:'"),
        ("a,b\nx,oops\ny,2\nz,3\n", "", "line 2: 'oops'"),
        ("depth\n#DIV/0!\n2\n3\n", "", "line 2: '#DIV/0!'"),
        ("a,b\n1,3\n2,500\n4,5\n", "--column 3", "no column '3'"),
        ("a,b\n1,3\n2,500\n4,5\n", "--column 500", "no column '500'"),
        ("just some words\n", "", "no column holds numbers"),
        ("", "", "empty"),
    ],
)
def test_what_is_unclear_is_refused(cohist, text, flags, cause):
    cohist.refuses(1, cause, "count", save(text), *flags.split())


def test_rows_are_split_as_by_pythons_csv_module(cohist):
    generator = np.random.default_rng(2)
    parts = ["a", " ", ",", '"', "\n", "\r\n", "\t", ";"]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        with open("t.csv", "w", newline="") as file:
            writer = csv.writer(file, quoting=quoting)
            writer.writerow(["left", "v", "right"])
            for value in range(2000):
                left, right = (
                    "".join(generator.choice(parts, generator.integers(4))) for _ in "ab"
                )
                writer.writerow([left, value, right])
        result = cohist.count("t.csv", "--column", "v", "--bins", 2000, "--range", 0, 2000)
        assert (result["counts"], result["samples"]) == ([1] * 2000, 2000)


def test_flags_settle_what_is_unclear(cohist):
    assert cohist.count(save("1,5\n2,5\n"), "--decimal", ",")["edges"][0] == 1.5
    assert (
        cohist.count(save("a;b\n1.234;1\n"), "--column", "a", "--decimal", ",")["edges"][0]
        == 1233.5
    )
    assert (
        cohist.count(save("a:b\n1:2\n3:4\n"), "--column", "b", "--separator", ":")["edges"][0] == 2
    )


def test_long_integers_are_not_rounded(cohist):
    result = cohist.count(save(f"id,t\na,{2**62 + 1}\nb,\nc,{2**62 + 3}\n"), "--bins", 2)
    assert (result["edges"], result["counts"], result["nan"]) == (
        [2**62 + n for n in (1, 2, 3)],
        [1, 1],
        1,
    )


def test_dtype_sets_a_columns_type(cohist):
    result = cohist.count(save(f"a\n0.5\n{2**53 + 1}\n"), "--dtype", "f64", "--bins", 1)
    assert (result["edges"], result["counts"]) == ([0.5, 2**53], [2])


def test_a_long_table_is_cut_between_its_rows(cohist):
    values = np.random.default_rng(1).normal(size=120_000)
    notes = ['"one\n2,3\n""four"","', '5" nail', "", '"a,b"']
    text = "note,v\n" + "".join(f"{notes[n % 4]},{v!r}\n" for n, v in enumerate(values.tolist()))
    counts, edges = np.histogram(values, 256)
    for result in (
        cohist.count(save(text), "-t", 3),
        json.loads(cohist.piped(text.encode()).stdout),
    ):
        assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
    line = text.count("\n") + 1
    cohist.refuses(
        1, f"line {line}: 'x'", "count", save(text + ",x\n" + text[7:] + ",y\n"), "-t", 3
    )
