"""File names with a frame number in them, such as `frame_{}.vtk` or `mesh_{:04d}.ply`."""

import os
import re
from collections import Counter
from pathlib import Path

from metaballs.io.naming import NUMBER, digits


def is_pattern(path: str | os.PathLike[str]) -> bool:
    return bool(NUMBER.search(os.fspath(path)))


def require_one_file(path: str | os.PathLike[str]) -> None:
    """For a folder of frames, or a name with a `*`, say what to write."""
    path = Path(path)
    if path.is_dir() or ("*" in path.name and not path.exists()):
        files = path.iterdir() if path.is_dir() else path.parent.glob(path.name)
        names = Counter(f.with_name(re.sub(r"\d+(?=\D*$)", "{}", f.name)) for f in sorted(files))
        usual = next((name for name, _ in names.most_common() if is_pattern(name)), "frame_{}.vtk")
        raise ValueError(
            f"{str(path)!r} is not one file; for a sequence, put {{}} for the frame number,"
            f' as in "{usual}"'
        )


class Pattern:
    """A frame's number is kept as the digits of its name, so that padding carries over."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        parts = NUMBER.split(self.path.name)
        if len(parts) != 3 or is_pattern(self.path.parent):
            raise ValueError(
                f"{os.fspath(path)!r} must have one {{}}, in the file's own name, to stand for"
                ' the frame number, as in "frame_{}.vtk"'
            )
        self._before, self._width, self._after = parts
        self._name = re.compile(f"{re.escape(self._before)}([0-9]+){re.escape(self._after)}")

    def at(self, number: int | str) -> Path:
        return self.path.with_name(f"{self._before}{digits(number, self._width)}{self._after}")

    def digits_of(self, name: str) -> str | None:
        """None where this is not the name of a frame."""
        return found[1] if (found := self._name.fullmatch(name)) else None

    def frames(self) -> dict[str, Path]:
        """The files that there are, by their digits, in numeric order."""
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
        return dict(found[number] for number in sorted(found))


def chosen[Item](frames: dict[str, Item], first: int | None, last: int | None) -> dict[str, Item]:
    """Those whose digits lie within the limits, both of which are included."""
    numbers = [*map(int, frames)]
    low, high = min(numbers) if first is None else first, max(numbers) if last is None else last
    if within := {digits: item for digits, item in frames.items() if low <= int(digits) <= high}:
        return within
    raise ValueError(
        f"there is no frame from {low} to {high}; they run from {min(numbers)} to {max(numbers)}"
    )
