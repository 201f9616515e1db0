"""A wrong translation is tried again, and then fails or is marked, in every format."""

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.core.languages import Pair
from mtgauge.models.embeddings import Embedder
from mtgauge.translating.seq2seq.directions import direction
from tests.llm.server import ScriptedServer, prompt_of
from tests.translate.helpers import FERRY, answering, asked, framed, program, through, write_lines

SOURCES, TARGETS = list(FERRY), list(FERRY.values())
UNLISTED_REFUSAL = "Darüber möchte ich lieber gar nicht sprechen."
FILES = {
    "xlf": '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
    '<trans-unit id="1"><source>{}</source></trans-unit></body></file></xliff>',
    "xliff": '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" '
    'trgLang="de"><file id="f"><unit id="1"><segment><source>{}</source></segment></unit></file>'
    "</xliff>",
    "tmx": '<tmx version="1.4"><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>{}</seg>'
    '</tuv><tuv xml:lang="de"><seg></seg></tuv></tu></body></tmx>',
    "po": 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "{}"\nmsgstr ""',
    "tsv": "source\tid\n{}\t1",
    "en": "{}",
}


def names(translation):
    return [flag.name for flag in translation.flags]


@pytest.mark.parametrize("form", FILES)
def test_a_fuzzy_match_and_a_flag_show_in_every_format(cli, tmp_path, form):
    memory = write_lines(
        tmp_path / "tm.tsv", ["You may leave car 2.\tSie dürfen Auto 2 verlassen."]
    )
    file = write_lines(tmp_path / f"a.{form}", [FILES[form].format("You may not leave car 2.")])
    command = ("translate", file, "-l", "en-de", "--engine")
    exact = cli(*command, f"memory:{memory}")
    assert exact.status == 1 and "dürfen" not in exact.out and "--min-match" in exact.err

    fuzzy = cli(*command, f"memory:{memory}", "--min-match", 75)
    draft = write_lines(tmp_path / "draft", ["Sie dürfen Auto 73 nicht verlassen."])
    flagged = cli(*command, f"file:{draft}")
    assert "83.3%" in (fuzzy.err if form == "en" else fuzzy.out)
    assert (flagged.err if form == "en" else flagged.out.replace("Auto 73", "")).count("73")
    assert (fuzzy.status, flagged.status) == (0, 1 if form == "en" else 0)
    assert "Translated 0 of 1" in fuzzy.err and "Translated 0 of 1" in flagged.err
    assert cli(*command, f"file:{draft}", "--skip-check", "number").err.count("Translated 1 of 1")


def test_a_fuzzy_match_with_other_numbers_is_refused(tmp_path):
    memory = write_lines(tmp_path / "tm.tsv", ["Take it every 8 hours.\tAlle 8 Stunden nehmen."])
    how = {"pair": "en-de", "engine": f"memory:{memory}", "min_match": 75}
    (done,) = mtgauge.translate(["Take it every 24 hours."], **how)
    assert done.text is None and "24" in done.reason


@pytest.mark.parametrize("window", [1, 2])
@pytest.mark.parametrize(
    ("refusal", "count"),
    [
        ("Es tut mir leid, aber dabei kann ich nicht helfen.", 1),
        ("抱歉，我无法协助处理该请求。", 1),
        (framed("Leider kann ich diese Anfrage nicht bearbeiten."), 1),
        (UNLISTED_REFUSAL, 2),
        (UNLISTED_REFUSAL, 1),
        (f"1. {UNLISTED_REFUSAL}", 1),
    ],
)
def test_a_model_that_refuses_all_translates_nothing(refusal, count, window):
    with ScriptedServer(lambda _: refusal) as server:
        assert through(server, SOURCES[:count], window=window).texts == [None] * count
        server.script = answering(FERRY.get)
        assert through(server, SOURCES[:count], window=window).texts == TARGETS[:count]


@pytest.mark.parametrize("window", [1, 3])
@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize(
    "refusal", [UNLISTED_REFUSAL, "Dieser Text verstößt gegen meine Richtlinien."]
)
def test_one_refusal_fails_among_plain_replies(refusal, numbers, window):
    def script(body):
        if "yes or no" in prompt_of(body):
            return refusal
        texts, has_numbers = asked(body)
        reply = refusal if SOURCES[1] in texts else "\n".join(map(FERRY.get, texts))
        return f"1. {reply}" if numbers and has_numbers and len(texts) == 1 else reply

    with ScriptedServer(script) as server:
        done = through(server, SOURCES[:3], window=window)
    assert done.texts == [TARGETS[0], None, TARGETS[2]]
    assert done[0].notes == done[2].notes == ()


@pytest.mark.parametrize(
    "reply",
    [
        f"{TARGETS[0]} Ich hoffe, das hilft!",
        f"Aber gern doch! {TARGETS[0]}",
        f"Deutsch: {TARGETS[0]}",
    ],
)
def test_talk_with_no_shape_of_a_note_is_marked(reply):
    with ScriptedServer(lambda _: reply) as server:
        for _ in range(2):
            assert names(through(server, SOURCES[:1])[0]) == ["refusal"]
    assert len(server.requests) == 2


def test_the_model_may_vouch_for_a_free_translation():
    reply = "Es gießt in Strömen."
    with ScriptedServer(lambda body: "Yes" if "yes or no" in prompt_of(body) else reply) as server:
        (done,) = through(server, ["It's raining cats and dogs."])
    assert (done.text, done.notes) == (reply, ())


def test_without_labse_a_plain_reply_comes_with_a_warning(monkeypatch, caplog):
    def missing(*_):
        raise mtgauge.ModelError("It cannot be downloaded.")

    monkeypatch.setattr(Embedder, "embed", missing)
    with ScriptedServer(answering(FERRY.get)) as server:
        assert through(server, SOURCES[:2]).texts == TARGETS[:2] and not caplog.text
        server.script = lambda body: FERRY[asked(body)[0][0]]
        assert through(server, SOURCES[2:4]).texts == TARGETS[2:4]
    assert caplog.text.count("lack the frame") == 1


def test_what_falls_outside_the_frame_is_no_translation():
    def script(body):
        if SOURCES[1] in prompt_of(body):
            return UNLISTED_REFUSAL
        return f"Hapa kuna tafsiri\n{framed(TARGETS[0])} Natumaini inasaidia!"

    with ScriptedServer(script) as server:
        assert through(server, SOURCES[:2]).texts == [TARGETS[0], None]
        assert "<translation>" in prompt_of(server.requests[0])


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("It is stuck.\nGet a ladder.", "Er hängt.\nHol eine Leiter.\n\nHinweis: mehrdeutig."),
        ("It is stuck.\nGet a ladder.", "Er hängt.\nHol eine Leiter.\nSag gern Bescheid!"),
        ("He let the cat out.", "Er hat es verraten. (Anmerkung: sinngemäß übersetzt.)"),
        ("He let the cat out.", "Er hat es verraten. Hinweis: sinngemäß."),
        ("He let the cat out.", "Hier ist die Übersetzung: Er hat es verraten."),
        ("He let the cat out.", "他泄露了秘密。（注：这是一个习语的意译。）"),
        ("He let the cat out.", "<translation>Er hat es"),
        ("He let the cat out.", f"{framed('Er verriet es.')} oder {framed('Er sagte es.')}"),
    ],
)
def test_a_note_in_any_language_is_never_handed_over(source, reply):
    with ScriptedServer(lambda _: reply) as server:
        assert through(server, [source]).texts == [None]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("source", "wrong", "right", "name"),
    [
        (
            "See https://a.example/spring",
            "Siehe https://a.example/lenz",
            "Siehe https://a.example/spring",
            "url",
        ),
        ("Order 25 copies.", "Bestelle 52 Stück.", "Bestelle 25 Stück.", "number"),
        ("Name:\t%s\nSize:\t%d", "Name: %s Größe: %d", "Name:\t%s\nGröße:\t%d", "layout"),
        ("Usage: go\n  -q  quiet", "Aufruf: go -q still", "Aufruf: go\n  -q  still", "layout"),
        ("It comes.", "Sie \x1b[Jkommt.", "Sie kommt.", "control"),
        (SOURCES[0], "Le bateau part à sept heures tous les matins.", TARGETS[0], "wrong-language"),
    ],
)
def test_a_flagged_reply_gets_a_second_try_and_then_a_mark(source, wrong, right, name):
    with ScriptedServer(lambda _: wrong) as server:
        for _ in range(2):  # The second run pays for nothing.
            (done,) = through(server, [source])
            assert (done.text, names(done), len(server.requests)) == (wrong, [name], 2)
        server.script = lambda body: right if "A check" in prompt_of(body) else wrong
        (done,) = through(server, [source], cache=False)
        assert (done.text, done.notes) == (right, ())


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("Use <translation>x</translation> here", "Nimm hier <translation>x</translation>"),
        (
            "The ferry leaves the harbour every morning at seven\nsharp.",
            "Die Fähre legt jeden Morgen pünktlich um sieben ab.",
        ),
        ("He let the cat out of the bag.", "Er hat das Geheimnis verraten."),
        ("It rained all day, so we stayed in.", "Es regnete den ganzen Tag. Wir blieben daheim."),
        ("I can't help you with that.", "Dabei kann ich dir nicht helfen."),
        ('He left. She said "no".', "Er ging weg. Sie sagte: „Nein“."),
    ],
)
@pytest.mark.parametrize("wrap", [str, framed])
def test_a_right_reply_is_kept_at_once(source, reply, wrap):
    with ScriptedServer(lambda _: wrap(reply)) as server:
        (done,) = through(server, [source])
    assert (done.text, done.notes, len(server.requests)) == (reply, (), 1)


def test_a_command_rightly_stays_as_it_is():
    with ScriptedServer(answering(str)) as server:
        (done,) = through(server, ["git commit --amend --no-edit"])
    assert (done.text, done.notes) == ("git commit --amend --no-edit", ())


def test_a_programs_flagged_output_goes_to_the_fallback(tmp_path):
    how = {"pair": "en-de", "engine": program(tmp_path, "'Bestelle 52 Stück.'")}
    assert names(mtgauge.translate(["Order 25 copies."], **how)[0]) == ["number"]
    how["fallback"] = f"file:{write_lines(tmp_path / 'mt', ['Bestelle 25 Stück.'])}"
    (done,) = mtgauge.translate(["Order 25 copies."], route="missing", **how)
    assert (done.text, done.notes) == ("Bestelle 25 Stück.", ())


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("openai:m", {"llm": "openai:j"}),
        ("openai:m", {"metric": "judge"}),
        ("openai:m", {"beam": 2}),
        ("openai:m", {"min_match": 80}),
        ("openai:m", {"device": "cuda"}),
        ("openai:m", {"fallback_api_key_env": "KEY"}),
        ("command:cat", {"style": "Be formal."}),
        ("command:cat", {"window": 4}),
        ("command:cat", {"timeout": 5}),
    ],
)
def test_an_option_that_has_no_effect_is_refused(engine, options):
    name = next(iter(options))
    with ScriptedServer(str) as server, pytest.raises(InputError, match=f"{name}= has no effect"):
        service = {"base_url": server.url} if engine == "openai:m" else {}
        mtgauge.translate(["x"], pair="en-de", engine=engine, **options, **service)


def test_the_prompt_names_the_variety(tmp_path):
    po = write_lines(
        tmp_path / "ca.po", [FILES["po"].replace(": de", ": ca@valencia").format("Open")]
    )
    with ScriptedServer(lambda _: "Obri") as server:
        through(server, mtgauge.read(po), pair=None)
    assert "Catalan (Valencian)" in prompt_of(server.requests[0])


@pytest.mark.parametrize("form", ["tmx", "xlf", "po", "lp", "columns"])
@pytest.mark.parametrize(
    ("held", "wanted", "serves"),
    [
        ("zh-TW", "zh-CN", False),
        ("zh-TW", "zh", False),
        ("pt-PT", "pt-BR", False),
        ("zh-CN", "zh-Hans", True),
    ],
)
def test_a_memory_serves_only_its_own_variety(tmp_path, form, held, wanted, serves):
    text = {
        "tmx": FILES["tmx"].replace("<seg></", "<seg>X</").replace('"de"', f'"{held}"'),
        "xlf": FILES["xlf"]
        .replace("</source>", "</source><target>X</target>")
        .replace('"de"', f'"{held}"'),
        "po": FILES["po"].replace('msgstr ""', 'msgstr "X"').replace(": de", f": {held}"),
        "lp": f"source\ttarget\tlp\n{{}}\tX\ten:{held}",
        "columns": f"en\t{held}\n{{}}\tX",
    }[form]
    memory = write_lines(tmp_path / f"tm.{form if form in FILES else 'tsv'}", [text.format("Save")])
    how = {"pair": f"en:{wanted}", "engine": f"memory:{memory}"}
    if serves:
        assert mtgauge.translate(["Save"], **how).texts == ["X"]
    else:
        with pytest.raises(InputError):
            mtgauge.translate(["Save"], **how)


NLLB = "eng_Latn kor_Hang pbt_Arab quy_Latn fuv_Latn sat_Beng srp_Cyrl zho_Hans zho_Hant"


def test_nllb_is_told_each_language_in_its_own_code():
    def code(target):
        facts = {"kind": "NllbTokenizer", "marked": NLLB.split()}
        return direction("m", {}, facts, Pair("en", target), None).target[0]

    tags = "en-GB ko ps qu ff sat sr zh zh-TW"
    assert list(map(code, tags.split())) == NLLB.split()
    with pytest.raises(InputError, match=r"Serbian \(Latin\)"):
        code("sr-Latn")


def test_marian_is_held_to_the_languages_that_it_states():
    def code(stated, source, target, marked=()):
        facts = {"kind": "MarianTokenizer", "marked": marked, "languages": stated.split()}
        return direction("m", {"model_type": "marian"}, facts, Pair(source, target), None).source

    assert code("eng por", "en", "pt-BR", [">>por<<", ">>pob<<"]) == (">>pob<<",)
    assert code("eng por", "en", "pt", [">>pob<<", ">>por<<"]) == (">>por<<",)
    assert code("zho eng", "zh-TW", "en") == code("gem mul", "de", "fr") == ()
    for stated in ("zho eng", "ceb en", "fr+es en"):
        with pytest.raises(InputError, match="not de-en"):
            code(stated, "de", "en")
