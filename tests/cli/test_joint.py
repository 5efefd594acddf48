"""Several axes, and weights."""

import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image

GENERATOR = np.random.default_rng(1)
X, Y = GENERATOR.normal(size=(2, 60_000)).round(5)
MASS = GENERATOR.integers(-3, 50, X.size)
PIXELS = GENERATOR.integers(0, 256, (70, 90, 3), "u1")
PAIR = ["--column", "x", "--column", "y"]


@pytest.fixture
def table(cohist):
    cohist.needs("text")
    rows = (
        f"{x},{y},{mass},{mass / 4},{2**60 + mass}" for x, y, mass in zip(X, Y, MASS, strict=True)
    )
    (cohist.folder / "t.csv").write_text("\n".join(["x,y,mass,quarter,stamp", *rows]))
    return "t.csv"


def write(cohist, text):
    cohist.needs("text")
    (cohist.folder / "small.csv").write_text(text)
    return "small.csv"


def assert_like_numpy(got, wanted):
    assert got["counts"] == wanted[0].tolist()
    assert got["edges"] == [edges.tolist() for edges in wanted[1]]


@pytest.mark.parametrize(
    ("flags", "bins", "limits"),
    [
        ([], 256, None),
        (["--bins", "7,3", "--range", -1, 1], (7, 3), [(-1, 1)] * 2),
        (["-b", 4, "--range", "auto", "auto", "--range", 0, 2], 4, [None, (0, 2)]),
        (["-b", "5,auto", "--edges", "auto", "--edges=-1,0,3"], (5, [-1, 0, 3]), None),
    ],
)
def test_two_columns_give_numpys_answer(cohist, table, flags, bins, limits):
    got = cohist.count(table, *PAIR, *flags, "--verify")
    assert_like_numpy(got, np.histogramdd([X, Y], bins, limits))
    assert got["samples"] == X.size


def test_three_columns_of_different_types(cohist, table):
    got = cohist.count(table, *PAIR, "--column", "stamp", "--bins", "2,3,4", "--verify")
    assert got["edges"][2] == [2**60 + edge for edge in (-3, 10, 23, 36, 49)]
    assert got["counts"] == np.histogramdd([X, Y, MASS], (2, 3, 4))[0].tolist()


def test_clamping_finds_the_nearest_bin_on_each_axis(cohist, table):
    got = cohist.count(table, *PAIR, "-b", 3, "--range", -1, 1, "--clamp", "--verify")
    assert_like_numpy(got, np.histogramdd([X.clip(-1, 1), Y.clip(-1, 1)], 3))


def test_weights_are_exact_integers_or_doubles_with_their_squares(cohist, table):
    whole = cohist.count(table, "--column", "x", "--weights", "MASS", "-b", 9, "--verify")
    assert whole["counts"] == np.histogram(X, 9, weights=MASS)[0].tolist()
    assert (whole["weight"], whole["samples"], "squares" in whole) == (MASS.sum(), X.size, False)
    real = cohist.count(table, *PAIR, "--weights", 4, "-b", 9, "--verify")
    assert_like_numpy(real, np.histogramdd([X, Y], 9, weights=MASS / 4))
    assert real["squares"] == np.histogramdd([X, Y], 9, weights=(MASS / 4) ** 2)[0].tolist()
    cohist.refuses(1, "--dtype f64", "count", table, "--column", "x", "--weights", "stamp")


def test_one_fraction_in_the_last_row_makes_all_weights_doubles(cohist, table):
    with (cohist.folder / table).open("a") as file:
        file.write("\n0,0,0.5,0,0")
    got = cohist.count(table, "--column", "x", "--weights", "mass", "-b", 1)
    assert (got["counts"], got["squares"]) == ([MASS.sum() + 0.5], [(MASS**2).sum() + 0.25])


def test_a_table_as_people_save_it(cohist):
    text = "Survey\n\nX;Note;Y;Mass\n0,5;a;1;2\n1,5;b;;3\n\n1,5;c;3;NA\n-9;d;1;7\n1,5;e;3;1.000,5\n"
    got = cohist.count(
        write(cohist, text), *PAIR, "--weights", "mass", "-b", 2, "--ignore", -9, "--verify"
    )
    assert (got["counts"], got["nan"], got["ignored"]) == ([[2, 0], [0, 1000.5]], 3, 2)
    assert cohist.count("small.csv", *PAIR, "-b", 1, "--verify")["nan"] == 1
    got = cohist.count(write(cohist, f"n,v\n{2**62},5\n1,5\n"), "--weights", "n", "-b", 1)
    assert got["counts"] == [2**62 + 1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("i.png", None),
        ("i.ppm", None),
        ("i.tif", {}),
        ("i.tif", {"planarconfig": "separate", "compression": "zlib", "rowsperstrip": 16}),
        ("i.tif", {"planarconfig": "separate", "tile": (32, 32)}),
    ],
)
def test_two_channels_of_an_image(cohist, name, options):
    cohist.needs({"png": "PNG", "ppm": "PNM", "tif": "TIFF"}[name[2:]])
    if options is None:
        Image.fromarray(PIXELS).save(name)
    else:
        tifffile.imwrite(
            name, np.moveaxis(PIXELS, 2, 0) if options else PIXELS, photometric="rgb", **options
        )
    got = cohist.count(name, name, "--channel", "blue", "--channel", 1, "--ignore", 0, "--verify")
    kept = PIXELS[(PIXELS[..., [2, 0]] != 0).all(-1)][:, [2, 0]]
    assert got["counts"] == (2 * np.histogramdd(kept, 256, [(0, 256)] * 2)[0]).tolist()
    assert got["ignored"] == 2 * (70 * 90 - len(kept))


def test_the_heat_map_has_the_first_axis_across_and_the_second_upwards(cohist):
    path = write(cohist, "=x,<y>\n" + "0,0\n" * 9 + "2,0\n" * 5 + "2,1\n")
    columns = ["--column", 1, "--column", 2, "-b", 2]
    chart = cohist.ok("count", path, *columns, "-o", "h.svg")
    rows = [line[line.replace("│", "┤").index("┤") + 1 :] for line in chart.splitlines()[1:7]]
    assert rows == [" " * 8 + "·" * 8] * 3 + ["█" * 8 + "▒" * 8] * 3

    picture = ElementTree.parse("h.svg").getroot()
    assert {"=x", "<y>", "count", "9"} <= {node.text for node in picture.findall(".//{*}text")}
    assert len(picture.findall(".//{*}path")) == 3 + 64

    rows = list(csv.reader(io.StringIO(cohist.ok("count", path, *columns, "--format", "csv"))))
    assert rows[0] == ["'=x lower", "'=x upper", "<y> lower", "<y> upper", "count"]
    assert rows[3] == ["1", "2", "0", "0.5", "5"]


def test_negative_and_infinite_sums_are_marked(cohist):
    path = write(cohist, "v,w\n0,-2.0\n1,inf\n2,4\n")
    chart = cohist.ok("count", path, "--weights", "w", "-b", 3, "-o", "h.svg")
    assert "▼" * 8 + "?" * 8 + "█" * 8 in chart
    assert "-2" in {node.text for node in ElementTree.parse("h.svg").findall(".//{*}text")}


@pytest.mark.parametrize("weights", [[], ["--weights", "mass"], ["--weights", "quarter"]])
def test_saving_showing_and_merging(cohist, table, weights):
    flags = [*PAIR, "-b", "4,3", "--range", -1, 1, *weights]
    once = cohist.count(table, *flags, "-o", "a.json")
    twice = cohist.count(table, table, *flags)
    for command, wanted in (["show", "a.json"], once), (["merge", "a.json", "a.json"], twice):
        shown = json.loads(cohist.ok(*command, "--format", "json"))
        assert shown.items() <= wanted.items()
        assert {"counts", "edges", "underflow", "overflow"} <= shown.keys()

    cohist.ok("count", table, "--column", "x", "-o", "flat.json")
    cohist.refuses(1, "it is 1-D, not 2-D", "merge", "a.json", "flat.json")
    cohist.ok("count", table, *PAIR, "-b", "4,2", "--range", -1, 1, "-o", "other.json")
    cohist.refuses(1, "on axis 2 it has 2 bins", "merge", "a.json", "other.json")
    cohist.ok(
        "count", table, *PAIR, "-b", "4,3", "--range", -1, 1, "--weights", "x", "-o", "x.json"
    )
    if "quarter" not in weights:
        cohist.refuses(1, "it holds floating-point weights", "merge", "a.json", "x.json")


@pytest.mark.parametrize(
    ("status", "cause", "flags"),
    [
        (2, "--bins is given 3 times, for 2 axes", [*PAIR, "-b", "1,2,3"]),
        (2, "20000 x 20000 bins are over 2^27", [*PAIR, "-b", 20000]),
        (2, "give auto", [*PAIR, "-b", 3, "--edges", "0,1"]),
        (2, "--cumulative is for one axis", [*PAIR, "--cumulative"]),
        (2, "simple kernels", [*PAIR, "--kernel", "warp"]),
        (1, "it has no column 'z'", ["--column", "x", "--column", "z"]),
        (1, "it has no column 'w'", ["--column", "x", "--weights", "w"]),
        (1, "several columns hold numbers", ["--weights", "mass"]),
    ],
)
def test_refusals(cohist, table, status, cause, flags):
    cohist.refuses(status, cause, "count", table, *flags)


def test_refusals_that_depend_on_the_file(cohist, image):
    cohist.refuses(1, "--weights is for tables", "count", image, "--weights", 1)
    cohist.refuses(2, "twice", "count", image, "--channel", 1, "--channel", 1)
    cohist.refuses(1, "line 3 has 1 cell", "count", write(cohist, "x,y\n1,2\n3\n4,5\n6,7\n"), *PAIR)


@pytest.mark.parametrize(
    "who", [["-a", 0], ["-a", 0.3, "--place", "pinned"], ["-a", "dynamic"], ["--place", "device"]]
)
@pytest.mark.parametrize("weights", [[], ["--weights", "mass"], ["--weights", "quarter"]])
def test_every_split_gives_the_same(cohist, gpu, table, who, weights):
    got = cohist.count(table, *PAIR, "-b", 20, *weights, *who, "--verify")
    assert got["counts"] == cohist.count(table, *PAIR, "-b", 20, *weights, "-a", 1)["counts"]
