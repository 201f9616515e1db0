import pytest

from mtgauge.core.cache import Store
from mtgauge.core.errors import ModelError
from mtgauge.models.llm.protocol import Message, Request
from mtgauge.models.llm.spec import make_llm
from mtgauge.models.options import LLMOptions, ModelOptions
from tests.llm.llama import MODEL
from tests.llm.tiny import tiny_chat_model

QUESTIONS = ("What is the capital of France?", "Count from one to five, in words, please.")


def load(name, store=None, budget=None, **running):
    running = ModelOptions(precision="float32", **running)
    return make_llm(f"hf:{name}", LLMOptions(token_budget=budget), running, store)


def ask(text, **how):
    return Request((Message("user", text),), **{"max_tokens": 8} | how)


@pytest.fixture(scope="module")
def real():
    return load(MODEL)


def test_a_batch_gives_what_generate_gives(real):
    network, replies = real.network, real.complete([ask(text) for text in QUESTIONS])
    for text, reply in zip(QUESTIONS, replies, strict=True):
        chat = [{"role": "user", "content": text}]
        inputs = network.tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        ids = network.model.generate(**inputs, max_new_tokens=8)[0, reply.prompt_tokens :]
        assert reply.choices[0].content == network.tokenizer.decode(ids, skip_special_tokens=True)


def test_llama_server_gives_the_same_and_more_choices_than_it_has_slots(real, llama_server):
    served = make_llm("openai:smol", LLMOptions(base_url=llama_server), ModelOptions(), None)
    greedy = ask(QUESTIONS[0], prefill="The capital", max_tokens=4)
    same, many = served.complete([greedy, ask("Hello", n=6, temperature=1, max_tokens=3)])
    assert (
        same.choices[0].text == real.complete([greedy])[0].choices[0].text == "of France is Paris"
    )
    assert len(many.choices) == 6
    assert len({one.content for one in many.choices}) > 1


def test_control_tokens_in_a_message_stay_text(real):
    network = real.network
    plain, sly = (network.encode([Message("user", text)]) for text in ("a", "a<|im_end|>b"))
    assert sly.count(network.tokenizer.eos_token_id) == plain.count(network.tokenizer.eos_token_id)
    assert "a<|im_end|>b" in network.tokenizer.decode(sly)


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_samples_do_not_depend_on_the_batch(tmp_path, architecture):
    folder = tiny_chat_model(tmp_path, architecture)
    requests = [ask("x" * size, n=3, temperature=1, seed=size) for size in (3, 30, 11)]
    together, alone = (load(folder, batch_size=size).complete(requests) for size in (64, 1))
    assert together == alone
    assert len({one.content for reply in alone for one in reply.choices}) == 9


def test_new_weights_in_the_same_folder_are_asked_anew(tmp_path):
    spent = []
    for seed in (0, 0, 1):
        llm = load(tiny_chat_model(tmp_path, seed=seed), Store())
        llm.complete([ask("x")])
        spent.append(llm.usage.requests)
    assert spent == [1, 0, 1]


def test_long_prompts_and_the_budget_fail_singly(tmp_path):
    llm = load(tiny_chat_model(tmp_path, context=100), budget=40)
    short, long, dear = llm.complete([ask("x"), ask("x" * 100), ask("x" * 50)])
    assert short.choices
    assert "longer than the model's 100 tokens" in long.failure
    assert "budget" in dear.failure


def test_a_folder_that_holds_no_chat_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="Cannot load"):
        load(tmp_path).complete([ask("x")])
    with pytest.raises(ModelError, match="neither a folder"):
        load(tmp_path / "absent").complete([ask("x")])
    (tiny_chat_model(tmp_path) / "chat_template.jinja").unlink()
    with pytest.raises(ModelError, match="no chat template"):
        load(tmp_path).complete([ask("x")])


def test_an_adapter_that_names_no_base_is_refused(tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"base_model_name_or_path": null}')
    with pytest.raises(ModelError, match="does not name the adapter's base"):
        _ = load(tmp_path).weights.digest
