"""A hand to print, in millimetres. Its fingers blend into the palm, and not into each other."""

import metaballs as mb

skin = dict(color="#f0a27c", reach=2.2)


def finger(x, z, length, lean, radius):
    joints = [(0, 0, 0), (0, -2, 0.46 * length), (0, -6, 0.77 * length), (0, -11, length)]
    radii = [0.9 * radius, radius, 0.95 * radius, 0.86 * radius]
    return mb.tube(joints, radii, **skin).rotated(lean, "y").moved((x, 0, z))


index, middle = finger(-27, 112, 68, -8, 9.2), finger(-8, 118, 72, -1, 9.4)
ring, little = finger(11, 115, 68, 6, 9), finger(28, 105, 57, 16, 8)
thumb_joints = [(-21, -4, 66), (-44, -10, 81), (-57, -14, 100), (-68, -15, 113)]
thumb = mb.tube(thumb_joints, [10, 11.5, 10, 8.8], **skin)
palm = mb.ellipsoid((0, 1, 85), (37, 14, 40), color=skin["color"], reach=1.5)
wrist = mb.tube([(0, 0, -20), (0, 0, 43)], [20, 14.5], **skin).scaled((1.45, 1, 1))

field = wrist + palm + (thumb | index | middle | ring | little)
base = (None, None, 0), None

if __name__ == "__main__":
    mb.mesh(field, bounds=base).save("hand.3mf")
