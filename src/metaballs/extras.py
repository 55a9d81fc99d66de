"""Libraries that only some users need, and modules that only some runs do."""

import importlib
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or say how to get it. `purpose` is like "writing video"."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise ImportError(f"{purpose} needs the extra {extra!r}; run: {_command(extra)}") from None


def lazy(name: str) -> Callable[..., Any]:
    """A function named like "io.readers.ply:read_ply". Its module loads at the first call."""
    return partial(_call, f"metaballs.{name}")


def _call(name: str, /, *arguments: Any) -> Any:
    return resolve_name(name)(*arguments)


def _command(extra: str) -> str:
    """It names the libraries, so it serves whether we came from a folder, a wheel or a git URL."""
    from importlib import metadata

    install, libraries = [sys.executable, "-m", "pip", "install"], []
    if ours := next(iter(metadata.distributions(name="metaballs")), None):
        libraries = re.findall(rf"(.+?) ?;.*extra == .{extra}.", "\n".join(ours.requires or []))
        if (ours.read_text("INSTALLER") or "").startswith("uv"):  # Its environments have no pip.
            install = ["uv", "pip", "install", "--python", sys.executable]
    # A clone may be run with no record of its installation, or with an old one.
    wanted = libraries or ["-e", f"{Path(__file__).parents[2]}[{extra}]"]
    return " ".join(map(_quoted, install + wanted))


def _quoted(word: str) -> str:
    """In double quotes if it needs any, since cmd knows no others."""
    if re.fullmatch(r"[\w./:\\-]+", word):
        return word
    return shlex.quote(word) if re.search(r'[$`"]', word) else f'"{word}"'
