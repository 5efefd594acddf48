"""NumPy's histograms, counted exactly by CPU threads and GPU blocks together."""

from cohist import _core
from cohist._axis import Axis
from cohist._core import DeviceError
from cohist._engine import Engine, default_engine as _engine
from cohist._histogram import Histogram
from cohist._pinned import pinned_empty
from cohist._report import Report, Span, WorkerReport

__version__: str = _core.version

histogram = _engine.histogram
histogram2d = _engine.histogram2d
histogramdd = _engine.histogramdd
bincount = _engine.bincount

__all__ = [
    "Axis",
    "DeviceError",
    "Engine",
    "Histogram",
    "Report",
    "Span",
    "WorkerReport",
    "bincount",
    "histogram",
    "histogram2d",
    "histogramdd",
    "pinned_empty",
]
