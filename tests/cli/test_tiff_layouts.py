"""TIFF files whose pages mean more than one image after another."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

tifffile = pytest.importorskip("tifffile")

BINS = "--bins", 10, "--range", 0, 10
NO_DATA = 42113


@pytest.fixture(autouse=True)
def _needs_tiff(cohist):
    cohist.needs("TIFF")


def digits(*shape, dtype="u2"):
    return np.random.default_rng(sum(shape)).integers(0, 10, shape).astype(dtype)


def counts(array):
    return np.bincount(array.ravel().astype(int), minlength=10).tolist()


def count(cohist, *flags):
    """The result, with what was said on standard error."""
    result = cohist.run("count", "a.tif", *BINS, *flags, "--format", "json")
    assert result.returncode == 0, result.stderr
    return {**json.loads(result.stdout), "said": result.stderr}


def expect_channels(cohist, channels, names=None):
    result = count(cohist)
    assert [one["counts"] for one in result["channels"]] == list(map(counts, channels))
    assert result["said"] == ""
    assert count(cohist, "--channel", 2)["counts"] == counts(channels[1])
    joint = np.histogram2d(channels[-1].ravel(), channels[0].ravel(), 10, [(0, 10)] * 2)[0]
    assert count(cohist, "--channel", len(channels), "--channel", 1)["counts"] == joint.tolist()
    if names:
        assert [one["name"] for one in result["channels"]] == names
        assert count(cohist, "--channel", names[0].upper())["counts"] == counts(channels[0])


@pytest.mark.parametrize("order", ["".join(order) for order in itertools.permutations("ZCT")])
def test_ome_channels_in_any_order(cohist, order):
    stack = digits(*({"Z": 4, "C": 3, "T": 2}[letter] for letter in order), 20, 24)
    names = ["dapi", "a & b", "gfp"]
    metadata = {"axes": order + "YX", "Channel": {"Name": names}}
    tifffile.imwrite("a.tif", stack, ome=True, photometric="minisblack", metadata=metadata)
    expect_channels(cohist, np.moveaxis(stack, order.index("C"), 0), names)


def test_ome_series_with_pyramids_and_colours(cohist):
    series = digits(2, 2, 32, 32, 3, dtype="u1")
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for image in series:
            file.write(image, subifds=1, tile=(16, 16), metadata={"axes": "CYXS"})
            file.write(image[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    expect_channels(cohist, [series[:, c, ..., s] for c in range(2) for s in range(3)])


def write_ome(pages, inside):
    pixels = '<o:Pixels DimensionOrder="XYCZT" SizeC="2" SizeZ="1" SizeT="1">'
    xml = f'<o:OME xmlns:o="x" UUID="urn:me"><o:Image>{pixels}{inside}</o:Pixels></o:Image></o:OME>'
    tifffile.imwrite("a.tif", pages, description=xml, metadata=None, photometric="minisblack")


def test_ome_says_which_page_has_which_channel(cohist):
    pages = digits(2, 9, 9)
    write_ome(pages, '<o:TiffData IFD="1"/><o:TiffData IFD="0" FirstC="1"/>')
    expect_channels(cohist, pages[::-1])
    elsewhere = '<o:TiffData IFD="0"><o:UUID>urn:other</o:UUID></o:TiffData>'
    write_ome(
        pages, elsewhere + '<o:TiffData IFD="0" FirstC="1"><o:UUID>urn:me</o:UUID></o:TiffData>'
    )
    result = count(cohist)
    assert [one["counts"] for one in result["channels"]] == [[0] * 10, counts(pages[0])]
    assert "left out: 1" in result["said"]
    cohist.refuses(1, "lack channel 1", "count", "a.tif", "--channel", 1, "--channel", 2)
    write_ome(pages, "<unclosed>")
    assert "counted together" in count(cohist)["said"]


@pytest.mark.parametrize("truncate", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_imagej_channels(cohist, truncate, order):
    stack = digits(2, 3, 2, 700, 800)
    metadata = {"axes": "TZCYX", "Labels": ["höhe", "gfp"] * 6}
    tifffile.imwrite(
        "a.tif", stack, imagej=True, truncate=truncate, byteorder=order, metadata=metadata
    )
    expect_channels(cohist, np.moveaxis(stack, 2, 0), ["höhe", "gfp"])


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((6, 8, 8), {}),
        ((5, 3, 8, 8), {"photometric": "rgb", "planarconfig": "separate"}),
        ((3, 8, 8, 3), {"imagej": True}),
    ],
)
def test_a_stack_behind_one_page(cohist, shape, options):
    stack = digits(*shape, dtype="u1")
    tifffile.imwrite("a.tif", stack, truncate=True, **options)
    assert count(cohist)["counts"] == counts(stack)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-9])
    cohist.refuses(1, "truncated", "count", "a.tif")


def test_the_image_under_a_thumbnail(cohist):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(digits(8, 8, 3, dtype="u1"), subifds=1, subfiletype=1, metadata=None)
        file.write(digits(64, 64), metadata=None)
    assert count(cohist)["counts"] == counts(digits(64, 64))


@pytest.mark.parametrize(("maker", "sides"), [("Aperio Image Library", [128]), ("", [128, 16, 32])])
def test_only_a_slides_smaller_pages_are_left_out(cohist, maker, sides):
    with tifffile.TiffWriter("a.tif") as file:
        for side in 128, 16, 32:
            file.write(digits(side, side), metadata=None, description=maker)
    result = count(cohist)
    assert result["samples"] == sum(side**2 for side in sides)
    assert ("differ in size" in result["said"]) == (not maker)


@pytest.mark.parametrize("blank", [0, 9])
def test_sparse_tiles(cohist, blank):
    tiles = iter([np.full((16, 16), 7, "u2"), None, None, None])
    tags = [(NO_DATA, "s", 0, "9")] if blank else []
    tifffile.imwrite("a.tif", tiles, shape=(30, 32), dtype="u2", tile=(16, 16), extratags=tags)
    assert count(cohist)["counts"] == counts(np.array([7] * 256 + [blank] * (30 * 32 - 256)))


@pytest.mark.parametrize("text", ["-3.4028234663852886e+38", "-9999", " nan"])
def test_a_no_data_tag(cohist, text):
    image = np.float32([[1, 2], [7, float(text)]])
    tifffile.imwrite("a.tif", image, extratags=[(NO_DATA, "s", 0, text)])
    plain = count(cohist)
    assert (plain["samples"], "--ignore nodata" in plain["said"]) == (4, "nan" not in text)
    result = count(cohist, "--ignore", "nodata")
    assert (result["samples"], result["ignored"], result["said"]) == (3, 1, "")
    assert cohist.count("a.tif", "--bins", 2, "--ignore", "nodata")["edges"] == [1, 4, 7]


@pytest.mark.parametrize("planar", [False, True])
def test_a_mask_and_a_no_data_value_apply_together(cohist, planar):
    bands, keep = digits(3, 40, 50), digits(40, 50) > 2
    layout = {"tile": (16, 16), "metadata": None}
    with tifffile.TiffWriter("a.tif") as file:
        image = bands if planar else np.moveaxis(bands, 0, -1)
        tags = [(NO_DATA, "s", 0, "4")]
        config = "separate" if planar else "contig"
        file.write(image, photometric="rgb", planarconfig=config, extratags=tags, **layout)
        file.write(keep, subfiletype=4, photometric="mask", **layout)
    assert "has a mask" in count(cohist)["said"]
    result = count(cohist, "--ignore", "nodata")
    wanted = [counts(band[keep & (band != 4)]) for band in bands]
    assert [one["counts"] for one in result["channels"]] == wanted
    assert result["samples"] + result["ignored"] == bands.size
    joint = count(cohist, "--ignore", "nodata", "--channel", 1, "--channel", 3)
    assert np.sum(joint["counts"], 1).tolist() == counts(bands[0][keep & (bands[::2] != 4).all(0)])


def test_a_note_comes_once_for_many_files(cohist):
    tifffile.imwrite("a.tif", digits(4, 4), extratags=[(NO_DATA, "s", 0, "0")])
    said = cohist.run("count", "a.tif", "a.tif", "a.tif").stderr
    assert re.fullmatch(r"cohist: a.tif and 2 more: it marks 0 as no data.*\n", said)
    assert count(cohist, "--ignore", 0)["said"] == ""


@pytest.mark.parametrize("value", [77, "nodata"])
def test_an_ignored_value_that_matches_nothing_gets_a_note(cohist, value):
    tifffile.imwrite("a.tif", digits(4, 4), extratags=[(NO_DATA, "s", 0, "-9999")])
    assert (
        count(cohist, "--ignore", value)["said"] == f"cohist: --ignore {value} matched no sample\n"
    )
