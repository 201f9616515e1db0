"""The inline codes of an ICU plural, in languages with more and fewer branches than English."""

import re

import pytest
from lxml import etree

import mtgauge
from tests.llm.server import ScriptedServer
from tests.localisation.documents import fill, scored, tmx, unit1, unit2, xliff1, xliff2
from tests.translate.helpers import answering

CODES = {
    "angular.xlf": '<x id="INTERPOLATION" equiv-text="{{{{n}}}}"/>',
    "native.xlf": '<bpt id="{0}">&lt;b&gt;</bpt>#<ept id="{0}">&lt;/b&gt;</ept>',
    "shown.xliff": '<pc id="{0}" dispStart="[b]" dispEnd="[/b]">#</pc>',
    "data.xliff": '<pc id="{0}" dataRefStart="a" dataRefEnd="b">#</pc><ph id="p{0}" dataRef="c"/>',
    "spans.xliff": '<sc id="{0}" disp="[b]"/>#<ec startRef="{0}" disp="[/b]"/>',
    "memory.tmx": '<bpt i="{0}" x="{0}">&lt;b&gt;</bpt>#<ept i="{0}">&lt;/b&gt;</ept>',
}
BRANCHES = {"more": ("one", "few", "many", "other"), "fewer": ("other",)}


def document(name, code):
    source = f"{{n, plural, one {{{code.format(1)} file}} other {{{code.format(2)} files}}}}"
    if name.endswith(".tmx"):
        return tmx([("en", source), ("de", "")])
    return xliff1(unit1(source)) if name.endswith(".xlf") else xliff2(unit2(source))


def with_branches(text, branches):
    last = re.search(r"other \{(.*) files", text)[1]
    return f"{{n, plural, {' '.join(f'{name} {{{last} PDF}}' for name in branches)}}}"


@pytest.mark.parametrize("branches", BRANCHES.values(), ids=BRANCHES)
@pytest.mark.parametrize("name", CODES)
def test_codes_follow_the_translations_branches(save, name, branches):
    language = '"ru"' if "few" in branches else '"ja"'
    path = save(name, document(name, CODES[name]).replace('"de"', language))
    with ScriptedServer(answering(lambda text: with_branches(text, branches))) as server:
        mtgauge.translate(mtgauge.read(path), engine="openai:m", base_url=server.url, output=path)
    (result,) = scored(path)
    assert (result.segment.translation.count("PDF"), result.flags) == (len(branches), ())
    if not name.endswith(".xlf"):
        target = etree.parse(path).xpath("//*[local-name() = 'target' or self::seg]")[-1]
        ids = target.xpath(".//@id | .//bpt/@i")
        assert len(set(ids)) == len(ids) >= len(branches)
        assert set(target.xpath(".//@startRef | .//ept/@i")) <= set(ids)


def test_codes_that_nothing_shows_to_be_alike_may_repeat_but_not_go(save):
    path = save("a.xliff", document("a.xliff", '<sc id="{0}"/>#<ec startRef="{0}"/>'))
    assert "lacks" in fill(path, lambda text: with_branches(text, ["other"]))[1][0]
    more = "{n, plural, one {<g1>#</g1> a} few {<g2>#</g2> b} other {<g2>#</g2> c}}"
    assert "wrong order" in fill(path, lambda _: more.replace("</g2> c", ""))[1][0]
    assert fill(path, lambda _: more)[1] == []
    assert '<sc id="2.copy1" copyOf="2"/>#<ec startRef="2.copy1"/>' in path.read_text()
    assert not any(flag.name == "tag" for flag in scored(path)[0].flags)
