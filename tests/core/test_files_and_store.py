import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mtgauge.core.cache import Store, key_of
from mtgauge.core.errors import MtgaugeError
from mtgauge.core.files import whole_file


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    target = tmp_path / "out.tsv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.tsv", "old")]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    target, link = tmp_path / "private.tsv", tmp_path / "link.tsv"
    target.touch(0o600)
    link.symlink_to(target)
    with whole_file(link) as draft:
        draft.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_stores_opened_at_once_lose_nothing(tmp_path):
    def write(worker):
        Store(tmp_path / "store.sqlite").put({key_of(worker, n): [worker, n] for n in range(200)})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    expected = {key_of(worker, n): [worker, n] for worker in range(6) for n in range(200)}
    assert Store(tmp_path / "store.sqlite").get([*expected, key_of("absent")]) == expected


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    newer, damaged = tmp_path / "newer.sqlite", tmp_path / "damaged.sqlite"
    sqlite3.connect(newer).execute("PRAGMA user_version = 99").connection.close()
    damaged.write_text("not a database, but somebody's notes " * 9)
    with pytest.raises(MtgaugeError, match="newer mtgauge"):
        Store(newer).get([b"key"])
    with pytest.raises(MtgaugeError, match="cache=False"):
        Store(damaged).get([b"key"])
    assert damaged.read_text().startswith("not a database")


def test_a_killed_runs_draft_is_cleared_but_not_a_live_ones(tmp_path):
    target, left = tmp_path / "out[1].tsv", tmp_path / ".draft-0123abcd.out[1].tsv"
    left.write_text("half")
    with whole_file(target) as first:
        first.write_text("first")
        with whole_file(target) as second:
            second.write_text("second")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "first")]


def test_a_process_leaves_its_store_whole_in_one_file(tmp_path):
    script = (
        "import gc, pathlib, sys; from mtgauge.core.cache import Store\n"
        "store = Store(pathlib.Path(sys.argv[1])); store.put({b'key': 1})\n"
        "store.cycle = store; gc.freeze()"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "store.sqlite"], check=True)
    assert not (tmp_path / "store.sqlite-wal").exists()
