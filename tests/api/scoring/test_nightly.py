"""Write modes, repeats and refusals: what an unattended job runs into."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pilah
from pilah.api import scoring
from pilah.errors import InputError, PilahError, TransientError
from pilah.tables import database
from tests.api.scoring.support import (
    LEDGERED,
    OUTPUTS,
    customers,
    ids,
    model,
    read,
    store,
    unlabelled,
)


@pytest.mark.parametrize("output", LEDGERED)
def test_any_sequence_of_modes_matches_a_list(output):
    rng, expected = np.random.default_rng(0), []
    for night, mode in enumerate(["upsert", *rng.choice(["append", "upsert", "replace"], 8)]):
        keys = rng.choice(12, 5, replace=False).tolist()
        result = pilah.score(model(), unlabelled(keys, night), output=output, mode=str(mode))
        standing = [row for row in expected if mode == "append" or row[0] not in keys]
        expected = ([] if mode == "replace" else standing) + [(k, result.run_id) for k in keys]
        assert sorted(read(output)["id", "run_id"].rows()) == sorted(expected)


@pytest.mark.parametrize("output", LEDGERED)
@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_repeating_a_batch_changes_nothing(output, mode):
    source = store(unlabelled(range(10)), "new.parquet")
    pilah.score(model(), source, output=output, mode=mode)
    before = read(output)
    again = pilah.score(model(), source, output=output, mode=mode)
    assert (again.skipped, again.rows) == (True, 0)
    assert_frame_equal(read(output), before)

    store(unlabelled(range(10), seed=2), "new.parquet")
    assert pilah.score(model(), source, output=output, mode=mode).rows == 10


@pytest.fixture
def in_step(monkeypatch):
    """Two runs both finish scoring before either commits."""
    barrier, commit = threading.Barrier(2), scoring.commit_batch

    def together(*arguments):
        barrier.wait(120)
        return commit(*arguments)

    def run(jobs):
        monkeypatch.setattr(scoring, "commit_batch", together)
        with ThreadPoolExecutor(2) as pool:
            return [pool.submit(pilah.score, model(), data, **options) for data, options in jobs]

    return run


@pytest.mark.parametrize("output", LEDGERED)
def test_the_same_batch_at_once_is_written_once(output, in_step):
    runs = in_step([(unlabelled(range(10)), {"output": output, "mode": "append"})] * 2)
    assert sorted(run.result().rows for run in runs) == [0, 10]
    assert ids(output) == list(range(10))


def test_overlapping_increments_at_once_repeat_no_key(in_step):
    options = {"output": "scores/", "mode": "append", "incremental": "keys"}
    runs = in_step([(unlabelled(range(size)), options) for size in (5, 8)])
    (error,) = filter(None, (run.exception() for run in runs))
    assert "Another run wrote" in str(error)
    assert ids("scores/") in (list(range(5)), list(range(8)))


def test_going_back_to_an_earlier_model_upserts_again():
    new = unlabelled(range(10))
    for seed in (0, 5, 0):
        assert pilah.score(model(seed=seed), new, output="s.parquet", mode="upsert").rows == 10


@pytest.mark.parametrize("output", LEDGERED)
@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_new_class_adds_a_column(output, mode):
    rows = customers(range(300)).with_columns(
        y=pl.when(pl.col("amount") > 130).then(pl.lit("maybe")).otherwise("y")
    )
    wider = pilah.fit(rows, "y", model="naive_bayes", key="id")
    for chosen, keys in ((model(), [1]), (model(), [2]), (wider, [3]), (model(), [4])):
        pilah.score(chosen, unlabelled(keys), output=output, mode=mode)
    scores = read(output).sort("id")
    assert scores["probability_maybe"].is_not_null().to_list() == [False, False, True, False]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([1, 2, 1], "'id' is 1 on more than one row"),
        ([*range(900), 3], "'id' is 3 on more than one row"),
        ([*range(256), *range(255, 500)], "'id' is 255 on more than one row"),
        ([1, None], "'id' is missing"),
        ([1.0, float("nan")], "'id' is missing"),
    ],
)
def test_bad_keys_stop_before_any_write(keys, message):
    with pytest.raises(InputError, match=message):
        pilah.score(model(), unlabelled(keys), output="w.duckdb::s", memory_limit=1000)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("output", LEDGERED)
def test_a_key_that_is_spelt_anew_still_matches(output):
    pilah.score(model(), unlabelled([1, 2]), output=output)
    pilah.score(model(), unlabelled([2, 3]).rename({"id": "ID"}), output=output, mode="upsert")
    assert ids(output) == [1, 2, 3]


def test_a_key_of_several_columns():
    new = unlabelled([1, 1, 2]).with_columns(month=pl.Series(["jan", "feb", "jan"]))
    options = {"output": "w.duckdb::s", "key": ["id", "month"], "mode": "upsert"}
    first, second = (pilah.score(model(), rows, **options) for rows in (new, new[1]))
    runs = read("w.duckdb::s").sort("id", "month")["run_id"].to_list()
    assert runs == [second.run_id, first.run_id, first.run_id]
    with pytest.raises(InputError, match="is keyed by 'id', 'month'"):
        pilah.score(model(), new[1], output="w.duckdb::s", mode="upsert")


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_rows_never_replace_some(output):
    pilah.score(model(), unlabelled(range(3)), output=output)
    with pytest.raises(InputError, match="--allow-empty"):
        pilah.score(model(), unlabelled([]), output=output)
    assert ids(output) == [0, 1, 2]
    pilah.score(model(), unlabelled([]), output=output, allow_empty=True)
    assert read(output).shape == (0, 7)


@pytest.mark.parametrize("output", ["mine.parquet", "mine.csv", "w.duckdb::mine"])
def test_other_peoples_tables_are_replaced_only_by_force(output):
    mine = pl.DataFrame({"id": [7], "prediction": ["x"]})
    store(mine, output)
    with pytest.raises(InputError, match="Pilah did not write it"):
        pilah.score(model(), unlabelled([1]), output=output)
    assert_frame_equal(read(output), mine)
    pilah.score(model(), unlabelled([1]), output=output, force=True)
    assert ids(output) == [1]


def test_a_table_that_took_our_name_and_a_folder_of_others_are_refused():
    pilah.score(model(), unlabelled([1]), output="w.duckdb::s")
    store(pl.DataFrame({"id": [7]}), "w.duckdb::s")
    with pytest.raises(InputError, match="Pilah did not write it"):
        pilah.score(model(), unlabelled([1]), output="w.duckdb::s")
    store(pl.DataFrame({"id": [7]}), "lake/theirs.parquet")
    with pytest.raises(InputError, match="not written by Pilah"):
        pilah.score(model(), unlabelled([1]), output="lake/", force=True)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in/a.parquet", "./in/../in/a.parquet"),
        ("in/*.parquet", "in/scores.parquet"),
        ("in/**/*.parquet", "in/deep/er/"),
        ("in/", "in/scores/"),
        ("in/a.parquet", "in/"),
        ("w.duckdb::new", "w.duckdb::main.NEW"),
        ("new.csv", "new.csv"),
    ],
)
def test_an_output_inside_the_source_is_refused(source, output):
    for location in ("in/a.parquet", "w.duckdb::new", "new.csv"):
        store(unlabelled([1]), location)
    with pytest.raises(InputError, match="falls inside"):
        pilah.score(model(), source, output=output, force=True)


@pytest.mark.parametrize(
    ("source", "query"),
    [("w.duckdb::recent", None), ("w.duckdb", "SELECT n.* FROM New n WHERE amount > 50;")],
)
def test_a_table_read_through_a_view_or_query_is_not_replaced(source, query):
    store(unlabelled([1, 2]), "w.duckdb::new")
    with duckdb.connect("w.duckdb") as connection:
        connection.execute("CREATE VIEW recent AS FROM new WHERE id > 1")
    with pytest.raises(InputError, match="falls inside"):
        pilah.score(model(), source, query=query, output="w.duckdb::new", force=True)
    assert_frame_equal(read("w.duckdb::new"), unlabelled([1, 2]))


def test_a_query_may_consult_the_output_that_it_adds_to():
    pilah.score(model(), unlabelled([1]), output="w.duckdb::s")
    store(unlabelled([1, 2]), "w.duckdb::new")
    query = "FROM new ANTI JOIN s USING (id)"
    pilah.score(model(), "w.duckdb", query=query, output="w.duckdb::s", mode="append")
    assert ids("w.duckdb::s") == [1, 2]


def test_a_file_in_place_of_the_folder_is_named():
    Path("out").touch()
    for output in ("out/", "out/s.csv", "out/w.duckdb::s"):
        with pytest.raises(InputError, match="out is a file"):
            pilah.score(model(), unlabelled([1]), output=output)


def test_a_key_and_watermark_with_categories_of_their_own():
    coded = pl.Categorical(pl.Categories("own"))
    days = pl.Series(["2026-01-02", "2026-01-01"], dtype=coded)
    new = unlabelled([1, 2]).with_columns(id=pl.Series(["b", "a"], dtype=coded), day=days)
    pilah.score(model(), new, output="s.parquet", mode="append", watermark="day")
    assert read("s.parquet")["id"].to_list() == ["b", "a"]


def test_an_output_beside_the_source_works():
    pilah.score(model(), store(unlabelled([1]), "w.duckdb::new"), output="w.duckdb::w.scores")
    assert (ids("w.duckdb::w.w.scores"), ids("w.duckdb::new")) == ([1], [1])
    store(unlabelled([2]), "in/new-1.parquet")
    pilah.score(model(), "in/new-*.parquet", output="in/scores[1].parquet")
    pilah.score(model(), unlabelled([3]), output="in/scores[1].parquet", mode="upsert")
    assert ids("in/scores[1].parquet") == [2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "scores"}, "Cannot tell what to write"),
        ({"output": "s.xlsx"}, "Cannot tell what to write"),
        ({"output": "w.duckdb"}, "Name the table"),
        ({"output": "s.csv", "mode": "append"}, "cannot take --mode append"),
        ({"output": "s/", "incremental": "keys"}, "--mode append or --mode upsert"),
        ({"output": "s/", "mode": "upsert"}, "needs a key"),
        ({"output": "s/", "keep": "pln"}, "Did you mean 'plan'"),
        ({"output": "s/", "explian": True}, "Did you mean 'explain'"),
    ],
)
def test_bad_settings_write_nothing(options, message):
    with pytest.raises(InputError, match=message):
        pilah.score(model(key=None), unlabelled([1]), **options)
    assert not list(Path().iterdir())


def test_a_locked_database_is_waited_for_and_its_holder_named(monkeypatch):
    script = "import duckdb, sys; c = duckdb.connect('w.duckdb'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as holder:
        holder.stdout.readline()
        with monkeypatch.context() as patch, pytest.raises(TransientError, match=str(holder.pid)):
            patch.setattr(database, "LOCK_WAIT_SECONDS", 0.1)
            pilah.score(model(), unlabelled([1]), output="w.duckdb::s")
        # The holder lets go only once the run has begun to wait.
        monkeypatch.setattr(database, "progress", lambda _: holder.stdin.close())
        pilah.score(model(), unlabelled([1]), output="w.duckdb::s")
    assert ids("w.duckdb::s") == [1]


def test_a_failed_load_leaves_the_table_and_its_ledger():
    pilah.score(model(), unlabelled([1]), output="w.duckdb::s")
    with duckdb.connect("w.duckdb") as connection:
        connection.execute("CREATE UNIQUE INDEX one ON s (id)")
    with pytest.raises(PilahError, match="as it was"):
        pilah.score(model(), unlabelled([2, 1]), output="w.duckdb::s", mode="append")
    assert ids("w.duckdb::s") == [1]
    assert read("w.duckdb::_pilah_ledger").height == 1


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_full_disk_leaves_the_old_output(output):
    resource = pytest.importorskip("resource")
    pilah.score(model(), unlabelled([1]), output=output)
    limits, big = resource.getrlimit(resource.RLIMIT_FSIZE), unlabelled(range(100_000))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(PilahError, match=r"is full|as it was"):
            pilah.score(model(), big, output=output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ids(output) == [1]
