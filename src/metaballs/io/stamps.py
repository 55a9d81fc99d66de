"""Telling whether a file has changed."""

from pathlib import Path


def stamp(path: Path) -> str:
    """Text that any change to this file alters, even one that puts its date back."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
