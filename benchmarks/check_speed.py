"""How fast `mtgauge check` is beside pofilter, how its memory grows, and how long `--since` takes.

    python -m benchmarks.check_speed CATALOGUES [--pofilter PATH] [--only speed|memory|since]

CATALOGUES is a folder of PROJECT/LANGUAGE.po, as `benchmarks.catalogues` writes it. pofilter comes
from `pip install translate-toolkit`, in an environment of its own. Both tools run with their
default checks and write their findings to files. The CPU time of a run on several cores is not
shown, since its workers are not waited for.
"""

import argparse
import compileall
import json
import re
import shutil
import subprocess
import tempfile
from itertools import islice
from pathlib import Path

import mtgauge
from benchmarks.timing import MTGAUGE, timed
from mtgauge.formats.bilingual.po import quoted
from mtgauge.formats.read import stream_messages
from mtgauge.formats.text import InputFile

LANGUAGES = """af ar az be bg bn bs ca cs cy da de el es et eu fa fi fr ga gl gu he hi hr hu
hy id is it ja ka kk km kn ko lt lv mk ml mr ms nb nl pl pt ro ru sk
sl sq sr sv ta te th tr uk vi zh""".split()  # noqa: SIM905


def check(folder, *options, repeats=1):
    command = [*MTGAUGE, "check", *options]
    runs = [timed(command, statuses=(0, 3), cwd=folder) for _ in range(repeats)]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]


def show(name, run, cpu=True):
    used = f", {run.cpu_seconds:.2f} s of CPU" if cpu else ""
    print(f"{name}: {run.seconds:.2f} s{used}, {run.megabytes:.0f} MB", flush=True)


def speed(catalogues, work, pofilter, repeats):
    options = (catalogues, "-o", work / "findings.json")
    alone = check(work, *options, "--threads", 1, repeats=repeats)
    shared = check(work, *options, repeats=repeats)
    show("mtgauge, one core", alone)
    show("mtgauge, all cores", shared, cpu=False)
    if pofilter:
        runs = [
            timed([pofilter, "--progress=none", catalogues, work / "out"]) for _ in range(repeats)
        ]
        peer = sorted(runs, key=lambda run: run.seconds)[repeats // 2]
        show("pofilter", peer)
        print(f"On one core {peer.cpu_seconds / alone.cpu_seconds:.1f} times as fast by CPU time,")
        print(f"and on all cores {peer.seconds / shared.seconds:.1f} times by the clock.")


def memory(catalogues, work):
    for copies in (1, 10):
        for copy in range(copies):
            shutil.copytree(catalogues, work / f"size{copies}" / f"copy{copy}")
        run = check(work / f"size{copies}", "--threads", 1, "-o", work / "findings.json")
        show(f"{copies} times the files", run)
    header, _, _ = (files := sorted(catalogues.glob("*/de.po")))[0].read_bytes().partition(b"\n\n")
    entries = b"\n".join(path.read_bytes().partition(b"\n\n")[2] for path in files)
    for copies in (1, 10):
        with (work / "de.po").open("wb") as file:
            file.write(header + b"\n\n")
            for copy in range(copies):  # A mark on each text keeps the copies apart.
                file.write(re.sub(rb'(?m)^(msg(?:id|str)\S* ")', rb"\1%c" % (65 + copy), entries))
        run = check(work, "de.po", "-o", work / "findings.json")
        show(f"One file of {copies} times the German strings", run)


def since(catalogues, work, keys, repeats):
    """Each language gets the German text, which costs as much to read as its own would."""
    files = sorted(catalogues.glob("*/de.po"))
    messages = (one for path in files for one in stream_messages(InputFile(path)))
    texts = dict(islice(((m.source, m.translation) for m in messages if not m.plural), keys))
    old = (
        "Save the file before you close the window",
        "Speichere die Datei, bevor du das Fenster schließt",
    )
    texts[old[0]] = old[1]

    def write(name, text):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text, "utf-8")

    def as_json(values):
        return json.dumps(
            {f"key{n}": text for n, text in enumerate(values)}, indent=2, ensure_ascii=False
        )

    def git(*arguments):
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org")
        subprocess.run(["git", *identity, *arguments], cwd=work, check=True, capture_output=True)

    line = "\n"
    entries = (
        f"{quoted('msgid', s, line)}\n{quoted('msgstr', t, line)}\n" for s, t in texts.items()
    )
    catalogue = "\n".join(entries)
    write("locales/en.json", as_json(texts))
    for language in LANGUAGES:
        write(f"locales/{language}.json", as_json(texts.values()))
        write(f"po/{language}.po", catalogue)
    git("init")
    git("add", "-A")
    git("commit", "--no-gpg-sign", "-m", "Add the translations")
    print(f"{len(LANGUAGES)} languages of {len(texts):,} strings, in JSON and in PO:")
    changes = {"locales/de.json": 1, "po/de.po": 1, "locales/en.json": 0, "po/*.po": 0}
    for pattern, side in changes.items():
        for path in work.glob(pattern):
            write(path, path.read_text("utf-8").replace(old[side], old[side] + " {name}"))
        run = check(work, "--since", "HEAD", repeats=repeats)
        assert "error: placeholder" in run.output
        show(f"One {['source', 'translation'][side]} changed in {pattern}", run)
        git("checkout", "--", ".")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogues", type=lambda path: Path(path).resolve())
    parser.add_argument("--pofilter", default=shutil.which("pofilter"))
    parser.add_argument("--only", choices=["speed", "memory", "since"])
    parser.add_argument("--keys", type=int, default=1000, help="Strings a language, for --since.")
    parser.add_argument("--repeats", type=int, default=3, help="The median of these is shown.")
    given = parser.parse_args()
    # Installing a package compiles it, as pofilter has been, but a checkout may not be.
    compileall.compile_dir(Path(mtgauge.__file__).parent, quiet=1)
    parts = {
        "speed": lambda work: speed(given.catalogues, work, given.pofilter, given.repeats),
        "memory": lambda work: memory(given.catalogues, work),
        "since": lambda work: since(given.catalogues, work, given.keys, given.repeats),
    }
    for name in [given.only] if given.only else parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](Path(work))


if __name__ == "__main__":
    main()
