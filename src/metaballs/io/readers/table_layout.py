"""How a table is laid out, from its first lines: separator, decimal mark, header and start.

Above the data there may be comments, a title, a small table of totals, a header and a row of units.
"""

import csv
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple, Self

from metaballs.io.readers.column_names import position_names, with_units
from metaballs.io.readers.columns import MISSING
from metaballs.io.readers.headerless import ambiguous
from metaballs.messages import collected_notes, say

HEAD = 200
"""How many lines are looked at."""

COMMENT_MARKS = ("#", "//", "%", "```")
_MARKED = re.compile(rf"^[ \t]*(?:{'|'.join(COMMENT_MARKS)})(.*)", re.MULTILINE)
_SPREADSHEET_ERROR = re.compile(r"(N/A|[A-Z/0]+[!?]|#+)[,;\t]")
_QUOTED_OR_MARKED = re.compile(rf'(?:^|(?<=[,;\t]))"[^"]*"|{_MARKED.pattern}', re.MULTILINE)
_NUMBER = re.compile(r"(?i)[-+]?((\d*([.,]\d{3})*[.,]\d+|\d+[.,]?)([ed][-+]?\d+)?|inf(inity)?)")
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
        """A line that has a comment's mark and a row's shape gets a note, whichever it is."""
        doubtful = dict[bool, list[str]]()

        def if_row(marked: re.Match[str]) -> str:
            if marked[1] is None or _SPREADSHEET_ERROR.match(marked[1]):
                return marked[0]
            label, *cells = self.fields(marked[1]) or [""]
            if not marked[1][:1].strip() or len(cells) >= self.width or _count_numbers(cells) < 2:
                return ""
            has_ids = bool(self.names and self.names[0] not in position_names(self.names))
            is_label = self.labelled or (has_ids and not _NUMBER.fullmatch(label))
            is_label &= marked[0].lstrip()[0] == "#"
            if not (is_label and re.fullmatch(r"(?i)[0-9a-f]{6}", label)):  # Such as #ff0000.
                doubtful.setdefault(is_label, []).append(marked[0])
            return marked[0] if is_label else ""

        text = _QUOTED_OR_MARKED.sub(if_row, text)
        for is_row, lines in doubtful.items():
            kind = "a particle; a space after # would hide it" if is_row else "a comment"
            say(f"each line like {lines[0][:60]!r}, of which it has {len(lines):,}, is {kind}")
        return text

    def rows(self, lines: list[str]) -> list[list[str]]:
        with collected_notes():
            return [self.fields(self.without_comments(line)) for line in lines]

    def with_decimal_mark(self, rows: list[list[str]]) -> Self:
        """The positions have the say if they show any mark, since a label may look like 1.1."""
        names = self.names if self.names and len(self.names) == self.width else []
        axes = [names.index(name) for name in position_names(names)]
        positions = [row[n] for row in rows for n in axes if n < len(row)]
        marked = any("." in cell or "," in cell for cell in positions)
        cells = [cell for row in rows for cell in row]
        return self._replace(
            decimal=_decimal_mark(positions if marked else [], cells, self.separator)
        )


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
    for separator in _SEPARATORS if 0 < len(filled) < HEAD else "":
        if position_names(names := Layout(separator, 0).fields(head[filled[-1]].lstrip("#/% "))):
            return Layout(separator, len(names), first=filled[-1] + 1, names=names)
    return None


def _require_distinct_commas(rows: list[list[str]]) -> None:
    paired = all(re.fullmatch(r"(-?(0|[1-9]\d*),\d+,){2,}", ",".join([*row, ""])) for row in rows)
    if paired and any(re.match(r"0\d", cell) for row in rows for cell in row[1::2]):
        raise ValueError(
            "its commas seem to mark decimals as well as columns; save it with another separator"
        )


def _proofs(mark: str, cells: list[str]) -> int:
    """How many of these prove it to be the decimal mark. 1,204 does not, but 0,204 and 1,5 do."""
    thousands = re.compile(rf"[-+]?[1-9]\d?\d?(\{mark}\d{{3}})+(\D\d*)?")
    return sum(
        mark in n and bool(_NUMBER.fullmatch(n)) and not thousands.fullmatch(n) for n in cells
    )


def _decimal_mark(positions: list[str], cells: list[str], separator: str) -> str:
    for voters in (positions, cells):
        points, commas = _proofs(".", voters), _proofs(",", voters)
        if points or commas:
            return "," if commas > points else "."
    numbers = [cell for cell in positions or cells if _NUMBER.fullmatch(cell)]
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
    raise ValueError(
        f"{row} may be a point or the numbers of its columns. If it is no point, delete it."
        f" If it is one, give --columns {','.join('xyz'[: layout.width])} (columns=)"
    )


def _is_series(names: list[str]) -> bool:
    """Such as V1, V2 and V3, or u, v and w."""
    steps = [ord(b[-1]) - ord(a[-1]) for a, b in pairwise(names) if a and b and a[:-1] == b[:-1]]
    return steps == [1] * (len(names) - 1)


def _names_in(line: str, layout: Layout) -> list[str] | None:
    """If this line names x and y. A comment may, with any separator."""
    bare = re.sub(r"^[#/% ]+([A-Za-z ]+: +)?", "", line)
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


def _first_row(rows: list[list[str]], layout: Layout, start: int, header: int | None) -> int:
    """A damaged first row must count, so that it is reported and not taken for a title."""
    for n, row in enumerate(rows[start:], start):
        count = _count_numbers(row)
        if header is not None and n > header:
            # Anything but units: a label with no position, or a spreadsheet's error.
            if count or (layout.labelled and len(row) == 1) or "".join(row).startswith("#"):
                return n
        elif count > 1 and (
            len(row) == layout.width or _count_numbers([c for c in row if c][:2]) == 2
        ):
            return n
    return len(rows)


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
    rows = layout.rows(head)
    first = _first_row(rows, layout, start, header)
    data = [row for row in rows[first:] if _count_numbers(row) > 1]
    if layout.separator == ",":
        _require_distinct_commas(data)
    names = None if named else _header(head[:first], layout)
    layout = layout._replace(first=first, names=names).with_decimal_mark(data)
    if names is None and header is None and data:
        for line, row in zip(plain[:first], rows, strict=False):
            if line and (_count_numbers(row) > 1 or (len(row) == layout.width and not named)):
                say(f"its line {line[:60]!r} is taken for a title")
        return _past_numbering(data, layout, named)
    return layout
