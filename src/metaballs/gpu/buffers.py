"""Arrays that stay on the device between kernels. They are all that a kernel can write to."""

import math
import weakref
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.gpu.devices import discard, on_thread
from metaballs.gpu.drivers import cuda_copy
from metaballs.gpu.values import AnyArray, qd

_LARGEST = 2**29
"""Offsets in bytes are int32."""


@qd.kernel
def _assign(source: AnyArray, target: AnyArray):  # type: ignore[no-untyped-def]
    for place in qd.grouped(source):
        target[place] = source[place]


def _address(array: Any) -> int:
    if isinstance(array, np.ndarray):
        return array.ctypes.data
    return qd.lang.impl.get_runtime().prog.get_ndarray_data_ptr_as_int(array.arr)


def _copy(source: Any, target: Any) -> None:
    """Under CUDA, a kernel would carry a NumPy array over the bus both ways."""
    if qd.lang.impl.current_cfg().arch == qd.cuda:
        cuda_copy(_address(source), _address(target), 4 * math.prod(source.shape))
    else:
        _assign(source, target)


class Buffer:
    """An int32 or float32 array on the device, of zeros at first. Kernels index it as usual."""

    def __init__(self, shape: tuple[int, ...], dtype: Any = np.float32) -> None:
        if math.prod(shape) > _LARGEST:
            raise ValueError(
                f"an array of {shape} is more than the {_LARGEST:,} numbers that a GPU can address;"
                " use a smaller size, or the device 'cpu'"
            )
        self.shape, self.dtype = shape, np.float32 if dtype == np.float32 else np.int32
        self._held = [on_thread(qd.ndarray, qd.f32 if dtype == np.float32 else qd.i32, shape)]
        weakref.finalize(self, discard, self._held).atexit = False

    @property
    def array(self) -> Any:
        return self._held[0]

    def write(self, values: Array) -> None:
        """`values` is contiguous and of the same type, and may be shorter."""
        on_thread(_copy, values, self.array)

    def read(self, out: Array | None = None) -> Array:
        """`out` is contiguous, and of the same shape and type."""
        out = np.empty(self.shape, self.dtype) if out is None else out
        on_thread(_copy, self.array, out)
        wait()
        return out


_kept: dict[object, Buffer] = {}


def scratch(name: object, shape: tuple[int, ...], dtype: Any = np.float32) -> Buffer:
    """A buffer that is kept from frame to frame. Fill and read it within one `on_thread`."""
    if name not in _kept or (_kept[name].shape, _kept[name].dtype) != (shape, dtype):
        _kept[name] = Buffer(shape, dtype)
    return _kept[name]


def wait() -> None:
    """Until the device has finished. `Buffer.read` does so by itself."""
    on_thread(qd.sync)
