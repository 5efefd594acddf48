"""Exact quantiles of Dask arrays, as a graph of a few passes. No task keeps any state."""

import math
import warnings
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask._task_spec import convert_legacy_graph
from dask.base import tokenize
from dask.core import flatten
from dask.delayed import Delayed
from dask.task_spec import DataNode, List, Task, TaskRef
from numpy.typing import NDArray

from cohist import _core
from cohist._dask_chunks import Chunks, Form
from cohist._records import split_dimensions
from cohist._selection import Rule, add_buckets, check_not_empty, select

# Rows up to this size are brought together in one chunk, which then needs no other.
_WHOLE_ROW_BYTES = 32 << 20

# The buckets of this many chunks are added by one task.
_FAN_IN = 8


class _Passes(NamedTuple):
    """The tasks for some rows. A state is what the passes so far have found."""

    form: Form
    rule: Rule
    batch: tuple[int, ...]

    def selection(self, state: list[int]) -> _core.Selection:
        return _core.Selection(self.rule.compiled(), math.prod(self.batch), 1, state)

    def sift(self, state: NDArray[np.uint64], *arrays: Any) -> NDArray[np.uint64]:
        selection = self.selection(state.tolist())
        buckets = np.zeros(selection.words, np.uint64)
        if not selection.is_done:
            runner, records = self.form.records(arrays)
            runner.run(_core.sift, records, selection, records, [], buckets)
        return buckets

    def advance(self, state: NDArray[np.uint64], buckets: NDArray[np.uint64]) -> NDArray[np.uint64]:
        selection = self.selection(state.tolist())
        selection.advance(buckets)
        return np.array(selection.save(), np.uint64)

    def deliver(self, state: NDArray[np.uint64]) -> NDArray[Any]:
        results = np.empty((len(self.rule.q), *self.batch), self.rule.dtype)
        self._check(self.selection(state.tolist()).deliver(self.rule.compiled(), results))
        return results

    def of_whole_rows(self, *arrays: Any) -> NDArray[Any]:
        runner, records = self.form.records(arrays)
        results, empty_groups = select(runner, records, self.rule)
        self._check(empty_groups)
        return results.reshape(len(self.rule.q), *records.batch)

    def _check(self, empty_groups: int) -> None:
        if note := check_not_empty(empty_groups, self.rule):
            warnings.warn(note, RuntimeWarning, stacklevel=1)


def lazy_quantiles(chunks: Chunks, rule: Rule, keepdims: bool) -> da.Array:
    first, counted = chunks.arrays[0], chunks.form.counted
    kept = split_dimensions(counted, first.ndim)[0]
    row_bytes = math.prod(first.shape[index] for index in counted) * first.itemsize
    if kept and row_bytes <= _WHOLE_ROW_BYTES:
        cuts = first.rechunk(
            {at: -1 if at in counted else "auto" for at in range(first.ndim)}
        ).chunks
        is_cut = any(first.numblocks[at] > 1 for at in counted)
        arrays = [array.rechunk(cuts) if is_cut else array for array in chunks.arrays]
        results = da.blockwise(
            _Passes(chunks.form, rule, ()).of_whole_rows,
            (first.ndim, *kept),
            *(item for array in arrays for item in (array, tuple(range(first.ndim)))),
            new_axes={first.ndim: len(rule.q)},
            concatenate=True,
            align_arrays=False,
            meta=np.empty((0,) * (1 + len(kept)), rule.dtype),
            token="cohist",
        )
    else:
        results = _by_chunks_of_rows(chunks, rule, kept)
    results = results.reshape(rule.shape + chunks.batch)
    shaped: da.Array = (
        da.expand_dims(results, [len(rule.shape) + at for at in counted]) if keepdims else results
    )
    return shaped


def _by_chunks_of_rows(chunks: Chunks, rule: Rule, kept: tuple[int, ...]) -> Any:
    first = chunks.arrays[0]
    parts = np.empty([1, *(first.numblocks[at] for at in kept)], object)
    for place in np.ndindex(parts.shape):
        chosen = dict(zip(kept, place[1:], strict=True))
        where = tuple(chosen.get(at, slice(None)) for at in range(first.ndim))
        arrays = [array.blocks[where] if kept else array for array in chunks.arrays]
        passes = _Passes(chunks.form, rule, tuple(arrays[0].shape[at] for at in kept))
        parts[place] = _in_passes(passes, arrays)
    return da.block(parts.tolist())


def _in_passes(passes: _Passes, arrays: list[da.Array]) -> Any:
    token = tokenize(passes, arrays)
    graph: dict[Any, Any] = {}

    def add_task(function: Any, *arguments: Any) -> TaskRef:
        key = f"cohist-{function.__name__}-{token}", len(graph)
        graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    source: dict[Any, Any] = {}
    for array in arrays:
        source |= array.__dask_optimize__(array.__dask_graph__(), array.__dask_keys__())
    source = convert_legacy_graph(source)
    graph |= source
    state: Any = np.empty(0, np.uint64)
    for number in range(passes.selection([]).most_passes):
        copies = _copy_tasks(source, state, f"{token}-{number}", graph) if number > 0 else {}
        parts = [
            add_task(passes.sift, state, *(TaskRef(copies.get(key, key)) for key in keys))
            for keys in zip(*(flatten(array.__dask_keys__()) for array in arrays), strict=True)
        ]
        while len(parts) > 1:
            groups = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
            parts = [add_task(add_buckets, List(*group)) for group in groups]
        state = add_task(passes.advance, state, parts[0])
    results = Delayed(add_task(passes.deliver, state).key, graph)
    return da.from_delayed(results, (len(passes.rule.q), *passes.batch), passes.rule.dtype)


def _copy_tasks(source: dict[Any, Any], after: TaskRef, token: str, graph: dict[Any, Any]) -> Any:
    """Adds copies of the tasks that make the chunks, which wait for `after`, and returns their
    keys. Dask would otherwise hold all chunks from one pass to the next. Its own `bind` does this
    too, but loses the dependencies of some tasks."""
    tasks = [key for key, node in source.items() if not isinstance(node, DataNode)]
    copies = {key: (f"cohist-again-{token}", index) for index, key in enumerate(tasks)}
    for key, copy in copies.items():
        task = source[key].substitute(copies, key=copy)
        is_first = not any(other in copies for other in source[key].dependencies)
        graph[copy] = Task(copy, _second, after, task) if is_first else task
    return copies


def _second(_: Any, result: Any) -> Any:
    return result
