import json

import pytest

from pilah.api.runs import recorded
from pilah.errors import InputError
from pilah.jobs.evaluate import EvaluateJob
from pilah.notices import PilahWarning, warn
from pilah.workspace import Workspace

JOB = EvaluateJob(model="churn", source="table.parquet")


def record(job=JOB, error=None):
    with recorded("evaluate", job) as run:
        if error:
            raise error
    return run.id


def test_a_run_records_its_settings_steps_and_warnings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(PilahWarning, match="careful"), recorded("evaluate", JOB) as run:
        with run.step("ingest"):
            warn("careful")
        run.metrics = {"accuracy": 0.5}
    found = Workspace.at().run(run.id)
    assert (found.status, found.warnings, found.metrics) == ("done", ("careful",), run.metrics)
    assert found.config == JOB.model_dump(mode="json") | {"source": str(tmp_path / JOB.source)}
    assert list(found.timings) == ["ingest"]
    assert {"python", "pilah", "polars"} <= found.versions.keys()


@pytest.mark.parametrize("error", [RuntimeError("boom"), KeyboardInterrupt()], ids=repr)
def test_a_failure_is_recorded(error):
    with pytest.raises(type(error)):
        record(error=error)
    found = Workspace.at().run("latest")
    assert (found.status, found.error) == ("failed", repr(error))


def test_bad_input_is_recorded_but_never_creates_a_workspace():
    with pytest.raises(InputError):
        record(error=InputError("No such column."))
    assert not Workspace.at().root.exists()
    record()
    with pytest.raises(InputError):
        record(error=InputError("No such column."))
    assert Workspace.at().run("latest").error == "No such column."


def test_records_hold_no_secrets(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    source = "s3://me:hunter2@bucket/a.parquet?X-Amz-Signature=hunter2&region=x"
    job = EvaluateJob(model="m", source=source, cluster="tls://me:hunter2@127.0.0.1:1")
    with pytest.raises(RuntimeError):
        record(job, RuntimeError(f"cannot open {source}"))
    text = "".join(path.read_text() for path in Workspace.at().root.rglob("*.json"))
    assert "hunter2" not in text
    assert "s3://***@bucket/a.parquet?X-Amz-Signature=***&region=x" in text


def test_runs_are_found_by_a_unique_part_of_their_id():
    first, second = record(), record()
    workspace = Workspace.at()
    assert workspace.runs.ids() == [second, first]
    assert workspace.run(first[-6:]).id == first
    with pytest.raises(InputError, match="could mean runs"):
        workspace.run("2")
    with pytest.raises(InputError, match="There is no run"):
        workspace.run("../workspace")


def test_a_damaged_record_hides_no_other():
    first, second = record(), record()
    runs = Workspace.at().runs
    (runs.folder / f"{second}.json").write_text("{")
    with pytest.warns(PilahWarning, match="is damaged"):
        assert [run.id for run in runs.readable()] == [first]


@pytest.mark.parametrize("pattern", ["workspace.json", "runs/*.json"])
def test_newer_formats_are_refused(pattern):
    record()
    (path,) = Workspace.at().root.glob(pattern)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match=r"newer than this release .* Upgrade Pilah"):
        Workspace.at().run("latest")


def test_the_workspace_is_the_option_then_the_variable_then_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PILAH_WORKSPACE", "chosen")
    assert Workspace.at("given").root == tmp_path / "given"
    assert Workspace.at().root == tmp_path / "chosen"
    monkeypatch.delenv("PILAH_WORKSPACE")
    assert Workspace.at().root == tmp_path / "pilah-workspace"
    assert not list(tmp_path.iterdir())
