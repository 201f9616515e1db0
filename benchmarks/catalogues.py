"""Draws five sets of shipped translations from Debian's packages, as PROJECT/LANGUAGE.po.

    python -m benchmarks.catalogues FOLDER

The rules were tuned on the first four, and FOLDER/held-out is only for measuring. A set that is
there already is kept. It needs `apt-get download`, and gettext's `msgunfmt` and `msgconv`. Compiled
catalogues have lost their format flags, so the checks must tell each placeholder's syntax from the
source.
"""

import argparse
import random
import subprocess
from itertools import zip_longest
from pathlib import Path

from recipes.programs import packaged

LANGUAGES = "ar cs de el es fi fr he hi hu ja ko pl pt_BR ru th tr uk vi zh_CN".split()  # noqa: SIM905
TUNING = """coreutils git libgtk-3-common postgresql-client-15 apt gnupg-l10n vlc-l10n okular
    nautilus-data gedit-common deluge-common python3-django sphinx-common xfce4-panel
    wx3.2-i18n pluma-common gwenview gnucash-common
    exfalso""".split()  # noqa: SIM905
MORE_TUNING = """audacity-data caja-common cinnamon-l10n dolphin evolution-common filezilla-common
    geany-common gimp-data gnome-control-center-data gparted-common hexchat-common k3b-i18n mc-data
    meld nano pidgin-data poedit-common rhythmbox-data shotwell-common thunar-data
    transmission-gtk""".split()  # noqa: SIM905
THIRD_TUNING = """ark atril-common brasero-common claws-mail-i18n eog epiphany-browser-data
    file-roller gnome-disk-utility gnome-shell-common gnome-software-common gnome-terminal-data
    gthumb-data konsole ktorrent-data liferea-data mate-control-center-common mousepad
    network-manager-gnome remmina-common seahorse totem-common
    xfce4-settings""".split()  # noqa: SIM905
FOURTH_TUNING = """aptitude-common deja-dup dia-common geeqie-common gnome-calculator
    gnome-maps gnome-system-monitor gnote gnumeric-common homebank-data kget kmail kmymoney-common
    korganizer mutt orca simple-scan synaptic tar wget yelp""".split()  # noqa: SIM905
HELD_OUT = """baobab bash cheese-common dpkg findutils gajim gnome-boxes gnome-calendar
    gnome-contacts gnome-music gnome-packagekit-common gpodder grisbi-common kalarm
    kate5-data kdenlive-data kleopatra konversation-data ktouch-data lxpanel-data
    xfce4-terminal""".split()  # noqa: SIM905
SETS = {
    "tuning": (TUNING, [*LANGUAGES, "am", "bn", "fa", "hy", "ka", "km", "nl", "sv", "ta"], 50_000),
    "more-tuning": (MORE_TUNING, LANGUAGES, 100_000),
    "third-tuning": (THIRD_TUNING, LANGUAGES, 101_000),
    "fourth-tuning": (FOURTH_TUNING, LANGUAGES, 101_000),
    "held-out": (HELD_OUT, LANGUAGES, 101_000),
}


def largest_catalogues(package, downloads, languages):
    """The package's largest compiled catalogue in each language."""
    catalogues = {}
    for name, contents in packaged(package, downloads, ".mo"):
        language = name.split("/")[-3]
        if language in languages and len(contents) > len(catalogues.get(language, b"")):
            catalogues[language] = contents
    return catalogues


def entries(compiled):
    """A compiled catalogue's header and entries, as PO text in UTF-8."""
    command = "msgunfmt --no-wrap - | msgconv --no-wrap -t UTF-8 -"
    text = subprocess.run(command, shell=True, input=compiled, capture_output=True).stdout
    header, *rest = text.decode().strip().split("\n\n")
    return header, rest


def build(folder, downloads, packages, languages, strings, taken):
    """Take entries from each file in turn, so that no large project or language outweighs.

    Projects borrow from each other, so entries that an earlier set has `taken` are left out.
    """
    draw, headers, queues = random.Random(0), {}, []
    for package in packages:
        for language, compiled in sorted(largest_catalogues(package, downloads, languages).items()):
            path = folder / package / f"{language}.po"
            headers[path], rest = entries(compiled)
            rest = [entry for entry in rest if entry not in taken]
            queues.append([(path, entry) for entry in draw.sample(rest, min(len(rest), 500))])
    chosen = {}
    for path, entry in (one for turn in zip_longest(*queues) for one in turn if one):
        if strings > 0:
            chosen.setdefault(path, []).append(entry)
            strings -= entry.count("\nmsgstr")
    for path, kept in chosen.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join([headers[path], *sorted(kept)]) + "\n", "utf-8")
    print(f"{folder}: {len(chosen)} files of {len({path.parent for path in chosen})} projects")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, taken = parser.parse_args().folder, set()
    for name, recipe in SETS.items():
        if not (folder / name).exists():
            build(folder / name, folder / "packages", *recipe, taken)
        for path in (folder / name).glob("*/*.po"):
            taken.update(path.read_text("utf-8").strip().split("\n\n")[1:])


if __name__ == "__main__":
    main()
