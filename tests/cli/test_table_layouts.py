"""Tables whose layout must be guessed. A guess is right, or a message names the flag to give."""

import json
from pathlib import Path

import pytest

EDGES = "--edges", "0,5,10"
GAUGES = "".join(f"#{number}. Gauge {number} is dry\n" for number in range(30))


@pytest.fixture(autouse=True)
def _needs_tables(cohist):
    cohist.needs("text")


def count(cohist, text, column, *flags, axis=EDGES):
    """The result if there is one, and what was said on standard error."""
    if text is not None:
        Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    result = cohist.run("count", "t.csv", "--column", column, *axis, *flags, "--format", "json")
    return json.loads(result.stdout or "{}"), result.stderr


def has_the_depths(result):
    """All tables here hold 1.5, 2.5 and 7.5."""
    return (result.get("counts"), result.get("samples")) == ([2, 1], 3)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ('depth\tname\n1.5\t"bay\n2.5\t"Big" reef\n7.5\t"pier"\n', "depth"),
        ('"Depth, m",site\n1.5,a\n2.5,b\n7.5,c\n', "Depth, m"),
        ('"was it ""deep"" there",x\n1.5,no\n2.5,no\n7.5,yes\n', 'was it "deep" there'),
        ('"Survey, 2026",,\nsite,depth,n\na,1.5,1\nb,2.5,1\nc,7.5,1\n', "depth"),
        ('"id","depth"\n"a",1.5\n"# 2",2.5\n"c",7.5\n', "depth"),
        ('id,depth\na,1.5\n# an odd,"quote\nb,2.5\n"c",7.5\n', "depth"),
        ("name,depth\ra,1.5\rb,2.5\rc,7.5\n", "depth"),
        (GAUGES + "time;depth\n1;1.5\n2;2.5\n3;7.5\n", "depth"),
        (",0\n0,1.5\n1,2.5\n2,7.5\n", "2"),
        ("a,depth\n1,1.5,\n2,2.5,\n3,7.5,\n", "depth"),
        ("id;depth\na;1,5 %\nb;2,5 %\nc;7,5 %\n", "depth"),
        ("MEM COMMAND\n1.5 sh -c\n2.5 sh -c true\n7.5 ls -l\n", "mem"),
        ("My big survey\n\n# depth name\n1.5 a\n2.5 b\n7.5 c\n", "1"),
        ("1.5 a b\n2.5 c\n7.5 d e f\n", "1"),
        ("id\tdepth\r\na\t1.5\r\nb\t2.5\r\nc\t7.5\r\n".encode("utf-16"), "depth"),
        ("\ufeffhöhe\n1.5\n2.5\n7.5\n".encode("utf-32-be"), "höhe"),
    ],
)
def test_a_clear_table_needs_no_word(cohist, text, column):
    result, said = count(cohist, text, column)
    assert (has_the_depths(result), said) == (True, "")


@pytest.mark.parametrize(
    ("text", "column", "flags"),
    [
        ("time,depth\ns,m\n1,1.5\n2,2.5\n3,7.5\n", "depth", ["--skip-rows", 1]),
        ("site,depth\n,m\na,1.5\nb,2.5\nc,7.5\n", "depth", ["--skip-rows", 1]),
        ("t,depth\n1,1.5\n2,2.5\n3,7.5\n\ndepth: metres\nt,time\n", "depth", ["--skip-footer", 2]),
        ("land,2019,2020\na,3.5,1.5\nb,4.5,2.5\nc,6.5,7.5\n", "3", ["--header", 1]),
        ("Survey\n\n1,2\n3,1.5\n4,2.5\n6,7.5\n", "2", ["--header", 3]),
        ("1 1.5\n2 2.5\n#3 9.9\n4 7.5\n", "2", ["--comment", "#"]),
        ("id,depth\na,1.5\n// gap\nb,2.5\nc,7.5\n", "depth", ["--comment", "//"]),
        ("id,depth\na,1.5\n# 2,2.5\nc,7.5\n", "depth", ["--comment", ""]),
        ("1.5 a.md\n2.5 b.md\n7.5 c.md\n11.5 total\n", "1", ["--skip-footer", 1]),
        (" ,Area\n1,1.5\n2,2.5\n3,7.5\nMean,3.8\nSD,3.2\nMax,7.5\n", "Area", ["--skip-footer", 3]),
        ("id,depth\na,1.5\nb,2.5\nTotal,7.5\n", "depth", ["--skip-footer", 0]),
        ('depth\tname\n1.5\t"bay\n2.5\treef"\n7.5\tpier\n', "depth", ["--quote", "none"]),
        ("id;T °C\na;1,5\nb;2,5\nc;7,5\n".encode("cp1252"), "T °C", ["--encoding", "cp1252"]),
        ("depth\n1.5\n2.5\n7.5\n".encode("utf-16-le"), "depth", ["--encoding", "utf-16le"]),
    ],
)
def test_a_guess_names_the_flag_that_settles_it(cohist, text, column, flags):
    said = count(cohist, text, column)[1]
    assert (flags[0] in said, said.count("\n")) == (True, 1)
    result, said = count(cohist, text, column, *flags)
    assert (has_the_depths(result), said) == (True, "")


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ('"mass" "depth"\n"1" 30 1.5\n"2" 40 2.5\n"3" 50 7.5\n', "depth", "row names"),
        ('"depth" "to"\n"1" 1.5 "a"\n"2" 2.5 "b"\n"3" 7.5 "c"\n', "depth", "row names"),
        ("USER MEM COMMAND\nroot 1.5 init\nroot 2.5 sh -c true\nme 7.5 ls -l\n", "MEM", "blanks"),
        ("a,9\nb,8\n\nid,depth\nc,1.5\nd,2.5\ne,7.5\n", "depth", "--header"),
        ("time,depth\ns,m\n1,1.5\n2,2.5\n3,7.5\n", "depth", "units"),
        ("time,depth\n1,1.5\n2,2.5\n3,7.5\n\ndepth: metres below datum\n", "depth", "notes"),
    ],
)
def test_a_likely_guess_is_made_with_a_note(cohist, text, column, words):
    result, said = count(cohist, text, column)
    assert has_the_depths(result)
    assert words in said


def test_missing_values(cohist):
    text = "id,depth\n1,1.5\n2,NULL\n3,2.5\n4,None\n5,\\N\n6,7.5\n7,-\n8,-999\n"
    result, _ = count(cohist, text, "depth", "--missing=-", "--missing=-999")
    assert (result["counts"], result["nan"]) == ([2, 1], 5)


def test_no_samples_is_never_silent(cohist):
    assert "no row of it has a value" in count(cohist, "a,depth\n1,\n2,\n", "depth")[1]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("a b c depth\n1 x y\n2 x\n3 x\n4 5 6 7\n", [], "line 2 has 3 cells"),
        ("depth\n50%\n0.5\n", [], "percent sign"),
        ("depth\n1\n", ["--header", 9], "no row begins on line 9"),
        ("depth\n1\n", ["--encoding", "martian"], "iconv"),
        (b"depth\n1\n\xff\n", ["--encoding", "ascii"], "byte 8"),
    ],
)
def test_what_cannot_be_read_is_refused(cohist, text, flags, cause):
    result, said = count(cohist, text, "depth", *flags)
    assert (result, cause in said) == ({}, True)


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_long_headers_and_footers_in_a_long_encoded_table(cohist, end):
    lines = ["title"] * 20_000 + ["ä,depth"] + ["x,y"] * 30_000 + ['"ö\r\n€",1.5'] * 300_000
    text = end.join(lines + ["sum,7.5"] * 200_000).encode("utf-16")
    flags = "--header", 20_001, "--skip-rows", 30_000, "--skip-footer", 200_000
    result, said = count(cohist, text, "depth", *flags)
    assert (result["counts"], said) == ([300_000, 0], "")
