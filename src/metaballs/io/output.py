"""Choosing a format by a path's ending, and writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

type PathLike = str | os.PathLike[str]

_drafts: set[Path] = set()


def by_ending[Format](path: PathLike, formats: Mapping[str, Format], doing: str) -> Format:
    """The format for this path. `doing` finishes "cannot ...", as in "save a mesh as"."""
    ending = Path(path).suffix.lower()
    if ending not in formats:
        raise ValueError(
            f"cannot {doing} {os.fspath(path)!r}: its ending must be one of {', '.join(formats)}"
        )
    return formats[ending]


def require_folder(path: PathLike) -> None:
    """Fail now, and not after long work, where this file could not or should not be written.

    A folder that is missing is made when the file is.
    """
    target, refusal = _followed(path), f"cannot write {os.fspath(path)!r}:"
    links = [each for each in (Path(path), *Path(path).parents) if each.is_symlink()]
    if not target.parent.exists() and not all(link.exists() for link in links):
        raise FileNotFoundError(f"{refusal} it is a link to a folder that does not exist")
    folder = next((each for each in target.parents if os.path.lexists(each)), target.parent)
    if not folder.is_dir():
        raise NotADirectoryError(f"{refusal} {str(folder)!r} is not a folder")
    if target.is_dir():
        raise IsADirectoryError(f"{refusal} it is a folder")
    if os.path.lexists(target) and not target.is_file():
        raise OSError(f"{refusal} it is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"{refusal} it is read-only")
    if not os.access(folder, os.W_OK) or _refuses_files(folder):
        raise PermissionError(f"{refusal} its folder is read-only")


def _refuses_files(folder: Path) -> bool:
    """On Windows only trying tells, and `tempfile` would go on to try two billion names."""
    try:
        with _draft(folder) as probe:
            probe.touch()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


@contextmanager
def drafting(path: PathLike) -> Iterator[Path]:
    """A path to write to, with the same ending. If all goes well it becomes `path`.

    A link there is written through, and a file there hands on its permissions and its owner.
    """
    require_folder(path)
    target = _followed(path)
    with _draft(target.parent, Path(path).suffix) as draft, _blaming(path):
        yield draft
        if target.exists():
            if hasattr(os, "chown"):
                with suppress(OSError):  # Only some users may give a file away.
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def making_folder(folder: Path) -> Iterator[None]:
    """Make it if it is missing. It then stays only if something was written in it."""
    missing = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        if missing:
            folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for each in missing:
            with suppress(OSError):
                each.rmdir()


def move_into_place(finished: Path, path: PathLike) -> None:
    """Give a file that was written elsewhere its name, with all that `drafting` promises."""
    with drafting(path) as draft:
        shutil.move(finished, draft)


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder for the time being, in `parent` or else among the system's."""
    with _draft(parent or Path(tempfile.gettempdir())) as folder:
        folder.mkdir(0o700)
        yield folder


def discard_drafts() -> None:
    """For a process that is about to end without unwinding."""
    for draft in list(_drafts):
        _discard(draft)


def _followed(path: PathLike) -> Path:
    """`Path.resolve` fails on a loop of links in some Pythons and not in others."""
    return Path(os.path.realpath(path))


@contextmanager
def _draft(parent: Path, ending: str = "") -> Iterator[Path]:
    draft = parent / f".draft-{os.urandom(6).hex()}{ending}"
    with making_folder(parent):
        try:
            _drafts.add(draft)
            yield draft
        finally:
            _discard(draft)


def _discard(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()
    _drafts.discard(draft)


@contextmanager
def _blaming(path: PathLike) -> Iterator[None]:
    """Name the user's file in place of a draft. An input that is read meanwhile keeps its name."""
    try:
        yield
    except OSError as error:
        if error.errno is None or ".draft-" not in str(error.filename or ".draft-"):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
