import pytest

from mtgauge.api.translate.engines import Engines
from mtgauge.retrieval.embeddings import Embedder
from tests.llm.llama import llama_server  # noqa: F401

LABSE = Embedder()


@pytest.fixture(autouse=True)
def one_labse(monkeypatch):
    """Each run would load it anew."""
    monkeypatch.setattr(Engines, "_embedder", LABSE)
