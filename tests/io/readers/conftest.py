import pytest

import metaballs as mb


@pytest.fixture
def read(tmp_path):
    """Reads these contents under this name."""

    def read(name, contents, **options):
        path = tmp_path / name
        path.unlink(missing_ok=True)  # Some file systems wait for the disk to overwrite one.
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return mb.read(path, **options)

    return read
