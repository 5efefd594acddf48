import copy
import json
import pickle
from pathlib import Path

import hist
import matplotlib
import mplhep
import numpy as np
import pytest
import uhi.io.json
import uhi.schema
from strategies import assert_identical
from uhi.typing.plottable import PlottableHistogram

import cohist
from cohist import Axis, Histogram

SAVED = Path(__file__).parents[1] / "cli" / "saved"
X, Y, W = np.random.default_rng(1).normal(size=(3, 6, 50))
X[0, 0] = np.nan
WHOLE = (W * 100).astype(int)
LIMITS = [(-1, 1), (-2, 2)]

KINDS = {
    "plain": lambda: Histogram(5, (-1, 1)).fill(X),
    "narrow": lambda: Histogram(7, (-1.3, 1.1), dtype="f4").fill(X.astype("f4")),
    "open": lambda: Histogram([-np.inf, 0, 0.5, np.inf]).fill(X),
    "integer": lambda: Histogram(Axis.integer(7, -100, 100, label='<é "1">')).fill(WHOLE),
    "large": lambda: Histogram(3, (2**62, 2**62 + 10), dtype="i8").fill(WHOLE + 2**62),
    "reals": lambda: Histogram(5, (-1, 1)).fill(X, weights=W),
    "not finite": lambda: Histogram(3, (0, 3)).fill([0, 1, 2], weights=[np.nan, -np.inf, 1e200]),
    "signed": lambda: Histogram(5, (-1, 1)).fill(X, weights=WHOLE << 45 | 1),
    "unsigned": lambda: Histogram(1, (0, 1)).fill([0], weights=np.array([2**64 - 1], "u8")),
    "joint": lambda: Histogram([3, 4], LIMITS).fill(X, Y),
    "three axes": lambda: Histogram(
        [[0, 1, 3], 2, Axis.integer(2, 0, 9)], [None, (0, 1), None]
    ).fill(X, Y, WHOLE),
    "batch": lambda: Histogram(5, (-1, 1), batch=6).fill(X),
    "all": lambda: Histogram(3, LIMITS, batch=(2, 3)).fill(
        X.reshape(2, 3, 50), Y.reshape(2, 3, 50), weights=W.reshape(2, 3, 50)
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def test_fills_accumulate_and_every_sample_is_somewhere():
    histogram = Histogram(5, (-1, 1))
    for row in X:
        histogram.fill(row)
    assert_identical(histogram.to_numpy(), np.histogram(X, 5, (-1, 1)))
    assert (histogram.underflow, histogram.overflow, histogram.nan) == (
        (X < -1).sum(),
        (X > 1).sum(),
        1,
    )
    assert sum(Histogram(5, (-1, 1)).fill(row) for row in X) == histogram
    assert KINDS["batch"]()[2] == Histogram(5, (-1, 1)).fill(X[2])
    assert Histogram(5, (-1, 1), batch=6).fill(X.T, axis=0) == KINDS["batch"]()


def test_counts_join_weights_as_ones_and_squares_give_the_variance():
    histogram = Histogram(2, (0, 2)).fill([0, 0]).fill([0, 1], weights=[3.0, 0.5])
    assert (histogram.values().tolist(), histogram.variances().tolist()) == ([5, 0.5], [11, 0.25])
    assert histogram.counts().tolist() == [25 / 11, 1]
    whole = Histogram(2, (0, 2)).fill([0]).fill([0], weights=[-4])
    assert (whole.values().tolist(), whole.variances()) == ([-3, 0], None)
    with pytest.raises(TypeError, match="floats throughout"):
        histogram += whole


def test_a_refused_change_leaves_it_as_it_was():
    histogram = Histogram(1, (0, 1)).fill([0], weights=[2**62])
    before = copy.copy(histogram)
    for kind, change in [
        (OverflowError, lambda: histogram.fill([0], weights=[2**62])),
        (ValueError, lambda: histogram.fill([0], [0])),
        (ValueError, lambda: histogram.fill([[0]], axis=0)),
        (ValueError, lambda: histogram.__iadd__(Histogram(1, (0, 2)))),
        (ValueError, lambda: histogram.values().fill(0)),
        (ValueError, lambda: Histogram(10)),
        (ValueError, lambda: Histogram([0, 1, 1])),
    ]:
        with pytest.raises(kind):
            change()
    assert histogram == before


@every_kind
def test_pickling_and_saving_lose_nothing(kind, tmp_path):
    histogram = KINDS[kind]()
    histogram.save(tmp_path / "h.json")
    for back in pickle.loads(pickle.dumps(histogram)), Histogram.load(tmp_path / "h.json"):
        assert back == histogram
        assert [list(axis) for axis in back.axes] == [list(axis) for axis in histogram.axes]


@every_kind
def test_other_programs_read_what_is_saved(kind, tmp_path):
    histogram = KINDS[kind]()
    histogram.save(tmp_path / "h.json")
    text = (tmp_path / "h.json").read_text()
    if kind != "not finite":
        uhi.schema.validate({"h": json.loads(text)})
    if kind not in ("unsigned", "large"):
        theirs = hist.Hist(json.loads(text, object_hook=uhi.io.json.object_hook))
        np.testing.assert_array_equal(theirs.values(), histogram.values())


@every_kind
def test_the_command_shows_and_merges_what_is_saved(kind, tmp_path, command):
    histogram = KINDS[kind]()
    histogram.save(tmp_path / "h.json")
    assert command("show", "h.json", "-o", "again.json")
    assert Histogram.load(tmp_path / "again.json") == histogram
    for output in "h.svg", "h.csv", "h.npy":
        command("show", "h.json", "--log-y", "-o", output)
    np.testing.assert_array_equal(np.load(tmp_path / "h.npy"), histogram.values())
    if kind != "unsigned":
        command("merge", "h.json", "again.json", "-o", "sum.json")
        assert Histogram.load(tmp_path / "sum.json") == histogram + histogram


def test_groups_stay_groups_on_their_way_through_python(tmp_path, command):
    for name, rows in ("a", "x,1\ny,2\n"), ("b", "y,3\nz,4\n"):
        (tmp_path / f"{name}.csv").write_text("g,v\n" + rows)
        command("count", f"{name}.csv", "--group-by", "g", "--range", 0, 8, "-o", f"{name}.json")
    loaded = pickle.loads(pickle.dumps(cohist.Histogram.load(tmp_path / "a.json")))
    (loaded + loaded).save(tmp_path / "a.json")
    merged = json.loads(command("merge", "a.json", "b.json", "--format", "json"))["channels"]
    assert {own["name"]: sum(own["counts"]) for own in merged} == {"x": 2, "y": 3, "z": 1}


def test_it_reads_what_other_programs_save(tmp_path, command):
    theirs = hist.Hist.new.Reg(3, -1, 1).Var([-1, 0, 2]).Weight().fill(Y[0], Y[1], weight=WHOLE[0])
    ours = Histogram([3, [-1, 0, 2]], [(-1, 1), None]).fill(Y[0], Y[1], weights=WHOLE[0] * 1.0)
    dense = theirs._to_uhi_()
    for document in dense, {"name": uhi.io.to_sparse(dense)}:
        (tmp_path / "h.json").write_text(json.dumps(document, default=uhi.io.json.default))
        assert Histogram.load(tmp_path / "h.json") == ours
        command("show", "h.json", "-o", "again.json")
        assert Histogram.load(tmp_path / "again.json") == ours


def test_files_and_pickles_of_format_1_still_open(tmp_path, command):
    colours = Histogram.load(SAVED / "colours-1.json")
    assert (list(colours.axes[0]), colours["red"].values().tolist()) == (
        ["red", "green", "blue"],
        [2, 0, 2],
    )
    Histogram.load(SAVED / "floats-1.json").save(tmp_path / "h.json")
    shown = [
        command("show", path, "--format", "json") for path in ("h.json", SAVED / "floats-1.json")
    ]
    assert shown[0] == shown[1]

    joint = Histogram.load(SAVED / "joint-1.json")
    command("show", SAVED / "joint-1.json", "-o", "h.json")
    assert joint == Histogram.load(tmp_path / "h.json")
    assert joint == pickle.loads((SAVED / "joint-1.pickle").read_bytes())
    assert joint.values().tolist() == [[[0.5, 0], [0, 0]], [[0, 0], [0, 3]]]
    assert (joint.variances()[1, 1, 1], joint.nan.tolist()) == (9, [2, 0])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "later"),
        ("[1, 1, 0, 2, 0]", "[1, 1]", "do not match"),
        ("[1, 1, 0, 2, 0]", "[1, 1, 0, 2.5, 0]", "not a whole"),
        ("[1, 1, 0, 2, 0]", "[1, 1, 0, -2, 0]", "-2"),
        ('"axes"', '"axis"', "damaged"),
        ("}}\n", "", "damaged"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(old, new, cause, tmp_path):
    (tmp_path / "bad.json").write_text((SAVED / "floats-1.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"bad.json: .*{cause}"):
        Histogram.load(tmp_path / "bad.json")


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError, match="folder"):
        KINDS["plain"]().save(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


@pytest.mark.parametrize("kind", ["plain", "reals", "signed", "joint", "batch"])
def test_mplhep_draws_it(kind):
    matplotlib.use("Agg")
    histogram = KINDS[kind]()
    assert isinstance(histogram, PlottableHistogram)
    plot = matplotlib.figure.Figure().subplots()
    if histogram.values().ndim == 1:
        drawn = mplhep.histplot(histogram, ax=plot)[0].stairs.get_data()
        assert (drawn.values.tolist(), drawn.edges.tolist()) == (
            histogram.values().astype(float).tolist(),
            histogram.axes[0].edges.tolist(),
        )
    else:
        drawn = mplhep.hist2dplot(histogram, ax=plot, cbar=False).pcolormesh.get_array()
        np.testing.assert_array_equal(drawn.T, histogram.values())


def test_an_axis_serves_as_bins():
    counts, edges = cohist.histogram([0, 4095, 4096], Axis.integer(2, 0, 4096))
    assert (counts.tolist(), edges.tolist()) == ([1, 1], [0, 2048, 4096])


def test_a_fill_is_in_place_unless_an_earlier_result_is_still_held():
    histogram = cohist.Histogram(3, (0, 3)).fill([0])
    address = histogram.values().ctypes.data
    held = histogram.fill([1]).values()
    assert held.ctypes.data == address
    copied = histogram + cohist.Histogram(3, (0, 3))
    histogram.fill([2])
    assert (held.tolist(), copied.values().tolist()) == ([1, 1, 0], [1, 1, 0])
    assert histogram.values().tolist() == [1, 1, 1]


@pytest.mark.filterwarnings("error")
def test_a_warning_that_is_an_error_adds_nothing():
    histogram = cohist.Histogram(3, (0, 3)).fill([0])
    with pytest.raises(RuntimeWarning, match="one side takes them all"):
        histogram.fill([1], engine=cohist.Engine(partition="output"))
    assert histogram.values().tolist() == [1, 0, 0]


def test_save_keeps_the_mode_and_refuses_another_format(tmp_path):
    path = tmp_path / "a.JSON"
    path.touch(0o600)
    Histogram(2, (0, 1)).save(path)
    assert (path.stat().st_mode & 0o777, len(Histogram.load(path).axes[0])) == (0o600, 2)
    with pytest.raises(ValueError, match=r"must end in \.json"):
        Histogram(2, (0, 1)).save(tmp_path / "a.csv")
    assert list(tmp_path.iterdir()) == [path]
