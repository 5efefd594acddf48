"""Times the command on cached CSV files, as a whole process. Its peers run within this process, and
so pay nothing to start. Results are compared.

python bench/tables.py build/cohist
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow
import pyarrow.csv

sys.path.append(str(Path(__file__).parent / "python"))
from timing import medians

PERCENTS = [1, 5, 25, 50, 75, 95, 99]
MEASURES = f"avg(ms), stddev_pop(ms), quantile_cont(ms, {[one / 100 for one in PERCENTS]})"


def write_table(path: Path, size: int, columns: int, is_quoted: bool) -> None:
    """As pyarrow writes it, with a part of 32 MiB over and over but for the users."""
    dice = np.random.default_rng(1)
    rows = (32 << 20) // (9 * columns)
    endpoints = pyarrow.array([f"/api/item{number}" for number in range(50)])
    table: dict[str, Any] = {
        f"x{number}": dice.normal(size=rows).round(5) for number in range(columns - 3)
    }
    table |= {"endpoint": endpoints.take(dice.integers(0, 50, rows))}
    style = "needed" if is_quoted else "none"
    with path.open("wb") as file:
        while file.tell() < size:
            table |= {
                "ms": dice.lognormal(3, 1, rows).round(4),
                "user": dice.integers(0, 10**6, rows),
            }
            options = pyarrow.csv.WriteOptions(include_header=file.tell() == 0, quoting_style=style)
            pyarrow.csv.write_csv(pyarrow.table(table), file, options)


def beside(title: str, command: list[Any], peer: Callable[[], Any], runs: int) -> tuple[str, Any]:
    """Returns the two results."""
    results: dict[int, Any] = {}

    def own() -> bytes:
        return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout

    mine, theirs = medians([own, peer], runs, results.__setitem__, warm_ups=0)
    print(f"  {title:44} {mine:6.3f} s, {theirs / mine:5.2f} times its speed", flush=True)
    return results[0].decode(), results[1]


def race(program: str, path: Path, runs: int, keys: list[str]) -> None:
    def read() -> Any:
        options = pyarrow.csv.ConvertOptions(include_columns=["ms"])
        return pyarrow.csv.read_csv(path, convert_options=options)["ms"]

    command = [program, "count", path, "--column", "ms", "--range", 0, 512, "--format", "json"]
    printed, column = beside("count, beside pyarrow's read", command, read, runs)
    np.testing.assert_equal(json.loads(printed)["counts"], np.histogram(column, 256, (0, 512))[0])

    for key in [None, *keys]:
        query = f"SELECT {key or 0} AS key, {MEASURES} FROM read_csv('{path}') GROUP BY ALL"
        flags = ["--group-by", key] if key else []
        printed, table = beside(
            f"stats {' '.join(flags)}, beside DuckDB",
            [program, "stats", path, "--column", "ms", *flags, "--format", "csv"],
            lambda: pyarrow.table(duckdb.sql(query)),  # noqa: B023 (it is called at once)
            runs if key != "user" else 1,
        )
        found = pyarrow.csv.read_csv(pyarrow.BufferReader(printed.encode()))
        _, *wanted = table.sort_by("key").columns
        np.testing.assert_allclose([found["mean"], found["std"]], wanted[:2], 1e-9, 1e-9)
        percentiles = np.transpose([found[f"{one}%"] for one in PERCENTS]).ravel()
        np.testing.assert_allclose(percentiles, wanted[2].combine_chunks().flatten(), 1e-12)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the command on CSV files.")
    parser.add_argument("program", help="the cohist command")
    parser.add_argument("--mebibytes", type=int, default=750)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for columns, is_quoted in (5, True), (5, False), (100, True), (100, False):
            write_table(path, arguments.mebibytes << 20, columns, is_quoted)
            kind = "quoted" if is_quoted else "unquoted"
            print(f"{columns} columns, {kind}, {path.stat().st_size >> 20} MiB")
            keys = ["endpoint", "user"] if columns == 5 and is_quoted else ["endpoint"]
            race(arguments.program, path, arguments.runs, keys)


if __name__ == "__main__":
    main()
