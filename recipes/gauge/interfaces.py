"""Good pairs from the user interfaces of open-source programs, as their volunteers translated them.

They bring short strings and placeholders, in many languages that nobody has rated.
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from mtgauge.training.damage import Good, Text
from recipes.datasets import catalogues
from recipes.gauge.examples import key

TRAINING = ("django==5.2.20", "wagtail==8.1.1", "django-allauth==65.23.4")
# Those that LaBSE knows, less Khmer and Marathi, which measure transfer.
LOCALES = """
af ar az be bg bn ca cs cy da de el es et eu fa fi fr ga gl he hi hr hu hy id is it ja ka kk kn ko
ky lt lv mk ml mn ms nb ne nl pa pl pt_BR ro ru sk sl sq sr sv sw ta te tg th tr ug uk ur uz vi
zh_Hans zh_Hant
""".split()  # noqa: SIM905


def wheel(package: str, folder: Path) -> Path:
    pattern = package.replace("-", "_").replace("==", "-") + "-*.whl"
    if not any(folder.glob(pattern)):
        download = ["download", "--no-deps", "--only-binary=:all:", "--dest", folder, package]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    return next(folder.glob(pattern))


def interface_goods(packages: tuple[str, ...], folder: Path) -> list[Good]:
    found = defaultdict(dict)
    for package in packages:
        for locale, messages in catalogues(wheel(package, folder)).items():
            found[locale] |= messages
    return [
        Good(Text(source.strip(), "en"), Text(translation.strip(), locale.split("_")[0]))
        for locale in LOCALES
        for source, translation in found[locale].items()
        if key(source) != key(translation) and len(source) < 200 and "\n" not in source.strip()
    ]
