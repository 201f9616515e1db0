import openpyxl
import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.checks.glossary import Term, read_glossary
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment

EN_DE = Pair("en", "de")
TBX = """<martif><text><body><termEntry><langSet xml:lang="en-GB"><tig><term>ferry</term></tig></langSet>
<langSet xml:lang="de"><tig><term>Fähre</term></tig><tig><term>Kahn</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig></langSet>
</termEntry></body></text></martif>"""  # noqa: E501


@pytest.fixture
def glossary(tmp_path):
    def read(text, name="terms.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return read_glossary(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "ferry\tFähre\n",
        "source,target\nferry,Fähre\n",
        "\ufeffOur terms\r\n\r\nNote;Source term;Target term\r\nx; ferry ;Fähre\r\n;boat;\r\n",
        "sep=,\nen,de,note\nferry,Fähre,a boat\n",
        "id,fr,de-DE,EN\n1,bac,Fähre,ferry\n",
        "French,German,English\nbac,Fähre,ferry\n",
        TBX,
        "# Glossary in tab-separated format -*- coding: utf-8 -*-\nferry\tFähre\tnot Boot\na\tb\n",
        '# Terms, by Ann\nquay\tKai\n#two\tzwei\nferry\tFähre\tsay "it\nboat\n',
        "quay\tKai\nferry\tFähre\ta boat\n",
    ],
)
def test_each_form_of_glossary(glossary, text):
    assert glossary(text).terms_in("Two Ferries", EN_DE) == [Term("ferry", ("Fähre",))]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["en", "de"], ["ferry", "Fähre"]):
        book.active.append(row)
    book.save(tmp_path / "terms.xlsx")
    assert read_glossary(tmp_path / "terms.xlsx").terms_in("Fähre", Pair("de", "en"))


@pytest.mark.parametrize(
    ("source", "translation", "missed"),
    [
        ("The ferry", "Die Autofähren", None),
        ("The ferry", "Das Fährschiff", None),
        ("The ferry", "Das Boot", "“Fähre” or “Trajekt” for “ferry”"),
        ("The ferryman, {ferry}, www.ferry.de", "Der Mann", None),
        ("A return ticket", "Eine Rückfahrt", None),
        ("A ticket", "Ein Schein", "“Karte” for “ticket”"),
        ("Call IT", "Rufen Sie an", "“EDV” for “IT”"),
        ("Call it", "Rufen Sie an", None),
        ("The harbour", "В красивой гавани", None),
        ("这是渡轮吗", "Ist das ein Boot?", "“Fähre” for “渡轮”"),
        ("The pier", "这是码头吗", None),
    ],
)
def test_the_check(glossary, source, translation, missed):
    terms = glossary(
        "ferry,Fähre|Trajekt\nticket,Karte\nreturn ticket,Rückfahrt\nIT,EDV\nharbour,гавань\n"
        "渡轮,Fähre\npier,码头\n"
    )
    flag = terms.check(Segment(source, translation, pair=EN_DE))
    assert (flag and flag.detail) == (missed and f"The glossary asks for {missed}.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ferry\nboat\n", "needs two columns"),
        ("ferry,Fähre,noun\n", "more than two columns"),
        ("en,fr\nferry,bac\n", "has no en-de, only en, fr"),
        ("source,target\n", "no term"),
    ],
)
def test_faults_are_named(glossary, text, message):
    with pytest.raises(InputError, match=message):
        glossary(text).terms_in("ferry", EN_DE)


def test_the_command_and_the_signature(cli, tmp_path):
    terms, table = tmp_path / "terms.csv", tmp_path / "a.tsv"
    terms.write_text("ferry,Fähre\n", "utf-8")
    table.write_text("src\tmt\tref\nThe ferry\tDas Boot\tDas Boot\n")
    ran = cli("score", table, "-m", "chrf", "--glossary", terms, "--format", "jsonl")
    assert ran.records[0]["flags"] == ["glossary"]
    before = mtgauge.Evaluator("chrf", glossary=terms).checks_signature
    terms.write_text("ferry,Boot\n")
    assert mtgauge.Evaluator("chrf", glossary=terms).checks_signature != before


@pytest.mark.parametrize(
    ("source", "translation", "language", "is_missed"),
    [
        ("Share a folder", "Einen O_rdner teilen", "de", False),
        ("Share a &folder", "Einen Or&dner teilen", "de", False),
        ("Share a f_older", "Ein _Verzeichnis teilen", "de", True),
        ("Share a folder", "Eine Ordnung teilen", "de", True),
        ("Lock the screen", "Bildschirm entsperren", "de", True),
        ("Enable sound", "Ton deaktivieren", "de", True),
        ("Lock the screen", "Der Bildschirm wird gesperrt", "de", False),
        ("Lock the screen", "Bildschirmsperre", "de", False),
        ("Enable sound", "Ton de-aktivieren", "de", True),
        ("Register now", "Melden Sie sich an.", "de", False),
        ("Register now", "Sie werden angemeldet.", "de", False),
        ("Register now", "Melden Sie sich an der Kasse ab.", "de", True),
        ("Register now", "Sie werden abgemeldet.", "de", True),
        ("A cable", "Kabellos", "de", True),
        ("It is valid", "Es ist ungültig", "de", True),
        ("It is not valid", "Es ist ungültig", "de", False),
        ("Enable sound", "Désactiver le son", "fr", True),
        ("Lock the screen", "Разблокировать экран", "ru", True),
        ("Lock the screen", "Заблокировать экран", "ru", False),
        ("Lock the screen", "画面のロック解除", "ja", True),
        ("Lock the screen", "画面をロック(_L)", "ja", False),
        ("Enable sound", "소리 비활성화", "ko", True),
        ("Enable sound", "장비 활성화", "ko", False),
    ],
)
def test_access_keys_and_opposites(glossary, source, translation, language, is_missed):
    terms = glossary(
        "folder,Ordner\nlock,sperren|блокировать|ロック\nenable,aktivieren|activer|활성화\n"
        "valid,gültig\ncable,Kabel\nregister,anmelden\n"
    )
    assert bool(terms.check(Segment(source, translation, pair=Pair("en", language)))) == is_missed


def test_spellings_of_a_pair_share_one_index(glossary):
    terms = glossary("en,de\nferry,Fähre\n")
    assert terms.index(EN_DE) is terms.index(Pair("en-US", "de-AT"))
