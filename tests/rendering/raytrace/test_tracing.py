"""3D pictures, against rays that are aimed here and the exact field."""

import numpy as np
import oracle
import pytest

import metaballs as mb
from metaballs import checks
from metaballs.rays.scene import build_scene
from metaballs.rendering.raytrace import integrator
from metaballs.rendering.styles.catalog import styles_for
from metaballs.viewer.toolkit import pygame

BALL = mb.ball((0, 0, 0), 1)
CLOUD = oracle.random_field(1, 25, side=6)
FRONT = mb.Camera((0, -8, 0), (0, 0, 0))
PLAIN = mb.Matte(shadows=False, occlusion=False, color="white")


def rays_of(picture):
    """Origins and unit directions (height, width, 3), as the manual describes the camera."""
    camera, (width, height) = picture.camera, picture.size
    forward = np.subtract(camera.target, camera.position)
    distance = np.linalg.norm(forward)
    forward /= distance
    right = np.cross(forward, camera.up)
    right /= np.linalg.norm(right)
    rows, columns = np.indices((height, width))[..., None] + 0.5
    offsets = (columns - width / 2) * right + (height / 2 - rows) * np.cross(right, forward)
    offsets *= 2 * np.tan(np.radians(camera.fov) / 2) / height
    if camera.orthographic:
        return camera.position + distance * offsets, forward + 0 * offsets
    directions = forward + offsets
    return camera.position + 0 * offsets, directions / np.linalg.norm(directions, axis=2)[..., None]


def landings(picture):
    origins, directions = rays_of(picture)
    hit = np.isfinite(picture.depth)
    return hit, origins[hit] + directions[hit] * picture.depth[hit, None]


def normals_in(picture):
    return picture.pixels[..., :3] / 127.5 - 1


def exact(field, size=96, **options):
    return mb.render(field, size, antialias=False, depth=True, **options)


def pixel_at(picture, point):
    origins, directions = rays_of(picture)
    misses = np.linalg.norm(np.cross(point - origins, directions), axis=2)
    return picture.pixels[np.unravel_index(misses.argmin(), misses.shape)].astype(int)


def margins(picture):
    """Shares of the picture that are clear at the top, the bottom, the left and the right."""
    solid = picture.pixels[..., 3] > 0
    lines = solid.any(axis=1), solid.any(axis=0)
    return np.array([way.argmax() / len(way) for line in lines for way in (line, line[::-1])])


@pytest.mark.parametrize(
    "camera",
    [
        None,
        mb.Camera(up="y", orthographic=True),
        mb.Camera((9, -4, 12), (3, 3, 2), up=(1, 0, 2), fov=70),
    ],
)
def test_cover_depth_and_normals_are_those_of_the_field(camera):
    picture = exact(CLOUD, (131, 77), style="normals", camera=camera)
    distances = mb.raycast(CLOUD, *rays_of(picture))
    hit, points = landings(picture)
    assert 0.04 < hit.mean() < 0.9
    assert np.array_equal(picture.pixels[..., 3], 255 * hit)
    assert (hit != np.isfinite(distances)).sum() <= 2
    assert np.isclose(picture.depth, distances, atol=0.01).mean() > 0.999
    assert np.allclose(oracle.value(CLOUD, points), 1, atol=2e-3)
    gradients = oracle.gradient(CLOUD, points)
    normals = -gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
    assert np.allclose(normals_in(picture)[hit], normals, atol=0.015)


@pytest.mark.parametrize("orthographic", [False, True])
def test_the_angle_of_view_is_vertical_and_pixels_are_square(orthographic):
    picture = mb.render(BALL, (300, 200), camera=FRONT.replace(orthographic=orthographic))
    radius = 100 / np.tan(np.radians(20)) / (8 if orthographic else np.sqrt(63))
    assert picture.pixels[..., 3].sum() / 255 == pytest.approx(np.pi * radius**2, rel=2e-3)


@pytest.mark.parametrize(
    ("camera", "right", "top"),
    [
        (mb.Camera(azimuth=0, elevation=0), (1, 0, 0), (0, 0, 1)),
        (mb.Camera(azimuth=90, elevation=0), (0, 1, 0), (0, 0, 1)),
        (mb.Camera(azimuth=0, elevation=0, up="y"), (1, 0, 0), (0, 1, 0)),
        (mb.Camera(azimuth=90, elevation=90), (0, 1, 0), (-1, 0, 0)),
        (mb.Camera((0, 0, 9), (0, 0, 0)), (1, 0, 0), (0, 1, 0)),
    ],
)
def test_which_way_is_right_and_which_is_up(camera, right, top):
    normals = normals_in(mb.render(BALL, (65, 65), style="normals", camera=camera))
    assert np.argmax(normals[32] @ right) > 38
    assert np.argmax(normals[:, 32] @ top) < 26
    assert np.allclose(normals[32, 32], np.cross(right, top), atol=0.02)


def test_orbiting_is_the_same_before_and_after_framing():
    loose = mb.Camera(target=(0, 0, 0))
    fixed = mb.render(BALL, 8, camera=loose).camera
    expected = mb.render(BALL, 8, camera=loose.orbited(70, 15)).camera
    assert np.allclose(fixed.orbited(70, 15).axes(), expected.axes())


FRAMED = {
    "tiny": CLOUD.scaled(1e-9),
    "huge": CLOUD.scaled(1e9),
    "far off": CLOUD.moved((1e6, -1e6, 1e6)),
    "shaped": oracle.random_field(2, 8, signed=False, shaped=True),
    "thin": mb.capsule((0, 0, 0), (90, 9, 60), 0.4) + mb.ellipsoid((0, 0, 50), (30, 0.4, 0.4)),
    "sparse": mb.Field([(0, 0, 0), (200, 0, 0), (0, 90, 150)], 1),
    "too weak alone": mb.Field(np.eye(3) / 4, 1, strengths=0.2),
    "crowded": mb.Field(np.random.default_rng(0).normal(0, 9, (6000, 3)), 0.5),
    "endless": mb.Field(CLOUD.centers * 2, 0.8, falloff="inverse-square"),
}


@pytest.mark.parametrize("name", FRAMED)
@pytest.mark.parametrize("orthographic", [False, True])
def test_the_whole_surface_is_framed_snugly(name, orthographic):
    field = FRAMED[name]
    picture = mb.render(field, 300, style=PLAIN, camera=mb.Camera(orthographic=orthographic))
    top, bottom, left, right = room = margins(picture)
    assert room.min() > 0.005
    assert min(top + bottom, left + right) < 0.13
    assert max(abs(top - bottom), abs(left - right)) < 0.05
    wider = mb.render(field, picture.size, style=PLAIN, camera=picture.camera.zoomed(0.5))
    assert margins(wider).min() > 0.22


@pytest.mark.parametrize(
    "style", [name for name, style in styles_for(3).items() if not style.floor]
)
def test_nothing_to_see_is_a_picture_of_the_background(style):
    for field in (mb.Field(np.empty((0, 3))), BALL.replace(strengths=-1), BALL.replace(radii=0)):
        picture = mb.render(field, 20, style=style, background="teal", depth=True)
        assert (picture.pixels == (0, 128, 128, 255)).all()
        assert np.isinf(picture.depth).all()


def test_a_shadow_falls_just_where_the_lamp_is_hidden():
    field = mb.box((0, 3, 0), (12, 1, 12), 0.3) + BALL
    lit, shaded = (
        exact(field, style=mb.Matte(shadows, False, light=90), camera=FRONT)
        for shadows in (False, True)
    )
    hit, points = landings(shaded)
    wall = points[:, 1] > 2
    lamp = np.sin(np.radians(48)), -np.cos(np.radians(48)), 0
    hidden = np.linalg.norm(np.cross(points, lamp), axis=1) < 1
    darker = (lit.pixels.astype(int) - shaded.pixels)[hit].max(axis=1) > 0
    assert hidden[wall].sum() > 100
    assert (darker != hidden)[wall].sum() <= 3


def test_occlusion_darkens_a_crease_and_spares_a_lone_ball():
    def darkening(field, point):
        on, off = (exact(field, style=mb.Matte(False, o), camera=FRONT) for o in (True, False))
        return (pixel_at(off, point) - pixel_at(on, point)).max()

    pair = mb.Field([(-1, 0, 0), (1, 0, 0)], 1, reach=1.2)
    assert darkening(pair, (0, 0, 0)) > 25
    assert darkening(pair, (1.4, -0.9, 0)) < 6
    assert darkening(BALL, (0, -1, 0)) < 3


def test_a_floor_is_only_shade_which_ends_within_the_picture():
    picture = mb.render(BALL, 128, style=mb.Matte(floor=True), depth=True, antialias=False)
    shade = np.where(np.isinf(picture.depth)[..., None], picture.pixels, 0)
    assert not shade[..., :3].any()
    assert not picture.pixels[[0, -1], :, 3].any()
    assert not picture.pixels[:, [0, -1], 3].any()
    row, _ = np.unravel_index(shade[..., 3].argmax(), shade.shape[:2])
    assert shade[..., 3].max() > 60
    assert row > np.nonzero(np.isfinite(picture.depth))[0].mean()


def test_smooth_edges_have_the_cover_of_a_finer_picture_and_no_dark_fringe():
    smooth = mb.render(CLOUD, (80, 80), style=PLAIN)
    fine = mb.render(CLOUD, (640, 640), style=PLAIN, camera=smooth.camera, antialias=False)
    cover = fine.pixels[..., 3].reshape(80, 8, 80, 8).mean(axis=(1, 3))
    edge = (cover > 0) & (cover < 255)
    assert abs(smooth.pixels[..., 3] - cover)[edge].mean() < 9
    assert (
        smooth.pixels[smooth.pixels[..., 3] > 0, :3].min()
        >= fine.pixels[fine.pixels[..., 3] > 0, :3].min() - 2
    )


@pytest.mark.parametrize("orthographic", [False, True])
@pytest.mark.parametrize("wall", [False, True])
def test_balls_and_threads_under_a_pixel_cover_their_share(orthographic, wall):
    camera = FRONT.replace(orthographic=orthographic)
    pixel = 16 * np.tan(np.radians(20)) / 60
    places = np.random.default_rng(0).uniform(-2.5, 2.5, (150, 3)) * (1, 0, 1)
    dust = mb.Field(places, 0.25 * pixel, colors="black", reach=1.1)
    thread = mb.capsule((-20 * pixel, 0, 0), (20 * pixel, 0, 0), 0.2 * pixel, color="black")
    for field, area in ((dust, 150 * np.pi / 16), (thread, 40 * 0.4)):
        behind = [mb.box((0, 3, 0), (12, 1, 12), 0.3, color="white")] * wall
        style = mb.Matte(False, False)
        picture = mb.render(sum(behind, field), (60, 60), None, style, camera, background="white")
        light = oracle.to_linear(picture.pixels[..., 1] / 255)
        assert (1 - light / light[0, 0]).sum() == pytest.approx(area, rel=0.15)


def test_only_pixels_on_an_edge_are_smoothed():
    camera = mb.Camera((0, -1.5, 0), (0, 0, 0), fov=30)
    smooth, plain = (
        mb.render(BALL, 37, None, "normals", camera, antialias=a) for a in (True, False)
    )
    assert np.array_equal(smooth, plain)


def test_a_heap_of_one_ball_is_traced_as_one():
    signs = np.where(np.arange(6000) % 4, 1, -1)
    heap = mb.Field(np.zeros((6000, 3)), strengths=signs / 3000, colors=["red", "blue"] * 3000)
    three = mb.Field(np.zeros((3, 3)), strengths=[0.5, 1, -0.5], colors=["red", "blue", "red"])
    assert build_scene(heap, checks.box(None, 3)).blocks.counts.max() == 2
    ours, theirs = (
        mb.render(f, 32, style=mb.Matte(False, False), camera=FRONT) for f in (heap, three)
    )
    assert abs(ours.pixels.astype(int) - theirs.pixels).max() <= 2


def test_colours_are_blended_in_linear_light():
    field = mb.Field([(-0.8, 0, 0), (0.8, 0, 0)], 1, colors=["red", (0.0, 0.5, 1.0)])
    white, painted = (exact(field, style=s) for s in (PLAIN, mb.Matte(False, False)))
    hit, points = landings(white)
    light = oracle.to_linear(white.pixels[hit, :3] / 255)
    expected = light * oracle.blend(field, points, oracle.to_linear(field.colors))
    dim = light.max(axis=1) < 0.8
    assert dim.sum() > 200
    assert np.allclose(painted.pixels[hit, :3][dim], 255 * oracle.to_srgb(expected[dim]), atol=2.5)


@pytest.mark.parametrize("bottom", [None, -1e-3])
def test_bounds_cut_the_surface_and_cap_it(bottom):
    picture = exact(BALL, bounds=((None, None, bottom), (None, None, 0)), style="normals")
    hit, points = landings(picture)
    capped = np.linalg.norm(points, axis=1) < 0.99
    assert points[:, 2].max() < 1e-5
    assert capped.mean() > 0.3
    assert np.allclose(points[capped, 2], 0, atol=1e-5)
    assert np.allclose(normals_in(picture)[hit][capped], (0, 0, 1), atol=0.01)
    assert 0 < margins(picture).min() < 4 / 48


def test_a_camera_inside_sees_the_lit_inner_wall():
    picture = exact(BALL.replace(colors="red"), camera=mb.Camera((0, 0, 0), (0, 1, 0)))
    assert np.allclose(picture.depth, 1, atol=1e-3)
    assert (picture.pixels[..., 0] > picture.pixels[..., 2] + 20).all()


def test_glass_shows_no_inner_balls():
    shell = mb.ball((0, 0, 0), 2, color="white")
    inner = mb.Field([(0.4, 0, 0), (-0.3, 0.2, 0.3)], 0.3, colors="red")
    alone, filled = (mb.render(f, 96, style="glass", camera=FRONT) for f in (shell, shell + inner))
    assert alone.pixels[30:42, 42:54].std(axis=(0, 1)).max() > 0
    assert abs(alone.pixels.astype(int) - filled.pixels).mean() < 0.05


def test_glass_on_a_crowd_looks_the_same_from_its_mesh(monkeypatch):
    from metaballs.rendering.raytrace import prepared

    random = np.random.default_rng(0)
    crowd = mb.Field(random.uniform(0, 11, (600, 3)), 0.9, colors=random.random((600, 3)))
    meshed = mb.render(crowd, 100, style="glass", antialias=False).pixels.astype(int)
    monkeypatch.setattr(prepared, "_CROWDED", np.inf)
    errors = abs(mb.render(crowd, 100, style="glass", antialias=False).pixels - meshed)
    assert 0 < errors.mean() < 4


def test_glass_keeps_its_colour_through_a_cap():
    bounds = (None, None, None), (None, 0, None)
    picture = mb.render(BALL.replace(colors="red"), 33, bounds, "glass", FRONT)
    red, green, blue, _ = picture.pixels[16, 16].astype(int)
    assert red > max(green, blue) + 40


def test_metal_mirrors_its_neighbour():
    field = mb.Field([(-1.2, 0, 0), (1.2, 0, 0)], 1, colors=["white", "red"], reach=1.1)
    picture = mb.render(field, 200, style="metal", camera=FRONT)
    near, far = pixel_at(picture, (-0.4, -0.6, 0)), pixel_at(picture, (-1.9, -0.66, 0.3))
    assert near[0] > near[2] + 50
    assert abs(far[0] - far[2]) < 20


def test_a_crowd_of_mirrors_does_not_glitter():
    field = mb.Field(np.random.default_rng(1).uniform(0, 16, (1000, 3)), 0.55, colors="silver")
    camera = mb.Camera((8, -4, 8), (8, 8, 8), fov=20)
    light = mb.render(field, 200, None, "metal", camera, antialias=False).pixels[..., 1].astype(int)
    around = np.max([np.roll(light, way, axis) for way in (-1, 1) for axis in (0, 1)], axis=0)
    assert (light - around > 110).sum() < 40


def test_a_toon_outline_is_even_and_leaves_a_slope_clean():
    slab = mb.box((0, 0, 0), (9, 9, 1), 0.3, color="white")
    picture = exact(slab, 600, style=mb.Toon(shadows=False), camera=mb.Camera(elevation=14))
    column = picture.pixels[:, 280]
    inked = np.flatnonzero(column[column[:, 3] > 0, 0] < 80)
    assert 2 <= len(inked) <= 8
    assert inked[0] == 0
    assert inked[-1] == (column[:, 3] > 0).sum() - 1


def test_the_depth_style_falls_from_white_with_distance():
    picture = exact(CLOUD, style="depth")
    hit = np.isfinite(picture.depth)
    assert np.corrcoef(picture.depth[hit], picture.pixels[hit, 0])[0, 1] < -0.999
    assert picture.pixels[hit, 0].max() > 220
    assert (picture.pixels[~hit] == (0, 0, 0, 255)).all()


def test_out_takes_an_array_of_any_layout_or_a_surface():
    expected = mb.render(CLOUD, (70, 50))
    out = np.zeros((50, 140, 4), np.uint8)[:, ::2]
    assert mb.render(CLOUD, out=out).pixels is out
    assert np.array_equal(out, expected)
    surface = pygame.Surface((70, 50), depth=32)
    surface.fill("navy")
    mb.render(CLOUD, out=surface)
    drawn, alpha = pygame.surfarray.array3d(surface).swapaxes(0, 1), out[..., 3]
    assert (drawn[alpha == 0] == (0, 0, 128)).all()
    assert np.array_equal(drawn[alpha == 255], out[alpha == 255, :3])


@pytest.mark.parametrize("style", [mb.Glossy(floor=True), "glass"])
def test_the_count_of_threads_changes_no_pixel(threads, style):
    pictures = []
    for count in (1, 3):
        threads(count)
        pictures.append(mb.render(CLOUD, (200, 150), style=style))
    assert np.array_equal(*pictures)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: mb.Camera((1, 2, 3), (1, 2, 3)), "must differ"),
        (lambda: mb.Camera(fov=180), "under 180"),
        (lambda: mb.Camera(elevation=100), "from -90 to 90"),
        (lambda: mb.Camera(azimuth=[1, 2]), "azimuth must be a number"),
        (lambda: mb.Camera(orthographic="no"), "true or false"),
        (lambda: mb.Camera().orbited("x"), "degrees must be a number"),
        (lambda: mb.Camera(up="w"), "'w'"),
        (lambda: mb.Camera().zoomed(2), "position and a target"),
        (lambda: mb.render(BALL, camera=(1, 2, 3)), "must be a Camera"),
        (lambda: mb.render(BALL, style="glow"), "cannot draw a 3D field"),
        (lambda: mb.render(mb.ball((0, 0)), camera=FRONT), "this one is 2D"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


@pytest.mark.parametrize("target", [(0, 0, 0), (5, 0, 4), (-5, 0, -4), (90, 0, 0), (0, -60, 0)])
def test_leaving_out_the_margins_changes_no_pixel(target, monkeypatch):
    field = mb.Field(np.random.default_rng(0).uniform(-1, 1, (5, 3)), 0.6)
    view = {"camera": mb.Camera(position=(0, -20, 1), target=target), "background": "teal"}
    quick = mb.render(field, (83, 61), **view, depth=True)
    monkeypatch.setattr(integrator, "window_on", lambda _, lens: (0, 0, *lens.size))
    whole = mb.render(field, (83, 61), **view, depth=True)
    assert abs(quick.pixels.astype(int) - whole.pixels).max() <= 1
    assert np.allclose(quick.depth, whole.depth)
