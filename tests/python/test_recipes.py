"""Runs the code of docs/recipes.md, and checks its results by other means."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pyarrow.parquet
import pytest
import xarray
import zarr
from skimage import filters, measure

import cohist

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "recipes.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]+).*?```python\n(.*?)```", PAGE, re.M | re.S))
IMAGE = np.load(ROOT / "input" / "image.npy")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(word, **names):
        [code] = [code for title, code in RECIPES.items() if word in title]
        names |= {"cohist": cohist, "image": IMAGE}
        exec(code, names)
        return names

    return run


def test_every_recipe_has_a_test():
    assert PAGE.count("```python") == len(re.findall(r'\brun\("', Path(__file__).read_text()))


def test_contrast_limits_and_threshold(run):
    names = run("Otsu")
    assert [names["low"], names["high"]] == np.percentile(IMAGE, [0.1, 99.9]).tolist()
    assert (names["display"].min(), names["display"].max()) == (0, 255)
    assert names["threshold"] == filters.threshold_otsu(IMAGE)


def test_table_of_cells(run):
    labels = measure.label(IMAGE > 900)
    table = run("each cell", labels=labels)["table"]
    properties = "label", "area", "intensity_mean", "intensity_max"
    wanted = measure.regionprops_table(labels, IMAGE, properties)
    np.testing.assert_allclose(
        table.reset_index()[["label", "count", "mean", "max"]].T, [*wanted.values()]
    )
    largest = table["count"].idxmax()
    assert table.p75[largest] == np.percentile(IMAGE[labels == largest], 75)


def test_xarray_field(run):
    dice = np.random.default_rng(1)
    values = np.where(dice.random((3, 8, 9)) < 0.2, np.nan, dice.normal(size=(3, 8, 9)))
    field = xarray.DataArray(values, {"time": [1, 2, 3], "lat": range(0, 80, 10), "lon": range(9)})
    zones = xarray.DataArray(dice.integers(-1, 3, (8, 9)), dims=["lat", "lon"])
    names = run("xarray", field=field, zones=zones)

    def wanted(q, inside):
        weights = np.cos(np.deg2rad(field.lat.values))[:, None] * inside
        return np.nanpercentile(values[1], q, weights=weights, method="inverted_cdf")

    assert names["extremes"].sel(time=2) == wanted(95, np.ones((8, 9)))
    assert names["medians"].sel(time=2, zone=-1) == wanted(50, zones.values == -1)


def test_zarr_volume(run):
    volume = IMAGE.reshape(8, 32, -1)
    zarr.create_array("volume.zarr", data=volume, chunks=(3, 16, 100))
    names = run("Zarr")
    np.testing.assert_array_equal(names["counts"], np.histogram(volume, 256, (0, 4096))[0])
    np.testing.assert_array_equal(names["slice_medians"], np.median(volume, axis=(1, 2)))


def test_parquet_column(run):
    fares = np.random.default_rng(1).exponential(15, 5000)
    table = pyarrow.table({"tip": -fares, "fare": pyarrow.array(fares, mask=fares < 1)})
    pyarrow.parquet.write_table(table, "trips.parquet", row_group_size=700)
    wanted = np.histogram(fares[fares >= 1], 100, (0, 50))[0]
    np.testing.assert_array_equal(run("Parquet")["counts"], wanted)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_calibration(run, library):
    values = np.random.default_rng(1).standard_t(3, (5, 40, 500)).astype("f4")
    batches = map(pytest.importorskip(library).asarray, values)
    limit = run("Calibrating", batches=batches)["limit"]
    assert 1 <= limit / np.quantile(abs(values), 0.9999, method="higher") <= 1.008


def test_figure(run):
    matplotlib.use("agg")
    [steps] = run("matplotlib")["axes"].patches
    counts, edges, _ = steps.get_data()
    np.testing.assert_array_equal(counts, np.histogram(IMAGE, edges)[0])
    assert Path("brightness.png").stat().st_size > 0


def test_hist(run):
    wanted = np.histogram(IMAGE[:, :-1], 16, (0, 4096))[0]
    np.testing.assert_array_equal(run("rebinning")["across"].values(), wanted)
