"""Draws the chart in docs/performance.md.

cohist bench -o results.json && python bench/plot.py results.json docs/performance.svg
"""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

Row = dict[str, Any]

# suite, title, {method: label}
PANELS = [
    ("device", "Device memory", {"CUB": "CUB", "auto": "cohist"}),
    (
        "pinned",
        "Pinned memory",
        {"CUB": "copy + CUB", "CPU only": "CPU only", "GPU only": "GPU only", "auto": "cohist"},
    ),
    (
        "pageable",
        "Pageable memory",
        {"CUB": "copy + CUB", "CPU only": "CPU only", "GPU only": "GPU only", "auto": "cohist"},
    ),
]
COLOURS = {"CUB": "#999999", "CPU only": "#e69f00", "GPU only": "#009e73", "auto": "#0072b2"}


def draw_panel(axes: Axes, rows: list[Row], title: str, labels: dict[str, str]) -> None:
    cases = list(dict.fromkeys(row["case"] for row in rows))
    rate = {(row["case"], row["method"]): row["bytes"] / row["seconds"] / 1e9 for row in rows}
    height = 0.8 / len(labels)
    for place, (method, label) in enumerate(labels.items()):
        positions = [index - 0.4 + (place + 0.5) * height for index in range(len(cases))]
        rates = [rate[case, method] for case in cases]
        axes.barh(positions, rates, height, label=label, color=COLOURS[method])
    axes.set_yticks(range(len(cases)), cases)
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.set_title(f"{title}, {rows[0]['bytes'] / 2**30:g} GiB")
    axes.set_xlabel("GB/s")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw the results of cohist bench.")
    parser.add_argument("results", type=Path, help="what cohist bench -o wrote, with a GPU")
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text())

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "cohist"})
    figure = plt.figure(figsize=(11, 5), layout="constrained")
    for index, (suite, title, labels) in enumerate(PANELS, start=1):
        rows = [r for r in results["rows"] if r["suite"] == suite and r["data"] == "uniform"]
        if not rows:
            parser.error(f"{arguments.results} has no uniform data in the suite '{suite}'")
        draw_panel(figure.add_subplot(1, len(PANELS), index), rows, title, labels)
    machine = results["machine"]
    figure.suptitle(f"Uniform data on {machine['gpu']} and {machine['cores']} cores")
    figure.savefig(arguments.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
