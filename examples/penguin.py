"""A hollow figure for a resin printer, in millimetres. Two holes in its base let the resin out."""

import metaballs as mb

WALL, DRAIN = 2, 2.5  # A thickness and a radius.
coat, orange = dict(color="#34507d", reach=1.5), dict(color="#ff9d24", reach=1.3)

body = mb.ellipsoid((0, 0, 17), (20, 18, 24), **coat) + mb.ball((0, -1, 48), 12.5, **coat)
belly = mb.ellipsoid((0, -7.5, 19), (14.5, 12.5, 18), color="white")
wing = mb.tube([(16, 0, 33), (22, -1, 25), (27, -2, 15)], [3.5, 3.2, 1.6], **coat)
foot = mb.ellipsoid((9, -16, 0), (6, 9, 3.5), **orange)
eye = mb.ball((5, -10.2, 52), 3.2, color="white") | mb.ball((5.3, -12.2, 52.3), 1.7, color="black")
beak = mb.tube([(0, -12, 47.5), (0, -19, 46.5)], [3, 0.9], **orange)

half = wing | foot | eye
above_ground = mb.box((0, 0, 40), 80, 0, color=coat["color"])
figure = (body | belly | beak | half | half.mirrored("x")) & above_ground
field = figure.hollowed(WALL)  # After the base is cut flat, so that the base gets a wall too.
drain = mb.cylinder((7, 0, -1), (7, 0, WALL + 1), DRAIN)
drains = drain | drain.mirrored("x")

if __name__ == "__main__":
    mb.mesh(field).cut(drains).save("penguin.3mf")
