"""The headline rows again, with every kernel, and every compiled peer, held to AVX2."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.harness import Row

HASWELL = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+avx,+sse4.2",
}
FIRST_ROWS = dict(demo_effect=2, meshing=1, fluids=2, article_four=2, outlines=1, tracing=3)
SCRIPT = """
import itertools, json
from benchmarks.{} import run
print(json.dumps(list(itertools.islice(run(), {}))))"""


def run() -> Iterator[Row]:
    for name, count in FIRST_ROWS.items():
        words = [sys.executable, "-c", SCRIPT.format(name, count)]
        output = subprocess.check_output(words, env=os.environ | HASWELL, text=True)
        for row in json.loads(output.splitlines()[-1]):
            yield Row(*row[:4], "ahead", "slower" not in row[3])
