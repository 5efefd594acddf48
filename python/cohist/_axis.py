import operator
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cohist import _core
from cohist._sums import MAX_BINS
from cohist._units import unit_of
from cohist._views import TYPE_NAMES, VALUE_TYPES, to_numpy, type_of

F64 = TYPE_NAMES.index("f8")
I64 = TYPE_NAMES.index("i8")


class Traits(NamedTuple):
    circular: bool = False
    discrete: bool = False

    # As in boost-histogram: whether `Histogram.values(flow=True)` has these bins on the axis.
    @property
    def underflow(self) -> bool:
        return isinstance(self, _TraitsWithFlow)

    @property
    def overflow(self) -> bool:
        return self.underflow


class _TraitsWithFlow(Traits):
    __slots__ = ()


class AxisNotes(NamedTuple):
    label: str = ""
    name: str = ""  # as hist has it
    can_be_filled: bool = True
    unit: str = ""  # as its library prints it


_NO_NOTES = AxisNotes()


class Axis:
    """The edges of some bins. A sample x is in bin i when `edges[i] <= x < edges[i + 1]`.

    Make one with `regular`, `integer`, `log`, `variable` or `floating`. It cannot be changed.
    """

    __module__ = "cohist"
    __slots__ = ("_compiled", "_dtype", "_notes", "_has_flow")
    _compiled: _core.Axis
    _dtype: np.dtype[Any]
    _notes: AxisNotes
    _has_flow: bool

    def __init__(self) -> None:
        raise TypeError("make an Axis with Axis.regular, .integer, .log, .variable or .floating")

    @classmethod
    def regular(
        cls, bins: int, lo: float, hi: float, *, dtype: DTypeLike = float, label: str = ""
    ) -> Self:
        """The edges that `numpy.histogram` gives samples of `dtype` for `range=(lo, hi)`."""
        _refuse_units(lo, hi)
        code = type_of(np.dtype(dtype))
        compiled = _core.Axis.regular(checked_bins(bins), lo, hi, code)
        return cls._of(compiled, VALUE_TYPES[code], label)

    @classmethod
    def integer(cls, bins: int, lo: int, hi: int, *, label: str = "") -> Self:
        """Puts an integer x with `lo <= x < hi` in bin `(x - lo) * bins // (hi - lo)`."""
        _refuse_units(lo, hi)
        ends = operator.index(lo), operator.index(hi)
        if max(ends) > 2**64:
            raise ValueError(f"an integer axis ends at 2**64 or before, not at {max(ends)}")
        return cls._of(_core.Axis.integer(checked_bins(bins), *ends), VALUE_TYPES[I64], label)

    @classmethod
    def log(cls, bins: int, lo: float, hi: float, *, label: str = "") -> Self:
        """Edges with a constant ratio, from a positive `lo`. Powers of ten among them are exact."""
        _refuse_units(lo, hi)
        return cls._of(_core.Axis.log(checked_bins(bins), lo, hi), VALUE_TYPES[F64], label)

    @classmethod
    def variable(cls, edges: ArrayLike, *, label: str = "") -> Self:
        """Strictly increasing edges. The last bin includes its upper edge."""
        _refuse_units(edges)
        given = to_numpy(edges)
        return cls._of(_core.Axis.variable(exact_numbers(given)), given.dtype, label)

    @classmethod
    def floating(cls, bits: int = 7, *, dtype: DTypeLike = float, label: str = "") -> Self:
        """Needs no range. It has `2**bits` bins for each power of two, and so a bin for every
        finite value of `dtype`. A narrower `dtype` makes a smaller histogram."""
        if not 0 <= operator.index(bits) <= 52:
            raise ValueError(f"a floating axis cannot have {bits} bits")
        compiled = _core.Axis.floating(bits, type_of(np.dtype(dtype)))
        return cls._of(compiled, VALUE_TYPES[F64], label)

    @classmethod
    def _of(cls, compiled: _core.Axis, dtype: np.dtype[Any], label: str = "") -> Self:
        """The edges are given in `dtype` where NumPy would do that, and it holds them."""
        axis = object.__new__(cls)
        axis._compiled, axis._dtype = compiled, dtype
        axis._notes = AxisNotes(label) if label else _NO_NOTES
        axis._has_flow = False
        return axis

    def _noting(self, has_flow: bool = False, **notes: Any) -> Self:
        axis = self._of(self._compiled, self._dtype)
        axis._notes, axis._has_flow = self._notes._replace(**notes), has_flow
        return axis

    @property
    def traits(self) -> Traits:
        return _TraitsWithFlow() if self._has_flow else Traits()

    @property
    def label(self) -> str:
        """For a plot."""
        return self._notes.label

    @property
    def name(self) -> str:
        """That of the axis of hist that it was copied from, if any."""
        return self._notes.name

    @property
    def includes_upper_edge(self) -> bool:
        """Whether the last bin does, as it does except on an integer axis."""
        return self._compiled.includes_upper_edge

    @property
    def edges(self) -> NDArray[Any]:
        """A new array of floats, or of integers if they are beyond 2**53."""
        compiled, dtype = self._compiled, self._dtype
        count = compiled.bins + 1
        if dtype.kind == "f" and dtype.itemsize < 8:
            floats = np.empty(count, np.float32)
            if compiled.copy_narrow_edges(floats):
                return floats if dtype.itemsize == 4 else _as_halves_or_doubles(floats)
        elif (
            dtype.kind != "f" and dtype.itemsize == 8 and (whole := self._large_edges()) is not None
        ):
            return whole
        doubles = np.empty(count)
        compiled.copy_edges(doubles)
        return doubles

    @property
    def centers(self) -> NDArray[np.float64]:
        """Halfway between each bin's edges."""
        halves = self.edges.astype(float) / 2
        return np.asarray(halves[:-1] + halves[1:])

    def _large_edges(self) -> NDArray[Any] | None:
        lo, hi = self._compiled.edge(0), self._compiled.edge(len(self))
        if not 2**53 < max(-lo, hi) <= 2**64:
            return None
        choices = (one for one in (self._dtype, np.dtype("i8"), np.dtype("u8")) if one.kind != "O")
        fitting = (one for one in choices if np.iinfo(one).min <= lo and hi <= np.iinfo(one).max)
        dtype = next(fitting, np.dtype(object))
        if dtype.kind != "O" and dtype.isnative:
            edges = np.empty(len(self) + 1, dtype)
            if self._compiled.copy_whole_edges(edges):
                return edges
        exact = self._compiled.exact_edges()
        return None if any(edge % 1 for edge in exact) else np.array(list(map(int, exact)), dtype)

    def __len__(self) -> int:
        return self._compiled.bins

    def __getitem__(self, index: int) -> tuple[float, float]:
        """A bin's lower and upper edge."""
        index = range(len(self))[operator.index(index)]
        return self._compiled.edge(index), self._compiled.edge(index + 1)

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        """Labels do not matter."""
        return isinstance(other, Axis) and self._compiled.equals(other._compiled)

    def __hash__(self) -> int:
        return hash((len(self), self[0], self[-1]))

    def __repr__(self) -> str:
        return f"<Axis of {len(self)} bins from {self[0][0]} to {self[-1][1]}>"

    @classmethod
    def _of_saved(cls, compiled: _core.Axis, notes: AxisNotes) -> Self:
        rule, edges = _core.rule_of(compiled)
        are_doubles = "integer" not in rule and all(type(edge) is float for edge in edges)
        axis = cls._of(compiled, VALUE_TYPES[F64 if are_doubles else I64])
        axis._notes = notes
        return axis

    def __getstate__(self) -> dict[str, Any]:
        rule, edges = _core.rule_of(self._compiled)
        fields = {"rule": rule, "bins": len(self), "edges": edges, "dtype": self._dtype.str}
        return fields | self._notes._asdict()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._compiled = _core.axis_of_rule(state["rule"], state["edges"], state["bins"])
        self._dtype = np.dtype(state["dtype"])
        self._notes = AxisNotes(**{key: state[key] for key in AxisNotes._fields if key in state})
        self._has_flow = False


def _refuse_units(*numbers: Any) -> None:
    if unit_of(numbers) is not None:
        raise TypeError("an Axis keeps no unit; give the edges themselves as bins, or give a range")


def _as_halves_or_doubles(floats: NDArray[np.float32]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        halves = floats.astype(np.float16)
    return halves if np.array_equal(halves, floats) else floats.astype(float)


def checked_bins(bins: Any) -> int:
    try:
        count = operator.index(bins)
    except TypeError:
        raise TypeError(f"a number of bins must be an integer, not {bins!r}") from None
    if not 1 <= count <= MAX_BINS:
        raise ValueError(f"the number of bins must be from 1 to {MAX_BINS} (2^27), not {count}")
    return count


def exact_numbers(edges: NDArray[Any]) -> list[float] | NDArray[np.float64]:
    if edges.ndim != 1:
        raise ValueError(f"edges must have one dimension, not the shape {edges.shape}")
    if edges.dtype.kind in "iu" and edges.size and max(-int(edges.min()), edges.max()) > 2**53:
        return list(edges.tolist())
    if edges.dtype.kind == "O":
        return list(edges)
    type_of(edges.dtype)
    return np.ascontiguousarray(edges, np.float64)
