"""Run the named benchmarks, or all, and print their tables. A missed target exits with 1.

With `--write`, each table also replaces its own in the manual, without the targets.
"""

import argparse
import importlib
import pkgutil
import re
import sys
from pathlib import Path

import benchmarks

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
HEAD = "| job | ours | beside | result |", "|---|---|---|---|"

names = [found.name for found in pkgutil.iter_modules(benchmarks.__path__)]
names = [name for name in names if name not in ("__main__", "harness", "inputs", "peers")]
parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
parser.add_argument("--write", action="store_true")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(names):
    parser.error(f"no benchmark called {', '.join(unknown)}; choose from {', '.join(names)}")

print(f"{HEAD[0]} target |\n{HEAD[1]}---|")
missed = False
for name in arguments.names or names:
    table = [*HEAD]
    for row in importlib.import_module(f"benchmarks.{name}").run():
        print(row, flush=True)
        table.append(row.figures)
        missed |= not row.met
    if arguments.write:
        page = PAGE.read_text("utf-8")
        if old := re.search(rf"^### .*`{name}`.*\n\n((?:\|.*\n)*)", page, re.MULTILINE):
            text = "\n".join(table) + "\n"
            PAGE.write_text(page[: old.start(1)] + text + page[old.end(1) :], "utf-8")
sys.exit(missed)
