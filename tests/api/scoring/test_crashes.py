"""SIGKILL at random moments. Each kill catches every mode and kind of output in mid-flight."""

import random
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

import pilah
from pilah.workspace import Workspace
from pilah.workspace.score_log import ScoreLog
from tests.api.scoring.support import LEDGERED, model, read, unlabelled

NIGHTS, ROWS, STEP = 12, 300, 200
JOBS = [
    *product(LEDGERED, ["replace", "append", "upsert", "incremental"]),
    ("scores.csv", "replace"),
    ("scores/", "by turns"),
]


def tonight(mode, night):
    """By turns, each upsert finds a folder of several files."""
    return ("append" if night % 2 else "upsert") if mode == "by turns" else mode


def score(job, night):
    output, mode = JOBS[job][0], tonight(JOBS[job][1], night)
    how = {"mode": "append", "incremental": "keys"} if mode == "incremental" else {"mode": mode}
    return pilah.score(
        "churn.json",
        f"{night}.parquet",
        output=f"{job}/{output}",
        keep="night",
        workspace=f"{job}/workspace",
        drift_warn=99,
        **how,
    )


def expected(habit, nights):
    """The (key, night) pairs after so many nights, whose keys overlap."""
    rows = []
    for night in range(nights):
        mode, keys = tonight(habit, night), set(range(night * STEP, night * STEP + ROWS))
        if mode == "incremental":
            keys -= {key for key, _ in rows}
        standing = [row for row in rows if mode != "upsert" or row[0] not in keys]
        rows = ([] if mode == "replace" else standing) + [(key, night) for key in keys]
    return sorted(rows)


def found(job):
    scores = read(f"{job}/{JOBS[job][0]}")
    return [] if scores is None else sorted(scores["id", "night"].rows())


def run_every_night():
    """The process that is killed. It names a job each time that job finishes a night."""

    def nights(job):
        for night in range(NIGHTS):
            score(job, night)
            sys.stdout.write(f"{job}\n")

    for job in range(len(JOBS)):
        threading.Thread(target=nights, args=[job]).start()


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=pytest.mark.slow if seed > 1 else ()) for seed in range(100)]
)
def test_a_kill_leaves_each_output_old_or_new_and_a_rerun_finishes(seed, monkeypatch, pytestconfig):
    monkeypatch.setenv("PILAH_SPILL_DIR", str(Path("spill").absolute()))
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    model().save("churn.json")
    for night in range(NIGHTS):
        rows = unlabelled(range(night * STEP, night * STEP + ROWS))
        rows.with_columns(night=night).write_parquet(f"{night}.parquet")

    rng, command = random.Random(seed), [sys.executable, "-u", __file__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        lines = [child.stdout.readline() for _ in range(rng.randint(1, 40))]
        time.sleep(rng.uniform(0, 0.05))
        child.kill()
        finished = Counter(map(int, [*lines, *child.stdout]))
        errors = child.stderr.read().decode()
    assert not errors, errors
    assert child.returncode == -9

    for job, (output, mode) in enumerate(JOBS):
        night = min(finished[job], NIGHTS - 1)
        old, new = expected(mode, night), expected(mode, night + 1)
        assert found(job) in (old, new), JOBS[job]
        score(job, night)
        assert found(job) == new, JOBS[job]
        logged = ScoreLog(Workspace.at(f"{job}/workspace")).batches("churn")
        runs = {batch.header.run_id for batch in logged}
        assert runs >= set(read(f"{job}/{output}")["run_id"]), JOBS[job]
        assert len(runs) == night + 1 or output.endswith(".csv"), JOBS[job]


if __name__ == "__main__":
    run_every_night()
