"""What images mark as no data. The wanted values are those of GDAL's masks."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

tifffile = pytest.importorskip("tifffile")
Image = pytest.importorskip("PIL.Image")

METADATA, NO_DATA = 42112, 42113
PIXEL_SCALE = (33550, "d", 3, (1, 1, 0))
LOWEST = float(np.finfo("f4").min)
BANDS = np.random.default_rng(1).integers(0, 10, (3, 37, 53), "u1")
KEEP = np.random.default_rng(2).random((37, 53)) > 0.3
KEEP[5:9], KEEP[20:24] = False, True


@pytest.fixture(autouse=True)
def _needs_tiff(cohist):
    cohist.needs("TIFF")


def run(cohist, *arguments):
    result = cohist.run(*arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    return {**json.loads(result.stdout), "said": result.stderr}


def expect(cohist, keep, *flags, name="a.tif", bands=BANDS):
    """Each band apart, one alone, and two together."""
    keep = np.broadcast_to(keep, bands.shape)
    command = "count", name, "--bins", 10, "--range", 0, 10, *flags
    wanted = [np.bincount(bands[n][keep[n]], minlength=10).tolist() for n in range(3)]
    assert [one["counts"] for one in run(cohist, *command)["channels"][:3]] == wanted
    second = run(cohist, *command, "--channel", 2)
    assert (second["counts"], second["ignored"]) == (wanted[1], (~keep[1]).sum())
    both = keep[0] & keep[2]
    joint = np.histogram2d(bands[2][both], bands[0][both], 10, [(0, 10)] * 2)[0]
    assert run(cohist, *command, "--channel", 3, "--channel", 1)["counts"] == joint.tolist()


def write(target, bands=BANDS, planar=False, **options):
    options = {"photometric": "rgb", "metadata": None, **options}
    options["planarconfig"] = "separate" if planar else "contig"
    image = bands if planar else np.moveaxis(bands, 0, -1)
    if isinstance(target, str):
        tifffile.imwrite(target, image, **options)
    else:
        target.write(image, **options)


def write_aux(name, inside):
    Path(name + ".aux.xml").write_text(f"<PAMDataset>{inside}</PAMDataset>")


def band(number, inside):
    return f'<PAMRasterBand band="{number}">{inside}</PAMRasterBand>'


@pytest.mark.parametrize(
    ("dtype", "text", "marked", "kept"),
    [
        ("f4", "-3.4028234663852886e+38", [LOWEST], [-1e30, -np.inf]),
        ("f4", "-3.4e38", [LOWEST, -3.4e38], [-LOWEST]),
        ("f4", "-1.79769e308", [-np.inf], [LOWEST]),
        ("f8", "-1.79769e308", [np.finfo("f8").min], [LOWEST]),
        ("f8", "-9999", [-9999, -9999.004], [-9999.006, 9999]),
        ("f4", "-12,5", [-12.5], [-12]),
        ("f4", "0", [0.0, -0.0], [1e-45]),
        ("f4", " nan", [np.nan, -np.nan], [np.inf]),
        ("f8", "-1.#IND", [np.nan], [-1]),
        ("f4", "1.#INF", [np.inf], [1, -np.inf]),
        ("f2", "-9999", [-9999], [-9992]),
        ("i2", "-1.5", [-1], [-2]),
        ("u1", "255.5", [], [255]),
        ("u1", "-9999", [], [0, 241]),
        ("u8", str(2**64 - 1), [2**64 - 1], [2**64 - 2]),
    ],
)
def test_how_a_value_is_matched(cohist, dtype, text, marked, kept):
    tags = [(NO_DATA, "s", 0, text)]
    for values, ignored in (marked * 9, 9 * len(marked)), (kept * 9, 0):
        stack = np.array([[[*values, 3]]] * 2, dtype)
        tifffile.imwrite("a.tif", stack, byteorder=">", truncate=True, extratags=tags)
        assert run(cohist, "stats", "a.tif")["ignored"] == 2 * ignored


def test_the_four_ways_to_ignore(cohist):
    write("a.tif", extratags=[(NO_DATA, "s", 0, "4")])
    expect(cohist, BANDS != 4)
    expect(cohist, BANDS != 4, "--ignore", "nodata")
    expect(cohist, (BANDS != 4) & (BANDS != 7), "--ignore", 7)
    expect(cohist, True, "--ignore", "none")
    cohist.refuses(2, "a number, 'nodata' or 'none'", "stats", "a.tif", "--ignore", "all")


def test_one_note_says_how_much(cohist):
    tifffile.imwrite("a.tif", np.uint8([[0, 0, 5]]), extratags=[(NO_DATA, "s", 0, "0")])
    tifffile.imwrite("b.tif", np.uint8([[9, 0]]), extratags=[(NO_DATA, "s", 0, "9")])
    note = "cohist: 3 of 5 samples are marked as no data and left out; --ignore none counts them\n"
    for command in "count", "stats":
        assert run(cohist, command, "a.tif", "b.tif")["said"] == note
    for value in 0, "none", "nodata":
        assert run(cohist, "stats", "a.tif", "--ignore", value)["said"] == ""
    assert "--ignore 7 matched no sample" in run(cohist, "stats", "a.tif", "--ignore", 7)["said"]


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("grid", [{"tile": (16, 16)}, {"tile": (32, 48)}, {"rowsperstrip": 5}])
def test_a_mask_on_any_grid_applies_beside_the_value(cohist, planar, grid):
    with tifffile.TiffWriter("a.tif") as file:
        write(file, planar=planar, tile=(16, 16), extratags=[(NO_DATA, "s", 0, "4")])
        file.write(KEEP, subfiletype=4, photometric="mask", metadata=None, **grid)
    expect(cohist, KEEP & (BANDS != 4))
    expect(cohist, True, "--ignore", "none")


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("is_geotiff", [False, True])
def test_alpha_marks_by_default_only_in_a_geotiff(cohist, planar, is_geotiff):
    bands = np.uint8([*BANDS, KEEP * 3])
    write("a.tif", bands, planar, extrasamples=[2], extratags=[PIXEL_SCALE] * is_geotiff)
    expect(cohist, KEEP | (not is_geotiff))
    expect(cohist, KEEP, "--ignore", "nodata")
    expect(cohist, True, "--ignore", "none")
    write("a.tif", bands, planar, extrasamples=[0], extratags=[PIXEL_SCALE])
    expect(cohist, True, "--ignore", "nodata")


def test_transparent_pixels_of_a_png(cohist):
    cohist.needs("PNG")
    Image.fromarray(np.dstack([*BANDS, np.uint8(KEEP)])).save("a.png")
    expect(cohist, True, name="a.png")
    expect(cohist, KEEP, "--ignore", "nodata", name="a.png")
    Image.fromarray(np.dstack(BANDS)).save("a.png", transparency=tuple(BANDS[:, 0, 0].tolist()))
    expect(cohist, np.not_equal(BANDS, BANDS[:, :1, :1]).any(0), "--ignore", "nodata", name="a.png")
    image = Image.fromarray(BANDS[0])
    image.save("gray.png", transparency=2)
    image.putpalette(range(30))
    image.save("palette.png", transparency=b"\xff\0\x01\0")
    for name, clear in ("gray.png", [2]), ("palette.png", [1, 3]):
        assert cohist.count(name)["ignored"] == 0
        assert cohist.count(name, "--ignore", "nodata")["ignored"] == np.isin(BANDS[0], clear).sum()


@pytest.mark.parametrize(("name", "kind"), [("a.tif", "TIFF"), ("a.png", "PNG"), ("a.ppm", "PNM")])
def test_side_files(cohist, name, kind):
    cohist.needs(kind)
    Image.fromarray(np.dstack(BANDS)).save(name)
    tifffile.imwrite(name + ".msk", np.uint8(KEEP * 255), compression="zlib", rowsperstrip=7)
    expect(cohist, KEEP, name=name)
    write(name + ".msk", np.uint8(BANDS > 2), planar=True)
    write_aux(name, band(2, "<NoDataValue>5.0E+00</NoDataValue>"))
    expect(cohist, (BANDS > 2) & (np.array([-1, 5, -1])[:, None, None] != BANDS), name=name)
    tifffile.imwrite(name + ".msk", np.uint8(KEEP[1:]))
    cohist.refuses(1, "--ignore none", "stats", name)
    Path(name + ".aux.xml").write_text("<PAMDataset>")
    cohist.refuses(1, "XML is damaged", "stats", name)
    expect(cohist, True, "--ignore", "none", name=name)


def test_aux_xml_holds_over_the_tag(cohist):
    write("a.tif", planar=True, extratags=[(NO_DATA, "s", 0, "4")])
    exact = '<NoDataValue le_hex_equiv="000000000000F03F">2</NoDataValue>'
    elsewhere = f'<Subdataset name="2"><PAMDataset>{band(2, exact)}</PAMDataset></Subdataset>'
    write_aux("a.tif", band(1, exact) + elsewhere)
    expect(cohist, np.array([1, 4, 4])[:, None, None] != BANDS)
    write("a.tif", BANDS % 2, planar=True)
    write_aux("a.tif", '<Metadata><MDI key="NODATA_VALUES">1 1 1</MDI></Metadata>')
    expect(cohist, (BANDS % 2 == 0).any(0), bands=BANDS % 2)


def test_the_mask_behind_a_jpeg(cohist):
    cohist.needs("JPEG")
    Image.fromarray(BANDS[0]).save("a.jpg")
    image, decoded = Path("a.jpg").read_bytes(), np.asarray(Image.open("a.jpg"))
    mask = zlib.compress(np.packbits(KEEP, bitorder="little").tobytes().ljust(37 * 7, b"\0"))
    Path("a.jpg").write_bytes(image + mask + struct.pack("<I", len(image)))
    assert cohist.count("a.jpg")["counts"] == np.bincount(decoded[KEEP], minlength=256).tolist()


def test_a_scale_gets_a_note(cohist):
    item = '<GDALMetadata><Item name="SCALE" sample="1" role="scale">0.25</Item></GDALMetadata>'
    write("a.tif", extratags=[(METADATA, "s", 0, item)])
    assert "(0.25 and 0 for channel 2)" in run(cohist, "stats", "a.tif")["said"]
    write_aux("a.tif", band(2, "<Scale>1</Scale>"))
    assert run(cohist, "stats", "a.tif")["said"] == ""
    write_aux("a.tif", band(1, "<Offset>-7</Offset>"))
    assert "(1 and -7 for channel 1)" in run(cohist, "stats", "a.tif", "--ignore", "none")["said"]
    tifffile.imwrite("b.tif", BANDS[0], imagej=True, metadata={"cf": 0, "c0": -32768, "c1": 1})
    assert "calibration" in run(cohist, "stats", "b.tif")["said"]
