"""The Python functions, called as a newcomer calls them."""

import json

import numpy as np
import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.core.languages import parse_pair

TEXTS = ["the ferry is late today", "we walk along the river", "bring the bill on Monday"]
OTHERS = ["the ferry is early today", "we run along the river", "take the bill on Friday"]


@pytest.fixture
def frame():
    pandas = pytest.importorskip("pandas")
    columns = {"old": OTHERS, "new": TEXTS, "ref": TEXTS, "ref2": [OTHERS[0], None, None]}
    columns |= {"lp": ["de-en", None, "de-en"], "rating": pandas.array([1, None, 3], "Int64")}
    return pandas.DataFrame(columns, index=[9, 4, 7])


def test_a_data_frame_is_never_read_as_its_columns_names(frame):
    with pytest.raises(InputError, match="one of its columns"):
        mtgauge.score(None, frame[["old", "new", "ref"]], frame.ref, metrics="chrf")
    found = mtgauge.compare(None, frame[["old", "new"]], frame[["ref", "ref2"]], metrics="ter")
    listed = [[TEXTS[0], OTHERS[0]], [TEXTS[1]], [TEXTS[2]]]
    assert found == mtgauge.compare(None, {"old": OTHERS, "new": TEXTS}, listed, metrics="ter")


def test_missing_values_in_columns(frame):
    results = mtgauge.score(None, frame.old, frame.ref, metrics="chrf", pair=frame.lp)
    assert [result.segment.pair for result in results] == [("de", "en"), None, ("de", "en")]
    with pytest.raises(InputError, match="needs 3 segments"):
        mtgauge.correlate(human=frame.rating, scores=frame[["rating"]])


@pytest.mark.parametrize("missing", [None, np.nan])
def test_segments_with_no_document_id_are_not_one_document(missing):
    how = {"translations": OTHERS, "references": TEXTS}
    alone = mtgauge.score(**how, metrics="doc-chrf", documents=[missing] * 3)
    assert alone.scores == mtgauge.score(**how, metrics="chrf").scores


@pytest.mark.parametrize("pair", [("de", "en"), ["de", "en"], parse_pair("de-en")])
@pytest.mark.parametrize("count", [2, 3])
def test_a_pair_may_be_two_tags(pair, count):
    results = mtgauge.score(None, OTHERS[:count], TEXTS[:count], metrics="chrf", pair=pair)
    assert {result.segment.pair for result in results} == {("de", "en")}


def test_a_wrong_keyword_is_named_with_the_nearest():
    for function in (mtgauge.score, mtgauge.compare):
        with pytest.raises(InputError, match=r"no option 'metric'. Did you mean 'metrics'"):
            function(None, OTHERS, TEXTS, metric="chrf")
    with pytest.raises(InputError, match="Did you mean 'resamples'"):
        mtgauge.correlate(human=[1, 2, 3], scores=[1, 3, 2], n_resamples=100)


def test_a_path_in_place_of_a_list_points_to_read(example):
    with pytest.raises(InputError, match=r"mtgauge\.read"):
        mtgauge.score(example, metrics="chrf")


def test_a_file_after_the_metrics_is_named(cli, example):
    assert "before -m" in cli("score", "-m", "chrf", example).err


def test_arrays_of_references_are_written_as_lists(tmp_path):
    results = mtgauge.score(None, OTHERS, np.array([TEXTS, OTHERS]).T, metrics="chrf")
    mtgauge.write(results, tmp_path / "out.jsonl")
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert first["reference"] == [TEXTS[0], OTHERS[0]]


def test_compare_reads_a_path_with_the_readers_options(tmp_path):
    rows = ["model,out,ref", "a,café noir,café noir", "b,thé,café noir"]
    (tmp_path / "t.csv").write_text("\n".join(rows), "cp1252")
    how = {"encoding": "cp1252", "translation_column": "out", "system_column": "model"}
    first, second = mtgauge.compare(tmp_path / "t.csv", metrics="chrf", **how)
    assert (first["chrf"]["score"], second["system"]) == (100, "b")
