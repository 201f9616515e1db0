from tests.llm.llama import llama_server  # noqa: F401
