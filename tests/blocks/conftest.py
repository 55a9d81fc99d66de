import pytest

from metaballs.blocks import far


@pytest.fixture
def directly(monkeypatch):
    """Runs a job with no ball far and none pruned, which needs no other kernels."""

    def run(job):
        with monkeypatch.context() as patch:
            patch.setattr(far, "_CLEARANCES", dict.fromkeys(far._CLEARANCES, 1e18))
            patch.setattr(far, "prune", lambda *_: None)
            return job()

    return run
