"""Edges and counts equal NumPy's, bit for bit, and NumPy's files are read."""

import numpy as np
import pytest

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def random_array(rng, dtype):
    if dtype.kind == "f":
        scale = 10.0 ** rng.integers(-3, 4)
        return ((rng.normal(size=3000) + rng.normal()) * scale).astype(dtype)
    limits = np.iinfo(dtype)
    size = 2 ** int(rng.integers(3, 50))
    return rng.integers(max(limits.min, -size), min(limits.max, size), 3000).astype(dtype)


@pytest.mark.parametrize("code", TYPES)
def test_same_edges_and_counts(cohist, code):
    rng = np.random.default_rng(TYPES.index(code))
    for trial in range(16):
        values = random_array(rng, np.dtype("<>"[trial % 3 == 0] + code))
        bins = int(rng.choice([1, 3, 10, 64] if code == "f2" else [1, 7, 100, 256, 364, 5000]))
        ends = None
        if trial % 2:
            ends = (float(values.min()) * 0.73 - 0.01, float(values.max()) * 1.1 + 0.01)
            ends = tuple(sorted(ends))
        edges = np.histogram_bin_edges(values, bins, ends)
        if values.dtype.kind == "f":
            inner = edges[1:-1]
            beside = [np.nextafter(inner, edges[0]), inner, np.nextafter(inner, edges[-1])]
            values = np.concatenate([values, *beside]).astype(values.dtype)
        np.save("in.npy", values)
        got = cohist.count("in.npy", "-b", bins, *(["--range", *ends] if ends else []))
        assert got["edges"] == edges.tolist()
        assert got["counts"] == np.histogram(values, edges)[0].tolist()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(np.arange(24, dtype=">f4").reshape(2, 3, 4)),
        np.array(5),
        np.zeros((3, 0)),
        np.array([True, False, True]),
    ],
    ids=["fortran", "scalar", "empty", "bool"],
)
def test_any_npy(cohist, array, version):
    with open("DATA.NPY", "wb") as file:
        np.lib.format.write_array(file, array, version)
    wanted = np.histogram(array + np.uint8(0), 5)[0]
    assert cohist.count("DATA.NPY", "-b", 5)["counts"] == wanted.tolist()


def test_many_files_share_one_range(cohist):
    np.save("a.npy", np.array([1.0, 2.0]))
    np.save("b.npy", np.array([9.0], ">f8"))
    got = cohist.count("a.npy", "b.npy", "-b", 2)
    assert (got["edges"], got["counts"]) == ([1, 5, 9], [2, 1])


def test_saved_csv_and_npy_read_back(cohist, image):
    counts, edges = np.histogram(np.load(image), 30)
    printed = cohist.ok("count", image, "-b", 30, "-o", "out.CSV", "--format", "csv")
    cohist.ok("count", image, "-b", 30, "-o", "out.npy")
    table = np.loadtxt("out.CSV", delimiter=",", skiprows=1)
    assert table.T.tolist() == [edges[:-1].tolist(), edges[1:].tolist(), counts.tolist()]
    assert printed == (cohist.folder / "out.CSV").read_text()
    assert np.load("out.npy").tolist() == counts.tolist()


@pytest.mark.parametrize(("dtype", "size"), [("i1", 1 << 20), (">u2", 1 << 25)])
def test_large_files_of_small_integers_get_numpys_automatic_range(cohist, dtype, size):
    values = np.resize(np.random.default_rng(1).integers(3, 120, 9973), size).astype(dtype)
    np.save("in.npy", values)
    counts, edges = np.histogram(values[values != 119], 7)
    result = cohist.count("in.npy", "--bins", 7, "--ignore", 119)
    assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
