"""`metaballs compare`."""

from pathlib import Path

import metaballs as mb
from metaballs.io.output import require_folder


def compare(*ladders: int | str, chart: Path | None = None, sheet: Path | None = None) -> None:
    """Run the classic methods beside the engine: time, memory and error.

    Args:
        ladders: demo-effect, numpy, hardware or surface-following. Left out, all four.
        chart: A picture file for a chart of the times.
        sheet: A picture file for every method's picture.
    """
    from metaballs.io.images import image_format

    for path in filter(None, (chart, sheet)):
        image_format(path)
        require_folder(path)
    if chart and sheet and chart.resolve() == sheet.resolve():
        raise ValueError(f"--chart and --sheet are both {str(chart)!r}; give each its own file")
    comparison = mb.compare(*ladders)
    print(comparison)
    for target, draw in ((chart, comparison.chart), (sheet, comparison.sheet)):
        if target:
            draw().save(target)
