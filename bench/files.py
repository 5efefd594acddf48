"""Times cohist on a table and on many images, beside the usual Python ways. Results are compared.

python bench/files.py build/cohist
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

sys.path.append(str(Path(__file__).parent / "python"))
from timing import medians

Count = Callable[[], list[int]]
REPETITIONS = 3


def by_cohist(program: str, *arguments: object) -> Count:
    def count() -> list[int]:
        command = [program, "count", *map(str, arguments), "--format", "json"]
        output = subprocess.run(command, check=True, capture_output=True).stdout
        return list(json.loads(output)["counts"])

    return count


def race(title: str, methods: dict[str, Count]) -> None:
    """The first method is the peer."""
    answers = set()
    seconds = medians(methods.values(), REPETITIONS, lambda _, counts: answers.add(tuple(counts)))
    if len(answers) != 1:
        raise SystemExit(f"{title}: the counts differ")
    print(title)
    for name, median in zip(methods, seconds, strict=True):
        print(f"  {name:26} {median:7.3f} s {seconds[0] / median:6.1f}x")


def race_table(program: str, folder: Path, rows: int) -> None:
    generator = np.random.default_rng(1)
    path = folder / "table.csv"
    columns = {name: generator.normal(size=rows).round(6) for name in ("x", "y", "depth")}
    sites = generator.choice(["north", "south, upper", "east"], rows)
    pd.DataFrame({"id": np.arange(rows), "site": sites, **columns}).to_csv(path, index=False)

    def by_pandas() -> list[int]:
        return list(np.histogram(pd.read_csv(path, usecols=["depth"])["depth"], 256)[0])

    race(
        f"One of 5 columns, {rows:,} rows, {path.stat().st_size / 1e6:.0f} MB",
        {
            "pandas + numpy.histogram": by_pandas,
            "cohist -t 1": by_cohist(program, path, "--column", "depth", "-t", 1),
            "cohist": by_cohist(program, path, "--column", "depth"),
        },
    )


def race_images(program: str, folder: Path, count: int) -> None:
    source = folder / "image.npy"
    subprocess.run([program, "generate", "image", "-o", source], check=True)
    Image.fromarray(np.load(source)).save(folder / "image.png")
    paths = [folder / "image.png"] * count

    def by_pillow() -> list[int]:
        each = (np.bincount(np.asarray(Image.open(path)).ravel(), minlength=4096) for path in paths)
        return list(sum(each, np.zeros(4096, int)))

    axis = ["--bits", 12, "--bins", 4096]
    race(
        f"{count} PNG images of 1536 x 1024, 16 bits",
        {
            "Pillow + numpy.bincount": by_pillow,
            "cohist -t 1": by_cohist(program, *paths, *axis, "-t", 1),
            "cohist": by_cohist(program, *paths, *axis),
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time cohist on a table and on many images.")
    parser.add_argument("program", help="the cohist command")
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--images", type=int, default=64)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        race_table(arguments.program, Path(folder), arguments.rows)
        race_images(arguments.program, Path(folder), arguments.images)


if __name__ == "__main__":
    main()
