"""The build's own decisions and checks, on made-up input."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def sass(*instructions, cycles):
    lines = (f"/*0000*/ {one} ; /* 0x0 */\n/* {cycles << 41:#x} */" for one in instructions)
    return "code for sm_90\nFunction : kernel\n" + "\n".join(lines)


EARLY_READ = "CS2R R2, SRZ", "@P0 MOV R2, R8", "IADD3 R4, R2, R5, RZ"


@pytest.mark.parametrize(
    ("listing", "status"),
    [("", 1), (sass(*EARLY_READ, cycles=2), 1), (sass(*EARLY_READ, cycles=7), 0)],
)
def test_the_schedule_check_passes_only_kernels_that_it_has_seen(listing, status):
    script = [sys.executable, ROOT / "tests" / "check_schedule.py"]
    result = subprocess.run(script, input=listing, capture_output=True, text=True)
    assert result.returncode == status


@pytest.mark.parametrize(
    ("cards", "wanted"),
    [
        ("9.0 9.0", "90"),
        ("7.0 6.1 8.0", "80"),
        ("8.9 13.0", "80-virtual;120-virtual"),
        ("7.0", "no CUDA"),
        ("", "75-virtual;80-real;90-real"),
    ],
)
def test_cards_that_nvcc_cannot_target_do_not_stop_the_build(tmp_path, cards, wanted):
    result = choose_architectures(tmp_path, cards, "AUTO")
    assert (result.returncode, result.stdout) == (0, f"-- {wanted}\n")
    assert ("Warning" in result.stderr) == ("7.0" in cards)


@pytest.mark.parametrize(("cards", "wanted"), [("9.0", "-- 90\n"), ("", "-- no CUDA\n")])
def test_a_native_build_has_kernels_only_for_cards_that_are_here(tmp_path, cards, wanted):
    assert choose_architectures(tmp_path, cards, "NATIVE").stdout.endswith(wanted)


def choose_architectures(tmp_path, cards, mode):
    for name, words in (
        ("nvidia-smi", cards),
        ("nvcc", "compute_75 compute_120 compute_80 compute_90"),
    ):
        (tmp_path / name).write_text(f"#!/bin/sh\nprintf '%s\\n' {words}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "probe.cmake").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        macro(enable_language)
        endmacro()
        macro(find_package)
        endmacro()
        set(COHIST_CUDA {mode})
        set(CMAKE_CUDA_COMPILER {tmp_path}/nvcc)
        include({ROOT}/cmake/Cuda.cmake)
        if(NOT COHIST_HAS_CUDA)
          set(CMAKE_CUDA_ARCHITECTURES "no CUDA")
        endif()
        message(STATUS "${{CMAKE_CUDA_ARCHITECTURES}}")
    """)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    return subprocess.run(
        ["cmake", "-P", tmp_path / "probe.cmake"], capture_output=True, text=True, env=environment
    )


# Each may include those before it.
LAYERS = [
    "support",
    "include",
    "kernels",
    "src/core",
    "src/uhi",
    "src/engine",
    "src/query",
    "python/src",
]
LAYERS += [f"src/{name}" for name in ("io", "report", "experiment", "cli")]


def includes_in(layer):
    """Each file's name, beside each path of this project that it includes."""
    files = [path for path in (ROOT / layer).rglob("*") if path.is_file()]
    assert files
    pattern = re.compile(r'^#include "(.*)"', re.M)
    return [(path.name, found) for path in files for found in pattern.findall(path.read_text())]


@pytest.mark.parametrize("layer", LAYERS)
def test_includes_run_one_way(layer):
    barred = LAYERS[LAYERS.index(layer) + 1 :]
    if layer != "python/src":
        barred.append("python")
    if layer in ("src/io", "src/report", "src/experiment", "src/cli"):
        barred.append("src/engine")
    prefixes = tuple(f"{other}/" for other in barred)
    assert [pair for pair in includes_in(layer) if pair[1].startswith(prefixes)] == []


def test_only_the_worklists_public_header_includes_private_ones():
    private = {name for name, found in includes_in("include") if not found.startswith("cohist/")}
    assert private == {"worklist.hpp"}
