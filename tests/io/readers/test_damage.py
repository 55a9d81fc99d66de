"""Whatever is done to a file, it gives sound particles or an error that names it, at once."""

import gzip
import random
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from particle_files import POINTS, SAMPLES, bgeo, saved

BILLION = b"1000000000"
PATCHES = [b"9" * 22, b"\xff" * 4, b"\n", b"-", b"", b"\0", b'"', b",", b" ", b"#", b"1e999"]
UNDER_A_CAP = """
import pathlib, resource, sys, gemmi, pandas, psutil, metaballs as mb, metaballs.memory
mb.read, mb.set_threads(1)
metaballs.memory.SURELY_FITS, metaballs.memory.free_memory = 0, lambda: 2**28
room = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        print(path.name, "gave", len(mb.read(path)))
    except ValueError as error:
        print(path.name, "was refused:", error)
"""


def mangled(contents, chance):
    """With a byte, a number, a word or a line changed."""
    things = list(re.finditer(chance.choice([rb"(?s).", rb"\d+", rb"\w+", rb".+\n?"]), contents))
    if not things:
        return contents
    start, stop = chance.choice(things).span()
    own = chance.choice([chance.choice(things)[0], 2 * contents[start:stop], b"0", BILLION])
    patch = chance.choice([own, chance.randbytes(1), chance.choice(PATCHES)])
    return contents[:start] + patch + contents[stop:]


@pytest.mark.filterwarnings("ignore:Reading `.npy`")  # NumPy takes "3L" for Python 2's.
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_gives_sound_particles_or_an_error_that_names_it(read, name):
    chance = random.Random(name)
    for _ in range(40):
        contents = SAMPLES[name]
        for _ in range(chance.randint(1, 3)):
            contents = mangled(contents, chance)
        try:
            particles = read(name, contents)
        except ValueError as error:
            assert name in str(error)  # noqa: PT017
        else:
            assert np.isfinite(particles.positions).all()
            assert {len(values) for values in particles.attributes.values()} <= {len(particles)}


def boasts():
    """Tiny files that claim a billion points, or hold far more than they seem to."""
    claim = re.compile(rb'(?:(?<=POINTS )|(?<=NumberOfPoints=")|(?<=vertex )|\A)3(?=\D)')
    files = {name: claim.sub(BILLION, data) for name, data in SAMPLES.items() if claim.search(data)}
    array = SAMPLES["a.npy"].replace(b"3, 3), }" + b" " * 9, BILLION + b", 3), }")
    archive, size = saved(np.savez, pos=POINTS), struct.pack("<I", len(SAMPLES["a.npy"]))
    blocks = struct.pack("<3I", 1, 2**15, POINTS.nbytes)
    files |= {
        "a.bgeo": bgeo(10**9),
        "a.npy": array,
        "a.npz": archive.replace(size, struct.pack("<I", 4 * 10**9)),
        "blocks.vtu": SAMPLES["lzma.vtu"].replace(blocks, struct.pack("<I", 10**9) + blocks[4:]),
        "block.vtu": SAMPLES["lzma.vtu"].replace(blocks, blocks[:8] + struct.pack("<I", 10**9)),
    }
    packed = {f"{name}.gz": gzip.compress(data) for name, data in files.items()}
    return files | packed | {"zeros.xyz": gzip.compress(bytes(12 * 2**18)) * 4000}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_a_file_that_claims_too_much_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, contents in (files := boasts()).items():
        (tmp_path / name).write_bytes(contents)
    said = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, tmp_path], text=True)
    assert len(files) > 40
    assert set(re.findall(r"(\S+) was refused: .*(?:cut off|memory)", said)) == set(files), said
