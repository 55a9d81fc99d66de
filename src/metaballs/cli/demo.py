"""`metaballs demo`."""

from pathlib import Path

import metaballs as mb
from metaballs.cli.options import Output


def demo(*, output: Output = Path("metaballs.png")) -> None:
    """Draw a built-in example: a frame of the classic demo effect.

    Args:
        output: A picture file.
    """
    centers = [(140, 150), (420, 110), (300, 310), (110, 450), (480, 400), (350, 520)]
    radii = [19, 14, 27, 11, 23, 9]
    field = mb.Field(centers, radii, falloff="inverse")
    mb.render(field, 600, "pixels", "palette").save(output)
    print(output)
