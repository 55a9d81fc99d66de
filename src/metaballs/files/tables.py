"""Tables of numbers in text, as programs, people and spreadsheets write them.

The first rows settle the separator, the decimal mark and where the data starts. pandas then
reads the rest. Above the data there may be comments, a title, a header and a row of units.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.files.columns import NAME_THEM, BadValue, from_columns, name_columns, position_names
from metaballs.files.particles import Particles
from metaballs.files.source import Source, decoded

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"^[ \t]*(#|//|%)(?!(?:[0-9a-fA-F]{3}){1,2}[,;\t]).*", re.MULTILINE)
_FILLED = re.compile(r'[^\s,;|"]')
_HEAD = 200


class _Layout(NamedTuple):
    separator: str
    decimal: str
    width: int
    first: int
    """The number of the first line of data, from 0."""


def _fields(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != "\t"), [])
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _count_numbers(fields: list[str]) -> int:
    return sum(_NUMBER.fullmatch(field) is not None for field in fields)


def _layout(lines: list[str]) -> _Layout:
    """From the first lines, without their comments."""

    def fitness(separator: str) -> tuple[bool, float]:
        rows = [fields for line in lines if _count_numbers(fields := _fields(line, separator)) > 1]
        return bool(rows), sum(_count_numbers(fields) / len(fields) for fields in rows)

    separator = max("\t;|, ", key=fitness)
    rows = {n: _fields(line, separator) for n, line in enumerate(lines)}
    data = {n: fields for n, fields in rows.items() if _count_numbers(fields) > 1}
    if not data:
        raise ValueError("it has no rows of two or more numbers")
    width = Counter(map(len, data.values())).most_common(1)[0][0]
    header = next((n for n, fields in rows.items() if position_names(fields)), len(lines))
    first = min(
        n
        for n, fields in rows.items()
        if (n in data and len(fields) in (width, _count_numbers(fields)))
        or (n > header and _count_numbers(fields))
    )
    numbers = [field for fields in data.values() for field in fields if _NUMBER.fullmatch(field)]
    commas, points = (sum(mark in number for number in numbers) for mark in ",.")
    return _Layout(separator, "," if commas > points else ".", width, first)


def _header(lines: list[str], layout: _Layout) -> list[str] | None:
    for line in reversed(lines):
        for separator in (layout.separator, " ", ","):
            names = _fields(line.lstrip("#/% "), separator)
            if position_names(names) and (len(names) == layout.width or not _COMMENT.match(line)):
                return names
    last = next((line for line in reversed(lines) if _FILLED.search(line)), "#")
    names = _fields(last, layout.separator)
    if len(names) == layout.width > 3 and layout.separator != " " and not _COMMENT.match(last):
        raise ValueError(f"none of its columns {names} are called x and y; {NAME_THEM}")
    return None


def _read(text: str, layout: _Layout) -> tuple[list[Array], Array]:
    """The columns of the lines from the first of data on, and each row's line number."""
    import pandas as pd

    if layout.separator != " ":
        text = re.sub(f"[{layout.separator} ]+$", "", text, flags=re.MULTILINE)
    padding = ("0" + layout.separator) * (layout.width - 1) + "0" + "\n" * layout.first
    try:
        table = pd.read_csv(
            # A first row of the right width makes a longer one an error, wherever that is.
            io.StringIO(f"{padding}\n{text}"),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=layout.decimal,
            header=None,
            skip_blank_lines=False,
            skipinitialspace=layout.separator != "\t",
            keep_default_na=False,
            na_values=[""],
            dtype_backend="numpy_nullable",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise ValueError(
                f"line {int(found[1]) - 1} has {found[2]} columns, and most have {layout.width}"
            ) from None
        raise
    table = table[1:].dropna(how="all")
    columns = []
    for _, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            columns.append(np.strings.strip(np.array(column.fillna("").tolist(), str)))
        elif column.hasnans:
            columns.append(column.to_numpy(float, na_value=np.nan))
        else:
            columns.append(column.to_numpy())
    return columns, table.index.to_numpy()


def parse_table(
    text: str, names: Sequence[str] | None = None, *, counted: bool = False
) -> Particles:
    head = [line.rstrip("\n") for line in islice(io.StringIO(text), _HEAD)]
    layout = _layout([_COMMENT.sub("", line) for line in head])
    names = _header(head[: layout.first], layout) if names is None else names
    layout = layout._replace(width=max(layout.width, len(names or ())))
    columns, lines = _read(_COMMENT.sub("", text).split("\n", layout.first)[-1], layout)
    try:
        return from_columns(name_columns(columns, names))
    except BadValue as error:
        raise ValueError(f"line {lines[error.row]} {error.problem}") from None


def read_table(source: Source) -> Particles:
    counted = ".pts" in source.path.name.lower()
    return parse_table(decoded(source.data()), source.columns, counted=counted)
