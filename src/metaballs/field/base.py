"""What the helpers of `Field` need of it, so that they can lie below it."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import Balls
from metaballs.blocks.survey import Survey, survey_of
from metaballs.data.legends import Legend
from metaballs.field.csg_tree import intersects
from metaballs.field.falloffs import Falloff
from metaballs.formulas.curves import Curve


class FieldBase:
    """`Field` documents these."""

    centers: Array
    radii: Array
    strengths: Array
    colors: Array | None
    attributes: Mapping[str, Array]
    falloff: Falloff
    reach: Array | None
    threshold: float
    extents: Array | None
    axes: Array | None
    """`extents` and `axes` are both `None` where every ball is plain, and otherwise neither is."""
    tapers: Array | None
    sdfs: Array | None
    grouping: tuple[Any, ...] | None
    kind: str | None
    legend: Legend | None
    is_particle: Array | None

    def __len__(self) -> int:
        return len(self.centers)

    @property
    def dim(self) -> int:
        return int(self.centers.shape[1])

    @property
    def carves(self) -> bool:
        """Whether any ball has a negative strength, or may be cut by an intersection."""
        return bool(self.strengths.min(initial=0) < 0) or intersects(self.grouping)

    @cached_property
    def is_part(self) -> Array:
        """A mask of the balls that have a signed distance."""
        return frozen(np.zeros(len(self), bool) if self.sdfs is None else self.sdfs.astype(bool))

    @cached_property
    def survey(self) -> Survey:
        return survey_of(self.balls)

    @property
    @abstractmethod
    def curve(self) -> Curve: ...

    @property
    @abstractmethod
    def balls(self) -> Balls: ...

    @abstractmethod
    def __call__(self, points: ArrayLike) -> Array: ...

    @abstractmethod
    def replace(self, **changes: Any) -> FieldBase: ...
