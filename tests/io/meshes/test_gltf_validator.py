"""GLB files, judged by the Khronos Group's own validator."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import metaballs as mb

VALIDATOR = Path(sys.prefix, "node_modules", "gltf-validator")
SCRIPT = """
const [validator, ...paths] = process.argv.slice(1);
const check = path => require(validator).validateBytes(new Uint8Array(fs.readFileSync(path)));
Promise.all(paths.map(check)).then(all => console.log(JSON.stringify(all.map(r => r.issues))));
"""


@pytest.mark.skipif(
    not (shutil.which("node") and VALIDATOR.is_dir()),
    reason=f"needs Node, and `npm install --no-save --prefix {sys.prefix} gltf-validator`",
)
def test_it_finds_nothing_to_remark_on(tmp_path):
    pair = mb.Field([(0, 0, 0), (1.5, 0, 0)], colors=["white", "black"])
    plain = mb.mesh(pair, 0.2, ((None, None, 0), None))
    meshes = {
        "coloured": plain,
        "smoothed": plain.smoothed(),
        "decimated": plain.decimated(4),
        "cut": plain.cut(mb.ball((0, 0, 1), 0.5)),
        "empty": mb.mesh(mb.Field([])),
        "tiny": mb.mesh(mb.ball((0, 0, 0), 1e-9), 3e-10),
        "far": mb.mesh(pair.moved((665187.3, 5648349.1, 300)), 0.2),
        "apart": mb.mesh(mb.Field([(0, 0, 0), (1e8, 0, 0)]), 0.2),
    }
    paths = [tmp_path / f"{name}.glb" for name in meshes]
    for mesh, path in zip(meshes.values(), paths, strict=True):
        mesh.save(path)
    reports = json.loads(subprocess.check_output(["node", "-e", SCRIPT, VALIDATOR, *paths]))
    found = {name: report["messages"] for name, report in zip(meshes, reports, strict=True)}
    assert found == {name: [] for name in meshes}
