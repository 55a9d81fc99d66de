import numpy as np
import pytest

import metaballs as mb
from metaballs.sources import spacing
from metaballs.sources.fluid_radius import particle_radius_of


def sphere(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def test_a_randomly_strewn_surface_closes_into_a_skin():
    field = mb.cloud(sphere(3000))
    assert (field(sphere(20_000)) > 1).mean() > 0.9995


def test_a_vast_cloud_gets_the_radius_that_all_its_points_would_give(monkeypatch):
    block = np.indices((80, 80, 70)).reshape(3, -1).T * 0.05
    block += np.random.default_rng(0).normal(0, 0.005, block.shape)
    points = sphere(450_000)
    from_parts = particle_radius_of(block), spacing.skin_radius(points)
    monkeypatch.setattr(spacing, "_MOST_IN_TREE", 10**9)
    from_all = particle_radius_of(block), spacing.skin_radius(points)
    assert from_parts == pytest.approx(from_all, rel=0.05)


def test_a_real_scan_gives_a_light_mesh(data):
    field = mb.cloud(mb.read(data / "pointclouds" / "bunny.ply"))
    assert len(mb.mesh(field).faces) < 30 * len(field)


def test_speeds_run_from_deep_to_pale_and_numbers_from_blue_to_red():
    values = np.array([0, 1, 2, np.nan])
    attributes = {"velocity": np.outer(values, (0, -3, 4)), "heat": values}
    drops = mb.Particles(np.eye(4, 3), attributes=attributes)
    still, middling, fast, unknown = mb.fluid(drops, 1, color_by="velocity").colors.sum(axis=1)
    assert still < middling < fast < unknown
    colors = mb.cloud(drops, color_by="heat", color_range=(0, 1)).colors
    assert np.sign(colors[:3, 0] - colors[:3, 2]).tolist() == [-1, 1, 1]
    with pytest.raises(ValueError, match="needs color_by"):
        mb.cloud(drops, color_range=(0, 1))
    with pytest.raises(ValueError, match="have no attributes"):
        mb.cloud(np.eye(3), color_by="heat")


def test_a_data_frame_is_read_by_its_column_names():
    import pandas as pd

    table = pd.DataFrame({"radius": [0.5, 1], "y": [1, 2], "x": [3, 4], "name": ["a", "b"]})
    field = mb.cloud(table)
    assert (field.centers.tolist(), field.radii.tolist()) == ([[3, 1], [4, 2]], [0.5, 1])
    assert field.attributes["name"].tolist() == ["a", "b"]
    assert mb.cloud(pd.DataFrame([[1, 2, 3]]), 1).centers.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("falloff", ["inverse", "inverse-square"])
def test_the_radius_under_an_inverse_falloff_keeps_the_surface_near_the_points(falloff):
    points = np.random.default_rng(0).uniform(0, 10, (2000, 2))
    field = mb.cloud(points, falloff=falloff)
    assert (field(points + 0.01) > 1).mean() > 0.9
    assert field([(-4, 5), (14, 14)]).max() < 1


def painted(name, values, **options):
    particles = mb.Particles([(n, 0, 0) for n in range(len(values))], attributes={name: values})
    return mb.cloud(particles, 1, color_by=name, **options)


def test_numbers_that_are_labels_get_a_key_unless_a_range_is_given():
    assert list(painted("Type", [1, 10, 2, 1]).legend.colormap) == ["1", "2", "10"]
    assert list(painted("wet", [True, False]).legend.colormap) == ["False", "True"]
    assert painted("type", [1, 10, 2], color_range=(0, 10)).legend.range == (0, 10)
    assert painted("type", [1.5, 10, 2]).legend.range
    assert painted("mass", [1, 10, 2]).legend.range


@pytest.mark.parametrize("values", [[0, 10, np.nan], [(0, 0), (3, 4), (np.nan, 0)]])
def test_a_missing_number_has_no_colour_of_the_scale(values, capsys):
    field = painted("heat", values)
    scale = field.legend.colors(np.linspace(*field.legend.range, 256))
    assert np.linalg.norm(scale - field.colors[2], axis=1).min() > 0.15
    assert "no number for 'heat'" in capsys.readouterr().err
