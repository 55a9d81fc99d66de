"""The demo's sprite: an octopus."""

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import rgba

_INKS = {
    ".": "transparent",
    "l": "#ffb347",
    "o": "#ff7a59",
    "p": "#ff4f8b",
    "m": "#d43fb8",
    "v": "#9149f0",
    "b": "#4f7bff",
    "c": "#2fd4e8",
    "W": "#ffffff",
    "K": "#452a8f",
    "r": "#ffc2d6",
}
_ROWS = """
.....llllll.....
...llllllllll...
..ooollllllooo..
..oooooooooooo..
.oooooooooooooo.
.pppWKppppWKppp.
.pppKKppppKKppp.
.prrKKppppKKrrp.
.mmmmmmmmmmmmmm.
..mmmmmKKmmmmm..
...vvvvvvvvvv...
c.vvvvvvvvvvvv.c
bbb.bb.bb.bb.bbb
....bb.bb.bb....
..ccb..bb..bcc..
......c..c......
"""


def octopus() -> Array:
    """(18, 18, 4) floats. Its clear border lets the outline melt on every side."""
    texels = np.array([[rgba(_INKS[ink]) for ink in row] for row in _ROWS.split()])
    return np.pad(texels, ((1, 1), (1, 1), (0, 0)))
