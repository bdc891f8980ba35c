"""Staging by partition, with workers that see only pickled work and do all of it twice."""

import pickle
from contextlib import nullcontext

import pytest
from polars.testing import assert_frame_equal

import pilah
from pilah.api import scoring
from pilah.api.scoring.why import why
from pilah.resources import Resources
from tests.api.scoring.support import OUTPUTS, model, read, store, unlabelled


class ForgetfulWorkers:
    count, remote = 2, True

    def map(self, function, items):
        for item in items:
            sent = pickle.dumps((function, item))
            for _ in range(2):
                work, part = pickle.loads(sent)
                result = work(part)
            yield pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize("output", OUTPUTS)
def test_workers_write_what_threads_do(output, monkeypatch):
    source = store(unlabelled(range(900)).reverse(), "source.duckdb::new")
    model().save("churn.json")
    alone = pilah.score("churn.json", source, output="alone.parquet", explain=True)
    resources = Resources(1000, ForgetfulWorkers())
    monkeypatch.setattr(scoring, "resources_for", lambda job: nullcontext(resources))
    shared = pilah.score("churn.json", source, output=output, explain=True, workspace="home")
    assert_frame_equal(read(output)[:, :5], read("alone.parquet")[:, :5])
    assert shared.drift == alone.drift
    assert why("churn.json", ["5"], "home").source_row == "unchanged"
