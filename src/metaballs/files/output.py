"""Choosing a format by a path's ending, and writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias, TypeVar

PathLike: TypeAlias = str | os.PathLike[str]
Format = TypeVar("Format")


def by_ending(path: PathLike, formats: Mapping[str, Format], doing: str) -> Format:
    """The format for this path. `doing` finishes "cannot ...", as in "save a mesh as"."""
    ending = Path(path).suffix.lower()
    if ending not in formats:
        raise ValueError(
            f"cannot {doing} {os.fspath(path)!r}: its ending must be one of {', '.join(formats)}"
        )
    return formats[ending]


def require_folder(path: PathLike) -> None:
    """Fail now, and not after long work, where this file could not be written."""
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"cannot write {os.fspath(path)!r}: its folder does not exist")
    if Path(path).is_dir():
        raise IsADirectoryError(f"cannot write {os.fspath(path)!r}: it is a folder")


@contextmanager
def drafting(path: PathLike) -> Iterator[Path]:
    """A path to write to, with the same ending. If all goes well it becomes `path`."""
    require_folder(path)
    target = Path(path).resolve()
    draft = target.with_name(f".draft-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
