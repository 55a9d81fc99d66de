"""A ring to print, in millimetres. It is modelled too thick, and then bored to fit exactly."""

import numpy as np

import metaballs as mb

BORE = 8.65  # The radius of a finger.
gold = dict(color="#f2b632", reach=1.6)

angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
circle = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
band = mb.tube((BORE + 0.2) * circle, 1.35 + 0.3 * np.cos(angles), closed=True, **gold)

petal = mb.ellipsoid((3.7, 0, 0), (2.3, 1.35, 0.8), **gold).rotated(-14, "y")
flower = mb.ball((0, 0, 1.5), 2.2, color="#e0194f", reach=1.05)
for turn in range(0, 360, 45):
    flower |= petal.rotated(turn)

field = band.scaled((1, 1.6, 1)) + flower.moved((0, 0, BORE + 1.8))
drill = mb.capsule((0, -20, 0), (0, 20, 0), BORE)

if __name__ == "__main__":
    mb.mesh(field, tolerance=0.004).cut(drill).save("ring.3mf")
