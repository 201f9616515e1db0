import pytest

from mtgauge.core.errors import InputError
from mtgauge.core.languages import agree, best_tags, closest_tag, language_of, parse_pair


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
        ("en-ca@valencia", ("en", "ca-valencia")),
        ("sr_RS.UTF-8@latin:de_DE@euro", ("sr-Latn-RS", "de-DE")),
        ("sr@latin-en", ("sr-Latn", "en")),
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


@pytest.mark.parametrize(
    "tags", ["en en-GB", "zh zho_Hans", "zh-TW zh-Hant", "sr@latin sr-Latn", "no nb", "ko kor_Hang"]
)
def test_two_spellings_of_a_language_agree(tags):
    one, other = tags.split()
    assert agree(one, other) and agree(other, one)


@pytest.mark.parametrize(
    "tags", ["zh-TW zh-CN", "zh zh-TW", "sr sr@latin", "pt-BR pt-PT", "no nn", "ms id", "ar ary"]
)
def test_two_scripts_regions_or_standards_do_not(tags):
    one, other = tags.split()
    assert not agree(one, other) and not agree(other, one)


def test_a_user_may_pick_any_script_with_a_bare_tag():
    assert best_tags("zh", ["en", "zh-TW"]) == []
    assert best_tags("zh", ["en", "zh-TW"], any_script=True) == ["zh-TW"]
    assert best_tags("zh", ["zh-CN", "zh-TW"], any_script=True) == ["zh-CN"]


MODEL = (
    "kor_Hang pbt_Arab quy_Latn fuv_Latn sat_Beng srp_Cyrl pob por ary_Arab arb_Arab yue_Hant "
    "zho_Hant zho_Hans nno_Latn nob_Latn ind_Latn"
)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        *{"ko": "kor_Hang", "ps": "pbt_Arab", "qu": "quy_Latn", "ff": "fuv_Latn"}.items(),
        *{"sat": "sat_Beng", "sr": "srp_Cyrl", "sr-Latn": None, "ms": None, "de": None}.items(),
        *{"pt-BR": "pob", "pt": "por", "pt-PT": "por", "ar-EG": "arb_Arab"}.items(),
        *{"zh": "zho_Hans", "zh-HK": "zho_Hant", "no": "nob_Latn"}.items(),
    ],
)
def test_a_model_s_own_tag_is_found(wanted, expected):
    assert closest_tag(wanted, MODEL.split()) == expected
