"""A layer through time. A scene is one track or more, and they share its clock."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.rendering.layered.layer import Layer, is_plain
from metaballs.scene.motion.base import Motion, Trajectory
from metaballs.scene.motion.field_function import FieldFunction
from metaballs.scene.motion.keyframes import Keyframes
from metaballs.scene.motion.trajectory import trajectory_of
from metaballs.scene.recordings import Recording

type AnyMotion = Motion | Recording | FieldFunction | Callable[[float], ArrayLike] | None


def within(outer: Layer, inner: Layer) -> Layer:
    """One of the layers that `outer` stands for. What `outer` sets comes first."""
    if is_plain(outer):
        return inner
    bounds = inner.bounds if outer.bounds is None else outer.bounds
    opacity = outer.opacity * inner.opacity
    return Layer(
        inner.subject,
        outer.style or inner.style,
        opacity,
        bounds=bounds,
        legend=outer.legend or inner.legend,
    )


@dataclass(frozen=True, eq=False)
class Track:
    layer: Layer
    """Still, as the motion finds it."""
    motion: AnyMotion
    seconds: float
    box: Array
    """The scene's."""

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def trajectory(self) -> Trajectory | None:
        field, motion = self.layer.field, self.motion
        if motion is None or isinstance(motion, Recording | FieldFunction) or not len(field):
            return None
        return trajectory_of(field, motion, self.seconds, self.layer.box(self.box))

    @cached_property
    def _morphing(self) -> Callable[[float], dict[str, Array]]:
        motion = self.motion
        return motion.morphing(self.seconds) if isinstance(motion, Keyframes) else lambda _: {}

    @property
    def is_layered(self) -> bool:
        """Whether its field alone would not do in its place."""
        several = isinstance(self.motion, Recording | FieldFunction) and self.motion.gives_layers
        return several or not is_plain(self.layer)

    def field(self, time: float) -> Field:
        field = self.layer.field
        if isinstance(self.motion, Recording):
            return self.motion.at(time / self.seconds)
        if isinstance(self.motion, FieldFunction):
            return self.motion.layers(time, field.dim)[0].field
        if self.trajectory is None:
            return field
        return field.replace(centers=self.trajectory(time), **self._morphing(time))

    def layers(self, time: float) -> list[Layer]:
        """A still layer is always the same object, which keeps its BVH."""
        if isinstance(self.motion, Recording):
            chains, *bound = self.motion.layers(time / self.seconds)
            if bound and self.layer.bounds is not None:
                from metaballs.scene.cutaway import pieces_in

                bound = [pieces_in(layer, self.layer.bounds) for layer in bound]
            return [within(self.layer, chains), *bound]  # Ligands show through faded chains.
        if isinstance(self.motion, FieldFunction):
            found = self.motion.layers(time, self.layer.field.dim)
        elif self.trajectory is None:
            return [self.layer]
        else:
            found = (Layer(self.field(time)),)
        return [within(self.layer, layer) for layer in found]
