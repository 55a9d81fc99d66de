"""Blocks that are proved to lie within a fluid."""

import numpy as np
import pytest

import metaballs as mb
from metaballs.field.narrow_band import STEP, domain_of, surface_blocks
from metaballs.meshing import interior

EVERYWHERE = np.array([[-np.inf] * 3, [np.inf] * 3])


def porous_block(seed, **options):
    """Jittered particles of unlike size, of which a few are missing."""
    random = np.random.default_rng(seed)
    points = 2.0 * np.indices((30, 30, 30)).reshape(3, -1).T
    points = (points + random.normal(0, 0.3, points.shape))[random.random(len(points)) > 3e-4]
    radii = random.uniform(0.95, 1, len(points))
    return mb.Field(points + 1e4 * seed, radii, falloff=mb.Spline(4), **options)


def least_in_each_block(field, grid, blocks):
    samples = np.indices((STEP + 1,) * 3).reshape(3, -1).T
    places = (blocks.corners[:, None] * STEP + samples) * grid.spacing + grid.origin
    return field(places.reshape(-1, 3)).reshape(len(places), -1).min(axis=1)


@pytest.mark.parametrize(("seed", "cell"), [(0, 1.0), (1, 0.63), (2, 1.3)])
def test_no_block_with_a_sample_outside_is_taken_for_full(seed, cell):
    field = porous_block(seed)
    domain = domain_of(cell, EVERYWHERE)
    least = least_in_each_block(field, domain.grid, surface_blocks(field, domain))
    # At this threshold, a quarter of the inner blocks hold a bubble.
    field = field.replace(threshold=float(np.quantile(least[least > 0.3], 0.25)))
    blocks = surface_blocks(field, domain)
    truly = least_in_each_block(field, domain.grid, blocks) > field.threshold
    full = interior.full_blocks(field, domain.grid, blocks)
    assert not (full & ~truly).any()
    assert full.sum() >= 0.4 * truly.sum() > 0


@pytest.mark.parametrize("bounds", [None, ((None, 21.3, None), (40.2, None, 33))])
def test_the_mesh_is_the_same_without_the_proof(bounds, monkeypatch):
    field = mb.fluid(porous_block(0).centers, 1, surface="splashsurf")
    quick = mb.mesh(field, 0.8, bounds)
    monkeypatch.setattr(interior, "_CROWD", np.inf)
    plain = mb.mesh(field, 0.8, bounds)
    assert quick.cavities
    assert np.array_equal(quick.vertices, plain.vertices)
    assert np.array_equal(quick.faces, plain.faces)


@pytest.mark.parametrize(
    "falloff", ["smooth", "spline", "gaussian", "wyvill", "cone", mb.Smooth(power=2)]
)
def test_the_bound_is_nowhere_above_the_falloff(falloff):
    curve = mb.ball((0, 0, 0), 1, falloff=falloff).curve
    bound = interior._bound_for(curve, 1.0)
    squares = np.random.default_rng(0).uniform(0, 1, (3, 200_000)) ** 3
    profiles = interior._profile((1 - bound.bend * squares).clip(0))
    product = bound.gain * profiles.prod(axis=0) - bound.sink
    assert bound.gain > 0
    assert (product <= 1.001 * curve.value(squares.sum(axis=0)) + 1e-6).all()
