"""One small app in each format: a source, a target that lacks a key, and what filling adds."""

from typing import NamedTuple

from mtgauge.core.files import Output
from mtgauge.formats.inputs import Files, ReadOptions
from mtgauge.formats.read import read_input, stream_messages
from mtgauge.formats.text import InputFile
from mtgauge.formats.write import write_translations


class App(NamedTuple):
    """`target` has «» around what appears when "Open" is filled in as "Öffnen"."""

    source_name: str | None
    source: str
    target_name: str
    target: str

    @property
    def unfilled(self):
        before, _, rest = self.target.partition("«")
        return before + rest.partition("»")[2]

    @property
    def filled(self):
        return self.target.replace("«", "").replace("»", "")

    def save(self, folder, newline="\n", encoding="utf-8"):
        paths = []
        for name, text in ((self.source_name, self.source), (self.target_name, self.unfilled)):
            paths.append(name and folder / name)
            if name:
                paths[-1].parent.mkdir(exist_ok=True)
                paths[-1].write_bytes(text.replace("\n", newline).encode(encoding))
        return paths


def android(body):
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">\n{body}\n</resources>\n'
    )


def qt(body, language="de"):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE TS>\n<TS language="{language}">\n'
        f"<context>\n  <name>Menu</name>\n{body}\n</context>\n</TS>\n"
    )


APPS = {
    "json": App(
        "en.json",
        '{"menu": {"save": "Save it", "open": "Open", "quit": "Quit"}, "size": 3}',
        "de.json",
        '{\n\t"menu": {\n\t\t"quit": "Beenden",\n\t\t"save": "Speichern"«,\n\t\t"open": "Öffnen"»\n'
        "\t}\n}\n",
    ),
    "arb": App(
        "app_en.arb",
        '{"@@locale": "en", "save": "Save it", "@save": {"description": "A button"},\n'
        ' "open": "Open", "quit": "Quit"}',
        "app_de.arb",
        '{\n  "quit": "Beenden",\n  "save": "Speichern"«,\n  "open": "Öffnen"»\n}',
    ),
    "webext": App(
        "en/messages.json",
        '// Menu\n{"save": {"message": "Save it", "description": "A button"},\n'
        '"open": {"message": "Open"}, "quit": {"message": "Quit"}}',
        "de/messages.json",
        '{\n  "quit": {"message": "Beenden", "description": "x"},\n'
        '  "save": {"message": "Speichern"}«,\n  "open": {\n    "message": "Öffnen"\n  }»\n}\n',
    ),
    "android": App(
        "values/strings.xml",
        android(
            '<!-- A button -->\n<string name="save">Save it</string><color name="c">#fff</color>\n'
            '<string name="open">Open</string><string name="quit">Quit</string>'
        ),
        "values-de/strings.xml",
        android(
            "  <string name='quit'>Beenden</string>\n"
            '  <string name="save">"Speichern"</string>«\n  <string name="open">Öffnen</string>»'
        ),
    ),
    "strings": App(
        "en.lproj/Localizable.strings",
        '/* A button */\n"save" = "Save it";\nopen = Open; // The second\n"quit" = "Quit";',
        "de.lproj/Localizable.strings",
        '"quit"="Beenden";\n"save" = "Speichern"; // kurz\n«"open" = "Öffnen";\n»',
    ),
    "properties": App(
        "messages.properties",
        "# A button\nsave=Save \\\n    it\nopen Open\nquit: Quit\n",
        "messages_de.properties",
        "# Menü\nquit = Beenden\nsave = Speichern\n«open = Öffnen\n»",
    ),
    "yaml": App(
        "en.yml",
        "en:\n  menu:\n    # A button\n    save: Save it\n    open: 'Open'\n    quit: Quit\n",
        "de.yml",
        "---\nde: # Menü 😀\n   menu:\n      quit: >-\n        Beenden\n\n"
        '      save: Speichern # kurz\n«      open: "Öffnen"\n»',
    ),
    "resx": App(
        "Menu.resx",
        '<root><data name="save"><value>Save it</value><comment>A button</comment></data>\n'
        '<data name="box.Size" type="System.Drawing.Size"><value>1, 2</value></data>\n'
        '<data name="open"><value>Open</value></data><data name="quit"><value>Quit</value></data>'
        "</root>",
        "Menu.de.resx",
        '<root>\n  <data name="quit"><value>Beenden</value></data>\n'
        '  <data name="save"><value>Speichern</value></data>«\n'
        '  <data name="open" xml:space="preserve">\n    <value>Öffnen</value>\n  </data>»\n</root>',
    ),
    "fluent": App(
        "en-US/menu.ftl",
        "# A button\nsave = Save it\nopen =\n    .label = Open\nquit =\n    Quit\n",
        "de/menu.ftl",
        "quit = Beenden\n\nsave =\n  Speichern\n«open =\n    .label = Öffnen\n»",
    ),
    "srt": App(
        "film.en.srt",
        "1\n00:00:01,000 --> 00:00:02,000\nSave it\n\n2\n00:00:03,000 --> 00:00:04,000\nOpen\n\n"
        "3\n00:00:05,000 --> 00:00:06,000\nQuit\n",
        "film.de.srt",
        "1\n00:00:01,100 --> 00:00:02,050\nSpeichern\n"
        "«\n2\n00:00:03,000 --> 00:00:04,000\nÖffnen\n»"
        "\n3\n00:00:05,000 --> 00:00:06,000\nBeenden\n",
    ),
    "webvtt": App(
        "film.en.vtt",
        "WEBVTT\n\nNOTE A button\n\n00:01.000 --> 00:02.000\nSave it\n\nsecond\n"
        "00:03.000 --> 00:04.000 line:0\nOpen\n\nNOTE The end\n\n00:05.000 --> 00:06.000\nQuit\n",
        "film.de.vtt",
        "WEBVTT\n\n00:01.000 --> 00:02.000\nSpeichern\n"
        "«\nsecond\n00:00:03.000 --> 00:00:04.000 line:0\nÖffnen\n»"
        "\n00:05.000 --> 00:06.000\nBeenden\n",
    ),
    "xcstrings": App(
        None,
        "",
        "Localizable.xcstrings",
        """{
  "sourceLanguage" : "en",
  "strings" : {
    "Save it" : {"comment" : "A button", "localizations" : {
      "de" : {"stringUnit" : {"state" : "translated", "value" : "Speichern"}}}},
    "open" : {
      "localizations" : {
        "en" : {"stringUnit" : {"state" : "translated", "value" : "Open"}}«,
        "de" : {
          "stringUnit" : {
            "state" : "needs_review",
            "value" : "Öffnen"
          }
        }»
      }
    },
    "Quit" : {"localizations" : {"de" : {"stringUnit" : {"value" : "Beenden"}}}}
  }
}""",
    ),
    "qt": App(
        None,
        "",
        "app_de.ts",
        qt(
            "<message><source>Save it</source><extracomment>A button</extracomment>\n"
            "<translation>Speichern</translation></message>\n"
            '<message><source>Open</source><translation type="unfinished">«Öffnen»</translation>'
            "</message>\n<message><source>Quit</source><translation>Beenden</translation></message>"
            '<message><source>Old</source><translation type="vanished">Alt</translation></message>'
        ),
    ),
}


def read(source, target, pair=None):
    files = Files(source=source, translation=target)
    return read_input(None, files, ReadOptions(pair=pair))


def messages(source, target, pair=None):
    streamed = stream_messages(
        InputFile(target), source and InputFile(source), ReadOptions(pair=pair)
    )
    return {segment.key: segment for segment in streamed}


def fill(source, target, translate, pair=None):
    """Fill the target in place, and return what was refused."""
    segments = read(source, target, pair)
    texts = [translate(segment) for segment in segments.localisation.untranslated]
    return write_translations(texts, segments, Output(target, [], updates=segments.snapshot))
