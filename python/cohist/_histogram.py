import math
import operator
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cohist import _core, _display, _uhi
from cohist._axis import Axis, Traits
from cohist._binning import Binning, request_1d, requests_dd
from cohist._engine import Engine, default_engine
from cohist._input import Arguments, enter
from cohist._locks import Lock
from cohist._queries import Counts
from cohist._records import AxisLike, Records, split_dimensions
from cohist._runner import Runner
from cohist._saved import Saved
from cohist._sums import Sums, Weights, check_size, weights_of
from cohist._units import as_parts_of
from cohist._views import type_of

_PICKLE_FORMAT = 2
_NO_SUMS = Sums(np.empty(0), Weights.NONE, ())


class RowAxis(Sequence[int | str]):
    """One dimension of a batch, for plotting."""

    traits = Traits(discrete=True)

    def __init__(self, rows: Sequence[int] | Sequence[str]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __iter__(self) -> Iterator[int | str]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RowAxis) and list(self) == list(other)


class _State(NamedTuple):
    """The compiled histogram, which holds the counts, and what Saved keeps beside those."""

    compiled: _core.Histogram
    axes: tuple[Axis, ...]
    weights: Weights
    batch: tuple[int, ...]
    notes: Saved  # without its sums
    units: dict[int | str, str]  # from those, as `enter` takes them

    @staticmethod
    def of(saved: Saved) -> "_State":
        sums = saved.sums
        notes = saved._replace(sums=_NO_SUMS)
        return _State(
            saved.compiled(), saved.axes, sums.weights, sums.batch, notes, _units_in(notes)
        )

    def snapshot(self) -> Saved:
        """Later fills leave it as it is. It copies nothing."""
        bins = tuple([axis._compiled.bins for axis in self.axes])
        sums = Sums.of_words(self.compiled.words(), self.weights, self.batch, bins)
        return self.notes._replace(sums=sums)


def _units_in(saved: Saved) -> dict[int | str, str]:
    units: dict[int | str, str] = {at: axis._notes.unit for at, axis in enumerate(saved.axes)}
    return {key: name for key, name in (units | {"weights": saved.unit}).items() if name}


class Histogram:
    """Counts or sums that grow with each `fill`. It can be added, pickled, saved and plotted.

    Args:
        bins: a number, a list of edges or an `Axis`; for several axes, a list of those.
            Or alone, a histogram of hist or boost-histogram, which is copied.
        range: the two ends, for a number of bins; for several axes, a list of such pairs.
        dtype: the samples' type, where the edges should be those that NumPy gives it.
        batch: the shape of an array of histograms, such as one for each frame.
    """

    __module__ = "cohist"
    kind = "COUNT"
    _is_row = False

    def __init__(
        self,
        bins: Any,
        range: Any = None,
        *,
        dtype: DTypeLike = float,
        batch: int | Sequence[int] = (),
    ) -> None:
        if hasattr(bins, "_to_uhi_"):
            if range is not None or batch != ():
                raise ValueError("a histogram that is copied has its own range and batch")
            saved = bins._saved if isinstance(bins, Histogram) else _uhi.of_other_library(bins)
            self._take(saved)
            return
        binnings = _binnings_of(bins, range, type_of(np.dtype(dtype)))
        axes = tuple(map(_axis_of, binnings))
        shape = tuple(map(operator.index, batch if isinstance(batch, Sequence) else [batch]))
        check_size(shape, tuple(map(len, axes)))
        compiled = _core.Histogram([axis._compiled for axis in axes], Weights.NONE, shape)
        notes = Saved(axes, _NO_SUMS)
        self._state = _State(compiled, axes, Weights.NONE, shape, notes, _units_in(notes))
        self._lock = Lock()

    @classmethod
    def _of(cls, saved: Saved) -> Self:
        histogram = object.__new__(cls)
        histogram._take(saved)
        return histogram

    def _take(self, saved: Saved) -> None:
        self._state, self._lock = _State.of(saved), Lock()

    @property
    def _saved(self) -> Saved:
        with self._lock.inner:
            return self._state.snapshot()

    def fill(
        self,
        *columns: Any,
        weights: Any = None,
        mask: Any = None,
        axis: AxisLike = None,
        engine: Engine | None = None,
    ) -> Self:
        """Adds samples, given as an array for each axis. Nothing is added if this raises.

        `weights`, `mask` and `axis` are those of `cohist.histogram`. Without `axis`, the shape of
        the samples begins with that of the batch.
        """
        axes = self._state.axes
        if self._is_row:
            raise TypeError(
                "a row is a copy, so its batch would not get these samples; fill the batch, or make"
                " a histogram of the row with cohist.Histogram(row)"
            )
        given = self._enter(columns, weights, mask, axis)
        records = given.read()
        runner = (engine or default_engine)._runner()
        are_integers = records.columns[0].dtype.kind != "f"
        with self._lock.inner:
            state = self._state
            brings_unit = given.units and _unit_names(given).keys() - state.units.keys()
            if (
                isinstance(records, Records)
                and not brings_unit
                and weights_of(records.form[1]) is state.weights
            ):
                _fill_or_restore(runner, state.compiled, records)
                if state.notes.are_integers and not are_integers:
                    self._state = state._replace(notes=state.notes._replace(are_integers=False))
                return self
        # Another kind of weights changes the type of the sums, and a later block may fail.
        sums = runner.answer(Counts(axes, keeps_squares=True), records)
        return self._add(self._described(given, are_integers)._replace(sums=sums))

    def _described(self, given: Arguments, are_integers: bool) -> Saved:
        """All that a histogram of just these samples has, but its sums."""
        state, units = self._state, _unit_names(given)
        axes = tuple(own._noting(unit=units.get(at, "")) for at, own in enumerate(state.axes))
        return Saved(
            axes, _NO_SUMS, state.notes.names, None, are_integers, unit=units.get("weights", "")
        )

    def _enter(
        self, columns: Sequence[Any], weights: Any, mask: Any, axis: AxisLike, **options: Any
    ) -> Arguments:
        """An axis has the unit of its edges, or else of the first samples that had one."""
        axes, batch = self._state.axes, self.batch
        if len(columns) != len(axes):
            raise ValueError(f"there are {len(axes)} axes, but {len(columns)} arrays")
        for own in axes:
            if not own._notes.can_be_filled:
                raise ValueError(
                    "an axis is circular or grows in hist, and cannot do that here; fill it there"
                )
        counted = slice(len(batch), None) if axis is None and batch else axis
        given = enter(columns, weights, mask, counted, units=self._state.units, **options)
        if counted is not None or batch:
            rows = tuple(
                given.shape[at] for at in split_dimensions(given.axis, len(given.shape))[0]
            )
            if rows != batch:
                raise ValueError(f"the samples make a batch of {rows}, not {batch}")
        return given

    def _add(self, other: Saved) -> Self:
        with self._lock.inner:
            self._state.compiled.check_is_idle()
            self._state = _State.of(self._state.snapshot().plus(other))
        return self

    def __iadd__(self, other: "Histogram") -> Self:
        is_in_place = isinstance(other, Histogram) and not self._is_row
        return self._add(other._saved) if is_in_place else NotImplemented

    def __add__(self, other: "Histogram") -> Self:
        if not isinstance(other, Histogram):
            return NotImplemented
        return self._of(self._saved.plus(other._saved))

    def __radd__(self, other: int) -> Self:
        """For `sum`, which starts at 0."""
        return self._of(self._saved) if isinstance(other, int) and other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Histogram):
            return NotImplemented
        own, others = self._saved, other._saved
        return (own.axes, own.sums.weights, _units_in(own)) == (
            others.axes,
            others.sums.weights,
            _units_in(others),
        ) and np.array_equal(own.sums.slots, others.sums.slots, equal_nan=True)

    def __getitem__(self, row: int | str) -> Self:
        """A copy of one of a batch, by its number or by the name of a saved image's channel."""
        copy = self._of(self._saved.row(row))
        copy._is_row = True
        return copy

    def __repr__(self) -> str:
        return _display.describe(self._saved)

    def _repr_html_(self) -> str:
        return _display.draw(self._saved)

    def _to_uhi_(self) -> dict[str, Any]:
        return _uhi.in_memory(self._saved)

    def _to_boost_histogram_(self) -> Any:
        """The name that hist and boost-histogram look for."""
        import boost_histogram

        return boost_histogram.Histogram(self._to_uhi_())

    @property
    def batch(self) -> tuple[int, ...]:
        return self._state.batch

    @property
    def axes(self) -> tuple[Any, ...]:
        """A sequence of numbers or names for each dimension of the batch, and then each `Axis`."""
        names = self._saved.names
        rows = [names] if names and self.batch else [range(size) for size in self.batch]
        axes = self._state.axes
        return (*map(RowAxis, rows), *(axis._noting(len(axes) == 1) for axis in axes))

    def values(self, flow: bool = False) -> NDArray[Any]:
        """The counts, or the sums of the weights. Like all its arrays, this is read-only.

        With `flow`, a single axis has the underflow before its bins and the overflow after them.
        Several axes have no such bins, since they share one `underflow` and one `overflow`.
        """
        return self._plane(self._saved.sums, 0, flow)

    def variances(self, flow: bool = False) -> NDArray[Any] | None:
        """The counts, or the sums of the squared weights. Integer weights keep none."""
        sums = self._saved.sums
        if sums.weights not in (Weights.NONE, Weights.REAL):
            return None
        return self._plane(sums, sums.weights.planes - 1, flow)

    def _plane(self, sums: Sums, plane: int, flow: bool) -> NDArray[Any]:
        has_flow = flow and len(sums.bins) == 1
        return self._shown(sums.with_flow(plane) if has_flow else sums.inside(plane))

    def counts(self) -> NDArray[Any] | None:
        """The counts, or for float weights the effective counts: `values()**2 / variances()`."""
        values, variances = self.values(), self.variances()
        if variances is None or values.dtype.kind != "f":
            return variances
        return self._shown(
            np.divide(values**2, variances, out=np.zeros(values.shape), where=variances != 0)
        )

    @property
    def underflow(self) -> Any:
        """What was below some axis, and NaN on none: a number, or for a batch an array."""
        return self._tally("underflow")

    @property
    def overflow(self) -> Any:
        """What was above some axis, and neither NaN nor below on any."""
        return self._tally("overflow")

    @property
    def nan(self) -> Any:
        """What was NaN on some axis."""
        return self._tally("nan")

    def _tally(self, name: str) -> Any:
        return self._shown(self._saved.sums.tally(name))[()]

    def _shown(self, values: NDArray[Any]) -> NDArray[Any]:
        is_count = values.dtype == np.uint64 and self._saved.sums.weights is Weights.NONE
        shown = values.view(np.int64 if is_count and not np.any(values >> 63) else values.dtype)
        shown.flags.writeable = False
        return shown

    def quantile_bounds(self, q: ArrayLike) -> tuple[Any, Any]:
        """The two edges between which a quantile lies, without the NaNs.

        A bound is infinite if the quantile is outside the bins, and NaN if there are no samples.
        Each has the shape of `q`, followed by that of the batch.
        """
        fractions, rows = np.asarray(as_parts_of(1, q), float), math.prod(self.batch)
        with self._lock.inner:
            bounds = self._state.compiled.quantile_bounds
            pairs = [bounds(one, row) for one in fractions.ravel().tolist() for row in range(rows)]
        are_doubles = all(type(edge) is float for pair in pairs for edge in pair)
        found = np.array(pairs, float if are_doubles else object)
        low, high = np.moveaxis(found.reshape(*fractions.shape, *self.batch, 2), -1, 0)
        return low, high

    def to_numpy(self) -> tuple[NDArray[Any], ...]:
        """A copy of the values, and each axis's edges."""
        return self.values().copy(), *(axis.edges for axis in self._saved.axes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes UHI's JSON format, which the command line reads. The file appears whole."""
        _uhi.save(self._saved, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads what `save`, the command line or another UHI writer wrote."""
        return cls._of(_uhi.load(path))

    def __getstate__(self) -> dict[str, Any]:
        saved = self._saved
        plain = {"weights": saved.sums.weights.name, "slots": saved.sums.slots}
        return {"format": _PICKLE_FORMAT, **saved._asdict(), "sums": plain}

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields = dict(state)
        if fields.pop("format") > _PICKLE_FORMAT:
            raise ValueError("a later cohist pickled this histogram; use that one")
        plain, bins = fields["sums"], tuple(map(len, fields["axes"]))
        fields["sums"] = Sums(plain["slots"], Weights[plain["weights"]], bins)
        self._take(Saved(**fields))


def _unit_names(given: Arguments) -> dict[int | str, str]:
    names = {key: str(unit.name) for key, unit in given.units.items() if unit.name is not None}
    return {key: name for key, name in names.items() if name}


def _fill_or_restore(runner: Runner, compiled: _core.Histogram, records: Records) -> None:
    """The engine changes nothing if it fails. But Ctrl-C at the last moment, or a warning that is
    an error, raises after it has added. So the counts are saved first, unless there are so many
    that this would take longer than the fill."""
    is_cheap = compiled.size <= max(records.size // 8, 4096)
    before = np.frombuffer(compiled.words(), np.uint64).copy() if is_cheap else None
    try:
        runner.call(_core.Engine.fill, records, compiled, records)
    except BaseException:
        if before is not None:
            compiled.assign(before)
        raise


def _axis_of(binning: Binning) -> Axis:
    axis = binning.axis if binning.given_edges is None else Axis.variable(binning.given_edges)
    return axis if binning.unit is None else axis._noting(unit=str(binning.unit))


def _binnings_of(bins: Any, limits: Any, sample_type: int) -> list[Binning]:
    def is_list(value: Any) -> bool:
        return isinstance(value, list | tuple) or np.ndim(value) > 0

    several_bins = isinstance(bins, list | tuple) and any(
        isinstance(one, Axis) or is_list(one) for one in bins
    )
    several_ranges = limits is not None and any(one is None or is_list(one) for one in limits)
    if several_bins or several_ranges:
        rank = len(bins if several_bins else limits)
        requests = requests_dd(bins, limits, [sample_type] * rank, [None] * rank)
    else:
        requests = [request_1d(bins, limits, sample_type, None)]
    binnings = [request.binning for request in requests if request.binning is not None]
    if len(binnings) < len(requests):
        raise ValueError("a number of bins needs a range, since there are no samples yet")
    return binnings
