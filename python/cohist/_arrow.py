"""Arrow arrays and streams from any library, read in place through the PyCapsule interface."""

from collections.abc import Iterator, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._masked import Frame, with_missing
from cohist._views import array_at

UNKNOWN_LENGTH = -1

_TYPE_NAMES = "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"
_NUMBERS = dict(zip("cCsSiIlLefg", map(np.dtype, _TYPE_NAMES), strict=True))
_BOOLEAN, _NULL, _STRUCT = "b", "n", "+s"

# Bits and dictionaries are decoded for this many rows at a time.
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
    def is_numeric(self) -> bool:
        return (self.dictionary or self).format in (*_NUMBERS, _BOOLEAN, _NULL)

    @property
    def needs_decoding(self) -> bool:
        return self.nulls != 0 or any(
            field.nulls != 0 or field.dictionary is not None or field.format not in _NUMBERS
            for field in self.fields
        )

    def read(self, start: int, count: int, keeper: object, missing: Any = None) -> Any:
        """Some rows, as an array or a Frame. `missing` are the nulls of the struct around it."""
        if self.format == _NULL:
            return with_missing(np.zeros(count, np.uint8), np.ones(count, bool))
        first = self.offset + start
        if self.nulls != 0 and self.buffers[0]:
            own = ~_bits(self.buffers[0], first, count)
            missing = own if missing is None else own | missing
        if self.format == _STRUCT:
            return Frame(child.read(first, count, keeper, missing) for child in self.children)
        if self.format == _BOOLEAN:
            return with_missing(_bits(self.buffers[1], first, count), missing)
        dtype = _NUMBERS[self.format]
        values = array_at(self.buffers[1] + first * dtype.itemsize, dtype, (count,), None, keeper)
        if self.dictionary is None:
            return with_missing(values, missing)
        entries = self.dictionary.read(0, self.dictionary.length, keeper)
        if entries.size == 0:
            return with_missing(np.zeros(count, entries.dtype), np.ones(count, bool))
        return with_missing(entries.take(values, mode="clip"), missing)  # a null has any index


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
        self._open()
        self.can_rewind = isinstance(values, Sized)

        # A table has two dimensions, as it has for NumPy. A reader of one column has one.
        width = len(self._type.fields)
        self._is_frame = self._type.format == _STRUCT and (width != 1 or self.can_rewind)
        length = len(values) if self.can_rewind else UNKNOWN_LENGTH
        self.shape = (length, width) if self._is_frame else (length,)

    def _open(self) -> None:
        self._arrays: Iterator[object]
        if hasattr(self._values, "__arrow_c_array__"):
            self._schema, array = self._values.__arrow_c_array__()
            self._arrays = iter([array])
        else:
            stream = self._values.__arrow_c_stream__()
            self._schema = _core.arrow_schema(stream)
            self._arrays = iter(lambda: _core.next_arrow_array(stream), None)
        self._batch = self._type = _Column.of(_core.describe_arrow(self._schema, None))
        self._keeper: object = None
        self._first_row = 0  # of the batch

    @property
    def is_numeric(self) -> bool:
        return all(field.is_numeric for field in self._type.fields)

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
