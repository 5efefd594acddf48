"""What can be asked of an input. A query here only describes a compiled one, so it can be pickled.
Where there are values, the last column has them, and the first ones go with the axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis
from cohist._records import Form
from cohist._sums import Sums, Weights, weights_of
from cohist._views import VALUE_TYPES

Extent = tuple[float, float]  # with no finite sample, the first exceeds the second
Result = TypeVar("Result", covariant=True)

# In the order of the C++ enumeration.
STATISTICS = "count", "sum", "mean", "std", "min", "max"


class Query(Protocol[Result]):
    def start(self, form: Form) -> _core.Query: ...
    def finish(self, compiled: _core.Query, form: Form) -> Result: ...


class Bins(Protocol):
    """An Axis, or one of labels."""

    @property
    def _compiled(self) -> _core.Axis: ...
    def __len__(self) -> int: ...


class Labels:
    """Those that occur in the first column, in order."""

    def start(self, form: Form) -> _core.Query:
        return _core.Query.labels(form)

    def finish(self, compiled: _core.Query, form: Form) -> NDArray[Any]:
        dtype = VALUE_TYPES[form[0][0]]
        labels = (
            np.frombuffer(compiled.finish(), np.uint64)
            .view(f"{dtype.kind}8")
            .astype(dtype, copy=False)
        )
        labels.sort()
        return labels


class Range(NamedTuple):
    """The extent of each of the first columns."""

    columns: int
    is_of_labels: bool = False  # which keep their places if a mask or a missing value hides them

    def start(self, form: Form) -> _core.Query:
        return _core.Query.range(form, self.columns, None, self.is_of_labels)

    def finish(self, compiled: _core.Query, form: Form) -> list[Extent]:
        extents: list[Extent] = compiled.finish()
        return extents


@dataclass(slots=True)
class Counts:
    axes: Sequence[Axis]
    keeps_squares: bool = False
    gives_reals: bool = False  # in place of counts

    def start(self, form: Form, range: _core.Query | None = None) -> _core.Query:
        edges = [axis._compiled for axis in self.axes]
        return _core.Query.counts(
            form, edges, weights_of(form[1]), self.keeps_squares, range, self.gives_reals
        )

    def finish(self, compiled: _core.Query, form: Form) -> Sums:
        bins = tuple([axis._compiled.bins for axis in self.axes])
        weights = Weights.REAL if self.gives_reals and form[1] is None else weights_of(form[1])
        return Sums.of_words(compiled.finish(), weights, form[2], bins, self.keeps_squares)


class Statistics(NamedTuple):
    """Its result has an array of the shape (*batch, *bins) for each name. NaN sorts last, so it
    leaves only `count` and `min`. Sums of integers are integers, if all fit 64 bits. The name
    "extent" gives that of the first bin, exactly. With weights, all names must be wanted, and it
    has "weight" too."""

    axes: Sequence[Bins]
    wanted: Sequence[str]
    skips_nan: bool = False

    def start(self, form: Form) -> _core.Query:
        edges = [axis._compiled for axis in self.axes]
        numbers = [STATISTICS.index(name) for name in self.wanted if name != "extent"]
        return _core.Query.statistics(form, edges, numbers, self.skips_nan)

    def finish(self, compiled: _core.Query, form: Form) -> dict[str, Any]:
        shape = (*form[2], *map(len, self.axes))
        found: dict[str, Any] = {"extent": compiled.first_extent} if "extent" in self.wanted else {}
        names = [name for name in self.wanted if name != "extent"] + ["weight"] * (
            form[1] is not None
        )
        for name, (sample_type, memory) in zip(names, compiled.finish(), strict=True):
            found[name] = np.ndarray(shape, VALUE_TYPES[sample_type], memory)
        return found
