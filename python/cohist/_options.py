"""Who counts: the command line's choices, checked and handed to the compiled module."""

import functools
import operator
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from cohist import _core
from cohist._report import WORKLISTS, Worklist

Alpha = float | Literal["auto", "dynamic"]

# In the order of the C++ enumerations.
Kernel = Literal["tuned", "global", "block", "warp"]
Partition = Literal["input", "output"]

_NAMED_ALPHAS = {"auto": None, "dynamic": -1.0}


class Options(NamedTuple):
    alpha: Alpha = "auto"
    threads: int | None = None
    devices: tuple[int, ...] | None = None
    worklist: Worklist | None = None
    blocks: int | None = None
    block_threads: int | None = None
    chunk_bytes: int | None = None
    policy: str | None = None
    kernel: Kernel | None = None
    partition: Partition = "input"
    trace: bool = False


USUAL_OPTIONS = Options()


@functools.lru_cache(maxsize=64)
def compiled(options: Options) -> _core.Options:
    alpha = options.alpha
    if isinstance(alpha, str) and alpha not in _NAMED_ALPHAS:
        raise ValueError(f"alpha must be a number, 'auto' or 'dynamic', not {alpha!r}")
    return _core.Options(
        _NAMED_ALPHAS[alpha] if isinstance(alpha, str) else float(alpha),
        options.threads and _count("threads", options.threads),
        options.devices and [_count("a device", device) for device in options.devices],
        None if options.worklist is None else _choice("worklist", options.worklist, WORKLISTS),
        options.blocks and _count("blocks", options.blocks),
        options.block_threads and _count("block_threads", options.block_threads),
        options.chunk_bytes and _count("chunk_bytes", options.chunk_bytes),
        options.policy,
        None if options.kernel is None else _choice("kernel", options.kernel, get_args(Kernel)),
        _choice("partition", options.partition, get_args(Partition)),
        options.trace,
    )


def _count(name: str, value: int) -> int:
    """The engine knows each one's own limit, and all are lower."""
    if not 0 <= operator.index(value) < 2**31:
        raise ValueError(f"{name} cannot be {value}")
    return operator.index(value)


def _choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)
