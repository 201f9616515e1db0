import pytest

from mtgauge.errors import InputError
from mtgauge.languages import language_of, parse_pair


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *(
            (spelling, ("en", "de"))
            for spelling in ("en-de", "EN_DE", "ende", "eng-deu", "en → de")
        ),
        ("en-US:pt-BR", ("en-US", "pt-BR")),
        ("en-pt-BR", ("en", "pt-BR")),
        ("pt-BR-en", ("pt-BR", "en")),
        ("zh-CN_en", ("zh-CN", "en")),
        ("eng_Latn-zho_Hans", ("en", "zh-Hans")),
    ],
)
def test_a_pair_is_read_however_it_is_spelled(written, expected):
    assert parse_pair(written) == expected
    assert parse_pair(str(parse_pair(written))) == expected


@pytest.mark.parametrize("written", ["en", "", "english-german", "en-de-fr", "xx-yy", "-" * 999])
def test_anything_else_is_refused(written):
    with pytest.raises(InputError, match="en-de"):
        parse_pair(written)


def test_a_tag_has_one_language():
    assert {language_of(tag) for tag in ("zh", "zh-TW", "zho_Hans", "cmn", "ZH")} == {"zh"}


@pytest.mark.parametrize("locale", ["pt-BR", "fr-CA", "de_CH", "zh-TW", "de-DE"])
def test_one_locale_is_no_pair(locale):
    with pytest.raises(InputError, match="en-US:pt-BR"):
        parse_pair(locale)
