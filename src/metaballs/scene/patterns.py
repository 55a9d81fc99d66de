"""File names with a frame number in them, such as `frame_{}.vtk` or `mesh_{:04d}.ply`."""

import os
import re
from pathlib import Path

from metaballs.files.naming import NUMBER, digits


def is_pattern(path: str | os.PathLike[str]) -> bool:
    return bool(NUMBER.search(os.fspath(path)))


class Pattern:
    """A frame's number is kept as the digits of its name, so that padding carries over."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        parts = NUMBER.split(self.path.name)
        if len(parts) != 3 or is_pattern(self.path.parent):
            raise ValueError(
                f"{os.fspath(path)!r} must have one {{}}, in the file's own name, to stand for"
                " the frame number, as in 'frame_{}.vtk'"
            )
        self._before, self._width, self._after = parts
        self._name = re.compile(f"{re.escape(self._before)}([0-9]+){re.escape(self._after)}")

    def at(self, number: int | str) -> Path:
        return self.path.with_name(f"{self._before}{digits(number, self._width)}{self._after}")

    def digits_of(self, name: str) -> str | None:
        """None where this is not the name of a frame."""
        return found[1] if (found := self._name.fullmatch(name)) else None

    def frames(self, first: int | None = None, last: int | None = None) -> dict[str, Path]:
        """The files that there are, by their digits, in numeric order. Both limits are included."""
        found: dict[int, tuple[str, Path]] = {}
        for path in sorted(self.path.parent.iterdir()):
            if digits := self.digits_of(path.name):
                if int(digits) in found:
                    raise ValueError(
                        f"{str(found[int(digits)][1])!r} and {str(path)!r} are both frame"
                        f" {int(digits)}; move one away"
                    )
                found[int(digits)] = digits, path
        if not found:
            raise FileNotFoundError(f"no file matches {str(self.path)!r}, with digits for {{}}")
        return dict(found[number] for number in chosen(sorted(found), first, last))


def chosen(numbers: list[int], first: int | None, last: int | None) -> list[int]:
    """Those of these ascending frame numbers that lie within the limits."""
    low, high = numbers[0] if first is None else first, numbers[-1] if last is None else last
    if within := [number for number in numbers if low <= number <= high]:
        return within
    raise ValueError(
        f"there is no frame from {low} to {high}; they run from {numbers[0]} to {numbers[-1]}"
    )
