"""What weak translation systems make of a text: Apertium's rules, and T5-small."""

import subprocess
from collections.abc import Sequence

from mtgauge.core.segments import chunked
from mtgauge.training.damage import Good

APERTIUM = {
    ("en", "es"): "eng-spa",
    ("es", "en"): "spa-eng",
    ("ca", "en"): "cat-eng",
    ("is", "en"): "isl-eng",
    ("mk", "en"): "mkd-eng",
    ("hr", "en"): "hbs-eng",
}
"""The modes of Debian's apertium-eng-spa, -eng-cat, -isl-eng, -mkd-eng and -hbs-eng."""
T5 = "google-t5/t5-small", "df1b051c49625cf57a3d0d8d3863ed4d13564fe4"
T5_LANGUAGES = {"de": "German", "fr": "French", "ro": "Romanian"}


def apertium(goods: Sequence[Good]) -> list[str]:
    mode = APERTIUM[goods[0].source.language, goods[0].translation.language]
    text = "\n\n".join(good.source.text for good in goods)
    output = subprocess.check_output(["apertium", "-u", mode], input=text, text=True)
    return [" ".join(one.split()) for one in output.split("\n\n")]


def t5(goods: Sequence[Good]) -> list[str]:
    import transformers

    name, revision = T5
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, revision=revision)
    task, outputs = f"translate English to {T5_LANGUAGES[goods[0].translation.language]}: ", []
    for chunk in chunked(goods, 50):
        inputs = tokenizer([task + g.source.text for g in chunk], padding=True, return_tensors="pt")
        ids = model.generate(**inputs, max_new_tokens=20, num_beams=1)
        outputs += tokenizer.batch_decode(ids, skip_special_tokens=True)
    return outputs
