"""Tables of numbers in text, as programs, people and spreadsheets write them.

The first lines settle the layout, and pandas reads the rest: on all cores if it is nothing but
rows of numbers, and otherwise after it is tidied. No row is dropped without a note, and an error
names the file's own line.
"""

import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.threads import parallel_for
from metaballs.data.particles import Particles
from metaballs.io.readers.column_names import position_names
from metaballs.io.readers.columns import MISSING, BadValue, from_columns
from metaballs.io.readers.headerless import ambiguous, name_columns
from metaballs.io.readers.source import Source, cut_off, decoded, require_last_digits
from metaballs.io.readers.table_layout import COMMENT_MARKS, HEAD, Layout, find_layout
from metaballs.messages import collected_notes, counted, say

_TYPESET = str.maketrans("−\u00a0\u202f", "-  ")
_HEAD_BYTES = 2**20
_PIECE = 2**22
"""The bytes of plain rows that a thread takes at a time."""
_SUMMARIES: dict[str, Any] = {
    "total": np.nansum,
    "sum": np.nansum,
    "mean": np.nanmean,
    "average": np.nanmean,
}
_COUNT = re.compile(r"^[ \t]*(\d{1,18})[ \t]*$", re.MULTILINE)
"""The line that starts each scan of a PTS file."""

_GROUPED = r"[-+]?(\d+|\d{{1,3}}([{groups}]\d{{3}})+)([{decimal}]\d*)?([eEdD][-+]?\d+)?"


def _text(data: bytes) -> str:
    text = decoded(data)
    return text if text.isascii() else text.translate(_TYPESET)


def _head(data: bytes) -> list[str]:
    """The first lines. Empty ones, as from a depth camera's border, do not count."""
    lines, filled = [], 0
    for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"):
        lines.append(line.rstrip("\n").translate(_TYPESET))
        if (filled := filled + bool(line.strip(",;\t \n"))) == HEAD:
            break
    return lines


def _body(source: Source, layout: Layout) -> str:
    """From the first line of data, with all that is not a row left as an empty line.

    Each search costs as much as the reading, so a quick look first shows whether it is needed.
    """
    body = "".join(_text(source.data).split("\n", layout.first)[layout.first :]) + "\n"
    if any(mark[0] in body for mark in COMMENT_MARKS):
        body = layout.without_comments(body)
    return _COUNT.sub("", body) if source.ending == ".pts" else body


def _numbered_rows(source: Source, layout: Layout) -> list[tuple[int, str]]:
    with collected_notes():
        lines = enumerate(_body(source, layout).split("\n"), layout.first + 1)
    return [(number, line) for number, line in lines if line.strip(layout.separator + " \t")]


def _cells(line: str, layout: Layout) -> int:
    """How many it has, the empty ones too."""
    return len(line.split(None if layout.separator == " " else layout.separator))


def _summary_label(cells: list[str]) -> str | None:
    labels = (cell.casefold().removesuffix(":") for cell in cells)
    return next((label for label in labels if label in _SUMMARIES), None)


def _require_last_row(source: Source, layout: Layout) -> None:
    require_last_digits(source)
    last = (lines := source.last_lines().split("\n")[-4:])[-1]
    *above, cells = layout.rows(lines)
    whole = [len(row) for row in above] == [layout.width] * 3
    if whole and cells and _cells(last, layout) < layout.width and not _summary_label(cells):
        raise ValueError(f"it is cut off within its last row, {last[:60]!r}")


def _values(column: Any, decimal: str) -> Array:
    """A column of pandas as numbers, even with thousands marks or Fortran's 1D3, or as text."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(copy=True)
    which, kinds = column.fillna("").factorize()
    words, groups = kinds.astype(str).str.strip(), {".": ", '", ",": ". '", "": " '"}[decimal]
    if len(words) and words.str.lower().isin(["true", "false"]).all():
        return np.asarray(words.str.lower() == "true")[which]
    numeric = words.str.fullmatch(_GROUPED.format(groups=groups, decimal=decimal or "."))
    if 2 * numeric[which].sum() > (words != "")[which].sum():
        plain = words.str.translate(str.maketrans((decimal or ".") + "dD", ".ee", groups))
        words = plain.where(numeric, words)
        if (numeric | (words == "")).all():
            return np.array([word or "nan" for word in words], np.float64)[which]
    return np.array(words.tolist(), str)[which]


def _parsed(rows: bytes | memoryview, layout: Layout, **options: Any) -> Any:
    import pandas as pd

    # A first row of the right width makes a longer one an error, wherever that is.
    gauge = layout.separator.join("0" * layout.width).encode()
    return pd.read_csv(
        io.BytesIO(b"\n".join([gauge, rows])),
        sep=r"\s+" if layout.separator == " " else layout.separator,
        decimal=layout.decimal or ".",
        header=None,
        low_memory=False,
        **options,
    )[1:]


def plain_columns(data: bytes, layout: Layout) -> list[Array] | None:
    """None unless every row is whole, and holds nothing but numbers."""
    start = sum(map(len, data[:_HEAD_BYTES].splitlines(keepends=True)[: layout.first]))

    def row_after(place: int) -> int:
        return data.find(b"\n", start + place) + 1 or len(data) if place else start

    def parse(first: int, stop: int) -> list[Array]:
        rows = memoryview(data)[row_after(first) : row_after(stop)]
        table = _parsed(rows, layout, na_filter=False)
        columns = [column.to_numpy() for _, column in table.items()]
        if any(column.dtype.kind not in "if" for column in columns):
            raise ValueError
        return columns

    try:
        pieces = parallel_for(parse, len(data) - start, _PIECE)
    except ValueError:
        return None
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def _tidied_columns(body: str, layout: Layout) -> list[Array]:
    if layout.separator != " " and (f"{layout.separator}\n" in body or " \n" in body):
        body = "\n".join(line.rstrip(layout.separator + " ") for line in body.split("\n"))
    blanks = dict(skipinitialspace=layout.separator != "\t", keep_default_na=False)
    try:
        table = _parsed(body.encode(), layout, na_values=MISSING, **blanks)
    except ValueError as error:
        for number, line in enumerate(body.split("\n"), layout.first + 1):
            if (width := len(layout.fields(line))) > layout.width:
                problem = f"line {number} has {width} columns, and most have {layout.width}"
                raise ValueError(problem) from None
        raise ValueError(f"it is cut off or damaged: {error}") from None
    return [_values(column, layout.decimal) for _, column in table.items()]


def _sums_up(line: str, columns: list[Array], layout: Layout) -> bool:
    """Whether each number in this row is its column's total or mean, as the row's label says."""
    cells = layout.fields(line)
    summary = _SUMMARIES[_summary_label(cells) or "total"]
    numbers = _tidied_columns(f"{line}\n", layout)
    for cell, (number,), column in zip(cells, numbers, columns, strict=False):
        if isinstance(number, np.number) and np.isfinite(number):
            if column.dtype.kind not in "iuf" or not np.isfinite(column).any():
                return False
            # A spreadsheet rounds what it shows of each row, and sums what it does not show.
            digits = max(len(cell.partition(layout.decimal or ".")[2]), 1)
            rounding = 0.5 * 10.0**-digits * (len(column) ** 0.5 if summary is np.nansum else 1.001)
            if abs(summary(column) - number) > rounding + 1e-6 * abs(number):
                return False
    return True


def _without_summaries(body: str, layout: Layout) -> list[Array]:
    """The columns. A spreadsheet may have put a row of totals and a row of means under them."""
    rest, summaries = body, list[str]()
    while len(summaries) < len(_SUMMARIES):
        above, _, last = rest.rstrip(layout.separator + " \n").rpartition("\n")
        if not above or not _summary_label(layout.fields(last)):
            break
        rest, summaries = above + "\n", [last, *summaries]
    while True:
        columns = _tidied_columns(rest, layout)
        if all(_sums_up(line, columns, layout) for line in summaries):
            for line in summaries:
                say(f"its row {line[:60]!r} sums up the others, and is not a particle")
            return columns
        rest += summaries.pop(0) + "\n"


def _irregular_columns(body: str, layout: Layout) -> list[Array]:
    if not layout.decimal:  # The first lines had only whole numbers.
        mark = '"' if layout.separator == "," else ","
        marked = islice(re.finditer(rf"(?m)^.*[.{mark}].*", body), HEAD)
        layout = layout.with_decimal_mark([layout.fields(line[0]) for line in marked])
    return _without_summaries(body, layout)


def _mention_empty_rows(text: str, layout: Layout) -> None:
    """They are a spreadsheet's blank lines, but also how pandas writes a position of NaNs."""
    empty = re.escape(layout.separator * (layout.width - 1))
    if layout.separator != " " and (count := len(re.findall(rf"(?m)^{empty}$", text))):
        say(f"left out {counted(count, 'row')} with no position, whose cells are all empty")


def _aligned(names: list[str], columns: list[Array], layout: Layout) -> list[str]:
    """A header's names, where they are not as many as the columns."""
    if len(names) > layout.width and layout.separator == " ":
        cause = f"its header {names} is longer than its rows"
        raise ambiguous(cause, " ".join(names[: layout.width]), " ".join(names[-layout.width :]))
    # R and pandas number the rows, and give that column no name.
    first = columns[0]
    if len(names) == len(columns) - 1 and len(first) and first.dtype.kind != "f":
        if first.dtype.kind == "U" or (
            (np.diff(first) > 0).all() and (first[0] in (0, 1) or len(first) > 2)
        ):
            return ["row", *names]
        if len(np.unique(first)) == len(first) > 1:
            cause = f"its rows have {len(columns)} columns, and its header {len(names)}"
            raise ambiguous(cause, " ".join(["row", *names]), " ".join(names))
    whole = all(column.dtype.kind == "i" for column in columns)
    if whole and layout.separator == "," and len(names) < len(columns):
        raise ValueError(
            f"its rows have {len(columns)} columns, and its header {len(names)}; if its commas"
            " also mark decimals, save it with another separator"
        )
    return names


def _require_whole_rows(source: Source, layout: Layout, table: dict[str, Array]) -> None:
    """An empty cell is how pandas writes NaN, but a row that stops short of z is damaged.

    Between spaces a gap cannot be placed, so a row may lack only text at its end.
    """
    names = list(table)
    if not (needed := position_names(names)):
        return
    if layout.separator == " ":
        needed += [name for name in names if table[name].dtype.kind == "f"]
    last = table[name := max(needed, key=names.index)]
    if len(blank := np.flatnonzero(last == "" if last.dtype.kind == "U" else last != last)):
        rows = _numbered_rows(source, layout)
        for row in blank.tolist():
            if _cells(rows[row][1], layout) <= names.index(name) + layout.indexed:
                raise BadValue(row, f"has no number for {name}")


def _require_counted_rows(source: Source, first_line: str, rows: int, plain: bool) -> None:
    if source.ending in (".pts", ".xyz") and _COUNT.fullmatch(first_line):
        scans = source.ending == ".pts" and not plain
        promised = sum(map(int, _COUNT.findall(_text(source.data) if scans else first_line)))
        if rows < promised:
            raise cut_off(promised, rows)


def read_table(source: Source) -> Particles:
    source = source.in_utf8()
    head = _head(source.data)
    layout = find_layout(head, source.columns is not None)
    _require_last_row(source, layout)
    names: Sequence[str] | None = source.columns or layout.names
    wide = layout._replace(width=max(layout.width, len(names or ())))
    plain = plain_columns(source.data, wide)
    columns = (plain or _irregular_columns(_body(source, layout), wide))[layout.indexed :]
    _mention_empty_rows("\n".join(head[: layout.first]) if plain else _text(source.data), layout)
    _require_counted_rows(source, head[0], len(columns[0]), bool(plain))
    if layout.names and not source.columns:
        names = _aligned(layout.names, columns, layout)
    try:
        table = name_columns(columns, names, source)
        _require_whole_rows(source, layout, table)
        return from_columns(table)
    except BadValue as error:
        number, _ = _numbered_rows(source, layout)[error.row]
        raise ValueError(f"line {number} {error.problem}") from None
