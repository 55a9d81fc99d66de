from itertools import pairwise, product

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy import ndimage

import metaballs as mb
from metaballs.formulas.polygons import pass_side, side_between, signed_distance

FILTERS = "bilinear", "nearest"


def noise(width, height, channels=3):
    return np.random.default_rng(width).integers(0, 256, (height, width, channels), np.uint8)


def sprite(width=7, height=6):
    image = noise(width, height, 4)
    image[..., 3] = 255 * (image[..., 3] > 60)
    return image


def wiggling(image):
    grid = mb.BlobGrid(image)
    grid.poke(2.7, 2.2, radius=1.5)
    grid.step(0.1)
    return grid


def zoomed(image, size, order=1):
    factors = size[1] / image.shape[0], size[0] / image.shape[1], 1
    return ndimage.zoom(image.astype(float), factors, order=order, mode="nearest", grid_mode=True)


def premultiplied(pixels):
    pixels = np.asarray(pixels, float)
    return np.dstack([pixels[..., :3] * pixels[..., 3:] / 255, pixels[..., 3]])


def true_distance(shape, x, y):
    distance = shapely.distance(shapely.boundary(shape), shapely.points(x, y))
    return np.where(shapely.contains_xy(shape, x, y), -distance, distance)


def test_the_polygon_formulas_hold_for_a_concave_ring_and_rays_through_corners():
    ring = np.array([(0, 0), (4, 0), (4, 3), (2, 1), (1, 3), (-1, 1)], float)
    x, y = np.meshgrid(np.arange(-2.1, 5, 0.25), np.arange(-1, 4, 0.25))
    state = np.inf, 0
    for start, end in zip(ring, np.roll(ring, -1, 0), strict=True):
        state = pass_side(side_between(*start, *end), x, y, *state)
    assert np.allclose(signed_distance(*state), true_distance(shapely.Polygon(ring), x, y))


@pytest.mark.parametrize(("detail", "width"), [(2, 35), (4, 19), (8, 7), (16, 5)])
def test_each_texture_holds_its_own_blobs(detail, width, threads):
    threads(5)
    grid = wiggling(sprite(width))
    textures, rings = grid.textures(detail), grid.rings
    y, x = (np.indices((6 * detail, width * detail)) + 0.5) / detail
    expected = np.full((4, *x.shape), 0.45)
    for row, column in np.argwhere(grid.texels[..., 3]):
        own, ring = column % 2 + 2 * (row % 2), rings[row, column]
        distance = true_distance(shapely.Polygon(ring), x, y)
        expected[own] = np.minimum(expected[own], distance)
        assert (textures.color[own][distance < 0.1] == grid.texels[row, column]).all()
        moved = ring.mean(0) - (column + 0.5, row + 0.5)
        assert abs(textures.displacement[own][distance < 0.1] - moved).max() < 0.01
    assert abs(textures.distance - expected).max() < 1e-5


def test_the_textures_show_as_four_panels():
    image = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]])
    pixels = mb.BlobGrid(image).textures().picture(404).pixels
    assert pixels.shape == (404, 404, 4)
    assert np.array_equal(pixels[np.ix_([50, 354], [50, 354])][..., :3] > 150, image > 0)


@pytest.mark.parametrize(
    ("texels", "size"),
    [
        ((1, 1), (9, 5)),
        ((2, 1), (3, 3)),
        ((8, 8), (264, 264)),
        ((5, 3), (101, 77)),
        ((128, 37), (1000, 300)),
        ((40, 30), (40, 30)),
        ((90, 70), (7, 11)),
    ],
)
def test_melted_and_at_rest_it_is_the_filtered_image(texels, size):
    image = noise(*texels)
    grid = mb.BlobGrid(image)
    grid.poke(0.5, 0.7)
    grid.render(size, 0.5)
    grid.step(20)
    smooth, plain = (grid.render(size, 1, filter).pixels for filter in FILTERS)
    assert abs(smooth[..., :3] - zoomed(image, size)).max() < 0.55
    rows, columns = ((2 * np.arange(size[i]) + 1) * texels[i] // (2 * size[i]) for i in (1, 0))
    assert np.array_equal(plain[..., :3], image[np.ix_(rows, columns)])
    assert (smooth[..., 3] == 255).all()
    assert (plain[..., 3] == 255).all()


def test_alpha_blends_premultiplied():
    image = noise(6, 5, 4)
    image[::2, ::3, 3] = 0
    expected = zoomed(premultiplied(image), (96, 80))
    assert abs(premultiplied(mb.BlobGrid(image).render(96, 1)) - expected).max() <= 1


@pytest.mark.parametrize("scale", [5, 8, 16, 33, 100])
def test_unmelted_blobs_are_separate_with_their_texel_at_the_centre(scale):
    image = sprite()
    pixels = mb.BlobGrid(image).render(7 * scale).pixels
    shown = image[..., 3] > 0
    assert np.array_equal(
        pixels[scale // 2 :: scale, scale // 2 :: scale], image * shown[..., None]
    )
    assert not pixels[::scale, ::scale].any()
    assert ndimage.label(pixels[..., 3] > (0 if scale > 8 else 200))[1] == shown.sum()


def test_an_unmelted_blob_fills_its_ring_with_its_own_colour():
    image = sprite()
    grid = wiggling(image)
    pixels = grid.render(7 * 24).pixels
    y, x = (np.indices(pixels.shape[:2]) + 0.5) / 24
    nearest = np.inf
    for row, column in np.argwhere(image[..., 3]):
        distance = true_distance(shapely.Polygon(grid.rings[row, column]), x, y)
        nearest = np.minimum(nearest, distance)
        inside = pixels[distance < -0.06].astype(int)
        assert (inside[:, 3] == 255).all()
        assert np.median(abs(inside - image[row, column])[:, :3]) < 20
    assert not pixels[nearest > 0.06].any()


@pytest.mark.parametrize("filter", FILTERS)
def test_the_melt_has_no_pop_and_no_dark_fringe(filter):
    image = sprite()
    image[..., :3] = 255 * (image[..., 3:] > 0)
    grid, bounds = wiggling(image), ((-1, -1), (8, 7))
    stages = [
        grid.render(180, melt, filter, bounds=bounds).pixels for melt in np.linspace(0, 1, 101)
    ]
    changes = [abs(premultiplied(a) - premultiplied(b)) for a, b in pairwise(stages)]
    assert max(change.mean() for change in changes) < 1.5
    assert max(change.max() for change in changes) < 110
    for pixels in stages:
        assert pixels[pixels[..., 3] > 0, :3].min() > 160
    assert stages[-1][stages[-1][..., 3] > 0, :3].min() == 255


@pytest.mark.parametrize(("melt", "moving"), list(product([0.7, 0.85, 1], [False, True])))
def test_joined_blobs_have_no_seam(melt, moving):
    grid = (wiggling if moving else mb.BlobGrid)(noise(7, 6))
    # So close up, even the edge of a highlight is a slope, and only a seam would be a step.
    pixels = premultiplied(grid.render(900, melt, bounds=((1.4, 1.4), (3.6, 3.6))))
    assert max(abs(np.diff(pixels, axis=axis)).max() for axis in (0, 1)) < 7
    assert moving or pixels[..., 3].min() == 255


def test_blobs_swell_and_then_join():
    grid = mb.BlobGrid(noise(4, 4))
    alphas = [grid.render(128, melt).pixels[..., 3] for melt in (0, 0.15, 0.45, 0.7)]
    assert [ndimage.label(alpha > 127)[1] for alpha in alphas] == [16, 16, 1, 1]
    assert (np.diff([alpha.mean() for alpha in alphas]) > 0).all()


def test_a_melted_texel_goes_where_its_blob_does():
    image = np.zeros((9, 9))
    image[4, 5] = 1
    grid = mb.BlobGrid(image)
    grid.poke(2, 4.5, radius=3)
    grid.step(0.1)
    y, x = ndimage.center_of_mass(grid.render(360, 1).pixels[..., 0])
    center = grid.rings[4, 5].mean(0)
    assert center[0] > 5.75
    assert (np.add((x, y), 0.5) / 40) == pytest.approx(center, abs=0.08)


@pytest.mark.parametrize("melt", [0, 0.6, 1])
def test_bounds_move_the_view_and_keep_pixels_square(melt):
    grid = mb.BlobGrid(sprite())
    wide = grid.render((400, 200), melt, bounds=((-2, -2), (9, 8)))
    assert np.allclose(wide.bounds, ((-6.5, -2), (13.5, 8)))
    plain = premultiplied(grid.render((140, 120), melt))
    inner = premultiplied(wide.pixels[40:160, 130:270])
    assert abs(inner - plain).max() <= 2
    assert not wide.pixels[:, :125].any()
    assert not grid.render(20, melt, bounds=((1e15, 0), (2e15, 1e15))).pixels.any()


def test_any_size_and_bounds_can_be_drawn():
    random, grid = np.random.default_rng(2), wiggling(sprite())
    for _ in range(300):
        size = (*random.integers(1, 40, 2).tolist(),)
        low, high = 10 ** random.uniform(-12, 19, (2, 2)) * [[-1], [1]]
        assert grid.render(size, random.random(), bounds=(low + 3, high + 3)).size == size


def test_a_background_goes_behind():
    grid, bounds = wiggling(noise(5, 4, 4)), ((-3, -3), (8, 7))
    plain = Image.fromarray(grid.render(99, 0.4, bounds=bounds).pixels)
    expected = Image.alpha_composite(Image.new("RGBA", plain.size, "teal"), plain)
    backed = grid.render(99, 0.4, bounds=bounds, background="teal")
    assert abs(backed.pixels - np.array(expected, int)).max() <= 1


def test_out_may_be_an_array_a_slice_or_a_surface():
    from metaballs.viewer.toolkit import pygame

    grid = wiggling(sprite())
    expected = grid.render((70, 60), 0.3).pixels
    whole, larger = np.ones((60, 70, 4), np.uint8), np.ones((60, 99, 4), np.uint8)
    for out in (whole, larger[:, 9:79]):
        assert grid.render(melt=0.3, out=out).pixels is out
        assert np.array_equal(out, expected)
    assert (larger[:, :9] == 1).all()
    surface = pygame.Surface((70, 60), depth=32)
    surface.fill("navy")
    shown = grid.render(melt=0.3, out=surface).pixels.astype(int)
    assert abs(shown - grid.render((70, 60), 0.3, background="navy").pixels).max() <= 3


def test_a_ball_is_drawn_where_it_is():
    grid = mb.BlobGrid(np.zeros((10, 10, 4)))
    grid.drop(3, 6, radius=2)
    alpha = grid.render((200, 100)).pixels[..., 3] / 255
    assert alpha.sum() == pytest.approx(np.pi * 40 * 20, rel=0.02)
    assert np.add(ndimage.center_of_mass(alpha), 0.5) == pytest.approx((60, 60), abs=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(melt=1.5), "melt must be a number from 0 to 1, not 1.5"),
        (dict(filter="cubic"), "unknown filter 'cubic'; choose from bilinear, nearest"),
        (dict(size=(0, 5)), "size must be"),
        (dict(bounds=((5, 0), None)), "low below high"),
        (dict(out=np.zeros((4, 4, 3), np.uint8)), "out must be"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        mb.BlobGrid(noise(2, 2)).render(**options)
