"""Titles, several outputs, and show with several files or a range."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


def save(cohist, name, values, *flags):
    np.save("values.npy", values)
    cohist.ok("count", "values.npy", *flags, "-o", f"{name}.json")


def shown(cohist, *arguments):
    return json.loads(cohist.ok("show", *arguments, "--format", "json"))


def texts_of(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize("columns", [["x"], ["x", "y"]])
def test_a_title_and_a_label_stay_text_in_every_output(cohist, columns):
    Path("t.csv").write_text("x,y\n1,2\n3,5\n")
    named = [word for column in columns for word in ("--column", column)]
    words = ["--title", os.fsdecode(b"<b>&\x1b[2J\xff"), "--x-label", '"Depth", m']
    outputs = ["-o", "a.svg", "-o", "a.json", "-o", "a.npy"]
    chart = cohist.ok("count", "t.csv", *named, "-b", 2, *words, *outputs)
    assert chart.startswith("<b>&")
    assert "\x1b" not in chart
    assert '"Depth", m' in chart
    assert {chart.splitlines()[0], '"Depth", m'} <= set(texts_of("a.svg"))
    assert '"Depth", m' in cohist.ok("show", "a.json")
    assert np.load("a.npy").sum() == 2


def test_one_wrong_output_writes_none(cohist, image):
    cohist.refuses(2, "must end in", "count", image, "-o", "a.svg", "-o", "a.txt")
    cohist.refuses(2, "the same file", "count", image, "-o", "a.svg", "-o", "./a.svg")
    cohist.refuses(1, "absent/a.csv", "count", image, "-o", "a.svg", "-o", "absent/a.csv")
    cohist.refuses(2, "8 times at most", "count", image, *(f"-o{n}.csv" for n in range(9)))


def test_files_with_the_same_bins_are_overlaid_as_channels(cohist):
    save(cohist, "a", [0.5, 1.5], "-b", 2, "--range", 0, 2)
    save(cohist, "b", [1.5, 1.5, 9], "-b", 2, "--range", 0, 2)
    channels = shown(cohist, "a.json", "b.json", "-o", "both.svg")["channels"]
    assert [(one["name"], one["counts"]) for one in channels] == [("a", [1, 1]), ("b", [0, 2])]
    assert {"a", "b"} <= set(texts_of("both.svg"))
    assert cohist.ok("show", "a.json", "b.json").count("└") == 1


def test_files_with_other_bins_are_drawn_on_one_scale(cohist):
    save(cohist, "a", [0.5, 1.5], "-b", 2, "--range", 0, 2)
    save(cohist, "b", [1.5, 3.5], "-b", 3, "--range", 1, 4)
    chart = cohist.ok("show", "a.json", "b.json", "-o", "both.svg")
    assert "2 bins over [0, 2]" in chart
    assert "3 bins over [1, 4]" in chart
    areas = ElementTree.parse("both.svg").findall(".//{*}polygon")
    a, b = ([float(x) for x in re.findall(r"([\d.]+),", one.get("points"))] for one in areas)
    places = (np.array([min(a), max(a), min(b), max(b)]) - min(a)) / (max(b) - min(a))
    assert places == pytest.approx([0, 0.5, 0.25, 1], abs=1e-3)
    cohist.refuses(1, "differ in their bins", "show", "a.json", "b.json", "--format", "csv")
    cohist.refuses(2, "at most 8", "show", *["a.json"] * 9)


@pytest.mark.parametrize("weights", [None, "whole", "real"])
def test_a_range_keeps_the_bins_that_reach_into_it(cohist, weights):
    rows = [f"{x},-2,0.5" for x in (-1, 0.5, 1.5, 1.5, 2.5, 3.5, 7, "nan")]
    Path("t.csv").write_text("\n".join(["x,whole,real", *rows]))
    weighted = ["--weights", weights] if weights else []
    cohist.ok(
        "count", "t.csv", "--column", "x", *weighted, "-b", 4, "--range", 0, 4, "-o", "h.json"
    )
    part = shown(cohist, "h.json", "--range", 1, 2.2)
    each = {None: 1, "whole": -2, "real": 0.5}[weights]
    assert part["edges"] == [1, 2, 3]
    sums = [part["underflow"], *part["counts"], part["overflow"], part["nan"]]
    assert sums == [each * count for count in (2, 2, 1, 2, 1)]


def test_zooming_in_leaves_the_figures_those_of_all_samples(cohist):
    save(cohist, "h", np.arange(200, dtype="u1"))
    chart = cohist.ok("show", "h.json", "--range", 10, 20)
    assert "10 bins over [10, 20)" in chart
    assert "mean 99.5, median 99.5" in chart
    cohist.refuses(1, "misses all its 256 bins", "show", "h.json", "--range", 300, 400)
    cohist.refuses(2, "must rise", "show", "h.json", "--range", 5, 5)
    joint = Path(__file__).parent / "saved" / "joint-1.json"
    cohist.refuses(1, "several axes", "show", joint, "--range", 0, 1)
