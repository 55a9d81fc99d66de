import numpy as np
import pytest
from skins import CENTER, RADIUS, globe

import metaballs as mb


def first_crossings(mesh, origins, directions):
    """Möller and Trumbore's test, on every triangle."""
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    found = []
    for origin, direction in zip(origins, directions, strict=True):
        p, q = np.cross(direction, c - a), np.cross(origin - a, b - a)
        u, v, t = np.array([((origin - a) * p).sum(1), q @ direction, ((c - a) * q).sum(1)])
        u, v, t = np.array([u, v, t]) / ((b - a) * p).sum(1)
        found.append(t[(u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0)].min(initial=np.inf))
    return np.array(found)


@pytest.mark.parametrize("seed", range(3))
def test_rays_from_anywhere_meet_a_part_where_they_first_cross_a_triangle(seed):
    random = np.random.default_rng(seed)
    mesh = mb.mesh(mb.Field(random.uniform(0, 4, (12, 3)) + 1e4, 0.7), 0.23)
    origins, directions = random.uniform(-1, 5, (300, 3)) + 1e4, random.normal(size=(300, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    expected = first_crossings(mesh, origins, directions)
    assert np.isfinite(expected).sum() > 40
    assert np.allclose(mb.raycast(mb.part(mesh), origins, directions), expected, atol=1e-4)


@pytest.mark.parametrize("spread", [0, 0.01, 0.3])
@pytest.mark.parametrize("way", [(0, 0, -1), (1, 1, 1), (-1, 0.4, -1e-35)])
def test_rays_that_go_together_meet_what_each_would_alone(way, spread):
    random = np.random.default_rng(0)
    mesh = mb.mesh(mb.Field(random.uniform(0, 4, (12, 3)), 0.7), 0.23)
    directions = way + random.normal(0, spread, (96, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    targets = random.uniform(1, 3, (6, 3)).repeat(16, axis=0) + random.normal(0, 0.2, (96, 3))
    origins = targets - directions * random.uniform(0, 5, (96, 1))
    expected = first_crossings(mesh, origins, directions)
    assert np.isfinite(expected).sum() > 20
    assert np.allclose(mb.raycast(mb.part(mesh), origins, directions), expected, atol=1e-4)


def test_no_ray_slips_through_a_vertex_or_an_edge():
    field = globe()
    mesh = mb.mesh(field)
    targets = np.vstack([mesh.vertices, mesh.vertices[mesh.faces[:, :2]].mean(axis=1)])
    assert abs(mb.raycast(field, CENTER, targets - CENTER) - RADIUS).max() < 0.05


@pytest.mark.parametrize("style", ["glossy", "glass", "toon"])
@pytest.mark.parametrize("bounds", [None, ((None, CENTER[1] - 1, None), (None, None, 10))])
def test_a_skin_looks_like_the_ball_that_it_is(style, bounds):
    camera = mb.Camera(position=CENTER + (9, -22, 12), target=CENTER)
    ours, theirs = (
        np.asarray(mb.render(field, (90, 90), bounds, style, camera, background="white"), int)
        for field in (globe(0.2).replace(colors="teal"), mb.ball(CENTER, RADIUS, color="teal"))
    )
    assert (abs(ours - theirs).max(axis=-1) > 16).mean() < 0.01
