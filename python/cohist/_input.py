"""A call's input: records in memory, or blocks of records that are read one after another."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from cohist._arguments import in_memory, is_array, is_arrow, opened
from cohist._arrow import UNKNOWN_LENGTH, Stream
from cohist._datasets import BLOCK_BYTES, Dataset, Region, block_shape, regions
from cohist._masked import Frame, is_masked
from cohist._records import Dimensions, Records, gather, split_dimensions
from cohist._views import to_numpy, view_of

# A dataset up to this size is kept between passes, so that it is decompressed only once.
_KEPT_BYTES = 48 << 20

# Fewer records are counted in less time than it takes to hand them to another thread.
_OVERLAPPED_RECORDS = 1 << 15

Block = tuple[Region, Records]  # which rows of the batch it belongs to, and its records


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
        self._kept_blocks: list[Block] | None = None

        self.batch = tuple(self.shape[index] for index in self._kept_dimensions)
        if UNKNOWN_LENGTH in self.batch:
            raise ValueError("a stream of unknown length cannot have a result for each row")
        self.size = math.prod(self.shape) if UNKNOWN_LENGTH not in self.shape else 2**63

        # Only a read shows the types, since netCDF4 scales what it reads.
        corner = (slice(0, 0),) if self._streams else (slice(0, 1),) * len(self.shape)
        first = self._read(corner)
        self.columns, self.weights = first.columns, first.weights
        self.weights_kind = first.weights_kind
        views = [*first.columns, first.weights, *first.keep, *first.skip]
        self._record_bytes = sum(view.itemsize for view in views if view is not None)

    def for_each(self, work: Callable[[Region, Records], None], *, is_last_pass: bool) -> None:
        """Works on one block while the next is read. The caller's thread reads, because it may
        hold the file library's lock."""
        with ThreadPoolExecutor(1, "cohist") as helper:
            working: Future[None] | None = None
            for rows, records in self._blocks(is_last_pass):
                if working is not None:
                    working.result()
                if records.size >= _OVERLAPPED_RECORDS:
                    working = helper.submit(work, rows, records)
                else:
                    work(rows, records)
            if working is not None:
                working.result()

    def _blocks(self, is_last_pass: bool) -> Iterator[Block]:
        if self._kept_blocks is not None:
            yield from self._kept_blocks
            return
        for stream in self._streams:
            stream.keeps_batches = not is_last_pass
        keeps = not is_last_pass and self.size * self._record_bytes <= _KEPT_BYTES
        kept = []
        for region in self._runs() if self._streams else self._tiles():
            rows = tuple(region[index] for index in self._kept_dimensions)
            block = rows, self._read(region)
            kept += [block] if keeps else []
            yield block
        self._kept_blocks = kept if keeps else None

    def _tiles(self) -> Iterator[Region]:
        chunks = (one.chunk for one in self._arguments if isinstance(one, Dataset))
        chunk = next(chunks, (1,) * len(self.shape))
        return regions(
            self.shape, block_shape(self.shape, chunk, BLOCK_BYTES // self._record_bytes)
        )

    def _runs(self) -> Iterator[Region]:
        start, rest = 0, (slice(None),) * (len(self.shape) - 1)
        while (stop := min(stream.end_of_run(start) for stream in self._streams)) > start:
            yield slice(start, stop), *rest
            start = stop
        goes_on = any(stream.end_of_run(start) > start for stream in self._streams)
        if goes_on or self.shape[0] not in (start, UNKNOWN_LENGTH):
            raise ValueError(f"the arrays differ in length: a stream ends after {start} rows")

    def _read(self, region: Region) -> Records:
        *arrays, weights, mask = (None if one is None else one[region] for one in self._arguments)
        return gather(arrays, weights, mask, self._axis, self._are_points)


Input = Records | Blocks


def input_of(
    arrays: Sequence[Any], weights: Any, mask: Any, axis: Dimensions, are_points: bool = False
) -> Input:
    """Takes the caller's own objects. For `are_points`, see `gather`."""
    # A stream that is given twice must be opened once, or each would get half of the batches.
    distinct = {id(one): one for one in (*arrays, weights, mask)}
    distinct = {key: opened(one) for key, one in distinct.items()}
    arguments = [distinct[id(one)] for one in (*arrays, weights, mask)]
    if any(type(one) in (Stream, Dataset) for one in arguments):
        return Blocks(arguments, axis, are_points)
    return gather(arguments[:-2], arguments[-2], arguments[-1], axis, are_points)


def coordinates_of(sample: Any, allows_batch: bool) -> tuple[list[Any], bool]:
    """The arrays of `numpy.histogramdd`'s sample, and whether there is one array of points."""
    is_list = not hasattr(sample, "shape") and not is_arrow(sample)
    if is_list and is_array(sample) and len(sample) > 0 and is_array(sample[0]):
        return list(sample), False
    points = opened(np.atleast_1d(sample) if is_list else sample)
    shape = points.shape if hasattr(points, "shape") else view_of(points).shape
    if len(shape) > 2 and not allows_batch:
        raise ValueError(f"the sample must have the shape (N, D), not {tuple(shape)}")
    return [points], len(shape) > 1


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
