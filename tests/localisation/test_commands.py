"""Localisation files through the commands."""

import json

import pytest

import mtgauge
from mtgauge import InputError
from tests.localisation.documents import po, rows, scored, unit1, xliff1

PAIRS = {
    "The ferry leaves at 7 every morning.": "Die Fähre legt jeden Morgen um 7 Uhr ab.",
    "A ticket costs 25 euros.": "Eine Fahrkarte kostet 52 Euro.",
}


@pytest.fixture
def job(save):
    units = "\n".join(unit1(*pair) for pair in PAIRS.items())
    return save("job.xlf", xliff1(units + unit1("ACME", None, 'translate="no"')))


def test_score_writes_the_file_back(cli, job):
    assert cli("score", job, "-o", job).status == 0
    assert job.read_text().count('<note from="mtgauge">gauge: ') == 2
    assert "number: The translation has 52 where the source has 25." in job.read_text()


def test_triage_sets_the_states(cli, job, tmp_path):
    assert cli("triage", job, "--threshold", "0", "-o", tmp_path / "out.xlf").status == 0
    first, second, locked = (tmp_path / "out.xlf").read_text().split("<trans-unit")[1:]
    assert 'state="signed-off"' in first and 'state="needs-review-translation"' in second
    assert "mtgauge" not in locked


def test_compare_takes_one_file_a_system(cli, job, save):
    other = save("other.xlf", job.read_text().replace("52", "25"))
    reference = save("ref.de", "\n".join(PAIRS.values()).replace("52", "25"))
    ran = cli("compare", "-t", job, other, "-r", reference, "-m", "chrf", "--format", "json")
    first, second = (system["chrf"]["score"] for system in json.loads(ran.out))
    assert first < second == 100


@pytest.mark.parametrize("name", ["out.tmx", "out.po"])
def test_no_format_is_turned_into_another(cli, job, tmp_path, name):
    ran = cli("score", job, "-o", tmp_path / name)
    assert ran.status == 2 and "as XLIFF again" in ran.err
    assert not (tmp_path / name).exists()


def test_the_content_tells_the_format(save, job):
    assert rows(save("strings.xml", job.read_text())) == rows(job)
    assert rows(save("strings", "# A\n" + po('msgid "a"\nmsgstr "b"'))) == [("a", "b", None)]


def test_references_and_systems_must_line_up(job, save):
    with pytest.raises(InputError, match=r"1 lines but .* 3 segments, 2 of them translated"):
        mtgauge.read(job, reference=save("ref.de", "a\n"))
    with pytest.raises(InputError, match="differ in their sources"):
        mtgauge.read(translation=[job, save("b.xlf", job.read_text().replace("25", "26"))])
    assert [s.references for s in mtgauge.read(job, reference=job)][1] == (rows(job)[1][1],)


def test_results_of_another_file_are_refused(job, tmp_path):
    results = scored(job)
    job.write_text(job.read_text().replace("52", "25"))
    with pytest.raises(InputError, match="changed during the run"):
        mtgauge.write(results, tmp_path / "out.xlf")
    assert not (tmp_path / "out.xlf").exists()


def test_python_writes_tables_too(job, tmp_path):
    mtgauge.write(scored(job), tmp_path / "out.tsv")
    assert [s.fields["flags"] for s in mtgauge.read(tmp_path / "out.tsv")] == ["", "number", ""]
