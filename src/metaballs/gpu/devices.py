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
from typing import Any, ParamSpec, TypeVar

from metaballs import checks
from metaballs.extras import require

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NEEDS = {
    "cuda": "an NVIDIA card and its driver",
    "metal": "a Mac with Apple silicon",
    "vulkan": "a Vulkan driver (on Debian: apt install mesa-vulkan-drivers libvulkan1)",
}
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


def _start(device: str) -> str:
    if device == "gpu" and _own.device:
        return _own.device
    wanted = list(_NEEDS) if device == "gpu" else [device]
    name = next(filter(_is_present, wanted), None)
    if name is None:
        needs = "; ".join(f"{name} needs {_NEEDS[name]}" for name in wanted)
        raise OSError(f"the device {device!r} was not found: {needs}. Or use the device 'cpu'")
    if _own.device not in (None, name):
        raise ValueError(
            f"this process already draws on {_own.device!r}, and cannot use {name!r} as well"
        )
    if _own.device is None:
        qd = toolkit()
        with redirect_stdout(io.StringIO()):
            qd.init(
                getattr(qd, name),
                enable_fallback=False,
                fast_math=False,  # The formulas count on infinity and NaN.
                advanced_optimization=False,  # It takes seconds, and the driver does it again.
                log_level="error",
            )
        _own.device = name
    return name


def on_thread(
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
    if device not in ("gpu", *_NEEDS):
        raise ValueError(
            f"device must be one of cpu, gpu, {', '.join(_NEEDS)}, not {checks.quoted(device)}"
        )
    return on_thread(_start, device)


def discard(things: list[Any]) -> None:
    """Empty a list on the GPU's thread, which alone may free its memory. It does not wait."""
    with suppress(RuntimeError):  # The thread ends before the last objects do.
        _worker.submit(things.clear)
