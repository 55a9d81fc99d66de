"""The classic frame: six inverse balls through a palette."""

from collections.abc import Iterator

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, seconds
from benchmarks.peers import table_method
from benchmarks.peers.table_method import CENTERS, POWERS, SIDE


def run() -> Iterator[Row]:
    out, centers, radii = np.empty((SIDE, SIDE, 4), np.uint8), CENTERS + 0.5, POWERS / 255

    def ours() -> None:
        field = mb.Field(centers, radii, falloff="inverse")
        mb.render(field, bounds="pixels", style="palette", out=out)

    ours()
    for name, target in (("scalar", 8), ("vectorised", 2)):
        theirs = table_method.frame(getattr(table_method, name))
        difference = theirs().view(np.uint8).reshape(out.shape).astype(int) - out
        assert abs(difference).mean() < 3, "the pictures differ by more than the tables' steps"
        job = "600x600, 6 inverse balls, palette"
        yield faster(job, seconds(ours), f"the table method, {name}", seconds(theirs), target)
