import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from chatts_mm import InputError
from chatts_mm.writing import whole_file, whole_folder, write_csv


def python(code, *arguments, **options):
    command = [sys.executable, "-c", f"import os, sys\nfrom chatts_mm.writing import *\n{code}", *map(str, arguments)]
    return subprocess.run(command, check=False, **options)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def old(tmp_path):
    (tmp_path / "a").write_text("old a")
    (tmp_path / "b").write_text("old b")
    return contents(tmp_path)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ValueError])
def test_a_stopped_write_leaves_what_was_there(tmp_path, old, stop):
    for name in ("a", "new"):
        with pytest.raises(stop), whole_file(tmp_path / name) as draft:
            draft.write_text("half")
            raise stop
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(stop), whole_folder(folder, alone=True) as draft:
            (draft / "a").write_text("half")
            raise stop
    assert contents(tmp_path) == old and sorted(os.listdir(tmp_path)) == ["a", "b"]


@pytest.mark.parametrize("block", ["whole_file(sys.argv[1] + '/a') as draft", "whole_folder(sys.argv[1]) as draft"])
def test_a_killed_write_leaves_the_old_file_and_the_next_removes_its_draft(tmp_path, old, block):
    code = f"with {block}:\n (draft / 'a' if draft.is_dir() else draft).write_text('half'); os.kill(os.getpid(), 9)"
    assert python(code, tmp_path).returncode == -signal.SIGKILL
    assert (tmp_path / "a").read_text() == "old a" and "half" in contents(tmp_path).values()
    with whole_file(tmp_path / "b") as draft:
        draft.write_text("new b")
    assert contents(tmp_path) == {"a": "old a", "b": "new b"}


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, old, full_disk):
    with full_disk(), pytest.raises(InputError, match=r"Cannot write .*Make room"):
        write_csv(pd.DataFrame({"x": range(10_000)}), tmp_path / "a")
    assert contents(tmp_path) == old


@pytest.mark.parametrize("move", range(4))
def test_an_interrupted_exchange_puts_the_old_files_back(tmp_path, old, monkeypatch, move):
    rename, moves = Path.rename, iter(range(99))

    def interrupted(source, destination):
        rename(source, destination)
        if next(moves) == move:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path) as draft:
        (draft / "a").write_text("new a")
        (draft / "b").write_text("new b")
    assert contents(tmp_path) == old


@pytest.mark.parametrize(("told", "kept"), [({}, {"b": "old b"}), ({"alone": True}, {}), ({"stale": ["b"]}, {})])
def test_a_folder_keeps_its_other_files_unless_told(tmp_path, old, told, kept):
    with whole_folder(tmp_path, **told) as draft:
        (draft / "a").write_text("new a")
    assert contents(tmp_path) == {"a": "new a", **kept}


def test_links_and_permissions_survive(tmp_path, old):
    (tmp_path / "a").chmod(0o640)
    (tmp_path / "link").symlink_to("a")
    with whole_file(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "a").read_text() == "new"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640
    with whole_file(tmp_path / "new") as draft:
        draft.write_text("new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "b").stat().st_mode


def test_a_missing_parent_is_named_for_a_file_and_made_for_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"there is no folder .*absent"), whole_file(tmp_path / "absent" / "a"):
        pass
    with whole_folder(tmp_path / "absent" / "fit") as draft:
        (draft / "a").write_text("new")
    assert contents(tmp_path) == {"absent/fit/a": "new"}


def test_standard_output_is_written_in_order_even_when_it_is_a_file(tmp_path, old):
    code = "print('1')\nwith whole_file('/dev/stdout') as draft: draft.write_text('2')\nprint('3')"
    assert python(code, capture_output=True).stdout == b"1\n23\n"
    with (tmp_path / "a").open("a") as log:
        python(code, stdout=log)
    assert (tmp_path / "a").read_text() == "old a1\n23\n"


def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    read = []
    (reader := threading.Thread(target=lambda: read.append(pipe.read_text()), daemon=True)).start()
    write_csv(pd.DataFrame({"x": [1]}), pipe)
    reader.join()
    assert read == [",x\n0,1\n"] and pipe.is_fifo()
