import pytest

from mtgauge.models.llm import pacing
from tests.llm.llama import llama_server  # noqa: F401


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    """No test sees the user's keys, and none waits long to try again."""
    for name in ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pacing, "FIRST_DELAY", 0.001)
