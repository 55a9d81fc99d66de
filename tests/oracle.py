"""The field's definition in plain float64, sharing no code with the engine."""

import numpy as np

import metaballs as mb

FALLOFFS = [
    mb.Smooth(),
    mb.Smooth(reach=1.5, power=2),
    mb.Wyvill(),
    mb.Spline(),
    mb.Cone(),
    mb.Gaussian(),
    mb.Inverse(),
    mb.InverseSquare(),
]


def falloff(kind, t, reach):
    def plus(x):
        return np.maximum(x, 0)

    def wyvill(u):
        return np.where(u < 1, 1 - 22 * u**2 / 9 + 17 * u**4 / 9 - 4 * u**6 / 9, 0)

    def spline(q):
        return plus(2 - q) ** 3 - 4 * plus(1 - q) ** 3

    match kind:
        case mb.Smooth():
            return (plus(1 - t**2 / reach**2) / (1 - 1 / reach**2)) ** kind.power
        case mb.Wyvill():
            return wyvill(t / reach) / wyvill(1 / reach)
        case mb.Spline():
            return spline(2 * t / reach) / spline(2 / reach)
        case mb.Cone():
            return plus(reach - t) / (reach - 1)
        case mb.Gaussian():
            return np.exp(-kind.sharpness * (t**2 - 1))
        case mb.Inverse():
            return 1 / np.maximum(t, 1e-6)
        case mb.InverseSquare():
            return 1 / np.maximum(t, 1e-6) ** 2


def terms(field, points, nudge=0.0):
    """(M, N): each ball's term at each point. `nudge` moves the points without rounding."""
    offsets = np.asarray(points, float)[:, None] - field.centers + nudge
    if field.axes is not None:
        offsets = np.einsum("nij,mnj->mni", np.linalg.inv(field.axes), offsets)
        offsets = np.maximum(abs(offsets) - field.extents, 0)
    live = field.radii > 0
    t = np.linalg.norm(offsets, axis=2) / np.where(live, field.radii, 1)
    reach = getattr(field.falloff, "reach", None) if field.reach is None else field.reach
    return live * field.strengths * falloff(field.falloff, t, reach)


def _winners(grouping, terms):
    """The terms, with 0 for those of each part that loses its join."""
    if isinstance(grouping, int):
        return terms[:, :grouping]
    sign, first, *parts = grouping
    done = _winners(first, terms)
    for part in parts:
        new, how = _winners(part, terms[:, done.shape[1] :]), part[0] if sign == "then" else sign
        if how != "+":
            lead = new.sum(axis=1, keepdims=True) - done.sum(axis=1, keepdims=True)
            wins = lead > 0 if how in ("|", "coat") else lead < 0
            done, new = done * ~wins, new * wins
        done = np.hstack([done, new])
    return done


def counted(field, points, nudge=0.0):
    """The terms that the field's CSG tree takes in."""
    return _winners(field.grouping or len(field), terms(field, points, nudge))


def value(field, points):
    return counted(field, points).sum(axis=1)


def gradient(field, points):
    step = 1e-6 * np.median(field.radii)
    changes = [
        counted(field, points, step * axis) - counted(field, points, -step * axis)
        for axis in np.eye(field.dim)
    ]
    return np.stack(changes, axis=-1).sum(axis=1) / (2 * step)


def blend(field, points, values):
    shares = np.maximum(counted(field, points), 0)
    return shares @ values / shares.sum(axis=1, keepdims=True)


def assert_accurate(field, points, values):
    exact = counted(field, points)
    allowed = 1e-3 * np.maximum(field.threshold, abs(exact).sum(axis=1))
    assert (abs(values - exact.sum(axis=1)) <= allowed).all()


def to_linear(srgb):
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_srgb(linear):
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def pixel_centers(picture):
    """(height * width, 2), row by row."""
    (left, top), (right, bottom) = picture.bounds
    width, height = picture.size
    rows, columns = np.indices((height, width)) + 0.5
    x, y = left + columns * (right - left) / width, top + rows * (bottom - top) / height
    return np.column_stack([x.ravel(), y.ravel()])


def random_field(seed, count=40, dim=3, side=8.0, signed=True, shaped=False, **parts):
    random = np.random.default_rng(seed)
    strengths = random.uniform(0.5, 2, count) * np.where(
        signed & (random.random(count) < 0.25), -1, 1
    )
    if shaped:
        turns = np.linalg.qr(random.normal(size=(count, dim, dim))).Q
        parts["axes"] = turns * random.uniform(0.6, 1.6, (count, 1, dim))
        parts["extents"] = random.uniform(0, 1.5, (count, dim)) * (
            random.random((count, dim)) < 0.4
        )
        parts["axes"][::4], parts["extents"][::4] = np.eye(dim), 0
    centers, radii = random.uniform(0, side, (count, dim)), random.uniform(0.4, 1, count)
    return mb.Field(centers, radii, strengths=strengths, **parts)
