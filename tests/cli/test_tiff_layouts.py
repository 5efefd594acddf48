"""TIFF files whose pages mean more than one image after another."""

import itertools
import json
import re
import struct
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
    assert "left out, on page 2" in result["said"]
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


@pytest.mark.parametrize(
    ("tags", "is_slide"),
    [
        ({"description": "Aperio Image Library v12"}, True),
        ({"description": "<scn></scn>\n"}, True),
        ({"software": "Philips DP v1", "description": "<DataObject></DataObject>"}, True),
        ({"software": "Ventana", "extratags": [(700, "B", 4, b"<x/>")]}, True),
        ({"extratags": [(65420, "I", 1, 1), (271, "s", 0, "Hamamatsu")]}, True),
        ({"description": "not from an Aperio, iScan or NDP.scan"}, False),
        ({"description": "Aperio is in the next room"}, False),
    ],
)
def test_only_a_slides_smaller_pages_are_left_out(cohist, tags, is_slide):
    with tifffile.TiffWriter("a.tif") as file:
        for shape in (90, 20), (16, 16), (8, 32):
            file.write(digits(*shape), metadata=None, **tags)
    result = count(cohist)
    assert result["samples"] == (1800 if is_slide else 2312)
    assert ("not pages 2, 3" if is_slide else "differ in size") in result["said"]


def test_a_slide_with_a_page_for_each_channel(cohist):
    pages = digits(2, 20, 20)
    with tifffile.TiffWriter("a.tif") as file:
        for page, name in zip(pages, ["dapi", "cy3"], strict=True):
            text = f"<Image><Name>{name}</Name></Image>"
            file.write(page, description=text, software="PerkinElmer-QPI", metadata=None)
    expect_channels(cohist, pages, ["dapi", "cy3"])


@pytest.mark.parametrize(("shape", "is_counted"), [((40, 5), True), ((2, 30), False)])
def test_a_subifd_is_measured_by_area(cohist, shape, is_counted):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(digits(10, 10), subifds=1, metadata=None)
        file.write(digits(*shape), metadata=None)
    result = count(cohist)
    assert result["samples"] == (300 if is_counted else 100)
    assert ("SubIFDs under page 1" in result["said"]) != is_counted


def patch_count(tag, number):
    with tifffile.TiffFile("a.tif") as file:
        entry = file.pages[0].tags[tag]
    content = bytearray(Path("a.tif").read_bytes())
    struct.pack_into("<I", content, entry.offset + 4, number)
    return entry, content


def test_subifds_that_only_their_chain_reaches(cohist):
    with tifffile.TiffWriter("a.tif") as file:
        for subifds in 2, None, None:
            file.write(digits(6, 6), subifds=subifds, metadata=None)
    entry, content = patch_count(330, 1)
    first, second = entry.value
    struct.pack_into("<I", content, entry.offset + 8, first)
    [tags] = struct.unpack_from("<H", content, first)
    struct.pack_into("<I", content, first + 2 + 12 * tags, second)  # not every tifffile chains them
    Path("a.tif").write_bytes(content)
    assert count(cohist)["samples"] == 108


def test_a_mask_that_fits_no_image_is_named(cohist):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(digits(6, 6), metadata=None)
        file.write(digits(5, 5) > 3, subfiletype=4, photometric="mask", metadata=None)
    assert "mask on page 2" in count(cohist)["said"]


def test_several_stacks_in_one_file(cohist):
    stacks = [digits(depth, 6, 7) for depth in (2, 5, 1, 6, 7)]
    with tifffile.TiffWriter("a.tif", byteorder=">") as file:
        for number, stack in enumerate(stacks):
            file.write(stack, truncate=number != 3, description="own words" * (number == 1) or None)
    result = count(cohist)
    assert (result["counts"], result["said"]) == (counts(np.concatenate(stacks)), "")


def test_a_metamorph_stack(cohist):
    stack = digits(5, 6, 7)
    tifffile.imwrite("a.tif", stack[0], metadata=None, extratags=[(33629, 5, 15, (1,) * 30)])
    Path("a.tif").write_bytes(patch_count(33629, 5)[1] + stack[1:].tobytes())
    assert count(cohist)["counts"] == counts(stack)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    "text", ["ImageJ=1.54\nimages=6\nchannels=2\nslices=3\n", '{"shape":[6,9,9],"truncated":true}']
)
def test_a_frame_with_the_description_of_its_stack(cohist, text, compression):
    frame = digits(9, 9)
    tifffile.imwrite("a.tif", frame, description=text, metadata=None, compression=compression)
    result = count(cohist)
    assert result["counts"] == counts(frame)
    assert "a stack of 6 images" in result["said"]


@pytest.mark.parametrize("order", ["".join(order) for order in itertools.permutations("zct")])
def test_imagej_channels_in_any_order(cohist, order):
    stack = digits(*({"z": 4, "c": 3, "t": 2}[letter] for letter in order[::-1]), 5, 6)
    text = f"ImageJ=1.54\nimages=24\nchannels=3\nslices=4\nframes=2\norder={order}\n"
    tifffile.imwrite("a.tif", stack.reshape(24, 5, 6), description=text, metadata=None)
    expect_channels(cohist, np.moveaxis(stack, order[::-1].index("c"), 0))


@pytest.mark.parametrize("has_companion", [False, True])
def test_a_file_finds_its_place_in_an_ome_set(cohist, has_companion):
    runs = "".join(
        f'<TiffData FirstC="{at}" IFD="0"><UUID FileName="{name}">urn:{at}</UUID></TiffData>'
        for at, name in enumerate(["b.tif", "A.TIF"])
    )
    xml = f'<OME><Image><Pixels DimensionOrder="XYCZT" SizeC="2">{runs}</Pixels></Image></OME>'
    if has_companion:
        Path("set.ome").write_text(xml)
        xml = '<OME UUID="urn:1"><BinaryOnly MetadataFile="set.ome"/></OME>'
    tifffile.imwrite("a.tif", digits(9, 9), description=xml, metadata=None)
    assert [one["counts"] for one in count(cohist)["channels"]] == [[0] * 10, counts(digits(9, 9))]
    Path("a.tif").rename("c.tif")
    assert cohist.run("stats", "c.tif").returncode == (0 if has_companion else 1)


def test_ome_images_share_channels_by_name(cohist):
    pages = digits(4, 8, 8)
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for image, names in (pages[:2], ["a", "b"]), (pages[2:], ["c", "a"]):
            file.write(image, metadata={"axes": "CYX", "Channel": {"Name": names}})
    found = {one["name"]: one["counts"] for one in count(cohist)["channels"]}
    assert found == {"a": counts(pages[::3]), "b": counts(pages[1]), "c": counts(pages[2])}


@pytest.mark.parametrize("blank", [0, 9])
def test_sparse_tiles(cohist, blank):
    tiles = iter([np.full((16, 16), 7, "u2"), None, None, None])
    tags = [(NO_DATA, "s", 0, "9")] if blank else []
    tifffile.imwrite("a.tif", tiles, shape=(30, 32), dtype="u2", tile=(16, 16), extratags=tags)
    stored = counts(np.array([7] * 256 + [blank] * (30 * 32 - 256)))
    assert count(cohist, "--ignore", "none")["counts"] == stored
    assert count(cohist)["samples"] == (256 if blank else 30 * 32)


def test_a_note_comes_once_for_many_files(cohist):
    tifffile.imwrite("a.tif", digits(4, 4), extratags=[(NO_DATA, "s", 0, "void")])
    said = cohist.run("count", "a.tif", "a.tif", "a.tif").stderr
    assert re.fullmatch(r"cohist: a.tif and 2 more: its no-data value .void. is not a.*\n", said)


@pytest.mark.parametrize("value", [77, "nodata"])
def test_an_ignored_value_that_matches_nothing_gets_a_note(cohist, value):
    tifffile.imwrite("a.tif", digits(4, 4), extratags=[(NO_DATA, "s", 0, "-9999")])
    assert (
        count(cohist, "--ignore", value)["said"] == f"cohist: --ignore {value} matched no sample\n"
    )


@pytest.mark.parametrize("axes", ["TCZYX", "CZYX", "ZCYX", "CYX"])
@pytest.mark.parametrize("truncate", [False, True])
def test_the_channels_of_a_shaped_stack_are_told_apart(cohist, axes, truncate):
    stack = digits(*({"C": 2, "Y": 6, "X": 7}.get(axis, 5) for axis in axes))
    tifffile.imwrite("a.tif", stack, metadata={"axes": axes}, truncate=truncate)
    expect_channels(cohist, np.moveaxis(stack, axes.index("C"), 0))


def test_channels_inside_the_rows_of_a_shaped_stack_get_a_note(cohist):
    tifffile.imwrite("a.tif", digits(6, 7, 5), metadata={"axes": "YXC"})
    assert "counted together" in count(cohist)["said"]
