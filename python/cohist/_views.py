"""Any library's array, as an address and strides that the engine can read."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohist import _core

# In the order of SampleType. NumPy has no bfloat16, so its values are given as float32.
TYPE_NAMES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "bfloat16", "f4", "f8")
BFLOAT16 = TYPE_NAMES.index("bfloat16")
VALUE_TYPES = tuple(np.dtype("f4" if name == "bfloat16" else name) for name in TYPE_NAMES)

_TYPES = {np.dtype(name): code for code, name in enumerate(TYPE_NAMES) if code != BFLOAT16}
_TYPES |= {dtype.newbyteorder(): code for dtype, code in _TYPES.items()} | {np.dtype(bool): 0}

_AS_FLOATS = "convert them first, as with .astype(float)"
_TEXT = "text", "convert it to numbers first, as pandas.to_numeric does"
_WAYS_OUT = {
    "O": ("Python objects, such as Decimals or strings", _AS_FLOATS),
    "M": (
        "dates",
        "subtract a start and divide by a unit first, such as numpy.timedelta64(1, 's')",
    ),
    "m": ("durations", "divide them by a unit first, such as numpy.timedelta64(1, 's')"),
    **dict.fromkeys("SUT", _TEXT),
}

_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 6: "u"}
_DLPACK_BFLOAT16 = (4, 16, 1)
_DLPACK_HOST = (1, 3)  # pageable, pinned
_DLPACK_CUDA = (2, 13)  # device, managed
_LEGACY_DEFAULT_STREAM = 1


def for_numpy(cause: str) -> TypeError:
    """For values that the engine cannot hold. Functions with a NumPy twin hand the call to it. The
    rest let the error through, so it is marked and has no type of its own."""
    error = TypeError(cause)
    vars(error)["is_for_numpy"] = True
    return error


def is_for_numpy(error: TypeError) -> bool:
    return "is_for_numpy" in vars(error)


@contextlib.contextmanager
def left_to_numpy(cause: TypeError, axis: object = None) -> Iterator[None]:
    """For the call of NumPy's twin, if that may take over. If it cannot work with the types either,
    its own words would not say what they are."""
    if not is_for_numpy(cause):
        raise cause
    if axis is not None:
        raise TypeError(f"{cause}; NumPy could take the call, but has no axis=") from None
    try:
        yield
    except TypeError as error:
        is_about_type = str(cause).startswith("cohist cannot count")
        raise (TypeError(f"{cause} (NumPy says: {error})") if is_about_type else error) from None


def type_of(dtype: np.dtype[Any]) -> int:
    """The SampleType's number."""
    if (code := _TYPES.get(dtype)) is not None:
        return code
    if dtype.name == "bfloat16":
        return BFLOAT16
    what, way = _WAYS_OUT.get(dtype.kind, (f"{dtype} values", _AS_FLOATS))
    raise for_numpy(f"cohist cannot count {what}; {way}")


class View(NamedTuple):
    """The first five fields are read by the compiled module."""

    address: int
    type: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    swapped: bool
    on_device: bool
    source: Any
    keeper: Any

    @property
    def itemsize(self) -> int:
        return 2 if self.type == BFLOAT16 else self.dtype.itemsize

    @property
    def is_contiguous(self) -> bool:
        step = self.itemsize
        for size, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if size > 1 and stride != step:
                return False
            step *= size
        return True

    def may_overlap(self, other: "View") -> bool:
        def ends(view: View) -> tuple[int, int]:
            reaches = [
                (size - 1) * step for size, step in zip(view.shape, view.strides, strict=True)
            ]
            first = view.address + sum(reach for reach in reaches if reach < 0)
            return first, first + sum(map(abs, reaches)) + view.itemsize

        return max(ends(self)[0], ends(other)[0]) < min(ends(self)[1], ends(other)[1])

    @property
    def dtype(self) -> np.dtype[Any]:
        return VALUE_TYPES[self.type]

    def in_numpy(self) -> NDArray[Any]:
        """Of host memory. Only bfloat16 is copied."""
        whole = self.keeper
        is_whole = type(whole) is np.ndarray and (whole.shape, whole.strides) == self[2:4]
        if is_whole and whole.dtype == self.dtype:
            return np.asarray(whole)
        stored = np.dtype("u2") if self.type == BFLOAT16 else self.dtype
        stored = stored.newbyteorder() if self.swapped else stored
        array = array_at(self.address, stored, self.shape, self.strides, self.keeper)
        return np.asarray(array.astype("u4") << 16).view("f4") if self.type == BFLOAT16 else array

    def transposed(self, order: tuple[int, ...]) -> "View":
        shape = tuple([self.shape[index] for index in order])
        return View(
            self.address, self.type, shape, tuple([self.strides[at] for at in order]), *self[4:]
        )

    def along_last(self, index: int) -> "View":
        address = self.address + index * self.strides[-1]
        return self._replace(address=address, shape=self.shape[:-1], strides=self.strides[:-1])

    def thinned(self, step: int) -> "View":
        """About every so many of the elements."""
        shape, strides = [], []
        for size, stride in zip(self.shape, self.strides, strict=True):
            own = max(min(step, size // 64), 1)
            step //= own
            shape.append(-(-size // own))
            strides.append(stride * own)
        return self._replace(shape=tuple(shape), strides=tuple(strides))

    def broadcast_to(self, shape: tuple[int, ...]) -> "View":
        added = len(shape) - len(self.shape)
        kept = (0 if own == 1 else step for own, step in zip(self.shape, self.strides, strict=True))
        return self._replace(shape=shape, strides=(0,) * added + tuple(kept))


def array_at(
    address: int, dtype: np.dtype[Any], shape: tuple[int, ...], strides: Any, keeper: Any
) -> NDArray[Any]:
    """A read-only array over host memory that `keeper` owns."""
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "data": (address, True),
        "shape": shape,
        "strides": strides,
        "typestr": dtype.str,
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, keeper=keeper))


def view_of(values: Any) -> View:
    """Copies nothing that DLPack can share."""
    if type(values) is np.ndarray:
        return _view_of_numpy(values)
    if type(values) is View:
        return values
    if (view := _view_on_default_stream(values)) is not None:
        return view
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack_device__"):
        return _view_of_numpy(np.asarray(values))
    try:
        device = values.__dlpack_device__()[0]
    except BufferError:  # such as a JAX array that is spread over several devices
        return _view_of_numpy(np.asarray(values))
    if device in _DLPACK_CUDA:
        _require_gpu(os.getpid())
        # The producer makes that stream wait for its own, and the engine's streams wait for that.
        return _view_of_tensor(values, on_device=True, stream=_LEGACY_DEFAULT_STREAM)
    if device not in _DLPACK_HOST:
        raise TypeError(f"cohist reads host and CUDA memory, not DLPack device type {device}")
    try:
        return _view_of_tensor(values, on_device=False)
    except (BufferError, TypeError):  # a type or a layout that only NumPy's protocols can express
        if not hasattr(values, "__array__"):
            raise
        return _view_of_numpy(np.asarray(values))


def view_of_out(out: Any, shape: tuple[int, ...], data: Any) -> View:
    """For the array that is to get a result of this shape."""
    is_array = isinstance(out, np.ndarray) or hasattr(out, "__dlpack__")
    if not is_array or not hasattr(out, "__setitem__") or hasattr(out, "at"):
        raise TypeError("out must be an array that can be written to")
    view = view_of(out)
    if view.shape != shape:
        raise ValueError(f"out has the shape {view.shape}, not {shape}")
    if view.on_device and not data.on_device:
        raise ValueError("out in device memory must be on the GPU that has the data")
    return view


def to_numpy(values: Any) -> NDArray[Any]:
    """The values in host memory, for edges and other small arrays."""
    if type(values) is np.ndarray and values.dtype.kind != "V":  # bfloat16 is that kind
        return values
    if type(values) is View:  # which was broadcast
        return np.broadcast_to(to_numpy(values.source), values.shape)
    if not hasattr(values, "__dlpack_device__") and not hasattr(values, "dtype"):
        return np.asarray(values)
    try:
        view = view_of(values.cpu() if _is_torch(values) else values)
    except TypeError as error:
        if not is_for_numpy(error):
            raise
        return np.asarray(values)
    if view.on_device:
        view = _view_of_tensor(values, on_device=False, dl_device=(1, 0))
    return view.in_numpy()


def _is_torch(values: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def _view_on_default_stream(tensor: Any) -> View | None:
    """PyTorch's export takes as long as counting a million values. A plain tensor needs none if its
    work is on the default stream, which the engine waits for."""
    torch = sys.modules.get("torch")
    if torch is None or not (type(tensor) is torch.Tensor or type(tensor) is torch.nn.Parameter):
        return None
    code = _torch_types(torch).get(tensor.dtype)
    is_plain = tensor.layout is torch.strided and not tensor.is_neg() and not tensor.is_nested
    if code is None or not is_plain or not tensor.is_cuda:
        return None
    if torch._C._cuda_getCurrentRawStream(tensor.get_device()) != 0:
        return None
    _require_gpu(os.getpid())
    size = tensor.element_size()
    steps = tuple([size * stride for stride in tensor.stride()])
    return View(tensor.data_ptr(), code, tuple(tensor.shape), steps, False, True, tensor, tensor)


@functools.cache
def _torch_types(torch: Any) -> dict[Any, int]:
    if not hasattr(torch._C, "_cuda_getCurrentRawStream") or torch.version.hip:
        return {}
    names = {dtype.name: code for dtype, code in _TYPES.items()} | {"bfloat16": BFLOAT16}
    return {getattr(torch, name): code for name, code in names.items() if hasattr(torch, name)}


def _view_of_numpy(array: NDArray[Any]) -> View:
    dtype = array.dtype
    address, swapped = _core.address_of(array), not dtype.isnative
    fields = address, type_of(dtype), array.shape, array.strides, swapped, False, array, array
    return tuple.__new__(View, fields)  # in half the time of View(*fields)


def _view_of_tensor(values: Any, *, on_device: bool, **request: Any) -> View:
    source = values
    scope: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
    if _is_torch(values):
        # PyTorch exports no gradient and no tensor of another device, and drops a lazy minus sign.
        values = values.detach().resolve_neg()
        scope = sys.modules["torch"].cuda.device(values.device) if values.is_cuda else scope
    with scope:
        try:  # only version 1 can say that an array is read-only
            capsule = values.__dlpack__(**request, max_version=(1, 0))
        except TypeError:  # which is how the standard tells an older producer
            capsule = values.__dlpack__(**request)
    tensor = _core.Tensor(capsule)
    address, kind, shape, strides = tensor.describe()
    code, bits, lanes = kind
    if kind == _DLPACK_BFLOAT16:
        sample_type = BFLOAT16
    elif lanes == 1 and (name := f"{_DLPACK_KINDS.get(code)}{bits / 8:g}") in TYPE_NAMES:
        sample_type = TYPE_NAMES.index(name)
    else:
        raise for_numpy(f"cohist cannot count {getattr(values, 'dtype', kind)} values")
    # CuPy gives a negative stride as a huge one, which is right modulo 2**64 bytes.
    steps = tuple((stride * bits // 8 + 2**63) % 2**64 - 2**63 for stride in strides)
    return View(address, sample_type, tuple(shape), steps, False, on_device, source, tensor)


@functools.cache
def _require_gpu(process: int) -> None:
    """Without a GPU the engine would take a device's address for the host's."""
    if reason := _core.why_no_gpu():
        raise _core.DeviceError(f"the array is on a GPU, but {reason}")
