import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from cohist import _core

ROOT = Path(__file__).resolve().parents[2]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("COHIST_TRIALS", "200")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def gpu():
    if reason := _core.why_no_gpu():
        (pytest.fail if os.environ.get("COHIST_REQUIRE_GPU") == "1" else pytest.skip)(reason)


@pytest.fixture(params=["host", "device"])
def place(request):
    if request.param == "host":
        return np.asarray
    request.getfixturevalue("gpu")
    return pytest.importorskip("cupy").asarray


@pytest.fixture
def run_python():
    """Runs a program in a process of its own, and gives what it printed."""

    def run(program, **environment):
        result = subprocess.run(
            [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(program)],
            capture_output=True,
            text=True,
            timeout=120,
            env=os.environ | environment,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.strip()

    return run


@pytest.fixture
def command(tmp_path):
    program = Path(os.environ.get("COHIST", ROOT / "build" / "cohist")).resolve()
    if not program.exists():
        pytest.skip("the command is not built")

    def run(*arguments, may_refuse=False):
        result = subprocess.run(
            [program, *map(str, arguments)], capture_output=True, encoding="utf-8", cwd=tmp_path
        )
        assert result.returncode in ((0, 1) if may_refuse else (0,)), result.stderr
        return result.stdout

    return run
