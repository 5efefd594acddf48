"""Arrays of every type and layout, and what to compare them by."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

INTEGERS = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]
FLOATS = ["f2", "f4", "f8"]

shapes = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9)


def elements(dtype):
    """Those on which NumPy keeps to its own edges."""
    if dtype.kind == "f":
        reach = {2: 1000, 4: 2.0**40, 8: 1e100}[dtype.itemsize]
        return st.floats(-reach, reach, width=8 * dtype.itemsize) | st.integers(-9, 9).map(float)
    limits = np.iinfo(dtype)
    return st.integers(max(limits.min, -(2**50)), min(limits.max, 2**50)) | st.integers(0, 9)


def unaligned(array):
    moved = np.ndarray(array.shape, array.dtype, np.zeros(array.nbytes + 1, np.uint8), 1)
    moved[...] = array
    return moved


def read_only(array):
    array = array.view()
    array.flags.writeable = False
    return array


LAYOUTS = [
    unaligned,
    read_only,
    lambda array: array.copy("F"),
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: np.flip(np.flip(array).copy()) if array.ndim else array,
    lambda array: np.stack([array, array], -1, dtype=array.dtype)[..., 1],
]


@st.composite
def arrays(draw, shape=shapes, dtypes=INTEGERS + FLOATS, values=elements):
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    array = draw(npst.arrays(dtype, shape, elements=values(dtype)))
    for layout in draw(st.lists(st.sampled_from(LAYOUTS), max_size=2)):
        array = layout(array)
    return array


def assert_identical(got, wanted):
    """In type, shape and every bit, but for the sign of a zero."""
    if isinstance(wanted, tuple | list):
        assert (type(got), len(got)) == (type(wanted), len(wanted))
        for one, other in zip(got, wanted, strict=True):
            assert_identical(one, other)
    else:
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, wanted, strict=True)
