"""Labels: fonts, text cut or wrapped to a width, and round numbers. Lengths are in pixels."""

import math
import unicodedata
from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from metaballs.io.artwork.text import font_file, letters_in

_FINE = 4
"""Text is set this much larger and then reduced, as hinting would space small letters unevenly."""
_MOST_LINES = 3
_LONGEST = 200
"""In characters. No more of a name is measured."""

_letters = lru_cache(maxsize=4)(letters_in)


@lru_cache(maxsize=32)
def _font(path: str | None, size: int, bold: bool) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(font_file(path), _FINE * size)
    if bold and path is None:
        font.set_variation_by_name("Medium")
    return font


class Label(NamedTuple):
    text: str
    font: ImageFont.FreeTypeFont

    @property
    def width(self) -> float:
        return _width(self)

    def draw(self, image: Image.Image, left: int, middle: float, ink: tuple[int, ...]) -> None:
        """`middle` is the height of the middle of its capitals."""
        em = int(self.font.size) // _FINE
        mask = Image.new("L", (_FINE * (math.ceil(self.width) + 2 * em), _FINE * 3 * em))
        ImageDraw.Draw(mask).text((_FINE * em, _FINE * 2 * em), self.text, 255, self.font, "ls")
        image.paste(ink, (left - em, round(middle + 0.36 * em) - 2 * em), mask.reduce(_FINE))

    def shortened(self, width: float) -> Label:
        """It loses its middle, as long names mostly differ at their ends."""
        if self.width <= width or (length := len(self.text)) < 3:
            return self

        def cut(kept: int) -> Label:
            head, tail = self.text[: (kept + 1) // 2], self.text[length - kept // 2 :]
            return self._replace(text=f"{head.rstrip()}…{tail.lstrip()}")

        return cut(max(bisect(range(length), width, key=lambda kept: cut(kept).width) - 1, 2))

    def wrapped(self, width: float) -> list[Label]:
        lines: list[Label] = []
        for word in self.text.split():
            longer = self._replace(text=f"{lines[-1].text} {word}") if lines else None
            if longer and (longer.width <= width or len(lines) == _MOST_LINES):
                lines[-1] = longer
            else:
                lines.append(self._replace(text=word))
        return [line.shortened(width) for line in lines]


@lru_cache(maxsize=4096)
def _width(label: Label) -> float:
    """Every layout that is tried measures the same text."""
    return label.font.getlength(label.text) / _FINE


def label(text: str, size: int, path: str | None = None, bold: bool = False) -> Label:
    """In the font at `path`, or else in Roboto. A letter that neither has is an error."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if len(text) > _LONGEST:
        text = text[: _LONGEST // 2] + text[-_LONGEST // 2 :]
    needed = {letter for letter in text if unicodedata.category(letter) != "Cf"}
    for choice in path, None:
        if needed <= _letters(choice):
            return Label(text, _font(choice, size, bold))
    raise ValueError(
        f"the font {font_file(path).stem.partition('[')[0]} has no {min(needed - _letters(path))!r}"
        f" for the legend's {text!r}; give a font file that has it (--legend-font)"
    )


def ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Up to `most` multiples of 1, 2 or 5 times a power of ten, and at least two, with labels."""
    low, high = sorted((low, high))
    if high - low <= 1e-12 * max(-low, high):
        return [(low, _minus(f"{low:g}"))]
    top, chosen = math.ceil(math.log10(high - low)), (range(0), 0, 0)
    for power, digit in ((top - less, digit) for less in range(4) for digit in (5, 2, 1)):
        step = digit * 10.0**power
        counts = range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)
        if len(counts) > most and len(chosen[0]) > 1:
            break
        chosen = counts, digit, power
    counts, digit, power = chosen
    values = [float(f"{count * digit}e{power}") for count in counts]
    size = math.floor(math.log10(max(-values[0], values[-1])))
    if -4 < size < 6 or size - power > 3:
        return [(value, _minus(f"{value:.{max(-power, 0)}f}")) for value in values]
    return [(value, _scientific(value, max(size - power, 0))) for value in values]


def _scientific(value: float, decimals: int) -> str:
    digits, _, power = f"{value:.{decimals}e}".partition("e")
    return _minus(f"{float(digits):g}e{int(power)}") if value else "0"


def _minus(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
