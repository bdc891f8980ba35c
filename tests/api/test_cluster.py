"""Jobs on a real two-process Dask cluster on loopback."""

import os
import signal
import socket
import sys
from pathlib import Path

import polars as pl
import pytest
from distributed import Client, WorkerPlugin

from pilah.api.cluster import resources_for
from pilah.api.dask_workers import local_cluster
from pilah.errors import InputError
from pilah.jobs.base import Job
from pilah.notices import collecting, warn
from tests.cli_support import run_cli
from tests.support import mixed_table

MODELS = {
    "naive_bayes": ("--model", "naive_bayes"),
    "binned tree": ("--model", "cart", "--set", "max_bins=32", "--set", "max_depth=4"),
    "sprint": ("--model", "sprint", "--set", "max_depth=4"),
    "grid": ("--model", "naive_bayes", "--grid", "smoothing=1,5", "--cv", 2),
}


class DieOnce(WorkerPlugin):
    """Kills the first worker to start its third piece of work."""

    def __init__(self, marker):
        self.marker, self.started = marker, 0

    def transition(self, key, start, finish, **details):
        self.started += finish == "executing"
        if self.started == 3 and not self.marker.exists():
            self.marker.mkdir()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def address(client):
    client.wait_for_workers(2)
    return client.scheduler.address


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = mixed_table(3000, classes=3, nulls=0.05).with_row_index("id")
    frame.write_parquet("t.parquet", row_group_size=500)


def spread(address):
    return "--cluster", address, "--memory-limit", "500KB"


def trained(*flags):
    result = run_cli("train", "t.parquet", "--target", "y", "--key", "id", "--json", *flags)
    assert result.exit_code == 0, result.stderr
    return Path(result.json["model_path"]).read_bytes(), result.json["metrics"]


def scored(output, *flags):
    result = run_cli("score", "t@1", "t.parquet", "--output", output, *flags)
    assert result.exit_code == 0, result.stderr
    return pl.read_parquet(output).drop("run_id", "scored_at").rows()


@pytest.mark.parametrize("model", MODELS)
def test_models_and_scores_equal_those_in_memory(address, model):
    assert trained(*MODELS[model], *spread(address)) == trained(*MODELS[model])
    assert scored("spread.parquet", *spread(address)) == scored("alone.parquet")


@pytest.mark.parametrize("killed_in", ["training", "scoring"])
def test_a_killed_worker_changes_nothing(client, address, tmp_path, killed_in):
    jobs = {
        "training": lambda name, *flags: trained(*MODELS["sprint"], *flags),
        "scoring": lambda name, *flags: scored(f"{name}.parquet", *flags),
    }
    trained(*MODELS["naive_bayes"])
    expected = jobs[killed_in]("alone")
    client.register_plugin(DieOnce(tmp_path / "died"), name="die-once")
    assert jobs[killed_in]("spread", *spread(address)) == expected
    assert (tmp_path / "died").exists()


def test_work_runs_elsewhere_in_order_and_its_warnings_and_errors_come_back(address):
    def work(item):
        warn("careful")
        if item is None:
            raise InputError("not that")
        return item, os.getpid()

    with resources_for(Job(cluster=address)) as resources, collecting() as warnings:
        items, processes = zip(*resources.workers.map(work, range(20)), strict=True)
        with pytest.raises(InputError, match="not that"):
            list(resources.workers.map(work, [None]))
    assert (items, warnings) == (tuple(range(20)), ["careful"])
    assert os.getpid() not in processes


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("pilah.api.dask_workers._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = run_cli("train", "t.parquet", "--target", "y", "--cluster", address)
    assert result.exit_code == 2
    assert address in result.stderr


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "pilah.api.dask_workers")
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run_cli("train", "t.parquet", "--target", "y", "--cluster", "local")
    assert result.exit_code == 2
    assert "pip install '.[dask]'" in result.stderr
