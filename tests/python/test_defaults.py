"""Input that a default could get wrong without a word."""

import datetime as dt
import pickle
import threading
import time
from decimal import Decimal
from pathlib import Path

import astropy.units as u
import dask.array as da
import h5py
import hist
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pytest
import xarray as xr

import cohist
import cohist.dask
from cohist._units import without_unit

SAVED = Path(__file__).resolve().parents[1] / "cli" / "saved"
HOURS = [dt.timedelta(hours=1), None, dt.timedelta(hours=3), dt.timedelta(hours=8)]


@pytest.mark.parametrize(
    ("values", "median"),
    [
        (pl.Series(HOURS), np.timedelta64(3, "h")),
        (pd.Series(HOURS), np.timedelta64(3, "h")),
        (pa.array(HOURS, pa.duration("s")), np.timedelta64(3, "h")),
        (pa.array([dt.date(2020, 1, 2), None]), np.datetime64("2020-01-02")),
        (pa.array([None, 7], pa.timestamp("ms", "UTC")), np.datetime64(7, "ms")),
        (pd.Series([1, None, 5, 9], dtype=object), 5),
        ([1, None, 5, 9], 5),
        (pl.Series([Decimal("1.25"), None, Decimal("-2.5"), Decimal("0.1")]), 0.1),
        (pa.array([Decimal("-123456789012345678901.7"), None]), -123456789012345678901.7),
        (pa.array([2**53 + 1, None], pa.decimal128(18)), 2**53 + 1),
        (pa.array([Decimal("-0.3")], pa.decimal32(3, 2)), -0.3),
        (pa.array([Decimal("-0.3")], pa.decimal256(50, 30)), -0.3),
        (pyarrow.compute.run_end_encode(pa.array([9, 9, 1, 1, None, 3, 4, 4]))[2:], 3),
        (pl.Series([[1, None], None, [5, 3]], dtype=pl.Array(pl.Int32, 2)), 3),
    ],
    ids=lambda one: str(getattr(one, "type", getattr(one, "dtype", ""))),
)
def test_nulls_are_left_out_of_every_type(values, median):
    assert cohist.quantile(values, 0.5, method="lower") == median


def test_an_exporter_is_asked_for_its_stream_and_read_once_unless_it_is_known():
    class Query:
        """As a database's, whose length takes a run of its own."""

        runs = 0

        def __len__(self):
            raise AssertionError

        def __arrow_c_stream__(self, schema=None):
            self.runs += 1
            return pa.table(
                {"x": pa.chunked_array([[1.0] * 10**5, [3.0] * 10**5])}
            ).__arrow_c_stream__()

    query = Query()
    assert (cohist.histogram(query, 2)[0].tolist(), query.runs) == ([10**5] * 2, 1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1", "2"], "text; convert"),
        (pl.Series(["a", None]), "objects"),
        (np.array(["2020-01-01", "2020-02-01"], "M8[D]"), "dates; subtract"),
        (pd.Series(pd.date_range("2020", periods=3, tz="Asia/Tokyo")), "dates; subtract"),
        ([Decimal("1.5"), Decimal(2)], "Decimals"),
        ((one for one in range(3)), "generator is no array"),
    ],
)
def test_what_is_no_number_is_named(values, cause):
    with pytest.raises(TypeError, match=cause):
        cohist.histogram(values)


class Packed:
    """As a variable of netCDF4: it stores integers, gives floats, and needs a lock."""

    shape, dtype = (64, 3), np.dtype("i2")
    busy = threading.Lock()

    def __getitem__(self, region):
        assert self.busy.acquire(blocking=False)
        time.sleep(0.001)
        self.busy.release()
        return np.arange(192).reshape(self.shape)[region] * 0.5 + 273


def test_a_dataset_is_what_it_gives_and_is_read_by_one_thread_at_a_time(monkeypatch):
    monkeypatch.setattr("cohist._dask_arrays.BLOCK_BYTES", 100)
    assert cohist.median(Packed()) == 320.75
    assert cohist.dask.median(Packed()).compute(scheduler="threads", num_workers=4) == 320.75


def test_an_array_type_of_hdf5_adds_dimensions(tmp_path):
    values = np.arange(30, dtype="f4").reshape(10, 3)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        points = file.create_dataset("points", (10,), np.dtype(("f4", (3,))))
        points[...] = values
        for package in cohist, cohist.dask:
            assert np.asarray(package.median(points, 0)).tolist() == [13.5, 14.5, 15.5]


@pytest.mark.parametrize("convert", [np.ma.asarray, pa.array])
def test_a_label_keeps_its_place_if_its_values_are_missing_or_masked(convert):
    labels = convert(np.ma.array([0, 1, 2, 99], mask=[0, 0, 0, 1]))
    values = convert(np.ma.array([1.0, 2, 3, 4], mask=[0, 0, 1, 0]))
    assert cohist.label_statistics(labels, values).count.tolist() == [1, 1, 0]
    assert cohist.label_statistics(labels, values, mask=[1, 0, 1, 1]).count.tolist() == [1, 0, 0]
    hidden = cohist.label_statistics([-1, 1, 2**31], [1, 2, 3], mask=[0, 1, 0])
    assert hidden.count.tolist() == [0, 1]


@pytest.mark.parametrize("change", [np.ndarray.sort, lambda x: x.put(77_777, 0.5)])
def test_binnumber_is_never_that_of_a_later_sample(change):
    x = np.random.default_rng(0).random(200_000)
    kept, changed = (cohist.binned_statistic(x, x, bins=2, range=(0, 1)) for _ in "ab")
    assert np.array_equal(kept.binnumber, 1 + (x >= 0.5))
    change(x)
    with pytest.raises(RuntimeError, match="changed"):
        _ = changed.binnumber


def test_a_histogram_keeps_its_units(tmp_path, command):
    metres = cohist.Histogram(2, (0, 2000)).fill([5] * u.m, weights=[1.0] * u.kg)
    metres.save(tmp_path / "m.json")
    command("merge", "m.json", "-o", "same.json")
    copies = pickle.loads(pickle.dumps(metres)), cohist.Histogram.load(tmp_path / "same.json")
    for copy in (*copies, cohist.Histogram(2, (0, 2000)) + metres):
        assert copy.fill([1.5] * u.km, weights=[500.0] * u.g).values().tolist() == [1, 0.5]
    lazy = cohist.dask.fill(
        metres, da.from_array([1.5] * u.km, asarray=False), weights=[2.0] * u.kg
    )
    assert lazy.compute().values().tolist() == [1, 2]
    kilometres = cohist.Histogram([0, 1000, 2000] * u.km).fill([5], weights=[1.0])
    with pytest.raises(ValueError, match="unit km"):
        metres + kilometres
    kilometres.save(tmp_path / "km.json")
    assert not command("merge", "m.json", "km.json", may_refuse=True)


def test_lazy_results_have_units():
    lengths = da.from_array([1.0, 2, 4] * u.m, 2, asarray=False)
    assert cohist.dask.median(lengths).compute() == 2 * u.m
    density, edges = da.compute(*cohist.dask.histogram(lengths, 1, density=True))
    assert (density[0], edges[1]) == (1 / (3 * u.m), 4 * u.m)


def test_pickles_of_format_2_open():
    saved = pickle.loads((SAVED / "units-2.pickle").read_bytes())
    assert saved.fill([1.5] * u.km, weights=[500.0] * u.g).values().tolist() == [1, 0.5]


@pytest.mark.parametrize("options", [{"circular": True}, {"growth": True}])
def test_an_axis_that_wraps_or_grows_is_not_filled(options, tmp_path):
    cohist.Histogram(hist.Hist(hist.axis.Regular(4, 0, 8, **options))).save(tmp_path / "a.json")
    with pytest.raises(ValueError, match="circular or grows"):
        cohist.Histogram.load(tmp_path / "a.json").fill([9.0])


def test_names_integer_axes_and_unknown_variances_survive_hist():
    theirs = hist.Hist(hist.axis.Integer(0, 3, name="n", label="jets"), name="h", label="events")
    ours = cohist.Histogram(theirs.fill([0, 1], weight=[2, 3])).fill([3])
    assert (ours.values().tolist(), ours.overflow, ours.axes[0].name) == ([2, 3, 0], 1, "n")
    assert np.isnan(ours.variances()[:2]).all()
    back = hist.Hist(cohist.Histogram(theirs))
    assert (back.axes.name, back.axes.label, back.name, back.label) == (
        ("n",),
        ("jets",),
        "h",
        "events",
    )
    assert back.variances() is None


def test_a_row_refuses_a_fill_that_its_batch_would_not_get():
    both = cohist.Histogram(2, (0, 2), batch=2)
    with pytest.raises(TypeError, match="row is a copy"):
        both[0].fill([0.5])
    assert cohist.Histogram(both[0]).fill([0.5]).values().tolist() == [1, 0]


@pytest.fixture(params=["astropy", "pint"])
def units(request):
    return u if request.param == "astropy" else pytest.importorskip("pint").UnitRegistry()


def test_an_axis_never_drops_a_unit(units):
    ends = 1 * units.km, 2 * units.km
    for make in cohist.Axis.regular, cohist.Axis.integer, cohist.Axis.log:
        with pytest.raises(TypeError, match="keeps no unit"):
            make(2, *ends)
    axis = cohist.Histogram([0, 1, 2] * units.km).axes[0]
    assert cohist.histogram([0.5, 1.5] * units.km, axis)[0].tolist() == [1, 1]
    with pytest.raises(ValueError, match="the axis is in"):
        cohist.histogram([100, 1500] * units.m, axis)
    with pytest.raises(ValueError, match="the axis is in"):
        cohist.binned_statistic([100, 1500] * units.m, [1, 2], "sum", axis)


def test_a_unit_is_found_inside_or_around_another_array(units):
    metres, edges = [100, 1500] * units.m, [0, 1, 2] * units.km
    lazy = da.from_array(metres, asarray=False) if units is u else da.array([100, 1500]) * units.m
    for data in xr.DataArray(metres), lazy, xr.DataArray(lazy), [100 * units.m, 1.5 * units.km]:
        assert cohist.histogram(data, edges)[0].tolist() == [1, 1]
        assert cohist.Histogram(edges).fill(data).values().tolist() == [1, 1]
        filled = cohist.dask.fill(cohist.Histogram(edges), data).compute()
        assert filled.values().tolist() == [1, 1]
        assert cohist.median(data) == cohist.dask.median(data).compute() == 800 * units.m
    assert cohist.histogram(metres, xr.DataArray(edges))[0].tolist() == [1, 1]
    assert cohist.Histogram(edges).fill(metres).quantile_bounds(100 * units.percent) == (1, 2)


def test_a_difference_has_its_own_unit():
    registry = pytest.importorskip("pint").UnitRegistry()
    for given, wanted in (registry.Quantity([1], "degC"), registry.delta_degC), ([1] * u.m, u.m):
        assert without_unit(given)[1].of_differences.name == wanted


@pytest.fixture(params=["netCDF4", "zarr", "h5py"])
def stored(request, tmp_path):
    """Stores an array with a letter for each of its dimensions."""
    library, path = pytest.importorskip(request.param), tmp_path / "file"

    def store(name, values, dims):
        if request.param == "zarr":
            return library.create_array(path / name, data=values, dimension_names=list(dims))
        if request.param == "h5py":
            array = file.create_dataset(name, data=values)
            for one, label in zip(array.dims, dims, strict=True):
                one.label = label
            return array
        for one in set(dims) - set(file.dimensions):
            file.createDimension(one, 3)
        file.createVariable(name, values.dtype, tuple(dims))[:] = values
        return file[name]

    if request.param == "zarr":
        yield store
        return
    with (library.File if request.param == "h5py" else library.Dataset)(path, "w") as file:
        yield store


def test_datasets_are_matched_by_the_names_of_their_dimensions(stored):
    grid = np.arange(9.0).reshape(3, 3)
    field, turned = stored("t", grid, "yx"), stored("tt", grid.T, "xy")
    north = stored("m", np.array([1, 0, 0], "u1"), "y")
    assert cohist.median(field, mask=north) == cohist.dask.median(field, mask=north).compute() == 1
    assert cohist.median(xr.DataArray(grid.T, dims=("x", "y")), mask=north) == 1
    assert cohist.histogram(field, 3, weights=turned)[0].tolist() == [3, 12, 21]
    assert cohist.median(field, axis="y").tolist() == [3, 4, 5]
    assert cohist.binned_statistic(north, field, "sum", 2).statistic.tolist() == [33, 3]


def test_a_sample_is_spread_over_the_named_dimensions_of_the_values():
    field = xr.DataArray(np.arange(9.0).reshape(3, 3), dims=("y", "x"))
    for values in field, field.T:
        assert cohist.binned_statistic(field.y, values, "sum", 3).statistic.tolist() == [3, 12, 21]
    both = cohist.binned_statistic(field.y, [field, -field], "sum", 3).statistic
    assert both.tolist() == [[3, 12, 21], [-3, -12, -21]]
    with pytest.raises(ValueError, match="none of the dimensions"):
        cohist.binned_statistic(field.y, field.x)


def test_pandas_indexes_must_agree():
    column = pd.Series([1.0, 2, 9])
    frame, turned = pd.DataFrame({"a": column, "b": column}), column[::-1]
    for call in (
        lambda other: cohist.median(column, mask=other > 1.5),
        lambda other: cohist.dask.histogram(column, weights=other),
        lambda other: cohist.histogram2d(column, other),
        lambda other: cohist.histogramdd(frame, weights=other),
        lambda other: cohist.binned_statistic(column, [column, other]),
    ):
        call(turned.sort_index())
        call(turned.to_numpy())
        with pytest.raises(ValueError, match="pandas index"):
            call(turned)


def test_q_and_a_deviation_have_their_own_units():
    units = pytest.importorskip("astropy.units")
    assert cohist.quantile(np.arange(101.0), 0.5 * units.percent) == 0.5
    registry = pytest.importorskip("pint").UnitRegistry()
    found = cohist.label_statistics([0, 0], registry.Quantity(np.array([10.0, 30]), "degC"))
    assert found.std.to("K").magnitude.tolist() == [10]
