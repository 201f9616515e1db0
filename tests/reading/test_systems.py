import pytest

import mtgauge
from mtgauge.formats.corpora import read_corpora


def systems(tmp_path, text, **options):
    (tmp_path / "in.csv").write_text(text)
    found = read_corpora([tmp_path / "in.csv"], **options)
    return found[0].systems


def test_a_model_column_names_the_systems_unless_a_system_column_does(tmp_path):
    assert systems(tmp_path, "Model,mt,ref\na,1,r\nb,2,r\n") == {"a": ["1"], "b": ["2"]}
    assert list(systems(tmp_path, "model,system,mt,ref\nm,a,1,r\nm,b,2,r\n")) == ["a", "b"]


def test_a_row_of_totals_is_no_segment(tmp_path):
    assert systems(tmp_path, "id,system,mt,ref,n\n1,a,x,r,5\nTotal,,,,5\n") == {"a": ["x"]}


def test_a_short_row_is_no_empty_translation(tmp_path):
    with pytest.raises(mtgauge.InputError, match="line 3 has no 'b'"):
        systems(tmp_path, "ref,a,b\nr,1,2\nr,1\n", systems=["a", "b"])


def test_a_region_joins_its_language_but_another_script_is_another_pair(tmp_path):
    pairs = "en-zh", "en-GB:zh-CN", "en:zh-TW"
    rows = "".join(f"{pair},a,{n},r{n}\n" for n, pair in enumerate(pairs))
    (tmp_path / "in.csv").write_text(f"lp,system,mt,ref\n{rows}")
    corpora = read_corpora([tmp_path / "in.csv"])
    assert [(str(one.pair), len(one)) for one in corpora] == [("en-zh", 2), ("en:zh-TW", 1)]
