"""Water and layers, with the fields and all set-up inside the timing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import metaballs as mb
from benchmarks import inputs
from benchmarks.harness import Row, faster, not_run, seconds, within
from benchmarks.peers.cycles import trace_in_cycles
from benchmarks.tracing import SIZE, cloud


def _water() -> Row:
    positions = inputs.dam_break(250_000)
    job = f"{len(positions):,} particles as water over a floor, at 1920x1080"

    def draw() -> mb.Picture:
        return mb.render(mb.fluid(positions, inputs.RADIUS), SIZE, style="water")

    ours, mesh = seconds(draw), mb.mesh(mb.fluid(positions, inputs.RADIUS))
    with tempfile.TemporaryDirectory() as folder:
        theirs = trace_in_cycles([(mesh, "water")], draw().camera, SIZE, Path(folder, "a.png"))
    if theirs is None:
        return not_run(job, "BLENDER_PYTHON is not set")
    return faster(job, ours, "Cycles, 32 samples and denoising, given the mesh", theirs, 20)


def _two_layers(balls: int, style: str) -> Row:
    """The layers are mingled all through, which is the worst case."""

    def halves() -> list[mb.Layer]:
        whole = cloud(balls)
        a, b = (whole.replace(centers=whole.centers[n::2], radii=whole.radii[n::2]) for n in (0, 1))
        return [mb.Layer(a, "glossy"), mb.Layer(b, style)]

    one = seconds(lambda: mb.render(cloud(balls), SIZE), 3)
    two = seconds(lambda: mb.render(halves(), SIZE), 3)
    return within(
        f"{balls:,} balls in two layers, glossy and {style}", two, "in one field", one, 1.5
    )


def run() -> Iterator[Row]:
    for style in ("glossy", "matte"):
        yield from (_two_layers(balls, style) for balls in (20, 1000, 20_000))
    yield _water()
