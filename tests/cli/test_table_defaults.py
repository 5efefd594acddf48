"""Without flags, a table gives its true numbers or a refusal. A note never excuses wrong ones."""

import json
import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _needs_tables(cohist):
    cohist.needs("text")


def save(text):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "t.csv"


def assert_values(cohist, text, flags, values):
    """Returns what was said on standard error."""
    done = cohist.run("stats", save(text), *flags, "--format", "json")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    figures = [found["samples"] - found["nan"], found["min"], found["max"], found["mean"]]
    assert figures == pytest.approx([len(values), min(values), max(values), np.mean(values)])
    return done.stderr


def column_flags(column):
    return ["--column", column] if column else []


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("5,-1\n6,25\n7,75\n", 1, [5, 6, 7]),
        ("5 -1\n6 250\n7 750\n", 1, [5, 6, 7]),
        ("NULL,1\n6,25\n7,75\n", 1, [6, 7]),
        ("5.5,1\n6,25\n7,75\n", 1, [5.5, 6, 7]),
        ("5,10\n6,25\n7,75\n", 2, [10, 25, 75]),
        ("a,b\n5,10\n6,25\n", 1, [5, 6]),
        ("mass\n6,25\n7,75\n", "mass", [6.25, 7.75]),
        ("mass\n6,25\n7,75\n", 1, [6.25, 7.75]),
        ("Mass, g\n6,25\n7,75\n", "Mass, g", [6.25, 7.75]),
        ("1,5;2,5\n3,5;4,5\n", 1, [1.5, 3.5]),
        ("a;2,5\nb;4,5\n", 2, [2.5, 4.5]),
        ("1,5 2,5\n3,5 4,5\n", 1, [1.5, 3.5]),
        ("1, 2\n3, 4\n", 1, [1, 3]),
        ("1 | 2 | 3\n4 | 5 | 7\n", 3, [3, 7]),
        ("a b\t1\t2\nc d\t3\t5\n", 3, [2, 5]),
        ("Harbour survey\n\nsite,mass\na,1\nb,2\n", None, [1, 2]),
        ("2026 survey\n\nmass\n1\n2\n", None, [1, 2]),
        ("Harbour survey\n3,1\n4,2\n", 2, [1, 2]),
        ("Serial,4711\ntime,mass\n1,3\n2,4\n", "mass", [3, 4]),
        ("Serial,4711\ntime,mass\n1,3\n2,4\n", 2, [3, 4]),
        ("a,1\nb,2,3\nc,4,5\nd,6,7\n", 2, [1, 2, 4, 6]),
        ("site,2020-01,2020-02\na,1,2\nb,3,5\n", 3, [2, 5]),
        ("2theta,n\n1,2\n3,5\n", 1, [1, 3]),
        ("0,0\n0.5,1.5\n1.5,2.5\n", 2, [0, 1.5, 2.5]),
        ("a,b\nMax,1\nEve,2\nBob,6\n", "b", [1, 2, 6]),
        ("a,b\nEve,1\nMax,2\nBob,6\n", "b", [1, 2, 6]),
        ("t,unit\n1,min\n2,s\n6,min\n", "t", [1, 2, 6]),
        ("what,b\nmean,1\nsd,2\nmax,6\n", "b", [1, 2, 6]),
        ("grade,b\ngood,1\naverage,2\npoor,3\naverage,6\n", "b", [1, 2, 3, 6]),
        ("a,b\n1,3\n2,4\n6,\n", "a", [1, 2, 6]),
        ("a,b\n1,3\n2,4\nNA,5\n", "b", [3, 4, 5]),
        ("a,b\nx,1\ny,2\nz,3\n", "b", [1, 2, 3]),
        (",0,1,2\n0,10,20,30\n1,11,21,31\n", "name:2", [30, 31]),
        (",0,1,2\n0,10,20,30\n1,11,21,31\n", "position:2", [10, 11]),
        ("0,1,2\n7,3,5\n9,1,4\n", "name:2", [5, 4]),
        ('city  v\n"New York"  5\nOslo  3\n', "v", [5, 3]),
        ("a,b\nx,1\n# checked, twice\n# pause,\ny,2\n", "b", [1, 2]),
        ("m\n2\n1e-999\n-1e-999\n", None, [2, 0, 0]),
        ("   mass  site  kind\n0     4   bay  reef\n1     9  pier  sand\n", "mass", [4, 9]),
        ("who   mem  command\nroot  1.5  sh -c\nme    2.5  ls\n", "mem", [1.5, 2.5]),
        pytest.param("# a remark; long, dull\n" * 90_000 + "m\n3\n4\n", None, [3, 4], id="remarks"),
        pytest.param("##key=a,b\n" * 20_000 + "n\tm\nx\t3\ny\t4\n", "m", [3, 4], id="hashes"),
    ],
)
def test_what_can_be_known_is_read_without_a_word(cohist, text, column, values):
    assert assert_values(cohist, text, column_flags(column), values) == ""


@pytest.mark.parametrize(
    "text",
    [
        "no,m\n1,4\n2,8\nTotal,12\n",
        "no,m\n1,4\n2,8\nGrand mean (g):,6\nCV,0.3\n",
        "no,label,m\n1,,4\n2,,8\n3,Mean,6\n4,SD,2.8\n",
        "m;no\n4;1\n8;2\n6;AVERAGE\n\nSource: our own\n",
        "no m\n1 4\n2 8\nMin 4\nMax 8\n",
    ],
)
def test_closing_rows_are_left_out(cohist, text):
    assert "--skip-footer" in assert_values(cohist, text, ["--column", "m"], [4, 8])


@pytest.mark.parametrize(
    ("text", "column", "flags", "values"),
    [
        ("5,10\n6,25\n", 1, ["--separator", ","], [5, 6]),
        ("5,10\n6,25\n", 1, ["--separator", "tab"], [5.1, 6.25]),
        ("5 100\n6 250\n", 1, ["--separator", "space"], [5, 6]),
        ("Site 1,12\nSite 2,15\n", 2, ["--separator", ","], [12, 15]),
        ("1,5 a b\n2,5 c\n3,5 d e f\n", 1, ["--separator", "space"], [1.5, 2.5, 3.5]),
        ("Mass, g\n6,25\n7,75\n", 1, ["--separator", "tab"], [6.25, 7.75]),
        ("no,1999\n5,10\n6,25\n", 2, ["--header", 1], [10, 25]),
        ("no,7\n5,10\n6,25\n", 2, ["--header", 1], [10, 25]),
        ("land,2019,2020\na,3,1\nb,4,2\n", 3, ["--header", 1], [1, 2]),
        ("site,10,20\na,0.5,1.5\nb,2.5,3.5\n", 3, ["--header", 1], [1.5, 3.5]),
        ("0,1,2\n7,3,5\n9,1,4\n", 3, ["--header", 1], [5, 4]),
        ("0\n1.5\n2.5\n", 1, ["--header", "none"], [0, 1.5, 2.5]),
        ("a,9\nid,m\nb,1\nc,2\n", "m", ["--header", 2], [1, 2]),
        (">90\n4\n8\n", 1, ["--missing", ">90"], [4, 8]),
        ("7 Site 2\n4\n8\n", 1, ["--header", 1], [4, 8]),
        ("12kg\n4\n8\n", 1, ["--header", 1], [4, 8]),
        ("a,<1\nb,4\nc,8\n", 2, ["--missing", "<1"], [4, 8]),
        ("m\nn.d.\nn.d.\n4\n8\n", 1, ["--missing", "n.d."], [4, 8]),
        ("a,b\nND,ND\n1,4\n2,8\n", "b", ["--missing", "ND"], [4, 8]),
        ("who,m\nEve,4\nBob,8\nMax,6\n", "m", ["--skip-footer", 0], [4, 8, 6]),
        ("no,kind,m\n1,a,4\n2,b,8\n,Total,12\n", "m", ["--skip-footer", 1], [4, 8]),
        ("who,m\nMax,4\nBob,8\nTotal sales,12\n", "m", ["--skip-footer", 1], [4, 8]),
        ("who,m\nEve,4\nBob,8\nMean,6\nSkew,0\n", "m", ["--skip-footer", 2], [4, 8]),
        ("no,m\n22,4\nX,8\nSum,12\n", "m", ["--skip-footer", 1], [4, 8]),
        ("who,m\na,4\nTotal,4\nb,8\nTotal,8\n", "m", ["--comment", "Total"], [4, 8]),
        ("no,m\n1,4\nMean,4\n2,8\nMean,8\n", "m", ["--comment", "Mean"], [4, 8]),
        ("m,remark\n4,\n8,max\n", "m", ["--skip-footer", 0], [4, 8]),
        ("what,m\nowls,4\n# of bats,8\n", "m", ["--comment", ""], [4, 8]),
        ("# of bats,8\nowls,4\nmice,6\n", 2, ["--comment", ""], [4, 8, 6]),
        ('a,b,m\nx,y,4\n# 2,"y,z",8\n', "m", ["--comment", ""], [4, 8]),
        ("colour,m\nred,4\n#00ff00,8\n", "m", ["--comment", ""], [4, 8]),
        ('m,a\n4,"x\n6,y"\n8,z\n', "m", ["--quote", "none"], [4, 6, 8]),
        ('m,a\n4,"x\n6,y"\n8,z\n', "m", ["--quote", '"'], [4, 8]),
        ("no,b\n21,1\n22,2\nX,6\n", "b", ["--skip-footer", 0], [1, 2, 6]),
        ("no,m\n1,4\n2,8\n,12\n", "m", ["--skip-footer", 1], [4, 8]),
        ("m,no\n4,1\n8,2\n12,合計\n6,平均\n", "m", ["--skip-footer", 2], [4, 8]),
        ("day,m\n2026-03-01,4\n2026-03-02,8\nΣ,12\n", "m", ["--skip-footer", 1], [4, 8]),
        ("who,m\na,0.1\nb,0.2\nc,0.4\nИтого,0.7\n", "m", ["--skip-footer", 1], [0.1, 0.2, 0.4]),
        ("no,m\nTotal,12\n1,4\n2,8\n", "m", ["--skip-rows", 1], [4, 8]),
        ("who,m\n,(g)\nTotal,12\na,4\nb,8\n", "m", ["--skip-rows", 2], [4, 8]),
        ("land,m\nWorld,15\na,4\nb,8\nc,3\n", "m", ["--skip-rows", 1], [4, 8, 3]),
        ("m\n(1.5)\n4\n8\n", "m", ["--missing", "(1.5)"], [4, 8]),
        ("1 4\n# 2 5\n3 8\n", 2, ["--comment", "#"], [4, 8]),
    ],
)
def test_what_cannot_be_known_is_refused_until_a_flag_settles_it(
    cohist, text, column, flags, values
):
    cohist.refuses(1, flags[0], "stats", save(text), "--column", column)
    assert assert_values(cohist, text, ["--column", column, *flags], values) == ""


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("7,1,2\n3,4\n5,6\n8,9\n", 2, "line 1 has 3 cells"),
        ("Cape Town 5\nOslo 3\nRome 4\n", 2, "line 1 has 3 cells"),
        ("t  a  b   sky\n1  3  10  thin fog\n2     40  thick fog\n3  5  20  sun\n", "a", "line 3"),
        ("t  a  b   sky\n1  3  10  thin fog\n2     40  7 clouds\n3  5  20  sun\n", "a", "line 3"),
        ("t a b sky\n1 3 10 thin fog\n2 40 thick fog\n3 5 20 sun\n", "a", "line 3"),
        ("site    a  b\nÅsa     3  10\nPier 7     40\nOslo    5  20\n", "a", "line 3"),
        ("site    a  b\nÅsa     3  10\nPier 7  4\nOslo    5  20\n", "a", "line 3"),
        ("   rain  wind speed\n0     3          10\n1     4          20\n", "rain", "position"),
        ("n size x\n5 10 kB 3\n6 20 kB 4\n", "n", "position"),
        ("id,price\n1,2,50\n2,3,75\n3,4,10\n", "price", "position"),
        ("a  b  s\n1 10 Run 1\n", "b", "position"),
        ("city  v\nOslo  3\nNew York  5\nRome  4\nBern  2\n", "v", "put quotes around"),
        (",0,1,2\n0,10,20,30\n1,11,21,31\n", 2, "name:2 or position:2"),
        ("m\n4\n8\n\n(1.5)\n", "m", "line 5"),
        ("site,m\nbay,1\npier,2\n", "site", "holds text, such as 'bay'"),
        ("day,m\n2026-03-01,1\n2026-03-02,2\n", "day", "holds dates or times"),
        ("day;m\n1.3.2026 12:00;1\n2.3.2026 12:00;2\n", "day", "holds dates or times"),
        ("day\n2026-03-01\n2026-03-02\n", None, "try: cohist.histogram(pandas.to_datetime("),
        ('{"ms": 3, "n": 1}\n{"ms": 4, "n": 2}\n', "ms", "JSON lines"),
        ('{"ms": 3, "n": 1}\n{"ms": 4, "n": 2}\n', None, "JSON lines"),
        ("[1, 2, 3]\n[4, 5, 6]\n", 2, "JSON lines"),
    ],
)
def test_a_refusal_says_what_is_wrong(cohist, text, column, cause):
    cohist.refuses(1, cause, "stats", save(text), *column_flags(column))


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("m\n4\n-99.00\n8\n-9.9e1\n", "-99"),
        ("m\n-99\n4\n8\n", "-99.0"),
        ("a;m\nx;4,0\ny;-99,90\nz;8,0\n", "-99.9"),
        ("a;m\nx;4,0\ny;-99,90\nz;8,0\n", "-99,9"),
    ],
)
def test_a_missing_number_is_matched_by_value(cohist, text, word):
    assert_values(cohist, text, ["--column", "m", f"--missing={word}"], [4, 8])


@pytest.mark.parametrize("include", [None, "all"])
def test_all_the_rows_of_pandas_describe_are_closing_rows(cohist, include):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"v": [1.5, 2.5, 9], "kind": list("aab")})
    summary = frame.describe(include=include)
    flag = f"--skip-footer {len(summary)} "
    text = pandas.concat([frame, summary]).to_csv()
    assert flag in assert_values(cohist, text, ["--column", "v"], [1.5, 2.5, 9])
    text = pandas.concat([frame.set_axis(list("xyz")), summary]).to_csv()
    cohist.refuses(1, flag, "stats", save(text), "--column", "v")


def test_a_missing_long_integer_does_not_match_its_neighbour(cohist):
    result = cohist.count(save(f"m\n{2**62}\n{2**62 + 1}\n"), "--missing", 2**62 + 1)
    assert (result["samples"], result["nan"]) == (2, 1)


def test_a_folder_is_called_one(cohist):
    cohist.refuses(1, "name the files in that folder", "stats", ".")


@pytest.mark.parametrize("text", [b"\x1f\x8b\x08..", b"BZh9..", b'{"a": 1}\n', b"a,b\n1,2\n"])
def test_advice_fits_the_command_that_was_run(cohist, text):
    said = cohist.run("stats", save(text)).stderr
    assert said
    assert "cohist count" not in said
    assert set(re.findall("--[a-z-]+", said)) <= set(cohist.ok("stats", "--help").split())
