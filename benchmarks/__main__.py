"""Run the named benchmarks, or all, and print a Markdown table. A missed target exits with 1."""

import importlib
import pkgutil
import sys

import benchmarks

names = [found.name for found in pkgutil.iter_modules(benchmarks.__path__)]
names = [name for name in names if name not in ("__main__", "harness", "peers")]
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"no benchmark called {', '.join(unknown)}; choose from {', '.join(names)}")

print("| job | ours | beside | result | target |\n|---|---|---|---|---|")
missed = False
for name in sys.argv[1:] or names:
    for row in importlib.import_module(f"benchmarks.{name}").run():
        print(row, flush=True)
        missed |= not row.met
sys.exit(missed)
