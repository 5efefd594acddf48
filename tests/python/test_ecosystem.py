"""Histograms that go to hist and come from it, and how ours show themselves."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import boost_histogram as bh
import hist
import numpy as np
import pytest

import cohist
from cohist import Axis, Histogram

X = np.array([-1, 0.5, 1.5, 1.5, 3.5, 9, 9, np.nan])


@pytest.mark.parametrize("theirs", [hist.Hist, bh.Histogram])
@pytest.mark.parametrize(
    "axis",
    [Axis.regular(4, 0, 4, label="depth"), Axis.variable([0, 1, 2, 4]), Axis.log(3, 0.25, 4)],
)
@pytest.mark.parametrize("weights", [None, np.arange(8) - 3, np.arange(8) / 2])
def test_a_histogram_goes_there_and_back(theirs, axis, weights):
    ours = Histogram(axis).fill(X[:-1], weights=None if weights is None else weights[:-1])
    there = theirs(ours)
    np.testing.assert_array_equal(there.values(flow=True), ours.values(flow=True))
    np.testing.assert_array_equal(there.variances(flow=True), ours.variances(flow=True))
    np.testing.assert_array_equal(there.axes[0].edges, axis.edges)
    back = Histogram(there)
    np.testing.assert_array_equal(back.values(flow=True), ours.values(flow=True))
    assert back.axes == ours.axes
    assert back.axes[0].label == (axis.label or "value")
    there.reset()
    assert ours.values().any()


def test_hist_slices_rebins_and_projects_ours():
    x, y = np.random.default_rng(1).random((2, 3, 500))
    ours = Histogram([Axis.regular(8, 0, 1), Axis.regular(4, 0, 1)], batch=3).fill(x, y)
    there = hist.Hist(ours)
    wanted = np.histogram(x[1], 4, (0, 1))[0]
    np.testing.assert_array_equal(there[1, ::2j, ::sum].values(), wanted)
    np.testing.assert_array_equal(Histogram(there).values(), ours.values())


def test_theirs_can_be_filled_further():
    theirs = hist.Hist.new.Reg(4, 0, 4, name="x", label="X [m]").Double().fill(X[:-1])
    theirs.metadata = object()
    ours = Histogram(theirs).fill([0.5])
    assert ours.values(flow=True).tolist() == [1, 2, 2, 0, 1, 2]
    assert ours.axes[0].label == "X [m]"
    assert Histogram(ours) == ours


def test_what_cannot_be_held_is_refused():
    with pytest.raises(ValueError, match="holds means"):
        Histogram(hist.Hist.new.Reg(4, 0, 4).Mean())
    with pytest.raises(ValueError, match="its own range"):
        Histogram(hist.Hist.new.Reg(4, 0, 4).Double(), (0, 1))
    with pytest.raises(OverflowError):
        hist.Hist(Histogram(1, (0, 1)).fill([0], weights=np.array([2**63], "u8")))


@pytest.mark.parametrize("axes", [1, 2])
def test_the_traits_say_which_axes_have_flow_bins_as_in_hist(axes):
    ours = Histogram([Axis.regular(2, 0, 4)] * axes, batch=1).fill(*[X[None, :-1]] * axes)
    theirs = hist.Hist(ours)
    np.testing.assert_array_equal(ours.values(flow=True), theirs.values(flow=True))
    for our, their in zip(ours.axes, theirs.axes, strict=True):
        assert our.traits.underflow == their.traits.underflow
        assert our.traits.overflow == their.traits.overflow


def test_flow_centers_and_log():
    batch = Histogram(2, (0, 4), batch=2).fill(np.stack([X, X + 2]))
    assert batch.values(flow=True).tolist() == [[1, 3, 1, 2], [0, 1, 3, 3]]
    assert Axis.variable([0, 1, 4]).centers.tolist() == [0.5, 2.5]
    assert Axis.variable([1e308, 1.5e308]).centers.tolist() == [1.25e308]
    assert Axis.log(4, 0.01, 100).edges.tolist() == [0.01, 0.1, 1, 10, 100]
    with pytest.raises(ValueError, match="positive"):
        Axis.log(4, 0, 100)


def test_the_repr_has_axes_and_totals():
    assert repr(Histogram(Axis.regular(4, 0, 4, label="depth")).fill(X)) == (
        "<Histogram of 4 bins over 'depth' [0, 4]: counts 4, underflow 1, overflow 2, nan 1>"
    )
    huge = Histogram([Axis.integer(2, 0, 2), Axis.regular(1, 0, 0.5)], batch=1)
    huge.fill([[0, 1]], [[0, 0]], weights=[[-(2**63), -5]])
    assert repr(huge) == (
        "<Histogram of 2 x 1 bins in a batch of (1,) over [0, 2), [0, 0.5]:"
        f" weight {-(2**63) - 5}, underflow 0, overflow 0, nan 0>"
    )


def shapes_of(histogram):
    page = ElementTree.fromstring(histogram._repr_html_().replace("<br>", ""))
    assert page.find("code").text == repr(histogram)
    return [{name: float(value) for name, value in one.items()} for one in page.iter("rect")]


def test_a_notebook_gets_a_small_picture():
    bars = shapes_of(Histogram(Axis.regular(4, 0, 4, label="<script>&")).fill(X))
    assert [(bar["x"], bar["height"]) for bar in bars] == [(0, 48), (80, 96), (240, 48)]
    [patch] = shapes_of(Histogram([2, 2, 3], [(0, 2)] * 3).fill([1.5], [0.5], [1]))
    assert (patch["x"], patch["y"]) == (160, 48)
    assert shapes_of(Histogram(3, (0, 1), batch=0)) == []
    assert shapes_of(Histogram(2, (0, 2)).fill([0, 1], weights=[np.inf, -1])) == []
    assert len(shapes_of(cohist.Histogram(10**6, (0, 1)).fill(np.linspace(0, 1, 999)))) == 160


def test_the_module_runs_the_command():
    command = [sys.executable, "-m", "cohist"]
    printed = subprocess.check_output([*command, "stats", "--format", "json"], input=b"1\n5\n")
    assert json.loads(printed)["mean"] == 3
    assert subprocess.run([*command, "count", "--nonsense"], capture_output=True).returncode == 2


def test_a_package_without_the_command_says_what_was_missing(tmp_path):
    root, build = Path(__file__).resolve().parents[2], tmp_path / "build"
    options = ["COHIST_CUDA=OFF", "COHIST_BUILD_CLI=AUTO", "COHIST_BUILD_TESTS=OFF"]
    options += ["COHIST_BUILD_PYTHON=ON", f"Python_EXECUTABLE={sys.executable}"]
    options += ["CMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"]
    pytest.importorskip("nanobind")
    subprocess.check_output(["cmake", "-S", root, "-B", build, *(f"-D{one}" for one in options)])
    program = [sys.executable, "-c", "import _cohist_command as command; command.main()"]
    result = subprocess.run(program, cwd=build / "python", capture_output=True, text=True)
    assert result.returncode == 1
    assert "CMake did not find CLI11. On Debian or Ubuntu, install libcli11-dev" in result.stderr
