import pytest

from metaballs.meshing.adaptive.patching import Patches


@pytest.fixture
def spliced_drafts(monkeypatch):
    """A list of the drafts that were patched."""
    made, spliced = [], Patches.spliced
    monkeypatch.setattr(Patches, "spliced", lambda self: made.append(self) or spliced(self))
    return made
