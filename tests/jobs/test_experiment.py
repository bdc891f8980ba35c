import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilah.errors import InputError
from pilah.jobs.experiment import PipelineJob, load_experiment
from pilah.jobs.score import ScoreJob
from pilah.jobs.train import TrainJob
from tests.jobs.test_documents import DOCUMENTS

WHOLE = """
workspace: kept
memory_limit: 1GB
train: {source: old/, test: 'w.duckdb::held', target: y, key: id, model: cart}
score: {source: 's3://bucket/new/', output: /scores/out.parquet, memory_limit: 2GB}
"""


def load(folder, text, **options):
    path = folder / "experiment.yaml"
    path.write_text(text)
    return load_experiment(PipelineJob(experiment=path, **options))


def test_paths_are_relative_to_the_file(tmp_path):
    experiment = load(tmp_path, WHOLE)
    assert experiment.train.source == f"{tmp_path}/old/"
    assert experiment.train.test == f"{tmp_path}/w.duckdb::held"
    assert experiment.train.workspace == experiment.score.workspace == tmp_path / "kept"
    assert experiment.score.source == "s3://bucket/new/"
    assert experiment.score.output == "/scores/out.parquet"


def test_a_lone_value_is_a_list_and_scoring_takes_the_trained_model(tmp_path):
    experiment = load(tmp_path, WHOLE)
    assert (experiment.train.key, experiment.train.model) == (("id",), ("cart",))
    assert experiment.score.model == "old"


def test_the_command_line_comes_before_a_section_and_a_section_before_the_top(tmp_path):
    experiment = load(tmp_path, WHOLE)
    assert (experiment.train.memory_limit, experiment.score.memory_limit) == (10**9, 2 * 10**9)
    experiment = load(tmp_path, WHOLE, memory_limit="3GB", workspace="mine")
    assert experiment.train.memory_limit == experiment.score.memory_limit == 3 * 10**9
    assert experiment.score.workspace == Path("mine")


def test_one_section_can_run_alone(tmp_path):
    experiment = load(tmp_path, WHOLE, only="score")
    assert (experiment.train, experiment.score.model) == (None, "old")
    with pytest.raises(InputError, match="no `score` section"):
        load(tmp_path, "train: {source: a.csv, target: y}", only="score")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "A `train` section"),
        ("- train", "A `train` section"),
        ("train: {source: a.csv}", "A value for train.target is required"),
        (
            "train: {source: a.csv, traget: y}",
            "no setting 'traget' in train. Did you mean 'target'",
        ),
        ("train: {source: a.csv, target: y}\nscoer: {}", "Did you mean 'score'"),
        ("train: {source: a.csv, target: y, test_size: 2}", "Cannot use 2 for train.test_size"),
        ("train: {source: a.csv, target: y, workspace: w}", "belongs at the top"),
        ("score: {source: a.csv, output: b.csv}", "A value for score.model is required"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"experiment.yaml: .*{message}"):
        load(tmp_path, text)


def changes(job_type):
    return st.dictionaries(st.sampled_from(list(job_type.model_fields)), DOCUMENTS, max_size=2)


@settings(max_examples=150)
@given(changes(TrainJob), changes(ScoreJob))
def test_any_values_give_jobs_or_a_plain_error(tmp_path_factory, training, scoring):
    document = {
        "train": {"source": "a.csv", "target": "y"} | training,
        "score": {"source": "b.csv", "output": "c.csv"} | scoring,
    }
    try:
        experiment = load(tmp_path_factory.getbasetemp(), json.dumps(document))
    except InputError as error:
        assert "experiment.yaml: " in str(error)
    else:
        assert experiment.train.target == document["train"]["target"]
