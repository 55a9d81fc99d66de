"""How a table is laid out, from its first lines: separator, decimal mark, header and start.

Above the data there may be comments, a title, a small table of totals, a header and a row of units.
"""

import csv
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from metaballs.files.readers.column_names import position_names, with_units
from metaballs.files.readers.columns import MISSING
from metaballs.files.readers.headerless import ambiguous
from metaballs.messages import say

HEAD = 200
"""How many lines are looked at."""

COMMENT_MARKS = ("#", "//", "%", "```")
_MARKED = re.compile(rf"^[ \t]*(?:{'|'.join(COMMENT_MARKS)})(.*)", re.MULTILINE)
_SPREADSHEET_ERROR = re.compile(r"(N/A|[A-Z/0]+[!?]|#+)[,;\t]")
_NUMBER = re.compile(r"(?i)[-+]?((\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?|inf)")
_SEPARATORS = "\t;|, "
"""Of two that fit equally, the earlier is taken."""

_LONGEST_LINE = 50_000


class Layout(NamedTuple):
    separator: str
    """A space stands for any run of spaces and tabs."""
    width: int
    labelled: bool = False
    """Whether the rows start with text."""
    decimal: str = ""
    """Empty where the first lines show no mark."""
    first: int = 0
    """The number of the first line of data, from 0."""
    names: list[str] | None = None
    indexed: bool = False
    """Whether pandas has put its index in the first column, under a header of mere numbers."""

    def fields(self, line: str) -> list[str]:
        """Without the empty ones at the end, which spreadsheets add."""
        line = line.replace("\t", " ").strip() if self.separator == " " else line
        skip = self.separator != "\t"
        row = csv.reader([line[:_LONGEST_LINE]], delimiter=self.separator, skipinitialspace=skip)
        found = [field.strip() for field in next(row, [])]
        while found and not found[-1]:
            found.pop()
        return found

    def without_comments(self, text: str) -> str:
        """A row whose label starts with a comment's mark, such as #B or #ff0000, is kept."""

        def if_row(marked: re.Match[str]) -> str:
            label, *cells = self.fields(marked[1]) or [""]
            fits = marked[1][:1].strip() and len(cells) < self.width and _count_numbers(cells) > 1
            is_label = self.labelled or not (self.separator == " " or _NUMBER.fullmatch(label))
            return marked[0] if (fits and is_label) or _SPREADSHEET_ERROR.match(marked[1]) else ""

        return _MARKED.sub(if_row, text)


def _count_numbers(row: list[str]) -> int:
    return sum(
        bool(field) and (field in (*MISSING, "NA") or bool(_NUMBER.fullmatch(field)))
        for field in row
    )


def _fitness(lines: list[str], separator: str) -> float:
    """How nearly this splits the lines into numbers and nothing else."""
    rows = map(Layout(separator, 0).fields, lines)
    return sum(count / len(row) for row in rows if (count := _count_numbers(row)) > 1)


def _shape_of_rows(lines: list[str]) -> Layout | None:
    separator = max(_SEPARATORS, key=lambda separator: _fitness(lines, separator))
    data = [row for row in map(Layout(separator, 0).fields, lines) if _count_numbers(row) > 1]
    if not data:
        return None
    labelled = all(row[0] and not _count_numbers(row[:1]) for row in data)
    return Layout(separator, Counter(map(len, data)).most_common(1)[0][0], labelled)


def _layout_of_header(head: list[str]) -> Layout | None:
    """Where there are no rows, as in a frame before the first particle is born."""
    filled = [n for n, line in enumerate(head) if line.strip()]
    for separator in _SEPARATORS if filled and len(head) < HEAD else "":
        if position_names(names := Layout(separator, 0).fields(head[filled[-1]].lstrip("#/% "))):
            return Layout(separator, len(names), first=filled[-1] + 1, names=names)
    return None


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    """The mark that more numbers prove. 1,204 proves nothing, but 0,204 and 1,5 do."""
    numbers = [field for row in rows for field in row if _NUMBER.fullmatch(field)]
    paired = all(re.fullmatch(r"(-?(0|[1-9]\d*),\d+,){2,}", ",".join([*row, ""])) for row in rows)
    if paired and separator == "," and any(re.match(r"0\d", n) for row in rows for n in row[1::2]):
        raise ValueError(
            "its commas seem to mark decimals as well as columns; save it with another separator"
        )
    points, commas = (
        sum(
            mark in n and not re.fullmatch(rf"[-+]?[1-9]\d?\d?(\{mark}\d{{3}})+(\D\d*)?", n)
            for n in numbers
        )
        for mark in ".,"
    )
    if points or commas:
        return "," if commas > points else "."
    marked, pointed = (next((n for n in numbers if mark in n), None) for mark in ",.")
    if marked and (separator, bool(pointed)) not in [(";", False), (",", True)]:
        raise ValueError(
            f"the comma in {marked!r} may mark decimals or thousands; save it with neither"
            " thousands marks nor decimal commas"
        )
    return "." if pointed else "," if marked else ""


def _past_numbering(rows: list[list[str]], layout: Layout, named: bool) -> Layout:
    """Past the first row, if that is the 0, 1, 2 that pandas writes for nameless columns."""
    first, rest = [cell for cell in rows[0] if cell], rows[1:]
    if first != [str(n) for n in range(len(first))]:
        return layout
    if len(first) == layout.width - 1:
        return layout._replace(first=layout.first + 1, indexed=True)
    row = f"its first row, {', '.join(first)},"
    if len(first) > 2 and rest and not any(row[0].lstrip("-").isdecimal() for row in rest):
        say(f"{row} is taken for the numbers of its columns")
        return layout._replace(first=layout.first + 1)
    if named:
        return layout
    cause = f"{row} may be a point or the numbers of its columns. Delete it if it is no point"
    raise ambiguous(cause, " ".join("xyz"[: layout.width]))


def _is_series(names: list[str]) -> bool:
    """Such as V1, V2 and V3, or u, v and w."""
    steps = [ord(b[-1]) - ord(a[-1]) for a, b in pairwise(names) if a and b and a[:-1] == b[:-1]]
    return steps == [1] * (len(names) - 1)


def _names_in(line: str, layout: Layout) -> list[str] | None:
    """If this line names x and y. A comment may, with any separator."""
    bare = line.lstrip("#/% ")
    for separator in (layout.separator, " ", ","):
        # A unit joins its name.
        joined = re.sub(r"(?<! ) ++(?=\(|\[\D)", "", bare) if separator == " " else bare
        names = [name.rstrip(",") for name in Layout(separator, 0).fields(joined)]
        if not (axes := position_names(names)):
            continue
        if not _MARKED.match(line) or abs(names.index(axes[0]) - names.index(axes[1])) == 1:
            if len(names) == layout.width or not _MARKED.match(line):
                return names
            if len(axes) == layout.width:
                return [name for name in names if name in axes]
            if names[0] != axes[0]:
                cause = f"its header {line[:60]!r} does not fit its {layout.width} columns"
                raise ambiguous(cause, " ".join(names[: layout.width]), "x y z")
    return None


def _header(above: list[str], layout: Layout) -> list[str] | None:
    """From the nearest line above the data that names x and y."""
    above = [line for line in reversed(above) if layout.fields(line)]
    for line in above:
        if names := _names_in(line, layout):
            return with_units(names, layout.fields(above[0]))
    if above and not _MARKED.match(above[0]):
        names = layout.fields(above[0])
        if len(names) == layout.width > 2 + _is_series(names) and layout.separator != " ":
            raise ambiguous(f"none of its columns {names} are called x and y", "x y z radius")
    return None


def _header_line(lines: list[str]) -> int | None:
    """The first that names x and y."""
    for number, line in enumerate(lines):
        if re.search(r"[a-df-zA-DF-Z]", line) and any(
            position_names(Layout(separator, 0).fields(line)) for separator in _SEPARATORS
        ):
            return number
    return None


def find_layout(head: list[str], named: bool) -> Layout:
    """`named` is whether the user has named the columns."""
    plain = [_MARKED.sub("", line) for line in head]
    header = _header_line(plain)
    # Whatever stands above an empty line and the header is a preamble, such as a solver's totals.
    start = header if header and not plain[header - 1].strip(",;\t ") else 0
    if _shape_of_rows(plain[:start]):
        say(f"the numbers above its header, which is line {start + 1}, are not particles")
    unspaced = [re.sub(r"^\s*#\s.*", "", line) for line in head[start:]]  # Every label may be #1.
    layout = _shape_of_rows(plain[start:]) or _shape_of_rows(unspaced)
    if layout is None:
        if layout := _layout_of_header(head):
            return layout
        raise ValueError("it has no rows of two or more numbers")
    rows = [layout.fields(layout.without_comments(line)) for line in head]
    width, labelled = layout.width, layout.labelled

    def is_data(n: int) -> bool:
        """A damaged first row must count, so that it is reported and not taken for a title."""
        count, row = _count_numbers(rows[n]), rows[n]
        if header is not None and n > header:
            # Not a row of units, but a label with no position, or the start of a quoted one.
            return count > 0 or (labelled and len(row) == 1)
        return count > 1 and (len(row) == width or count == sum(map(bool, row)))

    first = next(filter(is_data, range(start, len(rows))), len(rows))
    data = [row for row in rows[first:] if _count_numbers(row) > 1]
    layout = layout._replace(first=first, decimal=_decimal_mark(data, layout.separator))
    names = None if named else _header(head[:first], layout)
    if data and names is None and header is None:
        return _past_numbering(data, layout, named)
    return layout._replace(names=names)
