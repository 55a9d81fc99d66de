"""What each file of a sequence was made from, so that a stopped run can go on where it was.

The ledger is a hidden file beside the output, with a line of JSON for each file, added once that
file is in place. It vouches for a file only while the settings, the input and the file itself are
all as they were. Losing the ledger, or a line of it, costs time and nothing else.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metaballs import __version__
from metaballs.io.stamps import stamp


def digest(*parts: object) -> str:
    """Of parts whose `repr` tells them apart. Another release may make other meshes of them."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return hashlib.sha256(repr((__version__, parts)).encode()).hexdigest()[:20]


@contextmanager
def exclusively(output: Path) -> Iterator[None]:
    """Wait for any other run on this output. Those of one USD file share its folder of frames."""
    from filelock import FileLock

    lock = output.with_name(f".{output.name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


class Entry(NamedTuple):
    name: str
    settings: str
    source: str
    stamp: str


class Ledger:
    """The files of one output, such as `mesh_{}.ply`, under one run's settings."""

    def __init__(self, output: Path, settings: str) -> None:
        self.path, self.settings = output.with_name(f".{output.name}.ledger"), settings
        self._entries: dict[str, Entry] = {}
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # A crash may have cut a line short.
                    entry = Entry(*json.loads(line))
                    self._entries[entry.name] = entry

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path.parent).as_posix()

    def _entry(self, path: Path, source: str) -> Entry:
        return Entry(self._name(path), self.settings, source, stamp(path))

    def vouches_for(self, path: Path, source: str) -> bool:
        return self._entries.get(self._name(path)) == self._entry(path, source)

    def made(self, path: Path) -> bool:
        """Whether some run wrote this file, and nobody has changed it since."""
        entry = self._entries.get(self._name(path))
        return entry is not None and entry.stamp == stamp(path)

    def outdated(self) -> list[Path]:
        """The files that are still there from runs with other settings."""
        others = (e.name for e in self._entries.values() if e.settings != self.settings)
        return [path for name in others if self.made(path := self.path.parent / name)]

    def add(self, path: Path, source: str) -> None:
        entry = self._entries[self._name(path)] = self._entry(path, source)
        with self.path.open("a", encoding="ascii") as stream:
            stream.write(f"\n{json.dumps(entry)}")
