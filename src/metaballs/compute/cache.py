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
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from io import FileIO
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
import platformdirs
from llvmlite.binding import add_symbol
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

LARGEST = 100e6
"""In bytes. Past it, the entries that have gone longest unused are dropped."""

_PACKAGE = Path(__file__).parents[1]
_STARTED = time.time()
_TOOLS = (
    sys.implementation.cache_tag,
    [library.__version__ for library in (numba, llvmlite, np)],
    sorted(setting for setting in os.environ.items() if setting[0].startswith("NUMBA_")),
)


def _digest(sources: Iterable[str | Path]) -> bytes:
    digest = hashlib.sha256()
    for path in sources:
        with FileIO(path) as file:
            digest.update(file.readall() + b"\0")
            # After an upgrade under a running program, old code would be kept under the new name.
            if _STARTED < os.fstat(file.fileno()).st_ctime <= time.time():
                raise OSError(f"{path} may have changed since it was imported")
    return digest.digest()


@cache
def _package_digest() -> bytes:
    """Of every module, since a kernel may inline any of them, by any form of import."""
    return _digest(sorted(_modules_in(_PACKAGE)))


def _modules_in(folder: str | Path) -> Iterator[str]:
    """`Path.rglob` would take three times as long as reading them."""
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _modules_in(entry.path)


def _homes(kinds: Iterable[Any]) -> Iterator[Path]:
    """Where the named tuples among these types are defined, which may be outside the package."""
    for kind in kinds:
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield Path(getattr(sys.modules.get(kind.instance_class.__module__), "__file__", ""))
        if isinstance(kind, numba.types.BaseTuple):
            yield from _homes(kind.types)


def _folder() -> Path:
    root = os.environ.get("METABALLS_CACHE") or platformdirs.user_cache_dir("metaballs")
    return Path(root, "kernels")


def require_writable() -> Path:
    """The cache's folder, for a job whose only result is to fill it."""
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
    if not os.access(_folder(), os.W_OK):
        raise OSError(f"{_folder()} cannot be written; set METABALLS_CACHE to another folder")
    return _folder()


def _trim(folder: Path) -> None:
    entries = [(entry.stat(), entry) for entry in folder.glob("*.kernel")]
    total = 0
    for status, entry in sorted(entries, key=lambda each: -each[0].st_mtime):
        total += status.st_size
        if total > LARGEST:
            entry.unlink()


def name_of(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"


class Export(NamedTuple):
    """A kernel as its callers know it. Its symbol differs each time that it is compiled."""

    symbol: str
    name: str
    signature: tuple[Any, ...]

    def bind(self) -> None:
        """Load or compile the kernel, and make this symbol mean it."""
        kernel = resolve_name(self.name)
        kernel.compile(self.signature)
        result = kernel.overloads[self.signature]
        add_symbol(self.symbol, result.library.get_pointer_to_function(result.fndesc.mangled_name))


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._source = Path(function.__code__.co_filename)

    def _path(self, signature: Any, codegen: Any) -> Path:
        foreign = (p for p in (self._source, *_homes(signature)) if _PACKAGE not in p.parents)
        sources = _package_digest(), _digest(foreign)
        parts = _TOOLS, codegen.magic_tuple(), str(signature), sources
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
        return _folder() / f"{self._name}-{digest}.kernel"

    def lacks(self, sig: Any, codegen: Any) -> bool:
        with suppress(OSError):
            return not self._path(sig, codegen).exists()
        return False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            path = self._path(sig, target_context.codegen())
            stored, imports, thunk = pickle.loads(gzip.decompress(path.read_bytes()))
        except OSError, EOFError, zlib.error:
            return None
        with suppress(OSError):
            os.utime(path)
        for callee in imports:
            callee.bind()
        result = CompileResult._rebuild(target_context, *stored)
        result.library.thunk = thunk
        return result

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        with suppress(OSError):
            path = self._path(sig, cres.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            stored = cres._reduce(), cres.library.imports, cres.library.thunk
            path.write_bytes(gzip.compress(dumps(stored), compresslevel=1))
            _trim(path.parent)
