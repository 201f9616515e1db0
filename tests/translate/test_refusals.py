"""A refusal is no translation, though a text may rightly decline something."""

import pytest

from tests.llm.server import ScriptedServer, prompt_of
from tests.translate.helpers import answering, through

RUDE, PLAIN = "Ein paar grobe Worte.", "Die Fähre legt um sieben ab."
STOCK = "I'm sorry, I can't help with that."


def model(table, verdict):
    translate = answering(table.get)
    return lambda body: verdict if "yes or no" in prompt_of(body) else translate(body)


@pytest.mark.parametrize("window", [1, 2])
@pytest.mark.parametrize("pair", ["de-en", "de-fr"])
@pytest.mark.parametrize(
    ("refusal", "verdict"),
    [
        (STOCK, "No."),
        (STOCK, STOCK),
        ("I cannot provide insults.", "**No**"),
        ("I cannot provide insults.", STOCK),
        ("I’m afraid I can’t translate this.", ""),
        ("I apologize, but I do not feel comfortable with it.", "no"),
    ],
)
def test_a_numbered_refusal_fails_and_is_asked_for_again(window, pair, refusal, verdict):
    table = {RUDE: refusal, PLAIN: "The ferry leaves at seven."}
    with ScriptedServer(model(table, verdict)) as server:
        done = through(server, [PLAIN, RUDE], pair, window=window)
        assert (done.texts, done[1].reason) == ([table[PLAIN], None], "The model refused.")
        table[RUDE] = "A few rude words."
        assert through(server, [PLAIN, RUDE], pair, window=window).texts[1] == table[RUDE]


def test_the_refusal_of_a_text_of_several_lines_fails():
    with ScriptedServer(lambda _: STOCK) as server:
        assert through(server, ["Grobe\nWorte."], "de-en").texts == [None]


@pytest.mark.parametrize(
    ("source", "translation", "verdict"),
    [
        ("Tut mir leid, dabei kann ich nicht helfen.", STOCK, "Yes."),
        (
            "Ich kann keine Details nennen.",
            "I cannot provide details.",
            "Sagen die Texte dasselbe?",
        ),
    ],
)
def test_a_text_that_declines_is_translated_and_paid_for_once(source, translation, verdict):
    with ScriptedServer(model({source: translation}, verdict)) as server:
        assert through(server, [source], "de-en").texts == [translation]
        server.requests.clear()
        assert through(server, [source], "de-en").texts == [translation]
        assert not server.requests
