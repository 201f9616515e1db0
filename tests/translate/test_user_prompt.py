"""A user's own prompt is sent word for word, and its replies are read as carefully as ours."""

from pathlib import Path

import pytest

import mtgauge
from mtgauge.translating.prompted.refusals import MeaningCheck
from tests.llm.server import ScriptedServer

SENTENCE = Path(__file__).parents[2] / "examples/prompts/sentence.txt"
FRENCH = {
    "The cat is in the kitchen.": "Le chat est dans la cuisine.",
    "We leave for Lyon on Monday morning.": "Nous partons pour Lyon lundi matin.",
}
CAT, LYON = FRENCH
EXAMPLES = {
    "I am in the garden.": "Je suis dans le jardin.",
    "She reads a book.": "Elle lit un livre.",
}
DOCUMENT = """Document:
{each_example}
{example_source}
{end}

####

Into {target_language}:
{each_example}
{example_translation}
{end}

####

Document:
{source}

####

Into {target_language}:
"""


@pytest.fixture(autouse=True)
def without_labse(monkeypatch):
    monkeypatch.setattr(MeaningCheck, "of", lambda *_: None)


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def translated(script, sources, prompt, **options):
    """Return the translations, and the messages of each request."""
    with ScriptedServer(lambda body: script(body["messages"][-1]["content"])) as server:
        results = mtgauge.translate(
            sources, pair="en-fr", engine="openai:m", base_url=server.url, prompt=prompt, **options
        )
    return results, [body["messages"] for body in server.requests]


@pytest.fixture
def shots(tmp_path):
    rows = "".join(f"{source}\t{target}\td\n" for source, target in EXAMPLES.items())
    pool = saved(tmp_path / "pool.tsv", f"src\tref\tdoc_id\n{rows}")
    return {"pool": pool, "examples": "document-first", "pool_filter": "rules"}


@pytest.mark.parametrize(
    "reply",
    [
        "{fr}",
        " => {fr}",
        "{en} => {fr}",
        "{fr}\nIt rains. => Il pleut.",
        "Here it is:\n{en} => {fr}",
    ],
)
def test_the_sentence_prompt(reply):
    results, (sent,) = translated(lambda _: reply.format(en=CAT, fr=FRENCH[CAT]), [CAT], SENTENCE)
    assert sent == [{"role": "user", "content": f"Translate from English to French:\n{CAT} =>"}]
    assert results.texts == [FRENCH[CAT]]


def test_examples_and_braces_stay_text(shots):
    source, reply = "Open {source} now.", "Ouvrez {source} maintenant."
    results, (sent,) = translated(lambda _: reply, [source], SENTENCE, shots=1, **shots)
    assert sent[0]["content"].split("\n")[1:] == [
        "I am in the garden. => Je suis dans le jardin.",
        f"{source} =>",
    ]
    assert results.texts == [reply]


def test_the_document_prompt(tmp_path, shots):
    prompt = saved(tmp_path / "prompt.txt", "\ufeff" + DOCUMENT.replace("\n", "\r\n"))
    reply = "Translated Document:\n" + "\n\n".join(FRENCH.values())
    results, (sent,) = translated(lambda _: reply, list(FRENCH), prompt, window=2, shots=2, **shots)
    sources, targets = ("\n".join(side) for side in (EXAMPLES, EXAMPLES.values()))
    assert sent[0]["content"].split("\n\n####\n\n") == [
        f"Document:\n{sources}",
        f"Into French:\n{targets}",
        f"Document:\n{CAT}\n{LYON}",
        "Into French:",
    ]
    assert results.texts == list(FRENCH.values())


def test_the_shipped_document_prompt_works(shots):
    prompt, reply = SENTENCE.with_name("document.txt"), "\n".join(FRENCH.values())
    results, sent = translated(lambda _: reply, list(FRENCH), prompt, window=2, shots=2, **shots)
    assert results.texts == list(FRENCH.values()) and len(sent) == 1


def test_merged_lines_are_asked_for_again(tmp_path):
    def merging(prompt):
        return " ".join(french for english, french in FRENCH.items() if english in prompt)

    results, sent = translated(merging, list(FRENCH), saved(tmp_path / "p", DOCUMENT), window=2)
    assert results.texts == list(FRENCH.values()) and len(sent) == 3


def test_a_last_try_keeps_the_prompt_and_a_copy_still_fails():
    results, (first, second) = translated(lambda _: CAT, [CAT], SENTENCE)
    assert results.texts == [None] and second[1:] == first and second[0]["role"] == "system"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Translate.", {}, "must hold {source}"),
        ("{source} {text}", {}, "holds {text}"),
        ("{example_source}\n{source}", {}, "between {each_example} and {end}"),
        ("{each_example}\n{source}", {}, "needs one {end}"),
        ("{source}", {"examples": "history"}, "no place for examples"),
        ("{source}", {"style": "Be formal."}, "no place for style="),
        ("{source} =>", {"window": 2}, "must end its line"),
        ("Rate {translation} of {source}", {}, "prompt= has no effect"),
        ("{source}", {"output": "prompt.txt"}, "one of the inputs"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(text, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mtgauge.InputError, match=message):
        translated(pytest.fail, [CAT], saved(tmp_path / "prompt.txt", text), **options)


def test_an_engine_that_is_no_llm_takes_no_prompt():
    with pytest.raises(mtgauge.InputError, match="prompt= has no effect"):
        mtgauge.translate([CAT], pair="en-fr", engine="command:cat", prompt=SENTENCE)
