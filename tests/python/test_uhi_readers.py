"""One corpus of UHI files, sound and malformed, through Python's JSON library and the command's."""

import copy
import functools
import json
import math
import operator
from pathlib import Path

import pytest

import cohist

SAVED = Path(__file__).resolve().parents[1] / "cli" / "saved"
FLOWS = {"underflow": True, "overflow": True, "circular": False}
REGULAR = {"type": "regular", "lower": 0, "upper": 2, "bins": 2, **FLOWS}
VARIABLE = {"type": "variable", "edges": [0, 1.5], **FLOWS, "metadata": {"label": "depth"}}
CHANNELS = {"type": "category_str", "categories": ["a", "b"], "flow": True}
ROWS = {"type": "category_int", "categories": [0, 1], "flow": False}
HALF = 2**63
NO_ROWS = ("categories", [])


def document(axes, kind="int", own=None, **storage):
    writer = {"writer_info": {"cohist": own}} if own else {}
    return {"uhi_schema": 1, **writer, "axes": axes, "storage": {"type": kind, **storage}}


OWN = {
    "format": 1,
    "integers": True,
    "channel": "red",
    "weights": "i64",
    "nan": "-4",
    "ignored": "9",
}
RULE = {"rule": "integer", "bins": 2, "edges": "0 4"}
SOUND = {
    "dense": document([REGULAR], values=[1, 2, 3, 4]),
    "own": document([REGULAR], own=OWN | RULE, values=[1, -2, 3, 4]),
    "channels": document([CHANNELS, VARIABLE], "double", values=[[1, 2, 3], [4, 5, 6], [0, 0, 0]]),
    "sparse": document([ROWS, VARIABLE], index=[[0, 1], [1, 2]], values=[5, 6]),
    "weighted": document([VARIABLE], "weighted", values=[0.5, -1, 2], variances=[1, 1, 4]),
    "empty": document([REGULAR, VARIABLE]),
}
WRONG_VALUES = [None, True, -1, 0, 3, 1.5, 2**64, "", "x", "7", "nan", [], [1], {}]


def paths_in(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


def damaged(sound):
    """The document with each of its parts in turn removed, and replaced by each wrong value."""
    for path in paths_in(sound):
        for value in [..., *WRONG_VALUES]:
            changed = copy.deepcopy(sound)
            parent = functools.reduce(operator.getitem, path[:-1], changed)
            if value is ...:
                del parent[path[-1]]
            else:
                parent[path[-1]] = value
            yield (path, value), changed


def load(path):
    try:
        return cohist.Histogram.load(path)
    except ValueError:
        return None


@pytest.fixture
def read_both(tmp_path, command):
    """Gives what each reader makes of a document, or None where it refuses."""

    def read(content):
        (tmp_path / "in.json").write_text(json.dumps(content))
        (tmp_path / "out.json").unlink(missing_ok=True)
        command("show", "in.json", "--format", "json", "-o", "out.json", may_refuse=True)
        was_read = (tmp_path / "out.json").exists()
        return load(tmp_path / "in.json"), load(tmp_path / "out.json") if was_read else None

    return read


@pytest.mark.parametrize("name", SOUND)
def test_both_readers_agree_on_a_file_and_on_all_damage_to_it(read_both, name):
    assert None not in read_both(SOUND[name])
    cases = [((("sound",), None), SOUND[name]), *damaged(SOUND[name])]
    differences = [change for change, content in cases if operator.ne(*read_both(content))]
    # Python can hold a batch of no rows, of which the command would have nothing to show.
    assert [(path, value) for path, value in differences if (path[-1], value) != NO_ROWS] == []


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.name)
def test_both_readers_agree_on_what_a_release_saved(read_both, path):
    python, command = read_both(json.loads(path.read_text()))
    assert python is not None
    assert python == command


def test_repeated_sparse_entries_add_up(read_both):
    for read in read_both(document([REGULAR], index=[[1, 2, 1]], values=[5, 1, 6])):
        assert read.values().tolist() == [11, 1]


def test_a_tally_adds_to_the_flow_bin_beside_it(read_both):
    for read in read_both(document([REGULAR], own={"underflow": "10"}, values=[1, 2, 3, 4])):
        assert read.underflow == 11


@pytest.mark.parametrize(
    "content",
    [
        document([VARIABLE, VARIABLE], values=[[HALF, HALF, 0], [0, 0, 0], [0, 0, 0]]),
        document([REGULAR], index=[[1, 1]], values=[HALF, HALF]),
        document([REGULAR], values=[0, HALF, HALF, 0]),
        document([REGULAR], own={"weights": "i64"}, index=[[0, 0]], values=[HALF - 1, 1]),
    ],
)
def test_counts_that_overflow_are_refused(read_both, content):
    assert read_both(content) == (None, None)


def test_fractional_counts_are_weights_whose_variances_are_unknown(read_both):
    for read in read_both(document([REGULAR], "double", values=[-1, 0.5, 0, 2])):
        assert (read.underflow, read.values().tolist(), read.overflow) == (-1, [0.5, 0], 2)
        assert str(read.variances().tolist()) == "[nan, 0.0]"


def test_infinite_edges_load_as_python_writes_them(read_both):
    edges = [-math.inf, 0, math.inf]
    axis = VARIABLE | {"edges": edges, "metadata": {"label": 'NaN "Infinity" \\'}}
    for read in read_both(document([axis], values=[0, 2, 3, 0])):
        assert (read.to_numpy()[1].tolist(), read.values().tolist()) == (edges, [2, 3])
        assert read.axes[0].label == axis["metadata"]["label"]


@pytest.mark.parametrize(
    ("axis", "kind"),
    [
        (cohist.Axis.variable([0, 100.5, 200]), "variable"),
        (cohist.Axis.integer(3, 0, 4096), "variable"),
        (cohist.Axis.integer(256, 0, 4096), "regular"),
        (cohist.Axis.regular(1000, -1.3, 2.9), "regular"),
    ],
)
def test_other_programs_get_the_edges_that_both_writers_save(tmp_path, command, axis, kind):
    hist = pytest.importorskip("hist")
    reader = pytest.importorskip("uhi.io.json")
    cohist.Histogram(axis).save(tmp_path / "python.json")
    command("show", "python.json", "--format", "json", "-o", "command.json")
    for name in "python.json", "command.json":
        saved = json.loads((tmp_path / name).read_text(), object_hook=reader.object_hook)
        assert saved["axes"][0]["type"] == kind
        assert hist.Hist(saved).axes[0].edges == pytest.approx(axis.edges, rel=0, abs=1e-12)
