"""command:, memory: and file:."""

import random
import shutil

import pytest

import mtgauge
from mtgauge import InputError, MtgaugeError
from mtgauge.translating import linewise
from mtgauge.translating.memory import match_rate
from tests.translate.helpers import FERRY, program, write_lines, write_pool

apertium = pytest.mark.skipif(not shutil.which("apertium"), reason="apertium is not installed.")


def texts(sources, engine, pair="en-de", **options):
    return mtgauge.translate(sources, pair=pair, engine=engine, **options).texts


@apertium
def test_apertium_keeps_its_lines_and_placeholders():
    sources = ["I saw the red", "house", "", "Hello, {name}! The <b>cat</b> has %d houses."]
    done = texts(sources, "command:apertium -u eng-spa", "en-es")
    assert "rojo" in done[0] and done[1:3] == ["Casa", ""]
    assert all(part in done[3] for part in ("{name}", "<b>", "gato", "</b>", "%d casas"))


def test_a_program_gets_no_shell_and_only_single_lines(tmp_path):
    sources = [" one\r\n\r\ntwo\n", "a\u2028b; $(touch x) `ls`"]
    done = texts(sources, program(tmp_path, "f'({line})'"))
    assert done == [" (one)\r\n\r\n(two)\n", "(a)\u2028(b; $(touch x) `ls`)"]
    assert texts(["x"], f"command:echo $HOME > {tmp_path}/out") == [f"$HOME > {tmp_path}/out"]


@pytest.mark.parametrize("code", ["line.upper()", "re.sub(r'[^a-zA-Z ,]', '', line).upper()"])
def test_placeholders_get_past_an_engine_that_breaks_them(tmp_path, code):
    done = texts(["Hello {name}, <b>go</b> home"], program(tmp_path, code))
    assert done == ["HELLO {name}, <b>GO</b> HOME"]


def test_each_way_gives_back_what_an_engine_leaves_alone():
    chance = random.Random(0)
    parts = [
        "word",
        " ",
        "\n",
        "%s",
        "{n}",
        "<b>",
        "</b>",
        "7301",
        ", ",
        "語",
        "{n, plural, other {#}}",
    ]
    for _ in range(500):
        text = "".join(chance.choices(parts, k=chance.randint(1, 10)))
        for way in (linewise.as_it_is, linewise.masked, linewise.in_pieces):
            attempt = way(text)
            assert attempt.join(attempt.lines) == text
            assert not any("\n" in line or not line for line in attempt.lines)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("line + '\\nmore'", "wrote 4 lines for 2"),
        ("line, end=''", "wrote 1 lines for 2"),
        ("sys.exit('No such model.')", "status 1. No such model."),
        ("sys.stdout.buffer.write(b'\\xff')", "not UTF-8"),
    ],
)
def test_a_program_that_misbehaves_stops_the_run(tmp_path, code, message):
    with pytest.raises(MtgaugeError, match=message):
        texts(["one", "two"], program(tmp_path, code))


def test_an_empty_answer_is_a_failure(tmp_path):
    assert texts(["one", "two"], program(tmp_path, "line.replace('two', '')")) == ["one", None]


def test_a_memory_gives_its_best_match_with_the_rate(tmp_path):
    pairs = [*FERRY.items(), ("Save", "Speichern"), ("save", "speichern"), ("Open %s", "%s öffnen")]
    engine = f"memory:{write_pool(tmp_path / 'memory.jsonl', pairs)}"
    sources = ["save", "We painted the kitchen green.", "The moon is up.", "Open %d"]
    assert texts(sources, engine) == ["speichern", None, None, None]
    done = mtgauge.translate(sources, pair="en-de", engine=engine, min_match=75)
    assert done.texts == ["speichern", "Wir haben die Küche gelb gestrichen.", None, None]
    assert [one.match for one in done] == [100, 80, None, None]
    assert "75%" in done[2].reason and "%d" in done[3].reason
    assert texts(sources[1:2], engine, min_match=90) == [None]


def test_only_the_same_text_matches_fully():
    assert match_rate("Fähre  ab", "Fa\u0308hre ab") == 100
    assert match_rate("a" * 5000, "a" * 4999 + "b") == 99.9
    assert match_rate("渡轮七点出发", "渡轮八点出发") == 83.3


def test_a_file_is_read_by_line_number(tmp_path):
    engine = f"file:{write_lines(tmp_path / 'out.de', ['eins', '', '', 'vier', ''])}"
    assert texts(["one", "", "three", "four"], engine) == ["eins", "", None, "vier"]
    for count in (3, 6):
        with pytest.raises(InputError, match="line-aligned"):
            texts(["x"] * count, engine)
