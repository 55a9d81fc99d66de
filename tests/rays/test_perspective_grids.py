import numpy as np
import pytest
from rays.test_triangles import first_crossings
from skins import CENTER, globe

import metaballs as mb
from metaballs import checks
from metaballs.rays.packets import DISTANCE
from metaballs.rays.perspective_grids import grid_along, grid_for_eye, intersect_grid
from metaballs.rays.triangle_scene import build_triangle_scene

SIZE = 61, 47


def scene_of(mesh, bounds=None):
    return build_triangle_scene(mesh.data, checks.box(bounds, 3), None)


def blobs(random):
    return mb.mesh(mb.Field(random.uniform(0, 4, (12, 3)) + 1e4, 0.7), 0.23)


def cast(grid, origins, directions, limit=np.inf):
    count = len(origins)
    rays = np.full((7, count + 16), -1.0)
    rays[:, :count] = np.vstack([origins.T, directions.T, np.broadcast_to(limit, count)])
    intersect_grid(grid, rays, count, np.empty(count + 16, np.int32))
    return rays[DISTANCE, :count]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize(
    ("away", "fov", "flat"), [(7, 20, False), (900, 0.3, False), (9, 30, True)]
)
def test_a_camera_s_rays_meet_the_first_triangle(away, fov, flat):
    random = np.random.default_rng(away)
    mesh, target = blobs(random), random.uniform(1, 3, 3) + 1e4
    position = target + away * unit(random.normal(size=3))
    lens = mb.Camera(position=position, target=target, fov=fov, orthographic=flat).lens(*SIZE)
    offsets = lens.corner + random.uniform(0, SIZE, (300, 2)) @ [lens.across, lens.down]
    origins = position + offsets * flat
    directions = unit(0 * offsets + target - position if flat else offsets)
    expected = first_crossings(mesh, origins, directions)
    assert np.isfinite(expected).sum() > 40
    found = cast(grid_for_eye(scene_of(mesh), lens), origins, directions)
    assert np.allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("way", [(0, 0, -1), (1, 1, 1), (-1, 0.4, 0.1)])
def test_a_lamp_s_rays_meet_the_first_triangle_within_their_length(way):
    random, way = np.random.default_rng(0), unit(np.array(way))
    mesh, origins = blobs(random), random.uniform(-0.5, 4.5, (500, 3)) + 1e4
    origins = origins[mb.part(mesh)(origins) < 0.99]
    directions, limits = 0 * origins + way, random.choice([1.5, np.inf], len(origins))
    expected = first_crossings(mesh, origins, directions)
    expected[expected > limits] = np.inf
    assert np.isfinite(expected).sum() > 20
    found = cast(grid_along(scene_of(mesh), tuple(way)), origins, directions, limits)
    assert np.allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("way", [(0, 0, 1), (1, 2, -3)])
def test_no_ray_slips_through_a_vertex_or_an_edge(way):
    mesh, way = mb.mesh(globe()), unit(np.array(way))
    targets = np.vstack([mesh.vertices, mesh.vertices[mesh.faces[:, :2]].mean(axis=1)])
    targets = targets[unit(targets - CENTER) @ way < -0.3]
    found = cast(grid_along(scene_of(mesh), tuple(way)), targets - 20 * way, 0 * targets + way)
    assert abs(found - 20).max() < 0.05


def test_what_a_grid_would_get_wrong_or_be_slow_at_is_left_to_the_bvh():
    mesh = mb.mesh(globe())
    inside = mb.Camera(position=CENTER + (1, 0, 0), target=CENTER).lens(*SIZE)
    assert grid_for_eye(scene_of(mesh), inside) is None
    assert grid_along(scene_of(mesh, (CENTER - 99, CENTER)), (0.0, 0.0, 1.0)) is None
    with_stray = mb.mesh(mb.Field([(0, 0, 0), (900, 900, 900)], 1), 0.1)
    assert grid_along(scene_of(with_stray), (0.0, 0.0, 1.0)) is None
