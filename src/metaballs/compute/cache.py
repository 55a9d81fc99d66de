"""Compiled kernels on disk, shared by all of a user's installations.

Numba's own cache notices edits only in a kernel's own file, and its index can pair a signature
with the wrong code when two processes compile at once. Here an entry is one file, named for
everything that went into it, and gzip's checksum turns one that is damaged or half written into
a miss. A cache that cannot be read or written costs time and nothing else.
"""

import gzip
import hashlib
import os
import pickle
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

LARGEST = 100e6
"""In bytes. Past it, the entries that have gone longest unused are dropped."""

_PACKAGE = Path(__file__).parents[1]
_FORMULAS = sorted(_PACKAGE.glob("formulas/*.py"))
_IMPORT = re.compile(rb"\nfrom metaballs((?:\.\w+)*) import ([\w, ]*)")
_STARTED = time.time()
_TOOLS = (
    sys.implementation.cache_tag,
    [library.__version__ for library in (numba, llvmlite, np)],
    sorted(setting for setting in os.environ.items() if setting[0].startswith("NUMBA_")),
)


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A module's digest, and the modules of ours that it imports."""
    source, imported = path.read_bytes(), []
    # After an upgrade under a running program, old code would be kept under the new name.
    if _STARTED < path.stat().st_ctime <= time.time():
        raise OSError(f"{path} may have changed since it was imported")
    for package, names in _IMPORT.findall(source):
        stem = _PACKAGE.joinpath(*package.decode().split("."))
        if (module := stem.with_suffix(".py")).is_file():
            imported.append(module)
        else:
            imported += filter(Path.is_file, (stem / f"{n}.py" for n in names.decode().split(", ")))
    return hashlib.sha256(source).digest(), imported


def _sources(modules: Iterable[Path]) -> list[bytes]:
    """The digests of these modules and of all that they import."""
    found, waiting = {}, list(modules)
    for module in waiting:
        if module not in found:
            found[module], imported = _read(module)
            waiting += imported
    return list(found.values())


def _homes(kinds: Iterable[Any]) -> Iterator[Path]:
    """Where the named tuples among these types are defined, which a kernel need not import."""
    for kind in kinds:
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield Path(getattr(sys.modules.get(kind.instance_class.__module__), "__file__", ""))
        if isinstance(kind, numba.types.BaseTuple):
            yield from _homes(kind.types)


def _trim(folder: Path) -> None:
    entries = [(entry.stat(), entry) for entry in folder.glob("*.kernel")]
    total = 0
    for status, entry in sorted(entries, key=lambda each: -each[0].st_mtime):
        total += status.st_size
        if total > LARGEST:
            entry.unlink()


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._source = Path(function.__code__.co_filename)

    def _path(self, signature: Any, codegen: Any) -> Path:
        sources = _sources([self._source, *_FORMULAS, *_homes(signature)])
        parts = _TOOLS, codegen.magic_tuple(), str(signature), sources
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
        root = os.environ.get("METABALLS_CACHE") or platformdirs.user_cache_dir("metaballs")
        return Path(root, "kernels", f"{self._name}-{digest}.kernel")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            path = self._path(sig, target_context.codegen())
            stored = pickle.loads(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, zlib.error):
            return None
        with suppress(OSError):
            os.utime(path)
        return CompileResult._rebuild(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        with suppress(OSError):
            path = self._path(sig, cres.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(dumps(cres._reduce()), compresslevel=1))
            _trim(path.parent)
