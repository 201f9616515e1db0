import pytest

from mtgauge.checks.rules import checks_for, run_checks
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Segment

SENTENCE = "Please water the plants on the balcony twice a week."
REFRAIN = "Row on, row on, do row on, oh row on!"
CODE = (
    "git commit --amend --no-edit",
    "sudo apt install build-essential",
    'git commit -m "fix the bug in the parser"',
    "$ frobnicate list remote items",
    "rclone sync source dest --dry-run",
    "SELECT name FROM users WHERE id = 1",
    "from os import path",
    "type [-afptP] name [name ...]",
)
MESSAGES = (
    "git is not installed on this machine",
    "Use the --force option to overwrite files",
    "make sure that you save your work",
    "invalid file name",
    "Allow overlay scrolling",
)
WHOLE = checks_for("empty", "no-source", "copied", "wrong-language", "repetition", "too-long")


def flags(source, translation, pair):
    segment = Segment(source, translation, pair=parse_pair(pair) if pair else None)
    return [flag.name for flag in run_checks(WHOLE, segment)]


@pytest.mark.parametrize(
    ("source", "translation", "pair"),
    [
        *((text, text, "en-de") for text in ("KX-4410", "OK", "%s", "...", "New York Times", "👍")),
        *(
            (text, text, "en-ja")
            for text in ("https://example.org/a/long/path", "iPhone 15 Pro Max")
        ),
        *((text, text, "en-de") for text in CODE),
        ("USB audio adapter", "USB-Audio-Adapter", "en-de"),
        ("Online video editor", "Online-Video-Editor", "en-de"),
        ("Server backup status", "Server Backup-Status", "en-de"),
        ("Header font size", "Размер шрифта шапки", "en-ru"),
        ("Default font", "Стандартен шрифт", "en-bg"),
        ("Name of the group", "Nazva aperacyjnaj hrupy ŭ vaknie", "en:be-Latn"),
        *(("Open the file", "Otvori datoteku", pair) for pair in ("en-sr", "en:sr-Latn")),
        *(("Open the file", "開啟檔案", pair) for pair in ("en-zh", "en:zh-TW", "en:zh-Hant")),
        ("Control", "Ctrl", "en:sr-Cyrl"),
        (",", "\u00a0", "en-bg"),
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
        *((text, text, "en-de", "copied") for text in MESSAGES),
        ("Open the file", "開啟檔案", "en:zh-CN", "wrong-language"),
        ("Open the file", "打开文件", "en:zh-TW", "wrong-language"),
        ("Open", "_Отвори", "en:sr-Latn", "wrong-language"),
        ("Open the old file", "Otvori staru datoteku", "en:sr-Cyrl", "wrong-language"),
        ("Yes", "Да", "en-de", "wrong-language"),
        ("Could not open the file", "Не вдалося відкрити файл", "en-ru", "wrong-language"),
        ("Yes", "\u00a0", "en-bg", "empty"),
        (",", "", "en-bg", "empty"),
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
