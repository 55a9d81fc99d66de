"""A cloud of particles, as every reader gives it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from metaballs.arrays import Array


@dataclass(frozen=True, eq=False)
class SimulationBox:
    """The parallelepiped that a simulation ran in, or a crystal's unit cell."""

    vectors: Array
    """(3, 3) float64, with an edge in each row. They are also the box as an array."""
    origin: Array
    """(3,) float64: the corner that the edges start from."""
    periodic: tuple[bool, ...] | None = None
    """For each edge, whether space repeats along it. None where the file does not say."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.vectors, dtype, copy=copy)

    @property
    def volume(self) -> float:
        return abs(float(np.linalg.det(self.vectors)))


def as_column(values: Any) -> Array:
    """An array, with Python objects as text."""
    values = np.asarray(values)
    return values.astype(str) if values.dtype == object else values


@dataclass(frozen=True, eq=False, repr=False)
class Particles:
    """What a file holds. Index it, with a mask for one, to choose some of the particles."""

    positions: Array
    """(N, 3) float64, or (N, 2) where the file has no z."""
    radii: Array | None = None
    """(N,) float64."""
    colors: Array | None = None
    """(N, 3) float32 sRGB in 0..1."""
    attributes: dict[str, Array] = field(default_factory=dict)
    box: SimulationBox | None = None

    def __post_init__(self) -> None:
        """So that lists and a DataFrame's columns serve as arrays."""
        own = vars(self)
        own["positions"] = np.asarray(self.positions)
        own["attributes"] = {name: as_column(values) for name, values in self.attributes.items()}

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        parts = [name for name in ("radii", "colors", "box") if getattr(self, name) is not None]
        return f"<Particles: {', '.join([f'{len(self):,} positions', *parts, *self.attributes])}>"

    def __getitem__(self, chosen: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        radii, colors = (None if a is None else a[rows] for a in (self.radii, self.colors))
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        return replace(
            self, positions=self.positions[rows], radii=radii, colors=colors, attributes=attributes
        )
