"""The list of commands, and how their failures are shown."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import Any

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from metaballs import __version__
from metaballs.cli.stopping import stoppable
from metaballs.messages import say
from metaballs.progress import progress_bar

COMMANDS = {
    "demo": "metaballs.cli.demo:demo",
    "render": "metaballs.cli.render:render",
    "mesh": "metaballs.cli.mesh:mesh",
    "view": "metaballs.cli.view:view",
    "melt": "metaballs.cli.melt:melt",
    "compare": "metaballs.cli.compare:compare",
    "warm-up": "metaballs.cli.warm_up:warm_up",
    "fpga": "metaballs.cli.fpga:commands",
}
"""Only the one that is run is imported."""


def _shown_default(default: Any) -> Any:
    """A default as the help shows it. That a flag is off goes without saying."""
    return None if default is None or default is False else str(default)


def app_with(names: Iterable[str] = COMMANDS) -> App:
    app = App(
        name="metaballs",
        help="Balls and particles to pictures, animations, outlines and solid meshes.",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=_shown_default),
        help_format="markdown",
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for name in names:
        app.command(resolve_name(COMMANDS[name]))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Left out, the arguments are the process's own, and the process is then ours to set up."""
    if arguments is not None:
        _run(arguments)
        return
    # Imports make many objects and no garbage. Searching them takes a fifth of a short command.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would search all that is installed.
    warnings.formatwarning = lambda message, *_, **__: f"metaballs: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    with stoppable():
        _run(sys.argv[1:])


def _run(arguments: Sequence[str]) -> None:
    try:
        with progress_bar():
            app_with(COMMANDS.keys() & arguments[:1] or COMMANDS)(arguments)
    except CycloptsError as error:
        say(f"metaballs: {_misuse(error)}")
        sys.exit(2)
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
        sys.exit("metaballs: out of memory; use a larger tolerance or cell, or a smaller size")


def _misuse(error: CycloptsError) -> str:
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        # Most often a shell has turned frame_*.vtk into many names.
        return (
            f"too many arguments, from {error.unused_tokens[0]!r} on; name the output with -o,"
            ' and numbered inputs like "frame_{}.vtk"'
        )
    return str(error)
