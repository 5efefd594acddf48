from dataclasses import dataclass
from typing import Literal, get_args

from cohist import _core

# In the order of the C++ enumerations.
Worklist = Literal["shared", "host"]
Processor = Literal["cpu", "gpu"]
Memory = Literal["pageable", "pinned", "device"]
Activity = Literal["prepare", "claim", "wait", "count", "copy", "merge"]

WORKLISTS: tuple[Worklist, ...] = get_args(Worklist)
_PROCESSORS: tuple[Processor, ...] = get_args(Processor)
_MEMORIES: tuple[Memory, ...] = get_args(Memory)
_ACTIVITIES: tuple[Activity, ...] = get_args(Activity)


@dataclass(frozen=True)
class WorkerReport:
    """What one CPU thread or one GPU did. `index` is the thread's number or the CUDA ordinal."""

    kind: Processor
    index: int
    samples: int
    claims: int
    chunks: int
    bytes: int
    busy_seconds: float
    waiting_seconds: float
    finish_seconds: float


@dataclass(frozen=True)
class Span:
    """A stretch of a trace. Times are seconds since the fill began."""

    activity: Activity
    start: float
    end: float
    samples: int


@dataclass(frozen=True)
class Report:
    """How one fill went.

    `note` says why a requested split ran without the GPU, the CPU or the shared worklist, or that
    "auto" has given up a GPU that failed. `trace` has the spans of each thread, GPU and GPU block,
    if the engine was made with `trace=True`.
    `gpu_start_seconds` is the wait for a GPU that the engine had not used before, which all other
    times leave out.
    """

    seconds: float
    worklist: Worklist
    memory: Memory
    workers: tuple[WorkerReport, ...]
    note: str
    trace: dict[str, tuple[Span, ...]]
    gpu_start_seconds: float = 0.0

    def samples(self, kind: Processor) -> int:
        """What all the CPU threads, or all the GPUs, read."""
        return sum(worker.samples for worker in self.workers if worker.kind == kind)


def report_of(compiled: _core.Report) -> Report:
    seconds, worklist, memory, workers, lanes, gpu_start_seconds = compiled.describe()
    return Report(
        seconds,
        WORKLISTS[worklist],
        _MEMORIES[memory],
        tuple(WorkerReport(_PROCESSORS[kind], *rest) for kind, *rest in workers),
        compiled.note,
        {
            name: tuple(Span(_ACTIVITIES[activity], *rest) for activity, *rest in spans)
            for name, spans in lanes
        },
        gpu_start_seconds,
    )
