"""Signs, units, currencies, magnitudes and decimal marks."""

import random
from functools import partial
from time import process_time
from timeit import timeit

import pytest

from mtgauge.checks.numbers import numbers
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Segment

# A source, a right translation, a wrong one, and their pair.
CASES = [
    ("Store it at -20 °C.", "Bei −20 °C lagern.", "Bei 20 °C lagern.", "en-de"),
    ("It is -20 °C.", "Es sind minus 20 Grad.", "Es sind -20 °F.", "en-de"),
    ("It is 20 degrees below zero.", "Il fait -20 °C.", "Il fait -20 %.", "en-fr"),
    ("It is -5 °C.", "气温为零下5摄氏度。", "气温为5摄氏度。", "en-zh"),
    ("From 5 to -3 °C", "От 5 до -3 °C", "От 5 до 3 °C", "en-ru"),
    ("Pages 5 to 10", "Seiten 5 -10", "Seiten -5 bis 10", "en-de"),
    ("A balance of -$40", "Ein Saldo von -40 $", "Ein Saldo von 40 $", "en-de"),
    ("Give 5 mg twice a day.", "Täglich zweimal 5 Milligramm.", "Täglich zweimal 5 g.", "en-de"),
    ("Give 500 mg.", "Дайте 0,5 г.", "Дайте 500 мл.", "en-ru"),
    ("Give 5 mg 5 times.", "5 Mal 5 mg geben.", "5 Mal 5 g geben.", "en-de"),
    ("Wait 90 minutes.", "1,5 Stunden warten.", "90 Sekunden warten.", "en-de"),
    ("Wait 48 hours.", "Espere dos días.", "Espere 48 días.", "en-es"),
    ("It is 200 miles.", "320キロです。", "200キロメートルです。", "en-ja"),
    ("It is 5 km.", "有5千米。", "有5米。", "en-zh"),
    ("It has 50 m².", "Tiene 50 metros cuadrados.", "Tiene 50 km².", "en-es"),
    ("It needs 16 GB.", "Il faut 16 Go.", "Il faut 16 Mo.", "en-fr"),
    ("The ticket costs $18.", "Die Karte kostet 18 $.", "Die Karte kostet 18 €.", "en-de"),
    ("It costs £18.", "Es kostet 18 Pfund.", "Es kostet 18 Dollar.", "en-de"),
    ("It costs 18 dollars.", "Это стоит 18 долларов.", "Это стоит 18 рублей.", "en-ru"),
    ("It costs $18.", "18ドルです。", "18円です。", "en-ja"),
    ("It costs $18.", "售价18美元。", "售价18元。", "en-zh"),
    ("It costs USD 18.", "Cuesta 18 dólares.", "Cuesta 18 CAD.", "en-es"),
    ("It lost $5 million.", "Es verlor 5 Mio. $.", "Es verlor 5 Milliarden $.", "en-de"),
    ("It lost 5 billion.", "Es verlor 5 Milliarden.", "Es verlor 5 Billionen.", "en-de"),
    ("It lost 5 million.", "Es verlor fünf Millionen.", "Es verlor fünf Milliarden.", "en-de"),
    ("It lost five million.", "Es verlor fünf Millionen.", "Es verlor fünf Milliarden.", "en-de"),
    ("It lost £2.8bn.", "Perdió 2800 millones de libras.", "Perdió 2,8 billones.", "en-es"),
    ("It lost 5 billion.", "Perdió 5 mil millones.", "Perdió 5 millones.", "en-es"),
    ("5 to 10 million", "500万至1000万", "5万至10万", "en-zh"),
    ("3億円", "300 million yen", "3 billion yen", "ja-en"),
    ("15 लाख लोग", "1.5 million people", "15 million people", "hi-en"),
    ("250,000 people", "2 लाख 50 हज़ार लोग", "25 लाख लोग", "en-hi"),
    ("Die Dosis ist 1,250 mg.", "The dose is 1.250 mg.", "The dose is 1,250 mg.", "de-en"),
    ("Es kamen 1.250 Gäste.", "1,250 guests came.", "1.250 guests came.", "de-en"),
    ("It weighs 1,500 kg.", "Il pèse 1 500 kg.", "Il pèse 1,500 kg.", "en-fr"),
    ("Give 10 IU.", "10 IE geben.", "10 ml geben.", "en-de"),
    ("Up to 100 Mbps", "До 100 Мбит/с", "До 100 Гбит/с", "en-ru"),
    ("Use 5 mV.", "5 mV anlegen.", "5 kV anlegen.", "en-de"),
    ("It has 5000 mAh.", "Ёмкость 5000 мА·ч.", "Ёмкость 5000 Ah.", "en-ru"),
    ("Give 5 mg/kg.", "5 mg pro Kilo geben.", "5 mg/g geben.", "en-de"),
    ("Add 2 tsp.", "2 TL zugeben.", "2 EL zugeben.", "en-de"),
    ("Take 5 mg.", "Die Dosis in Milligramm ist 5.", "Nehmen Sie 5.", "en-de"),
    ("Wait 2 hours.", "Warten Sie zwei Stunden.", "Warten Sie zwei Tage.", "en-de"),
    ("Wait 90 minutes.", "1 Stunde 30 Minuten warten.", "1 Stunde 40 Minuten warten.", "en-de"),
    ("It costs 50 cents.", "Es kostet 0,50 $.", "Es kostet 50 Euro.", "en-de"),
    ("It costs $45.", "Fiyatı 45 dolar.", "Fiyatı 45 TL.", "en-tr"),
    ("It costs €500.", "Cuesta 500 euros.", "Cuesta 500 dolares.", "en-es"),
    ("Use .5 mg.", "0,5 mg nehmen.", "5 mg nehmen.", "en-de"),
    ("Add ½ cup.", "Eine halbe Tasse zugeben.", "¼ Tasse zugeben.", "en-de"),
    ("Add 1 1/2 cups.", "1,5 Tassen zugeben.", "2,5 Tassen zugeben.", "en-de"),
    ("Up to 10⁶ cells", "Bis zu 10^6 Zellen", "Bis zu 10⁹ Zellen", "en-de"),
    ("Values ≥ 10", "Werte ab 10", "Werte ≤ 10", "en-de"),
    ("20% off", "-20 %", "-20 €", "en-fr"),
    ("• 5 apples", "-5 Äpfel", "-6 Äpfel", "en-de"),
    ("Get 20% off.", "享受8折优惠。", "享受7折优惠。", "en-zh"),
    ("About 30% agree.", "約3割が賛成です。", "約4割が賛成です。", "en-ja"),
    ("Founded in 2020.", "ก่อตั้งในปี 2563", "ก่อตั้งในปี 2564", "en-th"),
    ("Come at 5.30pm.", "午後5時半に来て。", "午後5時に来て。", "en-ja"),
    ("人口为两千万。", "It has 20 million people.", "It has 2 million people.", "zh-en"),
    ("五億円です。", "It is five hundred million yen.", "It is five billion yen.", "ja-en"),
    ("It is 1.2 billion.", "是十二亿。", "是一点二亿。", "en-zh"),
    ("It is 60 billion.", "Son 60.000 millones.", "Son 60 millones.", "en-es"),
    ("Son 60.000 millones.", "It is 60 billion.", "It is 60 million.", "es-en"),
    ("He is 5'11 tall.", "Er ist 5'11 groß.", "Er ist 5'10 groß.", "en-de"),
    ("Это было в 2018 г.", "It was in 2018.", "It was in 2019.", "ru-en"),
    ("Version 2.100", "Version 2.100", "Version 2.101", "en-de"),
    ("Enter a hexadecimal value", "16進数を入力", "8進数を入力", "en-ja"),
    ("Take 1 tablet daily.", "Täglich eine Tablette.", "Täglich Tabletten nehmen.", "en-de"),
    (
        "Take 2 tablets every 8 hours.",
        "Nehmen Sie alle 8 Stunden 2 Tabletten ein.",
        "Nehmen Sie alle 2 Stunden 8 Tabletten ein.",
        "en-de",
    ),
    (
        "The company lost 5 million dollars last year.",
        "Das Unternehmen verlor im letzten Jahr 5 Millionen Dollar.",
        "Das Unternehmen verlor im letzten Jahr 5 Milliarden Dollar.",
        None,
    ),
]


def check(source, translation, pair):
    flag = numbers(Segment(source, translation, pair=pair and parse_pair(pair)))
    return flag and flag.detail


@pytest.mark.parametrize(("source", "right", "wrong", "pair"), CASES)
def test_only_the_changed_fact_is_flagged(source, right, wrong, pair):
    assert check(source, right, pair) is None
    assert check(source, wrong, pair)


@pytest.mark.parametrize(
    ("source", "translation", "detail"),
    [
        ("At -20 °C", "Bei 20 °C", "has 20 °C where the source has -20 °C"),
        ("For $18", "Für 18 €", "has 18 € where the source has $18"),
        ("5 million", "5 Milliarden", "has 5 Milliarden where the source has 5 million"),
        (
            "1,250 mg",
            "1,250 mg",
            "keeps 1,250, which has a thousands separator in the source's language but a decimal "
            "mark in its own",
        ),
    ],
)
def test_the_flag_names_the_change(source, translation, detail):
    assert check(source, translation, "en-de") == f"The translation {detail}."


@pytest.mark.parametrize(("unit", "other"), [(";", None), (" mg", " g")])
def test_time_grows_with_the_length(unit, other):
    def seconds(count):
        values = [number * 7 + 100 for number in range(count)]
        source = " ".join(f"{value}{unit}" for value in values)
        translation = " ".join(f"{value}{other}" for value in values) if other else "Die Werte."
        assert check(source, translation, "en-de")
        # timeit pauses the garbage collector, whose cost depends on what other tests have loaded.
        return timeit(partial(check, source, translation, "en-de"), timer=process_time, number=1)

    assert seconds(4000) < 24 * seconds(500)


def test_no_text_makes_the_check_raise():
    pieces = "0 1 2 5 10 000 250 2018 ٣ ３ . , ' ’ / : - − < ≥ % $ € ½ ⁶ ⁻ ( ) mg kg ft h min г"
    pieces += " million Mio. five zwei lakh 万 億 千 三 十 两 点 折 割 時半 cents off"
    choices, chance = [*pieces.split(), *" " * 15], random.Random(0)
    for _ in range(2000):
        source = chance.choices(choices, k=chance.randint(1, 10))
        changed = [chance.choice(choices) if chance.random() < 0.2 else one for one in source]
        pair = chance.choice(["en-de", "zh-en", "en-ru", None])
        detail = check("".join(source), "".join(changed), pair)
        assert detail is None or detail.startswith("The translation ")
