"""Training beside other processes, and training that is killed."""

import random
import signal
import subprocess
import sys
import time
from itertools import product

import polars as pl
import pytest

import pilah
from pilah.workspace import Workspace
from tests.cli_support import run_cli
from tests.support import mixed_table

# Trains and scores over and over. Given n, it is killed just before its nth rename.
TRAINER = """
import itertools, os, signal, sys
from pilah import ScoreJob, TrainJob
from pilah.flows.scoring import score
from pilah.flows.training import train

source, runs, fatal = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
renames = itertools.count(1)

def watch(event, details):
    if event == "os.rename" and "pilah-workspace" in str(details[0]) and next(renames) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
for _ in range(runs):
    model = train(TrainJob(source=source, target="y", key="id", model="naive_bayes")).model
    print(model, flush=True)
    score(ScoreJob(model=model, source=source, output=f"{source}-{model}.parquet"))
"""
RENAMES_PER_RUN = 5


@pytest.fixture
def source(tmp_path):
    mixed_table(200).with_row_index("id").write_parquet(path := tmp_path / "churn.parquet")
    return path


def trainer(source, runs, fatal=0):
    command = [sys.executable, "-c", TRAINER, source, str(runs), str(fatal)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def train_and_check(source):
    """Everything in the workspace is whole, and a new run takes the next number and goes live."""
    workspace = Workspace.at()
    versions = workspace.models.versions("churn")
    assert [version.number for version in versions] == list(range(1, len(versions) + 1))
    assert all(pilah.load(version.path).kind == version.entry().kind for version in versions)
    assert all(workspace.runs.read(run).status == "done" for run in workspace.runs.ids())
    assert workspace.models.history("churn").live in [None, *range(1, len(versions) + 1)]
    found = run_cli(
        "train", source, "--target", "y", "--key", "id", "--model", "naive_bayes", "--json"
    ).json
    assert (found["model"], found["promoted"]) == (f"churn@{len(versions) + 1}", True)


def test_four_processes_at_once_lose_nothing_and_share_no_number(source):
    processes = [trainer(source, 3) for _ in range(4)]
    made = [model for process in processes for model in process.communicate()[0].split()]
    assert sorted(made) == sorted(f"churn@{number}" for number in range(1, 13))
    workspace = Workspace.at()
    recorded = sorted((run.job, run.model) for run in workspace.runs.readable())
    assert recorded == sorted(product(["score", "train"], made))
    for model in made:
        assert pl.read_parquet(f"{source}-{model}.parquet")["model"].to_list() == [model] * 200
    assert len(workspace.models.history("churn").promotions) == 12
    train_and_check(source)


@pytest.mark.parametrize(
    "fatal",
    [
        pytest.param(rename, marks=() if rename in (3, 4) else pytest.mark.slow)
        for rename in range(1, RENAMES_PER_RUN + 1)
    ],
)
def test_a_kill_before_any_rename_leaves_the_workspace_whole(source, fatal):
    train_and_check(source)
    with trainer(source, 1, fatal) as process:
        assert process.wait() == -signal.SIGKILL
    assert Workspace.at().models.history("churn").live == (2 if fatal == RENAMES_PER_RUN else 1)
    train_and_check(source)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(50))
def test_a_kill_at_a_random_moment_leaves_the_workspace_whole(source, seed):
    with trainer(source, 10_000) as process:
        assert process.stdout.readline() == "churn@1\n"
        time.sleep(random.Random(seed).uniform(0, 0.2))
        process.kill()
    train_and_check(source)
