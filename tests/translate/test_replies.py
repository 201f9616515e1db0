"""What is made of an LLM's replies: wrapped, misaligned, refused and stored."""

import json
import random

import pytest
import sacrebleu

from tests.llm.server import ScriptedServer, choice, completion, error, prompt_of
from tests.translate.helpers import FERRY, answering, asked, marked, numbered, through, write_lines

SEVEN = "The ferry departs at seven o'clock every morning."


def replies(folder):
    rows = map(json.loads, (folder / "replies.jsonl").read_text().splitlines())
    return {row["name"]: completion(choice(row["content"], row["finish_reason"])) for row in rows}


def run(cli, server, source, *more):
    engine = ("--engine", "openai:m", "--base-url", server.url)
    return cli("translate", "-s", source, "-l", "de-en", *engine, *more)


@pytest.mark.parametrize("name", ["thinking", "preamble", "fenced", "end-token"])
def test_wrapping_is_removed(cli, cases, name):
    folder = cases / "llm-reply-wrapping"
    with ScriptedServer(lambda _: replies(folder)[name]) as server:
        ran = run(cli, server, folder / "src.de")
    assert (ran.status, ran.out, len(server.requests)) == (0, SEVEN + "\n", 1)


@pytest.mark.parametrize("name", ["unclosed-thinking", "refusal", "no-content"])
def test_a_failure_is_left_empty_and_asked_for_again(cli, cases, name):
    folder = cases / "llm-reply-wrapping"
    with ScriptedServer(lambda _: replies(folder)[name]) as server:
        ran = run(cli, server, folder / "src.de")
        assert (ran.status, ran.out) == (1, "\n")
        assert "src.de line 1" in ran.err
        server.script = lambda _: SEVEN
        assert run(cli, server, folder / "src.de").out == SEVEN + "\n"


@pytest.mark.parametrize("name", ["reordered", "extra-blank-lines"])
def test_lines_are_taken_by_number(cli, cases, name):
    folder = cases / "llm-batch-misaligned"
    with ScriptedServer(lambda _: replies(folder)[name]) as server:
        ran = run(cli, server, folder / "src.de", "--window", 4)
    references = [(folder / "ref.en").read_text().splitlines()]
    assert sacrebleu.corpus_bleu(ran.out.splitlines(), references).score == pytest.approx(64.5565)
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", ["merged", "repeated-number", "cut-off"])
def test_misaligned_lines_are_asked_for_in_smaller_windows(cli, cases, name):
    folder = cases / "llm-batch-misaligned"
    sources, right = ((folder / f).read_text().splitlines() for f in ("src.de", "ref.en"))
    sound, faulty = answering(dict(zip(sources, right, strict=True)).get), replies(folder)[name]
    with ScriptedServer(lambda _: faulty) as server:
        ran = run(cli, server, folder / "src.de", "--window", 4)
        assert (ran.status, ran.out) == (1, "\n" * 4)

        server.requests.clear()
        server.script = lambda body: faulty if len(asked(body)[0]) == 4 else sound(body)
        for _ in range(2):  # The second run pays for nothing.
            ran = run(cli, server, folder / "src.de", "--window", 4)
            assert (ran.status, ran.out.splitlines()) == (0, right)
            assert [len(asked(body)[0]) for body in server.requests] == [4, 2, 2]


def test_every_part_of_a_request_is_in_its_key(cases, tmp_path):
    with ScriptedServer(answering(marked)) as server:
        counts = []
        for line in (cases / "stale-cache/requests.jsonl").read_text().splitlines():
            row, options = json.loads(line), {}
            if row["examples"]:
                pool = write_lines(tmp_path / "pool.tsv", map("\t".join, row["examples"]))
                options = {"pool": pool, "examples": "random"}
            if row["glossary"]:
                terms = ["source\ttarget", *map("\t".join, row["glossary"].items())]
                options = {"glossary": write_lines(tmp_path / "terms.tsv", terms)}
            options |= {"engine": f"openai:{row['model']}", "temperature": row["temperature"]}
            texts = [row["context"], row["source"]]
            through(server, texts, f"de-{row['target_lang']}", window=2, **options)
            counts.append(len(server.requests))
    assert counts == sorted({*counts}) + counts[-1:]  # Only the last repeats a request.


@pytest.mark.parametrize(
    ("source", "reply", "expected"),
    [
        ("Guten Tag.", 'Here is the English translation: "Good day."', "Good day."),
        ("Guten Tag.", "**Translation:** Good day.", "Good day."),
        ("Guten Tag.", "English: Good day.", "Good day."),
        ("Guten Tag.", "Good day.\n\n(Note: this is formal.)", "Good day."),
        ("Guten Tag.", "Good day. (Note: this is formal.)", "Good day."),
        ("Guten Tag.", "Here you go:\n\n---\nGood day.\n---\n\nLet me know!", "Good day."),
        ("Guten Tag.", "Sure!\n```\nGood day.\n```\nAnything else?", "Good day."),
        ("„Guten Tag.“", '"Good day."', '"Good day."'),
        ("Übersetzung: fertig", "Translation: done", "Translation: done"),
        ("Hier ist die Liste:", "Here is the list:", "Here is the list:"),
        ("Hinweis:\nnass", "Note:\nwet", "Note:\nwet"),
        ("Eins\n\nHinweis: zwei\n", "One\n\nNote: two", "One\n\nNote: two\n"),
        ("1,5 Millionen", "1.5 million", "1.5 million"),
        ("  Name: ", "Name:", "  Name: "),
        ("Guten Tag.", "Good day.\nGood afternoon.", None),
        ("Guten Tag.", "Here is the translation:", None),
        ("Wir sitzen heute alle im Park.", "Wir sitzen heute alle im Park.", None),
        ("Hallo {name}", "Hello {Name}", None),
    ],
)
def test_only_what_the_source_lacks_is_removed(source, reply, expected):
    with ScriptedServer(lambda _: reply) as server:
        assert through(server, [source], "de-en").texts == [expected]


def test_a_number_settles_what_looks_like_talk():
    with ScriptedServer(answering(lambda _: "1. Platz")) as server:
        assert through(server, ["First place"]).texts == ["1. Platz"]


@pytest.mark.parametrize(
    "reply",
    [
        "Here they are:\n1. Yes.\n2. No.\n\nAnything else?",
        "```\n1) Yes.\n2) No.\n```",
        "**1.** Yes.\n**2.** No.",
        "[2] No.\r\n[1] Yes.",
    ],
)
def test_other_spellings_of_a_numbered_reply(reply):
    with ScriptedServer(lambda _: reply) as server:
        assert through(server, ["Ja.", "Nein."], "de-en", window=2).texts == ["Yes.", "No."]
        assert len(server.requests) == 1


def test_a_list_item_keeps_its_own_number():
    with ScriptedServer(lambda _: "1. Open it\n2. 2. Close it") as server:
        done = through(server, ["1. Öffnen", "2. Schließen"], "de-en", window=2)
    assert done.texts == ["1. Open it", "2. Close it"]


def test_only_the_line_that_lost_a_placeholder_is_asked_for_again():
    def script(body):
        return "1. Ja\n2. Hallo\n3. Nein" if len(asked(body)[0]) == 3 else "Hallo %s"

    with ScriptedServer(script) as server:
        assert through(server, ["Yes", "Hi %s", "No"], window=3).texts == ["Ja", "Hallo %s", "Nein"]
    assert asked(server.requests[1])[0] == ["Hi %s"]
    assert "exactly as they are: %s" in prompt_of(server.requests[1])


def test_swapped_lines_with_fresh_numbers_are_noticed():
    table = {"Thanks.": "Danke.", **FERRY}
    sources = list(table)[:3]

    def script(body):
        texts = [table[text] for text in asked(body)[0]]
        return numbered(texts[::-1]) if len(texts) == 3 else answering(table.get)(body)

    with ScriptedServer(script) as server:
        assert through(server, sources, window=3).texts == [table[text] for text in sources]


def test_a_window_that_the_service_refuses_costs_only_the_line_at_fault():
    def script(body):
        refused = "kitchen" in prompt_of(body)
        return error(400, "No.", code="content_filter") if refused else answering(FERRY.get)(body)

    with ScriptedServer(script) as server:
        done = through(server, list(FERRY), window=8)
    assert done.texts == [*list(FERRY.values())[:-1], None]
    assert "filtered" in done[-1].reason


def test_no_reply_whatever_shifts_a_line():
    chance = random.Random(0)
    pieces = ["```", "", "Note: so", "Sure:", "<think>", "9. x", "1.", "2.", "**", "１．y", "---"]

    def script(body):
        lines = answering(FERRY.get)(body).split("\n")
        for _ in range(chance.randint(0, 2)):
            place = chance.randrange(len(lines) + 1)
            lines[place : place + chance.randint(0, 1)] = [chance.choice([*pieces, *lines])]
        return "\n".join(lines) if len(asked(body)[0]) > 1 else answering(FERRY.get)(body)

    with ScriptedServer(script) as server:
        for seed in range(15):
            done = through(server, list(FERRY), window=4, seed=seed)
            for text, right in zip(done.texts, FERRY.values(), strict=True):
                assert text in (right, "y")
