"""The six ways to pick examples, and the pool that they come from."""

import logging

import pytest

from mtgauge import InputError
from tests.llm.server import ScriptedServer
from tests.translate.helpers import (
    FERRY,
    answering,
    asked,
    marked,
    shown_examples,
    through,
    write_lines,
    write_pool,
)

SOURCES = list(FERRY)
JUNK = {
    "The ferry is very late again this morning.": "The ferry is very late again this morning.",
    "The ferry leaves every single morning at noon.": "Le bac part chaque matin à midi précis.",
    "The ferry leaves at seven every morning, except on public holidays.": "Ja.",
}
QUERY = "When does the ferry leave in the morning?"


@pytest.fixture
def pool(tmp_path):
    return write_pool(tmp_path / "pool.jsonl", FERRY.items(), "aaabbbcc")


def shown(sources, translate=marked, **options):
    """Each request's examples."""
    with ScriptedServer(answering(translate)) as server:
        through(server, sources, **{"pool_filter": "rules", "concurrency": 1} | options)
    return [shown_examples(body) for body in server.requests]


@pytest.mark.parametrize("strategy", ["RR", "QR", "QS", "DR", "DF", "DH"])
@pytest.mark.parametrize("window", [1, 2])
def test_no_sentence_is_its_own_example(pool, strategy, window):
    sources = [text.upper().rstrip(".") for text in SOURCES]
    with ScriptedServer(answering(marked)) as server:
        through(
            server,
            sources,
            pool=pool,
            pool_filter="rules",
            examples=strategy,
            shots=3,
            window=window,
            documents=list("aaabbbcc"),
        )
    for body in server.requests:
        examples = {text.upper().rstrip(".") for text in shown_examples(body)}
        assert len(examples) == 3 and examples.isdisjoint(asked(body)[0])


@pytest.mark.parametrize("strategy", ["random", "quality", "document-random", "document-first"])
def test_a_fixed_set_is_the_same_for_all_and_follows_the_seed(pool, strategy):
    sets = [shown(["One", "Two"], pool=pool, examples=strategy, shots=2, seed=n) for n in range(6)]
    assert all(one == two for one, two in sets)
    assert len({tuple(one) for one, _ in sets}) > 1


def test_document_strategies_read_the_pools_documents(pool):
    (first,) = shown(["One"], pool=pool, examples="document-first", shots=3)
    assert first in (SOURCES[:3], SOURCES[3:6])
    (apart,) = shown(["One"], pool=pool, examples="document-random", shots=3)
    assert sorted(SOURCES.index(text) // 3 for text in apart) == [0, 1, 2]


def test_only_the_raw_pool_has_junk(tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", [*JUNK.items(), *FERRY.items(), *FERRY.items()])
    found = {
        name: shown([QUERY], pool=pool, examples=name, shots=20)[0] for name in ("rr", "qr", "qs")
    }
    assert sorted(found["rr"]) == sorted([*JUNK, *FERRY])
    assert sorted(found["qr"]) == sorted(found["qs"]) == sorted(FERRY)
    assert found["qs"][0] == SOURCES[0]


@pytest.mark.parametrize("grader", ["similarity", "gauge"])
def test_a_fluent_mistranslation_is_graded_out(tmp_path, grader):
    wrong = ("When does the ferry leave in the evening?", "Meine Tante sammelt gern bunte Steine.")
    pool = write_pool(tmp_path / "pool.jsonl", [wrong, *FERRY.items()])
    assert shown([QUERY], pool=pool, shots=1) == [[wrong[0]]]
    assert shown([QUERY], pool=pool, shots=1, pool_filter=grader) == [[SOURCES[0]]]


def test_meaning_reranks_wording(tmp_path):
    pairs = {
        "The physician healed the ill kid.": "Der Arzt heilte das kranke Kind.",
        "The doctor sold the child seat.": "Der Doktor verkaufte den Kindersitz.",
    }
    pool, query = (
        write_pool(tmp_path / "p.jsonl", pairs.items()),
        "The doctor cured the sick child.",
    )
    assert shown([query], pool=pool, shots=2) == [list(pairs)[::-1]]
    assert shown([query], pool=pool, shots=2, pool_filter="similarity") == [list(pairs)]


def test_history_starts_from_the_pool_and_goes_on_with_the_runs_own(tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", list(FERRY.items())[6:])
    how = {"pool": pool, "examples": "history", "shots": 2, "window": 2}
    first, second, third = shown(SOURCES[:6], FERRY.get, documents=list("aabbcc"), **how)
    assert sorted(first) == sorted(SOURCES[6:])
    assert sorted(second) == sorted(SOURCES[:2])
    assert set(third) <= set(SOURCES[:4])


def test_a_pool_is_prepared_once_for_each_content(pool, caplog):
    caplog.set_level(logging.INFO, "mtgauge")
    for pairs in (FERRY, FERRY, {**FERRY, **JUNK}):
        write_pool(pool, pairs.items())
        shown([QUERY], pool=pool)
    assert sum("Indexing" in message for message in caplog.messages) == 2


def test_no_cache_keeps_nothing(pool, own_cache):
    assert shown([QUERY], pool=pool, shots=1, cache=False) == [[SOURCES[0]]]
    assert [path.name for path in own_cache.iterdir()] == ["runtimes"]


def test_any_bilingual_file_is_a_pool(tmp_path):
    turned = [f"{target}\t{source}\tde-en" for source, target in FERRY.items()]
    units = "".join(
        f'<tu><tuv xml:lang="de"><seg>{de}</seg></tuv><tuv xml:lang="en"><seg>{en}</seg></tuv></tu>'
        for en, de in FERRY.items()
    )
    for pool in (
        [write_lines(tmp_path / "a.en", FERRY), write_lines(tmp_path / "a.de", FERRY.values())],
        write_lines(tmp_path / "bare.tsv", map("\t".join, FERRY.items())),
        write_lines(tmp_path / "turned.tsv", ["src\tref\tlp", *turned]),
        write_lines(tmp_path / "a.csv", ["de;en", *(f"{de};{en}" for en, de in FERRY.items())]),
        write_lines(tmp_path / "a.tmx", [f'<tmx><header srclang="de"/><body>{units}</body></tmx>']),
        write_lines(tmp_path / "a.po", (f'msgid "{s}"\nmsgstr "{t}"\n' for s, t in FERRY.items())),
    ):
        assert shown([QUERY], pool=pool, shots=1) == [[SOURCES[0]]]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([f"{de}\t{en}" for en, de in FERRY.items()], {}, "reads as de-en"),
        (["a,b,c", "1,2,3"], {}, "Head their columns"),
        (["src\tmt", "One\t"], {}, "no translated en-de pair"),
        (map("\t".join, JUNK.items()), {"examples": "quality"}, 'examples="random"'),
        (map("\t".join, FERRY.items()), {"examples": "DF"}, "no document ids"),
    ],
)
def test_an_unfit_pool_is_refused(tmp_path, lines, options, message):
    with pytest.raises(InputError, match=message):
        shown([QUERY], pool=write_lines(tmp_path / "pool.tsv", lines), **options)
