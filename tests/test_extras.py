import sys

import pytest

from metaballs.extras import require


@pytest.mark.parametrize(
    ("installer", "extra", "command"),
    [
        ("pip", "video", r'-m pip install "av>=18" other$'),
        ("uv", "video", r'run: uv pip install --python .* "av>=18" other$'),
        ("pip", "newer", r'-m pip install -e ".*\[newer\]"$'),
    ],
)
def test_the_hint_fits_the_installation(tmp_path, monkeypatch, installer, extra, command):
    (record := tmp_path / "metaballs-1.dist-info").mkdir()
    (record / "INSTALLER").write_text(installer)
    needs = "numpy", "av>=18; extra == 'video'", "other; os_name != 'x' and extra == 'video'"
    needs += ("vtk; extra == 'vtk'",)
    (record / "METADATA").write_text("".join(f"Requires-Dist: {need}\n" for need in needs))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match=command):
        require("av", extra, "writing video")
