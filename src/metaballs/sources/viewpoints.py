"""The side from which some of a molecule's atoms show best. Lengths are in ångströms."""

import numpy as np

from metaballs.arrays import Array

_SIDES = 200
_ATOM = 1.8
"""The radius within which an atom hides what is behind it."""
_MOST_ATOMS = 100
"""Of the selection, that are asked whether they show."""
_OPEN = 0.7
"""The share of a selection that must show for nothing to be cut away."""


def _sides() -> Array:
    """Unit vectors on a Fibonacci spiral."""
    heights = 1 - (2 * np.arange(_SIDES) + 1) / _SIDES
    angles, rings = np.arange(_SIDES) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - heights**2)
    return np.column_stack([rings * np.cos(angles), rings * np.sin(angles), heights])


def _shown(chosen: Array, others: Array, back: Array) -> float:
    """The share of the chosen atoms that no other hides, from far along `back`."""
    middle = chosen.mean(axis=0)
    chosen, others = chosen[:: 1 + len(chosen) // _MOST_ATOMS] - middle, others - middle
    flat = np.eye(3) - np.outer(back, back)
    reach = np.linalg.norm(chosen @ flat, axis=1).max() + _ATOM
    others = others[np.linalg.norm(others @ flat, axis=1) < reach]
    near, far = others @ flat, chosen @ flat
    apart = (near**2).sum(axis=1)[:, None] + (far**2).sum(axis=1) - 2 * near @ far.T
    hides = (apart < _ATOM**2) & ((others @ back)[:, None] > chosen @ back)
    return 1 - float(hides.any(axis=0).mean())


def is_hidden(chosen: Array, others: Array, back: Array) -> bool:
    return _shown(chosen, others, back) < _OPEN


def best_side(chosen: Array, others: Array) -> tuple[Array, Array]:
    """The way toward the eye, and the picture's up, which lays the longest side level.

    An open pocket is seen through its mouth. A closed one will be cut open, so it is seen where
    the selection is broadest, from the side that has less to cut.
    """
    offsets = chosen - (middle := chosen.mean(axis=0))
    spread = offsets.T @ offsets / len(chosen) + np.eye(3)
    sides = _sides()
    # The area of an ellipsoid's shadow.
    areas = np.sqrt(np.einsum("ij,jk,ik->i", sides, np.linalg.inv(spread), sides))
    some = others[np.argsort(np.linalg.norm(others - middle, axis=1))[:5000]]
    shares = np.array([_shown(chosen, some, side) for side in sides])
    scores = np.where((shares >= _OPEN) & (areas > 0.6 * areas.max()), areas * shares, 0)
    outward = middle - others.mean(axis=0) if len(others) else np.zeros(3)
    if scores.any():
        back = sides[
            (scores * (1 + 0.1 * sides @ outward / (1 + np.hypot.reduce(outward)))).argmax()
        ]
    else:
        back = np.linalg.eigh(spread).eigenvectors[:, 0] if len(chosen) > 2 else outward
        back = back / np.linalg.norm(back) if back.any() else sides[0]
        back = -back if back @ outward < 0 else back
    flat = np.eye(3) - np.outer(back, back)
    up = np.cross(back, np.linalg.eigh(flat @ spread @ flat).eigenvectors[:, 2])
    return back, -up if up @ outward < 0 else up
