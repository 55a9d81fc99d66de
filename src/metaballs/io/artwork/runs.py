"""A line of text as runs of one script and one direction, which is what HarfBuzz shapes.

The order follows the implicit rules of Unicode's bidirectional algorithm (UAX #9). Explicit
embeddings and bracket pairs are not taken into account.
"""

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

from fontTools.unicodedata import script

# One letter for each class, so that the rules can be patterns. Any other is neutral, "n".
_CLASSES = dict(L="L", R="R", AL="A", EN="e", AN="a", ES="+", CS=",", ET="%", NSM="m", BN="m")
_SHARED_SCRIPTS = ("Zyyy", "Zinh", "Zzzz")


class Run(NamedTuple):
    start: int
    stop: int
    right_to_left: bool


def _levels(line: str) -> list[int]:
    """The embedding level of each character. An odd one runs from right to left."""
    kinds = "".join(_CLASSES.get(unicodedata.bidirectional(letter), "n") for letter in line)
    base = "R" if re.match("[^L]*[RA]", kinds) else "L"

    def replace(pattern: str, kind: str, old: str = ".") -> None:
        nonlocal kinds
        kinds = re.sub(pattern, lambda found: re.sub(old, kind, found[0]), kinds)

    kinds = re.sub("(.)m+", lambda found: found[1] * len(found[0]), base + kinds + base)  # W1
    replace("(?<=A)[^LRA]+", "a", "e")  # W2
    replace("A", "R")  # W3
    replace("(?<=e)[+,](?=e)", "e")  # W4
    replace("(?<=a),(?=a)", "a")
    replace("%*e%*", "e")  # W5
    replace("[+,%]", "n")  # W6
    replace("(?<=L)[^LR]+", "L", "e")  # W7
    replace("(?<=L)n+(?=L)", "L")  # N1
    replace("(?<=[Rea])n+(?=[Rea])", "R")
    replace("n", base)  # N2
    return [1 if kind == "R" else 0 if kind == base else 2 for kind in kinds[1:-1]]


def _scripts(line: str) -> list[str]:
    """Spaces, digits and marks go with the letter before them, or else with the first."""
    scripts = [script(letter) for letter in line]
    last = next((name for name in scripts if name not in _SHARED_SCRIPTS), "")
    return [last := last if name in _SHARED_SCRIPTS else name for name in scripts]


def runs_of(line: str) -> list[Run]:
    """From left to right."""
    runs, start = list[tuple[int, Run]](), 0
    for (level, _), letters in groupby(zip(_levels(line), _scripts(line), strict=True)):
        runs.append((level, Run(start, start := start + len(list(letters)), level == 1)))
    for least in (2, 1):  # L2
        groups = groupby(runs, lambda run, least=least: run[0] >= least)  # type: ignore[misc]
        runs = [run for turn, group in groups for run in list(group)[:: -1 if turn else 1]]
    return [run for _, run in runs]
