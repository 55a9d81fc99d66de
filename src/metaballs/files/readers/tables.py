"""Tables of numbers in text, as programs, people and spreadsheets write them.

The first lines settle the layout, and pandas reads the rest: on all cores if it is nothing but
rows of numbers, and otherwise after it is tidied. An error names the file's own line.
"""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.threads import spread
from metaballs.files.readers.columns import NAME_THEM, BadValue, from_columns, name_columns
from metaballs.files.readers.particles import Particles
from metaballs.files.readers.source import Source, cut_off, decoded, require_last_digits
from metaballs.files.readers.table_layout import (
    COMMENT_MARKS,
    HEAD,
    Layout,
    fields,
    find_header,
    find_layout,
)

_TYPESET = str.maketrans("−\u00a0\u202f", "-  ")
_HEAD_BYTES = 2**20
_PIECE = 2**22
"""The bytes of plain rows that a thread takes at a time."""
_SUMMARY = re.compile(r"\W*(grand )?(total|sum|mean|average)s?\b", re.IGNORECASE)
_GROUPED = r"[-+]?(\d+|\d{{1,3}}([{groups}]\d{{3}})+)([{decimal}]\d*)?([eEdD][-+]?\d+)?"


def _text(data: bytes) -> str:
    text = decoded(data)
    return text if text.isascii() else text.translate(_TYPESET)


def _rows_alone(data: bytes, layout: Layout) -> str:
    """From the first line of data, with all that is not a row left as an empty line.

    Each search costs as much as the reading, so a quick look first shows whether it is needed.
    """
    body = "".join(_text(data).split("\n", layout.first)[layout.first :]) + "\n"
    if any(mark[0] in body for mark in COMMENT_MARKS):
        body = layout.comment.sub("", body)
    if layout.separator != " " and (f"{layout.separator}\n" in body or " \n" in body):
        body = "\n".join(line.rstrip(layout.separator + " ") for line in body.split("\n"))
    rows, _, last = body.rstrip().rpartition("\n")
    return rows if _SUMMARY.match(last) and not _SUMMARY.match(rows) else body


def _require_last_row(source: Source, layout: Layout) -> None:
    require_last_digits(source)
    *above, last = layout.comment.sub("", source.last_lines()).split("\n")[-4:]
    whole = len(above) == 3 and all(len(fields(a, layout.separator)) == layout.width for a in above)
    parts = len(last.split(None if layout.separator == " " else layout.separator))
    if (
        whole
        and fields(last, layout.separator)
        and parts < layout.width
        and not _SUMMARY.match(last)
    ):
        raise ValueError(f"it is cut off within its last row, {last[:60]!r}")


def _values(column: Any, decimal: str) -> Array:
    """A column of pandas as numbers, even with thousands marks or Fortran's 1D3, or as text."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(copy=True)
    which, kinds = column.fillna("").factorize()
    words, groups = kinds.astype(str).str.strip(), ".,".replace(decimal, "") + " '"
    if len(words) and words.str.lower().isin(["true", "false"]).all():
        return np.asarray(words.str.lower() == "true")[which]
    numeric = words.str.fullmatch(_GROUPED.format(groups=groups, decimal=decimal))
    if 2 * numeric[which].sum() > len(which):
        plain = words.str.translate(str.maketrans(decimal + "dD", ".ee", groups))
        words = plain.where(numeric, words)
    return np.array(words.tolist(), np.float64 if numeric.all() else str)[which]


def _parsed(rows: bytes | memoryview, layout: Layout, **options: Any) -> Any:
    import pandas as pd

    # A first row of the right width makes a longer one an error, wherever that is.
    gauge = layout.separator.join("0" * layout.width).encode()
    return pd.read_csv(
        io.BytesIO(b"\n".join([gauge, rows])),
        sep=r"\s+" if layout.separator == " " else layout.separator,
        decimal=layout.decimal,
        header=None,
        low_memory=False,
        **options,
    )[1:]


def _plain_columns(data: bytes, layout: Layout) -> list[Array] | None:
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
        pieces = spread(parse, len(data) - start, _PIECE)
    except ValueError:
        return None
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def _tidied_columns(body: str, layout: Layout) -> list[Array]:
    blanks = dict(skipinitialspace=layout.separator != "\t", keep_default_na=False, na_values=[""])
    try:
        table = _parsed(body.encode(), layout, **blanks)
    except ValueError as error:
        for number, line in enumerate(body.split("\n"), layout.first + 1):
            if (width := len(fields(line, layout.separator))) > layout.width:
                problem = f"line {number} has {width} columns, and most have {layout.width}"
                raise ValueError(problem) from None
        raise ValueError(f"it is cut off or damaged: {error}") from None
    return [_values(column, layout.decimal) for _, column in table.items()]


def _aligned(names: list[str], columns: list[Array], layout: Layout) -> list[str]:
    """A header's names, where they are not as many as the columns."""
    if len(names) > layout.width and layout.separator == " ":
        raise ValueError(f"its header {names} is longer than its rows; {NAME_THEM}")
    # R and pandas number the rows, and give that column no name.
    first = columns[0]
    rising = first.dtype.kind == "i" and len(first) and (np.diff(first) > 0).all()
    numbered = rising and (first[0] in (0, 1) or len(first) > 2)
    if numbered and len(names) == len(columns) - 1:
        return ["row", *names]
    whole = all(column.dtype.kind == "i" for column in columns)
    if whole and layout.separator == "," and len(names) < len(columns):
        raise ValueError(
            f"its rows have {len(columns)} columns, and its header {len(names)}; if its commas"
            " also mark decimals, save it with another separator"
        )
    return names


def read_table(source: Source) -> Particles:
    start = source.data[:_HEAD_BYTES].splitlines(keepends=True)[:HEAD]
    head = _text(b"".join(start)).split("\n")
    layout = find_layout(head, source.columns is not None)
    _require_last_row(source, layout)
    header = find_header(head, layout) if source.columns is None else None
    names: Sequence[str] | None = header or source.columns
    wide = layout._replace(width=max(layout.width, len(names or ())))
    columns = _plain_columns(source.data, wide) or _tidied_columns(
        _rows_alone(source.data, layout), wide
    )
    columns = columns[layout.indexed :]
    if header:
        names = _aligned(header, columns, layout)
    elif names is None and source.ending.startswith(".xyzr"):
        names = ["x", "y", "z", "radius"]

    counted = source.ending in (".pts", ".xyz") and head[0].strip().isdecimal()
    if counted and len(columns[0]) < int(head[0]):
        raise cut_off(int(head[0]), len(columns[0]))
    try:
        return from_columns(name_columns(columns, names))
    except BadValue as error:
        lines = enumerate(_rows_alone(source.data, layout).split("\n"), layout.first + 1)
        filled = [number for number, line in lines if line.strip()]
        raise ValueError(f"line {filled[error.row]} {error.problem}") from None
