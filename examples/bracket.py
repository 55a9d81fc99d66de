"""A lattice blended onto a bracket from an STL, in millimetres. Its bolt holes stay exact."""

import numpy as np

import metaballs as mb

STEEL, BOLT = "#a9b4c2", 2.75  # The radius of a clearance hole for M5.
drill = mb.cylinder((38, 13, -1), (38, 13, 9), BOLT)
plug = mb.cylinder((38, 13, 0), (38, 13, 4), BOLT + 1, color=STEEL)
drills, plugs = (one | one.mirrored("y") for one in (drill, plug))
drills, plugs = (two | two.mirrored((1, 0, -1)) for two in (drills, plugs))

# This stands in for a file from a CAD program.
plate = mb.mesh(mb.box((24, 0, 2), (48, 40, 4), 0))
plate.joined(plate.mirrored((1, 0, -1))).cut(drills).save("plain-bracket.stl")
bracket = mb.part("plain-bracket.stl", 3, color=STEEL)

# A body-centred cubic lattice fills the corner: struts run from each cell's middle to its corners.
cells = np.array([(x, y, z) for x in range(4) for y in (-1, 0) for z in range(4 - x)])
corners = np.indices((2, 2, 2)).reshape(3, -1).T
starts, ends = (cells + 0.5).repeat(8, axis=0), (cells[:, None] + corners).reshape(-1, 3)
held = ends[:, 0] + ends[:, 2] <= 4
lattice = mb.capsule(8 * starts[held], 8 * ends[held], 0.8, color="#ff6b3d", reach=1.8)
field = bracket + lattice.moved((4, 0, 4))

if __name__ == "__main__":
    # Blending and meshing move a surface a little, so the holes are plugged and bored again.
    mb.mesh(field | plugs, tolerance=0.04).cut(drills, tolerance=0.002).save("bracket.3mf")
