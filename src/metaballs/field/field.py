"""The field: a set of balls, and the value that they add up to at every point."""

import importlib
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks, limits
from metaballs.arrays import Array
from metaballs.blocks import dense
from metaballs.blocks.balls import Balls
from metaballs.blocks.points import evaluate
from metaballs.checks import Bounds
from metaballs.colors import Color, ball_colors, opaque_colors
from metaballs.data.legends import Legend
from metaballs.field import csg_tree, transforms
from metaballs.field.arguments import checked_attributes, checked_mask, checked_sdfs, checked_shapes
from metaballs.field.base import FieldBase
from metaballs.field.combining import combined, linked, pending, started
from metaballs.field.extent import completed_box
from metaballs.field.falloffs import FALLOFFS, LEAST_REACH, Falloff, FiniteSupport, Smooth
from metaballs.field.packing import PackedBalls, linear_paints, pack_balls
from metaballs.field.skins import Paints, paints_of
from metaballs.formulas.curves import Curve
from metaballs.memory import require_memory
from metaballs.messages import counted

_PARTS = (
    *("centers", "radii", "strengths", "colors", "attributes"),
    *("falloff", "reach", "threshold", "extents", "axes", "tapers", "sdfs", "grouping", "kind"),
    *("legend", "is_particle"),
)
KINDS = "fluid", "molecule", "scan"
_LAZY = 64
"""From so many balls on, operators wait until their result is used."""
_NO_ATTRIBUTES: Mapping[str, Array] = MappingProxyType({})


class Field(FieldBase):
    """`value(p) = sum of strength * falloff(distance(p, ball) / radius)`, in 2D or 3D.

    Inside is where the value is above `threshold`. A field never changes: its parts are
    read-only arrays with a row for each ball, and `replace` makes a changed copy. Fields blend
    with `+`, dent with `-`, join without blending with `|`, and intersect with `&`.

    Args:
        centers: (N, 2) or (N, 3).
        radii: What each ball's visible radius would be alone, with a strength equal to the
            threshold. Like all that is given for each ball, it may be one value for all.
        strengths: A negative one carves. A strength or a radius of 0 adds nothing.
        colors: CSS names or hex, floats in 0..1, or integers in 0..255. They are kept as
            sRGB floats, and blend in linear light. In 2D they may have alpha.
        attributes: Arrays with a row for each ball, which a mesh carries to its vertices.
            Floats blend. Integers and text are the strongest ball's.
        falloff: A falloff, or the name of one.
        reach: In radii, for each ball, in place of the falloff's own. Time grows with its cube.
        threshold: The value at the surface.
        extents: (N, dim) half sizes of a box at each centre, from which distance is measured.
        axes: (N, dim, dim) matrices that turn and stretch each ball and its box. Column i is
            where the ball's own axis i points.
        tapers: The share of its radius that each has at the low end of its box's first axis.
        sdfs: For each ball that is a part, its signed distance, which then fills its box.
        grouping: Which balls blend and which are only joined, as `|` sets it.
        kind: What the balls stand for, if `"fluid"`, `"molecule"` or `"scan"`. They are meshed
            on a uniform grid by default.
        legend: What the colours stand for, as `color_by` sets it. New colours drop it.
        is_particle: Which balls `fluid` has weighed, so that `&` can mirror them in a container's
            walls and weigh them again. New strengths or a new reach drop it.
    """

    __array_ufunc__ = None

    def __init__(
        self,
        centers: ArrayLike,
        radii: ArrayLike = 1.0,
        *,
        strengths: ArrayLike = 1.0,
        colors: Color = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        falloff: Falloff | str = "smooth",
        reach: ArrayLike | None = None,
        threshold: float = 1.0,
        extents: ArrayLike | None = None,
        axes: ArrayLike | None = None,
        tapers: ArrayLike | None = None,
        sdfs: Any = None,
        grouping: Any = None,
        kind: str | None = None,
        legend: Legend | None = None,
        is_particle: ArrayLike | None = None,
    ) -> None:
        centers = checks.points("centers", centers)
        count, dim = centers.shape
        radii = checks.for_each("radii", checks.numbers("radii", radii, 0), count)
        strengths = checks.for_each("strengths", checks.numbers("strengths", strengths), count)
        falloff = checks.named("falloff", falloff, FALLOFFS, Falloff)
        threshold = checks.positive("threshold", threshold)
        if colors is not None:
            colors = (ball_colors if dim == 2 else opaque_colors)(colors)
            colors = checks.for_each("colors", colors, count, colors.shape[-1:])
        if reach is not None:
            if not isinstance(falloff, FiniteSupport):
                raise ValueError(
                    f"the falloff {falloff.name!r} has no reach; leave reach out, or use 'smooth'"
                )
            reach = checks.for_each("reach", checks.numbers("reach", reach, LEAST_REACH), count)
        if kind is not None and kind not in KINDS:
            raise ValueError(f"unknown kind {checks.quoted(kind)}; choose from {', '.join(KINDS)}")
        if not isinstance(legend, Legend | None):
            raise TypeError(f"a field's legend must be a Legend, not {checks.quoted(legend)}")
        if is_particle is not None:
            is_particle = checked_mask("is_particle", is_particle, count)
        if is_particle is not None and reach is None:
            raise ValueError("is_particle needs a reach for each ball; make the field with fluid")
        plain = extents is None and axes is None and tapers is None and sdfs is None
        shape = None if plain else checked_shapes(extents, axes, tapers, count, dim)
        grouping = None if grouping is None else csg_tree.checked(grouping, count)
        vars(self).update(
            centers=centers,
            radii=radii,
            strengths=strengths,
            colors=colors,
            attributes=_NO_ATTRIBUTES
            if attributes is None
            else checked_attributes(attributes, count),
            falloff=falloff,
            reach=reach,
            threshold=threshold,
            extents=shape and shape[0],
            axes=shape and shape[1],
            tapers=None if shape is None or tapers is None else shape[2],
            sdfs=None if shape is None or sdfs is None else checked_sdfs(sdfs, shape[0]),
            grouping=grouping,
            kind=kind,
            legend=legend,
            is_particle=is_particle,
        )

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a Field cannot be changed; use field.replace({name}=...)")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Put a chain of operators together, as one of its parts is first asked for."""
            if name in _PARTS and (chain := vars(self).get("_chain")):
                vars(self).update(combined(chain))
                vars(self).pop("_chain", None)
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return f"<Field: {counted(len(self), 'ball')} in {self.dim}D, {self.falloff}>"

    def _repr_png_(self) -> bytes:
        # Drawing lies above this layer, so it is reached through the public name.
        return importlib.import_module("metaballs").render(self)._repr_png_()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.parts(),)

    @property
    def _packed(self) -> PackedBalls:
        """Not a `cached_property`, whose lock a fork could copy while a kernel compiles."""
        return vars(self).get("_pack") or vars(self).setdefault("_pack", pack_balls(self))

    @property
    def curve(self) -> Curve:
        """The falloff as the kernels take it."""
        return self._packed.curve

    @property
    def balls(self) -> Balls:
        """The balls as the kernels take them."""
        return Balls(self.centers, *self._packed[1:])

    @cached_property
    def linear_colors(self) -> Array | None:
        """(N, 3), or where any is translucent (N, 4) and premultiplied."""
        return None if self.colors is None else linear_paints(self.colors)

    @cached_property
    def paints(self) -> Paints:
        """The colours and attributes of the balls, and then of the vertices of painted parts."""
        return paints_of(self)

    @property
    def linear_paints(self) -> Array | None:
        """Those colours, as `linear_colors` has them."""
        colors = self.paints.colors
        return (
            self.linear_colors if colors is self.colors or colors is None else linear_paints(colors)
        )

    def parts(self) -> dict[str, Any]:
        """The arguments that make this field."""
        return {name: getattr(self, name) for name in _PARTS} | {
            "attributes": dict(self.attributes)
        }

    def replace(self, **changes: Any) -> Field:
        """A copy with some of the constructor's arguments changed. New centres alone cost least."""
        if isinstance(changes.get("centers"), list | tuple) and not changes["centers"]:
            changes["centers"] = np.empty((0, self.dim))
        if changes.keys() == {"centers"}:
            centers = checks.points("centers", changes["centers"])
            if centers.shape == self.centers.shape:
                # Of what a field has worked out, only these two hold wherever its balls are.
                kept = {"_pack": self._packed, "linear_colors": self.linear_colors}
                own = {name: getattr(self, name) for name in _PARTS}
                return _unchecked(own | kept | {"centers": centers})
        parts = self.parts()
        if "colors" in changes:
            parts["legend"] = None
        if changes.keys() & {"strengths", "reach"}:
            parts["is_particle"] = None
        for name, value in parts.items():
            if isinstance(value, np.ndarray) and value.strides[0] == 0 and len(value):
                parts[name] = value[0]  # One value for all suits any count of balls.
        return Field(**parts | changes)

    def __call__(self, points: ArrayLike) -> Array:
        """The value at points (M, dim), as (M,). Points in any other arrangement keep it."""
        return self._evaluate(points, gradient=False)[..., 0]

    def gradient(self, points: ArrayLike) -> Array:
        """The analytic gradient at points (M, dim), as (M, dim). It points into the surface."""
        return self._evaluate(points, gradient=True)

    def _points(self, points: ArrayLike) -> Array:
        array = checks.numbers("points", points)
        dims = [(self.dim,)] if len(self) else [(2,), (3,)]  # `Field([])` cannot know its own.
        return array if array.shape[-1:] in dims else checks.points("points", array, self.dim)

    def _evaluate(self, points: ArrayLike, *, gradient: bool) -> Array:
        array = self._points(points)
        if array.shape[-1] != self.dim:
            return np.zeros(array.shape if gradient else (*array.shape[:-1], 1))
        out = evaluate(self.curve, self.balls, array.reshape(-1, self.dim), gradient=gradient)
        out *= self.threshold
        return out.reshape(*array.shape[:-1], out.shape[1])

    def sample(self, shape: int | tuple[int, ...], bounds: Bounds = None) -> Array:
        """Values on a grid that spans `bounds`, end points included, as float32 [ix, iy(, iz)]."""
        counts = np.broadcast_to(shape, self.dim) if np.ndim(shape) == 0 else np.asarray(shape)
        if counts.shape != (self.dim,) or counts.dtype.kind not in "iu" or counts.min() < 1:
            raise ValueError(f"shape must be {self.dim} whole numbers from 1 up, not {shape!r}")
        what, samples = f"a grid of the shape {shape}", float(np.prod(counts, dtype=float))
        limits.SAMPLES.check(what, samples)
        require_memory(4 * samples, what, limits.SAMPLES.remedy)
        box = completed_box(self, checks.box(bounds, self.dim))
        return dense.sample(self.curve, self.balls, box, counts, self.threshold)

    def _then(self, sign: str, other: Field) -> Field:
        chain = vars(self).get("_chain") or started(self.parts())
        dim = chain.whole["dim"]
        # `Field([])` cannot know its dimension, as when a game's last ball is gone.
        if other.dim != dim and not len(other):
            other = nothing_like(other, dim)
        elif other.dim != dim and not chain.length:
            chain = started(nothing_like(self, other.dim).parts())
        chain = linked(chain, sign, other.parts())
        return _unchecked(combined(chain) if chain.length < _LAZY else pending(chain))

    def __add__(self, other: Field) -> Field:
        if not isinstance(other, Field):
            return NotImplemented
        return self._then("+", other)

    def __or__(self, other: Field) -> Field:
        """The larger value of the two at each point, with the winner's colour and gradient."""
        if not isinstance(other, Field):
            return NotImplemented
        return self._then("|", other)

    def __and__(self, other: Field) -> Field:
        """The smaller value of the two at each point, which leaves what is inside both.

        A side with no colours takes the other's at each point, and the attributes that it lacks.
        A fluid is mirrored in the other's walls first, so that it meets them flush.
        """
        if not isinstance(other, Field):
            return NotImplemented
        if self._is_smooth_fluid != other._is_smooth_fluid:
            return importlib.import_module("metaballs.sources.walls").contained(self, other)
        return self._then("&", other)

    @property
    def _is_smooth_fluid(self) -> bool:
        weighed = self.kind == "fluid" and self.reach is not None
        return self.is_particle is not None or (weighed and isinstance(self.falloff, Smooth))

    def __radd__(self, other: int) -> Field:
        """So that `sum(parts)`, which starts from 0, works."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __neg__(self) -> Field:
        return self.replace(
            strengths=-self.strengths, grouping=self.grouping and csg_tree.negated(self.grouping)
        )

    def __sub__(self, other: Field) -> Field:
        """A soft dent. From a fluid it takes just the other's shape."""
        if not isinstance(other, Field):
            return NotImplemented
        if self.kind == "fluid" and isinstance(self.falloff, FiniteSupport):
            return importlib.import_module("metaballs.field.complement").without(self, other)
        return self + -other

    def offset(self, distance: float) -> Field:
        """One part, whose surface is everywhere this far outside. A negative distance is inside."""
        return _derived().offset(self, distance)

    def hollowed(self, wall: float) -> Field:
        """With all that lies deeper than this taken out. The outside stays as it is."""
        return _derived().hollowed(self, wall)

    def extruded(self, depth: float, radius: float | None = None) -> Field:
        """A 2D field as a solid, from z = 0 up to `depth`. `radius` rounds its edges."""
        return _derived().extruded(self, depth, radius)

    def distance(self, points: ArrayLike) -> Array:
        """From the surface to points (M, dim), as (M,). It is negative inside."""
        return _derived().nearest(self, self._points(points))[0]

    def nearest(self, points: ArrayLike) -> Array:
        """The point of the surface that is closest to each of these, as (M, dim)."""
        return _derived().nearest(self, self._points(points))[1]

    def moved(self, offset: ArrayLike) -> Field:
        return self.replace(centers=self.centers + checks.point("offset", offset, self.dim))

    def rotated(
        self, degrees: float, axis: str | ArrayLike = "z", about: ArrayLike | None = None
    ) -> Field:
        """Turned counter-clockwise about `axis`, which is a name or a direction. In 2D, x to y."""
        return self._transformed(transforms.rotation(degrees, axis, self.dim), about)

    def scaled(self, factor: ArrayLike, about: ArrayLike | None = None) -> Field:
        """Grown by one factor, or by one for each axis."""
        return self._transformed(transforms.scaling(factor, self.dim), about)

    def mirrored(self, axis: str | ArrayLike, about: ArrayLike | None = None) -> Field:
        """Reflected along `axis`: `mirrored("x")` negates x."""
        return self._transformed(transforms.reflection(axis, self.dim), about)

    def _transformed(self, matrix: Array, about: ArrayLike | None) -> Field:
        pivot = np.zeros(self.dim) if about is None else checks.point("about", about, self.dim)
        return self.replace(**transforms.applied(matrix, pivot, self.parts()))


def _derived() -> Any:
    """What starts from a field's own surface needs the meshers, which lie above this layer."""
    return importlib.import_module("metaballs.sources.derived")


def nothing_like(field: Field, dim: int) -> Field:
    """An empty field that combines with whatever this one does."""
    return Field(np.empty((0, dim)), falloff=field.falloff, threshold=field.threshold)


def _unchecked(parts: dict[str, Any]) -> Field:
    field = object.__new__(Field)
    vars(field).update(parts)
    return field


def _rebuild(parts: dict[str, Any]) -> Field:
    return Field(**parts)


def require_field(caller: str, field: object, dim: int | None = None) -> None:
    if not isinstance(field, Field):
        raise TypeError(
            f"{caller} takes a Field, not {checks.quoted(field)};"
            " make one with Field(centers) or cloud(particles)"
        )
    if dim and field.dim != dim:
        remedy = "use outline, or give its centres a z" if dim == 3 else "use mesh, or drop the z"
        raise ValueError(f"{caller} takes a {dim}D field, and this one is {field.dim}D; {remedy}")
