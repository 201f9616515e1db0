"""`Output` loses nothing of a user's, and says what went wrong."""

import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.core.files import Output, Snapshot
from tests.scale.test_interruptions import room

TABLE = "mt\tref\nDie Fähre\tDie Fähre\n"
SCORE = ("score", "in.tsv", "-m", "chrf")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.tsv").write_text(TABLE, "utf-8")
    return Path("in.tsv")


def names():
    return sorted(path.name for path in Path().iterdir())


def test_mode_owner_and_group_are_kept(cli, table):
    table.chmod(0o666)  # More than any usual umask lets through.
    if os.geteuid() == 0:
        os.chown(table, 1234, 4321)
    before = table.stat()
    assert cli(*SCORE, "-o", table).status == 0
    after = table.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100666, before.st_uid, before.st_gid)
    assert after.st_size > before.st_size and after.st_mtime_ns > before.st_mtime_ns


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make another user's file.")
def test_a_file_whose_owner_cannot_be_kept_is_refused(cli, table, monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(table, 1234, 4321)
    monkeypatch.setattr(os, "chown", refuse)
    ran = cli(*SCORE, "-o", table)
    assert ran.status == 2 and "another user or group" in ran.err
    assert table.read_text("utf-8") == TABLE and names() == ["in.tsv"]


def test_an_edit_during_the_run_stays(cli):
    Path("job.po").write_text('msgid "Open"\nmsgstr "Offen"\n\nmsgid "Close"\nmsgstr ""\n')
    engine = "command:sh -c 'sed -i s/Offen/Auf/ job.po; sed s/Close/Zu/'"
    ran = cli("translate", "job.po", "-l", "en-de", "-o", "job.po", "--engine", engine)
    assert ran.status == 2 and "job.po changed during the run" in ran.err
    assert '"Auf"' in Path("job.po").read_text() and "Zu" not in Path("job.po").read_text()


def test_an_edit_between_reading_and_writing_stays(table):
    results = mtgauge.score(mtgauge.read(table, needs=["translation"]), metrics="chrf")
    table.write_text(TABLE + "mine\tmine\n", "utf-8")
    with pytest.raises(InputError, match="changed during the run"):
        mtgauge.write(results, table)
    assert table.read_text("utf-8").endswith("mine\n")


def test_of_two_runs_on_one_file_the_second_stops(table):
    first, second = (Output(table, updates=Snapshot.of(table)) for _ in range(2))
    with pytest.raises(InputError, match="changed during the run"), second.text() as late:
        late.write("second")
        with first.text() as early:
            early.write("first")
    assert table.read_text() == "first" and names() == ["in.tsv"]


@pytest.mark.parametrize("rows", [15_000, 40_000])
def test_an_input_that_shrinks_or_grows_stops_the_run(table, rows):
    table.write_text("mt\tref\n" + "Tor ist\tTor ist\n" * 30_000)
    segments = iter(mtgauge.read(table, needs=["translation"]))
    next(segments)
    table.write_text("mt\tref\n" + "Tor ist\tTor ist\n" * rows)
    with pytest.raises(InputError, match=r"in\.tsv changed during the run"):
        list(segments)


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_an_open_file_is_appended_to(cli, name):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")  # As /dev/stdout is.
        assert cli(*SCORE, "-o", name.format(log.fileno())).status == 0
    assert Path("log").read_text("utf-8").startswith("earlier\nmt\tref\tchrf")


def test_a_file_in_a_folder_of_test_sets_is_an_input(cli):
    for name in ("test.de-en.de", "test.de-en.en", "mine.de-en.en"):
        Path(name).write_text("A ferry\n")
    ran = cli("compare", ".", "--format", "markdown", "-o", "mine.de-en.en")
    assert ran.status == 2 and "would be overwritten" in ran.err


def test_standard_input_may_be_the_file_that_is_written(spawn, table):
    with table.open() as given:
        run = spawn("score", "-", "-m", "chrf", "--drop-flagged", "-o", table, stdin=given)
    assert b"would be overwritten" in run.communicate()[1] and table.read_text("utf-8") == TABLE


@pytest.mark.parametrize(
    "command",
    [
        (*SCORE, "--format", "tsv"),
        (*SCORE, "--format", "jsonl"),
        ("translate", "-s", "in.tsv", "-l", "en-de", "--engine", "command:cat", "--format", "csv"),
        ("score", "in.po", "-r", "ref", "-m", "chrf", "-o", "terminal.po"),
    ],
    ids=["tsv", "jsonl", "translate", "po"],
)
def test_no_escape_sequence_reaches_a_terminal(cli, table, monkeypatch, command):
    text = "a\x1b]0;title\x07\x9b2J"
    table.write_text(f"mt\tref\n{text}\tb\n", "utf-8")
    Path("in.po").write_text(f'msgid "a"\nmsgstr "{text}"\n', "utf-8")
    Path("ref").write_text("b\n")
    screen, device = pty.openpty()
    Path("terminal.po").symlink_to(os.ttyname(device))
    with os.fdopen(device, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        cli(*command)
        print("END", file=terminal, flush=True)
        shown = b""
        while b"END" not in shown:
            shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert r"a\u001b]0;title\u0007\u009b2J" in shown.decode()
    assert not set(shown.decode()) & set("\x1b\x07\x9b")


def test_a_pipe_gets_the_exact_text(cli, table):
    table.write_text("mt\tref\na\x1b[2J\tb\n")
    assert "a\x1b[2J\tb" in cli(*SCORE).out


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        (">&-", 2, "Cannot write standard output: it is closed"),
        (">/dev/full", 2, "Cannot write standard output: No space left"),
        ("-o out.tsv <&- >&- 2>&-", 0, ""),
    ],
)
def test_closed_and_full_streams(ending, status, said):
    command = f"'{sys.executable}' -m mtgauge {' '.join(SCORE)} {ending}"
    ran = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert ran.returncode == status and said in ran.stderr
    assert "Traceback" not in ran.stderr and "Exception" not in ran.stderr
    assert status or Path("out.tsv").read_text("utf-8").startswith("mt\tref\tchrf")


def test_a_full_disk_names_the_file():
    with room(10), pytest.raises(OSError, match=r"out\.tsv"), Output("out.tsv").text() as out:
        out.write("x" * 100)
    assert names() == ["in.tsv"]


def test_a_kill_leaves_no_draft():
    program = """import os, mtgauge.core.files
with mtgauge.core.files.Output("out.tsv").text() as out:
    print("half", file=out, flush=True)
    os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert names() == ["in.tsv"]


def test_a_file_system_with_no_unnamed_files(cli, monkeypatch):
    monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)  # This is how an old kernel reads it.
    assert cli(*SCORE, "-o", "out.tsv").status == 0
    assert names() == ["in.tsv", "out.tsv"]


@pytest.mark.parametrize("command", [["score"], ["triage", "--threshold", "50"]])
def test_a_review_page_shows_the_runs_warnings(cli, command):
    Path("in.tsv").write_text("src\tmt\tref\nYes\tJa\t\nNo\tNein\tNein\n")
    cli(*command, "in.tsv", "-m", "chrf", "-o", "out.html")
    assert "A reference is empty" in Path("out.html").read_text()


def test_a_killed_runs_empty_draft_is_cleared(cli):
    Path(".draft-0123abcd.out.tsv").touch()
    assert cli(*SCORE, "-o", "out.tsv").status == 0
    assert names() == ["in.tsv", "out.tsv"]


def test_a_kill_leaves_no_copy_of_standard_input(spawn, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with spawn("score", "-", "-m", "chrf", env=os.environ | {"TMPDIR": str(temporary)}) as run:
        run.stdin.write(b"mt\tref\n" + b"a\tb\n" * 100_000)  # It returns once most has been read.
        time.sleep(0.05)
        run.kill()
    assert not list(temporary.iterdir())


def test_a_wmt_submission_negates_a_count_of_errors(cli, example):
    ran = cli("score", example, "-l", "en-de", "-m", "ter", "--format", "wmt")
    errors = mtgauge.score(mtgauge.read(example, pair="en-de"), metrics="ter").scores
    written = [float(line.split("\t")[3]) for line in ran.out.splitlines()[3:]]
    assert written == [-value for value in errors] and min(written) < 0 and "negated" in ran.err
