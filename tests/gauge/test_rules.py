import pytest

from mtgauge.checks.rules import run_checks, standard_checks
from mtgauge.languages import parse_pair
from mtgauge.segments import Segment

SENTENCE = "Please water the plants on the balcony twice a week."
REFRAIN = "Row on, row on, do row on, oh row on!"


def flags(source, translation, pair):
    segment = Segment(source, translation, pair=parse_pair(pair) if pair else None)
    return [flag.name for flag in run_checks(standard_checks({"source"}), segment)]


@pytest.mark.parametrize(
    ("source", "translation", "pair"),
    [
        *((text, text, "en-de") for text in ("KX-4410", "OK", "%s", "...", "New York Times", "👍")),
        *(
            (text, text, "en-ja")
            for text in ("https://example.org/a/long/path", "iPhone 15 Pro Max")
        ),
        (SENTENCE, SENTENCE, "en-GB:en-US"),
        (SENTENCE, SENTENCE, "de-en"),
        ("No, no, no, no, no!", "Nein, nein, nein, nein, nein!", "en-de"),
        ("Ha ha ha ha ha ha ha", "哈哈哈哈哈哈哈", "en-zh"),
        ("Keep going, keep going!", "Weiter so, weiter so, weiter so!", "en-de"),
        ("It is really sooo far.", "Es ist sehr, sehr, sehr weit.", "en-de"),
        ("It costs a trillion euros.", "Es kostet 1 000 000 000 000 Euro.", "en-de"),
        (
            "Contents ............................ 3",
            "Inhalt .............................. 3",
            "en-de",
        ),
        (SENTENCE, "请每周给阳台上的植物浇两次水。", "en-zh"),
        (SENTENCE, "Molimo zalijevajte biljke na balkonu dvaput tjedno.", "en-bs"),
        (SENTENCE, "Fa'amolemole fa'asusu la'au i le fa'apaologa fa'alua i le vaiaso.", "en-sm"),
    ],
)
def test_good_work_passes(source, translation, pair):
    assert flags(source, translation, pair) == []


@pytest.mark.parametrize(
    ("source", "translation", "pair", "expected"),
    [
        (SENTENCE, SENTENCE.lower()[:-1], None, "copied"),
        ("请每周给阳台上的植物浇两次水。", "请每周给阳台上的植物浇两次水。", "zh-en", "copied"),
        (SENTENCE, "Поливайте растения на балконе два раза в неделю.", "en-de", "wrong-language"),
        (SENTENCE, "कृपया आठवड्यातून दोनदा बाल्कनीतील झाडांना पाणी द्या.", "en-hi", "wrong-language"),
        (SENTENCE, "Bitte gießen Sie " + "die Pflanzen und " * 5, None, "repetition"),
        (SENTENCE, "Bitte gießen Sie " + "die Pflanzen " * 3 + "oft.", None, "repetition"),
        (SENTENCE, "Bitte gießen Sie die " + "Pflanzen " * 4 + "oft.", None, "repetition"),
        (SENTENCE, "请每周给阳台上的植物" + "浇水" * 9, None, "repetition"),
        (SENTENCE, "Bitte gießen Sie die Pflan" + "la" * 20, None, "repetition"),
        ("", "Hallo", None, "no-source"),
        ("Hello", "Hallo! Gern übersetze ich noch mehr Sätze für Sie.", None, "too-long"),
    ],
)
def test_failures_are_named(source, translation, pair, expected):
    assert expected in flags(source, translation, pair)


@pytest.mark.parametrize(("call", "is_loop"), [("Row on!", True), (REFRAIN, False)])
def test_a_paragraph_excuses_a_loop_only_by_a_refrain(call, is_loop):
    source = "The boat left the pier, and the crew of the boat took to the oars. The cox called: "
    german = "Das Boot verließ den Steg, und seine Mannschaft griff zu den Rudern. Der Ruf kam: "
    assert ("repetition" in flags(source + call, german + "Rudert weiter! " * 5, None)) == is_loop
