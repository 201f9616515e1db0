"""Data frames in and out, reprs, slices and pickles."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import narwhals
import pandas as pd
import pytest

import mtgauge

TRANSLATIONS = ["the red door is open", "a dog ran home", "<b>$5</b> or $6"]
REFERENCES = ["the red door is shut", "a dog ran home", "five dollars or six"]
COLUMNS = {"src": ["Tür", "Hund", "Geld"], "mt": TRANSLATIONS, "ref": REFERENCES, "da": [60, 99, 5]}
CHRF = {"metrics": "chrf"}


class Echo:
    def translate(self, sources):
        return (mtgauge.Translation(f"{source.text}!") for source in sources)


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def framed(request):
    pytest.importorskip(request.param)
    return lambda columns: narwhals.from_dict(columns, backend=request.param).to_native()


def columns(frame):
    return narwhals.from_native(frame).to_dict(as_series=False)


def test_a_frame_goes_into_every_function_and_comes_back(framed):
    frame = framed(COLUMNS)
    scores = mtgauge.score(None, TRANSLATIONS, REFERENCES, **CHRF).scores
    for given in ((frame,), (mtgauge.read(frame),), (None, frame["mt"], frame["ref"])):
        back = mtgauge.score(*given, **CHRF).to_frame()
        assert type(back) is type(frame) and columns(back)["chrf"] == scores
    assert mtgauge.score(frame, "ref", "ref", **CHRF).mean == 100
    decided = columns(mtgauge.triage(frame, scores="da", threshold=70).to_frame())
    assert decided["decision"] == ["review", "accept", "review"] and decided["da"] == COLUMNS["da"]
    translated = columns(mtgauge.translate(frame, pair="de-en", engine=Echo()).to_frame())
    assert translated["translation"] == ["Tür!", "Hund!", "Geld!"] and translated["da"] == [
        60,
        99,
        5,
    ]
    agreement = columns(mtgauge.correlate(frame, human="da", **CHRF).to_frame("pyarrow"))
    assert agreement["spearman"] == pytest.approx([1]) and "spearman_ci_low" in agreement

    alone = framed({"human": [1, 2, 3, 4], "mine": [1, 3, 2, 4]})
    assert mtgauge.correlate(alone, human="human", scores=["mine"])["mine"]["n"] == 4
    assert mtgauge.triage(alone, scores="mine", threshold=3).decisions.count("accept") == 2

    long = framed(
        {k: v * 2 for k, v in COLUMNS.items()}
        | {"mt": TRANSLATIONS + REFERENCES, "system": [*"aaabbb"]}
    )
    wide = framed({"ref": REFERENCES, "a": TRANSLATIONS, "b": REFERENCES})
    for compared in (mtgauge.compare(long), mtgauge.compare(wide, systems=["a", "b"])):
        table = columns(compared.to_frame("pyarrow"))
        assert (
            table["chrf"] == [row["chrf"]["score"] for row in compared] and table["chrf"][1] == 100
        )
        assert table["chrf_ci_low"][0] == compared[0]["chrf"]["ci"][0]
    by_length = {"metric": lambda translation: len(translation)}
    assert columns(mtgauge.rerank(long, **by_length).to_frame())["system"] == [*"aab"]
    both = {"candidate_column": ["a", "b"]}
    assert mtgauge.rerank(wide, **by_length, **both).indices == [0, 0, 1]


def test_pandas_keeps_its_index_and_makes_flat_columns():
    frame = pd.DataFrame(COLUMNS | {"mt": [*TRANSLATIONS[:2], None]}, index=[30, 10, 20])
    results = mtgauge.score(frame, **CHRF)
    assert pd.DataFrame(results)["chrf"].tolist() == results.scores
    results.sort(key=lambda result: result.score)
    frame["chrf"] = pickle.loads(pickle.dumps(results[::-1])).to_frame()["chrf"]
    assert frame.loc[10, "chrf"] == 100 and frame.loc[20, "chrf"] == 0
    of_columns = mtgauge.score(None, frame["ref"], frame["ref"], **CHRF)
    assert of_columns.to_frame().index.tolist() == [30, 10, 20]
    assert {"chrf", "chrf_2"} < set(mtgauge.score(frame, **CHRF).to_frame())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((pd.DataFrame({"x": ["a"]}),), "needs a reference.*reference_column="),
        ((pd.DataFrame([["a", "b"]], columns=["mt", "mt"]),), "two columns of one name"),
        ((pd.DataFrame(COLUMNS), TRANSLATIONS), "name its columns"),
        ((pd.DataFrame(COLUMNS)[:0],), "no segments"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.score(*arguments, **CHRF)


def test_every_result_shows_briefly_and_survives_a_pickle(example):
    frame, examples = pd.DataFrame({k: v * 40 for k, v in COLUMNS.items()}), example.parent
    job = mtgauge.read(examples / "localisation/job.xlf")
    for result in (
        mtgauge.score(frame, **CHRF),
        mtgauge.triage(job, metric=lambda source: len(source), threshold=20),
        mtgauge.compare(frame, metrics=["bleu", lambda translation: len(translation)]),
        mtgauge.correlate(frame, human="da", **CHRF),
        mtgauge.calibrate(frame, human="da", bad_below=50, metric="chrf"),
        mtgauge.translate(frame, pair="de-en", engine=Echo()),
        mtgauge.rerank(frame, mbr=True),
        mtgauge.check(examples / "app"),
    ):
        copy = pickle.loads(pickle.dumps(result))
        assert copy == result and copy.to_frame().equals(result.to_frame())
        page = result._repr_html_()
        assert len(repr(result)) < 200 and 2 <= page.count("<tr>") <= 21 and "<b>" not in page
        if isinstance(result, list):
            assert type(result[:1]) is type(result) and len(result[:1].to_frame()) == 1


def test_a_slice_has_its_own_figures_and_can_be_written(example, tmp_path):
    results = mtgauge.score(mtgauge.read(example), **CHRF)
    part = pickle.loads(pickle.dumps(results))[2:4]
    assert part.scores == results.scores[2:4] and repr(part).startswith("<Results: 2 segments")
    mtgauge.write(part, tmp_path / "part.parquet")
    assert pd.read_parquet(tmp_path / "part.parquet")["chrf"].tolist() == part.scores
    with pytest.raises(mtgauge.InputError, match="one of the inputs"):
        mtgauge.write(part, example)


def test_a_comparison_keeps_its_texts():
    systems = {"first": TRANSLATIONS, "second": REFERENCES, "third": TRANSLATIONS[::-1]}
    compared = mtgauge.compare(None, systems, REFERENCES)
    copy = pickle.loads(pickle.dumps(compared))
    assert "second" in copy.text("html")
    for form in ("table", "markdown"):
        assert copy.text(form) == compared.text(form) and "second" in copy.text(form)
    sliced = compared[2:].text()
    assert "| first" in sliced and "| third" in sliced and "| second" not in sliced


def in_a_worker(evaluator):
    return id(evaluator), mtgauge.score(None, TRANSLATIONS, REFERENCES, metrics=evaluator)


def test_an_evaluator_goes_to_a_worker_and_is_made_there_once():
    evaluator = mtgauge.Evaluator("chrf", chrf_beta=1)
    _, expected = in_a_worker(evaluator)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        (first, results), (second, _) = pool.map(in_a_worker, [evaluator] * 2)
    assert first == second and results == expected and "beta:1" in results.signatures["chrf"]
    assert len(pickle.dumps(mtgauge.Evaluator("gauge"))) < 5000


def test_a_frames_columns_do_not_depend_on_what_was_found(framed):
    results = mtgauge.score(framed(COLUMNS), **CHRF)[1:2]
    assert columns(results.to_frame())["notes"] == [[]]
    assert repr(results).startswith("<Results: 1 segment,")


@pytest.mark.parametrize("name", ["ferry.tsv", "localisation/job.xlf"])
def test_what_is_read_is_a_frame_that_reads_the_same(example, name):
    segments = mtgauge.read(example.parent / name)
    frame = segments.to_frame("pandas")
    assert tuple(frame.columns) == segments.columns
    assert [s.translation for s in mtgauge.read(frame)] == [s.translation for s in segments]
    assert repr(segments).startswith(f"<Input: {len(segments)} segments of ")
