"""A proxy: the root of a part's q, interpolated between nodes, which stands in for it in a draft.

There is a node at every fifth sample, with the exact root and its gradient. Where the root is
convex or concave it lies between the trilinear blend of the nodes' values and that of their tangent
planes. The proxy is the mean of those two, which is exact for any quadratic. It needs no nodes but
those of its own *voxel*, so a sharp edge spoils no flat face beside it. In a voxel whose error is
too great, the part itself is asked.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, Balls, offset_to
from metaballs.blocks.grid import SIDE
from metaballs.blocks.parts import root_of
from metaballs.compute.jit import inline
from metaballs.compute.memory import gather, unsigned
from metaballs.compute.shuffle import gather_four
from metaballs.compute.simd import Lanes, bits, floats, ints
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, where
from metaballs.formulas.ranges import mix
from metaballs.formulas.terms import gradient_of, term_of
from metaballs.formulas.vectors import Vector, choose, madd, minus, scaled, thrice

STRIDE = 5
"""Cells along a voxel's side."""
VOXELS = (SIDE - 1) // STRIDE
"""Along a block's side."""

type Node = tuple[Lanes, Vector]
"""A root, and its change over a voxel along each axis."""


class Proxy(NamedTuple):
    nodes: Array
    """(Z, Y, X, 4) float32. Only those of the draft's blocks are filled in."""
    errors: Array
    """(Z, Y, X) float32: about how far out the root may be in the voxel that starts at a node."""
    leeway: float
    """A voxel with a greater error is *poor*."""
    first: tuple[int, int, int]
    """The block at which the nodes start."""
    origin: tuple[float, float, float]
    spacing: float
    balls: Balls
    ball: int
    """The part."""
    weight: float
    surface: float
    """Its root on its own faces."""
    rise: float
    """The most that its root changes over a cell."""


@inline
def steps_of(proxy: Proxy) -> tuple[int, int]:
    """From a node's number to the next along y and along z."""
    return proxy.errors.shape[2], proxy.errors.shape[2] * proxy.errors.shape[1]


@inline
def voxel_at(proxy: Proxy, place: Vector) -> Lanes:
    """Places are in voxels from the origin."""
    down, deep = steps_of(proxy)
    return ints(place[0]) + ints(place[1]) * down + ints(place[2]) * deep


@inline
def bowed(first: Lanes, last: Lanes, slopes: tuple[Lanes, Lanes], share: Real) -> Lanes:
    """At a share of 0 it is exactly `first`, so two blocks agree on the samples that they share."""
    return first + share * (last - first + (slopes[0] - slopes[1]) * (0.5 - 0.5 * share))


@inline
def _between(a: Node, b: Node, axis: int, share: Lanes) -> Node:
    (ours, u), (theirs, v) = a, b
    gradient = mix(u[0], v[0], share), mix(u[1], v[1], share), mix(u[2], v[2], share)
    return bowed(ours, theirs, (u[axis], v[axis]), share), gradient


@inline
def node_at(proxy: Proxy, node: Lanes) -> Node:
    root, x, y, z = gather_four(proxy.nodes, 4 * node)
    return root, (x, y, z)


@inline
def along_x(proxy: Proxy, node: Lanes, share: Lanes) -> Node:
    return _between(node_at(proxy, node), node_at(proxy, node + 1), 0, share)


@inline
def _in_sheet(proxy: Proxy, node: Lanes, x: Lanes, y: Lanes) -> Node:
    return _between(along_x(proxy, node, x), along_x(proxy, node + steps_of(proxy)[0], x), 1, y)


@inline
def interpolated(proxy: Proxy, place: Vector) -> Node:
    node, (x, y, z) = voxel_at(proxy, place), place
    x, y, z = x - floats(ints(x)), y - floats(ints(y)), z - floats(ints(z))
    far = _in_sheet(proxy, node + steps_of(proxy)[1], x, y)
    return _between(_in_sheet(proxy, node, x, y), far, 2, z)


@inline
def exactly(proxy: Proxy, point: Vector, origin: Vector, wanted: Lanes) -> Node:
    """At points as `offset_to` takes them. The search passes over those that are not numbers."""
    balls, ball = proxy.balls, unsigned(proxy.ball)
    offset = choose(wanted, offset_to(balls, ball, point, origin), thrice(floats(np.nan)))
    spare = 2 * STRIDE * proxy.rise  # A voxel that the band enters has all its nodes right.
    root, gradient = root_of(balls.sdfs, balls, ball, offset, spare)  # type: ignore[arg-type]
    return root, scaled(gradient, balls.terms[ball, SCALE] * np.float32(proxy.spacing))


@inline
def root_at(proxy: Proxy, point: Vector, origin: Vector) -> tuple[Node, Lanes]:
    """With its error, which is negative where it is exact."""
    place = scaled(madd(point, minus(origin, proxy.origin), 1), 1 / proxy.spacing)
    (root, gradient), error = (
        interpolated(proxy, place),
        gather(proxy.errors, voxel_at(proxy, place)),
    )
    poor = error > proxy.leeway
    if bits(poor):
        true, way = exactly(proxy, point, origin, poor)
        root, gradient = where(poor, true, root), choose(poor, way, gradient)
    return (maximum(root, 0), gradient), where(poor, -1, error)


@inline
def term_at(proxy: Proxy, curve: Curve, root: Lanes) -> Lanes:
    root = maximum(root, 0)
    return term_of(curve, root * root, np.float32(proxy.weight))


@inline
def proxy_at(
    proxy: Proxy | None, curve: Curve, point: Vector, origin: Vector
) -> tuple[Lanes, Vector]:
    """The part's term and its gradient, to be added to those of `sum_at`."""
    if proxy is None:
        return floats(0), thrice(floats(0))
    (root, way), _ = root_at(proxy, point, origin)
    weight, scale = np.float32(proxy.weight), np.float32(1 / proxy.spacing)
    gradient = gradient_of(curve, root * root, scaled(way, root), weight, scale)
    return term_at(proxy, curve, root), gradient
