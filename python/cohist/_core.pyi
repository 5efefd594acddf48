from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohist._records import Records

version: str

class DeviceError(RuntimeError): ...

def why_no_gpu() -> str: ...
def address_of(array: NDArray[Any], /) -> int: ...
def pinned_bytes(size: int, device: int, /) -> NDArray[np.uint8]: ...

class Axis:
    @staticmethod
    def regular(bins: int, lo: float, hi: float, type: int, /) -> Axis: ...
    @staticmethod
    def of_extent(bins: int, lo: float, hi: float, type: int, /) -> Axis: ...
    @staticmethod
    def integer(bins: int, lo: int, hi: int, /) -> Axis: ...
    @staticmethod
    def variable(edges: list[float] | NDArray[np.float64], /) -> Axis: ...
    @staticmethod
    def sorted(edges: list[float] | NDArray[np.float64], /) -> Axis: ...
    @property
    def bins(self) -> int: ...
    @property
    def includes_upper_edge(self) -> bool: ...
    def edge(self, index: int, /) -> float: ...
    def copy_edges(self, edges: NDArray[np.float64], /) -> bool: ...
    def equals(self, other: Axis, /) -> bool: ...

class Tensor:
    def __init__(self, capsule: object, /) -> None: ...
    def describe(self) -> tuple[int, tuple[int, int, int], list[int], list[int]]: ...

class Options:
    def __init__(
        self,
        alpha: float | None,
        threads: int | None,
        devices: Sequence[int] | None,
        worklist: int | None,
        blocks: int | None,
        block_threads: int | None,
        chunk_bytes: int | None,
        policy: str | None,
        kernel: int | None,
        partition: int,
        trace: bool,
    ) -> None: ...

class Report:
    @property
    def note(self) -> str: ...
    def describe(self) -> tuple[float, int, int, list[Any], list[Any], float]: ...

class Engine:
    def fill(
        self,
        axes: Sequence[Axis],
        weights: int,
        batch: Sequence[int],
        records: Records,
        options: Options,
        is_main_thread: bool,
        /,
    ) -> tuple[NDArray[np.uint64], Report]: ...
    def extents(
        self, records: Records, options: Options, is_main_thread: bool, /
    ) -> list[tuple[float, float]]: ...
