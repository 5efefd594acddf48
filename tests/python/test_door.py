"""Every function takes its arrays in the same way."""

import functools

import astropy.units as u
import dask.array as da
import numpy as np
import pyarrow as pa
import pytest
import xarray as xr
from strategies import assert_identical

import cohist

GENERATOR = np.random.default_rng(25)
FIELD = xr.DataArray(GENERATOR.normal(size=(4, 4)), dims=("y", "x"), coords={"y": range(4)})
NORTH = xr.DataArray([True, True, False, False], dims="y", coords={"y": range(4)})


def reader(values, batches=4):
    return pa.table({"x": pa.chunked_array(np.array_split(values, batches))}).to_reader()


def test_one_stream_may_be_given_for_several_arguments():
    stream = reader(np.arange(8.0))
    assert cohist.binned_statistic(stream, stream, "sum", 2).statistic.tolist() == [6, 22]
    stream = reader(np.arange(8))
    assert cohist.label_statistics(stream, stream, median=True).median.tolist() == [*range(8)]
    stream = reader(np.arange(8.0))
    assert cohist.histogramdd(stream, 2, weights=stream)[0].tolist() == [6, 22]


@pytest.mark.parametrize("statistic", ["mean", np.mean])
def test_statistics_take_and_give_units(statistic):
    found = cohist.binned_statistic(
        [100, 900, 1500] * u.m, [1.0, 3.0, 8.0] * u.kg, statistic, [0, 1, 2] * u.km
    )
    assert (np.array(found.statistic).tolist(), found.bin_edges[1]) == ([2, 8], 1000 * u.m)
    assert callable(statistic) or found.statistic.unit == u.kg
    assert cohist.label_statistics([0, 0], [1.0, 2.0] * u.s).mean[0] == 1.5 * u.s


def test_the_arrays_of_a_list_take_one_unit():
    assert cohist.median([[1.0, 2.0] * u.km, [500.0, 600.0] * u.m]) == 0.8 * u.km
    with pytest.raises(TypeError, match="unit"):
        cohist.median([np.ones(2), [500.0, 600.0] * u.m])


@pytest.mark.parametrize("package", [cohist, cohist.dask])
@pytest.mark.parametrize("field", [FIELD, FIELD.T, FIELD.chunk(2)])
def test_dimensions_are_matched_by_name(package, field):
    values = FIELD.values
    assert np.asarray(package.median(field, mask=NORTH)) == np.median(values[:2])
    assert_identical(np.asarray(package.median(field, "y")), np.median(values, 0))
    found = package.histogram(field, 3, (-9, 9), weights=FIELD.y * 1.0)[0]
    wanted = np.histogram(values, 3, (-9, 9), weights=np.arange(4.0).repeat(4).reshape(4, 4))[0]
    assert_identical(np.asarray(found), wanted)
    pairs = package.histogram2d(FIELD.y, field, [4, 2])[0]
    assert_identical(
        np.asarray(pairs), np.histogram2d(np.arange(16) // 4, values.ravel(), [4, 2])[0]
    )


def test_the_arrays_of_a_list_are_matched_by_name_too():
    wanted = cohist.binned_statistic(FIELD, FIELD**2, bins=2).statistic
    found = cohist.binned_statistic(FIELD, [FIELD.T**2, FIELD**2], bins=2).statistic
    assert_identical(found, np.stack([wanted, wanted]))
    assert_identical(cohist.median([FIELD, FIELD.T], 0), FIELD.values)


def test_numpy_gets_the_units_and_one_reading_of_a_stream():
    weighted = functools.partial(cohist.quantile, q=0.5, method="inverted_cdf")
    assert weighted([1, 2, 3] * u.m, weights=[1, 1, 5]) == 3 * u.m
    stream = reader(np.arange(4))
    assert weighted(stream, weights=stream) == 2


def test_ctrl_c_in_a_streams_producer_stays_that():
    def batches():
        yield pa.record_batch({"x": [1]})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cohist.median(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))


def test_a_spool_that_cannot_be_written_is_an_error_only_if_it_is_needed(monkeypatch):
    monkeypatch.setenv("TMPDIR", "/no/such/folder")
    values = GENERATOR.normal(size=5_000_001)
    with pytest.raises(OSError, match="TMPDIR"):
        cohist.median(reader(values))
    assert cohist.median(pa.chunked_array(np.array_split(values, 3000))) == np.median(values)


def test_names_and_coordinates_that_do_not_match_are_refused():
    for options, cause in (
        ({"mask": NORTH[::-1]}, "coordinates of the dimension 'y'"),
        ({"mask": NORTH.rename(y="z")}, "dimension 'z'"),
        ({"axis": "time"}, "no dimension 'time'"),
    ):
        with pytest.raises(ValueError, match=cause):
            cohist.median(FIELD, **options)


@pytest.mark.parametrize(
    "convert", [np.asarray, da.from_array, lambda a: pa.table(list(a.T), "abc")]
)
def test_weights_broadcast_with_their_own_mask(convert):
    values = GENERATOR.integers(0, 5, (6, 3))
    weights = np.ma.array([2, 9, 5], mask=[0, 1, 0])
    package = cohist.dask if convert is da.from_array else cohist
    found = package.histogram(convert(values), 5, (0, 5), weights=weights)[0]
    wanted = 2 * np.bincount(values[:, 0], minlength=5) + 5 * np.bincount(values[:, 2], minlength=5)
    assert_identical(np.asarray(found), wanted)


def test_what_one_set_of_values_lacks_does_not_narrow_the_range_of_another():
    values = np.ma.array(np.ones((2, 4)), mask=[[1, 0, 0, 0], [0, 0, 0, 0]])
    assert cohist.binned_statistic([0, 1, 2, 3.0], values, "sum", 1).statistic.tolist() == [
        [3],
        [4],
    ]


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_small_and_large_batches_in_any_order(axis, monkeypatch):
    monkeypatch.setattr("cohist._blocks.BLOCK_BYTES", 4000)
    monkeypatch.setattr("cohist._blocks.SMALL_BATCH_BYTES", 800)
    values = np.ma.masked_greater(GENERATOR.normal(size=(3000, 2)), 2)
    values[:, 0] = values.data[:, 0]
    cuts = np.sort(np.r_[GENERATOR.integers(0, 1500, 99), 2500, 2501])
    table = pa.table(
        [pa.chunked_array(map(pa.array, np.split(one, cuts))) for one in values.T], "ab"
    )
    assert_identical(
        cohist.quantile(table, [0.1, 0.5], axis), cohist.quantile(values, [0.1, 0.5], axis)
    )
    assert_identical(cohist.histogram(table, axis=axis), cohist.histogram(values, axis=axis))


@pytest.mark.parametrize(
    "call",
    [
        lambda a: cohist.histogram(a, 3, (0, 9), axis=1),
        lambda a: cohist.histogram(a, axis=0),
        lambda a: cohist.median(a, axis=1),
        lambda a: cohist.median(a),
        lambda a: cohist.binned_statistic(a, a),
    ],
)
@pytest.mark.parametrize(
    "piece",
    [np.ones((9000, 50)), np.ones((1, 1)), np.ones((8, 8, 8)), np.ones((2, 8), "u1")],
    ids=np.shape,
)
def test_a_dataset_that_gives_other_pieces_than_it_declares_is_refused(call, piece, monkeypatch):
    monkeypatch.setattr("cohist._blocks.BLOCK_BYTES", 1)

    class Lying:
        shape, chunks = (6, 8), (2, 8)

        def __getitem__(self, region):
            return piece if region[0].start == 2 else np.ones(self.shape)[region]

    with pytest.raises((TypeError, ValueError), match="declares"):
        call(Lying())
