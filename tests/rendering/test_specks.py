"""What is under a pixel wide shows in proportion to its area."""

import numpy as np
import pytest

import metaballs as mb

SITES = np.indices((30, 20)).reshape(2, -1).T
CENTERS = 5 * SITES + np.random.default_rng(0).uniform(2, 4, SITES.shape)
SIZE = 210, 101


def cover(field, size=SIZE, **options):
    return mb.render(field, size, "pixels", **options).pixels[..., 3] / 255


def areas(covered):
    return covered[:100, :150].reshape(20, 5, 30, 5).sum(axis=(1, 3))


@pytest.mark.parametrize("radius", [0.04, 0.06, 0.1, 0.25, 0.4])
def test_balls_smaller_than_a_pixel_show_their_area(radius):
    specks = mb.Field(np.vstack([CENTERS, (180, 50)]), [*[radius] * 600, 12], colors="red")
    pixels = mb.render(specks, SIZE, "pixels").pixels
    shown = areas(pixels[..., 3] / 255)
    assert shown.mean() == pytest.approx(np.pi * radius**2, rel=0.05, abs=0.25 / 255)
    assert shown.all() or radius < 0.05
    assert pixels[:, 155:, 3].sum() / 255 == pytest.approx(np.pi * 12**2, rel=0.01)
    assert (pixels[pixels[..., 3] > 0, :3] == (255, 0, 0)).all()


@pytest.mark.parametrize(
    "field",
    [
        mb.Field(CENTERS, 0.25, falloff="inverse-square"),
        mb.Field(CENTERS, 4, falloff="inverse-square", threshold=256),
    ],
    ids=["small", "weak"],
)
def test_many_inverse_specks_show_their_area(field):
    inside = field.sample((1200, 800), ((1 / 16, 1 / 16), (150 - 1 / 16, 100 - 1 / 16)))
    expected = areas((field.threshold < inside.T).reshape(100, 8, 150, 8).mean(axis=(1, 3)))
    shown = areas(cover(field))
    assert shown.mean() == pytest.approx(expected.mean(), rel=0.1)
    assert abs(shown - expected).max() < 0.1


@pytest.mark.parametrize("radius", [0.03, 0.1, 0.2, 0.45])
def test_level_hairlines_all_show_their_width(radius):
    rows = 5 * np.arange(20) + np.random.default_rng(1).uniform(2, 4, 20)
    lines = mb.capsule(*(np.column_stack([0 * rows + x, rows]) for x in (-9, 60)), radius)
    widths = cover(lines, (50, 100)).reshape(20, 5, 50).sum(axis=1)
    assert widths == pytest.approx(2 * radius, rel=0.26)


def test_a_speck_leaves_the_look_of_its_neighbours_alone():
    pool = mb.Field(np.random.default_rng(2).uniform(20, 80, (300, 2)), 4)
    specks = mb.Field(CENTERS[::7], 1e-3)
    ours, theirs = (mb.render(f, 100, "pixels", "glossy").pixels for f in (pool + specks, pool))
    solid = theirs[..., 3] == 255
    assert np.quantile(abs(ours[solid] - theirs[solid].astype(int)), 0.98) <= 3


def test_specks_go_over_a_surface_once():
    pygame = pytest.importorskip("pygame")
    field = mb.Field(CENTERS, np.resize([0.3, 2, 0.2], 600), colors="#ff000080")
    (surface := pygame.Surface(SIZE, depth=32)).fill("teal")
    ours = mb.render(field, bounds="pixels", out=surface).pixels
    assert (
        abs(ours - mb.render(field, SIZE, "pixels", background="teal").pixels.astype(int)).max()
        <= 8
    )


def test_specks_out_of_sight_change_nothing():
    ball = mb.ball((50, 50), 9)
    assert (cover(ball + mb.Field([(-5, 3), (215, 9), (9, 1e9)], 0.1)) == cover(ball)).all()
