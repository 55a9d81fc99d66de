"""3D pictures, with the field and all set-up inside the timing."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np

import metaballs as mb
from benchmarks import fluids, inputs
from benchmarks.harness import Row, faster, in_turn, not_run, seconds, under, within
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


def draw_fluid(positions: np.ndarray, **options: object) -> mb.Picture:
    return mb.render(mb.fluid(positions, inputs.RADIUS), SIZE, **options)


def window_frame() -> float:
    """All that the window does for a frame of the `swarm` demo, held at one ray for each pixel."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    from metaballs.viewer.orbit import OrbitMode
    from metaballs.viewer.overlay import Overlay
    from metaballs.viewer.window import Window, open_display

    mode = OrbitMode(mb.demo("swarm"), (640, 480))
    window, surface, overlay = Window(mode, "swarm"), open_display(mode.size, "swarm"), Overlay()

    def frame() -> None:
        mode.advance(1 / 30)
        mode.coarseness = 1
        window.draw(surface, overlay, 30)

    return seconds(frame, 4)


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

    pool = inputs.pool(1_000_000)
    pictures = (partial(draw_fluid, pool, **options) for options in (PLAIN, {}))
    meshing, plain, full = in_turn(partial(fluids.mesh, pool, None), *pictures, budget=4)
    yield within("1 M fluid particles at 1920x1080", plain, "meshing them", meshing, 2)
    yield within("1 M fluid particles, every default on", full, "meshing them", meshing, 1.5)
    yield under("the window's frame of 20 moving balls at 640x480", window_frame(), 1 / 30)
