"""False alarms on shipped strings, and faults planted in them, for `mtgauge check` and pofilter.

    python -m benchmarks.everyday shipped FOLDER --pofilter PROGRAM [--show]
    python -m benchmarks.everyday planted FOLDER --pofilter PROGRAM [--show]

FOLDER holds PROJECT/LANGUAGE.po, as `benchmarks.catalogues` makes it. pofilter is part of
translate-toolkit, which belongs in a virtual environment of its own. It is told each file's
language and its sign for access keys. `--show` prints each error, or each missed fault.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import mtgauge
from mtgauge.formats.bilingual.po import quoted
from mtgauge.formats.read import ReadOptions, stream_messages
from mtgauge.formats.text import InputFile

PEERS_KINDS = set(
    """accelerators brackets doublequoting doublespacing doublewords endpunc endwhitespace long
    nplurals numbers options printf pythonbraceformat short startwhitespace unchanged urls emails
    variables xmltags""".split()  # noqa: SIM905
)
"""Those of pofilter's checks for which we have one of the same kind."""
KEY = re.compile(r"[_&](?=[^\W\d_])")
END = re.compile(r"(?:\.\.\.|[.?:…。？：।؟])$")
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: {}\\n"\n'


def strings(path):
    options = ReadOptions(pair=f"en:{path.stem}")
    return [one for one in stream_messages(InputFile(path), None, options) if not one.skipped]


def pofilter(program, paths):
    """Yield the text of each entry that pofilter flags, with the names of the failed checks."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(paths):
            signs = Counter(KEY.findall(" ".join(re.findall('msgid ".*', path.read_text("utf-8")))))
            folder = Path(scratch, f"{path.stem} --{'wx' if signs['&'] > signs['_'] else 'gnome'}")
            folder.mkdir(exist_ok=True)
            shutil.copy(path, folder / f"{number}.po")
        for folder in sorted(Path(scratch).iterdir()):
            language, style = folder.name.split()
            command = [program, "--progress=none", f"--language={language}", style, folder]
            subprocess.run([*command, folder.with_suffix(".out")], check=True, capture_output=True)
        for output in Path(scratch).glob("*.out/*.po"):
            for entry in output.read_text("utf-8").split("\n\n"):
                if names := set(re.findall(r"# \(pofilter\) (\w+)", entry)):
                    yield entry, names


def shipped(folder, program, show):
    paths = sorted(folder.glob("*/*.po"))
    segments = [one for path in paths for one in strings(path)]
    findings, total = mtgauge.check(paths), len(segments)
    projects, languages = {path.parent for path in paths}, {path.stem for path in paths}
    print(f"{total:,} strings of {len(projects)} projects in {len(languages)} languages")
    for severities in (["error"], ["warning"], ["error", "warning"]):
        chosen = [one for one in findings if one.severity in severities]
        count = len({(one.file, one.line, one.key) for one in chosen})
        by = Counter(one.check for one in chosen).most_common() if len(severities) == 1 else ""
        print(f"{' or '.join(severities)}: {count:,} ({count / total:.3%})", by)
    if program:
        flagged = [names for _, names in pofilter(program, paths)]
        alike = sum(bool(names & PEERS_KINDS) for names in flagged)
        print(
            f"pofilter: {len(flagged):,} ({len(flagged) / total:.2%}); by checks like ours,",
            end=" ",
        )
        print(f"{alike:,} ({alike / total:.2%})")
    texts = {(Path(s.file).resolve(), s.line, s.key): s for s in segments} if show else {}
    for one in findings.errors if show else ():
        segment = texts.get((Path(one.file).resolve(), one.line, one.key))
        sides = map(repr, (segment.source, segment.translation) if segment else ("", ""))
        print(one.check, one.file, *sides, one.message, sep="\t")


# Each of these takes a real source and translation. It returns a source, a right translation and a
# faulty one, or None if the string has no room for the fault.


def access_key(source, text, draw):
    is_label = re.fullmatch(r"[_&]?[A-Z][^%;]*", source) and len(source.split()) <= 5
    if not is_label or not len(KEY.findall(source)) == len(KEY.findall(text)) == 1:
        return None
    lost = KEY.sub("", re.sub(r"[(（][_&]\w[)）]", "", text))
    doubled = re.sub(r"(?<![_&])(?=[^\W\d_]\W*$)", KEY.search(text)[0], text, count=1)
    return source, text, draw.choice([lost, doubled])


def end_space(source, text, draw):
    faults = [text.strip()] if text != text.strip(" ") and source != source.strip() else []
    return source, text, draw.choice(faults or [f" {text}", f"{text} "])


def doubled_space(source, text, draw):
    if gaps := list(re.finditer(r"(?<=\S) (?=\S)", text)):
        at = draw.choice(gaps).start()
        return source, text, f"{text[:at]} {text[at:]}"
    return None


def end_punctuation(source, text, draw):
    if END.search(source) and END.search(text):
        return source, text, END.sub(draw.choice(["", "." if source[-1] == "?" else "?"]), text)
    return None


def without_one(marks):
    def plant(source, text, draw):
        if len(places := [at for at, mark in enumerate(text) if mark in marks]) < 2:
            return None
        at = draw.choice(places)
        return source, text, text[:at] + text[at + 1 :]

    return plant


def doubled_word(source, text, draw):
    words = text.split(" ")
    places = [
        at
        for at, word in enumerate(words)
        if not re.search(r"[!-@\[-`{-~\s\u2000-\u303f\uff00-\uffef]|^$", word)
    ]
    if len(words) < 3 or not places:
        return None
    at = draw.choice(places)
    return source, text, " ".join([*words[: at + 1], *words[at:]])


def mojibake(source, text, draw):
    return source, text, text.encode().decode(draw.choice(["latin-1", "cp1252"]), "replace")


def in_place_of_field(right, *wrong):
    """Gettext's catalogues seldom have this syntax, so it takes the place of a real string's %s."""

    def plant(source, text, draw):
        if not all(side.count("%") == side.count("%s") == 1 for side in (source, text)):
            return None
        forms = (source, right), (text, right), (text, draw.choice(wrong))
        return tuple(side.replace("%s", form) for side, form in forms)

    return plant


def bar_plural(source, text, draw):
    return (
        (source, text, text.replace(" | ", draw.choice([", ", " / ", " "])))
        if " | " in text and "{count}" in source
        else None
    )


FAULTS = {
    "access key": access_key,
    "space at an end": end_space,
    "doubled space": doubled_space,
    "end punctuation": end_punctuation,
    "bracket": without_one("()[]（）"),
    "quotation mark": without_one('"“”„«»「」'),
    "doubled word": doubled_word,
    "mojibake": mojibake,
    ":name": in_place_of_field(":name", ":nombre", ": name", "name"),
    "$NAME$": in_place_of_field("$NAME$", "$NOM$", "$NAME", "$ NAME $"),
    "Markdown link": in_place_of_field(
        "[Wiki](/help)", "[Wiki] (/help)", "[Wiki](/hilfe)", "[Wiki]（/help）", "Wiki"
    ),
    "Markdown code": in_place_of_field("`timeout`", "`tiempo`", "`timeout", "timeout"),
    "role": in_place_of_field(
        " :ref:`setup` ", " :ref:`inicio` ", " :réf:`setup` ", " :ref: `setup` ", " setup "
    ),
    "option": in_place_of_field("--force", "--forzar", "–force", "-- force", "-force"),
    "plural between bars": bar_plural,
}


def pairs_by_language(folder):
    """Each language's strings, with the forms of each plural joined by bars."""
    pairs = defaultdict(list)
    for path in sorted(folder.glob("*/*.po")):
        plurals = defaultdict(list)
        for one in strings(path):
            if one.plural is None:
                pairs[path.stem].append((one.source, one.translation))
            elif "%d" in one.plural:
                plurals[one.line].append(one)
        for forms in plurals.values():
            sides = (forms[0].source, forms[0].plural), [form.translation for form in forms]
            pairs[path.stem].append(tuple(" | ".join(s).replace("%d", "{count}") for s in sides))
    return pairs


def planted(folder, program, show, each=15):
    """A fault counts as found if it draws a finding that the string does not draw without it."""
    draw, cases, pairs = random.Random(0), [], pairs_by_language(folder)
    with tempfile.TemporaryDirectory() as scratch:
        files = defaultdict(list)
        for language, texts in pairs.items():
            for kind, plant in FAULTS.items():
                tries = (plant(*pair, draw) for pair in draw.sample(texts, len(texts)))
                usable = (case for case in tries if case and case[1] != case[2])
                for _, (source, right, wrong) in zip(range(each), usable, strict=False):
                    path = Path(scratch, "wx" if "&" in source else "gnome", f"{language}.po")
                    for name, text in (
                        (f"right{len(cases)}", right),
                        (f"wrong{len(cases)}", wrong),
                    ):
                        entry = zip(
                            ("msgctxt", "msgid", "msgstr"), (name, source, text), strict=True
                        )
                        files[path].append("".join(quoted(*part, "\n") + "\n" for part in entry))
                    cases.append((kind, language, source, wrong))
        ours, peers = defaultdict(set), defaultdict(set)
        for path, entries in files.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n".join([HEADER.format(path.stem), *entries]), "utf-8")
        names = {(str(p), s.line): s.context for p in files for s in strings(p)}
        for one in mtgauge.check(list(files)):
            ours[names[str(Path(one.file).resolve()), one.line]].add(one.check)
        for entry, failed in pofilter(program, files) if program else ():
            peers[re.search(r'msgctxt "(\w+)"', entry)[1]] = failed
    counts = defaultdict(Counter)
    for number, (kind, *case) in enumerate(cases):
        hits = [bool(tool[f"wrong{number}"] - tool[f"right{number}"]) for tool in (ours, peers)]
        for row in (kind, "all"):
            counts[row].update(tried=1, ours=hits[0], peer=hits[1])
        if show and not hits[0]:
            print("Missed:", kind, *map(repr, case), sep="\t")
    print("| Fault | Planted | mtgauge | pofilter |")
    for kind in (*FAULTS, "all"):
        tried, found, peer = (counts[kind][key] for key in ("tried", "ours", "peer"))
        print(f"| {kind} | {tried} | {found / tried:.1%} | {peer / tried:.1%} |")
    planted_in_keys(pairs, draw, each)


def planted_in_keys(pairs, draw, each):
    """pofilter reads no pairs of files, and looks at one string at a time."""
    counts, tried = Counter(), each * len(pairs)
    for language, texts in pairs.items():
        kinds = ("missing", "empty", "left-over", "inconsistent")
        chosen, sources, targets = iter(draw.sample(texts, len(texts))), {}, {}
        for key in (f"{kind} {number}" for kind in kinds for number in range(each)):
            sources[key], targets[key] = next(chosen)
            if key.startswith("missing"):
                del targets[key]
            elif key.startswith("empty"):
                targets[key] = ""
            elif key.startswith("left-over"):
                del sources[key]
            else:
                sources[f"{key} again"], targets[f"{key} again"] = sources[key], next(chosen)[1]
        with tempfile.TemporaryDirectory() as scratch:
            for name, messages in (("en", sources), (language, targets)):
                Path(scratch, f"{name}.json").write_text(json.dumps(messages, indent=1))
            findings = mtgauge.check(scratch)
        counts.update(one.check for one in findings if one.key.startswith(f"{one.check} "))
    for kind in kinds:
        print(f"| {kind} | {tried} | {counts[kind] / tried:.1%} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("shipped", "planted"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pofilter")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    run = shipped if arguments.what == "shipped" else planted
    run(arguments.folder, arguments.pofilter, arguments.show)


if __name__ == "__main__":
    main()
