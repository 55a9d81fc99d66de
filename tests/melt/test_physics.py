import numpy as np
import pytest
import shapely

import metaballs as mb


def white(width, height):
    return mb.BlobGrid(np.ones((height, width)))


def polygons(grid):
    return shapely.polygons(grid.rings[grid.texels[..., 3] > 0])


def assert_sound(grid):
    shapes = polygons(grid)
    assert shapely.is_valid(shapes).all()
    assert shapely.is_ccw(shapely.get_exterior_ring(shapes)).all()


def displacements(grid):
    width, height = grid.size
    return grid.rings.mean(2) - np.dstack(np.meshgrid(range(width), range(height))) - 0.5


def test_each_texel_that_shows_has_a_ring_about_its_centre():
    image = np.full((2, 3, 4), 255)
    image[1, 2, 3] = 0
    grid = mb.BlobGrid(image)
    assert np.isnan(grid.rings[1, 2]).all()
    assert np.nanmax(abs(displacements(grid))) < 1e-6
    assert_sound(grid)
    assert shapely.union_all(polygons(grid)).area == pytest.approx(5 * polygons(grid)[0].area)


def test_a_wiggle_travels_to_the_far_side_and_dies_away():
    grid = white(24, 5)
    rest = grid.rings
    grid.poke(1, 2.5, radius=1)
    reach = []
    for _ in range(120):
        grid.step(1 / 30)
        reach.append(abs(displacements(grid)).max((0, 2)))
    peaks = np.argmax(reach, 0)
    assert peaks[2] < peaks[10] < peaks[20]
    assert np.max(reach, 0)[2] > 0.1
    assert np.max(reach, 0)[20] > 0.002
    assert not grid.resting
    grid.step(10)
    assert grid.resting
    assert np.array_equal(grid.rings, rest)


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (1, 7), (19, 6)])
def test_no_poke_or_step_turns_a_ring_inside_out(size):
    random, grid = np.random.default_rng(1), white(*size)
    areas = shapely.area(polygons(grid))
    for _ in range(150):
        strength = random.choice([-1, 1]) * 10 ** random.uniform(-1, 19)
        grid.poke(*random.uniform(-1, np.add(size, 1)), strength, 10 ** random.uniform(-3, 2))
        grid.step(random.choice([0, 1e-30, 1 / 240, 0.01, 0.1]))
        assert_sound(grid)
    grid.step(2)
    assert not grid.resting
    assert shapely.area(polygons(grid)) == pytest.approx(areas, rel=0.01)
    grid.poke(1e20, -1e20, 1e20, 1e20)
    grid.step(1e20)
    assert grid.resting


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (64, 48)])
def test_the_hardest_poke_is_over_in_ten_seconds(size):
    grid = white(*size)
    grid.poke(0.3 * size[0], 0.4 * size[1], 3, radius=size[0] / 2)
    grid.step(10)
    assert grid.resting


def test_blobs_press_on_each_other_and_stay_in_the_picture():
    grid = white(12, 12)
    grid.poke(6.2, 5.9, -2, radius=2.5)
    gaps = []
    for _ in range(40):
        grid.step(1 / 60)
        shapes = polygons(grid)
        assert shapely.union_all(shapes).area > 0.999 * shapely.area(shapes).sum()
        assert -0.02 < grid.rings.min() < grid.rings.max() < 12.02
        gaps.append(shapely.distance(shapes[:-1], shapes[1:]).min())
    assert min(gaps) < 0.04


def test_the_motion_depends_on_neither_dt_nor_threads(threads):
    results = []
    for count, steps in ((1, 1), (3, 7), (2, 1000)):
        threads(count)
        grid = white(100, 90)
        grid.poke(40, 45)
        for _ in range(steps):
            grid.step(0.25 / steps)
        results.append((grid.rings, grid.render(600, 0.5).pixels))
    for rings, pixels in results[1:]:
        assert np.array_equal(rings, results[0][0])
        assert np.array_equal(pixels, results[0][1])


@pytest.mark.parametrize("way", [-1, 1])
def test_a_ball_lands_rolls_off_and_leaves_the_grid_at_rest(way):
    grid = white(16, 8)
    ball = grid.drop(8 - 5 * way, velocity=(6 * way, 0))
    touching, shaken = [], 0
    for _ in range(300):
        grid.step(1 / 30)
        gap = shapely.distance(shapely.Point(ball.x, ball.y), polygons(grid)).min() - ball.radius
        assert gap > -0.1
        touching += [ball.x] * bool(gap < 0.02)
        shaken = max(shaken, abs(displacements(grid)[6]).max())
    assert np.ptp(touching) > 8
    assert shaken > 0.03
    grid.step(10)
    assert (grid.balls, grid.resting) == ([], True)


@pytest.mark.parametrize("radius", [0.6, 2, 30])
def test_a_ball_cannot_be_thrown_through_a_floor(radius):
    grid = white(9, 1)
    ball = grid.drop(4.5, radius=radius, velocity=(0, 1e9))
    for _ in range(40):
        grid.step(0.02)
        assert_sound(grid)
        assert ball.y < 0.6


def test_a_ball_falls_through_transparent_texels_and_never_starts_among_blobs():
    image = np.zeros((12, 12, 4))
    image[9:] = 1
    grid = mb.BlobGrid(image)
    high, buried = grid.drop(3, radius=1), grid.drop(9, 11, radius=1)
    assert buried.y <= 8
    grid.step(5)
    assert high.y == pytest.approx(8.2, abs=0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grid: grid.step(-1), "dt is -1"),
        (lambda grid: grid.step(np.nan), "dt is nan"),
        (lambda grid: grid.poke(np.inf, 0), "x is inf"),
        (lambda grid: grid.poke((1, 2), 0), "x must be one number"),
        (lambda grid: grid.poke(0, 0, radius=0), "radius must be"),
        (lambda grid: grid.drop(0, radius=0.1), "radius must be a number from"),
        (lambda grid: grid.drop(0, color="nope"), "nope"),
    ],
)
def test_a_bad_number_is_named_and_changes_nothing(call, message):
    grid = white(2, 2)
    with pytest.raises(ValueError, match=message):
        call(grid)
    assert grid.resting
