"""Choosing and starting a GPU. A device that is absent is an error, never a fall back to the CPU.

quadrants holds one runtime for the whole process, and it may be used from only one thread at a
time. CUDA also ties it to a thread. So all work for the GPU is handed to one thread of its own.
"""

import io
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from functools import cache
from typing import Any

from metaballs import checks
from metaballs.extras import require
from metaballs.gpu.drivers import cuda_fault, has_vulkan_card, share_cuda_context

_BACK_ENDS = "cuda", "metal", "vulkan"
"""The back ends, in the order that `"gpu"` tries them."""

_own = threading.local()
_worker = ThreadPoolExecutor(1, "metaballs-gpu", lambda: setattr(_own, "device", None))
_users: set[int] = set()
"""The process that has used that thread. A fork copies neither the thread nor the device."""


@cache
def toolkit() -> Any:
    """The quadrants module, imported without its greeting."""
    os.environ.setdefault("ENABLE_QUADRANTS_HEADER_PRINT", "False")
    qd = require("quadrants", "gpu", "drawing on a GPU")
    qd.set_logging_level("error")  # Or it warns of each driver that it looks for and lacks.
    return qd


@cache
def _is_present(name: str) -> bool:
    qd = toolkit()
    return qd.lang.misc.is_arch_supported(getattr(qd, name))


def _fault(name: str, software_too: bool) -> str | None:
    """Why a back end cannot be used, in words that follow its name."""
    if name == "cuda":
        return cuda_fault() or (None if _is_present(name) else "has a driver that is too old")
    if name == "metal":
        return None if _is_present(name) else "needs a Mac with Apple silicon"
    if not _is_present(name):
        return "needs a Vulkan driver (on Debian: apt install mesa-vulkan-drivers libvulkan1)"
    if not (software_too or has_vulkan_card()):
        return (
            "has only a software driver, which is slower than 'cpu' (to use it, ask for 'vulkan')"
        )
    return None


def _initialize(name: str) -> str | None:
    """Start a back end, or say why it failed."""
    qd = toolkit()
    try:
        with redirect_stdout(io.StringIO()):
            qd.init(
                getattr(qd, name),
                enable_fallback=False,
                fast_math=False,  # The formulas count on infinity and NaN.
                advanced_optimization=False,  # It takes seconds, and the driver does it again.
                log_level="error",
            )
    except RuntimeError as error:
        return f"did not start ({str(error).strip().rpartition('] ')[2]})"
    if name == "cuda":
        share_cuda_context()
    _own.device = name
    return None


def _start(device: str) -> str:
    if _own.device and device in ("gpu", _own.device):
        return _own.device
    faults = []
    for name in _BACK_ENDS if device == "gpu" else [device]:
        fault = _fault(name, software_too=device == "vulkan")
        if not fault and _own.device:
            raise ValueError(
                f"this process already draws on {_own.device!r}, and cannot use {name!r} as well"
            )
        if not (fault := fault or _initialize(name)):
            return name
        faults.append(f"{name} {fault}")
    raise OSError(
        f"the device {device!r} was not found: {'; '.join(faults)}. Or use the device 'cpu'"
    )


def on_thread[**Arguments, Result](
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call `work` on the GPU's thread and wait. No other caller's work comes in between."""
    if hasattr(_own, "device"):
        return work(*args, **kwargs)
    if _users - {os.getpid()}:
        raise OSError(
            "a forked process cannot use the GPU that its parent started; start workers with"
            " multiprocessing.get_context('spawn'), or use the device 'cpu'"
        )
    _users.add(os.getpid())
    return _worker.submit(work, *args, **kwargs).result()


def start(device: str) -> str:
    """Get a device ready, if it is not yet, and name the back end that serves it."""
    if device not in ("gpu", *_BACK_ENDS):
        raise ValueError(
            f"device must be one of cpu, gpu, {', '.join(_BACK_ENDS)}, not {checks.quoted(device)}"
        )
    return on_thread(_start, device)


def discard(things: list[Any]) -> None:
    """Empty a list on the GPU's thread, which alone may free its memory. It does not wait."""
    with suppress(RuntimeError):  # The thread ends before the last objects do.
        _worker.submit(things.clear)
