"""A real llama-server on the loopback address, with the same small model that runs in process."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

import pytest

from mtgauge.core.files import whole_file
from mtgauge.models.llm.weights import Weights

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(path):
    """Convert MODEL, a Llama with tied embeddings, to llama.cpp's format in float16."""
    import gguf
    from safetensors.torch import load_file

    folder = Weights(MODEL).folder
    config, words, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary = sorted(words["model"]["vocab"], key=words["model"]["vocab"].get)
    control, kinds = {token["content"] for token in words["added_tokens"]}, gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(vocabulary)
    out.add_token_types([kinds.CONTROL if t in control else kinds.NORMAL for t in vocabulary])
    out.add_token_merges(words["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not halves.
            tensor = tensor.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        array = (tensor.half() if tensor.ndim > 1 else tensor.float()).numpy()
        out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), array)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def find_program():
    return shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))


@contextmanager
def running_llama(folder, threads=1):
    """Yield the base URL of a server with four slots. `folder` keeps the converted model."""
    if not (model := folder / "smollm2-135m-f16.gguf").exists():
        with whole_file(model) as draft:
            write_gguf(draft)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [find_program(), "-m", model, "--host", "127.0.0.1", "--port", port, "-t", threads]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, command), "--cache-ram", "0"], **quiet) as server:
        try:
            while not _ready(port):
                assert server.poll() is None, "llama-server did not start."
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _ready(port):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@pytest.fixture(scope="session")
def llama_server(request):
    """The base URL of a real server. Import this into a conftest.py to use it."""
    if not find_program():
        pytest.skip("llama-server (llama.cpp) is not on PATH, and LLAMA_SERVER does not name it.")
    pytest.importorskip("gguf")
    with running_llama(request.config.cache.mkdir("gguf")) as url:
        yield url
