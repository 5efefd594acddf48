"""--group-by and several columns, against pandas."""

import csv
import io
import json
import xml.etree.ElementTree as ET
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NAMES = ["/login", "", "a, b", 'say "hi"', "=1+1", "<b>&", "Zürich", "two\nlines", "NA"]


def log_of(rows, seed=0):
    dice = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "status": dice.choice([1000, 200, 30, -4], rows),
            "ms": np.where(dice.random(rows) < 0.1, np.nan, dice.lognormal(3, 1, rows).round(3)),
            "endpoint": dice.choice(NAMES, rows),
            "kb": dice.integers(0, 9, rows),
        }
    )


def stats(cohist, *arguments, **options):
    result = cohist.run("stats", *arguments, "--format", "json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_describes(found, values, ignored=0):
    assert (found["samples"], found["nan"]) == (len(values), values.isna().sum())
    assert (found["min"], found["max"], found["ignored"]) == (values.min(), values.max(), ignored)
    assert [found["mean"], found["std"]] == pytest.approx(
        [values.mean(), values.std(ddof=0)], 1e-12
    )
    wanted = np.nanpercentile(values, [*map(float, found["percentiles"])])
    assert [*found["percentiles"].values()] == wanted.tolist()


@pytest.mark.parametrize("rows", [2000, 200_000])
@pytest.mark.parametrize("way", ["file", "pipe", "halves"])
def test_the_statistics_of_groups_are_those_of_pandas(cohist, rows, way):
    log = log_of(rows)
    log.to_csv("log.csv", index=False)
    log[: rows // 2].to_csv("1.csv", index=False)
    log[rows // 2 :].iloc[:, ::-1].to_csv("2.csv", index=False)
    files = {"file": ["log.csv"], "pipe": ["-"], "halves": ["1.csv", "2.csv"]}[way]
    flags = "--column", "ms", "--group-by", "STATUS", "--group-by", "endpoint", "-t", 5
    found = stats(cohist, *files, *flags, input=Path("log.csv").read_text())
    assert_describes(found, log.ms)
    groups = log.groupby(["status", "endpoint"]).ms
    assert [one["group"] for one in found["groups"]] == [[str(a), b] for (a, b), _ in groups]
    for own, (_, values) in zip(found["groups"], groups, strict=True):
        assert_describes(own, values)


def test_several_columns_are_channels_and_each_has_its_own_gaps(cohist):
    log = log_of(3000)
    log.to_csv("log.csv", index=False)
    flags = "log.csv", "--column", "ms", "--column", "kb"
    found = stats(cohist, *flags)
    assert [one["name"] for one in found["channels"]] == ["ms", "kb"]
    assert_describes(found, pd.concat([log.ms, log.kb]))
    assert_describes(found["channels"][1], log.kb)
    first = stats(cohist, *flags, "--group-by", "status", "--ignore", 0)["groups"][0]
    own = log[log.status == -4]
    assert_describes(first["channels"][0], own.ms)
    assert_describes(first["channels"][1], own.kb[own.kb != 0], (own.kb == 0).sum())
    assert_describes(first, pd.concat([own.ms, own.kb[own.kb != 0]]), (own.kb == 0).sum())


def test_without_a_column_of_numbers_each_value_is_counted(cohist):
    Path("a.csv").write_text("city,name\nNew York,a\nOslo,b\n,c\nNew York,d\n")
    assert cohist.ok("stats", "a.csv", "--group-by", "city").splitlines() == [
        "city      samples",
        "(empty)         1",
        "New York        2",
        "Oslo            1",
    ]
    found = stats(cohist, "a.csv", "--group-by", "city")
    assert (found["samples"], found["nan"], found["groups"][1]["mean"]) == (4, 0, None)
    Path("b.txt").write_text("New York\nLos Angeles\nNew York\n")
    cohist.refuses(1, "--separator", "stats", "b.txt", "--group-by", 1, "--header", "none")
    cohist.refuses(1, "--header", "stats", "b.txt", "--group-by", 1, "--separator", "tab")
    cohist.refuses(1, "choose with --group-by", "stats", "a.csv", "--group-by", "town")
    cohist.refuses(1, "no column holds numbers", "count", "a.csv", "--group-by", "city")


def test_long_integers_stay_exact_as_keys_and_as_values(cohist):
    keys = [2**63 + 1, 2**63, 5]
    rows = (f"{key},{2**60 + 2 * step}\n" for key in keys for step in range(4))
    Path("a.csv").write_text("id,ns\n" + "".join(rows))
    found = stats(cohist, "a.csv", "--group-by", "id", "--percentiles", 50)["groups"]
    assert [one["group"] for one in found] == [[str(key)] for key in sorted(keys)]
    assert {one["percentiles"]["50"] for one in found} == {2**60 + 3}


@pytest.mark.parametrize(("dtype", "least"), [("u64", 0), ("i64", -(2**63))])
def test_means_and_percentiles_of_long_integers_are_the_nearest(cohist, dtype, least):
    dice = np.random.default_rng(3)
    groups = [
        sorted(least + int(one) for one in dice.integers(0, 2**64, size, "u8"))
        for size in dice.integers(1, 200, 300)
    ]
    rows = (f"{key},{value}\n" for key, values in enumerate(groups) for value in values)
    Path("a.csv").write_text("k,v\n" + "".join(rows))
    flags = "--group-by", "k", "--column", "v", "--dtype", dtype, "--percentiles", "10,30,50,99.9"
    for found, values in zip(stats(cohist, "a.csv", *flags)["groups"], groups, strict=True):
        pairs = [(found["mean"], Fraction(sum(values), len(values)))]
        for percent, own in found["percentiles"].items():
            rank, gamma = divmod(Fraction(percent) / 100 * (len(values) - 1), 1)
            low, high = (values + values[-1:])[rank : rank + 2]
            pairs.append((own, low + gamma * (high - low)))
        assert all(own == round(true) for own, true in pairs if abs(true) >= 2**53)


def test_a_word_among_keys_that_are_numbers_is_no_unit(cohist):
    for units in "", "code,ms\n":
        Path("a.csv").write_text(f"g,v\n{units}timeout,\n200,1\n404,4\n200,9\n")
        found = stats(cohist, "a.csv", "--group-by", "g", "--column", "v")["groups"]
        assert [one["group"] for one in found] == [["200"], ["404"], ["timeout"]]


def test_keys_that_would_look_alike_are_quoted(cohist):
    Path("a.csv").write_text('g,v\n,3\n(empty),3\n"a ",1\na,1\n')
    lines = cohist.ok("stats", "a.csv", "--group-by", "g").splitlines()[1:]
    assert [line[:9].rstrip() for line in lines] == ["(empty)", '"(empty)"', "a", '"a "']


def test_merge_refuses_groups_of_other_columns(cohist):
    Path("a.csv").write_text("g,v,w\na,1,2\nb,2,3\n")
    for keys in "gw", "wg", "GW", "13", "g":
        flags = [word for key in keys for word in ("--group-by", key)]
        cohist.ok("count", "a.csv", *flags, "--column", "v", "--range", 0, 8, "-o", f"{keys}.json")
    for keys in "wg", "g":
        cohist.refuses(1, "not by g and w", "merge", "gw.json", f"{keys}.json")
    merged = json.loads(cohist.ok("merge", "gw.json", "GW.json", "13.json", "--format", "json"))
    assert [sum(own["counts"]) for own in merged["channels"]] == [3, 3]


def test_the_tallies_of_many_groups_take_one_line(cohist):
    Path("a.csv").write_text("g,v\n" + "".join(f"{key},9\n" for key in range(30)))
    flags = "--group-by", "g", "--range", 0, 8, "--format", "csv"
    [line] = cohist.run("count", "a.csv", "--column", "v", *flags).stderr.splitlines()
    assert "overflow 30," in line


def test_a_key_stays_text(cohist):
    keys = ["=cmd()", " +1", "-1", "-1+2", "\x1b[2J", "<script>&", "@a"]
    table = pd.DataFrame({"key": keys * 2, "x": np.arange(14) + 0.5})
    table.to_csv("a.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    flags = "a.csv", "--column", "x", "--group-by", "key"
    assert [one["group"][0] for one in stats(cohist, *flags)["groups"]] == sorted(keys)
    safe = {'"\\u001b[2J"', "' +1", "-1", "'-1+2", "<script>&", "'=cmd()", "'@a"}
    rows = [*csv.reader(io.StringIO(cohist.ok("stats", *flags, "--format", "csv")))]
    assert {row[0] for row in rows[1:]} == safe
    assert (
        set(next(csv.reader(io.StringIO(cohist.ok("count", *flags, "--format", "csv"))))[2:])
        == safe
    )
    assert "\x1b" not in cohist.ok("stats", *flags) + cohist.ok("count", *flags, "-o", "a.svg")
    assert any("<script>&" in text for text in ET.parse("a.svg").getroot().itertext())


@pytest.mark.parametrize("weights", [[], ["--weights", "kb"]])
def test_each_group_is_a_channel_and_merge_matches_them_by_name(cohist, weights):
    log = log_of(60_000)
    flags = "--column", "ms", "--group-by", "status", "--range", 10, 50, "--bins", 8, *weights
    parts = {
        "all": log,
        "low": log[log.status == 30],
        "none": log[:0],
        "rest": log[log.status != 30],
    }
    for name, part in parts.items():
        part.to_csv(f"{name}.csv", index=False)
        cohist.ok("count", f"{name}.csv", *flags, "-o", f"{name}.json", "--verify")
    found = cohist.count("all.csv", *flags)
    for own, (status, rows) in zip(found["channels"], log.groupby("status"), strict=True):
        each = rows.kb if weights else pd.Series(1, rows.index)
        assert own["name"] == str(status)
        assert own["counts"] == np.histogram(rows.ms, 8, (10, 50), weights=each)[0].tolist()
        assert (own["nan"], own["overflow"]) == (
            each[rows.ms.isna()].sum(),
            each[rows.ms > 50].sum(),
        )
    cohist.ok("merge", "none.json", "low.json", "rest.json", "-o", "sum.json")
    assert Path("sum.json").read_text() == Path("all.json").read_text()
    cohist.ok("count", "all.csv", *flags[:2], *flags[4:], "-o", "plain.json")
    cohist.refuses(1, "--group-by", "merge", "low.json", "plain.json")


def test_the_chart_has_the_median_of_each_group(cohist):
    Path("a.csv").write_text("key,x\nb,1.25\na,70.5\nb,3.25\n")
    chart = cohist.ok("count", "a.csv", "--group-by", "key")
    assert 0 < chart.index("median 70.5") < chart.index("median 2.25")


def test_an_empty_key_has_a_title_where_people_read_it(cohist):
    Path("log.csv").write_text("k,v\na,1\n,2\nb,3\n")
    assert "(empty): 1 sample" in cohist.ok("count", "log.csv", "--group-by", "k", "-o", "log.svg")
    assert "(empty)" in ET.parse("log.svg").getroot().itertext()


@pytest.mark.parametrize("columns", [1, 2])
def test_different_keys_never_get_one_name(cohist, columns):
    keys = [
        "a\nb",
        "a b",
        "a\tb",
        '"a\\nb"',
        '"a b"',
        "a, b",
        "=1",
        "'=1",
        "a\u202eb",
        "é\x85",
        "a",
    ]
    table = pd.DataFrame({"k": keys, "l": keys[::-1], "x": range(len(keys))})
    table.to_csv("a.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    flags = ["a.csv", "--column", "x", *["--group-by", "k", "--group-by", "l"][: 2 * columns]]
    assert "\u202e" not in cohist.ok("stats", *flags)
    rows = [*csv.reader(io.StringIO(cohist.ok("stats", *flags, "--format", "csv")))]
    assert len({row[0] for row in rows[1:]}) == len(keys)
    once = cohist.ok("count", *flags, "--format", "csv", "-o", "a.json")
    twice = cohist.ok("merge", "a.json", "a.json", "--format", "csv")
    assert once.splitlines()[0] == twice.splitlines()[0]
    assert len(set(next(csv.reader(io.StringIO(twice))))) == 2 + len(keys)


def test_keys_in_another_encoding_need_its_name(cohist):
    Path("a.csv").write_bytes("k,v\nMüller,1\nMöller,4\n".encode("cp1252"))
    cohist.refuses(1, "--encoding", "count", "a.csv", "--group-by", "k")
    found = stats(cohist, "a.csv", "--group-by", "k", "--encoding", "cp1252")["groups"]
    assert [one["group"] for one in found] == [["Möller"], ["Müller"]]


def test_wide_letters_keep_the_columns_in_line(cohist):
    Path("a.csv").write_text("k,v\n日本語,1\nabcdef,1\n")
    _, narrow, wide = cohist.ok("stats", "a.csv", "--group-by", "k").splitlines()
    assert wide.replace("日本語", "abcdef") == narrow


@pytest.mark.parametrize("other", ["k,v\n", "k,v\na,NA\n", "k,v\na,ND\n", "k,v,u\na,100,7\n"])
def test_files_that_disagree_on_what_to_measure_are_refused(cohist, other):
    Path("a.csv").write_text("k,v\na,1\na,3\nb,5\n")
    Path("b.csv").write_text(other)
    for files in ["a.csv", "b.csv"], ["b.csv", "a.csv"]:
        cohist.refuses(1, "--column", "stats", *files, "--group-by", "k")


def test_a_column_that_begins_empty_gets_a_note(cohist):
    Path("a.csv").write_text("k,v\n" + "a,\n" * 100_000 + "b,1\n")
    assert "--column names" in cohist.run("stats", "a.csv", "--group-by", "k").stderr


def test_many_keys_that_begin_alike_are_in_order(cohist):
    keys = [f"/api/items/{key}" for key in np.random.default_rng(2).permutation(70_001)]
    Path("a.csv").write_text("k,v\n" + "".join(f"{key},1\n" for key in keys))
    printed = cohist.ok("stats", "a.csv", "--group-by", "k", "--format", "csv")
    assert list(pd.read_csv(io.StringIO(printed))["k"]) == sorted(keys)


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_many_groups_are_printed_alike_by_any_number_of_threads(cohist, form):
    Path("a.csv").write_text("k,v\n" + "".join(f"{key},{key / 7}\n" for key in range(70_001)))
    one, several = (
        cohist.ok("stats", "a.csv", "--group-by", "k", "--format", form, "--threads", threads)
        for threads in (1, 3)
    )
    assert one == several
    assert (len(json.loads(one)["groups"]) if form == "json" else one.count("\n") - 1) == 70_001


def test_many_groups_work_and_too_many_are_refused(cohist):
    keys = np.random.default_rng(1).permutation(300_000)
    pd.DataFrame({"key": np.tile(keys, 2), "x": np.r_[keys, keys + 1]}).to_csv("a.csv", index=False)
    printed = cohist.ok(
        "stats", "a.csv", "--group-by", "key", "--percentiles", 50, "--format", "csv"
    )
    found = pd.read_csv(io.StringIO(printed))
    np.testing.assert_array_equal([found["key"], found["50%"] - 0.5], [np.arange(300_000)] * 2)
    cohist.refuses(
        2, "300000 groups of 1000 bins", "count", "a.csv", "--group-by", "key", "-b", 1000
    )
    Path("b.csv").write_text("key\n" + "\n".join(map(str, range(2**22 + 1))))
    cohist.refuses(1, "4,194,304", "stats", "b.csv", "--group-by", "key")
