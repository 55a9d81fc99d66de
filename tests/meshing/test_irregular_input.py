"""Every clean-up step, cut and writer keeps its promises on untidy fields and on real files."""

import math

import irregular
import numpy as np
import pytest
from mesh_files import READERS
from scipy.spatial import KDTree
from solids import as_manifold, assert_solid, assert_sound, shell_volumes, sphere_volume

import metaballs as mb
from metaballs.io.readers.formats import READERS as PARTICLE_READERS

each_kind = pytest.mark.parametrize("kind", irregular.KINDS)


def assert_smooths(mesh, iterations):
    smooth = mesh.smoothed(iterations)
    assert_sound(smooth)
    moved = np.linalg.norm(smooth.vertices - mesh.vertices, axis=1)
    assert moved.max() <= math.sqrt(iterations) * mesh.cell * (1 + 1e-6)
    assert shell_volumes(smooth) == pytest.approx(shell_volumes(mesh), rel=1.1e-3, abs=0)
    return smooth


def assert_fills_and_drops(mesh):
    volumes, filled = shell_volumes(mesh), mesh.filled()
    assert_sound(filled)
    assert shell_volumes(filled).min() > 0
    assert mesh.volume <= filled.volume * (1 + 1e-9) <= volumes[volumes > 0].sum() * (1 + 1e-6)

    radius = (volumes.max() / sphere_volume(1)) ** (1 / 3) / 2
    large = filled.without_droplets(radius)
    assert_sound(large)
    assert shell_volumes(large).tolist() == pytest.approx(
        [volume for volume in shell_volumes(filled) if volume >= sphere_volume(radius)]
    )


def assert_decimates(mesh):
    for light in (mesh.decimated(len(mesh.faces) // 3), mesh.decimated(error=mesh.cell / 20)):
        assert_sound(light)
        assert len(light.faces) < len(mesh.faces)
        assert np.array_equal(np.sign(shell_volumes(light)), np.sign(shell_volumes(mesh)))
    assert KDTree(mesh.vertices).query(light.vertices)[0].max() <= mesh.cell / 20 * (1 + 1e-6)
    assert abs(light.volume - mesh.volume) <= mesh.area * mesh.cell / 20
    return light


def assert_cuts(mesh, random):
    through, way = mesh.vertices[random.integers(len(mesh.vertices))], random.normal(size=3)
    way *= max(mesh.size) / np.linalg.norm(way)
    drill = mb.capsule(through - way, through + way, 4 * mesh.cell)
    tool = mb.mesh(drill, mesh.cell, (through - max(mesh.size) / 4, None))
    cut = mesh.cut(tool)
    assert_sound(cut)
    assert cut.volume == pytest.approx((as_manifold(mesh) - as_manifold(tool)).volume(), rel=1e-4)
    assert cut.volume < mesh.volume
    return cut


def assert_saves(mesh, path):
    mesh.save(path)
    vertices, faces = READERS[path.suffix](path)
    assert_solid(vertices, faces)
    assert len(faces) == len(mesh.faces)
    a, b, c = (np.asarray(vertices, float) - vertices[0])[faces.T]
    assert np.einsum("ij,ij", a, np.cross(b, c)) / 6 == pytest.approx(mesh.volume, rel=1e-3)


def assert_survives_everything(mesh, seed):
    """Each step takes the mesh as it was made, and also what the other steps leave."""
    random = np.random.default_rng(seed)
    assert_sound(mesh)
    assert_fills_and_drops(mesh)
    smooth = assert_smooths(mesh, 10)
    assert_smooths(assert_decimates(mesh), 3)
    assert_decimates(assert_smooths(assert_cuts(mesh, random), 2))
    return assert_cuts(assert_decimates(smooth), random)


@each_kind
@pytest.mark.parametrize("seed", range(6))
def test_smoothing_keeps_each_shells_volume_and_moves_no_vertex_far(kind, seed):
    mesh = mb.mesh(kind(seed))
    smooth = assert_smooths(mesh, [10, 10, 1, 3, 40, 300][seed])
    assert smooth.area < mesh.area


@each_kind
def test_more_iterations_smooth_more(kind):
    mesh = mb.mesh(kind(0))
    assert mesh.smoothed(100).area < mesh.smoothed(10).area < mesh.area


@each_kind
@pytest.mark.parametrize("seed", range(6, 8))
def test_every_step_after_every_other_and_then_every_writer(kind, seed, tmp_path):
    field = kind(seed)
    base = (None, None, np.quantile(field.centers[:, 2], 0.2)) if seed % 2 else None
    finished = assert_survives_everything(mb.mesh(field, None, (base, None)), seed)
    assert base is None or finished.vertices[:, 2].min() == base[2]
    for ending in READERS:
        assert_saves(finished, tmp_path / f"a{ending}")


@pytest.mark.parametrize("folder", ["molecules", "particles", "pointclouds"])
def test_every_real_file(data, folder, tmp_path, subtests):
    paths = sorted(path for path in (data / folder).iterdir() if path.suffix in PARTICLE_READERS)
    assert len(paths) > 5
    endings = list(READERS)
    for n, path in enumerate(paths):
        with subtests.test(path.name):
            make = {"molecules": mb.molecule, "particles": mb.fluid}.get(folder, mb.cloud)
            mesh = mb.mesh(field := make(mb.read(path)))
            if len(mesh.faces) > 12_000:  # The whole mesh is smoothed, and a slab goes on.
                assert_smooths(mesh, 10)
                share = 12_000 / len(mesh.faces) / 2
                low, high = np.quantile(mesh.vertices[:, 0], [0.5 - share, 0.5 + share])
                mesh = mb.mesh(field, mesh.cell, ((low, None, None), (high, None, None)))
            finished = assert_survives_everything(mesh, n)
            # float32 cannot hold a survey's coordinates, and such formats refuse them.
            far = abs(mesh.vertices).max() > 1e5 * mesh.cell
            assert_saves(finished, tmp_path / f"a{'.ply' if far else endings[n % len(endings)]}")
