from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from parts import lettering, logo
from PIL import Image

import metaballs as mb

SIZE = 203, 150
RANDOM = np.random.default_rng(5)
CENTERS, RADII = RANDOM.uniform(0, 10, (40, 2)), RANDOM.uniform(0.25, 0.6, 40)
COLORS, STRENGTHS = RANDOM.random((40, 3)), np.where(np.arange(40) % 9, 1, -0.7)


def crowd(falloff="smooth", thinner=1):
    radii = RADII / thinner
    return mb.Field(CENTERS, radii, strengths=STRENGTHS, colors=COLORS, falloff=falloff)


def assert_alike(ours, theirs):
    ours, theirs = np.asarray(ours, int), np.asarray(theirs, int)
    assert (theirs != theirs[0, 0]).any(-1).mean() > 0.02, "there is nothing to compare"
    assert (abs(ours - theirs).max(-1) > 2).mean() <= 0.002


def assert_drawn_alike(device, field, **options):
    options = {"size": SIZE, **options}
    assert_alike(mb.render(field, **options, device=device), mb.render(field, **options))


@pytest.mark.parametrize(
    ("falloff", "thinner"),
    [
        *((name, 1) for name in ("smooth", "wyvill", "spline", "cone", "gaussian")),
        (mb.Smooth(power=2), 1),
        ("inverse", 4),
        ("inverse-square", 1.5),
        (mb.Custom(lambda t: (1 - t * t / 4) ** 2 * (2 - t * t / 4), reach=2), 1),
        (mb.Custom(lambda t: (1 - t * t / 4) ** 5, reach=2), 1),
        (mb.Custom(lambda t: np.minimum(2 - t, 1.5), reach=2), 1),
    ],
)
def test_each_falloff_looks_as_on_the_cpu(device, falloff, thinner):
    assert_drawn_alike(device, crowd(falloff, thinner))


@pytest.mark.parametrize(
    "options",
    [
        dict(style="solid"),
        dict(style="solid", antialias=False),
        dict(style="solid", background="#20304080"),
        dict(style=mb.Solid(color="tomato"), background="white"),
        dict(style="threshold"),
        dict(style="membrane"),
        dict(style=mb.Membrane(width=3)),
        dict(style="palette"),
        dict(style=mb.Palette("viridis", bands=6, top=2)),
        dict(style="glossy"),
        dict(style="toon"),
        dict(style="normals"),
        dict(style="glow", background="black"),
    ],
    ids=str,
)
def test_each_style_looks_as_on_the_cpu(device, options):
    assert_drawn_alike(device, crowd(), **options)


@pytest.mark.parametrize(("falloff", "thinner"), [("cone", 1), ("inverse", 4)])
def test_a_tip_or_a_pole_is_lit_as_on_the_cpu(device, falloff, thinner):
    assert_drawn_alike(device, crowd(falloff, thinner), style="glossy")


@pytest.mark.parametrize(("falloff", "style"), [("smooth", "glossy"), ("inverse-square", "solid")])
def test_parts_look_as_on_the_cpu(device, falloff, style):
    assert_drawn_alike(device, lettering(falloff=falloff), style=style)


def test_a_drawing_looks_as_on_the_cpu(device, tmp_path):
    assert_drawn_alike(device, (logo(tmp_path) + mb.ball((27, 5), 3)).moved((1e6, 0)))


def test_a_trimmed_crowd_looks_as_on_the_cpu(device):
    assert_drawn_alike(device, crowd() & (mb.ball((5, 5), 4) - mb.ball((6, 5))), style="glossy")
    uneven = (mb.ball((4, 4), 4) - mb.ball((6, 8), 0.5) | crowd()) & mb.ball((3, 3), 6)
    assert_drawn_alike(device, uneven, style="glossy")


def test_a_translucent_pool_looks_as_on_the_cpu(device):
    random = np.random.default_rng(0)
    pool = mb.Field(random.uniform(0, 12, (500, 2)), 0.4, colors=random.random((500, 4)))
    assert_drawn_alike(device, pool, style="glossy", background="grey")


def test_shapes_and_nested_unions_look_as_on_the_cpu(device):
    arm = mb.tube([(0, 0), (3, 1), (4, 4)], [0.8, 0.4, 0.2], color="gold")
    head = (mb.ball((0, 2), 1, color="teal") + mb.ball((1, 3.4), 0.6)) | mb.capsule(
        (-2, 0), (1, 3), 0.4, color="navy"
    )
    dents = mb.ball((0, 1.5), 0.4) | mb.ball((0.4, 1.8), 0.4)
    field = ((head + mb.ellipsoid((2, 2), (1, 0.4)).rotated(30)) | arm) - dents
    assert_drawn_alike(device, field + mb.ball((5, 0), 0.5, color="red"), style="glossy")


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_size_and_distance_from_the_origin_cost_no_accuracy(device, scale):
    field = mb.Field((CENTERS + 1e6) * scale, RADII * scale, strengths=STRENGTHS, colors=COLORS)
    ours = mb.render(field, SIZE, style="glossy", device=device)
    assert_alike(ours, mb.render(crowd(), SIZE, style="glossy"))


@pytest.mark.parametrize("size", [(90, 70), (330, 270), (650, 500)])
def test_balls_of_any_width_in_pixels_are_all_drawn(device, size):
    assert_drawn_alike(device, crowd(), size=size)


@pytest.mark.parametrize(("falloff", "thinner"), [("smooth", 1), ("inverse-square", 1.5)])
def test_specks_show_as_on_the_cpu(device, falloff, thinner):
    dust = mb.Field(np.random.default_rng(0).uniform(0, 10, (400, 2)), 0.02, falloff=falloff)
    assert_drawn_alike(device, crowd(falloff, thinner) + dust)


def test_no_balls_give_the_background(device):
    nothing = mb.Field(np.empty((0, 2)))
    picture = mb.render(nothing, (5, 3), "pixels", background="red", device=device)
    assert (picture.pixels == (255, 0, 0, 255)).all()


def test_out_is_filled_whether_or_not_it_is_contiguous(device):
    for out in np.ones((150, 203, 4), np.uint8), np.ones((150, 406, 4), np.uint8)[:, ::2]:
        assert mb.render(crowd(), out=out, device=device).pixels is out
        assert_alike(out, mb.render(crowd(), SIZE))


def test_a_surface_shows_through_as_on_the_cpu(device):
    pygame = pytest.importorskip("pygame")

    def drawn(on):
        surface = pygame.Surface(SIZE, depth=32)
        surface.fill("slategrey")
        return mb.render(crowd(), out=surface, device=on)

    assert_alike(drawn(device), drawn("cpu"))


def test_threads_each_get_their_own_picture(device):
    fields = [crowd().rotated(40 * n) for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        pictures = pool.map(lambda field: mb.render(field, SIZE, device=device), fields)
    for picture, field in zip(pictures, fields, strict=True):
        assert_alike(picture, mb.render(field, SIZE))


def test_a_long_list_is_summed_whole_or_refused(device):
    from metaballs.gpu import devices, loop_guard

    field = mb.Field(np.zeros((70_000, 2)), strengths=1 / 70_000, colors="red")
    if devices.on_thread(loop_guard.are_limited):
        with pytest.raises(ValueError, match="stops after 65,536 steps"):
            mb.render(field, 8, device=device)
    else:
        assert_drawn_alike(device, field, size=8)
    assert_drawn_alike(device, crowd())


@pytest.fixture(scope="module")
def poked():
    grid = mb.BlobGrid.demo()
    grid.poke(7, 8, 2)
    grid.step(0.1)
    return grid


@pytest.mark.parametrize(
    "options",
    [
        *(dict(melt=melt) for melt in (0, 0.3, 0.7, 1)),
        dict(melt=0.8, filter="nearest", size=50),
        dict(melt=0.4, size=400, background="#14102b", bounds=((-5, -3), (15, 30))),
    ],
    ids=str,
)
def test_blobs_melt_as_on_the_cpu(device, poked, options):
    options = {"size": SIZE, **options}
    assert_alike(poked.render(**options, device=device), poked.render(**options))


@pytest.mark.parametrize("name", ["bilinear", "nearest"])
def test_a_full_melt_is_pillows_filter(device, name):
    texels = np.random.default_rng(1).integers(0, 256, (20, 128, 3), np.uint8)
    plain = Image.fromarray(texels).resize((512, 80), Image.Resampling[name.upper()])
    melted = mb.BlobGrid(texels).render((512, 80), 1, name, device=device)
    assert abs(melted.pixels[..., :3] - np.array(plain, int)).max() <= 1


def test_distance_textures_are_the_cpus(device, poked):
    ours, theirs = poked.textures(4, device=device), poked.textures(4)
    assert (theirs.distance < 0).any()
    assert abs(ours.distance - theirs.distance).max() < 1e-5
