"""A folder of several files changes in one step, as a plain `scores/*.parquet` reader sees it."""

import sys
from itertools import groupby
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

import pilah
from pilah.errors import InputError
from pilah.notices import PilahWarning
from pilah.tables.outputs import exchange, files, folder
from tests.api.scoring.support import ids, model, unlabelled


@pytest.fixture(autouse=True)
def three_files(in_empty_folder):
    for key in (1, 2, 3):
        pilah.score(model(), unlabelled([key]), output="scores/", mode="append")


def upsert(output="scores/"):
    return pilah.score(model(), unlabelled([3, 4]), output=output, mode="upsert")


@pytest.mark.parametrize(
    ("options", "new"),
    [
        ({"mode": "replace"}, [3, 4]),
        ({"mode": "upsert"}, [1, 2, 3, 4]),
        ({"mode": "append", "keep": "plan"}, [1, 2, 3, 3, 4]),
    ],
)
def test_between_any_two_lines_of_a_commit_it_is_old_or_new(options, new):
    seen, watched = [], {module.__file__ for module in (exchange, files, folder)}

    def look(frame, event, argument):
        if frame.f_code.co_filename in watched:
            seen.append(ids("scores/"))
            return look
        return None

    previous = sys.gettrace()
    sys.settrace(look)
    try:
        pilah.score(model(), unlabelled([3, 4]), output="scores/", **options)
    finally:
        sys.settrace(previous)
    assert [rows for rows, _ in groupby(seen)] == [[1, 2, 3], new]
    assert [path.name for path in Path().iterdir()] == ["scores"]


def test_other_files_permissions_links_and_the_lock_outlast_an_exchange(monkeypatch):
    Path("scores/notes").mkdir()
    Path("scores/notes/README").write_text("mine")
    Path("scores").chmod(0o2750)
    Path("link").symlink_to("scores")
    swap = exchange._exchange

    def swap_and_knock(*folders):
        swap(*folders)
        with pytest.raises(Timeout):
            FileLock("scores/.pilah.lock").acquire(timeout=0)

    monkeypatch.setattr(exchange, "_exchange", swap_and_knock)
    upsert("link/")
    assert (ids("scores/"), Path("link").is_symlink()) == ([1, 2, 3, 4], True)
    assert Path("scores/notes/README").read_text() == "mine"
    assert Path("scores").stat().st_mode & 0o7777 == 0o2750


def test_the_old_folder_that_a_crash_left_is_removed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(exchange.shutil, "rmtree", lambda *_, **__: None)
        upsert()
    assert Path(".scores.draft").exists()
    assert upsert().skipped
    assert not Path(".scores.draft").exists()


def test_without_an_exchange_it_warns_and_the_next_run_mends_a_crash(monkeypatch):
    monkeypatch.chdir("scores")
    with monkeypatch.context() as patch, pytest.warns(PilahWarning, match="in one step"):
        patch.setattr(folder, "_remove", lambda _: None)
        upsert("./")
    assert ids(".") == [1, 2, 2, 3, 3, 4]
    assert upsert("./").skipped
    assert ids(".") == [1, 2, 3, 4]


@pytest.mark.parametrize("other", ["scores/march.parquet", "scores/march/"])
def test_another_output_inside_it_is_never_cleared(other):
    pilah.score(model(), unlabelled([9]), output=other)
    with pytest.raises(InputError, match="belongs to another output"):
        pilah.score(model(), unlabelled([5]), output="scores/", force=True)
    assert ids(other) == [9]
