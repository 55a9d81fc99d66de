"""The list of commands, and how their failures are shown."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, Parameter

from metaballs import __version__
from metaballs.cli.compare import compare
from metaballs.cli.demo import demo
from metaballs.cli.fpga import commands as fpga
from metaballs.cli.melt import melt
from metaballs.cli.mesh import mesh
from metaballs.cli.render import render
from metaballs.cli.stopping import stoppable
from metaballs.cli.view import view
from metaballs.progress import progress_bar

app = App(
    name="metaballs",
    help="Balls and particles to pictures, animations, outlines and solid meshes.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_format="markdown",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command in (demo, render, mesh, view, melt, compare):
    app.command(command)
app.command(fpga)


def main(arguments: Sequence[str] | None = None) -> None:
    """Left out, the arguments are the process's own, and the process is then ours to set up."""
    if arguments is not None:
        _run(arguments)
        return
    # Imports make many objects and no garbage. Searching them takes a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"metaballs: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    with stoppable():
        _run(sys.argv[1:])


def _run(arguments: Sequence[str]) -> None:
    try:
        with progress_bar():
            app(arguments)
    except BrokenPipeError:
        # As after `| head`. Python would try the pipe again on leaving, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        named = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"metaballs: {named}")
    except (ValueError, TypeError, ImportError) as error:
        sys.exit(f"metaballs: {error}")
    except MemoryError:
        sys.exit("metaballs: out of memory; use a larger cell or a smaller size")
