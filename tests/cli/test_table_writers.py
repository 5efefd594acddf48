"""Seeded awkward tables, as pandas and the csv module write them, give their numbers or a refusal.

COHIST_TABLE_SEEDS sets how many rounds of 60 tables are tried.
"""

import csv
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

pandas = pytest.importorskip("pandas")

SIGNS = ["a", "é", " ", ",", ";", "\t", "|", '"', "'", "\n", "\r\n", "#", "# ", "7", "1.5", "%"]
PLACES = ["bay", "north pier", "Site 7", "é", "", "5 mile reef", "x"]
NUMBERS = [
    lambda dice: dice.randrange(40) / 4,
    lambda dice: dice.randrange(10),
    lambda dice: dice.randrange(-20, 1000),
    lambda dice: dice.randrange(100, 1000),
    lambda dice: dice.randrange(-8000, 8000) / 8,
    lambda dice: dice.choice([np.nan, 0.5, 2, 30, 41.25]),
]


def signs(dice):
    return "".join(dice.choices(SIGNS, k=dice.randrange(5)))


def frame_of(dice, is_aligned):
    rows = dice.choice([1, 3, 8, 200])
    texts = [lambda dice: dice.choice(PLACES), lambda dice: dice.choice(["bay", "pier"])]
    texts += [] if is_aligned else [signs] * 3
    makers = {"depth": dice.choice(NUMBERS)}
    for number in range(dice.randrange(4)):
        tail = dice.choice(["", "", "", " m"]) if is_aligned else signs(dice)
        makers[f"n{tail}{number}"] = dice.choice(dice.choice([NUMBERS, texts]))
    names = dice.sample(list(makers), len(makers))
    return pandas.DataFrame({name: [makers[name](dice) for _ in range(rows)] for name in names})


def write_table(dice):
    """Returns the depths, and what --column calls them."""
    is_aligned = dice.random() < 0.3
    frame = frame_of(dice, is_aligned)
    header, index = dice.random() < 0.6, dice.random() < 0.4
    decimal = dice.choice("..,")
    style = {
        "lineterminator": dice.choice(["\n", "\r\n"]),
        "quoting": dice.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    }
    if is_aligned:
        blank = dice.choice(["NaN", ""])
        text = frame.to_string(header=header, index=index, decimal=decimal, na_rep=blank)
        Path("t.csv").write_text(text + "\n", encoding="utf-8")
    elif dice.random() < 0.8:
        separator = dice.choice(",,;\t|")
        frame.to_csv("t.csv", sep=separator, header=header, index=index, decimal=decimal, **style)
    else:
        index = False
        with open("t.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=dice.choice(",;\t|"), **style)
            writer.writerows([list(frame)] * header + list(frame.itertuples(index=False)))
    position = list(frame).index("depth")
    # Without names, aligned text does not say which blanks lie inside a cell. Nor does it
    # show a column that is all blank.
    has_names_only = is_aligned and not all(
        str(cell).count(" ") == 0 and str(cell) not in ("", "nan")
        for cell in frame.iloc[:, : position + 1].to_numpy().flat
    )
    if has_names_only and (not header or frame["depth"].isna().all()):
        return write_table(dice)
    by_name = header and (has_names_only or dice.random() < 0.7)
    return frame["depth"].dropna(), "depth" if by_name else position + index + 1


def outcome(cohist, dice):
    depths, column = write_table(dice)
    axis = "--bins", 2048, "--range", -1024, 1024
    done = cohist.run("count", "t.csv", "--column", column, *axis, "--format", "json")
    if done.returncode != 0:
        is_refusal = done.returncode == 1 and ("--" in done.stderr or "empty" in done.stderr)
        return "refused" if is_refusal else "failed", column, done.stderr
    result = json.loads(done.stdout)
    wanted = np.histogram(depths, 2048, (-1024, 1024))[0].tolist(), len(depths)
    is_right = (result["counts"], result["samples"] - result["nan"]) == wanted
    return "right" if is_right else "misread", column, done.stderr


@pytest.mark.parametrize("seed", range(int(os.environ.get("COHIST_TABLE_SEEDS", "4"))))
def test_a_written_table_gives_its_numbers_or_a_refusal(cohist, seed):
    cohist.needs("text")
    dice = random.Random(seed)
    right = 0
    for _ in range(60):
        verdict, *details = outcome(cohist, dice)
        assert verdict in ("right", "refused"), (Path("t.csv").read_bytes(), details)
        right += verdict == "right"
    assert right > 40
