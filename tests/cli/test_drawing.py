"""The terminal's chart and the SVG figure."""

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
    assert "median ~" in cohist.ok("count", "a.npy", "--bins", 7)
    assert "95% above" in cohist.ok("count", "a.npy", "--bits", 7)
    assert "mean ~" in cohist.ok("count", "a.npy", "--bits", 7, "--clamp")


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
