"""How a table is laid out, from its first lines: separator, decimal mark, header and start.

Above the data there may be comments, a title, a header and a row of units.
"""

import csv
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from metaballs.files.readers.columns import NAME_THEM, position_names, with_units

HEAD = 200
"""How many lines are looked at."""
COMMENT_MARKS = ("#", "//", "%", "```")
_HASHED_CELL = r"(?:(?:[0-9a-fA-F]{3}){1,2}|N/A|[A-Z/0]+[!?]|#+)[,;\t]"
"""What follows the # where a row starts with a colour such as #ff0000, or a spreadsheet's error."""
COMMENT = re.compile(rf"^[ \t]*(?:{'|'.join(COMMENT_MARKS)})(?!{_HASHED_CELL}).*", re.MULTILINE)
_COMMENT_AMONG_LABELS = re.compile(rf"(?!#\d){COMMENT.pattern}", re.MULTILINE)
"""For a table whose rows start with text, which may be such as #1."""
_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SEPARATORS = "\t;|, "
"""Of two that fit equally, the earlier is taken."""
_LONGEST_LINE = 50_000


class Layout(NamedTuple):
    separator: str
    """A space stands for any run of spaces and tabs."""
    decimal: str
    width: int
    first: int
    """The number of the first line of data, from 0."""
    comment: re.Pattern[str] = COMMENT
    indexed: bool = False
    """Whether pandas has put its index in the first column, under a header of mere numbers."""


def fields(line: str, separator: str) -> list[str]:
    """Without the empty ones at the end, which spreadsheets add."""
    line = line.replace("\t", " ").strip() if separator == " " else line
    row = csv.reader(
        [line[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=separator != "\t"
    )
    found = [field.strip() for field in next(row, [])]
    while found and not found[-1]:
        found.pop()
    return found


def _count_numbers(row: list[str]) -> int:
    return sum(_NUMBER.fullmatch(field) is not None for field in row)


def _fitness(lines: list[str], separator: str) -> float:
    """How nearly this splits the lines into numbers and nothing else."""
    rows = (fields(line, separator) for line in lines)
    return sum(count / len(row) for row in rows if (count := _count_numbers(row)) > 1)


def _layout_of_header(head: list[str]) -> Layout:
    """Where there are no rows, as in a frame before the first particle is born."""
    filled = [n for n, line in enumerate(head) if line.strip()]
    if filled and len(head) < HEAD:
        for separator in _SEPARATORS:
            if position_names(names := fields(head[filled[-1]].lstrip("#/% "), separator)):
                return Layout(separator, ".", len(names), filled[-1] + 1)
    raise ValueError("it has no rows of two or more numbers")


def _is_in_pairs(row: list[str]) -> bool:
    return len(row) > 2 and bool(re.fullmatch(r"(-?(0|[1-9]\d*),\d+,)+", ",".join([*row, ""])))


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    numbers = [field for row in rows for field in row if _NUMBER.fullmatch(field)]
    padded = [field for row in rows for field in row[1::2] if re.fullmatch(r"0\d+", field)]
    if separator == "," and padded and all(map(_is_in_pairs, rows)):
        raise ValueError(
            f"its commas seem to mark decimals, such as {padded[0]!r}, as well as columns;"
            " save it with another separator"
        )
    commas = [number for number in numbers if "," in number]
    if len(commas) <= sum("." in number for number in numbers):
        return "."
    if separator != ";" and all(map(_THOUSANDS.fullmatch, commas)):
        for column in zip(*rows, strict=False):
            marked = next(filter(_THOUSANDS.fullmatch, column), None)
            if marked and any(field.lstrip("+-").isdecimal() for field in column):
                raise ValueError(
                    f"the comma in {marked!r} may mark decimals or thousands; save it with neither"
                    " thousands marks nor decimal commas"
                )
    return ","


def _starts_with_numbering(rows: list[list[str]], named: bool) -> bool:
    """Whether the first row is the 0, 1, 2 that pandas writes for columns that have no names."""
    first, rest = rows[0], [row for row in rows[1:] if row]
    indexed = first[0] == ""
    if first[indexed:] != [str(n) for n in range(len(first) - indexed)]:
        return False
    floats = bool(rest) and not any(row[0].lstrip("-").isdecimal() for row in rest)
    if indexed or (floats and len(first) > 2):
        return True
    if (floats or len(rest) > 9) and not named:
        raise ValueError(
            f"its first row, {', '.join(first)}, may be a point or the numbers of its columns;"
            " delete it if it is no point, or else give columns (--columns), as in 'x y'"
        )
    return False


def find_layout(head: list[str], named: bool, comment: re.Pattern[str] = COMMENT) -> Layout:
    """`named` is whether the user has named the columns."""
    lines = [comment.sub("", line) for line in head]
    separator = max(_SEPARATORS, key=lambda separator: _fitness(lines, separator))
    rows = [fields(line, separator) for line in lines]
    data = [row for row in rows if _count_numbers(row) > 1]
    if not data:
        return _layout_of_header(head)
    if comment is COMMENT and not any(_NUMBER.fullmatch(row[0]) or not row[0] for row in data):
        return find_layout(head, named, _COMMENT_AMONG_LABELS)
    width = Counter(map(len, data)).most_common(1)[0][0]
    header = next((n for n, row in enumerate(rows) if position_names(row)), len(rows))

    def is_data(n: int) -> bool:
        """A damaged first row must count, so that it is reported and not taken for a title."""
        count = _count_numbers(rows[n])
        return (count > 1 and len(rows[n]) in (width, count)) or (count > 0 and n > header)

    first = next(filter(is_data, range(len(rows))))
    layout = Layout(separator, _decimal_mark(data, separator), width, first, comment)
    if first == 0 and separator != " " and _starts_with_numbering(rows, named):
        return layout._replace(first=1, indexed=not rows[0][0])
    return layout


def _is_series(names: list[str]) -> bool:
    """Such as V1, V2 and V3, or u, v and w."""
    steps = [ord(b[-1]) - ord(a[-1]) for a, b in pairwise(names) if a and b and a[:-1] == b[:-1]]
    return steps == [1] * (len(names) - 1)


def find_header(head: list[str], layout: Layout) -> list[str] | None:
    """The nearest line above the data that names x and y, even within a comment."""
    above = [line for line in reversed(head[: layout.first]) if fields(line, layout.separator)]
    for line in above:
        bare = re.sub(r"(?<! ) ++(?=\(|\[\D)", "", line.lstrip("#/% "))  # A unit joins its name.
        for separator in (layout.separator, " ", ","):
            names = fields(bare if separator == " " else line.lstrip("#/% "), separator)
            if position_names(names) and (len(names) == layout.width or not COMMENT.match(line)):
                names = [name.rstrip(",") for name in names]
                return with_units(names, fields(above[0], layout.separator))
    if above and layout.separator != " " and not COMMENT.match(above[0]):
        names = fields(above[0], layout.separator)
        plain = all(name.isdecimal() for name in names if name)
        if len(names) == layout.width > 2 + _is_series(names) and not plain:
            raise ValueError(f"none of its columns {names} are called x and y; {NAME_THEM}")
    return None
