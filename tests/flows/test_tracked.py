"""The flows on a real server. One server is shared, until the test of SIGTERM stops it."""

import subprocess
from contextlib import chdir, suppress

import duckdb
import httpx
import polars as pl
import psutil
import pytest

from pilah import flows
from pilah.cli import console
from pilah.errors import InputError, TransientError
from pilah.flows import tracking
from pilah.tasks import runtime
from tests.cli_support import run_cli
from tests.flows.project import PATIENCE, PILAH, environment, eventually, serving, start_project

NIGHTLY = "name: nightly-scoring"
TRAIN = ("train", "churn.parquet", "--target", "y", "--key", "id", "--model", "naive_bayes")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def demo(folder):
    options = {"cwd": folder, "env": environment(folder), "capture_output": True, "text": True}
    return subprocess.run([*PILAH, "demo"], timeout=PATIENCE, **options)


@pytest.fixture(scope="module")
def module_server(folder, demo):
    start_project(
        folder, [('cron: "30 3 * * *"', "interval: 4"), (NIGHTLY, f"{NIGHTLY}\n    paused: true")]
    )
    with chdir(folder):
        trained = run_cli(*TRAIN, "--workspace", "pilah-workspace")
    assert trained.exit_code == 0
    with serving(folder) as served:
        yield served


@pytest.fixture
def served(module_server, monkeypatch):
    monkeypatch.chdir(module_server.folder)
    monkeypatch.setenv("PILAH_WORKSPACE", str(module_server.home.workspace.root))
    return module_server


def flow_run(served, name):
    """The latest run with this name."""
    return served.find("flow_runs", flow_runs={"name": {"any_": [name]}}, sort="START_TIME_DESC")[0]


def finished_tasks(served, run):
    tasks = served.find("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
    return {task["name"]: task for task in tasks if task["state_type"] == "COMPLETED"}


def test_the_demo_shows_its_work_and_nothing_else(demo):
    assert demo.returncode == 0, demo.stderr
    for part in ("ccuracy", "departure_delay", "The first scored rows", "What to try next"):
        assert part in demo.stdout
    for noise in ("Traceback", "Warning", "Error", " | "):
        assert noise not in demo.stderr


def test_the_demo_left_its_whole_history_for_serve(served):
    parent = flow_run(served, "run flights.yaml")
    training = flow_run(served, "train arrival from pilah-demo/flights.parquet")
    scoring = flow_run(served, "score pilah-demo/departures.parquet with flights-demo@1")
    assert {run["state_name"] for run in (parent, training, scoring)} == {"Completed"}
    assert training["parent_task_run_id"] and scoring["parent_task_run_id"]
    assert "gate flights-demo@1" in finished_tasks(served, training)
    assert len(finished_tasks(served, scoring)) == 4
    keys = {artifact["key"] for artifact in served.find("artifacts")}
    assert {"flights-demo-model", "flights-demo-metrics", "flights-demo-batch"} <= keys


def test_only_loopback_with_the_password_gets_in(served):
    url, login = served.api.base_url, served.api.auth
    assert url.host == "127.0.0.1"
    with httpx.Client(base_url=url, trust_env=False) as client:
        assert client.post("/flows/filter").status_code == 401
        assert client.post("/flows/filter", auth=("pilah", "wrong")).status_code == 401
        answer = client.post("/flows/filter", auth=login, headers={"Origin": "http://localhost:1"})
    assert answer.status_code == 200
    assert "access-control-allow-origin" not in answer.headers
    assert served.home.password_file.stat().st_mode & 0o077 == 0
    assert served.home.served().password not in served.announcement


def test_deployments_have_schedules_limits_and_described_forms(served):
    assert "weekly-retraining  0 22 * * SUN (UTC)" in served.announcement
    weekly = served.deployment("weekly-retraining")
    assert weekly["global_concurrency_limit"]["limit"] == 1
    assert weekly["concurrency_options"]["collision_strategy"] == "CANCEL_NEW"
    form = served.deployment("experiment")["parameter_openapi_schema"]["definitions"]["TrainJob"]
    assert "target" in form["properties"]
    assert all(field.get("description") for field in form["properties"].values())


def test_a_scheduled_run_fires_and_writes_its_table(served):
    nightly = served.deployment("nightly-scoring")
    path = f"/deployments/{nightly['id']}"
    served.post(f"{path}/resume_deployment")

    def runs(*states):
        wanted = {"deployment_id": {"any_": [nightly["id"]]}, "state": {"type": {"any_": states}}}
        return served.find("flow_runs", flow_runs=wanted)

    eventually(lambda: runs("PENDING", "RUNNING", "COMPLETED", "FAILED", "CRASHED"))
    served.post(f"{path}/pause_deployment")
    run, *_ = eventually(lambda: runs("COMPLETED", "FAILED", "CRASHED"))
    assert (run["state_name"], run["auto_scheduled"]) == ("Completed", True)
    eventually(lambda: not runs("PENDING", "RUNNING"))
    with duckdb.connect("scores.duckdb", read_only=True) as database:
        written = database.sql("SELECT count(*), max(model) FROM churn").fetchall()
    assert written == [(300, "churn@1")]


def test_each_flow_gives_the_same_tracked_and_not(served):
    def results(name, *flags):
        trained = run_cli(*TRAIN, "--name", name, "--json", *flags).json
        measured = run_cli("evaluate", name, "churn.parquet", "--json", *flags).json
        run_cli("score", name, "churn.parquet", "--output", f"{name}.parquet", *flags)
        scores = pl.read_parquet(f"{name}.parquet").drop("model", "run_id", "scored_at")
        model = (served.folder / trained["model_path"]).read_bytes()
        return model, trained["metrics"], measured["metrics"], scores.rows()

    assert results("tracked") == results("plain", "--no-prefect")
    names = {run["name"] for run in served.find("flow_runs")}
    assert {"evaluate tracked on churn.parquet", "score churn.parquet with tracked"} <= names
    assert "evaluate plain on churn.parquet" not in names


def test_a_failed_gate_emits_an_event(served):
    assert run_cli(*TRAIN, "--name", "strict", "--min-accuracy", 0.999).exit_code == 3
    wanted = {"event": {"name": ["pilah.gate.failed"]}}
    (event,) = eventually(lambda: served.find("events", filter=wanted)["events"])
    assert event["resource"]["prefect.resource.id"] == "pilah.model.strict"
    assert event["payload"]["model"] == "strict@1"


def test_drift_emits_an_event(served):
    pl.read_parquet("churn.parquet").with_columns(pl.col("age") + 40).write_parquet("aged.parquet")
    assert run_cli("score", "churn", "aged.parquet", "--output", "aged.csv").exit_code == 0
    wanted = {"event": {"name": ["pilah.drift.detected"]}}
    (event,) = eventually(lambda: served.find("events", filter=wanted)["events"])
    assert event["resource"]["prefect.resource.id"] == "pilah.model.churn"
    assert "age" in event["payload"]["psi"]


def test_bad_input_fails_the_run_with_one_line(served, monkeypatch):
    monkeypatch.setattr(console, "_LIST_SECONDS", PATIENCE)  # A slow machine would add progress.
    result = run_cli("train", "churn.parquet", "--target", "absent", "--model", "naive_bayes")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert flow_run(served, "train absent from churn.parquet")["state_name"] == "Failed"


def test_the_flows_are_subflows_of_a_users_own(served):
    from prefect import Flow, flow

    @flow
    def own():
        job = {"source": "churn.parquet", "target": "y", "key": ["id"], "model": ["naive_bayes"]}
        trained = flows.train(job | {"name": "own"})
        return flows.evaluate({"model": trained.model, "source": "churn.parquet"})

    with tracking.quiet(), tracking.connected(served.home.served()):
        assert own().metrics["rows"] == 300
    assert flow_run(served, "evaluate own@1 on churn.parquet")["parent_task_run_id"]
    assert all(isinstance(getattr(flows, name), Flow) for name in flows.__all__)


@pytest.mark.parametrize(("error", "attempts"), [(TransientError, 4), (InputError, 1)])
def test_only_passing_faults_are_retried(served, monkeypatch, error, attempts):
    from prefect import flow

    monkeypatch.setattr(runtime, "_RETRY_DELAYS", [0.0, 0.0, 0.0])
    made = []

    @runtime.task(name="attempt")
    def attempt():
        made.append(1)
        raise error("not now")

    with tracking.quiet(), tracking.connected(served.home.served()), pytest.raises(error):
        flow(lambda: attempt(), name="attempts")()
    assert len(made) == attempts


def test_folds_on_a_cluster_are_task_runs(served):
    folds = (*TRAIN, "--name", "folded", "--cv", 2, "--json")
    spread = run_cli(*folds, "--cluster", "local").json
    run = flow_run(served, "train y from churn.parquet")
    eventually(lambda: sum(" on fold " in name for name in finished_tasks(served, run)) == 2)
    alone = run_cli(*folds, "--no-prefect").json
    assert spread["metrics"] == alone["metrics"]


def test_a_second_serve_is_told_of_the_first(served):
    result = run_cli("serve", "--port", 0)
    assert result.exit_code == 2
    assert served.home.served().ui_url in result.stderr


def test_sigterm_stops_everything_cleanly(served, monkeypatch):
    url = served.home.served().api_url
    children = psutil.Process(served.process.pid).children(recursive=True)
    served.process.terminate()
    said, _ = served.process.communicate(timeout=PATIENCE)
    assert (served.process.returncode, said.splitlines()[-1]) == (0, "Stopped.")
    assert "Traceback" not in said
    assert children and not psutil.wait_procs(children, timeout=PATIENCE)[1]
    assert served.home.served() is None

    # With its server gone, a job still runs, unless it was told that it must be tracked.
    monkeypatch.setenv("PREFECT_API_URL", url)
    result = run_cli("evaluate", "churn", "churn.parquet")
    assert result.exit_code == 0
    assert "recorded in the workspace only" in result.stderr
    assert run_cli("evaluate", "churn", "churn.parquet", "--prefect").exit_code == 1


def test_a_run_that_died_with_the_server_blocks_no_later_one(tmp_path):
    start_project(tmp_path)
    with serving(tmp_path) as first:
        path = f"/deployments/{first.deployment('weekly-retraining')['id']}/create_flow_run"
        run = first.post(path, state={"type": "SCHEDULED"}).json()
        eventually(lambda: active_slots(first) == 1)
        for process in psutil.Process(first.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        first.process.kill()
    with serving(tmp_path) as second:
        assert active_slots(second) == 0
        (found,) = second.find("flow_runs", flow_runs={"id": {"any_": [run["id"]]}})
        assert found["state_name"] == "Crashed"


def active_slots(served):
    return served.deployment("weekly-retraining")["global_concurrency_limit"]["active_slots"]
