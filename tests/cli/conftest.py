import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Cohist:
    """Runs the command in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder
        self.program = os.path.abspath(os.environ.get("COHIST", ROOT / "build" / "cohist"))

    def command(self, *arguments):
        return [self.program, *map(str, arguments)]

    def run(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(
            self.command(*arguments), cwd=self.folder, encoding="utf-8", timeout=120, **options
        )

    def ok(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def count(self, *arguments):
        return json.loads(self.ok("count", *arguments, "--format", "json"))

    def refuses(self, status, cause, *arguments):
        before = set(self.folder.iterdir())
        result = self.run(*arguments)
        assert (result.returncode, result.stdout) == (status, "")
        assert cause in result.stderr
        assert result.stderr.count("\n") == 1
        assert set(self.folder.iterdir()) == before

    def piped(self, data, *arguments):
        command = self.command("count", "-", *arguments, "--format", "json")
        return subprocess.run(command, input=data, capture_output=True, timeout=120)

    def needs(self, file_format):
        if file_format not in self.ok("info").splitlines()[-1]:
            pytest.skip(f"this build reads no {file_format}")

    def has_gpu(self):
        return "GPU 0:" in self.ok("info")


@pytest.fixture
def cohist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cohist(tmp_path)


@pytest.fixture
def gpu(cohist):
    if not cohist.has_gpu():
        if os.environ.get("COHIST_REQUIRE_GPU") == "1":
            pytest.fail("there is no GPU")
        pytest.skip("there is no GPU")


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def image():
    return ROOT / "input" / "image.npy"
