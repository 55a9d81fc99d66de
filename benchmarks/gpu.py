"""Whole frames on a graphics card, with the CPU's share of the work and all uploads timed too."""

from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np

import metaballs as mb
from benchmarks import melting, tracing
from benchmarks.harness import Row, not_run, seconds, shown
from metaballs.compute.threads import thread_count

SIZE = 3840, 2160

Draw = Callable[..., mb.Picture]


def flat(size: tuple[int, int]) -> Draw:
    """The drawing benchmark's picture."""
    random, bounds = np.random.default_rng(3), ((0, 0), (1920, 1080))
    centers, radii = random.uniform(*bounds, (10_000, 2)), random.uniform(4, 8, 10_000)
    colors = random.random((10_000, 3))
    return lambda **to: mb.render(mb.Field(centers, radii, colors=colors), size, bounds, **to)


def traced(size: tuple[int, int]) -> Draw:
    """The tracing benchmark's plain picture: shadows, and one ray for each pixel."""
    camera = mb.render(tracing.cloud(1000), size, camera=mb.Camera(azimuth=10, elevation=10)).camera
    return lambda **to: mb.render(tracing.cloud(1000), size, camera=camera, **tracing.PLAIN, **to)


def melted(size: tuple[int, int]) -> Draw:
    """Both passes, half melted. The step of the physics is not timed."""
    grid = mb.BlobGrid(melting.noise(128))
    grid.poke(50, 58, radius=40)
    grid.step(0.1)
    return partial(grid.render, size, 0.5)


JOBS = (
    ("10,000 coloured 2D balls", flat, 3e-3),
    ("1,000 ray-traced balls with shadows", traced, 16e-3),
    ("a 128x128 melt", melted, 3e-3),
)


def measured(job: str, draw: Draw, limit: float, device: str) -> Row:
    from metaballs.gpu.buffers import Buffer, wait

    expected, out = draw().pixels, draw(device=device).pixels
    assert (abs(out - expected.astype(int)).max(-1) > 2).mean() <= 0.002, "the pictures differ"
    frame, read = partial(draw, device=device, out=out), Buffer.read

    def leave_the_picture(buffer: Buffer, out: np.ndarray | None = None) -> np.ndarray:
        if out is None or buffer.shape != expected.shape[:2]:
            return read(buffer, out)
        wait()
        return out

    copied = seconds(frame)
    with patch.object(Buffer, "read", leave_the_picture):
        left = seconds(partial(draw, device=device))
    cpu = seconds(partial(draw, out=out))
    beside = f"with the copy back: {shown(copied)}"
    result = f"{thread_count()} cores: {shown(cpu)}"
    return Row(f"{job} on {device}", shown(left), beside, result, shown(limit), left <= limit)


def graphics_card() -> str:
    from metaballs.gpu import devices

    device = devices.start("gpu")
    from metaballs.gpu import loop_guard

    if devices.on_thread(loop_guard.are_limited):
        raise OSError("the only GPU here is Mesa's software Vulkan")
    return device


def run() -> Iterator[Row]:
    for name, scene, limit in JOBS:
        job = "{} at {}x{}".format(name, *SIZE)
        try:
            device = graphics_card()
        except (ImportError, OSError) as error:
            yield not_run(job, str(error))
        else:
            yield measured(job, scene(SIZE), limit, device)
