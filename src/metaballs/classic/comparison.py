"""Each ladder's scene, by each of its steps and by the engine."""

from dataclasses import dataclass
from html import escape
from itertools import groupby

from metaballs.classic import figures
from metaballs.classic.ladders import ENGINE, LADDERS, ladder_name
from metaballs.classic.measuring import Measured, measure
from metaballs.progress import report
from metaballs.rendering.picture import Picture

_HEADS = "time", "memory", "error"


@dataclass(frozen=True, repr=False)
class Comparison:
    """It prints as a table, and shows as one in a notebook."""

    rows: tuple[Measured, ...]

    @property
    def _groups(self) -> figures.Groups:
        grouped = groupby(self.rows, lambda row: row.ladder)
        return [(LADDERS[name].title, LADDERS[name].scene, list(rows)) for name, rows in grouped]

    def __repr__(self) -> str:
        width = max(len(row.cells[0]) for row in self.rows)
        line = f"  {{:<{width}}}{{:>12}}{{:>12}}{{:>10}}".format
        return "\n\n".join(
            "\n".join([f"{title}: {scene}", line("", *_HEADS), *(line(*r.cells) for r in rows)])
            for title, scene, rows in self._groups
        )

    def _repr_html_(self) -> str:
        def line(tag: str, name: str, *numbers: str) -> str:
            cells = "".join(f'<{tag} style="text-align:right">{text}</{tag}>' for text in numbers)
            return f'<tr><{tag} style="text-align:left">{escape(name)}</{tag}>{cells}</tr>'

        lines = []
        for title, scene, rows in self._groups:
            lines.append(line("th", f"{title}: {scene}", *_HEADS))
            lines += [line("th" if row.step.name == ENGINE else "td", *row.cells) for row in rows]
        return f"<table>{''.join(lines)}</table>"

    def chart(self) -> Picture:
        """The times as bars, beside the memory and the error."""
        return figures.chart(self._groups)

    def sheet(self) -> Picture:
        """Every step's picture."""
        return figures.sheet(self._groups)


def compare(*ladders: str | int) -> Comparison:
    """Measure a frame of each step of these ladders, and of the engine. Left out, they are all.

    The steps run on one thread, as they were written, and the engine on all.
    """
    chosen = dict.fromkeys(map(ladder_name, ladders)) or LADDERS
    steps = [(name, step) for name in chosen for step in LADDERS[name].steps()]
    rows = []
    for name, step in steps:
        rows.append(measure(name, step))
        report("Comparing", len(rows), len(steps))
    return Comparison(tuple(rows))
