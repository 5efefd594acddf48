"""Nothing that a command writes costs the user a file, or reaches the wrong place."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.fixture
def data(cohist):
    np.save("a.npy", np.arange(999) % 7)
    return Path("a.npy")


@pytest.mark.parametrize("flag", ["-o", "--trace"])
@pytest.mark.parametrize("name", ["a.npy", "./a.npy", "hard.npy", "soft.npy", "here/a.npy"])
def test_an_output_never_replaces_an_input(cohist, data, flag, name):
    os.link(data, "hard.npy")
    os.symlink(data, "soft.npy")
    os.symlink(".", "here")
    before = data.read_bytes()
    cohist.refuses(2, "would replace the input", "count", data, flag, name)
    with data.open() as file:
        assert cohist.run("count", "-", flag, name, stdin=file).returncode == 2
    assert data.read_bytes() == before


def test_an_output_never_replaces_another(cohist, data):
    os.symlink(".", "here")
    cohist.refuses(2, "same file", "count", data, "-o", "h.json", "--trace", "here/h.json")
    cohist.refuses(2, "same file", "sweep", data, "-o", "s", "--trace", "s/runs.csv")
    cohist.refuses(2, "would replace the input", "sweep", data, "-o", "s", "--trace", data)
    with open("h.json", "w") as file:
        assert cohist.run("count", data, "-o", "h.json", stdout=file).returncode == 2


def test_only_merge_may_write_over_its_input(cohist, data):
    cohist.ok("count", data, "-o", "h.json", "--trace", "/dev/null")
    cohist.refuses(2, "would replace the input", "show", "h.json", "-o", "h.json")
    cohist.ok("merge", "h.json", "h.json", "-o", "h.json")
    assert json.loads(cohist.ok("show", "h.json", "--format", "json"))["samples"] == 2 * 999
