import pytest

from benchmarks.checks import NTREX, flagged
from mtgauge.formats.lists import as_input
from recipes.datasets import ntrex


@pytest.mark.parametrize("language", NTREX)
def test_human_translations_are_seldom_flagged(shared, language):
    english, other = ntrex(shared / "data", "eng"), ntrex(shared / "data", language)
    share, counts = flagged(as_input(english, other, pair=f"en:{language}"))
    assert share <= 0.02, counts


def test_translators_credits_are_no_translation():
    credits = as_input(["translator-credits"], ["Ann Roe <ann@example.org>, 2022"], pair="en-de")
    assert flagged(credits)[0] == 0
