"""Any query as a Dask graph. In each pass, a task adds each chunk to a partial of its own, and the
partials of the same rows are merged in a tree. They travel as bytes, so no task keeps any state."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from cohist import _core
from cohist._arguments import in_memory
from cohist._dask_arrays import Chunks
from cohist._dask_repeat import ANSWER, repeated
from cohist._engine import default_engine
from cohist._masked import concatenated
from cohist._options import Options
from cohist._queries import Query
from cohist._records import Form, Records, gather
from cohist._runner import Runner
from cohist._tuning import FAN_IN
from cohist._views import to_numpy


class Saved(NamedTuple):
    """A query of some rows, as far as it has got."""

    batch: tuple[int, ...]
    message: bytes
    is_done: bool


class Tasks:
    """All that a task knows of a query. Dask would look inside a tuple, but leaves this whole."""

    def __init__(self, query: Query[Any], chunks_form: Form, counted: tuple[int, ...]) -> None:
        self.query, self._form, self._counted = query, chunks_form, counted

    def _form_of(self, batch: tuple[int, ...]) -> Form:
        return self._form[0], self._form[1], batch, None

    def _resumed(self, batch: tuple[int, ...], parts: Sequence[Saved]) -> _core.Query:
        started = self.query.start(self._form_of(batch))
        for part in parts:
            _check_rows(part.batch, batch)
            started.merge(part.message)
        return started

    def _read(self, arrays: Sequence[Any]) -> tuple[Runner, Records]:
        records = gather([in_memory(array) for array in arrays], self._counted)
        # Dask has a thread for each core already, and a context for each worker would crowd a GPU.
        options = Options() if records.columns[0].on_device else Options(threads=1, devices=())
        return default_engine._runner()._replace(options=options), records

    def answer(self, *arrays: Any) -> tuple[tuple[int, ...], Any]:
        """For a chunk of whole rows."""
        runner, records = self._read(arrays)
        started = self._resumed(records.batch, [])
        runner.run(started, records)
        return records.batch, self.query.finish(started, self._form_of(records.batch))

    def add(self, earlier: Saved | None, *arrays: Any) -> Saved:
        if earlier is not None and earlier.is_done:
            return earlier
        runner, records = self._read(arrays)
        started = self._resumed(records.batch, [] if earlier is None else [earlier])
        runner.call(_core.add, records, started, records)
        return Saved(records.batch, started.save(), False)

    def merge(self, ends_pass: bool, *parts: Saved) -> Saved:
        if parts[0].is_done:
            return parts[0]
        started = self._resumed(parts[0].batch, parts)
        if ends_pass:
            started.advance()
        return Saved(parts[0].batch, started.save(), started.is_done)

    def finish(self, *parts: Saved) -> tuple[tuple[int, ...], Any]:
        """Ends the last pass."""
        batch = parts[0].batch
        started = self._resumed(batch, parts[:1] if parts[0].is_done else parts)
        started.advance()
        return batch, self.query.finish(started, self._form_of(batch))


class Kept(NamedTuple):
    """The flattened arrays of some chunks, or else the answer."""

    chunks: list[list[Any]]
    answer: Any = None

    @property
    def is_done(self) -> bool:
        return self.answer is not None


class KeepingTasks:
    """Takes the place of Tasks if a query's partials would be larger than the chunks. It brings
    those together, and answers at the end of the first pass. The batch's dimensions must lead."""

    def __init__(self, query: Query[Any], chunks_form: Form, counted: tuple[int, ...]) -> None:
        self._rank = len(chunks_form[2])
        self._flat = Tasks(query, chunks_form, (self._rank,))

    def add(self, earlier: Kept | None, *arrays: Any) -> Kept:
        return earlier or Kept([[one if one is None else self._flattened(one) for one in arrays]])

    def _flattened(self, chunk: Any) -> Any:
        """Turned, so that chunks are joined along the first dimension."""
        chunk = in_memory(chunk)
        chunk = chunk if isinstance(chunk, np.ndarray) else to_numpy(chunk)
        return chunk.reshape(*chunk.shape[: self._rank], math.prod(chunk.shape[self._rank :])).T

    def merge(self, ends_pass: bool, *parts: Kept) -> Kept:
        if parts[0].is_done:
            return parts[0]
        chunks = [chunk for part in parts for chunk in part.chunks]
        if not ends_pass:
            return Kept(chunks)
        arrays = map(concatenated, zip(*chunks, strict=True))
        return Kept([], self._flat.answer(*(one if one is None else one.T for one in arrays)))

    def finish(self, *parts: Kept) -> Any:
        return self.merge(True, *parts).answer


def _check_rows(found: tuple[int, ...], declared: tuple[int, ...]) -> None:
    if any(own != size and not math.isnan(size) for own, size in zip(found, declared, strict=True)):
        raise ValueError(
            f"a chunk has rows of the shape {found}, but its array declares {declared}"
        )


def _call(name: str, tasks: Tasks | KeepingTasks, *arguments: Any) -> Any:
    return getattr(tasks, name)(*arguments)


def _delivered(
    convert: Callable[[Any], Any], declared: tuple[int, ...], answer: tuple[tuple[int, ...], Any]
) -> Any:
    _check_rows(answer[0], declared)
    return convert(answer[1])


def answered(
    tasks: Tasks | Delayed,
    chunks: Chunks,
    convert: Callable[[Any], Any],
    like: tuple[tuple[int, ...], tuple[int, ...], Any],
    passes: int = 1,
) -> da.Array:
    """The query's results for each chunk of rows, after `convert`. `like` has the sizes of the
    dimensions that come before those of the batch, the sizes of those after them, and the type."""
    first, kept = chunks.arrays[0], chunks.kept
    if not chunks.cuts_rows:
        answers = _for_each_chunk("answer", tasks, [], chunks)
    else:
        state = None
        for number in range(passes):
            arrays = chunks.arrays if state is None else repeated(chunks.arrays, state)
            partials = _for_each_chunk("add", tasks, [state], chunks._replace(arrays=arrays))
            state = _merged(tasks, partials, chunks.counted, number == passes - 1)
        assert state is not None
        answers = state

    before, after, dtype = like
    name = f"cohist-result-{tokenize(answers.name, convert)}"
    graph: dict[Any, Any] = {}
    for place in np.ndindex(answers.numblocks):
        declared = tuple(first.chunks[at][place[at]] for at in kept)
        key = (name, *[0] * len(before), *(place[at] for at in kept), *[0] * len(after))
        graph[key] = functools.partial(_delivered, convert, declared), (answers.name, *place)
    sizes = [*((size,) for size in before), *(first.chunks[at] for at in kept)]
    sizes += [(size,) for size in after]
    layers = HighLevelGraph.from_collections(name, graph, cast(Any, [answers]))
    return da.Array(layers, name, tuple(sizes), meta=np.empty((0,) * len(sizes), dtype))


def answer_of_all(query: Query[Any], chunks: Chunks) -> Delayed:
    """For a query of one pass, with all rows together."""
    whole = chunks.unbatched()
    return each_answer(Tasks(query, whole.form, whole.counted), whole)[0][1]


def each_answer(
    tasks: Tasks | Delayed, chunks: Chunks, passes: int = 1
) -> list[tuple[tuple[slice, ...], Delayed]]:
    """For results that are no arrays: that of each chunk of rows, with those rows."""
    results = answered(tasks, chunks, _same, ((), (), object), passes)
    parts = results.to_delayed(optimize_graph=False).ravel()
    ends = (itertools.pairwise([0, *itertools.accumulate(sizes)]) for sizes in results.chunks)
    rows = itertools.product(*([slice(*pair) for pair in own] for own in ends))
    return list(zip(rows, parts, strict=True))


def most_passes(query: Query[Any], chunks: Chunks) -> int:
    if not chunks.cuts_rows:
        return 1
    rows = tuple(max(chunks.arrays[0].chunks[at]) for at in chunks.kept)
    return query.start((*chunks.form[:2], rows, None)).most_passes


def _same(result: Any) -> Any:
    return result


def _for_each_chunk(
    method: str, tasks: Tasks | Delayed, earlier: list[da.Array | None], chunks: Chunks
) -> da.Array:
    indices = tuple(range(chunks.arrays[0].ndim))
    pairs = [(one, None if one is None else indices) for one in (*earlier, *chunks.arrays)]
    each: da.Array = da.blockwise(
        functools.partial(_call, method),
        indices,
        tasks,
        None,
        *itertools.chain(*pairs),
        adjust_chunks=dict.fromkeys(indices, 1),
        align_arrays=False,
        meta=np.empty((0,) * len(indices), object),
        token=f"cohist-{method}",
    )
    return each


def _merged(
    tasks: Tasks | Delayed, partials: da.Array, counted: tuple[int, ...], finishes: bool
) -> da.Array:
    """With one chunk in each of the counted dimensions."""
    token = tokenize(partials.name)
    name = f"{ANSWER if finishes else 'cohist-pass'}-{token}"
    known = tasks.key if isinstance(tasks, Delayed) else tasks
    merge = functools.partial(_call, "merge")
    end = (functools.partial(_call, "finish"), known) if finishes else (merge, known, True)
    shape = tuple(1 if at in counted else size for at, size in enumerate(partials.numblocks))
    graph: dict[Any, Any] = {}
    for place in np.ndindex(shape):
        along = [
            range(size) if at in counted else [place[at]]
            for at, size in enumerate(partials.numblocks)
        ]
        parts: list[Any] = [(partials.name, *index) for index in itertools.product(*along)]
        while len(parts) > FAN_IN:
            groups = [parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN)]
            parts = [(f"cohist-merge-{token}", len(graph) + at) for at in range(len(groups))]
            for key, group in zip(parts, groups, strict=True):
                graph[key] = merge, known, False, *group
        graph[name, *place] = *end, *parts
    others: Any = [partials, tasks] if isinstance(tasks, Delayed) else [partials]
    layers = HighLevelGraph.from_collections(name, graph, others)
    return da.Array(layers, name, tuple((1,) * size for size in shape), meta=partials._meta)
