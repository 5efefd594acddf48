"""Images, against the arrays that they were written from."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image")


def pixels(dtype, *shape):
    generator = np.random.default_rng(sum(shape))
    if np.dtype(dtype).kind == "f":
        return generator.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), shape, dtype)


def expect(cohist, path, array, channels=1, flags=()):
    """The channels are on the last axis."""
    result = cohist.count(path, "--bins", 37, *flags)
    counts, edges = np.histogram(array, 37)
    assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
    if channels > 1:
        wanted = [np.histogram(array[..., n], edges)[0].tolist() for n in range(channels)]
        assert [channel["counts"] for channel in result["channels"]] == wanted
    return result


@pytest.fixture
def tiff(cohist):
    cohist.needs("TIFF")
    return pytest.importorskip("tifffile")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_tiff_types(cohist, tiff, dtype, order):
    array = pixels(dtype, 3, 45, 70)
    tiff.imwrite("a.tif", array, byteorder=order, photometric="minisblack", rowsperstrip=7)
    expect(cohist, "a.tif", array)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (32, 48)},
        {"tile": (16, 16), "compression": "zlib", "predictor": True, "byteorder": ">"},
        {"rowsperstrip": 1000, "compression": "zlib", "bigtiff": True},
    ],
)
def test_tiff_layouts(cohist, tiff, layout, planar):
    array = pixels("u2", 2, 700, 901, 3)
    stored = np.moveaxis(array, 3, 1) if planar else array
    kind = "separate" if planar else "contig"
    tiff.imwrite("a.tif", stored, photometric="rgb", planarconfig=kind, **layout)
    result = expect(cohist, "a.tif", array, 3)
    assert [channel["name"] for channel in result["channels"]] == ["red", "green", "blue"]


def test_tiff_previews_are_left_out_and_unlike_pages_refused(cohist, tiff):
    array = pixels("u2", 20, 30)
    with tiff.TiffWriter("a.tif") as writer:
        writer.write(pixels("u1", 5, 5, 3), subfiletype=1)
        writer.write(array)
        writer.write(array[::2, ::2], subfiletype=1)
    expect(cohist, "a.tif", array)
    tiff.imwrite("a.tif", pixels("f4", 5, 5), append="force")
    cohist.refuses(1, "page 4 has 1 x f32", "count", "a.tif")
    tiff.imwrite("stack.tif", pixels("u2", 5, 9, 9), imagej=True, truncate=True)
    expect(cohist, "stack.tif", pixels("u2", 5, 9, 9))


def bare_tiff(width, height, bits, data, signed=False, more=()):
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: 1, 273: 8, 279: len(data)}
    tags |= {339: 2 if signed else 1, **dict(more)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = b"II*\0" + struct.pack("<I", 8 + len(data))
    Path("a.tif").write_bytes(start + data + struct.pack("<H", len(tags)) + entries + bytes(4))


def test_tiff_of_packed_bits(cohist, tiff):
    bare_tiff(3, 2, 12, bytes.fromhex("001abcfff0 8000020030"))
    expect(cohist, "a.tif", np.array([1, 0xABC, 0xFFF, 0x800, 2, 3]))
    bare_tiff(2, 1, 24, bytes.fromhex("feffff 010203"), signed=True)
    expect(cohist, "a.tif", np.array([-2, 0x030201]))
    bare_tiff(2, 1, 24, bytes.fromhex("fffffe 010203"), True, {34735: 1})  # as GDAL writes it
    expect(cohist, "a.tif", np.array([-2, 0x010203]))


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "jpeg"])
def test_tiff_codecs(cohist, tiff, compression):
    Image.fromarray(pixels("u1", 50, 61, 3)).save("a.tif", compression=compression)
    expect(cohist, "a.tif", np.asarray(Image.open("a.tif")), 3)


def write_png(width, height, depth, colour, rows, interlaced=False, extra=()):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = [b"IHDR" + header, *extra, b"IDAT" + data, b"IEND"]
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def rows_of(array, interlaced):
    adam7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    passes = [*adam7, (1, 2, 0, 1)] if interlaced else [(0, 1, 0, 1)]
    parts = [array[top::down, left::across] for top, down, left, across in passes]
    return [row.tobytes() for part in parts if part.size for row in part]


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (21, 34)])
@pytest.mark.parametrize("interlaced", [False, True])
def test_png_of_16_bits_gives_stored_values(cohist, shape, interlaced):
    cohist.needs("PNG")
    array = pixels("u2", *shape, 4)
    rows = rows_of(array.astype(">u2"), interlaced)
    write_png(shape[1], shape[0], 16, 6, rows, interlaced, [b"gAMA" + struct.pack(">I", 45455)])
    assert expect(cohist, "a.png", array, 4)["channels"][3]["name"] == "alpha"


def test_a_mask_beside_an_interlaced_png(cohist, tiff):
    cohist.needs("PNG")
    array = pixels("u1", 21, 34)
    write_png(34, 21, 8, 0, rows_of(array, True), True)
    tiff.imwrite("a.png.msk", array % 3)
    assert cohist.count("a.png")["counts"] == np.bincount(array[array % 3 > 0], None, 256).tolist()


def test_an_animation_gets_a_note(cohist):
    cohist.needs("PNG")
    write_png(1, 1, 8, 0, [b"a"], extra=[b"acTL" + struct.pack(">II", 2, 0)])
    assert "animation" in cohist.run("stats", "a.png").stderr


def test_a_palette_gives_its_indices(cohist):
    cohist.needs("PNG")
    write_png(3, 1, 2, 3, [bytes([0b11_01_01_00])], extra=[b"PLTE" + bytes(range(100, 112))])
    assert cohist.count("a.png")["counts"][:5] == [0, 2, 0, 1, 0]
    assert "palette index" in cohist.ok("count", "a.png")


@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(cohist, progressive):
    cohist.needs("JPEG")
    array = pixels("u1", 40, 57, 3)
    Image.fromarray(array).save("a.jpg", progressive=progressive, subsampling=0)
    expect(cohist, "a.jpg", np.asarray(Image.open("a.jpg")), 3)
    Image.fromarray(array[..., 0]).save("a.jpg", progressive=progressive)
    expect(cohist, "a.jpg", np.asarray(Image.open("a.jpg")))


def test_pnm(cohist):
    array = pixels("u2", 2, 9, 11, 3)
    images = [b"P6\n# made up\n11 9\n65535\n" + image.astype(">u2").tobytes() for image in array]
    Path("a.ppm").write_bytes(b"".join(images))
    expect(cohist, "a.ppm", array, 3)
    for header in (b"P5 2 1 255\r", b"P5\r\n2 1\r\n255\r\n"):
        Path("a.pgm").write_bytes(header + b"\n ")
        expect(cohist, "a.pgm", np.array([10, 32]))
    Path("a.pgm").write_text("P2\n3 1 # three\n1000\n7 999\n  12")
    expect(cohist, "a.pgm", np.array([7, 999, 12]))


def test_channels_and_many_files(cohist):
    arrays = [pixels("u1", 200 + n, 130, 3) for n in range(7)]
    for number, array in enumerate(arrays):
        Image.fromarray(array).save(f"{number}.ppm")
    names = [f"{number}.ppm" for number in range(7)]
    green = np.bincount(np.concatenate(arrays)[..., 1].ravel(), minlength=256).tolist()
    assert cohist.count(*names, "-t", 3, "--verify")["channels"][1]["counts"] == green
    for channel in (2, "Green"):
        assert cohist.count(*names, "--channel", channel)["counts"] == green
    assert cohist.ok("count", *names, "--format", "csv", "-o", "a.npy").startswith(
        "lower,upper,red,green,blue\n"
    )
    assert np.load("a.npy")[1].tolist() == green
    Image.fromarray(arrays[0][..., 0]).save("gray.pgm")
    cohist.refuses(1, "gray.pgm: it has 1 channel", "count", *names, "gray.pgm")
    cohist.refuses(1, "1 red, 2 green, 3 blue", "count", "0.ppm", "--channel", 4)
    cohist.refuses(1, "--column is for tables", "count", "0.ppm", "--column", 1)
    cohist.refuses(2, "2^27 in all", "count", "0.ppm", "--bins", "64M")


@pytest.mark.parametrize(
    ("name", "kind"), [("a.tif", "TIFF"), ("a.png", "PNG"), ("a.jpg", "JPEG"), ("a.pgm", "PNM")]
)
def test_an_image_on_a_pipe_and_cut_short(cohist, name, kind):
    cohist.needs(kind)
    Image.fromarray(pixels("u1", 90, 80)).save(name)
    whole = Path(name).read_bytes()
    assert json.loads(cohist.piped(whole).stdout)["counts"] == cohist.count(name)["counts"]
    for size in (9, 60, len(whole) // 2, len(whole) - 5):
        Path(name).write_bytes(whole[:size])
        cohist.refuses(1, "truncated", "count", name)


def test_absurd_sizes_are_refused(cohist, tiff):
    cohist.needs("PNG")
    cohist.needs("JPEG")
    bare_tiff(2**31 - 1, 1, 64, bytes(8))
    cohist.refuses(1, "damaged", "count", "a.tif")
    write_png(2**31 - 1, 2**31 - 1, 8, 0, [b""])
    cohist.refuses(1, "header claims", "count", "a.png")
    Path("a.pgm").write_bytes(b"P5 4000000000 4000000000 255\n1")
    cohist.refuses(1, "truncated", "count", "a.pgm")
    Image.new("RGB", (8, 8)).save("a.jpg", progressive=True)
    Path("a.jpg").write_bytes(
        Path("a.jpg").read_bytes().replace(b"\x08\0\x08\0\x08", b"\x08\xff\0\xff\0")
    )
    cohist.refuses(1, "header claims", "count", "a.jpg")


def test_a_cmyk_jpeg_gives_its_ink(cohist):
    cohist.needs("JPEG")
    Image.new("CMYK", (8, 8), (10, 20, 30, 40)).save("a.jpg", quality=100)
    channels = cohist.count("a.jpg")["channels"]
    assert [np.argmax(channel["counts"]) for channel in channels] == [10, 20, 30, 40]


@pytest.mark.parametrize("blank", ["\n", "\r\n", "\t", " ", "\v", "\f", "\n# note\n"])
@pytest.mark.parametrize("width", [3, 900])
def test_any_whitespace_in_a_pgm_header(cohist, blank, width):
    header = blank.join(["", str(width), "1", "255"]) + "\n"
    pixels = [65, 66, 97] * (width // 3)
    Path("plain.pgm").write_bytes(f"P2{header}{blank.join(map(str, pixels))}\n".encode())
    Path("binary.pgm").write_bytes(f"P5{header}".encode() + bytes(pixels))
    for name in "plain.pgm", "binary.pgm":
        result = cohist.count(name, "--edges", "0,90,100")
        assert (result["counts"], result["samples"]) == ([2 * width // 3, width // 3], width)


def test_a_column_named_like_an_image_is_a_table(cohist):
    cohist.needs("text")
    Path("t.csv").write_text("P2\n3\n2\n9\n1\n")
    assert cohist.count("t.csv")["samples"] == 4
