"""All that a Histogram holds, and that a file keeps."""

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._axis import Axis
from cohist._sums import Sums, add_exactly


class Saved(NamedTuple):
    axes: tuple[Axis, ...]
    sums: Sums

    # These come from the command line, and go back to it.
    names: tuple[str, ...] = ()  # of an image's channels: the batch's rows, or the only row
    ignored: NDArray[Any] | None = None  # for each row
    are_integers: bool = True  # all samples so far

    # These come from hist, and go back to it.
    label: str = ""
    name: str = ""

    unit: str = ""  # of the weights
    key_columns: tuple[str, ...] = ()  # if the names are those of a table's groups

    def compiled(self) -> _core.Histogram:
        edges = [axis._compiled for axis in self.axes]
        compiled = _core.Histogram(edges, self.sums.weights, self.sums.batch)
        compiled.assign(self.sums.slots.ravel().view(np.uint64))
        return compiled

    def plus(self, other: "Saved") -> "Saved":
        if self.axes != other.axes:
            raise ValueError(f"cannot add histograms whose axes differ: {self.axes}, {other.axes}")
        batch = self.sums.batch
        if batch != other.sums.batch:
            raise ValueError(f"cannot add batches of the shapes {batch} and {other.sums.batch}")
        if batch and self.names != other.names:
            raise ValueError(f"cannot add the channels {other.names} to {self.names}")
        ignored = self.ignored if other.ignored is None else other.ignored
        if self.ignored is not None and other.ignored is not None:
            ignored = np.asarray(add_exactly(self.ignored, other.ignored))
        axes = tuple(
            own._noting(
                unit=_common_unit(own._notes.unit, added._notes.unit),
                can_be_filled=own._notes.can_be_filled and added._notes.can_be_filled,
            )
            for own, added in zip(self.axes, other.axes, strict=True)
        )
        return Saved(
            axes,
            self.sums.plus(other.sums),
            self.names if self.names == other.names else (),
            ignored,
            self.are_integers and other.are_integers,
            self.label or other.label,
            self.name or other.name,
            _common_unit(self.unit, other.unit),
            (self.key_columns or other.key_columns) if self.names == other.names else (),
        )

    def row(self, row: int | str) -> "Saved":
        if not self.sums.batch:
            raise TypeError("only a batch has rows; values() has the bins")
        if isinstance(row, str) and row not in self.names:
            raise KeyError(row)
        index = self.names.index(row) if isinstance(row, str) else operator.index(row)
        return self._replace(
            sums=self.sums._replace(slots=self.sums.slots[:, index]),
            names=(self.names[index],) if self.names else (),
            ignored=None if self.ignored is None else self.ignored[index, ...],
        )


def _common_unit(own: str, other: str) -> str:
    """Bare numbers are taken to be in the unit of the others."""
    if own and other and own != other:
        raise ValueError(f"cannot add a histogram in the unit {other} to one in {own}")
    return own or other
