import pytest


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a class of a hundred take many blocks."""
    monkeypatch.setattr("collusion_edx.analysis.resources.BLOCK", 32)
    monkeypatch.setattr("collusion_edx.analysis.published.distances.BLOCK", 16)
