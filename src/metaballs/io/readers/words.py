"""The rows of a simulation's text, whose words are split by spaces, as columns."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from metaballs.arrays import Array
from metaballs.io.readers.columns import BadValue


def _numbers_or_text(words: Sequence[str]) -> Array:
    try:
        return np.array(words, np.float64)
    except ValueError:
        return np.array(words)


def columns_of_words(lines: list[str], least: int) -> list[Array]:
    """As many as the first line has, each of float64 or of text."""
    kinds = ["f8" if _numbers_or_text([word]).dtype == "f8" else "O" for word in lines[0].split()]
    width = max(len(kinds), least)
    if len(kinds) == width > 1:
        with suppress(ValueError):  # The slow way names the fault.
            table = np.loadtxt(lines, ",".join(kinds), None, usecols=range(width), ndmin=1)
            if len(table) == len(lines):
                return [table[f"f{n}"].astype(str if k == "O" else k) for n, k in enumerate(kinds)]
    rows = [line.split() for line in lines]
    for row, words in enumerate(rows):
        if len(words) < width:
            raise BadValue(row, f"is cut off or damaged: it has {len(words)} of {width} columns")
    return list(map(_numbers_or_text, zip(*rows, strict=False)))
