"""Arrow arrays and streams from any library, read in place through the PyCapsule interface."""

from collections.abc import Iterator, Sized
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._masked import Frame, with_missing
from cohist._views import array_at

UNKNOWN_LENGTH = -1

_TYPE_NAMES = "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"
_NUMBERS = dict(zip("cCsSiIlLefg", map(np.dtype, _TYPE_NAMES), strict=True))
_BOOLEAN, _NULL, _STRUCT, _RUNS, _FIXED_LIST, _DECIMAL = "b", "n", "+s", "+r", "+w", "d"

# Dates, times of day, timestamps and durations: how each is stored, and NumPy's type for it.
_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_TIMES = {
    "tdD": ("i4", "M8[D]"),
    "tdm": ("i8", "M8[ms]"),
    **{
        f"tt{code}": ("i4" if code in "sm" else "i8", f"m8[{unit}]")
        for code, unit in _UNITS.items()
    },
    **{f"ts{code}": ("i8", f"M8[{unit}]") for code, unit in _UNITS.items()},
    **{f"tD{code}": ("i8", f"m8[{unit}]") for code, unit in _UNITS.items()},
}

# Their objects that have a length lie in memory. Another's may be a query that gives new rows.
_IN_MEMORY = "pyarrow", "polars", "pandas", "nanoarrow", "arro3"

# Bits, dictionaries, runs and decimals are decoded for this many rows at a time.
_DECODED_ROWS = 1 << 21


class _Column(NamedTuple):
    """Arrow's description of an array. One that is given only a type is empty."""

    format: str
    children: list["_Column"]
    dictionary: "_Column | None"
    length: int = 0
    offset: int = 0
    nulls: int = 0
    buffers: tuple[int, ...] = (0, 0)

    @staticmethod
    def of(described: tuple[Any, ...]) -> "_Column":
        name, children, dictionary, *rest = described
        nested = [_Column.of(child) for child in children]
        return _Column(name, nested, dictionary and _Column.of(dictionary), *rest)

    @property
    def fields(self) -> list["_Column"]:
        return self.children if self.format == _STRUCT else [self]

    @property
    def kind(self) -> str:
        """The format without its parameters."""
        return self.format.partition(":")[0]

    @property
    def is_readable(self) -> bool:
        if self.dictionary is not None or self.kind in (_RUNS, _FIXED_LIST):
            return (self.dictionary or self.children[-1]).is_readable
        return self.kind in (*_NUMBERS, *_TIMES, _BOOLEAN, _NULL, _DECIMAL)

    @property
    def needs_decoding(self) -> bool:
        return self.nulls != 0 or any(
            field.nulls != 0 or field.dictionary is not None or field.format not in _NUMBERS
            for field in self.fields
        )

    def read(self, start: int, count: int, keeper: object, missing: Any = None) -> Any:
        """Some rows, as an array or a Frame. `missing` are the nulls of the struct around it."""
        kind, first = self.kind, self.offset + start
        if kind == _NULL:
            return with_missing(np.zeros(count, np.uint8), np.ones(count, bool))
        if kind == _RUNS:
            ends, entries = (child.read(0, child.length, keeper) for child in self.children)
            runs = np.searchsorted(ends, np.arange(first, first + count), "right")
            return with_missing(entries[runs], missing)
        if self.nulls != 0 and self.buffers[0]:
            own = ~_bits(self.buffers[0], first, count)
            missing = own if missing is None else own | missing
        if kind == _STRUCT:
            return Frame(child.read(first, count, keeper, missing) for child in self.children)
        if kind == _FIXED_LIST:
            size = int(self.format.partition(":")[2])
            missing = None if missing is None else missing.repeat(size)
            flat = self.children[0].read(first * size, count * size, keeper, missing)
            return flat.reshape(count, size, *flat.shape[1:])
        values = self._values(first, count, keeper)
        if self.dictionary is None:
            return with_missing(values, missing)
        entries = self.dictionary.read(0, self.dictionary.length, keeper)
        if entries.size == 0:
            return with_missing(np.zeros(count, entries.dtype), np.ones(count, bool))
        return with_missing(entries.take(values, mode="clip"), missing)  # a null has any index

    def _values(self, first: int, count: int, keeper: object) -> NDArray[Any]:
        def stored(dtype: np.dtype[Any]) -> NDArray[Any]:
            return array_at(self.buffers[1] + first * dtype.itemsize, dtype, (count,), None, keeper)

        if (dtype := _NUMBERS.get(self.format)) is not None:
            return stored(dtype)
        if self.kind == _BOOLEAN:
            return _bits(self.buffers[1], first, count)
        if self.kind in _TIMES:
            return stored(np.dtype(_TIMES[self.kind][0])).astype(_TIMES[self.kind][1])
        digits, scale, bits, *_ = *map(int, self.format[2:].split(",")), 128
        whole = stored(np.dtype(f"V{bits // 8}")).view("i4" if bits == 32 else "i8")
        return _decimals(whole.reshape(count, max(bits // 64, 1)), digits, scale)


def _decimals(words: NDArray[Any], digits: int, scale: int) -> NDArray[Any]:
    """The nearest doubles, or 64-bit integers for a type that has only those."""
    low = words[:, 0].astype(np.int64)
    if scale == 0 and digits <= 18:
        return low
    values: NDArray[Any] = low / 10.0**scale
    is_short = np.all(words[:, 1:] == low[:, None] >> 63, axis=1) & (abs(low >> 1) < 2**52)
    for row in np.flatnonzero(
        ~is_short | (not 0 <= scale <= 22)
    ):  # that division would round twice
        whole = int.from_bytes(words[row].tobytes(), "little", signed=True)
        values[row] = whole * Fraction(10) ** -scale
    return values


def _bits(address: int, first: int, count: int) -> NDArray[np.bool]:
    skipped = first % 8
    size = -(-(skipped + count) // 8) if count else 0
    packed = array_at(address + first // 8, np.dtype(np.uint8), (size,), None, None)
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + count].view(bool)


class Stream:
    """The rows of an Arrow array, table or stream. They arrive in batches, and one is held at a
    time. What has no length, such as a file's reader, can be read only once."""

    def __init__(self, values: Any) -> None:
        self._values = values
        library = type(values).__module__.partition(".")[0]
        is_array = hasattr(values, "__arrow_c_array__")
        self.can_rewind = isinstance(values, Sized) and (is_array or library in _IN_MEMORY)
        length = len(values) if self.can_rewind else UNKNOWN_LENGTH
        self._open()

        # A table has two dimensions, as it has for NumPy. A reader of one column has one.
        fields = self._type.fields
        self._is_frame = self._type.format == _STRUCT and (len(fields) != 1 or self.can_rewind)
        self.is_readable = all(field.is_readable for field in fields) and not (
            self._is_frame and any(field.kind == _FIXED_LIST for field in fields)
        )
        self.shape = (length, *(self[slice(0, 0),].shape[1:] if self.is_readable else ()))

    def _open(self) -> None:
        self._arrays: Iterator[object]
        if not hasattr(self._values, "__arrow_c_stream__"):
            self._schema, array = self._values.__arrow_c_array__()
            self._arrays = iter([array])
        else:
            stream = self._values.__arrow_c_stream__()
            self._schema = _core.arrow_schema(stream)
            self._arrays = iter(lambda: _core.next_arrow_array(stream), None)
        self._batch = self._type = _Column.of(_core.describe_arrow(self._schema, None))
        self._keeper: object = None
        self._first_row = 0  # of the batch

    def end_of_run(self, start: int) -> int:
        """How far one read from this row can go. That is `start` itself if the rows have ended."""
        if start < self._first_row:
            if not self.can_rewind:
                raise ValueError("this needs a stream's rows again, and it can be read only once")
            self._open()
        while start >= (end := self._first_row + self._batch.length):
            if (array := next(self._arrays, None)) is None:
                return start
            self._batch = _Column.of(_core.describe_arrow(self._schema, array))
            self._keeper, self._first_row = array, end
        return min(end, start + _DECODED_ROWS) if self._batch.needs_decoding else end

    def __getitem__(self, region: tuple[slice, ...]) -> Any:
        """Rows within the latest run, or none."""
        start, stop = region[0].start, region[0].stop
        column = self._batch if start < stop else self._type
        rows = column.read(start - self._first_row, stop - start, self._keeper)
        return rows[0] if isinstance(rows, Frame) and not self._is_frame else rows

    def runs(self) -> Iterator[Any]:
        """All the rows, after a first run that is empty."""
        start = stop = 0
        while True:
            yield self[slice(start, stop),]
            start, stop = stop, self.end_of_run(stop)
            if start == stop:
                return
