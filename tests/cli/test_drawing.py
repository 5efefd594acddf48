"""The terminal's chart and the SVG figure."""

import json
import os
import pty
import re
import termios
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


def on_terminal(cohist, rows, columns, *arguments, **environment):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (rows, columns))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    cohist.run(*arguments, stdout=terminal, env=environment)
    return os.read(screen, 1 << 16).decode()


@pytest.mark.parametrize(("rows", "columns"), [(24, 80), (20, 40), (50, 150)])
def test_the_chart_fits_the_window(cohist, image, rows, columns):
    text = on_terminal(cohist, rows, columns, "count", image, NO_COLOR="1")
    assert "\033" not in text
    assert columns / 2 < max(map(len, text.splitlines())) <= columns
    assert len(text.splitlines()) < rows


def test_only_a_terminal_gets_colour(cohist, image):
    assert "\033[36m" in on_terminal(cohist, 24, 80, "count", image)
    assert "\033" not in cohist.ok("count", image)


def test_figures_are_exact_where_bins_hold_one_value(cohist):
    values = np.random.default_rng(3).integers(0, 200, 52, "u1")
    np.save("a.npy", values)
    text = " ".join(cohist.ok("count", "a.npy").split())
    figures = re.search(
        r"mean (\S+), median (\S+), 5% (\S+), 25% (\S+), 75% (\S+), 95% (\S+)", text
    )
    wanted = [values.mean(), *np.percentile(values, [50, 5, 25, 75, 95])]
    assert list(map(float, figures.groups())) == pytest.approx(wanted, abs=0.006)
    assert "~" not in text
    for flags in ["--bins", 7], ["--bits", 7], ["--bits", 7, "--clamp"]:
        assert figures.group() in " ".join(cohist.ok("count", "a.npy", *flags).split())


def figures_of(text):
    """The mean and the percentiles, each as one number or two."""
    line = " ".join(re.split("counted in|▲", text[text.index("mean") :])[0].split())
    return [list(map(float, figure.split()[1::2])) for figure in line.split(", ")]


@pytest.mark.parametrize("dtype", ["u2", "i4", "f4"])
def test_figures_are_exact_from_samples_and_intervals_from_a_saved_histogram(cohist, dtype):
    values = np.minimum(np.random.default_rng(3).pareto(0.6, 9999) * 9, 60_000).astype(dtype)
    np.save("a.npy", values)
    wanted = [values.mean(dtype=float), *np.percentile(values, [50, 5, 25, 75, 95])]
    exact = figures_of(cohist.ok("count", "a.npy", "-o", "a.json"))
    np.testing.assert_allclose(np.ravel(exact), wanted, atol=0.006)
    with open("a.npy") as pipe:
        assert figures_of(cohist.run("count", "-", "--range", 0, 9, stdin=pipe).stdout) == exact
    for (low, high), figure in zip(figures_of(cohist.ok("show", "a.json")), wanted, strict=True):
        assert low <= figure <= high <= low + 60_000 / 200


def test_a_large_file_gets_exact_figures_by_value_and_otherwise_intervals(cohist):
    values = np.lib.format.open_memmap("a.npy", "w+", "u2", (140 << 20,))
    values[-3:] = 999
    values.flush()
    assert figures_of(cohist.ok("count", "a.npy"))[1] == [0]
    assert "median 0 to 9," in cohist.ok("count", "a.npy", "--edges", "0,10,1000")
    assert "median below 5," in cohist.ok("count", "a.npy", "--edges", "5,1000")


@pytest.mark.parametrize(("last", "axis"), [(100, "100 bins over [1, 101)"), (600, "200 bins")])
def test_whole_numbers_are_drawn_in_equal_whole_bins_and_saved_as_ever(cohist, last, axis):
    cohist.needs("text")
    Path("a.txt").write_text("".join(f"{number}\n" for number in range(1, last + 1)))
    for flags in [], ["-o", "a.json"]:
        text = cohist.ok("count", "a.txt", *flags)
        assert axis in text
        assert set(text.splitlines()[0].split("┤")[1]) == {"█"}
    saved = json.loads(cohist.ok("show", "a.json", "--format", "json"))
    assert saved["edges"] == np.linspace(1, last, 257).tolist()
    Path("a.txt").write_text("1\n" * 99 + "2.5\n")
    assert "256 bins" in cohist.ok("count", "a.txt")


def test_views_and_a_towering_bar(cohist):
    np.save("a.npy", np.concatenate([np.zeros(9900), np.arange(100)]).astype("u1"))
    assert "▲ 9,904" in cohist.ok("count", "a.npy")
    assert cohist.ok("count", "a.npy", "--log-y").split()[0] == "9,904"
    assert cohist.ok("count", "a.npy", "--cumulative").split()[0] == "10,000"


def test_the_figure_overlays_the_channels(cohist):
    Path("a.ppm").write_bytes(b"P3 1 1 255 0 100 200")
    cohist.ok("count", "a.ppm", "-o", "plot.svg")
    root = ElementTree.parse("plot.svg").getroot()
    assert len(root.findall("{*}polygon")) == 3
    assert {"red", "green", "blue", "count", "250"} <= {
        text.text for text in root.findall("{*}text")
    }


def test_a_long_tail_suggests_a_log_axis_only_where_that_works(cohist):
    tail = np.random.default_rng(1).lognormal(3, 2, 5000)

    def suggests(values, *flags):
        np.save("a.npy", values)
        result = cohist.run("count", "a.npy", *flags)
        assert result.returncode == 0
        return "--log " in result.stderr

    assert suggests(tail, "-o", "a.json")
    assert suggests(tail.astype("i8") + 1)
    assert cohist.run("show", "a.json").stderr == ""
    assert not suggests(tail, "--log")
    assert not suggests(tail, "--format", "json")
    assert not suggests(tail, "--range", 0, 1e5)
    assert not suggests(tail - 1)
    assert not suggests(np.linspace(0.001, 1000, 5000))


@pytest.mark.parametrize(
    ("values", "first", "later"),
    [
        (1.7e9 + np.arange(301.0), "1700000000", "+200"),
        (1_700_000_000_123_456_000 + np.arange(5000), "1700000000123456000", "+4000"),
        (1_700_000_000 * 10**9 + np.arange(301) * 10**9, "1700000000000000000", "+2e+11"),
    ],
)
def test_ticks_of_epoch_times_count_from_the_first(cohist, values, first, later):
    np.save("a.npy", values)
    ticks = cohist.ok("count", "a.npy", "-o", "a.svg").split("└")[1].splitlines()[1].split()
    assert ticks[0] == first
    assert later in ticks
    assert {first, later} <= {element.text for element in ElementTree.parse("a.svg").iter()}
