"""The statistics of each label, as a Dask graph."""

import math
from typing import Any

from dask.delayed import Delayed, delayed

from cohist._dask_arrays import Chunks, lazy_array
from cohist._dask_queries import KeepingTasks, Tasks, answer_of_all, each_answer, most_passes
from cohist._entries import Entries
from cohist._input import enter
from cohist._label_statistics import LabelStatistics, Wanted, entries_up_to
from cohist._queries import Extent, Labels, Query, Range
from cohist._selection import Quantiles
from cohist._tuning import BYTES_PER_OPEN_QUANTILE

# With so many labels a pass learns the least that it can, so no number of them needs more passes.
_MANY_LABELS = 2**17


def label_statistics(
    labels: Any,
    values: Any,
    *,
    median: bool = False,
    percentiles: Any = None,
    weights: Any = None,
    nan_policy: str = "propagate",
    index: Any = None,
    mask: Any = None,
) -> Delayed:
    """A delayed `cohist.label_statistics`. Unless `index` lists the labels, they take a pass."""
    given = enter([labels], weights, mask, values=values, keeps_leading=True, open_one=lazy_array)
    chunks = Chunks.of(given)
    wanted = Wanted.of(given, chunks.form, median, percentiles, nan_policy)
    listed = wanted.listed(index)
    entries = _delayed_entries(chunks, index) if listed is None else delayed(listed, pure=True)
    chunks = chunks.in_whole_rows() if wanted.rules else chunks
    steps = _Steps(wanted, chunks)
    answers = []
    for name in steps.names:
        if listed is None and name in wanted.rules:
            passes = most_passes(steps.query(name, Entries.below(_MANY_LABELS)), chunks.unbatched())
        else:
            passes = most_passes(steps.query(name, listed or Entries.below(1)), chunks)
        tasks = delayed(steps.tasks, pure=True)(name, entries)
        answers.append(each_answer(tasks, chunks, passes))
    result: Delayed = delayed(steps.result, pure=True)(entries, answers)
    return result


def _delayed_entries(chunks: Chunks, index: Any) -> Any:
    labels = chunks._replace(arrays=[chunks.arrays[0], None, chunks.arrays[-1]])
    if index is not None:
        return delayed(Entries.present, pure=True)(answer_of_all(Labels(), labels))
    extents = (answer_of_all(Range(1, is_of_labels), labels) for is_of_labels in (True, False))
    return delayed(_entries_up_to, pure=True)(*extents)


def _entries_up_to(whole: list[Extent], unmasked: list[Extent]) -> Entries:
    return entries_up_to(whole[0], lambda: unmasked[0])


class _Steps:
    """What follows once the entries are known. Dask would look inside a tuple."""

    def __init__(self, wanted: Wanted, chunks: Chunks) -> None:
        self._wanted, self._counted = wanted, chunks.counted
        self._cut_row_bytes = chunks.row_bytes if chunks.cuts_rows else math.inf
        self.names = "statistics", *wanted.rules

    def query(self, name: str, entries: Entries) -> Query[Any]:
        if name == "statistics":
            return self._wanted.statistics(entries)
        return Quantiles(self._wanted.rules[name], [entries], has_bounded_passes=True)

    def tasks(self, name: str, entries: Entries) -> Tasks | KeepingTasks:
        quantiles = len(self._wanted.rules[name].q) if name in self._wanted.rules else 0
        keeps = self._cut_row_bytes < len(entries) * quantiles * BYTES_PER_OPEN_QUANTILE
        return (KeepingTasks if keeps else Tasks)(
            self.query(name, entries), self._wanted.form, self._counted
        )

    def result(self, entries: Entries, answers: list[list[Any]]) -> LabelStatistics:
        parts = []
        for (rows, columns), *others in zip(*answers, strict=True):
            quantiles = (found for _, (found, _) in others)
            parts.append((rows, columns | dict(zip(self.names[1:], quantiles, strict=True))))
        return self._wanted.result(entries, parts)
