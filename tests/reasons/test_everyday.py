"""The everyday checks, and what a flag's severity decides."""

import json
import time

import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

import mtgauge
from mtgauge.checks import lexicon
from mtgauge.checks.custom import CustomRules
from mtgauge.checks.failures import invalid
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.run import Checks
from mtgauge.core import identify
from mtgauge.formats.lists import as_input
from mtgauge.formats.revise import with_text
from mtgauge.scoring.options import Keep
from tests.llm.server import ScriptedServer
from tests.translate.helpers import answering, through


def eighty(source, translation):
    return 80.0


def findings(source, translation, pair="en-de", custom=None):
    segments = as_input([source], [translation], pair=pair)
    flags = Checks(CheckOptions(), custom).for_input(segments)(next(iter(segments)))
    return {flag.name: flag.severity for flag in flags}


TICKETS = "no tickets | one ticket | {count} tickets"
ERRORS = [
    ("mojibake", "Show the booking details", "Afficher les dÃ©tails de la rÃ©servation", "fr"),
    ("mojibake", "File", "Файл".encode().decode("cp1251"), "ru"),
    ("mojibake", "Size", "Gr\ufffd\ufffde", "de"),
    ("markdown", "Read the [guide](/start) **first**", "Lies **zuerst die [Hilfe] (/start)", "de"),
    ("markdown", "Read the [guide](/start)", "Lies die [Hilfe](/anfang)", "de"),
    ("markdown", "Read the [guide]({{ url }})", "Lies die [Hilfe] ({{ url }})", "de"),
    ("markdown", "Read it **first**", "Lies es ** zuerst**", "de"),
    ("markdown", "Set `timeout` first", "Setze zuerst `Zeitlimit`", "de"),
    ("placeholder", "Welcome back, :name", "Willkommen zurück, :Vorname", "de"),
    ("placeholder", ":file: not found", ":Datei: nicht gefunden", "de"),
    ("placeholder", "Hello, $USER$", "Hallo, $BENUTZER$", "de"),
    ("placeholder", "Open $t(menu.file)", "Öffne $t(menu.datei)", "de"),
    ("option", "Use --force to overwrite", "Verwenden Sie --erzwingen zum Überschreiben", "de"),
    ("option", "Use --force to overwrite", "Utilisez --forcer pour écraser", "fr"),
    ("option", "Use -f to overwrite", "Verwenden Sie –f zum Überschreiben", "de"),
    ("plural", TICKETS, "keine Tickets, ein Ticket, {count} Tickets", "de"),
    ("plural", "car | cars", "Auto, Autos", "de"),
    ("plural", "car | cars", "Auto | ", "de"),
    ("role", "Run :command:`backup` daily.", "Execute :comando:`backup` diariamente.", "pt"),
    ("role", "See :ref:`first-steps` too.", "Veja :ref:`primeiros-passos` também.", "pt"),
    ("role", "See :ref:`first-steps`.", "詳しくは:ref:`first-steps`を参照。", "ja"),
    ("role", "See `the site <a.html>`_.", "Siehe `die Seite <a.html>`.", "de"),
    ("wrong-language", "Open the settings folder", "開啟設定資料夾", "zh-Hans"),
]
WARNINGS = [
    ("access-key", "_Print ticket", "Fahrkarte drucken", "de"),
    ("access-key", "&Print ticket", "&Fahrkarte &drucken", "de"),
    ("access-key", "Prefere_nces", "Asetukset", "fi"),
    ("doubled-word", "Burn the DVD", "Die DVD DVD brennen", "de"),
    ("access-key", "Print", "印刷(_P)", "ja"),
    ("space", "Seat number: ", "Sitznummer:", "de"),
    ("space", "Seat", " Sitz", "de"),
    ("space", "Cancel the booking?", "Buchung  stornieren?", "de"),
    ("end-punctuation", "Cancel the booking?", "Buchung stornieren.", "de"),
    ("end-punctuation", "Seat number:", "Sitznummer", "de"),
    ("end-punctuation", "_Open…", "開く(_O)", "ja"),
    ("end-punctuation", "Cancel", "Abbrechen.", "de"),
    ("unpaired", "Book seat (optional)", "Sitzplatz buchen (optional", "de"),
    ("unpaired", "Open “%s”", "「%s を開く", "ja"),
    ("tag", "<p>Run it</p>", "<p>Starte <b>es</b></p>", "de"),
    ("url", "See https://example.org/a", "Siehe http://example.org/a", "de"),
    ("doubled-word", "Open the file", "Ouvrir le le fichier", "fr"),
    ("doubled-word", "Open the file", "Öffne die die Datei", "de"),
    ("markdown", "Set `timeout` first", "Setze zuerst „timeout“", "de"),
    ("plural", TICKETS, "ein Ticket | {count} Tickets", "de"),
]
RIGHT = [
    ("_Open…", "開く(_O)...", "ja"),
    ("Name: ", "名前：", "ja"),
    ("Name:", "Nom\u00a0:", "fr"),
    ("Delete the file?", "Διαγραφή του αρχείου;", "el"),
    ("Delete the file?", "ファイルを削除しますか。", "ja"),
    ("Delete the file?", "Ջնջե՞լ ֆայլը", "hy"),
    ("Delete the file?", "هل تريد حذف الملف؟", "ar"),
    ("The file was saved.", "फ़ाइल सहेजी गई।", "hi"),
    ("The file was saved.", "บันทึกแฟ้มแล้ว", "th"),
    ("Maximum", "Max.", "de"),
    ('He said "stop."', "Er sagte „halt“.", "de"),
    ('It is a duty."', "それが義務だ。」", "ja"),
    ("First, open it", "a) Öffnen", "de"),
    ("Report", 'דו"ח', "he"),
    ("Files that the user owns", "Dateien, die die Person besitzt", "de"),
    ("You log in", "Vous vous connectez", "fr"),
    ("Slowly", "धीरे धीरे", "hi"),
    ("Invalid user_name", "Ungültiger Benutzername", "de"),
    ("Q&A and R&D", "Fragen und Forschung", "de"),
    ("NO", "NÃO", "pt"),
    ("The :attribute is required.", ":Attributeは必須です。", "ja"),
    ("Hello, $USER$", "Hallo, $user$", "de"),
    ("[+LINE[:COLUMN]]", "[+ZEILE[:SPALTE]]", "de"),
    ("Use --force", "Nutze die --force-Option", "de"),
    (TICKETS, "keine Tickets | ein Ticket | {count} Tickets", "de"),
    (
        "{count} ticket for the night ferry | {count} tickets for the night ferry",
        "夜行船の切符{count}枚",
        "ja",
    ),
    ("Home | Ferries", "Start – Fähren", "de"),
    ("Read the [guide](/start) **first**", "Lies **zuerst** die [Hilfe](/start)", "de"),
    ("Cannot open `%s' or `%s'", "Kann „%s“ oder „%s“ nicht öffnen", "de"),
    ("See :ref:`first-steps`.", "Veja :ref:`os passos <first-steps>`.", "pt"),
    ("Click :guilabel:`Save`.", "Clique em :guilabel:`Salvar`.", "pt"),
    ("See https://wikipedia.org/wiki/Ferry", "Siehe https://de.wikipedia.org/wiki/Fähre", "de"),
    ("Plural: %(source_description)s", "复数形式：%(source_description)s", "zh-Hans"),
    ("Use 192.168.*.* here", "Hier 192.168.*.* nutzen", "de"),
    ("5 MB", "5 Mio", "fr"),
    ("2 seconds", "ثانيتان", "ar"),
    ("3-way comparison", "Trojcestné porovnání", "cs"),
    ("Load the settings", "K3b-Einstellungen laden", "de"),
    ("<p>One<p>Two", "<p>Eins</p><p>Zwei</p>", "de"),
    ("you@example.com", "usted@ejemplo.com", "es"),
    ("Friday", "Thứ 6", "vi"),
    ("Support is open 24/7", "Der Support ist rund um die Uhr da", "de"),
    ("Support is open 24/7", "サポートは24時間365日対応", "ja"),
    ("Support is always open", "Support ouvert 24/7", "fr"),
    ("Before the 5 dashes", "Перед п’ятьма дефісами", "uk"),
    ("%0.3gcm", "%0.3g cm", "de"),
    ("translators-credits", "Ann Roe <ann@example.org>, 2022", "de"),
    ("Wait 2 minutes", "Várjon két percet", "hu"),
    ("2 MiB", "2 م.بايت", "ar"),
    ("%d of %d", "%02$d 중 %01$d", "ko"),
]


@pytest.mark.parametrize(("name", "source", "translation", "language"), ERRORS)
def test_what_breaks_a_program_is_an_error(name, source, translation, language):
    assert findings(source, translation, f"en:{language}").get(name) == "error"


@pytest.mark.parametrize(("name", "source", "translation", "language"), WARNINGS)
def test_style_gets_only_a_warning(name, source, translation, language):
    assert findings(source, translation, f"en:{language}") == {name: "warning"}


@pytest.mark.parametrize(("source", "translation", "language"), RIGHT)
def test_each_language_keeps_its_habits(source, translation, language):
    assert findings(source, translation, f"en:{language}") == {}


SOURCES, TRANSLATIONS = ["Seat number:", "Hello, :name"], ["Sitznummer", "Hallo, :Vorname"]


def test_a_warning_alone_sends_nothing_to_review():
    results = mtgauge.triage(SOURCES, TRANSLATIONS, pair="en-de", metric=eighty, threshold=50)
    assert results.flags == [["end-punctuation"], ["placeholder"]]
    assert results.decisions == ["accept", "review"]


def test_a_warning_alone_is_not_dropped():
    results = mtgauge.score(SOURCES, TRANSLATIONS, pair="en-de", metrics=eighty)
    assert list(map(Keep(drop_flagged=True), results)) == [True, False]


def test_a_warning_makes_no_engine_retry():
    asked = []
    with ScriptedServer(
        answering(lambda text: asked.append(text) or "Die Fähre legt  ab")
    ) as server:
        (translation,) = through(server, ["The ferry is leaving."], cache=False)
    assert (translation.text, translation.flags, len(asked)) == ("Die Fähre legt  ab", (), 1)


def file_flags(tmp_path, name, source, translation):
    paths = [tmp_path / f"{language}.{name}" for language in ("en", "de")]
    for path, text in zip(paths, (source, translation), strict=True):
        path.write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    segments = mtgauge.read(source=paths[0], translation=paths[1], pair="en-de")
    return [[str(flag) for flag in one.flags] for one in mtgauge.score(segments, metrics=eighty)]


def test_one_source_with_two_translations_gets_a_warning(tmp_path):
    source = dict.fromkeys("abc", "Check for updates") | dict.fromkeys("de", "Open")
    german = ["Nach Updates suchen", "nach Updates suchen", "Updates prüfen", "Öffnen", "Offen"]
    flags = file_flags(tmp_path, "json", source, dict(zip(source, german, strict=True)))
    detail = "Line 1 translates the same source as “Nach Updates suchen”."
    assert flags == [[], [], [f"inconsistent (warning): {detail}"], [], []]


def test_one_word_is_compared_within_its_group_of_keys(tmp_path):
    source = {"ferry": {"a": "Book", "b": "Book"}, "shop": {"a": "Book"}}
    german = {"ferry": {"a": "Buchen", "b": "Reservieren"}, "shop": {"a": "Roman"}}
    assert list(map(len, file_flags(tmp_path, "json", source, german))) == [0, 1, 0]


def test_rows_of_a_table_may_differ():
    results = mtgauge.score(
        ["Check for updates"] * 2, ["Updates suchen", "Updates prüfen"], metrics=eighty
    )
    assert results.flags == [[], []]


def test_fluent_terms_may_be_inflected_and_variables_must_stay(tmp_path):
    source = "a = Open in { -brand }\nb = Size { $size }\nc = Hello { $name }\n"
    german = (
        'a = In { -brand(case: "dat") } öffnen\nb = Größe { NUMBER($size) }\nc = Hallo { $nom }\n'
    )
    flags = file_flags(tmp_path, "ftl", source, german)
    assert [[flag.split(":")[0] for flag in one] for one in flags] == [[], [], ["placeholder"]]


def test_rails_hands_its_error_messages_more_values(tmp_path):
    source = "en:\n  errors:\n    blank: is empty\n  hint: is empty\n"
    german = "de:\n  errors:\n    blank: '%{attribute} fehlt'\n  hint: '%{attribute} fehlt'\n"
    assert list(map(len, file_flags(tmp_path, "yml", source, german))) == [0, 1]


@pytest.mark.parametrize(
    ("name", "source", "translation", "severity"),
    [
        ("copied", "The ferry leaves early.", "The ferry leaves early.", "warning"),
        ("tag", "Go <i>now</i>", "Geh jetzt", "warning"),
        ("tag", "Go <i>now</i>", "Geh <i>jetzt", "error"),
        ("tag", "Go <a>now</a>", "Geh jetzt", "error"),
        ("tag", "Go now", "Geh <i>jetzt</i>", "warning"),
        ("tag", "Go now", "Geh <i>jetzt", "error"),
        ("tag", '<span size="large">Go</span>', '<span size="larger">Geh</span>', "warning"),
        ("tag", '<a href="/go">Go</a>', '<a href="/geh">Geh</a>', "error"),
        ("url", "Use the format jo@domain.com", "Nutze das Format jo@heim.de", "warning"),
        ("repetition", "gram,grams,gramme,grammes", "Gramm,Gramm,Gramm,Gramm", "warning"),
        ("number", "Open Lotus 123 files", "Dateien von Lotus 1-2-3 öffnen", "warning"),
        ("tag", "Go <small>now</small>", "Geh jetzt", "warning"),
        ("url", "https://example.com/", "https://example.de/", "warning"),
        ("url", "Mail, e.g. jo@home.com", "Mail, z. B. jo@heim.de", "warning"),
        ("url", "See https://example.com/help", "Siehe https://example.com/hilfe", "error"),
        ("markdown", "Cannot show `Recent`", "„Zuletzt“ fehlt", "warning"),
        ("placeholder", "{count}", "{Anzahl}", "error"),
        ("number", "Turn on HTML5 audio", "HTML-Audio einschalten", "warning"),
        ("number", "Use IPv4 only", "Nur IPv6 nutzen", "error"),
        ("number", "Turn it upside down", "Um 180 Grad drehen", "warning"),
        ("number", "It takes three days", "Es dauert 4 Tage", "error"),
        ("number", "Buy a ticket", "Ticket für 5 € kaufen", "error"),
        ("number", "Take 2 tablets", "Nimm Tabletten", "error"),
        ("number", "7", "8", "warning"),
        ("number", "5mg", "50mg", "error"),
        ("number", "A price, e.g. $100", "Ein Preis, z. B. 100 €", "warning"),
        ("number", "Pay $100, e.g. by card", "Zahle 100 €, z. B. mit Karte", "error"),
    ],
)
def test_what_a_translator_may_mean_fails_no_project(tmp_path, name, source, translation, severity):
    assert findings(source, translation) == {name: "error"}
    for language, text in (("en", source), ("de", translation)):
        (tmp_path / f"{language}.json").write_text(json.dumps({"a": text}))
    assert [(one.check, one.severity) for one in mtgauge.check(tmp_path)] == [(name, severity)]


@pytest.mark.parametrize(
    ("language", "source", "translation", "severity"),
    [
        ("cs", "Press Shift 5 times", "Zmáčkněte Shift pětkrát", "warning"),
        ("cs", "Press Shift 5 times", "Zmáčkněte Shift", "error"),
        ("pl", "Use version 2", "Użyj wersji drugiej", "warning"),
        ("de", "Open %s now", "Öffne % s jetzt", "warning"),
        ("de", "Open %s now", "Öffne s% jetzt", "error"),
        ("de", "{unset}", "{nicht gesetzt}", "warning"),
        ("de", "Hello, {name}", "Hallo, {Vorname}", "error"),
    ],
)
def test_what_the_rules_are_unsure_of_in_a_catalogue(
    tmp_path, language, source, translation, severity
):
    (tmp_path / f"{language}.po").write_text(f'msgid "{source}"\nmsgstr "{translation}"\n', "utf-8")
    assert [one.severity for one in mtgauge.check(tmp_path)] == [severity]


def test_what_a_platform_refuses_goes_to_review_until_it_is_replaced(tmp_path):
    resources = '<resources><string name="a">{}</string></resources>'
    for name, text in (("en", "The ticket"), ("fr", "L'entrée")):
        (tmp_path / f"{name}.xml").write_text(resources.format(text), "utf-8")
    segments = mtgauge.read(source=tmp_path / "en.xml", translation=tmp_path / "fr.xml")
    results = mtgauge.triage(segments, metric=eighty, threshold=50)
    assert (results.flags, results.decisions) == ([["invalid"]], ["review"])
    assert not invalid(with_text(results[0].segment, "L'entrée"))


def test_a_files_marks_turn_a_check_off(tmp_path):
    entry = '{}msgid "Seat {}:"\nmsgstr "Sitz {}"\n\n'
    marks = {"A": "", "B": "#, ignore-end-colon\n", "C": "#, ignore-end-punctuation\n"}
    path = tmp_path / "de.po"
    path.write_text("".join(entry.format(mark, seat, seat) for seat, mark in marks.items()))
    results = mtgauge.score(mtgauge.read(path, pair="en-de"), metrics=eighty)
    assert results.flags == [["end-punctuation"], [], []]


def test_a_project_has_its_own_patterns_and_forbidden_words():
    custom = CustomRules([r"@@\w+"], {"de": ["du", "Handy*"], "zh": ["你"]})
    assert findings("Hi @@name", "Hallo @@Name", custom=custom) == {"pattern": "error"}
    assert findings("Phones", "Handys", "en:de-AT", custom) == {"forbidden": "error"}
    assert findings("Hello", "你好", "en-zh", custom) == {"forbidden": "error"}
    assert (
        findings("Through", "Durch", custom=custom) == findings("Of", "Du", "en-fr", custom) == {}
    )
    with pytest.raises(mtgauge.InputError, match="no regular expression"):
        CustomRules(["("])


@pytest.mark.parametrize("piece", ["a|", "[a](", "`a ", ":a:`", " -a", "a_", ")", "**a ", ":ab "])
def test_long_nonsense_is_checked_quickly(piece):
    text = piece * (20_000 // len(piece))
    started = time.process_time()
    findings(text, text[: len(text) // 2] + "b")
    assert time.process_time() - started < 3


def test_the_identifier_gives_py3langids_odds(example):
    packed = LanguageIdentifier.from_model_file(MODEL_FILE)
    files = [example, *example.parent.glob("app/**/*.*")]
    lines = (line for path in files for line in path.read_text("utf-8").splitlines())
    texts = [text for line in lines for cell in line.split("\t") for text in (cell, cell.upper())]
    texts += ["", "Ещё одна строка", "Fa\u0308hre " * 300]
    expected = [packed.classify(text[: identify.MOST_READ]) for text in texts]
    assert len({language for language, _ in expected}) > 5
    for odds, (language, best) in zip(identify._odds_of_all(texts), expected, strict=True):
        assert identify._languages()[odds.argmax()] == language
        assert not odds.any() or odds.max() == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("tag", ["de-CH", "ru", "zh-CN", "tlh", None])
def test_names_from_the_cache_are_those_that_were_gathered(tag, tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    for names, gather in (lexicon.units, lexicon._units), (lexicon.magnitudes, lexicon._magnitudes):
        for one, other in zip(names.__wrapped__(tag), gather(tag), strict=True):
            assert vars(one) | {"__orig_class__": None} == vars(other) | {"__orig_class__": None}
    assert len([*tmp_path.glob("runtimes/*/words.json")]) == 2


def test_names_are_gathered_where_there_can_be_no_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "file" / "cache"))
    assert lexicon.magnitudes.__wrapped__("de")[0].at_start("Millionen") == ({10**6}, 9)
