"""Makes the chunks of Dask arrays anew for a further pass. Dask would otherwise hold them all from
one pass to the next. Its own `bind` does that too, but runs the tasks even if no pass is needed."""

import functools
from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.core import flatten, get, get_dependencies, istask
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, TaskRef

# How the names of the queries' answers begin. Those are small and dear, so they are not made anew.
ANSWER = "cohist-answer"


class _Skipped:
    """Stands for a chunk that no query needs."""


class _Again:
    """Runs a task of another graph, whose keys mean nothing to the scheduler here."""

    def __init__(self, key: Any, task: Any, needs: list[Any]) -> None:
        self._key, self._task, self._needs = key, task, needs

    def __call__(self, is_needed: bool, *inputs: Any) -> Any:
        if not is_needed or any(one is _Skipped for one in inputs):
            return _Skipped
        known = dict(zip(self._needs, inputs, strict=True))
        return get({self._key: self._task}, [self._key], known)[0]


def _any_is_open(*states: Any) -> bool:
    return not all(state.is_done for state in states)


def repeated(arrays: list[Any], state: da.Array) -> list[Any]:
    """The chunks wait for `state`, and are made only if one of its queries is not done."""
    given = [array for array in arrays if array is not None]
    earlier = HighLevelGraph.merge(*(array.dask for array in given))
    source = dict(earlier)
    name = f"cohist-again-{tokenize(state.name)}"
    gate = f"{name}-gate"
    graph: dict[Any, Any] = {gate: (_any_is_open, *flatten(state.__dask_keys__()))}

    def is_made(key: Any) -> bool:
        node = source.get(key)
        if node is None or isinstance(node, DataNode | TaskRef) or _name_in(key).startswith(ANSWER):
            return False
        return istask(node) or bool(needs_of(key))

    @functools.cache
    def needs_of(key: Any) -> list[Any]:
        node = source[key]
        return list(getattr(node, "dependencies", None) or get_dependencies(source, key))

    copies: dict[Any, Any] = {}
    waiting = [key for array in given for key in flatten(array.__dask_keys__())]
    for key in waiting:  # which grows
        if key not in copies and is_made(key):
            copies[key] = name, len(copies)
            waiting += needs_of(key)
        elif key not in copies and key in source and not _name_in(key).startswith(ANSWER):
            graph[key] = source[key]  # Dask may fuse away the layer that has it
    for key, copy in copies.items():
        needs = needs_of(key)
        is_first = not any(one in copies for one in needs)
        inputs = [copies.get(one, one) for one in needs]
        graph[copy] = _Again(key, source[key], needs), gate if is_first else True, *inputs

    def renamed(array: da.Array) -> da.Array:
        own = f"{name}-{array.name}"
        chunks = {(own, *key[1:]): copies.get(key, key) for key in flatten(array.__dask_keys__())}
        layers = {**state.dask.layers, name: graph, own: chunks}
        needs = {**state.dask.dependencies, name: {state.name}, own: {name}}
        return da.Array(HighLevelGraph(layers, needs), own, array.chunks, meta=array._meta)

    return [None if array is None else renamed(array) for array in arrays]


def _name_in(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
