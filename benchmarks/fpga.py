"""The hardware core, by the tools' own reports. The ECP5 takes several minutes."""

import tempfile
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, shown
from metaballs.fpga import Design, build, model, simulate


def _built(board: str, design: Design) -> Row:
    job = f"FPGA, {design}, {board}"
    target = "fits" if board == "arty" else f"{design.megahertz:g} MHz"
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        try:
            made = build(design, board, folder)
        except ValueError as error:
            return Row(job, str(error), "", "", target, False)
    uses = made.resources.items()
    used = ", ".join(f"{use.used:,} of {use.available:,} {name}" for name, use in uses if use.used)
    result = "fits" if made.megahertz is None else f"{made.megahertz:.1f} MHz"
    if made.shift_megahertz:
        result += f", DVI {made.shift_megahertz:.1f} MHz"
        target += f", DVI {design.megahertz * design.shift_ratio:g} MHz"
    return Row(job, used, f"built in {shown(time.perf_counter() - start)}", result, target, True)


def _simulated(design: Design, frames: int) -> Row:
    start, times = time.perf_counter(), []
    for frame in simulate(design, frames):
        times.append(time.perf_counter() - start)
        last = frame
    *_, expected = model(design, frames)
    np.testing.assert_array_equal(last.signals, expected.signals)
    each = f"then {shown((times[-1] - times[0]) / (frames - 1))} a frame"
    return Row(f"FPGA, {design}, simulated", shown(times[0]), each, "", "60 s", times[0] < 60)


def run() -> Iterator[Row]:
    yield _simulated(Design(8), 11)
    yield _simulated(Design(256, video="1920x1080"), 2)
    yield _built("arty", Design(96, video="1920x1080"))
    yield _built("icebreaker", Design(8))
    yield _built("ulx3s", Design(8, dvi=True))
    yield _built("ulx3s", Design(8, video="1280x720", dvi=True))
    yield _built("ulx3s-25f", Design(78, video="1280x720", dvi=True))
    yield _built("ulx3s", Design(256, video="1920x1080"))
