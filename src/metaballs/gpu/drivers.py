"""Calls straight to a driver, for what quadrants lacks.

It asks only whether a driver loads, not whether there is a card behind it, and has no plain copy.
"""

import atexit
import ctypes
import gc
import sys
from functools import cache
from typing import Any

_CUDA = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so"
_VULKAN = "vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1"

_INSTANCE_CREATE_INFO, _CPU_DEVICE = 1, 4
_DEVICE_TYPE = 4
"""Which word of `VkPhysicalDeviceProperties` it is."""


@cache
def _library(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name)
    except OSError:
        return None


def cuda_fault() -> str | None:
    """Why the driver cannot be used, or None if it can."""
    cuda = _library(_CUDA)
    if cuda is None and _library("libcuda.so.1"):
        return (
            "has libcuda.so.1, but quadrants looks for libcuda.so: set LD_LIBRARY_PATH to a folder"
            " that has it, which on WSL is /usr/lib/wsl/lib"
        )
    if cuda is None:
        return "needs an NVIDIA card and its driver"
    if error := cuda.cuInit(0):
        return f"has a driver but no card that it can use (CUDA error {error})"
    return None


def cuda_copy(source: int, target: int, length: int) -> None:
    """So many bytes from one address to another, after all launches so far. Either may be ours."""
    cuda: Any = _library(_CUDA)
    places = ctypes.c_uint64(target), ctypes.c_uint64(source)
    if error := cuda.cuMemcpy(*places, ctypes.c_size_t(length)):
        raise OSError(f"a copy to or from the GPU failed (CUDA error {error})")


def share_cuda_context() -> None:
    """Lend this thread's context to any that collects garbage, and to the one that exits.

    quadrants frees its arrays there, and aborts the process if the thread has no context.
    """
    cuda: Any = _library(_CUDA)
    ours = ctypes.c_void_p()
    cuda.cuCtxGetCurrent(ctypes.byref(ours))

    def lend(*_: Any) -> None:
        cuda.cuCtxGetCurrent(ctypes.byref(theirs := ctypes.c_void_p()))
        if not theirs:
            cuda.cuCtxSetCurrent(ours)

    gc.callbacks.append(lend)
    atexit.register(lend)


def has_vulkan_card() -> bool:
    """Whether any Vulkan device is more than software, such as Mesa's llvmpipe."""
    if (vulkan := _library(_VULKAN)) is None:
        return sys.platform == "darwin"  # There quadrants brings MoltenVK.
    instance, count = ctypes.c_void_p(), ctypes.c_uint32(16)
    settings = (ctypes.c_uint32 * 16)(_INSTANCE_CREATE_INFO)
    if vulkan.vkCreateInstance(settings, None, ctypes.byref(instance)):
        return False
    devices, properties = (ctypes.c_void_p * count.value)(), (ctypes.c_uint32 * 1024)()
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
    kinds = set()
    for device in filter(None, devices):
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(device), properties)
        kinds.add(properties[_DEVICE_TYPE])
    vulkan.vkDestroyInstance(instance, None)
    return bool(kinds - {_CPU_DEVICE})
