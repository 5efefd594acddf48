"""Channels and columns of several files are pooled only with their like."""

import json
from pathlib import Path

import numpy as np
import pytest

tifffile = pytest.importorskip("tifffile")

VALUES = {"dapi": 1, "gfp": 2, "rfp": 3}


def write(name, channels, maker="imagej"):
    image = np.uint8([np.full((4, 5), VALUES[one.lower()]) for one in channels])
    if maker == "imagej":
        options = {"imagej": True, "metadata": {"axes": "CYX", "Labels": channels}}
    elif maker == "ome":
        options = {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": channels}}}
    else:
        item = '<Item sample="{}" role="description">{}</Item>'
        items = "".join(item.format(*pair) for pair in enumerate(channels) if maker == "gdal")
        tag = 42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"
        options = {"planarconfig": "separate", "extratags": [tag]}
    tifffile.imwrite(name, image, photometric="minisblack", **options)


def ranges(cohist, *arguments):
    found = json.loads(cohist.ok("stats", *arguments, "--format", "json"))
    return [(one["min"], one["max"]) for one in found.get("channels", [found])]


@pytest.mark.parametrize("maker", ["imagej", "ome", "gdal"])
def test_channels_are_matched_by_name(cohist, maker):
    cohist.needs("TIFF")
    write("a.tif", ["dapi", "gfp", "rfp"])
    write("b.tif", ["GFP", "RFP", "DAPI"], maker)
    write("c.tif", ["rfp", "gfp"], maker)
    write("d.tif", ["dapi", "gfp"], maker)
    assert ranges(cohist, "a.tif", "b.tif") == [(1, 1), (2, 2), (3, 3)]
    assert ranges(cohist, "a.tif", "b.tif", "c.tif", "--channel", "rfp") == [(3, 3)]
    assert ranges(cohist, "a.tif", "b.tif", "--channel", 1) == [(1, 2)]
    joint = cohist.count("a.tif", "c.tif", "--channel", "gfp", "--channel", "rfp", "--bits", 2)
    assert joint["counts"][2][3] == 40
    cohist.refuses(1, "c.tif: it has no channel", "stats", "a.tif", "c.tif", "--channel", "dapi")
    cohist.refuses(1, "pick a --channel", "stats", "c.tif", "d.tif")


def test_a_file_without_names_does_not_hide_those_of_others(cohist):
    cohist.needs("TIFF")
    write("a.tif", ["dapi", "gfp"], maker=None)
    write("b.tif", ["dapi", "gfp"])
    write("c.tif", ["gfp", "dapi"])
    assert ranges(cohist, "a.tif", "b.tif", "c.tif") == [(1, 1), (2, 2)]
    assert "by position" in cohist.run("stats", "a.tif", "b.tif").stderr


def test_columns_with_different_names_are_not_pooled(cohist):
    cohist.needs("text")
    tables = {"bare": "1\n2\n", "a": "value\n3\n4\n", "b": "kind,Value\nx,5\n", "c": "age\n6\n7\n"}
    for name, text in tables.items():
        Path(name).write_text(text)
    assert ranges(cohist, "bare", "a", "b") == [(1, 5)]
    cohist.refuses(1, "--column", "stats", "bare", "a", "c")
    assert ranges(cohist, "a", "c", "--column", 1) == [(3, 7)]
