"""The checks of placeholders, on the message catalogues that programs ship.

    python -m benchmarks.placeholders msgfmt FOLDER...   # agreement with msgfmt, after damage
    python -m benchmarks.placeholders shipped FOLDER...  # flags on catalogues as they are

Each folder is searched for .mo files, and for JOSM's .lang files, whose messages are Java's.
Unpacked Debian packages (`dpkg-deb -x`) will do. `--show` prints the entries that went wrong.
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from babel.messages.mofile import read_mo

import mtgauge
from mtgauge.checks.rules import checks_for, run_checks
from mtgauge.formats.bilingual.po import quoted

OURS = checks_for("placeholder", "tag", "url", "plural", "max-length")
# Compiled catalogues have lost their flags, so an entry's format is told from its source.
FORMATS = {
    "python": r"%\(\w+\)[-\d.]*[sdrf]",
    "qt": r"%[1-9](?![\d$.a-z])",
    "c": r"%[-\d.*$]*[hlz]*[sdufxc]",
    "python-brace": r"\{[a-z_]+\}",
}
FIELD = re.compile(r"%(?:\(\w+\)|\d\$)?[-\d.*]*[hlz]*[sdufxcri]|%\d|\{[^{}]*\}")


class Entry(NamedTuple):
    language: str
    rule: str
    sources: tuple[str, ...]
    translations: tuple[str, ...]
    context: str = ""
    format: str = ""


def compiled(path):
    try:
        with path.open("rb") as file:
            catalogue = read_mo(file)
        rule = re.search(rb"Plural-Forms: ([^\n\0]*)", path.read_bytes())
    except (ValueError, LookupError, OSError):
        return  # Babel refuses some headers.
    for message in catalogue:
        sides = [(s,) if isinstance(s, str) else tuple(s) for s in (message.id, message.string)]
        if message.id and all(sides[1]):
            plurals = rule[1].decode() if rule else ""
            yield Entry(path.parts[-3], plurals, *sides, message.context or "")


def josm(path):
    """Each message is its length in two bytes and its text, in the order of en.lang."""

    def messages(data):
        at = 0
        while (size := int.from_bytes(data[at : at + 2], "big")) != 0xFFFF:
            size = 0 if size == 0xFFFE else size
            yield re.sub(r"^_:.*\n", "", data[at + 2 : at + 2 + size].decode())
            at += 2 + size

    both = (messages(file.read_bytes()) for file in (path.with_name("en.lang"), path))
    for source, translation in zip(*both, strict=True):
        if translation:
            yield Entry(path.stem, "", (source,), (translation,), "", "java")


def sample(folders, chance, files, each):
    """Up to `each` entries of each of `files` catalogues a folder. Lists of names are left out."""
    for folder in folders:
        paths = sorted(p for p in Path(folder).rglob("*") if p.suffix in (".mo", ".lang"))
        paths = [p for p in paths if not p.name.startswith(("iso_", "en."))]
        for path in chance.sample(paths, min(files, len(paths))):
            entries = list(compiled(path) if path.suffix == ".mo" else josm(path))
            yield from chance.sample(entries, min(each, len(entries)))


def damaged(text, chance):
    """One slip of a translator or an engine. Some leave the message valid."""
    if not (found := list(FIELD.finditer(text))):
        return text
    one, other = chance.choice(found), chance.choice(found)
    field, at = one[0], chance.randrange(len(one[0]))
    if chance.random() < 0.12 and one.start() < other.start():
        between = text[one.end() : other.start()]
        return text[: one.start()] + other[0] + between + field + text[other.end() :]
    new = chance.choice(
        [
            "",
            f"{field} {field}",
            field[:at] + field[at + 1 :],
            f"{field[: at + 1]} {field[at + 1 :]}",
            field[:at] + chance.choice("sdfxu0123nS") + field[at + 1 :],
            field.upper(),
            field.replace("%", "％").replace("{", "｛"),
            field.replace("%", f"%{chance.randint(1, 2)}$"),
            f"{field} %",
            f"l'{field}",
            f"${field}",
            f"{field} {chance.choice(['%s', '%d', '%3', '{2}', '{name}', '%(name)s'])}",
        ]
    )
    return text[: one.start()] + new + text[one.end() :]


def catalogues(entries, folder):
    """Yields PO files, each with its entries by the numbers of their lines."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.language, entry.rule].append(entry)
    for (language, rule), group in groups.items():
        header = f"Language: {language}\nContent-Type: text/plain; charset=UTF-8\n"
        header += f"Plural-Forms: {rule}\n" if rule else ""
        lines, places = ['msgid ""', *quoted("msgstr", header, "\n").split("\n")], {}
        for number, entry in enumerate(group):
            strings = {"msgctxt": str(number) if entry.format else entry.context}
            strings |= zip(("msgid", "msgid_plural"), entry.sources, strict=False)
            for form, text in enumerate(entry.translations):
                strings[f"msgstr[{form}]" if entry.sources[1:] else "msgstr"] = text
            start = len(lines)
            lines += ["", f"#, {entry.format}-format" if entry.format else ""]
            for keyword, text in strings.items():
                lines += quoted(keyword, text, "\n").split("\n")
            places |= dict.fromkeys(range(start + 1, len(lines) + 1), (number, entry))
        path = Path(folder, "sample.po")
        path.write_text("\n".join(lines) + "\n")
        yield path, places


def flagged(path, places):
    """Each scored segment's entry and flags."""
    for segment in mtgauge.read(path):
        if not segment.skipped:
            yield places[int(segment.place.rpartition(" ")[2])], run_checks(OURS, segment)


def raises(entry):
    """Whether `str.format` fails on a translation, given the arguments of its source."""
    values = dict.fromkeys(re.findall(r"\{(\w+)", "".join(entry.sources)), 1)
    try:
        for text in entry.translations:
            text.format(**values)
    except (ValueError, LookupError, AttributeError):
        return True
    return False


def against_msgfmt(entries, chance, folder, show):
    by_format = defaultdict(list)
    for entry in entries:
        found = (name for name, field in FORMATS.items() if re.search(field, entry.sources[-1]))
        name = (
            (entry.format if "{" in entry.sources[0] else "") if entry.format else next(found, "")
        )
        if name == "qt" and entry.sources[1:]:
            name = "kde"  # Qt's own plurals have %n.
        if name and (entry.rule or not entry.sources[1:]):
            texts = list(entry.translations)
            if chance.random() < 0.5:
                form = chance.randrange(len(texts))
                texts[form] = damaged(texts[form], chance) or "-"
            by_format[name].append(entry._replace(translations=tuple(texts), format=name))
    for name, own in sorted(by_format.items()):
        tally, crashes = Counter(), 0
        for path, places in catalogues(chance.sample(own, min(len(own), 4000)), folder):
            # Only with --check-header does msgfmt know which plural forms may drop their count.
            command = ["msgfmt", "--check-format", "--check-header", "-o", "-", path]
            said = subprocess.run(command, capture_output=True, check=False).stderr
            said = said.decode(errors="replace")
            if "plural form" in said or "plural expression" in said:
                continue  # It does not use the rule of a catalogue that contradicts it.
            faults = re.findall(r"\.po:(\d+): .*(?:format spec|format string)", said)
            theirs = {places[int(line)] for line in faults}
            ours = {
                entry
                for entry, flags in flagged(path, places)
                if any(flag.name == "placeholder" for flag in flags)
            }
            for entry in set(places.values()):
                tally[entry in theirs, entry in ours] += 1
                if name == "python-brace" and entry in ours - theirs:
                    crashes += raises(entry[1])
                if show and (entry in theirs) != (entry in ours):
                    print("  msgfmt" if entry in theirs else "  ours", entry[1][2:4])
        agreed = (tally[True, True] + tally[False, False]) / tally.total()
        print(
            f"{name}: {agreed:.2%} of {tally.total():,} entries. Both flag {tally[True, True]:,}, "
            f"only msgfmt {tally[True, False]}, only we {tally[False, True]}."
            + (f" Python raises an error on {crashes} of ours." if crashes else "")
        )


def shipped(entries, chance, folder, show):
    """No entry has a format flag here, so the syntax is told from each source."""
    entries = [entry._replace(format="") for entry in entries]
    names, strings, hit = Counter(), 0, 0
    for path, places in catalogues(chance.sample(entries, min(len(entries), 50_000)), folder):
        for (_, entry), flags in flagged(path, places):
            strings, hit = strings + 1, hit + bool(flags)
            names.update(flag.name for flag in flags)
            if show and flags:
                print(" ", flags[0].detail, entry.language, *(str(s)[:160] for s in entry[2:4]))
    print(f"{hit} of {strings:,} strings are flagged: {hit / strings:.3%}.", dict(names))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["msgfmt", "shipped"])
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--files", type=int, default=40, help="catalogues a folder")
    parser.add_argument("--show", action="store_true")
    options, chance = parser.parse_args(), random.Random(0)
    measure, each = (against_msgfmt, 5000) if options.measure == "msgfmt" else (shipped, 500)
    entries = list(sample(options.folders, chance, options.files, each))
    with tempfile.TemporaryDirectory() as folder:
        measure(entries, chance, folder, options.show)


if __name__ == "__main__":
    main()
