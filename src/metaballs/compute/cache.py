"""Compiled kernels on disk.

Numba's own cache notices edits only in a kernel's own file, and its index can pair a signature
with the wrong code when two processes compile at once. Here an entry is one file, written whole
and named for everything that went into it. A cache that cannot be read or written costs time
and nothing else.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from metaballs.progress import report

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from metaballs((?:\.\w+)*) import ([\w, ]*)", re.MULTILINE)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    """A module's digest, and the modules of ours that it imports."""
    source, imported = path.read_bytes(), []
    for package, names in _IMPORT.findall(source):
        stem = _PACKAGE.joinpath(*package.decode().split("."))
        imported += [
            stem.with_suffix(".py"),
            *(stem / f"{n}.py" for n in names.decode().split(", ")),
        ]
    return _digest(source), [path for path in imported if path.is_file()]


@cache
def _sources(path: Path) -> str:
    """Of a module, all that it imports, and the formulas, which it may be passed as types."""
    found = [path, *sorted(_PACKAGE.glob("formulas/*.py"))]
    for module in found:
        found += [other for other in dict.fromkeys(_read(module)[1]) if other not in found]
    return _digest(*(_read(module)[0] for module in found))


def _folder() -> Path:
    """Each installation has its own, so that it can drop its stale entries and no other's."""
    root = os.environ.get("METABALLS_CACHE") or platformdirs.user_cache_dir("metaballs")
    return Path(root, _digest(_PACKAGE, sys.implementation.cache_tag))


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._source = Path(function.__code__.co_filename)

    def _prefix(self) -> str:
        return f"{self._name}-{_digest(numba.__version__, _sources(self._source))}"

    def _path(self, signature: Any, codegen: Any) -> Path:
        return _folder() / f"{self._prefix()}-{_digest(str(signature), codegen.magic_tuple())}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            stored = pickle.loads(self._path(sig, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            report("Compiling, this once", 0, None)
            return None
        return CompileResult._rebuild(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        path = self._path(sig, cres.codegen)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            for other in path.parent.glob(f"{self._name}-*"):
                if not other.name.startswith(self._prefix()):
                    other.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                draft.write_bytes(dumps(cres._reduce()))
                draft.replace(path)
