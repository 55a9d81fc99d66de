"""Time, pokes and balls. Time passes in fixed ticks, so the motion is the same at any `dt`."""

import math
from dataclasses import dataclass

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import Color
from metaballs.compute.threads import parallel_for, thread_count
from metaballs.melt.bodies import BLOB, at_rest, settle
from metaballs.melt.dynamics import TICK, collide, relax
from metaballs.melt.pushes import jolt, press

_STILL = 3e-4
"""In texels. A grid that is this near to rest is put exactly at rest, and costs nothing."""
_LONGEST = 20
"""In seconds. All has settled by then, so a longer step stops there."""
_WORTH_A_THREAD = 256
"""In vectors of blobs."""
_POKE, _HARDEST = 7.0, 3
"""In texels a second at a strength of 1, and the greatest strength."""
_BALL_MASS = 26
"""In particles, for each texel of radius."""
_GRIP = 9 * TICK
"""The share of a ball's slipping that one tick of contact takes away."""
_FLYWHEEL = 20
"""How much more a ball's spin holds than its speed. A true ball would stall in the first dent."""
_THUD = 7
"""How strongly a landing is passed on to the blobs round it."""
_DRAG = math.exp(-0.2 * TICK)


@dataclass
class Ball:
    """A ball that falls toward +y. Lengths are in texels, and speeds in texels a second."""

    x: float
    y: float
    radius: float
    speed_x: float
    speed_y: float
    spin: float
    """The speed at which it would roll toward +x with no slipping."""
    color: Color


class World:
    def __init__(self, present: Array) -> None:
        self.bodies, self.side = at_rest(present), max(present.shape)
        self.balls: list[Ball] = []
        self.moving, self.owed = False, 0.0
        self.age = 0
        """In ticks that moved something."""
        # Waves cross a large grid about as soon as a small one.
        self.coupling = (min(max(0.7 * self.side, 6), 70) * TICK) ** 2
        self.gravity = 2.5 * max(self.side, 8)

    def poke(self, x: float, y: float, strength: float, radius: float) -> None:
        """Throw particles outward, the fastest at about `radius` from the point."""
        speed = min(max(strength, -_HARDEST), _HARDEST) * _POKE * TICK
        jolt(self.bodies, x, y, max(radius, 1e-3), float(speed), (0.0, 0.0))
        self.moving = True

    def clear_of_blobs(self, x: float, y: float, radius: float) -> float:
        """`y`, or else the first place above it where a ball fits."""
        rows, columns = np.nonzero(self.bodies.kinds[1:-1, 1:-1] == BLOB)
        rows = rows[abs(columns + 0.5 - x) < radius + 0.5]
        for row in np.unique(rows)[::-1].tolist():
            if abs(row + 0.5 - y) < radius + 0.5:
                y = row - radius
        return y

    def step(self, seconds: float) -> None:
        self.owed += min(seconds, _LONGEST) / TICK
        ticks = math.floor(self.owed + 1e-6)
        self.owed -= ticks
        for _ in range(ticks):
            if not (self.moving or self.balls):
                break
            self._tick()

    def _tick(self) -> None:
        self.age += 1
        bodies = self.bodies
        height, groups = bodies.now.shape[:2]
        rows = max(-(-height // thread_count()), _WORTH_A_THREAD // groups)
        parallel_for(lambda start, stop: relax(start, stop, bodies, self.coupling), height, rows)
        for ball in self.balls:
            self._roll(ball)
        self.balls = [ball for ball in self.balls if ball.y - ball.radius < height + self.side]
        unrest = max(parallel_for(lambda start, stop: collide(start, stop, bodies), height, rows))
        self.moving = unrest > _STILL
        if not (self.moving or self.balls):
            settle(bodies)

    def _roll(self, ball: Ball) -> None:
        speed_x, speed_y = ball.speed_x, ball.speed_y + self.gravity * TICK
        # Any faster, and it could pass through a row of blobs.
        limit = 0.25 * ball.radius / TICK
        time = TICK * min(_DRAG, limit / (math.hypot(speed_x, speed_y) + 1e-9))
        free = ball.x + speed_x * time, ball.y + speed_y * time
        x, y = press(self.bodies, *free, float(ball.radius), float(_BALL_MASS * ball.radius))
        ball.speed_x, ball.speed_y = (x - ball.x) / TICK, (y - ball.y) / TICK
        ball.x, ball.y, ball.spin = x, y, ball.spin * _DRAG
        if pushed := math.dist(free, (x, y)):
            self._touch(ball, (x - free[0]) / pushed, (y - free[1]) / pushed, pushed)

    def _touch(self, ball: Ball, normal_x: float, normal_y: float, pushed: float) -> None:
        slip = _GRIP * (ball.spin + ball.speed_x * normal_y - ball.speed_y * normal_x)
        ball.speed_x -= slip * normal_y
        ball.speed_y += slip * normal_x
        ball.spin -= slip / _FLYWHEEL
        # Soft blobs would soak up a landing within a few texels, so the rest are told of it.
        if (blow := _THUD / max(self.side, 12) * (pushed - 2 * self.gravity * TICK**2)) > 0:
            along = -blow * normal_x, -blow * normal_y
            jolt(self.bodies, ball.x, ball.y, 3.0 * ball.radius, 0.0, along)
