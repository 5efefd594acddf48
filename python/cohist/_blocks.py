"""Cuts streams and datasets into blocks, for the compiled module to take its passes over."""

import copy
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cohist import _core
from cohist._arrow import UNKNOWN_LENGTH, Stream
from cohist._datasets import BLOCK_BYTES, Dataset, Region, block_shape, regions
from cohist._masked import Frame, concatenated
from cohist._records import Dimensions, Form, Records, gather, split_dimensions
from cohist._tuning import SMALL_BATCH_BYTES
from cohist._views import to_numpy


class Blocks:
    """Arrays of which some are streams or datasets, cut alike."""

    def __init__(
        self, arrays: list[Any], shape: tuple[int, ...], axis: Dimensions, are_points: bool
    ) -> None:
        """`arrays` are as for `gather`."""
        self._arrays = list(map(_sliceable, arrays))
        self._axis, self._are_points = axis, are_points
        self._streams = [one for one in self._arrays if isinstance(one, Stream)]
        self._kept = split_dimensions(axis, len(shape))[0]

        self.shape = shape
        self.batch = tuple(shape[index] for index in self._kept)
        if UNKNOWN_LENGTH in self.batch:
            raise ValueError("a stream of unknown length cannot have a result for each row")

        corner = (slice(0, 0),) if self._streams else (slice(0, 1),) * len(shape)
        first = self._records(corner, self._read(corner))
        self.columns, self.weights = first.columns, first.weights
        self._record_bytes = sum(view.itemsize for view in first.views)
        self._region = tuple(slice(0, size) for size in shape)
        self._tile = self._tile_shape(last=())

    @property
    def size(self) -> int:
        return math.prod(self.shape) if UNKNOWN_LENGTH not in self.shape else 2**63

    @property
    def form(self) -> Form:
        size = None if UNKNOWN_LENGTH in self.shape else self.size
        types = [column.type for column in self.columns]
        return types, self.weights and self.weights.type, self.batch, size

    @functools.cached_property
    def compiled(self) -> _core.Blocks:
        """It holds the spool. It reads from a copy, since it could not be collected in a cycle."""
        can_repeat = all(stream.can_rewind for stream in self._streams)
        return _core.Blocks(self.form, copy.copy(self)._placed_blocks, can_repeat)

    def unbatched(self) -> "Blocks":
        """The same blocks and spool, with all rows taken together."""
        whole = copy.copy(self)
        whole.compiled, whole.batch = self.compiled, ()
        return whole

    def by_rows(self) -> Iterator[tuple[Region, "Blocks | Records"]]:
        """Parts that have no row of the batch in common, each with its rows."""
        if not self.batch or (self._streams and 0 not in self._kept):
            yield tuple(slice(0, size) for size in self.batch), self
        elif self._streams:
            yield from ((self._rows_of(region), block) for region, block in self._blocks())
        else:
            tile = self._tile_shape(last=self._kept)
            sizes = [tile[at] if at in self._kept else size for at, size in enumerate(self.shape)]
            for region in regions(self._region, tuple(sizes)):
                part = copy.copy(self)
                vars(part).pop("compiled", None)
                part._region, part._tile = region, tile
                part.shape = tuple(one.stop - one.start for one in region)
                part.batch = self._rows_of(part.shape)
                yield self._rows_of(region), part

    def _rows_of(self, region: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(region[at] for at in self._kept)

    def _placed_blocks(self) -> Iterator[tuple[list[int], Records]]:
        """Each with its first row, unless it has all."""
        for region, block in self._blocks():
            first = [region[at].start - self._region[at].start for at in self._kept]
            yield [] if block.batch == self.batch else first, block

    def _blocks(self) -> Iterator[tuple[Region, Records]]:
        if self._streams:
            return ((region, self._records(region, own)) for region, own in self._gathered_runs())
        tiles = regions(self._region, self._tile)
        return ((region, self._records(region, self._read(region))) for region in tiles)

    def _tile_shape(self, last: tuple[int, ...]) -> tuple[int, ...]:
        chunks = (one.chunk for one in self._arrays if isinstance(one, Dataset))
        chunk = next(chunks, (1,) * len(self.shape))
        return block_shape(self.shape, chunk, BLOCK_BYTES // self._record_bytes, last)

    def _gathered_runs(self) -> Iterator[tuple[Region, list[Any]]]:
        """A block has costs that do not shrink with it, so small batches are copied together."""
        small, full = (size // self._record_bytes for size in (SMALL_BATCH_BYTES, BLOCK_BYTES))
        rest = self._region[1:]
        width = math.prod(self.shape[1:])
        waiting: list[list[Any]] = []
        first = start = 0
        while True:
            stop = min([stream.end_of_run(start) for stream in self._streams])
            is_small = 0 < (stop - start) * width < small
            if waiting and (not is_small or (stop - first) * width > full):
                yield (slice(first, start), *rest), [*map(concatenated, zip(*waiting, strict=True))]
                waiting = []
            if stop == start:
                break
            first = first if waiting else start
            region = slice(start, stop), *rest
            if is_small:
                waiting.append(self._read(region))
            else:
                yield region, self._read(region)
            start = stop
        goes_on = any(stream.end_of_run(start) > start for stream in self._streams)
        if goes_on or self.shape[0] not in (start, UNKNOWN_LENGTH):
            raise ValueError(f"the arrays differ in length: a stream ends after {start} rows")

    def _read(self, region: Region) -> list[Any]:
        """The piece of each stream and dataset."""
        return [one[region] if type(one) in (Stream, Dataset) else None for one in self._arrays]

    def _records(self, region: Region, pieces: list[Any]) -> Records:
        arrays = [
            one[region] if piece is None and one is not None else piece
            for one, piece in zip(self._arrays, pieces, strict=True)
        ]
        return gather(arrays, self._axis, self._are_points)


class _Rows:
    """Slices a Frame."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def __getitem__(self, region: Region) -> Frame:
        columns = self._frame[region[1]] if len(region) > 1 else self._frame
        return Frame(column[region[0]] for column in columns)


def _sliceable(values: Any) -> Any:
    if values is None or isinstance(values, np.ndarray | Stream | Dataset):
        return values
    return _Rows(values) if isinstance(values, Frame) else to_numpy(values)
