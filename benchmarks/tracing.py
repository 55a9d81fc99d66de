"""3D pictures, with the field and all set-up inside the timing."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

import metaballs as mb
from benchmarks import fluids
from benchmarks.harness import Row, faster, not_run, seconds, under, within
from benchmarks.peers import povray

SIZE = 1920, 1080
PLAIN = {"style": mb.Glossy(occlusion=False), "antialias": False}


def cloud(balls: int) -> mb.Field:
    """In a box of the picture's shape, as dense as the meshing benchmark's."""
    random, side = np.random.default_rng(0), 18 * (balls / 1600) ** (1 / 3)
    centers = random.uniform(0, side, (balls, 3)) * (1.6, 1, 1)
    return mb.Field(centers, random.uniform(0.4, 0.7, balls), falloff=mb.Smooth(power=2))


def draw(balls: int, camera: mb.Camera, **options: object) -> mb.Picture:
    return mb.render(cloud(balls), SIZE, camera=camera, **options)


def run() -> Iterator[Row]:
    for balls in (20, 1000, 20_000):
        job = f"{balls:,} balls at 1920x1080"
        picture = draw(balls, mb.Camera(azimuth=10, elevation=10), **PLAIN)
        if not (peer := povray.trace(cloud(balls), picture.camera, SIZE)):
            yield not_run(job, "POV-Ray is not installed")
            continue
        agreement = ((picture.pixels[..., 3] > 127) == peer[1]).mean()
        assert agreement >= 0.998
        plain = seconds(partial(draw, balls, picture.camera, **PLAIN))
        yield faster(f"{job} (cover agrees on {agreement:.3%})", plain, "POV-Ray", peer[0], 5)
        full = seconds(partial(draw, balls, picture.camera))
        yield faster(f"{job}, every default on", full, "POV-Ray, plain", peer[0], 2)

    pool = fluids.pool(1_000_000)
    meshing = seconds(partial(fluids.mesh, pool, None))
    for name, options in (("", PLAIN), (", every default on", {})):
        ours = seconds(
            lambda options=options: mb.render(mb.fluid(pool, fluids.RADIUS), SIZE, **options)
        )
        yield within(f"1 M fluid particles at 1920x1080{name}", ours, "meshing them", meshing, 2)

    scene, frames = mb.demo("swarm"), count()
    camera = mb.render(scene.at(0), (640, 480)).camera
    frame = seconds(lambda: mb.render(scene.at(next(frames) / 30), (640, 480), camera=camera))
    yield under("a frame of 20 inverse-square balls at 640x480, every default on", frame, 1 / 30)
