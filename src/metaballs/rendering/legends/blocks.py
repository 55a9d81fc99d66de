"""One legend laid out as rectangles and labels, from its top left corner. Lengths are in pixels."""

import math
from dataclasses import dataclass, field
from itertools import batched, pairwise

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import color_levels
from metaballs.data.legends import Legend
from metaballs.rendering.legends.lettering import Label, label, ticks

_LINE = 1.45
"""From one line to the next, in ems, as the sizes below are."""
_BAR_LENGTH, _BAR_WIDTH, _SWATCH, _TICK = 18, 1.2, 0.95, 0.35
_WIDEST_NAME, _TITLE_WIDTH = 14, 7
_MOST_ENTRIES = 200

type Box = tuple[int, int, int, int]
"""Left, top, width and height."""


@dataclass
class Block:
    em: int
    labels: list[tuple[float, float, Label]] = field(default_factory=list)
    """Each with its left end and the height of its middle."""
    patches: list[tuple[Box, Array]] = field(default_factory=list)
    """Each with uint8 colours that broadcast to it. They get an outline."""
    marks: list[Box] = field(default_factory=list)
    omitted: int = 0
    """How many of a key's entries there was no room for."""

    @property
    def rule(self) -> int:
        """The width of a line."""
        return max(1, round(self.em / 18))

    @property
    def size(self) -> tuple[int, int]:
        corners = [(x + text.width, y + 0.6 * self.em) for x, y, text in self.labels]
        corners += [(x + width, y + height) for (x, y, width, height), _ in self.patches]
        width, height = np.ceil(np.max(corners, axis=0)).astype(int).tolist()
        return width, height

    def ems(self, count: float) -> int:
        return round(count * self.em)


def _titled(legend: Legend, em: int, width: float) -> tuple[Block, int]:
    """And the height at which the rest starts."""
    lines = label(legend.title, em, legend.font, bold=True).wrapped(width)
    block = Block(em, [(0, (0.6 + 1.25 * n) * em, line) for n, line in enumerate(lines)])
    return block, block.ems(1.25 * len(lines) + 0.5 * bool(lines))


def _bar_colors(legend: Legend, length: int) -> Array:
    low, high = legend.range or (0, 0)
    return color_levels(legend.colors(np.linspace(low, high, length)))


def _ticks(legend: Legend, em: int, length: int, most: int) -> list[tuple[int, Label]]:
    """How far along the bar each is."""
    low, high = legend.range or (0, 0)
    found = ticks(low, high, most)
    shares = [(value - low) / (high - low) if len(found) > 1 else 0.5 for value, _ in found]
    texts = [label(text, em) for _, text in found]
    return [(round(share * (length - 1)), text) for share, text in zip(shares, texts, strict=True)]


def upright_bar(legend: Legend, em: int, width: int, height: int) -> Block | None:
    words = label(legend.title, em, legend.font, bold=True)
    widest = max((words._replace(text=word).width for word in words.text.split()), default=0)
    block, top = _titled(legend, em, min(max(widest, _TITLE_WIDTH * em), width))
    top, thick, rule = top + block.ems(0.4), block.ems(_BAR_WIDTH), block.rule
    if (length := min(height - top - em, _BAR_LENGTH * em)) < 3 * em:
        return None
    block.patches.append(((0, top, thick, length), _bar_colors(legend, length)[::-1, None]))
    found = _ticks(legend, em, length - rule + 1, min(length // (2 * em), 7))
    for along, text in found:
        y = top + length - rule - along
        block.marks.append((thick, y, block.ems(_TICK), rule))
        block.labels.append((thick + 2 * _TICK * em, y + rule / 2, text))
    return block if all(abs(a[0] - b[0]) >= em for a, b in pairwise(found)) else None


def level_bar(legend: Legend, em: int, width: int, height: int) -> Block | None:
    length = min(width, 22 * em)
    block, top = _titled(legend, em, length)
    thick, rule = block.ems(0.8 * _BAR_WIDTH), block.rule
    block.patches.append(((0, top, length, thick), _bar_colors(legend, length)[None]))
    for most in range(7, 1, -1):
        found = sorted(_ticks(legend, em, length - rule + 1, most), key=lambda tick: tick[0])
        # A label at an end moves in, to stay under the bar.
        spans = [(np.clip(x - t.width / 2, 0, length - t.width), t) for x, t in found]
        if all(a + text.width + 0.8 * em <= b for (a, text), (b, _) in pairwise(spans)):
            block.marks += [(x, top + thick, rule, block.ems(_TICK)) for x, _ in found]
            block.labels += [(x, top + thick + (_TICK + 0.8) * em, text) for x, text in spans]
            return block if spans[0][0] >= 0 else None
    return None


def key(legend: Legend, em: int, width: int, height: int, level: bool) -> Block | None:
    """In as few columns as fit, or if `level` as few rows. What has no room is counted."""
    names, side, line = list(legend.colormap), round(_SWATCH * em), round(_LINE * em)
    indent, gutter = side + round(0.5 * em), round(1.1 * em)
    room = min(_WIDEST_NAME * em, width - indent)
    texts = [label(name.strip() or "(none)", em, legend.font) for name in names[:_MOST_ENTRIES]]
    texts = [text.shortened(room) for text in texts]
    widths = [math.ceil(text.width) + indent + gutter for text in texts]
    block, top = _titled(legend, em, min(width, max(*widths, 10 * em, level * width)))
    if room < 2 * em or (most_rows := (height - top) // line) < 1:
        return None

    def fits(count: int, rows: int) -> bool:
        return sum(map(max, batched(widths[:count], rows, strict=False))) - gutter <= width

    count, rows = len(texts), most_rows
    if count < len(names) or not fits(count, rows):
        if (rows := most_rows - 1) < 1:
            return None
        count = max((n for n in range(1, count + 1) if fits(n, rows)), default=1)
    elif level:
        rows = next(n for n in range(1, most_rows + 1) if fits(count, n))
    if fits(count, even := math.ceil(count / math.ceil(count / rows))):
        rows = even
    left, colors = 0, color_levels(legend.colors(names[:count]))
    for column in batched(range(count), rows, strict=False):
        for row, entry in enumerate(column):
            block.patches.append(((left, top + row * line, side, side), colors[entry]))
            block.labels.append((left + indent, top + row * line + side / 2, texts[entry]))
        left += max(widths[entry] for entry in column)
    if omitted := len(names) - count:
        block.labels.append((0, top + rows * line + side / 2, label(f"and {omitted:,} more", em)))
        block.omitted = omitted
    return block


def laid_out(legend: Legend, em: int, width: int, height: int, level: bool) -> Block | None:
    """Within this room, or None. A `level` one lies under a picture, and another beside it."""
    if legend.range is None:
        block = key(legend, em, width, height, level)
    else:
        block = (level_bar if level else upright_bar)(legend, em, width, height)
    return block if block and block.size[0] <= width and block.size[1] <= height else None
