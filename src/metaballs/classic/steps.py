"""One step of a ladder: its code, what it makes, and how far that is from the exact field."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.classic.cubes import Marched
from metaballs.classic.listings import listing
from metaballs.classic.views import view_of
from metaballs.field.field import Field
from metaballs.meshing.mesh import Mesh
from metaballs.rendering.picture import Picture

type Draw = Callable[[Array], Any]
"""From the balls' places to a frame: RGBA words, booleans, a picture or a mesh."""

_FORMULAS: dict[str, Callable[[Array], Array]] = {
    "cone": lambda t: np.maximum(2 - t, 0),
    "inverse": lambda t: 1 / t,
    "inverse-square": lambda t: 1 / t**2,
}
_VIEW = 9.5


class Motion(NamedTuple):
    """Straight lines between walls, in floats or in fixed point."""

    places: Array
    speeds: Array
    low: float
    high: Any
    """One for all axes, or one for each."""

    def in_fixed_point(self) -> Motion:
        places, speeds = (np.rint(256 * part).astype(np.int32) for part in self[:2])
        return Motion(places, speeds, int(256 * self.low), int(256 * self.high))

    def frames(self) -> Iterator[Array]:
        places, speeds = self.places, self.speeds
        while True:
            yield places
            free = places + speeds
            places = free.clip(self.low, self.high)
            speeds = np.where(places == free, speeds, -speeds)


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    name: str
    field: Field
    """What its first frame is meant to show."""
    motion: Motion
    prepare: Callable[[], Draw]
    """Makes the tables and buffers, and returns the work that is left for each frame."""
    code: tuple[Callable[..., Any], ...]
    """The functions that make it what it is, with its own idea first."""
    look: Callable[[Array], Array] | None = None
    """In 2D, the frame that exact values would give."""
    clocks: int | None = None
    """For a model of hardware, the clocks that it takes for each pixel."""
    show_visits: Callable[[], Picture] | None = None

    def __repr__(self) -> str:
        return f"<Step: {self.name}>"

    def _repr_png_(self) -> bytes:
        return self.picture._repr_png_()

    @property
    def source(self) -> str:
        """Its own idea first, and then the code that uses it and that it uses."""
        return listing(self.code)

    @cached_property
    def _first(self) -> Any:
        return self.prepare()(self.motion.places)

    @cached_property
    def picture(self) -> Picture:
        """The first frame."""
        return _picture(self._first)

    @property
    def mesh(self) -> Mesh | None:
        """The first frame's, in 3D."""
        return _mesh(self._first)

    @property
    def visited(self) -> float | None:
        """The share of its grid's cells that it looks at, if it has a grid."""
        return self._first.visited if isinstance(self._first, Marched) else None

    @cached_property
    def visits(self) -> Picture | None:
        """A picture of the cells that it looks at, if it passes over some."""
        return self.show_visits() if self.show_visits else None

    @cached_property
    def error(self) -> float:
        """The first frame against the field in float64, from 0 to 1.

        For a picture, it is the mean error of a colour channel. For a mesh, it is how far the
        value at a vertex is from the threshold on average, as a share of the threshold.
        """
        if self.look is None:
            assert self.mesh
            values = _exact(self.field, self.mesh.vertices)
            return float(abs(values / self.field.threshold - 1).mean())
        points = np.indices(self.picture.size).T
        exact = _picture(self.look(_exact(self.field, points)))
        return float(abs(exact.pixels.astype(int) - self.picture.pixels)[..., :3].mean() / 255)

    def frames(self, count: int = 100) -> Iterator[Picture]:
        """With the balls bouncing, for `animate`."""
        places = islice(self.motion.frames(), checks.whole("count", count, 1))
        return map(_picture, map(self.prepare(), places))


def _exact(field: Field, points: Array) -> Array:
    formula, total = _FORMULAS[field.falloff.name], np.zeros(points.shape[:-1])
    for center, radius, strength in zip(field.centers, field.radii, field.strengths, strict=True):
        distances = np.linalg.norm(points - center, axis=-1)
        total += strength * formula(np.maximum(distances / radius, 1e-9))
    return total


def _mesh(frame: Any) -> Mesh | None:
    return frame.mesh if isinstance(frame, Marched) else frame if isinstance(frame, Mesh) else None


def _picture(frame: Any) -> Picture:
    if mesh := _mesh(frame):
        return view_of(mesh, _VIEW)
    if isinstance(frame, Picture):
        frame = frame.pixels.view(np.uint32)[..., 0]
    elif frame.dtype == bool:
        frame = np.where(frame, 0xFFFFFFFF, 0xFF000000)
    pixels = frame.astype(np.uint32, order="C")[..., None].view(np.uint8)
    return Picture(pixels, ((-0.5, -0.5), (frame.shape[1] - 0.5, len(frame) - 0.5)))
