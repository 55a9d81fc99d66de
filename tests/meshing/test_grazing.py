"""Cuts and joins keep the guarantee where two surfaces graze or coincide."""

from fractions import Fraction

import numpy as np
import pytest
from solids import as_manifold, assert_solid, crossing_pairs

import metaballs as mb
from metaballs.meshing.cleanup.geometry import one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_ordered

BASE = ((None, None, 0), None)
KINDS = ["other", "shared", "shifted", "turned", "remeshed", "box", "cylinder"]


def tool_for(solid, centers, kind, random):
    little = 10 ** random.uniform(-9, -4)
    vertex = solid.vertices[random.integers(len(solid.vertices))]
    match kind:
        case "other":
            return mb.mesh(mb.Field(random.uniform(-1.5, 1.5, (5, 3))), bounds=BASE)
        case "shared":
            return mb.mesh(mb.Field(centers[1:]), 0.25, BASE)
        case "shifted":
            return solid.moved(little * random.normal(size=3))
        case "turned":
            return solid.rotated(100 * little, random.normal(size=3))
        case "remeshed":
            return mb.mesh(mb.Field(centers), 0.31, BASE)
        case "box":
            return mb.mesh(mb.box((1, 1, 1), 2, 0)).moved(vertex * (1, 1, 0))
        case "cylinder":
            return mb.mesh(mb.capsule((0.5, 0, -9), (0.5, 0, 9), 0.5), 0.2, BASE).moved(vertex)


def operands(kind, seed):
    random = np.random.default_rng([seed, KINDS.index(kind)])
    centers = random.uniform(-1.5, 1.5, (5, 3)) * (1, 1, 0.5)
    solid = mb.mesh(mb.Field(centers), 0.25, BASE)
    offset = np.multiply((0, 30, 300, 1e6)[seed % 4], (1, -0.7, 0.2))
    return solid.moved(offset), tool_for(solid, centers, kind, random).moved(offset)


def pierces(ours, theirs):
    """Whether an edge of one triangle passes through the other, in exact arithmetic."""

    def turn(a, b, c, d):
        return np.cross(b - a, c - a) @ (d - a)

    a, b, c, *ends = np.vectorize(Fraction)(np.vstack([ours, theirs]))
    for p, q in zip(ends, ends[1:] + ends[:1], strict=True):
        turns = turn(p, q, a, b), turn(p, q, b, c), turn(p, q, c, a)
        if turn(a, b, c, p) * turn(a, b, c, q) < 0 and (min(turns) > 0 or max(turns) < 0):
            return True
    return False


def crossings(vertices, faces):
    """By the product's test, and by an independent one."""
    vertices = vertices.astype(float)
    rings, every = one_rings_of(faces, len(vertices)), np.ones(len(faces), bool)
    ours = crossing_faces(vertices, morton_ordered(vertices, faces), rings, every)
    pairs = vertices[faces[crossing_pairs(vertices, faces)]]
    return int(ours.sum()), sum(pierces(a, b) or pierces(b, a) for a, b in pairs)


def forms(mesh):
    """Its vertices, and as float32 holds them in two units, if it can."""
    yield mesh.vertices
    if abs(mesh.vertices).max() < 1e4:
        yield from ((mesh.vertices * scale).astype(np.float32) for scale in (1, 25.4))


def assert_combines(a, b):
    shared = (as_manifold(a) ^ as_manifold(b)).volume()
    for result, volume in (a.cut(b), a.volume), (a.joined(b), a.volume + b.volume):
        assert result.volume == pytest.approx(volume - shared, abs=2e-3 * volume)
        for vertices in forms(result) if len(result.faces) else ():
            assert_solid(vertices, result.faces)
            assert crossings(vertices, result.faces) == (0, 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_no_triangles_cross(kind, seed):
    assert_combines(*operands(kind, seed))


@pytest.mark.parametrize("name", ["plate_holes.STL", "teapot.stl"])
def test_real_parts_with_balls_and_with_themselves(data, name):
    part = mb.Mesh.load(data / "parts" / name)
    size, random = max(part.size), np.random.default_rng(0)
    balls = mb.mesh(mb.Field(random.choice(part.vertices, 6), size / 9), size / 40)
    for other in balls, part.moved((size / 7, 0, 0)), part.rotated(1e-4):
        assert_combines(part, other)


@pytest.mark.parametrize("kind", ["shared", "remeshed", "other"])
def test_nothing_goes_through_a_flat_base(kind):
    a, b = operands(kind, 0)
    assert a.cut(b).vertices[:, 2].min() == a.joined(b).vertices[:, 2].min() == 0


def test_a_speck_that_the_cut_misses_is_not_taken_for_a_film():
    ball = mb.mesh(mb.ball((0, 0, 0)), 0.25)
    both = ball.joined(ball.scaled(1e-5).moved((3, 0, 0)))
    assert both.cut(ball.moved((0, 1, 0))).pieces == 2
