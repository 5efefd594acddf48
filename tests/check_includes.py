"""Fails if a C++ file of this project does not compile by itself.

python3 tests/check_includes.py compile_commands.json
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def compiles(entry):
    command = entry["command"] + " -fsyntax-only"
    return subprocess.run(command, shell=True, cwd=entry["directory"]).returncode == 0


def main():
    entries = json.loads(Path(sys.argv[1]).read_text())
    ours = [
        one for one in entries if one["file"].endswith(".cpp") and "nanobind" not in one["file"]
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, ours))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
