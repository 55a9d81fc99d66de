"""Libraries that only some users need."""

import importlib
import re
import shlex
import sys
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or say how to get it. `purpose` is like "writing video"."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise ImportError(f"{purpose} needs the extra {extra!r}; run: {_command(extra)}") from None


def _command(extra: str) -> str:
    """It names the libraries, so it serves whether we came from a folder, a wheel or a git URL."""
    from importlib import metadata

    ours = metadata.distribution("metaballs")
    marked = (re.fullmatch(rf"(.+); extra == .{extra}.", line) for line in ours.requires or [])
    if (ours.read_text("INSTALLER") or "").startswith("uv"):  # Its environments have no pip.
        install = ["uv", "pip", "install", "--python", sys.executable]
    else:
        install = [sys.executable, "-m", "pip", "install"]
    return shlex.join([*install, *(found[1] for found in marked if found)])
