"""How long each frame shows, in formats that count whole ticks.

Starts are rounded, never durations, so the error stays under a tick however long the animation.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from metaballs.data.frames import Frame


class Clock(NamedTuple):
    rate: int
    """Ticks in a second."""
    shortest: int
    """Browsers stretch any frame of fewer ticks than this to a tenth of a second."""

    def timed(self, frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
        """The frames with their ticks, less those that would come too fast."""
        step = self.rate / fps
        grain = 1 if step >= self.shortest else self.shortest
        waiting: deque[tuple[int, Frame]] = deque()
        count = 0
        for count, frame in enumerate(frames, 1):
            start = math.floor((count - 1) * step / grain + 0.5) * grain
            if not waiting or start > waiting[-1][0]:
                waiting.append((start, frame))
            if len(waiting) > 2:
                start, due = waiting.popleft()
                yield due._replace(ticks=waiting[0][0] - start)
        end = max(round(count * step), self.shortest)
        if end - waiting[-1][0] < self.shortest:
            waiting.pop()
        while waiting:
            start, due = waiting.popleft()
            yield due._replace(ticks=(waiting[0][0] if waiting else end) - start)
