"""How fast each format of apps is read, and whether filling one key changes anything else.

    python -m benchmarks.app_formats [--strings 100000] [--libraries]

A source and a target of that many strings are paired, and the target's one missing key is filled.
`--libraries` adds the time in which a well-known library only parses the same two files.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import pysubs2
import yaml
from moz.l10n.resource import parse_resource

from mtgauge.core.files import Output
from mtgauge.formats.inputs import Files, ReadOptions
from mtgauge.formats.read import read_input, stream_messages
from mtgauge.formats.text import InputFile
from mtgauge.formats.write import write_translations

ENGLISH, GERMAN = "Save all {} drawings before you quit", "Alle {} Entwürfe vor dem Ende sichern"
READING = ReadOptions(pair="en-de")


def lines(row, head="", foot=""):
    return lambda texts: head + "".join(row.format(k=k, t=t) for k, t in texts.items()) + foot


def cues(texts):
    def at(second):
        return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02},000"

    numbered = ((int(key[3:]), text) for key, text in texts.items())
    return "\n".join(f"{n + 1}\n{at(n)} --> {at(n + 1)}\n{text}\n" for n, text in numbered)


def mozilla(path):
    return parse_resource(str(path))


def libyaml(path):
    return yaml.load(path.read_text(), yaml.CSafeLoader)


FORMATS = {
    "json": (lambda texts: json.dumps(texts, indent=2, ensure_ascii=False), mozilla),
    "xml": (lines('  <string name="{k}">{t}</string>\n', "<resources>\n", "</resources>"), mozilla),
    "strings": (lines('"{k}" = "{t}";\n'), None),
    "properties": (lines("{k}={t}\n"), mozilla),
    "yml": (lines("{k}: {t}\n"), libyaml),
    "resx": (lines('  <data name="{k}"><value>{t}</value></data>\n', "<root>\n", "</root>"), None),
    "ftl": (lines("{k} = {t}\n"), mozilla),
    "srt": (cues, pysubs2.load),
}


def timed(work, *given):
    wall, cpu = time.perf_counter(), time.process_time()
    work(*given)
    return time.perf_counter() - wall, time.process_time() - cpu


def pair(source, target):
    return sum(1 for _ in stream_messages(InputFile(target), InputFile(source), READING))


def fill(source, target):
    segments = read_input(target, Files(source=source), READING)
    assert write_translations(["Neu"], segments, Output(target, updates=segments.snapshot)) == []


def only_gained(old, new):
    """Say whether `new` is `old` with one stretch put in."""
    same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(old))
    return len(new) > len(old) and new.endswith(old[same:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strings", type=int, default=100_000)
    parser.add_argument("--libraries", action="store_true")
    arguments = parser.parse_args()
    count = arguments.strings
    print("format      pair (wall, CPU)  fill (CPU)  all else unchanged  the library parses (CPU)")
    for suffix, (spell, peer) in FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            source, target = (Path(folder, f"{name}.{suffix}") for name in ("en", "de"))
            source.write_text(spell({f"key{n}": ENGLISH.format(n) for n in range(count)}))
            kept = (n for n in range(count) if n != count // 2)
            target.write_text(spell({f"key{n}": GERMAN.format(n) for n in kept}))
            wall, cpu = timed(pair, source, target)
            parsing = "-"
            if peer and arguments.libraries:
                parsing = f"{timed(peer, source)[1] + timed(peer, target)[1]:.2f} s"
            old = target.read_bytes()
            filling = timed(fill, source, target)[1]
            unchanged = only_gained(old, target.read_bytes())
        print(
            f"{suffix:10} {wall:6.2f} s {cpu:6.2f} s {filling:9.2f} s  {unchanged!s:19} {parsing}"
        )


if __name__ == "__main__":
    main()
