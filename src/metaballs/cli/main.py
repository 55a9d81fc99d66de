"""The list of commands, and how their failures are shown."""

import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from metaballs import __version__
from metaballs.cli.compare import compare
from metaballs.cli.demo import demo
from metaballs.cli.fpga import commands as fpga
from metaballs.cli.melt import melt
from metaballs.cli.mesh import mesh
from metaballs.cli.render import render
from metaballs.cli.view import view
from metaballs.progress import progress_bar

app = App(
    name="metaballs",
    help="Balls and particles to pictures, animations, outlines and solid meshes.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_format="markdown",
    result_action="return_value",
)
for command in (demo, render, mesh, view, melt, compare):
    app.command(command)
app.command(fpga)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with progress_bar():
            app(arguments)
    except OSError as error:
        named = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"metaballs: {named}")
    except (ValueError, TypeError, ImportError) as error:
        sys.exit(f"metaballs: {error}")
    except MemoryError:
        sys.exit("metaballs: out of memory; use a larger cell or a smaller size")
