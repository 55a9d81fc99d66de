import numpy as np
import oracle
import pytest
from solids import assert_sound, piece_volumes, sphere_volume

import metaballs as mb


class Plain:
    """The definition of `+`, `-` and `|`, followed beside the real thing at fixed points."""

    def __init__(self, field, evaluate):
        self.field, self.evaluate = field, evaluate

    @classmethod
    def of(cls, field):
        def evaluate(points):
            """Value, gradient, the sum of the positive terms, and that weighted by colour."""
            terms = oracle.terms(field, points)
            shares = np.maximum(terms, 0)
            paint = shares @ oracle.to_linear(field.colors.astype(float))
            return np.column_stack(
                [terms.sum(1), oracle.gradient(field, points), shares.sum(1), paint]
            )

        return cls(field, evaluate)

    def __add__(self, other):
        return Plain(self.field + other.field, lambda p: self.evaluate(p) + other.evaluate(p))

    def __or__(self, other):
        def evaluate(points):
            a, b = self.evaluate(points), other.evaluate(points)
            return np.where(b[:, :1] > a[:, :1], b, a)

        return Plain(self.field | other.field, evaluate)

    def carved_by(self, other):
        """`other` has no negative balls, so it brings no colour."""
        signs = np.array([-1] * (1 + self.field.dim) + [0] * 4)
        return Plain(
            self.field - other.field, lambda p: self.evaluate(p) + other.evaluate(p) * signs
        )


def nested(seed, dim):
    random = np.random.default_rng(seed)

    def part(signed=True):
        number, count = random.integers(10**6), random.integers(1, 5)
        colors = random.random((count, 3))
        return Plain.of(
            oracle.random_field(number, count, dim, 6, signed, number % 2, colors=colors)
        )

    carver = part(False) | (part(False) + (part(False) | part(False)))
    return (part() + ((part() + (part() | part() | part())) | part()) + part()).carved_by(
        carver
    ) | part()


@pytest.mark.parametrize("seed", range(6))
def test_values_gradients_and_samples_follow_any_nesting(seed):
    plain = nested(seed, 3)
    points = np.indices((21, 19, 20)).reshape(3, -1).T * 0.5 - 2
    exact = plain.evaluate(points)
    assert plain.field(points) == pytest.approx(exact[:, 0], abs=1e-3)
    assert plain.field.sample((21, 19, 20), (points[0], points[-1])).ravel() == pytest.approx(
        exact[:, 0], abs=1e-3
    )
    assert (abs(plain.field.gradient(points) - exact[:, 1:4]).max(axis=1) > 0.01).mean() < 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_a_mesh_is_sound_and_has_the_winners_colours(seed):
    plain = nested(seed, 3)
    mesh = mb.mesh(plain.field, 0.07)
    assert_sound(mesh)
    exact = plain.evaluate(mesh.vertices[::23])
    assert np.quantile(abs(exact[:, 0] - 1), 0.9) < 0.03
    error = abs(oracle.to_linear(mesh.colors[::23]) - exact[:, 5:] / exact[:, 4:5]).max(axis=1)
    assert (error > 0.003).mean() < 2e-3
    inside = plain.field.sample(150, ((-5, -5, -5), (11, 11, 11))) > 1
    assert mesh.volume == pytest.approx(inside.sum() * (16 / 149) ** 3, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_pictures_and_outlines(seed):
    plain = nested(seed, 2)
    picture = mb.render(plain.field, 130, antialias=False)
    exact, pixels = plain.evaluate(oracle.pixel_centers(picture)), picture.pixels.reshape(-1, 4)
    inside = exact[:, 0] > 1
    assert ((pixels[:, 3] > 0) != inside).mean() < 1e-3
    colors = oracle.to_srgb(exact[inside, 4:] / exact[inside, 3:4])
    assert (abs(pixels[inside, :3] - 255 * colors).max(axis=1) > 1).mean() < 2e-3
    area = np.prod(np.subtract(*picture.bounds)) * inside.mean()
    assert mb.outline(plain.field).area == pytest.approx(area, rel=0.02)


def assert_first_crossings(field, value, seed):
    random, steps = np.random.default_rng(seed), np.linspace(0, 12, 600)
    origins, directions = random.uniform(-1, 7, (60, 3)), random.normal(size=(60, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = mb.raycast(field, origins, directions)
    assert np.isfinite(distances).any()
    for origin, direction, distance in zip(origins, directions, distances, strict=True):
        excess = value(origin + steps[:, None] * direction) - 1
        assert (excess[steps < distance] * np.sign(excess[0])).min(initial=1) > -2e-3
        if distance < np.inf:
            assert value(np.array([origin + distance * direction])) == pytest.approx(1, abs=3e-3)


@pytest.mark.parametrize("seed", range(2))
def test_rays(seed):
    plain = nested(seed, 3)
    assert_first_crossings(plain.field, lambda points: plain.evaluate(points)[:, 0], seed)


def test_joined_balls_keep_their_size_and_their_colours():
    field = mb.ball((0, 0, 0), color="red") | mb.ball((2.3, 0, 0), color="blue")
    assert piece_volumes(mb.mesh(field, 0.05)) == pytest.approx([sphere_volume(1)] * 2, rel=0.005)
    flat = mb.ball((0, 0), color="red") | mb.ball((2.1, 0), color="blue")
    assert sorted(mb.outline(flat).colors.round(2).tolist()) == [[0, 0, 1], [1, 0, 0]]


def test_the_strongest_ball_is_among_the_winners():
    loser = mb.ball((0, 0, 0), strength=1.2, attributes={"n": 1})
    winners = mb.Field([(0, 0, 0)] * 2, strengths=[0.9, 0.8], attributes={"n": [2, 3]})
    weak = mb.ball((0, 0, 0), strength=0.1, attributes={"n": 4})
    assert set(mb.mesh(weak + (loser | winners)).attributes["n"]) == {2}


def swept(points, radii, places):
    """The default falloff at the nearest of many balls along the line, each in its own radius."""
    steps = np.linspace(0, len(points) - 1, 500 * (len(points) - 1) + 1)
    *centers, sizes = (
        np.interp(steps, range(len(points)), a) for a in (*np.transpose(points), radii)
    )
    t = (np.linalg.norm(places[:, None] - np.transpose(centers), axis=2) / sizes).min(axis=1)
    return oracle.falloff(mb.Smooth(), t, 2)


TUBE = [(0, 0, 0), (4, 1, 0), (4, 5, 2), (1, 4, 6), (1, 3.6, 6)], [0.3, 1.4, 1.4, 0.5, 1.2]


def test_a_tapered_tube_is_a_swept_ball():
    field, places = mb.tube(*TUBE), np.random.default_rng(0).uniform(-1, 7, (3000, 3))
    assert field(places) == pytest.approx(swept(*TUBE, places), abs=2e-3)
    change = swept(*TUBE, places + (1e-3, 0, 0)) - swept(*TUBE, places - (1e-3, 0, 0))
    assert np.quantile(abs(field.gradient(places)[:, 0] - change / 2e-3), 0.99) < 0.02
    mesh = mb.mesh(field, 0.04)
    assert_sound(mesh)
    assert np.quantile(abs(swept(*TUBE, mesh.vertices[::97]) - 1), 0.99) < 0.02
    assert_first_crossings(field, lambda points: field(points), 0)


def test_a_tube_has_no_bulge_at_its_joints():
    mesh = mb.mesh(mb.tube([(x, 0, 0) for x in (0, 1, 1.2, 3, 3, 6)], 0.5), 0.03)
    along = (mesh.vertices[:, 0] > 0) & (mesh.vertices[:, 0] < 6)
    assert np.linalg.norm(mesh.vertices[along, 1:], axis=1) == pytest.approx(0.5, rel=0.002)


def test_a_closed_tube_is_a_ring_and_can_be_turned_and_taken_away():
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = mb.tube(
        np.column_stack([3 * np.cos(angles), 3 * np.sin(angles), 0 * angles]), 0.5, closed=True
    )
    assert mb.mesh(ring.rotated(50, "x").scaled(2), 0.08).volume == pytest.approx(
        8 * 2 * np.pi**2 * 3 * 0.25, rel=0.01
    )
    assert (-ring)([(3.5, 0, 0)]) == pytest.approx(-1, rel=1e-3)
    assert mb.tube([(0, 0), (1, 0), (2, 0)], strength=-1)([(1, 1)]) == pytest.approx(-1, rel=1e-3)


def test_a_tube_may_come_to_a_point():
    mesh = mb.mesh(mb.tube([(0, 0, 0), (0, 0, 8)], [1, 0]))
    assert_sound(mesh)
    assert mesh.size[2] == pytest.approx(9, abs=0.7)


def test_sums_stay_plain_and_bad_groupings_are_named():
    assert (mb.ball((0, 0)) + mb.ball((1, 0))).grouping is None
    assert (mb.ball((0, 0)) + (mb.ball((1, 0)) | mb.ball((2, 0)))).grouping == ("+", 1, ("|", 1, 1))
    with pytest.raises(ValueError, match="is of 2 balls, but there are 3"):
        mb.Field(np.zeros((3, 2)), grouping=("|", 1, 1))
    with pytest.raises(ValueError, match="at least 2 points"):
        mb.tube([(0, 0)])
    field = mb.ball((0, 0))
    with pytest.raises(ValueError, match="may nest"):  # noqa: PT012
        for _ in range(20):
            field = mb.ball((2, 0)) + (mb.ball((1, 0)) | field)


def test_a_shadow_does_not_tear_along_a_crease():
    field = mb.ball((0, 0), 2) | mb.ball((3, 0), 2)
    below = mb.render(field, 100, ((0.5, 2), (2.5, 2.8)), "glossy").pixels[10:, :, 3].astype(int)
    assert below.max() > 15
    assert abs(np.diff(below, axis=1)).max() <= 3


def test_the_seam_between_two_colours_is_as_smooth_as_a_rim():
    field = mb.ball((0, 0), 2, color="red") | mb.ball((2.5, 0.7), 1.5, color="blue")
    bounds = (0.5, -0.5), (2.5, 1.5)
    fine = mb.render(field, 512, bounds, antialias=False).pixels.reshape(32, 16, 32, 16, 4)
    expected, inside = oracle.to_linear(fine / 255).mean(axis=(1, 3)), fine[..., 3].all(axis=(1, 3))
    found = oracle.to_linear(mb.render(field, 32, bounds).pixels / 255)
    assert abs(found - expected)[inside].max() < 0.06


@pytest.mark.parametrize("color", ["red", "#00ff0080"])
def test_a_trimmed_shape_keeps_its_colour(color):
    disc, window = mb.ball((0, 0), 10, color=color), mb.box((5, 0), (20, 12), 1)
    expected = mb.render(disc, 9).pixels[4, 4]
    for trimmed in (disc & window, window & disc):
        assert (trimmed.colors == disc.colors).all()
        inside = mb.render(trimmed, 40, ((-4, -5), (7, 5))).pixels
        assert abs(inside.astype(int) - expected).max() <= 1


def motley(seed, dim, count=12, **options):
    random = np.random.default_rng(seed)
    centers = random.uniform(0, 6, (count, dim))
    return mb.Field(centers, 5 / count**0.5, colors=random.random((count, 3)), **options)


@pytest.mark.parametrize(
    "options", [{}, {"count": 60, "falloff": "inverse-square", "threshold": 4}], ids=["near", "far"]
)
@pytest.mark.parametrize("steps", [0, 20])
def test_a_window_leaves_each_colour_where_it_was(options, steps, tmp_path):
    field, view = motley(steps, 2, **options), (60, ((0, 0), (6, 6)))
    alike = dict(falloff=field.falloff, threshold=field.threshold, strength=field.threshold)
    window = mb.ball((3, 3), 2.5, **alike) - mb.ball((4, 3), 0.5, **alike)
    trimmed = window & field
    for step in range(steps):
        trimmed = (trimmed | mb.ball((30, step), 0.01, **alike)) & window
    mb.Scene(trimmed).save(tmp_path / "a.toml")
    expected = mb.render(field, *view).pixels.astype(int)
    for each in (field & window, trimmed, mb.Scene.load(tmp_path / "a.toml").field):
        pixels = mb.render(each, *view).pixels
        assert 0.1 < (inside := pixels[..., 3] == 255).mean() < 0.6
        assert abs(pixels - expected)[inside][:, :3].max() <= 2


def test_a_cut_face_has_the_colours_of_the_solid_and_the_attributes_of_the_window():
    field = motley(0, 3)
    mesh = mb.mesh(field & mb.ball((3, 3, 3), 2.5, attributes={"cut": 1}), 0.2)
    expected = oracle.blend(field, mesh.vertices, oracle.to_linear(field.colors))
    assert mesh.colors == pytest.approx(oracle.to_srgb(expected), abs=0.01)
    assert mesh.attributes["cut"][field(mesh.vertices) > 1.5].tolist().count(0) == 0
    assert 0.2 < mesh.attributes["cut"].mean() < 0.9


def test_an_empty_list_of_balls_combines_in_either_dimension():
    disc, none = mb.ball((0, 0), 2), mb.Field([], 10)
    for field in (none + disc, disc + none, none | disc, disc - none):
        assert field([(0, 0), (1, 1.5)]) == pytest.approx(disc([(0, 0), (1, 1.5)]))
    assert (none & disc)((0, 0)) == 0


@pytest.mark.parametrize("colors", [None, "red"])
@pytest.mark.parametrize("steps", [0, 20])
def test_a_cut_face_has_the_attributes_that_the_window_lacks(colors, steps):
    random = np.random.default_rng(steps)
    heat, ranks = random.uniform(5, 6, (12, 2)), np.arange(1, 13)
    field = motley(1, 3).replace(colors=colors, attributes={"heat": heat, "rank": ranks})
    window = mb.ball((3, 3, 3), 2.5, attributes=colors and {"cut": 1})
    trimmed = window & field
    for step in range(steps):
        trimmed = (trimmed | mb.ball((30, step, 0), 0.01)) & window
    mesh = mb.mesh(trimmed, 0.2)
    assert (cut := field(mesh.vertices) > 1.5).sum() > 100
    assert mesh.attributes["heat"] == pytest.approx(oracle.blend(field, mesh.vertices, heat), 1e-3)
    gaps = np.linalg.norm(mesh.vertices[:, None] - field.centers, axis=2)
    assert (mesh.attributes["rank"] == 1 + gaps.argmin(axis=1)).mean() > 0.999
    assert not colors or mesh.attributes["cut"][cut].all()
