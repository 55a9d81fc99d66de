"""Fields with parts in them, for the tests of all that draws or stores one."""

import numpy as np
import trimesh

import metaballs as mb

LOGO = """<svg xmlns="http://www.w3.org/2000/svg" width="40mm" height="20mm" viewBox="0 0 40 20">
<path d="M2 2h14v16H2zM6 7h6v6H6z" fill-rule="evenodd" fill="crimson"/>
<circle cx="20" cy="10" r="7" fill="gold"/><path d="M29 18l5-16l5 16z" fill="navy"/></svg>"""


def logo(folder):
    """Three colours, of which two overlap and one has a hole."""
    (folder / "logo.svg").write_text(LOGO)
    return mb.part(folder / "logo.svg")


def lettering(**options):
    """A word, with every other kind of 2D part, a tapered tube and balls."""
    word = mb.text("goo", 6, color="tomato", weight=700, **options)
    drops = mb.Field([(1, -4.5), (7.5, 1), (11.5, -2)], 0.8, colors="teal", **options)
    plate = mb.box((6, 4), (7, 2), 0, color="gold", **options).rotated(-10)
    tube = mb.tube([(-2, 4), (-2, -3)], [0.8, 0.3], **options)
    grown = mb.text("i", 5, **options).offset(0.2).scaled((-2, 1)).moved((15, 3))
    return (word + drops + tube + grown) | (plate & mb.ball((6, 3), 3, **options))


def machine(corner=1.3, **options):
    """Every kind of 3D part: a mesh with a buried shell, an extrusion, a torus and a cylinder."""
    cubes = trimesh.creation.box((2, 2, 2))
    cubes += trimesh.creation.box(bounds=[(0.2, 0.2, 0.2), (corner,) * 3])
    body = mb.part(cubes, 0.6, color="tomato", **options).rotated(25).scaled((1, 1.3, 1))
    letter = mb.text("L", 4, color="teal", **options).extruded(0.8, 0.1).moved((1.6, -1, -1))
    ring = mb.torus((0, 0, 1.6), 1.3, 0.5, color="gold", **options)
    drill = mb.cylinder((-2, -2, 0), (0, 0, 0), 0.3, **options)
    return (body + mb.ball(np.full(3, -1.2), 0.6, **options) - drill) | letter | ring
