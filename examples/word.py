"""A word that melts. Drops swell on its letters, stretch and fall, in a loop."""

import numpy as np

import metaballs as mb

SECONDS, PINK = 4, "#ff4f8b"
word = mb.text("melt", size=40, weight=900, radius=3, color=PINK)
word = word.offset(-1.3).offset(1.4)  # In and out again, which rounds its corners.
random = np.random.default_rng(3)
# Each drop starts from the nearest point of a letter, as seen from just under the baseline.
taps = word.nearest([(x, 2) for x in (5, 17, 29, 46, 62, 74)]) - (0, 2)
phases, sizes = random.permutation(6) / 6, random.uniform(2.1, 2.8, 6)
lags = np.linspace(0, 1, 9)[:, None]  # A drop is the head of a trail of smaller ones.


def melting(time):
    ages = (time / SECONDS + phases) % 1
    falls = 46 * ages**3 * (1 - lags * 0.85) ** 1.5
    growth = np.minimum(4 * ages, 1) * (1 - ages**8) ** (1 + 40 * lags**0.5)
    radii = sizes * (1 - 0.62 * lags**0.2) * growth
    centers = taps + falls[..., None] * (0, 1)
    return word + mb.Field(centers.reshape(-1, 2), radii.ravel(), colors=PINK, reach=2.4)


view = (-5, -36), (84, 26)
scene = mb.Scene(melting, seconds=SECONDS, bounds=view, style="glossy", background="#14102b")

if __name__ == "__main__":
    scene.save("word.webp", quality=90)
