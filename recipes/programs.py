"""The interface strings of programs that Debian ships, as their volunteers translated them.

The packages are fetched with `apt-get download`, so this needs Debian or a system like it.
"""

import io
import subprocess
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import regex
from babel.messages.mofile import read_mo

# A message or attribute that fits on one line. Those with selectors or references are left out.
FLUENT = regex.compile(
    r"^(?:(?P<id>[a-zA-Z][\w-]*)| +(?P<attribute>\.[\w-]+)) *= *(?P<text>.*)$", regex.M
)
NO_TEXT = regex.compile(r"\{(?! \$\w+ \})|^$")


def packaged(package: str, folder: Path, ending: str) -> Iterator[tuple[str, bytes]]:
    """The path and contents of each of the package's files with that ending."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.glob(f"{package}_*.deb")):
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
    unpack = ["dpkg-deb", "--fsys-tarfile", next(folder.glob(f"{package}_*.deb"))]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(unpack))) as archive:
        for member in archive:
            if member.isfile() and member.name.endswith(ending):
                yield member.name, archive.extractfile(member).read()


def gettext_strings(package: str, folder: Path, locale: str = "") -> dict[str, str]:
    """Each English message with its translation, from the catalogues of one locale or of all."""
    return {
        message.id: message.string
        for name, contents in packaged(package, folder, ".mo")
        if locale in ("", name.split("/")[-3])
        for message in read_mo(io.BytesIO(contents))
        if message.id and message.string and not message.pluralizable
    }


def firefox_strings(locale: str, folder: Path) -> dict[tuple[str, str, str], str]:
    """The messages of one language pack, by file, id and attribute."""
    ((_, contents),) = packaged(f"firefox-esr-l10n-{locale}", folder, ".xpi")
    strings, message = {}, ""
    with zipfile.ZipFile(io.BytesIO(contents)) as pack:
        for name in (name for name in pack.namelist() if name.endswith(".ftl")):
            for line in FLUENT.finditer(pack.read(name).decode()):
                message, attribute = line["id"] or message, line["attribute"] or ""
                if not NO_TEXT.search(line["text"]) and "key" not in attribute:
                    strings[name.split("/")[-1], message, attribute] = line["text"]
    return strings
