"""Input that is read in blocks, one after another, in as many passes as a call needs."""

import copy
import functools
import math
import pickle
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

import numpy as np

from cohist._arguments import in_memory
from cohist._arrow import UNKNOWN_LENGTH, Stream
from cohist._datasets import BLOCK_BYTES, Dataset, Region, block_shape, regions
from cohist._masked import Frame, is_masked
from cohist._records import Dimensions, Records, gather, split_dimensions
from cohist._views import to_numpy, view_of

# Input that is needed again is spooled if it reads slower than this, as compressed data does.
_SPOOL_BYTES_PER_SECOND = 1e9

# A larger spool moves to a temporary file.
_SPOOL_MEMORY_BYTES = 16 << 20

# Handing a block to another thread takes 0.1 ms, which a shorter count or read does not repay.
_OVERLAPPED_RECORDS = 1 << 15
_OVERLAPPED_READ_SECONDS = 3e-4


class _Spool:
    """The blocks of an earlier pass, one pickle after another. Copies of a Blocks share it."""

    file: IO[bytes] | None = None


class Blocks:
    """Arguments of which some are streams or datasets, cut alike."""

    def __init__(self, arguments: list[Any], axis: Dimensions, are_points: bool) -> None:
        """`arguments` are the arrays, the weights and the mask."""
        *arrays, weights, mask = map(_sliceable, arguments)
        shapes = [array.shape[:-1] if are_points else array.shape for array in arrays]
        shapes += [] if weights is None else [weights.shape]
        self.shape: tuple[int, ...] = max(shapes)  # which is a known length, if there is one
        if unlike := [shape for shape in shapes if not _fits(shape, self.shape)]:
            raise ValueError(f"the arrays differ in shape: {self.shape} and {unlike[0]}")
        if mask is not None and _fits(self.shape, mask.shape):
            self.shape = mask.shape
        elif mask is not None and not _fits(mask.shape, self.shape):
            mask = _broadcast(mask, self.shape)
        self._arguments = [*arrays, weights, mask]
        self._axis, self._are_points = axis, are_points
        self._streams = [one for one in self._arguments if isinstance(one, Stream)]
        self._kept_dimensions = split_dimensions(axis, len(self.shape))[0]
        self._spool = _Spool()

        self.batch = tuple(self.shape[index] for index in self._kept_dimensions)
        if UNKNOWN_LENGTH in self.batch:
            raise ValueError("a stream of unknown length cannot have a result for each row")
        self.size = math.prod(self.shape) if UNKNOWN_LENGTH not in self.shape else 2**63

        # Only a read shows the types, since netCDF4 scales what it reads.
        corner = (slice(0, 0),) if self._streams else (slice(0, 1),) * len(self.shape)
        first = self._records(corner, self._read(corner))
        self.columns, self.weights = first.columns, first.weights
        self.weights_kind = first.weights_kind
        views = [*first.columns, first.weights, *first.keep, *first.skip]
        self._record_bytes = sum(view.itemsize for view in views if view is not None)
        self._region = tuple(slice(0, size) for size in self.shape)
        self._tile = self._tile_shape(last=())

    def unbatched(self) -> "Blocks":
        """The same blocks, with all rows taken together."""
        whole = copy.copy(self)
        whole._axis, whole._kept_dimensions, whole.batch = None, (), ()
        return whole

    def by_rows(self) -> Iterator[tuple[Region | None, "Blocks"]]:
        """Parts that have no row of the batch in common, each with its rows. None stands for those
        where each block holds whole rows."""
        kept = self._kept_dimensions
        if self._streams:
            yield None if 0 in kept else tuple(self._region[at] for at in kept), self
            return
        tile = self._tile_shape(last=kept)
        columns = tuple(tile[at] if at in kept else size for at, size in enumerate(self.shape))
        for region in [self._region] if tile == columns else regions(self._region, columns):
            part = copy.copy(self)
            if (region, tile) != (self._region, self._tile):
                part._region, part._tile, part._spool = region, tile, _Spool()
            part.size = math.prod(one.stop - one.start for one in region)
            yield None if tile == columns else tuple(region[at] for at in kept), part

    def for_each(self, work: Callable[[Region, Records], None], *, is_last_pass: bool) -> None:
        """Calls work(rows of the batch, records) for one block while the next is read. The caller's
        thread reads, because it may hold the file library's lock."""
        spool = None

        def take(region: Region, pieces: list[Any]) -> None:
            work(tuple(region[at] for at in self._kept_dimensions), self._records(region, pieces))
            if spool is not None:
                pickle.dump((region, pieces), spool, protocol=5)

        began = time.perf_counter()
        with ThreadPoolExecutor(1, "cohist") as helper:
            working: Future[None] | None = None
            for number, (region, pieces) in enumerate(self._blocks()):
                read_seconds = time.perf_counter() - began
                size = math.prod(part.stop - part.start for part in region)
                if number == 0 and not is_last_pass and self._spool.file is None:
                    spool = self._new_spool(size, read_seconds)
                if working is not None:
                    working.result()
                if size >= _OVERLAPPED_RECORDS and read_seconds >= _OVERLAPPED_READ_SECONDS:
                    working = helper.submit(take, region, pieces)
                else:
                    take(region, pieces)
                began = time.perf_counter()
            if working is not None:
                working.result()
        if spool is not None:
            pickle.dump(None, spool)
            self._spool.file = spool

    def _new_spool(self, first_records: int, first_seconds: float) -> IO[bytes] | None:
        """A place for a plain copy of the blocks, if later passes should read that."""
        is_slow = first_records * self._record_bytes < first_seconds * _SPOOL_BYTES_PER_SECOND
        if self._streams:
            is_wanted = not all(stream.can_rewind for stream in self._streams)
        else:
            is_wanted = is_slow and self.size * self._record_bytes < _room_to_spool()
        if not is_wanted:
            return None
        spool = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self._spool, spool.close)
        return spool

    def _blocks(self) -> Iterator[tuple[Region, list[Any]]]:
        if (spool := self._spool.file) is not None:
            spool.seek(0)
            return iter(functools.partial(pickle.load, spool), None)
        return (
            (one, self._read(one))
            for one in (self._runs() if self._streams else regions(self._region, self._tile))
        )

    def _tile_shape(self, last: tuple[int, ...]) -> tuple[int, ...]:
        chunks = (one.chunk for one in self._arguments if isinstance(one, Dataset))
        chunk = next(chunks, (1,) * len(self.shape))
        return block_shape(self.shape, chunk, BLOCK_BYTES // self._record_bytes, last)

    def _runs(self) -> Iterator[Region]:
        start, rest = 0, self._region[1:]
        while (stop := min(stream.end_of_run(start) for stream in self._streams)) > start:
            yield slice(start, stop), *rest
            start = stop
        goes_on = any(stream.end_of_run(start) > start for stream in self._streams)
        if goes_on or self.shape[0] not in (start, UNKNOWN_LENGTH):
            raise ValueError(f"the arrays differ in length: a stream ends after {start} rows")

    def _read(self, region: Region) -> list[Any]:
        """The piece of each stream and dataset."""
        return [one[region] if type(one) in (Stream, Dataset) else None for one in self._arguments]

    def _records(self, region: Region, pieces: list[Any]) -> Records:
        *arrays, weights, mask = (
            one[region] if piece is None and one is not None else piece
            for one, piece in zip(self._arguments, pieces, strict=True)
        )
        return gather(arrays, weights, mask, self._axis, self._are_points)


def _room_to_spool() -> int:
    """Most of the free space is left to other programs."""
    try:
        return shutil.disk_usage(tempfile.gettempdir()).free // 4
    except OSError:
        return 0


class _Rows:
    """Slices a Frame."""

    def __init__(self, frame: Frame) -> None:
        self._frame, self.shape = frame, frame.shape

    def __getitem__(self, region: Region) -> Frame:
        columns = self._frame[region[1]] if len(region) > 1 else self._frame
        return Frame(column[region[0]] for column in columns)


def _sliceable(values: Any) -> Any:
    if values is None or isinstance(values, np.ndarray | Stream | Dataset):
        return values
    return _Rows(values) if isinstance(values, Frame) else to_numpy(values)


def _fits(shape: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    return shape == wanted or (len(wanted) > 0 and shape == (UNKNOWN_LENGTH, *wanted[1:]))


def _broadcast(mask: Any, shape: tuple[int, ...]) -> Any:
    mask = in_memory(mask[slice(None),] if isinstance(mask, _Rows) else mask)
    keeps = np.asarray((mask.filled(0) if is_masked(mask) else mask) != 0)
    longest = tuple(2**48 if size == UNKNOWN_LENGTH else size for size in shape)
    return view_of(keeps).broadcast_to(longest).in_numpy()
