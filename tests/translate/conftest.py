import pytest

from mtgauge.models.embeddings import Embedder
from mtgauge.translating.engines import Engines
from tests.llm.llama import llama_server  # noqa: F401

LABSE = Embedder()


@pytest.fixture(autouse=True)
def one_labse(monkeypatch):
    """Each run would load it anew."""
    monkeypatch.setattr(Engines, "_embedder", LABSE)
