"""Saved histograms, show and merge."""

import json
from pathlib import Path

import numpy as np
import pytest

SAVED = Path(__file__).parent / "saved"
COLOURS = b"P3 2 2 255  0 1 2  0 9 2  200 1 2  255 1 3"


def without_run(result):
    return {name: value for name, value in result.items() if name != "run"}


def shown(cohist, *arguments):
    return json.loads(cohist.ok(*arguments, "--format", "json"))


def load_with_hist(path):
    hist = pytest.importorskip("hist")
    reader = pytest.importorskip("uhi.io.json")
    pytest.importorskip("uhi.schema").validate(json.loads(Path(path).read_text()))
    saved = json.loads(Path(path).read_text(), object_hook=reader.object_hook)
    boost = pytest.importorskip("boost_histogram").Histogram(saved)
    assert boost.values(flow=True).tolist() == hist.Hist(saved).values(flow=True).tolist()
    return hist.Hist(saved)


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        (np.array([-9, 0.1, 2.9, 7, np.nan]), "--range -1.3 2.9"),
        (np.array([0.1, 0.7, np.nan], "f4"), "--range -1.3 2.9"),
        (np.array([0.1, 0.7, 3], "f2"), "--bins 100"),
        (np.array([1, 1 + 2e-16]), "--bins 7"),
        (np.array([-1.7e308, 1.7e308]), "--bins 7"),
        (np.array([1e300]), "--bins 3"),
        (np.array([0, 4095, 4096], "u2"), "--bits 12 --bins 364 --ignore 0"),
        (np.array([0, 3], "u1"), "--bits 2 --bins 9"),
        (np.array([2**63, 2**63 + 5], "u8"), "--bins 9"),
        (np.array([1, 2**64 - 1], "u8"), "--bits 64"),
        (np.array([-np.inf, 1, np.inf]), "--edges=-inf,0,1e-300,inf"),
        (np.array([1, 5, 1e9]), "--log"),
    ],
)
def test_what_is_saved_reads_back_exactly_and_loads_in_hist(cohist, values, flags):
    np.save("a.npy", values)
    counted = cohist.count("a.npy", *flags.split(), "-o", "h.json")
    assert shown(cohist, "show", "h.json", "-o", "again.json") == without_run(counted)
    assert Path("again.json").read_text() == Path("h.json").read_text()
    flow = [counted["underflow"], *counted["counts"], counted["overflow"]]
    assert load_with_hist("h.json").values(flow=True).tolist() == flow
    for view in ([], ["--log-y", "--cumulative"]):
        assert "nan" not in cohist.ok("show", "h.json", *view, "-o", "h.svg")
        assert "nan" not in Path("h.svg").read_text()


def test_channels_are_saved_on_an_axis_of_their_own(cohist):
    Path("a.ppm").write_bytes(COLOURS)
    counted = cohist.count("a.ppm", "-o", "h.json")
    assert shown(cohist, "show", "h.json") == without_run(counted)
    green = load_with_hist("h.json")["green", :]
    assert green.values().tolist() == counted["channels"][1]["counts"]
    assert green.axes[0].edges.tolist() == counted["edges"]


def test_files_in_format_1_open(cohist):
    floats = shown(cohist, "show", SAVED / "floats-1.json")
    assert floats["edges"] == np.histogram_bin_edges(np.float32([]), 3, (-1.3, 2.9)).tolist()
    assert (floats["counts"], floats["underflow"], floats["nan"], floats["ignored"]) == (
        [1, 0, 2],
        1,
        1,
        1,
    )
    colours = shown(cohist, "show", SAVED / "colours-1.json")
    assert (colours["edges"], colours["includes_upper_edge"]) == ([0, 86, 171, 256], False)
    assert colours["channels"][0]["counts"] == [2, 0, 2]


def test_other_programs_files_open(cohist):
    hist = pytest.importorskip("hist")
    writer = pytest.importorskip("uhi.io.json")
    sparse = pytest.importorskip("uhi.io").to_sparse
    theirs = hist.Hist(hist.axis.Variable([0, 1, 5], underflow=False, label="<&>")).fill([2, 3, 9])
    for saved in (theirs, {"named": theirs}, sparse(theirs._to_uhi_())):
        Path("h.json").write_text(json.dumps(saved, default=writer.default))
        result = shown(cohist, "show", "h.json", "-o", "h.svg")
        assert (result["counts"], result["edges"], result["overflow"]) == ([0, 2], [0, 1, 5], 1)
    assert "<&>" not in Path("h.svg").read_text()
    Path("h.json").write_text(json.dumps(theirs * 0.3, default=writer.default))
    result = shown(cohist, "show", "h.json", "-o", "h.svg")
    assert (result["counts"], result["squares"], result["overflow"]) == ([0, 0.6], [0, None], 0.3)
    assert "nan" not in Path("h.svg").read_text()


def test_merge_adds_exactly(cohist):
    np.save("a.npy", np.array([0.5, np.nan, 7, -1]))
    cohist.ok("count", "a.npy", "--bins", 2, "--range", 0, 1, "--ignore", 7, "-o", "a.json")
    large = json.loads(Path("a.json").read_text())
    large["storage"]["values"][2] = 2**63 + 2
    Path("b.json").write_text(json.dumps(large))
    cohist.ok("merge", "a.json", "b.json", "a.json", "-o", "a.json")
    total = shown(cohist, "show", "a.json")
    assert (total["counts"], total["nan"], total["underflow"], total["ignored"]) == (
        [0, 2**63 + 4],
        3,
        3,
        3,
    )
    cohist.refuses(1, "2^64", "merge", "a.json", "b.json", "-o", "sum.json")


@pytest.mark.parametrize(
    ("flags", "difference"),
    [
        ("--edges 0,64,128,256", "3 bins, not 2"),
        ("--edges 0,128,255", "range is 0 to 255, not 0 to 256"),
        ("--edges 0,100,256", "edge 1 is 100, not 128"),
        ("--bits 8 --bins 2", "leaves out the upper edge"),
        ("--edges 0,128,256 --channel 1", "channels are one, not red, green, blue"),
    ],
)
def test_merge_names_the_difference(cohist, flags, difference):
    Path("a.ppm").write_bytes(COLOURS)
    cohist.ok("count", "a.ppm", "--bins", 2, "--range", 0, 256, "-o", "a.json")
    cohist.ok("count", "a.ppm", *flags.split(), "-o", "b.json")
    cohist.refuses(1, difference, "merge", "a.json", "b.json", "-o", "sum.json")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "a later cohist"),
        ('"bins": 3, "rule"', '"bins": 4000000000, "rule"', "2^27"),
        ('"bins": 3, "rule"', '"bins": 4, "rule"', "do not match"),
        ("[0, 2, 0, 2, 0]", "[0, -2, 0, 2, 0]", "whole number"),
        ("]]}}", "", "truncated"),
        ('"uhi_schema": 1,', "", "UHI format"),
    ],
)
def test_a_damaged_file_is_refused(cohist, old, new, cause):
    Path("h.json").write_text((SAVED / "colours-1.json").read_text().replace(old, new))
    cohist.refuses(1, cause, "show", "h.json")


def test_json_of_another_kind_is_refused(cohist):
    Path("records.json").write_text(json.dumps([{"a": index} for index in range(300_000)]))
    cohist.refuses(1, "not one histogram", "show", "records.json")
