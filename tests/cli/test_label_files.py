"""The pairing of images with a segmentation, whatever the layout of either."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

RANDOM = np.random.default_rng(2)
STACK = RANDOM.integers(0, 60000, (33, 70, 90), "u2")
LABELS = RANDOM.integers(-2, 6, STACK.shape, "i4")

WRITERS = {
    "npy": np.save,
    "fortran": lambda file, a: np.save(file, np.asfortranarray(a, a.dtype.newbyteorder(">"))),
    "strips": lambda file, a: tifffile.imwrite(file, a, rowsperstrip=9, compression="zlib"),
    "tiles": lambda file, a: tifffile.imwrite(file, a, tile=(32, 48), byteorder=">"),
    "one page": lambda file, a: tifffile.imwrite(file, a, truncate=True),
}


def write(name, layout, array):
    with open(name, "wb") as file:
        WRITERS[layout](file, array)


def groups(cohist, *arguments):
    return json.loads(cohist.ok("stats", *arguments, "--format", "json"))["groups"]


def check(found, values, labels):
    labels = np.broadcast_to(labels, values.shape)
    assert [group["group"] for group in found] == [[str(label)] for label in np.unique(labels)]
    for group, label in zip(found, np.unique(labels), strict=True):
        own = values[labels == label]
        assert (group["samples"], group["min"], group["max"]) == (own.size, own.min(), own.max())
        assert group["mean"] == pytest.approx(own.mean(), rel=1e-12)


@pytest.mark.parametrize("of_labels", WRITERS)
@pytest.mark.parametrize("of_image", WRITERS)
def test_pixels_are_paired_by_position(cohist, of_image, of_labels):
    cohist.needs("TIFF")
    write("image", of_image, STACK)
    for labels in (LABELS, LABELS[0]):
        write("labels", of_labels, labels)
        check(groups(cohist, "image", "--labels", "labels"), STACK, labels)


def test_each_channel_of_a_png_with_compressed_labels(cohist):
    cohist.needs("PNG")
    cohist.needs("gzip")
    colours = RANDOM.integers(0, 256, (70, 90, 3), "u1")
    Image.fromarray(colours).save("image.png")
    np.save("labels.npy", LABELS[0])
    Path("labels.gz").write_bytes(gzip.compress(Path("labels.npy").read_bytes()))
    found = groups(cohist, "image.png", "--labels", "labels.gz")
    for channel in range(3):
        own = [{**group["channels"][channel], "group": group["group"]} for group in found]
        check(own, colours[..., channel], LABELS[0])


@pytest.mark.parametrize("depth", [2, 33])
def test_channels_that_are_pages(cohist, depth):
    cohist.needs("TIFF")
    both = np.stack([STACK, STACK // 3], axis=1)[:depth]
    tifffile.imwrite("image.tif", both, imagej=True, metadata={"axes": "ZCYX"})
    np.save("labels.npy", LABELS[:depth])
    found = groups(cohist, "image.tif", "--labels", "labels.npy", "--channel", 2)
    check(found, both[:, 1], LABELS[:depth])


def test_no_data_in_either_file(cohist):
    cohist.needs("TIFF")
    values, labels = STACK[0] % 7, LABELS[0]
    tifffile.imwrite("image.tif", values, extratags=[(42113, "s", 0, "3")])
    tifffile.imwrite("labels.tif", labels, extratags=[(42113, "s", 0, "-1")])
    found = groups(cohist, "image.tif", "--labels", "labels.tif")
    kept = (values != 3) & (labels != -1)
    check(found, values[kept], labels[kept])
    assert [group["ignored"] for group in found] == [
        np.sum((values == 3) & (labels == label)) for label in np.unique(labels[kept])
    ]


def test_labels_that_do_not_fit_are_refused(cohist):
    np.save("image.npy", STACK[0])
    for labels, cause in [
        (LABELS[0].T, "(70, 90), but the labels in labels.npy have the shape (90, 70)"),
        (LABELS, "(70, 90), but the labels in labels.npy have the shape (33, 70, 90)"),
        (LABELS[0] / 2, "floats (f64) of the shape (70, 90)"),
    ]:
        np.save("labels.npy", labels)
        cohist.refuses(1, cause, "stats", "image.npy", "--labels", "labels.npy")
