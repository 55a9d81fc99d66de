"""The default view holds the bulk of a field, whatever lies far off or has been carved away."""

import numpy as np
import pytest

import metaballs as mb

each_dim = pytest.mark.parametrize("dim", [2, 3])


def block(dim, seed=0):
    random, shape = np.random.default_rng(seed), (10,) * 3 if dim == 3 else (30, 20)
    return 0.05 * (
        np.indices(shape).reshape(dim, -1).T + random.normal(0, 0.1, (np.prod(shape), dim))
    )


def covered(picture):
    return (picture.pixels[..., 3] > 127).astype(int)


@each_dim
@pytest.mark.parametrize("make", [mb.fluid, mb.cloud])
@pytest.mark.parametrize("count", [1, 9, 40, 150])
def test_strays_are_left_out_and_counted(dim, make, count, capsys):
    strays = np.random.default_rng(count).normal(0, 2000, (count, dim))
    alone = mb.render(make(block(dim), 0.025), (60, 60))
    assert not capsys.readouterr().err
    leaky = mb.render(make(np.vstack([block(dim), strays]), 0.025), (60, 60))
    assert abs(covered(leaky) - covered(alone)).mean() < 0.01
    assert f"leaves out {count} stray ball" in capsys.readouterr().err


@each_dim
def test_a_film_holds_the_bulk_while_a_particle_falls_away(dim, command):
    for frame in range(5):
        np.save(f"f{frame}.npy", np.vstack([block(dim, frame), np.full(dim, -50.0 * frame)]))
    said = command("render", "f{}.npy", "-o", "p{}.png", "--radius", 0.03, "--size", "60x60")
    assert said.count("leaves out 1 stray ball") == 1
    film = mb.Scene.from_files("f{}.npy", radius=0.03).replace(size=(60, 60))
    assert min(covered(frame).mean() for frame in film.frames()) > 0.3


@each_dim
@pytest.mark.parametrize("far", ["a second body", "a large ball", "a long arm", "one of a few"])
def test_what_is_more_than_a_stray_stays_in_view(dim, far, capsys):
    bulk, way = mb.Field(block(dim), 0.03), np.eye(dim)[0]
    field = {
        "a second body": lambda: bulk + bulk.moved(9 * way),
        "a large ball": lambda: bulk + mb.ball(9 * way, 0.5),
        "a long arm": lambda: bulk + mb.capsule(0 * way, 9 * way, 0.01),
        "one of a few": lambda: mb.Field(block(dim)[:5], 0.4) + mb.ball(9 * way, 0.4),
    }[far]()
    picture = mb.render(field, 60)
    middle = picture.camera.target if dim == 3 else np.mean(picture.bounds, axis=0)
    assert middle[0] > 3
    assert not capsys.readouterr().err


@each_dim
def test_a_body_of_fluid_too_small_for_the_coarse_grid_is_framed(dim):
    spray = np.random.default_rng(0).normal(0, 0.5, (700, dim)) + 900 * np.eye(dim)[0]
    picture = mb.render(mb.fluid(np.vstack([block(dim), spray]), 0.025), 60)
    assert (picture.camera.target if dim == 3 else np.mean(picture.bounds, axis=0))[0] < 700


@each_dim
def test_balls_that_were_carved_away_are_not_framed(dim):
    here, there = np.zeros(dim), 30 * np.eye(dim)[0]
    gone = mb.ball(there) + mb.capsule(there, there + 0.3, 0.5) - mb.ball(there, 2, strength=4)
    alone, carved = mb.render(mb.ball(here), (60, 60)), mb.render(mb.ball(here) + gone, (60, 60))
    assert abs(covered(carved) - covered(alone)).mean() < 0.05


@each_dim
def test_the_part_of_a_shape_that_was_carved_away_is_not_framed(dim):
    way = np.eye(dim)[0]
    rod = mb.ball(0 * way) | mb.capsule(0 * way, 50 * way, 0.5)
    assert covered(mb.render(rod - mb.box(30 * way, 5 + 47 * way), (60, 60))).mean() > 0.15


@pytest.mark.parametrize("distance", [0.8, 1.2, 1.6, 2.4])
def test_a_droplet_on_the_eyes_side_does_not_hide_the_rest(distance):
    drop = 0.225 + distance * mb.Camera().axes()[2]
    colors = ["blue"] * 1000 + ["red"]
    pixels = mb.render(mb.Field(np.vstack([block(3), drop]), 0.03, colors=colors), 60).pixels
    assert (pixels[..., 2] > pixels[..., 0]).sum() > 3 * (pixels[..., 0] > pixels[..., 2]).sum()


@pytest.mark.parametrize("antialias", [True, False])
@each_dim
def test_parts_that_coincide_do_not_speckle(dim, antialias):
    turn = dict(degrees=37, axis=(1, 2, 3) if dim == 3 else "z")
    red = mb.capsule(np.zeros(dim), np.ones(dim), 0.5, color="red")
    twin = (
        red.replace(colors="blue")
        .rotated(**turn)
        .rotated(-37, turn["axis"])
        .mirrored(np.ones(dim), about=np.full(dim, 0.5))
    )
    look = dict(size=100, bounds=(np.full(dim, -1), np.full(dim, 2)), antialias=antialias)
    look |= dict(camera=mb.Camera((3, -2, 2), (0.5, 0.5, 0.5))) if dim == 3 else {}
    both, alone = (mb.render(field, **look).pixels.astype(int) for field in (red | twin, red))
    assert (abs(both - alone).max(axis=2) > 20).mean() < 0.001


def test_a_tubes_joint_has_one_colour():
    mesh = mb.mesh(mb.tube([(0, 0, 0), (2, 0, 0), (2, 2, 0)], 0.5, color=["red", "blue"]))
    x, y, _ = mesh.vertices.T
    assert mesh.colors[(x > 2) & (y < 0), 2].max() == 0


@pytest.mark.parametrize("seed", [3, 29, 30, 31])
def test_a_chip_that_an_intersection_leaves_is_framed(seed):
    random = np.random.default_rng(seed)
    balls = mb.Field(random.uniform(-4, 4, (30, 3)), random.uniform(0.5, 1.4, 30))
    field = balls & mb.box((0, 0, 0), (6, 5, 4), 0).rotated(20, (1, 1, 0))
    picture = mb.render(field, 48, style="normals")
    (width, height), wider = picture.size, picture.camera.zoomed(0.5)
    size = 8 * width, 8 * height
    shown = mb.render(field, size, style="normals", camera=wider, antialias=False).pixels[..., 3]
    assert shown.sum() == shown[2 * height : 6 * height, 2 * width : 6 * width].sum() > 0
