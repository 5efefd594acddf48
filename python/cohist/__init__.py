"""NumPy's histograms, counted exactly by CPU threads and GPU blocks together."""

import importlib as _importlib
import typing as _typing

from cohist import _core, _engine
from cohist._axis import Axis
from cohist._core import DeviceError
from cohist._engine import Engine
from cohist._histogram import Histogram
from cohist._pinned import pinned_empty
from cohist._report import Report, Span, WorkerReport

__version__: str = _core.version

histogram = _engine.default_engine.histogram
histogram2d = _engine.default_engine.histogram2d
histogramdd = _engine.default_engine.histogramdd
bincount = _engine.default_engine.bincount
quantile = _engine.default_engine.quantile
percentile = _engine.default_engine.percentile
median = _engine.default_engine.median
nanquantile = _engine.default_engine.nanquantile
nanpercentile = _engine.default_engine.nanpercentile
nanmedian = _engine.default_engine.nanmedian
binned_statistic = _engine.default_engine.binned_statistic
binned_statistic_2d = _engine.default_engine.binned_statistic_2d
binned_statistic_dd = _engine.default_engine.binned_statistic_dd
label_statistics = _engine.default_engine.label_statistics

__all__ = [
    "Axis",
    "DeviceError",
    "Engine",
    "Histogram",
    "Report",
    "Span",
    "WorkerReport",
    "bincount",
    "binned_statistic",
    "binned_statistic_2d",
    "binned_statistic_dd",
    "histogram",
    "histogram2d",
    "histogramdd",
    "label_statistics",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "pinned_empty",
    "quantile",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "dask":
            raise AttributeError(f"module 'cohist' has no attribute {name!r}")
        return _importlib.import_module("cohist.dask")  # on first use, since Dask is optional
