"""Which labels get an entry in a result, and the axis that they are counted on."""

import functools
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist import _core
from cohist._queries import Extent
from cohist._sums import MAX_BINS
from cohist._views import to_numpy

_REMEDY = 'index="present" takes any integers'


class Entries:
    """`label` has that of each entry. `places` has its bin, or -1 if it cannot occur."""

    def __init__(
        self,
        label: NDArray[Any],
        binned: range | NDArray[Any],
        places: Any,
        are_listed: bool = False,
    ) -> None:
        self.label, self._binned, self._places, self.are_listed = label, binned, places, are_listed

    @staticmethod
    def below(length: int) -> "Entries":
        return Entries(np.arange(length), range(max(length, 1)), slice(length))

    @staticmethod
    def up_to(extent: Extent) -> "Entries":
        least, greatest = extent
        if least < 0:
            raise ValueError(
                f"labels can have no negative values, and there is {int(least)}; {_REMEDY}"
            )
        if greatest >= MAX_BINS:
            raise ValueError(f"labels must be below 2^27, and there is {int(greatest)}; {_REMEDY}")
        return Entries.below(int(greatest) + 1 if least <= greatest else 0)

    @staticmethod
    def present(labels: NDArray[Any]) -> "Entries":
        """They are distinct and in order. Those that lie close together need no hash table."""
        if len(labels) == 0:
            return Entries(labels, range(1), slice(0))
        span = range(int(labels[0]), int(labels[-1]) + 1)
        if span.stop - span.start == len(labels):
            return Entries(labels, span, slice(None))
        if span.stop - span.start <= min(1.25 * len(labels), MAX_BINS):
            return Entries(labels, span, labels.astype(np.intp) - labels[:1].astype(np.intp))
        return Entries(labels, labels, slice(None))

    @staticmethod
    def listed(index: Any, dtype: np.dtype[Any]) -> "Entries":
        """`dtype` is that of the labels, and `index` may have integers beyond it."""
        label = _integers(index)
        limits = np.iinfo(dtype)
        can_occur = (label >= limits.min) & (label <= limits.max)
        distinct, order = np.unique(label[can_occur].astype(dtype), return_inverse=True)
        own = Entries.present(distinct)
        places = np.full(label.shape, -1)
        places[can_occur] = order if isinstance(own._places, slice) else own._places[order]
        return Entries(label, own._binned, places, are_listed=True)

    def __len__(self) -> int:
        """The number of bins."""
        return len(self._binned)

    def __reduce__(self) -> tuple[Any, ...]:
        return Entries, (self.label, self._binned, self._places, self.are_listed)

    @functools.cached_property
    def _compiled(self) -> _core.Axis:
        binned = self._binned
        if isinstance(binned, range):
            return _core.Axis.integer(len(binned), binned.start, binned.stop)
        return _core.Axis.of_labels(binned.view(f"u{binned.itemsize}").astype("u8", copy=False))

    def pick(
        self, by_bin: dict[str, NDArray[Any]], sums: Container[str]
    ) -> dict[str, NDArray[Any]]:
        """The last dimension of each column becomes that of the entries. One that cannot occur
        has 0 in `sums`, and NaN in the others."""
        picked = {name: column[..., self._places] for name, column in by_bin.items()}
        if isinstance(self._places, slice):
            return picked
        return {
            name: np.where(self._places < 0, own.dtype.type(0 if name in sums else np.nan), own)[()]
            for name, own in picked.items()
        }


def _integers(index: Any) -> NDArray[Any]:
    label = np.array(index if isinstance(index, list | tuple | range | int) else to_numpy(index))
    if label.size == 0:
        return label.astype(np.intp)
    if label.dtype.kind == "f" and isinstance(index, list | tuple):  # as NumPy makes of 1 and 2^63
        label = np.array(index, object)
    if label.dtype.kind in "iu" or all(isinstance(one, int | np.integer) for one in label.flat):
        return label
    raise TypeError('index must be None, "present" or integers')
