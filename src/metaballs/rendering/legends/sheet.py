"""A picture shared between its subject and its legends, which take a strip beside it or under it.

The subject is drawn smaller and is never covered. The strip is drawn once, for all frames.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from metaballs.arrays import Array
from metaballs.colors import Color, color_levels, rgba
from metaballs.data.legends import Legend
from metaballs.formulas.light import to_linear
from metaballs.messages import say
from metaballs.rendering.legends.blocks import Block, Box, laid_out
from metaballs.rendering.picture import Picture, blank
from metaballs.rendering.targets import delivered, pixels_for

_LEAST_EM = 10
_EMS_ACROSS = 40
"""How many ems of text a square picture's side holds."""
_MOST_SHARE = 0.45
"""Of the picture, that the strip may take."""
_MARGIN, _GAP = 1.2, 1.4
"""In ems: round the legends, and between two."""
_BESIDE = 1.15
"""A strip goes under the subject only where that leaves the subject this much larger."""
_WIDE = 1.6
"""Where the picture's shape is free, the aspect ratio from which a strip goes under."""


class Sheet(NamedTuple):
    pixels: Array
    """All but the subject."""
    room: tuple[int, int]
    """The size of the subject, which goes in the top left corner."""

    def holding(self, subject: Picture, out: Any = None) -> Picture:
        (width, height), (rows, columns, _) = self.room, self.pixels.shape
        pixels, bounds, depth = pixels_for(out, columns, rows), subject.bounds, None
        pixels[:] = self.pixels
        pixels[:height, :width] = subject.pixels
        if subject.depth is not None:
            depth = np.full((rows, columns), np.inf, np.float32)
            depth[:height, :width] = subject.depth
        if subject.camera is None:
            (x, y), pixel = bounds[0], (bounds[1][0] - bounds[0][0]) / width
            bounds = (x, y), (x + columns * pixel, y + rows * pixel)
        whole = replace(subject, pixels=pixels, bounds=bounds, depth=depth, palette=None)
        return delivered(whole, out)


class _Plan(NamedTuple):
    size: tuple[int, int]
    room: tuple[int, int]
    card: Box
    """Round the blocks, without their margin."""
    blocks: list[tuple[int, int, Block]]
    merit: tuple[float, ...]


def _within(aspect: float, width: float, height: float) -> tuple[int, int]:
    """The largest size of this shape that fits."""
    tall = min(height, width / aspect)
    return max(1, round(tall * aspect)), max(1, round(tall))


def _blocks(legends: Sequence[Legend], em: int, room: list[int], level: bool) -> list[Block] | None:
    """One after another along the strip. The shortest go first, and leave the rest their room."""
    axis, blocks = 1 - level, {}
    order = sorted(enumerate(legends), key=lambda n: 12 if n[1].range else len(n[1].colormap))
    for done, (place, legend) in enumerate(order):
        own, left = list(room), len(legends) - done
        own[axis] = (room[axis] - round(_GAP * em) * (left - 1)) // left
        if not (block := laid_out(legend, em, own[0], own[1], level)):
            return None
        blocks[place] = block
        room[axis] -= block.size[axis] + round(_GAP * em)
    return [blocks[place] for place in sorted(blocks)]


def _plan(
    legends: Sequence[Legend],
    sides: tuple[int, ...],
    aspect: float,
    em: int,
    level: bool,
    snug: bool,
) -> _Plan | None:
    """A `snug` legend does not stretch a picture of free shape far past its subject."""
    along, across = (0, 1) if level else (1, 0)
    size, gap = [sides[0], sides[-1]], round(_GAP * em)
    margin = round(min(_MARGIN * em, min(size) / 24))
    room = [side - 2 * margin for side in size]
    room[across] = int(_MOST_SHARE * size[across]) - 2 * margin
    if snug:
        room[along] = min(room[along], max(_within(aspect, *size)[along] - 2 * margin, 12 * em))
    if not (blocks := _blocks(legends, em, room, level)):
        return None
    card = [max(block.size[axis] for block in blocks) for axis in (0, 1)]
    card[along] = sum(block.size[along] + gap for block in blocks) - gap
    inner = list(size)
    inner[across] -= (strip := card[across] + 2 * margin)
    shown = _within(aspect, *inner)
    if len(sides) == 1:
        size = list(shown)
        size[along] = max(size[along], card[along] + 2 * margin)
        size[across] += strip
        size = [min(side + side % 2, sides[0]) for side in size]  # Video needs even sides.
        inner = list(size)
        inner[across] -= strip
    corner = [(size[axis] - card[axis]) // 2 for axis in (0, 1)]
    corner[across] = inner[across] + margin
    placed, at = [], list(corner)
    for block in blocks:
        placed.append((at[0], at[1], block))
        at[along] += block.size[along] + gap
    fit = level == (aspect > _WIDE) if len(sides) == 1 else shown[0] * (1 if level else _BESIDE)
    return _Plan(
        (size[0], size[1]),
        (inner[0], inner[1]),
        (corner[0], corner[1], card[0], card[1]),
        placed,
        (-sum(block.omitted for block in blocks), em, fit, snug),
    )


def _ems(width: int, height: int) -> Iterator[int]:
    """Sizes of text to try, from the best down."""
    best = max(math.sqrt(width * height) / _EMS_ACROSS, _LEAST_EM + 2)
    for share in 1, 0.85, 0.7, 0.55:
        yield max(round(share * best), _LEAST_EM)


def _is_dark(color: Sequence[float]) -> bool:
    """Whether white has more contrast on it than black, by WCAG's measure."""
    return bool(to_linear(np.array(color[:3])) @ [0.2126, 0.7152, 0.0722] < 0.18)


def _drawn(plan: _Plan, background: Color) -> Array:
    """Where the page shows through, nothing is known of it, so the legends stand on a card."""
    pixels, paint = blank(*plan.size), rgba(background or "transparent")
    pixels[:] = color_levels(np.array(paint))
    left, top, width, height = plan.card
    pad = max(min(plan.size[0] - left - width, plan.size[1] - top - height, left, top), 0)
    pad = min(round(0.65 * pad), plan.blocks[0][2].ems(0.8))
    paper = paint[:3] if paint[3] == 1 else (1.0, 1.0, 1.0)
    ink = (255, 255, 255) if _is_dark(paper) else (20, 22, 26)
    ground = tuple(color_levels(np.array(paper)).tolist())
    edge = tuple((a + b) // 2 for a, b in zip(ink, ground, strict=True))
    draw = ImageDraw.Draw(card := Image.new("RGB", (width + 2 * pad, height + 2 * pad), ground))
    for block_left, block_top, block in plan.blocks:
        dx, dy = block_left - left + pad, block_top - top + pad
        for (x, y, w, h), colors in block.patches:
            card.paste(Image.fromarray(np.broadcast_to(colors, (h, w, 3))), (dx + x, dy + y))
            draw.rectangle((dx + x, dy + y, dx + x + w - 1, dy + y + h - 1), None, edge, block.rule)
        for x, y, w, h in block.marks:
            draw.rectangle((dx + x, dy + y, dx + x + w - 1, dy + y + h - 1), edge)
        for start, middle, text in block.labels:
            text.draw(card, round(dx + start), dy + middle, ink)
    mask = Image.new("L", (4 * card.width, 4 * card.height))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, mask.width - 1, mask.height - 1), 3 * pad, 255)
    card.putalpha(mask.reduce(4))
    place = np.s_[top - pad : top + height + pad, left - pad : left + width + pad]
    pixels[place] = Image.alpha_composite(Image.fromarray(pixels[place]), card)
    return pixels


def sheet_for(
    legends: Sequence[Legend],
    sides: tuple[int, ...],
    aspect: float,
    background: Color,
) -> Sheet:
    """Of these sides, or this longer side, for a subject that is `aspect` times as wide as high."""
    plans: list[_Plan] = []
    size = (sides[0], sides[1]) if len(sides) == 2 else _within(aspect, sides[0], sides[0])
    for em in dict.fromkeys(_ems(size[0], max(size[1], size[0] // 2))):
        ways = product((False, True), (False, True) if len(sides) == 1 else (False,))
        plans += filter(None, (_plan(legends, sides, aspect, em, *way) for way in ways))
        if any(plan.merit[0] == 0 for plan in plans):
            break
    if not plans:
        raise ValueError(
            "a picture of {}x{} has no room for a legend that can be read;".format(*size)
            + " give a larger size"
        )
    plan = max(plans, key=lambda plan: plan.merit)
    if omitted := -plan.merit[0]:
        say(f"The key has no room for {omitted:,} of its entries.")
    return Sheet(_drawn(plan, background), plan.room)
