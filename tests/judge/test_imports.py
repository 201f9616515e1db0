"""A judge loads no library that its run does not need."""

import subprocess
import sys

import mtgauge
from tests.llm.tiny import tiny_chat_model


def loaded_by(code):
    script = f"import sys, mtgauge\n{code}\nprint(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(ran.stdout.split()) & {"torch", "transformers", "openai", "huggingface_hub"}


def test_making_a_judge_on_a_service_loads_neither_torch_nor_the_client():
    code = "mtgauge.Evaluator('judge', llm='openai:m', base_url='http://127.0.0.1:9/v1')"
    assert loaded_by(code) == set()


def test_a_local_judge_whose_answers_are_stored_does_not_load_transformers(tmp_path):
    options = {"metrics": "judge", "llm": f"hf:{tiny_chat_model(tmp_path)}", "least_share": 0}
    (score,) = mtgauge.score(["Ja, gern."], ["Yes, gladly."], **options).scores
    assert score is not None
    code = f"assert mtgauge.score(['Ja, gern.'], ['Yes, gladly.'], **{options}).scores == [{score}]"
    assert loaded_by(code) == {"torch"}
