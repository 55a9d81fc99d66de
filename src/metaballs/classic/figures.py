"""The chart and the sheet of a comparison. Lengths are in points, of two pixels each."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from metaballs.classic.ladders import ENGINE
from metaballs.classic.measuring import Measured
from metaballs.messages import counted
from metaballs.rendering.picture import Picture

Groups = Sequence[tuple[str, str, Sequence[Measured]]]
"""For each ladder: its title, its scene and its rows."""

_SCALE, _MARGIN = 2, 32
_INK, _QUIET, _RULE, _BAR, _ACCENT = "#1c2330", "#667085", "#e4e7ec", "#9db0cc", "#e4502e"


class _Page:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGBA", (_SCALE * width, _SCALE * height), "white")
        self.pen = ImageDraw.Draw(self.image)

    def text(
        self, x: float, y: float, text: str, color: str = _INK, size: int = 14, anchor: str = "ls"
    ) -> float:
        """On a baseline at `y`. Returns its width."""
        font = ImageFont.load_default(_SCALE * size)
        self.pen.text((_SCALE * x, _SCALE * y), text, color, font, anchor)
        return font.getlength(text) / _SCALE

    def heading(self, y: float, title: str, scene: str) -> None:
        self.text(_MARGIN + self.text(_MARGIN, y, title, size=18) + 12, y, scene, _QUIET, 13)

    def box(self, x: float, y: float, width: float, height: float, color: str) -> None:
        corners = [round(_SCALE * side) for side in (x, y, x + width, y + height)]
        self.pen.rounded_rectangle(corners, 2 * _SCALE, color)

    def paste(self, x: int, y: int, width: int, height: int, picture: Picture) -> None:
        # A small picture keeps its square pixels, which are part of what it shows.
        small = picture.size[0] < _SCALE * width
        how = Image.Resampling.NEAREST if small else Image.Resampling.LANCZOS
        scaled = Image.fromarray(picture.pixels).resize((_SCALE * width, _SCALE * height), how)
        self.box(x - 1, y - 1, width + 1.5, height + 1.5, _RULE)
        self.image.paste(scaled, (_SCALE * x, _SCALE * y))

    def picture(self) -> Picture:
        return Picture(np.array(self.image), ((0, 0), self.image.size))


def _color(row: Measured, usual: str) -> str:
    return _ACCENT if row.step.name == ENGINE else usual


def chart(groups: Groups) -> Picture:
    """One logarithmic scale serves all the ladders."""
    width, left, span, pitch, above, below = 1000, 280, 480, 24, 50, 28
    powers = [math.log10(1000 * row.seconds) for *_, rows in groups for row in rows]
    least, most = math.floor(min(powers) - 0.1), math.ceil(max(powers))
    decade, columns = span / (most - least), (width - _MARGIN - 80, width - _MARGIN)
    page = _Page(width, 84 + (above + below) * len(groups) + pitch * len(powers))
    page.text(_MARGIN, 48, "Time for one frame", size=26)
    page.text(columns[1], 48, "Each line marks ten times as long", _QUIET, 13, "rs")
    y = 60
    for title, scene, rows in groups:
        y += above
        page.heading(y - 12, title, scene)
        for x, head in zip(columns, ("memory", "error"), strict=True):
            page.text(x, y - 12, head, _QUIET, 13, "rs")
        for power in range(least, most + 1):
            rule, bottom = left + (power - least) * decade, y + pitch * len(rows)
            page.box(rule, y, 0.5, bottom - y, _RULE)
            page.text(rule, bottom + 16, f"{10.0**power:g} ms", _QUIET, 11, "ms")
        for row in rows:
            (name, time, *others), ink = row.cells, _color(row, _INK)
            length = (math.log10(1000 * row.seconds) - least) * decade
            page.text(left - 12, y + 17, name, ink, anchor="rs")
            page.box(left, y + 4, length, pitch - 8, _color(row, _BAR))
            page.box(left + length + 2, y + 4, 62, pitch - 8, "white")
            page.text(left + length + 6, y + 17, time, ink, 13)
            for x, text in zip(columns, others, strict=True):
                page.text(x, y + 17, text, ink, 13, "rs")
            y += pitch
        y += below
    return page.picture()


class _Tile(NamedTuple):
    picture: Picture
    title: str
    color: str
    caption: str


def _tiles(rows: Sequence[Measured]) -> Iterator[_Tile]:
    for row in rows:
        step, (_, time, _, error) = row.step, row.cells
        cost = f"{counted(step.clocks, 'clock')} a pixel" if step.clocks else time
        yield _Tile(step.picture, step.name, _color(row, _INK), f"{cost}, error {error}")
        if step.visits is not None:
            yield _Tile(step.visits, "the cells that it visits", _INK, f"{step.visited:.1%} of all")


def sheet(groups: Groups) -> Picture:
    width, gap, above, caption = 192, 14, 48, 54
    tiled = [list(_tiles(rows)) for *_, rows in groups]
    columns = min(6, max(map(len, tiled)))
    talls = [width * tiles[0].picture.size[1] // tiles[0].picture.size[0] for tiles in tiled]
    heights = [
        above + math.ceil(len(tiles) / columns) * (tall + caption)
        for tiles, tall in zip(tiled, talls, strict=True)
    ]
    page = _Page(2 * _MARGIN + columns * (width + gap) - gap, sum(heights) + _MARGIN)
    top = _MARGIN // 2
    for (title, scene, _), tiles, tall, height in zip(groups, tiled, talls, heights, strict=True):
        page.heading(top + above - 14, title, scene)
        for index, tile in enumerate(tiles):
            line, column = divmod(index, columns)
            x, y = _MARGIN + column * (width + gap), top + above + line * (tall + caption)
            page.paste(x, y, width, tall, tile.picture)
            page.text(x, y + tall + 19, tile.title, tile.color)
            page.text(x, y + tall + 37, tile.caption, _QUIET, 12)
        top += height
    return page.picture()
