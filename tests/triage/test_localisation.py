"""From past post-edits in XLIFF to a triaged file. The scores are gauge's."""

import json

import mtgauge
from tests.triage.samples import rows

WRONG = " backt meine Schwester gern einen großen Apfelkuchen."


def xliff(path, units):
    body = "".join(
        f'<trans-unit id="{name}"{more}><source>{source}</source><target>{target}</target>'
        "</trans-unit>\n"
        for name, source, target, more in units
    )
    path.write_text(
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n'
        '<file original="ferry" datatype="plaintext" source-language="en-US" '
        f'target-language="de-DE"><body>\n{body}</body></file></xliff>\n',
        "utf-8",
    )
    return path


def test_from_post_edits_to_a_triaged_file(cli, tmp_path):
    final = [(n, row["source"], row["translation"], "") for n, row in enumerate(rows(24))]
    raw = [(n, source, text[:8] + WRONG if n < 3 else text, "") for n, source, text, _ in final]
    locked = ("brand", "Ferry Express", "Ferry Express", ' translate="no"')
    policy = tmp_path / "policy.json"
    ran = cli(
        *("calibrate", xliff(tmp_path / "raw.xlf", [*raw, locked])),
        *("--post-edit", xliff(tmp_path / "final.xlf", [locked, *final[:-1][::-1]])),
        *("--bad-above", 0.2, "--risk", 0.3, "-o", policy),
    )
    found = json.loads(policy.read_text())["pairs"]["en-US:de-DE"]
    assert (ran.status, found["labels"], found["bad"]) == (0, 23, 3)

    good = raw[3:-1]
    job, out = xliff(tmp_path / "job.xlf", [*good, locked]), tmp_path / "out.xlf"
    ran = cli("triage", job, "--policy", policy, "--max-review", 0, "-o", out)
    assert ran.status == 0  # A locked segment is nobody's work.
    assert out.read_text("utf-8").count("decision: accept") == len(good)

    xliff(job, [*good, locked, ("new", "The ferry is late.", "", "")])
    assert cli("triage", job, "--policy", policy, "--max-review", 0, "-o", out).status == 3
    mtgauge.write(mtgauge.triage(mtgauge.read(job), policy=policy), tmp_path / "again.xlf")
    assert (tmp_path / "again.xlf").read_bytes() == out.read_bytes()
