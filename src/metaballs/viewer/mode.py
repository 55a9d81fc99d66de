"""What the window needs of the thing that it shows. Each kind of thing is one subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from metaballs.rendering.picture import Picture

FIRST_SIZE = 960, 720
_SHORTEST_SIDE = 360


def window_for(across: float, down: float) -> tuple[int, int]:
    """The largest size of this shape within `FIRST_SIZE`, but never a thin strip."""
    scale = min(FIRST_SIZE[0] / across, FIRST_SIZE[1] / down)
    return max(round(scale * across), _SHORTEST_SIDE), max(round(scale * down), _SHORTEST_SIDE)


def after[Choice](name: str, choices: Mapping[str, Choice], step: int) -> Choice:
    """For a key that goes round some choices."""
    names = list(choices)
    return choices[names[(names.index(name) + step) % len(names)]]


class Mode(ABC):
    """A `ValueError` or `OSError` from `handle` is shown in the window, which stays open."""

    controls: ClassVar[Mapping[str, str]]
    """For the help: each key or gesture, and what it does."""
    device = "cpu"

    def on(self, device: str) -> Self:
        self.device = device
        return self

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The window's first width and height."""

    @property
    @abstractmethod
    def status(self) -> list[str]:
        """A few short facts for the foot of the window."""

    @property
    def document(self) -> tuple[str, Callable[[Path], None]] | None:
        """A file's ending and what writes it, if there is more to save than a picture."""
        return None

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose edits."""
        return False

    @abstractmethod
    def handle(self, event: Any) -> None:
        """Take a pygame event that the window has no use for."""

    @abstractmethod
    def advance(self, seconds: float) -> None:
        """Let time pass. It does not while the window is paused."""

    @abstractmethod
    def draw(self, surface: Any) -> None:
        """Draw over the backdrop, at whatever size the surface now has."""

    @abstractmethod
    def picture(self) -> Picture:
        """What was last drawn, with no backdrop or pointer marks."""
